"""Survival curves, one for each rule, with the numbers at risk beneath them."""

import math
from collections.abc import Sequence

import numpy as np

from glasstree.drawing.axes import Axis, share_axis
from glasstree.drawing.charts import Chart, FootLine, Plot
from glasstree.drawing.palette import BLUE, INK, MUTED, VERMILION
from glasstree.outcomes import Wording, wording_of
from glasstree.tree import Tree
from glasstree.tree.curves import SurvivalCurve
from glasstree.tree.schema import TIMES_TO_A_TICK
from glasstree.wording import exact, joined, percent

_LOOKS = ((BLUE, "-"), ("#009e73", "--"), (INK, "-"), ("#cc79a7", "--"), (VERMILION, "-"), ("#882255", ":"))
_MOST_RULES = 36


def survival_plots(tree: Tree, curves: Sequence[SurvivalCurve], rows: str) -> dict[str, Plot]:
    """A few rules to a plot, lowest risk first, on the same axes. Of a large tree, the rules with most rows."""
    if not curves:
        return {}
    words, times = wording_of(tree), tree.schema.target.times
    shown = sorted(curves, key=lambda curve: -curve.at_risk[0])[:_MOST_RULES]
    shown.sort(key=lambda curve: (tree.rules[curve.rule - 1].leaf.prediction, curve.rule))
    if len(shown) < len(curves):
        rows += f", for the {len(shown)} largest of {len(curves):,} rules"
    ticks = [(time, exact(time)) for time in times[::TIMES_TO_A_TICK]]
    across = Axis(words.axis_title(words.target), 0.0, times[-1], ticks)
    lowest = min(min(curve.survival) for curve in shown)
    upright = share_axis("Free of the event", [0.0 if lowest < 0.5 else min(lowest, 0.99), 1.0], from_zero=False)
    parts = np.array_split(np.arange(len(shown)), math.ceil(len(shown) / len(_LOOKS)))
    plots = {}
    for number, part in enumerate(parts, 1):
        title = f"Survival curves, {number} of {len(parts)}" if len(parts) > 1 else "Survival curves"
        name = f"survival_{number}" if number > 1 else "survival"
        plots[name] = _plot(words, title, across, upright, [shown[at] for at in part], rows)
    return plots


def _plot(words: Wording, title: str, across: Axis, upright: Axis, curves: Sequence[SurvivalCurve], rows: str) -> Plot:
    target, looks = words.schema.target, list(zip(curves, _LOOKS, strict=False))
    at_risk = [
        FootLine(f"Rule {curve.rule}", [f"{count:,}" for count in curve.at_risk[::TIMES_TO_A_TICK]]) for curve in curves
    ]
    with Chart(across, upright, foot=[FootLine("Number at risk", []), *at_risk]) as chart:
        chart.axes.axvline(target.horizon or 0.0, color=MUTED, linewidth=1)
        for curve, (colour, dashes) in looks:
            # Past its last row a curve is unknown, so it stops there.
            known = np.count_nonzero(curve.at_risk) + 1
            steps = (0.0, *target.times[:known]), (1.0, *curve.survival[:known])
            chart.axes.step(*steps, dashes, where="post", color=colour, label=f"rule {curve.rule}", clip_on=False)
        risks = [
            f"{percent(float(words.tree.rules[curve.rule - 1].leaf.prediction))} for rule {curve.rule}"
            for curve in curves
        ]
        summary = f"{words.estimator} curves of {rows}. The predicted {words.score_name(0)} is {joined(risks)}."
        return chart.plot(title, summary, notes=["The upright line is the time by which risks are given."])
