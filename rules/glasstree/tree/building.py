"""Lay a tree that is given as conditions and answers out as arrays."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from glasstree.errors import InputError
from glasstree.tree.conditions import FIRST, LAST, Condition, OneOf, Range, is_empty, overlap
from glasstree.tree.estimates import Estimates
from glasstree.tree.questions import NEITHER, NO, UNTRODDEN, YES, Questions
from glasstree.tree.regions import Regions
from glasstree.tree.schema import CategoricalFeature, Feature, Level, NumericFeature, Schema, Target, fold

_PROBABILITY_TOLERANCE = 1e-6
# "No" may begin a scale, as in no, mild and severe, so it implies no opposite.
_OPPOSITES = {"yes": "no", "true": "false"}


@dataclass(frozen=True, slots=True)
class Answer:
    prediction: Level
    probabilities: Mapping[Level, float] | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """`otherwise` is the condition of the no side. By default that takes every other known value, and no gap.

    A value, gap or new category that neither side takes has no rule.
    """

    condition: Condition
    yes: "Question | Answer"
    no: "Question | Answer"
    otherwise: Condition | None = None


Written: TypeAlias = Question | Answer


def in_reading_order(root: Written) -> list[Written]:
    nodes: list[Written] = []
    waiting = [root]
    while waiting:
        try:
            nodes.append(node := _parsed(waiting.pop()))
        except InputError as fault:
            raise InputError(f"Node {len(nodes)}: {fault}.") from None
        if isinstance(node, Question):
            waiting += [node.no, node.yes]
    return nodes


def implied_schema(nodes: Sequence[Written], target: str, *, takes_unknown: bool = False) -> Schema:
    """The features that the conditions name. Numbers with a float among them are a quantity, and the rest classes."""
    by_feature: dict[str, list[Condition]] = {}
    for condition in _conditions(nodes):
        by_feature.setdefault(condition.feature, []).append(condition)
    answers = [node for node in nodes if isinstance(node, Answer)]
    named = [level for answer in answers for level in (answer.prediction, *(answer.probabilities or ()))]
    is_quantity = {type(level) for level in named} - {int} == {float} and not any(
        each.probabilities for each in answers
    )
    check_names([target, *by_feature])
    classes = () if is_quantity else _levels(target, named)
    features = tuple(
        _implied_feature(name, by_feature[name], takes_unknown) for name in sorted(by_feature, key=str.lower)
    )
    return Schema(features=features, target=Target(name=target, classes=classes, keeps_case=differ_by_case(classes)))


def implied_rest(named: Sequence[Level]) -> tuple[Level, ...]:
    """A column that is only asked whether it is yes, or true, has one other category. Otherwise none is known."""
    match list(dict.fromkeys(named)):
        case [bool(answer)]:
            return (not answer,)
        case [str(answer)] if opposite := _OPPOSITES.get(fold(answer)):
            return (opposite.title() if answer.istitle() else opposite,)
    return ()


def lay_out(nodes: Sequence[Written], schema: Schema, *, takes_unknown: bool) -> Questions:
    questions = Questions.leaves_only(len(nodes))
    category_sides: list[int] = []
    ranges: dict[int, tuple[Range, Range | None]] = {}
    waiting: list[tuple[int, int]] = []
    for number, node in enumerate(nodes):
        if waiting:
            questions.children[waiting.pop()] = number
        if isinstance(node, Answer):
            continue
        waiting += [(number, NO), (number, YES)]
        yes, no = node.condition, node.otherwise
        if yes.feature not in schema.positions or (no and no.feature != yes.feature):
            raise _refusal(number, yes.feature, "both sides must ask about one feature, and one that the schema has")
        feature = schema[yes.feature]
        gap_side = _side(yes.missing, bool(no and no.missing))
        larger_side = gap_side if takes_unknown else NO
        if isinstance(feature, CategoricalFeature) and isinstance(yes, OneOf) and not isinstance(no, Range):
            questions.first_category[number] = len(category_sides)
            by_yes, by_no = set(yes.categories), set(no.categories if no else feature.categories)
            category_sides += [_side(level in by_yes, level in by_no) for level in feature.categories]
            larger_side = _side(yes.other, no is None or no.other) if takes_unknown or feature.is_open else NO
        elif isinstance(feature, NumericFeature) and isinstance(yes, Range) and (no or yes.start == FIRST):
            questions.threshold[number] = yes.stop.number
            if sides := _unusual_ranges(yes, no):
                ranges[number] = sides
        else:
            raise _refusal(number, feature.name, "ask about one end of a number, or about a set of categories")
        is_stated = feature.has_gaps or (takes_unknown and gap_side != larger_side)
        questions.feature[number] = schema.positions[feature.name]
        questions.gap_side[number] = gap_side if is_stated else UNTRODDEN
        questions.larger_side[number] = larger_side
    return replace(questions, category_sides=np.array(category_sides, np.int8), ranges=ranges)


def _side(goes_yes: bool, goes_no: bool) -> int:
    return YES if goes_yes else NO if goes_no else NEITHER


def _unusual_ranges(yes: Range, no: Condition | None) -> tuple[Range, Range | None] | None:
    """None for the two questions that a threshold alone can state: "at most?" and "recorded?"."""
    rest = None if yes.stop == LAST else Range.between(yes.feature, yes.stop, LAST)
    taken = rest if no is None else replace(no, missing=False) if isinstance(no, Range) else None
    is_usual = yes.start == FIRST and yes.below is None and taken == rest
    return None if is_usual else (replace(yes, missing=False), taken)


def stated_estimates(nodes: Sequence[Written], target: Target, positive: int | None) -> Estimates:
    predictions: list[Level | None] = []
    probabilities = []
    for number, node in enumerate(nodes):
        answer = node if isinstance(node, Answer) else None
        stated = answer.prediction if answer else None
        predictions.append(float(stated) if type(stated) is int and not target.classes else stated)
        given = (answer and answer.probabilities) or {}
        probabilities.append([given.get(level, 0.0) for level in target.classes] if given else [])
        if answer and (fault := answer_fault(target, predictions[-1], probabilities[-1] or list(given.values()))):
            raise InputError(f"Node {number}: {fault}.")
    return Estimates.stated(target.classes, predictions, probabilities, positive)


def answer_fault(target: Target, prediction: Level | None, probabilities: Sequence[float]) -> str | None:
    is_number = isinstance(prediction, float) and math.isfinite(prediction)
    if not (prediction in target.classes if target.classes else is_number):
        return "its prediction is neither one of the classes nor, for a quantity, a number"
    is_whole = len(probabilities) == len(target.classes) and abs(sum(probabilities) - 1) <= _PROBABILITY_TOLERANCE
    if probabilities and not (is_whole and min(probabilities) >= 0):
        return "its probabilities are not shares of the classes that add up to 1"
    return None


def _parsed(node: object) -> Written:
    """With Python's own types in place of NumPy's, and text as a table's cells are read."""
    if isinstance(node, Answer):
        return parsed_answer(node)
    if isinstance(node, Question):
        otherwise = None if node.otherwise is None else parsed_condition(node.otherwise)
        return _with_lower_side_first(Question(parsed_condition(node.condition), node.yes, node.no, otherwise))
    raise InputError(f"it must be a Question or an Answer, and is a {type(node).__name__}")


