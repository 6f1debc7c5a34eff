"""The rules as a Python module that imports nothing."""

import keyword
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache

from glasstree.exporting import cell_reading
from glasstree.exporting.python import runtime
from glasstree.outcomes import wording_of
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree
from glasstree.tree.conditions import SIGNS, Condition, OneOf, Range
from glasstree.tree.schema import CategoricalFeature, Feature, Level
from glasstree.wording import exact, one_line

# Names that the function `rule` needs for itself.
_RESERVED = {"row", "cells", "rule"}


def write(model: Fitted) -> str:
    return "".join(_Module(model.tree).parts())


class _Module:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.schema, self.features = tree, tree.schema, tree.used_features
        self.has_probabilities = not tree.is_external and all(rule.leaf.probabilities for rule in tree.rules)
        self.variables = _variables([feature.name for feature in self.features])

    def parts(self) -> Iterator[str]:
        # The first two lines could declare an encoding, so they hold no user's text.
        yield '"""Decision rules exported by glasstree. `predict(row)` applies them."""\n\n'
        yield from (f"# {line}".rstrip() + "\n" for line in self._header())
        yield f"\nNAME = {_literal(self.tree.title)}\nFINGERPRINT = {_literal(self.tree.fingerprint)}\n"
        yield f"TARGET = {_literal(self.schema.target.name)}\n"
        yield f"COLUMNS = {_listed([feature.name for feature in self.features])}\n"
        yield runtime.SENTINELS * bool(self.features)
        yield runtime.PREDICT + runtime.PREDICT_PROBA * self.has_probabilities
        yield from self._rules()
        yield from self._outcomes()
        if self.features:
            yield from self._readers()

    def _header(self) -> Iterator[str]:
        yield from cell_reading.identity(self.tree)
        yield ""
        yield from cell_reading.how_cells_are_read(self.tree)
        yield from cell_reading.numbers_as_text(self.tree, "raises ValueError")
        yield from cell_reading.doubtful_points(self.tree, "raises ValueError")
        yield from cell_reading.remainder_for_letters(self.tree)

    def _rules(self) -> Iterator[str]:
        words, test = wording_of(self.tree), cache(self._test)
        yield '\n\ndef rule(row: dict):\n    """The number of the one rule that the row meets, or None."""\n'
        if not self.features:
            yield f"    return 1  # {one_line(words.conclusion(self.tree.rules[0].leaf.prediction))}\n"
            return
        for feature in self.features:
            if sure := cell_reading.fractions_of(feature):
                yield f"    _refuse_thousands(row, {_literal(feature.name)}, {sure.digits}, {sure.decimals})\n"
        yield "    cells = _cells(row)\n"
        for feature in self.features:
            cased = ", keep_case=True" * (isinstance(feature, CategoricalFeature) and feature.keeps_case)
            yield f"    {self.variables[feature.name]} = {_reader(feature)}(cells, {_literal(feature.name)}{cased})\n"
        yield "\n"
        for rule in self.tree.rules:
            tests = list(map(test, rule.conditions))
            line = f"    if {' and '.join(tests)}:\n"
            yield line if len(line) <= 100 else "    if (\n        " + "\n        and ".join(tests) + "\n    ):\n"
            yield f"        return {rule.id}  # {one_line(words.conclusion(rule.leaf.prediction))}\n"
        yield "    return _no_rule(cells)\n"

    def _test(self, condition: Condition) -> str:
        name = self.variables[condition.feature]
        match condition:
            case Range():
                recorded = _comparison(name, condition)
            case OneOf(_, (), True, False):
                return f"{name} is MISSING"
            case OneOf(_, categories, missing, other):
                values = [*map(_literal, categories), *["NEW"] * other, *["MISSING"] * missing]
                return f"{name} == {values[0]}" if len(values) == 1 else f"{name} in ({', '.join(values)})"
        return f"({recorded} or {name} is MISSING)" if condition.missing else recorded

    def _outcomes(self) -> Iterator[str]:
        rules = self.tree.rules
        yield "\n\n# By rule.\nPREDICTIONS = {\n"
        written = _literal if self.tree.estimates.labels else repr  # a number stays a float, even if it is whole
        yield from (f"    {rule.id}: {written(rule.leaf.prediction)},\n" for rule in rules)
        yield "}\n"
        if self.has_probabilities:
            yield f"CLASSES = {_listed(list(self.schema.target.classes))}\nPROBABILITIES = {{\n"
            yield from (f"    {rule.id}: {list(rule.leaf.probabilities)},\n" for rule in rules)
            yield "}\n"

    def _readers(self) -> Iterator[str]:
        schema = self.schema
        if categorical := [feature for feature in self.features if isinstance(feature, CategoricalFeature)]:
            yield "\n# The known categories; for text, by each spelling that means one.\nCATEGORIES = {\n"
            yield from (f"    {_literal(feature.name)}: {self._known(feature)},\n" for feature in categorical)
            yield "}\n"
        words = [feature for feature in self.features if cell_reading.holds_words(feature)]
        numbers = [feature for feature in self.features if not cell_reading.holds_words(feature)]
        yield "\n# What else each column's cells can mean.\n"
        gaps = {each.name: [word.lower() for word in cell_reading.gap_words(schema, each)] for each in self.features}
        yield _by_column("_GAP_WORDS", gaps)
        yield _by_column("_GAP_SPELLINGS", {each.name: list(each.gap_spellings) for each in words})
        yield _by_column("_MARKERS", {each.name: list(schema.reading_of(each).gap_numbers) for each in numbers})
        yield _by_column("_SPELT", {each.name: cell_reading.spelt_numbers(each) for each in numbers})
        yield runtime.CELLS + runtime.NUMBER * bool(numbers)
        yield runtime.POINT_GROUPS * any(map(cell_reading.fractions_of, numbers))
        yield runtime.CODE * ("_code" in map(_reader, numbers)) + runtime.WORD * bool(words)

    def _known(self, feature: CategoricalFeature) -> str:
        if not cell_reading.holds_words(feature):
            return _listed(list(feature.categories))
        others = cell_reading.other_spellings(self.schema, feature, str.lower)
        spellings = {cell_reading.key(feature, category): category for category in feature.categories}
        spellings |= {text if feature.keeps_case else text.lower(): category for text, category in others.items()}
        return "{" + ", ".join(f"{_literal(text)}: {_literal(category)}" for text, category in spellings.items()) + "}"


