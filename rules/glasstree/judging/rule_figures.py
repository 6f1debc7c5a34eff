"""Tables that follow from a tree's tallies: each rule's record, calibration, and every cut-off."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glasstree.judging import effective_rows
from glasstree.judging.report import RuleEvidence, Verdict
from glasstree.outcomes import kind_of
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.curves import CalibrationBin, Curves, Cutoff
from glasstree.tree.intervals import Interval, Z, differ, distance, student, wilson
from glasstree.tree.tallies import Tallies, Tally

_FEWEST_ROWS_TO_HOLD = 10
_CALIBRATION_BINS = 10
_FALSE_ALARMS = 0.05


def rule_evidence(tree: Tree, new: Tallies | None = None) -> tuple[RuleEvidence, ...]:
    """Each rule on its training rows and on new ones, which are the tree's test rows unless `new` tallies others."""
    estimates, new = tree.estimates, new or tree.test
    tested = new.each() if new else None
    trained_as, tested_as = (
        rows.effective_rows.tolist() if rows else [0.0] * len(tree.nodes) for rows in (tree.train, new)
    )
    evidence = []
    for rule in tree.rules:
        node, of = rule.leaf.id, int(estimates.followed[rule.leaf.id])
        train_rows, train = _observed(rule.leaf.train, of, trained_as[node])
        test_rows, test = _observed(tested[node] if tested else None, of, tested_as[node])
        estimate = float(estimates.scores[node, of]) if estimates.is_known[node] else None
        claim = _claim(train, estimate)
        verdict = _verdict(claim, test, tested_as[node]) if new and claim else None
        label = estimates.label(of)
        evidence.append(RuleEvidence(rule.id, label, train_rows, train, test_rows, test, verdict, estimate))
    return tuple(evidence)


def are_beyond_chance(rules: Sequence[RuleEvidence], *, are_shares: bool) -> bool:
    """Whether any of these rules moved, by Simes's test: at most 1 sound tree in 20 fails it, whatever its size."""
    chances = sorted(_chance(each, is_share=are_shares) for each in rules)
    return any(chance * len(rules) < _FALSE_ALARMS * rank for rank, chance in enumerate(chances, 1))


def _chance(rule: RuleEvidence, *, is_share: bool) -> float:
    """Of so large a move in a sound rule."""
    claim = _claim(rule.train, rule.estimate)
    assert claim
    assert rule.test
    apart = distance(claim, rule.test)
    deviate = Z * apart
    if not is_share and apart > 1:
        # The mean of a few rows has long tails. Student's t is near normal on this scale, after Wallace.
        degrees = max(min(rule.test_rows, rule.train_rows or rule.test_rows) - 1, 1)
        edge = student(degrees) ** 2 / degrees
        deviate = Z * math.sqrt(math.log1p(edge * apart * apart) / math.log1p(edge))
    return math.erfc(deviate / math.sqrt(2))


def curves(tree: Tree, tallies: Tallies, sample: Sample) -> Curves:
    """With the rows at hand, intervals allow for a patient whose rows lie under several rules."""
    return Curves(
        calibration_of_rows(tree, tallies, sample), _cutoffs(tree, tallies, None if sample.is_plain else sample)
    )


def curves_to_keep(tree: Tree, tallies: Tallies, sample: Sample) -> Curves | None:
    """None where the tree's own tallies of these rows give the same on demand."""
    needs_rows = tree.folds or tallies.effective or not kind_of(tree.schema).pools_exactly
    return curves(tree, tallies, sample) if needs_rows else None


def judged_calibration(tree: Tree) -> tuple[CalibrationBin, ...]:
    """Of the rows that judged the tree, or else of its training rows."""
    return calibration(tree, tree.test if tree.how else tree.train)


def judged_cutoffs(tree: Tree) -> tuple[Cutoff, ...]:
    return cutoff_table(tree, tree.test if tree.how else tree.train)


def calibration(tree: Tree, tallies: Tallies | None) -> tuple[CalibrationBin, ...]:
    """Rules in order of their prediction, gathered into bins of about equal size. Like predictions share a bin."""
    if tree.curves and tallies is tree.test:
        return tree.curves.calibration
    return calibration_of_rows(tree, tallies, None) if tallies else ()


def cutoff_table(tree: Tree, tallies: Tallies | None) -> tuple[Cutoff, ...]:
    """A line for each different risk that a rule gives, highest first. Given as `cutoff`, it flags just those rows."""
    if tree.curves and tallies is tree.test:
        return tree.curves.cutoffs
    return _cutoffs(tree, tallies) if tallies else ()


