"""Rows that people add to a table and that are not patients: blanks, repeated headers, units, totals and notes."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glasstree.errors import InputError
from glasstree.tables.cells import arrow_text, spelt
from glasstree.tables.names import Names, is_unnamed, quoted
from glasstree.tables.origin import RowNames
from glasstree.tables.values import MEASUREMENT, is_failed_sum, is_number, may_hold, spelling, trimmed
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.schema import NUMERIC_GAP_WORDS, fold

_NEIGHBOURS = 100
_LAST_ROWS = 4
_FEWEST_TERMS = 3
_LONGEST_GROUP = 100_000  # of rows above a first subtotal
_ROUNDING = 1e-3  # a spreadsheet saves numbers as it shows them
_TWIN = re.compile(r" \(column \d+\)$")
_SUMMARY = re.compile(
    r"(?:(?:grand|sub|column|overall)[- ]?)?(?:totals?|sum|mean|average|median|summe|gesamt|totaal|totale|somme)"
    r"(?: (?:patients|cases|rows|records|result))?(?: ?\(.*\))? ?:?"
)


def without_idle_cells(piece: pd.DataFrame, *, keep_empty: bool) -> pd.DataFrame:
    """Drop empty rows, the header where joined exports repeat it, and columns with neither name nor value."""
    idle = [] if keep_empty else [_rows_where(piece, _is_blank)]
    # Under the names 0 and 1, a row of 0 and 1 is a patient.
    if len(piece.columns) > 1 and not all(is_number(name) or is_unnamed(name) for name in piece.columns):
        idle.append(_rows_where(piece, _is_own_name))
    if any(map(len, idle)):
        piece = piece.iloc[np.delete(np.arange(len(piece)), np.concatenate(idle))]
    unused = [name for name in piece.columns.tolist() if is_unnamed(name) and _is_blank(piece[name]).all()]
    return piece.drop(columns=unused) if unused else piece


def _rows_where(piece: pd.DataFrame, holds: Callable[[pd.Series], Flags]) -> Integers:
    """The rows in which every cell passes. The first column rules out nearly all."""
    rows = np.arange(len(piece))
    for _, column in piece.items():
        rows = rows[holds(column.iloc[rows] if len(rows) < len(piece) else column)]
        if not len(rows):
            break
    return rows


def _is_blank(column: pd.Series) -> Flags:
    return _holds(column, "")


def _is_own_name(column: pd.Series) -> Flags:
    name = str(column.name)
    return _holds(column, "" if is_unnamed(name) else _TWIN.sub("", name))


def _holds(column: pd.Series, text: str) -> Flags:
    """Whatever its outer spaces. A gap holds the empty text."""
    if (texts := arrow_text(column)) is not None:
        texts = pa.chunked_array([trimmed(chunk)[0] for chunk in texts.chunks], texts.type)
        return np.asarray(pc.equal(texts, text).fill_null(not text))
    return np.array([spelling(cell).strip() == text for cell in column.tolist()], bool)


def _texts(rows: pd.DataFrame) -> list[list[str]]:
    """Folded cells, a list for each row."""
    return [[fold(spelling(cell)) for cell in row] for row in rows.to_numpy(object).tolist()]


def _holds_numbers(cells: list[str]) -> bool:
    recorded = [cell for cell in cells if cell not in NUMERIC_GAP_WORDS]
    return bool(recorded) and all(map(is_number, recorded))


def check_rows(frame: pd.DataFrame) -> None:
    for refusal in rows_of_totals(frame):
        raise refusal
    if len(frame) > 1:
        _check_first_row(frame)
    if len(frame) > 2:
        _check_last_rows(frame)


def rows_of_totals(frame: pd.DataFrame, features: Sequence[str] = ()) -> Iterator[InputError]:
    """A refusal for each. In `features`, "Total" may be a patient's category, so only a sum counts against it."""
    if len(frame) > 1:
        yield from _totals(frame, [0], Names(features))
    if len(frame) > 2:
        yield from _totals(frame, range(max(len(frame) - _LAST_ROWS, 2), len(frame)), Names(features))
        yield from _bare_sums(frame, fewest=2 if features else 1)
        yield from _subtotals(frame)


def _check_first_row(frame: pd.DataFrame) -> None:
    """Refuse a row of units or a second header directly under the header."""
    [first] = _texts(frame.iloc[:1])
    numbers = sum(map(is_number, first))
    words = [at for at, cell in enumerate(first) if cell not in NUMERIC_GAP_WORDS and not is_number(cell)]
    if len(words) <= 4 * numbers:
        return
    below = dict(zip(words, map(list, zip(*_texts(frame.iloc[1:_NEIGHBOURS, words]), strict=True)), strict=True))
    if any(first[at] in below[at] for at in words):
        return
    over_numbers = [at for at in words if _holds_numbers(below[at])]
    units = [at for at in over_numbers if not MEASUREMENT.fullmatch(first[at]) and not is_failed_sum(first[at])]
    if units and len(over_numbers) > 4 * numbers:
        raise _refusal(
            frame,
            (0, units[0]),
            "stands over a column of numbers, so the row looks like units or a second header. Keep one row of column "
            "names directly above the values; units can go in those names, or under `units`.",
        )


def _check_last_rows(frame: pd.DataFrame) -> None:
    """Refuse a note under the table."""
    start = max(len(frame) - _LAST_ROWS, 2)
    last_rows = _texts(frame.iloc[start:])
    note = None
    for position, row in reversed(list(enumerate(last_rows, start))):
        filled = [at for at, cell in enumerate(row) if cell]
        if len(filled) != 1 or len(row) < 2 or not _is_note(frame, position, filled[0], row[filled[0]]):
            break
        note = position, filled[0]
    if note:
        raise _refusal(frame, note, "stands alone under the table, so it looks like a note. Remove the row.")


