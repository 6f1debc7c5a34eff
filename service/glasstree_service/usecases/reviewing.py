"""Sign-off: a draft is approved or rejected, and is later retired. The record of it is the audit log itself."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from glasstree.errors import InputError
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Reused
from glasstree_service.events import Act, Kind
from glasstree_service.records import ModelRecord, Status
from glasstree_service.store import Connection, events, models
from glasstree_service.store.tables import storable
from glasstree_service.usecases.lookup import record_in
from glasstree_service.usecases.permissions import authorize, refusal

Verdict: TypeAlias = Literal["approved", "rejected", "retired"]

NEXT: dict[Status, tuple[Verdict, ...]] = {
    "draft": ("approved", "rejected", "retired"),
    "approved": ("retired",),
    "rejected": ("retired",),
    "retired": (),
}
LONGEST_COMMENT = 10_000

_KINDS: dict[Verdict, Kind] = {
    "approved": Kind.MODEL_APPROVED,
    "rejected": Kind.MODEL_REJECTED,
    "retired": Kind.MODEL_RETIRED,
}
_VERDICTS = {kind.value: verdict for verdict, kind in _KINDS.items()}


class LoggedSignOff(NamedTuple):
    status: Verdict
    by: str
    at: str
    comment: str


def sign_off(
    service: Service, caller: Caller, model: str, status: Verdict, comment: str, request_id: str | None = None
) -> ModelRecord:
    """A repeat changes nothing. A repeated retirement by name is refused, unless it has its `request_id`."""
    authorize(service, caller, Permission.SIGN_OFF)
    comment = for_the_log(comment, "comment")
    if not comment and status != "retired":
        raise InputError(f"Say in `comment` why the model is {status}.")
    with service.store.writing() as db:
        earlier = _requested(db, model, request_id) if request_id else None
        record = record_in(db, earlier or model)
        said = {(past.status, past.by, past.comment) for past in sign_offs(db, record.id)}
        if (status, caller.name, comment) in said and (earlier or record.status == status):
            return record
        if earlier:
            raise Reused
        if status == "retired" and model != record.id and not request_id:
            _refuse_if_repeated(db, record, caller, comment)
        if status not in NEXT[record.status]:
            raise Conflict(f"{record.title} is already {record.status}, so it cannot be {status} now.")
        if status != "approved" or not _is_own(db, record, caller):
            details = record.identity | {"comment": comment} | ({"request": request_id} if request_id else {})
            events.append(db, Act(caller, _KINDS[status], record.id, record.id, details))
            models.set_status(db, record.id, status)
            return replace(record, status=status)
    why = "Nobody approves their own model, one edited from it, or another with the same fingerprint. Ask a reviewer."
    raise refusal(service, caller, why, model_id=record.id)


def is_own(service: Service, caller: Caller, record: ModelRecord) -> bool:
    with service.store.glancing() as db:
        return _is_own(db, record, caller)


def _is_own(db: Connection, record: ModelRecord, caller: Caller) -> bool:
    """A tree goes by its fingerprint, whoever enters it again. A person goes by name, whichever key they hold."""
    return caller.name.casefold() in {name.casefold() for name in events.makers(db, record.fingerprint)}


def history(service: Service, caller: Caller, model: str) -> list[LoggedSignOff]:
    authorize(service, caller, Permission.READ_MODELS)
    with service.store.glancing() as db:
        return sign_offs(db, record_in(db, model).id)


def sign_offs(db: Connection, model_id: str) -> list[LoggedSignOff]:
    """Oldest first."""
    found = events.about(db, [model_id], _KINDS.values())
    return [LoggedSignOff(_VERDICTS[event.kind], event.actor, event.at, event.details["comment"]) for event in found]


def _requested(db: Connection, model: str, request_id: str) -> str | None:
    """The id of the model that this request has already signed off."""
    versions = [record.id for record in models.newest(db, model, "retired", None, None)]
    signed = events.about(db, [model, *versions], _KINDS.values())
    return next((event.subject for event in signed if event.details.get("request") == request_id), None)


def _refuse_if_repeated(db: Connection, record: ModelRecord, caller: Caller, comment: str) -> None:
    """A name moves to the version before, so a mere retry would retire that one too, for good."""
    for later in models.newest(db, record.name, "retired", None, None):
        last = sign_offs(db, later.id)[-1]
        if later.seq > record.seq and (last.by, last.comment) == (caller.name, comment):
            raise Conflict(
                f"You have already retired {later.title}, and the name now means {record.title}. "
                "To retire that too, give its id."
            )


def for_the_log(text: str, field: str) -> str:
    text = storable(text.strip())
    if len(text) > LONGEST_COMMENT:
        raise InputError(f"`{field}` is over the limit of {LONGEST_COMMENT:,} characters.")
    return text
