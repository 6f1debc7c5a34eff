"""Erase patient values and retired models, and delete drafts."""

from flask import Response, request

from glasstree.wording import counted, joined
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.events import Event
from glasstree_service.usecases import erasing
from glasstree_service.web.forms import paragraph
from glasstree_service.web.models import titles_of
from glasstree_service.web.rendering import day_of, go_to, link, render
from glasstree_service.web.repeats import confirm
from glasstree_service.web.routes import Pages

pages = Pages()


@pages.get("/erasure", needs=Permission.ERASE)
def erasure_page(service: Service, caller: Caller) -> Response:
    return render("erasure")


@pages.post("/erasure", needs=Permission.ERASE)
def erase_reference(service: Service, caller: Caller) -> Response:
    reference = request.form.get("reference", "")
    # With none left, the erasure still runs, since it finishes one that was interrupted.
    if found := erasing.under_reference(service, caller, reference):
        confirm(_what_would_go(service, reference, found), f"Erase {counted(len(found), 'prediction')} for good")
    return render("erasure", erased=erasing.erase_reference(service, caller, reference))


@pages.post("/predictions/<prediction_id>/erasure", needs=Permission.ERASE)
def erase_prediction(service: Service, caller: Caller, prediction_id: str) -> Response:
    erasing.erase_prediction(service, caller, prediction_id)
    return go_to(link("log_page", subject=prediction_id))


@pages.post("/models/<model>/table/erasure", needs=Permission.ERASE)
def erase_table(service: Service, caller: Caller, model: str) -> Response:
    erasing.erase_table(service, caller, model)
    return go_to(link("review_page", model=model))


@pages.post("/models/<model>/erasure", needs=Permission.ERASE)
def erase_model(service: Service, caller: Caller, model: str) -> Response:
    erasing.erase_model(service, caller, model, paragraph("reason"))
    return go_to(link("log_page", subject=model))


@pages.post("/models/<model>/deletion", needs=Permission.TRAIN)
def delete_draft(service: Service, caller: Caller, model: str) -> Response:
    erasing.delete_draft(service, caller, model)
    return go_to(link("models_page"))


def _what_would_go(service: Service, reference: str, found: list[Event]) -> str:
    days = dict.fromkeys(day_of(event.at) for event in (found[-1], found[0]))
    models = sorted(titles_of(service, {str(event.model_id) for event in found}).values())
    return (
        f"“{reference.strip()}” has {counted(len(found), 'prediction')}, recorded "
        f"{'on' if len(days) == 1 else 'between'} {joined(list(days))} with {joined(models)}. Erasing cannot be undone."
    )
