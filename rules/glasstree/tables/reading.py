"""Read a table from a file, whole or in chunks."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pandas as pd

from glasstree.limits import UNLIMITED, Limits
from glasstree.tables.dtypes import typed_frame
from glasstree.tables.files.formats import raw_table
from glasstree.tables.files.json_rows import pieces_of_rows
from glasstree.tables.files.rectangle import Piece, RawTable, Request
from glasstree.tables.files.sources import Source, opened
from glasstree.tables.non_data_rows import check_rows, rows_of_totals, without_idle_cells
from glasstree.tables.origin import Origin
from glasstree.tables.values import Mark

_CHUNK_ROWS = 65_536
# Totals are sought among the last pieces of a file, of about this size, so that memory stays bounded.
_BYTES_WITH_TOTALS = 4 << 20


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    names: Sequence[str] | None = None,
    expect: Sequence[str] = (),
    decimal: Mark | None = None,
    limits: Limits = UNLIMITED,
) -> pd.DataFrame:
    """Read CSV, a workbook, Parquet, JSON or an SPSS, Stata or SAS file, from a path, bytes or a binary file.

    `names` are the columns of a file with no header.
    `expect` names columns that the table should have, which helps to find its header, separator and sheet.
    `decimal` says what 1,234 and 1.234 are where their column does not show it.
    """
    request = Request(limits, sheet, _listed(names), _listed(expect), decimal)
    with opened(source, limits) as file:
        return _whole(raw_table(file, request), request)


def frame_from_rows(
    rows: Sequence[Mapping[str, Any]], limits: Limits = UNLIMITED, *, decimal: Mark | None = None
) -> pd.DataFrame:
    """The frame that `read_table` gives for these rows as JSON."""
    limits.check(rows=len(rows))
    return _whole(RawTable(lambda: pieces_of_rows(rows, limits)), Request(limits, decimal=decimal))


def read_chunks(
    source: Source,
    *,
    sheet: str | None = None,
    names: Sequence[str] | None = None,
    expect: Sequence[str] = (),
    decimal: Mark | None = None,
    limits: Limits = UNLIMITED,
) -> Iterator[pd.DataFrame]:
    """Frames with a row for each record and cells as they are written, all with the same columns.

    The whole file is read once before this returns, so a refusal comes before any chunk. A record that cannot be read,
    or is a row of totals, is not refused: its chunk's origin says why, and `encode_leniently` gives it a problem.
    """
    request = Request(limits, sheet, _listed(names), _listed(expect), decimal, by_record=True)
    with ExitStack() as stack:
        raw = raw_table(stack.enter_context(opened(source, limits)), request)
        columns, totals = _survey(raw, request)
        origin = replace(raw.origin, decimal=decimal, ragged=totals)
        chunks = _chunks(_pieces(raw, request), columns, origin, stack.pop_all())
    # Once started, the generator closes the file however it is left.
    next(chunks)
    return chunks


def sheets_of(frame: pd.DataFrame) -> tuple[str | None, tuple[str, ...]]:
    """The sheet that `read_table` read, and all the workbook's visible sheets. Another file has none."""
    origin = Origin.of(frame)
    return origin.sheet, origin.sheets


def _listed(names: Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(map(str, names))


def _pieces(raw: RawTable, request: Request) -> Iterator[Piece]:
    rows = 0
    for piece in raw.pieces():
        if piece.faults and not request.by_record:
            raise piece.faults[min(piece.faults)]
        cells = without_idle_cells(piece.cells, keep_empty=request.by_record) if raw.laid_out_by_hand else piece.cells
        rows += len(cells)
        request.limits.check(rows=rows, columns=len(cells.columns))
        yield Piece(cells, piece.faults)


def _survey(raw: RawTable, request: Request) -> tuple[list[str], tuple[tuple[int, str], ...]]:
    """The file's columns, and the number and problem of each row of totals."""
    columns: dict[str, None] = {}
    last: deque[tuple[pd.DataFrame, int]] = deque()
    for piece in _pieces(raw, request):
        columns |= dict.fromkeys(piece.cells.columns)
        if raw.laid_out_by_hand:
            last.append((piece.cells, int(piece.cells.memory_usage(index=False).sum())))
        while len(last) > 2 and sum(size for _, size in last) > _BYTES_WITH_TOTALS:
            last.popleft()
    if not last:
        return list(columns), ()
    rows = raw.origin.attach(
        without_idle_cells(_joined([cells for cells, _ in last]), keep_empty=False).copy(deep=False)
    )
    return list(columns), tuple({each.row or 0: str(each) for each in rows_of_totals(rows, request.expect)}.items())


def _joined(pieces: list[pd.DataFrame]) -> pd.DataFrame:
    first, *rest = [piece for piece in pieces if len(piece)] or pieces[:1]
    if all(piece.dtypes.equals(first.dtypes) for piece in rest):
        return pd.concat([first, *rest]) if rest else first
    # A piece in which a column is empty must not turn the column's numbers or text into objects.
    names = list(dict.fromkeys(name for piece in pieces for name in piece.columns))
    return pd.concat([piece.dropna(axis=1, how="all") for piece in (first, *rest)]).reindex(columns=names)


def _whole(raw: RawTable, request: Request) -> pd.DataFrame:
    frame = _joined([piece.cells for piece in _pieces(raw, request)])
    request.limits.check(columns=len(frame.columns))
    skipped = int(frame.index[0]) if len(frame) else 0
    is_unbroken = not len(frame) or frame.index[-1] - skipped == len(frame) - 1
    frame.index = pd.RangeIndex(len(frame)) if is_unbroken else frame.index - skipped
    first_row = (raw.origin.first_row or 0) + skipped
    typed = typed_frame(frame, replace(raw.origin, first_row=first_row, decimal=request.decimal))
    if raw.laid_out_by_hand:
        check_rows(typed)
    return typed


def _chunks(pieces: Iterator[Piece], names: list[str], origin: Origin, stack: ExitStack) -> Iterator[pd.DataFrame]:
    with stack:
        no_rows = origin.attach(pd.DataFrame(columns=names, dtype="str"))
        yield no_rows
        is_empty = True
        for piece in pieces:
            faults = ((number, str(fault)) for number, fault in piece.faults.items())
            noted = replace(origin, ragged=(*origin.ragged, *faults))
            for start in range(0, len(piece.cells), _CHUNK_ROWS):
                is_empty = False
                yield noted.attach(piece.cells.iloc[start : start + _CHUNK_ROWS].reindex(columns=names))
        if is_empty:
            yield no_rows
