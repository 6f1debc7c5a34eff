"""The paragraph that tells a row's prediction, and the warnings that belong in it. Batches use it too."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from glasstree.errors import Notice
from glasstree.explaining.evidence import is_thin, why_no_rows, why_uncertain
from glasstree.explaining.reasons import sufficient_conditions
from glasstree.explaining.refusals import Suggester, suggestion
from glasstree.outcomes import Wording
from glasstree.tree.conditions import Condition, OneOf, Range
from glasstree.tree.nodes import Branch, Leaf
from glasstree.tree.schema import Level, NumericFeature, Row, Unlisted, Unseen, Value
from glasstree.tree.settling import Settled
from glasstree.wording import joined, shortened

# Spells a feature's number so that it stays between two marks, which may be infinite.
Speller: TypeAlias = Callable[[str, float, float, float], str]

_COMPANIONS_NAMED = 3
_RULES_NAMED = 6
# A reason takes a search of the tree for each rule, which a batch on a larger tree should not wait for.
_MOST_LEAVES_TO_LEAD_WITH_REASON = 64


@dataclass(frozen=True, slots=True)
class Clause:
    """A condition, ready to be told with a row's own value."""

    condition: Condition
    untrodden: frozenset[Level | None]
    before: str  # the words on either side of the value
    after: str
    lower: float
    upper: float
    is_open: bool  # a category that the tree does not list is as valid as any
    texts: dict[Value, str]  # the whole of it for each of a few categories

    def is_guess(self, value: Value) -> bool:
        """No training row with such a value came this way."""
        return not self.is_open if isinstance(value, Unseen) else value in self.untrodden


@dataclass(frozen=True, slots=True)
class _Frame:
    """All of a leaf's paragraph that is the same for every row."""

    opening: str
    clauses: tuple[Clause, ...]
    decisive: int  # so many of them, from the first, settle the answer
    closing: str
    figures: str  # for a row that the rule's own rows are not like
    warnings: tuple[Notice, ...]


def spell(feature: str, value: float, above: float, at_most: float) -> str:
    return shortened(value, beside=(above, at_most))


def possible_rules(settled: Settled) -> str:
    """rule 3, 5 or 7; one of 12 rules."""
    ids = [str(leaf.rule_id) for leaf in settled.leaves]
    return f"rule {joined(ids, 'or')}" if len(ids) <= _RULES_NAMED else f"one of {len(ids):,} rules"


def _led_by(reason: Sequence[Condition], clauses: Iterable[Clause]) -> tuple[Clause, ...]:
    decisive = {condition.feature for condition in reason}
    return tuple(sorted(clauses, key=lambda clause: clause.condition.feature not in decisive))


def _path(told: list[str], decisive: int) -> str:
    if not told:
        return "The tree asks no questions, so every row gets this answer."
    reason, rest = ", and ".join(told[:decisive]), ", and ".join(told[decisive:])
    if reason and rest:
        return f"Here, {reason}. That settles the answer. The figures also rest on this: {rest}."
    return f"Here, {reason or rest}."


