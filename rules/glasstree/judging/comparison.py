"""Where two models answer differently, written as rules."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from glasstree.errors import InputError, LimitError
from glasstree.judging.overlay import Codebook, Cutter, OverlayPiece, joined_up, joint_schema, spelling
from glasstree.judging.report import Comparison, Difference
from glasstree.options import TASKS
from glasstree.outcomes import Wording, kind_of, wording_of
from glasstree.tree import Tree
from glasstree.tree.arrays import Column
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import Level, fold
from glasstree.wording import Vocabulary, counted, percent, quoted, rounded

_MOST_PIECES = 100_000
# Two risks differ notably by this much, or by the lesser amount where one is double the other.
_NOTABLE_RISK, _LEAST_NOTABLE_RISK = 0.05, 0.01

Risks: TypeAlias = list[float | None]  # by node


@dataclass(frozen=True, slots=True, eq=False)
class Paired:
    """One table, encoded by each model's schema."""

    rows: int
    first: Sequence[Column]
    second: Sequence[Column]


def compare(
    first: Tree,
    second: Tree,
    table: Paired | None = None,
    *,
    tolerance: float | None = None,
    names: tuple[str, str] = ("the first model", "the second"),
) -> Comparison:
    """Predicted numbers within `tolerance` are the same answer; by default, a quarter of the target's deviation."""
    refuse_if_other_targets(first, second)
    tolerance = tolerance_for(first, tolerance)

    rows = table.rows if table and table.rows else None
    stops = _stops(first, second, table) if table and rows else Counter()
    joint, codebook = joint_schema(first, second), Codebook()
    cutters = [Cutter(tree, joint, codebook, {pair[at] for pair in stops}) for at, tree in enumerate((first, second))]
    positive = followed_class(first, second)
    same, risks = same_answer(first, second, tolerance), [_risks(tree, positive) for tree in (first, second)]
    by_answer, by_risk = _differing_pieces((first, second), cutters, stops, same, risks)
    words, first_words = Vocabulary(joint), wording_of(first)
    clause, shown = cache(lambda code: words.condition(codebook.conditions[code])), cache(percent)

    def described(
        pieces: list[OverlayPiece], said: Callable[[Level | None, Level | None], str]
    ) -> tuple[Difference, ...]:
        found, joined = [], joined_up(pieces, joint, codebook, cutters[0].refusing | cutters[1].refusing)
        for piece in sorted(joined, key=lambda each: -each.rows):
            codes = piece.region.values()
            conditions = tuple(map(codebook.conditions.__getitem__, codes))
            where = f"If {', and '.join(map(clause, codes))}, then" if codes else "For every row,"
            counts = (piece.rows, piece.rows / rows) if rows else (None, None)
            found.append(Difference(conditions, *piece.answers, f"{where} {said(*piece.answers)}.", *counts))
        return tuple(found)

    first_says, second_says = (cache(partial(says, each)) for each in (first_words, wording_of(second)))

    def answers(one: Level | None, other: Level | None) -> str:
        return f"{names[0]} {first_says(one)} and {names[1]} {second_says(other)}"

    risk = f"risk that {first_words.outcome(positive)}" if positive is not None else ""

    def chances(one: Level | None, other: Level | None) -> str:
        return f"the answers agree, but {names[0]} puts the {risk} at {shown(one)} and {names[1]} at {shown(other)}"

    differences, risk_differences = described(by_answer, answers), described(by_risk, chances)
    affected, shift = sum(piece.rows for piece in by_answer), _mean_shift(stops, risks)
    text = _summary(len(differences), affected, rows, "" if not tolerance else first_words.change(tolerance))
    if risk_differences:
        held = f", with {counted(sum(piece.rows for piece in by_risk), 'row')}" if rows else ""
        text += f" Where they agree, the {risk} differs notably in {counted(len(risk_differences), 'region')}{held}."
    if shift:
        text += f" On average a row's risk moves by {rounded(100 * shift, 2)} points."
    moved, share = (affected, affected / rows) if rows else (None, None)
    regions = len(differences), len(risk_differences)
    return Comparison(differences, rows, moved, share, tolerance, text, positive, risk_differences, shift, *regions)


def tolerance_for(tree: Tree, given: float | None) -> float | None:
    """None where answers must be equal."""
    if given is not None and not 0 <= given < math.inf:
        raise InputError("`tolerance` must be a number, zero or more.")
    usual = kind_of(tree.schema).tolerance(tree)
    return usual if usual is None or given is None else given


def followed_class(first: Tree, second: Tree) -> Level | None:
    """The class that a builder named, or else the one that the first model follows. It is spelt as in the first."""
    wanted = ((first, first.voting.positive), (second, second.voting.positive), (first, first.focus))
    for level in (tree.schema.target.classes[of] for tree, of in wanted if of is not None):
        in_first, in_second = position_of(first, level), position_of(second, level)
        if in_first is not None and in_second is not None:
            return first.schema.target.classes[in_first]
    return None


