"""How many plain, independent rows would make a figure as sure as some weighted or grouped rows do.

Ten alike visits of one patient count as one row. Variances are taken by linearisation, as those of the metrics are.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from glasstree.outcomes import kind_of
from glasstree.outcomes.sample import Sample, are_patients
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.intervals import Z, student
from glasstree.tree.tallies import EffectiveRows, Tallies, ratio

# A variance under this share of its largest possible size is rounding.
_NO_VARIANCE = 1e-12


def evidence_of(tree: Tree, sample: Sample, tallies: Tallies | None = None) -> Tallies:
    """The sample's tallies, with what its weights and groups do to their intervals."""
    kind = kind_of(tree.schema)
    tallies = tallies or kind.tally_of(tree.questions, sample)
    if sample.is_plain:
        return tallies
    observed = kind.observed(sample.outcomes, tree.estimates.followed[sample.nodes])
    by_leaf = for_means(sample, sample.nodes, observed, len(tree.questions))
    patients = patients_at(sample, len(by_leaf))
    return replace(tallies, effective=EffectiveRows(tuple(by_leaf.tolist()), for_spread(sample), patients))


def patients_at(sample: Sample, nodes: int) -> tuple[int, ...] | None:
    """How many have rows that stop at each node. None where each row is a patient."""
    if sample.groups is None or not are_patients(sample.groups):
        return None
    _, node_of_piece = _pieces(sample, sample.nodes, nodes)
    return tuple(np.bincount(node_of_piece, minlength=nodes).tolist())


def for_means(sample: Sample, cells: Integers, values: Floats, count: int) -> Floats:
    """For the mean of `values` in each of `count` cells, given the cell of each row."""
    weights, (piece, cell_of_piece) = _weights(sample), _pieces(sample, cells, count)

    def total(amounts: Floats) -> Floats:
        return np.bincount(cells, amounts, count).astype(np.float64)

    def squares(amounts: Floats) -> Floats:
        return np.bincount(cell_of_piece, np.square(np.bincount(piece, amounts)), count).astype(np.float64)

    values = values / (np.abs(values).max() or 1.0)
    weight, rows = total(weights), np.bincount(cells, minlength=count)
    residuals = values - ratio(total(weights * values), weight)[cells]
    spread = total(weights * np.square(residuals)) * weight
    effective = _effective(spread, squares(weights * residuals), weight, squares(weights), rows)
    if sample.groups is None:
        return effective
    # A variance that is taken from few groups is itself unsure, which Korn and Graubard allow for so.
    groups = np.bincount(cell_of_piece, minlength=count)
    allowance = np.array(
        [(Z / student(each - 1)) ** 2 * (each - 1) / each if each > 1 else 1.0 for each in groups.tolist()]
    )
    is_unsure = (groups < rows) & (spread > 0)
    return np.where(is_unsure, np.maximum(effective * allowance, 1.0), effective)


def cutoff_sides(flagged: Floats, whole: Floats) -> Floats:
    """(2, 4, ...): the part and the rest of sensitivity, specificity, PPV and NPV, from (cases, others) flagged."""
    (hit, alarm), (missed, cleared) = flagged, whole - flagged
    return np.array([[hit, cleared, hit, cleared], [missed, alarm, alarm, missed]])


def for_cutoffs(sample: Sample, lines: Integers, is_case: Flags, count: int) -> Floats:
    """(4, count): for sensitivity, specificity, PPV and NPV, given the first line that flags each row.

    A line changes the sums of squares only by the rows that it adds, so all lines together cost one sort.
    """
    groups = np.arange(sample.rows) if sample.groups is None else sample.groups
    order = np.lexsort((lines, groups))
    lines, is_first = lines[order], np.append(True, np.diff(groups[order]) != 0)
    firsts, group = np.flatnonzero(is_first), is_first.cumsum() - 1
    counts = np.array([is_case, ~is_case], np.float64)[:, order]
    amounts = counts * _weights(sample)[order]
    running = amounts.cumsum(axis=1)
    before = running - amounts - (running - amounts)[:, firsts[group]]
    whole = np.add.reduceat(amounts, firsts, axis=1)[:, group]

    def at_each_line(changes: Floats) -> Floats:
        return np.array([np.bincount(lines, each, count) for each in changes]).cumsum(axis=1)

    old, new = cutoff_sides(before, whole), cutoff_sides(before + amounts, whole)

    def products(first: int, second: int) -> Floats:
        was = old[first] * old[second]
        return np.asarray(was[:, firsts].sum(axis=1, keepdims=True) + at_each_line(new[first] * new[second] - was))

    (part, rest), rows = (cutoff_sides(each, each[:, -1:]) for each in map(at_each_line, (amounts, counts)))
    share, parts, both, rests = ratio(part, part + rest), products(0, 0), products(0, 1), products(1, 1)
    squares = np.square(1 - share) * parts - 2 * share * (1 - share) * both + np.square(share) * rests
    return _effective(part * rest, squares, part + rest, parts + 2 * both + rests, rows.sum(axis=0))


def for_spread(sample: Sample) -> float:
    """For the shares of the rows that the leaves take."""
    weights, count = _weights(sample), int(sample.nodes.max()) + 1
    piece, _ = _pieces(sample, sample.nodes, count)
    shares = np.bincount(sample.nodes, weights) / weights.sum()
    of_groups = weights if sample.groups is None else np.bincount(sample.groups, weights)
    of_own_group = weights if sample.groups is None else of_groups[sample.groups]
    alike, plain = np.square(shares).sum(), np.square(of_groups).sum()
    crossed = (weights * of_own_group * shares[sample.nodes]).sum()
    squares = np.square(np.bincount(piece, weights)).sum() - 2 * crossed + alike * plain
    weight = weights.sum()
    return float(_effective(*np.array([[(1 - alike) * weight**2, squares, weight, plain, sample.rows]]).T)[0])


def rows_for_spread(tallies: Tallies) -> float:
    """The same, of rows that have been tallied."""
    return float(tallies.effective.spread if tallies.effective else tallies.rows[0])


def _effective(spread: Floats, squares: Floats, weight: Floats, plain: Floats, rows: Floats | Integers) -> Floats:
    """`spread` over `squares` is a row's variance over the mean's. Where rows do not vary, Kish's number stands in."""
    varies = (squares > _NO_VARIANCE * plain) & (spread > 0)
    effective = np.where(varies, ratio(spread, squares), ratio(np.square(weight), plain))
    return np.asarray(np.minimum(np.maximum(effective, 1.0), rows))


def _weights(sample: Sample) -> Floats:
    return np.ones(sample.rows) if sample.weights is None else sample.weights / sample.weights.max()


def _pieces(sample: Sample, cells: Integers, count: int) -> tuple[Integers, Integers]:
    """A piece is one group's rows in one cell. Gives the piece of each row, and the cell of each piece."""
    if sample.groups is None:
        return np.arange(sample.rows), cells
    piece, keys = pd.factorize(sample.groups.astype(np.int64) * count + cells)
    return piece, keys % count
