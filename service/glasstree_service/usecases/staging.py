"""Uploaded tables, which wait in the store for the training or evaluation that uses them."""

import hashlib
from collections.abc import Callable, Sequence
from typing import IO, Annotated, Literal, Protocol, TypeAlias, TypeVar

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from glasstree.limits import Limits
from glasstree.tables import read_table, sheets_of
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Gone
from glasstree_service.ids import new_id
from glasstree_service.records import StoredFile
from glasstree_service.text_options import column_names
from glasstree_service.usecases import files
from glasstree_service.usecases.permissions import authorize

DecimalMark: TypeAlias = Literal[".", ","]
Result = TypeVar("Result")


class Slowly(Protocol):
    """Runs the heavy part of an order, perhaps at a low priority. That part never holds the write lock."""

    def __call__(self, work: Callable[[], Result], /) -> Result: ...


class Reading(BaseModel):
    """How to read a file, where its bytes do not say."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sheet: str | None = Field(default=None, max_length=200, description="The sheet of a workbook.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, where 1,234 could be either.")
    names: Annotated[tuple[str, ...] | None, BeforeValidator(column_names)] = Field(
        default=None, description="The columns of a file with no header, in order: a list, or one text with commas."
    )

    def read(self, table: IO[bytes] | bytes, expect: Sequence[str], limits: Limits) -> pd.DataFrame:
        return read_table(table, sheet=self.sheet, names=self.names, decimal=self.decimal, expect=expect, limits=limits)


class TableOrder(Reading):
    """Work on a staged table. It gives one result, with this `id`, however often it is run."""

    id: str = Field(default_factory=new_id)
    table_id: str

    def request_hash(self, table_sha256: str) -> str:
        """The same for a retry of the same request, whose table is staged again under another id."""
        # A request that gives none of these keeps the hash that it had before there were such fields.
        left_out = {"table_id", *(field for field in ("names", "name", "subgroups") if not getattr(self, field, None))}
        return hashlib.sha256(f"{table_sha256} {self.model_dump_json(exclude=left_out)}".encode()).hexdigest()


class ModelOrder(BaseModel, frozen=True):
    """Work on a stored model."""

    id: str = Field(default_factory=new_id)
    model_id: str


def stage_table(service: Service, caller: Caller, stream: IO[bytes]) -> StoredFile:
    authorize(service, caller, Permission.EVALUATE)  # whoever may train may evaluate
    return files.save(service, stream, key_id=caller.key_id)


def staged_table(service: Service, caller: Caller, table_id: str) -> StoredFile:
    """Only its uploader reaches a staged table, and nobody reaches a model's table this way."""
    file = files.describe(service, table_id)
    if (file.state, file.key_id) != ("staged", caller.key_id):
        raise Gone("This upload has been used, or is not yours. Upload the table again.")
    return file


def read_staged(service: Service, caller: Caller, order: TableOrder, expect: Sequence[str]) -> pd.DataFrame:
    content = files.read(service, staged_table(service, caller, order.table_id).id)
    return order.read(content, expect, service.settings.limits)


def table_facts(file: StoredFile, reading: Reading, frame: pd.DataFrame) -> dict[str, object]:
    """For a model's record: which file its table was, and how to read it again."""
    facts = {"sha256": file.sha256, "bytes": file.size, "sheet": sheets_of(frame)[0], "decimal": reading.decimal}
    return {**facts, "names": list(reading.names)} if reading.names else {**facts}
