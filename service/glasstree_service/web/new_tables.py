"""Use a model on another table: predict each row, or judge the model by the table's own answers."""

from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile

from flask import Response, request

from glasstree.drawing import evaluation_plots
from glasstree.judging import evaluation_findings, evaluation_summary
from glasstree.wording import counted
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.api.parsing import PageQuery
from glasstree_service.api.responses import attachment
from glasstree_service.context import Service
from glasstree_service.usecases import batches, evaluating
from glasstree_service.usecases.batches import Batching
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.models import get_model
from glasstree_service.usecases.staging import Reading, stage_table
from glasstree_service.web.forms import checked, chosen_file, filled, paragraph, separated
from glasstree_service.web.large_trees import tables_of
from glasstree_service.web.progress import WAIT_SECONDS, follow
from glasstree_service.web.rendering import go_to, link, render, with_notice
from glasstree_service.web.repeats import job_id, result_id
from glasstree_service.web.routes import Pages

pages = Pages()


@pages.get("/models/<model>/batches", needs=Permission.PREDICT)
def batch_page(service: Service, caller: Caller, model: str) -> Response:
    return render("batch", stored=get_model(service, caller, model))


@pages.post("/models/<model>/batches", needs=Permission.PREDICT, takes_file=True)
def predict_batch(service: Service, caller: Caller, model: str) -> Response:
    """The counts go in a header, so the whole answer is written first, to a file with no name."""
    order = filled(Batching)
    batch_id = result_id(caller) if order.reference else None
    answer = batches.predict_batch(service, caller, model, chosen_file(), order, batch_id, mark_draft=True)
    with ExitStack() as until_sent:
        file = until_sent.enter_context(TemporaryFile(dir=service.settings.home))
        file.writelines(answer.csv)
        file.seek(0)
        response = attachment(iter(partial(file.read, 1 << 20), b""), "text/csv", answer.file_name)
        response.call_on_close(until_sent.pop_all().close)
    rows, problems = answer.batch.rows, answer.batch.problems
    outcome = f"{problems:,} with no prediction: the column “problem” says why" if problems else "none with a problem"
    recorded = f" Recorded {counted(rows - problems, 'prediction')}." if order.reference else ""
    return with_notice(response, f"Saved {answer.file_name}: {counted(rows, 'row')}, {outcome}.{recorded}")


@pages.get("/models/<model>/evaluations", needs=Permission.READ_MODELS)
def evaluations_page(service: Service, caller: Caller, model: str) -> Response:
    stored = inspect_model(service, caller, model)
    kept = evaluating.list_evaluations(service, caller, stored.record.id, **dict(filled(PageQuery, request.args)))
    tree, report = stored.model.tree, stored.model.report
    findings = {record.id: evaluation_findings(tree, evaluation, report) for record, evaluation, _ in kept.items}
    return render("evaluations", stored=stored, evaluations=kept, findings=findings)


@pages.post("/models/<model>/evaluations", needs=Permission.EVALUATE, takes_file=True)
def evaluate(service: Service, caller: Caller, model: str) -> Response:
    model_id, file = inspect_model(service, caller, model).record.id, chosen_file()
    given = {"name": request.form.get("name") or None, "subgroups": separated(request.form.get("subgroups", ""), ",")}
    options = checked(evaluating.EvaluationOptions, dict(filled(Reading)) | given)
    jobs.refuse_if_full(service)
    order_id, table_id = job_id(service, caller), stage_table(service, caller, file).id
    order = evaluating.Evaluating(id=order_id, model_id=model_id, table_id=table_id, **dict(options))
    return follow(service, jobs.submit(service, caller, order, wait=WAIT_SECONDS))


@pages.get("/models/<model>/evaluations/<evaluation_id>", needs=Permission.READ_MODELS)
def evaluation_page(service: Service, caller: Caller, model: str, evaluation_id: str) -> Response:
    stored = inspect_model(service, caller, model)
    kept, evaluation, withdrawal = evaluating.get_evaluation(service, caller, stored.record.id, evaluation_id)
    tree = stored.model.tree
    plots, findings = evaluation_plots(tree, evaluation), evaluation_findings(tree, evaluation, stored.model.report)
    return render(
        "evaluation",
        stored=stored,
        kept=kept,
        withdrawal=withdrawal,
        may_withdraw=evaluating.may_withdraw(caller, kept),
        evaluation=evaluation,
        tables=tables_of(tree),
        plots=plots,
        findings=findings,
        summary=evaluation_summary(tree, evaluation, findings),
    )


@pages.post("/models/<model>/evaluations/<evaluation_id>/withdrawal", needs=Permission.EVALUATE)
def withdraw_evaluation(service: Service, caller: Caller, model: str, evaluation_id: str) -> Response:
    evaluating.withdraw_evaluation(service, caller, model, evaluation_id, paragraph("reason"))
    return go_to(link("evaluation_page", model=model, evaluation_id=evaluation_id))
