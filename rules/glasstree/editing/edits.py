"""What an edit may say: one definition for the library, the HTTP API and the pages."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from glasstree.errors import InputError, LimitError
from glasstree.tables.names import did_you_mean, quoted
from glasstree.tree.schema import Level

MOST_EDITS = 200
ENDS = ("at_most", "below", "above", "at_least")

_Threshold = Annotated[float, Field(strict=True)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
_Levels = Annotated[tuple[Level, ...], Field(min_length=1, max_length=10_000, fail_fast=True)]


class Edit(BaseModel):
    """One change. Nodes keep the parent's numbers through a list of edits, and new ones are numbered on."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    node: int | None = Field(None, ge=0, strict=True)
    feature: _Name | None = Field(None, description="Ask about this. With no cut beside it, its best cut is taken.")
    at_most: _Threshold | None = None
    below: _Threshold | None = None
    above: _Threshold | None = None
    at_least: _Threshold | None = None
    among: _Levels | None = Field(None, alias="in", description="The categories that answer yes.")
    otherwise: _Levels | None = Field(
        None, description="For a feature that is new to the tree: its only other categories."
    )
    missing: bool | None = Field(None, description="Whether a missing value answers yes.")
    if_yes: Level | None = Field(None, alias="then", description="Where a leaf grows: the answer of its yes side.")
    if_no: Level | None = Field(None, alias="else", description="And that of its no side.")
    grow: bool = Field(False, description="Give a leaf the best question of its contest.")
    prune: bool = Field(False, description="Make a question a leaf.")
    predict: Level | None = Field(None, description="Set a leaf's answer.")
    tidy: bool = Field(False, description="Move thresholds to the roundest numbers that change no row of the table.")

    @property
    def end(self) -> tuple[str, float] | None:
        return next(((name, value) for name in ENDS if (value := getattr(self, name)) is not None), None)

    @property
    def has_cut(self) -> bool:
        return bool(self.end or self.among)

    @property
    def asks(self) -> bool:
        return self.has_cut or self.grow or self.feature is not None or self.missing is not None

    def to_json(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    @field_validator("*", mode="before")
    @classmethod
    def _plain(cls, given: object) -> object:
        return given.item() if isinstance(given, np.generic) else given

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if sum(getattr(self, name) is not None for name in (*ENDS, "among")) > 1:
            raise ValueError("give one of `at_most`, `below`, `above`, `at_least` and `in`")
        kinds = self.asks + (self.prune or self.predict is not None) + self.tidy
        if kinds != 1:
            raise ValueError("it must do one thing: change or ask a question, `prune` or `predict`, or `tidy`")
        if self.node is None and not self.tidy:
            raise ValueError("it needs `node`, the number of the node to change")
        if not self.has_cut and (self.if_yes, self.if_no) != (None, None):
            raise ValueError("`then` and `else` need a question of your own, with a threshold or `in`")
        if self.otherwise and not self.among:
            raise ValueError("`otherwise` needs `in`")
        return self


def parse_edits(given: object) -> tuple[Edit, ...]:
    if isinstance(given, str | bytes) or not isinstance(given, Sequence) or not given:
        raise InputError('`edits` must be a list of one edit or more, such as [{"node": 3, "at_most": 75}].')
    if len(given) > MOST_EDITS:
        raise LimitError(f"There are {len(given):,} edits, and the limit is {MOST_EDITS} at a time.")
    return tuple(_parsed(each, number) for number, each in enumerate(given, 1))


def _parsed(given: object, number: int) -> Edit:
    try:
        return Edit.model_validate(given)
    except ValidationError as error:
        raise InputError(f"Edit {number}: {_complaint(error.errors()[0])}") from None


def _complaint(error: Mapping[str, Any]) -> str:
    if error["type"] == "model_type":
        return 'it must be an object, such as {"node": 3, "at_most": 75}.'
    message = str(error["msg"]).removeprefix("Value error, ")
    if not error["loc"]:
        return f"{message}."
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        known = [field.alias or own for own, field in Edit.model_fields.items()]
        return f"there is no {quoted(name)} in an edit.{did_you_mean(name, known)}"
    if error["type"] == "tuple_type":
        return f'`{name}` must be a list, such as ["east"].'
    return f"`{name}`: {message[0].lower()}{message[1:]}."
