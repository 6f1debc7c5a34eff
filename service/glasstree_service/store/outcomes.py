"""What became of the patients. Each outcome is an event and a row. A correction is another of each."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select, update

from glasstree_service.events import Event
from glasstree_service.records import Outcome
from glasstree_service.store import events, rewriting
from glasstree_service.store.prepared import Insertion
from glasstree_service.store.tables import outcomes

_INSERT = Insertion(outcomes)


def add_all(db: Connection, added: Sequence[Outcome]) -> None:
    _INSERT.add(db, added)


def histories(db: Connection, prediction_seqs: Collection[int]) -> dict[int, list[Outcome]]:
    """The outcomes of each prediction that has any, oldest first. The last supersedes the others."""
    query = select(outcomes).where(outcomes.c.prediction_seq.in_(prediction_seqs), outcomes.c.salt.is_not(None))
    found = defaultdict(list)
    for outcome in sorted(map(Outcome._make, db.execute(query).all()), key=lambda each: each.seq):
        found[outcome.prediction_seq].append(outcome)
    return dict(found)


def latest(db: Connection, prediction_seqs: Collection[int]) -> dict[int, tuple[Outcome, Event | None]]:
    """The outcome that stands for each prediction that has one, with its event."""
    standing = [history[-1] for history in histories(db, prediction_seqs).values()]
    logged = events.numbered(db, [each.seq for each in standing])
    return {each.prediction_seq: (each, logged.get(each.seq)) for each in standing}


def between(db: Connection, first: int, last: int) -> dict[int, Outcome]:
    """The rows exactly as they are, blanked ones too."""
    query = select(outcomes).where(outcomes.c.seq.between(first, last))
    return {outcome.seq: outcome for outcome in map(Outcome._make, db.execute(query).all())}


def blank(db: Connection, prediction_seqs: Collection[int]) -> None:
    theirs = update(outcomes).where(outcomes.c.prediction_seq.in_(prediction_seqs))
    if db.execute(theirs.values(salt=None, cells=None)).rowcount:
        rewriting.request(db, outcomes)
