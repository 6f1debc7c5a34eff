"""Whether the rows of predictions, outcomes, models and keys are what the chain says. Each check sees one snapshot."""

from collections.abc import Iterator, Mapping, Sequence

from glasstree_service.events import MAKING_KINDS, OUTCOME_KINDS, Event, Head, Kind
from glasstree_service.phrasebook import phrasebook_key
from glasstree_service.records import REMOVALS, Key, ModelRecord, Prediction
from glasstree_service.store import (
    Connection,
    evaluations,
    events,
    keys,
    models,
    orphans,
    outcomes,
    phrasebooks,
    predictions,
)
from glasstree_service.store.references import bucket
from glasstree_service.usecases.reviewing import sign_offs
from glasstree_service.usecases.verifying.chain import Fault


def first_difference(db: Connection, page: Sequence[Event]) -> Fault | None:
    faults = [*_predictions(db, page), *_outcomes(db, page)]
    for event in page:
        if event.kind in _CHECKS and (text := _CHECKS[event.kind](db, event)):
            faults.append(Fault(text, event.seq))
    return min(faults, key=lambda fault: fault.seq or 0, default=None)


def unrecorded(db: Connection, head: Head) -> Fault | None:
    """A row that no event made."""
    if stray := orphans.first_outside(db, 1, head.seq):
        return _stray(*stray)
    if orphan := orphans.first(db):
        what, its_id = orphan
        return Fault(f"The {what} {its_id} has no event: it was inserted, or its event was deleted.")
    return None


def _predictions(db: Connection, page: Sequence[Event]) -> Iterator[Fault]:
    rows = predictions.between(db, page[0].seq, page[-1].seq)
    blank = [event for event in page if event.seq in rows and not any(rows[event.seq][1][:4])]
    for event in _never_erased(db, [each for each in blank if each.kind == Kind.PREDICTION_RECORDED]):
        yield Fault(f"Prediction {event.subject} was blanked, and no event erased it.", event.seq)
    packed_with: dict[tuple[str, str], Event] = {}
    for event in page:
        if event.kind != Kind.PREDICTION_RECORDED:
            continue
        if (row := rows.pop(event.seq, None)) is None:
            yield Fault(f"Prediction {event.subject} is missing from the store.", event.seq)
            continue
        its_bucket, values = row
        if not any(values):
            continue
        if not (Prediction(event, values).is_intact and its_bucket == bucket(values.reference)):
            yield Fault(f"Prediction {event.subject} was altered after it was recorded.", event.seq)
        elif values.phrasebook:
            packed_with.setdefault((str(event.model_id), values.phrasebook), event)
    yield from (_stray("prediction", seq) for seq in rows)
    yield from _phrasebooks(db, packed_with)


def _phrasebooks(db: Connection, packed_with: Mapping[tuple[str, str], Event]) -> Iterator[Fault]:
    for (model_id, key), event in packed_with.items():
        content = phrasebooks.find(db, model_id, key)
        # A model's phrasebooks go with it, a moment before its predictions do.
        if phrasebook_key(content or b"") != key and not events.about(db, [model_id], REMOVALS):
            yield Fault(f"The phrasebook that holds the words of prediction {event.subject} was altered.", event.seq)


def _outcomes(db: Connection, page: Sequence[Event]) -> Iterator[Fault]:
    rows = outcomes.between(db, page[0].seq, page[-1].seq)
    blank, filled = [], []
    for event in page:
        if event.kind not in OUTCOME_KINDS:
            continue
        if (outcome := rows.pop(event.seq, None)) is None:
            yield Fault(f"An outcome of prediction {event.subject} is missing from the store.", event.seq)
        elif not (outcome.salt or outcome.cells):
            blank.append(event)
        elif outcome.is_as_logged(event):
            filled.append(event)
        else:
            yield Fault(f"An outcome of prediction {event.subject} was altered after it was recorded.", event.seq)
    yield from (_stray("outcome", seq) for seq in rows)
    for event in _never_erased(db, blank):
        yield Fault(f"An outcome of prediction {event.subject} was blanked, and no event erased it.", event.seq)
    for event in set(filled) - set(_never_erased(db, filled)):
        yield Fault(f"Prediction {event.subject} was erased, but its outcome is back.", event.seq)


def _never_erased(db: Connection, found: Sequence[Event]) -> list[Event]:
    """Those whose prediction no event has erased."""
    subjects = {str(event.subject) for event in found}
    erased = {event.subject for event in events.about(db, subjects, [Kind.PREDICTION_ERASED])} if found else set()
    return [event for event in found if event.subject not in erased]


def _stray(what: str, seq: int) -> Fault:
    return Fault(f"Stored {what} {seq} has no event: it was inserted, or its event was deleted.", seq)


def _erasure(db: Connection, event: Event) -> str | None:
    prediction = predictions.find(db, str(event.subject))
    return (
        f"Prediction {event.subject} was erased, but its values are back." if prediction and prediction.values else None
    )


def _model(db: Connection, event: Event) -> str | None:
    model_id = str(event.subject)
    record = models.find(db, model_id)
    if record is None:
        return f"Model {model_id} is missing from the store."
    erasures = {each.kind for each in events.about(db, [model_id], [*REMOVALS, Kind.TABLE_ERASED])}
    removal = next((status for kind, status in REMOVALS.items() if kind in erasures), None)
    status = removal or ["draft", *(each.status for each in sign_offs(db, model_id))][-1]
    if record.status != status:
        return f"Model {model_id} is marked {record.status}, but by the log it is {status}."
    if removal and any((record.file_id, record.about_json, record.salt)):
        return f"Model {model_id} was {removal}, but its contents are back."
    if not (_is_as_named if removal else _is_as_made)(record, event):
        return f"The record of model {model_id} was altered."
    if bool(record.table_id) != (not erasures and record.about["table"] is not None):
        return f"The table of model {model_id} was {'put back' if record.table_id else 'removed'} with no event."
    return None


def _key(db: Connection, event: Event) -> str | None:
    key = keys.find(db, str(event.subject))
    if key is None:
        return f"Key {event.subject} is missing from the store."
    revoked_at = next((each.at for each in events.about(db, [key.id], [Kind.KEY_REVOKED])), None)
    if not _is_as_made(key, event) or (key.created_at, key.revoked_at) != (event.at, revoked_at):
        return f"Key {key.id} was altered: its secret, name, role, expiry or revocation is not what the log says."
    return None


def _evaluation(db: Connection, event: Event) -> str | None:
    record = evaluations.find(db, str(event.subject))
    is_removed = events.about(db, [str(event.model_id)], REMOVALS)
    if record is None and not is_removed:
        return f"Evaluation {event.subject} is missing from the store."
    if record and is_removed:
        return f"Evaluation {event.subject} was erased with its model, but is back."
    return None


def _is_as_named(record: ModelRecord, event: Event) -> bool:
    """What is left of a removed model has no salt to be hashed with, but its event states it."""
    logged = (event.seq, event.details.get("name"), event.details.get("version"), event.actor, event.key_id)
    return (record.seq, record.name, record.version, record.created_by, record.key_id) == logged


def _is_as_made(record: ModelRecord | Key, event: Event) -> bool:
    try:
        return (record.seq, record.digest) == (event.seq, event.details.get("digest"))
    except (TypeError, AttributeError):  # SQLite lets an edit put anything in any column
        return False


_CHECKS = {
    **{kind.value: _model for kind in MAKING_KINDS},
    Kind.MODEL_EVALUATED.value: _evaluation,
    Kind.KEY_CREATED.value: _key,
    Kind.PREDICTION_ERASED.value: _erasure,
}