def parsed_answer(answer: Answer) -> Answer:
    given = answer.probabilities or {}
    if not isinstance(given, Mapping):
        raise InputError("its probabilities must be a dict from each class to its share")
    return Answer(_level(answer.prediction), {_level(level): _number(share) for level, share in given.items()})


def parsed_condition(given: object) -> Condition:
    if isinstance(given, Range):
        ends = {name: _number(end) for name, end in given.ends.items()}
        if {"above", "at_least"} <= ends.keys() or {"below", "at_most"} <= ends.keys():
            raise InputError("its range has two ends on one side")
        return Range(given.feature, missing=given.missing, **ends)
    if not isinstance(given, OneOf):
        raise InputError(f"its condition must be a Range or a OneOf, and is a {type(given).__name__}")
    if isinstance(given.categories, str) or not isinstance(given.categories, Iterable):
        raise InputError(f"its categories must be a list, such as [{given.categories!r}]")
    return replace(given, categories=tuple(map(_level, given.categories)))


def _level(given: object) -> Level:
    level = given.item() if isinstance(given, np.generic) else given
    if isinstance(level, str) and fold(level):
        return fold(level, keep_case=True)
    if isinstance(level, int) or (isinstance(level, float) and math.isfinite(level)):
        return level
    raise InputError(f"{level!r} is no class, category or prediction: use words, a finite number or a boolean")


