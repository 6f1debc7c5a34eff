"""Columns that must not reach a rule unless they are asked for: identifiers, dates and free text."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np
import pandas as pd

from glasstree.tables.cells import Numbers, Texts
from glasstree.tables.columns import TableColumn
from glasstree.tables.names import is_unnamed
from glasstree.tables.values import MEASUREMENT, is_number
from glasstree.tree.arrays import Floats
from glasstree.tree.schema import fold

EMPTY = "it has no values"
_UNNAMED = "it has no name"
_DATES = "it holds dates or times; a number worked out from them, such as an age, can be used"
_FREE_TEXT = "it is free text"
UNITS = "it holds numbers with units or signs; write the numbers alone to use it"
_RARELY_REPEATED = "it looks like an identifier: its values are rarely repeated"
_NAMED_AS_ONE = "it looks like an identifier, by its name and its values"
_NUMBERED = "it looks like an identifier: its values run like record numbers, not like measurements"
IDENTIFIERS = (_RARELY_REPEATED, _NAMED_AS_ONE, _NUMBERED)

_FEWEST_DIFFERENT = 10
_ROWS_TO_A_VALUE = 3
_WORDS_IN_A_SENTENCE = 6
_SAMPLE = 200
_FEW_ROWS, _MANY_ROWS = 256, 32_768
_SMALL_TABLE = 100
_SIX_DIGITS = 100_000
_REPEATS_EXPECTED = 20

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_NUMBER = "(?:id|identifier|no|nr|nbr|num|number|key|code|#)"
_PERSON = "(?:patient|pat|pt|subject|subj|usubj|person|participant|member|passenger|record|medical record|mr|nhs)"
_STAY = "(?:encounter|episode|admission|hadm|case|study)"
# These name a person, or a person's stay, even when the person has many rows.
_PERSONAL = re.compile(
    rf"(?:.* )?(?:mrn|mrno|ssn|seqn|eid|uhid|csn|{_PERSON} ?(?:file |chart )?{_NUMBER}"
    rf"|(?:{_STAY}|[a-z]*stay) ?id|initials"
    r"|(?:sur|fore|first|last|full|family|given|patient|pat|pt|nach|vor) ?name"
    r"|e ?mail|(?:tele)?phone(?: number)?)(?: \d+)?"
    r"|id|pid|name|patient|subject|participant|nhs|(?:(?:home|street|patient) )?address(?: line)?(?: \d+)?"
)
_SERIAL = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid|identifier)(?: .*)?|no|nr|#|key|seq ?no|index|idx|level 0|obs"
    r"|row ?names?|urn|chi|fin|npi"
    rf"|(?:{_STAY}|row|line|serial|sample|specimen|accession|account|acct|hospital|hosp|chart|claim|order|customer|"
    rf"user|student|employee)(?: ?{_NUMBER})?|(?:s|sl|sr) {_NUMBER}|(?:fall|patienten) ?(?:nr|nummer)"
)
_CODED = re.compile(
    r"(?:.* )?(?:id|code|icd|drg|cpt|zip|zipcode|postcode|snomed|loinc)(?: \d+)*(?: cm)?|(?:diag|diagnosis|dx) \d+"
)
_DATED = re.compile(
    r"(?:.* )?(?:date|dob|dod|birthdate|datetime|timestamp|datum|dt|dttm)(?: .*)?|admitted|discharged|born"
)

_MONTH = "(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}[.]?"
_CLOCK = r"\d\d?:[0-5]\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d)|(?:19|20)\d\d[-/](?:0\d|1[0-2])"
    rf"|(?:\d\d?(?:st|nd|rd|th|[.])?[-/ ]?)?{_MONTH}[-/ ,]*(?:\d\d?(?:st|nd|rd|th)?[-/ ,]+)?(?:\d{{4}}|\d\d))"
    rf"(?:[t ,:]+{_CLOCK})?"
    rf"|(?:-?\d+ days?,? \+?)?(?=\d\d:|.*:.*:|.*m){_CLOCK}|-?\d+ days|(?:19|20)\d\d[- ]?q[1-4]"
)


def why_excluded(column: TableColumn) -> str | None:
    """For a settled column. The reason never quotes a value."""
    cells = column.cells
    why = _why_not_numbers(column.name, cells) if isinstance(cells, Numbers) else _why_not_text(column, cells)
    if column.is_confirmed and why in IDENTIFIERS:
        return None
    return why or (_UNNAMED if is_unnamed(column.name) else None)


def is_date(folded: str) -> bool:
    return len(folded) < 50 and _DATE.fullmatch(folded) is not None


def words_in(name: str) -> str:
    return " ".join(_NAME_PARTS.findall(name[:100])).lower()


@lru_cache(maxsize=8192)
def name_suggests(name: str) -> str | None:
    words = words_in(name)
    patterns = {"person": _PERSONAL, "code": _CODED, "serial": _SERIAL, "date": _DATED}
    return (
        "serial" if is_unnamed(name) else next((kind for kind, its in patterns.items() if its.fullmatch(words)), None)
    )


def _identifies(name: str, different: int, rows: int) -> bool:
    suggested = name_suggests(name)
    if suggested not in ("person", "serial", "code"):
        return False
    if different >= _FEWEST_DIFFERENT and (suggested == "person" or rows < _ROWS_TO_A_VALUE * different):
        return True
    return different == rows > 1


def _why_not_numbers(name: str, numbers: Numbers) -> str | None:
    suggested = name_suggests(name)
    if not suggested and _opens_like_a_measurement(numbers.values):
        return None
    recorded = numbers.values[numbers.values == numbers.values]
    if not len(recorded):
        return EMPTY
    # Spreadsheets count days from 1900, and other programs count seconds.
    if (suggested == "date" and np.median(recorded) > 10_000) or _are_compact_dates(recorded):
        return _DATES
    if not numbers.known_whole and (np.floor(recorded) != recorded).any():
        return None
    different = pd.unique(recorded)
    if _identifies(name, len(different), len(recorded)):
        return _NAMED_AS_ONE
    return _NUMBERED if len(recorded) > _SMALL_TABLE and _are_record_numbers(different, len(recorded)) else None


def _opens_like_a_measurement(values: Floats) -> bool:
    """Most columns are cleared by their first cells: a fraction, or a small number that repeats."""
    if float(values[0]) % 1 > 0:
        return True
    for opening in (values[:_FEW_ROWS], values[:_MANY_ROWS]):
        recorded = np.sort(opening[opening == opening])
        if 10 * np.count_nonzero(recorded[1:] == recorded[:-1]) > len(recorded) and recorded[-1] < _SIX_DIGITS:
            return True
    return False


def _are_record_numbers(different: Floats, rows: int) -> bool:
    """Whole numbers that lie too close together never to repeat by chance, or are long, of one length and not round."""
    lower, upper = np.quantile(different, (0.25, 0.75))
    repeats_by_chance = min(rows * rows / (4 * (upper - lower) + 1), rows / 3)
    if repeats_by_chance >= _REPEATS_EXPECTED and 10 * (rows - len(different)) <= repeats_by_chance:
        return True
    lowest, highest = different.min(), different.max()
    if len(different) < _SMALL_TABLE // 4 or lowest < _SIX_DIGITS or len(f"{lowest:.0f}") != len(f"{highest:.0f}"):
        return False
    return bool(np.mean(different % 10 == 0) < 0.5)


def _are_compact_dates(values: Floats) -> bool:
    """As 20240131."""
    if not 19e6 < values.min() <= values.max() < 21e6:
        return False
    month, day = values // 100 % 100, values % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day % 1 == 0)).all())


def _why_not_text(column: TableColumn, texts: Texts) -> str | None:
    recorded = ~column.gap_spellings
    rows_of: Counter[str] = Counter()
    for text, count in zip(texts.texts(recorded), texts.counts[recorded].tolist(), strict=True):
        rows_of[fold(text)] += count
    rows, different = rows_of.total(), len(rows_of)
    if not rows:
        return EMPTY
    if _identifies(column.name, different, rows):
        return _NAMED_AS_ONE
    sample = sorted(rows_of)[:: different // _SAMPLE + 1]
    if 2 * sum(map(is_date, sample)) > len(sample):
        return _DATES
    sentences = sum(rows_of[text] == 1 and text.count(" ") + 1 >= _WORDS_IN_A_SENTENCE for text in sample)
    if sentences >= _ROWS_TO_A_VALUE and 2 * sentences > len(sample):
        return _FREE_TEXT
    if different < _FEWEST_DIFFERENT or len(column.strays):
        return None
    rarely_repeated = rows < _ROWS_TO_A_VALUE * different
    measured = sum(not is_number(text) and MEASUREMENT.fullmatch(text) is not None for text in sample)
    if (rarely_repeated or different > _SAMPLE // 4) and measured >= 0.9 * len(sample) and not texts.has_codes():
        return UNITS
    return _RARELY_REPEATED if rarely_repeated else None
