"""Made-up rows with the right answers, by which anyone can check their own implementation of the rules.

They are made from the conditions alone. Not even a feature's lowest or highest value is used, as that is a patient's.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Annotated

from pydantic import ConfigDict, FailFast, TypeAdapter, ValidationError, with_config

from glasstree.errors import InputError
from glasstree.exporting.cell_reading import holds_truths, holds_words
from glasstree.exporting.probes import Cell, Probe, around, numbers_inside, respelt
from glasstree.tables import parse_row
from glasstree.tree import Tree
from glasstree.tree.conditions import Condition, OneOf, Range, valid_values
from glasstree.tree.nodes import Leaf, Rule, Split
from glasstree.tree.schema import CategoricalFeature, Feature, Level, Row, Value
from glasstree.wording import counted

FORMAT = "glasstree-test-vectors"
VERSION = 1

# Up to here each rule is tried at every question on its path. Past it each question is tried from one rule.
_MOST_RULES_TRIED_IN_FULL = 128
# Past that many rules or this many categories, each category is tried once, and a few from each side again. Past this
# many, only those few and the ones beyond ASCII are also tried in other spellings.
_MOST_CATEGORIES_TRIED_IN_FULL = 200
_CATEGORIES_TRIED_AGAIN = 3
_MOST_MISMATCHES = 20
_ABOUT = (
    "Made-up rows; none is a patient's. Each must get its rule and prediction. null is a missing value among the "
    "inputs, and no answer as a rule or prediction."
)


@with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, slots=True)
class Vector:
    inputs: dict[str, Cell]  # cells as a table would hold them, for each feature that the tree asks about
    rule: int | None  # None where no rule applies, as is the prediction
    prediction: Level | None
    checks: str


@dataclass(frozen=True, slots=True)
class _File:
    format: str
    version: int
    fingerprint: str
    vectors: Annotated[list[Vector], FailFast()]


def make_vectors(tree: Tree) -> list[Vector]:
    """A row inside each rule, and then that row with one cell changed to each value that a question could mistake."""
    maker = _Maker(tree)
    for rule, path in _paths(tree):
        maker.add_for(rule, path)
    return maker.vectors


def rows_inside(tree: Tree, rules: Iterable[Rule]) -> Iterator[dict[str, Cell]]:
    return map(_Maker(tree).cells_inside, rules)


def dumps(tree: Tree) -> str:
    head = {"format": FORMAT, "version": VERSION, "name": tree.title, "fingerprint": tree.fingerprint, "about": _ABOUT}
    entries = "".join(f'  "{name}": {json.dumps(value, ensure_ascii=False)},\n' for name, value in head.items())
    lines = b",\n    ".join(map(TypeAdapter(Vector).dump_json, make_vectors(tree))).decode()
    return f'{{\n{entries}  "vectors": [\n    {lines}\n  ]\n}}\n'


def mismatches(tree: Tree, text: str | bytes) -> list[str]:
    """What is wrong with a file of vectors: nothing, if the tree gives every answer in it and each rule is reached."""
    try:
        file = TypeAdapter(_File).validate_json(text, strict=True)
    except ValidationError:
        return ["It is not a file of test vectors."]
    if (file.format, file.version) != (FORMAT, VERSION):
        return [f"It is not a file of test vectors of version {VERSION}."]
    problems = [] if file.fingerprint == tree.fingerprint else ["It names another model's fingerprint."]
    for number, vector in enumerate(file.vectors, 1):
        try:
            answer = _answer(tree, parse_row(tree.schema, vector.inputs))
        except InputError:
            problems.append(f"Vector {number} is not a row of this model.")
            continue
        if answer != (vector.rule, vector.prediction):
            gets = "no rule" if answer[0] is None else f"rule {answer[0]}, which predicts {answer[1]!r}"
            problems.append(f"Vector {number} states another answer than the model's: {gets}.")
    if unreached := {rule.id for rule in tree.rules} - {vector.rule for vector in file.vectors}:
        problems.insert(0, f"No vector reaches {counted(len(unreached), 'rule')}, such as rule {min(unreached)}.")
    if len(problems) > _MOST_MISMATCHES:
        problems[_MOST_MISMATCHES:] = [f"There are {len(problems) - _MOST_MISMATCHES:,} more problems."]
    return problems


def _answer(tree: Tree, row: Row) -> tuple[int, Level] | tuple[None, None]:
    reached = tree.descend(row)
    if isinstance(reached, Leaf):
        return reached.rule_id, reached.prediction
    if reached.feature not in row:
        raise InputError("The row lacks a value that its path asks for.")
    return None, None


def _paths(tree: Tree) -> Iterator[tuple[Rule, list[Split]]]:
    """Each rule, and the questions at which it is tried."""
    in_full = tree.leaves <= _MOST_RULES_TRIED_IN_FULL
    for rule in tree.rules:
        # Each question has one leaf that is the last of its yes side.
        yield (
            rule,
            [each for each in tree.questions_above(rule.leaf.id) if in_full or each.no.child == rule.leaf.id + 1],
        )


class _Maker:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.schema = tree, tree.schema
        self.vectors: list[Vector] = []
        self._seen: set[tuple[Cell, ...]] = set()
        self._read = cache(self._value)
        self._inside = cache(self._cell_inside)
        self._used: set[tuple[str, Cell]] = set()
        self._anywhere = {
            feature.name: self._inside(valid_values(feature, takes_unknown=tree.takes_unknown))
            for feature in tree.used_features
        }

    def cells_inside(self, rule: Rule) -> dict[str, Cell]:
        return self._anywhere | {condition.feature: self._inside(condition) for condition in rule.conditions}

    def add_for(self, rule: Rule, path: list[Split]) -> None:
        cells = self.cells_inside(rule)
        row = {name: self._read(name, cell) for name, cell in cells.items()}
        self._add(cells, row, f"inside rule {rule.id}")
        for split in path:
            name = split.feature
            for cell, checks in self._probes(split):
                self._add(cells | {name: cell}, row | {name: self._read(name, cell)}, f"{name}: {checks}")

    def _add(self, cells: dict[str, Cell], row: Row, checks: str) -> None:
        if (key := tuple(cells.values())) not in self._seen:
            self._seen.add(key)
            rule, prediction = _answer(self.tree, row)
            self.vectors.append(Vector(cells, rule, prediction, checks))

    def _value(self, name: str, cell: Cell) -> Value:
        return parse_row(self.schema, {name: cell})[name]

    def _cell_inside(self, condition: Condition) -> Cell:
        feature = self.schema[condition.feature]
        if isinstance(condition, OneOf):
            if condition.categories or condition.missing or not isinstance(feature, CategoricalFeature):
                return next(iter(condition.categories), None)
            return self._new_category(feature)
        numbers = numbers_inside(condition, whole=_is_whole(feature))
        markers = self.schema.reading_of(feature).gap_numbers
        return next((n for n in numbers if condition.holds(n) and n not in markers), None)

    def _probes(self, split: Split) -> Iterator[Probe]:
        feature, yes, no = self.schema[split.feature], split.yes.condition, split.no.condition
        ends = [end for way in (yes, no) if isinstance(way, Range) for end in way.ends.values()]
        if ends:
            for end in dict.fromkeys(ends):
                yield from around(end, whole=_is_whole(feature))
        elif isinstance(yes, Range):
            yield self._anywhere[feature.name], "recorded"
        elif isinstance(feature, CategoricalFeature) and isinstance(no, OneOf):
            for way in (yes, no, *split.unanswered):
                yield from self._known(feature, way) if isinstance(way, OneOf) else ()
            if not holds_truths(feature):
                yield self._new_category(feature), "a new category"
        yield None, "missing"
        if self._is_first_use(feature, None):
            yield from self._stored_readings(feature)

    def _known(self, feature: Feature, side: OneOf) -> Iterator[Probe]:
        are_few = len(feature.levels) <= _MOST_CATEGORIES_TRIED_IN_FULL
        in_full = are_few and self.tree.leaves <= _MOST_RULES_TRIED_IN_FULL
        for place, category in enumerate(side.categories):
            is_first, is_sampled = self._is_first_use(feature, category), place < _CATEGORIES_TRIED_AGAIN
            if in_full or is_first or is_sampled:
                yield category, "a known category"
            if is_first and isinstance(category, str) and (are_few or is_sampled or not category.isascii()):
                yield from respelt(category)

    def _is_first_use(self, feature: Feature, value: Cell) -> bool:
        """A cell is read before any rule is tried, so the other spellings of a value need trying only once."""
        is_first = (feature.name, value) not in self._used
        self._used.add((feature.name, value))
        return is_first

    def _stored_readings(self, feature: Feature) -> Iterator[Probe]:
        reading = self.schema.reading_of(feature)
        yield from ((text, "a bound") for text, _ in reading.bounds)
        yield from ((text, "a usual spelling of missing") for text in feature.gap_spellings)
        # A column of booleans cannot hold a marker.
        for marker in () if holds_truths(feature) else reading.gap_numbers:
            number = int(marker) if marker.is_integer() and abs(marker) < 2**53 else marker
            yield str(number) if holds_words(feature) else number, "a marker for missing"
        if holds_words(feature):
            yield from ((blank, "blank") for blank in ("", "  "))
            for word in reading.gap_words:
                yield from ((cell, "a marker for missing") for cell in (word, f" {word.upper()} "))

    def _new_category(self, feature: CategoricalFeature) -> Level:
        taken = {*feature.categories, *self.schema.reading_of(feature).gap_numbers}
        if not holds_words(feature):
            return next(number for number in count(2) if number not in taken)
        words = (f"new category {number}" for number in count(1))
        return next(word for word in words if self._read(feature.name, word) not in (None, *feature.categories))


def _is_whole(feature: Feature) -> bool:
    return not isinstance(feature, CategoricalFeature) and feature.decimals == 0
