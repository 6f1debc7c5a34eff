"""What every use case works with. There is one in each process."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

from glasstree.errors import InputError
from glasstree.signing import Signer
from glasstree_service import home, working_copies
from glasstree_service.errors import Misconfigured, NotFound
from glasstree_service.events import Act, Event
from glasstree_service.model_cache import ModelCache
from glasstree_service.phrasebook import Phrasebook
from glasstree_service.settings import Settings
from glasstree_service.store.backends import open_database
from glasstree_service.store.database import Store
from glasstree_service.store.group_commit import GroupCommit
from glasstree_service.store.migrating import migrate
from glasstree_service.store.recording import LogEntry, write_entries
from glasstree_service.throttling import MinuteCounter

if TYPE_CHECKING:
    from glasstree.judging.live_findings import Alarm
    from glasstree_service.identity_provider import IdentityProvider


@dataclass(frozen=True, slots=True)
class ChunkSizes:
    """How many rows long work takes at a time, so that it holds no lock for long and needs little memory."""

    erasure: int = 200
    verification: int = 500
    log_export: int = 2000
    backup: int = 2000
    recording: int = 1000
    outcomes: int = 1000
    export: int = 2000
    summary: int = 5000
    rewrite: int = 1000


@dataclass(eq=False)
class Service:
    settings: Settings
    store: Store
    signer: Signer
    recorder: GroupCommit[LogEntry, Event]
    open_models: ModelCache = field(default_factory=ModelCache)
    open_phrasebooks: dict[tuple[str, bool], Phrasebook] = field(default_factory=dict)  # changed in the write lock
    alarms: dict[str, tuple[object, list["Alarm"]]] = field(default_factory=dict)  # by model, with what they rest on
    refusals: MinuteCounter = field(default_factory=MinuteCounter)
    chunk_sizes: ChunkSizes = field(default_factory=ChunkSizes)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Safe from many processes at once."""
        home.make_private(settings.home)
        working_copies.clear_abandoned(settings.home)
        signer = _signer(settings)
        url = settings.database_url.get_secret_value() if settings.database_url else None
        store = Store(open_database(url, settings.home / home.DATABASE_FILE))
        try:
            migrate(store)
        except BaseException:
            store.close()
            raise
        return cls(settings, store, signer, GroupCommit(store, write_entries))

    @cached_property
    def identity_provider(self) -> "IdentityProvider":
        if self.settings.oidc_issuer is None:
            raise NotFound("Single sign-on is not set up here. Sign in with a key.")
        from glasstree_service.identity_provider import IdentityProvider  # most processes never need Authlib

        return IdentityProvider(self.settings)

    def log(self, act: Act) -> Event:
        """Record something that changes nothing else. It is on disk when this returns."""
        return self.recorder.submit(LogEntry(act))

    def close(self) -> None:
        self.store.close()


def _signer(settings: Settings) -> Signer:
    path = settings.home / home.SIGNING_KEY_FILE
    given = settings.signing_key
    try:
        return Signer(given.get_secret_value() if given else home.kept_secret(path, lambda: Signer.generate().secret))
    except InputError as error:
        raise Misconfigured(f"{'GLASSTREE_SIGNING_KEY' if given else path} cannot be used. {error}") from None
