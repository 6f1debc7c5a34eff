"""Reports, evaluations and comparisons as JSON. A metric is a plain number, with its interval and guess beside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Generic, NotRequired, TypeVar, cast, get_args

from pydantic import Field, GetCoreSchemaHandler
from typing_extensions import TypedDict

from glasstree.errors import Notice, NoticeJson
from glasstree.judging.decision_curve import NetBenefit, decision_curve
from glasstree.judging.findings import evaluation_findings, model_findings
from glasstree.judging.harm import Finding, Severity
from glasstree.judging.later import Later
from glasstree.judging.report import (
    Characteristic,
    Choice,
    Comparison,
    Difference,
    Drift,
    Evaluation,
    Guidance,
    Report,
    RuleEvidence,
    SizeCurve,
    Stability,
    Subgroup,
    Trend,
)
from glasstree.judging.rule_figures import calibration, cutoff_table, judged_cutoffs, rule_evidence
from glasstree.judging.summary import evaluation_summary, headline
from glasstree.outcomes.performance import Metric, Performance
from glasstree.tree import Tree
from glasstree.tree.conditions import ConditionJson
from glasstree.tree.curves import CalibrationBin, Cutoff
from glasstree.tree.schema import Level
from glasstree.tree.tree import How

Record = TypeVar("Record")


class Plain(dict[str, Any], Generic[Record]):
    """A dataclass as a plain dict. Its JSON schema is that of the dataclass."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return handler.generate_schema(get_args(source)[0])


class ConfusionJson(TypedDict):
    classes: list[Level]
    rows: Annotated[list[list[int]], Field(description="By true class, and then by predicted class.")]


class PerformanceJson(TypedDict):
    """Each metric is a further member, such as `"accuracy": 0.9`. One that these rows leave undefined is absent."""

    rows: int
    rows_without_rule: int
    intervals: Annotated[dict[str, list[float] | None], Field(description="Each metric's 95% interval.")]
    constant: Annotated[dict[str, float | None], Field(description="What a constant guess gets on the same rows.")]
    how: NotRequired[Annotated[How, Field(description="Under a model's `test`: which rows judged it.")]]
    confusion: NotRequired[ConfusionJson]
    by_class: NotRequired[list[dict[str, Any]]]


class MetricsJson(TypedDict):
    train: Annotated[PerformanceJson | None, Field(description="null where it is withheld from a client.")]
    test: PerformanceJson | None


class SubgroupLevelJson(TypedDict):
    column: str
    level: Level | None


class ReportSubgroupJson(SubgroupLevelJson, MetricsJson):
    pass


class EvaluationSubgroupJson(SubgroupLevelJson):
    metrics: PerformanceJson | None


class FindingJson(NoticeJson):
    severity: Severity


class ReportJson(TypedDict):
    summary: str
    findings: Annotated[list[FindingJson], Field(description="Worst first. They tell of evaluations and live use.")]
    positive: Level | None
    metrics: MetricsJson
    calibration: Annotated[dict[str, list[Plain[CalibrationBin]] | None], Field(description="For `train` and `test`.")]
    cutoffs: Annotated[dict[str, list[Plain[Cutoff]] | None], Field(description="For `train` and `test`.")]
    decision_curve: Annotated[list[Plain[NetBenefit]], Field(description="On the rows of `test`, or else of `train`.")]
    characteristics: list[Plain[Characteristic]]
    size_curve: Plain[SizeCurve] | None
    rules: list[Plain[RuleEvidence]]
    subgroups: list[ReportSubgroupJson]
    stability: Plain[Stability] | None
    guidance: Plain[Guidance] | None
    cutoff: Annotated[float | None, Field(description="As it was given, or as `min_sensitivity` chose it.")]
    min_sensitivity: float | None
    monotonic: list[Plain[Trend]]
    choice: Annotated[Plain[Choice] | None, Field(description="Under `method=auto`.")]
    warnings: list[NoticeJson]


class EvaluationJson(TypedDict):
    name: str | None
    has_outcomes: Annotated[bool, Field(description="Without them, `metrics` holds only counts of rows.")]
    summary: str
    findings: Annotated[list[FindingJson], Field(description="Worst first.")]
    positive: Level | None
    metrics: PerformanceJson | None
    rows_dropped: int
    calibration: list[Plain[CalibrationBin]]
    cutoffs: list[Plain[Cutoff]]
    decision_curve: list[Plain[NetBenefit]]
    characteristics: list[Plain[Characteristic]]
    rules: list[Plain[RuleEvidence]]
    subgroups: list[EvaluationSubgroupJson]
    drift: Plain[Drift] | None
    warnings: list[NoticeJson]


class DifferenceJson(TypedDict):
    conditions: list[ConditionJson]
    first: Level | None
    second: Level | None
    text: str
    rows: int | None
    share: float | None


class ComparisonJson(TypedDict):
    differences: list[DifferenceJson]
    rows: int | None
    rows_affected: int | None
    share_affected: float | None
    tolerance: float | None
    text: str
    positive: Annotated[Level | None, Field(description="The class whose risk is followed in both models.")]
    risk_differences: Annotated[
        list[DifferenceJson], Field(description="Where only the risks differ. They are `first` and `second`.")
    ]
    mean_risk_shift: float | None
    regions: Annotated[int, Field(description="How many `differences` there are, listed here or not.")]
    risk_regions: Annotated[int, Field(description="The same for `risk_differences`.")]


def metrics_json(tree: Tree, report: Report) -> MetricsJson:
    train, test = (_figures(side) if side else None for side in (report.train, report.test))
    return {"train": train, "test": _with_how(tree, test)}


