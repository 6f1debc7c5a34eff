"""What every format's reader is asked, and what it gives: pieces of a table, with cells as the file has them."""

import errno
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.limits import Limits
from glasstree.tables.names import column_names
from glasstree.tables.origin import Origin
from glasstree.tables.values import MARKS, Mark
from glasstree.tree.schema import fold


@dataclass(frozen=True, slots=True)
class Request:
    limits: Limits
    sheet: str | None = None
    names: Sequence[str] = ()  # for a file with no header
    expect: Sequence[str] = ()
    decimal: Mark | None = None
    by_record: bool = False  # for a batch, where a record that cannot be read is its own problem

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError('`decimal` must be "." or ",".')


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    cells: pd.DataFrame  # the index counts rows from the origin's `first_row`, blank lines included
    faults: dict[int, InputError] = field(default_factory=dict)  # of records among them, by row number


@dataclass(frozen=True, slots=True)
class RawTable:
    pieces: Callable[[], Iterator[Piece]]  # at least one; they may differ in columns that they leave empty
    origin: Origin = field(default_factory=lambda: Origin(first_row=1))
    laid_out_by_hand: bool = False  # may have empty rows, units and totals


@contextmanager
def damage_reported(message: str) -> Iterator[None]:
    """Round a library's reader. Each has many exceptions for a broken file, and a panic in Rust is not even one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_damage or getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise InputError(message) from None


def header_names(header: Sequence[str], limits: Limits) -> tuple[list[str], tuple[str, ...]]:
    """The columns' names, and those of them that are told apart by their position because they were the same."""
    limits.check(columns=sum(bool(cell.strip()) for cell in header))
    uses = Counter(map(fold, header))
    twins = {at: f"{cell.strip()} (column {at + 1})" for at, cell in enumerate(header) if uses[fold(cell)] > 1}
    names = column_names(twins.get(at, cell) if cell.strip() else "" for at, cell in enumerate(header))
    return names, tuple(names[at] for at in twins if header[at].strip())


def typed_column(cells: Sequence[Any]) -> Any:
    """Cells of a format that has types, in the narrowest array that changes none of them. None is a gap."""
    kinds = set(map(type, cells)) - {type(None)}
    # Python writes a gap among text as NaN.
    if kinds <= {str} or (kinds == {str, float} and all(cell != cell for cell in cells if type(cell) is float)):
        try:
            return pd.array(cells, dtype="str")
        except UnicodeEncodeError:
            pass
    elif kinds <= {float, int}:
        try:
            values = np.array(cells, np.float64)
            if int not in kinds or not (np.abs(values) >= 2**53).any():
                return values
        except OverflowError:
            pass
    return np.array(cells, object)


def frame_of(columns: dict[str, Any], index: pd.Index) -> pd.DataFrame:
    # Left to itself, pandas would infer another dtype for an array of objects.
    kept = {
        name: pd.Series(cells, index, object) if cells.dtype == object else cells for name, cells in columns.items()
    }
    return pd.DataFrame(kept, index, copy=False)
