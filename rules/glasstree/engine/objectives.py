"""Turn outcomes and weights into statistics that can be added up.

Statistics are integers. Their sums are exact, so they do not depend on the order of rows or on threads, and a
child's are exactly its parent's less its sibling's. The first axis of an array of statistics holds the number of rows,
their weight if rows are weighted, the outcomes, and for numbers and rates the criterion's ceiling.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glasstree.engine.criteria import CLASS_CRITERIA, Criterion, Poisson, SquaredError, Sums
from glasstree.engine.runs import Runs
from glasstree.tree.arrays import Floats, Integers

ROWS = 0

# No sum passes this, which leaves room for a sign and for rounding up.
_LARGEST_SUM = 2**61
# Categories are tried in the order of their share of at most this many classes.
_MOST_ORDERS = 10
# A mean that is read back from statistics is good to this many digits of its node's width.
_SURE_DIGITS = 10

# No logarithm of one statistic over another passes this.
_LARGEST_LOG = 64

# A group's counts by class, or its mean or rate.
Description: TypeAlias = tuple[tuple[int, ...], float | None]


class Terms(NamedTuple):
    """What each of some rows adds: every amount goes into the row's slot."""

    slots: Integers | int
    amounts: list[Integers | np.integer[Any]]


class Objective(ABC):
    """A node's `scale` is a column: the width of its outcomes (0 if it is pure), then for numbers their centre."""

    dtype: type[np.integer[Any]] = np.int64
    criterion: Criterion
    slots: int
    amounts: int
    outputs: int
    channels: int  # the length of the first axis of statistics, without a ceiling

    def __init__(self, rows: int, weights: Floats | None) -> None:
        self._room = float(_LARGEST_SUM >> rows.bit_length())  # what one row may add
        self._weights: Integers | None = None
        self._unit_weight = 1.0
        if weights is not None:
            self._unit_weight = self._room / 2.0 ** np.ceil(np.log2(weights.max()))
            self._weights = np.maximum(np.rint(weights * self._unit_weight), 1).astype(np.int64)
        self.weight_channel = int(weights is not None)

    def sums(self, statistics: Floats) -> Sums:
        return Sums(statistics[self.weight_channel].clip(1.0, np.inf), self.outcomes(statistics))

    def outcomes(self, statistics: Floats) -> Floats:
        return statistics[self.weight_channel + 1 :][: self.outputs]

    def purity(self, statistics: Floats) -> Floats:
        return self.criterion.purity(self.sums(statistics))

    def weight(self, statistics: Floats) -> Floats:
        weight: Floats = statistics[self.weight_channel] / self._unit_weight
        return weight

    def level(self, statistics: Floats, output: int) -> Floats:
        """How high the outcome is: a class's share, a mean or a rate."""
        weight, outcomes = self.sums(statistics)
        return np.asarray(outcomes[output] / weight)

    def orders(self, statistics: Floats, nodes: Floats) -> Floats:
        """Keys by which to order categories, (orders, categories), given the statistics of each and of its node."""
        weight, outcomes = self.sums(statistics)
        if len(outcomes) > _MOST_ORDERS:
            commonest = np.argsort(-self.sums(nodes).outcomes, axis=0, kind="stable")[:_MOST_ORDERS]
            outcomes = np.take_along_axis(outcomes, commonest, axis=0)
        return outcomes / weight

    @abstractmethod
    def scales(self, rows: Integers, runs: Runs) -> Floats: ...

    @abstractmethod
    def statistics(self, rows: Integers, scales: Floats, nodes: Integers) -> Integers:
        """Those of each row alone. `nodes` gives each row's column of `scales`."""

    @abstractmethod
    def terms(self, rows: Integers, scales: Floats, nodes: Integers) -> Terms:
        """The same, in the form that is quickest to add up."""

    @abstractmethod
    def assemble(self, added: Integers) -> Integers:
        """Statistics from added-up terms, which are (amounts, slots, groups)."""

    @abstractmethod
    def describing(self) -> "Objective":
        """The same objective with the further statistics that a contest shows."""

    @abstractmethod
    def describe(self, statistics: Floats, scales: Floats) -> list[Description]: ...

    @abstractmethod
    def ceiling(self, statistics: NDArray[Any]) -> Floats: ...

    @abstractmethod
    def in_real_units(self, impurity: Floats, scales: Floats) -> Floats: ...


