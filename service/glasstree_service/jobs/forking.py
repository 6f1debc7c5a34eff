"""Forks for the worker, which has threads and connections and so must not fork.

`multiprocessing`'s forkserver does the same, but starts afresh and so keeps a second copy of every import.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.context import ForkContext, SpawnContext
from multiprocessing.process import BaseProcess
from typing import TypeAlias

from glasstree_service.processes import StopSignal, end_with_parent, start_child

Main: TypeAlias = Callable[[Connection], None]

_LOST = 255  # the exit code of a fork whose forker died


class Fork:
    def __init__(self, requests: socket.socket) -> None:
        self.pipe, self._far_end = Pipe()  # both stay open here, so that the fork's death breaks no send or receive
        self._news, forkers_end = Pipe(duplex=False)  # the pid, and then the exit code
        with forkers_end:
            socket.send_fds(requests, [b"."], [self._far_end.fileno(), forkers_end.fileno()])
        self.pid: int = self._news.recv()

    def ends_within(self, seconds: float) -> bool:
        return self._news.poll(seconds)

    def end(self) -> int:
        """Kill it if it still runs, and give its exit code."""
        with self.pipe, self._far_end, self._news:
            if not self.ends_within(0):
                with suppress(ProcessLookupError):
                    os.kill(self.pid, signal.SIGKILL)
            try:
                return int(self._news.recv())
            except EOFError:
                return _LOST


class Forker:
    """A process whose forks run `main` with their end of a pipe. Make it before any thread or connection."""

    def __init__(self, main: Main) -> None:
        self._main = main
        self._lock = threading.Lock()
        self._requests, self._process = _start_forker(main, ForkContext())

    def fork(self) -> Fork:
        with self._lock:
            if not self._process.is_alive():
                self._requests.close()
                self._requests, self._process = _start_forker(self._main, SpawnContext())
            return Fork(self._requests)

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._requests.close()


def _start_forker(main: Main, by: ForkContext | SpawnContext) -> tuple[socket.socket, BaseProcess]:
    ours, theirs = socket.socketpair()
    with theirs:
        return ours, start_child(_fork_on_request, theirs, ours, main, by=by)


def _fork_on_request(requests: socket.socket, workers_end: socket.socket, main: Main) -> None:
    """It starts no thread, since on macOS the forks of a process that ever had one are not safe."""
    workers_end.close()
    StopSignal()  # a signal to all of the worker's processes is for the worker to act on
    running: dict[BaseProcess, Connection] = {}
    while True:
        ready = wait([requests, *(process.sentinel for process in running)])
        for process in [process for process in running if process.sentinel in ready]:
            process.join()
            with suppress(ConnectionError), running.pop(process) as news:
                news.send(process.exitcode)
        if requests in ready:
            _, descriptors, *_ = socket.recv_fds(requests, 1, 2)
            if not descriptors:
                os._exit(1)  # the worker has died
            pipe: Connection = Connection(descriptors[0])
            news = Connection(descriptors[1])
            with pipe:
                process = start_child(_as_fork, main, pipe, [requests, news, *running.values()], by=ForkContext())
            running[process] = news
            news.send(process.pid)


def _as_fork(main: Main, pipe: Connection, inherited: list[Connection | socket.socket]) -> None:
    for each in inherited:
        each.close()  # or the worker would not hear of the forker's death
    end_with_parent()
    main(pipe)
