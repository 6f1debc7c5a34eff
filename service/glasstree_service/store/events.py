"""The audit log. Events are only ever added."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, literal, select, tuple_

from glasstree_service import clock
from glasstree_service.events import MAKING_KINDS, Act, Event, Head, Kind
from glasstree_service.store.prepared import Insertion, Prepared
from glasstree_service.store.references import under_reference
from glasstree_service.store.tables import audit_events, storable

_log = audit_events.c
_HEAD = Prepared(select(_log.seq, _log.at, _log.hash).where(_log.seq == select(func.max(_log.seq)).scalar_subquery()))
_INSERT = Insertion(audit_events)


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    model_id: str | None = None
    actors: Collection[str] = ()
    key_id: str | None = None
    kinds: Collection[Kind] = ()
    subject: str | None = None
    reference: str | None = None
    since: str | None = None  # included
    until: str | None = None  # not included

    def __post_init__(self) -> None:
        """Refuse now what would otherwise break off a streamed answer."""
        for text in filter(None, (self.model_id, *self.actors, self.subject, self.reference)):
            storable(text)


def head(db: Connection) -> Head:
    return Head(*next(iter(_HEAD.rows(db)), ()))


def append(db: Connection, act: Act) -> Event:
    """Call it inside the write transaction that makes the change."""
    return append_all(db, [act])[0]


def append_all(db: Connection, acts: Sequence[Act], at: str | None = None) -> list[Event]:
    last, at = head(db), at or clock.now()
    events: list[Event] = []
    for act in acts:
        events.append(Event.following(last, act, at))
        last = events[-1].head
    _INSERT.add(db, events)
    return events


def numbered(db: Connection, seqs: Collection[int]) -> dict[int, Event]:
    return {event.seq: event for event in _fetch(db, select(audit_events).where(_log.seq.in_(seqs)))}


def seq_after(db: Connection, model_id: str, kind: Kind, count: int) -> int:
    """Of the event that follows a model's first `count` of a kind. With none yet, the log's next number."""
    return db.scalar(nth_of(literal(model_id), kind, count)) or head(db).seq + 1


def nth_of(model_id: ColumnElement[str], kind: Kind, place: int) -> Select[int]:
    """The number of one of a model's events of a kind, from 0, or with -1 of the last. Null where there is none."""
    # Asked for equal values, PostgreSQL may walk the whole log by number. Only `events_by_model` gives this order.
    key, wanted = tuple_(_log.model_id, _log.kind), tuple_(model_id, literal(kind.value))
    order = _log.model_id, _log.kind, _log.seq
    query = select(case((key == wanted, _log.seq))).limit(1)
    if place < 0:
        return query.where(key <= wanted).order_by(*(column.desc() for column in order))
    return query.where(key >= wanted).order_by(*order).offset(place)


def following(db: Connection, seq: int | None, limit: int) -> list[Event]:
    """Every row in order, whatever it holds; from the very first where `seq` is None."""
    query = select(audit_events) if seq is None else select(audit_events).where(_log.seq > seq)
    return _fetch(db, query.order_by(_log.seq).limit(limit))


def about(db: Connection, subjects: Collection[str], kinds: Collection[Kind]) -> list[Event]:
    query = select(audit_events).where(_log.subject.in_(subjects), _log.kind.in_(list(kinds)))
    return sorted(_fetch(db, query), key=lambda event: event.seq)


def makers(db: Connection, fingerprint: str) -> set[str]:
    """Who has ever made a tree, or one that it was edited from. The log knows this of models that are gone, too."""
    names, waiting, seen = set(), {fingerprint}, set()
    while waiting:
        seen.add(wanted := waiting.pop())
        found = _fetch(db, select(audit_events).where(_log.kind.in_(MAKING_KINDS), _log.details.contains(wanted)))
        for event in found:
            if event.details["fingerprint"] == wanted:
                names.add(event.actor)
                waiting |= set(event.details.get("edited_from", ())) - seen
    return names


def search(
    db: Connection,
    wanted: Search,
    after: int | None,
    limit: int | None,
    *more: ColumnElement[bool],
    newest_first: bool = True,
) -> list[Event]:
    page = select(_log.seq).where(*_conditions(db, wanted), *more)
    if after is not None:
        page = page.where(_log.seq < after if newest_first else _log.seq > after)
    order = _log.seq.desc() if newest_first else _log.seq.asc()
    return _fetch(db, select(audit_events).where(_log.seq.in_(page.order_by(order).limit(limit))).order_by(order))


def _conditions(db: Connection, wanted: Search) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if wanted.subject is not None:
        conditions.append(_log.subject == wanted.subject)
    if wanted.reference is not None:
        conditions.append(_log.subject.in_(_subjects_under(db, wanted.reference)))
    # A subject has few events. SQLite cannot know that, so the other columns are hidden from its choice of index.
    column = _unindexed if conditions else _log.__getitem__
    equal = {"model_id": wanted.model_id, "key_id": wanted.key_id}
    if wanted.kinds:
        conditions.append(column("kind").in_(wanted.kinds))
    elif not conditions and (wanted.actors or any(equal.values())):
        # Each index holds the kind before the number. Naming every kind lets it read only the end of each run.
        conditions.append(_log.kind.in_(list(Kind)))
    conditions += [column(name) == value for name, value in equal.items() if value is not None]
    if wanted.actors:
        conditions.append(column("actor").in_(wanted.actors))
    # Times never run backwards, so a span of time is a span of numbers.
    if wanted.since is not None:
        conditions.append(_log.seq >= _first_from(db, wanted.since))
    if wanted.until is not None:
        conditions.append(_log.seq < _first_from(db, wanted.until))
    return conditions


def _unindexed(name: str) -> ColumnElement[str]:
    return _log[name].concat("")


def _subjects_under(db: Connection, reference: str) -> Select[Any]:
    recorded = audit_events.alias()
    return select(recorded.c.subject).where(recorded.c.seq.in_(under_reference(db, reference)))


def _first_from(db: Connection, at: str) -> int:
    first: int | None = db.scalar(select(_log.seq).where(_log.at >= at).order_by(_log.at, _log.seq).limit(1))
    return first or head(db).seq + 1


def _fetch(db: Connection, query: Select[*tuple[Any, ...]]) -> list[Event]:
    return list(map(Event._make, db.execute(query).all()))
