"""The worker. DBOS runs its jobs in other threads, while this one mends the queues and tidies up."""

import logging
import os
import time
from contextlib import closing, suppress
from functools import partial

from glasstree_service.context import Service
from glasstree_service.errors import Unavailable
from glasstree_service.jobs import recovery
from glasstree_service.jobs.forking import Forker
from glasstree_service.jobs.heartbeat import Heartbeat, worker_name
from glasstree_service.jobs.job_process import perform_one
from glasstree_service.jobs.workflow import Workflows
from glasstree_service.logs import fields, start_logging
from glasstree_service.processes import StopSignal, end_with_parent
from glasstree_service.settings import Settings
from glasstree_service.store import rewriting
from glasstree_service.store.queue import queue_client
from glasstree_service.usecases import erasing, files, summarising

log = logging.getLogger(__name__)

_RECOVERY_SECONDS = 2
_SUMMARY_SECONDS = 30
_TIDY_SECONDS = 600


def work(settings: Settings) -> None:
    """SIGTERM gives running jobs the time to end. SIGINT hands them back at once."""
    stop = StopSignal()
    start_logging(settings.log_level)
    forker = Forker(partial(perform_one, settings))
    end_with_parent()
    with closing(forker), closing(Service.open(settings)) as service, worker_name(settings.home) as name:
        workflows = Workflows(service, name, forker, stop)
        with Heartbeat(service, name) as heartbeat:
            workflows.start()
            log.info("worker started", extra=fields(worker=name, pid=os.getpid()))
            _Upkeep(service, name, workflows, heartbeat).run_until(stop)
            workflows.drain(0 if stop.is_urgent else settings.drain_seconds)
            with suppress(Unavailable), queue_client(service.store) as client:
                recovery.hand_back(service, client, recovery.held_by(client, name))
                recovery.queue_unfinished_jobs(service, client)
        log.info("worker stopped", extra=fields(worker=name))


class _Upkeep:
    def __init__(self, service: Service, name: str, workflows: Workflows, heartbeat: Heartbeat) -> None:
        self._service = service
        self._name = name
        self._workflows = workflows
        self._heartbeat = heartbeat
        self._idle_before: set[str] = set()
        self._next_tidying = time.monotonic()
        self._next_summary = time.monotonic() + _SUMMARY_SECONDS

    def run_until(self, stop: StopSignal) -> None:
        while not stop.is_given:
            # Each on its own, as a broken queue must not put off what is due to be erased.
            for chore in (self._recover, self._tidy, self._summarise, self._rewrite):
                try:
                    chore()
                except Unavailable:
                    pass
                except Exception:
                    log.exception("the worker met a fault")
            next_round = time.monotonic() + _RECOVERY_SECONDS
            while not stop.is_given and time.monotonic() < next_round:
                time.sleep(0.05)

    def _recover(self) -> None:
        service = self._service
        with queue_client(service.store) as client:
            recovery.cancel_unwanted_workflows(service, client)
            recovery.queue_unfinished_jobs(service, client)
            if self._heartbeat.can_judge_others:
                recovery.take_over_from_dead_workers(service, client)
            # One that is seen idle only once may be about to start.
            idle = recovery.held_by(client, self._name) - self._workflows.running
            recovery.hand_back(service, client, idle & self._idle_before)
            self._idle_before = idle

    def _summarise(self) -> None:
        """A backlog is counted over several rounds, so that recovery does not wait for it."""
        if time.monotonic() >= self._next_summary:
            deadline = time.monotonic() + _RECOVERY_SECONDS
            summarising.catch_up_all(self._service, lambda: time.monotonic() < deadline)
            if time.monotonic() < deadline:
                self._next_summary = deadline + _SUMMARY_SECONDS

    def _rewrite(self) -> None:
        deadline = time.monotonic() + _RECOVERY_SECONDS
        for _ in rewriting.steps(self._service.store, self._service.chunk_sizes.rewrite):
            if time.monotonic() > deadline:
                return

    def _tidy(self) -> None:
        if time.monotonic() >= self._next_tidying:
            self._next_tidying = time.monotonic() + _TIDY_SECONDS
            files.sweep(self._service)
            erasing.finish_interrupted_removals(self._service)
            with queue_client(self._service.store) as client:
                recovery.forget_ended_workflows(client)
