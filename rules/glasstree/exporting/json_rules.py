"""The rules as JSON, with all that a program needs to apply them."""

import json
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.audiences import Audience
from glasstree.explaining.evidence import RuleJson, leaf_evidence, rule_json
from glasstree.explaining.rulebook import joined_rule_text, joined_rules, prediction_under
from glasstree.judging import rule_evidence
from glasstree.outcomes import wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.conditions import ConditionJson
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Task
from glasstree.wording import level_text


class UsedFeatureJson(TypedDict):
    name: str
    kind: Annotated[str, Field(description="numeric or categorical.")]
    label: str | None
    unit: str | None
    missing_markers: NotRequired[Annotated[list[float | str], Field(description="Its own, beside every column's.")]]
    missing_spellings: NotRequired[Annotated[list[str], Field(description="Also missing, in just this case.")]]
    bounds: NotRequired[Annotated[dict[str, float], Field(description="The number for a cell such as <5.")]]
    categories: NotRequired[list[Level]]
    keeps_case: NotRequired[bool]
    ordered: NotRequired[Annotated[bool, Field(description="Present where `categories` is a scale, lowest first.")]]


class JoinedRuleJson(TypedDict):
    """Neighbouring rules that give one answer."""

    prediction: Level
    conditions: list[ConditionJson]
    rules: list[int]
    text: str


class RulesJson(TypedDict):
    name: str
    fingerprint: str
    audience: Audience
    task: Task
    target: str
    exposure: NotRequired[Annotated[str, Field(description="Predictions are rates for one unit of this column.")]]
    event: NotRequired[str]
    horizon: NotRequired[Annotated[float, Field(description="Predictions are risks of the event by this time.")]]
    classes: list[Level]
    value_labels: dict[str, dict[str, str]]
    actions: dict[str, str]
    missing_markers: list[float | str]
    features: list[UsedFeatureJson]
    rules: list[RuleJson]
    summary: list[JoinedRuleJson]


def write(model: Fitted) -> str:
    """A line for each rule, so that two versions compare well."""
    entries = (f"  {_compact(name)}: {_by_line(value)}" for name, value in _document(model.tree).items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _document(tree: Tree) -> RulesJson:
    schema, words = tree.schema, wording_of(tree)
    rules = [rule_json(rule, words.rule(rule), None if tree.is_external else words.classes) for rule in tree.rules]
    if not tree.is_external:
        for entry, rule, figures in zip(rules, tree.rules, rule_evidence(tree), strict=True):
            entry["evidence"] = leaf_evidence(words, rule.leaf, figures).to_json()
    whole: RulesJson = {
        "name": tree.title,
        "fingerprint": tree.fingerprint,
        "audience": "external" if tree.is_external else "internal",
        "task": schema.task,
        "target": schema.target.name,
        "classes": list(schema.target.classes),
        "value_labels": {
            name: {level_text(level): label for level, label in labels.items()}
            for name in (*(feature.name for feature in tree.used_features), words.target)
            if (labels := words.labels(name))
        },
        "actions": {level_text(level): action for level, action in words.actions.items()},
        "missing_markers": [*schema.missing_numbers, *schema.missing_words],
        "features": [_feature_json(feature) for feature in tree.used_features],
        "rules": rules,
        "summary": [
            {
                "prediction": prediction_under(tree, node),
                "conditions": [condition.to_json() for condition in tree.regions.conditions_at(node).values()],
                "rules": list(tree.regions.rules_under(node)),
                "text": joined_rule_text(words, node),
            }
            for node in joined_rules(tree)
        ],
    }
    if (companion := schema.target.companion) and schema.target.horizon:
        whole["event"], whole["horizon"] = companion.name, schema.target.horizon
    elif companion:
        whole["exposure"] = companion.name
    return whole


def _feature_json(feature: Feature) -> UsedFeatureJson:
    entry: UsedFeatureJson = {"name": feature.name, "kind": feature.kind, "label": feature.label, "unit": feature.unit}
    reading = feature.reading
    if reading.gap_numbers or reading.gap_words:
        entry["missing_markers"] = [*reading.gap_numbers, *reading.gap_words]
    if feature.gap_spellings:
        entry["missing_spellings"] = list(feature.gap_spellings)
    if reading.bounds:
        entry["bounds"] = dict(reading.bounds)
    if isinstance(feature, CategoricalFeature):
        entry |= {"categories": list(feature.categories), "keeps_case": feature.keeps_case}
        if feature.is_ordered:
            entry["ordered"] = True
    return entry


def _by_line(value: Any) -> str:
    if not (value and isinstance(value, list) and isinstance(value[0], dict)):
        return _compact(value)
    return "[\n" + ",\n".join(f"    {_compact(entry)}" for entry in value) + "\n  ]"


_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
