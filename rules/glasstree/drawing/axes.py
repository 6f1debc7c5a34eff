"""What an axis must show. matplotlib chooses its round numbers."""

import math
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

from glasstree.drawing.palette import share_of_range
from glasstree.drawing.text_fitting import width_of
from glasstree.tree.intervals import Interval
from glasstree.wording import exact

# Past this, matplotlib's own sums overflow.
_LARGEST = 1e300
# The room that ticks have, and the least space between two, in heights of their text.
_LENGTH, _GAP = 26, 0.8


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def share(self, value: float) -> float:
        """How far along a value lies. One beyond an end is put at that end."""
        return share_of_range(value, self.low, self.high)

    def note_on(self, estimates: Iterable[Interval]) -> list[str]:
        """Empty unless it cuts an interval off."""
        ends = (end for each in estimates for end in (each.low, each.high) if end is not None)
        return ["An interval at the edge may go on past it."] * any(not self.low <= end <= self.high for end in ends)


def number_axis(title: str, values: Iterable[float | None], *, whole: bool = False) -> Axis:
    """From a round number at or below the values to one at or above them."""
    known = [min(max(value, -_LARGEST), _LARGEST) for value in values if value is not None and math.isfinite(value)]
    low, high = min(known, default=0.0), max(known, default=0.0)
    if math.isclose(low, high, rel_tol=1e-12, abs_tol=1 / _LARGEST):
        margin = abs(low) / 10 if abs(low) > 1 / _LARGEST else 1
        low, high = low - margin, high + margin
    for steps in (7, 4, 2):
        ticks = [(place, _number(place)) for place in _round_numbers(low, high, steps, whole)]
        if len(ticks) <= _most_ticks([label for _, label in ticks]):
            break
    return Axis(title, ticks[0][0], ticks[-1][0], ticks)


def share_axis(title: str, values: Iterable[float | None] = (1.0,), *, from_zero: bool = True) -> Axis:
    shares = [min(max(value, 0.0), 1.0) for value in values if value is not None]
    if from_zero or math.isclose(min(shares), max(shares), abs_tol=1e-9):
        shares += [0.0, max(shares, default=0.0) or 1.0]
    axis = number_axis(title, shares)
    return axis._replace(ticks=[(share, f"{exact(round(share * 100, 10))}%") for share, _ in axis.ticks])


def doubling_axis(title: str, most: int) -> Axis:
    """For counts from 1 up. Values are placed by their logarithm to base 2."""
    top = math.ceil(math.log2(most))
    return named_axis(title, [f"{2**power:,}" for power in range(top + 1)])._replace(low=0, high=top)


def named_axis(title: str, names: Sequence[str]) -> Axis:
    """An axis across, with the names at 0, 1, 2 and so on, such as months. As many are written as fit."""
    stride = math.ceil(len(names) / _most_ticks(names)) or 1
    return Axis(title, -0.5, max(len(names), 1) - 0.5, list(enumerate(names))[::stride])


def worth_showing(estimates: Sequence[Interval]) -> list[float]:
    """Every value, and the ends of intervals, but for those so far out that they would squeeze the rest together."""
    values = [each.value for each in estimates]
    spans = [(each.low, each.high) for each in estimates if each.low is not None and each.high is not None]
    if not spans:
        return values
    least, most = min(values), max(values)
    reach = max((most - least) / 2, median_low(high - low for low, high in spans))
    return values + [end for span in spans for end in span if least - reach <= end <= most + reach]


def _round_numbers(low: float, high: float, steps: int, whole: bool) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    # It takes any range under 1e-13 for none, so it is given one near 1. A whole number needs no such help.
    unit = min(10.0 ** math.floor(math.log10(high - low)), 1.0)
    locator = MaxNLocator(steps, steps=[1, 2, 5, 10], integer=whole and unit == 1)
    return [
        round(float(place) * unit, 2 - round(math.log10(unit))) + 0.0
        for place in locator.tick_values(low / unit, high / unit)
    ]


def _most_ticks(labels: Sequence[str]) -> int:
    return 1 + int(_LENGTH / (width_of(labels, 1) + _GAP))


def _number(value: float) -> str:
    return exact(value) if not value or 1e-4 <= abs(value) < 1e9 else f"{value:.15g}".replace("e+", "e")
