"""Browser sessions and one-time sign-in links, which are stored only as hashes."""

from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, delete, insert, select, update

from glasstree_service.store.tables import sessions

SessionKind: TypeAlias = Literal["browser", "link"]


class Session(NamedTuple):
    token_hash: str
    kind: SessionKind
    key_id: str
    created_at: str
    expires_at: str
    sealed_grant: bytes | None
    asked_at: str | None


def add(db: Connection, session: Session) -> None:
    """Also drops what has expired, so that the table needs no sweeping."""
    db.execute(delete(sessions).where(sessions.c.expires_at <= session.created_at))
    db.execute(insert(sessions).values(session._asdict()))


def find(db: Connection, token_hash: str, kind: SessionKind, now: str) -> Session | None:
    query = select(sessions).filter_by(token_hash=token_hash, kind=kind).where(sessions.c.expires_at > now)
    return next(map(Session._make, db.execute(query)), None)


def extend(db: Connection, token_hash: str, expires_at: str) -> None:
    db.execute(update(sessions).filter_by(token_hash=token_hash).values(expires_at=expires_at))


def take_turn_to_ask(db: Connection, session: Session, now: str) -> bool:
    """True for only one of the requests that found the session so, since a refresh token may work only once."""
    unchanged = update(sessions).filter_by(token_hash=session.token_hash, asked_at=session.asked_at)
    return db.execute(unchanged.values(asked_at=now)).rowcount > 0


def keep_grant(db: Connection, token_hash: str, sealed_grant: bytes) -> None:
    db.execute(update(sessions).filter_by(token_hash=token_hash).values(sealed_grant=sealed_grant))


def remove(db: Connection, token_hash: str) -> bool:
    return db.execute(delete(sessions).filter_by(token_hash=token_hash)).rowcount > 0
