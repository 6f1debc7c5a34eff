"""Calibration and cut-offs: how well a tree's scores rank rows, and how true they are."""

from dataclasses import dataclass

from glasstree.tree.intervals import Interval


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    """Rules with like predictions: what they said, and what happened."""

    rows: int
    predicted: float
    observed: Interval


@dataclass(frozen=True, slots=True)
class Cutoff:
    """Flagging every row whose risk is at least `cutoff`."""

    cutoff: float
    flagged: int
    sensitivity: Interval | None
    specificity: Interval | None
    ppv: Interval | None
    npv: Interval | None
    in_use: bool  # it flags the same rules as the model does


@dataclass(frozen=True, slots=True)
class SurvivalCurve:
    """The share of a rule's rows that have not had the event, at each of the target's `times`."""

    rule: int
    survival: tuple[float, ...]
    at_risk: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Curves:
    calibration: tuple[CalibrationBin, ...]
    cutoffs: tuple[Cutoff, ...]
