"""Where the web processes keep their counts."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from glasstree_service import lockfiles

_MEMORY = Path("/dev/shm")
_LOCK = "metrics.lock"


@contextmanager
def metrics_folder() -> Iterator[str]:
    """In memory where possible: counts are mapped files, and touching one on a full disk kills the process."""
    parent = _MEMORY if os.access(_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    with suppress(OSError):  # other users write here too
        for lock in lockfiles.abandoned(parent, f"glasstree-*/{_LOCK}"):  # a signal ended all of a service at once
            shutil.rmtree(lock.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=f"glasstree-{os.getpid()}-", dir=parent) as folder,
        lockfiles.hold(lock := Path(folder, "new.lock")),
    ):
        lock.rename(lock.with_name(_LOCK))  # only once it is held, or another start could take it for abandoned
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield folder
