"""Slow work, done in other processes so that it holds up no prediction.

A web process adds a row to `jobs`, and queues its id with DBOS in one of two `lanes` (`submitting`). In a `worker`,
DBOS runs the job's `workflow`, whose step starts a `job_process` (`forking`). That does what `kinds` says for the job's
kind, and ends the row (`lifecycle`). `recovery` mends the queues after failures that DBOS cannot see. `results` hands
over what a job found out.
"""

from glasstree_service.jobs.failures import problem_of
from glasstree_service.jobs.imports import bring_in
from glasstree_service.jobs.kinds import Order, Packing
from glasstree_service.jobs.results import (
    ask,
    cancel_previews,
    discard_result,
    erase_result,
    fetch_pack,
    pack_of,
    result_of,
    trial_of,
)
from glasstree_service.jobs.submitting import refuse_if_full, submit
from glasstree_service.jobs.watching import cancel_job, get_job, list_jobs, recent_failures
from glasstree_service.store.jobs import Job

__all__ = [
    "Job",
    "Order",
    "Packing",
    "ask",
    "bring_in",
    "cancel_job",
    "cancel_previews",
    "discard_result",
    "erase_result",
    "fetch_pack",
    "get_job",
    "list_jobs",
    "pack_of",
    "problem_of",
    "recent_failures",
    "refuse_if_full",
    "result_of",
    "submit",
    "trial_of",
]
