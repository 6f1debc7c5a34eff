"""Search for the small tree whose real votes come closest to a guide's scores.

A leaf will predict what its real rows came to, so its cost is the squared distance of that vote from the scores of the
copies that reach it. This counts both the detail that the leaf blurs and the luck of its rows. The scores are smooth,
so a wide search finds better trees, where a search on the outcomes would find noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glasstree.engine.binning import Binned
from glasstree.engine.grower import Grown, Stops, grow
from glasstree.engine.objectives import numbers_objective
from glasstree.engine.progress import Progress
from glasstree.training.cut_grid import CutGrid
from glasstree.training.grafting import grafted, subtree_ends
from glasstree.training.guide import Guide, GuideRows
from glasstree.training.pruning import Path, savings
from glasstree.tree.arrays import Column, Floats, Integers, as_numbers
from glasstree.tree.questions import NO, YES, Questions
from glasstree.tree.routing import route

# A leaf must earn a share of the outcome's variance, a share of what the guide explains, and part of one row's error.
_LEAST_PENALTY = 2e-4
_PENALTY_IN_SIGNAL, _MOST_SIGNAL = 0.0025, 0.5
_PENALTY_IN_ROWS = 0.2
_CHEAPER_LEAF = 0.75
_LEAST_CHANGE = 1e-9
_MOST_FEATURES = 14
_CUTS = 40  # of each feature, where a question is put afresh
_EXTRA_LEAVES = 32
_RIVALS_SHARE_OF_FEATURES = 0.8
_RIVALS_SHARE_OF_COPIES = 0.1  # at the root; the share grows as nodes shrink
_RIVALS_EXTRA_LEAVES = 3

_SWAPPED_SHARE = 0.2
_JITTER_IN_RANKS = 0.05
_ROWS_FOR_LESS_BLUR = 1000  # past this, copies keep closer to their rows


@dataclass(frozen=True, slots=True)
class Effort:
    rows: int  # a larger table is sampled
    trees: int
    copies: int
    rivals: int  # subtrees tried in place of each of the tree's own
    levels: int  # how many levels of the tree meet rivals
    sweeps: int  # times that every question is put afresh


THOROUGH = Effort(rows=50_000, trees=40, copies=6000, rivals=4, levels=3, sweeps=2)
# For folds and bootstraps.
QUICK = Effort(rows=10_000, trees=16, copies=2000, rivals=0, levels=0, sweeps=1)


def guided_path(guide: Guide, stops: Stops, effort: Effort, random: np.random.Generator, step: Progress) -> Path:
    """The best tree found within `stops`, with each question's worth as the search sees it."""
    copies = _perturbed_copies(guide.table, effort.copies, random)
    asked = np.sort(np.argsort(-guide.reliance, kind="stable")[:_MOST_FEATURES])
    table = guide.table.only(asked)
    search = _Search(table, [copies[at] for at in asked], guide.scores(copies), stops, random)
    tree = search.greedy_tree()
    for depth in range(effort.levels):
        step(depth / effort.levels)
        if depth < len(tree.levels) and depth != stops.max_depth:
            tree = search.priced_to_the_cap(search.improved(tree, depth, effort.rivals))
    for _ in range(effort.sweeps):
        tree = search.priced_to_the_cap(search.recut(tree))
    in_schema = np.where(tree.is_leaf, tree.feature, table.positions[tree.feature])
    return Path(replace(tree, feature=in_schema), search.path(tree).worth)


