"""Fitting text into a picture. Widths are generous guesses, since the reader's browser chooses the font."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from glasstree.wording import one_line

LINE_HEIGHT = 1.3
_LONGEST_ITEM = 40
_GLUE = "\0"  # cannot occur in a text that `one_line` has spelt out
_THRESHOLD = re.compile(r"\bat most( \S{1,12}(?!\S))?")


def wrap(text: str, columns: int, *, most_lines: int = 40) -> list[str]:
    """Past `most_lines`, the middle ones give way to an ellipsis, so that a question keeps its threshold."""
    first, *items = _THRESHOLD.sub(_glued, one_line(text)).split(", ")
    # A list breaks between its items where it can. What is longer is a clause, and would leave a ragged line.
    longest = min(columns, _LONGEST_ITEM)
    glued = ", ".join([first, *(item.replace(" ", _GLUE) if len(item) < longest else item for item in items)])
    lines = [line.replace(_GLUE, " ") for line in textwrap.wrap(glued, columns, break_on_hyphens=False)]
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 3], "…", *lines[-2:]]


def text_width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def columns_in(width: float, text: str, size: float) -> int:
    """How many characters like those of `text` fit."""
    return max(int(width * len(text) / (text_width(text, size) or 1)), 1)


def shorten(text: str, width: float, size: float) -> str:
    """One line. What does not fit is cut from the middle, since names that begin alike tend to end differently."""
    text = one_line(text)
    columns = columns_in(width, text, size)
    return text if len(text) <= columns else f"{text[: columns // 2]}…{text[len(text) - columns // 2 + 1 :]}"


def height_of(lines: Sequence[str], size: float) -> float:
    return len(lines) * size * LINE_HEIGHT


def width_of(lines: Sequence[str], size: float) -> float:
    return max((text_width(line, size) for line in lines), default=0.0)


def _glued(phrase: re.Match[str]) -> str:
    return phrase[0].replace(" ", _GLUE)


def _ems(char: str) -> float:
    if char in " .,:;'()fijlrt":
        return 0.33
    if char in "%@mwMW" or unicodedata.east_asian_width(char) in "WF":
        return 1.0
    return 0.72 if char.isupper() or char in "+=\N{MINUS SIGN}" else 0.58