class Narrator:
    def __init__(self, words: Wording) -> None:
        self._regions, self._words = words.tree.regions, words
        self._frames: dict[int, _Frame] = {}
        self._merged: dict[int, Clause] = {}
        self._reasons: dict[int, tuple[Condition, ...]] = {}
        numeric = (feature for feature in words.schema.features if isinstance(feature, NumericFeature))
        self._ranges = {feature.name: feature.range for feature in numeric}
        self._range_kind = "usual" if words.tree.is_external else "training"

    def tell(
        self, leaf: Leaf, row: Row, speller: Speller = spell, suggest: Suggester = suggestion
    ) -> tuple[str, list[Notice], dict[str, str]]:
        """The paragraph, the warnings in it, and each value on the path as it is spelt there."""
        frame = self._frames.get(leaf.id) or self._frames.setdefault(leaf.id, self._frame(leaf))
        return self._tell(frame, row, speller, suggest)

    def tell_settled(
        self, settled: Settled, reason: Sequence[Condition], row: Row
    ) -> tuple[str, list[Notice], dict[str, str]]:
        words, lacking = self._words, settled.lacking
        names = joined([words.name(feature) for feature in lacking], "or")
        text = f"No value was given for {names}, which cannot change this answer."
        closing = f"The row meets {possible_rules(settled)}."
        clauses = _led_by(reason, map(self.clause, settled.answers))
        warnings = (Notice("not_needed", text, lacking[0]),)
        return self._tell(_Frame(words.opening(settled.leaves), clauses, len(reason), closing, "", warnings), row)

    def _tell(
        self, frame: _Frame, row: Row, speller: Speller = spell, suggest: Suggester = suggestion
    ) -> tuple[str, list[Notice], dict[str, str]]:
        told, spelt = [], {}
        warnings: list[Notice] = []
        gaps, is_guess = 0, False
        for clause in frame.clauses:
            feature = clause.condition.feature
            value = row[feature]
            if isinstance(clause.condition, Range) and isinstance(value, float | int):
                spelt[feature] = speller(feature, value, *self._marks(feature, value, clause.lower, clause.upper))
            elif value is None or isinstance(value, Unseen) or value in clause.untrodden:
                warnings += self._guesses(clause, value, suggest)
                is_guess = is_guess or clause.is_guess(value)
                gaps += value is None and clause.condition != OneOf(feature, missing=True)
            told.append(self.clause_text(clause, value, spelt))
        warnings += self._out_of_range(row, spelt, speller)
        warnings += frame.warnings
        opening, closing = frame.opening, frame.closing
        if is_guess:
            opening = f"This answer is a guess. {opening}"
        if frame.figures and is_guess:
            closing = f"The rule's figures describe other rows: {frame.figures}."
        elif frame.figures and gaps and gaps == len(told):
            closing = f"The rule's figures need not describe a row with nothing but gaps: {frame.figures}."
        sentences = [opening, _path(told, frame.decisive), closing, *(each.text for each in warnings)]
        return " ".join(sentences), warnings, spelt

    def clause(self, answer: Branch) -> Clause:
        condition = answer.condition
        words, feature = self._words, condition.feature
        before, after = f"{words.name(feature)} is ", ""
        lower, upper = -math.inf, math.inf
        if isinstance(condition, Range):
            lower, upper = condition.start.number, condition.stop.number
            ends = replace(condition, missing=False)
            if ends == Range(feature):
                before, after = f"{before}recorded (", ")"
            else:
                after = f", which is {words.predicate(ends, unit=False)}"
        clause = Clause(condition, answer.untrodden, before, after, lower, upper, words.is_open(feature), {})
        if isinstance(condition, OneOf) and len(condition.categories) <= _COMPANIONS_NAMED + 1:
            listed = (level for level in condition.categories if not isinstance(level, Unlisted))
            clause.texts.update({level: self.clause_text(clause, level, {}) for level in listed})
        return clause

    def clause_text(self, clause: Clause, value: Value, spelt: dict[str, str]) -> str:
        if text := clause.texts.get(value):
            return text
        words, condition = self._words, clause.condition
        feature = condition.feature
        if value is None:
            return f"{words.name(feature)} is missing"
        if not isinstance(condition, OneOf):
            assert isinstance(value, float | int)
            return clause.before + spelt[feature] + words.unit(feature) + words.gloss(feature, value) + clause.after
        text = clause.before + words.value(feature, value)
        others = len(condition.categories) - 1
        if isinstance(value, Unseen) or not others:
            return text
        if span := words.span(feature, condition.categories):
            return f"{text}, which is {span}"
        if others > _COMPANIONS_NAMED:
            return f"{text} (grouped with {others:,} other values)"
        companions = [words.level(feature, level) for level in condition.categories if level != value]
        return f"{text} (grouped with {joined(companions)})"

    def _marks(self, feature: str, value: float, above: float, at_most: float) -> tuple[float, float]:
        """What the value is compared with: the ends of its range, and an end of the training range that it passes."""
        lowest, highest = self._ranges[feature]
        if value > highest:
            return max(above, highest), at_most
        return above, min(at_most, lowest) if value < lowest else at_most

    def _guesses(self, clause: Clause, value: Value, suggest: Suggester) -> list[Notice]:
        """What to say of a value that decided a step without being an ordinary answer to it."""
        words, feature = self._words, clause.condition.feature
        name = words.name(feature)
        larger_side = "so it went with the larger side"
        if isinstance(value, Unseen):
            way = "so it went with all other values" if clause.is_open else larger_side
            text = f"{words.never_saw(feature, value)}, {way}."
            return [Notice("unseen_value", text + suggest(words, feature, value), feature)]
        notices = []
        if value is None:
            notices.append(Notice("missing_value", f"A missing value for {name} decided a step.", feature))
        if value is None and not words.schema[feature].has_gaps:
            notices.append(Notice("unseen_value", f"Training never saw {name} missing, {larger_side}.", feature))
        elif value in clause.untrodden:
            text = f"No training row with {name} {words.value(feature, value)} reached that question, {larger_side}."
            notices.append(Notice("untrodden_step", text, feature))
        return notices

    def _out_of_range(self, row: Row, spelt: dict[str, str], speller: Speller) -> list[Notice]:
        """Every number is checked: one that the tree ignores may still show a patient unlike those in training."""
        outside = [
            (feature, value, ends)
            for feature, value in row.items()
            if (ends := self._ranges.get(feature)) and isinstance(value, float | int)
            if value < ends[0] or value > ends[1]
        ]
        notices = []
        for feature, value, (lowest, highest) in sorted(outside):
            shown = spelt.get(feature) or speller(feature, value, *self._marks(feature, value, -math.inf, math.inf))
            # Long ends are rounded inwards, so that the value never seems to lie between them.
            start = shortened(lowest, beside=[math.nextafter(lowest, -math.inf)])
            end = shortened(highest, beside=[math.nextafter(highest, math.inf)])
            text = f"At {shown}{self._words.unit(feature)}, {self._words.name(feature)} is "
            text += f"{'below' if value < lowest else 'above'} the {self._range_kind} range of {start} to {end}."
            notices.append(Notice("out_of_range", text, feature))
        return notices

    def _merged_clause(self, node: int) -> Clause:
        """For all the answers about one feature down to a node. The leaves under it share this."""
        if node not in self._merged:
            regions = self._regions
            self._merged[node] = self.clause(Branch(regions.condition[node], node, regions.branch[node].untrodden))
        return self._merged[node]

    def reason(self, leaf: Leaf) -> tuple[Condition, ...]:
        if leaf.id not in self._reasons:
            tree = self._words.tree
            self._reasons[leaf.id] = sufficient_conditions(tree, tree.rules[leaf.rule_id - 1])
        return self._reasons[leaf.id]

    def _frame(self, leaf: Leaf) -> _Frame:
        words, regions, tree = self._words, self._regions, self._words.tree
        last = {regions.condition[node].feature: node for node in regions.way_to(leaf.id)}
        decisive = self.reason(leaf) if tree.leaves <= _MOST_LEAVES_TO_LEAD_WITH_REASON else ()
        clauses = _led_by(decisive, map(self._merged_clause, last.values()))
        figures = words.tally(leaf.evidence, words.followed(leaf)) if leaf.rows else ""
        behind = words.similar_rows(leaf, leaf.evidence, tree.nodes[0].evidence) if leaf.rows else why_no_rows(words)
        warnings = (Notice("thin_leaf", why_uncertain(tree, leaf)),) if leaf.evidence and is_thin(tree, leaf) else ()
        why = words.why_predicted(leaf) if leaf.probabilities and leaf.id not in tree.estimates.set_by_hand else []
        return _Frame(words.opening([leaf]), clauses, len(decisive), " ".join([behind, *why]), figures, warnings)
