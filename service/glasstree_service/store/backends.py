"""All that differs between SQLite and PostgreSQL."""

import fcntl
import glob
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from glasstree_service import lockfiles
from glasstree_service.errors import Misconfigured
from glasstree_service.store.prepared import Prepared
from glasstree_service.store.tables import WITH_PATIENT_VALUES

PATIENCE_SECONDS = 20

_WAIT_PATIENTLY = f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000}"

# The key of PostgreSQL's advisory locks. It spells "glas".
_GLAS = 1735156083

# A few full WALs: what predictions, and the erasure of a refused upload, need in order to go on.
_RESERVED_BYTES = 64_000_000

_MOST_IDLE = 32

# Transactions are begun by hand, so that a lone statement pays for none. Errors never quote parameters.
_COMMON: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}


class _KeptOpen:
    """Connections that skip the engine's pool, whose checkout costs more than a prediction's queries do."""

    def __init__(self, engine: Engine, most: int) -> None:
        self._engine, self._most = engine, most
        self._idle: list[Connection] = []

    @contextmanager
    def lent(self) -> Iterator[Connection]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._engine.connect()
        is_sound = False
        try:
            yield db
            is_sound = not db.invalidated
        finally:
            if is_sound and len(self._idle) < self._most:
                self._idle.append(db)
            else:
                db.close()  # which undoes an open transaction

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self._engine.dispose()


