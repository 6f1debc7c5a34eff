"""Jobs that make nothing but an answer: packs, replays, comparisons, cuts and previews.

An answer may hold patient values. It waits in a staged file, which is erased when the request that waited for it has
it, when its key asks, with its model or table, or after a day.
"""

from contextlib import suppress

from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Gone, NotFound
from glasstree_service.jobs.kinds import Order, Packing
from glasstree_service.jobs.submitting import submit
from glasstree_service.jobs.watching import cancel_job, get_job
from glasstree_service.store import jobs
from glasstree_service.store.jobs import Job
from glasstree_service.usecases import files
from glasstree_service.usecases.downloads import Download, hand_over_pack
from glasstree_service.usecases.lookup import find_record
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.previewing import Previewing
from glasstree_service.usecases.revising import EditTrial


def ask(service: Service, caller: Caller, order: Order, *, wait: float) -> tuple[Job, bytes | None]:
    """With None, the result was not ready in time, and `result_of` will give it."""
    job = submit(service, caller, order, wait=wait)
    if not job.ended:
        return job, None
    result = result_of(service, job)
    discard_result(service, job)
    return job, result


def result_of(service: Service, job: Job) -> bytes:
    return files.read(service, _result_file(job))


def discard_result(service: Service, job: Job) -> None:
    files.discard(service, _result_file(job))


def erase_result(service: Service, job: Job) -> None:
    """Unlike `discard_result`, it waits until the database's files hold nothing of it."""
    discard_result(service, job)
    files.finish_erasing(service)


def cancel_previews(service: Service, caller: Caller, form_id: str) -> None:
    """Each change to a form asks for another, and nobody waits for that form's earlier ones any more."""
    with service.store.glancing() as db:
        previews = [job for job in jobs.unfinished(db) if (job.kind, job.key_id) == ("preview", caller.key_id)]
    for job in previews:
        with suppress(Conflict, Gone):  # it has just ended
            if Previewing.model_validate_json(files.read(service, job.order_id)).form_id == form_id:
                cancel_job(service, caller, job.id)


def trial_of(service: Service, caller: Caller, job_id: str) -> EditTrial:
    """Not only its own key sees it, since a reviewer shows a builder what to save."""
    authorize(service, caller, Permission.READ_MODELS)
    with service.store.glancing() as db:
        job = jobs.find(db, job_id)
    if job is None or job.kind != "trial":
        raise NotFound("No edits were tried under this id.")
    return EditTrial.read(result_of(service, job))


def _result_file(job: Job) -> str:
    if job.status != "done":
        raise Conflict(f"This job is `{job.status}`. It has a result once it is `done`.")
    if job.outcome_id is None:
        raise NotFound(f"What this {job.kind} made is kept with its model. The job's `links.result` leads to it.")
    return job.outcome_id


def fetch_pack(service: Service, caller: Caller, model: str, *, wait: float) -> Download | Job:
    """The job, if the pack is not ready in time. `pack_of` then gives it, for a day."""
    authorize(service, caller, Permission.READ_MODELS)
    order = Packing(model_id=find_record(service, model).id)
    job, pack = ask(service, caller, order, wait=wait)
    return job if pack is None else hand_over_pack(service, caller, order.model_id, pack)


def pack_of(service: Service, caller: Caller, job_id: str) -> Download:
    job = get_job(service, caller, job_id)
    if job.kind != "pack" or job.model_id is None:
        raise NotFound("This job does not make a pack.")
    return hand_over_pack(service, caller, job.model_id, result_of(service, job))
