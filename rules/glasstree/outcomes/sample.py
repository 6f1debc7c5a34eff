"""Rows that have been sent down a tree, and the sampling error of figures taken over them.

Nearly every metric is a ratio of two weighted totals. Its variance follows from the products of those totals over
independent units, which are rows or, with `group`, patients. So weights and groups need no formulas of their own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.intervals import Interval, student, wilson
from glasstree.tree.questions import Questions
from glasstree.tree.tallies import Tallies

_CHUNK_ENTRIES = 8192


@dataclass(frozen=True, eq=False)
class Sample:
    """An entry is a row, or some rows of one leaf that are alike."""

    nodes: Integers
    outcomes: Column
    weights: Floats | None = None  # of each row
    groups: Integers | None = None
    repeats: Integers | None = None  # rows in each entry

    def condensed(self, questions: Questions, tallies: Tallies) -> Self:
        """Where its tallies say all that its rows do, a sample of the same figures that costs nothing for each row."""
        if not self.is_plain or not (alike := tallies.alike_rows(questions)):
            return self
        nodes, outcomes, repeats = alike
        return type(self)(nodes, outcomes, repeats=repeats)

    def only(self, entries: Integers | Flags) -> Self:
        optional = (picked(part, entries) for part in (self.weights, self.groups, self.repeats))
        return type(self)(self.nodes[entries], self.outcomes[entries], *optional)

    @property
    def is_plain(self) -> bool:
        """Whether its rows are independent and equal."""
        return self.weights is None and self.groups is None

    @cached_property
    def rows(self) -> int:
        return len(self.nodes) if self.repeats is None else int(self.repeats.sum())

    @cached_property
    def amounts(self) -> Floats | None:
        """The weight of each entry."""
        if self.repeats is None:
            return self.weights
        return self.repeats.astype(np.float64) if self.weights is None else self.repeats * self.weights

    @cached_property
    def units(self) -> int:
        return self.rows if self.groups is None else int(np.count_nonzero(np.bincount(self.groups)))

    def totals(self, quantities: Callable[[slice], dict[str, Column]]) -> "Totals":
        """`quantities` gives named values for a run of entries. The name "all" is added, for a value of 1."""
        # A patient's rows may lie anywhere, so groups are summed in one piece.
        step = _CHUNK_ENTRIES if self.groups is None else len(self.nodes)
        sums: Floats | float = 0.0
        products: Floats | float = 0.0
        for start in range(0, len(self.nodes), step):
            run = slice(start, start + step)
            named = quantities(run)
            values = np.empty((len(named) + 1, len(self.nodes[run])))
            values[0] = 1.0
            for position, column in enumerate(named.values(), 1):
                values[position] = column
            weighted = values if self.amounts is None else values * self.amounts[run]
            if self.groups is not None:
                weighted = np.array([np.bincount(self.groups, line) for line in weighted])
            of_one_row = values if self.weights is None or self.repeats is None else values * self.weights[run]
            crossed = weighted @ (weighted if self.repeats is None else of_one_row).T
            products += crossed
            sums += crossed[0] if weighted is values else weighted.sum(axis=1)
        positions = {name: position for position, name in enumerate(("all", *named))}
        return Totals(self, positions, np.asarray(sums).tolist(), np.asarray(products).tolist())


@dataclass(frozen=True, slots=True)
class Totals:
    sample: Sample
    positions: dict[str, int]
    sums: list[float]
    products: list[list[float]]

    def __getitem__(self, name: str) -> float:
        return self.sums[self.positions[name]]

    def share(self, part: str, whole: str = "all") -> Interval | None:
        """Wilson's interval, for as many plain rows as would give the same variance."""
        if self[whole] <= 0:
            return None
        share = min(self[part] / self[whole], 1.0)
        if self.sample.is_plain:
            return wilson(share, self[whole])
        rows = self.sample.rows * self[whole] / self["all"]
        variance = self._variance_of_ratio(part, whole)
        as_if = share * (1 - share) / variance if variance > 0 and 0 < share < 1 else self.units_in(whole)
        return wilson(share, min(as_if, max(rows, 1.0)))

    def ratio(self, top: str, bottom: str = "all") -> Interval | None:
        """For totals that are never negative. The interval is taken on the log scale, as errors are skewed."""
        if not (0 < self[bottom] < math.inf and math.isfinite(ratio := self[top] / self[bottom])):
            return None
        if ratio <= 0 or self.sample.units < 2:
            return Interval(ratio, None, None)
        reach = student(self.sample.units - 1) * math.sqrt(self._variance_of_ratio(top, bottom)) / ratio
        if not reach < math.log(1e100):
            return Interval(ratio, None, None)
        return Interval(ratio, ratio * math.exp(-reach), ratio * math.exp(reach))

    def variance(self, name: str) -> float:
        """Of the total of a quantity that sums to zero."""
        return self._product(name, name) * self._allowance_for_few_groups()

    def units_in(self, name: str) -> float:
        """Kish's effective number of independent units behind a total."""
        return self[name] ** 2 / self._product(name, name)

    def _variance_of_ratio(self, top: str, bottom: str) -> float:
        ratio = self[top] / self[bottom]
        whole = self._product(top, top) + ratio * ratio * self._product(bottom, bottom)
        spread = whole - 2 * ratio * self._product(top, bottom)
        if spread <= 1e-13 * whole < math.inf:
            return 0.0
        return abs(spread) / self[bottom] / self[bottom] * self._allowance_for_few_groups()

    def _product(self, first: str, second: str) -> float:
        return self.products[self.positions[first]][self.positions[second]]

    def _allowance_for_few_groups(self) -> float:
        units = self.sample.units
        return 1.0 if self.sample.groups is None or units < 2 else units / (units - 1)


def picked(values: Column | None, entries: Integers | Flags | slice) -> Column | None:
    return None if values is None else values[entries]


def are_patients(groups: Integers) -> bool:
    """Groups are taken for patients where they outnumber the rows of one, and otherwise for sites."""
    sizes = np.bincount(groups)
    return bool(len(sizes) * np.count_nonzero(sizes) > len(groups))
