"""Plots of how well a tree does. `rows` names the rows that were judged, such as "held-back rows"."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from itertools import groupby
from operator import itemgetter

import numpy as np

from glasstree.drawing.axes import doubling_axis, number_axis, share_axis, worth_showing
from glasstree.drawing.charts import Chart, Dot, Plot
from glasstree.drawing.palette import BLUE, INK, MUTED, RULE, VERMILION
from glasstree.judging.decision_curve import NetBenefit
from glasstree.judging.report import SizeCurve
from glasstree.outcomes import wording_of
from glasstree.outcomes.performance import METRIC_TITLES, Performance
from glasstree.tree import Tree
from glasstree.tree.curves import CalibrationBin, Cutoff
from glasstree.wording import counted, percent, rounded

_MOST_LEAVES_TO_SCALE = 64
_MOST_DOTS = 40
_PER_ROWS = 100
_NO_GAIN = 1e-9


def size_plot(curve: SizeCurve, titles: Mapping[str, str] = METRIC_TITLES, *, is_tilted: bool = False) -> Plot | None:
    """`is_tilted` says that some classes counted for more in its scores."""
    sizes = curve.sizes
    if len(sizes) < 2:
        return None
    most, title = sizes[-1].leaves, "Rules in the tree"
    is_long = most > _MOST_LEAVES_TO_SCALE
    place: Callable[[float], float] = math.log2 if is_long else float
    leaves = [place(size.leaves) for size in sizes]
    trained, validated, error = np.array([(size.train, size.cross_validated, size.standard_error) for size in sizes]).T
    chosen = min(sizes, key=lambda size: abs(size.leaves - curve.chosen_leaves))
    best = sizes[int(validated.argmin())]
    ours, least = chosen.cross_validated, best.cross_validated
    summary = f"The tree's size, {counted(chosen.leaves, 'rule')}, scored {rounded(ours, beside=[least])}."
    if least < ours:
        summary += f" The best score was {rounded(least, beside=[ours])}, with {counted(best.leaves, 'rule')}."
        summary += f" {_why_not_the_best(curve, chosen.leaves > best.leaves)}"
    score = f"Weighted {titles[curve.score]}" if is_tilted else titles[curve.score]
    across = doubling_axis(title, most) if is_long else number_axis(title, [1, most], whole=True)
    scores = np.concatenate([validated - error, validated + error, trained]).clip(0)
    with Chart(across, number_axis(score, scores.tolist())) as chart:
        chart.axes.fill_between(leaves, validated - error, validated + error, color=BLUE, alpha=0.18, linewidth=0)
        chart.axes.plot(leaves, validated, color=BLUE, label="cross-validated")
        chart.axes.plot(leaves, trained, "--", color=MUTED, linewidth=1.5, label="training")
        chart.dots([Dot(place(chosen.leaves), chosen.cross_validated, size=12)], VERMILION, "chosen")
        note = "Lower is better. The band is one standard error either side, and smaller differences may be chance."
        tilt = "Mistakes are weighed as the cut-off or class weights imply, so these scores are unlike the report's."
        return chart.plot("Size curve", summary, notes=[note, *[tilt] * is_tilted])


def _why_not_the_best(curve: SizeCurve, is_larger: bool) -> str:
    if is_larger:
        return "With so few rows that gap may be chance, so the questions that the guiding forest supports were kept."
    if curve.chosen_leaves == 1 and curve.forest is not None:
        return "No larger tree was shown to beat the constant guess by more than chance."
    return "That gap may be chance, so the smaller tree was taken."


def calibration_plot(tree: Tree, bins: Sequence[CalibrationBin], rows: str) -> Plot | None:
    if not bins:
        return None
    words = wording_of(tree)
    values = [each.predicted for each in bins] + worth_showing([each.observed for each in bins])
    subject, shown = words.score_name(tree.focus), words.score
    is_share = words.measure().is_share
    axis = share_axis("Predicted chance", values, from_zero=False) if is_share else number_axis("Predicted", values)
    spans = [(each.predicted, each.observed.low, each.observed.high) for each in bins]
    intervals = [(predicted, low, high) for predicted, low, high in spans if low is not None and high is not None]
    agreeing = sum(low <= predicted <= high for predicted, low, high in intervals)
    summary = (
        f"The predicted {subject} against {words.truth}, on {rows}. The prediction lies within the observed "
        f"interval for {agreeing} of {counted(len(bins), 'group')} of rules."
    )
    most = max(each.rows for each in bins)
    dots = []
    for each in sorted(bins, key=lambda each: -each.rows):
        tip = f"{counted(each.rows, 'row')}: predicted {shown(each.predicted)}, observed {shown(each.observed.value)}"
        dots.append(Dot(each.predicted, each.observed.value, tip, 7 + 9 * math.sqrt(each.rows / most)))
    with Chart(axis, axis._replace(title="Observed")) as chart:
        chart.axes.vlines(*np.reshape(intervals, (-1, 3)).T, color=BLUE, linewidth=1.2)
        chart.dots(dots, BLUE, f"{rows}, with 95% intervals")
        chart.axes.plot(axis[1:3], axis[1:3], "--", color=RULE, linewidth=1.5, label="perfect")
        notes = ["A larger dot holds more rows.", *axis.note_on(each.observed for each in bins)]
        return chart.plot("Calibration", summary, notes=notes)


def roc_plot(tree: Tree, cutoffs: Sequence[Cutoff], performance: Performance, rows: str) -> Plot | None:
    """None unless the rows hold both the followed class and another, and the tree has a cut-off to choose."""
    points = [
        (line, (1 - line.specificity.value, line.sensitivity.value))
        for line in cutoffs
        if line.sensitivity and line.specificity
    ]
    if len(points) < 2:
        return None
    # With more classes, the overall AUC is an average over all of them, and so not the area under this curve.
    auc = performance.metrics.get("auc") if len(performance.confusion) == 2 else None
    area = f" The area under the curve is {auc.value:.2f}; chance gives 0.5." if auc else ""
    summary = f"Sensitivity against false alarms on {rows}.{area}"
    with Chart(share_axis("False alarms (1 \N{MINUS SIGN} specificity)"), share_axis("Sensitivity")) as chart:
        chart.axes.plot(*zip((0, 0), *(point for _, point in points), strict=True), color=BLUE, label=rows)
        chart.axes.plot([0, 1], [0, 1], "--", color=RULE, linewidth=1.5, label="chance")
        corners = [(line.in_use, Dot(*point, f"Cut-off {percent(line.cutoff)}", 7)) for line, point in points]
        chart.dots([dot for in_use, dot in corners if not in_use and len(points) <= _MOST_DOTS], BLUE)
        chart.dots([dot._replace(size=12) for in_use, dot in corners if in_use], VERMILION, "in use")
        is_pooled = tree.folds and tree.curves and cutoffs == tree.curves.cutoffs
        allows = "one of the cross-validated trees" if is_pooled else "the tree"
        return chart.plot("ROC curve", summary, notes=[f"Each corner is a cut-off that {allows} allows."])


def cutoffs_plot(tree: Tree, cutoffs: Sequence[Cutoff], rows: str) -> Plot | None:
    if len(cutoffs) < 2 or tree.focus is None:
        return None
    words = wording_of(tree)
    own = tree.voting.cutoff
    note = f"The upright line is the model's cut-off, {percent(own, beside=own)}." if own else f"On {rows}."
    flagged = words.outcome(words.classes[tree.focus])
    summary = f"What each cut-off on the risk that {flagged} would catch and miss, on {rows}."
    with Chart(share_axis("Cut-off", [cutoffs[0].cutoff, own]), share_axis("Share of rows")) as chart:
        if own:
            chart.axes.axvline(own, color=INK, linewidth=1)
        for metric, label, colour, dashes in (
            ("sensitivity", "sensitivity", BLUE, "-"),
            ("specificity", "specificity", MUTED, "--"),
            ("ppv", "positive predictive value", VERMILION, "-"),
        ):
            chart.axes.plot(*np.reshape(_steps(cutoffs, metric), (-1, 2)).T, dashes, color=colour, label=label)
        return chart.plot("Cut-offs", summary, notes=[note])


def decision_plot(tree: Tree, curve: Sequence[NetBenefit], rows: str) -> Plot | None:
    if not curve or tree.focus is None:
        return None
    words, own = wording_of(tree), tree.voting.cutoff
    gains = [point.tree > max(point.flag_all, 0) + _NO_GAIN for point in curve]
    runs = [
        [point for point, _ in run] for gained, run in groupby(zip(curve, gains, strict=True), itemgetter(1)) if gained
    ]
    verdict = "At no threshold does the tree beat both flagging everyone and flagging nobody."
    if runs:
        longest = max(runs, key=len)
        ends = " to ".join(dict.fromkeys(percent(point.threshold) for point in (longest[0], longest[-1])))
        beyond = ", and at some others" * (len(runs) > 1)
        verdict = f"The tree beats both flagging everyone and flagging nobody at thresholds of {ends}{beyond}."
    flagged = words.outcome(words.classes[tree.focus])
    summary = f"The net benefit of acting where the risk that {flagged} reaches a threshold, on {rows}. {verdict}"
    useful = [point.threshold for point in curve if max(point.tree, point.flag_all) > 0]
    across = share_axis("Threshold", [min(max(useful, default=1) * 1.2, curve[-1].threshold), own])
    top = max(max(point.tree, point.flag_all, 0) for point in curve) * _PER_ROWS
    thresholds, ours, everyone = np.array([astuple(point) for point in curve]).T
    with Chart(across, number_axis(f"Net cases found in {_PER_ROWS} rows", [-top / 10, top])) as chart:
        if own:
            chart.axes.axvline(own, color=VERMILION, linewidth=1, label="cut-off")
        chart.axes.axhline(0, color=INK, linewidth=1, label="flag nobody")
        chart.axes.plot(thresholds, everyone * _PER_ROWS, "--", color=MUTED, linewidth=1.5, label="flag everyone")
        chart.axes.plot(thresholds, ours * _PER_ROWS, color=BLUE, label="the tree")
        notes = ["Higher is better. A threshold of 10% means that finding one case is worth 9 false alarms."]
        return chart.plot("Decision curve", summary, notes=notes)


def _steps(cutoffs: Sequence[Cutoff], metric: str) -> list[tuple[float, float]]:
    """A line's figures hold for every cut-off down to the next line's, as those all flag the same rules."""
    lower_ends = [*(line.cutoff for line in cutoffs[1:]), 0.0]
    return [
        (end, estimate.value)
        for line, lower in zip(cutoffs, lower_ends, strict=True)
        if (estimate := getattr(line, metric))
        for end in (line.cutoff, lower)
    ]
