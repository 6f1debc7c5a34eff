"""PostgreSQL's tables are rewritten after an erasure, and ANALYZE no longer samples their patient values."""

from alembic import op
from sqlalchemy import Boolean, Column, Text, text

revision = "0005"
down_revision = "0004"

_PATIENT_VALUES = {
    "predictions": {
        "salt": "bytea",
        "reference": "bytea",
        "inputs": "bytea",
        "explanation": "bytea",
        "occurred_at": "text",
    },
    "outcomes": {"salt": "bytea", "cells": "bytea"},
    "phrasebooks": {"content": "bytea"},
    "summaries": {"content": "bytea"},
    "pieces": {"data": "bytea"},
}


def upgrade() -> None:
    rewrites = op.create_table(
        "rewrites",
        Column("name", Text, primary_key=True),
        Column("is_returning", Boolean, primary_key=True),
        Column("due_at", Text, nullable=False),
    )
    if op.get_bind().dialect.name != "postgresql":
        return
    for table, columns in _PATIENT_VALUES.items():
        # Giving a column its own type again rewrites nothing, drops its samples, and resets its storage.
        changes = (f"ALTER {name} TYPE {kind}, ALTER {name} SET STATISTICS 0" for name, kind in columns.items())
        op.execute(f"ALTER TABLE {table} {', '.join(changes)}")
    op.execute("ALTER TABLE pieces ALTER COLUMN data SET STORAGE EXTERNAL")
    if op.get_bind().scalar(text("SELECT EXISTS (SELECT FROM audit_events)")):  # for what 0.1.0 erased
        op.bulk_insert(rewrites, [{"name": name, "is_returning": False, "due_at": ""} for name in _PATIENT_VALUES])
