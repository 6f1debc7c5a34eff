"""Say what became of the patients: by table, by reference, or on a prediction's own page."""

from collections.abc import Mapping
from typing import Any

from flask import Response, request

from glasstree.errors import InputError
from glasstree.model import Model
from glasstree.tables import frame_from_rows
from glasstree.tables.outcome_cells import outcome_columns
from glasstree.tree.schema import Level
from glasstree.wording import level_text
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.usecases import following_up
from glasstree_service.usecases.models import get_model
from glasstree_service.usecases.staging import Reading
from glasstree_service.web.forms import chosen_file, filled
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.routes import Pages

pages = Pages()

_CELL = "cell."


@pages.get("/models/<model>/outcomes", needs=Permission.RECORD_OUTCOMES)
def outcomes_page(service: Service, caller: Caller, model: str) -> Response:
    return _page(service, caller, model)


@pages.post("/models/<model>/outcomes", needs=Permission.RECORD_OUTCOMES, takes_file=True)
def record_outcomes(service: Service, caller: Caller, model: str) -> Response:
    result = following_up.record_table(service, caller, model, chosen_file(), filled(Reading))
    return _page(service, caller, model, of_table=result)


@pages.post("/models/<model>/outcome", needs=Permission.RECORD_OUTCOMES)
def record_by_reference(service: Service, caller: Caller, model: str) -> Response:
    frame = frame_from_rows([{"reference": request.form.get("reference", ""), **_given_cells()}])
    return _page(service, caller, model, of_one=following_up.record_rows(service, caller, model, frame))


@pages.post("/predictions/<prediction_id>/outcomes", needs=Permission.RECORD_OUTCOMES)
def record_outcome(service: Service, caller: Caller, prediction_id: str) -> Response:
    following_up.record_outcome(service, caller, prediction_id, _given_cells())
    return go_to(link("prediction_page", prediction_id=prediction_id))


def outcome_fields(model: Model) -> list[tuple[str, str, list[tuple[str, str]]]]:
    """Each cell's field and label, and its choices where it has any."""
    schema, words = model.tree.schema, model.explainer.words
    return [
        (_CELL + cell, column.title, [(level_text(level), words.label(column.name, level)) for level in column.levels])
        for cell, column in zip(outcome_columns(schema), schema.target.columns, strict=True)
    ]


def outcome_facts(model: Model, outcome: Mapping[str, Level] | None) -> list[tuple[str, str]]:
    """Each cell's label and value."""
    if not outcome:
        return []
    values = {_CELL + cell: level_text(value) for cell, value in outcome.items()}
    return [(label, dict(choices).get(values[name], values[name])) for name, label, choices in outcome_fields(model)]


def _given_cells() -> dict[str, str]:
    cells = {name.removeprefix(_CELL): text.strip() for name, text in request.form.items() if name.startswith(_CELL)}
    if not (cells and all(cells.values())):
        raise InputError("Give the whole outcome first.")
    return cells


def _page(service: Service, caller: Caller, model: str, **results: Any) -> Response:
    stored = get_model(service, caller, model)
    return render(
        "outcomes",
        stored=stored,
        cells=list(outcome_columns(stored.model.tree.schema)),
        outcome_fields=outcome_fields(stored.model),
        why=following_up.WHY_IN_WORDS,
        **results,
    )