def _comparison(name: str, condition: Range) -> str:
    if not condition.ends:
        return f"_is_recorded({name})"
    *lower, (kind, last) = condition.ends.items()
    start = "".join(f"{_literal(end)} {SIGNS[first].replace('>', '<')} " for first, end in lower)
    return f"{start}{name} {SIGNS[kind]} {_literal(last)}"


def _by_column(name: str, entries: Mapping[str, object]) -> str:
    lines = "".join(f"    {_literal(column)}: {entry!r},\n" for column, entry in entries.items())
    return f"{name} = {{\n{lines}}}\n" if entries else ""


def _reader(feature: Feature) -> str:
    if isinstance(feature, CategoricalFeature):
        return "_word" if cell_reading.holds_words(feature) else "_code"
    return "_number"


def _variables(names: list[str]) -> dict[str, str]:
    """A variable for each column. It is in lower case and starts with a letter, so it hides nothing of the module's."""
    variables: dict[str, str] = {}
    taken = set(_RESERVED)
    for name in names:
        # Python compares names in this normal form.
        letters = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).lower())
        kept = "".join(char if f"x{char}".isidentifier() and char.isprintable() else "_" for char in letters)
        word = re.sub("_+", "_", kept).strip("_")
        word = unicodedata.normalize("NFKC", word if word.isidentifier() else f"column_{word}".rstrip("_"))
        while word in taken or keyword.iskeyword(word):
            word += "_"
        taken.add(word)
        variables[name] = word
    return variables


def _literal(value: Level | None) -> str:
    if isinstance(value, float):
        return exact(value)
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and not {"'", '"'} & set(value) else text


def _listed(values: list[Level] | list[str] | list[float]) -> str:
    return f"[{', '.join(map(_literal, dict.fromkeys(values)))}]"
