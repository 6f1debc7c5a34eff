"""Sign a model off."""

from typing import Any

from flask import Response
from pydantic import BaseModel

from glasstree.errors import InputError
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.records import ModelRecord
from glasstree_service.usecases import erasing, reviewing
from glasstree_service.usecases.evaluating import current_findings
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.lookup import find_record
from glasstree_service.usecases.models import list_models
from glasstree_service.usecases.replaying import Replaying, how_to_repeat
from glasstree_service.web.forms import filled, paragraph
from glasstree_service.web.rendering import go_to, link, render, title_of
from glasstree_service.web.repeats import confirm
from glasstree_service.web.results import result_or_job, shows
from glasstree_service.web.routes import Pages

pages = Pages()


class Decision(BaseModel):
    status: reviewing.Verdict
    comment: str = ""


@pages.get("/models/<model>/review", needs=Permission.READ_MODELS)
def review_page(service: Service, caller: Caller, model: str) -> Response:
    stored = inspect_model(service, caller, model)
    record = stored.record
    may_erase = record.status == "retired" and caller.may(Permission.ERASE)
    return render(
        "review",
        stored=stored,
        repeats=how_to_repeat(stored),
        findings=current_findings(service, caller, stored),
        sign_offs=reviewing.history(service, caller, record.id),
        verdicts=reviewing.NEXT[record.status],
        is_own=reviewing.is_own(service, caller, record),
        related=erasing.related_models(service, caller, record) if may_erase else None,
    )


@pages.post("/models/<model>/review", needs=Permission.SIGN_OFF)
def sign_off(service: Service, caller: Caller, model: str) -> Response:
    decision = filled(Decision)
    if decision.status == "retired" and (record := find_record(service, model)).status != "retired":
        if not decision.comment.strip():
            raise InputError("Say in `comment` why the model is retired.")
        confirm(_what_retiring_does(service, caller, record), f"Retire {title_of(record)} for good")
    record = reviewing.sign_off(service, caller, model, decision.status, paragraph("comment"))
    return go_to(link("review_page", model=record.id))


@pages.post("/models/<model>/replay", needs=Permission.AUDIT)
def train_again(service: Service, caller: Caller, model: str) -> Response:
    return result_or_job(service, caller, Replaying(model_id=find_record(service, model).id))


@shows("replay")
def _show_replay(service: Service, caller: Caller, job: jobs.Job, replay: dict[str, Any]) -> Response:
    what = how_to_repeat(inspect_model(service, caller, str(job.model_id)))
    return render("replay", replay=replay, what=what)


def _what_retiring_does(service: Service, caller: Caller, record: ModelRecord) -> str:
    ending = f"{record.title} will make no more predictions, and can never be brought back."
    if record.name is None:
        return ending
    approved = list_models(service, caller, name=record.name, status="approved", limit=2).items
    left = next((each for each in approved if each.id != record.id), None)
    if left is None:
        return f'{ending} No approved version will be left, so programs that ask for "{record.name}" will be refused.'
    when = "still" if left == approved[0] else "then"
    return f'{ending} The name "{record.name}" will {when} mean version {left.version}.'
