"""The parts of an exported module that are the same for every model. Each is included only where it is needed."""

import json

from glasstree.tables.values import LATER_TRUTHS

_TRUTHS = json.dumps({word: int(truth) for word, truth in LATER_TRUTHS.items()})

SENTINELS = """
# No comparison holds for NaN, so a gap meets only a condition that names it.
MISSING = float("nan")
_ABSENT = float("nan")
NEW = object()  # a category that the model does not list
"""

PREDICT = '''

def predict(row: dict):
    """The prediction for a row, given as {column: value}; None where no rule applies."""
    return PREDICTIONS.get(rule(row))
'''

PREDICT_PROBA = '''

def predict_proba(row: dict):
    """The probability of each class; None where no rule applies."""
    number = rule(row)
    return None if number is None else dict(zip(CLASSES, PROBABILITIES[number]))
'''

CELLS = '''

def _cells(row):
    """The row as trimmed text, by lower-case column name. None, NaN and pandas' NA are empty."""
    cells = {}
    for name, cell in row.items():
        is_gap = not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "<NA>", "NaT")
        cells[str(name).strip().lower()] = "" if is_gap else str(cell).strip()
    return cells


def _no_rule(cells):
    absent = [name for name in COLUMNS if name.lower() not in cells]
    if absent:
        raise KeyError(f"The row lacks {absent}. Give None for a missing value.")
'''

NUMBER = """

def _is_recorded(number):
    return number is not MISSING and number is not _ABSENT


def _number(cells, name):
    text = cells.get(name.lower())
    if text is None:
        return _ABSENT
    if text.lower() in _GAP_WORDS[name]:
        return MISSING
    if text in _SPELT[name]:
        return _SPELT[name][text]
    try:
        number = float(text) if text.isascii() and "_" not in text else MISSING
    except ValueError:
        number = MISSING
    if not abs(number) < float("inf"):
        raise ValueError(f"Column {name!r}: {text!r} is not a number.")
    return MISSING if number in _MARKERS[name] else number
"""

POINT_GROUPS = '''

def _refuse_thousands(row, name, digits, decimals):
    """Text such as 1.234 is a fraction only with at least so many digits, and at most so many decimals."""
    for key, cell in row.items():
        if isinstance(cell, str) and str(key).strip().lower() == name.lower():
            head, _, tail = cell.strip().lstrip("+-").partition(".")
            is_group = (head + tail).isdigit() and 1 <= len(head) <= 3 and head[0] != "0" and len(tail) == 3
            if is_group and (len(head) < digits or len(tail.rstrip("0")) > decimals):
                raise ValueError(f"Column {name!r}: {cell!r} may have a thousands separator. Give it as a number.")
'''

CODE = f'''

def _code(cells, name):
    """A category that is a number, or true or false."""
    try:
        number = _number(cells, name)
    except ValueError:
        number = {_TRUTHS}.get(cells[name.lower()].lower())
    return NEW if _is_recorded(number) and number not in CATEGORIES[name] else number
'''

WORD = """

def _word(cells, name, keep_case=False):
    text = cells.get(name.lower())
    if text is None:
        return _ABSENT
    if text.lower() in _GAP_WORDS[name] or text in _GAP_SPELLINGS[name]:
        return MISSING
    return CATEGORIES[name].get(text if keep_case else text.lower(), NEW)
"""
