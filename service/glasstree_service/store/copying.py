"""Copy a whole store, between any two kinds of database, in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, delete, func, insert, inspect, select, tuple_
from sqlalchemy.exc import DatabaseError

from glasstree.errors import InputError
from glasstree_service.store import rewriting
from glasstree_service.store.tables import (
    WITH_PATIENT_VALUES,
    metadata,
    pieces,
    rewrites,
    sessions,
    summaries,
    summarised,
    workers,
)

# A copy has no running processes or browsers, and makes its summaries again from records that can be verified.
_LEFT_OUT = (sessions, workers, summaries, summarised, rewrites)
_PIECES_AT_ONCE = 16


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise InputError(f"{file} is damaged, or is not a backup. Nothing was restored.") from error


def is_a_store(db: Connection) -> bool:
    return {"alembic_version", "audit_events"} <= set(inspect(db).get_table_names())


def has_every_table(db: Connection) -> bool:
    return set(metadata.tables) <= set(inspect(db).get_table_names())


def copy_all(source: Connection, target: Connection, rows_at_once: int) -> None:
    """`source` is in one snapshot, and `target` is empty and in one transaction."""
    for table in metadata.sorted_tables:
        if table not in _LEFT_OUT:
            _copy(source, target, table, _PIECES_AT_ONCE if table is pieces else rows_at_once)
            _continue_numbering(target, table)


def delete_all(db: Connection) -> None:
    for table in reversed(metadata.sorted_tables):
        if table is not rewrites and db.execute(delete(table)).rowcount and table in WITH_PATIENT_VALUES:
            rewriting.request(db, table)


def _copy(source: Connection, target: Connection, table: Table, rows_at_once: int) -> None:
    """In the order of the key, which keeps SQLite from moving rows and leaving copies that no erasure reaches."""
    key = list(table.primary_key)
    first = select(table).order_by(*key).limit(rows_at_once)
    query = first
    while rows := source.execute(query).mappings().all():
        target.execute(insert(table), [dict(row) for row in rows])
        query = first.where(tuple_(*key) > tuple(rows[-1][column] for column in key))


def _continue_numbering(db: Connection, table: Table) -> None:
    """PostgreSQL's counters do not notice rows that bring their own numbers."""
    if db.dialect.name == "postgresql" and (counted := table.autoincrement_column) is not None:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, counted.name), func.max(counted))))