def _bare_sums(frame: pd.DataFrame, fewest: int) -> Iterator[InputError]:
    """A last row with no label, and at least `fewest` numbers."""
    [last], position = _texts(frame.iloc[-1:]), len(frame) - 1
    filled = [at for at, cell in enumerate(last) if cell]
    is_numbers = len(filled) >= fewest and all(is_number(last[at]) for at in filled)
    if is_numbers and all(_sums_up(frame, position, at, exactly=True) for at in filled):
        complaint = "is the sum of the cells above it, so the row looks like totals. Remove the row."
        yield _refusal(frame, (position, filled[0]), complaint)


def _subtotals(frame: pd.DataFrame) -> Iterator[InputError]:
    """Rows such as "Ward A Total", where in some column each is the sum of the rows since the last."""
    for at in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]).tolist():
        column = frame.iloc[:, at]
        texts = arrow_text(column) or pa.chunked_array([spelt(column)])
        if not any(may_hold(texts[:_LONGEST_GROUP], ending) for ending in ("otal", "OTAL")):
            continue
        rows = np.flatnonzero(pc.match_substring(texts, "total", ignore_case=True).fill_null(False))
        for _, numbers in frame.items() if len(rows) else ():
            if not is_number(spelling(numbers.iloc[rows[0]])):
                continue
            terms = _numbers(numbers.iloc[: rows[-1] + 1])
            stated, terms[rows] = terms[rows], 0
            with np.errstate(over="ignore", invalid="ignore"):
                so_far = np.nancumsum(terms)[rows]
                own, grand = (np.isclose(stated, sums, rtol=_ROUNDING) for sums in (np.diff(so_far, prepend=0), so_far))
            adds_up = own[:-1].all() and (own[-1] or grand[-1])
            if adds_up and np.count_nonzero(np.abs(terms) > 0) >= max(_FEWEST_TERMS, 2 * len(rows)):
                complaint = "labels the sum of the rows above it, so it looks like a subtotal. Remove every such row."
                yield from (_refusal(frame, (row, at), complaint) for row in rows.tolist())
                break


def _is_note(frame: pd.DataFrame, position: int, at: int, cell: str) -> bool:
    """A patient with nothing but a name or a record number is none: that column's values all stand alone."""
    if is_number(cell) or cell in NUMERIC_GAP_WORDS or not _is_alone(frame, position, at):
        return False
    above = [text for [text] in _texts(frame.iloc[max(position - _NEIGHBOURS, 0) : position, [at]]) if text]
    is_set_apart = frame.index[position] > frame.index[position - 1] + 1
    is_foreign = 2 * len(set(above)) < len(above) or 2 * sum(map(is_number, above)) > len(above)
    return bool((is_set_apart and at == 0) or (len(frame.columns) > 2 and is_foreign))


def _totals(frame: pd.DataFrame, positions: Sequence[int], features: Names) -> Iterator[InputError]:
    """Under a row of totals, a label is enough."""
    is_found = False
    for position, row in zip(positions, _texts(frame.iloc[list(positions)]), strict=True):
        label = next((at for at, cell in enumerate(row) if _SUMMARY.fullmatch(cell)), None)
        if label is None or not _is_alone(frame, position, label):
            continue
        if is_found := is_found or _is_totals(frame, position, row, label, features):
            yield _refusal(frame, (position, label), "looks like the label of a row of totals. Remove the row.")


def _is_totals(frame: pd.DataFrame, position: int, row: list[str], label: int, features: Names) -> bool:
    """A label is not enough: "Total" is also a kind of knee replacement."""
    neighbours = frame.iloc[1:_NEIGHBOURS] if position == 0 else frame.iloc[max(position - _NEIGHBOURS, 0) : position]
    columns = list(map(list, zip(*_texts(neighbours), strict=True)))
    is_feature = features.get(str(frame.columns[label])) is not None
    lacks_words = not is_feature and any(not cell and all(others) for cell, others in zip(row, columns, strict=True))
    adds_up = any(is_number(cell) and _sums_up(frame, position, at, exactly=is_feature) for at, cell in enumerate(row))
    return lacks_words or adds_up or _holds_numbers(columns[label])


def _numbers(column: pd.Series) -> Floats:
    return pd.to_numeric(column, errors="coerce").to_numpy(float, copy=True, na_value=np.nan)


def _is_alone(frame: pd.DataFrame, position: int, at: int) -> bool:
    column = frame.iloc[:, at]
    return int((column == column.iloc[position]).sum()) == 1


def _sums_up(frame: pd.DataFrame, position: int, at: int, *, exactly: bool) -> bool:
    """Whether the cell is the sum of the rows above it (below, for the first). Less exactly, their mean will do."""
    values = _numbers(frame.iloc[:, at])
    terms = values[:position] if position else values[1:]
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(np.nansum(terms))
    recorded = int(np.count_nonzero(terms == terms))
    if not exactly:
        sums = (total, total / max(recorded, 1))
        return any(math.isclose(values[position], expected, rel_tol=_ROUNDING) for expected in sums)
    return int(np.count_nonzero(np.abs(terms) > 0)) >= _FEWEST_TERMS and math.isclose(values[position], total)


def _refusal(frame: pd.DataFrame, cell: tuple[int, int], complaint: str) -> InputError:
    position, at = cell
    text = quoted(spelling(frame.iloc[position, at]).strip())
    return RowNames.of(frame).refusal(frame.columns[at], position, f"{text} {complaint}")