def calibration_of_rows(tree: Tree, tallies: Tallies, sample: Sample | None) -> tuple[CalibrationBin, ...]:
    estimates, kind = tree.estimates, kind_of(tree.schema)
    leaves = np.flatnonzero(tree.is_leaf & (tallies.rows > 0) & estimates.is_known)
    followed = estimates.scores[leaves].argmax(axis=1) if tree.focus is None else estimates.followed[leaves]
    predicted = estimates.scores[leaves, followed]
    distinct, ranks = np.unique(predicted, return_inverse=True)
    if len(distinct) > _CALIBRATION_BINS:
        rows = np.bincount(ranks, tallies.rows[leaves])
        ranks = ((rows.cumsum() - rows / 2) * _CALIBRATION_BINS // rows.sum()).astype(np.intp)[ranks]
    effective = np.bincount(ranks, tallies.effective_rows[leaves]).astype(np.float64)
    if sample and len(leaves) and not sample.is_plain:
        bin_at, output_at = np.full(len(tree.questions), len(effective)), np.zeros(len(tree.questions), np.intp)
        bin_at[leaves], output_at[leaves] = ranks, followed
        observed = kind.observed(sample.outcomes, output_at[sample.nodes])
        effective = effective_rows.for_means(sample, bin_at[sample.nodes], observed, len(effective) + 1)
    binned = tallies
    if sample and not kind.pools_exactly:
        # Each bin's rows are tallied afresh, all at its first leaf.
        _, firsts, bin_of_leaf = np.unique(ranks, return_index=True, return_inverse=True)
        gathered_at = np.arange(len(tree.questions))
        gathered_at[leaves] = leaves[firsts][bin_of_leaf]
        binned = kind.tally_of(tree.questions, replace(sample, nodes=gathered_at[sample.nodes]))
    bins = []
    for rank in np.unique(ranks):
        inside = ranks == rank
        weight, count = tallies.basis[leaves[inside]], int(tallies.rows[leaves[inside]].sum())
        happened = binned.pooled(leaves[inside], followed[inside], float(effective[rank]))
        bins.append(CalibrationBin(count, float(np.average(predicted[inside], weights=weight)), happened))
    return tuple(bins)


def _cutoffs(tree: Tree, tallies: Tallies, sample: Sample | None = None) -> tuple[Cutoff, ...]:
    # A fold's rule is not the tree's, so one that no row reached needs no line.
    leaves = np.flatnonzero(tree.is_leaf & (tallies.rows > 0) if tree.folds else tree.is_leaf)
    if tree.focus is None or not tree.estimates.is_known[leaves].all():
        return ()
    negated, ranks = np.unique(-tree.estimates.scores[leaves, tree.focus], return_inverse=True)

    def flagged(cases: Floats, everyone: Floats | Integers) -> Floats:
        """(2, 4, lines): the part and the rest of sensitivity, specificity, PPV and NPV."""
        so_far = np.array([np.bincount(ranks, each[leaves]) for each in (cases, everyone - cases)]).cumsum(axis=1)
        return effective_rows.cutoff_sides(so_far, so_far[:, -1:])

    cases = np.array([tally.rows_by_label[tree.focus] for tally in tallies.each()])
    rows = flagged(cases, tallies.rows).sum(axis=0)
    part, rest = flagged(tallies.weight * tallies.observed[:, tree.focus], tallies.weight)
    if sample:
        line_at = np.zeros(len(tree.questions), np.intp)
        line_at[leaves] = ranks
        effective = effective_rows.for_cutoffs(
            sample, line_at[sample.nodes], sample.outcomes == tree.focus, len(negated)
        )
    else:
        effective = rows * (tallies.effective_rows[leaves].sum() / max(tallies.rows[0], 1))
    model_flags = tree.estimates.winners[leaves] == tree.focus
    in_use = int(ranks[model_flags].max(initial=-1))
    if not np.array_equal(ranks <= in_use, model_flags):
        in_use = -1
    shares = (map(_share, *each) for each in zip(part.tolist(), rest.tolist(), effective.tolist(), strict=True))
    lines = zip((-negated).tolist(), rows[2].astype(np.int64).tolist(), *shares, strict=True)
    return tuple(
        Cutoff(risk, count, found, cleared, ppv, npv, rank == in_use)
        for rank, (risk, count, found, cleared, ppv, npv) in enumerate(lines)
    )


def _share(part: float, rest: float, rows: float) -> Interval | None:
    return wilson(part / (part + rest), rows) if rows and part + rest > 0 else None


def _observed(tally: Tally | None, output: int, effective: float) -> tuple[int, Interval | None]:
    return (tally.rows, tally.interval(output, effective)) if tally and tally.rows else (0, None)


def _claim(train: Interval | None, estimate: float | None) -> Interval | None:
    return train or (None if estimate is None else Interval(estimate, estimate, estimate))


def _verdict(train: Interval, test: Interval | None, test_rows: float) -> Verdict:
    if test is not None and differ(train, test):
        return "did_not_hold"
    return "held" if test_rows >= _FEWEST_ROWS_TO_HOLD else "too_few_rows"
