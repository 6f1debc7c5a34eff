"""What one cell says: a number, a bound, a gap or a word. Everything that reads a cell goes by these definitions."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from operator import sub
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glasstree.tables.names import quoted
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.schema import NUMERIC_GAP_WORDS, CellReading, Notation, fold

Mark: TypeAlias = Literal[".", ","]
MARKS: tuple[Mark, Mark] = (".", ",")
UNGROUPED: dict[Mark, Notation] = {".": "1234.5", ",": "1234,5"}
GROUPED: dict[Mark, Notation] = {".": "1,234.5", ",": "1.234,5"}

MINUS_SIGN = "\u2212"
TRUTHS = {"false": False, "true": True}
LATER_TRUTHS = TRUTHS | {"f": False, "t": True}  # as PostgreSQL writes them; in training, f may be female
EXACT_WHOLE_NUMBERS = 2**53
FEW = 100  # up to here, a loop in Python is quicker than compiling Arrow's patterns
_OPENING_ROWS = 32

# Patterns are written in the syntax that Python and Arrow share.
_SPACERS = " '\u00a0\u2009\u202f\u2019"
GROUPING = {".": f"[,{_SPACERS}]", ",": f"[.{_SPACERS}]"}
NUMBER = {
    mark: (
        f"^[-+{MINUS_SIGN}]?(?:"
        f"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
        f"|[1-9][0-9]{{0,2}}(?:{GROUPING[mark]}[0-9]{{3}})+(?:[{mark}][0-9]*)?"
        ")$"
    )
    for mark in MARKS
}
LEADING_ZERO = "^0[0-9]"

# A bound, an estimate, a number with its unit, in brackets or behind a spreadsheet's apostrophe, or a blood pressure.
MEASUREMENT = re.compile(
    r"(?:[<>≤≥~$£€('*]=?|ca\.?|approx\.?|about)? ?-?\d[\d.,]* ?(?:[^\d\s][^\d]{0,11}\d?)?|\d{2,3} ?/ ?\d{2,3}"
)

_NUMBER = {mark: re.compile(NUMBER[mark]) for mark in MARKS}
_GROUPING = {mark: re.compile(GROUPING[mark]) for mark in MARKS}
_LEADING_ZERO = re.compile(LEADING_ZERO)
_FAILED_SUM = re.compile(r"[-+]?(?:inf|infinity|∞)|-nan|#[a-z/0_]+[!?]?|#{3,}|err:\d+|[-+]?[\d.]+e\+?\d{3,}")
_COMMA_AS_POINT = bytes.maketrans(b",.", b".!")  # and a point as a character that no number has


def readings(text: str) -> tuple[float, float]:
    """The value if the decimal mark is a point, and if it is a comma. NaN where that gives no finite number."""
    text = text.strip()
    if len(text) < 16 and text.isascii() and text.isdigit():
        return float(text), float(text)
    if text[:1].isalpha():
        return math.nan, math.nan
    return _reading(text, "."), _reading(text, ",")


def _reading(text: str, mark: Mark) -> float:
    if not _NUMBER[mark].match(text):
        return math.nan
    value = float(_GROUPING[mark].sub("", text).replace(mark, ".").replace(MINUS_SIGN, "-"))
    return value if math.isfinite(value) else math.nan


def all_readings(texts: pa.Array) -> tuple[Floats, Floats]:
    """`readings` of each text."""
    if len(texts) <= FEW:
        both = np.array(list(map(readings, texts.to_pylist()))).reshape(-1, 2).T
        return both[0], both[1]
    both = np.full((2, len(texts)), np.nan)
    texts = pc.utf8_trim_whitespace(texts)
    for values, mark in zip(both, MARKS, strict=True):
        fits = pc.match_substring_regex(texts, NUMBER[mark])
        bare = pc.replace_substring_regex(texts.filter(fits), GROUPING[mark], "")
        bare = pc.replace_substring(pc.replace_substring(bare, mark, "."), MINUS_SIGN, "-")
        values[np.asarray(fits)] = bare.cast(pa.float64()).to_numpy()
    both[np.isinf(both)] = np.nan
    return both[0], both[1]


def text_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], Integers]:
    """Arrow's own memory: the texts end to end, and their bounds in that."""
    _, offsets, stored = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(stored or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0] if bounds[0] else bounds


