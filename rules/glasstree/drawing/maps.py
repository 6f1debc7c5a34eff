"""The tree's rectangles over two numeric features, or its steps along one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glasstree.audiences import Audience, tree_for
from glasstree.drawing.axes import Axis, number_axis, share_axis, worth_showing
from glasstree.drawing.cards import Cards
from glasstree.drawing.charts import LINE, TEXT, Chart, Dot, Plot
from glasstree.drawing.palette import BLUE, GRID, INK, MUTED, OTHER_CLASSES, PAPER, shade, share_of_range, tint
from glasstree.drawing.slices import Region, map_axes, regions, typical_values
from glasstree.drawing.text_fitting import width_of
from glasstree.errors import InputError
from glasstree.explaining.evidence import few_rows, is_thin
from glasstree.judging.rule_figures import rule_evidence
from glasstree.tables import parse_row
from glasstree.tree import Tree
from glasstree.tree.conditions import Condition, Range
from glasstree.tree.intervals import Interval
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import Level, NumericFeature, Unseen, Value
from glasstree.wording import counted, joined, percent, quoted

_Span: TypeAlias = tuple[float, float]

_LABEL = TEXT - 1
_HATCH_SPACING = 12
_MOST_NAMES = 12
_LONGEST_TAIL = 2

# As shares of an axis: the space before the strip for missing values, and the end of that strip.
_STRIP_START, _STRIP_END = 0.06, 0.26


def regions_plot(
    tree: Tree,
    x: str | None = None,
    y: str | None = None,
    held: Mapping[str, object] | None = None,
    *,
    audience: Audience = "internal",
) -> Plot:
    """With no axis named, those of `map_axes`. `held` is read as a patient's row is, over `typical_values`."""
    tree = tree_for(tree, audience)
    axes = _checked([name for name in (x, y) if name is not None] or map_axes(tree), tree)
    cards = Cards(tree)
    words = cards.words
    cells = {name: value.value if isinstance(value, Unseen) else value for name, value in (held or {}).items()}
    given = parse_row(tree.schema, cells)
    values = {name: given.get(name, usual) for name, usual in typical_values(tree, axes).items() if name not in axes}
    found = list(regions(tree, axes, values))
    scales = [_FeatureAxis.of(cards, name) for name in axes]

    varied = joined([words.title(name) for name in axes])
    holding = _holding(cards, values, given)
    reached = sum(region.leaf is not None for region in found)
    summary = f"How the prediction changes with {varied}. It shows {reached:,} of {counted(tree.leaves, 'rule')}."
    if len(axes) == 1 and (not cards.colours or (tree.focus is not None and _shows_risks(tree))):
        heading = f"Predicted {words.score_name(tree.focus)}, by {varied}"
        return _steps(cards, scales[0], found, summary, heading, holding)
    return _rectangles(cards, scales, found, summary, f"Predicted {words.subject_title}, by {varied}", holding)


def _holding(cards: Cards, values: Mapping[str, Value], given: Mapping[str, Value]) -> str:
    """What the other features are held at, and which of those values the reader did not choose."""
    if not values:
        return ""
    words = cards.words
    stated = "; ".join(f"{words.name(name)} is {words.value(name, value)}" for name, value in values.items())
    made_up = [words.name(name) for name in values if name not in given]
    which = "" if len(made_up) == len(values) else f" for {joined(made_up)}" if made_up else ""
    source = f" The values{which} are made up." if len(made_up) > 1 else f" The value{which} is made up."
    return f"Held fixed: {stated}.{source * bool(made_up)}"


def _checked(axes: Sequence[str], tree: Tree) -> Sequence[str]:
    numeric = [feature.name for feature in tree.schema.features if isinstance(feature, NumericFeature)]
    if not numeric:
        raise InputError("A map needs a numeric feature, and this model has none.")
    choice = joined([*map(quoted, numeric[:_MOST_NAMES]), *["another"] * (len(numeric) > _MOST_NAMES)], "or")
    if not axes:
        raise InputError(f"The tree asks about no numeric feature, so name an axis: {choice}.")
    for name in axes:
        if name not in numeric:
            raise InputError(f"{quoted(name)} is not a numeric feature of this model. Choose {choice}.", column=name)
    if len(set(axes)) < len(axes):
        raise InputError(f"`x` and `y` are both {quoted(axes[0])}. Choose two features, or leave `y` out.")
    return axes


