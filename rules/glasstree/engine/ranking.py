"""Score cuts, keep those that could win, and break ties."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glasstree.engine.node_batches import NodeBatch
from glasstree.engine.objectives import ROWS
from glasstree.engine.runs import Runs
from glasstree.tree.arrays import Flags, Floats, Integers

# Two gains are equal when they differ by less than this share of the node's impurity.
TOLERANCE = 1e-10
# The rounding error of a purity, as a share of it, with a wide margin.
_ROUNDING = 1e-14
# Ties are broken once, at the end, unless this many cuts come in together.
_MANY_CUTS = 2000


class Keep(Enum):
    BEST = auto()
    BEST_OF_EACH_FEATURE = auto()
    ALL = auto()


class Trends(NamedTuple):
    """The way in which one output may move across a cut of each feature."""

    signs: tuple[int, ...]  # by feature: 1 for up, -1 for down, 0 for either
    output: int


class Cuts(NamedTuple):
    """The last axis of each array runs over cuts."""

    node: Integers  # its place in the batch
    feature: Integers
    purity: Floats  # of its two sides together
    yes: Floats  # the statistics of its yes side
    place: Floats  # the highest number on its yes side; for categories, its place in the order of trial
    gap_side: Integers
    first_category: Integers  # where its sides start in the ranking's `category_sides`; -1 for numbers

    def at(self, picked: Integers) -> "Cuts":
        return Cuts._make([part.take(picked, axis=-1) for part in self])

    @staticmethod
    def joined(several: "Sequence[Cuts]") -> "Cuts":
        return Cuts._make([np.concatenate(parts, axis=-1) for parts in zip(*several, strict=True)])


class Sweeps(NamedTuple):
    """In a sweep, a cut moves up through one feature's numbers at one node, with the gaps held on one side."""

    node: Integers  # where the rest are (lanes, nodes), it has one entry for each node
    feature: Integers
    gap_side: Integers
    gaps_on_no: Integers  # rows

    def at(self, picked: Integers) -> "Sweeps":
        return Sweeps._make([part.take(picked) for part in self])

    def cuts(self, picked: Integers, purity: Floats, yes: Floats, place: Floats) -> Cuts:
        node = self.node.take(picked % len(self.node))
        feature, gap_side = self.feature.take(picked), self.gap_side.take(picked)
        return Cuts(node, feature, purity, yes, place, gap_side, np.full(len(picked), -1))