def may_hold(texts: pa.ChunkedArray, part: str) -> bool:
    """Searches the texts end to end, which is far quicker than searching each."""
    return any(part.encode() in text_bytes(chunk)[0].tobytes() for chunk in texts.chunks)


def are_all_digits(texts: pa.ChunkedArray) -> bool:
    return all(_are_digits(text_bytes(chunk)[0]).all() for chunk in texts.chunks)


class EndBytes:
    """Each text's first and last byte. They settle most cells far sooner than a pattern does."""

    def __init__(self, texts: pa.Array) -> None:
        stored, self.bounds = text_bytes(texts)
        self.bytes = stored if len(stored) else np.frombuffer(b"?", np.uint8)
        self.filled: Flags = self.bounds[1:] > self.bounds[:-1]
        if texts.null_count:
            self.filled &= np.asarray(texts.is_valid())
        # An empty text gets its neighbours' bytes.
        self.first = self.bytes.take(self.bounds[:-1], mode="clip")
        self.last = self.bytes.take(self.bounds[1:] - 1, mode="clip")

    def may_be_padded(self) -> bool:
        """Bytes beyond ASCII, which may be those of a no-break space, are negative here."""
        return bool(min(edge.view(np.int8).min(initial=127) for edge in (self.first, self.last)) <= ord(" "))

    def has_leading_zero(self) -> bool:
        starts = self.bounds[:-1]
        zeros = (self.first == ord("0")) & (self.bounds[1:] - starts > 1)
        return bool(zeros.any() and (zeros & _are_digits(self.bytes[1:].take(starts, mode="clip"))).any())


def trimmed(texts: pa.Array) -> tuple[pa.Array, EndBytes]:
    if (edges := EndBytes(texts)).may_be_padded():
        trim = pc.ascii_trim_whitespace if edges.bytes.max() < 0x80 else pc.utf8_trim_whitespace
        edges = EndBytes(texts := trim(texts))
    return texts, edges


def _are_digits(characters: NDArray[np.uint8]) -> Flags:
    return characters - ord("0") < 10


def opening_marks(texts: pa.Array | pa.ChunkedArray) -> list[Mark] | None:
    """The decimal mark of the first cell that shows one, among the first few. None if a word or a code comes first."""
    for cell in texts[:_OPENING_ROWS]:
        text = cell.as_py() or ""
        marks = [mark for mark, value in zip(MARKS, readings(text), strict=True) if value == value]
        if len(marks) == 1:
            return marks
        if is_code(text.strip()) if marks else fold(text) not in NUMERIC_GAP_WORDS:
            return None
    return []


def plain_numbers(texts: pa.Array, mark: Mark) -> Floats | None:
    """The quick way through ungrouped numbers and usual gaps, in one cast. None where there is anything else."""
    texts, edges = trimmed(texts)
    numerals = edges.filled & _are_digits(edges.last)
    words = edges.filled & ~numerals
    if edges.has_leading_zero() or (words.any() and not are_gaps(texts.filter(words))):
        return None
    characters = edges.bytes if mark == "." else edges.bytes.tobytes().translate(_COMMA_AS_POINT)
    buffers = map(pa.py_buffer, (np.packbits(numerals, bitorder="little"), edges.bounds, characters))
    try:
        numbers = pa.Array.from_buffers(texts.type, len(texts), list(buffers)).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values: Floats = numbers.to_numpy(zero_copy_only=False)
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    return values if largest < EXACT_WHOLE_NUMBERS else None


