"""Numbers for readers. None is ever rounded onto or across a threshold that it is compared with."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

# By significant digits. Halves go up, as they do on paper: 5 of 8 is 63%.
_ROUNDINGS = [Context(digits, ROUND_HALF_UP) for digits in range(1, 17)]

# A value with no more digits than this was probably typed or measured that way, so it is shown whole.
TYPED_DIGITS = 7
SHORT_DIGITS = 4
_SMALLEST_WRITTEN_OUT = 1e-7


def exact(number: float) -> str:
    """The shortest text that reads back as this very number: 3.21, 40, 0.00002, 1.5e-12."""
    if isinstance(number, int):
        return str(number)
    text = repr(float(number) + 0.0)  # adding zero drops the sign of -0.0
    if "e" not in text:
        return text.removesuffix(".0")
    if _SMALLEST_WRITTEN_OUT <= abs(number) < 1:
        return f"{Decimal(text):f}"
    return text.replace("e+", "e").replace("e-0", "e-")


def rounded(number: float, digits: int = 3, *, beside: Iterable[float | None] = ()) -> str:
    """To `digits` significant digits, or as many more as keep it on its own side of each number in `beside`."""
    return exact(round_beside(number, digits, beside))


def shortened(value: float, *, beside: Iterable[float | None] = ()) -> str:
    """A patient's value: as it was given, unless it is as long as 58.76522929500342, which is "about 58.77"."""
    if float(f"{value:.{TYPED_DIGITS}g}") == value:
        return exact(value)
    return approximately(round_beside(value, SHORT_DIGITS, beside), value)


def approximately(shown: float, number: float) -> str:
    return exact(shown) if shown == number else f"about {exact(shown)}"


def round_beside(number: float, digits: int, marks: Iterable[float | None]) -> float:
    if not math.isfinite(number):
        return number
    if abs(number) < 1e15:  # 12345 is no harder to read than 12300
        digits = max(digits, len(str(int(abs(number)))))
    written, marks = repr(float(number)), [mark for mark in marks if mark is not None]
    for context in _ROUNDINGS[digits - 1 :]:
        near = float(context.create_decimal(written))
        low, high = (near, number) if near < number else (number, near)
        if near == number or (math.isfinite(near) and not [mark for mark in marks if low <= mark <= high]):
            return near
    return number


def percent(share: float, *, beside: float | None = None) -> str:
    """93%, 8.1%, 0.04%, 99.7%: never 0% or 100% unless it is, and never on the wrong side of the cut-off `beside`."""
    marks = (100.0, None if beside is None else _hundredfold(beside))
    return f"{rounded(_hundredfold(share), 2 if abs(share) >= 0.001 else 1, beside=marks)}%"


def fine_percent(share: float, digits: int = 2) -> str:
    """Near 100% it is the shortfall that matters, so a share gets another digit: 93%, 98.9%, 99.2%, 99.96%."""
    digits = max(digits, 3) if share >= 0.95 else digits if abs(share) >= 0.001 else 1
    return f"{rounded(_hundredfold(share), digits, beside=[100.0])}%"


def aligned(changes: Sequence[float]) -> list[str]:
    """Signed, with the same decimal places: enough to give the largest three digits."""
    largest = max(map(abs, changes))
    if not 1e-4 <= largest < 1e15:
        return [f"{change:+.3g}" for change in changes]
    places = max(0, 2 - math.floor(math.log10(largest)))
    return [f"{change:+.{places}f}" for change in changes]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """1 row, 14,358 rows."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _hundredfold(share: float) -> float:
    # Twelve digits take out the noise of the product, as the vote's own tolerance does: 0.07 * 100 is not 7.
    return float(f"{share * 100:.12g}")
