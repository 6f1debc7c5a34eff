"""The contest at each node of a finished tree: what every feature had to offer, found by the same splitter."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from glasstree.engine import cut_spacing as spacing
from glasstree.engine.binning import Binned
from glasstree.engine.grower import Stops
from glasstree.engine.node_batches import SORTED, NodeBatch, plan
from glasstree.engine.objectives import ROWS, Objective
from glasstree.engine.progress import Progress, unreported
from glasstree.engine.ranking import Cuts, Keep, Ranking
from glasstree.engine.runs import Runs, portions
from glasstree.engine.splitter import part_rows, rank_cuts
from glasstree.engine.thresholds import as_questions
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags, Floats, Integers, as_numbers
from glasstree.tree.candidates import Candidate, Contest, Group
from glasstree.tree.conditions import Condition, valid_values
from glasstree.tree.nodes import Split
from glasstree.tree.questions import NO, YES
from glasstree.tree.regions import read_branch
from glasstree.tree.threads import in_threads, thread_count

_ROWS_PARTED_AT_ONCE = 500_000


def contests(
    binned: Binned, objective: Objective, stops: Stops, tree: Tree, rows: Integers, step: Progress = unreported
) -> tuple[Contest, ...]:
    """Each feature's best cut at every node, given the training rows."""
    by_node = _RowsByNode(binned, objective, stops, tree, rows)
    found = [Contest(node, 0.0, size, ()) for node, size in enumerate(by_node.sizes.tolist())]
    mixed = np.flatnonzero(by_node.scales[0] > 0)
    jobs = [(mixed.take(places), shift) for places, shift in plan(binned, by_node.objective, by_node.sizes.take(mixed))]
    elements, threads = int(by_node.sizes.sum()) * len(binned.features), thread_count()
    rounds = (jobs[start : start + threads] for start in range(0, len(jobs), threads))
    searched = (each for some in rounds for each in in_threads(lambda job: by_node.best_cuts(*job), some, elements))
    for done, contest in enumerate(chain.from_iterable(searched), 1):
        found[contest.node] = contest
        step(done / len(mixed))
    return tuple(found)


def cuts(
    binned: Binned,
    objective: Objective,
    stops: Stops,
    tree: Tree,
    rows: Integers,
    node: int,
    feature: str,
    among: slice,
    apart: int,
) -> Contest:
    """A slice of the allowed cuts of one feature at one node, best first: of those `apart` rows or more apart."""
    by_node = _RowsByNode(binned, objective, stops, tree, rows)
    if by_node.scales[0, node] == 0:
        return Contest(node, 0.0, int(by_node.sizes[node]), ())
    position = tree.schema.positions[feature]
    return by_node.all_cuts(
        node, Binned([binned.features[position]], [binned.columns[position]], binned.tuning), among, apart
    )


