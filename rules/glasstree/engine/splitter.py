"""The one splitter: the exact best cuts of a batch of nodes, and the side to which each row then goes."""

from typing import NamedTuple

import numpy as np

from glasstree.engine.category_sets import search_subsets
from glasstree.engine.histograms import search_bins
from glasstree.engine.node_batches import NodeBatch
from glasstree.engine.objectives import ROWS
from glasstree.engine.ranking import Cuts, Keep, Ranking, Trends
from glasstree.engine.runs import Runs
from glasstree.engine.sorted_scan import scan_nodes
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.questions import YES


def rank_cuts(
    batch: NodeBatch,
    histogram: Integers | None,
    min_leaf: int,
    keep: Keep,
    barred: Flags | None,
    trends: Trends | None = None,
) -> Ranking:
    """Search every feature. Without the nodes' histograms, their rows are sorted."""
    binned = batch.binned
    lanes, channels = len(binned.numeric), batch.objective.channels
    if histogram is None:
        statistics = batch.objective.statistics(batch.rows, batch.scales, batch.runs.owners)
        totals, by_category = batch.runs.reduce(np.add, statistics), None
    else:
        bins = histogram.shape[2] - binned.category_cells.total
        by_bin, by_category = histogram[:, :, :bins], histogram[:, :, bins:]
        one_feature = by_bin[:, :, : bins // lanes] if lanes else by_category[:, :, : binned.category_cells.sizes[0]]
        totals = one_feature.sum(axis=2)
    ranking = Ranking(batch, totals, min_leaf, keep, barred, trends)
    # Categories go first, as what they reach spares sorting the bins that cannot match it.
    if len(binned.categorical):
        search_subsets(batch, ranking, by_category)
    if lanes and histogram is None:
        scan_nodes(batch, ranking, statistics[:channels], totals[:channels])
    elif lanes:
        search_bins(batch, ranking, by_bin.reshape(len(by_bin), len(batch), lanes, -1))
    return ranking


class Parted(NamedTuple):
    rows: Integers  # those of each cut's node, cut by cut
    runs: Runs
    is_yes: Flags
    next_value: Floats  # for each cut, the lowest number on its no side; infinite if there is none


def part_rows(batch: NodeBatch, cuts: Cuts, category_sides: Integers) -> Parted:
    """Apply cuts, which come in the order of their features."""
    runs = Runs(batch.runs.sizes.take(cuts.node))
    is_whole_batch = len(batch) == len(runs) == 1
    rows = batch.rows if is_whole_batch else runs.gather(batch.rows, batch.runs.starts.take(cuts.node))
    values = batch.binned.values(cuts.feature, runs, rows)
    is_yes = values <= (cuts.place if len(runs) == 1 else runs.spread(cuts.place))
    if (cuts.gap_side == YES).any():
        is_yes |= np.isnan(values) & runs.spread(cuts.gap_side == YES)
    is_categorical = cuts.first_category >= 0
    if is_categorical.any():
        asked = np.flatnonzero(runs.spread(is_categorical))
        firsts = cuts.first_category[is_categorical].repeat(runs.sizes[is_categorical])
        is_yes[asked] = category_sides.take(firsts + values.take(asked).astype(np.intp)) == YES
    no_values = values.compress(~is_yes)
    lowest = Runs(runs.sizes - cuts.yes[ROWS].astype(np.intp)).reduce(np.fmin, no_values)
    return Parted(rows, runs, is_yes, np.fmin(lowest, np.inf))
