"""Try a successor on a model's recorded predictions."""

from functools import partial
from typing import Any

from flask import Response, request

from glasstree.outcomes import wording_of
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.api.successors import download_changes
from glasstree_service.context import Service
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.lookup import find_record
from glasstree_service.usecases.successors import Traffic, TryingSuccessor, first_changes
from glasstree_service.web.forms import filled
from glasstree_service.web.outcomes import outcome_facts
from glasstree_service.web.rendering import render
from glasstree_service.web.results import result_or_job, shows
from glasstree_service.web.routes import Pages

pages = Pages()

_MOST_LISTED = 200


@pages.get("/models/<model>/successors/<other>", needs=Permission.READ_PREDICTIONS)
def successor_page(service: Service, caller: Caller, model: str, other: str) -> Response:
    first, second, traffic = find_record(service, model), find_record(service, other), filled(Traffic, request.args)
    return result_or_job(service, caller, TryingSuccessor(model_id=first.id, other_model_id=second.id, traffic=traffic))


@shows("successor")
def _show_successor(service: Service, caller: Caller, job: jobs.Job, result: dict[str, Any]) -> Response:
    stored, other = (inspect_model(service, caller, str(each)) for each in (job.model_id, job.other_model_id))
    traffic = {name: result[name] for name in Traffic.model_fields if result[name] is not None}
    return render("successor", stored=stored, other=other, result=result, traffic=traffic)


@pages.get("/models/<model>/successors/<other>/changes", needs=Permission.READ_PREDICTIONS)
def changes_page(service: Service, caller: Caller, model: str, other: str) -> Response:
    stored, successor = (inspect_model(service, caller, each) for each in (model, other))
    changes = first_changes(service, caller, model, other, filled(Traffic, request.args), _MOST_LISTED + 1)
    words = [wording_of(each.model.tree) for each in (stored, successor)]
    facts = partial(outcome_facts, stored.model)
    return render(
        "changes", stored=stored, other=successor, changes=changes, most=_MOST_LISTED, words=words, facts=facts
    )


@pages.get("/models/<model>/successors/<other>/changes.csv", needs=Permission.READ_PREDICTIONS)
def download_changed_answers(service: Service, caller: Caller, model: str, other: str) -> Response:
    return download_changes(service, caller, model, other, filled(Traffic, request.args))
