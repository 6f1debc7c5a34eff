"""A tree that somebody wrote down as JSON, such as a published rule."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from glasstree.errors import InputError, LimitError
from glasstree.importing.assembling import Imported, assemble, not_listed, source_of
from glasstree.importing.predicates import Ending, Fork, Simple, Truth
from glasstree.importing.restating import Recursive, run
from glasstree.limits import Limits
from glasstree.tables.files.nesting import load_json
from glasstree.tree import Answer, OneOf, Question, Range, building
from glasstree.tree.conditions import Condition, Cut
from glasstree.tree.schema import CategoricalFeature, Feature, Level, NumericFeature, Schema, Unseen, Value, fold
from glasstree.tree.source import Claim
from glasstree.wording import level_text, quoted

_Part = TypeVar("_Part", bound=BaseModel)
_STEPS_NAMED = 12
# The document, and a leaf with its probabilities or a condition with its categories.
_LEVELS_BESIDE_QUESTIONS = 3


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Document(_Strict):
    target: str
    tree: dict[str, Any]
    name: str | None = None
    positive: Level | None = None
    categories: dict[str, list[Level]] = {}
    labels: dict[str, str] = {}
    units: dict[str, str] = {}


class _Asking(_Strict):
    condition: dict[str, Any] = Field(alias="if")
    then: dict[str, Any]
    otherwise: dict[str, Any] = Field(alias="else")


class _Answering(_Strict):
    predict: Level
    probabilities: dict[str, float] = {}


class _Range(_Strict):
    feature: str
    missing: bool | None = None
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None


class _OneOf(_Strict):
    feature: str
    missing: bool | None = None
    categories: list[Level] = Field(alias="in")
    other: bool = False


def read_written(text: str, content: bytes, limits: Limits) -> Imported:
    """`text` is `content`, decoded."""
    given = _parsed(_Document, _document(text, limits), "")
    reader = _Reader()
    root = run(reader.node(given.tree, "tree"))
    asked: dict[str, list[Condition]] = {name: [] for name in given.categories}
    for _, condition, _ in reader.asked:
        asked.setdefault(condition.feature, []).append(condition)
    listed = {name: levels for name, each in asked.items() if (levels := _listed(name, each, given))}
    answers = reader.answers()
    conditions = (*listed.values(), *chain.from_iterable(asked.values()))
    implied = building.implied_schema(
        [*answers, *(Question(each, answers[0], answers[0]) for each in conditions)], given.target
    )
    features = {each.name: _feature(each, asked[each.name], listed.get(each.name)) for each in implied.features}
    for name in (*given.labels, *given.units):
        if name != given.target and name not in features:
            raise InputError(f"The written tree has a label or unit for {quoted(name)}, which it does not use.")
    for fork, condition, says_gaps in reader.asked:
        name = condition.feature
        truth = partial(_truth, condition, says_gaps, name in listed)
        fork.branches[0] = Simple(name, truth, _cuts(condition, features[name])), fork.branches[0][1]

    def described(variable: Any) -> Any:
        return replace(variable, label=given.labels.get(variable.name), unit=given.units.get(variable.name))

    schema = Schema(features=tuple(map(described, features.values())), target=described(implied.target))
    unlisted = [each for each in features.values() if each.levels and each.name not in listed]
    source = source_of(content, "written tree", notices=list(map(not_listed, unlisted)))
    return assemble(root, schema, source, limits, name=given.name, positive=given.positive, is_written=True)


def _document(text: str, limits: Limits) -> dict[str, Any]:
    document = load_json(text, replace(limits, max_json_depth=limits.max_depth + _LEVELS_BESIDE_QUESTIONS))
    if not isinstance(document, dict):
        raise InputError('A written tree is one JSON object, with "target" and "tree".')
    try:
        json.loads(text, object_pairs_hook=_refuse_repeats)
    except RecursionError:
        raise LimitError("The written tree is nested too deeply to be read.") from None
    return document


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """JSON keeps only the last, so a second "if" beside the first would silently drop a rule."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"The written tree has {quoted(key[:60])} twice in one object, so one would be lost.")


def _listed(name: str, conditions: Sequence[Condition], document: _Document) -> OneOf | None:
    """All of a feature's categories, where they are known."""
    if name in document.categories:
        listed: OneOf = _as_read(OneOf(name, tuple(document.categories[name])), f"categories.{name}")
        return listed
    named = [level for each in conditions if isinstance(each, OneOf) for level in each.categories]
    rest = building.implied_rest(named)
    return OneOf(name, (named[0], *rest)) if rest else None


