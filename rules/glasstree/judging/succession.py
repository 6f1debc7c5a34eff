"""What a successor would have answered for the rows that a model has already answered, and which was right."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from glasstree.errors import InputError, Notice
from glasstree.judging.comparison import position_of, refuse_if_other_targets, same_answer, says, tolerance_for
from glasstree.outcomes import kind_of, wording_of
from glasstree.tables import parse_row
from glasstree.tables.names import Names
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Floats, Integers
from glasstree.tree.intervals import Interval, Z
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import Level
from glasstree.tree.settling import settle
from glasstree.wording import counted, percent, quoted, rounded

Better: TypeAlias = Literal["first", "second", "trade_off", "not_shown"]
Obstacle: TypeAlias = Literal["not_recorded", "no_rule"]

_MOST_CHANGES = 200


class RowAnswer(NamedTuple):
    prediction: Level | None  # None where an obstacle stands in its way
    rule: int | None = None  # None where a value is lacking, and every rule that it could lead to agrees
    obstacle: Obstacle | None = None
    feature: str | None = None  # of the obstacle


class Pair(NamedTuple):
    first: RowAnswer
    second: RowAnswer


@dataclass(frozen=True, slots=True)
class Change:
    """The rows that went to one rule of the first model, and get another answer from one rule of the second."""

    first_rule: int | None
    second_rule: int | None
    first: Level | None
    second: Level | None  # None where no rule applies
    rows: int
    text: str


@dataclass(frozen=True, slots=True)
class Errors:
    """Both models' mean error on the same rows. For classes it is the share of wrong answers."""

    of: Level | None  # the class that these rows turned out to have, or None for all rows
    rows: int
    first: float
    second: float
    difference: Interval  # the second's less the first's; it has no ends where no row's error differs
    only_first_right: int  # for a number, the rows where the first was nearer
    only_second_right: int
    text: str


@dataclass(frozen=True, slots=True)
class Succession:
    summary: str
    rows: int
    rows_tried: int  # the others lack a column that the second model needs for them
    rows_changed: int  # those that the second model has no rule for too
    rows_without_rule: int
    outcomes: int  # among the rows that both models answer
    tolerance: float | None
    better: Better | None  # None where no outcome can judge them
    errors: tuple[Errors, ...]  # over all rows, and then by class
    changes: tuple[Change, ...]  # the largest
    lacking: dict[str, int]  # by column, the rows that could not be tried without it
    warnings: tuple[Notice, ...]


class Rivals:
    """A model and its successor, which answer one recorded row at a time."""

    def __init__(self, first: Tree, second: Tree, tolerance: float | None = None) -> None:
        refuse_if_other_targets(first, second)
        self.first, self.second = first, second
        self.tolerance = tolerance_for(first, tolerance)
        self._same = same_answer(first, second, self.tolerance)
        self._answerers = _Answerer(first), _Answerer(second)

    def answers(self, inputs: Mapping[str, object], first_rule: int | None) -> Pair:
        """`first_rule` is the one that was recorded."""
        first, second = self._answerers
        return Pair(first.of_rule(first_rule) if first_rule else first.answer(inputs), second.answer(inputs))

    def differ(self, pair: Pair) -> bool:
        one, other = pair.first.prediction, pair.second.prediction
        if one is None or other is None:
            return pair.second.obstacle == "no_rule"
        return not self._same(one, other)


class _Answerer:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._is_needed = tree, cache(Names(feature.name for feature in tree.used_features).get)
        self._at_leaf = {rule.leaf.id: RowAnswer(rule.leaf.prediction, rule.id) for rule in tree.rules}

    def of_rule(self, rule: int) -> RowAnswer:
        return self._at_leaf[self._tree.rules[rule - 1].leaf.id]

    def answer(self, inputs: Mapping[str, object]) -> RowAnswer:
        """A column that was not recorded is never taken for a missing value."""
        tree = self._tree
        try:
            row = parse_row(tree.schema, {name: cell for name, cell in inputs.items() if self._is_needed(name)})
        except InputError as error:
            return RowAnswer(None, None, "no_rule", error.column)
        stop = tree.descend(row)
        if isinstance(stop, Leaf):
            return self._at_leaf[stop.id]
        if stop.feature in row:
            return RowAnswer(None, None, "no_rule", stop.feature)
        settled = settle(tree, row)
        return (
            RowAnswer(settled.leaves[0].prediction) if settled else RowAnswer(None, None, "not_recorded", stop.feature)
        )


