"""Erase patient values. The events stay, so the chain still verifies. Repeating an erasure finishes it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from glasstree.errors import InputError
from glasstree_service import clock, erasure_list
from glasstree_service.access import OPERATOR, Caller, Permission
from glasstree_service.context import Service
from glasstree_service.erasure_list import Erasure
from glasstree_service.errors import Conflict, NotFound
from glasstree_service.events import Act, Event, Kind
from glasstree_service.records import DELETED, ERASED, REMOVALS, REMOVED, ModelRecord, Prediction
from glasstree_service.store import (
    Connection,
    evaluations,
    events,
    files,
    jobs,
    models,
    outcomes,
    phrasebooks,
    predictions,
    summaries,
)
from glasstree_service.store.events import Search
from glasstree_service.store.jobs import Job
from glasstree_service.usecases import summarising
from glasstree_service.usecases.files import finish_erasing
from glasstree_service.usecases.lookup import record_in
from glasstree_service.usecases.permissions import authorize, refusal
from glasstree_service.usecases.predicting import checked_reference
from glasstree_service.usecases.reviewing import for_the_log

_READ_THE_TRAINING_TABLE = ("replay", "comparison", "contest", "plot", "trial")


class ModelErasure(NamedTuple):
    predictions: int  # how many this request erased
    related: list[str]  # the ids of other models that may hold the same values, and are still here


def erase_prediction(service: Service, caller: Caller, prediction_id: str) -> None:
    authorize(service, caller, Permission.ERASE)
    with service.store.writing() as db:
        prediction = predictions.find(db, prediction_id)
        if prediction is None:
            raise NotFound("There is no prediction with this id.")
        erasure_list.add(service.settings.home, _erase(service, db, caller, [prediction]))
    finish_erasing(service)


def under_reference(service: Service, caller: Caller, reference: str) -> list[Event]:
    """The events of the predictions that `erase_reference` would erase, newest first."""
    authorize(service, caller, Permission.ERASE)
    with service.store.glancing() as db:
        return events.search(db, _recorded_under(reference), None, None)


def erase_reference(service: Service, caller: Caller, reference: str) -> int:
    """Gives the number of predictions that were recorded under it."""
    authorize(service, caller, Permission.ERASE)
    erased = _erase_all(service, caller, _recorded_under(reference), listed=True)
    with service.store.writing() as db:
        jobs.erase_problems(db)
    finish_erasing(service)
    return erased


def erase_table(service: Service, caller: Caller, model: str) -> None:
    """From each model that shares it through edits. They keep their rules and reports, and cannot be replayed."""
    authorize(service, caller, Permission.ERASE)
    with service.store.writing() as db:
        erasure_list.add(service.settings.home, _erase_table(db, caller, record_in(db, model)))
    finish_erasing(service)


def delete_draft(service: Service, caller: Caller, model: str) -> None:
    """With its table, evaluations and predictions. A builder may delete their own draft if it made no prediction."""
    authorize(service, caller, Permission.TRAIN)
    with service.store.writing() as db:
        record = models.find(db, model) or record_in(db, model)
        if record.status not in ("draft", DELETED):
            raise Conflict(
                f"{record.title} is {record.status}. Only a draft can be deleted; an admin can erase a retired model."
            )
        is_own_and_unused = record.key_id == caller.key_id and not events.search(db, _made_by(record.id), None, 1)
        is_allowed = is_own_and_unused or caller.may(Permission.ERASE)
        if is_allowed and record.status == "draft":
            erasure_list.add(service.settings.home, [_remove(db, caller, record, Kind.MODEL_DELETED)])
    if not is_allowed:
        why = "Only an admin deletes a draft that another key made, or that has recorded predictions."
        raise refusal(service, caller, why, model_id=record.id)
    _finish_removing(service, caller, record.id)


def erase_model(service: Service, caller: Caller, model: str, reason: str) -> ModelErasure:
    """A retired model, whole. Its predictions go too, since their explanations quote its rules and categories."""
    authorize(service, caller, Permission.ERASE)
    if not (reason := for_the_log(reason, "reason")):
        raise InputError("Say in `reason` why the model is erased. It stays in the log, so name no patient.")
    with service.store.writing() as db:
        record = models.find(db, model)
        if record is None or record.status != ERASED:
            record = record_in(db, model)
            if record.status != "retired":
                first = "Delete it instead" if record.status == "draft" else "Retire it first"
                raise Conflict(f"{record.title} is not retired, so it cannot be erased. {first}.")
            erasure_list.add(service.settings.home, [_remove(db, caller, record, Kind.MODEL_ERASED, reason)])
        erasures = events.about(db, [record.id], [Kind.MODEL_ERASED])
        related = [its_id for event in erasures for its_id in event.details["related"]]
        related = [its_id for its_id in related if models.status(db, its_id) not in REMOVED]
    return ModelErasure(_finish_removing(service, caller, record.id), related)


def finish_interrupted_removals(service: Service) -> None:
    """A model is marked as removed before its predictions go. Erase any that are left, in its remover's name."""
    with service.store.glancing() as db:
        unfinished = [model_id for model_id in models.removed_ids(db) if predictions.any_unerased(db, model_id)]
        removals = events.about(db, unfinished, REMOVALS)
    for removal in removals:
        _finish_removing(service, Caller(removal.key_id, removal.actor, "admin"), str(removal.subject))


