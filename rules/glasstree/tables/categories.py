"""Find a column's categories, and the spellings that are one category."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glasstree.tables.cells import Texts, recode
from glasstree.tables.columns import TableColumn
from glasstree.tables.dataset import Merged
from glasstree.tables.quantities import Quantities
from glasstree.tables.values import EXACT_WHOLE_NUMBERS, TRUTHS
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
