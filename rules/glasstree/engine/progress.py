"""How slow work says how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

# Is told the share of the work that is done, and may raise to cancel it.
Progress: TypeAlias = Callable[[float], None]


def unreported(done: float) -> None:
    pass


def part_of(step: Progress, start: float, end: float) -> Progress:
    """For a piece of the work, which takes it from one share to another."""
    return lambda done: step(min(start + (end - start) * done, end))
