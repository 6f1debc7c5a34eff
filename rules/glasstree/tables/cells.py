"""Reduce a pandas column of any dtype to one of two forms, so that nothing later depends on how it was stored."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glasstree.tables.floats import as_printed
from glasstree.tables.names import not_unicode
from glasstree.tables.values import (
    EXACT_WHOLE_NUMBERS,
    FEW,
    LEADING_ZERO,
    MARKS,
    Mark,
    all_readings,
    as_float,
    is_code,
    opening_marks,
    plain_numbers,
    spelling,
)
from glasstree.tree.arrays import MISSING, Flags, Floats, Integers

_CHUNK_ROWS = 65_536


@dataclass(frozen=True, slots=True, eq=False)
class Numbers:
    values: Floats  # contiguous, NaN for a gap; may be the caller's own memory
    known_whole: bool = False
    mark: Mark | None = None  # for numbers that were text: the decimal mark that they showed

    def take(self, positions: Integers) -> Self:
        return replace(self, values=self.values[positions])

    def text_at(self, position: int) -> str:
        return spelling(self.values[position])


@dataclass(frozen=True, eq=False)
class Texts:
    """Each different text is held, and so interpreted, once."""

    spellings: pa.Array
    codes: Integers  # index into `spellings`, or MISSING
    counts: Integers  # rows for each spelling; none is zero
    point: Floats  # each spelling's value under a decimal point, or NaN
    comma: Floats  # and under a decimal comma

    @classmethod
    def of(cls, spellings: pa.Array, codes: Integers, readings: tuple[Floats, Floats] | None = None) -> Self:
        point, comma = readings or all_readings(spellings)
        counts = _count(codes, len(spellings))
        if counts.all():
            return cls(spellings, codes, counts, point, comma)
        used = counts > 0
        return cls(spellings.filter(used), recode(codes, used.cumsum() - 1), counts[used], point[used], comma[used])

    @cached_property
    def strings(self) -> list[str]:
        return list(self.spellings.to_pylist())

    @cached_property
    def numerals(self) -> Flags:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def two_ways(self) -> Flags:
        """Such as 1,234 and 1.234."""
        return np.abs(self.point - self.comma) > 0

    def take(self, positions: Integers) -> Self:
        return self.of(self.spellings, self.codes[positions], (self.point, self.comma))

    def text_at(self, position: int) -> str:
        code = int(self.codes[position])
        return "" if code == MISSING else str(self.spellings[code].as_py())

    def texts(self, chosen: Flags) -> list[str]:
        if len(chosen) <= FEW:
            return list(compress(self.strings, chosen.tolist()))
        return list(self.spellings.filter(chosen).to_pylist())

    def rows_with(self, chosen: Flags) -> Integers:
        return np.flatnonzero(np.append(chosen, False)[self.codes]) if chosen.any() else np.empty(0, np.intp)

    def has_codes(self) -> bool:
        """Whether it has a numeral whose digits matter, such as 01234."""
        numerals = self.numerals
        if len(numerals) > FEW:
            padded = pc.match_substring_regex(pc.utf8_trim_whitespace(self.spellings), LEADING_ZERO)
            numerals = numerals & (np.asarray(padded) | (self.point >= EXACT_WHOLE_NUMBERS))
        return any(is_code(text.strip()) for text in self.texts(numerals))

    def marks(self) -> list[Mark]:
        """The decimal marks without which some cell is no number, the commoner first."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        rows = {".": self.counts[no_comma & ~no_point].sum(), ",": self.counts[no_point & ~no_comma].sum()}
        return sorted((mark for mark in MARKS if rows[mark]), key=lambda mark: -rows[mark])


Cells: TypeAlias = Numbers | Texts


def smallest_codes(levels: int) -> np.dtype[Any]:
    return np.min_scalar_type(-max(levels, 1))


