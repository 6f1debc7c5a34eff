"""95% intervals from summary figures."""

import math
from dataclasses import dataclass
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)

# Student's 97.5% points for 1 to 4 degrees of freedom, where the series below is not yet accurate.
_FIRST_T = (12.706204736, 4.302652730, 3.182446305, 2.776445105)
# Abramowitz and Stegun 26.7.5: the coefficients of 1/df, 1/df², ...
_T_SERIES = (
    (Z**3 + Z) / 4,
    (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
    (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
    (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
)


@dataclass(frozen=True, slots=True)
class Interval:
    """A figure and its 95% interval. The ends are None where too few rows allow one."""

    value: float
    low: float | None
    high: float | None


def wilson(share: float, rows: float) -> Interval:
    """Wilson's score interval for a share of `rows`, which need not be whole but must be above zero."""
    pull = Z * Z / rows
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * max(share * (1 - share), 0.0) + pull * pull / 4) / (1 + pull)
    return Interval(share, 0.0 if share <= 0 else centre - half, 1.0 if share >= 1 else centre + half)


def rows_behind(share: Interval) -> float:
    """How many plain rows give a share this interval of Wilson's. With weights or groups, fewer than there were.

    Cross-validation may have widened one end, so the surer end is taken.
    """
    ends = [end for end in (share.low, share.high) if end is not None and abs(end - share.value) > 1e-12]
    return max((Z * Z * end * (1 - end) / (end - share.value) ** 2 for end in ends), default=0.0) or 1.0


def mean_interval(mean: float, spread: float, rows: float) -> Interval:
    """Student's interval for a mean. `spread` is the standard deviation that divides by `rows`, as a tally's does."""
    if rows < 2:
        return Interval(mean, None, None)
    half = student(round(rows) - 1) * spread / math.sqrt(rows - 1)
    return Interval(mean, mean - half, mean + half)


def student(degrees: int) -> float:
    """The 97.5% point of Student's t."""
    if degrees <= len(_FIRST_T):
        return _FIRST_T[degrees - 1]
    return Z + sum(term / degrees**power for power, term in enumerate(_T_SERIES, 1))


def differ(first: Interval, second: Interval) -> bool:
    """Whether the interval for the difference of two independent figures leaves out zero, by Newcombe's method."""
    return distance(first, second) > 1


def distance(first: Interval, second: Interval) -> float:
    """Their difference, in units of its interval's reach towards zero. It is 0 where either has no interval."""
    lower, upper = sorted((first, second), key=lambda estimate: estimate.value)
    if upper.low is None or lower.high is None or upper.value == lower.value:
        return 0.0
    reach = math.hypot(upper.value - upper.low, lower.high - lower.value)
    return (upper.value - lower.value) / reach if reach else math.inf
