"""Clear erased values out of PostgreSQL's files, where old row versions stay until something overwrites them.

VACUUM FULL would do it, but stops every prediction for as long as it takes. So a table's rows are moved, a few at a
time, into a table that inherits from it, where every query still finds them. The emptied table is truncated, which
gives it new files, and the rows are moved back. Any process can take the next step, so a crash loses nothing.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from sqlalchemy import Connection, LargeBinary, Table, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError

from glasstree_service import clock
from glasstree_service.errors import Unavailable
from glasstree_service.logs import fields
from glasstree_service.store.backends import PostgreSQL
from glasstree_service.store.database import Store
from glasstree_service.store.tables import metadata, rewrites

log = logging.getLogger(__name__)

# Every job discards a file, and gigabytes of tables are not to be rewritten for each. An erasure calls `hasten`.
_DELAY = timedelta(days=1)
_BYTES_AT_ONCE = 1 << 20
_LOCK_NOT_AVAILABLE, _INSUFFICIENT_PRIVILEGE = "55P03", "42501"
_NOT_THE_OWNER = (
    "The values are erased, but PostgreSQL's files keep them until its tables are rewritten. For that, the user in "
    "GLASSTREE_DATABASE_URL must own the tables and be allowed to create others."
)
_BRIEF_PATIENCE = text("SET LOCAL lock_timeout = '50ms'")  # writers wait while a step does
# Such as pg_dump, which takes its snapshot before its locks. Ours lock first, and DBOS reads other tables.
_ANOTHER_PROGRAM_HAS_A_SNAPSHOT = text(
    "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL "
    "AND backend_xmin IS NOT NULL AND application_name <> current_setting('application_name') "
    "AND NOT starts_with(application_name, 'dbos_'))"
)
_UNSAMPLED_COLUMNS = text(
    "SELECT attname FROM pg_attribute "
    "WHERE attrelid = CAST(:name AS regclass) AND attstattarget = 0 AND attnum > 0 AND NOT attisdropped"
)


def request(db: Connection, *tables: Table) -> None:
    """Call it in the transaction that blanks or deletes their values."""
    if db.dialect.name == "postgresql":
        due_at = clock.stamp(datetime.now(UTC) + _DELAY)
        rows = [{"name": table.name, "is_returning": False, "due_at": due_at} for table in tables]
        db.execute(insert(rewrites).values(rows).on_conflict_do_nothing())


def hasten(store: Store) -> None:
    """Those that are due keep their places, or a stream of erasures could put one off for ever."""
    with store.writing() as db:
        now = clock.now()
        db.execute(update(rewrites).where(rewrites.c.due_at > now).values(due_at=now))


def steps(store: Store, rows_at_once: int) -> Iterator[None]:
    """Each is one short transaction. They end when no table is due, or a long read such as a backup is in the way."""
    with suppress(_InTheWayError):
        while True:
            with store.reading() as db:
                if (move := _due(db)) is None:
                    return
                rows, are_last = move.first_rows(db, rows_at_once)  # it passes over dead rows, so writers do not wait
            with _giving_way(store) as db:
                if _due(db) == move:
                    move.begin(db)
                    if are_last:
                        move.finish(db, rows_at_once)
                    else:
                        move.take(db, rows)
            yield


class _InTheWayError(Exception):
    """A reader is, so the step waits."""


@contextmanager
def _giving_way(store: Store) -> Iterator[Connection]:
    with store.writing() as db:
        db.execute(_BRIEF_PATIENCE)
        try:
            yield db
        except DBAPIError as error:
            code = getattr(error.orig, "sqlstate", None)
            if code == _LOCK_NOT_AVAILABLE:
                raise _InTheWayError from None
            if code == _INSUFFICIENT_PRIVILEGE:
                log.error(_NOT_THE_OWNER)
                raise Unavailable(_NOT_THE_OWNER) from None
            raise


@dataclass(frozen=True)
class _Move:
    """Of one table's rows, out to its child or back."""

    table: Table
    is_returning: bool

    @property
    def child(self) -> str:
        return f"{self.table.name}_moved"

    @property
    def ends(self) -> tuple[str, str]:
        return (self.child, self.table.name) if self.is_returning else (self.table.name, self.child)

    def first_rows(self, db: Connection, most: int) -> tuple[list[str], bool]:
        """Their places in the file, and whether no others follow."""
        size = " + ".join(f"coalesce(length({c.name}), 0)" for c in self.table.c if isinstance(c.type, LargeBinary))
        key = ", ".join(column.name for column in self.table.primary_key)
        found = db.execute(text(f"SELECT ctid, {size} FROM ONLY {self.ends[0]} ORDER BY {key} LIMIT {most}")).all()
        before = accumulate((size for _, size in found), initial=0)
        rows = [place for (place, _), so_far in zip(found, before, strict=False) if so_far < _BYTES_AT_ONCE]
        return rows, len(rows) == len(found) < most

    def begin(self, db: Connection) -> None:
        if db.scalar(select(func.to_regclass(self.child))) is None:
            parent = self.table.name
            db.execute(text(f"LOCK TABLE {parent}"))  # a query that is under way would not know of the child
            db.execute(text(f"CREATE TABLE {self.child} (LIKE {parent} INCLUDING ALL) INHERITS ({parent})"))
            for column in db.scalars(_UNSAMPLED_COLUMNS, {"name": parent}).all():
                db.execute(text(f"ALTER TABLE {self.child} ALTER COLUMN {column} SET STATISTICS 0"))

    def take(self, db: Connection, rows: Sequence[str]) -> None:
        source, target = self.ends
        taken = f"DELETE FROM ONLY {source} WHERE ctid = ANY(CAST(:rows AS tid[])) RETURNING *"
        db.execute(text(f"WITH taken AS ({taken}) INSERT INTO {target} SELECT * FROM taken"), {"rows": rows})

    def finish(self, db: Connection, rows_at_once: int) -> None:
        """A truncated table looks empty to every snapshot. So the last rows leave it in a transaction of their own,
        and it is truncated only once no snapshot from before then can still look for them here.
        """
        while rows := self.first_rows(db, rows_at_once)[0]:
            self.take(db, rows)
        PostgreSQL.commit_within_turn(db)
        db.execute(_BRIEF_PATIENCE)
        db.execute(text(f"LOCK TABLE {self.table.name}"))  # a reader's LOCK fails if the child goes as it is listed
        if self.first_rows(db, 1)[0] or db.scalar(_ANOTHER_PROGRAM_HAS_A_SNAPSHOT):
            raise _InTheWayError
        its_row = (rewrites.c.name == self.table.name, rewrites.c.is_returning == self.is_returning)
        if self.is_returning:
            db.execute(text(f"DROP TABLE {self.child}"))
            db.execute(delete(rewrites).where(*its_row))
            log.info("table rewritten", extra=fields(table=self.table.name))
        else:
            db.execute(text(f"TRUNCATE ONLY {self.table.name}"))
            db.execute(update(rewrites).where(*its_row).values(is_returning=True, due_at=""))


def _due(db: Connection) -> _Move | None:
    """Rows come back before any others leave."""
    query = select(rewrites).where(rewrites.c.due_at <= clock.now())
    found = db.execute(query.order_by(rewrites.c.is_returning.desc(), rewrites.c.due_at, rewrites.c.name)).first()
    return _Move(metadata.tables[found.name], found.is_returning) if found else None
