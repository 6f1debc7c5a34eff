"""What was erased or revoked, kept outside the database so that restoring an older backup cannot bring it back.

A line is the `kind`, `subject` and `at` of an event, so an export of the log is such a list too.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson

from glasstree.errors import InputError
from glasstree_service.events import Event, Kind
from glasstree_service.home import ERASURES_FILE, flush_folder

KINDS = (Kind.PREDICTION_ERASED, Kind.TABLE_ERASED, Kind.MODEL_DELETED, Kind.MODEL_ERASED, Kind.KEY_REVOKED)


class Erasure(NamedTuple):
    kind: str
    subject: str
    at: str


def add(home: Path, erasures: Iterable[Event | Erasure]) -> None:
    """Call it in the transaction that erases. The lines are on disk when it returns, even if that then fails."""
    lines = [orjson.dumps({name: getattr(each, name) for name in Erasure._fields}) for each in erasures]
    if lines:
        with open(home / ERASURES_FILE, "ab", opener=partial(os.open, mode=0o600)) as file:
            file.write(b"\n" + b"\n".join(lines))  # a full disk may have cut the last line
            file.flush()
            os.fsync(file.fileno())
        flush_folder(home)


def read(path: Path) -> set[Erasure]:
    """A line that was cut short is passed over: its erasure was never acknowledged."""
    found, has_events = set(), False
    with path.open("rb") as lines:
        for line in lines:
            with suppress(orjson.JSONDecodeError, KeyError, TypeError):
                event = orjson.loads(line)
                erasure = Erasure(*(str(event[name]) for name in Erasure._fields))
                has_events = True
                if erasure.kind in KINDS:
                    found.add(erasure)
    if not has_events and path.name != ERASURES_FILE:
        raise InputError(
            f"{path} is neither a copy of {ERASURES_FILE} nor the log as JSON lines. Nothing was restored."
        )
    return found
