"""A process that is stopped leaves no patient values behind, and what a killed one left goes at the next start."""

import io
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import orjson
import pytest

from glasstree_service.context import Service
from glasstree_service.errors import Unavailable
from glasstree_service.serving.metrics_folder import metrics_folder
from glasstree_service.settings import Settings
from glasstree_service.usecases import files
from tests.ops.released.write import ADMIN_KEY, RELEASED
from tests.ops.support import glasstree, reopened
from tests.servers import PATIENCE, Command, serving, until
from tests.service.fixtures import everything_stored, on_sqlite_only, sql

VALUE = b"Wolverhampton"

# The real command, which waits for a file named `go` once it has copied every row.
PAUSING = """
import pathlib, signal, time
from glasstree_service.cli import main
from glasstree_service.store import copying

def copy_and_pause(source, target, rows_at_once, copy=copying.copy_all):
    copy(source, target, rows_at_once)
    print("paused", flush=True)
    while not pathlib.Path({go!r}).exists():
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it in background jobs
copying.copy_all = copy_and_pause
main()
"""

STALLED_UPLOAD = f"""
import signal
from glasstree_service.context import Service
from glasstree_service.settings import Settings
from glasstree_service.usecases import files

class Stalling:
    pieces = [{VALUE!r}]
    def read(self, size):
        return self.pieces.pop() if self.pieces else print("paused", flush=True) or signal.pause()

files.save(Service.open(Settings()), Stalling())
"""

KILLED_WHILE_COUNTING = """
import signal
from glasstree_service.serving.metrics_folder import metrics_folder

with metrics_folder() as folder:
    print(folder, flush=True)
    signal.raise_signal(signal.SIGKILL)
"""


@contextmanager
def paused(script, home, *arguments, **settings):
    with Command(home, *arguments, program=(sys.executable, "-c", script), **settings) as command:
        command.wait_until(lambda: "paused" in command.output, "the pause")
        yield command


class Halfway(io.BytesIO):
    """An upload of one piece, which does something before it ends."""

    def __init__(self, meanwhile):
        super().__init__(VALUE)
        self._meanwhile = meanwhile

    def read(self, size):
        if not (piece := super().read(size)):
            self._meanwhile()
        return piece


@pytest.fixture
def halfway(service, database_url, tmp_path):
    """Start a backup into `out`, or a restore into `new`. Gives the process, and where its copy is."""
    files.save(service, VALUE * 300_000)  # more than SQLite keeps in memory
    home, out, new = service.settings.home, tmp_path / "out", tmp_path / "new"
    script = PAUSING.format(go=str(tmp_path / "go"))
    out.mkdir()

    @contextmanager
    def start(command):
        if command == "backup":
            with paused(script, home, "backup", out / "file", database_url=database_url) as process:
                yield process, out
        else:
            assert glasstree(home, "backup", out / "file", database_url=database_url).exit_code == 0
            with paused(script, new, "restore", out / "file") as process:
                yield process, new

    return start


def holding_the_value(folder):
    return [path for path in folder.rglob("*") if path.is_file() and VALUE in path.read_bytes()]


@on_sqlite_only
@pytest.mark.parametrize(
    ("command", "number"),
    [("backup", signal.SIGTERM), ("restore", signal.SIGTERM), ("backup", signal.SIGINT)],
    ids=["backup", "restore", "backup by Ctrl-C"],
)
def test_a_command_that_is_stopped_leaves_no_copy(halfway, command, number):
    with halfway(command) as (process, folder):
        assert holding_the_value(folder)
        assert process.stop(number) != 0
    assert holding_the_value(folder) == []
    assert [*folder.glob(".*"), *process.home.glob("scratch-*")] == []


@pytest.mark.parametrize(
    ("command", "database_url"),
    [("backup", "sqlite"), ("backup", "postgresql"), ("restore", "sqlite")],
    indirect=["database_url"],
)
def test_the_copy_that_a_kill_left_goes_at_the_next_start(halfway, command, database_url):
    with halfway(command) as (process, folder):
        process.kill()
    assert holding_the_value(folder)
    assert glasstree(process.home, "keys", "list", database_url=database_url).exit_code == 0
    assert holding_the_value(folder) == []
    assert [*folder.glob(".*"), *process.home.glob("scratch-*")] == []