class _Classes(Objective):
    def __init__(self, criterion: Criterion, outcomes: Integers, classes: int, weights: Floats | None) -> None:
        super().__init__(len(outcomes), weights)
        self.criterion = criterion
        self.slots = self.outputs = classes
        self.amounts = 1 + self.weight_channel
        self.channels = self._searched = self.amounts + classes
        self.dtype = np.int32 if weights is None else np.int64
        self._outcomes = outcomes.astype(np.min_scalar_type(classes), copy=False)
        of_each_class = [np.ones((self.amounts, classes)), *[np.identity(classes)] * self.amounts]
        self._of_each_class: Integers = np.vstack(of_each_class).astype(self.dtype)

    def scales(self, rows: Integers, runs: Runs) -> Floats:
        outcomes = self._outcomes.take(rows)
        is_mixed = runs.reduce(np.minimum, outcomes) != runs.reduce(np.maximum, outcomes)
        return np.array([is_mixed], np.float64)

    def statistics(self, rows: Integers, scales: Floats, nodes: Integers) -> Integers:
        statistics = self._of_each_class[: self.channels].take(self._outcomes.take(rows), axis=1)
        if self._weights is not None:
            statistics[self.weight_channel : self._searched] *= self._weights.take(rows)
        return statistics

    def terms(self, rows: Integers, scales: Floats, nodes: Integers) -> Terms:
        weights = [] if self._weights is None else [self._weights.take(rows)]
        return Terms(self._outcomes.take(rows), [self.dtype(1), *weights])

    def assemble(self, added: Integers) -> Integers:
        parts = [added.sum(axis=1, dtype=self.dtype), added[-1], added[0]]
        return np.concatenate(parts[: 2 + (self.channels > self._searched)])

    def describing(self) -> Objective:
        fuller = copy(self)
        fuller.channels = self.amounts * (1 + self.outputs)
        return fuller

    def describe(self, statistics: Floats, scales: Floats) -> list[Description]:
        counts = statistics[self.channels - self.outputs : self.channels].astype(np.int64)
        return [(tuple(group), None) for group in counts.T.tolist()]

    def ceiling(self, statistics: NDArray[Any]) -> Floats:
        return self.criterion.ceiling(self.sums(statistics))

    def in_real_units(self, impurity: Floats, scales: Floats) -> Floats:
        return impurity / self._unit_weight


class _Numbers(Objective):
    """Outcomes are measured from their node's centre, in steps of its width, so tiny ones split as well as large."""

    criterion = SquaredError()
    slots = 1

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        super().__init__(values.shape[1], weights)
        self.outputs = len(values)
        self.channels = 1 + self.weight_channel + self.outputs
        self.amounts = self.channels
        self._count_bits = (2 << values.shape[1].bit_length()) - 1
        self._values = values
        # A weight brings its own fine steps.
        self._steps = self._room if weights is None else 1.0

    def scales(self, rows: Integers, runs: Runs) -> Floats:
        values = self._values.take(rows, axis=1)
        width = (runs.reduce(np.maximum, values) - runs.reduce(np.minimum, values)).sum(axis=0, keepdims=True)
        return np.concatenate([width, runs.reduce(np.add, values) / runs.sizes])

    def statistics(self, rows: Integers, scales: Floats, nodes: Integers) -> Integers:
        return self.assemble(np.array(self.terms(rows, scales, nodes).amounts)[:, None])

    def terms(self, rows: Integers, scales: Floats, nodes: Integers) -> Terms:
        scales = scales if scales.shape[1] == 1 else scales.take(nodes, axis=1)
        values = self._values.take(rows, axis=1)
        values -= scales[1:]
        values /= scales[0]
        weights = [] if self._weights is None else [self._weights.take(rows)]
        weighted = values * (weights[0] if weights else self._steps)
        squares = np.einsum("kn,kn->n", weighted, values).astype(np.int64)
        # The search only needs a bound on squares. Rounded up, they leave low bits in which to count rows as well.
        counted = (squares | self._count_bits) + 2
        amounts = [counted, *weights, *np.rint(weighted, out=weighted).astype(np.int64), squares]
        return Terms(0, amounts[: self.amounts])

    def assemble(self, added: Integers) -> Integers:
        rows = added[0] & self._count_bits
        squares = added[-1] if self.amounts > self.channels else added[0] - rows
        return np.concatenate([rows, added[1 : self.channels, 0], squares])

    def describing(self) -> Objective:
        exact = copy(self)
        exact.amounts = self.channels + 1
        return exact

    def describe(self, statistics: Floats, scales: Floats) -> list[Description]:
        weight, outcomes = self.sums(statistics)
        means = scales[1] + outcomes[0] / weight / self._steps * scales[0]
        decimals = _SURE_DIGITS - np.ceil(np.log10(scales[0])).astype(int)
        return [((), round(*mean)) for mean in zip(means.tolist(), decimals.tolist(), strict=True)]

    def ceiling(self, statistics: NDArray[Any]) -> Floats:
        squares: Floats = statistics[-1] * self._steps
        return squares

    def in_real_units(self, impurity: Floats, scales: Floats) -> Floats:
        real: Floats = impurity / self._steps**2 / self._unit_weight * scales[0] ** 2
        return real


