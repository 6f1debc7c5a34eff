"""Summaries of live use, and how far into the log each model's have got. All of it can be made again from the log."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, insert, select

from glasstree_service.events import OUTCOME_KINDS, Kind
from glasstree_service.records import REMOVED
from glasstree_service.store import events, rewriting
from glasstree_service.store.tables import SUMMARY_PADDING, models, summaries, summarised

COUNTED = (Kind.PREDICTION_RECORDED, Kind.PREDICTION_REFUSED, *OUTCOME_KINDS)

_columns = summaries.c
_PROGRESS = select(
    models.c.id,
    summarised.c.seq,
    *(events.nth_of(models.c.id, kind, -1).scalar_subquery() for kind in (Kind.PREDICTION_ERASED, *COUNTED)),
).outerjoin(summarised, summarised.c.model_id == models.c.id)


class Progress(NamedTuple):
    """Of one model's summaries, as the numbers of events."""

    through: int = 0  # the last that they count
    last_erasure: int = 0
    last_use: int = 0

    @property
    def is_behind(self) -> bool:
        return self.through < self.last_use

    @property
    def basis(self) -> tuple[int, int]:
        """While this stays the same, so do the summaries and all that has been read for them."""
        return self.through, self.last_erasure


def progress_of_all(db: Connection) -> dict[str, Progress]:
    return _progress(db, _PROGRESS.where(models.c.status.not_in(REMOVED)))


def progress(db: Connection, model_id: str) -> Progress:
    return _progress(db, _PROGRESS.where(models.c.id == model_id)).get(model_id, Progress())


def _progress(db: Connection, query: Select[*tuple[Any, ...]]) -> dict[str, Progress]:
    found = ((model_id, [seq or 0 for seq in seqs]) for model_id, *seqs in db.execute(query))
    return {model_id: Progress(through, erasure, max(uses)) for model_id, (through, erasure, *uses) in found}


def mark_summarised(db: Connection, model_id: str, seq: int) -> None:
    db.execute(delete(summarised).where(summarised.c.model_id == model_id))
    db.execute(insert(summarised).values(model_id=model_id, seq=seq))


def between(db: Connection, model_id: str, span: str, since: date, until: date) -> dict[date, bytes]:
    """By their first day, from `since` and before `until`."""
    within = (_columns.start >= since.isoformat(), _columns.start < until.isoformat())
    query = select(_columns.start, _columns.content).where(
        _columns.model_id == model_id, _columns.span == span, *within
    )
    return {date.fromisoformat(start): content for start, content in db.execute(query)}


def starting(db: Connection, model_id: str, span: str, starts: Collection[date]) -> dict[date, bytes]:
    among = _columns.start.in_([start.isoformat() for start in starts])
    query = select(_columns.start, _columns.content).where(_columns.model_id == model_id, _columns.span == span, among)
    return {date.fromisoformat(start): content for start, content in db.execute(query)}


def replace(db: Connection, model_id: str, contents: Mapping[tuple[str, date], bytes | None]) -> None:
    """By span and first day. None removes a summary."""
    rows = [
        {"model_id": model_id, "span": span, "start": start.isoformat(), "content": content}
        for (span, start), content in contents.items()
    ]
    if rows:
        db.execute(delete(summaries).where(*(key == bindparam(key.name) for key in summaries.primary_key)), rows)
    if filled := [row | {"padding": SUMMARY_PADDING} for row in rows if row["content"]]:
        db.execute(insert(summaries), filled)


def delete_all(db: Connection, model_id: str) -> None:
    db.execute(delete(summarised).where(summarised.c.model_id == model_id))
    if db.execute(delete(summaries).where(summaries.c.model_id == model_id)).rowcount:
        rewriting.request(db, summaries)