def report_json(
    tree: Tree, report: Report, warnings: Sequence[Notice], later: Sequence[Later] = (), live: Iterable[Finding] = ()
) -> ReportJson:
    findings = model_findings(tree, report, warnings, later, live)
    return {
        "summary": headline(tree, report, findings),
        "findings": findings_json(findings),
        "positive": _positive(tree),
        "metrics": {
            "train": performance_json(tree, report.train),
            "test": _with_how(tree, performance_json(tree, report.test)),
        },
        "calibration": {
            "train": plain_records(calibration(tree, tree.train)) if tree.train else None,
            "test": plain_records(calibration(tree, tree.test)) if tree.how else None,
        },
        "cutoffs": {
            "train": plain_records(cutoff_table(tree, tree.train)) if tree.train else None,
            "test": plain_records(cutoff_table(tree, tree.test)) if tree.how else None,
        },
        "decision_curve": plain_records(decision_curve(judged_cutoffs(tree))),
        "characteristics": plain_records(report.characteristics),
        "size_curve": _plain(report.size_curve) if report.size_curve else None,
        "rules": plain_records(rule_evidence(tree)),
        "subgroups": [
            {**_named(subgroup), "train": _of_group(tree, subgroup.train), "test": _of_group(tree, subgroup.test)}
            for subgroup in report.subgroups
        ],
        "stability": _plain(report.stability) if report.stability else None,
        "choice": _plain(report.choice) if report.choice else None,
        "guidance": _plain(report.guidance) if report.guidance else None,
        "cutoff": tree.voting.cutoff,
        "min_sensitivity": report.min_sensitivity,
        "monotonic": plain_records(report.monotonic),
        "warnings": [warning.to_json() for warning in warnings],
    }


def evaluation_json(tree: Tree, evaluation: Evaluation, report: Report | None = None) -> EvaluationJson:
    findings = evaluation_findings(tree, evaluation, report)
    return {
        "name": evaluation.name,
        "has_outcomes": evaluation.has_outcomes,
        "summary": str(evaluation_summary(tree, evaluation, findings)),
        "findings": findings_json(findings),
        "positive": _positive(tree),
        "metrics": performance_json(tree, evaluation.performance),
        "rows_dropped": evaluation.rows_dropped,
        "calibration": plain_records(evaluation.calibration),
        "cutoffs": plain_records(evaluation.cutoffs),
        "decision_curve": plain_records(decision_curve(evaluation.cutoffs)),
        "characteristics": plain_records(evaluation.characteristics),
        "rules": plain_records(evaluation.rules),
        "subgroups": [{**_named(group), "metrics": _of_group(tree, group.test)} for group in evaluation.subgroups],
        "drift": _plain(evaluation.drift) if evaluation.drift else None,
        "warnings": [warning.to_json() for warning in evaluation.warnings],
    }


def findings_json(findings: Iterable[Finding]) -> list[FindingJson]:
    return [
        {"code": each.code, "severity": each.severity, "feature": each.feature, "text": each.text} for each in findings
    ]


def comparison_json(comparison: Comparison) -> ComparisonJson:
    return {
        "differences": [_difference(difference) for difference in comparison.differences],
        "rows": comparison.rows,
        "rows_affected": comparison.rows_affected,
        "share_affected": comparison.share_affected,
        "tolerance": comparison.tolerance,
        "text": comparison.text,
        "positive": comparison.positive,
        "risk_differences": [_difference(difference) for difference in comparison.risk_differences],
        "mean_risk_shift": comparison.mean_risk_shift,
        "regions": comparison.regions,
        "risk_regions": comparison.risk_regions,
    }


def _difference(difference: Difference) -> DifferenceJson:
    return {
        "conditions": [condition.to_json() for condition in difference.conditions],
        "first": difference.first,
        "second": difference.second,
        "text": difference.text,
        "rows": difference.rows,
        "share": difference.share,
    }


def _with_how(tree: Tree, tested: PerformanceJson | None) -> PerformanceJson | None:
    return {**tested, "how": tree.how} if tested and tree.how else tested


def _figures(performance: Performance) -> PerformanceJson:
    rows = {"rows": performance.rows, "rows_without_rule": performance.rows_without_rule}
    return cast(PerformanceJson, rows | _flat(performance.metrics))  # the outcome decides which metrics there are


def performance_json(tree: Tree, performance: Performance | None) -> PerformanceJson | None:
    if performance is None:
        return None
    if not performance.confusion:
        return _figures(performance)
    classes = tree.schema.target.classes
    return _figures(performance) | {
        "confusion": {"classes": list(classes), "rows": [list(line) for line in performance.confusion]},
        "by_class": [
            {"class": level} | _flat(metrics) for level, metrics in zip(classes, performance.by_class, strict=True)
        ],
    }


def _of_group(tree: Tree, performance: Performance | None) -> PerformanceJson | None:
    return performance_json(tree, performance and performance.well_founded(tree.focus))


def _flat(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    return {name: metric.value for name, metric in metrics.items()} | {
        "intervals": {name: None if one.low is None else [one.low, one.high] for name, one in metrics.items()},
        "constant": {name: metric.constant for name, metric in metrics.items()},
    }


def _positive(tree: Tree) -> Level | None:
    return None if tree.focus is None else tree.schema.target.classes[tree.focus]


def _named(subgroup: Subgroup) -> SubgroupLevelJson:
    return {"column": subgroup.column, "level": subgroup.level}


def plain_records(records: Iterable[Record]) -> list[Plain[Record]]:
    return [_plain(record) for record in records]


def _plain(record: Record) -> Plain[Record]:
    return cast(Plain[Record], asdict(cast(Any, record), dict_factory=_with_lists))


def _with_lists(members: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in members}