def position_of(tree: Tree, level: Level | None) -> int | None:
    """Among a tree's classes, of one that another model may spell in another case."""
    target = tree.schema.target
    spellings = [spelling(each, keep_case=target.keeps_case) for each in target.classes]
    wanted = None if level is None else spelling(level, keep_case=target.keeps_case)
    return next((position for position, each in enumerate(spellings) if each == wanted), None)


def refuse_if_other_targets(first: Tree, second: Tree) -> None:
    one, other = first.schema.target, second.schema.target
    if first.schema.task != second.schema.task:
        cause = f"One model predicts {TASKS[one.task].answer} and the other {TASKS[other.task].answer}"
    elif fold(one.name) != fold(other.name):
        cause = f"One model predicts {quoted(one.name)} and the other {quoted(other.name)}"
    elif one.unit and other.unit and one.unit != other.unit:
        cause = f"One model predicts in {quoted(one.unit)} and the other in {quoted(other.unit)}"
    elif one.measured != other.measured:
        cause = f"One model predicts {wording_of(first).subject} and the other {wording_of(second).subject}"
    elif one.classes and not {*map(spelling, one.classes)} & {*map(spelling, other.classes)}:
        cause = f"The two models have no class of {quoted(one.name)} in common"
    else:
        return
    raise InputError(f"{cause}, so their answers cannot be compared.")


def _risks(tree: Tree, positive: Level | None) -> Risks:
    of = position_of(tree, positive)
    return [
        node.probabilities[of] if of is not None and isinstance(node, Leaf) and node.probabilities else None
        for node in tree.nodes
    ]


def _is_notable(one: float, other: float) -> bool:
    low, high = sorted((one, other))
    return high - low >= _NOTABLE_RISK or (high - low >= _LEAST_NOTABLE_RISK and high >= 2 * low)


def _mean_shift(stops: Counter[tuple[int, int]], risks: Sequence[Risks]) -> float | None:
    pairs = ((risks[0][in_first], risks[1][in_second], rows) for (in_first, in_second), rows in stops.items())
    shifts = [(abs(one - other), rows) for one, other, rows in pairs if one is not None and other is not None]
    return sum(shift * rows for shift, rows in shifts) / sum(rows for _, rows in shifts) if shifts else None


def _stops(first: Tree, second: Tree, table: Paired) -> Counter[tuple[int, int]]:
    """How many rows stop at each pair of nodes."""
    in_first, in_second = (
        tree.route(columns, table.rows) for tree, columns in ((first, table.first), (second, table.second))
    )
    pairs, counts = np.unique(in_first * len(second.questions) + in_second, return_counts=True)
    return Counter(
        {divmod(pair, len(second.questions)): n for pair, n in zip(pairs.tolist(), counts.tolist(), strict=True)}
    )


def same_answer(first: Tree, second: Tree, tolerance: float | None) -> Callable[[Level, Level], bool]:
    if tolerance is not None:
        return lambda one, other: abs(float(one) - float(other)) <= tolerance
    keep_case = first.schema.target.keeps_case or second.schema.target.keeps_case
    return cache(lambda one, other: spelling(one, keep_case=keep_case) == spelling(other, keep_case=keep_case))


def _differing_pieces(
    trees: tuple[Tree, Tree],
    cutters: Sequence[Cutter],
    stops: Counter[tuple[int, int]],
    same: Callable[[Level, Level], bool],
    risks: Sequence[Risks],
) -> tuple[list[OverlayPiece], list[OverlayPiece]]:
    """Those where the answers differ, and those where only the risks do."""
    by_answer, by_risk = [], []
    firsts, seconds = ([node.prediction if isinstance(node, Leaf) else None for node in tree.nodes] for tree in trees)
    pieces = ((part, one, other) for region, one in cutters[0].pieces({}) for part, other in cutters[1].pieces(region))
    for count, (region, in_first, in_second) in enumerate(pieces):
        if count == _MOST_PIECES:
            raise LimitError(
                f"The two models' rules cross in more than {_MOST_PIECES:,} regions, too many to list. "
                "Compare smaller trees, or evaluate each on one table."
            )
        one, other = firsts[in_first], seconds[in_second]
        if not (one is other if one is None or other is None else same(one, other)):
            by_answer.append(OverlayPiece(region, (one, other), stops[in_first, in_second]))
        elif (
            (was := risks[0][in_first]) is not None
            and (now := risks[1][in_second]) is not None
            and _is_notable(was, now)
        ):
            by_risk.append(OverlayPiece(region, (was, now), stops[in_first, in_second]))
    return by_answer, by_risk


def says(words: Wording, answer: Level | None) -> str:
    if answer is None:
        return "has no rule"
    return f"says {words.prediction(answer)}" if words.flagged is None else words.does(answer)


def _summary(regions: int, affected: int, rows: int | None, tolerance: str) -> str:
    if not regions:
        return f"The two models give the same answer everywhere{f', to within {tolerance}' if tolerance else ''}."
    text = f"The two models differ{f' by more than {tolerance}' if tolerance else ''} in {counted(regions, 'region')}"
    if rows is None:
        return f"{text}."
    return f"{text}, with {affected:,} of the table's {counted(rows, 'row')} ({percent(affected / rows)})."
