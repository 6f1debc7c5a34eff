"""Explain one patient, record the prediction, and open past ones."""

from typing import Any

from flask import Response, request
from werkzeug.datastructures import MultiDict

from glasstree.drawing import contributions_plot, diagram_svg
from glasstree.errors import InputError
from glasstree.explaining.counterfactuals import CUT_SHORT, none_found
from glasstree.explaining.parts import Contributions
from glasstree.tables import parse_row
from glasstree_service.access import Caller, Permission
from glasstree_service.api.parsing import PageQuery
from glasstree_service.api.predictions import export_predictions
from glasstree_service.context import Service
from glasstree_service.usecases import predicting
from glasstree_service.usecases.models import get_model
from glasstree_service.usecases.predicting import Explained, PredictionFilter
from glasstree_service.usecases.replaying import replay_prediction
from glasstree_service.web.forms import filled
from glasstree_service.web.large_trees import MOST_LEAVES_DRAWN
from glasstree_service.web.models import titles_of
from glasstree_service.web.outcomes import outcome_facts, outcome_fields
from glasstree_service.web.patient_form import asked_features, given_values, next_needed
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.repeats import result_id
from glasstree_service.web.routes import Pages

pages = Pages()


@pages.asking("/models/<model>/patient", needs=Permission.EXPLAIN)
def patient_page(service: Service, caller: Caller, model: str) -> Response:
    stored = get_model(service, caller, model)
    tree = stored.model.tree
    form: dict[str, Any] = {"stored": stored, "features": asked_features(tree)}
    if stored.record.status == "retired" and request.method == "GET":
        return render("patient", **form)
    inputs = given_values(tree)
    if needed := next_needed(tree, inputs):
        return render("patient", **form, needed=needed)
    return render("patient", **form | _answer(predicting.explain(service, caller, stored.record.id, inputs)))


@pages.post("/models/<model>/predictions", needs=Permission.PREDICT)
def record_prediction(service: Service, caller: Caller, model: str) -> Response:
    stored = get_model(service, caller, model)
    inputs, reference = given_values(stored.model.tree), request.form.get("reference")
    if needed := next_needed(stored.model.tree, inputs):
        raise InputError(f"Nothing was recorded, as the tree still needs {needed.title}.", column=needed.name)
    recorded = predicting.record_prediction(service, caller, stored.record.id, inputs, reference, result_id(caller))
    prediction = recorded.prediction
    assert prediction
    return go_to(link("prediction_page", prediction_id=prediction.id))


@pages.asking("/predictions", needs=Permission.READ_OWN_PREDICTIONS)
def predictions_page(service: Service, caller: Caller) -> Response:
    fields, wanted = _filters()
    found = predicting.list_predictions(service, caller, **dict(wanted), **dict(filled(PageQuery)))
    titles = titles_of(service, {each.model_id for each in found.items})
    return render("predictions", predictions=found, titles=titles, fields=fields, wanted=wanted)


@pages.post("/predictions.csv", needs=Permission.READ_OWN_PREDICTIONS)
def download_predictions(service: Service, caller: Caller) -> Response:
    return export_predictions(service, caller, _filters()[1])


@pages.get("/predictions/<prediction_id>", needs=Permission.READ_OWN_PREDICTIONS)
def prediction_page(service: Service, caller: Caller, prediction_id: str) -> Response:
    explained = predicting.get_prediction(service, caller, prediction_id)
    model = explained.stored.model
    outcome = outcome_facts(model, explained.outcome)
    return render("prediction", **_answer(explained), outcome=outcome, outcome_fields=outcome_fields(model))


@pages.post("/predictions/<prediction_id>/replay", needs=Permission.AUDIT)
def replay(service: Service, caller: Caller, prediction_id: str) -> Response:
    return render("replay", replay=replay_prediction(service, caller, prediction_id), what="prediction")


def _filters() -> tuple["MultiDict[str, str]", PredictionFilter]:
    """A link may set all but the reference, which names a patient and is only ever posted."""
    fields = MultiDict({name: request.args.get(name, "") for name in ("model", "since", "until", "rule")})
    for name, text in request.form.items():
        fields[name] = text.strip()
    return fields, filled(PredictionFilter, fields)


def _glosses(explained: Explained) -> dict[str, str]:
    """The label of each value that has one, to follow the value as it was given."""
    words = explained.stored.model.explainer.words
    row = parse_row(words.schema, explained.inputs)
    return {name: words.gloss(name, value) for name, value in row.items() if isinstance(value, str | int | float)}


def _answer(explained: Explained) -> dict[str, Any]:
    """All of it comes from the answer as it was given, so that a past one is shown as it was recorded."""
    tree, shares = explained.stored.model.tree, explained.answer["contributions"]
    is_drawn = not tree.is_external and 1 < tree.leaves <= MOST_LEAVES_DRAWN
    return {
        "stored": explained.stored,
        "explained": explained,
        "no_counterfactual": none_found(explained.stored.model.seen_by(explained.audience).explainer.words),
        "glosses": _glosses(explained),
        "cut_short": CUT_SHORT,
        "contributions": contributions_plot(tree, Contributions(**shares)) if shares and tree.leaves > 1 else None,
        "diagram": diagram_svg(tree, path=explained.nodes, titled=False) if is_drawn else None,
    }
