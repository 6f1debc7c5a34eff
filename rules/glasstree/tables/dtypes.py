"""Give each column, by its own cells alone, the dtype that a pandas user expects. `as_written` undoes it."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glasstree.tables.cells import arrow_text, distinct_texts
from glasstree.tables.files.rectangle import frame_of
from glasstree.tables.origin import Origin
from glasstree.tables.values import (
    EXACT_WHOLE_NUMBERS,
    MARKS,
    TRUTHS,
    Mark,
    are_all_digits,
    are_gaps,
    may_hold,
    opening_marks,
    plain_numbers,
    trimmed,
)
from glasstree.tree.arrays import Floats
from glasstree.tree.schema import NUMERIC_GAP_WORDS, fold
from glasstree.tree.threads import in_threads

_OPENING_ROWS = 32
_FEW_ROWS = 16_384  # copying these costs less than reading them in parts
_GAPS_AMONG_WORDS = pa.array(["", "NA"], pa.large_string())


class _Typed(NamedTuple):
    cells: Any
    is_same: bool = False  # they say all that the written cells did
    is_plain: bool = False  # ungrouped numbers that show a decimal point


def typed_frame(frame: pd.DataFrame, origin: Origin) -> pd.DataFrame:
    columns = {str(name): column for name, column in frame.items()}
    found = in_threads(lambda column: _typed(column, origin), list(columns.values()), frame.size)
    typed = dict(zip(columns, found, strict=True))
    return origin.attach(
        frame_of({name: each.cells for name, each in typed.items()}, frame.index),
        written={name: columns[name].array for name, each in typed.items() if not each.is_same},
        plain={name for name, each in typed.items() if each.is_plain},
    )


def _typed(column: pd.Series, origin: Origin) -> _Typed:
    if column.dtype == np.float64:
        return _Typed(_narrowed(column.to_numpy()), is_same=True)
    if column.dtype == object:
        return _from_mixed(column, origin)
    if (texts := arrow_text(column)) is None:
        return _Typed(column, is_same=True)
    if texts.num_chunks > 1 and len(texts) < _FEW_ROWS:
        texts = pa.chunked_array([texts.combine_chunks()])
    if numbers := _numbers(texts, origin):
        return numbers._replace(cells=_narrowed(numbers.cells))
    return _truths(texts) or _words(texts) or _Typed(column, is_same=True)


def _from_mixed(column: pd.Series, origin: Origin) -> _Typed:
    """A sheet's or JSON's stored numbers, with some that were typed as text."""
    recorded = column.dropna()
    kinds = recorded.map(type)
    if len(recorded) and kinds.isin([bool]).all():
        return _Typed(column.astype(bool if len(recorded) == len(column) else "boolean"), is_same=True)
    words, stored = recorded[kinds.isin([str])], recorded[kinds.isin([int, float])]
    if len(stored) and len(words) + len(stored) == len(recorded) and stored.abs().max() < EXACT_WHOLE_NUMBERS:
        with suppress(UnicodeEncodeError):
            if numbers := _numbers(pa.chunked_array([pa.array(words, pa.large_string())]), origin):
                both = pd.concat([stored.astype(float), pd.Series(numbers.cells, words.index)])
                return _Typed(_narrowed(np.asarray(both.reindex(column.index), np.float64)))
    return _Typed(column, is_same=True)


def _numbers(texts: pa.ChunkedArray, origin: Origin) -> _Typed | None:
    """None unless every cell is a gap or has one clear value."""
    if (shown := opening_marks(texts)) is None:
        return None
    marks = shown or sorted(MARKS, key=lambda mark: mark != origin.decimal)
    readings = ((mark, *reading) for mark in marks if (reading := _read(texts, mark)))
    mark, values, is_ungrouped = next(readings, (None, None, False))
    # Whether 37,5 makes a thousand of 1.250 is for training to weigh.
    if values is None or (mark == "," != origin.decimal and not origin.semicolons and may_hold(texts, ".")):
        return None
    if not shown and are_all_digits(texts):
        return _Typed(values, is_same=texts.null_count < len(texts))
    # Cells such as 1,234 have two values, and so has 1.234 where the file looks as if commas were decimal marks.
    doubtful = "" if shown or origin.decimal else ",." if origin.semicolons else ","
    if any(may_hold(texts, each) for each in doubtful):
        _, other, _ = next(readings, (mark, values, False))
        if not np.array_equal(values, other, equal_nan=True):
            return None
    return _Typed(values, is_plain=is_ungrouped and shown == ["."])


def _read(texts: pa.ChunkedArray, mark: Mark) -> tuple[Floats, bool] | None:
    """The values under this mark, and whether all were plain. An odd cell slows only its own block."""
    blocks, are_plain = [np.empty(0)], True
    for chunk in texts.chunks:
        if (values := plain_numbers(chunk, mark)) is None:
            values, are_plain = _by_spelling(chunk, mark), False
        if values is None:
            return None
        blocks.append(values)
    return np.concatenate(blocks), are_plain


def _by_spelling(chunk: pa.Array, mark: Mark) -> Floats | None:
    texts = distinct_texts(chunk)
    values = texts.point if mark == "." else texts.comma
    is_too_long = any(text.strip().lstrip("+-").isdigit() for text in texts.texts(abs(values) >= EXACT_WHOLE_NUMBERS))
    if is_too_long or texts.has_codes() or not are_gaps(texts.spellings.filter(np.isnan(values))):
        return None
    return np.append(values, np.nan)[texts.codes]


def _truths(texts: pa.ChunkedArray) -> _Typed | None:
    for part in (texts[:_OPENING_ROWS], texts):
        spellings = part.unique()
        words = [fold(text or "") for text in spellings.to_pylist()]
        if not {*TRUTHS, *NUMERIC_GAP_WORDS}.issuperset(words):
            return None
    truths = pa.array(map(TRUTHS.get, words), pa.bool_()).take(pc.index_in(texts, spellings))
    return _Typed(pd.array(truths.to_pandas(), dtype="boolean") if truths.null_count else truths.to_numpy().copy())


def _words(texts: pa.ChunkedArray) -> _Typed | None:
    """Trimmed, and with NA as a gap. None where that changes nothing."""
    cleaned = pa.chunked_array(map(_cleaned, texts.chunks), texts.type)
    return None if cleaned.equals(texts) else _Typed(pd.array(cleaned, dtype="str"))


def _cleaned(texts: pa.Array) -> pa.Array:
    texts, edges = trimmed(texts)
    is_na = (edges.first == ord("N")) & (edges.last == ord("A"))
    if not is_na.any() and np.count_nonzero(edges.filled) + texts.null_count == len(texts):
        return texts
    return pc.if_else(pc.is_in(texts, _GAPS_AMONG_WORDS), pa.scalar(None, texts.type), texts)


def _narrowed(values: Floats) -> Any:
    def are_whole(numbers: Floats) -> bool:
        return bool((np.floor(numbers) == numbers).all() and np.abs(numbers).max(initial=0) < EXACT_WHOLE_NUMBERS)

    # Arrow's memory is read-only, and the frame is the caller's to edit.
    is_whole = are_whole(values[:_OPENING_ROWS]) and are_whole(values)
    return values.astype(np.int64) if is_whole else np.require(values, requirements="W")
