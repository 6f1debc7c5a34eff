"""Training options: one definition for the library, the HTTP API and the pages."""

from collections.abc import Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from glasstree.errors import InputError
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, Level, Task

CriterionName: TypeAlias = Literal["gini", "entropy", "accuracy", "mse", "poisson"]
Direction: TypeAlias = Literal["increasing", "decreasing"]

_SMALL_TABLE = 100
_FEWEST_ROWS_FOR_CV = 30
_LEAVES_UNDER_CV = 32
_LEAVES_UNDER_AUTO = 64
_MOST_UNKNOWN_NAMES = 5
_LONGEST_NAME_SHOWN = 60


class TaskOptions(NamedTuple):
    answer: str  # as a form calls it
    criteria: tuple[CriterionName, ...]  # the default first
    options: tuple[str, ...]  # that suit this task alone
    tiny_leaves_under: int  # in a table of fewer rows than this, a leaf may by default hold one


TASKS: dict[Task, TaskOptions] = {
    "classification": TaskOptions(
        "a class",
        ("gini", "entropy", "accuracy"),
        ("positive", "cutoff", "min_sensitivity", "class_weight"),
        _SMALL_TABLE,
    ),
    # A leaf of one row would give that patient's own number as its prediction.
    "regression": TaskOptions("a number", ("mse",), (), _FEWEST_ROWS_FOR_CV),
    "count": TaskOptions("a count", ("poisson",), ("exposure",), _FEWEST_ROWS_FOR_CV),
    "survival": TaskOptions("a time to an event", ("poisson",), ("event", "event_value", "censored", "horizon"), 0),
}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a whole number")
    return value


