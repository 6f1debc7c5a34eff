"""Work on many nodes at once: their rows lie end to end in one array, as runs."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glasstree.tree.arrays import Floats, Integers

# Past this average length, copying run by run beats building an index.
_LONG_RUN = 400


class Runs:
    """Consecutive stretches of an array's last axis. None is empty."""

    def __init__(self, sizes: Integers) -> None:
        self.sizes = sizes
        self.ends = sizes.cumsum()
        self.starts = self.ends - sizes
        self.total = int(self.ends[-1]) if len(sizes) else 0

    @classmethod
    def of_equal(cls, ordered: Integers) -> "Runs":
        """The runs of equal values."""
        is_end = np.ones(len(ordered) + 1, bool)
        is_end[1:-1] = ordered[1:] != ordered[:-1]
        ends = is_end.nonzero()[0]
        return cls(ends[1:] - ends[:-1])

    def __len__(self) -> int:
        return len(self.sizes)

    def spread(self, per_run: NDArray[Any]) -> NDArray[Any]:
        return per_run.repeat(self.sizes, axis=-1)

    @cached_property
    def owners(self) -> Integers:
        """The run that each element belongs to."""
        return self.spread(np.arange(len(self)))

    def reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        return operation.reduceat(values, self.starts, axis=-1)

    def stretch(self, runs: slice) -> slice:
        """The elements of some consecutive runs."""
        return slice(self.starts[runs][0], self.ends[runs][-1])

    def places(self, origins: Integers) -> Integers:
        """Where each element lies in another array, in which the runs start at `origins`."""
        places = self.spread(origins - self.starts)
        places += np.arange(self.total)
        return places

    def gather(self, source: NDArray[Any], origins: Integers) -> NDArray[Any]:
        if self.total < _LONG_RUN * len(self):
            return source.take(self.places(origins))
        return np.concatenate([source[stretch] for stretch in self._slices(origins)])

    def pick(self, columns: Sequence[NDArray[Any]] | NDArray[Any], chosen: Integers, rows: Integers) -> NDArray[Any]:
        """Each run's rows of its own column. Runs come in the order of their columns."""
        if isinstance(columns, np.ndarray) and self.total < _LONG_RUN * len(columns):
            places: Integers = self.spread(chosen * columns.shape[1]) + rows
            return columns.take(places)
        alike = Runs.of_equal(chosen)
        pieces = zip(chosen[alike.starts], self.starts[alike.starts], self.ends[alike.ends - 1], strict=True)
        picked: list[NDArray[Any]] = [columns[column].take(rows[start:stop]) for column, start, stop in pieces]
        return picked[0] if len(picked) == 1 else np.concatenate(picked)

    def scatter(self, values: NDArray[Any], target: NDArray[Any], origins: Integers) -> None:
        if self.total < _LONG_RUN * len(self):
            target[self.places(origins)] = values
            return
        for there, here in zip(self._slices(origins), self._slices(self.starts), strict=True):
            target[there] = values[here]

    def running_sums(self, values: Integers, totals: Integers, initial: Integers | None = None) -> Floats:
        """Sums that start again in each run, from 0 or `initial`, given each run's total. Uses `values` up."""
        restarts = np.zeros(totals.shape, values.dtype)
        np.negative(totals[..., :-1], out=restarts[..., 1:])
        if initial is not None:
            restarts += initial
            restarts[..., 1:] -= initial[..., :-1]
        values[..., self.starts] += restarts
        return values.cumsum(axis=-1, dtype=values.dtype, out=values).astype(np.float64)

    def _slices(self, origins: Integers) -> list[slice]:
        return list(map(slice, origins.tolist(), (origins + self.sizes).tolist()))


def portions(costs: NDArray[Any], budget: float) -> list[slice]:
    """Divide items, in order, into stretches of like cost, each about the budget at most."""
    spent = costs.cumsum()
    if spent[-1] <= budget:
        return [slice(None)]
    budget = spent[-1] / np.ceil(spent[-1] / budget)
    cuts = np.flatnonzero(np.diff((spent - costs / 2) // budget)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]
