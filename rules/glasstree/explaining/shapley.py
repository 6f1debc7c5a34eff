"""Exact path-dependent Shapley values, in time linear in the size of the tree.

A feature that is left out sends a row both ways in the shares that the evidence did. So on the way to a leaf a feature
counts `met` (1 or 0: the row meets its merged condition) when it is known, and `share` when it is not, and Shapley's
weighted sum over subsets is an integral:

    contribution of f = sum over leaves of  value * integral over t in [0, 1] of  (met - share) / factor(f) * product
    where  factor = t * met + (1 - t) * share,  and the product is of the factors of all the features on the way.

The integrand is a polynomial, which a few Gauss-Legendre points sum exactly. Products are passed down the tree and
sums are passed up, so the leaves share their work. No factor is negative, so deep trees stay accurate.
Where a question off the row's path leaves its value without a rule, the rest of that way counts as the baseline.
"""

from collections.abc import Sequence

import numpy as np

from glasstree.tree import Tree
from glasstree.tree.arrays import MISSING, UNSEEN, Column, Flags, Floats, Integers
from glasstree.tree.conditions import OneOf, Range
from glasstree.tree.regions import Regions
from glasstree.tree.schema import CategoricalFeature, Row, Unseen, Value

# Rows are taken in chunks whose products stay in the processor's cache.
_CHUNK_ELEMENTS = 200_000
_FEWEST_CHUNK_ROWS = 16


