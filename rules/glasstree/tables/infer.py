"""At training, settle what each column's cells mean: its gaps, its way of writing numbers, and its kind."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from glasstree.options import Options
from glasstree.tables.categories import Categories, categories_of_numbers, categories_of_texts
from glasstree.tables.cells import Numbers, Texts, cell_list, cells_of
from glasstree.tables.columns import TableColumn, names_of
from glasstree.tables.doubts import are_strays, check_placeholders, check_strays
from glasstree.tables.excluded_columns import name_suggests
from glasstree.tables.origin import Declared, Origin, RowNames, as_written, is_plain
from glasstree.tables.quantities import Quantities, measure
from glasstree.tables.values import GROUPED, MARKS, TRUTHS, UNGROUPED, Mark, number, with_markers
from glasstree.tree.arrays import Flags
from glasstree.tree.schema import CellReading, fold, gap_spellings
from glasstree.tree.threads import in_threads

_BOUND = re.compile(r"(<=|>=|[<>≤≥]) ?(\S+)|(\S+?) ?(\+)")
# Beside EU and AS, NA is a code too; and beside "present", null is a genotype.
_WORDS_BESIDE = {"NA": re.compile("[A-Z]{2}"), "null": re.compile("present|non-?null|wild.?(?:type)?", re.IGNORECASE)}
_FEWEST_BETWEEN_BOUNDS = 3
_FINEST_DECIMALS = 6
_ROWS_TO_A_SLIP = 5
_UNDECLARED, _PLAIN = Declared(), CellReading()


def columns_of(frame: pd.DataFrame, options: Options) -> list[TableColumn]:
    """Each column with what the caller and the file declare of it. Nothing is inferred yet."""
    origin, rows = Origin.of(frame), RowNames.of(frame)

    def column(name: str, series: pd.Series) -> TableColumn:
        declared, dtype = origin.declared.get(name, _UNDECLARED), series.dtype
        is_confirmed = name in options.confirmed
        scale = options.ordered.get(name) or _scale_of(dtype) or declared.ordered
        is_categorical = bool(scale) or isinstance(dtype, pd.CategoricalDtype) or name in options.categorical
        # Where a file names every value, the numbers are codes.
        if declared.value_labels and not is_confirmed:
            is_categorical |= bool(series.dropna().isin([value for value, _ in declared.value_labels]).all())
        marks = () if is_categorical or name_suggests(name) == "code" else MARKS
        is_read = marks and is_plain(series)
        return TableColumn(
            name,
            Numbers(np.ascontiguousarray(series.values), mark=".") if is_read else cells_of(as_written(series), marks),
            rows,
            with_markers(_PLAIN, (*declared.missing, *options.markers_for(name))),
            is_categorical=is_categorical,
            scale=scale,
            value_labels=(*declared.value_labels, *options.value_labels.get(name, {}).items()),
            is_confirmed=is_confirmed,
        )

    named = [(name, series) for name, (_, series) in zip(names_of(frame), frame.items(), strict=True)]
    to_convert = len(frame) * sum(series.dtype != np.float64 for _, series in named)
    return in_threads(lambda each: column(*each), named, to_convert)


def _scale_of(dtype: object) -> tuple[object, ...]:
    return tuple(cell_list(dtype.categories)) if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else ()


def marks_for_thousands(columns: Sequence[TableColumn], origin: Origin) -> dict[str, Mark | None]:
    """The decimal mark of a column that has only cells like 1.234, or only like 1,234. None where it is in doubt."""
    if origin.decimal:
        return dict.fromkeys(MARKS, origin.decimal)
    shown: set[Mark | None] = set()
    for cells in (column.cells for column in columns):
        if isinstance(cells, Numbers):
            shown.add(cells.mark)
        elif 2 * np.count_nonzero(cells.numerals) >= len(cells.counts):
            shown.update(cells.marks())
    shown.discard(None)
    agreed = next(iter(shown)) if len(shown) == 1 else None
    return {".": agreed if origin.semicolons else None if "," in shown else ".", ",": agreed}


def settled(column: TableColumn, marks: dict[str, Mark | None], *, is_target: bool = False) -> TableColumn:
    """As numbers, with markers as gaps, if every cell is a clear number or a gap. Otherwise as text."""
    cells = column.cells
    if isinstance(cells, Numbers):
        if cells.mark != "," and not column.reading.gap_words:
            return column
        reading = replace(column.reading, notation="1234,5") if cells.mark == "," else column.reading
        return replace(column, cells=replace(cells, values=column.without_markers(cells.values)), reading=reading)
    recorded = ~column.gap_spellings
    numerals, words = cells.numerals & recorded, ~cells.numerals & recorded
    if not numerals.any():
        are_truths = words.any() and all(fold(text) in TRUTHS for text in cells.texts(words))
        return (
            column if are_truths or (cells.numerals.any() and not words.any()) else _as_words(column, cells, is_target)
        )
    if cells.has_codes() or _has_spelt_codes(column, cells, numerals):
        return _as_words(column, cells, is_target)

    column, unclear = _with_notation(column, cells, numerals, marks)
    if not words.any() and not unclear.any():
        return replace(column, cells=Numbers(column.numbers()[0]))
    is_spoilt = not words.any() or (not _holds_codes(column) and are_strays(cells, numerals, words))
    strays = cells.rows_with((words if words.any() else unclear) & is_spoilt)
    return replace(_as_words(column, cells, is_target), strays=strays)


def _as_words(column: TableColumn, texts: Texts, is_target: bool) -> TableColumn:
    others = [text.strip() for text in texts.texts(~column.gap_spellings)]
    words = [
        word for word, kin in _WORDS_BESIDE.items() if others and not is_target and all(map(kin.fullmatch, others))
    ]
    spellings = gap_spellings(words)
    return replace(column, among_words=spellings)


def _holds_codes(column: TableColumn) -> bool:
    return column.is_categorical or (name_suggests(column.name) == "code" and not column.is_confirmed)


def _has_spelt_codes(column: TableColumn, texts: Texts, numerals: Flags) -> bool:
    """345.10 is not the diagnosis 345.1, though 250.0 among whole numbers is 250."""
    if not _holds_codes(column) or not (texts.point[numerals] % 1 > 0).any():
        return False
    return any("." in text and text.strip().endswith("0") for text in texts.texts(numerals))


def _with_notation(
    column: TableColumn, texts: Texts, numerals: Flags, marks: dict[str, Mark | None]
) -> tuple[TableColumn, Flags]:
    """The column with its way of writing numbers, and the numerals that do not keep to it."""
    two_ways = numerals & texts.two_ways
    shown = texts.marks()
    if not shown and not two_ways.any():
        return column, two_ways
    written = "".join(texts.texts(numerals))
    mark = shown[0] if shown else marks["," if "," in written else "."]
    # With no mark shown anywhere in the table, 950 beside 3.032 is how thousands are often written.
    if mark is None or (not shown and marks[","] is None and (np.abs(texts.point[numerals & ~two_ways]) >= 100).any()):
        return column, two_ways
    other: Mark = "," if mark == "." else "."
    if shown and two_ways.any() and marks[other] != mark:
        # One slip such as 37,5 must not make a thousand of every 1.250.
        witnesses = numerals & np.isnan(texts.comma if mark == "." else texts.point)
        are_few = _ROWS_TO_A_SLIP * texts.counts[witnesses].sum() <= texts.counts[two_ways].sum()
        if (are_few or marks[other] == other) and other not in "".join(texts.texts(witnesses)):
            return column, witnesses
    is_grouped = other in written
    reading = replace(column.reading, notation=(GROUPED if is_grouped else UNGROUPED)[mark])
    return replace(column, reading=reading), numerals & np.isnan(texts.point if mark == "." else texts.comma)


def with_bounds(column: TableColumn) -> TableColumn:
    """As numbers, if its only words are such as "<5" and "> 89", past its numbers' ends. Each is one step further."""
    texts, notation = column.cells, column.reading.notation
    if isinstance(texts, Numbers) or _holds_codes(column) or not texts.numerals.any():
        return column
    column_of_numbers = replace(column, among_words=None)
    values, recorded = column_of_numbers.spelling_values, ~column_of_numbers.gap_spellings
    plain = values[recorded & ~np.isnan(values)]
    found = [_BOUND.fullmatch(fold(text)) for text in texts.texts(recorded & np.isnan(values))]
    if not found or len(np.unique(plain)) < _FEWEST_BETWEEN_BOUNDS or len(texts.marks()) > 1 or texts.has_codes():
        return column
    if not all(found):
        return column
    ends = [(bound[1] or bound[4], bound[2] or bound[3]) for bound in found if bound]
    edges = np.array([number(numeral, notation) for _, numeral in ends])
    if np.isnan(edges).any():
        return column
    decimals = measure(Numbers(np.concatenate([plain, edges]))).decimals
    decimals = _FINEST_DECIMALS if decimals is None else decimals
    bounds = {}
    for (sign, numeral), edge in zip(ends, edges.tolist(), strict=True):
        value = round(edge + {"<": -1, ">": 1}.get(sign, 0) * 10.0**-decimals, decimals) + 0.0
        if not (value < plain.min() if sign[0] in "<≤" else value > plain.max()):
            return column
        for space in ("", " "):
            bounds[f"{numeral}{space}+" if sign == "+" else f"{sign}{space}{numeral}"] = value
    reading = replace(column.reading, bounds=tuple(sorted(bounds.items())))
    bounded = replace(column_of_numbers, reading=reading, strays=column.strays[:0])
    return replace(bounded, cells=Numbers(bounded.numbers()[0]))


def interpret(column: TableColumn) -> Quantities | Categories:
    """For a settled column."""
    if not isinstance(column.cells, Numbers):
        check_strays(column, column.cells)
        return categories_of_texts(column, column.cells)
    quantities = quantities_of(column)
    if _holds_codes(column) or quantities.is_binary:
        return categories_of_numbers(quantities)
    check_placeholders(column, quantities)
    return quantities


def quantities_of(column: TableColumn) -> Quantities:
    """For a column that has to be numeric."""
    if isinstance(column.cells, Numbers) and (quantities := measure(column.cells)).is_finite:
        return quantities
    values, unreadable = replace(column, among_words=None).numbers()
    for position in (*column.strays[:1], *unreadable[:1]):
        raise column.not_a_number(int(position))
    return measure(Numbers(values))
