"""The layout of a model file. A change to it, or to a type that it names, needs a new VERSION or a default."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Final, Literal, TypeAlias

from pydantic import ConfigDict, Field, JsonValue, with_config

from glasstree.errors import Notice
from glasstree.judging.report import Report
from glasstree.judging.revision import Revision
from glasstree.outcomes import KINDS
from glasstree.tables.dataset import TableSummary
from glasstree.tree.candidates import Contest
from glasstree.tree.conditions import End
from glasstree.tree.curves import Curves
from glasstree.tree.estimates import Voting
from glasstree.tree.schema import Level, Schema, Usual
from glasstree.tree.source import TreeSource
from glasstree.tree.tallies import EffectiveRows, Tally

FORMAT: Final = "glasstree-model"
VERSION: Final = 2

Side: TypeAlias = Literal["yes", "no", "neither"]

RangeRecord: TypeAlias = dict[End, float]

_Count = Annotated[int, Field(ge=0, le=2**53)]

if TYPE_CHECKING:
    TallyRecord: TypeAlias = Tally
else:
    TallyRecord = reduce(or_, (kind.tallies.of_one_node for kind in KINDS.values()))


@dataclass(slots=True, kw_only=True)
class QuestionRecord:
    feature: str
    at_most: float | None = None  # a question about a number that has none asks "is it recorded?"
    yes_for: list[Level] | None = None  # the categories that training rows took to each side
    no_for: list[Level] | None = None
    neither_for: list[Level] | None = None  # since version 2: the categories that it leaves without a rule
    ranges: tuple[RangeRecord, RangeRecord | None] | None = None  # since version 2: by side, in place of `at_most`
    missing: Side | None = None  # where training rows with a gap went, if there were any
    larger: Side  # where valid values go that no training row here had
    yes: _Count
    no: _Count
    worth: float


@dataclass(slots=True, kw_only=True)
class NodeRecord:
    id: int
    question: QuestionRecord | None = None
    rule: int | None = None  # for a leaf, as is the prediction
    prediction: Level | None = None
    probabilities: list[float] | None = None  # where they do not follow from training rows
    is_set: Literal[True] | None = None  # by hand, so that the prediction need not follow from training rows
    train: TallyRecord | None = None
    test: TallyRecord | None = None


@with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))
@dataclass(slots=True, kw_only=True)
class FileRecord:
    format: Literal["glasstree-model"]
    version: Literal[1, 2]
    name: str | None
    fingerprint: str
    options: dict[str, JsonValue]
    schema: Schema
    voting: Voting
    takes_unknown: bool
    usual: dict[str, Usual] | None = None  # since version 2
    is_test_attached: bool = False  # since version 2
    is_edited: bool = False  # since version 2
    is_test_seen: bool = False  # since version 2
    folds: _Count = 0  # since version 2
    curves: Curves | None = None  # since version 2
    effective_rows: tuple[EffectiveRows | None, EffectiveRows | None] = (None, None)  # train, test; since version 2
    nodes: Annotated[list[NodeRecord], Field(min_length=1)]
    source: TreeSource | None = None  # since version 2
    table: TableSummary
    warnings: tuple[Notice, ...]
    report: Report
    revisions: tuple[Revision, ...] = ()  # since version 2
    contests: tuple[Contest, ...]
