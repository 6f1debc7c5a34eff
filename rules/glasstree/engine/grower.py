"""Grow trees level by level. Each level's nodes, of all trees, are split in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glasstree.engine.binning import Binned
from glasstree.engine.node_batches import SORTED, NodeBatch, are_few, batch_shares, plan
from glasstree.engine.objectives import ROWS, Objective
from glasstree.engine.progress import Progress, unreported
from glasstree.engine.ranking import Keep, Ranking, Trends
from glasstree.engine.runs import Runs, portions
from glasstree.engine.split_log import Nodes, SplitLog, Splits
from glasstree.engine.splitter import part_rows, rank_cuts
from glasstree.tree.arrays import Flags, Floats, Integers, keep_freed_memory
from glasstree.tree.questions import Questions
from glasstree.tree.threads import in_threads

# Children use their parent's scale, and so its histogram, while they span at least this share of it.
_NARROWEST_CHILD = 1 / 16
# For progress, as the depth that a tree will reach is not known.
_LEVELS_HALF_WAY = 5


@dataclass(frozen=True, slots=True)
class Stops:
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_leaf: int = 1
    min_samples_split: int = 2
    min_gain: float = 0.0
    trends: Trends | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Grown:
    questions: Questions
    leaves: Integers  # the leaf of each of the root's rows

    def pruned(self, keep: Flags) -> "Grown":
        questions, places = self.questions.pruned(keep)
        return Grown(questions, places[self.leaves])


def grow(
    binned: Binned,
    objective: Objective,
    stops: Stops,
    roots: Sequence[Integers],
    *,
    features_per_node: int | None = None,
    seed: int = 0,
    barred_at_roots: Flags | None = None,
    step: Progress = unreported,
) -> list[Grown]:
    """One tree for each array of rows. With `features_per_node`, each node may use that many, drawn at random.

    `barred_at_roots` is (roots, features): those that a tree's first question may not ask about.
    """
    keep_freed_memory()
    grower = _Grower(binned, objective, stops, np.concatenate(roots, dtype=np.intp))
    runs = Runs(np.array([len(root) for root in roots]))
    split_log = SplitLog(binned, runs, stops.max_leaves)
    nodes = Nodes(np.arange(len(runs)), runs.starts, runs.sizes, objective.scales(grower.rows, runs))
    random = np.random.default_rng(seed) if features_per_node else None
    depth = 0
    while depth != stops.max_depth and stops.max_leaves != 1 and len(binned.features):
        step(depth / (depth + _LEVELS_HALF_WAY))
        depth += 1
        nodes = nodes.at(np.flatnonzero(grower.can_split(nodes)))
        if not len(nodes.id):
            break
        barred = barred_at_roots[nodes.id] if barred_at_roots is not None and depth == 1 else None
        if random and features_per_node:
            barred = random.random((len(nodes.id), len(binned.features))).argsort(axis=1) >= features_per_node
        splits = grower.split_level(nodes, barred, is_last=depth == stops.max_depth)
        if not splits:
            break
        nodes = split_log.add(splits)
    return [Grown(*tree) for tree in split_log.trees(grower.rows, roots)]


class _Kept(NamedTuple):
    """What a large node leaves to its children."""

    histogram: Integers
    scales: Floats
    child_starts: tuple[int, int]


class _Job(NamedTuple):
    nodes: Integers  # places in the level
    shift: int
    parents: Sequence[_Kept] = ()  # `nodes` starts with their smaller children, and ends with their larger ones


class _Grower:
    def __init__(self, binned: Binned, objective: Objective, stops: Stops, rows: Integers) -> None:
        self.binned, self.objective, self.stops = binned, objective, stops
        self.rows = rows  # each node's rows stay together here
        self.kept: list[_Kept] = []

    def can_split(self, nodes: Nodes) -> Flags:
        fewest = max(self.stops.min_samples_split, 2 * self.stops.min_samples_leaf)
        is_mixed: Flags = nodes.scales[0] > 0
        return is_mixed & (nodes.size >= fewest)

    def split_level(self, nodes: Nodes, barred: Flags | None, *, is_last: bool) -> list[Splits]:
        jobs = list(self._jobs(nodes))
        if len(jobs) > 1:
            jobs.sort(key=lambda job: -nodes.size.take(job.nodes).sum())
        self.kept = []

        def run(place: int) -> Splits | None:
            # A job is dropped as it starts, and with it the histograms of its parents.
            job = waiting.pop(place)
            return self._split(nodes.at(job.nodes), job, None if barred is None else barred[job.nodes], is_last)

        waiting = dict(enumerate(jobs))
        jobs.clear()
        done = in_threads(run, list(waiting), int(nodes.size.sum()) * len(self.binned.features))
        return [splits for splits in done if splits]

    def _jobs(self, nodes: Nodes) -> Iterator[_Job]:
        parents, pairs = self._heirs(nodes)
        alone = np.arange(len(nodes.id))
        if parents:
            alone = np.delete(alone, pairs.ravel())
            for part in portions(batch_shares(self.binned, self.objective, nodes.size.take(pairs), 0).sum(axis=0), 1):
                joining = len(alone) * are_few(self.binned, self.objective, len(alone), 0)
                yield _Job(np.concatenate([pairs[0, part], alone[:joining], pairs[1, part]]), 0, parents[part])
                alone = alone[joining:]
        for places, shift in plan(self.binned, self.objective, nodes.size.take(alone)):
            yield _Job(alone.take(places), shift)

    def _heirs(self, nodes: Nodes) -> tuple[list[_Kept], Integers]:
        """The kept histograms that both children can use, and those children: (smaller and larger, parents)."""
        parents, pairs = [], []
        places = {start: place for place, start in enumerate(nodes.start.tolist())} if self.kept else {}
        for kept in sorted(self.kept, key=lambda kept: kept.child_starts):
            children = [places[start] for start in kept.child_starts if start in places]
            if len(children) == 2 and nodes.scales[0, children].min() >= kept.scales[0] * _NARROWEST_CHILD:
                nodes.scales[:, children] = kept.scales[:, None]
                parents.append(kept)
                pairs.append(sorted(children, key=nodes.size.__getitem__))
        return parents, np.array(pairs).T

    def _split(self, nodes: Nodes, job: _Job, barred: Flags | None, is_last: bool) -> Splits | None:
        runs = Runs(nodes.size)
        batch = NodeBatch(self.binned, self.objective, runs.gather(self.rows, nodes.start), runs, nodes.scales)
        histogram = _histogram(batch, job)
        ranking = rank_cuts(batch, histogram, self.stops.min_samples_leaf, Keep.BEST, barred, self.stops.trends)
        splits = self._apply_winners(nodes, batch, ranking, is_last)
        if splits and histogram is not None and job.shift == 0 and not is_last:
            starts = splits.children.start.reshape(-1, 2).tolist()
            for place, (yes, no) in zip(splits.cuts.node.tolist(), starts, strict=True):
                values = nodes.size[place] * len(self.binned.features)
                if values >= self.binned.tuning.values_worth_keeping * histogram[:, place].size:
                    self.kept.append(_Kept(histogram[:, place].copy(), nodes.scales[:, place], (yes, no)))
        return splits

    def _apply_winners(self, nodes: Nodes, batch: NodeBatch, ranking: Ranking, is_last: bool) -> Splits | None:
        """Part the rows of each node that has a good enough cut."""
        objective = self.objective
        cuts = ranking.winners()
        if cuts and self.stops.min_gain:
            gains = ranking.gains(cuts) + ranking.tolerance.take(cuts.node)
            needed = self.stops.min_gain * objective.weight(ranking.totals[:, cuts.node])
            cuts = cuts.at(np.flatnonzero(objective.in_real_units(gains, batch.scales[:, cuts.node]) >= needed))
        if not cuts or not len(cuts.node):
            return None
        cuts = cuts.at(cuts.feature.argsort(kind="stable"))
        category_sides = ranking.category_sides()
        parted = part_rows(batch, cuts, category_sides)

        yes_sizes, starts = cuts.yes[ROWS].astype(np.intp), nodes.start.take(cuts.node)
        starts = np.concatenate([starts, starts + yes_sizes])
        runs = Runs(np.concatenate([yes_sizes, parted.runs.sizes - yes_sizes]))
        rows = np.concatenate([parted.rows.compress(parted.is_yes), parted.rows.compress(~parted.is_yes)])
        runs.scatter(rows, self.rows, starts)
        scales = np.zeros((len(batch.scales), len(runs))) if is_last else objective.scales(rows, runs)
        in_turn = np.arange(len(runs)).reshape(2, -1).T.ravel()
        children = Nodes(in_turn, starts, runs.sizes, scales).at(in_turn)
        worth = objective.in_real_units(ranking.gains(cuts), batch.scales.take(cuts.node, axis=1))
        return Splits(nodes.id.take(cuts.node), cuts, parted.next_value, worth, category_sides, children)


def _histogram(batch: NodeBatch, job: _Job) -> Integers | None:
    if job.shift == SORTED:
        return None
    if not job.parents:
        return batch.histogram(job.shift)
    counted = batch.first(first_larger := len(batch) - len(job.parents)).histogram(0)
    histogram = np.empty((len(counted), len(batch), counted.shape[2]), counted.dtype)
    histogram[:, :first_larger] = counted
    for place, parent in enumerate(job.parents):
        np.subtract(parent.histogram, counted[:, place], out=histogram[:, first_larger + place])
    return histogram
