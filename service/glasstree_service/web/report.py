"""A model's report, the contest at each of its nodes, and its downloads."""

from typing import Any

from flask import Response, request

from glasstree.drawing import report_plots
from glasstree.exporting import DIALECTS, FORMATS
from glasstree.judging import model_summary
from glasstree.judging.rule_figures import judged_cutoffs
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.api.downloads import DiagramQuery, DownloadQuery, SqlDownloadQuery
from glasstree_service.api.responses import attachment
from glasstree_service.context import Service
from glasstree_service.usecases import downloads
from glasstree_service.usecases.evaluating import current_findings
from glasstree_service.usecases.inspecting import PlottingCuts, check_node, inspect_model
from glasstree_service.usecases.lookup import StoredModel
from glasstree_service.web.forms import column_of, filled
from glasstree_service.web.large_trees import branch_around, tables_of
from glasstree_service.web.progress import follow
from glasstree_service.web.rendering import render
from glasstree_service.web.results import WAIT_SECONDS, result_or_job, shows
from glasstree_service.web.routes import Pages

pages = Pages()

_SETTINGS: dict[str, type[DownloadQuery]] = {"sql": SqlDownloadQuery}
_SETTINGS |= {name: DiagramQuery for name, format in FORMATS.items() if "short" in format.settings}


@pages.get("/models/<model>", needs=Permission.READ_MODELS)
def report_page(service: Service, caller: Caller, model: str) -> Response:
    stored = inspect_model(service, caller, model)
    tree, findings = stored.model.tree, current_findings(service, caller, stored)
    return render(
        "report",
        **_at_node(stored, request.args.get("node", 0, type=int)),
        summary=model_summary(tree, stored.model.report, findings),
        findings=findings,
        plots=report_plots(stored.model),
        cutoffs=judged_cutoffs(tree),
        formats=FORMATS,
        dialects=DIALECTS,
    )


@pages.get("/models/<model>/nodes/<int:node>", needs=Permission.READ_MODELS)
def node_page(service: Service, caller: Caller, model: str, node: int) -> Response:
    return render("node", **_at_node(inspect_model(service, caller, model), node))


@pages.post("/models/<model>/nodes/<int:node>/cuts", needs=Permission.READ_MODELS)
def score_cuts(service: Service, caller: Caller, model: str, node: int) -> Response:
    stored = inspect_model(service, caller, model)
    check_node(stored, node)
    feature = column_of(request.form.get("feature", ""))
    return result_or_job(service, caller, PlottingCuts(model_id=stored.record.id, node=node, feature=feature))


@shows("plot")
def _show_cuts(service: Service, caller: Caller, job: jobs.Job, cuts: dict[str, Any]) -> Response:
    return render("node", **_at_node(inspect_model(service, caller, str(job.model_id)), cuts["node"]), cuts=cuts)


@pages.post("/models/<model>/downloads/<format>", needs=Permission.READ_MODELS)
def download(service: Service, caller: Caller, model: str, format: str) -> Response:
    settings = filled(_SETTINGS.get(format, DownloadQuery))
    return attachment(*downloads.download(service, caller, model, format, **dict(settings)))


@pages.post("/models/<model>/pack", needs=Permission.READ_MODELS)
def download_pack(service: Service, caller: Caller, model: str) -> Response:
    pack = jobs.fetch_pack(service, caller, model, wait=WAIT_SECONDS)
    return follow(service, pack) if isinstance(pack, jobs.Job) else attachment(*pack)


def _at_node(stored: StoredModel, number: int) -> dict[str, Any]:
    tree = stored.model.tree
    check_node(stored, number)
    return {
        "stored": stored,
        "tables": tables_of(tree),
        "node": tree.nodes[number],
        "branch": branch_around(tree, number),
    }