def _number(given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not math.isfinite(given):
        raise InputError(f"{given!r} is not a finite number")
    return float(given)


def check_names(names: Sequence[str]) -> None:
    """A table must be able to hold them all as columns."""
    seen: dict[str, str] = {}
    for name in names:
        if not (isinstance(name, str) and fold(name)):
            raise InputError(f"A feature or target needs a name, and {name!r} is none.")
        if (folded := fold(name)) in seen:
            raise InputError(f'"{seen[folded]}" and "{name}" would be one column. Give each its own name.', column=name)
        seen[folded] = name


def _with_lower_side_first(node: Question) -> Question:
    """The arrays ask "at most?" and "recorded?", so a question that is put the other way round changes sides."""
    asked, name = node.condition, node.condition.feature
    if isinstance(asked, Range) and asked.start != FIRST:
        other = node.otherwise or (Range.between(name, FIRST, asked.start) if asked.stop == LAST else None)
        if isinstance(other, Range) and other.start < asked.start:
            return Question(other, node.no, node.yes, asked)
    if asked == OneOf(name, missing=True) and not isinstance(node.otherwise, OneOf):
        return Question(node.otherwise or Range(name), node.no, node.yes, asked)
    return node


def _conditions(nodes: Sequence[Written]) -> Iterator[Condition]:
    for node in nodes:
        if isinstance(node, Question):
            yield from filter(None, (node.condition, node.otherwise))


def _implied_feature(name: str, conditions: Sequence[Condition], takes_unknown: bool) -> Feature:
    has_gaps = any(condition.missing for condition in conditions)
    if named := [level for each in conditions if isinstance(each, OneOf) for level in each.categories]:
        levels = _levels(name, named)
        is_open = not takes_unknown and any(isinstance(each, OneOf) and each.other for each in conditions)
        return CategoricalFeature(
            name=name, has_gaps=has_gaps, categories=levels, keeps_case=differ_by_case(levels), is_open=is_open
        )
    thresholds = [end for each in conditions if isinstance(each, Range) for end in each.ends.values()]
    return NumericFeature.around(thresholds, name=name, has_gaps=has_gaps)


def _levels(name: str, named: Sequence[Level]) -> tuple[Level, ...]:
    if len({float if type(level) is int else type(level) for level in named}) > 1:
        raise InputError(f'The values of "{name}" mix text, numbers and booleans. Use one kind.', column=name)
    return tuple(sorted(set(named)))


def differ_by_case(levels: Sequence[Level]) -> bool:
    return len({fold(level) if isinstance(level, str) else level for level in levels}) < len(levels)


def check_conditions(nodes: Sequence[Written], regions: Regions) -> None:
    """Refuse a tree that the arrays would answer in any other way than it is written."""
    for number, node in enumerate(nodes):
        if isinstance(node, Answer):
            continue
        name = node.condition.feature
        yes, no = (regions.condition[child] for child in regions.children[number])
        if is_empty(yes) or is_empty(no):
            raise _refusal(number, name, "no row can take one of its sides; a set needs the other side's categories")
        if node.otherwise is None and any(each.missing for each in regions.unanswered.get(number, ())):
            raise _refusal(number, name, "gaps reach it, so one side must take them, or `otherwise` must leave them")
        for other, written in ((no, node.condition), (yes, node.otherwise)):
            if written and (overlap(other, written) or overlap(yes, no)):
                raise _refusal(number, name, "its sides must not both take a value that reaches it")


def _refusal(node: int, feature: str, cause: str) -> InputError:
    return InputError(f'Node {node}, which asks about "{feature}": {cause}.', column=feature)
