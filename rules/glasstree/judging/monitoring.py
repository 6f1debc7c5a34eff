"""Live use period by period, with its findings, and as JSON for each audience."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated, NamedTuple, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.judging.documents import (
    FindingJson,
    PerformanceJson,
    Plain,
    SubgroupLevelJson,
    findings_json,
    performance_json,
    plain_records,
)
from glasstree.judging.harm import Finding, worst_first
from glasstree.judging.live_findings import Alarm, standing
from glasstree.judging.live_use import Cause, InputState, RuleInUse, UseFigures
from glasstree.tree import Tree
from glasstree.tree.curves import CalibrationBin
from glasstree.tree.schema import FEWEST_ROWS_SHOWN

Key = TypeVar("Key")


class Span(NamedTuple):
    start: date
    until: date  # not included
    figures: UseFigures
    is_complete: bool = False  # it is over, and the dates asked for do not cut it short


@dataclass(frozen=True, slots=True)
class Monitoring:
    periods: Sequence[Span]  # those with any use, in order
    total: Span | None
    alarms: Sequence[Alarm]  # of all the model's use, whatever the periods

    def alarms_in(self, span: Span) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.since < span.until and span.start < alarm.until]

    def warnings_in(self, span: Span) -> tuple[Finding, ...]:
        return worst_first(alarm.finding for alarm in self.alarms_in(span) if alarm.finding.severity != "note")

    @property
    def findings(self) -> tuple[Finding, ...]:
        return standing(self.alarms_in(self.total)) if self.total else ()


class RefusalsJson(TypedDict):
    cause: Cause
    feature: str | None
    rows: int


class OddInputsJson(TypedDict):
    feature: str
    state: InputState
    rows: int


class LiveDriftJson(TypedDict):
    moved: Annotated[float | None, Field(description="The share that would have to change rule to match training.")]
    drifted: Annotated[bool, Field(description="Whether a finding on a rule's share covers this period.")]


class LiveSubgroupJson(SubgroupLevelJson):
    predictions: int
    outcomes: int
    metrics: PerformanceJson | None


class PeriodJson(TypedDict):
    """Under `audience=external` a count is rounded down to a multiple of 5, and is null under 5."""

    start: str
    until: Annotated[str, Field(description="The day after its last.")]
    predictions: int | None
    refused: int | None
    refusals: list[RefusalsJson]
    rules: Annotated[dict[str, int], Field(description="Predictions by rule. 0 is for no single rule.")]
    drift: LiveDriftJson
    inputs: Annotated[list[OddInputsJson], Field(description="Of answered rows.")]
    outcomes: Annotated[int | None, Field(description="How many of these predictions have one.")]
    outcomes_due: int | None
    metrics: PerformanceJson | None
    calibration: list[Plain[CalibrationBin]]
    by_rule: Annotated[list[Plain[RuleInUse]], Field(description="Those that were used. The total has them all.")]
    subgroups: Annotated[list[LiveSubgroupJson], Field(description="Of a month, a quarter or the total.")]
    warnings: Annotated[list[FindingJson], Field(description="The findings on the months that it touches.")]


class MonitoringJson(TypedDict):
    findings: Annotated[list[FindingJson], Field(description="Worst first.")]
    periods: Annotated[list[PeriodJson], Field(description="Those with any use, oldest first.")]
    total: Annotated[PeriodJson | None, Field(description="null with no use, and under `audience=external`.")]


def monitoring_json(tree: Tree, monitoring: Monitoring) -> MonitoringJson:
    if tree.is_external:
        return _for_outsiders(tree, monitoring)
    return {
        "findings": findings_json(monitoring.findings),
        "periods": [_period(tree, monitoring, span) for span in monitoring.periods],
        "total": _period(tree, monitoring, monitoring.total) if monitoring.total else None,
    }


def _period(tree: Tree, monitoring: Monitoring, span: Span) -> PeriodJson:
    figures = span.figures
    counts = {"0": figures.without_rule} | {str(each.rule): each.predictions for each in figures.rules.values()}
    return {
        "start": span.start.isoformat(),
        "until": span.until.isoformat(),
        "predictions": figures.predictions,
        "refused": figures.refused,
        "refusals": [{"cause": why, "feature": name, "rows": rows} for (why, name), rows in _most(figures.refusals)],
        "rules": {rule: count for rule, count in counts.items() if count},
        "drift": {"moved": figures.moved, "drifted": any(each.is_of_shares for each in monitoring.alarms_in(span))},
        "inputs": [{"feature": name, "state": state, "rows": rows} for (name, state), rows in _most(figures.inputs)],
        "outcomes": figures.outcomes,
        "outcomes_due": figures.due,
        "metrics": performance_json(tree, figures.performance),
        "calibration": plain_records(figures.calibration),
        "by_rule": plain_records(figures.rules.values()),
        "subgroups": [
            {
                "column": each.column,
                "level": each.level,
                "predictions": each.predictions,
                "outcomes": each.outcomes,
                "metrics": performance_json(tree, each.performance),
            }
            for each in figures.subgroups
        ],
        "warnings": findings_json(monitoring.warnings_in(span)),
    }


def _most(counts: Mapping[Key, int]) -> list[tuple[Key, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], str(each[0])))


def _for_outsiders(tree: Tree, monitoring: Monitoring) -> MonitoringJson:
    """Two answers may differ by one late outcome, and then any exact count, rate or mean would give it away."""
    monitoring = replace(monitoring, alarms=[shown for alarm in monitoring.alarms if (shown := alarm.for_outsiders())])
    told = (
        _rounded_period(tree, monitoring, span)
        for span in monitoring.periods
        if span.is_complete and max(span.figures.predictions, span.figures.refused) >= FEWEST_ROWS_SHOWN
    )
    return {"findings": findings_json(monitoring.findings), "periods": list(told), "total": None}


def _rounded_period(tree: Tree, monitoring: Monitoring, span: Span) -> PeriodJson:
    """Lists are ordered after rounding, or their order would tell more."""
    exact, figures = _period(tree, monitoring, span), span.figures
    used = {feature.name for feature in tree.used_features}
    refusals, inputs = _most(_all_rounded(figures.refusals)), _most(_all_rounded(figures.inputs))
    return {
        "start": exact["start"],
        "until": exact["until"],
        "predictions": _rounded(figures.predictions),
        "refused": _rounded(figures.refused),
        "refusals": [{"cause": why, "feature": name, "rows": rows} for (why, name), rows in refusals],
        "rules": _all_rounded(exact["rules"]),
        "drift": {"moved": None, "drifted": exact["drift"]["drifted"]},
        "inputs": [{"feature": name, "state": state, "rows": rows} for (name, state), rows in inputs if name in used],
        "outcomes": _rounded(figures.outcomes),
        "outcomes_due": None,
        "metrics": None,
        "calibration": [],
        "by_rule": [],
        "subgroups": [],
        "warnings": exact["warnings"],
    }


def _all_rounded(counts: Mapping[Key, int]) -> dict[Key, int]:
    return {key: rounded for key, count in counts.items() if (rounded := _rounded(count))}


def _rounded(count: int) -> int | None:
    return count - count % FEWEST_ROWS_SHOWN or None
