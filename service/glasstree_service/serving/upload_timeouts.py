"""WSGI middleware: a body that stops arriving is given up, and those that arrive slowly cannot take every thread.

granian times out a request's headers, but its `read` waits for a body for ever. So this reads as granian's own gevent
runtime does, with `_read_cb`, which can be cancelled. Cancelling also lets granian close the connection.
"""

import io
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Protocol
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import RequestTimeout

from glasstree_service.errors import TooMany

# granian reports no progress within a read, so this is the least that counts as progress.
_STEP_BYTES = 1024
# A body often follows its headers in a packet of its own. Only a longer wait takes one of the places.
_BRIEF_SECONDS = 0.5


class _Input(Protocol):
    def _read_cb(self, size: int, receive: Callable[[bytes], None], /) -> Callable[[], None] | None:
        """`receive` gets `size` bytes, or fewer at the end. Gives None if it has them already, or a way to cancel."""


def without_stalls(app: WSGIApplication, *, seconds: float, most_waiting: int) -> WSGIApplication:
    places = threading.Semaphore(most_waiting)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["wsgi.input"] = _TimedBody(environ["wsgi.input"], seconds, places)
        return app(environ, start_response)

    return application


class _TimedBody(io.RawIOBase):
    def __init__(self, source: _Input, seconds: float, places: threading.Semaphore) -> None:
        self._source = source
        self._seconds = seconds
        self._places = places
        self._arrivals: SimpleQueue[bytes] = SimpleQueue()
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer unless the body ends, as those who peek at a body's start count on it."""
        filled, size = 0, len(buffer)
        while filled < size and not self._has_ended:
            wanted = min(size - filled, _STEP_BYTES)
            step = self._read_step(wanted)
            self._has_ended = len(step) < wanted  # to ask again would cost a hand-over between three threads
            buffer[filled : filled + len(step)] = step
            filled += len(step)
        return filled

    def _read_step(self, size: int) -> bytes:
        cancel = self._source._read_cb(size, self._arrivals.put)
        if cancel is None:
            return self._arrivals.get()
        try:
            return self._wait()
        finally:
            cancel()

    def _wait(self) -> bytes:
        with suppress(Empty):
            return self._arrivals.get(timeout=_BRIEF_SECONDS)
        if not self._places.acquire(blocking=False):
            raise TooMany("Too many slow uploads are under way. Nothing was done: send it again.", retry_after=10)
        try:
            return self._arrivals.get(timeout=self._seconds - _BRIEF_SECONDS)
        except Empty:
            raise RequestTimeout(
                f"The upload stalled: less than 1 kB of it arrived in {self._seconds:g} s. "
                "Nothing was done: send it again."
            ) from None
        finally:
            self._places.release()
