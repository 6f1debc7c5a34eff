"""A job as DBOS runs it. DBOS queues, retries, times out, cancels and resumes it.

Patient values stay in the job's process, which stores its own result or refusal. So the errors that DBOS records and
logs here can quote none, and its tables hold nothing to erase or to back up.
"""

import asyncio
import logging
from collections.abc import Mapping
from typing import NamedTuple

from dbos import DBOS
from dbos import error as dbos_error

from glasstree.errors import LimitError
from glasstree_service.context import Service
from glasstree_service.errors import Unavailable
from glasstree_service.jobs import lifecycle
from glasstree_service.jobs.forking import Forker
from glasstree_service.jobs.job_process import run_in_process
from glasstree_service.processes import StopSignal
from glasstree_service.store.jobs import Lane
from glasstree_service.store.queue import APPLICATION, WORKFLOW, WORKFLOW_VERSION, queue_client, queue_url


class _Queue(NamedTuple):
    at_once: int  # in one worker
    poll_seconds: float


_QUEUES: Mapping[Lane, _Queue] = {"small": _Queue(2, 0.05), "large": _Queue(1, 0.2)}


class Workflows:
    """There can be one in a process."""

    def __init__(self, service: Service, worker_name: str, forker: Forker, stop: StopSignal) -> None:
        self.running: set[str] = set()
        self._service = service
        self._forker = forker
        self._stop = stop
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": queue_url(service.store),
                "sys_db_pool_size": 5,
                "executor_id": worker_name,
                "application_version": WORKFLOW_VERSION,
                "log_level": "WARNING",
                "run_migrations": False,
            }
        )
        DBOS.logger.addFilter(_is_no_cancellation)
        self._define()
        # Before the launch, because a queue that is made later is not heard for up to a second.
        DBOS.migrate(queue_url(service.store))
        with queue_client(service.store) as client:
            for lane, queue in _QUEUES.items():
                client.register_queue(lane, worker_concurrency=queue.at_once, polling_interval_sec=queue.poll_seconds)

    def start(self) -> None:
        DBOS.launch()

    def drain(self, seconds: int) -> None:
        """Take no more jobs, and kill those that do not end in time."""
        DBOS.destroy(workflow_completion_timeout_sec=seconds if self.running else 0)

    def _define(self) -> None:
        service, settings = self._service, self._service.settings

        @DBOS.step(
            name="attempt",
            timeout_seconds=settings.job_timeout_seconds,
            preemptible=True,
            retries_allowed=True,
            durable_retries=True,
            max_attempts=settings.job_attempts,
            # Unavailable is no fault of the job's: it ends the workflow, and `recovery` queues a new one.
            should_retry=lambda error: not isinstance(error, Unavailable | dbos_error.DBOSStepTimeoutError),
        )
        async def attempt(job_id: str) -> None:
            await run_in_process(service, self._forker, job_id, self._stop)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=settings.job_attempts - 1)
        async def job(job_id: str) -> None:
            self.running.add(job_id)
            try:
                await attempt(job_id)
            except dbos_error.DBOSMaxStepRetriesExceeded:
                await asyncio.to_thread(lifecycle.give_up, service, job_id)
            except dbos_error.DBOSStepTimeoutError:
                await asyncio.to_thread(lifecycle.fail, service, job_id, _too_slow(settings.job_timeout_seconds))
            finally:
                self.running.discard(job_id)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs each cancelled workflow as an error."""
    return not (record.exc_info and isinstance(record.exc_info[1], dbos_error.DBOSAwaitedWorkflowCancelledError))


def _too_slow(seconds: int) -> LimitError:
    return LimitError(
        f"The job was stopped at the time limit of {seconds:,} s. "
        "Use fewer rows or columns, or raise GLASSTREE_JOB_TIMEOUT_SECONDS."
    )