def recode(codes: Integers, new_codes: Integers) -> Integers:
    """Replace each code by its entry in `new_codes`. MISSING stays."""
    lookup = np.concatenate([new_codes, [MISSING]]).astype(smallest_codes(int(new_codes.max(initial=0)) + 1))
    if (new_codes == np.arange(len(new_codes))).all():
        return np.ascontiguousarray(codes, lookup.dtype)
    recoded = np.empty(len(codes), lookup.dtype)
    for start in range(0, len(codes), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        lookup.take(codes[chunk], out=recoded[chunk], mode="wrap")
    return recoded


def _count(codes: Integers, spellings: int) -> Integers:
    step = max(_CHUNK_ROWS, spellings)
    counts = np.zeros(spellings + 1, np.intp)
    for start in range(0, len(codes), step):
        counts += np.bincount(np.add(codes[start : start + step], 1, dtype=np.intp), minlength=spellings + 1)
    return counts[1:]


def arrow_text(column: pd.Series) -> pa.ChunkedArray | None:
    """The column's own Arrow memory, if it is one of text."""
    is_text = isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow"
    return column.array.__arrow_array__() if is_text else None


def cells_of(column: pd.Series, marks: Collection[Mark] = ()) -> Cells:
    """Long text that plainly is numbers with one of these decimal marks is read at once, and its spellings are lost."""
    dtype = column.dtype
    if dtype.kind == "f":
        return Numbers(as_printed(_stored(column)))
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_distinct(cell_list(dtype.categories), column.array.codes)
    if dtype.kind == "b":
        return _from_distinct([False, True], column.to_numpy(np.int8, na_value=MISSING))
    if dtype.kind in "iu":
        return _from_whole_numbers(column)
    texts = arrow_text(column)
    return _from_objects(column) if texts is None else _from_text(texts, marks)


def _from_whole_numbers(column: pd.Series) -> Cells:
    values = np.ascontiguousarray(column.to_numpy(), np.float64)
    if np.fmax.reduce(values, initial=0) < EXACT_WHOLE_NUMBERS:
        return Numbers(values, known_whole=True)
    codes, distinct = pd.factorize(column)
    return _from_distinct(list(distinct), codes)


def _from_text(texts: pa.Array | pa.ChunkedArray, marks: Collection[Mark] = ()) -> Cells:
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    if marks and len(texts) > FEW:
        shown = opening_marks(texts)
        if shown and shown[0] in marks and (values := plain_numbers(texts, shown[0])) is not None:
            return Numbers(values, mark=shown[0])
    return distinct_texts(texts)


def distinct_texts(texts: pa.Array) -> Texts:
    encoded = texts.dictionary_encode()
    codes = encoded.indices.fill_null(MISSING) if texts.null_count else encoded.indices
    return Texts.of(encoded.dictionary, codes.to_numpy().astype(smallest_codes(len(encoded.dictionary))))


def _from_objects(column: pd.Series) -> Cells:
    if column.dtype.kind in "mM":
        codes, moments = pd.factorize(column)
        return Texts.of(pa.array(moments.astype(str), pa.large_string()), codes)
    cells = column.to_numpy(object)
    kind = pd.api.types.infer_dtype(cells)
    if kind == "string":
        return _from_text(_arrow(cells))
    if kind == "floating":
        return Numbers(np.fromiter(map(as_float, np.where(pd.isna(cells), np.nan, cells)), np.float64))
    return _from_distinct(list(cells), np.arange(len(cells)))


def _from_distinct(cells: list[Any], codes: Integers) -> Texts:
    """`cells` may mix types, and several may share a spelling."""
    encoded = _arrow([spelling(cell) for cell in cells]).dictionary_encode()
    merged = encoded.indices.to_numpy()
    point, comma = all_readings(encoded.dictionary)
    # A cell that is stored as a number has no decimal mark to mistake.
    stored = merged[[isinstance(cell, float | np.floating | Decimal) for cell in cells]] if cells else merged
    comma[stored] = point[stored]
    return Texts.of(encoded.dictionary, recode(codes, merged), (point, comma))


def _stored(column: pd.Series | pd.Index) -> NDArray[Any]:
    return column.to_numpy(column.dtype.subtype if isinstance(column.dtype, pd.SparseDtype) else None)


def cell_list(column: pd.Series | pd.Index) -> list[Any]:
    """As `tolist`, which would change how a short float prints."""
    kind = (column.dtype.categories if isinstance(column.dtype, pd.CategoricalDtype) else column).dtype.kind
    return list((as_printed(_stored(column)) if kind == "f" else column).tolist())


def spelt(column: pd.Series) -> pa.Array:
    """Each cell as a CSV file would hold it."""
    return _arrow(list(map(spelling, cell_list(column))))


def _arrow(texts: Any) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string(), from_pandas=True)
    except UnicodeEncodeError:
        raise not_unicode() from None
