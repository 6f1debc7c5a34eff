"""The web processes, under granian."""

import gc
import io
import shutil
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import WorkerProcess
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

from glasstree_service.app import create_app
from glasstree_service.context import Service
from glasstree_service.errors import Unavailable
from glasstree_service.logs import log_config, start_logging
from glasstree_service.processes import CHILDREN, end_with_parent
from glasstree_service.serving.address import Address
from glasstree_service.serving.request_log import observed
from glasstree_service.serving.upload_timeouts import without_stalls
from glasstree_service.settings import Settings


def serve_web(settings: Settings, address: Address, workers: int, metrics_folder: str) -> None:
    """Returns after SIGTERM, once the requests under way are answered.

    Ctrl-C is for the parent to act on. Of two signals at once, another thread may take both, and granian sleeps on.
    """
    end_with_parent(partial(shutil.rmtree, metrics_folder, ignore_errors=True))
    # granian has no setting for this. Were the name to change, it would only take more memory, which a test would see.
    WorkerProcess._spawn_method = CHILDREN.get_start_method()
    # A buffer has a lock, which granian may hold to log one death just as it forks to make up for another.
    sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)
    server = Granian(
        "glasstree",
        address=str(address.ip),
        port=address.port,
        interface=Interfaces.WSGI,
        websockets=False,
        workers=workers,
        # A request that waits for its job or its body holds a thread, and must not take one from predictions.
        blocking_threads=settings.web_threads + settings.max_jobs + settings.max_slow_uploads,
        respawn_failed_workers=True,
        workers_kill_timeout=settings.drain_seconds,
        log_level=LogLevels.error,
        log_dictconfig=log_config(settings.log_level),
    )
    # granian takes SIGHUP to mean "reload", and so would outlive its terminal.
    server.on_startup(partial(signal.signal, signal.SIGHUP, signal.getsignal(signal.SIGHUP)))
    server.on_startup(partial(signal.signal, signal.SIGINT, signal.SIG_IGN))
    server.serve(target_loader=partial(_application, settings), wrap_loader=False)


def _application(settings: Settings) -> WSGIApplication:
    """Runs in each web process."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # granian is about to give it a handler
    end_with_parent()
    start_logging(settings.log_level)
    application = without_stalls(
        observed(create_app(_open_patiently(settings))),
        seconds=settings.upload_timeout_seconds,
        most_waiting=settings.max_slow_uploads,
    )
    gc.freeze()  # a full collection would otherwise walk every imported object, in the middle of a request
    if settings.trusted_proxies:
        application = wrap_wsgi_with_proxy_headers(application, settings.trusted_proxies)
    return partial(_with_https_if_claimed, application)


def _with_https_if_claimed(app: WSGIApplication, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
    """Anyone is believed, as this only makes their own cookies `Secure` and their own links encrypted."""
    if environ.get("HTTP_X_FORWARDED_PROTO") == "https":
        environ["wsgi.url_scheme"] = "https"
    return app(environ, start)


def _open_patiently(settings: Settings) -> Service:
    """granian would stop for good if a replaced web process failed too, only because the database is away."""
    while True:
        with suppress(Unavailable):
            return Service.open(settings)
        time.sleep(1)
