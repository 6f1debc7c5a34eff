"""Widen cross-validated intervals, so that they hold for the final tree, which is none of the folds' trees.

A tree that flags one more rule has another sensitivity altogether. The gaps between its figure on its training rows and
the folds' on theirs show by how much. Each end moves out, in quadrature, by Z times the root mean square of the gaps on
its side. For subgroups and cut-offs, which are many, the folds are taken together, so that only one end moves.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from glasstree.judging.report import Report
from glasstree.judging.rule_figures import cutoff_table
from glasstree.judging.subgroups import Routed, subgroups
from glasstree.outcomes.performance import Metric, Performance, metric_bounds
from glasstree.tables.dataset import Dataset
from glasstree.tree import Tree
from glasstree.tree.curves import Cutoff
from glasstree.tree.intervals import Interval, Z

Figure = TypeVar("Figure", bound=Interval)

_OF_A_CUTOFF = ("sensitivity", "specificity", "ppv", "npv")
_FLAGGING_NOBODY = Cutoff(math.inf, 0, Interval(0.0, 0.0, 0.0), Interval(1.0, 1.0, 1.0), None, None, False)


def widened(
    tree: Tree, report: Report, dataset: Dataset, seen: Routed, folds: Sequence[Performance]
) -> tuple[Tree, Report]:
    """`seen` holds every fold's training rows in that fold's tree, and `folds` are their figures there."""
    assert tree.curves
    groups = (
        replace(group, test=_performance(group.test, group.train, [pooled.train] if pooled.train else []))
        for group, pooled in zip(report.subgroups, subgroups(dataset, train=seen, test=None), strict=True)
    )
    cutoffs = _cutoffs(tree.curves.cutoffs, *(cutoff_table(each, each.train) for each in (tree, seen.tree)))
    return (
        replace(tree, curves=replace(tree.curves, cutoffs=tuple(cutoffs))),
        replace(report, test=_performance(report.test, report.train, folds), subgroups=tuple(groups)),
    )


def _performance(
    tested: Performance | None, final: Performance | None, folds: Sequence[Performance]
) -> Performance | None:
    if not (tested and final):
        return tested
    by_class = tuple(map(_metrics, tested.by_class, final.by_class, *(fold.by_class for fold in folds)))
    metrics = _metrics(tested.metrics, final.metrics, *(fold.metrics for fold in folds))
    return replace(tested, metrics=metrics, by_class=by_class)


def _cutoffs(tested: Sequence[Cutoff], final: Sequence[Cutoff], pooled: Sequence[Cutoff]) -> Iterator[Cutoff]:
    for line in tested:
        alike = line, _flagging_from(line.cutoff, final), _flagging_from(line.cutoff, pooled)
        figures = {name: [getattr(each, name) for each in alike] for name in _OF_A_CUTOFF}
        yield replace(line, **{name: _widened(name, *each) for name, each in figures.items() if each[0]})


def _flagging_from(risk: float, lines: Sequence[Cutoff]) -> Cutoff:
    reached = bisect_right(lines, -risk, key=lambda line: -line.cutoff)
    return lines[reached - 1] if reached else _FLAGGING_NOBODY


def _metrics(tested: dict[str, Metric], *trained: dict[str, Metric]) -> dict[str, Metric]:
    return {name: _widened(name, metric, *(each.get(name) for each in trained)) for name, metric in tested.items()}


def _widened(name: str, tested: Figure, final: Interval | None, *folds: Interval | None) -> Figure:
    if not (final and any(folds)) or tested.low is None or tested.high is None:
        return tested
    gaps, (lowest, highest) = [final.value - fold.value for fold in folds if fold], metric_bounds(name)
    down, up = (Z * math.hypot(*(max(side * gap, 0) for gap in gaps)) / math.sqrt(len(gaps)) for side in (-1, 1))
    if highest == 1 and final.high is not None:
        highest = max(tested.high, final.high)  # no tree does better on new rows than on its own
    low = max(tested.value - math.hypot(tested.value - tested.low, down), lowest)
    high = min(tested.value + math.hypot(tested.high - tested.value, up), highest)
    return replace(tested, low=low, high=high)
