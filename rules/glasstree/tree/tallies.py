"""Evidence: what some table's rows came to at each node. Each outcome kind adds its own figures to these."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.curves import SurvivalCurve
from glasstree.tree.intervals import Interval
from glasstree.tree.questions import Questions
from glasstree.tree.running_totals import RunningTotals
from glasstree.tree.schema import Target

# For each node whether something holds, and what to say of one where it does not.
Check: TypeAlias = tuple[Flags, str]

# Sums of floats depend on their order, but by far less than this share.
_TOLERANCE = 1e-6
_MOST_ROWS = 2**53


@dataclass(frozen=True, slots=True)
class Tally(ABC):
    """One node's rows. Counts are always counts of rows; a `weight` column moves all the rest."""

    rows: int
    weight: float

    @property
    @abstractmethod
    def observed(self) -> tuple[float, ...]:
        """What the rows show for each of the estimate's scores."""

    @property
    def rows_by_label(self) -> tuple[int, ...]:
        return ()

    @property
    def extent(self) -> tuple[float, float]:
        """For an outcome that is a number: the ends between which a picture shows its rows to lie."""
        found = self.interval(0, self.rows)
        return found.low or 0.0, found.high or 0.0

    def fits(self, target: Target) -> bool:
        """Whether a tally from a file can stand in arrays beside the others of a tree for this target."""
        outputs = len(self.observed) == max(len(target.classes), 1) and len(self.rows_by_label) == len(target.classes)
        return outputs and all(0 <= count <= _MOST_ROWS for count in (self.rows, *self.rows_by_label))

    @abstractmethod
    def interval(self, output: int, effective_rows: float) -> Interval:
        """Of a tally that has rows."""


@dataclass(frozen=True, slots=True)
class EffectiveRows:
    """How many independent, equal rows would tell as much as some weighted or grouped ones."""

    by_node: tuple[float, ...]  # of each leaf's followed figure; zero for a question
    spread: float  # of how the rows spread over the leaves
    patients: tuple[int, ...] | None = None  # in each leaf, where one may have several rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Tallies(ABC):
    """The fields of a tally, each as an array over the nodes. Where a node has no rows, every figure is zero."""

    of_one_node: ClassVar[type[Tally]]

    rows: Integers
    weight: Floats
    effective: EffectiveRows | None = None  # where rows are weighted or grouped

    @classmethod
    def stacked(cls, each: Sequence[Tally]) -> Self:
        arrays: dict[str, Any] = {
            field.name: np.array([getattr(tally, field.name) for tally in each]) for field in fields(cls.of_one_node)
        }
        return cls(**arrays)

    def each(self) -> list[Tally]:
        arrays = (getattr(self, field.name) for field in fields(self.of_one_node))
        return list(map(self.of_one_node, *(map(tuple, a.tolist()) if a.ndim > 1 else a.tolist() for a in arrays)))

    @cached_property
    def effective_rows(self) -> Floats:
        return np.array(self.effective.by_node if self.effective else self.rows, np.float64)

    @cached_property
    def patients(self) -> Integers:
        """It holds only at the leaves."""
        return np.array(self.effective.patients) if self.effective and self.effective.patients else self.rows

    @property
    @abstractmethod
    def observed(self) -> Floats:
        """(nodes, outputs)."""

    @property
    def basis(self) -> Floats:
        """What `observed` is for each unit of, and so what weighs it in a mean over nodes."""
        return self.weight

    @property
    @abstractmethod
    def is_mixed(self) -> Flags:
        """Whether each node's rows differ in their outcome."""

    @abstractmethod
    def losses(self, judged: Self) -> Floats:
        """The total loss of each node, taken as a leaf that these rows fill, on the rows that `judged` tallies."""

    @abstractmethod
    def impurities(self, criterion: str) -> Floats:
        """The total impurity of each node, up to a term that every split leaves unchanged."""

    @abstractmethod
    def pooled(self, leaves: Integers, outputs: Integers, effective_rows: float) -> Interval:
        """The rows of several leaves taken together, each for its own output."""

    @abstractmethod
    def running_totals(self, outputs: Integers) -> RunningTotals:
        """Each node's figure for its own output, in a form that adds up over months."""

    @abstractmethod
    def of_leaves(self, questions: Questions, kept: Flags) -> Self:
        """As if the rows of all other leaves had not been in the table."""

    def weights_as_rows(self) -> Self:
        """Where each weight stood for so many alike rows: the tallies of those rows."""
        return replace(self, rows=np.rint(self.weight).astype(np.int64))

    def without_single_rows(self) -> Self:
        """Less any figure that shows what happened to one row, however many rows the node has."""
        return self

    def survival_curves(self, is_leaf: Flags) -> tuple[SurvivalCurve, ...]:
        """Of each rule that has rows, where the outcome is a time."""
        return ()

    def alike_rows(self, questions: Questions) -> tuple[Integers, Column, Integers] | None:
        """Where the tallies say all that unweighted rows do: each leaf and outcome that occurs, and how often."""
        return None

    def checks(self, questions: Questions, *, is_weighted: bool) -> Iterator[Check]:
        """What must hold of tallies that come from a file."""
        children, is_leaf, filled = questions.children, questions.is_leaf, self.rows > 0
        yield is_leaf | (self.rows[children].sum(axis=1) == self.rows), "its rows are not those of its two sides"
        yield (self.weight >= 0) & ((self.weight > 0) == filled), "its weight does not suit its rows"
        yield is_leaf | close(self.shares(questions).sum(axis=1), filled), "its weight is not that of its two sides"
        effective, spread = self.effective_rows, self.effective.spread if self.effective else 1
        is_sound = (effective >= filled) & (effective <= self.rows) & (1 <= spread <= max(self.rows[0], 1))
        is_sound &= (self.patients >= filled) & (self.patients <= self.rows)
        yield ~is_leaf | is_sound, "its effective rows do not suit its rows"
        yield (self.weight == self.rows) | is_weighted, "its weight does not suit its counts"

    def shares(self, questions: Questions) -> Floats:
        """(nodes, 2): each side's share of a question's weight."""
        return self.weight[questions.children] / np.where(self.weight > 0, self.weight, 1.0)[:, None]


def close(first: Floats, second: Floats | Flags, scale: Floats | float = 1.0) -> Flags:
    return np.less_equal(np.abs(first - second), _TOLERANCE * scale)


def ratio(amount: Floats, weight: Floats) -> Floats:
    return np.divide(amount, weight, out=np.zeros_like(amount), where=weight > 0)
