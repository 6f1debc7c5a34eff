"""What a model knows about its columns. It is fixed in training and applied to every later input."""

import math
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeAlias

Task: TypeAlias = Literal["classification", "regression", "count", "survival"]

# A category or a class. Within one column all are text, all are numbers, or all are booleans.
Level: TypeAlias = bool | int | float | str

# Folded spellings that mean "missing" in any numeric column.
NUMERIC_GAP_WORDS = ("", "na", "n/a", "nan", "null", "?", ".")

# Among words, only these exact spellings do: "Na" is sodium, and "Nan" a name.
TEXT_GAP_SPELLINGS: tuple[str, ...] = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".")

# How a column writes its numbers. It says what 1,234 and 1.234 are.
Notation: TypeAlias = Literal["1234.5", "1,234.5", "1234,5", "1.234,5"]

# An outsider is shown no fact about fewer training rows than this.
FEWEST_ROWS_SHOWN = 5

# A survival curve is kept at this many times from one round time to the next.
TIMES_TO_A_TICK = 20


@dataclass(frozen=True, slots=True)
class Unseen:
    """A category that the training table did not have."""

    value: Level


class Unlisted(str):
    """The words that stand, for an outsider, for rare categories that the tree treats alike."""

    given: Level | None = None  # in a row: the caller's own value

    def standing_for(self, given: Level) -> Self:
        own = type(self)(self)
        own.given = given
        return own


# One cell once it is interpreted: a float for a numeric feature, a known category, or None for a gap.
Value: TypeAlias = Level | Unseen | None

# One patient, by the features' own names. A feature that was not given is absent, which differs from a gap.
Row: TypeAlias = Mapping[str, Value]


def as_given(value: Value) -> Level | None:
    if isinstance(value, Unlisted):
        return value.given
    return value.value if isinstance(value, Unseen) else value


def fold(text: str, *, keep_case: bool = False) -> str:
    """The form in which names, categories and markers are compared."""
    trimmed = unicodedata.normalize("NFC", text).strip()
    return trimmed if keep_case else trimmed.lower()


def gap_spellings(categories: Sequence[Level]) -> tuple[str, ...]:
    """The usual spellings of a gap among words, less any that training took for a category."""
    taken = {text.lower() for text in set(TEXT_GAP_SPELLINGS).intersection(categories)}
    return tuple(text for text in TEXT_GAP_SPELLINGS if text.lower() not in taken)


@dataclass(frozen=True, slots=True, kw_only=True)
class CellReading:
    """What one column's cells mean, as training settled it."""

    gap_numbers: tuple[float, ...] = ()  # markers such as -999
    gap_words: tuple[str, ...] = ()  # folded markers
    bounds: tuple[tuple[str, float], ...] = ()  # cells such as "> 89", and the number that each is read as
    # It follows from how a table was saved, so it tells no two models apart.
    notation: Notation = field(default="1234.5", compare=False)

    def bound(self, text: str) -> float:
        return dict(self.bounds).get(text.strip(), math.nan)


@dataclass(frozen=True, slots=True, kw_only=True)
class Variable:
    name: str
    label: str | None = None
    unit: str | None = None
    value_labels: tuple[tuple[Level, str], ...] = ()  # what texts call some of its values
    reading: CellReading = CellReading()

    @property
    def title(self) -> str:
        """What texts and diagrams call it."""
        return self.label or self.name

    @property
    def levels(self) -> tuple[Level, ...]:
        """Its categories or classes. A number has none."""
        return ()

    @property
    def gap_spellings(self) -> tuple[str, ...]:
        return gap_spellings(self.levels) if self.levels and isinstance(self.levels[0], str) else ()


@dataclass(frozen=True, slots=True, kw_only=True)
class NumericFeature(Variable):
    kind: ClassVar[str] = "numeric"
    is_ordered: ClassVar[bool] = True
    is_open: ClassVar[bool] = False

    has_gaps: bool
    lowest: float
    highest: float
    spread: float  # a standard deviation, the unit in which distances are compared between features
    decimals: int | None  # 0 exactly when every value is whole; None when values use full precision
    is_measured: bool = True  # otherwise no range is known, and `lowest` and `highest` only frame the thresholds

    @classmethod
    def around(cls, thresholds: Sequence[float], spread: float = 0.0, **rest: Any) -> Self:
        """For a number of which nothing is known but what a tree asks."""
        unknown: dict[str, Any] = {"has_gaps": False, "decimals": None}
        return cls(lowest=0.0, highest=0.0, spread=spread, **unknown | rest).framing(thresholds)

    def framing(self, thresholds: Sequence[float]) -> Self:
        lowest, highest = min(thresholds, default=0.0), max(thresholds, default=0.0)
        margin = self.spread or (highest / 4 - lowest / 4) or abs(highest) / 4 or 1.0
        lowest, highest = max(lowest - margin, -sys.float_info.max), min(highest + margin, sys.float_info.max)
        return replace(self, lowest=lowest, highest=highest, is_measured=False)

    @property
    def range(self) -> tuple[float, float]:
        """A value outside it earns a warning."""
        return (self.lowest, self.highest) if self.is_measured else (-math.inf, math.inf)


