"""Routes for the audit log."""

from typing import Annotated, Literal

from flask import Response
from pydantic import Field
from typing_extensions import TypedDict

from glasstree_service.access import Caller, Permission
from glasstree_service.api.parsing import PageQuery, StrictInput
from glasstree_service.api.responses import JSON, Ok, PageJson, attachment, listed
from glasstree_service.api.routes import Routes
from glasstree_service.checkpoints import Checkpoint
from glasstree_service.context import Service
from glasstree_service.events import Event, EventJson
from glasstree_service.usecases import auditing
from glasstree_service.usecases.auditing import EXPORT_TYPES, EventFilter
from glasstree_service.usecases.verifying import StoreVerification, verify

routes = Routes("Audit")


class EventListQuery(PageQuery, EventFilter):
    pass


class SignerQuery(StrictInput):
    public_key: str | None = Field(None, description="The signer, if the signing key has changed since.")


class VerificationJson(TypedDict):
    intact: bool
    events: Annotated[int, Field(description="How many were found in order.")]
    hash: Annotated[str, Field(description="Of the last of those.")]
    problem: Annotated[str | None, Field(description="The first thing that is wrong.")]
    seq: Annotated[int | None, Field(description="The event that the problem concerns.")]


class SigningKeyJson(TypedDict):
    public_key: str


@routes.get("/audit/events", needs=Permission.AUDIT)
def list_events(service: Service, caller: Caller, query: EventListQuery) -> Ok[PageJson[EventJson]]:
    """A page of the log, newest first."""
    return listed(auditing.list_events(service, caller, query, after=query.after, limit=query.limit), Event.to_json)


@routes.get("/audit/events.csv", needs=Permission.AUDIT, format="csv", file=EXPORT_TYPES["csv"])
@routes.get("/audit/events.jsonl", needs=Permission.AUDIT, format="jsonl", file=EXPORT_TYPES["jsonl"])
def export_events(service: Service, caller: Caller, format: Literal["jsonl", "csv"], query: EventFilter) -> Response:
    """Every event that matches, oldest first, streamed."""
    return attachment(
        auditing.export_events(service, caller, query, format), EXPORT_TYPES[format], f"audit-events.{format}"
    )


@routes.get("/audit/checkpoint", needs=Permission.AUDIT, file=Checkpoint)
def make_checkpoint(service: Service, caller: Caller) -> Response:
    """A signed checkpoint of the log as it is now. Keep it where the service's operators cannot change it."""
    checkpoint = auditing.make_checkpoint(service, caller)
    return attachment(checkpoint.model_dump_json(indent=2).encode(), JSON, f"checkpoint-{checkpoint.seq}.json")


@routes.get("/audit/verification", needs=Permission.AUDIT)
def verify_log(service: Service, caller: Caller) -> Ok[VerificationJson]:
    """Check the chain, and the stored models, tables, predictions and keys against it."""
    return _verdict(verify(service, caller))


@routes.post("/audit/verification", needs=Permission.AUDIT)
def verify_against_checkpoint(
    service: Service, caller: Caller, query: SignerQuery, body: Checkpoint
) -> Ok[VerificationJson]:
    """The same, and against a checkpoint, which also shows a log that was cut short or rewritten."""
    return _verdict(verify(service, caller, body, public_key=query.public_key))


@routes.get("/signing-key", needs=Permission.LIST_MODELS)
def get_signing_key(service: Service, caller: Caller) -> Ok[SigningKeyJson]:
    """The public key with which packs and checkpoints are checked."""
    return Ok({"public_key": service.signer.public_key})


def _verdict(verification: StoreVerification) -> Ok[VerificationJson]:
    return Ok(
        {
            "intact": verification.intact,
            "events": verification.events,
            "hash": verification.head.hash,
            "problem": verification.problem,
            "seq": verification.fault.seq if verification.fault else None,
        }
    )
