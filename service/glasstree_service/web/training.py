"""Train a model on an uploaded table, or import one."""

from typing import Any

from flask import Response, request
from werkzeug.datastructures import ImmutableMultiDict

from glasstree.tables.files.size import estimate_cells
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Conflict
from glasstree_service.ids import new_id
from glasstree_service.usecases.importing import ImportFields, Importing
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.previewing import Previewing, preview_table
from glasstree_service.usecases.staging import Reading, stage_table
from glasstree_service.usecases.training import Training
from glasstree_service.web import training_form
from glasstree_service.web.forms import checked, chosen_file, filled, separated, sha256_of
from glasstree_service.web.progress import WAIT_SECONDS, follow
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.repeats import job_id
from glasstree_service.web.results import result_or_job, shows
from glasstree_service.web.routes import Pages

pages = Pages()

# A CSV of this size is read in a tenth of a second and a workbook in one, which is about what a job takes to start.
MOST_CELLS_WITHOUT_A_JOB = 1_000_000


@pages.get("/train", needs=Permission.TRAIN)
def training_page(service: Service, caller: Caller) -> Response:
    earlier = inspect_model(service, caller, model) if (model := request.args.get("like")) else None
    prefilled = training_form.fields_for(earlier.model) if earlier else {}
    return render("train", preview=None, form_id=new_id(), earlier=earlier, prefilled=prefilled)


@pages.post("/train/columns", needs=Permission.TRAIN, takes_file=True)
def preview_columns(service: Service, caller: Caller) -> Response:
    file, reading, choices = chosen_file(), filled(Reading), training_form.column_choices()
    form_id = request.form.get("form_id", "")
    jobs.cancel_previews(service, caller, form_id)
    if estimate_cells(file) <= MOST_CELLS_WITHOUT_A_JOB:
        return render(
            "train", file_sha256=sha256_of(file), preview=preview_table(service, caller, file, reading, choices)
        )
    jobs.refuse_if_full(service)
    form = {name: text for name, text in request.form.items() if name != "form_token"} | {
        "file_sha256": sha256_of(file)
    }
    table_id = stage_table(service, caller, file).id
    order = Previewing(table_id=table_id, choices=choices, form_id=form_id, form=form, **dict(reading))
    return result_or_job(service, caller, order)


@shows("preview")
def _show_preview(service: Service, caller: Caller, job: jobs.Job, result: dict[str, Any]) -> Response:
    jobs.discard_result(service, job)  # it quotes a table that no model owns, so nothing else would erase it
    request.form = ImmutableMultiDict(result["form"])  # which the page's fields are filled from
    return render("train", file_sha256=request.form["file_sha256"], preview=result["preview"])


@pages.post("/train", needs=Permission.TRAIN, takes_file=True)
def train(service: Service, caller: Caller) -> Response:
    file, reading, options = chosen_file(), filled(Reading), training_form.training_options()
    if request.form.get("file_sha256") not in (None, sha256_of(file)):
        raise Conflict("The file has changed since it was read. Choose it again; the rest of the form stays.")
    reading = reading.model_copy(update={"sheet": request.form.get("sheet_shown") or reading.sheet})
    jobs.refuse_if_full(service)
    order_id, table_id = job_id(service, caller), stage_table(service, caller, file).id
    order = Training(id=order_id, table_id=table_id, options=options, **dict(reading))
    return follow(service, jobs.submit(service, caller, order, wait=WAIT_SECONDS))


@pages.post("/imports", needs=Permission.TRAIN, takes_file=True)
def import_model(service: Service, caller: Caller) -> Response:
    given = {name: request.form.get(name) or None for name in ImportFields.model_fields}
    subgroups = separated(request.form.get("subgroups", ""), ",")
    fields = checked(ImportFields, given | {"subgroups": subgroups or None})
    order = Importing(id=job_id(service, caller), content=chosen_file().read(), fields=fields)
    table = request.files.get("table")
    job = jobs.bring_in(service, caller, order, table.stream if table else None, wait=WAIT_SECONDS)
    return follow(service, job) if job else go_to(link("report_page", model=order.id))
