"""Edit a model: try some edits, or save them as the next draft of its name."""

import hashlib
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson
import pandas as pd
from pydantic import BaseModel, Field, JsonValue

from glasstree.editing import Editor, parse_edits, table_for
from glasstree.errors import InputError
from glasstree.exporting import model_file
from glasstree.model import Model
from glasstree.tree.schema import Level
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Gone
from glasstree_service.ids import new_id
from glasstree_service.records import REMOVED, ModelRecord
from glasstree_service.store import models
from glasstree_service.store.tables import storable
from glasstree_service.usecases.inspecting import inspect_model, training_table
from glasstree_service.usecases.lookup import StoredModel, find_model
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.registering import Finish, register
from glasstree_service.usecases.reviewing import for_the_log
from glasstree_service.usecases.staging import Slowly
from glasstree_service.usecases.training import fit


class Blank(BaseModel, frozen=True):
    """The one leaf from which a published rule is written."""

    name: str | None = Field(None, max_length=200)
    target: str
    classes: tuple[Level, ...] = ()
    positive: Level | None = None


class DraftRequest(BaseModel, frozen=True):
    """Edits to a stored model, or to a blank one."""

    model_id: str | None = None
    blank: Blank | None = None
    edits: tuple[dict[str, JsonValue], ...] = ()


class Trying(DraftRequest, frozen=True):
    id: str = Field(default_factory=new_id)


class Revising(DraftRequest, frozen=True):
    id: str = Field(default_factory=new_id)
    comment: str

    @property
    def request_hash(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class EditTrial(NamedTuple):
    draft: DraftRequest
    model: Model
    numbers: Sequence[int]  # by which further edits name each of its nodes

    @classmethod
    def read(cls, result: bytes) -> "EditTrial":
        kept = orjson.loads(result)
        model = Model.of(model_file.reopen(kept["model"].encode()))
        return cls(DraftRequest.model_validate(kept["draft"]), model, kept["numbers"])


def checked_comment(comment: str) -> str:
    if not (comment := for_the_log(comment, "comment")):
        raise InputError("Say in `comment` why the tree is changed. It stays in the log, so name no patient.")
    return comment


def try_edits(service: Service, caller: Caller, order: Trying, slowly: Slowly) -> dict[str, Any]:
    """For `EditTrial.read`. Nothing enters the register."""
    model, frame = _start(service, caller, order, "trying edits", slowly)
    numbers = list(range(len(model.tree.nodes)))
    if order.edits:
        model, numbers = slowly(partial(_edited, service, model, frame, order.edits))
    return {"draft": order.model_dump(exclude={"id"}), "model": model_file.dumps(model), "numbers": numbers}


def revise_model(
    service: Service, caller: Caller, order: Revising, *, finish: Finish | None = None, slowly: Slowly = operator.call
) -> ModelRecord:
    """Gives exactly one draft. It shares its parent's table, so that one erasure takes the table from both."""
    authorize(service, caller, Permission.TRAIN)
    about: dict[str, Any] = {"origin": "written", "comment": checked_comment(order.comment)}
    parent = find_model(service, order.model_id).record if order.model_id else None
    start, frame = _start(service, caller, order, "an edit", slowly)
    model, _ = slowly(partial(_edited, service, start, frame, order.edits))
    if parent:
        ancestors = [*parent.about.get("ancestors", ()), parent.id]
        about |= {"origin": "edited", "ancestors": ancestors, "table": None if frame is None else parent.about["table"]}
    return register(service, caller, model, order.id, making=about, parent=parent, finish=finish)


def edited_again(service: Service, caller: Caller, stored: StoredModel, slowly: Slowly) -> Model:
    """From its nearest ancestor that is still here, or else from the training with which they began."""
    about, revisions = stored.record.about, stored.model.revisions
    with service.store.glancing() as db:
        kept = [its_id for its_id in about["ancestors"] if models.status(db, its_id) not in REMOVED]
    frame = training_table(service, caller, stored, "a replay", slowly) if about["table"] else None
    if kept:
        model = find_model(service, kept[-1]).model
    elif stored.model.tree.train and frame is not None:
        model = slowly(partial(fit, service, frame, stored.model.options, examine=False))
    else:
        raise Gone(f"The tree from which {stored.record.title} was edited is gone, and a replay starts from it.")
    for revision in revisions[len(model.revisions) :]:
        model, _ = slowly(partial(_edited, service, model, frame, revision.edits))
    return model


def _start(
    service: Service, caller: Caller, draft: DraftRequest, purpose: str, slowly: Slowly
) -> tuple[Model, pd.DataFrame | None]:
    if draft.blank:
        storable(draft.blank.name or "")
        return Model.blank(**dict(draft.blank)), None
    stored = inspect_model(service, caller, draft.model_id or "")
    has_none = stored.record.table_id is None and stored.model.tree.train is None
    return stored.model, None if has_none else training_table(service, caller, stored, purpose, slowly)


def _edited(
    service: Service, parent: Model, frame: pd.DataFrame | None, edits: Sequence[object]
) -> tuple[Model, list[int]]:
    editor = Editor(table_for(parent, frame), parse_edits(edits), service.settings.limits)
    return Model.of(editor.result()), editor.built.numbers
