"""What training and judging ask of an outcome kind. Its tallies and its wording answer the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from glasstree.engine.objectives import Objective
from glasstree.outcomes.performance import Performance
from glasstree.outcomes.phrases import Wording
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Floats, Integers
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.questions import Questions
from glasstree.tree.schema import Level, Target
from glasstree.tree.tallies import Tallies

# A prediction has changed when it moves by more than this share of a number's deviation, or of the overall rate.
_NOTABLE_CHANGE = 0.25
_MOST_STRATA = 20
_UNITS_IN_A_STRATUM = 10


class OutcomeKind(ABC):
    """`outcomes` are as a dataset holds them, an entry or a pair of numbers for each row."""

    tallies: ClassVar[type[Tallies]]
    wording: ClassVar[type[Wording]]
    loss: ClassVar[str]  # the metric that `Tallies.losses` adds up, by which a tree is sized
    headline_metrics: ClassVar[tuple[str, str]]  # for a list: how far off it is, and how well it tells rows apart
    pools_exactly: ClassVar[bool] = True  # whether some leaves' tallies give the figure of their rows taken together
    answer_range: ClassVar[tuple[float, float]] = (-1e150, 1e150)  # of a number that a leaf may be set to

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def answer_name(self) -> str:
        """Of a column of predictions."""
        return self.target.name

    # Evidence and estimates

    @abstractmethod
    def tally(self, questions: Questions, leaves: Integers, outcomes: Column, weights: Floats | None) -> Tallies:
        """Tally rows, given the leaf of each."""

    def tally_of(self, questions: Questions, sample: Sample) -> Tallies:
        tallies = self.tally(questions, sample.nodes, sample.outcomes, sample.amounts)
        return tallies if sample.repeats is None else tallies.weights_as_rows()

    def bins(self, answers: Floats, outcomes: Column) -> tuple[Column, Column]:
        """For a `Pool`: the start and width of each row's bin, shaped as the outcomes. One cell may have a width."""
        return outcomes, np.zeros_like(outcomes)

    @abstractmethod
    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates: ...

    # Training

    @abstractmethod
    def objective(self, criterion: str, outcomes: Column, weights: Floats | None) -> Objective: ...

    @abstractmethod
    def forest_targets(self, outcomes: Column) -> tuple[Floats, float]:
        """(outputs, rows): what a guiding forest fits by squared error. Also the centre that was taken off them."""

    def forest_weights(self, outcomes: Column, weights: Floats | None) -> Floats | None:
        """Those under which the mean of some rows' `forest_targets` is their estimate."""
        return weights

    @abstractmethod
    def strata(self, outcomes: Column, units: Integers | None) -> Integers:
        """A stratum for each row, or for each of the groups that `units` numbers. Folds share every stratum alike."""

    def must_train_on(self, outcomes: Column) -> Iterator[Integers]:
        """Sets of rows, one of each of which has to stay in training."""
        return iter(())

    def observed(self, outcomes: Column, outputs: Integers) -> Floats:
        """What each row shows for one output of the estimate. A tally's figure is the mean of these."""
        return outcomes

    def followed_rows(self, outcomes: Column, positive: int | None) -> int:
        """How many of the rows show the outcome that readers follow. Figures are only as sure as these allow."""
        return len(outcomes)

    # Judging

    def performance(self, tree: Tree, sample: Sample, rows_without_rule: int = 0) -> Performance:
        if not sample.rows:
            return Performance(0, rows_without_rule, {})
        # A tree that was not trained here has no constant guess of its own, so it is given the best one.
        constant = tree.estimates if tree.train else self.estimate(self.tally_of(tree.questions, sample), tree.voting)
        judged = self._performance(tree.estimates, constant, sample, rows_without_rule)
        return replace(judged, is_weighted=sample.weights is not None)

    @abstractmethod
    def _performance(
        self, estimates: Estimates, constant: Estimates, sample: Sample, rows_without_rule: int
    ) -> Performance:
        """The constant guess is the root of `constant`."""

    def errors(self, answers: Floats, outcomes: Column) -> Floats:
        """How far off each row's answer was, or NaN where that cannot be known. A class is given by its index."""
        return np.asarray(np.square(answers - outcomes))

    @abstractmethod
    def subgroup_metrics(self, tree: Tree) -> tuple[str, ...]: ...

    def tolerance(self, tree: Tree) -> float | None:
        """How near two predictions must be to count as one answer. None where they must be equal."""
        return float(f"{_NOTABLE_CHANGE * tree.estimates.scale:.2g}")

    def answer_at(self, tree: Tree, node: int, figure: float) -> Level | None:
        """What a leaf would predict if the figure that readers follow were this. None if that does not settle it."""
        return figure

    def informative_rows(self, tallies: Tallies) -> int:
        """How many of the tallied rows can show that a feature tells the outcome."""
        return int(tallies.rows[0])

    def share_told(self, in_order: Column) -> float:
        """The share of the outcome's variation that a feature accounts for, given the outcomes in its order.

        Where a feature tells the outcome, neighbours agree. Their disagreement, over that of rows paired at random,
        estimates the share that no function of the feature could account for.
        """
        at_random = 2 * in_order.var()
        return float(1 - np.square(np.diff(in_order)).mean() / at_random) if 0 < at_random < np.inf else 0.0


def bands(values: Floats, units: Integers | None) -> Integers:
    """Strata of about equal size, by each row's value or each group's mean."""
    means = values if units is None else np.bincount(units, values) / np.bincount(units)
    count = min(_MOST_STRATA, len(means) // _UNITS_IN_A_STRATUM + 1)
    return np.searchsorted(np.sort(means)[np.arange(1, count) * len(means) // count], means, side="right")