class _Search:
    """Its points are the copies and then the real rows. A place is the points that reach some node."""

    def __init__(
        self, table: GuideRows, copies: Sequence[Column], scores: Floats, stops: Stops, random: np.random.Generator
    ) -> None:
        self.table, self.copies, self.stops, self.random = table, scores.shape[1], stops, random
        self.binned, self.objective = Binned(table.features, copies), numbers_objective(scores, None)
        self.columns = [np.concatenate(both) for both in zip(copies, table.columns, strict=True)]
        self.everything = np.arange(self.copies + len(table))
        # For each point: the training rows that it stands for, its weight, and its weighted scores or targets.
        self.amounts = np.hstack(
            [
                np.vstack([np.zeros(self.copies), np.ones(self.copies), scores]),
                np.vstack([np.full(len(table), table.stands_for), table.weights, table.targets * table.weights]),
            ]
        )
        self.grid = CutGrid(table.features, self.columns, self.amounts[2], _CUTS)
        # The price of a leaf, by which subtrees of different sizes are compared.
        signal, rows = min(float(scores.var(axis=1).sum()), _MOST_SIGNAL), len(table) * table.stands_for
        luck = _PENALTY_IN_ROWS / rows / len(scores)  # each output has its part of the variance
        self.penalty = self.least_penalty = _LEAST_PENALTY + _PENALTY_IN_SIGNAL * signal + luck

    def greedy_tree(self) -> Questions:
        cap = self.stops.max_leaves
        stops = Stops(self.stops.max_depth, cap and cap + _EXTRA_LEAVES, self._fewest_copies(1.0))
        (grown,) = grow(self.binned, self.objective, stops, [np.arange(self.copies)])
        return self.priced_to_the_cap(grown.questions)

    def priced_to_the_cap(self, tree: Questions) -> Questions:
        """The tree within its cap. A leaf gets dearer if it was over, and cheaper if there is room."""
        path, cap = self.path(tree), self.stops.max_leaves or len(tree)
        paying = int(np.count_nonzero(path.strengths > self.least_penalty)) + 1
        if paying > cap:
            self.penalty = float(path.penalties(np.array([cap]))[0])
        elif paying < cap:
            self.penalty = max(self.penalty * _CHEAPER_LEAF, self.least_penalty)
        return tree.pruned(path.kept(min(paying, cap)))[0]

    def improved(self, tree: Questions, depth: int, rivals: int) -> Questions:
        """Grow rivals to each subtree at one depth, and keep the best of each."""
        ends, net_worth = subtree_ends(tree), np.where(tree.is_leaf, 0.0, self.path(tree).worth - self.penalty)
        leaves = self._leaves(tree, self.everything)
        places = {
            node: np.flatnonzero((node <= leaves) & (leaves < ends[node])) for node in tree.levels[depth].tolist()
        }
        places = {node: place for node, place in places.items() if self._can_part(place)}
        if not places:
            return tree
        stops = Stops(
            max_depth=None if self.stops.max_depth is None else self.stops.max_depth - depth,
            max_leaves=max(int(ends[node]) - node + 1 for node in places) // 2 + _RIVALS_EXTRA_LEAVES,
        )
        grown = self._rivals([place[place < self.copies] for place in places.values()], stops, rivals)
        better = {}
        for number, (node, place) in enumerate(places.items()):
            best = net_worth[node : ends[node]].sum()
            for rival in grown[number * rivals : (number + 1) * rivals]:
                path = self.path(rival.questions, place)
                pays = path.strengths > self.penalty
                if (net := (path.worth[pays] - self.penalty).sum()) > best:
                    best, better[node] = net, rival.questions.pruned(pays)[0]
        return grafted(tree, better)

    def recut(self, tree: Questions) -> Questions:
        """From the top down, put the best question in place of each, with all else held. A leaf may become one."""
        return self._recut(tree, self.everything, self._leaves(tree, self.everything), 0)

    def _recut(self, tree: Questions, place: Integers, leaves: Integers, depth: int) -> Questions:
        if depth == self.stops.max_depth or not self._can_part(place):
            return tree
        is_leaf, every = len(tree) == 1, np.ones(len(tree), bool)
        below = [tree if is_leaf else tree.pruned(every, child)[0] for child in tree.children[0].tolist()]
        reached = [self._leaves(subtree, place) for subtree in below]
        costs, present = self._costs_of_cuts(below, reached, place), self._costs(*self._sums(len(tree), leaves, place))
        if costs.min() < present.sum() - (self.penalty if is_leaf else _LEAST_CHANGE):
            top = self.grid.stump(*divmod(int(costs.argmin()), self.grid.cuts))
            is_yes = self._leaves(top, place) == 1
        elif is_leaf:
            return tree
        else:
            top, is_yes = tree.pruned(np.arange(len(tree)) == 0)[0], leaves < tree.children[0, NO]
        yes, no = (
            self._recut(subtree, place[side], its_leaves[side], depth + 1)
            for subtree, its_leaves, side in zip(below, reached, (is_yes, ~is_yes), strict=True)
        )
        return grafted(top, {1: yes, 2: no})

    def _costs_of_cuts(self, below: list[Questions], reached: list[Integers], place: Integers) -> Floats:
        """(lanes, cuts), over a yes and a no subtree, given the leaf that each point would reach in each."""
        amounts, is_real = self.amounts.take(place, axis=1), place >= self.copies

        def running_sums(side: int) -> Floats:
            groups = (np.cumsum(below[side].is_leaf) - 1)[reached[side]] * 2 + is_real
            return self.grid.running_sums(place, groups, len(below[side]) + 1, amounts)

        yes = running_sums(YES)
        no = yes if len(below[YES]) == len(below[NO]) == 1 else running_sums(NO)
        costs = np.zeros((self.grid.lanes, self.grid.cuts))
        for sums in (yes[..., :-1], no[..., -1:] - no[..., :-1]):
            scored, real = sums[:, ::2], sums[:, 1::2]
            costs += np.where(real[0] >= self.stops.min_samples_leaf, self._costs(scored, real), np.inf).sum(axis=0)
        return costs

    def path(self, questions: Questions, place: Integers | None = None) -> Path:
        """Each question's worth is the cost that it removes; one that is not allowed has none to offer."""
        place = self.everything if place is None else place
        at_leaves = self._sums(len(questions), self._leaves(questions, place), place)
        scored, real = questions.sum_upwards(at_leaves.T).T
        is_allowed = real[0, questions.children].min(axis=1) >= self.stops.min_samples_leaf
        is_allowed &= real[0] >= self.stops.min_samples_split
        worth = savings(questions, self._costs(scored, real))
        return Path(questions, np.where(is_allowed | questions.is_leaf, worth, -np.inf))

    def _sums(self, nodes: int, leaves: Integers, place: Integers) -> Floats:
        """(copies and real rows, amounts, nodes)."""
        groups = leaves + nodes * (place >= self.copies)
        sums = np.array([np.bincount(groups, line, 2 * nodes) for line in self.amounts.take(place, axis=1)], float)
        return sums.reshape(-1, 2, nodes).transpose(1, 0, 2)

    def _costs(self, scored: Floats, real: Floats) -> Floats:
        """The squared distance from vote to scores, less the scores' own squares, which no question changes."""
        votes = real[2:] / np.where(real[1] > 0, real[1], 1.0)
        return np.asarray((votes * (scored[1] * votes - 2 * scored[2:])).sum(axis=0) / self.copies)

    def _rivals(self, places: list[Integers], stops: Stops, each: int) -> list[Grown]:
        """Each sees its own sample of a place's copies and of the features, so that they differ."""
        shares = [min(_RIVALS_SHARE_OF_COPIES * math.sqrt(self.copies / len(copies)), 0.5) for copies in places]
        roots = [
            self.random.choice(copies, math.ceil(share * len(copies)), replace=False)
            for copies, share in zip(places, shares, strict=True)
            for _ in range(each)
        ]
        stops = replace(stops, min_samples_leaf=self._fewest_copies(min(shares)))
        tried, seed = max(round(len(self.columns) * _RIVALS_SHARE_OF_FEATURES), 1), int(self.random.integers(2**32))
        return grow(self.binned, self.objective, stops, roots, features_per_node=tried, seed=seed)

    def _can_part(self, place: Integers) -> bool:
        copies = int(place.searchsorted(self.copies))
        return copies > 1 and (len(place) - copies) * self.table.stands_for >= 2 * self.stops.min_samples_leaf

    def _leaves(self, questions: Questions, place: Integers) -> Integers:
        if len(questions) == 1:  # most subtrees are
            return np.zeros(len(place), np.intp)
        return route(questions, self.table.features, self.columns, place, takes_unknown=True)

    def _fewest_copies(self, share: float) -> int:
        """About as many of a share of the copies as go with the fewest real rows that a leaf may have."""
        return max(
            int(self.stops.min_samples_leaf * self.copies * share / (len(self.table) * self.table.stands_for)), 1
        )


