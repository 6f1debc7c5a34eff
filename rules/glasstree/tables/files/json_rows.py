"""JSON rows and JSON Lines, a row at a time, so that a limit is met before the file is in memory."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any, TextIO

import orjson
import pandas as pd

from glasstree.errors import InputError, LimitError
from glasstree.limits import Limits
from glasstree.tables.files.decoding import LONGEST_ROW, decoded, encoding_of, read_lines
from glasstree.tables.files.nesting import check_nesting
from glasstree.tables.files.rectangle import Piece, RawTable, Request, frame_of, typed_column
from glasstree.tables.files.sources import Source, opened
from glasstree.tables.names import HALF_CHARACTER, column_names, not_unicode, quoted

_BLOCK_CHARACTERS = 1 << 20
_PIECE_ROWS = 20_000
_PIECE_CELLS = 1_000_000
_CELL_BYTES = 8

# The last form is JSON Lines whose first line is broken.
_OPENING = re.compile(r'\s*(?:\[\s*(?:[-\d"{\[\]]|$)|\{\s*(?:["}]|$)|[^\n]*\n\{"[^"\n]*"\s*:)')
_COMMENTS = re.compile(r"(?:\s*+(?://|#|```)[^\n]*+)*+")
_SECOND_ROW = re.compile(r"\}\s*\n\s*\{")
_ROWS_KEY = re.compile(r'"(?:rows|data|records|items)"\s*:\s*(?=\[\s*[{\]])')
_SPACE = re.compile(r"\s*")
_SHAPE = 'Give a list of rows, such as [{"age": 54, "sex": "f"}], or one such row on each line.'


def is_json(opening: str) -> bool:
    start = _COMMENTS.match(opening).end()  # type: ignore[union-attr]
    if not _OPENING.match(opening, start):
        return False
    if start:
        raise InputError("The JSON has a comment or a code fence above it. Remove all but the rows.", row=1)
    return True


def read_json(file: IO[bytes], encoding: str, request: Request) -> RawTable:
    def pieces() -> Iterator[Piece]:
        with decoded(file, encoding) as text:
            yield from pieces_of_rows(_Scanner(text, request).rows(), request.limits)

    return RawTable(pieces)


def fields_beside_rows(source: Source, limits: Limits) -> dict[str, Any]:
    """The other fields of {"rows": [...], ...}, found without holding the rows. A bare list has none."""
    with opened(source, limits) as file, decoded(file, encoding_of(file)) as text:
        scanner = _Scanner(text, Request(limits))
        for count, _ in enumerate(scanner.rows(), 1):
            limits.check(rows=count)
    fields = scanner.wrapper
    if not isinstance(fields, dict) or fields.pop("rows", None) != []:
        raise InputError('`rows` must be a list of objects, one for each row: {"rows": [{"age": 54, "sex": "f"}]}.')
    try:
        orjson.dumps(fields)
    except orjson.JSONEncodeError:
        raise InputError("A field beside `rows` holds text that is not valid Unicode, or a number too long.") from None
    return fields


def pieces_of_rows(rows: Iterable[Any], limits: Limits) -> Iterator[Piece]:
    """A key that a row leaves out is a gap. A row may be the error that kept it from being read."""
    names: dict[str, str] = {}  # the first spelling of each, by its folded form
    remaining, done = iter(rows), 0
    while batch := list(islice(remaining, min(_PIECE_ROWS, _PIECE_CELLS // len(names) + 1) if names else 100)):
        faults: dict[int, InputError] = {}
        for number, row in enumerate(batch, done + 1):
            if not isinstance(row, dict | Mapping):
                other = InputError(f"Row {number} is not an object of names and values. {_SHAPE}", row=number)
                faults[number], batch[number - done - 1] = row if isinstance(row, InputError) else other, {}
        keys: dict[str, list[Any]] = {}
        for key in dict.fromkeys(chain.from_iterable(batch)):
            if HALF_CHARACTER.search(str(key)):
                faults |= {number: not_unicode() for number, row in enumerate(batch, done + 1) if key in row}
                continue
            [name] = column_names([key])
            keys.setdefault(names.setdefault(name.lower(), name), []).append(key)
            limits.check(columns=len(names))
        limits.check_bytes((done + len(batch)) * len(names) * _CELL_BYTES, "The rows unpack to")
        columns = {name: _column(name, spellings, batch, done, faults) for name, spellings in keys.items()}
        yield Piece(frame_of(columns, pd.RangeIndex(done, done + len(batch))), faults)
        done += len(batch)
    if not done:
        yield Piece(pd.DataFrame())


def _column(name: str, keys: list[Any], rows: list[Mapping[Any, Any]], done: int, faults: dict[int, InputError]) -> Any:
    cells = [row.get(keys[0]) for row in rows]
    if len(keys) > 1:
        spellings = set(keys)
        for number, row in enumerate(rows, done + 1):
            given = spellings.intersection(row)
            if len(given) > 1:
                faults[number] = _given_twice(name, number)
            cells[number - done - 1] = row[given.pop()] if len(given) == 1 else None
    if {list, dict, tuple}.isdisjoint(map(type, cells)) and (column := typed_column(cells)).dtype != object:
        return column
    for number, cell in enumerate(cells, done + 1):
        if type(cell) in (list, dict, tuple):
            message = f"Column {quoted(name)}, row {number}: a cell takes one value, not a list or an object. {_SHAPE}"
            faults[number], cells[number - done - 1] = InputError(message, column=name, row=number), None
        elif isinstance(cell, str) and HALF_CHARACTER.search(cell):
            faults[number], cells[number - done - 1] = not_unicode(), None
    return typed_column(cells)


def _given_twice(name: str, number: int) -> InputError:
    return InputError(f"Row {number} gives column {quoted(name)} twice. Give it once.", column=name, row=number)


class _Scanner:
    """Walks a list of rows, the same inside an object, or rows one after another."""

    def __init__(self, file: TextIO, request: Request) -> None:
        self._file, self._limits, self._by_record = file, request.limits, request.by_record
        self._decode = json.JSONDecoder(object_pairs_hook=self._object).raw_decode
        self._text = ""
        self._at = 0
        self._number = 1
        self.wrapper: dict[str, Any] | None = None  # once the rows are walked: the object around them, emptied of them

    def rows(self) -> Iterator[Any]:
        if self._peek() == "[":
            yield from self._list(depth=1)
            self.wrapper = {"rows": []}
        elif (wrapper := _ROWS_KEY.search(self._text)) and not _SECOND_ROW.search(self._text, 0, wrapper.start()):
            before, self._at = self._text[: wrapper.end()], wrapper.end()
            yield from self._list(depth=2)
            while len(self._text) < LONGEST_ROW and self._read_more():
                pass
            self._text, self._at = f"{before}[]{self._text[self._at :]}", 0
            self._peek()
            self.wrapper = self._value(depth=0)
        else:
            while self._peek():
                yield self._line()
                self._number += 1
        if self._peek():
            raise self._invalid("there is more after the list of rows")

    def _line(self) -> Any:
        try:
            return self._value(depth=0)
        except InputError as fault:
            if isinstance(fault, LimitError) or not self._by_record:
                raise
            self._at = self._text.find("\n", self._at) + 1 or len(self._text)
            return fault

    def _list(self, depth: int) -> Iterator[Any]:
        self._at += 1
        while self._peek() != "]":
            if self._number > 1:
                if self._peek() != ",":
                    raise self._invalid('expecting "," or "]"')
                self._at += 1
                self._peek()
            yield self._value(depth)
            self._number += 1
        self._at += 1

    def _peek(self) -> str:
        """The next character that is not a space; empty at the end of the file."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self, depth: int) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except InputError:
                raise
            except (ValueError, RecursionError) as error:
                if isinstance(error, RecursionError):
                    self._check_nesting(len(self._text), depth)
                    raise LimitError("The JSON is nested too deeply to read.") from None
                # The block may simply have ended inside the row.
                stop = getattr(error, "pos", self._at)
                if self._text.find("\n", stop) >= 0 or stop - self._at > LONGEST_ROW or not self._read_more():
                    self._check_nesting(stop, depth)
                    raise self._invalid(getattr(error, "msg", "a number is too long").lower()) from None
            else:
                brackets = self._text.count("[", self._at, end) + self._text.count("{", self._at, end)
                if depth + brackets > self._limits.max_json_depth:
                    self._check_nesting(end, depth)
                self._at = end
                return value

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        row = dict(pairs)
        if len(row) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise _given_twice(key, self._number)
        return row

    def _check_nesting(self, end: int, depth: int) -> None:
        check_nesting(self._text[self._at : end].encode(errors="replace"), self._limits, already=depth)

    def _read_more(self) -> bool:
        block = read_lines(self._file, _BLOCK_CHARACTERS, longest=0)
        if block:
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _invalid(self, cause: str) -> InputError:
        return InputError(f"The JSON is not valid at row {self._number}: {cause}. {_SHAPE}", row=self._number)
