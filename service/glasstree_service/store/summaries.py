"""Summaries of live use, and how far into the log each model's have got. All of it can be made again from the log."""

from collections.abc import Collection, Mapping
from datetime import date

from sqlalchemy import Connection, bindparam, delete, insert, select

from glasstree_service.store import rewriting
from glasstree_service.store.tables import SUMMARY_PADDING, summaries, summarised

_columns = summaries.c


def summarised_through(db: Connection, model_id: str) -> int:
    """The number of the last event that the model's summaries count."""
    return db.scalar(select(summarised.c.seq).where(summarised.c.model_id == model_id)) or 0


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
