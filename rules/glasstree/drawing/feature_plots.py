"""Plots of what features do: in the whole tree, for one patient, and at one node."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from glasstree.drawing.axes import Axis, number_axis, share_axis
from glasstree.drawing.charts import TEXT, Chart, Dot, Plot
from glasstree.drawing.palette import BLUE, INK, MUTED, PAPER, RULE, VERMILION, tint
from glasstree.drawing.text_fitting import text_width
from glasstree.explaining.parts import Contributions
from glasstree.outcomes import wording_of
from glasstree.tree import Tree
from glasstree.tree.candidates import Contest
from glasstree.tree.conditions import Range
from glasstree.wording import counted, percent, rounded

_MOST_BARS = 12
_ROW = 28
_MOST_CUTS = 2000


def importances_plot(tree: Tree) -> Plot | None:
    """None where no question removes any impurity."""
    words = wording_of(tree)
    shares = {words.title(name): share for name, share in tree.importances.items() if share > 0}
    if not shares:
        return None
    bars = _largest(shares)
    first, most = bars[0]
    asked = f"{len(tree.used_features):,} of {counted(len(tree.schema.features), 'feature')}"
    with _bar_chart(share_axis("Share of the impurity removed", [share for _, share in bars]), bars) as chart:
        for row, (_, share) in enumerate(bars):
            _bar(chart, row, 0, share, BLUE, percent(share))
        return chart.plot("Importances", f"The tree asks about {asked}; {first} does {percent(most)} of the work.")


def contributions_plot(tree: Tree, contributions: Contributions) -> Plot:
    """A waterfall from the average training row to this one."""
    words = wording_of(tree)
    effects = {words.title(name): effect for name, effect in contributions.features.items() if effect}
    unasked = {words.title(name) for name in contributions.unasked}
    bars = _largest(effects)
    totals = list(accumulate((effect for _, effect in bars), initial=contributions.baseline))
    of = tree.estimates.output(contributions.of)
    measure, subject, shown = words.measure(of), words.score_name(of), words.score
    axis = (
        share_axis(measure.title, totals, from_zero=False) if measure.is_share else number_axis(measure.title, totals)
    )

    notes = ["A pale bar is a feature that this path never asks about."] * any(name in unasked for name, _ in bars)
    # Sums of effects can stray just past 0 or 1.
    ends = [round(total, 12) if measure.is_share else total for total in (totals[0], totals[-1])]
    moved = f"; {bars[0][0]} moves it most" if bars else ""
    summary = (
        f"For the average {words.row_noun} the {subject} is {shown(ends[0])}, and for this one {shown(ends[1])}{moved}."
    )
    with _bar_chart(axis, [("Average row", 0), *bars, ("This row", 0)]) as chart:
        chart.swatch("raises it", VERMILION)
        chart.swatch("lowers it", BLUE)
        chart.axes.vlines(totals, range(len(totals)), range(1, len(totals) + 1), RULE, linewidth=1, zorder=0.9)
        for row, ((name, effect), (start, end)) in enumerate(zip(bars, pairwise(totals), strict=True), 1):
            size = rounded(abs(effect) * words.effect_factor, 3 - measure.is_share) + words.effect_unit
            colour = tint(VERMILION if effect > 0 else BLUE, 0.45 if name in unasked else 1)
            _bar(chart, row, start, end, colour, ("+" if effect > 0 else "\N{MINUS SIGN}") + size)
        for row, total in zip((0, len(totals)), ends, strict=True):
            _bar(chart, row, total, total, INK, shown(total))
        return chart.plot("Contributions", summary, notes=notes)


def cuts_plot(tree: Tree, contest: Contest) -> Plot:
    """The gain of every cut of one feature: a curve over its thresholds, or bars for its best sets of categories."""
    words = wording_of(tree)
    if not contest.candidates:
        with _bar_chart(number_axis("Gain", [0, 1]), []) as chart:
            return chart.plot("Cuts", "No cut is allowed here.")
    best = contest.candidates[0]
    title = f"Cuts of {words.title(best.feature)}"
    summary = (
        f"Of {counted(len(contest.candidates), 'cut')}, the best has a gain of {rounded(best.gain)}: "
        f"{words.condition(best.yes.condition, most=6)}. {contest.note or ''}"
    ).rstrip()
    # Gaps are tried on both sides of a threshold. The curve shows the better way, which comes first.
    gains: dict[float, float] = {}
    for cut in contest.candidates:
        if isinstance(cut.yes.condition, Range) and cut.yes.condition.at_most is not None:
            gains.setdefault(cut.yes.condition.at_most, cut.gain)
    if not gains:
        bars = [(words.predicate(cut.yes.condition, most=3), cut.gain) for cut in contest.candidates[:_MOST_BARS]]
        with _bar_chart(number_axis("Gain", [0, best.gain]), bars) as chart:
            for row, (_, gain) in enumerate(bars):
                _bar(chart, row, 0, gain, BLUE, rounded(gain))
            return chart.plot(title, summary)
    peak = next(iter(gains.items()))
    curve = sorted({peak, *sorted(gains.items())[:: 1 + len(gains) // _MOST_CUTS]})
    with Chart(number_axis(words.axis_title(best.feature), gains), number_axis("Gain", [0, best.gain])) as chart:
        chart.axes.plot(*zip(*curve, strict=True), color=BLUE)
        chart.dots([Dot(*peak, size=11)], VERMILION)
        return chart.plot(title, summary)


def _largest(amounts: dict[str, float]) -> list[tuple[str, float]]:
    """The first ones, and the sum of the rest."""
    bars = list(amounts.items())
    if len(bars) <= _MOST_BARS:
        return bars
    rest = bars[_MOST_BARS - 1 :]
    return [*bars[: _MOST_BARS - 1], (counted(len(rest), "other"), sum(amount for _, amount in rest))]


def _bar_chart(axis: Axis, bars: Sequence[tuple[str, float]]) -> Chart:
    rows = Axis("", len(bars) - 0.4, -0.6, [(row, name) for row, (name, _) in enumerate(bars)])
    return Chart(axis, rows, height=_ROW * (len(bars) + 0.2), grid="x")


def _bar(chart: Chart, row: int, start: float, end: float, colour: str, label: str) -> None:
    """Its label goes after it, or else before it, or else on it."""
    low, high = sorted((start, end))
    chart.box((low, high), (row - 0.32, row + 0.32), facecolor=colour, edgecolor=colour, linewidth=2)
    room = (text_width(label, TEXT) + 6) / chart.width
    if chart.x.share(high) + room <= 1.03:
        chart.write(high, row, [label], shift=(5, 0), ha="left", color=MUTED)
    elif chart.x.share(low) >= room:
        chart.write(low, row, [label], shift=(-5, 0), ha="right", color=MUTED)
    else:
        chart.write(high, row, [label], shift=(-6, 0), ha="right", bbox={"color": PAPER, "pad": 2})