class Ranking:
    def __init__(
        self, batch: NodeBatch, totals: Integers, min_leaf: int, keep: Keep, barred: Flags | None, trends: Trends | None
    ) -> None:
        """`totals` is (statistics, nodes); `barred` is (nodes, features)."""
        self.objective = objective = batch.objective
        self.min_leaf = min_leaf
        self.keep = keep
        self.trends = trends
        everything = totals.astype(np.float64)
        self.totals = everything[: objective.channels]
        self.purity = objective.purity(everything)
        self.impurity = objective.ceiling(everything) - self.purity
        self.tolerance = TOLERANCE * self.impurity + _ROUNDING * np.abs(self.purity)
        self._category_sides: list[Integers] = []
        self._barred = barred
        self._features = len(batch.binned.features)
        self._best = np.full(len(batch) * (1 if keep is Keep.BEST else self._features), -np.inf)
        self._entered: list[Cuts] = []

    def score(self, yes: Floats, no: Floats, allowed: Flags | None = None) -> Floats:
        """The purity that each cut leaves, or minus infinity where it is not allowed."""
        return self.rule_out(self.objective.purity(yes) + self.objective.purity(no), yes, no, allowed)

    def rule_out(self, purity: Floats, yes: Floats, no: Floats, allowed: Flags | None = None) -> Floats:
        is_wrong = np.minimum(yes[ROWS], no[ROWS]) < self.min_leaf
        np.putmask(purity, is_wrong if allowed is None else is_wrong >= allowed, -np.inf)
        return purity

    def follow_trends(self, purity: Floats, yes: Floats, no: Floats, feature: Integers, gaps: Integers) -> None:
        """Rule out cuts that go the wrong way. One whose no side holds just its `gaps` rows goes neither way."""
        assert self.trends
        lower, upper = (self.objective.level(side, self.trends.output) for side in (yes, no))
        is_wrong = (upper - lower) * np.take(self.trends.signs, feature) < 0
        np.putmask(purity, is_wrong & (no[ROWS] != gaps), -np.inf)

    def note(self, peaks: Floats, node: Integers, feature: Integers) -> None:
        """Take note of the purity that some cut of each node and feature reaches."""
        if self._barred is not None:
            peaks = np.where(self._barred[node, feature], -np.inf, peaks)
        contest = self._contest(node, feature)
        if contest.ndim < peaks.ndim:
            peaks = peaks.max(axis=0)
        np.maximum.at(self._best, contest.ravel(), peaks.ravel())

    def floor(self, node: Integers, feature: Integers) -> Floats:
        """What a cut must reach to be kept."""
        best = self._best.take(self._contest(node, feature))
        floor = np.maximum(best if self.keep is not Keep.ALL else -np.inf, self.purity.take(node))
        floor -= self.tolerance.take(node)
        return floor if self._barred is None else np.where(self._barred[node, feature], np.inf, floor)

    def contenders(self, purity: Floats, runs: Runs, node: Integers, feature: Integers) -> tuple[Integers, Integers]:
        """The cuts that could still win, as flat places in `purity`, and their runs.

        `purity` is (lanes, cuts). `node` is (runs), and `feature` is that or (lanes, runs).
        """
        are_lanes_alike = feature.ndim == 1 or (self.keep is Keep.BEST and self._barred is None)
        self.note(runs.reduce(np.maximum, purity.max(axis=0) if are_lanes_alike else purity), node, feature)
        found = (purity >= runs.spread(self.floor(node, feature))).ravel().nonzero()[0]
        return found, runs.ends.searchsorted(found % runs.total, side="right")

    def enter(self, cuts: Cuts) -> None:
        if len(cuts.node):
            self._entered.append(cuts.at(self.best_of(cuts)) if len(cuts.node) > _MANY_CUTS else cuts)

    def store_category_sides(self, sides: Integers) -> int:
        """Returns where they start in `category_sides`."""
        self._category_sides.append(sides)
        return sum(map(len, self._category_sides[:-1]))

    def category_sides(self) -> Integers:
        return np.concatenate([np.empty(0, np.int8), *self._category_sides])

    def winners(self) -> Cuts | None:
        if not self._entered:
            return None
        cuts = Cuts.joined(self._entered) if len(self._entered) > 1 else self._entered[0]
        return cuts.at(self.best_of(cuts))

    def best_of(self, cuts: Cuts) -> Integers:
        """The winner of each contest. Ties go by the criterion's tie-break, feature, place, and gaps on the no side."""
        if self.keep is Keep.ALL or not len(cuts.node):
            return np.arange(len(cuts.node))
        contest = self._contest(cuts.node, cuts.feature)
        left = np.flatnonzero(self._is_near_best(cuts.purity, contest, cuts.node))
        if tie_break := self.objective.criterion.tie_break:
            yes, node = cuts.yes.take(left, axis=1), cuts.node.take(left)
            sides = (yes, self.totals.take(node, axis=1) - yes)
            purity = np.add(*(tie_break.purity(self.objective.sums(side)) for side in sides))
            left = left[self._is_near_best(purity, contest.take(left), node)]
        left = left[self._is_least(cuts.feature.take(left), contest.take(left))]
        left = left[np.lexsort((-cuts.gap_side.take(left), cuts.place.take(left), contest.take(left)))]
        contest = contest.take(left)
        return np.concatenate([left[:1], left[1:][contest[1:] != contest[:-1]]])

    def gains(self, cuts: Cuts) -> Floats:
        """The total impurity that each cut removes, in the units of the statistics."""
        gains = cuts.purity - self.purity.take(cuts.node)
        return np.where(gains > self.tolerance.take(cuts.node), gains, 0.0)

    def _contest(self, node: Integers, feature: Integers) -> Integers:
        return node if self.keep is Keep.BEST else node * self._features + feature

    def _is_near_best(self, purity: Floats, contest: Integers, node: Integers) -> Flags:
        floor: Floats = self._extreme(np.maximum, purity, contest) - self.tolerance.take(node)
        return purity >= floor

    def _is_least(self, values: Integers, contest: Integers) -> Flags:
        least: Integers = self._extreme(np.minimum, values, contest)
        return values <= least

    def _extreme(self, operation: np.ufunc, values: NDArray[Any], contest: Integers) -> NDArray[Any]:
        extremes = np.empty(len(self._best), values.dtype)
        extremes[contest] = values
        operation.at(extremes, contest, values)
        return extremes.take(contest)
