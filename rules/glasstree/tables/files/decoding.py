"""Turn a file's bytes into text."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from glasstree.errors import InputError
from glasstree.tables.names import BYTE_ORDER_MARK

LONGEST_ROW = 16 << 20
NUL = "\udc00"  # as it is read: half a character, which spoils only its own row
_SAMPLE_BYTES = 1 << 16
# Nearly any bytes fit Windows-1252, but these spell nothing in it.
_GARBLED = (
    r"[\xc2\xc3\xc5\xce][\x80-\xbf]|\xc4[\x80-\x8d\x98-\x9f\xb0\xb1]|[\xe1-\xe7\xef][\x80-\xbf]{2}"  # UTF-8, as in Ã©
    r"|(?:[\xc2-\xef][\x80-\xbf]{1,2}){2}|[\xc0-\xff]{5}"  # words in another alphabet
    r"|[a-z][\x8a\x8e\x9f]|[a-z][\x82-\x84\x87-\x89\xb3\xb9\xbf][a-z]"  # Mac, DOS and Central European letters
)


def encoding_of(file: IO[bytes]) -> str:
    """A file that Windows-1252 would garble is taken for UTF-8, so that each row which is not can be named."""
    # A table is not prose, so only whether its bytes fit counts, and not how its text looks.
    fit = from_bytes(
        next(_blocks_beyond_ascii(file), b""),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if fit and fit.encoding != "cp1252":
        return fit.encoding
    garbled = (pc.match_substring_regex(pa.scalar(block), _GARBLED).as_py() for block in _blocks_beyond_ascii(file))
    return "cp1252" if fit and not any(garbled) else "utf_8"


def _blocks_beyond_ascii(file: IO[bytes]) -> Iterator[bytes]:
    """Each up to the end of a character."""
    file.seek(0)
    while block := file.read(_SAMPLE_BYTES):
        if not block.isascii():
            while (pair := file.read(2)) and pair[-1] >= 0x80 and len(block) < 2 * _SAMPLE_BYTES:
                block += pair
            yield block + pair


@contextmanager
def decoded(file: IO[bytes], encoding: str) -> Iterator[TextIO]:
    """From the start, with plain line ends. A byte that does not fit the encoding becomes half a character."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    try:
        yield text
    except UnicodeError:
        raise not_text() from None
    finally:
        if not file.closed:
            text.detach()


def read_lines(text: TextIO, size: int, *, longest: int = LONGEST_ROW) -> str:
    """About `size` characters, up to a line's end. Joined files may each bring a byte-order mark."""
    lines = text.read(size) + text.readline(longest)
    return lines.replace(BYTE_ORDER_MARK, "").replace("\0", NUL)


def not_text() -> InputError:
    return InputError(
        "The file is damaged, or in no format that can be read, or its text is not in one of UTF-8, UTF-16 with a "
        'byte-order mark and Windows-1252. Save it as "CSV UTF-8".'
    )
