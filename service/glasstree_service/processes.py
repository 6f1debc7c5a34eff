"""Start and stop the service's processes. None outlives its parent, even one that `kill -9` ended.

The imports take a second and over 100 MB, so they are done once, and the other processes are forks that share them.
A process that forks must have no database connection, and no other thread that could be holding a lock.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.context import ForkContext, SpawnContext
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any

log = logging.getLogger(__name__)

# On macOS, a fork can crash in any system library that its parent has used, as a look-up of an address does.
CHILDREN: ForkContext | SpawnContext = ForkContext() if sys.platform == "linux" else SpawnContext()

_STOPS = (signal.SIGTERM, signal.SIGINT)


def start_child(main: Callable[..., None], *arguments: Any, by: ForkContext | SpawnContext = CHILDREN) -> BaseProcess:
    gc.freeze()  # a full collection would copy every shared page
    child = by.Process(target=_as_child, args=(main, *arguments))
    child.start()
    return child


def stop_child(child: BaseProcess, patience: float) -> None:
    """SIGTERM, and SIGKILL after `patience` seconds."""
    child.terminate()
    child.join(patience)
    child.kill()
    child.join()


def _as_child(main: Callable[..., None], *arguments: Any) -> None:
    try:
        main(*arguments)
    except Exception:
        log.exception("a process met a fault")  # `multiprocessing` would print its text
        sys.exit(1)


def end_with_parent(last_act: Callable[[], None] = lambda: None) -> None:
    """Call in a process that `multiprocessing` started. It does nothing in any other."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        while os.getppid() == parent.pid:  # `parent.join` would also wait for the parent's later forks
            time.sleep(0.1)
        last_act()
        os._exit(1)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


class StopSignal:
    """Notes SIGTERM, and SIGINT as urgent. It takes no lock, as a handler may interrupt the lock's holder."""

    def __init__(self) -> None:
        self.is_given = self.is_urgent = False
        for number in _STOPS:
            signal.signal(number, self._note)
        # A signal for a new fork waits until the fork has dropped its parent's handler, which would swallow it.
        os.register_at_fork(before=_hold_stops, after_in_parent=_allow_stops, after_in_child=_die_of_stops)

    def _note(self, number: int, _frame: FrameType | None) -> None:
        self.is_urgent |= number == signal.SIGINT
        self.is_given = True


def _hold_stops() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)


def _allow_stops() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)


def _die_of_stops() -> None:
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL)
    _allow_stops()