def _perturbed_copies(table: GuideRows, count: int, random: np.random.Generator) -> list[Column]:
    """Rows drawn by weight. Ordered values move a few ranks, and some cells are another row's; none is new."""
    ends = table.weights.cumsum()
    drawn = ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count))
    # Every column takes its own stretch of the same random draws, which are the dear part.
    reach = min(_ROWS_FOR_LESS_BLUR / len(table), 1) ** 0.5
    shifts, others = random.normal(size=2 * count) * _JITTER_IN_RANKS * reach, random.choice(drawn, 2 * count)
    is_swapped = random.random(2 * count) < _SWAPPED_SHARE * reach
    copies = []
    for feature, column in zip(table.features, table.columns, strict=True):
        own = slice(start := random.integers(count), start + count)
        sources = _jittered(as_numbers(column), drawn, shifts[own]) if feature.is_ordered else drawn
        copies.append(column[np.where(is_swapped[own], others[own], sources)])
    return copies


def _jittered(column: Floats, rows: Integers, shifts: Floats) -> Integers:
    """For each row, one whose value is of nearby rank. A gap stays a gap."""
    order = np.argsort(column, kind="stable")
    ranks, recorded = np.argsort(order)[rows], np.count_nonzero(~np.isnan(column))
    moved = np.abs(np.rint(ranks + shifts * recorded)).astype(np.intp)
    reflected = np.minimum(moved, 2 * recorded - 1 - moved)
    return np.where(ranks < recorded, order.take(reflected, mode="clip"), rows)