class _Reader:
    def __init__(self) -> None:
        self.asked: list[tuple[Fork, Condition, bool]] = []  # and whether the condition says where a gap goes
        self._endings: list[Ending] = []

    def node(self, given: dict[str, Any], place: str) -> Recursive[Fork | Ending]:
        if "if" not in given:
            leaf = _parsed(_Answering, given, place)
            # A key of a JSON object is text, whatever the class is.
            shares = {_like(leaf.predict, key, place): share for key, share in leaf.probabilities.items()}
            self._endings.append(Ending(_as_read(Answer(leaf.predict, shares), place), Claim(node=f"`{place}`")))
            return self._endings[-1]
        asking = _parsed(_Asking, given, place)
        condition: Condition
        if "in" in asking.condition:
            one_of = _parsed(_OneOf, asking.condition, f"{place}.if")
            missing = one_of.missing
            condition = OneOf(one_of.feature, tuple(one_of.categories), bool(missing), one_of.other)
        else:
            ends = _parsed(_Range, asking.condition, f"{place}.if")
            missing = ends.missing
            condition = Range(ends.feature, ends.above, ends.at_most, bool(missing), ends.at_least, ends.below)
            if not condition.ends and missing is not False:
                raise _fault(f"{place}.if", 'it asks nothing. For "is it missing?" write `"in": [], "missing": true`')
        fork = Fork(f"`{place}`")
        self.asked.append((fork, _as_read(condition, f"{place}.if"), missing is not None))
        for step, child in (("then", asking.then), ("else", asking.otherwise)):
            steps = f"{place}.{step}".split(".")
            shown = steps if len(steps) <= _STEPS_NAMED else [steps[0], "…", *steps[2 - _STEPS_NAMED :]]
            fork.branches.append((Truth.TRUE, (yield self.node(child, ".".join(shown)))))
        return fork

    def answers(self) -> list[Answer]:
        return [ending.answer for ending in self._endings]


def _feature(implied: Feature, conditions: Sequence[Condition], listed: OneOf | None) -> Feature:
    name = implied.name
    if not isinstance(implied, CategoricalFeature):
        return implied
    if ends := [end for each in conditions if isinstance(each, Range) for end in each.ends.values()]:
        if not listed and not any(isinstance(level, str | bool) for level in implied.categories):
            return NumericFeature.around([*ends, *map(float, implied.categories)], name=name)
        fault = f"The written tree asks about {quoted(name)} both as a number and as categories."
    elif listed and (stray := [each for each in implied.categories if each not in listed.members]):
        fault = f"The tree asks whether {quoted(name)} is {quoted(level_text(stray[0]))}, which `categories` lacks."
    elif implied.keeps_case and not listed:
        fault = f"Some categories of {quoted(name)} differ only in case. Spell them alike, or list `categories`."
    else:
        return implied
    raise InputError(fault, column=name)


def _cuts(condition: Condition, feature: Feature) -> list[Cut]:
    if isinstance(condition, Range):
        return [condition.start, condition.stop]
    return (
        [] if feature.levels else [Cut(float(each), after) for each in condition.categories for after in (False, True)]
    )


def _truth(condition: Condition, says_gaps: bool, is_listed: bool, value: Value) -> Truth:
    if value is None:
        return Truth.of(condition.missing) if says_gaps else Truth.UNKNOWN
    if isinstance(value, Unseen) and is_listed and not (isinstance(condition, OneOf) and condition.other):
        return Truth.NO_RULE
    return Truth.of(condition.holds(value) if isinstance(condition, OneOf) or condition.ends else True)


def _like(prediction: Level, key: str, place: str) -> Level:
    if isinstance(prediction, str):
        return key
    try:
        if isinstance(prediction, bool):
            return {"true": True, "false": False}[fold(key)]
        return int(key) if key.lstrip("-").isdigit() else float(key)
    except (KeyError, ValueError):
        raise _fault(place, f"{quoted(key)} is not a class of the same kind as its prediction") from None


def _as_read(part: Any, place: str) -> Any:
    try:
        return building.parsed_answer(part) if isinstance(part, Answer) else building.parsed_condition(part)
    except InputError as fault:
        raise _fault(place, str(fault)) from None


def _parsed(kind: type[_Part], given: dict[str, Any], place: str) -> _Part:
    try:
        return kind.model_validate(given)
    except ValidationError as invalid:
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        complaint = {"extra_forbidden": "no such key is known there", "missing": "it is needed"}.get(
            error["type"], error["msg"]
        )
        raise _fault(f"{place}.{error['loc'][0]:.60}".lstrip("."), complaint[0].lower() + complaint[1:]) from None


def _fault(place: str, complaint: str) -> InputError:
    return InputError(f"The written tree is malformed at `{place}`: {complaint}.")
