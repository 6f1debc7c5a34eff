"""Back up and restore, for the command line alone. A backup is an SQLite database, whatever the store is."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace as altered
from pathlib import Path
from typing import NamedTuple

from glasstree.errors import InputError
from glasstree_service import erasure_list
from glasstree_service.access import OPERATOR
from glasstree_service.context import Service
from glasstree_service.erasure_list import Erasure
from glasstree_service.errors import Conflict
from glasstree_service.events import Act, Head, Kind
from glasstree_service.home import ERASURES_FILE, flush_folder
from glasstree_service.store import copying, events, models, workers
from glasstree_service.store.backends import SQLite
from glasstree_service.store.database import Store
from glasstree_service.store.migrating import migrate
from glasstree_service.usecases.erasing import erase_again
from glasstree_service.usecases.files import clear_after_crashes, finish_erasing
from glasstree_service.usecases.keys import revoke_again
from glasstree_service.usecases.verifying import verify
from glasstree_service.working_copies import scratch_file


class Restored(NamedTuple):
    head: Head  # of the backup
    public_key: str | None  # of the service that made it
    repeated: int | None  # later erasures and revocations; None where nothing told of them


def back_up(service: Service, file: Path) -> Head:
    """The file appears whole or not at all."""
    if file.exists():
        raise Conflict(f"{file} exists, and a backup never overwrites. Choose another name.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    clear_after_crashes(service)
    with scratch_file(service.settings.home, file.parent) as draft:
        with closing(Store(SQLite(draft))) as copy:
            migrate(copy)
            service.log(Act(OPERATOR, Kind.BACKUP_MADE, details={"public_key": service.signer.public_key}))
            with service.store.reading() as source, copy.writing() as target:
                copying.copy_all(source, target, service.chunk_sizes.backup)
                head = events.head(target)
            copy.scrub()
        draft.rename(file)
        flush_folder(file.parent)
    return head


def restore(service: Service, file: Path, *, replace: bool, erasures: Sequence[Path] = ()) -> Restored:
    """The store changes in one transaction, once the backup has verified and has lost all that was erased since."""
    _check_is_free(service, replace)
    with _verified_copy(service, file) as backup:
        with backup.store.writing() as db:
            head, made = events.head(db), events.search(db, events.Search(kinds=[Kind.BACKUP_MADE]), None, 1)
            restored = events.append(db, Act(OPERATOR, Kind.BACKUP_RESTORED))
        listed = _known_erasures(service, erasures, head)
        revoke_again(backup, listed or ())
        erase_again(backup, listed or ())
        with backup.store.reading() as source, service.store.writing() as target:
            _check_is_free(service, replace)
            service.open_phrasebooks.clear()
            copying.delete_all(target)
            copying.copy_all(source, target, service.chunk_sizes.backup)
            repeated = events.head(source).seq - restored.seq
    clear_after_crashes(service)  # the backup may have caught an upload halfway
    finish_erasing(service)
    return Restored(head, made[0].details["public_key"] if made else None, None if listed is None else repeated)


def _known_erasures(service: Service, others: Sequence[Path], backups_end: Head) -> set[Erasure] | None:
    """From the data folder's list, other lists and the log that is about to go. The folder's list gains them all."""
    own = service.settings.home / ERASURES_FILE
    kept = erasure_list.read(own) if own.exists() else set()
    found = kept.union(*map(erasure_list.read, others))
    wanted, after = events.Search(kinds=erasure_list.KINDS), None
    with service.store.glancing() as db:
        removed = set(models.removed_ids(db))
        is_same_log = backups_end in [each.head for each in events.numbered(db, [backups_end.seq]).values()]
        while page := events.search(db, wanted, after, service.chunk_sizes.backup):
            needed = (each for each in page if each.kind != Kind.PREDICTION_ERASED or each.model_id not in removed)
            found.update(Erasure(each.kind, str(each.subject), each.at) for each in needed)
            after = page[-1].seq
    erasure_list.add(service.settings.home, sorted(found - kept))
    return found if found or others or is_same_log else None


def _check_is_free(service: Service, replace: bool) -> None:
    timeout = service.settings.worker_timeout_seconds
    with service.store.glancing() as db:
        if workers.heard_within(db, timeout):
            raise Conflict(f"A worker has used this store in the last {timeout} s. Stop the service and its workers.")
        if (held := events.head(db).seq) and not replace:
            raise Conflict(
                f"This store is not empty: its log ends at event {held:,}. Restore into a new data folder or "
                "database, or give --replace to destroy what it holds."
            )


@contextmanager
def _verified_copy(service: Service, file: Path) -> Iterator[Service]:
    """A copy, as a backup from an earlier release has to be migrated, and the file is never to change."""
    if Path(f"{file}-wal").exists():
        raise InputError(
            f"{file} is in use or was left in use, so part of it is in another file. Use `glasstree backup`."
        )
    with scratch_file(service.settings.home, service.settings.home) as path:
        shutil.copyfile(file, path)
        with closing(Store(SQLite(path))) as store, copying.refusing_damage(file):
            _check(backup := altered(service, store=store), file)
            yield backup


def _check(backup: Service, file: Path) -> None:
    with backup.store.glancing() as db:
        if not copying.is_a_store(db):
            raise InputError(f"{file} is not a backup of glasstree. Nothing was restored.")
    migrate(backup.store)
    with backup.store.glancing() as db:
        if not copying.has_every_table(db):
            raise InputError(f"{file} is damaged: it lacks a table. Nothing was restored.")
    if problem := verify(backup, OPERATOR).problem:
        raise Conflict(f"{file} is not intact, so nothing was restored. {problem}")
