"""How benchmarks time work and state a result."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from glasstree.training.fitted import Fitted


@dataclass(frozen=True)
class Result:
    """One line of a table. `figures` become columns; `met` is None where there is no target."""

    work: str
    figures: Mapping[str, str]
    target: str = ""
    met: bool | None = None


def best_seconds(work: Callable[[], object], *, budget: float = 2.0, most_runs: int = 25) -> float:
    """The fastest of as many runs as fit in the budget, and at least one."""
    times: list[float] = []
    gc.collect()
    while not times or (sum(times) < budget and len(times) < most_runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_afresh(work: Callable[[Fitted], object], model: Fitted) -> float:
    """Each run gets a copy of the tree, with no nodes, rules, fingerprint or layout worked out yet."""
    return best_seconds(lambda: work(replace(model, tree=replace(model.tree))), budget=1, most_runs=5)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of all this process's threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:.3g}x"
