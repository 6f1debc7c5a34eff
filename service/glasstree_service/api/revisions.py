"""The route that edits a model."""

from pydantic import Field, SkipValidation

from glasstree.editing import Edit, parse_edits
from glasstree_service import jobs
from glasstree_service.access import Caller, Permission
from glasstree_service.api.jobs import JobJson, accepted
from glasstree_service.api.model_json import ModelJson
from glasstree_service.api.models import created
from glasstree_service.api.parsing import IDEMPOTENCY_KEY, PREFER, StrictInput, id_for_result, seconds_to_wait
from glasstree_service.api.responses import Accepted, Created
from glasstree_service.api.routes import Routes
from glasstree_service.context import Service
from glasstree_service.usecases.lookup import find_record
from glasstree_service.usecases.models import get_model
from glasstree_service.usecases.revising import Revising, checked_comment

routes = Routes("Editing")


class NewRevision(StrictInput):
    edits: SkipValidation[list[Edit]]  # `parse_edits` says which edit is at fault
    comment: str = Field(description="Why. It stays in the log, so name no patient.")


@routes.post("/models/<model>/revisions", needs=Permission.TRAIN, parameters=[IDEMPOTENCY_KEY, PREFER])
def create_revision(
    service: Service, caller: Caller, model: str, body: NewRevision
) -> Created[ModelJson] | Accepted[JobJson]:
    """Edit a model's tree. The result is a new draft, and the model itself does not change."""
    order = Revising(
        id=id_for_result(),
        model_id=find_record(service, model).id,
        edits=tuple(edit.to_json() for edit in parse_edits(body.edits)),
        comment=checked_comment(body.comment),
    )
    job = jobs.submit(service, caller, order, wait=seconds_to_wait())
    return created(get_model(service, caller, order.id)) if job.ended else accepted(job)
