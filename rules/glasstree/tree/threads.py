"""Work on large arrays, shared among the cores."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Below this many array elements, threads cost more than they save.
_WORTH_THREADS = 400_000


def thread_count() -> int:
    return int(os.environ.get("GLASSTREE_THREADS") or min(os.cpu_count() or 1, 8))


def in_threads(work: Callable[[_Item], _Result], items: Sequence[_Item], elements: int) -> list[_Result]:
    """Map `work` over `items`, in order. `elements` is about how many array elements the whole job touches.

    The caller works too and is helped by whichever threads are free, so calls can nest without adding threads.
    """
    if elements < _WORTH_THREADS or len(items) < 2 or (threads := thread_count()) < 2:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, _Result] = {}

    def drain() -> None:
        while True:
            try:
                place, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = work(item)
            except BaseException:
                waiting.clear()
                raise

    pool = _pool(threads - 1, os.getpid())
    helpers = [pool.submit(drain) for _ in range(min(threads, len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[place] for place in range(len(items))]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "glasstree")