class _Rates(Objective):
    """Exposure is counted in the events that the whole table's rate would give, so one size of step suits both."""

    criterion = Poisson()
    slots = 1
    outputs = 2

    def __init__(self, events: Floats, exposure: Floats, weights: Floats | None) -> None:
        super().__init__(len(events), weights)
        self.channels = 3 + self.weight_channel
        self.amounts = self.channels + 1
        self._rates = np.divide(events, exposure, out=np.full(len(events), np.nan), where=exposure > 0)
        amounts = np.array([events, exposure]) * (1.0 if weights is None else weights)
        self._overall = float(amounts[0].sum() / amounts[1].sum()) if events.any() else 1.0
        amounts[1] *= self._overall
        self._steps = self._room / _LARGEST_LOG / 2.0 ** np.ceil(np.log2(amounts.max() or 1.0))
        steps = np.maximum(np.rint(amounts * self._steps), amounts > 0)
        self._amounts = np.vstack([steps, np.ceil(self.criterion.purity(Sums(steps[1], steps)))]).astype(np.int64)

    def level(self, statistics: Floats, output: int) -> Floats:
        events, exposure = self.sums(statistics).outcomes
        return np.asarray(events / np.maximum(exposure, 1.0))

    def orders(self, statistics: Floats, nodes: Floats) -> Floats:
        return self.level(statistics, 0)[None]

    def scales(self, rows: Integers, runs: Runs) -> Floats:
        rates = self._rates.take(rows)
        is_mixed = runs.reduce(np.fmax, rates) > runs.reduce(np.fmin, rates) * (1 + 10.0**-_SURE_DIGITS)
        return np.array([is_mixed], np.float64)

    def statistics(self, rows: Integers, scales: Floats, nodes: Integers) -> Integers:
        return np.array([np.ones(len(rows), np.int64), *self.terms(rows, scales, nodes).amounts[1:]])

    def terms(self, rows: Integers, scales: Floats, nodes: Integers) -> Terms:
        weights = [] if self._weights is None else [self._weights.take(rows)]
        return Terms(0, [np.int64(1), *weights, *self._amounts.take(rows, axis=1)])

    def assemble(self, added: Integers) -> Integers:
        return added[:, 0]

    def describing(self) -> Objective:
        return self

    def describe(self, statistics: Floats, scales: Floats) -> list[Description]:
        rates = self.orders(statistics, statistics)[0] * self._overall
        return [((), float(f"{rate:.{_SURE_DIGITS}g}")) for rate in rates.tolist()]

    def ceiling(self, statistics: NDArray[Any]) -> Floats:
        return np.asarray(statistics[-1], np.float64)

    def in_real_units(self, impurity: Floats, scales: Floats) -> Floats:
        real: Floats = 2 * impurity / self._steps
        return real


def classes_objective(criterion: str, outcomes: Integers, classes: int, weights: Floats | None) -> Objective:
    return _Classes(CLASS_CRITERIA[criterion], outcomes, classes, weights)


def numbers_objective(values: Floats, weights: Floats | None) -> Objective:
    """Squared error of one number for each row, or summed over several: (outputs, rows)."""
    return _Numbers(np.ascontiguousarray(np.atleast_2d(values), np.float64), weights)


def rates_objective(events: Floats, exposure: Floats, weights: Floats | None) -> Objective:
    """Poisson deviance. A row with events has some exposure."""
    return _Rates(events, exposure, weights)
