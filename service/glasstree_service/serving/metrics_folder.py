"""Where the web processes keep their counts."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def metrics_folder() -> Iterator[str]:
    """In memory where possible: counts are mapped files, and touching one on a full disk kills the process."""
    memory = Path("/dev/shm")
    with tempfile.TemporaryDirectory(
        prefix=f"glasstree-{os.getpid()}-", dir=memory if os.access(memory, os.W_OK) else None
    ) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield folder
