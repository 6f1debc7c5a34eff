"""Split CSV text into cells, with Arrow. Here each record is made to stand alone, so that a bad one spoils no other."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import call
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glasstree.tables.files.decoding import read_lines
from glasstree.tables.values import may_hold
from glasstree.tree.arrays import Integers
from glasstree.tree.schema import NUMERIC_GAP_WORDS, fold
from glasstree.tree.threads import in_threads, thread_count

# Each block has a cost for each column, so a wide table's are longer.
_SHORTEST_BLOCK, _LONGEST_BLOCK, _CHARACTERS_FOR_A_COLUMN = 1 << 20, 1 << 24, 1 << 17
_LONGEST_CELL = 1 << 17
_MOST_LINES_IN_A_CELL = 200
_HALF_CHARACTERS = "\ud800-\udfff"
_STAND_IN = "\0"  # no decoded text has one
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, slots=True)
class Block:
    """Whole records, in CSV that follows RFC 4180. Each line that does not has a stand-in, and is kept as it was."""

    records: bytes
    bad_lines: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Records:
    cells: pa.Table  # of those with the right number of cells
    places: Integers  # of those, among the block's records and blank lines
    misfits: dict[int, tuple[str, int | None]]  # by place: the text, and the number of cells if it can be told
    count: int


def split_file(text: TextIO, separator: str, width: int) -> Iterator[Records]:
    """A block at a time, and at least one."""
    waiting, threads = _blocks(text, separator, width), thread_count()
    group = list(islice(waiting, threads))
    while group:
        # The next blocks are read while these are split.
        jobs: list[Callable[[], Any]] = [lambda: list(islice(waiting, threads))]
        jobs += [partial(_split_rows, block, separator, width) for block in group]
        group, *parsed = in_threads(call, jobs, sum(len(block.records) for block in group))
        yield from parsed


def _split_rows(block: Block, separator: str, width: int) -> Records:
    """RFC 4180 makes one cell of all the rows between two stray quotes. Where that may be so, each record is judged."""
    records = split(block, separator, width)
    if block.bad_lines or b'"' not in block.records:  # a block with bad lines has been judged
        return records
    of_several_lines = [cells for cells in records.cells.columns if may_hold(cells, "\n")]
    if any("\n" in text for text, _ in records.misfits.values()) or any(
        pc.max(pc.count_substring(cells, separator)).as_py() >= width - 1 for cells in of_several_lines
    ):
        return split(_by_record(block.records.decode(), separator, width, is_last=True)[0], separator, width)
    return records


def _blocks(text: TextIO, separator: str, width: int) -> Iterator[Block]:
    size = min(max(_CHARACTERS_FOR_A_COLUMN * width, _SHORTEST_BLOCK), _LONGEST_BLOCK)
    # The first is short, as titles and headers often need mending where the rest does not.
    rest, following = "", read_lines(text, size // 8)
    while True:
        lines = rest + following
        # Only for speed: a block that ends inside a cell would have to be mended.
        if '"' in lines and lines.count('"') % 2:
            lines += "".join(_to_next_quote(text))
        following = read_lines(text, size)
        block, rest = mended(lines, separator, width, is_last=not following)
        yield block
        if not following:
            return


def _to_next_quote(text: TextIO) -> Iterator[str]:
    for _ in range(_MOST_LINES_IN_A_CELL):
        yield (line := read_lines(text, 0))
        if line.count('"') % 2:
            return


def mended(lines: str, separator: str, width: int, *, is_last: bool = True) -> tuple[Block, str]:
    """The block, and any rest whose open quote the next lines may close. `width` is 0 where it is not yet known."""
    lines += "\n" * (lines[-1:] not in "\n")
    if (records := _if_regular(lines, separator)) is not None:
        return Block(records), ""
    return _by_record(lines, separator, width, is_last=is_last)


def _by_record(lines: str, separator: str, width: int, *, is_last: bool) -> tuple[Block, str]:
    one_line_records = re.compile("(?:" + _record(separator, "\n") + ")*+")
    any_record = re.compile(_record(separator, ""))
    parts, bad_lines, start, at = [], [], 0, 0
    while (at := one_line_records.match(lines, at).end()) < len(lines):  # type: ignore[union-attr]
        record = any_record.match(lines, at)
        if record and not (width and _are_rows(record[0], separator, width)):
            at = record.end()
        elif record or is_last or len(lines) - at >= _LONGEST_CELL:
            end = lines.index("\n", at)
            parts.append(lines[start:at])
            bad_lines.append(lines[at:end])
            start = at = end + 1
        else:
            break
    good = f"{_STAND_IN}\n".join([*parts, lines[start:at]])
    if any(padding in good for padding in (' "', '" ', '="')):
        good = re.sub(rf'(?<![^{separator}\n]) *+=?("(?:[^"]++|"")*+") *+', r"\1", good)
    return Block(good.encode(), tuple(bad_lines)), lines[at:]


def _record(separator: str, never_quoted: str) -> str:
    """Spaces round quotes are typed by hand, and exports write ="01234" to make a spreadsheet keep the zero."""
    quoted = rf'"(?:[^"{never_quoted}{_HALF_CHARACTERS}]++|"")*+"'
    cell = rf'(?> *+=?{quoted} *+|(?! *+=?")[^{separator}\n{_HALF_CHARACTERS}]*+)'
    return rf"{cell}(?:[{separator}]{cell})*+\n"


def _are_rows(record: str, separator: str, width: int) -> bool:
    """Whether a record of several lines is rows between two stray quotes.

    Most of its lines then have the table's number of cells. An address can have as many, but it has a space after each
    comma, or digits in other columns.
    """
    separators = record.count(separator)
    if separators < 2 * (width - 1) or 0 < separators - record.count(separator + " ") == width - 1:
        return False
    cell = re.compile(rf'( *+=?"(?:[^"]|"")*+" *+|[^{separator}]*+)[{separator}]')
    lines = [cell.findall(line + separator) for line in record.split("\n") if line.strip()]
    rows = [cells for cells in lines if len(cells) == width]
    if len(rows) < 2 or 2 * len(rows) <= len(lines):
        return False
    pairs = [pair for pair in zip(rows[0], rows[-1], strict=True) if _DIGIT.search("".join(pair))]
    return 2 * sum(any(map(_is_word, pair)) for pair in pairs) <= len(pairs)


def _is_word(cell: str) -> bool:
    return not _DIGIT.search(cell) and fold(cell).strip('"') not in NUMERIC_GAP_WORDS


def _if_regular(lines: str, separator: str) -> bytes | None:
    """As bytes, if they follow RFC 4180."""
    try:
        records = lines.encode()
    except UnicodeEncodeError:
        return None
    if b'"' not in records:
        return records
    cell = rf'(?:"(?:[^"]|"")*"| *=?(?:[^{separator}\n" =][^{separator}\n]*)?)'
    whole = pc.match_substring_regex(pa.scalar(records, pa.large_binary()), rf"^(?:{cell}[{separator}\n])*$")
    return records if whole.as_py() else None


def split(block: Block, separator: str, width: int, *, pad: bool = False) -> Records:
    """With `pad`, a short record is no misfit: its last cells are null, and its empty ones are not."""
    misfits: dict[int, tuple[str, int | None]] = {}
    bad_lines = iter(block.bad_lines)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        is_bad = row.text.startswith(_STAND_IN)
        misfits[row.number - 1] = (next(bad_lines), None) if is_bad else (row.text, row.actual_columns)
        return "skip"

    names, records = list(map(str, range(width))), block.records
    if block.bad_lines:
        records = records.replace(_STAND_IN.encode(), (_STAND_IN + separator * width).encode())
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(records or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(records) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside, pad_short_rows=pad
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=not pad,
            check_utf8=False,
        ),
    )
    places, count = _places(records, separator, len(cells) + len(misfits))
    placed = {int(places[at]): misfit for at, misfit in misfits.items()}
    return Records(cells, np.delete(places, list(misfits)) if misfits else places, placed, count)


def _places(records: bytes, separator: str, count: int) -> tuple[Integers, int]:
    """Arrow passes over blank lines, which count where a message names a row."""
    ends = np.frombuffer(records, np.uint8) == ord("\n")
    if np.count_nonzero(ends) == count or not (ends[:1].any() or (ends[1:] & ends[:-1]).any()):
        return np.arange(count), count
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    if np.count_nonzero(lengths > 1) == count:
        return np.flatnonzero(lengths > 1), len(lengths)
    quoted_cell = rf'"(?<![^{separator}\n]")(?:[^"]++|"")*+"'.encode()
    return _places(re.sub(quoted_cell, b"_", records), separator, count)
