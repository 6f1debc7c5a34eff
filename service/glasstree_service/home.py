"""The data folder, and the secrets that are kept in it."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from glasstree_service.errors import Misconfigured

DATABASE_FILE = "glasstree.db"
SIGNING_KEY_FILE = "signing.key"
ADMIN_KEY_FILE = "admin.key"
ERASURES_FILE = "erasures.jsonl"
ADDRESS_FILE = "address"  # the URL at which `serve` last listened


def make_private(home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = home.stat().st_mode
        if mode & stat.S_ISVTX:
            raise Misconfigured(f"{home} is shared by all users. Set GLASSTREE_HOME to a folder of its own.")
        if mode & 0o077:
            home.chmod(0o700)
    except OSError as error:
        raise Misconfigured(f"{home} cannot be a private data folder: {error.strerror}. Set GLASSTREE_HOME.") from None


def kept_secret(path: Path, make: Callable[[], str]) -> str:
    """Read a secret, making it on first use. Processes that start together all get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(make().strip() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
        flush_folder(path.parent)
    return path.read_text().strip()


def flush_folder(folder: Path) -> None:
    """A new file's name is not on disk until its folder is."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
