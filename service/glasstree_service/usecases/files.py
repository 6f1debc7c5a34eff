"""Stored files: tables, model files, and whatever else may hold patient values and must be erasable for sure.

These are steps of other use cases, which check the permissions. Each piece is written, read and blanked in a
transaction of its own, so that a gigabyte holds up no prediction.
"""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import IO

from glasstree.errors import LimitError
from glasstree_service import clock, working_copies
from glasstree_service.context import Service
from glasstree_service.errors import Conflict, Gone, Unavailable, no_room
from glasstree_service.ids import new_id
from glasstree_service.records import StoredFile
from glasstree_service.store import Connection, files, rewriting

PIECE_BYTES = 512 * 1024
STAGED_FOR = timedelta(days=1)

_STEPS_BEFORE_ANSWERING = 50
_NO_LONGER_HERE = "The file is no longer here: it was erased, or was left unused for a day."


def save(service: Service, source: IO[bytes] | bytes, *, key_id: str | None = None) -> StoredFile:
    """The file is staged: unless a model claims it, `sweep` erases it after a day."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    file_id, at = new_id(), clock.now()
    with service.store.writing() as db:
        files.begin(db, file_id, key_id, at, service.store.database.writer_number())
    try:
        digest, size = hashlib.sha256(), 0
        while piece := stream.read(PIECE_BYTES):
            digest.update(piece)
            size += len(piece)
            if stream is source and size > service.settings.max_bytes:
                raise too_large(service.settings.max_bytes)
            if size > PIECE_BYTES and not service.store.database.has_room():
                raise no_room()
            with _adding_to(service, file_id) as db:
                files.add_piece(db, file_id, piece)
            if size > PIECE_BYTES:
                service.store.settle()
        file = StoredFile(file_id, "staged", key_id, at, digest.hexdigest(), size)
        with _adding_to(service, file_id) as db:
            files.complete(db, file)
    except BaseException:
        _discard_if_possible(service, file_id)
        raise
    return file


@contextmanager
def provisional(service: Service, content: bytes) -> Iterator[StoredFile]:
    """A file that is erased when the block ends, unless the block has claimed it."""
    file = save(service, content)
    try:
        yield file
    finally:
        _discard_if_possible(service, file.id)


def too_large(most_bytes: int) -> LimitError:
    return LimitError(f"The upload is over the limit of {most_bytes:,} bytes.")


def describe(service: Service, file_id: str) -> StoredFile:
    with service.store.glancing() as db:
        file = files.find(db, file_id)
    if file is None:
        raise Gone(_NO_LONGER_HERE)
    return file


def pieces(service: Service, file_id: str) -> Iterator[bytes]:
    with service.store.glancing() as db:
        piece_ids = files.piece_ids(db, file_id)
    for piece_id in piece_ids:
        with service.store.glancing() as db:
            piece = files.piece(db, piece_id)
        yield piece or b""


def read(service: Service, file_id: str, *, sha256: str | None = None) -> bytes:
    """`sha256` is what the file must hash to, where a record in the chain says so."""
    file, content = describe(service, file_id), io.BytesIO()
    content.writelines(pieces(service, file_id))
    if hashlib.sha256(content.getbuffer()).hexdigest() != (sha256 or file.sha256):
        describe(service, file_id)  # it may have been erased meanwhile
        raise Conflict("A stored file has been altered or damaged, so it is not used. Run `glasstree verify`.")
    return content.getvalue()


def claim(db: Connection, file_id: str) -> None:
    """Keep a staged file for good, in the transaction that stores its owner."""
    if not files.move(db, file_id, "staged", "kept"):
        raise Gone(_NO_LONGER_HERE)


def discard(service: Service, file_id: str) -> None:
    """Erase a staged file. One that has been claimed stays."""
    with service.store.writing() as db:
        was_staged = files.move(db, file_id, "staged", "erased")
    if was_staged:
        _blank_erased(service)
        service.store.scrub(patiently=False)


def sweep(service: Service) -> None:
    """Erase what was staged and forgotten, and what a crash left."""
    with service.store.writing() as db:
        files.erase_staged(db, clock.stamp(datetime.now(UTC) - STAGED_FOR))
    clear_after_crashes(service)


def clear_after_crashes(service: Service) -> None:
    """Erase the uploads and working copies of dead processes, and finish any erasure that was cut short."""
    working_copies.clear_abandoned(service.settings.home)
    with service.store.writing() as db:
        files.erase_cut_off(db, service.store.database.living_writers(db))
    _blank_erased(service)
    service.store.scrub(patiently=False)


def finish_erasing(service: Service) -> None:
    """Leave nothing of what was erased in the database's files. A worker finishes PostgreSQL's large tables."""
    working_copies.clear_abandoned(service.settings.home)
    _blank_erased(service)
    rewriting.hasten(service.store)
    service.store.scrub()
    list(islice(rewriting.steps(service.store, service.chunk_sizes.rewrite), _STEPS_BEFORE_ANSWERING))


@contextmanager
def _adding_to(service: Service, file_id: str) -> Iterator[Connection]:
    """A process that has lost PostgreSQL for a moment looks dead, and its file may have been erased meanwhile."""
    with service.store.writing() as db:
        if not files.is_staged(db, file_id):
            raise Unavailable("The file was erased before it was whole. Send it again.", retry_after=5)
        yield db


def _discard_if_possible(service: Service, file_id: str) -> None:
    with suppress(Unavailable):  # the sweep will have it
        discard(service, file_id)


def _blank_erased(service: Service) -> None:
    with service.store.glancing() as db:
        erased = {file_id: files.piece_ids(db, file_id) for file_id in files.erased(db)}
    for file_id, piece_ids in erased.items():
        for piece_id in piece_ids:
            with service.store.writing() as db:
                files.blank_piece(db, piece_id)
            if len(piece_ids) > 1:
                service.store.settle()
        with service.store.writing() as db:
            files.forget(db, file_id)