class Followed(NamedTuple):
    """The rows that both models answer and that have an outcome."""

    pairs: Sequence[Pair]
    outcomes: Column  # encoded by the first model's schema
    patients: Integers  # rows of one patient share a number, from 0 up


def succession(
    rivals: Rivals, pairs: Counter[Pair], followed: Followed | None, notices: Sequence[Notice]
) -> Succession:
    """`notices` are what only the keeper of the records knows."""
    stopped: dict[Obstacle, Counter[str]] = {"not_recorded": Counter(), "no_rule": Counter()}
    changed: Counter[Pair] = Counter()
    for pair, count in pairs.items():
        if pair.second.obstacle:
            stopped[pair.second.obstacle][str(pair.second.feature)] += count
        if rivals.differ(pair):
            changed[Pair(pair.first, pair.second._replace(feature=None))] += count
    rows, outcomes = pairs.total(), len(followed.pairs) if followed else 0
    tried, unruled = rows - stopped["not_recorded"].total(), stopped["no_rule"].total()
    errors = tuple(_errors(rivals, followed)) if followed else ()
    better = _better(errors) if errors else None
    obstacles = list(_obstacles(stopped, rows))
    lead = [notice.text for notice in obstacles if notice.code == "column_not_recorded"]
    if tried:
        lead += [_how_many(rivals, changed.total(), tried, unruled), _verdict(better, outcomes, errors)]
    due = tried - unruled - outcomes
    text = (
        f"{due:,} of the {counted(due + outcomes, 'prediction')} that both models answer have no outcome yet. Early "
        "outcomes are often unlike the rest."
    )
    return Succession(
        summary=" ".join(lead) or "There are no recorded predictions to try the successor on.",
        rows=rows,
        rows_tried=tried,
        rows_changed=changed.total(),
        rows_without_rule=unruled,
        outcomes=outcomes,
        tolerance=rivals.tolerance,
        better=better,
        errors=errors,
        changes=tuple(_changes(rivals, changed)),
        lacking=dict(stopped["not_recorded"].most_common()),
        warnings=(*obstacles, *notices, *[Notice("outcomes_due", text)] * bool(outcomes and due)),
    )


def paired_difference(differences: Floats, patients: Integers) -> Interval:
    """The mean, with Bonett and Price's interval: a made-up row is added in each model's favour.

    For errors that are not 0 or 1, those two rows are of the usual size. A patient's rows count as one unit.
    """
    mean, differing = float(differences.mean()), differences[differences != 0]
    if not len(differing):
        return Interval(mean, None, None)
    usual = float(np.sqrt(np.square(differing).mean()))
    totals = np.append(np.bincount(patients, differences), [usual, -usual])
    sizes = np.append(np.bincount(patients), [1, 1])
    centre = float(totals.sum() / sizes.sum())
    half = Z * float(np.linalg.norm(totals - centre * sizes) / sizes.sum())
    return Interval(mean, min(centre - half, mean), max(centre + half, mean))


def _errors(rivals: Rivals, followed: Followed) -> Iterator[Errors]:
    tree, outcomes = rivals.first, followed.outcomes
    kind, classes = kind_of(tree.schema), tree.schema.target.classes
    with np.errstate(over="ignore", invalid="ignore"):
        first, second = (kind.errors(_as_numbers(tree, side), outcomes) for side in zip(*followed.pairs, strict=True))
        if not math.isfinite(np.square(first - second).sum()):
            return
    parts = [(None, np.ones(len(first), bool)), *((level, outcomes == of) for of, level in enumerate(classes))]
    for level, rows in parts:
        if count := int(rows.sum()):
            gaps = second[rows] - first[rows]
            difference = paired_difference(gaps, followed.patients[rows])
            means = float(first[rows].mean()), float(second[rows].mean())
            wins = int((gaps > 0).sum()), int((gaps < 0).sum())
            text = _errors_in_words(tree, level, count, means, difference)
            yield Errors(level, count, *means, difference, *wins, text)


