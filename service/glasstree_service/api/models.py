"""Routes that make, list and remove models."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.judging.documents import FindingJson, findings_json
from glasstree.options import Options
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.api.jobs import JobJson, accepted
from glasstree_service.api.model_json import ModelJson, ModelSummaryJson, model_json, summary_json
from glasstree_service.api.parsing import (
    IDEMPOTENCY_KEY,
    PREFER,
    PageQuery,
    StrictInput,
    id_for_result,
    parsed,
    seconds_to_wait,
)
from glasstree_service.api.responses import Accepted, Created, NoContent, Ok, PageJson, link, listed
from glasstree_service.api.routes import Routes
from glasstree_service.api.uploads import uploaded_table, uploaded_tree
from glasstree_service.context import Service
from glasstree_service.records import ModelRecord, Status
from glasstree_service.usecases import erasing, models
from glasstree_service.usecases.importing import ImportFields, Importing
from glasstree_service.usecases.lookup import StoredModel
from glasstree_service.usecases.monitoring import listed_warnings
from glasstree_service.usecases.staging import Reading, stage_table
from glasstree_service.usecases.training import Training

routes = Routes("Models")


class TrainingFields(Reading, Options):
    """All that may come with a table to train on."""


class ModelListQuery(PageQuery):
    name: str | None = Field(None, description="Only the versions of this name.")
    status: Status | None = None


class ListedModelJson(ModelSummaryJson):
    live_findings: Annotated[
        list[FindingJson] | None, Field(description="Serious findings and cautions on live use. null for a client.")
    ]


class NewErasure(StrictInput):
    reason: str = Field(description="Why the model is erased. It stays in the log, so name no patient.")


class ErasedModelJson(TypedDict):
    predictions: Annotated[int, Field(description="How many recorded predictions this request erased.")]
    related: Annotated[
        list[str],
        Field(description="Other models with this fingerprint or table, or related by edits. They are not erased."),
    ]


@routes.post("/models", needs=Permission.TRAIN, table=TrainingFields, parameters=[IDEMPOTENCY_KEY, PREFER])
def create_model(service: Service, caller: Caller) -> Created[ModelJson] | Accepted[JobJson]:
    """Train a model on a table. After 30 s, or with `Prefer: respond-async`, the answer is 202 and a job."""
    jobs.refuse_if_full(service)
    with uploaded_table(service) as upload:
        reading, given = upload.split()
        options, model_id = Options.parse(given), id_for_result()
        table = stage_table(service, caller, upload.stream)
    order = Training(id=model_id, table_id=table.id, options=options, **dict(reading))
    job = jobs.submit(service, caller, order, wait=seconds_to_wait())
    return created(models.get_model(service, caller, model_id)) if job.ended else accepted(job)


@routes.post("/imports", needs=Permission.TRAIN, tree=ImportFields, parameters=[IDEMPOTENCY_KEY, PREFER])
def import_model(service: Service, caller: Caller) -> Created[ModelJson] | Accepted[JobJson]:
    """Import a model file, PMML or a written tree as a draft. A labelled `table` gives its rules their evidence."""
    upload = uploaded_tree(service)
    order = Importing(id=id_for_result(), content=upload.content, fields=parsed(ImportFields, upload.fields))
    job = jobs.bring_in(service, caller, order, upload.table, wait=seconds_to_wait())
    return accepted(job) if job else created(models.get_model(service, caller, order.id))


@routes.get("/models", needs=Permission.LIST_MODELS)
def list_models(service: Service, caller: Caller, query: ModelListQuery) -> Ok[PageJson[ListedModelJson]]:
    """List models, newest first."""
    found = models.list_models(service, caller, **dict(query))
    live = listed_warnings(service, caller, found.items)

    def as_json(record: ModelRecord) -> ListedModelJson:
        findings = findings_json(live[record.id]) if record.id in live else None
        return {**summary_json(record), "metrics": models.listed_metrics(caller, record), "live_findings": findings}

    return listed(found, as_json)


@routes.get("/models/<model>", needs=Permission.LIST_MODELS)
def get_model(service: Service, caller: Caller, model: str) -> Ok[ModelJson]:
    """A model, with how it was trained."""
    return Ok(model_json(models.get_model(service, caller, model)))


@routes.delete("/models/<model>", needs=Permission.TRAIN)
def delete_draft(service: Service, caller: Caller, model: str) -> NoContent:
    """Delete a draft whole, with its table, evaluations and predictions."""
    erasing.delete_draft(service, caller, model)
    return NoContent()


@routes.delete("/models/<model>/table", needs=Permission.ERASE)
def erase_table(service: Service, caller: Caller, model: str) -> NoContent:
    """Erase a model's training table. The model still predicts and explains."""
    erasing.erase_table(service, caller, model)
    return NoContent()


@routes.post("/models/<model>/erasure", needs=Permission.ERASE)
def erase_model(service: Service, caller: Caller, model: str, body: NewErasure) -> Ok[ErasedModelJson]:
    """Erase a retired model whole, with its table, evaluations, packs and recorded predictions."""
    erased = erasing.erase_model(service, caller, model, body.reason)
    return Ok({"predictions": erased.predictions, "related": erased.related})


def created(stored: StoredModel) -> Created[ModelJson]:
    return Created(model_json(stored), location=link("models", stored.record.id))