def are_gaps(texts: pa.Array) -> bool:
    """Whether all are, among numbers."""
    return all(fold(text.as_py() or "") in NUMERIC_GAP_WORDS for text in texts.unique())


def number(text: str, notation: Notation = "1234.5") -> float:
    """NaN where it is no number, or is 1,234 and the notation has no comma."""
    point, comma = readings(text)
    if math.isnan(point) or math.isnan(comma) or point == comma:
        return comma if math.isnan(point) else point
    if "." in text:
        return comma if notation == "1.234,5" else point
    return {"1234.5": math.nan, "1,234.5": point}.get(notation, comma)


def reads_two_ways(cell: object) -> bool:
    """As the texts 1,234 and 1.234 do."""
    return isinstance(cell, str) and abs(sub(*readings(cell))) > 0


def is_number(text: str) -> bool:
    """Whether it is written as one, with either decimal mark."""
    text = text.strip()
    return bool(_NUMBER["."].match(text) or _NUMBER[","].match(text))


def is_code(numeral: str) -> bool:
    """Whether reading it as a number would lose digits: leading zeros, or more than a float holds."""
    if _LEADING_ZERO.match(numeral):
        return True
    return len(numeral) > 15 and numeral.isascii() and numeral.isdigit() and Decimal(numeral) != float(numeral)


def is_failed_sum(folded: str) -> bool:
    """Infinity, or a spreadsheet's error value."""
    return _FAILED_SUM.fullmatch(folded) is not None


def is_gap(text: str, reading: CellReading, among_words: Collection[str] | None = None) -> bool:
    """`among_words` has the usual spellings of a gap, for a column of words. Among numbers, their case is free."""
    folded = fold(text)
    is_usual = folded in NUMERIC_GAP_WORDS if among_words is None else text.strip() in among_words
    if not folded or is_usual or folded in reading.gap_words:
        return True
    return bool(reading.gap_numbers) and number(folded, reading.notation) in reading.gap_numbers


def with_markers(reading: CellReading, markers: Collection[object]) -> CellReading:
    if not markers:
        return reading
    words, numbers = set(reading.gap_words), set(reading.gap_numbers)
    for marker in map(spelling, markers):
        if math.isnan(value := number(marker, reading.notation)):
            words.add(fold(marker))
        else:
            numbers.add(value)
            words.add(spelling(value))
    return replace(reading, gap_words=tuple(sorted(words - {""})), gap_numbers=tuple(sorted(numbers)))


def as_float(cell: "float | np.floating") -> float:
    """As it prints, whatever its precision."""
    return float(cell if isinstance(cell, float) else str(cell))


def spelling(cell: object) -> str:
    """A typed cell as a CSV file would hold it. A gap is empty."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):  # as pandas reads text from SAS files
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float | np.floating):
        value = as_float(cell)
        is_whole = value.is_integer() and abs(value) < EXACT_WHOLE_NUMBERS
        return str(int(value)) if is_whole else "" if math.isnan(value) else repr(value)
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    # Python refuses to print a whole number of thousands of digits, but prints it as a Decimal.
    return str(Decimal(cell) if type(cell) is int else cell)


def why_not_a_number(text: str, fix: str) -> str:
    point, comma = readings(text)
    cell = quoted(text.strip())
    if math.isnan(point) and math.isnan(comma):
        return f"{cell} is not a number. {fix}"
    if math.isnan(point) or math.isnan(comma):
        used, usual = ("comma", "point") if math.isnan(point) else ("point", "comma")
        return f"{cell} has a decimal {used}, but other cells of the column have a decimal {usual}. Use one of the two."
    return (
        f"{cell} could be {spelling(point)} or {spelling(comma)}. Write it as {spelling(max(point, comma, key=abs))} "
        f'or {min(point, comma, key=abs):.4f}, or set `decimal` to "." or "," when the file is read.'
    )
