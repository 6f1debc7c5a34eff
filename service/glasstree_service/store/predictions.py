"""Recorded predictions: each is an event, and a row of values that can be erased."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, exists, func, or_, select, update

from glasstree_service.events import Event, Kind
from glasstree_service.records import PatientValues, Prediction
from glasstree_service.store import events, rewriting
from glasstree_service.store.prepared import Insertion, Prepared
from glasstree_service.store.references import bucket, under_any
from glasstree_service.store.tables import audit_events, corrected_buckets, predictions, storable, summaries

_MOST_PARAMETERS = 10_000

_INSERT = Insertion(predictions)
_WITH_VALUES = select(audit_events, *predictions.c[PatientValues._fields]).outerjoin(
    predictions, predictions.c.seq == audit_events.c.seq
)
_FIND = Prepared(
    _WITH_VALUES.where(audit_events.c.subject == bindparam("id"), audit_events.c.kind == bindparam("kind"))
)


class Narrowing(NamedTuple):
    """By patient values, which are in no index. So each prediction that is passed over is read."""

    since: str | None = None  # in clinical time, included
    until: str | None = None  # not included
    rule: int | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        row, time = predictions.c, func.coalesce(predictions.c.occurred_at, audit_events.c.at)
        conditions = [time >= self.since] if self.since else []
        conditions += [time < self.until] if self.until else []
        if self.rule is not None:
            # 0.1.0 noted the rule only in the explanation, which `search` reads.
            conditions.append(or_(row.rule == self.rule, and_(row.rule.is_(None), row.salt.is_not(None))))
        its_row = exists().where(row.seq == audit_events.c.seq, *conditions).correlate(audit_events)
        return [its_row] if conditions else []


def add_all(db: Connection, recorded: Sequence[tuple[Event, PatientValues]]) -> None:
    _INSERT.add(db, [(event.seq, bucket(values.reference), *values) for event, values in recorded])


def find(db: Connection, prediction_id: str) -> Prediction | None:
    return next(map(_prediction, _FIND.rows(db, storable(prediction_id), Kind.PREDICTION_RECORDED.value)), None)


def find_all(db: Connection, ids: Collection[str]) -> list[Prediction]:
    return of_events(db, events.about(db, ids, [Kind.PREDICTION_RECORDED]))


def search(
    db: Connection,
    wanted: events.Search,
    after: int | None,
    limit: int,
    narrowing: Narrowing | None = None,
    *,
    newest_first: bool = True,
) -> list[Prediction]:
    """`wanted` must name the kind of event that records a prediction."""
    more, rule = (narrowing.conditions(), narrowing.rule) if narrowing else ([], None)
    found: list[Prediction] = []
    while True:
        page = of_events(db, events.search(db, wanted, after, limit, *more, newest_first=newest_first))
        found += [each for each in page if rule is None or (each.is_intact and each.rule == rule)]
        if len(page) < limit or len(found) >= limit:
            return found[:limit]
        after = page[-1].event.seq


def under_references(db: Connection, references: Collection[str]) -> list[Prediction]:
    seqs = under_any(db, references)
    pages = (seqs[start : start + _MOST_PARAMETERS] for start in range(0, len(seqs), _MOST_PARAMETERS))
    return [
        _prediction(row) for page in pages for row in db.execute(_WITH_VALUES.where(audit_events.c.seq.in_(page))).all()
    ]


def unerased_among(db: Connection, seqs: Collection[int]) -> set[int]:
    return set(
        db.scalars(select(predictions.c.seq).where(predictions.c.seq.in_(seqs), predictions.c.salt.is_not(None)))
    )


def of_events(db: Connection, recorded: Sequence[Event]) -> list[Prediction]:
    query = select(predictions).where(predictions.c.seq.in_([event.seq for event in recorded]))
    values = {row[0]: _values(row[2:]) for row in db.execute(query).all()}
    return [Prediction(event, values.get(event.seq)) for event in recorded]


def _prediction(row: Sequence[Any]) -> Prediction:
    return Prediction(Event._make(row[: len(Event._fields)]), _values(row[len(Event._fields) :]))


def _values(parts: Sequence[Any]) -> PatientValues | None:
    values = PatientValues._make(parts)
    return values if values.is_whole else None


def any_unerased(db: Connection, model_id: str) -> bool:
    recorded = (audit_events.c.model_id == model_id, audit_events.c.kind == Kind.PREDICTION_RECORDED.value)
    query = select(predictions.c.seq).join(audit_events, predictions.c.seq == audit_events.c.seq)
    return db.scalar(query.where(*recorded, predictions.c.salt.is_not(None)).limit(1)) is not None


def between(db: Connection, first: int, last: int) -> dict[int, tuple[int | None, PatientValues]]:
    """The rows exactly as they are, blanked ones too, each with its bucket."""
    bucket_in_force = func.coalesce(corrected_buckets.c.bucket, predictions.c.bucket)
    query = (
        select(predictions.c.seq, bucket_in_force, *predictions.c[PatientValues._fields])
        .outerjoin(corrected_buckets, corrected_buckets.c.seq == predictions.c.seq)
        .where(predictions.c.seq.between(first, last))
    )
    return {seq: (its_bucket, PatientValues(*parts)) for seq, its_bucket, *parts in db.execute(query).all()}


def blank(db: Connection, seqs: Collection[int]) -> None:
    nothing = dict.fromkeys(("bucket", *PatientValues._fields))
    # A row that 0.1.0 blanked has fewer columns, and would grow if it were written again.
    holds_any = or_(*(column.is_not(None) for column in predictions.c[tuple(nothing)]))
    if db.execute(update(predictions).where(predictions.c.seq.in_(seqs), holds_any).values(nothing)).rowcount:
        rewriting.request(db, predictions, summaries)
    db.execute(delete(corrected_buckets).where(corrected_buckets.c.seq.in_(seqs)))
