"""Find a column's categories, their order, and the spellings that are one category."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glasstree.errors import InputError
from glasstree.tables.cells import Texts, recode
from glasstree.tables.columns import TableColumn
from glasstree.tables.dataset import Merged
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import listed, quoted
from glasstree.tables.quantities import Quantities
from glasstree.tables.values import EXACT_WHOLE_NUMBERS, TRUTHS, is_code, is_gap, number, spelling
from glasstree.tree.arrays import MISSING, Integers
from glasstree.tree.schema import Level, fold

_OPENING_NUMBER = re.compile(r"([<>≤≥]?)=? ?(-?[0-9]+(?:\.[0-9]+)?)")
_DIGITS = re.compile(r"([0-9]+)")
_BOUND_ORDER = {"<": -2, "≤": -1, "": 0, "≥": 1, ">": 2}


@dataclass(frozen=True, slots=True, eq=False)
class Categories:
    levels: tuple[Level, ...]
    codes: Integers
    has_gaps: bool
    keeps_case: bool = False
    merged: tuple[Merged, ...] = ()
    is_ordered: bool = False


def categories_of_numbers(quantities: Quantities) -> Categories:
    values = quantities.values
    if quantities.is_binary and quantities.lowest < quantities.highest:
        codes = (values == 1).view(np.int8)
        if quantities.has_gaps:
            codes -= np.isnan(values).view(np.int8)
        return Categories((0, 1), codes, quantities.has_gaps)
    found, distinct = pd.factorize(values)
    order = distinct.argsort()
    whole = quantities.decimals == 0 and max(-quantities.lowest, quantities.highest) < EXACT_WHOLE_NUMBERS
    levels = distinct[order].astype(np.int64) if whole else distinct[order] + 0.0
    return Categories(tuple(levels.tolist()), recode(found, order.argsort()), quantities.has_gaps)


def categories_of_texts(column: TableColumn, texts: Texts) -> Categories:
    spellings, counts = texts.strings, texts.counts.tolist()
    trimmed = [fold(text, keep_case=True) for text in spellings]
    recorded: list[int] = np.flatnonzero(~column.gap_spellings).tolist()
    keys = {trimmed[at].lower() for at in recorded}
    are_truths = keys <= TRUTHS.keys()
    keeps_case = not are_truths and len(keys) == 1 and len({trimmed[at] for at in recorded}) > 1
    alike = defaultdict(list)
    for at in recorded:
        alike[trimmed[at] if keeps_case else trimmed[at].lower()].append(at)

    levels: list[Level] = []
    merged, new_codes = [], np.full(len(spellings), MISSING)
    for code, key in enumerate(sorted(alike, key=_reading_order)):
        members = alike[key]
        commonest = trimmed[members[0]] if len(members) == 1 else _commonest(members, trimmed, counts)
        levels.append(TRUTHS[key] if are_truths else commonest)
        new_codes[members] = code
        if len(members) > 1 and not are_truths:
            merged.append(Merged(column.name, commonest, tuple(sorted(spellings[at] for at in members))))
    has_gaps = sum(counts[at] for at in recorded) < len(texts.codes)
    return Categories(tuple(levels), recode(texts.codes, new_codes), has_gaps, keeps_case, tuple(merged))


def _commonest(members: list[int], trimmed: list[str], counts: list[int]) -> str:
    rows: Counter[str] = Counter()
    for at in members:
        rows[trimmed[at]] += counts[at]
    return min(rows, key=lambda text: (-rows[text], text))


def _reading_order(text: str) -> tuple[object, ...]:
    """<1, 1, 2, 10, 10+, and then words, with "ward 2" before "ward 10"."""
    lower = text.lower()
    opening = _OPENING_NUMBER.match(lower)
    number = (0, float(opening[2]), _BOUND_ORDER[opening[1]]) if opening else (1, 0.0, 0)
    return number, [float(part) if odd % 2 else part for odd, part in enumerate(_DIGITS.split(lower))], text


def in_order(column: TableColumn, found: Categories) -> Categories:
    """Every level of the column's scale becomes a category, though no row may have it."""
    given = (fold(spelling(level), keep_case=True) for level in column.scale)
    texts = [text for text in given if not is_gap(text, column.reading, column.among_words)]
    levels = _typed_like(found.levels, texts)
    are_words = all(isinstance(level, str) for level in levels)
    keeps_case = are_words and len(set(map(fold, texts))) == 1 < len(set(texts))
    lookup = LevelLookup(levels, keeps_case)
    if twins := [
        text for place, (text, level) in enumerate(zip(texts, levels, strict=True)) if lookup.code(level) != place
    ]:
        raise InputError(
            f"The order of {quoted(column.name)} has {quoted(twins[0])} twice. List each level once.",
            column=column.name,
        )

    places = np.array([lookup.code(level) for level in found.levels])
    if len(strays := np.flatnonzero(places < 0)):
        values = [found.levels[code] for code in strays]
        raise column.refusal(
            int(np.isin(found.codes, strays).argmax()),
            f"the declared order is {listed(levels)}, and lacks {listed(values)}. "
            "List every level under `ordered`, and what means missing under `missing`.",
        )
    return replace(found, levels=levels, codes=recode(found.codes, places), keeps_case=keeps_case, is_ordered=True)


def _typed_like(found: Sequence[Level], texts: Sequence[str]) -> tuple[Level, ...]:
    """Booleans or numbers where the table's values are, and every level is one too. Otherwise text."""
    if isinstance(found[0], bool) and all(text.lower() in TRUTHS for text in texts):
        return tuple(TRUTHS[text.lower()] for text in texts)
    numbers = [math.nan if is_code(text) else number(text) for text in texts]
    if isinstance(found[0], str | bool) or any(map(math.isnan, numbers)):
        return tuple(texts)
    is_whole = all(each.is_integer() and abs(each) < EXACT_WHOLE_NUMBERS for each in numbers)
    return tuple(map(int, numbers) if is_whole else numbers)
