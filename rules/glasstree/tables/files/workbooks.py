"""xlsx, ods and xls workbooks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import StringIO
from itertools import islice
from typing import IO, Any

import pandas as pd
import xlrd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from glasstree.errors import InputError
from glasstree.limits import Limits
from glasstree.tables.files.header import OPENING_ROWS, Opening
from glasstree.tables.files.rectangle import (
    Piece,
    RawTable,
    Request,
    damage_reported,
    frame_of,
    header_names,
    typed_column,
)
from glasstree.tables.files.workbook_parts import NO_RESULT, check_area, unpacked_workbook
from glasstree.tables.names import Names, did_you_mean, is_unnamed, listed, quoted
from glasstree.tables.origin import Origin
from glasstree.tables.values import spelling

_DAMAGED = "The workbook is damaged, cut short or has a password. Open it and save it again."
_PIECE_CELLS = 500_000


@dataclass(frozen=True, slots=True)
class _Sheet:
    rows: Callable[[], Iterator[list[Any]]]  # from the sheet's first row; all of one length, with None for no value
    merged: Sequence[tuple[int, int, int]] = ()  # top row, bottom row and position in the row


@dataclass(frozen=True, slots=True)
class _Workbook:
    names: list[str]
    visible: list[str]
    load: Callable[[str], _Sheet]
    has_several_tables: bool


def read_workbook(file: IO[bytes], request: Request, *, is_xls: bool) -> RawTable:
    with damage_reported(_DAMAGED):
        book = _xls(file, request.limits) if is_xls else _zipped(file, request.limits)
        candidates = [_named_sheet(book, str(request.sheet))] if request.sheet else book.visible
        name, sheet, header, above = _best_sheet(book, candidates, request)
    names, twins = header_names(header, request.limits)
    others = [other for other in candidates if other != name and book.has_several_tables]
    remark = f"Sheet {quoted(name)} was read, and not {listed(others)}. To read another, set `sheet`."
    origin = Origin(above + 1, remark=remark if others else None, sheet=name, sheets=tuple(book.visible), twins=twins)
    return RawTable(partial(_pieces, sheet, names, above, request), origin, laid_out_by_hand=True)


def _zipped(file: IO[bytes], limits: Limits) -> _Workbook:
    unpacked, filled_sheets, is_ods = unpacked_workbook(file, limits)
    book = CalamineWorkbook.from_filelike(unpacked)

    def load(name: str) -> _Sheet:
        cells = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if cells.start is None:
            return _Sheet(lambda: iter(()))
        ranges = () if is_ods else cells.merged_cell_ranges
        merged = [(top, bottom, left - cells.start[1]) for (top, left), (bottom, _) in ranges]
        return _Sheet(partial(cells.iter_rows, preserve_errors=True, empty_as_none=True), merged)

    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    return _Workbook(book.sheet_names, visible, load, filled_sheets > 1)


def _xls(file: IO[bytes], limits: Limits) -> _Workbook:
    # calamine would fill the whole rectangle round each sheet's cells before it could be measured.
    file.seek(0)
    book = xlrd.open_workbook(file_contents=file.read(), logfile=StringIO(), ragged_rows=True, formatting_info=True)

    def value(cell: Any) -> Any:
        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                return xlrd.xldate_as_datetime(cell.value, book.datemode)
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code[cell.value]
        return None if cell.value == "" else cell.value

    def load(name: str) -> _Sheet:
        sheet = book.sheet_by_name(name)
        values = [sheet.row_values(at) for at in range(sheet.nrows)]
        # Cells that are only formatted count in `nrows`.
        height = max((at + 1 for at, row in enumerate(values) if row.count("") < len(row)), default=0)
        check_area(height, sheet.ncols, sum(map(len, values)), limits)
        limits.check_bytes(sum(len(cell) for row in values for cell in row if isinstance(cell, str)))
        return _Sheet(
            lambda: ([*map(value, row), *[None] * (sheet.ncols - len(row))] for row in map(sheet.row, range(height))),
            [(top, end - 1, left) for top, end, left, _ in sheet.merged_cells],
        )

    visible = [sheet.name for sheet in book.sheets() if not sheet.visibility]
    return _Workbook(book.sheet_names(), visible, load, sum(sheet.nrows > 0 for sheet in book.sheets()) > 1)


def _named_sheet(book: _Workbook, sheet: str) -> str:
    found = Names(book.names).get(sheet)
    if found is None:
        advice = f"{did_you_mean(sheet, book.names)} Its sheets are {listed(book.names)}."
        raise InputError(f"The workbook has no sheet {quoted(sheet)}.{advice}")
    return found


def _best_sheet(book: _Workbook, candidates: list[str], request: Request) -> tuple[str, _Sheet, list[str], int]:
    """The first with the most expected names, with its header and that row's number. A cover sheet comes last."""
    best, best_fit = None, (-1, False)
    for name in candidates:
        sheet = book.load(name)
        rows = [[spelling(_plain(cell)) for cell in row] for row in islice(_rows(sheet), OPENING_ROWS)]
        opening = Opening(rows, request.expect)
        if (at := opening.header()) is None:
            continue
        fit = (opening.matches(at), sum(bool(cell.strip()) for cell in rows[at]) > 1)
        if fit > best_fit:
            best, best_fit = (name, sheet, opening, rows[at], at), fit
        if fit >= (len(request.expect), True):
            break
    if best is None:
        which = f"Sheet {quoted(candidates[0])}" if len(candidates) == 1 else "The workbook"
        raise InputError(f"{which} is empty. It needs a row of column names, and rows under it.")
    name, sheet, opening, header, at = best
    if not request.names:
        opening.check_names(at)
        return name, sheet, header, at + 1
    if len(header) != len(request.names):
        raise InputError(f"Sheet {quoted(name)} has {len(header):,} columns, but `names` has {len(request.names):,}.")
    return name, sheet, list(request.names), 0