class _FeatureAxis(NamedTuple):
    """A feature's numbers run from 0 to 1 on the axis, and a strip for its gaps follows."""

    numbers: Axis
    has_strip: bool

    @classmethod
    def of(cls, cards: Cards, name: str) -> "_FeatureAxis":
        feature = cards.tree.schema[name]
        assert isinstance(feature, NumericFeature)
        low, high = feature.lowest, feature.highest
        asked = (way.condition for split in cards.tree.splits if split.feature == name for way in (split.yes, split.no))
        if thresholds := [end for each in asked if isinstance(each, Range) for end in each.ends.values()]:
            # Nothing changes past the outermost thresholds, so a long tail must not squeeze them together.
            first, last = min(thresholds), max(thresholds)
            low = max(low, first - _LONGEST_TAIL * (feature.highest - first))
            high = min(high, last + _LONGEST_TAIL * (last - feature.lowest)) if last > feature.lowest else high
        numbers = number_axis(cards.words.axis_title(name), [low, high, *thresholds], whole=feature.decimals == 0)
        # A rule for the lowest value alone still needs some width: that of any other whole number.
        if numbers.low in thresholds:
            numbers = numbers._replace(
                low=numbers.low - max(numbers.high / 20 - numbers.low / 20, feature.decimals == 0)
            )
        return cls(numbers, feature.has_gaps)

    @property
    def axis(self) -> Axis:
        ticks = [(self.numbers.share(value), label) for value, label in self.numbers.ticks]
        strip = [(1 + (_STRIP_START + _STRIP_END) / 2, "missing")] * self.has_strip
        # The last number would run into that word.
        ticks = ticks[:-1] if strip and len(ticks) > 2 and len(ticks[-1][1]) > 4 else ticks
        return Axis(self.numbers.title, 0, 1 + _STRIP_END * self.has_strip, ticks + strip)

    def spans(self, condition: Condition) -> Iterator[_Span]:
        if isinstance(condition, Range):
            start = 0.0 if condition.lower is None else self.numbers.share(condition.lower)
            yield start, 1.0 if condition.upper is None else self.numbers.share(condition.upper)
        if condition.missing and self.has_strip:
            yield 1 + _STRIP_START, 1 + _STRIP_END


class _Tile(NamedTuple):
    across: _Span
    up: _Span
    leaf: Leaf | None


def _rectangles(
    cards: Cards, scales: Sequence[_FeatureAxis], found: Sequence[Region], summary: str, heading: str, holding: str
) -> Plot:
    tree, is_flat = cards.tree, len(scales) == 1
    tiles = [
        _Tile(across, up, leaf)
        for conditions, leaf in found
        for across, up in product(
            scales[0].spans(conditions[0]), [(0, 1)] if is_flat else scales[1].spans(conditions[1])
        )
    ]
    borders = list(_borders(tiles)) if cards.colours else []
    # Shades of several colours look alike, so only two classes are shaded.
    is_shaded = len(cards.colours) == 2 and _shows_risks(tree)
    darker = "A darker rule has more of its class. " * is_shaded if cards.colours else "A darker rule predicts more. "
    thin = [tile for tile in tiles if tile.leaf and _is_thin(cards, tile.leaf)]
    notes = [
        holding,
        f"A striped rule has {few_rows(cards.words)}." * bool(thin),
        f"{darker}A value on a line belongs to {_side_of_a_line(found)}, and outer regions go on past the axes.",
    ]
    upright = Axis("", 0, 1, []) if is_flat else scales[1].axis
    with Chart(scales[0].axis, upright, height=100 if is_flat else 380, grid="") as chart:
        _key_of_classes(chart, cards, {tile.leaf.prediction for tile in tiles if tile.leaf})
        for tile in tiles:
            fill = _fill(cards, tile.leaf, is_shaded)
            chart.box(tile.across, tile.up, facecolor=fill, edgecolor=PAPER, linewidth=1, url=_tip(cards, tile.leaf))
            _label(chart, tile, _labels(cards, tile.leaf))
        if any(tile.leaf is None for tile in tiles):
            chart.swatch("no rule applies", GRID)
        if borders:
            cutoff = tree.voting.cutoff if is_shaded else None
            _segments(
                chart, borders, color=INK, linewidth=2, label=_cutoff_name(cutoff) if cutoff else "the class changes"
            )
        _hatch(chart, thin)
        return chart.plot("Map", summary, heading=heading, notes=notes)


