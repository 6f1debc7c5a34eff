"""CSV files: the separator and the header from the first rows, then the records in blocks."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from glasstree.errors import InputError
from glasstree.tables.files.csv_records import mended, split, split_file
from glasstree.tables.files.decoding import NUL, decoded, read_lines
from glasstree.tables.files.header import OPENING_ROWS, Opening
from glasstree.tables.files.rectangle import Piece, RawTable, Request, header_names
from glasstree.tables.names import HALF_CHARACTER
from glasstree.tables.origin import Origin
from glasstree.tables.values import is_number
from glasstree.wording import counted

# Where two fit equally the earlier wins, as commas also turn up in names and numbers.
_SEPARATORS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=([\t;|,])"?[\t;|, ]*(?=\n)', re.IGNORECASE)
_OPENING_CHARACTERS = 1 << 17
_FEWEST_LINES = 20
_UNREADABLE = "\uffff"  # no character
_PIECE_ROWS = 1 << 18
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


@dataclass(frozen=True, slots=True)
class _Layout:
    separator: str
    opening: Opening
    header: list[str]
    header_row: int  # as a spreadsheet numbers it; 0 where there is none
    fit: tuple[float, ...]


def read_csv(file: IO[bytes], encoding: str, request: Request) -> RawTable:
    with decoded(file, encoding) as text:
        start = read_lines(text, _OPENING_CHARACTERS)
        while start.count("\n") < _FEWEST_LINES and (line := read_lines(text, 0)):
            start += line
    start = HALF_CHARACTER.sub(_UNREADABLE, "".join(islice(io.StringIO(start), OPENING_ROWS)))
    if stated := _SEP_LINE.match(start):
        separators, start = [stated[1]], start[stated.end() :]
    else:
        # A separator that never occurs stands for a table of one column.
        absent = [mark for mark in _SEPARATORS if mark not in start]
        separators = [mark for mark in _SEPARATORS if mark in start] + absent[-1:]
    if not start.strip(_SEPARATORS + '" \n'):
        raise InputError("The file is empty. It needs a row of column names, and rows under it.")
    layouts = [layout for mark in separators if (layout := _try(start, mark, request))]
    if not layouts:
        raise InputError("The file has no row of column names in its first lines. Check its separators and quotes.")
    layout = max(layouts, key=lambda layout: layout.fit)
    if _UNREADABLE in "".join(layout.header):
        raise _not_utf8(layout.header_row)
    if len(layout.header) < 2 or request.names:
        _refuse_spaces(start, request)
    if not request.names:
        layout.opening.check_names(layout.header_row - 1)
    names, twins = header_names(layout.header, request.limits)
    above = layout.header_row or bool(stated)
    origin = Origin(above + 1, semicolons=layout.separator == ";" and len(names) > 1, twins=twins)
    return RawTable(
        partial(_pieces, file, encoding, layout.separator, names, above, request), origin, laid_out_by_hand=True
    )


def _try(start: str, separator: str, request: Request) -> _Layout | None:
    block, _ = mended(start, separator, 0)
    most = max(line.count(separator) for line in start.split("\n")) + 1
    # Blank columns do not count, up to as many as a spreadsheet can add.
    request.limits.check(columns=most if most > _SHEET_COLUMNS else 0)
    records = split(block, separator, most, pad=True)
    if wider := [cells for _, cells in records.misfits.values() if cells]:
        records = split(block, separator, max(wider), pad=True)
    rows: list[list[str]] = [[] for _ in range(records.count)]
    for place, *cells in zip(records.places.tolist(), *records.cells.to_pydict().values(), strict=True):
        rows[place] = [cell for cell in cells if cell is not None]

    opening = Opening(rows, request.expect)
    if request.names:
        fitting = sum(len(row) == len(request.names) for row in rows)
        return _Layout(separator, opening, list(request.names), 0, (fitting, max(map(len, rows))))
    if (at := opening.header()) is None:
        return None
    header, body = rows[at], [row for row in rows[at + 1 :] if "".join(row).strip()]
    named = max(position for position, cell in enumerate(header) if cell.strip()) + 1
    widths = Counter(len(row) for row in body)
    width = max([len(header), *widths], key=widths.__getitem__)
    # The header and the rows may differ by separators at their ends, and by nothing else.
    if width < named or any("".join(row[len(header) :]).strip() for row in body if len(row) == width):
        width = len(header)
    if named > 1:
        plausibility = 1 if opening.is_all_numbers(at) and separator == "," else 3
    else:
        plausibility = 0 if any(mark in header[0] for mark in _SEPARATORS) else 2
    fit = (opening.matches(at), plausibility, widths[width] / max(len(body), 1), -at)
    return _Layout(separator, opening, (header + [""] * width)[:width], at + 1, fit)


def _refuse_spaces(start: str, request: Request) -> None:
    lines = [line for line in start.split("\n") if line.strip()]
    rows = [line.split() for line in lines]
    if lines[0].strip() in request.expect or any(mark in lines[-1] for mark in _SEPARATORS) or len(rows) < 2:
        return
    if len(rows[0]) > 1 and all(len(row) >= len(rows[0]) for row in rows) and any(map(is_number, rows[-1])):
        raise InputError("The file's cells are separated by spaces. Save it with commas, semicolons or tabs.")


def _pieces(
    file: IO[bytes], encoding: str, separator: str, names: list[str], above: int, request: Request
) -> Iterator[Piece]:
    def piece() -> Piece:
        index = np.concatenate(places)
        start = int(index.searchsorted(0))
        cells = pa.concat_tables(tables).slice(start).rename_columns(names).to_pandas(use_threads=False)
        cells.index = pd.Index(index[start:])
        return _with_misfits(cells, misfits, separator, above, request)

    # A frame costs much for each column, so where the whole table will be held, blocks are joined first.
    enough = 0 if request.by_record else min(_PIECE_ROWS, request.limits.max_rows)
    done, tables, places = 0, [], []
    with decoded(file, encoding) as text:
        for records in split_file(text, separator, len(names)):
            tables.append(records.cells)
            places.append(records.places + (done - above))
            misfits = {place + done + 1: misfit for place, misfit in records.misfits.items() if place + done >= above}
            done += records.count
            if misfits or sum(map(len, tables)) >= enough:
                yield piece()
                tables, places = [], []
            # Blank lines do not count as rows, up to a full sheet of them and one between any two others.
            request.limits.check(rows=(done - _SHEET_ROWS) // 2)
    if tables:
        yield piece()


def _with_misfits(
    cells: pd.DataFrame, misfits: dict[int, tuple[str, int | None]], separator: str, above: int, request: Request
) -> Piece:
    """For a batch, each takes its place among the records, cut at its separators so that its owner can be told."""
    names, faults = list(cells.columns), {}
    rows: dict[int, list[str | None]] = {}
    for number, (line, width) in misfits.items():
        if line.strip(separator + '" \t') or width is None:
            faults[number] = _fault(number, line, width, names, separator)
            if not request.by_record:
                break
        if request.by_record and line.strip(" "):
            request.limits.check_bytes(len(rows) * len(names))
            parts = line.encode(errors="replace").decode().split(separator, len(names) - 1)
            rows[number - above - 1] = [part.strip('"') or None for part in parts] + [None] * (len(names) - len(parts))
    if rows:
        table = pa.table([pa.array(column, pa.large_string()) for column in zip(*rows.values(), strict=True)], names)
        cells = pd.concat([cells, table.to_pandas().set_axis(list(rows))]).sort_index()
    return Piece(cells, faults)


def _fault(number: int, line: str, width: int | None, names: list[str], separator: str) -> InputError:
    if NUL in line:
        return InputError(f"Row {number} has a NUL byte, so the file may be damaged. Correct the row.", row=number)
    if HALF_CHARACTER.search(line):
        return _not_utf8(number)
    if width is None:
        return InputError(
            f'Row {number} has a cell that does not end: a quote (") opens and is not closed at the end of the cell. '
            'Inside a quoted cell, write a quote as "".',
            row=number,
        )
    if width < len(names):
        column = names[width]
        cause = f'stops before column "{column}". Add a separator for each empty cell, or remove it if it is a note'
    else:
        column, mark = names[-1], "a tab" if separator == "\t" else f'"{separator}"'
        cause = f'runs on past column "{column}". Put quotes around any cell that holds {mark}'
        if number == 2 and width == len(names) + 1:
            cause += ". If each row starts with its name, as R writes it, add a separator before the header"
    message = f"Row {number} has {counted(width, 'cell')}, but the table has {len(names):,} columns: it {cause}."
    return InputError(message, column=column, row=number)


def _not_utf8(number: int) -> InputError:
    return InputError(
        f"Row {number} is not UTF-8, and the file is not all Windows-1252 either: it mixes encodings, or has another. "
        'Save it as "CSV UTF-8". If it was joined from several files, save each of those first.',
        row=number,
    )
