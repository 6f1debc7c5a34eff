"""The throwaway model that guides a tree: a smooth additive trend, blended with a forest that finds what it misses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glasstree.outcomes import kind_of
from glasstree.tables.dataset import Dataset
from glasstree.training.forest import Forest
from glasstree.tree.arrays import Column, Floats, Integers, as_numbers
from glasstree.tree.draws import Draw
from glasstree.tree.schema import Feature

_MOST_OUTPUTS = 8
_MOST_FEATURES = 150
_MOST_CATEGORIES = 60  # of one feature; rarer ones have no term of their own
_MOST_FLAGS = 600  # for all features' categories, as the regression's cost is cubic in them
_MANY_CATEGORIES = 12
_ERRORS_FOR_MANY_CATEGORIES = 3.0
_BANDS = 8

_DEVIATIONS_IN_FOUR_FIFTHS = 2.56
_WIDEST = 4.0  # the most deviations that a number counts for
_FARTHEST = 1e6
_BEND_AT, _BEND_SCALE = 0.6, 0.4
_RIDGES = np.geomspace(1e-4, 30, 23)  # for each row
_MOST_LEVERAGE = 0.95
_TREND_CHANCE = 0.15  # that a forest's cut is tried on the trend, beside 1 for all the features
_EVEN_BLEND_ROWS = 20  # the blend starts from halves, as if this many rows had shown it
# Linear algebra differs between machines in its last digits, so what it gives is rounded to this many steps.
_STEPS = 2.0**16


@dataclass(frozen=True, eq=False, kw_only=True)
class GuideRows:
    """The real rows that a guided tree learns from, and no others."""

    positions: Integers  # of its features, in the schema
    features: Sequence[Feature]
    columns: Sequence[Column]
    targets: Floats  # (outputs, rows), with a mean of 0 and a total variance of 1
    centre: Floats
    unit: float
    weights: Floats  # with a mean of 1
    stands_for: float  # training rows for each row here: above 1 in a sample of a large table

    @classmethod
    def of(
        cls, dataset: Dataset, rows: Integers, weights: Floats | None, most: int, random: np.random.Generator
    ) -> Self:
        sample = rows if len(rows) <= most else random.choice(rows, most, replace=False)
        # A row that a bootstrap repeats would vouch for itself out of sample, so it is one heavier row.
        sample, repeats = np.unique(sample, return_counts=True)
        kind, outcomes = kind_of(dataset.schema), dataset.outcomes[sample]
        weights = kind.forest_weights(outcomes, None if weights is None else weights[sample])
        weights = repeats * (1.0 if weights is None else weights / weights.max())
        targets, centre = kind.forest_targets(outcomes)
        if len(targets) > _MOST_OUTPUTS:  # a random projection keeps squared distances, on average
            signs = Draw.GUIDANCE.stream(0).choice([-1.0, 1.0], (_MOST_OUTPUTS, len(targets)))
            targets = np.einsum("po,or->pr", signs, targets)
        mean = np.average(targets, axis=1, weights=weights)[:, None]
        targets = targets - mean
        unit = float(np.abs(targets).max()) or 1.0  # first, as a square may overflow
        unit *= math.sqrt(np.average(np.square(targets / unit).sum(axis=0), weights=weights)) or 1.0
        return cls(
            positions=np.arange(len(dataset.columns)),
            features=dataset.schema.features,
            columns=[column[sample] for column in dataset.columns],
            targets=targets / unit,
            centre=mean + centre,
            unit=unit,
            weights=weights / weights.mean(),
            stands_for=len(rows) / len(sample),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def only(self, kept: Integers) -> Self:
        features, columns = ([each[at] for at in kept] for each in (self.features, self.columns))
        return replace(self, positions=self.positions[kept], features=features, columns=columns)

    def screened(self) -> Self:
        """Without columns of many codes that differ no more than chance has it, and with a wide table's best alone."""
        is_many = np.array([not each.is_ordered and len(each.levels) > _MANY_CATEGORIES for each in self.features])
        is_wide = len(is_many) > _MOST_FEATURES
        signal = np.array([self._signal(at) if is_wide or many else np.inf for at, many in enumerate(is_many)])
        kept = np.flatnonzero(~is_many | (signal > _ERRORS_FOR_MANY_CATEGORIES))
        return self.only(np.sort(kept[np.argsort(-signal[kept], kind="stable")[:_MOST_FEATURES]]))

    def _signal(self, at: int) -> float:
        """By how many standard errors the targets differ between a feature's categories, or bands, beyond chance."""
        column = self.columns[at]
        if self.features[at].is_ordered:
            column = as_numbers(column)
            bands = np.sort(column)[np.arange(1, _BANDS) * len(column) // _BANDS].searchsorted(column) + 1
            codes = np.where(np.isnan(column), 0, bands)
        else:
            codes = column.astype(np.intp) + 1
        squares = np.bincount(codes, np.square(self.weights))
        sums = np.array([np.bincount(codes, line * self.weights) for line in self.targets])
        freedom = max(int(np.count_nonzero(squares)) - 1, 1)
        between = (np.square(sums).sum(axis=0) / np.where(squares > 0, squares, 1.0)).sum()
        return float((between - freedom) / math.sqrt(2 * freedom / len(sums)))


class _Terms:
    """Features as plain numbers: a standard score for each ordered one, and a flag for each category and for gaps."""

    def __init__(self, table: GuideRows) -> None:
        self.ordered = [at for at, feature in enumerate(table.features) if feature.is_ordered]
        numbers = self._numbers(table.columns)
        is_recorded = ~np.isnan(numbers)
        # Half of each, so that no difference overflows. Gaps sort last.
        ranked, last = np.sort(numbers / 2, axis=1), np.maximum(is_recorded.sum(axis=1, keepdims=True) - 1, 0)
        lowest, low, self.centre, high, highest = (
            np.take_along_axis(ranked, last * tenths // 10, axis=1) for tenths in (0, 1, 5, 9, 10)
        )
        spread = np.where(high > low, (high - low) / _DEVIATIONS_IN_FOUR_FIFTHS, (highest - lowest) / 2)
        self.spread = np.where(spread > 0, spread, 1.0)
        self.gapped = np.flatnonzero(~is_recorded.all(axis=1))
        self.categories = {}
        most = min(_MOST_CATEGORIES, _MOST_FLAGS // max(len(table.features) - len(self.ordered), 1))
        for at, feature in enumerate(table.features):
            if not feature.is_ordered:
                codes, counts = np.unique(table.columns[at], return_counts=True)
                self.categories[at] = codes[np.argsort(-counts, kind="stable")[:most]]
        flagged = [at for at, codes in self.categories.items() for _ in codes]
        self.owners = np.array([*self.ordered, *(self.ordered[at] for at in self.gapped), *flagged], np.intp)

    def of(self, columns: Sequence[Column]) -> Floats:
        """(terms, rows)."""
        with np.errstate(over="ignore"):
            scores = (self._numbers(columns) / 2 - self.centre) / self.spread
        scores = scores.clip(-_FARTHEST, _FARTHEST)
        scores /= np.sqrt(1 + np.square(scores / _WIDEST))  # a long tail is drawn in, and keeps its order
        is_gap = np.isnan(scores)
        scores[is_gap] = 0.0
        flags = [is_gap[self.gapped], *(columns[at] == codes[:, None] for at, codes in self.categories.items())]
        return np.concatenate([scores, *flags], dtype=np.float32)

    def with_bends(self, terms: Floats) -> Floats:
        """What the trend is linear in. Bends are scaled down, so that it takes more evidence to use them."""
        scores = terms[: len(self.ordered)]
        return np.concatenate(
            [terms, *(_BEND_SCALE * np.abs(scores - at) for at in (-_BEND_AT, _BEND_AT))], dtype=np.float64
        )

    @property
    def owners_with_bends(self) -> Integers:
        return np.array([*self.owners, *self.ordered, *self.ordered], np.intp)

    def _numbers(self, columns: Sequence[Column]) -> Floats:
        return np.array([as_numbers(columns[at]) for at in self.ordered], np.float64).reshape(-1, len(columns[0]))


class _Trend:
    """Ridge regression, twice: the second time, features that showed more the first time are shrunk less."""

    def __init__(self, basis: Floats, owners: Integers, table: GuideRows) -> None:
        roots = np.sqrt(table.weights)
        self.centre = (basis @ table.weights / len(table))[:, None]
        basis, targets = (basis - self.centre) * roots, table.targets * roots
        gram, moments = basis @ basis.T, targets @ basis.T
        freedom = np.ones(len(basis))  # the scale of each term: a larger one is shrunk less
        for is_first in (True, False):
            spectrum, axes = np.linalg.eigh(gram * freedom * freedom[:, None])
            axes *= freedom[:, None]
            along = moments @ axes
            shrunk = spectrum + self._ridge(spectrum, np.square(along).sum(axis=0), len(table))
            self.slopes = (along / shrunk) @ axes.T
            shown = np.bincount(owners, (self.slopes * (self.slopes @ (gram * (owners == owners[:, None])))).sum(0))
            self.shares = _rounded(np.maximum(shown, 0) / (shown.sum() or 1.0))
            if is_first:
                freedom = ((self.shares * len(shown) + 0.1) ** (1 / 3))[owners]
        leverage = (1 / shrunk) @ np.square(axes.T @ basis)
        missed = (targets - self.slopes @ basis) / (1 - np.minimum(leverage, _MOST_LEVERAGE)) / roots
        self.left_out = _rounded(table.targets - missed)  # each row's score from the other rows

    def scores(self, basis: Floats) -> Floats:
        return _rounded(self.slopes @ basis - self.slopes @ self.centre)

    @staticmethod
    def _ridge(spectrum: Floats, squares: Floats, rows: int) -> float:
        """The penalty under which the targets are likeliest."""
        ridges = _RIDGES[:, None] * rows
        unexplained = np.maximum(rows - (squares / (spectrum + ridges)).sum(axis=1), 1e-9)
        return float(ridges[(rows * np.log(unexplained) + np.log1p(spectrum / ridges).sum(axis=1)).argmin(), 0])


class Guide:
    """The forest may cut on the trend's score as on any feature, and so learns where a risk levels off."""

    def __init__(self, table: GuideRows, trees: int, random: np.random.Generator) -> None:
        self.table, self._terms = table, _Terms(table)
        terms, owners, outputs = self._terms.of(table.columns), self._terms.owners, len(table.targets)
        self._trend = trend = _Trend(self._terms.with_bends(terms), self._terms.owners_with_bends, table)
        chances = (np.sqrt(trend.shares) + 0.5 / math.sqrt(len(trend.shares)))[owners] / np.bincount(owners)[owners]
        chances = np.append(chances / chances.sum(), [_TREND_CHANCE / outputs] * outputs)
        terms = np.concatenate([terms, trend.left_out], dtype=np.float32)
        self._forest = forest = Forest.grow(terms, chances, table.targets, table.weights, trees, random)
        # How much it makes of each feature.
        self.reliance = trend.shares + np.bincount(owners, forest.gains[: len(owners)]) / (forest.gains.sum() or 1.0)

        # The blend of the two that does best on rows that each had left out.
        apart, missed = forest.out_of_bag(terms) - trend.left_out, table.targets - trend.left_out
        agreed, spread = (float((apart * other * table.weights).sum()) for other in (missed, apart))
        prior = _EVEN_BLEND_ROWS / outputs
        self._forest_share = min(max((agreed + prior / 2) / (spread + prior), 0.0), 1.0)

    def scores(self, columns: Sequence[Column]) -> Floats:
        """(outputs, rows), on the scale of the table's targets."""
        terms, targets = self._terms.of(columns), self.table.targets
        trend = self._trend.scores(self._terms.with_bends(terms))
        forest = self._forest.scores(np.concatenate([terms, trend], dtype=np.float32))
        blend: Floats = trend + self._forest_share * (forest - trend)
        return blend.clip(targets.min(axis=1, keepdims=True), targets.max(axis=1, keepdims=True))

    def errors(self, unseen: GuideRows) -> Floats:
        """(2, rows): the weighted squared error of the constant guess on each of some other rows, and its own."""
        table = self.table
        targets = (unseen.targets * unseen.unit + (unseen.centre - table.centre)) / table.unit
        scores = self.scores(unseen.only(table.positions).columns)
        return np.asarray(np.square([targets, targets - scores]).sum(axis=1) * unseen.weights)


def _rounded(values: Floats) -> Floats:
    return np.rint(values * _STEPS) / _STEPS