class Shapley:
    """Nodes are laid out level by level, each level as its yes sides and then its no sides."""

    def __init__(self, tree: Tree) -> None:
        self._tree, regions = tree, tree.regions
        self._positions = [tree.schema.positions[feature.name] for feature in tree.used_features]
        self._codes = {
            feature.name: {category: code for code, category in enumerate(feature.categories)}
            for feature in tree.used_features
            if isinstance(feature, CategoricalFeature)
        }
        assert tree.evidence
        weight = tree.evidence.weight
        above = weight[regions.parent]
        self._share_of_parent = np.divide(weight, above, out=np.full(len(weight), 0.5), where=above > 0)
        order = self._lay_out_levels()
        place = np.argsort(order)
        self._earlier = place[np.array(regions.earlier)[order]]
        self._lay_out_conditions(regions, order)
        self._has_gaps = bool(self._takes_gaps.any())
        self._lay_out_factors(regions, order)
        # With the rows' own shares, these are what the root would answer.
        values = tree.estimates.scores.copy()
        for parents, yes, no in tree.questions.families[::-1]:
            values[parents] = values[yes] + self._share_of_parent[no, None] * (values[no] - values[yes])
        self.baselines: list[float] = values[0].tolist()
        self._values = (values - values[0])[order]

    def of_columns(self, columns: Sequence[Column], outputs: Integers) -> Floats:
        """(rows, features), each row for its own class in `outputs`. NaN where a question has no answer."""
        rows = len(outputs)
        result = np.zeros((len(columns), rows))
        size = max(_FEWEST_CHUNK_ROWS, _CHUNK_ELEMENTS // (len(self._ratios) * len(self._values)))
        for output in np.flatnonzero(np.bincount(outputs)).tolist() if self._positions else []:
            chosen = np.flatnonzero(outputs == output)
            for start in range(0, len(chosen), size):
                chunk = slice(start, start + size) if len(chosen) == rows else chosen[start : start + size]
                table = np.array([columns[position][chunk] for position in self._positions], np.float64)
                for position, effects in zip(self._positions, self._of_table(table, output), strict=True):
                    result[position, chunk] = effects
        result[:, self._unanswerable(columns, rows)] = np.nan
        return result.T

    def of_row(self, row: Row, output: int) -> list[float]:
        """For each feature in use. The row has a value that the tree takes for every one of them."""
        cells = [self._cell(feature.name, row[feature.name]) for feature in self._tree.used_features]
        return self._of_table(np.array(cells, np.float64)[:, None], output)[:, 0].tolist() if cells else []

    def _cell(self, feature: str, value: Value) -> Value:
        if feature not in self._codes:
            return np.nan if value is None else value
        return MISSING if value is None else UNSEEN if isinstance(value, Unseen) else self._codes[feature][value]

    def _of_table(self, table: Floats, output: int) -> Floats:
        """`table` and the answer are (features in use, rows). Categories are given by their codes."""
        met = self._met(table).view(np.uint8)
        states = self._first_state + (met + met.take(self._earlier, axis=0))
        products = self._ratios.take(states, axis=1)  # (points, nodes, rows)
        for parents, yes, no in self._levels:
            above = products[:, parents]
            for side in (products[:, yes], products[:, no]):
                side *= above
        products *= self._values[:, output, None]
        for parents, yes, no in reversed(self._levels):
            products[:, parents] = products[:, yes] + products[:, no]
        products *= self._weights.take(states, axis=1)
        by_feature = products.sum(axis=0).take(self._by_feature, axis=0)
        return np.add.reduceat(by_feature, self._feature_starts, axis=0)

    def _met(self, table: Floats) -> Flags:
        values = table.take(self._slot, axis=0)
        met: Flags = (values >= self._least) & (values <= self._greatest)
        if self._has_gaps:
            met |= np.isnan(values) & self._takes_gaps
        if len(self._set_nodes):
            codes = values.take(self._set_nodes, axis=0).astype(np.intp)
            met[self._set_nodes] = self._sets.take(codes + self._set_starts)
        met[0] = True
        return met

    def _unanswerable(self, columns: Sequence[Column], rows: int) -> Flags:
        refused = np.zeros(rows, bool)
        if self._tree.regions.unanswered:
            refused = ~self._tree.is_leaf[self._tree.route(columns, rows)]
        if self._tree.takes_unknown:
            return refused
        for position, feature in zip(self._positions, self._tree.used_features, strict=True):
            column = columns[position]
            if isinstance(feature, CategoricalFeature):
                refused |= ((column == UNSEEN) & (not feature.is_open)) | ((column == MISSING) & (not feature.has_gaps))
            elif not feature.has_gaps:
                refused |= np.isnan(column)
        return refused

    def _lay_out_levels(self) -> Integers:
        """The nodes in their new order. A level is kept as its parents, its yes sides and its no sides."""
        questions = self._tree.questions
        self._levels: list[tuple[Integers | slice, slice, slice]] = []
        levels: list[Integers] = [np.zeros(1, np.intp)]
        start = 0
        while len(asking := np.flatnonzero(~questions.is_leaf[levels[-1]])):
            stop, count = start + len(levels[-1]), len(asking)
            parents = slice(start, stop) if count == stop - start else start + asking
            self._levels.append((parents, slice(stop, stop + count), slice(stop + count, stop + 2 * count)))
            levels.append(questions.children[levels[-1][asking]].T.ravel())
            start = stop
        return np.concatenate(levels)

    def _lay_out_conditions(self, regions: Regions, order: Integers) -> None:
        schema = self._tree.schema
        slots = {feature.name: slot for slot, feature in enumerate(self._tree.used_features)}
        self._slot = np.zeros(len(order), np.intp)
        self._least, self._greatest = np.full((2, len(order), 1), np.nan)
        self._takes_gaps = np.zeros((len(order), 1), bool)
        set_nodes, taken = [], []
        set_starts, size = [], 0
        for at, node in enumerate(order[1:].tolist(), 1):
            condition = regions.condition[node]
            feature = schema[condition.feature]
            self._slot[at] = slots[feature.name]
            if isinstance(feature, CategoricalFeature):
                assert isinstance(condition, OneOf)
                codes = [self._codes[feature.name][category] for category in condition.categories]
                start = size - UNSEEN  # the codes below zero need room too
                taken += [start + code for code in codes + [MISSING] * condition.missing + [UNSEEN] * condition.other]
                set_nodes.append(at)
                set_starts.append(start)
                size = start + len(feature.categories)
                continue
            self._takes_gaps[at] = condition.missing
            if isinstance(condition, Range):
                self._least[at], self._greatest[at] = condition.start.first_after, condition.stop.last_before
        self._set_nodes, self._sets = np.array(set_nodes, np.intp), np.zeros(size, bool)
        self._sets[taken] = True
        self._set_starts = np.array(set_starts, np.intp)[:, None]
        self._by_feature = 1 + np.argsort(self._slot[1:], kind="stable")
        self._feature_starts = np.searchsorted(self._slot[self._by_feature], np.arange(len(slots)))

    def _lay_out_factors(self, regions: Regions, order: Integers) -> None:
        """Each node's part in the product and in the integral, for the three states that a row can be in there.

        The row fails the feature's earlier condition (0), meets that but fails this one (1), or meets both (2). A node
        takes back what the earlier node on its feature put in, so that only the merged condition counts at a leaf.
        """
        of_parent = self._share_of_parent.tolist()
        shares, features_so_far = [1.0] * len(order), [0] * len(order)
        for node in range(1, len(order)):
            parent, earlier = regions.parent[node], regions.earlier[node]
            shares[node] = shares[earlier] * of_parent[node]
            features_so_far[node] = features_so_far[parent] + (not earlier)
        points, widths = np.polynomial.legendre.leggauss(max(1, (max(features_so_far) + 1) // 2))
        t = (points[:, None, None] + 1) / 2

        def factor_and_slope(share: Floats, met: list[int]) -> tuple[Floats, Floats]:
            factor = t * met + (1 - t) * share[:, None]  # (points, nodes, states)
            return factor, (met - share[:, None]) / factor

        share = np.maximum(np.array(shares)[order], np.finfo(float).tiny ** 0.5)
        factor, slope = factor_and_slope(share, [0, 0, 1])
        earlier_factor, earlier_slope = factor_and_slope(share[self._earlier], [0, 1, 1])
        self._ratios = (factor / earlier_factor).reshape(len(t), -1)
        self._weights = ((slope - earlier_slope) * widths[:, None, None] / 2).reshape(len(t), -1)
        self._first_state = 3 * np.arange(len(order))[:, None]
