"""Keep the job worker running."""

import logging
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from glasstree_service.logs import fields
from glasstree_service.processes import start_child, stop_child

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class Supervised:
    """It has no thread of its own, so that its process can fork."""

    def __init__(self, main: Callable[[], None]) -> None:
        self._main = main
        self._child: BaseProcess | None = None
        self._pause = 0.0
        self._start_at = time.monotonic()

    def keep_running(self) -> None:
        """Call it often. A child that keeps dying young is started ever more slowly."""
        now = time.monotonic()
        if self._child is None:
            if now >= self._start_at:
                self._child = start_child(self._main)
        elif not self._child.is_alive():
            log.error("worker died", extra=fields(exit_code=self._child.exitcode))
            died_young = now - self._start_at < _LONGEST_PAUSE
            self._pause = min(max(self._pause * 2, _SHORTEST_PAUSE), _LONGEST_PAUSE) if died_young else _SHORTEST_PAUSE
            self._child, self._start_at = None, now + self._pause

    def stop(self, patience: float) -> None:
        if self._child:
            stop_child(self._child, patience)