def _as_word(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


_Names = Annotated[tuple[str, ...], Field(fail_fast=True), BeforeValidator(_as_list)]
_Markers = Annotated[
    Annotated[_Names, Tag("list")] | Annotated[dict[str, _Names], Field(fail_fast=True), Tag("by column")],
    Discriminator(lambda value: "by column" if isinstance(value, Mapping) else "list"),
]
_Texts = Annotated[dict[str, str], Field(fail_fast=True)]
_Weights = Annotated[dict[Level, Annotated[float, Field(gt=0)]], Field(fail_fast=True)]
_Scale = Annotated[tuple[Level, ...], Field(min_length=2, max_length=1000, fail_fast=True)]
_Count = Annotated[int, Field(le=2**31 - 1), BeforeValidator(_not_a_flag)]
_Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
# Values are kept as text, as JSON gives them, and are read like the cells of their column.
_WordsByValue = Annotated[dict[Annotated[str, BeforeValidator(_as_word)], _Title], Field(fail_fast=True)]


class Options(BaseModel):
    """None means "choose for me"; `resolved` makes those choices."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    target: str = Field(description="The column to predict.")
    name: _Title | None = Field(None, description="Models of one name are its versions.")
    task: Task | None = Field(None, description="Follows the other options, or else the target's values.")
    criterion: CriterionName | None = Field(None, description="What a question is scored by; gini, mse or poisson.")
    method: Literal["auto", "cart", "guided"] | None = Field(
        None, description="auto takes the better of the other two. cart if a size or prune is given, or under 100 rows."
    )

    max_depth: _Count | None = Field(None, ge=0, description="The most questions on any path.")
    max_leaves: _Count | None = Field(
        None, ge=1, description="The most rules; 64 under method=auto, else 32 under prune=cv."
    )
    prune: Literal["cv", "none"] | None = Field(None, description="cv, unless a size is given or under 30 rows.")
    min_samples_leaf: _Count | None = Field(
        None,
        ge=1,
        description="Fewest rows in a leaf: enough for 5 patients, or 1 under 100 rows (30 for a number or count; "
        "never for survival).",
    )
    min_samples_split: _Count = Field(2, ge=2, description="Fewest rows in a node that is split.")
    min_gain: float = Field(0.0, ge=0, description="The least gain, as a contest shows it, that a question needs.")
    monotonic: dict[str, Direction] = Field(
        {},
        fail_fast=True,
        description="For some numbers or ordered columns, how the risk or number moves as each rises.",
    )
    test_fraction: float | None = Field(
        None, ge=0, lt=1, description="Share held back: 0.2 from 5,000 rows with 100 of the followed class, else 0."
    )
    cross_validate: bool | None = Field(
        None, description="With no rows held back, judge by cross-validation; true unless test_fraction is given."
    )
    seed: int = Field(0, ge=0, le=2**32 - 1, description="Fixes the held-back rows, the folds and the bootstraps.")

    features: _Names | None = Field(None, description="Use exactly these columns.")
    ignore: _Names = Field((), description="Columns to leave out.")
    categorical: _Names = Field((), description="Columns of numbers that are codes.")
    ordered: dict[str, _Scale] = Field(
        {}, fail_fast=True, description="For each column of ordered categories, all its levels, lowest first."
    )
    missing: _Markers = Field((), description="More markers for a missing value, such as -999; or these by column.")
    confirmed: _Names = Field((), description="Columns whose doubtful values, such as a 999, are real.")
    unknown: Literal["refuse", "majority"] = Field("refuse", description="What a value unseen in training gets.")

    positive: Level | None = Field(None, description="The class whose risk matters.")
    cutoff: float | None = Field(None, gt=0, le=1, description="Predict `positive` where its risk is at least this.")
    min_sensitivity: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of the rows of `positive` to flag. It chooses the size and the cut-off.",
    )
    class_weight: Literal["balanced"] | _Weights | None = Field(
        None, description="balanced, or a weight for each class. Moves splits and classes, not probabilities."
    )
    exposure: str | None = Field(None, description="For a count: the column of time at risk. Rules then give rates.")
    event: str | None = Field(None, description="For survival: the column that says whether follow-up ended in it.")
    event_value: Level | None = Field(None, description="The value that is the event, where it is not 1, true or yes.")
    censored: _Names | None = Field(None, description="The values that only end follow-up. Others rule the event out.")
    horizon: float | None = Field(None, gt=0, description="The time by which risks are given; else a round one.")
    imitates: _Title | None = Field(None, description="The black box whose answers are the target.")
    weight: str | None = Field(None, description="A column of row weights.")
    group: str | None = Field(None, description="A column, such as the patient, whose rows are never parted.")
    safeguards: bool = Field(True, description="Group by a repeated patient number, and leave out a follow-up time.")
    subgroups: _Names = Field((), description="Columns by whose levels results are reported.")

    fixed: _Names = Field((), description="Features that a counterfactual never changes.")
    labels: _Texts = Field({}, description="What texts call each column.")
    units: _Texts = Field({}, description="The unit of each column.")
    value_labels: dict[str, _WordsByValue] = Field(
        {}, fail_fast=True, description="For each column, the target too, what texts call its values."
    )
    actions: _WordsByValue = Field({}, description="For each class, what to do where it is predicted.")
    purpose: str | None = Field(None, max_length=10_000, description="What the model is for; shown in the pack.")
    population: str | None = Field(None, max_length=10_000, description="Whom the table describes; shown in the pack.")
    cautions: str | None = Field(None, max_length=10_000, description="Where not to use it; shown in the pack.")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        # Pydantic keeps every fault, so a flood of unknown names is cut short first.
        unknown = islice((name for name in given if name not in cls.model_fields), _MOST_UNKNOWN_NAMES)
        try:
            return cls.model_validate({name: given[name] for name in (*cls.model_fields, *unknown) if name in given})
        except ValidationError as error:
            raise InputError(" ".join(dict.fromkeys(map(_complaint, error.errors())))) from None

    @property
    def implied_task(self) -> Task | None:
        """The task that the options settle, before the target's values are looked at."""
        return next(iter(self._task_votes().values()), None)

    @property
    def companion(self) -> str | None:
        """The outcome's second column."""
        return self.event or self.exposure

    @property
    def may_guide(self) -> bool:
        """Whether a table of enough rows would have guided trees grown on it."""
        if self.method:
            return self.method != "cart"
        return self.max_depth is None and self.max_leaves is None and self.prune is None

    def markers_for(self, column: str | None) -> tuple[str, ...]:
        """Those of one column or, for None, those that all columns share."""
        if isinstance(self.missing, dict):
            return () if column is None else self.missing.get(column, ())
        return self.missing

    def resolved(self, task: Task, rows: int) -> Self:
        sized = self.max_depth is not None or self.max_leaves is not None
        method = self.method or ("auto" if self.may_guide and rows >= _SMALL_TABLE else "cart")
        if method == "auto" and (rows < _FEWEST_ROWS_FOR_CV or self.min_sensitivity):
            method = "cart"
        prune = self.prune or ("none" if (sized and method != "auto") or rows < _FEWEST_ROWS_FOR_CV else "cv")
        defaults = {
            "task": task,
            "criterion": TASKS[task].criteria[0],
            "prune": prune,
            "max_leaves": _LEAVES_UNDER_AUTO if method == "auto" else _LEAVES_UNDER_CV if prune == "cv" else None,
            "min_samples_leaf": 1 if rows < TASKS[task].tiny_leaves_under else FEWEST_ROWS_SHOWN,
        }
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update={**unset, "method": method})

    def _task_votes(self) -> dict[str, Task]:
        votes: dict[str, Task] = {}
        if self.task:
            votes[f"task={self.task}"] = self.task
        for task, its in TASKS.items():
            votes |= {name: task for name in its.options if getattr(self, name) is not None}
        suited = [task for task, its in TASKS.items() if self.criterion in its.criteria]
        if suited and not {*suited} & {*votes.values()}:
            votes[f"criterion={self.criterion}"] = suited[0]
        return votes

    @model_validator(mode="after")
    def _suit_a_black_box(self) -> Self:
        of_risks = [name for name in ("positive", "cutoff", "min_sensitivity") if getattr(self, name) is not None]
        of_time = [name for name, task in self._task_votes().items() if task in ("count", "survival")]
        if self.imitates and (unsuited := of_risks + of_time):
            raise ValueError(f"`imitates` takes a black box's classes or numbers as they are, so drop `{unsuited[0]}`.")
        return self

    @model_validator(mode="after")
    def _agree(self) -> Self:
        by_task = {task: option for option, task in self._task_votes().items()}
        if len(by_task) > 1:
            uses = " and ".join(f"`{by_task[task]}` is for {task}" for task in TASKS if task in by_task)
            raise ValueError(f"{uses}. Drop one of them.")
        if "survival" in by_task and not self.event:
            raise ValueError("Survival needs `event`, the column that is 1 or true where follow-up ended in the event.")
        if self.method == "auto" and self.prune == "none":
            raise ValueError("`method` auto chooses by cross-validation, which `prune` turns off. Drop one of them.")
        if self.cutoff is not None and self.positive is None:
            raise ValueError("`cutoff` needs `positive`, the class whose risk it applies to.")
        if self.min_sensitivity is not None:
            if self.positive is None:
                raise ValueError("`min_sensitivity` needs `positive`, the class whose rows must be flagged.")
            for name in ("cutoff", "class_weight"):
                if getattr(self, name) is not None:
                    raise ValueError(f"`min_sensitivity` and `{name}` both settle what is flagged. Drop one of them.")
            if self.method == "guided":
                raise ValueError("`min_sensitivity` has a search of its own, which `method` guided cannot make.")
        return self


def _complaint(error: Mapping[str, Any]) -> str:
    message = str(error["msg"]).removeprefix("Value error, ")
    if not error["loc"]:
        return message
    name = str(error["loc"][0])[:_LONGEST_NAME_SHOWN]
    if error["type"] == "extra_forbidden":
        nearest = get_close_matches(name, Options.model_fields, n=1)
        return f"There is no option `{name}`." + (f" Did you mean `{nearest[0]}`?" if nearest else "")
    if error["type"] == "missing":
        return f"Option `{name}` is required."
    return f"Option `{name}`: {message[0].lower()}{message[1:]}."