def _rows(sheet: _Sheet) -> Iterator[list[Any]]:
    """A cell merged downwards holds for each of its rows."""
    merged: dict[int, list[tuple[int, int]]] = {}
    for top, bottom, column in sheet.merged:
        merged.setdefault(top, []).append((column, bottom))
    carried: dict[int, tuple[int, Any]] = {}
    for number, row in enumerate(sheet.rows()):
        if carried:
            carried = {column: held for column, held in carried.items() if held[0] >= number}
            for column, (_, value) in carried.items():
                row[column] = value
        for column, bottom in merged.get(number, ()):
            if 0 <= column < len(row):
                carried[column] = bottom, row[column]
        yield row


def _plain(cell: object) -> object:
    return cell.value if isinstance(cell, CellError) else cell


def _pieces(sheet: _Sheet, names: list[str], above: int, request: Request) -> Iterator[Piece]:
    rows, needed = islice(_rows(sheet), above, None), Names(request.expect)
    done, size = 0, _PIECE_CELLS // len(names) + 1
    while True:
        with damage_reported(_DAMAGED):
            batch = list(islice(rows, size))
        columns: dict[str, Any] = {}
        faults: dict[int, InputError] = {}
        for name, cells in zip(names, zip(*batch, strict=True) if batch else [()] * len(names), strict=True):
            kinds = set(map(type, cells))
            if str in kinds and NO_RESULT in cells and (needed.get(name) or not request.by_record):
                numbers = (number for number, cell in enumerate(cells, above + done + 1) if cell == NO_RESULT)
                faults |= {number: _no_result(name, number) for number in numbers}
            if not is_unnamed(name) or kinds - {type(None)}:
                columns[name] = typed_column(list(map(_plain, cells)) if CellError in kinds else cells)
        yield Piece(frame_of(columns, pd.RangeIndex(done, done + len(batch))), faults)
        done += len(batch)
        if len(batch) < size:
            return


def _no_result(column: str, row: int) -> InputError:
    fix = "Open the workbook in a spreadsheet program and save it, which stores the results."
    message = f"Column {quoted(column)}, row {row}: the cell is a formula with no stored result. {fix}"
    return InputError(message, column=column, row=row)