def _side_of_a_line(found: Sequence[Region]) -> str:
    """A tree that was imported or edited may ask "below" as well as "at most"."""
    ends = {end for conditions, _ in found for each in conditions if isinstance(each, Range) for end in each.ends}
    if ends.isdisjoint(("below", "at_least")):
        return "the lower side"
    return "the upper side" if ends.isdisjoint(("at_most", "above")) else "the side whose rule takes it"


def _key_of_classes(chart: Chart, cards: Cards, shown: set[Level]) -> None:
    for level, colour in zip(cards.tree.estimates.labels, cards.colours, strict=True):
        if level in shown:
            chart.swatch("another class" if colour == OTHER_CLASSES else cards.words.heading(level), tint(colour, 0.55))


def _fill(cards: Cards, leaf: Leaf | None, is_shaded: bool) -> str:
    if leaf is None:
        return GRID
    if not cards.colours:
        return shade(BLUE, 0.1 + 0.9 * share_of_range(cards.words.estimated(leaf, 0), *cards.means))
    colour = cards.leaf_colours(leaf)[1]
    if not is_shaded:
        return tint(colour, 0.55)
    share = share_of_range(cards.words.estimated(leaf, 0), *cards.means)
    return tint(colour, 0.3 + 0.35 * (1 - share if cards.tree.estimates.output(leaf.prediction) else share))


def _borders(tiles: Sequence[_Tile]) -> Iterator[tuple[_Span, _Span]]:
    """Where tiles of different classes meet: each line's ends across, and its ends up."""
    for way in (0, 1):
        sides = [((each.across, each.up)[way], (each.up, each.across)[way], each.leaf) for each in tiles]
        starting = defaultdict(list)
        for (start, _), along, leaf in sides:
            starting[start].append((along, leaf))
        for (_, end), along, leaf in sides:
            for beside, other in starting[end]:
                shared = max(along[0], beside[0]), min(along[1], beside[1])
                if leaf and other and leaf.prediction != other.prediction and shared[0] < shared[1]:
                    yield (shared, (end, end)) if way else ((end, end), shared)


def _hatch(chart: Chart, tiles: Sequence[_Tile]) -> None:
    """Stripes as plain lines, since an SVG pattern needs an id."""
    pixels = np.array([chart.width / chart.x.high, chart.height / (chart.y.high - chart.y.low)])
    stripes = []
    for (left, right), (bottom, top), _ in tiles:
        wide, high = pixels * (right - left, top - bottom)
        for start in np.arange(-high, wide, _HATCH_SPACING)[1:]:
            ends = np.clip([start, start + high], 0, wide)
            stripes.append((tuple(left + ends / pixels[0]), tuple(bottom + (ends - start) / pixels[1])))
    _segments(chart, stripes, color=PAPER, linewidth=1.2, zorder=1.5)


def _segments(chart: Chart, segments: Sequence[tuple[_Span, _Span]], **look: Any) -> None:
    """As one line with breaks in it."""
    across, up = ([end for segment in segments for end in (*segment[way], np.nan)] for way in (0, 1))
    chart.axes.plot(across, up, **look)


def _is_thin(cards: Cards, leaf: Leaf) -> bool:
    return cards.with_counts and is_thin(cards.words.tree, leaf)


def _cutoff_name(cutoff: float) -> str:
    return f"the cut-off, {percent(cutoff, beside=cutoff)}"


def _shows_risks(tree: Tree) -> bool:
    return not tree.is_external and bool(tree.estimates.is_known[tree.is_leaf].all())


def _labels(cards: Cards, leaf: Leaf | None) -> list[list[str]]:
    """The fullest first. The answer is kept longer than the rule's number."""
    if leaf is None:
        return [["no rule"]]
    card = cards.card(leaf)
    brief = [[card.caption, card.heading], [f"{card.caption}: {card.heading}"], [card.heading], [card.caption]]
    return [[card.caption, card.heading, *card.details[:1]], *brief, [f"#{leaf.rule_id}"]]


