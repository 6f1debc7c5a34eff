"""Start everything in order, and stop it in the reverse. This process only forks and watches."""

import logging
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial

from glasstree_service.context import Service
from glasstree_service.home import ADDRESS_FILE, DATABASE_FILE
from glasstree_service.jobs.worker import work
from glasstree_service.logs import fields, start_logging
from glasstree_service.processes import CHILDREN, StopSignal, end_with_parent, start_child, stop_child
from glasstree_service.serving import welcome
from glasstree_service.serving.address import Address
from glasstree_service.serving.supervisor import Supervised
from glasstree_service.serving.web_processes import serve_web
from glasstree_service.settings import Settings
from glasstree_service.usecases.files import clear_after_crashes

log = logging.getLogger(__name__)

_SECONDS_TO_END = 10  # after draining


def serve(settings: Settings, address: Address, metrics_folder: str, *, workers: int, demo: bool, jobs: bool) -> None:
    """The job worker stops last, as requests that are being drained may be waiting for it."""
    with ProcessPoolExecutor(1, CHILDREN, end_with_parent) as apart:
        text = apart.submit(_prepare, settings, address, demo).result()
    stop, worker = StopSignal(), Supervised(partial(work, settings))
    web = start_child(serve_web, settings, address, workers, metrics_folder)
    try:
        while web.is_alive() and not stop.is_given:
            if jobs:
                worker.keep_running()
            if text and address.answers():
                print(text, flush=True)
                text = ""
            time.sleep(0.02 if text else 0.1)
    finally:
        stop_child(web, settings.drain_seconds + _SECONDS_TO_END)
        worker.stop(settings.drain_seconds + _SECONDS_TO_END)
    if (settings.home / f"{DATABASE_FILE}-wal").exists():
        Service.open(settings).close()  # the last to close leaves one whole file, and no web process closes
    if not stop.is_given:
        log.error("web server died", extra=fields(exit_code=web.exitcode))
        sys.exit(1)


def _prepare(settings: Settings, address: Address, demo: bool) -> str:
    """Gives the welcome."""
    start_logging(settings.log_level)
    with closing(Service.open(settings)) as service:
        clear_after_crashes(service)
        (settings.home / ADDRESS_FILE).write_text(address.url)
        return welcome.prepare(service, address.url, with_demo=demo, at_a_terminal=sys.stdout.isatty())
