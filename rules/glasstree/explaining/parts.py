"""The parts of an explanation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, NamedTuple, NotRequired, TypeAlias

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.judging.report import RuleEvidence, Verdict
from glasstree.tree.conditions import Condition, ConditionJson, OneOf, OneOfJson
from glasstree.tree.intervals import Interval
from glasstree.tree.schema import Level, Row, Value, as_given

LONGEST_LIST_GIVEN = 200


class CutListJson(OneOfJson):
    """In place of a set of over 200 categories: the one that matters to the row. The rule has its sets whole."""

    more: Annotated[int, Field(description="How many categories of the set are left out of `in`.")]


BriefJson: TypeAlias = CutListJson | ConditionJson


def _brief(condition: Condition, value: Value) -> BriefJson:
    if not isinstance(condition, OneOf) or len(condition.categories) <= LONGEST_LIST_GIVEN:
        return condition.to_json()
    own = (value,) if value in condition.members else ()
    return {**replace(condition, categories=own).to_json(), "more": len(condition.categories) - len(own)}


class StepJson(TypedDict):
    node: int
    feature: str
    value: Level | None
    condition: BriefJson
    text: str
    untrodden: bool


class Step(NamedTuple):
    """One question on the path, and the row's answer."""

    node: int
    feature: str
    value: Value
    condition: Condition
    text: str
    untrodden: bool  # no training row with such a value came this way

    def to_json(self) -> StepJson:
        return {
            "node": self.node,
            "feature": self.feature,
            "value": as_given(self.value),
            "condition": _brief(self.condition, self.value),
            "text": self.text,
            "untrodden": self.untrodden,
        }


class ReasonJson(TypedDict):
    conditions: list[BriefJson]
    text: str
    smallest: bool


class Reason(NamedTuple):
    conditions: tuple[Condition, ...]
    text: str
    smallest: bool  # false for a rule too long to search: then none of the conditions can be dropped

    def to_json(self, row: Row) -> ReasonJson:
        conditions = [_brief(condition, row.get(condition.feature)) for condition in self.conditions]
        return {"conditions": conditions, "text": self.text, "smallest": self.smallest}


class CounterfactualJson(TypedDict):
    changes: dict[str, Level]
    prediction: Level
    rule: int | None
    text: str
    values: dict[str, list[BriefJson]]


class Counterfactual(NamedTuple):
    changes: dict[str, Level]
    prediction: Level
    rule_id: int | None  # None where it depends on a value that was not given
    text: str
    values: dict[str, tuple[Condition, ...]]  # all that each changed feature may be: any value that meets one of them

    def to_json(self) -> CounterfactualJson:
        return {
            "changes": dict(self.changes),
            "prediction": self.prediction,
            "rule": self.rule_id,
            "text": self.text,
            "values": {
                name: [_brief(each, self.changes[name]) for each in conditions]
                for name, conditions in self.values.items()
            },
        }


class ContributionsJson(TypedDict):
    of: Level | None
    baseline: float
    features: dict[str, float]
    unasked: list[str]


class Contributions(NamedTuple):
    """The baseline and the features add up to the probability of the class `of`, or to the predicted number."""

    of: Level | None
    baseline: float
    features: dict[str, float]  # every feature of the model, largest effect first
    unasked: tuple[str, ...]  # those that contribute though the path never asked about them

    def to_json(self) -> ContributionsJson:
        features, unasked = dict(self.features), list(self.unasked)
        return {"of": self.of, "baseline": self.baseline, "features": features, "unasked": unasked}


class MarginJson(TypedDict):
    feature: str
    threshold: float
    distance: float
    spreads: float
    borderline: bool
    text: str


class Margin(NamedTuple):
    """How close a number on the path lies to the nearer end of the rule's range."""

    feature: str
    threshold: float
    distance: float
    spreads: float  # the distance in standard deviations
    borderline: bool  # a small error in this value alone would change the answer
    text: str

    def to_json(self) -> MarginJson:
        return {
            "feature": self.feature,
            "threshold": self.threshold,
            "distance": self.distance,
            "spreads": self.spreads,
            "borderline": self.borderline,
            "text": self.text,
        }


class SampleFiguresJson(TypedDict):
    """A rule's rate or mean on some rows, with its 95% interval."""

    rows: int
    count: int | None
    value: float
    low: float | None
    high: float | None
    particulars: NotRequired[
        Annotated[dict[str, float | None], Field(description="For a count or survival: events, the median and so on.")]
    ]


class EvidenceJson(TypedDict):
    of: Level | None
    train: SampleFiguresJson | None
    test: SampleFiguresJson | None
    verdict: Verdict | None
    thin: bool
    text: str
    margins: NotRequired[list[MarginJson]]  # in an explanation


class Evidence(NamedTuple):
    """What stands behind the leaf. A count is of the rows of the class that `figures` is of."""

    figures: RuleEvidence
    train_count: int | None
    test_count: int | None
    thin: bool
    text: str
    particulars: tuple[Mapping[str, float | None], ...] = ({}, {})  # of the training rows, and of the test rows
    margins: tuple[Margin, ...] = ()  # in an explanation

    def to_json(self) -> EvidenceJson:
        figures = self.figures
        return {
            "of": figures.of,
            "train": _sample_json(figures.train_rows, self.train_count, figures.train, self.particulars[0]),
            "test": _sample_json(figures.test_rows, self.test_count, figures.test, self.particulars[1]),
            "verdict": figures.verdict,
            "thin": self.thin,
            "text": self.text,
        }


def _sample_json(
    rows: int, count: int | None, estimate: Interval | None, particulars: Mapping[str, float | None]
) -> SampleFiguresJson | None:
    if estimate is None or not rows:
        return None
    found: SampleFiguresJson = {
        "rows": rows,
        "count": count,
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
    }
    if particulars:
        found["particulars"] = dict(particulars)
    return found