@on_sqlite_only
def test_a_start_leaves_a_running_backup_alone(halfway, settings, tmp_path):
    with halfway("backup") as (process, folder):
        with closing(Service.open(settings)) as other:
            files.sweep(other)
        (tmp_path / "go").touch()
        assert process.process.wait(PATIENCE) == 0, process.log
    assert glasstree(tmp_path / "new", "restore", folder / "file").exit_code == 0
    assert holding_the_value(tmp_path / "new")


def test_a_start_clears_the_counts_of_a_service_that_was_killed_and_not_of_one_that_lives(monkeypatch):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", "")  # so that it is unset afterwards
    with metrics_folder() as living:
        dead = subprocess.run([sys.executable, "-c", KILLED_WHILE_COUNTING], capture_output=True, text=True)
        assert dead.returncode == -signal.SIGKILL
        with metrics_folder():
            assert [Path(folder).exists() for folder in (living, dead.stdout.strip())] == [True, False]


def test_the_copy_that_0_1_0_left_goes_and_other_files_stay(tmp_path):
    for name in ("a1b2c3d4/backup.db", "a1b2c3d4/backup.db-wal", "archives/notes.txt"):
        file = tmp_path / f".glasstree-{name}"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(VALUE)
    Service.open(Settings(home=tmp_path, database_url=None)).close()
    assert holding_the_value(tmp_path) == [tmp_path / ".glasstree-archives/notes.txt"]
    assert not (tmp_path / ".glasstree-a1b2c3d4").exists()


def test_an_upload_is_swept_once_its_process_is_dead_and_not_before(api, database_url, tmp_path):
    whole = files.save(api.service, b"a whole upload")
    # Machines that share PostgreSQL share no folder.
    with paused(
        STALLED_UPLOAD, tmp_path / "other" if database_url else api.service.settings.home, database_url=database_url
    ):
        files.sweep(api.service)
        assert VALUE in everything_stored(api)
    until(lambda: files.sweep(api.service) or VALUE not in everything_stored(api), "the database to see the death")
    assert sql(api, "SELECT id FROM files") == [(whole.id,)]
    assert files.read(api.service, whole.id) == b"a whole upload"


def test_a_server_without_a_worker_clears_a_cut_off_upload_too(tmp_path):
    with paused(STALLED_UPLOAD, tmp_path):
        assert holding_the_value(tmp_path)
    with serving(tmp_path, "--no-jobs"):
        assert holding_the_value(tmp_path) == []
        assert list(tmp_path.glob("*-writer-*")) == []


def test_a_sweep_spares_the_uploads_of_its_own_process(service):
    file = files.save(service, Halfway(lambda: files.sweep(service)))
    assert files.read(service, file.id) == VALUE


def test_an_upload_that_was_taken_for_dead_is_refused_and_not_kept_in_part(api):
    def disown_and_sweep():
        sql(api, "UPDATE files SET writer = NULL")
        files.sweep(api.service)

    with pytest.raises(Unavailable, match="Send it again"):
        files.save(api.service, Halfway(disown_and_sweep))
    assert sql(api, "SELECT id FROM files") == []


def test_a_restore_drops_the_upload_that_its_backup_caught_halfway(service, database_url, tmp_path):
    backup = tmp_path / "backup"
    files.save(service, Halfway(lambda: glasstree(service.settings.home, "backup", backup, database_url=database_url)))
    assert VALUE in backup.read_bytes()
    assert glasstree(tmp_path / "new", "restore", backup).exit_code == 0
    assert holding_the_value(tmp_path / "new") == []


@pytest.mark.parametrize("way", ["in place", "restored", "restored into PostgreSQL"])
def test_what_0_1_0_recorded_is_erased_by_another_spelling(request, tmp_path, way):
    url = request.getfixturevalue("postgresql").new_database() if "PostgreSQL" in way else None
    released = RELEASED / "0.1.0" / "glasstree.db"
    if way == "in place":
        shutil.copyfile(released, tmp_path / "glasstree.db")
    else:
        assert glasstree(tmp_path, "restore", released, database_url=url).exit_code == 0
    with reopened(tmp_path, ADMIN_KEY, url) as api:
        reference = next(filter(None, (each["reference"] for each in api.get("/predictions").json["items"])))
        assert reference.swapcase() != reference
        assert orjson.dumps(reference) in everything_stored(api)
        assert api.delete("/predictions", query={"reference": reference.swapcase()}).json["erased"] > 0
        assert orjson.dumps(reference) not in everything_stored(api)
        assert api.verification()["intact"]
