"""A session that began at an identity provider keeps what it needs to ask about the person again."""

from alembic import op
from sqlalchemy import Column, LargeBinary, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("sessions", Column("sealed_grant", LargeBinary))
    op.add_column("sessions", Column("asked_at", Text))
