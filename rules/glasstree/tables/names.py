"""Column names: how they are matched, and what to suggest for one that is misspelt."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import AnyStr, Self

from glasstree.errors import InputError
from glasstree.tree.schema import Level, Schema, fold
from glasstree.wording import one_line

BYTE_ORDER_MARK = "\ufeff"
_LONGEST_QUOTE = 60
_MOST_LISTED = 12
HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_UNNAMED = re.compile(r"Unnamed: \d+", re.IGNORECASE)


def quoted(value: object) -> str:
    """For a message. Invisible characters are spelt out, as they are often the fault."""
    text = str(value)
    return f'"{one_line(text[:_LONGEST_QUOTE])}{"..." * (len(text) > _LONGEST_QUOTE)}"'


def listed(values: Sequence[object]) -> str:
    rest = len(values) - _MOST_LISTED
    return ", ".join(map(quoted, values[:_MOST_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def nearest(word: Level, known: Iterable[Level]) -> str | None:
    """The known spelling that `word` most resembles, if any is close."""
    # Comparing costs the product of two lengths, so long texts are compared by their openings.
    spellings = {fold(str(spelling))[:_LONGEST_QUOTE]: str(spelling) for spelling in known}
    wanted = fold(str(word))[:_LONGEST_QUOTE]
    matches = get_close_matches(wanted, spellings, n=1) or [key for key in spellings if key.startswith(wanted)]
    return spellings[matches[0]] if len(matches) == 1 else None


def did_you_mean(word: Level, known: Iterable[Level]) -> str:
    """A sentence to append to a message, or nothing."""
    spelling = nearest(word, known)
    return "" if spelling is None else f" Did you mean {quoted(spelling)}?"


def advice(word: Level, known: Sequence[Level], lead: str) -> str:
    """A sentence to append to a message: the nearest spelling, or else all of them after `lead`."""
    return did_you_mean(word, known) or (f" {lead} {listed(known)}." if known else "")


def not_unicode() -> InputError:
    """JSON can spell half of a character, which no text can be stored with."""
    return InputError("The input holds text that is not valid Unicode. Export it again as UTF-8.")


def valid_text(text: str) -> str:
    if not text.isascii() and HALF_CHARACTER.search(text):
        raise not_unicode()
    return text


def unmarked(text: AnyStr) -> AnyStr:
    """Without a byte-order mark, for what does not come through the decoding of a file."""
    return text.removeprefix(BYTE_ORDER_MARK if isinstance(text, str) else BYTE_ORDER_MARK.encode())


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def column_names(labels: Iterable[object]) -> list[str]:
    """Trimmed names that differ in more than case. A blank one is named by its position, as pandas does."""
    texts = ("" if label is None else unmarked(valid_text(str(label))) for label in labels)
    names = [fold(text, keep_case=True) or f"Unnamed: {position}" for position, text in enumerate(texts)]
    seen: dict[str, int] = {}
    for position, name in enumerate(names):
        first = seen.setdefault(name.lower(), position)
        if first != position:
            raise InputError(
                f"Columns {first + 1} and {position + 1} of the header are both named {quoted(name)}. "
                "Rename or remove one of them.",
                column=name,
            )
    return names


class Names:
    """Finds a column whatever the case and outer spaces of its name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key = {fold(name): name for name in names}

    @classmethod
    def of(cls, schema: Schema) -> Self:
        """The columns of a model's training table."""
        return cls([*schema.positions, schema.target.name, *schema.other_columns])

    def get(self, name: str) -> str | None:
        return self._by_key.get(fold(name))

    def find(self, name: str, complaint: str) -> str:
        """The column's own spelling. `complaint` opens the message where there is none."""
        found = self.get(valid_text(name))
        if found is None:
            known = list(self._by_key.values())
            raise InputError(f"{complaint} {quoted(name)}.{advice(name, known, 'Its columns are')}", column=name)
        return found

    def named_by(self, option: str, name: str) -> str:
        return self.find(name, f"Option `{option}`: the table has no column")
