"""Each attempt at a job has its own process, which can be stopped at once, gives its memory back, and dies alone."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import matplotlib.figure  # noqa: F401  # the library waits until it draws, which each fork would then pay for

from glasstree_service.context import Service
from glasstree_service.errors import Unavailable
from glasstree_service.jobs import lifecycle
from glasstree_service.jobs.forking import Fork, Forker
from glasstree_service.logs import fields, start_logging
from glasstree_service.processes import StopSignal
from glasstree_service.settings import Settings
from glasstree_service.store.jobs import Job, Lane

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_NICENESS: Mapping[Lane, int] = {"small": 3, "large": 10}
_SECONDS_BETWEEN_REPORTS = 0.2


async def run_in_process(service: Service, forker: Forker, job_id: str, stop: StopSignal) -> None:
    """Cancelling this kills the process. Raises ChildProcessError if it dies, and Unavailable if it is to run later."""
    job = await asyncio.to_thread(lifecycle.begin, service, job_id)
    if job is None:
        return
    started = time.monotonic()
    process = forker.fork()
    log.info("job started", extra=fields(job=job.id, kind=job.kind, lane=job.lane, pid=process.pid))
    try:
        process.pipe.send(job)
        await _store_progress(service, job, process)
    finally:
        exit_code = process.end()
        seconds = round(time.monotonic() - started, 2)
        log.info("job stopped", extra=fields(job=job.id, exit_code=exit_code, seconds=seconds))
    # A service manager may signal all of a worker's processes at once.
    if exit_code == os.EX_TEMPFAIL or (exit_code and stop.is_given):
        raise Unavailable("The job was interrupted.")
    if exit_code:
        raise ChildProcessError(exit_code)


async def _store_progress(service: Service, job: Job, process: Fork) -> None:
    """Until the process ends. It does not write its own, as it would hold the write lock at a low priority."""
    while not await asyncio.to_thread(process.ends_within, _SECONDS_BETWEEN_REPORTS):
        latest = None
        while process.pipe.poll():
            latest = process.pipe.recv()
        if latest:
            # The work goes on while the database is away, as it may be back before the result is ready.
            with suppress(Unavailable):
                await asyncio.to_thread(lifecycle.report, service, job.id, *latest)


def perform_one(settings: Settings, worker: Connection) -> None:
    """All that a job's process does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the worker to act on
    start_logging(settings.log_level)
    # When memory runs out, Linux is to kill this process and not a web process.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    job: Job = worker.recv()
    try:
        with closing(Service.open(settings)) as service:
            lifecycle.perform(service, job, partial(_report, worker), partial(_at_low_priority, _NICENESS[job.lane]))
    except Unavailable:
        sys.exit(os.EX_TEMPFAIL)
    except BaseException:
        log.exception("job met a fault", extra=fields(job=job.id))  # `multiprocessing` would print its text
        sys.exit(1)


def _report(worker: Connection, stage: str, share: float) -> None:
    with suppress(ConnectionError):  # it has died, which must not fail its job
        worker.send((stage, share))


def _at_low_priority(niceness: int, work: Callable[[], Result]) -> Result:
    """A priority cannot be raised again. On Linux it belongs to a thread and those it starts, so one is spent on it."""
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=(niceness,)) as thread:
        return thread.submit(work).result()
