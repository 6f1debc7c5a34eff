"""Doubts about a training column: refusals where a wrong reading would give a wrong model, and warnings."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from glasstree.errors import Notice
from glasstree.options import Options
from glasstree.tables.categories import Categories
from glasstree.tables.cells import Texts
from glasstree.tables.columns import TableColumn
from glasstree.tables.dataset import Merged, TableSummary
from glasstree.tables.excluded_columns import UNITS, is_date, words_in
from glasstree.tables.names import listed, quoted
from glasstree.tables.origin import Origin
from glasstree.tables.quantities import Quantities
from glasstree.tables.values import MEASUREMENT, is_code, is_failed_sum, is_number, spelling
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.schema import Feature, NumericFeature, Target, fold
from glasstree.wording import counted
from glasstree.wording.readings import bounds_in_words

MOST_LEVELS = 10  # more different numbers than this are a measurement, not a scale
_FEW_WORDS = 3
_NUMBERS_TO_A_WORD = 5
_ROWS_TO_A_STRAY = 20
_ROWS_TO_A_LEVEL = 5
_ROWS_TO_A_TWIN = 10
_FEWEST_ROWS_TO_DOUBT = 20
_OPENING_ROWS = 32
_ROWS_NAMED = 5
_MANY_CODES = 20
_RECENT_SERIAL_DATES = (32_874, 54_789)  # 1990 and 2050, in days from 1900

_PLACEHOLDERS = frozenset(
    {9.0, -1.0, -7.0, -8.0, -9.0, 99.9, 99.99, 999.9, 999.99, 9999.9, -99.9, -99.99, -999.9, -999.99, -9999.9}
    | {
        sign * float(first * digits + last)
        for sign in (1, -1)
        for digits in range(1, 10)
        for first, last in ("99", "98", "97", "88", "77")
    }
)
# A dose of 0 is real, however far from the others. Of these measurements, a 0 is more often a gap.
_NEVER_ZERO = re.compile(
    r"\b(?:[sd]?bp|(?:t?rest(?:ing)?|sys|dia) ?bps?|(?:blood ?)?pressure|systolic|diastolic|pulse|heart ?rate|bmi"
    r"|height|weight|temp|temperature|glucose|chol|cholesterol|creatinine|sodium|albumin|ha?emoglobin|hba 1 c)\b"
)
# How Stata, SAS, SPSS, databases and pandas write a missing value.
_OTHER_GAPS = re.compile(r"\.[a-z_]|\$?sysmis|\\n|[<(\[](?:na|null)[>)\]]")
_DASHES = re.compile(r"[-\u2013\u2014*]+")  # beside one or two numbers, it may be a test's result
_PLAIN_WORD = re.compile(r"(?!unk|miss|sysmis|not |refused)[^\W\d][^\d]{2,}")
_LETTERED_CODE = re.compile(r"[a-z]\d+(?:\.\d+)?")
_BAND = re.compile(r"\d+ ?- ?\d+")
_DAY_AND_MONTH = re.compile(r"\d\d?[-. ]+(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
# Signs and points beside digits carry meaning, as in A- and 1.5.
_SLIPS = re.compile(r"[\s_\u00ad\u200b-\u200f\u2060\ufeff]|(?<=[^\W\d])(?:-(?=[^\W\d])|[.,;]$)")
# What tells real classes apart by one character: stage II and III, type 1 and 2, group A and B, HER2+ and HER2-.
_GRADES = re.compile(r"\d+[a-z]?\b|\d|\b(?:[ivx]+[a-c]?|[a-z])\b|[-+<>=]")


def are_strays(texts: Texts, numerals: Flags, words: Flags) -> bool:
    """Whether a column's words spoil its numbers. Otherwise words and numbers alike are its categories."""
    folded = set(map(fold, texts.texts(words)))
    different = len(np.unique(np.fmin(texts.point, texts.comma)[numerals]))
    if all(
        is_failed_sum(word)
        or _is_dated(word)
        or _OTHER_GAPS.fullmatch(word)
        or (different > 2 and _DASHES.fullmatch(word))
        for word in folded
    ):
        return True
    if len(folded) >= _FEW_WORDS and all(map(_LETTERED_CODE.fullmatch, folded)):  # as V57 among ICD-9 codes
        return False
    if different > MOST_LEVELS:
        other_words = sum(not MEASUREMENT.fullmatch(word) for word in folded)
        return other_words <= max(_FEW_WORDS, different // _NUMBERS_TO_A_WORD)
    number_rows, word_rows = texts.counts[numerals].sum(), texts.counts[words].sum()
    # In a short table, the levels of a scale would still repeat.
    is_short = different > _FEW_WORDS and number_rows < 1.5 * different and 3 * word_rows <= number_rows
    # A plain word that comes again and again is a level, as "other" is among school grades.
    is_level = word_rows >= _ROWS_TO_A_LEVEL * len(folded) and all(map(_PLAIN_WORD.fullmatch, folded))
    return bool(is_short or (_ROWS_TO_A_STRAY * word_rows <= number_rows and not is_level))


def _is_dated(folded: str) -> bool:
    return is_date(folded) or _DAY_AND_MONTH.fullmatch(folded) is not None


def check_strays(column: TableColumn, texts: Texts) -> None:
    if column.is_categorical or (column.is_confirmed and np.count_nonzero(texts.numerals) <= MOST_LEVELS):
        return
    if len(rows := column.strays):
        fix = "Correct the cell, or list it under `missing`. If the column holds codes, name it under `categorical`."
        raise column.not_a_number(int(rows[0]), fix + _other_rows(column, rows))
    if len(texts.counts) <= _MANY_CODES and any(map(_BAND.fullmatch, folded := list(map(fold, texts.strings)))):
        rows = texts.rows_with(np.array(list(map(_is_dated, folded))))
        if len(rows):
            cell = quoted(texts.text_at(rows[0]).strip())
            complaint = f"{cell} looks like a band that a spreadsheet turned into a date. Correct the cell."
            raise column.refusal(int(rows[0]), complaint + _other_rows(column, rows))


def check_placeholders(column: TableColumn, quantities: Quantities) -> None:
    """Refuse a value at either end that seems to stand for a missing one."""
    if column.is_categorical or column.is_confirmed or len(column) < _FEWEST_ROWS_TO_DOUBT:
        return
    for value, doubt in _placeholders(column.name, quantities):
        rows = np.flatnonzero(quantities.values == value)
        complaint = (
            f"{spelling(value)} {doubt}. If it stands for a missing value, list it under `missing`. If it is real, "
            "name the column under `confirmed`."
        )
        raise column.refusal(int(rows[0]), complaint + _other_rows(column, rows))


def _placeholders(name: str, quantities: Quantities) -> Iterator[tuple[float, str]]:
    def outside(*others: float) -> str:
        return f"lies far outside the other values, {spelling(min(others))} to {spelling(max(others))}"

    values, highest = quantities.values, quantities.highest
    ends = [end for end in (quantities.lowest, highest) if end in _PLACEHOLDERS]
    for end in ends:
        # More rows can only bring the others nearer, so the first few clear most columns.
        if (end > 0) == (end == highest) and _stands_apart(end, ends, values[:_OPENING_ROWS], 1):
            rest = _others(end, ends, values)[1]
            # A long tail may end at 9 or 99 by chance, but seldom in several rows.
            if len(rest) > 1 and _stands_apart(end, ends, values, 1 if np.count_nonzero(values == end) > 1 else 3):
                yield end, outside(rest[0], rest[-1])
    if highest in ends and highest >= 99:
        rows = np.count_nonzero(values == highest)
        near = np.count_nonzero(values >= 0.9 * highest) - rows
        if rows >= _ROWS_TO_A_LEVEL * (near + 1) and len(pd.unique(values)) > MOST_LEVELS:
            yield highest, "is far commoner than the values just below it"
    if quantities.lowest == 0 < highest and _NEVER_ZERO.search(words_in(name)):
        others = pd.unique(values[values > 0])
        if len(others) > MOST_LEVELS and others.min() > highest / 8:
            yield 0.0, outside(others.min(), highest)


def _stands_apart(end: float, ends: list[float], values: Floats, spans: int) -> bool:
    """Whether it lies further from the other values than `spans` times the distance between their own ends."""
    nearest, rest = _others(end, ends, values)
    if not rest or (end <= -99 and rest[0] >= 0):
        return True
    span = abs(rest[0] - rest[-1]) * spans * (2 if abs(end) <= 9 else 1)
    return abs(nearest - rest[0]) > max(span, abs(end) / 4)


def _others(end: float, ends: list[float], values: Floats) -> tuple[float, list[float]]:
    """The innermost of the placeholders that codebooks use together (7, 8 and 9; 77 and 99), and the values within."""
    inward = sorted({end, *pd.unique(values[values == values]).tolist()}, reverse=end > 0)
    kin = [value for value in inward[:3] if (value in _PLACEHOLDERS or value in (7, 8)) and value / end >= 0.75]
    return kin[-1], [value for value in inward if value not in kin and (value not in ends or abs(value) <= 9)]


def check_classes(column: TableColumn, classes: Categories) -> None:
    """Refuse a rare class that is one slip of the hand from a common one."""
    if column.is_confirmed or column.among_words is None or classes.keeps_case:
        return
    counts, levels = np.bincount(classes.codes), list(map(str, classes.levels))
    for common in counts.argsort()[::-1][:_MANY_CODES]:
        for rare in np.flatnonzero(counts <= counts[common]):
            is_rare = _ROWS_TO_A_TWIN * counts[rare] <= counts[common]
            pair = levels[rare], levels[common]
            if rare != common and (_bare(pair[0]) == _bare(pair[1]) or (is_rare and _is_typo(*pair))):
                rows = np.flatnonzero(classes.codes == rare)
                complaint = (
                    f"{quoted(pair[0])} is nearly the class {quoted(pair[1])}. If they are one, spell them the same. "
                    "If not, name the column under `confirmed`."
                )
                raise column.refusal(int(rows[0]), complaint + _other_rows(column, rows))


def _is_typo(rare: str, common: str) -> bool:
    """One character added, dropped or changed, two swapped, or an initial."""
    first, second = rare.lower(), common.lower()
    if len(first) == 1:
        return len(second) > 1 and second.isalpha() and not common.isupper() and second.startswith(first)
    are_acronyms = rare.isupper() and common.isupper() and len(rare) == len(common) <= 4
    if are_acronyms or _GRADES.sub("", first).split() == _GRADES.sub("", second).split():
        return False
    at = next((at for at, pair in enumerate(zip(first, second, strict=False)) if len(set(pair)) > 1), None)
    if at is None:
        return abs(len(first) - len(second)) == 1
    first, second = first[at:], second[at:]
    return first[1:] in (second, second[1:]) or second[1:] == first or first[1::-1] + first[2:] == second


def _bare(word: str) -> str:
    return _SLIPS.sub("", unicodedata.normalize("NFKC", word)).casefold()


def _other_rows(column: TableColumn, rows: Integers) -> str:
    if len(rows) == 1:
        return ""
    named = ", ".join(column.rows.name(int(position)) for position in rows[1:_ROWS_NAMED])
    return f" {len(rows):,} cells of the column are like this: see also {named}."


def reading_notices(features: Iterable[Feature]) -> Iterator[Notice]:
    earliest, latest = _RECENT_SERIAL_DATES
    for feature in features:
        name = feature.name
        if not isinstance(feature, NumericFeature):
            continue
        if feature.reading.bounds:
            yield Notice("bounds_read", f'In "{name}", {bounds_in_words(feature)}, so that the order is kept.', name)
        if feature.decimals == 0 and earliest <= feature.lowest < feature.highest <= latest:
            text = f'The numbers in "{name}" could be a spreadsheet\'s dates. If they are, list it under `ignore`.'
            yield Notice("may_be_dates", text, name)


def table_notices(frame: pd.DataFrame, summary: TableSummary, target: Target) -> Iterator[Notice]:
    if remark := Origin.of(frame).remark:
        yield Notice("part_of_file", remark)
    for column in summary.left_out:
        if column.why == UNITS:
            yield Notice("units_in_cells", f'"{column.name}" was left out, because {UNITS}.', column.name)
    if dropped := summary.rows_dropped:
        rows = counted(dropped, "row has", "rows have")
        lacks = " or ".join(f'no "{column.name}"' for column in target.columns)
        yield Notice("rows_dropped", f"{rows} {lacks} and {'was' if dropped == 1 else 'were'} dropped.", target.name)


def merge_notices(merged: Iterable[Merged]) -> Iterator[Notice]:
    """Only case can tell two real categories apart, so only case is worth a warning."""
    by_column: dict[str, list[str]] = {}
    for merge in merged:
        if len({fold(spelling, keep_case=True) for spelling in merge.spellings}) > 1:
            by_column.setdefault(merge.column, []).append(merge.category)
    for name, categories in by_column.items():
        text = f'In "{name}", spellings that differ only in case were merged into {listed(categories)}.'
        yield Notice("spellings_merged", text, name)


def category_notices(columns: Mapping[str, Categories], options: Options) -> Iterator[Notice]:
    for name, categories in columns.items():
        words = [level for level in categories.levels if isinstance(level, str)]
        if errors := [word for word in words if word.startswith("#") and is_failed_sum(word.lower())]:
            text = (
                f'"{name}" has the category {listed(errors)}. If that is a spreadsheet error, list it under `missing`.'
            )
            yield Notice("error_as_category", text, name)
        many = len(words) > _MANY_CODES and name not in options.categorical
        if many and all(map(is_number, words)) and 10 * sum(map(is_code, words)) < len(words):
            text = (
                f'"{name}" was read as {len(words):,} codes, because a few of its numbers have leading zeros. '
                "If it is a quantity, remove them."
            )
            yield Notice("read_as_codes", text, name)
        if alike := _look_alikes(words):
            text = f'"{name}" has the categories {listed(alike)}. If they are one, spell them the same.'
            yield Notice("similar_categories", text, name)


def _look_alikes(words: list[str]) -> tuple[str, ...]:
    seen: dict[str, str] = {}
    for word in words:
        first = seen.setdefault(_bare(word), word)
        if first.lower() != word.lower():
            return first, word
    return ()
