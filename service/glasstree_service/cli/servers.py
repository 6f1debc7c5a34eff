"""`serve` and `worker`."""

import logging
import os
from typing import TYPE_CHECKING

import click

from glasstree_service.cli.startup import configured, existing_service
from glasstree_service.logs import start_logging

if TYPE_CHECKING:
    from glasstree_service.settings import Settings

log = logging.getLogger(__name__)

_MOST_DEFAULT_WORKERS = 4


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on. Beyond loopback, put TLS in front.")
@click.option("--port", default=8000, type=click.IntRange(1, 65535), help="The port to listen on.")
@click.option("--workers", type=click.IntRange(1), help="Web processes.  [default: one a core, up to 4]")
@click.option("--demo", is_flag=True, help="Train the births example if the store has no model.")
@click.option("--no-jobs", is_flag=True, help="Start no job worker; `glasstree worker` runs elsewhere.")
def serve(host: str, port: int, workers: int | None, demo: bool, no_jobs: bool) -> None:
    """Serve the API and the pages, and run jobs."""
    from glasstree_service.serving.address import Address
    from glasstree_service.serving.metrics_folder import metrics_folder

    workers = workers or min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS)
    with configured() as settings:
        _start(settings)
        address = Address.free(host, port)
        with metrics_folder() as folder:
            from glasstree_service.serving import server  # prometheus_client looks for that folder as it is imported

            server.serve(settings, address, folder, workers=workers, demo=demo, jobs=not no_jobs)


@click.command()
@click.option("--check", is_flag=True, help="Start nothing; exit with 0 if a worker on this machine is alive.")
def worker(check: bool) -> None:
    """Run trainings, evaluations and packs. With PostgreSQL, on any number of machines."""
    if check:
        _check_worker()
    else:
        _run_worker()


def _check_worker() -> None:
    from glasstree_service.jobs.heartbeat import living_workers

    with existing_service() as service:
        if not living_workers(service, on_this_machine=True):
            raise click.ClickException("No worker on this machine is alive.")


def _run_worker() -> None:
    with configured() as settings:
        _start(settings)
        from glasstree_service.jobs.worker import work  # so that what the imports say is logged

        work(settings)


def _start(settings: "Settings") -> None:
    from glasstree.drawing.rendering import check_graphviz

    start_logging(settings.log_level)
    check_graphviz()  # or the service would look healthy while every diagram, pack and model's page failed
    if settings.database_url and not settings.signing_key:
        log.warning("GLASSTREE_SIGNING_KEY is unset, so each data folder signs with a key of its own")
