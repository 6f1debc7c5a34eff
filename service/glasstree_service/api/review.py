"""Routes for sign-off and replay."""

from pydantic import Field
from typing_extensions import TypedDict

from glasstree_service.access import Caller, Permission
from glasstree_service.api.jobs import JobJson, result_or_job
from glasstree_service.api.model_json import ModelSummaryJson, summary_json
from glasstree_service.api.parsing import IDEMPOTENCY_KEY, PREFER, StrictInput, repeatable_id
from glasstree_service.api.responses import Accepted, Created, Ok, PageJson, link, listed
from glasstree_service.api.routes import Routes
from glasstree_service.context import Service
from glasstree_service.paging import Page
from glasstree_service.usecases import replaying, reviewing
from glasstree_service.usecases.lookup import find_record
from glasstree_service.usecases.replaying import ReplayJson
from glasstree_service.usecases.reviewing import LoggedSignOff, Verdict

routes = Routes("Review")


class NewSignOff(StrictInput):
    status: Verdict
    comment: str = Field("", description="Needed to approve or reject. It stays in the log, so name no patient.")


class SignOffJson(TypedDict):
    status: Verdict
    by: str
    at: str
    comment: str


@routes.post("/models/<model>/sign-offs", needs=Permission.SIGN_OFF, parameters=[IDEMPOTENCY_KEY])
def sign_off(service: Service, caller: Caller, model: str, body: NewSignOff) -> Created[ModelSummaryJson]:
    """Approve, reject or retire a model. Nobody approves their own."""
    record = reviewing.sign_off(service, caller, model, body.status, body.comment, repeatable_id())
    return Created(summary_json(record), location=link("models", record.id, "sign-offs"))


@routes.get("/models/<model>/sign-offs", needs=Permission.READ_MODELS)
def list_sign_offs(service: Service, caller: Caller, model: str) -> Ok[PageJson[SignOffJson]]:
    """Who approved, rejected or retired a model, oldest first."""
    return listed(Page(reviewing.history(service, caller, model), None), _sign_off_json)


@routes.post("/models/<model>/replays", needs=Permission.AUDIT, parameters=[PREFER])
def replay_training(service: Service, caller: Caller, model: str) -> Ok[ReplayJson] | Accepted[JobJson]:
    """Train, import or edit again from what is stored, and compare the fingerprints. No model is stored."""
    return result_or_job(service, caller, replaying.Replaying(model_id=find_record(service, model).id))


@routes.post("/predictions/<prediction_id>/replays", needs=Permission.AUDIT)
def replay_prediction(service: Service, caller: Caller, prediction_id: str) -> Ok[ReplayJson]:
    """Put the recorded inputs to the model again, and compare the answers."""
    return Ok(replaying.replay_prediction(service, caller, prediction_id).to_json())


def _sign_off_json(signed: LoggedSignOff) -> SignOffJson:
    return {"status": signed.status, "by": signed.by, "at": signed.at, "comment": signed.comment}