def erase_again(service: Service, listed: Collection[Erasure]) -> None:
    """In a backup that is being restored. A caller may give an id again, so what is newer than its erasure stays."""
    with service.store.writing() as db:
        for kind, subject, at in sorted(each for each in listed if each.kind in (*REMOVALS, Kind.TABLE_ERASED)):
            record = models.find(db, subject)
            if record and record.status not in REMOVED and record.created_at <= at:
                if kind == Kind.TABLE_ERASED:
                    _erase_table(db, OPERATOR, record)
                elif kind == Kind.MODEL_ERASED or record.status == "draft":  # a deletion that failed is listed too
                    _remove(db, OPERATOR, record, Kind(kind), "It was erased after this backup was made.")
    erased_at = {subject: at for kind, subject, at in sorted(listed) if kind == Kind.PREDICTION_ERASED}
    ids, at_once = list(erased_at), service.chunk_sizes.erasure
    for start in range(0, len(ids), at_once):
        with service.store.writing() as db:
            found = predictions.find_all(db, ids[start : start + at_once])
            if _erase(service, db, OPERATOR, [each for each in found if each.event.at <= erased_at[each.id]]):
                jobs.erase_problems(db)
    finish_interrupted_removals(service)
    finish_erasing(service)


def related_models(service: Service, caller: Caller, record: ModelRecord) -> list[ModelRecord]:
    """Those that would still hold its values once it was erased."""
    authorize(service, caller, Permission.ERASE)
    with service.store.glancing() as db:
        return _related(db, record)


def _related(db: Connection, record: ModelRecord) -> list[ModelRecord]:
    def sources(model: ModelRecord) -> set[str]:
        table = model.about["table"]
        family = {model.fingerprint, model.id, *model.about.get("ancestors", ())}
        return family | {table["sha256"]} if table else family

    others = (each for each in models.newest(db, None, None, None, None) if each.id != record.id)
    return [other for other in others if sources(other) & sources(record)]


def _recorded_under(reference: str) -> Search:
    if (checked := checked_reference(reference)) is None:
        raise InputError("Give the `reference` whose predictions are to be erased.")
    return Search(kinds=[Kind.PREDICTION_RECORDED], reference=checked)


def _made_by(model_id: str) -> Search:
    return Search(kinds=[Kind.PREDICTION_RECORDED], model_id=model_id)


def _finish_removing(service: Service, caller: Caller, model_id: str) -> int:
    """It can make no more predictions now, so they can go a few at a time without holding up other writers."""
    service.open_models.forget(model_id)
    service.alarms.pop(model_id, None)
    erased = _erase_all(service, caller, _made_by(model_id), listed=False)  # the model's own line covers them
    finish_erasing(service)
    return erased


def _erase_table(db: Connection, caller: Caller, record: ModelRecord) -> list[Event]:
    if record.table_id is None:
        return []
    holders = models.holding(db, record.table_id)
    for its_id in holders:
        models.drop_table(db, its_id)
        _erase_jobs(db, [job for job in jobs.about_model(db, its_id) if job.kind in _READ_THE_TRAINING_TABLE])
    files.move(db, record.table_id, "kept", "erased")
    return events.append_all(db, [Act(caller, Kind.TABLE_ERASED, its_id, its_id) for its_id in holders])


def _remove(db: Connection, caller: Caller, record: ModelRecord, kind: Kind, reason: str = "") -> Event:
    """A table goes with the last of the models that share it."""
    details = record.identity
    if kind == Kind.MODEL_ERASED:
        details |= {"reason": reason, "related": [each.id for each in _related(db, record)]}
    is_last = record.table_id and models.holding(db, record.table_id) == [record.id]
    owned = [
        record.file_id,
        record.table_id if is_last else None,
        *(each.file_id for each in evaluations.newest(db, record.id)),
    ]
    evaluations.delete_all(db, record.id)
    summaries.delete_all(db, record.id)
    phrasebooks.blank(db, record.id)
    models.blank(db, record.id, REMOVALS[kind])
    for file_id in filter(None, owned):
        files.move(db, file_id, "kept", "erased")
    _erase_jobs(db, jobs.about_model(db, record.id))
    return events.append(db, Act(caller, kind, record.id, record.id, details))


def _erase_jobs(db: Connection, found: Sequence[Job]) -> None:
    """One that is under way is cancelled, or it would store its result after the erasure."""
    for job in found:
        was_under_way = jobs.change(db, job.id, status="cancelled", ended_at=clock.now())
        for file_id in filter(None, [job.table_id, job.order_id] if was_under_way else [job.outcome_id]):
            files.move(db, file_id, "staged", "erased")


def _erase_all(service: Service, caller: Caller, wanted: Search, *, listed: bool) -> int:
    erased, after = 0, None
    while True:
        with service.store.writing() as db:
            found = predictions.search(db, wanted, after, service.chunk_sizes.erasure)
            logged = _erase(service, db, caller, found)
            erasure_list.add(service.settings.home, logged if listed else ())
        erased += len(logged)
        if len(found) < service.chunk_sizes.erasure:
            return erased
        after = found[-1].event.seq


def _erase(service: Service, db: Connection, caller: Caller, found: Sequence[Prediction]) -> list[Event]:
    whole = [prediction for prediction in found if prediction.values]
    logged = events.append_all(db, [Act(caller, Kind.PREDICTION_ERASED, each.model_id, each.id) for each in whole])
    summarising.take_out(service, db, whole)
    _erase_jobs(db, jobs.with_traffic_of(db, {each.model_id for each in whole}))
    seqs = [each.event.seq for each in found]
    predictions.blank(db, seqs)
    outcomes.blank(db, seqs)
    return logged
