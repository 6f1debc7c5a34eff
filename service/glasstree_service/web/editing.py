"""Try edits on a tree and see what they do, then save them. A published rule is written the same way, from one leaf.

Each try is a job whose result is the edited model, so a page of tries has an address, and Back undoes one.
"""

from typing import Any

from flask import Response, request
from pydantic import BaseModel, ValidationError

from glasstree.drawing.tabulating import Tables
from glasstree.errors import InputError
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import NotFound
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.revising import Blank, DraftRequest, EditTrial, Revising, Trying, checked_comment
from glasstree_service.web import results
from glasstree_service.web.edit_form import edit_of_form, levels_of
from glasstree_service.web.forms import DAMAGED, filled, paragraph
from glasstree_service.web.large_trees import branch_around
from glasstree_service.web.progress import follow
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.repeats import job_id
from glasstree_service.web.routes import Pages

pages = Pages()


class BlankForm(BaseModel):
    name: str | None = None
    outcome: str
    answers: str = ""


@pages.get("/models/<model>/edits", needs=Permission.READ_MODELS)
def editing_page(service: Service, caller: Caller, model: str) -> Response:
    stored = inspect_model(service, caller, model)
    trial = EditTrial(DraftRequest(model_id=stored.record.id), stored.model, range(len(stored.model.tree.nodes)))
    return _workbench(service, caller, trial)


@pages.get("/trials/<job_id>", needs=Permission.READ_MODELS)
def trial_page(service: Service, caller: Caller, job_id: str) -> Response:
    return _workbench(service, caller, jobs.trial_of(service, caller, job_id))


@results.shows("trial")
def _show_trial(service: Service, caller: Caller, job: jobs.Job, _result: dict[str, Any]) -> Response:
    return go_to(link("trial_page", job_id=job.id))


@pages.post("/trials", needs=Permission.READ_MODELS)
def try_edit(service: Service, caller: Caller) -> Response:
    draft = _draft_of_form()
    edits = draft.edits[:-1] if "undo" in request.form else (*draft.edits, edit_of_form())
    if draft.model_id and not edits:
        return go_to(link("editing_page", model=draft.model_id))
    return _tried(service, caller, Trying(**dict(draft) | {"edits": edits}))


@pages.post("/revisions", needs=Permission.TRAIN)
def save_edits(service: Service, caller: Caller) -> Response:
    comment = checked_comment(paragraph("comment"))
    order = Revising(id=job_id(service, caller), comment=comment, **dict(_draft_of_form()))
    return follow(service, jobs.submit(service, caller, order, wait=results.WAIT_SECONDS))


@pages.get("/write", needs=Permission.TRAIN)
def writing_page(service: Service, caller: Caller) -> Response:
    return render("writing")


@pages.post("/write", needs=Permission.TRAIN)
def start_writing(service: Service, caller: Caller) -> Response:
    given = filled(BlankForm)
    classes = levels_of(given.answers)
    if len(set(classes)) == 1:
        raise InputError("Give two `answers` or more, with commas between, or none if the rule gives a number.")
    blank = Blank(name=given.name, target=given.outcome.strip(), classes=classes, positive=next(iter(classes), None))
    return _tried(service, caller, Trying(blank=blank))


def _tried(service: Service, caller: Caller, order: Trying) -> Response:
    job = jobs.submit(service, caller, order, wait=results.WAIT_SECONDS)
    return go_to(link("trial_page", job_id=job.id)) if job.ended else follow(service, job)


def _draft_of_form() -> DraftRequest:
    try:
        return DraftRequest.model_validate_json(request.form.get("draft", ""))
    except ValidationError:
        raise InputError(DAMAGED) from None


def _workbench(service: Service, caller: Caller, trial: EditTrial) -> Response:
    draft, tree = trial.draft, trial.model.tree
    number = request.args.get("node", _last_edited(trial), type=int)
    if not 0 <= number < len(tree.nodes):
        raise NotFound("This tree has no such node.")
    return render(
        "editing",
        stored=inspect_model(service, caller, draft.model_id) if draft.model_id else None,
        trial=trial,
        tables=Tables(tree),
        node=tree.nodes[number],
        arriving=tree.regions.conditions_at(number),
        branch=branch_around(tree, number),
    )


def _last_edited(trial: EditTrial) -> int:
    last = trial.draft.edits[-1].get("node") if trial.draft.edits else None
    return next((at for at, number in enumerate(trial.numbers) if number == last), 0)
