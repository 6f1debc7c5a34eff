"""What a frame remembers of its file: each row's place, what the file declares, and its cells as they were written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from glasstree.errors import InputError
from glasstree.tables.values import Mark
from glasstree.tree.schema import Level

_KEY = "glasstree"


@dataclass(frozen=True, slots=True)
class Declared:
    """What a file says about one of its columns."""

    label: str | None = None
    value_labels: tuple[tuple[Level, str], ...] = ()
    missing: tuple[Level, ...] = ()  # already gaps in the frame
    ordered: tuple[Level, ...] = ()  # lowest first


@dataclass(frozen=True, slots=True)
class Origin:
    first_row: int | None = None  # the file's number for index label 0; None for a frame that was not read from one
    decimal: Mark | None = None  # as the caller gave it
    semicolons: bool = False  # between a CSV's cells, as spreadsheets write where the comma is the decimal mark
    remark: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()  # a workbook's visible ones
    twins: tuple[str, ...] = ()  # columns that shared a name in the header, as they are named now
    declared: Mapping[str, Declared] = field(default_factory=dict)
    ragged: tuple[tuple[int, str], ...] = ()  # in a chunk: records that are no patient's row, by number, and why

    @staticmethod
    def of(frame: pd.DataFrame) -> "Origin":
        note = frame.attrs.get(_KEY)
        return _parsed(str(note)) if isinstance(note, str) else Origin()

    def attach(
        self, frame: pd.DataFrame, written: Mapping[str, Any] | None = None, plain: Collection[str] = ()
    ) -> pd.DataFrame:
        """`written` has arrays of the file's own cells for the columns that `frame` holds converted, `plain` too."""
        note = _Note(_ORIGIN.dump_json(self).decode())
        note.written, note.plain = written or {}, plain
        if written:
            note.converted = frame.copy(deep=False)
        frame.attrs = {_KEY: note}
        return frame

    def ragged_among(self, index: pd.Index) -> dict[int, str]:
        """The messages by position."""
        if not self.ragged:
            return {}
        positions = index.get_indexer(pd.Index([number - (self.first_row or 0) for number, _ in self.ragged]))
        return {at: message for at, (_, message) in zip(positions.tolist(), self.ragged, strict=True) if at >= 0}


class _Note(str):
    """An origin as JSON. pandas copies `attrs` deeply at every step, and writes them into Parquet files as JSON."""

    converted: pd.DataFrame
    written: Mapping[str, Any]
    plain: Collection[str]

    def __deepcopy__(self, memo: object) -> Self:
        return self


_ORIGIN = TypeAdapter(Origin)
_parsed = lru_cache(maxsize=4)(_ORIGIN.validate_json)


def is_plain(column: pd.Series) -> bool:
    """Whether its file showed ungrouped numbers with a decimal point, which as quantities need no second reading."""
    note = column.attrs.get(_KEY)
    return isinstance(note, _Note) and column.name in note.plain and column.dtype == np.float64


def as_written(column: pd.Series) -> pd.Series:
    """Undo what `read_table` converted for pandas' sake. An edited column stays."""
    note, name = column.attrs.get(_KEY), str(column.name)
    if not isinstance(note, _Note) or name not in note.written:
        return column
    converted, written = note.converted[name].array, note.written[name]
    if not column.index.equals(note.converted.index):
        rows = note.converted.index.get_indexer(column.index)
        converted, written = converted[rows], written[rows]
    if not converted.equals(column.array):
        return column
    return pd.Series(written, column.index, written.dtype, name, copy=False)


@dataclass(frozen=True, slots=True, eq=False)
class RowNames:
    index: pd.Index
    first_row: int | None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls(frame.index, Origin.of(frame).first_row)

    def number(self, position: int) -> int | None:
        label = self.index[position]
        return int(label) + (self.first_row or 0) if isinstance(label, int | np.integer) else None

    def name(self, position: int) -> str:
        number = self.number(position)
        if number is None:
            # Such labels are often names or record numbers, which a position does not repeat.
            return f"row at position {position}"
        return f"row at index {number}" if self.first_row is None else f"row {number}"

    def refusal(self, column: str, position: int, complaint: str) -> InputError:
        message = f'Column "{column}", {self.name(position)}: {complaint}'
        return InputError(message, column=column, row=self.number(position))
