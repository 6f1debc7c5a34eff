"""A coarse grid of every feature's cuts, over which a guided search can price all questions at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glasstree.engine.thresholds import thresholds
from glasstree.tree.arrays import MISSING, Column, Floats, Integers, as_numbers
from glasstree.tree.questions import LEAF, NO, YES, Questions
from glasstree.tree.schema import Feature, NumericFeature


class _Lane(NamedTuple):
    """A feature in one order. Cut i says yes up to `tops[i]`."""

    feature: int
    gap_side: int
    tops: Floats
    nexts: Floats  # the value after each top
    places: Floats  # of each category in the order


class CutGrid:
    def __init__(self, features: Sequence[Feature], columns: Sequence[Column], scores: Floats, cuts: int) -> None:
        """Unordered categories are put in the order of their rows' `scores`."""
        self.features, self.cuts = features, cuts
        self._lanes, bins = [], []
        for at, (feature, column) in enumerate(zip(features, columns, strict=True)):
            places = np.arange(len(feature.levels), dtype=np.float64)
            if feature.is_ordered:
                values = as_numbers(column)
            else:
                sums, counts = (np.bincount(column + 1, each, len(places) + 1)[1:] for each in (scores, None))
                places[np.argsort(sums / np.maximum(counts, 1), kind="stable")] = places.copy()
                values = np.where(column == MISSING, np.nan, places[column])
            is_gap = np.isnan(values)
            recorded = np.sort(values[~is_gap])
            tops = distinct = np.unique(recorded)
            if len(distinct) > cuts:
                tops = np.unique(recorded[np.arange(1, cuts + 1) * len(recorded) // cuts - 1])
            nexts = np.append(distinct, np.inf)[distinct.searchsorted(tops) + 1]
            of_values = tops.searchsorted(values)
            for gap_side in (NO, YES)[: 1 + is_gap.any()]:
                self._lanes.append(_Lane(at, gap_side, tops, nexts, places))
                bins.append(np.where(is_gap, cuts if gap_side == NO else 0, of_values))
        self.lanes = len(bins)
        self._cells = (np.array(bins) + np.arange(self.lanes)[:, None] * (cuts + 1)).T.copy()  # (rows, lanes)

    def running_sums(self, rows: Integers, groups: Integers, count: int, amounts: Floats) -> Floats:
        """(amounts, `count` groups, lanes, cuts + 1): what each group has on the yes side of each cut, then in all."""
        cells = self.lanes * (self.cuts + 1)
        keys = (groups * cells).repeat(self.lanes)
        keys += self._cells.take(rows, axis=0).ravel()
        in_bins = np.zeros((len(amounts), count * cells))
        for target, line in zip(in_bins, amounts, strict=True):
            np.add.at(target, keys, line.repeat(self.lanes))
        return in_bins.reshape(len(amounts), count, self.lanes, -1).cumsum(axis=3)

    def stump(self, lane: int, cut: int) -> Questions:
        """The tree that asks this one question."""
        at, gap_side, tops, nexts, places = self._lanes[lane]
        feature, stump = self.features[at], Questions.leaves_only(3)
        stump = replace(stump, feature=np.array([at, LEAF, LEAF]))
        stump.children[0], stump.gap_side[0] = (1, 2), gap_side
        if isinstance(feature, NumericFeature):
            stump.threshold[:1] = thresholds(tops[[cut]], nexts[[cut]], np.array([feature.decimals == 0]))
            return stump
        stump.first_category[0] = 0
        return replace(stump, category_sides=np.where(places <= tops[cut], YES, NO).astype(np.int8))
