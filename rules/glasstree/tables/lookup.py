"""Find which of a model's categories or classes a later cell is."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from glasstree.tables.cells import Numbers, recode, smallest_codes
from glasstree.tables.columns import TableColumn
from glasstree.tables.names import valid_text
from glasstree.tables.values import LATER_TRUTHS, as_float, is_code, is_gap, number, spelling
from glasstree.tree.arrays import MISSING, UNSEEN, Floats, Integers
from glasstree.tree.schema import (
    CategoricalFeature,
    CellReading,
    Level,
    MaskedFeature,
    Unlisted,
    Unseen,
    Value,
    fold,
    gap_spellings,
)

_FEW_LEVELS = 4
_PLAIN = CellReading()


class LevelLookup:
    def __init__(self, levels: Sequence[Level], keeps_case: bool) -> None:
        self._levels = levels
        self._keeps_case = keeps_case
        self._are_words = all(isinstance(level, str) for level in levels)
        self._gap_spellings = gap_spellings(levels) if self._are_words else None
        self._by_text: dict[str, int] = {}
        self._by_number: dict[float, int] = {}
        if not self._are_words:
            self._by_number = {float(level): code for code, level in enumerate(levels)}
            return
        self._by_text = {fold(str(level), keep_case=keeps_case): code for code, level in enumerate(levels)}
        # The category "2.50" arrives as 2.5 from a file in which its column happens to hold only numbers.
        numerals = {code: number(text) for text, code in self._by_text.items() if not is_code(text)}
        uses = Counter(numerals.values())
        self._by_number = {value: code for code, value in numerals.items() if value == value and uses[value] == 1}

    @classmethod
    def of(cls, feature: CategoricalFeature) -> Self:
        if not isinstance(feature, MaskedFeature):
            return cls(feature.categories, feature.keeps_case)
        lookup = cls(feature.readable, feature.keeps_case)
        lookup._levels = feature.categories
        lookup._by_text = {text: feature.read_as[code] for text, code in lookup._by_text.items()}
        lookup._by_number = {value: feature.read_as[code] for value, code in lookup._by_number.items()}
        return lookup

    def code(self, cell: object, reading: CellReading = _PLAIN) -> int:
        """The level's index, MISSING or UNSEEN."""
        text = spelling(cell)
        if is_gap(text, reading, self._gap_spellings):
            return MISSING
        key = fold(text, keep_case=self._keeps_case)
        if key in self._by_text or (self._are_words and is_code(key)):
            return self._by_text.get(key, UNSEEN)
        return self._by_number.get(self._number(cell, key, reading), UNSEEN)

    def value(self, cell: object, reading: CellReading) -> Value:
        code = self.code(cell, reading)
        if code < 0:
            return None if code == MISSING else Unseen(self._as_given(cell, reading))
        level = self._levels[code]
        return level.standing_for(self._as_given(cell, reading)) if isinstance(level, Unlisted) else level

    def codes(self, column: TableColumn) -> Integers:
        cells, reading = column.cells, column.reading
        if not isinstance(cells, Numbers):
            found, distinct = cells.codes, list[object](cells.strings)
            if not self._are_words:
                values = column.spelling_values.tolist()
                distinct = [text if math.isnan(value) else value for text, value in zip(distinct, values, strict=True)]
        elif not self._are_words and len(self._by_number) <= _FEW_LEVELS:
            return self._by_comparison(*column.numbers())
        else:
            found, values = pd.factorize(cells.values)
            distinct = values.tolist()
        new_codes = np.array([self.code(cell, reading) for cell in distinct], np.intp)
        return recode(found, new_codes).astype(smallest_codes(len(self._levels)), copy=False)

    def _by_comparison(self, values: Floats, infinite: Integers) -> Integers:
        """For a few levels, comparing the column with each is quicker than hashing it."""
        codes = np.full(len(values), UNSEEN, np.int8)
        for level, code in self._by_number.items():
            codes += (values == level).view(np.int8) * np.int8(code - UNSEEN)
        codes += np.isnan(values).view(np.int8) * np.int8(MISSING - UNSEEN)
        codes[infinite] = UNSEEN
        return codes

    def _as_given(self, cell: object, reading: CellReading) -> Level:
        text = fold(spelling(cell), keep_case=True)
        value = math.nan if self._are_words else self._number(cell, text.lower(), reading)
        if not math.isfinite(value):
            return valid_text(text)
        return int(value) if spelling(value).lstrip("-").isdigit() else value

    def _number(self, cell: object, folded: str, reading: CellReading) -> float:
        if isinstance(cell, float | np.floating):
            return as_float(cell)
        return (
            float(LATER_TRUTHS[folded])
            if folded in LATER_TRUTHS and not self._are_words
            else number(folded, reading.notation)
        )
