"""The steps of a query that turn a row's cells, of any type and collation, into the values that the rules test."""

import math
from collections import defaultdict
from collections.abc import Sequence

from glasstree.exporting import cell_reading
from glasstree.exporting.sql.dialect import Dialect, Selected, SqlStep
from glasstree.tables.values import LATER_TRUTHS
from glasstree.tree import Tree
from glasstree.tree.conditions import Range
from glasstree.tree.schema import CategoricalFeature, Feature, Level, NumericFeature

# Stands for a cell that is neither a number nor a gap. Not every database has NaN or infinity.
UNREADABLE = "1.79e308"


class Inputs:
    def __init__(self, tree: Tree, sql: Dialect) -> None:
        self.schema, self.features, self.sql = tree.schema, tree.used_features, sql
        # A cell that really holds UNREADABLE is given a neighbour that no threshold parts from it.
        below, above = (math.nextafter(float(UNREADABLE), way) for way in (0, math.inf))
        asked = (way.condition for split in tree.splits for way in (split.yes, split.no))
        is_parted = any(
            isinstance(each, Range) and each.holds(below) != each.holds(float(UNREADABLE)) for each in asked
        )
        self._neighbour = sql.number(above if is_parted else below)

    def steps(self) -> list[SqlStep]:
        unreadable = (
            "" if all(map(cell_reading.holds_words, self.features)) else f", and {UNREADABLE} for what is no number"
        )
        return [
            SqlStep("cell", "Each cell as trimmed text.", [*map(self._trimmed, self.features)]),
            SqlStep(
                "x", f"Each value as the rules see it: NULL for a gap{unreadable}.", [*map(self._read, self.features)]
            ),
        ]

    def value(self, feature: str) -> str:
        return f"x.{self.sql.name(feature)}"

    def category(self, feature: CategoricalFeature, category: Level) -> str:
        """What `value` equals for a cell of this category."""
        if isinstance(category, str):
            return self.sql.text(cell_reading.key(feature, category))
        return self.sql.number(int(category) if isinstance(category, bool) else category)

    def _trimmed(self, feature: Feature) -> Selected:
        name = self.sql.name(feature.name)
        is_from_a_dump = {"t", "f"} <= {str(level).lower() for level in feature.levels}
        return name, self.sql.trimmed(self.sql.as_saved(f"t.{name}") if is_from_a_dump else f"t.{name}"), "text"

    def _read(self, feature: Feature) -> Selected:
        name = self.sql.name(feature.name)
        words = list(map(self.sql.text, cell_reading.gap_words(self.schema, feature)))
        gap = (f"cell.{name} IS NULL OR {among(f'LOWER(cell.{name})' if words[1:] else f'cell.{name}', words)}", "NULL")
        reading = self.schema.reading_of(feature)
        if isinstance(feature, CategoricalFeature) and cell_reading.holds_words(feature):
            if feature.gap_spellings:
                gap = (f"{gap[0]} OR {among(f'cell.{name}', [*map(self.sql.text, feature.gap_spellings)])}", "NULL")
            plain = f"cell.{name}" if feature.keeps_case else f"LOWER(cell.{name})"
            return name, _case([gap, *self._other_spellings(feature, f"cell.{name}")], otherwise=plain), "text"
        is_number, number = self.sql.as_number(f"t.{name}", f"cell.{name}")
        # Most databases hold booleans as 0 and 1, which are then no markers.
        truths = LATER_TRUTHS.values() if cell_reading.holds_truths(feature) else ()
        swaps = [(self.sql.number(marker), "NULL") for marker in reading.gap_numbers if marker not in truths]
        swaps += [(UNREADABLE, self._neighbour)] * isinstance(feature, NumericFeature)
        if swaps:
            number = f"CASE {number} {' '.join(f'WHEN {old} THEN {new}' for old, new in swaps)} ELSE {number} END"
        cell, spelt = f"cell.{name}", cell_reading.spelt_numbers(feature)
        ways = [(f"{cell} = {self.sql.text(text)}", self.sql.number(value)) for text, value in spelt.items()]
        sure = cell_reading.fractions_of(feature)
        if sure and (self.sql.tells_text or cell_reading.groups_with_points(feature)):
            unsigned = f"REPLACE(REPLACE({cell}, '-', ''), '+', '')"
            unlike = (f"{unsigned} NOT LIKE '{shape}'" for shape in sure.shapes)
            ways.append((" AND ".join([self.sql.is_point_group(f"t.{name}", cell), *unlike]), UNREADABLE))
        ways += [(is_number, number), gap, *self._truths(feature, cell)]
        return name, _case(ways, otherwise=UNREADABLE), "number"

    def _other_spellings(self, feature: CategoricalFeature, cell: str) -> list[tuple[str, str]]:
        spellings: dict[Level, list[str]] = defaultdict(list)
        for text, category in cell_reading.other_spellings(self.schema, feature, cell_reading.ascii_lower).items():
            spellings[category].append(self.sql.text(text))
        return [(among(cell, texts), self.category(feature, category)) for category, texts in spellings.items()]

    def _truths(self, feature: Feature, cell: str) -> list[tuple[str, str]]:
        if not isinstance(feature, CategoricalFeature):
            return []
        known = {word: int(truth) for word, truth in LATER_TRUTHS.items() if truth in feature.categories}
        return [(f"LOWER({cell}) = {self.sql.text(word)}", str(number)) for word, number in known.items()]


def among(expression: str, values: Sequence[str], *, negated: bool = False) -> str:
    if len(values) == 1:
        return f"{expression} {'<>' if negated else '='} {values[0]}"
    return f"{expression} {'NOT IN' if negated else 'IN'} ({', '.join(values)})"


def _case(ways: Sequence[tuple[str, str]], *, otherwise: str) -> str:
    lines = "".join(f"    WHEN {test} THEN {value}\n" for test, value in ways)
    return f"CASE\n{lines}    ELSE {otherwise}\n  END"
