"""One column of a frame, with the reading that says what its cells mean."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.tables.cells import Cells, Numbers, Texts
from glasstree.tables.names import column_names, quoted
from glasstree.tables.origin import RowNames
from glasstree.tables.values import is_gap, number, why_not_a_number
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.schema import CellReading, Level

_INFINITIES = {"inf": np.inf, "infinity": np.inf, "-inf": -np.inf, "-infinity": -np.inf}
_LARGEST_OUTCOME = 1e100  # squared errors of larger values overflow
_FIX = "Correct the cell, or list it under `missing`."


@dataclass(frozen=True, eq=False)
class TableColumn:
    name: str
    cells: Cells
    rows: RowNames
    reading: CellReading
    among_words: tuple[str, ...] | None = None  # for a column of words: its usual spellings of a gap
    is_categorical: bool = False  # by an option or its pandas dtype
    scale: tuple[object, ...] = ()  # its levels, lowest first, where they are declared to have an order
    value_labels: tuple[tuple[Level, str], ...] = ()  # the file's, and then the caller's
    is_confirmed: bool = False  # the caller vouches for its doubtful values
    strays: Integers = field(default_factory=lambda: np.empty(0, np.intp))  # the rows that spoil a column of numbers

    def __len__(self) -> int:
        return len(self.rows.index)

    @cached_property
    def spelling_values(self) -> Floats:
        """For text: the number that each spelling is or stands for, or NaN."""
        texts, reading = self._texts, self.reading
        if not (reading.bounds or texts.numerals.any()):
            return texts.point
        values = np.where(np.isnan(texts.point), texts.comma, texts.point)
        values[texts.two_ways] = [number(text, reading.notation) for text in texts.texts(texts.two_ways)]
        if reading.bounds:
            values[~texts.numerals] = list(map(reading.bound, texts.texts(~texts.numerals)))
        return values

    @cached_property
    def gap_spellings(self) -> Flags:
        """For text: which spellings are gaps."""
        words, markers = np.isnan(self.spelling_values), self.reading.gap_numbers
        gaps = np.isin(self.spelling_values, markers) if markers else np.zeros_like(words)
        gaps[words] = [is_gap(text, self.reading, self.among_words) for text in self._texts.texts(words)]
        return gaps

    def gap_rows(self) -> Flags:
        if isinstance(self.cells, Numbers):
            return np.isnan(self.without_markers(self.cells.values))
        return np.append(self.gap_spellings, True)[self.cells.codes]

    def numbers(self) -> tuple[Floats, Integers]:
        """Each row's value, and the positions of cells that are neither a finite number nor a gap. Those are NaN."""
        cells = self.cells
        if isinstance(cells, Numbers):
            values = self.without_markers(cells.values)
            infinite = np.flatnonzero(np.isinf(values))
            return np.where(np.isinf(values), np.nan, values) if len(infinite) else values, infinite
        values, gaps = self.spelling_values, self.gap_spellings
        return np.append(np.where(gaps, np.nan, values), np.nan)[cells.codes], cells.rows_with(np.isnan(values) & ~gaps)

    def without_markers(self, values: Floats) -> Floats:
        reading = self.reading
        markers = [*reading.gap_numbers, *(_INFINITIES[word] for word in reading.gap_words if word in _INFINITIES)]
        return np.where(marked, np.nan, values) if markers and (marked := np.isin(values, markers)).any() else values

    def take(self, positions: Integers, rows: RowNames) -> Self:
        return replace(self, cells=self.cells.take(positions), rows=rows)

    def refusal(self, position: int, complaint: str) -> InputError:
        return self.rows.refusal(self.name, position, complaint)

    def require(self, holds: Flags, complaint: str) -> None:
        if not holds.all():
            found = self.cells.text_at(position := int(holds.argmin())).strip()
            found = quoted(found) if found else "missing"
            raise self.refusal(position, f"{complaint}, and it is {found}. Correct or drop the row.")

    def outcome_numbers(self) -> Floats:
        """For a column with no gaps."""
        values, unreadable = self.numbers()
        if len(unreadable):
            raise self.not_a_number(int(unreadable[0]), "Correct or drop the row.")
        self.require(np.abs(values) <= _LARGEST_OUTCOME, "this number is too large to compute with")
        return values

    def not_a_number(self, position: int, fix: str = _FIX) -> InputError:
        return self.refusal(position, why_not_a_number(self.cells.text_at(position), fix))

    @property
    def _texts(self) -> Texts:
        assert isinstance(self.cells, Texts)
        return self.cells


def names_of(frame: pd.DataFrame) -> list[str]:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table must be a pandas DataFrame, not {type(frame).__name__}. Read files with read_table.")
    if frame.columns.nlevels > 1:
        raise InputError("The table has more than one row of column names. Give each column one name.")
    return column_names(frame.columns.tolist())
