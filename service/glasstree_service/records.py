"""What the service keeps, as the store hands it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import orjson

from glasstree_service import clock
from glasstree_service.access import Caller, Role
from glasstree_service.events import Event, Kind, salted_hash

Status: TypeAlias = Literal["draft", "approved", "rejected", "retired"]
# What is left of a deleted draft, and of a retired model that was erased, is a row with one of these and no contents.
DELETED, ERASED = "deleted", "erased"
REMOVED = (DELETED, ERASED)
REMOVALS = {Kind.MODEL_DELETED: DELETED, Kind.MODEL_ERASED: ERASED}

# In place of a rule's number, where a value was not given and every rule that it could lead to has the same answer.
NO_RULE = 0

# staged: whoever saved it may still use or discard it. kept: a model or an evaluation owns it. erased: being blanked.
FileState: TypeAlias = Literal["staged", "kept", "erased"]


class Key(NamedTuple):
    id: str
    seq: int
    name: str
    role: Role
    secret_hash: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None

    @property
    def state(self) -> Literal["active", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= clock.now() else "active"

    @property
    def caller(self) -> Caller:
        return Caller(self.id, self.name, self.role)

    @property
    def digest(self) -> str:
        """Ties the secret to the key's event. The salt is the hash, which the log does not show."""
        return salted_hash(self.secret_hash.encode(), orjson.dumps([self.id, self.name, self.role, self.expires_at]))


class StoredFile(NamedTuple):
    id: str
    state: FileState
    key_id: str | None
    created_at: str
    sha256: str
    size: int


@lru_cache(maxsize=256)
def _parsed(about_json: bytes) -> Mapping[str, Any]:
    """Every prediction reads its model's record afresh."""
    about: Mapping[str, Any] = orjson.loads(about_json)
    return about


@dataclass(frozen=True, slots=True)
class ModelRecord:
    """A model's entry in the register. Only `status` and `table_id` ever change."""

    id: str
    seq: int
    name: str | None
    version: int | None  # None for a model with no name
    status: Status
    created_at: str
    created_by: str
    key_id: str | None
    file_id: str
    table_id: str | None  # None once the table is erased, and for an imported model
    about_json: bytes
    salt: bytes

    @property
    def about(self) -> Mapping[str, Any]:
        """What lists show without opening the model's file; `usecases.registering` gives the fields."""
        return _parsed(self.about_json)

    @property
    def fingerprint(self) -> str:
        return str(self.about["fingerprint"])

    @property
    def parent_id(self) -> str | None:
        """Of the model that it was edited from."""
        return str(self.about["ancestors"][-1]) if "ancestors" in self.about else None

    @property
    def identity(self) -> dict[str, Any]:
        """How events and explanations name it, beside its id."""
        return {"name": self.name, "version": self.version, "fingerprint": self.fingerprint}

    @property
    def title(self) -> str:
        return f'Version {self.version} of "{self.name}"' if self.name else f"Model {self.id}"

    @property
    def digest(self) -> str:
        fixed = [self.id, self.name, self.version, self.created_at, self.created_by, self.key_id, self.file_id]
        return salted_hash(self.salt, orjson.dumps(fixed), self.about_json)


class EvaluationRecord(NamedTuple):
    id: str
    seq: int
    model_id: str
    created_at: str
    created_by: str
    table_sha256: str
    file_id: str
    salt: bytes

    def digest(self, content: bytes) -> str:
        fixed = [self.id, self.model_id, self.created_at, self.created_by, self.table_sha256]
        return salted_hash(self.salt, orjson.dumps(fixed), content)


class PatientValues(NamedTuple):
    """The erasable part of a prediction, as it is stored. 0.1.0 had only the first four."""

    salt: bytes
    reference: bytes  # JSON
    inputs: bytes  # JSON
    explanation: bytes  # JSON, which is packed if there is a phrasebook
    rule: int | None = None
    occurred_at: str | None = None  # None unless the caller gave it
    phrasebook: str | None = None

    @property
    def is_whole(self) -> bool:
        return all(self[:4])

    def is_same_request(self, other: "PatientValues") -> bool:
        return (self.reference, self.inputs, self.occurred_at) == (other.reference, other.inputs, other.occurred_at)

    @property
    def digest(self) -> str:
        later = [] if self[4:] == (None, None, None) else [orjson.dumps(self[4:])]
        return salted_hash(*self[:4], *later)


class Outcome(NamedTuple):
    """What became of one prediction's patient. Erasure blanks the last two."""

    seq: int
    prediction_seq: int
    salt: bytes
    cells: bytes  # JSON, such as {"outcome": "died"}

    def is_as_logged(self, event: Event | None) -> bool:
        try:
            return event is not None and outcome_digest(*self[1:]) == event.details.get("digest")
        except TypeError:  # SQLite lets an edit put anything in any column
            return False


def outcome_digest(prediction_seq: int, salt: bytes, cells: bytes) -> str:
    return salted_hash(salt, orjson.dumps(prediction_seq), cells)


class Prediction(NamedTuple):
    event: Event
    values: PatientValues | None  # None once erased

    @property
    def id(self) -> str:
        return str(self.event.subject)

    @property
    def model_id(self) -> str:
        return str(self.event.model_id)

    @property
    def model_status(self) -> Status:
        """As it was when the prediction was made."""
        status: Status = self.event.details["status"]
        return status

    @property
    def reference(self) -> str | None:
        return orjson.loads(self.values.reference) if self.values else None

    @property
    def is_in_batch(self) -> bool:
        return bool(self.event.details.get("in_batch"))

    @property
    def is_intact(self) -> bool:
        """Neither erased nor altered."""
        try:
            return self.values is not None and self.values.digest == self.event.details.get("digest")
        except TypeError:  # SQLite lets an edit put anything in any column
            return False

    @property
    def occurred_at(self) -> str:
        """Its clinical time: the one that the caller gave, or else when it was recorded."""
        return (self.values and self.values.occurred_at) or self.event.at

    @property
    def day(self) -> str:
        return clock.day_of(self.occurred_at)

    @property
    def inputs(self) -> dict[str, Any]:
        return orjson.loads(self.values.inputs) if self.values else {}

    @property
    def rule(self) -> int:
        """Of one that is intact. 0.1.0 noted it only in the explanation."""
        assert self.values
        if self.values.rule is not None:
            return self.values.rule
        rule = orjson.loads(self.values.explanation)["rule"]
        return int(rule["id"]) if rule else NO_RULE
