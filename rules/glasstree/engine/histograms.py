"""Find the exact best cut of large nodes from their histograms: sort only the bins that could hold it."""

from typing import NamedTuple

import numpy as np

from glasstree.engine.binning import BINS
from glasstree.engine.bounds import Edges
from glasstree.engine.node_batches import NodeBatch
from glasstree.engine.objectives import ROWS
from glasstree.engine.ranking import Ranking, Sweeps
from glasstree.engine.runs import Runs, portions
from glasstree.engine.sorted_scan import scan
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.questions import NO, UNTRODDEN, YES
from glasstree.tree.threads import in_threads

_STATISTICS_SCANNED_AT_ONCE = 100_000
_MOST_PARTS = 64
_ROWS_FOR_EACH_SAMPLED = 7  # to find a bin's range; the few beyond it join its end parts


class _Shortlist(NamedTuple):
    """Bins that could hold a winning cut, and their rows."""

    sweeps: Sweeps  # that of each bin
    inside: Integers  # (statistics, bins)
    before: Integers  # those of the yes side as the cut comes to the bin
    rows: Integers
    values: Floats
    places: Integers  # of each row's bin in this list


def search_bins(batch: NodeBatch, ranking: Ranking, histogram: Integers) -> None:
    """`histogram` is (statistics, nodes, numeric features, bins), and bin 0 holds the gaps."""
    binned, tuning = batch.binned, batch.binned.tuning
    sweeps, lanes, histogram = _swept(histogram, binned.numeric)
    edges = Edges(ranking, sweeps, histogram)
    cells, width = edges.hopeful, edges.width
    if (lone_values := binned.lone_values(width)) is not None:
        values = lone_values.take(lanes.take(cells // width) * width + cells % width)
        is_mixed = np.isnan(values)
        edges.enter(cells.compress(~is_mixed), values.compress(~is_mixed))
        cells = cells.compress(is_mixed)
    cells = edges.promising(cells)
    if not len(cells):
        return
    cells = cells.take(lanes.take(cells // width).argsort(kind="stable"))
    by_sweep = Runs.of_equal(cells // width)

    def look_inside(part: slice) -> None:
        shortlist = _sift(batch, edges, lanes, cells[by_sweep.stretch(part)])
        parts = min(len(shortlist.rows) // (len(shortlist.sweeps.node) * tuning.rows_in_a_part), _MOST_PARTS)
        if parts >= tuning.fewest_parts and len(shortlist.rows) >= tuning.rows_worth_parting:
            shortlist = _narrowed(batch, ranking, shortlist, parts)
        _scan(batch, ranking, shortlist)

    sizes = batch.runs.sizes.take(sweeps.node.take(cells.take(by_sweep.starts) // width))
    in_threads(look_inside, portions(sizes, tuning.rows_sifted_at_once), int(sizes.sum()))


def _swept(histogram: Integers, features: Integers) -> tuple[Sweeps, Integers, Integers]:
    """A sweep for each node and numeric feature, and a second where it has gaps; with their lanes and histograms."""
    gaps = histogram[ROWS, :, :, 0].ravel()
    pairs, gapped = len(gaps), gaps.nonzero()[0]
    node, lane = np.divmod(np.concatenate([np.arange(pairs), gapped]), len(features))
    gap_side, gaps_on_no = np.full(len(node), YES), np.zeros(len(node), np.intp)
    gap_side[:pairs], gaps_on_no[:pairs] = np.where(gaps, NO, UNTRODDEN), gaps
    swept = histogram.reshape(len(histogram), pairs, -1)
    if len(gapped):
        swept = swept.take(node * len(features) + lane, axis=1)
        swept[:, :pairs, 0] = 0
    return Sweeps(node, features.take(lane), gap_side, gaps_on_no), lane, swept


def _sift(batch: NodeBatch, edges: Edges, lanes: Integers, cells: Integers) -> _Shortlist:
    """Pick out the rows in some cells, which come sweep by sweep and in the order of their features."""
    binned, width = batch.binned, edges.width
    sweep, bins = np.divmod(cells, width)
    sweeps, alike = edges.sweeps.at(sweep), Runs.of_equal(sweep)
    node = sweeps.node.take(alike.starts)
    runs = Runs(batch.runs.sizes.take(node))
    rows = runs.gather(batch.rows, batch.runs.starts.take(node))
    count = len(runs) * width
    of_rows = runs.spread(np.arange(0, count, width, dtype=np.min_scalar_type(count)))
    of_rows += runs.pick(binned.bins.by_feature, lanes.take(sweep.take(alike.starts)), rows) // np.uint8(BINS // width)
    found, places = _in_cells(of_rows, alike.owners * width + bins, count)
    rows, (inside, before) = rows.take(found), edges.sums(cells)
    return _Shortlist(sweeps, inside, before, rows, binned.values(sweeps.feature, Runs(inside[ROWS]), rows), places)


def _narrowed(batch: NodeBatch, ranking: Ranking, shortlist: _Shortlist, parts: int) -> _Shortlist:
    """Cut each bin into parts of equal width, and bound those in the same way."""
    sweeps, inside, before, rows, values, places = shortlist
    bins, width = len(sweeps.node), parts + 1
    halves = values / 2  # so that no difference overflows
    lowest, highest = np.full(bins, np.inf), np.full(bins, -np.inf)
    sample = places[::_ROWS_FOR_EACH_SAMPLED], halves[::_ROWS_FOR_EACH_SAMPLED]
    np.minimum.at(lowest, *sample)
    np.maximum.at(highest, *sample)
    halves -= lowest.take(places)
    with np.errstate(over="ignore"):
        halves /= np.maximum((highest - lowest) / parts, np.finfo(float).tiny).take(places)
    of_rows = halves.clip(0, parts - 1, out=halves).astype(np.intp) + (places * width + 1)
    # A sweep's rows lie together, though not bin by bin, and they share a node.
    own = NodeBatch(batch.binned, batch.objective, rows, Runs(inside[ROWS]), batch.scales.take(sweeps.node, axis=1))
    histogram = own.add_up(of_rows.__getitem__, np.zeros(1, np.intp), bins * width, 0).reshape(-1, bins, width)
    histogram[: len(before), :, 0] = before

    edges = Edges(ranking, sweeps, histogram)
    cells = edges.promising(edges.hopeful)
    found, places = _in_cells(of_rows, cells, bins * width)
    return _Shortlist(sweeps.at(cells // width), *edges.sums(cells), rows.take(found), values.take(found), places)


def _in_cells(of_rows: Integers, cells: Integers, count: int) -> tuple[Integers, Integers]:
    """Which rows are in these of `count` cells, and the place of each one's cell among them."""
    is_wanted, places = np.zeros(count, bool), np.empty(count, np.intp)
    is_wanted[cells], places[cells] = True, np.arange(len(cells))
    found = is_wanted.take(of_rows).nonzero()[0]
    return found, places.take(of_rows.take(found))


def _scan(batch: NodeBatch, ranking: Ranking, shortlist: _Shortlist) -> None:
    sweeps, inside, before, rows, values, places = shortlist
    if not len(rows):
        return
    order = values.argsort()
    order = order.take(places.astype(np.min_scalar_type(len(sweeps.node))).take(order).argsort(kind="stable"))
    bins = Runs(inside[ROWS])
    for part in portions(bins.sizes * len(inside), _STATISTICS_SCANNED_AT_ONCE):
        own, runs = order[bins.stretch(part)], Runs(bins.sizes[part])
        swept = Sweeps._make([each[part] for each in sweeps])
        statistics = batch.objective.statistics(rows.take(own), batch.scales, runs.spread(swept.node))
        yes = runs.running_sums(statistics[: len(inside), None], inside[:, None, part], before[:, None, part])
        scan(ranking, swept, runs, values.take(own)[None], yes)