class _RowsByNode:
    """The training rows in the order of their leaves, so that each node's lie together."""

    def __init__(self, binned: Binned, objective: Objective, stops: Stops, tree: Tree, rows: Integers) -> None:
        self.binned, self.objective, self.tree = binned, objective.describing(), tree
        self.min_leaf = stops.min_samples_leaf
        self.valid = {each.name: valid_values(each, takes_unknown=tree.takes_unknown) for each in binned.features}
        questions = tree.questions
        leaves = tree.route(binned.columns, rows)
        self.rows = rows.take(leaves.astype(np.min_scalar_type(len(questions))).argsort(kind="stable"))
        at_leaves = np.bincount(leaves, minlength=len(questions))
        self.starts = at_leaves.cumsum() - at_leaves
        self.sizes = questions.sum_upwards(at_leaves.astype(np.float64)).astype(np.intp)
        by_level = [objective.scales(*self._rows_of(level)) for level in questions.levels]
        self.scales = np.concatenate(by_level, axis=1).take(np.concatenate(questions.levels).argsort(), axis=1)

    def best_cuts(self, nodes: Integers, shift: int) -> Iterator[Contest]:
        batch = self._batch(self.binned, nodes)
        histogram = None if shift == SORTED else batch.histogram(shift)
        ranking = rank_cuts(batch, histogram, self.min_leaf, Keep.BEST_OF_EACH_FEATURE, None)
        found = ranking.winners()
        if not found:
            return self._uncontested(nodes, batch, ranking)
        found, sides = found.at(found.feature.argsort(kind="stable")), ranking.category_sides()
        parts = portions(batch.runs.sizes.take(found.node), _ROWS_PARTED_AT_ONCE)
        places = np.arange(len(found.node))
        next_value = np.concatenate([part_rows(batch, found.at(places[part]), sides).next_value for part in parts])
        return self._contests(nodes, batch, ranking, found, next_value)

    def all_cuts(self, node: int, alone: Binned, among: slice, apart: int) -> Contest:
        nodes = np.array([node])
        batch = self._batch(alone, nodes)
        ranking = rank_cuts(batch, None, self.min_leaf, Keep.ALL, None)
        found = ranking.winners()
        if not found:
            return next(self._uncontested(nodes, batch, ranking))
        picked = np.lexsort((found.place, -found.purity))
        if apart > 1:
            picked = picked[self._spaced(node, batch, found.at(picked), ranking.category_sides(), apart)]
        is_thinned = len(picked) < len(found.node)
        note = f"Only the best cut and others at least {apart:,} rows apart are listed." if is_thinned else None
        picked = picked[among]
        found = found.at(picked[found.place.take(picked).argsort(kind="stable")])
        values = np.unique(np.append(np.fmin(as_numbers(alone.columns[0].take(batch.rows)), np.inf), np.inf))
        next_value = values.take(values.searchsorted(found.place, side="right"), mode="clip")
        [contest] = self._contests(nodes, batch, ranking, found, next_value)
        return replace(contest, note=note)

    def _spaced(self, node: int, batch: NodeBatch, found: Cuts, category_sides: Integers, apart: int) -> Flags:
        """The model already shows the feature's best cut, and the question, which in a guided tree may be another."""
        ranking = rank_cuts(batch, None, self.min_leaf, Keep.BEST_OF_EACH_FEATURE, None)
        best = ranking.winners()
        assert best is not None
        known = [part_rows(batch, best, ranking.category_sides()).is_yes]
        if self._asked_at(node) == batch.binned.features[0].name:
            known.append(np.arange(self.sizes[node]) < self.sizes[self.tree.questions.children[node, YES]])
        values = batch.binned.values(best.feature, batch.runs, batch.rows)
        if len(batch.binned.categorical):
            return spacing.spaced_subsets(found, category_sides, values, known, apart)
        return spacing.spaced_thresholds(found, np.isnan(values), known, apart)

    def _rows_of(self, nodes: Integers) -> tuple[Integers, Runs]:
        runs = Runs(self.sizes.take(nodes))
        return runs.gather(self.rows, self.starts.take(nodes)), runs

    def _batch(self, binned: Binned, nodes: Integers) -> NodeBatch:
        return NodeBatch(binned, self.objective, *self._rows_of(nodes), self.scales.take(nodes, axis=1))

    def _per_row(self, impurity: Floats, totals: Floats, scales: Floats) -> list[float]:
        return list((self.objective.in_real_units(impurity, scales) / self.objective.weight(totals)).tolist())

    def _uncontested(self, nodes: Integers, batch: NodeBatch, ranking: Ranking) -> Iterator[Contest]:
        impurities = self._per_row(ranking.impurity, ranking.totals, batch.scales)
        for node, impurity in zip(nodes.tolist(), impurities, strict=True):
            yield Contest(node, impurity, int(self.sizes[node]), ())

    def _contests(
        self, nodes: Integers, batch: NodeBatch, ranking: Ranking, found: Cuts, next_value: Floats
    ) -> Iterator[Contest]:
        totals, scales = ranking.totals.take(found.node, axis=1), batch.scales.take(found.node, axis=1)
        numbered = found._replace(node=np.arange(len(found.node)))
        asked = as_questions(
            batch.binned, len(found.node), numbered, next_value, totals[ROWS].astype(np.intp), ranking.category_sides()
        )
        gains = self._per_row(ranking.gains(found), totals, scales)
        tolerances = self._per_row(ranking.tolerance, ranking.totals, batch.scales)
        sides = {YES: found.yes, NO: totals - found.yes}
        rows = {side: sums[ROWS].astype(int).tolist() for side, sums in sides.items()}
        outcomes = {side: self.objective.describe(sums, scales) for side, sums in sides.items()}
        features = [batch.binned.features[position] for position in found.feature.tolist()]

        def candidate(at: int, gain: float, tied: bool, conditions: dict[str, Condition]) -> Candidate:
            feature = features[at]
            arriving = conditions.get(feature.name) or self.valid[feature.name]
            yes, no = (
                Group(read_branch(asked, at, side, feature, arriving).condition, rows[side][at], *outcomes[side][at])
                for side in sides
            )
            return Candidate(feature.name, gain, yes, no, tied)

        by_node = np.split(found.node.argsort(kind="stable"), np.bincount(found.node, minlength=len(nodes)).cumsum())
        for contest, own, tolerance in zip(self._uncontested(nodes, batch, ranking), by_node, tolerances, strict=False):
            conditions, leader = self.tree.regions.conditions_at(contest.node), self._asked_at(contest.node)
            listed = (
                candidate(at, gains[tied[0]], len(tied) > 1, conditions)
                for tied in _ties(own.tolist(), gains, tolerance)
                # Among equals the feature that the tree asks about leads, and the rest keep their order.
                for at in sorted(tied, key=lambda at: (features[at].name != leader, at))
            )
            yield replace(contest, candidates=tuple(listed))

    def _asked_at(self, node: int) -> str | None:
        asking = self.tree.nodes[node]
        return asking.feature if isinstance(asking, Split) else None


def _ties(cuts: list[int], gains: list[float], tolerance: float) -> list[list[int]]:
    """The cuts in groups of equal gain, best first."""
    ties: list[list[int]] = []
    for at in sorted(cuts, key=gains.__getitem__, reverse=True):
        if not ties or gains[ties[-1][0]] - gains[at] > tolerance:
            ties.append([])
        ties[-1].append(at)
    return ties
