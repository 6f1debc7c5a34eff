"""Files in the database, in pieces, so that machines need share no disk and no transaction is long."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, or_, select, update

from glasstree_service.records import FileState, StoredFile
from glasstree_service.store import rewriting
from glasstree_service.store.tables import files, pieces


def begin(db: Connection, file_id: str, key_id: str | None, at: str, writer: int) -> None:
    db.execute(insert(files).values(id=file_id, state="staged", key_id=key_id, created_at=at, writer=writer))


def is_staged(db: Connection, file_id: str) -> bool:
    return bool(db.scalar(select(files.c.state == "staged").where(files.c.id == file_id)))


def add_piece(db: Connection, file_id: str, data: bytes) -> None:
    db.execute(insert(pieces), {"file_id": file_id, "data": data})


def complete(db: Connection, file: StoredFile) -> None:
    db.execute(update(files).where(files.c.id == file.id).values(sha256=file.sha256, size=file.size, writer=None))


def find(db: Connection, file_id: str) -> StoredFile | None:
    """None too for a file that is not yet whole, or is on its way out."""
    is_there = (files.c.id == file_id, files.c.sha256.is_not(None), files.c.state != "erased")
    query = select(*files.c[StoredFile._fields]).where(*is_there)
    return next(map(StoredFile._make, db.execute(query).all()), None)


def piece_ids(db: Connection, file_id: str) -> list[int]:
    return list(db.scalars(select(pieces.c.id).where(pieces.c.file_id == file_id).order_by(pieces.c.id)))


def piece(db: Connection, piece_id: int) -> bytes | None:
    """None once it is blanked, or where an edit has put something else in its place."""
    data = db.scalar(select(pieces.c.data).where(pieces.c.id == piece_id))
    return data if isinstance(data, bytes) else None


def move(db: Connection, file_id: str, was: FileState, becomes: FileState) -> bool:
    """Whether the file was in the state expected."""
    return bool(
        db.execute(update(files).where(files.c.id == file_id, files.c.state == was).values(state=becomes)).rowcount
    )


def erased(db: Connection) -> list[str]:
    return list(db.scalars(select(files.c.id).where(files.c.state == "erased")))


def erase_staged(db: Connection, before: str) -> None:
    db.execute(update(files).where(files.c.state == "staged", files.c.created_at < before).values(state="erased"))


def erase_cut_off(db: Connection, living_writers: Collection[int]) -> None:
    has_no_writer = or_(files.c.writer.is_(None), files.c.writer.not_in(living_writers))
    is_unfinished = (files.c.state == "staged", files.c.sha256.is_(None))
    db.execute(update(files).where(*is_unfinished, has_no_writer).values(state="erased"))


def blank_piece(db: Connection, piece_id: int) -> None:
    db.execute(update(pieces).where(pieces.c.id == piece_id).values(file_id=None, data=None))
    rewriting.request(db, pieces)


def forget(db: Connection, file_id: str) -> None:
    db.execute(delete(files).where(files.c.id == file_id))
