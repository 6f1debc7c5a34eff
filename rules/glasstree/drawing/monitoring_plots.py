"""Live use over time. `names` are those of the periods, and a period with no use is a gap."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glasstree.drawing.axes import Axis, named_axis, number_axis, share_axis, worth_showing
from glasstree.drawing.charts import Chart, Dot, Plot
from glasstree.drawing.palette import BLUE, INK, RULE, VERMILION, tint
from glasstree.judging.live_findings import LEAST_IN, NEARLY_ALL_IN
from glasstree.judging.live_use import RuleInUse, UseFigures
from glasstree.outcomes import Wording, kind_of
from glasstree.outcomes.performance import Performance, metric_bounds, metric_format
from glasstree.tree.intervals import Interval, wilson
from glasstree.wording import counted, percent

_MOST_DOTS = 40
_HEIGHT = 150
_IN_USE, _DUE = "in use, with its 95% interval", "outcomes still due"


class Timeline:
    def __init__(self, words: Wording, unit: str, periods: Sequence[tuple[str, UseFigures | None]]) -> None:
        """`unit` is the kind of period, such as "week"."""
        self._words, self._unit = words, unit
        self._names, self._figures = [name for name, _ in periods], [figures for _, figures in periods]
        self._shares_in = [
            each.outcomes / each.predictions if each and each.outcomes else 1.0 for each in self._figures
        ]
        self._across = named_axis(unit.capitalize(), self._names)

    def use(self, total: UseFigures) -> Plot:
        counts = [(each.outcomes, each.due, each.refused) if each else (0, 0, 0) for each in self._figures]
        known, made, sent = np.cumsum(counts, axis=1).T.tolist()
        edges = [at - 0.5 for at in range(len(made) + 1)]
        layers = (("outcome in", known, BLUE), ("outcome due", made, tint(BLUE, 0.35)), ("refused", sent, VERMILION))
        with Chart(self._across, number_axis("Rows", [0, *sent], whole=True), height=_HEIGHT, grid="y") as chart:
            for depth, (label, tops, colour) in enumerate(layers):
                chart.axes.stairs(tops, edges, fill=True, color=colour, label=label, zorder=2.5 - depth / 10)
            summary = f"{counted(total.predictions, 'prediction')} ({total.outcomes:,} with an outcome)"
            return chart.plot(f"Use by {self._unit}", f"{summary} and {counted(total.refused, 'refused row')}.")

    def metric(self, name: str, total: UseFigures, reported: Performance | None) -> Plot | None:
        def of(judged: Performance | None) -> Interval | None:
            return judged.well_founded(self._words.tree.focus).metrics.get(name) if judged else None

        overall, before, shown = of(total.performance), of(reported), metric_format(name)
        if overall is None:
            return None
        summary = f"{shown(overall.value)} in all" + (f", against {shown(before.value)} reported." if before else ".")
        estimates = self._of_outcomes(lambda figures: of(figures.performance))
        mark = ("reported", before.value) if before else None
        values = [min(max(each, metric_bounds(name)[0]), metric_bounds(name)[1]) for each in _span(estimates, mark)]
        axis = share_axis("", values, from_zero=False) if shown(1.0).endswith("%") else number_axis("", values)
        return self._plot(self._words.metric_titles[name], summary, axis, estimates, mark, shown)

    def metrics(self, total: UseFigures, reported: Performance | None) -> list[Plot]:
        kind = kind_of(self._words.schema)
        names = ("observed_to_expected", "sensitivity", *reversed(kind.headline_metrics))
        return [plot for name in names if (plot := self.metric(name, total, reported))]

    def rule_figure(self, total: RuleInUse) -> Plot | None:
        if total.observed is None:
            return None
        words, rule = self._words, total.rule
        measure = words.measure(words.followed(words.tree.rules[rule - 1].leaf))
        estimates = self._of_outcomes(lambda figures: figures.rules[rule].observed if rule in figures.rules else None)
        mark = None if total.signed is None else ("signed", total.signed)
        axis = (share_axis if measure.is_share else number_axis)("", _span(estimates, mark))
        summary = f"{measure.title}: {measure.shown(total.observed.value)} in all"
        summary += f", where {measure.shown(mark[1])} was signed." if mark else "."
        return self._plot(f"Rule {total.rule}'s {measure.noun}", summary, axis, estimates, mark, measure.shown)

    def rule_share(self, total: RuleInUse) -> Plot | None:
        if total.share is None or self._words.tree.leaves == 1:
            return None
        estimates = [_share(each, total.rule) if each else None for each in self._figures]
        mark = None if total.training_share is None else (self._words.in_evidence, total.training_share)
        summary = f"{percent(total.share)} in all" + (f", against {percent(mark[1])} {mark[0]}." if mark else ".")
        title = f"Rule {total.rule}'s share of patients"
        return self._plot(
            title, summary, share_axis("", _span(estimates, mark)), estimates, mark, percent, needs_outcomes=False
        )

    def _of_outcomes(self, figure: Callable[[UseFigures], Interval | None]) -> list[Interval | None]:
        """The first few outcomes of a period may all be bad news, and would be drawn as a spike."""
        periods = zip(self._figures, self._shares_in, strict=True)
        return [figure(each) if each and share_in >= LEAST_IN else None for each, share_in in periods]

    def _plot(
        self,
        title: str,
        summary: str,
        upright: Axis,
        estimates: Sequence[Interval | None],
        mark: tuple[str, float] | None,
        shown: Callable[[float], str],
        *,
        needs_outcomes: bool = True,
    ) -> Plot:
        places = range(len(estimates))
        values, lows, highs = (
            [math.nan if each is None or getattr(each, end) is None else getattr(each, end) for each in estimates]
            for end in ("value", "low", "high")
        )
        with Chart(self._across, upright, height=_HEIGHT, grid="y") as chart:
            if len(estimates) > _MOST_DOTS:
                chart.axes.fill_between(places, lows, highs, color=BLUE, alpha=0.18, linewidth=0)
                # A period between two gaps has no line to show it.
                is_gap = np.isnan([math.nan, *values, math.nan])
                dots: dict[str, Any] = {"markevery": is_gap[:-2] & is_gap[2:], "markersize": 4, "markeredgewidth": 0}
                chart.axes.plot(places, values, ".-", color=BLUE, linewidth=1, label=_IN_USE, **dots)
            else:
                chart.axes.vlines(places, lows, highs, color=BLUE, linewidth=1.2)
                chart.axes.plot(places, values, color=RULE, linewidth=1)
                early = {at for at in places if needs_outcomes and self._shares_in[at] < NEARLY_ALL_IN}
                points = [
                    Dot(at, each.value, f"{self._names[at]}: {shown(each.value)}" + f", {_DUE}" * (at in early))
                    for at, each in enumerate(estimates)
                    if each
                ]
                chart.dots([dot for dot in points if dot.x not in early], BLUE, _IN_USE)
                chart.dots([dot for dot in points if dot.x in early], RULE, _DUE)
            if mark:
                chart.axes.axhline(mark[1], color=INK, linestyle="--", linewidth=1.2, label=mark[0], clip_on=False)
            lacks_some = needs_outcomes and min(self._shares_in) < LEAST_IN
            notes = [f"A {self._unit} with under half of its outcomes in is not drawn."] * lacks_some
            return chart.plot(title, summary, notes=notes + upright.note_on(filter(None, estimates)))


def _share(figures: UseFigures, rule: int) -> Interval | None:
    used, ruled = figures.rules.get(rule), figures.predictions - figures.without_rule
    return wilson((used.share or 0.0) if used else 0.0, ruled) if ruled else None


def _span(estimates: Sequence[Interval | None], mark: tuple[str, float] | None) -> list[float]:
    return [*worth_showing([each for each in estimates if each]), *([mark[1]] if mark else [])] or [0.0]
