"""The tables as queries see them. The migrations alone create them.

Patient values live only in `predictions`, `outcomes`, `phrasebooks` and `pieces`. Rows there are added at the end and
are blanked, never deleted or grown: SQLite would move their neighbours, and leave copies behind that no later erasure
reaches. `summaries` can give a value away too, and are kept safe by their padding.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from glasstree.errors import InputError


def storable(text: str) -> str:
    """Refuse on both databases what PostgreSQL cannot hold."""
    if "\0" in text or (not text.isascii() and text.encode(errors="ignore").decode() != text):
        raise InputError("A name or id holds a NUL character or half of a surrogate pair. Remove it.")
    return text


class Words(TypeDecorator[str]):
    """Text that comes from a caller."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


# SQLite orders a table by its key only where the type is spelt INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

audit_events = Table(
    "audit_events",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("at", Text, nullable=False),
    Column("actor", Words, nullable=False),
    Column("key_id", Text),
    Column("kind", Words, nullable=False),
    Column("model_id", Words),
    Column("subject", Words),
    Column("details", Text, nullable=False),
    Column("previous", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("events_by_time", "at", "seq"),
    Index("events_by_actor", "actor", "kind", "seq"),
    Index("events_by_actor_and_model", "actor", "model_id", "kind", "seq"),
    Index("events_by_kind", "kind", "seq"),
    Index("events_by_model", "model_id", "kind", "seq"),
    Index("events_by_subject", "subject", "kind", "seq"),
)

# The erasable part of each recorded prediction. Its event, with the same `seq`, says who, when and which model.
predictions = Table(
    "predictions",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("bucket", Integer),
    Column("salt", LargeBinary),
    Column("reference", LargeBinary),
    Column("inputs", LargeBinary),
    Column("explanation", LargeBinary),
    Column("rule", Integer),
    Column("occurred_at", Text),
    Column("phrasebook", Text),
    Index("predictions_by_bucket", "bucket", "seq"),
)

phrasebooks = Table(
    "phrasebooks",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("model_id", Text, nullable=False),
    Column("key", Text),
    Column("content", LargeBinary),
)

# Each has an event with the same `seq`.
outcomes = Table(
    "outcomes",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("prediction_seq", BigInteger, nullable=False),
    Column("salt", LargeBinary),
    Column("cells", LargeBinary),
    Index("outcomes_by_prediction", "prediction_seq", "seq"),
)

# Summaries have to be rewritten. SQLite moves only the start of a row, which is less than a page; the rest lies in
# overflow pages, which stay put and are zeroed when freed. A page of padding puts all of `content` there.
SUMMARY_PADDING = bytes(4096)

summaries = Table(
    "summaries",
    metadata,
    Column("model_id", Text, primary_key=True),
    Column("span", Text, primary_key=True),
    Column("start", Text, primary_key=True),
    Column("padding", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

summarised = Table(
    "summarised",
    metadata,
    Column("model_id", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
)

# 0.1.0 hashed a reference as it was typed. Its rows may not be rewritten, so their buckets are corrected here.
corrected_buckets = Table(
    "corrected_buckets",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("bucket", Integer, nullable=False),
    Index("corrections_by_bucket", "bucket", "seq"),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Words, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("name", Words, nullable=False),
    Column("role", Text, nullable=False),
    Column("secret_hash", Text, nullable=False, unique=True),
    Column("created_at", Text, nullable=False),
    Column("expires_at", Text),
    Column("revoked_at", Text),
)

files = Table(
    "files",
    metadata,
    Column("id", Words, primary_key=True),
    Column("state", Text, nullable=False),
    Column("key_id", Text),
    Column("created_at", Text, nullable=False),
    Column("sha256", Text),
    Column("size", BigInteger),
    Column("writer", BigInteger),  # the process that is writing it, until it is whole
    Index("files_by_state", "state", "created_at"),
)

pieces = Table(
    "pieces",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("file_id", Words, ForeignKey("files.id")),
    Column("data", LargeBinary),
    Index("pieces_by_file", "file_id", "id"),
)

WITH_PATIENT_VALUES = (predictions, outcomes, phrasebooks, summaries, pieces)

# Those of them whose files on PostgreSQL still hold erased values. `rewriting` works through it.
rewrites = Table(
    "rewrites",
    metadata,
    Column("name", Text, primary_key=True),
    Column("is_returning", Boolean, primary_key=True),
    Column("due_at", Text, nullable=False),
)

# A deleted draft keeps its row, without the columns that may be null, so that its version is never used again.
models = Table(
    "models",
    metadata,
    Column("id", Words, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("name", Words),
    Column("version", Integer),
    Column("status", Words, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("created_by", Words, nullable=False),
    Column("key_id", Text),
    Column("file_id", Text, ForeignKey("files.id")),
    Column("table_id", Text, ForeignKey("files.id")),
    Column("about", LargeBinary),
    Column("salt", LargeBinary),
    UniqueConstraint("name", "version", name="one_model_a_version"),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Words, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("model_id", Text, ForeignKey("models.id"), nullable=False),
    Column("created_at", Text, nullable=False),
    Column("created_by", Words, nullable=False),
    Column("table_sha256", Text, nullable=False),
    Column("file_id", Text, ForeignKey("files.id"), nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Index("evaluations_by_model", "model_id", "seq"),
)

# What may quote a patient, such as the order or why it failed, is in the files that a job names.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Words, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("progress", Float, nullable=False),
    Column("key_id", Text),
    Column("created_by", Words, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("started_at", Text),
    Column("ended_at", Text),
    Column("model_id", Text),
    Column("request_hash", Text),
    Column("order_id", Text, nullable=False),
    Column("table_id", Text),
    Column("outcome_id", Text),
    Column("other_model_id", Text),
    Index("jobs_by_status", "status", "seq"),
    Index("jobs_by_key", "key_id", "seq"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen_at", BigInteger, nullable=False),
)

# Browser sessions and one-time sign-in links. A row's token is known only to its holder.
sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key_id", Text, ForeignKey("keys.id"), nullable=False),
    Column("created_at", Text, nullable=False),
    Column("expires_at", Text, nullable=False),
    Column("sealed_grant", LargeBinary),  # the identity provider's tokens, which only the session's token opens
    Column("asked_at", Text),  # when the provider was last asked about the person
)
