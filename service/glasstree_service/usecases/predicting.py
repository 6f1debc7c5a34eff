"""Explain one row, with or without keeping it, and read what was kept."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, Field

from glasstree.errors import InputError
from glasstree.explaining import Explanation
from glasstree.exporting import Audience
from glasstree.judging.live_use import Cause
from glasstree.model import Model
from glasstree.tables import parse_row
from glasstree.tree.schema import Level
from glasstree_service import clock
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Gone, NotFound, Reused
from glasstree_service.events import SALT_BYTES, Act, Kind
from glasstree_service.ids import new_id
from glasstree_service.paging import PAGE_SIZE, Page, page_of
from glasstree_service.records import NO_RULE, ModelRecord, PatientValues, Prediction
from glasstree_service.store import outcomes, predictions
from glasstree_service.store.events import Search
from glasstree_service.store.predictions import Narrowing
from glasstree_service.store.recording import LogEntry, Overtaken
from glasstree_service.store.tables import storable
from glasstree_service.usecases.answers import altered, answer_json, phrasebook_for, recorded_json
from glasstree_service.usecases.lookup import StoredModel, find_record
from glasstree_service.usecases.models import find_view
from glasstree_service.usecases.permissions import authorize, refusal

LONGEST_REFERENCE = 200

_STANDINGS = {"draft": "an unapproved draft", "approved": "approved", "rejected": "rejected", "retired": "retired"}


class PredictionFilter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str | None = Field(default=None, description="A model's id, or a name for its latest approved version.")
    reference: str | None = None
    since: datetime | None = Field(default=None, description="That occurred from this time on. UTC by default.")
    until: datetime | None = Field(default=None, description="That occurred before this time.")
    rule: int | None = Field(default=None, ge=NO_RULE, lt=2**31, description="A rule's number. 0 means no single rule.")


class Refused(NamedTuple):
    """All that is kept of a row that got no answer."""

    day: str
    cause: Cause
    feature: str | None


@dataclass(frozen=True)
class Explained:
    stored: StoredModel
    inputs: Mapping[str, Any]
    answer_json: bytes  # the explanation as it was given
    prediction: Prediction | None = None  # None unless it is recorded
    outcome: Mapping[str, Level] | None = None

    @cached_property
    def answer(self) -> dict[str, Any]:
        answer: dict[str, Any] = orjson.loads(self.answer_json)
        return answer

    @property
    def audience(self) -> Audience:
        """Whom the answer was given to."""
        return "external" if self.answer.get("audience") == "external" else "internal"

    @cached_property
    def explanation(self) -> Explanation:
        """Worked out afresh for the same audience, for drawing and layout. `answer` is the record."""
        return self.stored.model.seen_by(self.audience).explain(self.inputs)

    @property
    def nodes(self) -> list[int]:
        if self.answer["leaf"] is None:
            return list(self.explanation.nodes)
        return [*(step["node"] for step in self.answer["path"]), self.answer["leaf"]]

    @property
    def in_words(self) -> str:
        """The whole of it, unless this release would word a recorded one otherwise: then its recorded paragraph."""
        return str(self.explanation) if answer_json(self.explanation) == self.answer_json else self.answer["text"]

    @property
    def standing(self) -> str:
        record = self.stored.record
        then = self.prediction.model_status if self.prediction else record.status
        since = "" if then == record.status else f" It was {_STANDINGS[then]} when this prediction was recorded."
        return f"{record.title} is {_STANDINGS[record.status]}.{since}"


def explain(service: Service, caller: Caller, model: str, inputs: Mapping[str, Any]) -> Explained:
    """The log says that it was asked for, and keeps nothing of the row or the answer."""
    authorize(service, caller, Permission.EXPLAIN)
    stored = find_view(service, caller, model)
    refuse_if_closed(stored.record, ("retired",))
    explained = Explained(stored, inputs, answer_json(stored.model.explain(inputs)))
    service.log(Act(caller, Kind.EXPLANATION_GIVEN, stored.record.id, details={"status": stored.record.status}))
    return explained


def record_prediction(
    service: Service,
    caller: Caller,
    model: str,
    inputs: Mapping[str, Any],
    reference: str | None = None,
    prediction_id: str | None = None,
    occurred_at: str | None = None,
) -> Explained:
    """On disk when it returns. Given the `prediction_id` of the same request again, it gives the first answer."""
    authorize(service, caller, Permission.PREDICT)
    reference = checked_reference(reference)
    occurred_at = clock.past_time(occurred_at, "`occurred_at`") if occurred_at else None
    while True:
        if prediction_id and (earlier := _find(service, prediction_id)):
            return _repeated(service, caller, earlier, model, inputs, reference, occurred_at)
        stored = find_view(service, caller, model)
        record = stored.record
        refuse_if_closed(record)
        try:
            explanation = stored.model.explain(inputs)
        except InputError as error:
            refused = Refused(clock.day_of(occurred_at or clock.now()), *_cause(stored.model, inputs, error))
            service.log(
                Act(caller, Kind.PREDICTION_REFUSED, record.id, details={"refusals": refusals_json({refused: 1})})
            )
            raise
        answer, phrasebook = answer_json(explanation), phrasebook_for(service, stored)
        values = PatientValues(
            secrets.token_bytes(SALT_BYTES),
            orjson.dumps(reference),
            orjson.dumps(inputs),
            phrasebook.pack(answer),
            explanation.rule.id if explanation.rule else NO_RULE,
            occurred_at,
            phrasebook.key,
        )
        details = {"status": record.status, "digest": values.digest}
        act = Act(caller, Kind.PREDICTION_RECORDED, record.id, prediction_id or new_id(), details)
        try:
            event = service.recorder.submit(LogEntry(act, values, record.status, may_repeat=bool(prediction_id)))
        except Overtaken:
            continue
        return Explained(stored, inputs, answer, Prediction(event, values))


def refusals_json(counts: Mapping[Refused, int]) -> list[dict[str, Any]]:
    return [refused._asdict() | {"rows": rows} for refused, rows in counts.items()]


def get_prediction(service: Service, caller: Caller, prediction_id: str) -> Explained:
    authorize(service, caller, Permission.READ_OWN_PREDICTIONS)
    prediction = _find(service, prediction_id)
    if prediction is None:
        raise NotFound("There is no prediction with this id.")
    about = {"model_id": prediction.model_id, "subject": prediction.id}
    if prediction.event.key_id != caller.key_id and not caller.may(Permission.READ_PREDICTIONS):
        raise refusal(service, caller, "This key may read only the predictions that it recorded.", **about)
    if prediction.values is None:
        raise Gone("This prediction was erased. The log still shows that it was made.")
    with service.store.glancing() as db:
        outcome, its_event = outcomes.latest(db, [prediction.event.seq]).get(prediction.event.seq, (None, None))
    if not prediction.is_intact or (outcome and not outcome.is_as_logged(its_event)):
        raise altered()
    stored, answer = find_view(service, caller, prediction.model_id), recorded_json(service, prediction)
    service.log(Act(caller, Kind.PREDICTION_READ, prediction.model_id, prediction.id))
    recorded = Explained(
        stored, prediction.inputs, answer, prediction, orjson.loads(outcome.cells) if outcome else None
    )
    if prediction.is_in_batch:
        # A batch gives each row its answer and a paragraph. The rest of the explanation is worked out now.
        whole = orjson.loads(answer_json(recorded.explanation)) | recorded.answer
        recorded = replace(recorded, answer_json=orjson.dumps(whole))
    if stored.model.tree.is_external and recorded.audience == "internal":
        # 0.1.0 gave clients the whole explanation. The record stays as it is, for reviewers.
        return replace(recorded, answer_json=answer_json(recorded.explanation))
    return recorded


def list_predictions(
    service: Service, caller: Caller, *, after: int | None = None, limit: int = PAGE_SIZE, **filters: Any
) -> Page[Prediction]:
    """Show only who, when and under what reference: the inputs and the answer are for `get_prediction` to log."""
    authorize(service, caller, Permission.READ_OWN_PREDICTIONS)
    search, narrowing = search_for(service, caller, PredictionFilter(**filters))
    with service.store.glancing() as db:
        page = page_of(predictions.search(db, search, after, limit + 1, narrowing), limit, lambda each: each.event.seq)
    if page.items:
        service.log(Act(caller, Kind.PREDICTIONS_LISTED, search.model_id, details={"predictions": len(page.items)}))
    return page


def search_for(service: Service, caller: Caller, wanted: PredictionFilter) -> tuple[Search, Narrowing]:
    """Among the predictions that the caller may read."""
    model_id = None if wanted.model is None else find_record(service, wanted.model).id
    own: dict[str, Any] = (
        {} if caller.may(Permission.READ_PREDICTIONS) else {"actors": [caller.name], "key_id": caller.key_id}
    )
    reference = wanted.reference and wanted.reference.strip()
    since, until = (clock.stamp(moment) if moment else None for moment in (wanted.since, wanted.until))
    search = Search(kinds=[Kind.PREDICTION_RECORDED], model_id=model_id, reference=reference, **own)
    return search, Narrowing(since, until, wanted.rule)


def refuse_if_closed(record: ModelRecord, closed: tuple[str, ...] = ("rejected", "retired")) -> None:
    if record.status in closed:
        raise Conflict(f"{record.title} is {record.status}, so it makes no new predictions.")


def checked_reference(reference: str | None) -> str | None:
    """Outer spaces are dropped, so that an erasure by reference misses no padded copy."""
    reference = storable((reference or "").strip())
    if len(reference) > LONGEST_REFERENCE:
        raise InputError(f"`reference` is over the limit of {LONGEST_REFERENCE} characters.")
    return reference or None


def _cause(model: Model, inputs: Mapping[str, Any], error: InputError) -> tuple[Cause, str | None]:
    """A column is named only if it is the model's, since any other name is the caller's own text."""
    schema = model.tree.schema
    feature = error.column if error.column in schema.positions else None
    try:
        row = parse_row(schema, inputs)
    except InputError:
        return "unreadable", feature
    if feature is None or feature not in row:
        return "not_given", feature
    return "missing" if row[feature] is None else "unseen", feature


def _find(service: Service, prediction_id: str) -> Prediction | None:
    with service.store.glancing() as db:
        return predictions.find(db, prediction_id)


def _repeated(
    service: Service,
    caller: Caller,
    earlier: Prediction,
    model: str,
    inputs: Mapping[str, Any],
    reference: str | None,
    occurred_at: str | None,
) -> Explained:
    explained = get_prediction(service, caller, earlier.id)
    record, first = explained.stored.record, (explained.inputs, earlier.reference, earlier.occurred_at)
    if model not in (record.id, record.name) or first != (inputs, reference, occurred_at or earlier.event.at):
        raise Reused
    return explained
