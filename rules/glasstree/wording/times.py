"""A length of follow-up in words."""

import re

from glasstree.wording.numbers import shortened

# Whole words of a name such as followup_days or survMonths.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNITS = frozenset(("minutes", "hours", "days", "weeks", "months", "years"))


def unit_in_name(name: str) -> str:
    """As it follows a number: " days", or nothing."""
    units = _UNITS.intersection(word.lower() for word in _WORD.findall(name))
    return f" {min(units)}" if len(units) == 1 else ""


def duration(time: float, unit: str) -> str:
    """5 years; 1 year; 1825. `unit` has its leading space."""
    return shortened(time) + (unit.removesuffix("s") if time == 1 else unit)


def moment(time: float, unit: str) -> str:
    """After "by": 5 years; time 1825."""
    return duration(time, unit) if unit else f"time {shortened(time)}"