def _label(chart: Chart, tile: _Tile, choices: list[list[str]]) -> None:
    (left, right), (lower, upper) = tile.across, tile.up
    wide = chart.width * (chart.x.share(right) - chart.x.share(left))
    high = chart.height * (chart.y.share(upper) - chart.y.share(lower))
    for lines in choices:
        if width_of(lines, _LABEL) <= wide - 2 and LINE * len(lines) <= high + 3:
            chart.write((left + right) / 2, (lower + upper) / 2, lines, size=_LABEL)
            return


def _tip(cards: Cards, leaf: Leaf | None) -> str:
    if leaf is None:
        return "No rule applies."
    rule = cards.words.rule(cards.tree.rules[leaf.rule_id - 1], most=6)
    rows = "; ".join(cards.card(leaf).details)
    return f"Rule {leaf.rule_id}. {rule}" + f" ({rows})" * bool(rows)


def _steps(
    cards: Cards, scale: _FeatureAxis, found: Sequence[Region], summary: str, heading: str, holding: str
) -> Plot:
    tree, words = cards.tree, cards.words
    evidence = rule_evidence(tree)

    def estimate_at(leaf: Leaf) -> Interval:
        trained = evidence[leaf.rule_id - 1].train if cards.with_counts else None
        return trained or Interval(words.estimated(leaf, words.followed(leaf)), None, None)

    spans = ((span, leaf) for (condition,), leaf in found if leaf for span in scale.spans(condition))
    steps = [(span, leaf, estimate_at(leaf)) for span, leaf in sorted(spans, key=lambda step: step[0])]
    dots = {
        (scale.numbers.share(end), leaf.id)
        for (condition,), leaf in found
        if leaf and isinstance(condition, Range)
        for end in (condition.at_least, condition.at_most)
        if end is not None
    }
    measure, cutoff = words.measure(), tree.voting.cutoff
    shown = [*worth_showing([estimate for _, _, estimate in steps]), cutoff]
    upright = (share_axis if measure.is_share else number_axis)(measure.title, shown)
    band = "Bands are 95% intervals from the training rows. " * (cards.with_counts and tree.train is not None)
    blank = " Where there is no step, no rule applies." * any(region.leaf is None for region in found)
    notes = [holding, f"{band}A dot marks the step that a threshold belongs to.{blank}"]
    notes += upright.note_on(estimate for _, _, estimate in steps)
    with Chart(scale.axis, upright, height=300) as chart:
        for (start, end), leaf, estimate in steps:
            colour, value = cards.leaf_colours(leaf)[1], estimate.value
            if estimate.low is not None and estimate.high is not None:
                chart.box((start, end), (estimate.low, estimate.high), facecolor=colour, alpha=0.18)
            chart.axes.plot(
                [start, end],
                [value, value],
                ":" if _is_thin(cards, leaf) else "-",
                color=colour,
                linewidth=3,
                url=_tip(cards, leaf),
            )
            chart.dots([Dot(at, value, _tip(cards, leaf)) for at in (start, end) if (at, leaf.id) in dots], colour)
            figure = words.score(value, words.followed(leaf), beside=[cutoff])
            for label in (f"Rule {leaf.rule_id}: {figure}", figure):
                if width_of([label], _LABEL) <= chart.width * (end - start) / chart.x.high:
                    rise = 12 if upright.share(value) < 0.92 else -12
                    chart.write((start + end) / 2, value, [label], shift=(0, rise), size=_LABEL)
                    break
        _key_of_classes(chart, cards, {leaf.prediction for _, leaf, _ in steps})
        if cutoff:
            chart.axes.axhline(cutoff, color=INK, linewidth=1.2, linestyle="--", label=_cutoff_name(cutoff))
        if any(_is_thin(cards, leaf) for _, leaf, _ in steps):
            chart.axes.plot([], [], ":", color=MUTED, linewidth=3, label=few_rows(cards.words))
        return chart.plot("Step curve", summary, heading=heading, notes=notes)
