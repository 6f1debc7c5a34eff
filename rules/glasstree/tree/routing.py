"""Send whole columns of rows down a tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glasstree.tree.arrays import MISSING, UNSEEN, Column, Floats, Integers
from glasstree.tree.questions import UNTRODDEN, YES, Questions
from glasstree.tree.schema import Feature
from glasstree.tree.threads import in_threads

_CHUNK_ROWS = 32_768
_LEVELS_BETWEEN_SWEEPS = 4


class Strays(NamedTuple):
    """Rows whose value was new to a question, so that they went its default way."""

    rows: Integers
    nodes: Integers


def route(
    questions: Questions,
    features: Sequence[Feature],
    columns: Sequence[Column],
    rows: Integers | int,
    *,
    takes_unknown: bool,
) -> Integers:
    return Router(questions, features, takes_unknown).route(columns, rows)


class Router:
    """The tree laid out so that one level costs a few gathers, whatever the number of nodes in it."""

    def __init__(self, questions: Questions, features: Sequence[Feature], takes_unknown: bool) -> None:
        self.questions = questions
        self.asked = np.unique(questions.feature[~questions.is_leaf])
        self.slot = np.searchsorted(self.asked, questions.feature)
        self.has_categories = bool((questions.first_category >= 0).any())

        # Where a node sends a gap, an untrodden category and an unseen one. It keeps what it refuses.
        itself = np.arange(len(questions))
        self.ways = np.column_stack([questions.children, itself])  # by side, and then NEITHER
        self.larger = self.ways[itself, questions.larger_side]
        # A leaf's feature is -1, so each list ends in an entry for leaves.
        is_open = np.array([*(each.is_open for each in features), False])
        had_gaps = np.array([*(feature.has_gaps for feature in features), False])
        self.for_unseen = np.where((is_open | takes_unknown)[questions.feature], self.larger, itself)
        fallback = np.where((had_gaps | takes_unknown)[questions.feature], self.larger, itself)
        self.for_gap = np.where(questions.gap_side == UNTRODDEN, fallback, self.ways[itself, questions.gap_side])
        self.is_gap_new = (questions.gap_side == UNTRODDEN) & ~questions.is_leaf

        # The least and the greatest float that each side takes, for the questions that state their ranges.
        self.threshold = questions.threshold
        self.extents: Floats | None = None
        if questions.ranges:
            self.extents = np.full((2, len(questions), 2), np.nan)
            for node, sides in questions.ranges.items():
                for side, taken in enumerate(sides):
                    extent = (taken.start.first_after, taken.stop.last_before) if taken else (np.inf, -np.inf)
                    self.extents[:, node, side] = extent
            stated = self.extents[1, :, YES]
            self.threshold = np.where(np.isnan(stated), questions.threshold, stated)

    def route(self, columns: Sequence[Column], rows: Integers | int, strays: list[Strays] | None = None) -> Integers:
        """The node where each row stops: its leaf, or the question that it cannot answer.

        `rows` picks rows of the columns, or is their number to take them all. Only columns that the tree asks about
        are read. `strays` is added to, if it is given.
        """
        count = rows if isinstance(rows, int) else len(rows)
        stops = np.zeros(count, np.intp)

        def descend(start: int) -> None:
            chunk = slice(start, min(start + _CHUNK_ROWS, count))
            picked = chunk if isinstance(rows, int) else rows[chunk]
            self._descend([columns[position][picked] for position in self.asked], stops[chunk], start, strays)

        if len(self.asked):
            in_threads(descend, range(0, count, _CHUNK_ROWS), count * len(self.questions.levels))
        return stops

    def _descend(self, columns: list[Column], stops: Integers, first_row: int, strays: list[Strays] | None) -> None:
        count = len(stops)
        table = np.concatenate(columns, dtype=np.float64)
        has_gaps = bool(np.isnan(table.min()))
        starts = self.slot * count if len(self.slot) < count else None
        children = self.questions.children.ravel()
        moving: Integers = np.arange(count)
        nodes: Integers = np.zeros(count, np.intp)
        for level in range(1, len(self.questions.levels)):
            cells = self.slot.take(nodes) * count if starts is None else starts.take(nodes)
            cells += moving
            values = table.take(cells)
            branches = nodes * 2
            branches += values > self.threshold.take(nodes)
            reached = children.take(branches)
            if self.extents is not None:
                least, greatest = (ends.take(branches) for ends in self.extents)
                reached = np.where((values < least) | (values > greatest), nodes, reached)
            new: list[Integers] = []
            if has_gaps:
                gaps = np.flatnonzero(np.isnan(values))
                reached[gaps] = self.for_gap[at := nodes[gaps]]
                new.append(gaps[self.is_gap_new[at]])
            if self.has_categories and len(asked := np.flatnonzero(self.questions.first_category.take(nodes) >= 0)):
                reached[asked], unknown = self._by_category(nodes[asked], values[asked].astype(np.intp))
                new.append(asked[unknown])
            if strays is not None:
                strays.extend([Strays(first_row + moving[each], nodes[each]) for each in new if len(each)])
            nodes = reached
            if level % _LEVELS_BETWEEN_SWEEPS == 0 and level + 2 < len(self.questions.levels):
                stops[moving] = nodes
                unfinished = np.flatnonzero(~self.questions.is_leaf.take(nodes))
                moving, nodes = moving[unfinished], nodes[unfinished]
                if not len(moving):
                    return
        stops[moving] = nodes

    def _by_category(self, nodes: Integers, codes: Integers) -> tuple[Integers, Integers]:
        """The nodes reached, and the places of the values that are new to their questions."""
        questions = self.questions
        sides = questions.category_sides.take(questions.first_category.take(nodes) + np.maximum(codes, 0))
        reached = self.ways.take(nodes * 3 + np.maximum(sides, 0))
        unusual = np.flatnonzero((sides == UNTRODDEN) | (codes < 0))
        if not len(unusual):
            return reached, unusual
        at, is_gap, is_unseen = nodes[unusual], codes[unusual] == MISSING, codes[unusual] == UNSEEN
        reached[unusual] = np.where(is_gap, self.for_gap[at], np.where(is_unseen, self.for_unseen[at], self.larger[at]))
        return reached, unusual[~is_gap | self.is_gap_new[at]]