class SQLite:
    """One connection can write, and only `turn` gives it out. Those of `engine` open the file read-only.

    SQLite 3.7.0 to 3.51.2 can corrupt the file if one connection checkpoints as another writes: the "WAL-reset bug".
    A read-only connection can do neither, so every checkpoint is in the turn: those that are asked for, the automatic
    one after a commit, and the one at close.
    """

    begin_reading = Prepared(text("BEGIN"))
    begin_writing = Prepared(text("BEGIN IMMEDIATE"))

    def __init__(self, path: Path) -> None:
        self._path = path = path.resolve()  # one lock, by whatever link the file is reached
        try:
            # SQLite gives its other files the permissions of this one. Closing a descriptor of a database that this
            # process has open would drop its locks, so an existing file is left alone.
            if not path.exists():
                path.touch(mode=0o600)
            self._queue = os.open(f"{path}-lock", os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise Misconfigured(f"The database {path} cannot be opened: {error.strerror}.") from None
        self._number = _new_writer_number()
        self._sign_of_life: BinaryIO | None = None
        self.engine = _sqlite_engine(path, "ro", pool_size=_MOST_IDLE, max_overflow=-1, pool_use_lifo=True)
        writing = _sqlite_engine(path, "rw", pool_size=1, max_overflow=0)
        self._readers, self._writer = _KeptOpen(self.engine, _MOST_IDLE), _KeptOpen(writing, 1)
        _run_on_connect(
            writing,
            "PRAGMA journal_mode = WAL",
            "PRAGMA synchronous = FULL",
            "PRAGMA secure_delete = ON",
            "PRAGMA wal_autocheckpoint = 4000",  # pages; fewer checkpoints copy the same busy pages less often
            "PRAGMA foreign_keys = ON",
        )

    def reader(self) -> AbstractContextManager[Connection]:
        return self._readers.lent()

    @contextmanager
    def turn(self) -> Iterator[Connection]:
        """Queue writing processes in the kernel. SQLite's own waiting sleeps for up to 100 ms at a time."""
        try:
            fcntl.flock(self._queue, fcntl.LOCK_EX)
            with self._writer.lent() as db:
                yield db
        finally:
            fcntl.flock(self._queue, fcntl.LOCK_UN)

    def empty_log(self, db: Connection) -> bool:
        """Move the WAL into the file and cut it to nothing. A reader that still needs it prevents that."""
        db.exec_driver_sql("PRAGMA busy_timeout = 50").close()  # writers wait while this does, so it gives up soon
        try:
            return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            db.exec_driver_sql(_WAIT_PATIENTLY).close()

    def settle(self, db: Connection) -> None:
        db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    def writer_number(self) -> int:
        """It is among `living_writers` until this is closed, or its process dies. Call both in the turn."""
        if self._sign_of_life is None:
            self._sign_of_life = lockfiles.hold(Path(f"{self._path}-writer-{self._number}"))
        return self._number

    def living_writers(self, db: Connection) -> set[int]:
        folder, pattern = self._path.parent, f"{glob.escape(self._path.name)}-writer-*[0-9]"
        for path in lockfiles.abandoned(folder, pattern):
            path.unlink()
        return {int(path.name.rpartition("-")[2]) for path in folder.glob(pattern)}

    def has_room(self) -> bool:
        return shutil.disk_usage(self._path.parent).free > _RESERVED_BYTES

    def close(self) -> None:
        """The writing connection goes last: if no other process has the file open, it moves the WAL into it."""
        self._readers.close()
        with suppress(DBAPIError), self.turn() as db:  # a damaged file must close too
            db.invalidate()
        if self._sign_of_life:
            Path(self._sign_of_life.name).unlink(missing_ok=True)
            self._sign_of_life.close()
        os.close(self._queue)


class PostgreSQL:
    # The locks come before the snapshot, which would otherwise miss the rows of a table that was rewritten since.
    begin_reading = Prepared(
        text(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
            f"LOCK TABLE {', '.join(table.name for table in WITH_PATIENT_VALUES)} IN ACCESS SHARE MODE"
        )
    )
    # Each later statement sees all that the lock's previous holder committed.
    begin_writing = Prepared(text(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_GLAS})"))

    @classmethod
    def commit_within_turn(cls, db: Connection) -> None:
        """Commit what is done and begin again, with no other writer in between."""
        try:
            db.exec_driver_sql(f"SELECT pg_advisory_lock({_GLAS}); COMMIT")
            cls.begin_writing.run(db)
            db.exec_driver_sql(f"SELECT pg_advisory_unlock({_GLAS})")
        except BaseException:
            db.invalidate()  # or the pool would keep the lock
            raise

    def __init__(self, url: URL) -> None:
        self._number = _new_writer_number()
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={"application_name": "glasstree", **url.query}),
            **_COMMON,
            pool_size=8,
            max_overflow=8,
            pool_timeout=PATIENCE_SECONDS,
            pool_use_lifo=True,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 5, "tcp_user_timeout": PATIENCE_SECONDS * 1000, "client_encoding": "utf8"},
        )
        _run_on_connect(
            self.engine,
            f"SET lock_timeout = '{PATIENCE_SECONDS}s'",
            # A machine that dies holding the write lock must not keep it.
            f"SET idle_in_transaction_session_timeout = '{3 * PATIENCE_SECONDS}s'",
            # Every other value waits for the disk, and some for a standby too.
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            # A sign of life that costs no connection of its own, as the pool never closes its last.
            f"SELECT pg_advisory_lock_shared({_GLAS}, {self._number})",
        )

    def reader(self) -> AbstractContextManager[Connection]:
        """Through the pool, which first checks that the server is still there."""
        return self.engine.connect()

    turn = reader

    def empty_log(self, db: Connection) -> bool:
        """Its WAL is the server's to clear."""
        return True

    def settle(self, db: Connection) -> None:
        """The server checkpoints in the background."""

    def writer_number(self) -> int:
        return self._number

    def living_writers(self, db: Connection) -> set[int]:
        held = f"SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = {_GLAS} AND objsubid = 2"
        return set(db.scalars(text(held)))

    def has_room(self) -> bool:
        """Its disk cannot be seen from here."""
        return True

    def close(self) -> None:
        self.engine.dispose()


def open_database(url: str | None, default_file: Path) -> SQLite | PostgreSQL:
    if url is None:
        return SQLite(default_file)
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise Misconfigured("GLASSTREE_DATABASE_URL is not a URL like postgresql://user:password@host/name.") from None
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return PostgreSQL(parsed)
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return SQLite(Path(str(parsed.database)))
    raise Misconfigured("GLASSTREE_DATABASE_URL must name a PostgreSQL database or an SQLite file.")


def _new_writer_number() -> int:
    return secrets.randbits(31)


def _sqlite_engine(path: Path, mode: str, **pooling: Any) -> Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, check_same_thread=False)
        # An edit can leave bytes that are not UTF-8. Verification must get as far as naming that row.
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        return connection

    engine = create_engine(URL.create("sqlite", database=str(path)), creator=connect, **_COMMON, **pooling)
    _run_on_connect(engine, _WAIT_PATIENTLY, "PRAGMA temp_store = MEMORY")
    return engine


def _run_on_connect(engine: Engine, *statements: str) -> None:
    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _record: Any) -> None:
        for statement in statements:
            connection.execute(statement)
