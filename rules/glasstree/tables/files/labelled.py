"""SPSS, Stata and SAS files, with the labels and missing values that they declare."""

import math
from typing import IO, Any

import numpy as np
import pandas as pd
import pyreadstat

from glasstree.errors import InputError
from glasstree.limits import Limits
from glasstree.tables.files.rectangle import Piece, RawTable, damage_reported, frame_of, header_names, typed_column
from glasstree.tables.floats import as_printed
from glasstree.tables.origin import Declared, Origin
from glasstree.tree.schema import Level

_PROGRAMS = {"sav": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_DAMAGED = (
    "The {} file is damaged or cut short, or its text is not in the encoding that it states. "
    "Save it again, or export it as CSV."
)
_CELL_BYTES = 8
_MOST_CODES_IN_A_RANGE = 100
_XPORT_RECORD_BYTES = 80
_XPORT_ROW_COUNT = slice(48, 63)  # in the record before the rows
_MOST_ROWS = 2**31 - 2


def read_labelled(file: IO[bytes], kind: str, limits: Limits) -> RawTable:
    def read(**settings: Any) -> tuple[dict[str, Any], Any]:
        file.seek(0)
        # Only SPSS declares ordinary values missing. The others' special values, such as .a, come as gaps.
        settings |= {"user_missing": True} if kind == "sav" else {}
        with damage_reported(_DAMAGED.format(_PROGRAMS[kind])):
            return getattr(pyreadstat, f"read_{kind}")(file, output_format="dict", **settings)  # type: ignore[no-any-return]

    _, about = read(metadataonly=True)
    if kind == "xport":
        _check_transport(file, sum(about.variable_storage_width.values()))
    names, twins = header_names(about.column_names, limits)
    row_bytes = max(sum(max(width, _CELL_BYTES) for width in about.variable_storage_width.values()), 1)
    limits.check(rows=about.number_rows or 0)
    limits.check_bytes((about.number_rows or 0) * row_bytes)
    # Not every file states its rows.
    stored, about = read(row_limit=min(limits.max_rows, limits.max_bytes // row_bytes, _MOST_ROWS) + 1)
    rows = max(map(len, stored.values()), default=0)
    limits.check(rows=rows)
    limits.check_bytes(rows * row_bytes)

    columns, declared, size = {}, {}, 0
    for name, key in zip(names, about.column_names, strict=True):
        cells = stored.pop(key)
        if about.readstat_variable_types[key] == "string":
            # Stata can store a long text once for many rows.
            limits.check_bytes(size := size + sum(map(len, filter(None, cells))))
        column = pd.Series(typed_column(cells))
        if about.readstat_variable_types[key] == "float" and column.dtype == np.float64:
            column = pd.Series(as_printed(column.to_numpy(np.float32)))
        missing = _missing_codes(column, about.missing_ranges.get(key, ()))
        columns[name] = column.mask(column.isin(missing)).array if missing else column.array
        declared[name] = _declared(about, key, missing, column)
    origin = Origin(1, twins=twins, declared={name: each for name, each in declared.items() if each != Declared()})
    piece = Piece(frame_of({name: pd.Series(cells) for name, cells in columns.items()}, pd.RangeIndex(rows)))
    return RawTable(lambda: iter([piece]), origin)


def _check_transport(file: IO[bytes], row_bytes: int) -> None:
    """Its rows are followed only by the blanks that fill its last record. Version 8 also states their number."""
    file.seek(0)
    data = file.read()
    if data.count(b"HEADER RECORD*******MEMB") > 1:
        raise InputError("The SAS transport file holds several tables. Export one table to a file.")
    header = data.find(b"HEADER RECORD*******OBS")
    stated = data[header : header + _XPORT_RECORD_BYTES][_XPORT_ROW_COUNT].strip()
    rows, rest = divmod(len(data) - header - _XPORT_RECORD_BYTES, max(row_bytes, 1))
    is_padded = not len(data) % _XPORT_RECORD_BYTES and rest < _XPORT_RECORD_BYTES and data.endswith(b" " * rest)
    if not is_padded or (stated.isdigit() and rows < int(stated)):
        raise InputError("The SAS file is damaged or cut short. Copy it again.")


def _missing_codes(column: pd.Series, ranges: list[dict[str, Any]]) -> tuple[Level, ...]:
    """A range stands for the values in it that the column has, and for all its whole numbers if they are few."""
    codes: set[Any] = set()
    for low, high in ((each["lo"], each["hi"]) for each in ranges):
        if low == high:
            codes.add(low)
        elif column.dtype == np.float64:
            codes.update(column[column.between(low, high)].unique().tolist())
            if high - low <= _MOST_CODES_IN_A_RANGE:
                codes.update(map(float, range(math.ceil(low), math.floor(high) + 1)))
    return tuple(sorted(code for code in codes if isinstance(code, float | str)))


def _declared(about: Any, key: str, missing: tuple[Level, ...], column: pd.Series) -> Declared:
    labels = {
        value if isinstance(value, str) else float(value): words
        for value, words in about.variable_value_labels.get(key, {}).items()
        # Stata labels its special values too, by their letters.
        if isinstance(value, int | float if column.dtype == np.float64 else str) and value not in missing and words
    }
    is_ordinal = about.variable_measure.get(key) == "ordinal" and column.dtype == np.float64
    is_all_labelled = is_ordinal and (column.isna() | column.isin([*labels, *missing])).all()
    ordered = tuple(sorted(labels)) if is_all_labelled else ()
    return Declared(about.column_names_to_labels.get(key) or None, tuple(labels.items()), missing, ordered)