def _as_numbers(tree: Tree, answers: Sequence[RowAnswer]) -> Floats:
    """A class is its position among the tree's own, or -1."""
    if not tree.schema.target.classes:
        return np.array([answer.prediction for answer in answers], np.float64)
    places = {level: position_of(tree, level) for level in {answer.prediction for answer in answers}}
    return np.nan_to_num(np.array([places[answer.prediction] for answer in answers], np.float64), nan=-1)


def _better(errors: Sequence[Errors]) -> Better:
    """Fewer mistakes in all are no gain if more of one class are missed, since mistakes differ in their cost."""
    overall = errors[0].difference
    first_leads = any((each.difference.low or 0) > 0 for each in errors)
    second_leads = any((each.difference.high or 0) < 0 for each in errors)
    ahead = [each.difference.value for each in errors]
    if (first_leads and min(ahead) < 0) or (second_leads and max(ahead) > 0):
        return "trade_off"
    return "first" if (overall.low or 0) > 0 else "second" if (overall.high or 0) < 0 else "not_shown"


def _errors_in_words(
    tree: Tree, level: Level | None, rows: int, means: tuple[float, float], difference: Interval
) -> str:
    words = wording_of(tree)
    whom = counted(rows, "prediction") + (" with an outcome" if level is None else f" where {words.outcome(level)}")
    if tree.schema.target.classes:
        first, second = (f"{round(mean * rows):,} ({percent(mean)})" for mean in means)
        text, scale, unit = f"Of {whom}, this model was wrong in {first} and the successor in {second}", 100, " points"
    else:
        first, second = map(rounded, means)
        text, scale, unit = f"On {whom}, this model's {words.loss_noun} was {first} and the successor's {second}", 1, ""
    if difference.low is None or difference.high is None:
        return f"{text}."
    value, low, high = (rounded(scale * each, 2) for each in (difference.value, difference.low, difference.high))
    return f"{text}: a change of {value}{unit} (95% interval {low} to {high})."


def _how_many(rivals: Rivals, changed: int, tried: int, unruled: int) -> str:
    beyond = f", by more than {wording_of(rivals.first).change(rivals.tolerance)}" if rivals.tolerance else ""
    how_many = f"{changed:,} ({percent(changed / tried)})" if changed else "none"
    refused = f" For {unruled:,} of them, the successor has no rule." * bool(unruled)
    return f"Of {counted(tried, 'recorded prediction')}, {how_many} would have had another answer{beyond}.{refused}"


def _verdict(better: Better | None, outcomes: int, errors: Sequence[Errors]) -> str:
    if better is None:
        return "The outcomes so far cannot show which was right." if outcomes else "No outcome shows which was right."
    verdicts = {
        "first": "The successor did worse, by more than chance.",
        "second": "The successor did better, by more than chance.",
        "trade_off": "The successor trades one kind of mistake for another, so the choice depends on their costs.",
        "not_shown": "The outcomes do not show that either model is better.",
    }
    told = errors[:1]
    if better == "trade_off":
        told = [pick(errors[1:], key=lambda each: each.difference.value) for pick in (max, min)]
    return " ".join([verdicts[better], *(each.text for each in told)])


def _obstacles(stopped: Mapping[Obstacle, Counter[str]], rows: int) -> Iterator[Notice]:
    of_all = counted(rows, "prediction")
    for name, count in stopped["not_recorded"].most_common():
        yield Notice(
            "column_not_recorded",
            f"The successor needs {quoted(name)}, which was not recorded, so it cannot be tried on {count:,} of "
            f"{of_all}.{' The figures leave them out, and the rest may be unlike them.' * (count < rows)}",
            name,
        )
    for name, count in stopped["no_rule"].most_common():
        yield Notice(
            "rows_without_rule",
            f"The successor would have refused {count:,} of {of_all}, as it has no rule for their {quoted(name)}. They "
            "count as another answer, and are left out of the errors.",
            name,
        )


def _changes(rivals: Rivals, changed: Counter[Pair]) -> Iterator[Change]:
    words = wording_of(rivals.first), wording_of(rivals.second)
    for (first, second), rows in changed.most_common(_MOST_CHANGES):
        was, now = (
            says(wording, answer.prediction) + (f" (rule {answer.rule})" if answer.rule else "")
            for wording, answer in zip(words, (first, second), strict=True)
        )
        text = f"This model {was}, and the successor {now}."
        yield Change(first.rule, second.rule, first.prediction, second.prediction, rows, text)