@dataclass(frozen=True, slots=True, kw_only=True)
class CategoricalFeature(Variable):
    kind: ClassVar[str] = "categorical"

    has_gaps: bool
    categories: tuple[Level, ...]  # in reading order, which does not depend on the order of the rows
    keeps_case: bool = False
    is_ordered: bool = False  # `categories` is then a declared scale, lowest first, whether or not rows have each level
    is_open: bool = False  # `categories` are only those that a tree from elsewhere names, and others are as valid

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.categories

    @property
    def listed(self) -> tuple[Level, ...]:
        """The categories that can be offered to a caller."""
        return self.categories


@dataclass(frozen=True, slots=True, kw_only=True)
class MaskedFeature(CategoricalFeature):
    """For an outsider. Its categories are the common ones, then `Unlisted` ones. The rest only serve to read cells."""

    readable: tuple[Level, ...] = field(repr=False)  # every category of the training table
    read_as: tuple[int, ...] = field(repr=False)  # the place of each in `categories`

    @property
    def listed(self) -> tuple[Level, ...]:
        return tuple(level for level in self.categories if not isinstance(level, Unlisted))


Feature: TypeAlias = NumericFeature | CategoricalFeature


@dataclass(frozen=True, slots=True, kw_only=True)
class Usual:
    """What enough training rows share for anyone to be told of it."""

    categories: tuple[Level, ...] = ()
    range: tuple[float, float] | None = None  # rounded inwards, so that enough rows lie at or past each end


@dataclass(frozen=True, slots=True, kw_only=True)
class Companion(Variable):
    """The second column of an outcome: a count's exposure, or the event that ends a time."""

    values: tuple[Level, ...] = ()  # the one that is the event, then those that are censoring, then the competing ones
    competing: tuple[Level, ...] = ()  # endings that rule the event out

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.values


@dataclass(frozen=True, slots=True, kw_only=True)
class Target(Variable):
    classes: tuple[Level, ...] = ()  # in reading order; none where the outcome is a number
    keeps_case: bool = False
    decimals: int | None = None  # for regression, as for a numeric feature
    actions: tuple[tuple[Level, str], ...] = ()  # what to do where some of the classes are predicted
    imitates: str | None = None  # the black box whose answers these are
    is_count: bool = False
    companion: Companion | None = None
    horizon: float | None = None  # for survival: the time by which risks are given
    times: tuple[float, ...] = ()  # and those at which curves are kept, evenly spaced from 0

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.classes

    @property
    def columns(self) -> tuple[Variable, ...]:
        """Those that make up the outcome."""
        return (self, self.companion) if self.companion else (self,)

    @property
    def measured(self) -> tuple[object, ...]:
        """A rate means nothing without its exposure, nor a risk without its event and horizon."""
        return (fold(self.companion.name), self.companion.values[:1], self.horizon) if self.companion else ()

    @property
    def task(self) -> Task:
        if self.horizon is not None:
            return "survival"
        return "classification" if self.classes else "count" if self.is_count else "regression"


@dataclass(frozen=True, kw_only=True)
class Schema:
    features: tuple[Feature, ...]  # sorted by name, so that column order decides nothing
    target: Target
    missing_numbers: tuple[float, ...] = ()  # markers such as -999, in any column
    missing_words: tuple[str, ...] = ()  # folded markers, in any column
    other_columns: tuple[str, ...] = ()  # the rest of the training table; an input may name them, to no effect

    @property
    def task(self) -> Task:
        return self.target.task

    @cached_property
    def positions(self) -> dict[str, int]:
        return {feature.name: position for position, feature in enumerate(self.features)}

    def reading_of(self, variable: Variable) -> CellReading:
        """Its own reading, with the markers of every column."""
        own = variable.reading
        return replace(
            own, gap_numbers=self.missing_numbers + own.gap_numbers, gap_words=self.missing_words + own.gap_words
        )

    def __getitem__(self, name: str) -> Feature:
        return self.features[self.positions[name]]
