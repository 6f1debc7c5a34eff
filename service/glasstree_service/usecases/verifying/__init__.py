"""Check the chain, and all that is stored against it. It writes nothing, and runs beside a busy service."""

from typing import NamedTuple

from glasstree.errors import InputError
from glasstree.signing import parse_public_key
from glasstree_service.access import Caller, Permission
from glasstree_service.checkpoints import Checkpoint
from glasstree_service.context import Service
from glasstree_service.events import Head
from glasstree_service.store import events
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.verifying import chain, file_hashes, rows
from glasstree_service.usecases.verifying.chain import Fault


class StoreVerification(NamedTuple):
    events: int  # how many were found in order
    head: Head
    fault: Fault | None  # the first break in the chain, or else the first record that differs from it

    @property
    def intact(self) -> bool:
        return self.fault is None

    @property
    def problem(self) -> str | None:
        return self.fault and self.fault.text


def verify(
    service: Service, caller: Caller, checkpoint: Checkpoint | None = None, *, public_key: str | None = None
) -> StoreVerification:
    """`public_key` is for a checkpoint from before the signing key was changed."""
    authorize(service, caller, Permission.AUDIT)
    signer = parse_public_key(public_key) if public_key else service.signer.public_key
    if checkpoint and not checkpoint.is_signed_by(signer):
        raise InputError(
            f"The checkpoint has been altered, or was not signed by the key {signer}. If the signing key has changed "
            "since, give the earlier public key."
        )
    head, differing = Head(), None
    while True:
        with service.store.reading() as db:
            page = events.following(db, head.seq or None, service.chunk_sizes.verification)
            if not page:
                fault = chain.cut_short(head, checkpoint) or differing or rows.unrecorded(db, head)
                return StoreVerification(head.seq, head, fault)
            head, fault = chain.follow(head, page, checkpoint)
            if fault:
                return StoreVerification(head.seq, head, fault)
            # A later break in the chain would explain a record that differs, so the walk goes on.
            differing = differing or rows.first_difference(db, page)
        differing = differing or file_hashes.first_difference(service, page)
