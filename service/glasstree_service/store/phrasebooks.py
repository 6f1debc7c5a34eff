"""The phrasebooks with which recorded explanations are packed. They quote a model, and are erased with it."""

from sqlalchemy import Connection, insert, select, update

from glasstree_service.store import rewriting
from glasstree_service.store.tables import phrasebooks


def add(db: Connection, model_id: str, key: str, content: bytes) -> None:
    db.execute(insert(phrasebooks).values(model_id=model_id, key=key, content=content))


def find(db: Connection, model_id: str, key: str) -> bytes | None:
    query = select(phrasebooks.c.content).where(phrasebooks.c.model_id == model_id, phrasebooks.c.key == key)
    content = db.scalar(query)
    return content if isinstance(content, bytes) else None


def blank(db: Connection, model_id: str) -> None:
    db.execute(update(phrasebooks).where(phrasebooks.c.model_id == model_id).values(key=None, content=None))
    rewriting.request(db, phrasebooks)
