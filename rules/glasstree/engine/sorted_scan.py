"""Sort numbers and try the cut after each one. Every cut that wins on a mixed bin or a small node is found here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glasstree.engine.node_batches import NodeBatch
from glasstree.engine.ranking import Ranking, Sweeps
from glasstree.engine.runs import Runs
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.questions import NO, UNTRODDEN, YES


def scan_nodes(batch: NodeBatch, ranking: Ranking, statistics: Integers, totals: Integers) -> None:
    """Try every cut of every numeric feature, given the statistics of each row and of each node."""
    binned, runs = batch.binned, batch.runs
    values, order = _sorted(*binned.numbers(batch.rows), runs)
    yes = runs.running_sums(statistics.take(order, axis=1), totals[:, None])
    feature, gaps = binned.numeric, np.zeros((len(values), len(runs)), np.intp)
    gap_side = gaps + UNTRODDEN
    if binned.has_gaps:
        # A feature with gaps is swept a second time, with them on the yes side.
        gaps = np.add.reduceat(values == np.inf, runs.starts, axis=1, dtype=np.intp)
        gapped = np.flatnonzero(gaps.any(axis=1))
        its_gaps = gaps.take(gapped, axis=0)
        last_number = runs.ends - 1 - its_gaps + gapped[:, None] * runs.total
        # Where all are gaps this is another node's last number, but there is then no cut to score.
        of_gaps = ranking.totals[:, None] - yes.reshape(len(yes), -1).take(last_number, axis=1)
        twice = np.concatenate([np.arange(len(values)), gapped])
        yes = yes.take(twice, axis=1)
        yes[:, len(values) :] += runs.spread(of_gaps)
        values, feature = values.take(twice, axis=0), feature.take(twice)
        gap_side = np.concatenate([np.where(gaps, NO, UNTRODDEN), np.where(its_gaps, YES, UNTRODDEN)])
        gaps = np.concatenate([gaps, 0 * its_gaps])
    features = feature.repeat(len(runs)).reshape(gaps.shape)
    scan(ranking, Sweeps(np.arange(len(runs)), features, gap_side, gaps), runs, values, yes)


def scan(ranking: Ranking, sweeps: Sweeps, runs: Runs, values: Floats, yes: Floats) -> None:
    """`values` is (lanes, rows), and ascends within each run. `yes` has the statistics of the cut after each.

    There is a sweep for each lane and run.
    """
    is_last = np.empty(values.shape, bool)
    np.less(values[:, :-1], values[:, 1:], out=is_last[:, :-1])
    is_last[:, runs.ends - 1] = values.take(runs.ends - 1, axis=1) < np.inf
    no = runs.spread(ranking.totals.take(sweeps.node, axis=1))[:, None] - yes
    purity = ranking.score(yes, no, is_last)
    if ranking.trends:
        ranking.follow_trends(purity, yes, no, runs.spread(sweeps.feature), runs.spread(sweeps.gaps_on_no))
    found, run = ranking.contenders(purity, runs, sweeps.node, sweeps.feature)
    sweep, yes = found // runs.total * len(runs) + run, yes.reshape(len(yes), -1).take(found, axis=1)
    ranking.enter(sweeps.cuts(sweep, purity.take(found), yes, values.take(found)))


def _sorted(values: Floats, keys: NDArray[Any], runs: Runs) -> tuple[Floats, Integers]:
    """Sort each lane of (lanes, rows) within each run. Also gives the order."""
    lanes = np.arange(0, values.size, runs.total)[:, None]
    is_ranks, place_bits = keys.dtype == np.uint16, runs.total.bit_length()
    if is_ranks and len(runs) << (low_bits := int(keys.max()).bit_length() + place_bits) <= 1 << 32:
        # Run, rank and place fit in one number, and NumPy sorts numbers faster than it orders them.
        packed = np.left_shift(keys, place_bits, dtype=np.uint32)
        packed |= (runs.owners << low_bits | np.arange(runs.total)).astype(np.uint32)
        packed.sort(axis=1)
        order = np.bitwise_and(packed, (1 << place_bits) - 1, dtype=np.intp)
    else:
        # A stable sort of small integers is a radix sort.
        order = keys.argsort(axis=1, kind="stable" if is_ranks else None)
        if len(runs) > 1:
            owners = runs.spread(np.arange(len(runs), dtype=np.min_scalar_type(len(runs))))
            order = order.take(owners.take(order).argsort(axis=1, kind="stable") + lanes)
    return values.take(order + lanes), order
