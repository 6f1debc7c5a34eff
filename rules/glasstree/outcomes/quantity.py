"""An outcome that is a quantity. A rule predicts a mean, and is judged by squared error."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from glasstree.engine.objectives import Objective, numbers_objective
from glasstree.outcomes import recalibration
from glasstree.outcomes.kind import OutcomeKind, bands
from glasstree.outcomes.performance import Figures, Performance, mapped, metrics_of, share_removed
from glasstree.outcomes.phrases import FigureColumn, Measure, Wording, with_interval
from glasstree.outcomes.pools import doubling_bins
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.candidates import Group
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.intervals import Interval, mean_interval
from glasstree.tree.nodes import Leaf, Node
from glasstree.tree.questions import Questions
from glasstree.tree.running_totals import Means
from glasstree.tree.schema import Level
from glasstree.tree.tallies import Check, Tallies, Tally, close, ratio
from glasstree.wording.numbers import approximately, counted, exact, round_beside, rounded


@dataclass(frozen=True, slots=True)
class QuantityTally(Tally):
    mean: float
    spread: float  # standard deviation, dividing by the weight

    @property
    def observed(self) -> tuple[float, ...]:
        return (self.mean,)

    @property
    def extent(self) -> tuple[float, float]:
        return self.mean - self.spread, self.mean + self.spread

    def interval(self, output: int, effective_rows: float) -> Interval:
        return mean_interval(self.mean, self.spread, effective_rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class QuantityTallies(Tallies):
    of_one_node = QuantityTally

    mean: Floats
    spread: Floats

    @property
    def observed(self) -> Floats:
        return self.mean[:, None]

    @property
    def is_mixed(self) -> Flags:
        return self.spread > 0

    def losses(self, judged: Self) -> Floats:
        losses: Floats = judged.weight * (np.square(judged.mean - self.mean) + np.square(judged.spread))
        return losses

    def impurities(self, criterion: str) -> Floats:
        return self.losses(self)

    def pooled(self, leaves: Integers, outputs: Integers, effective_rows: float) -> Interval:
        weight, means = self.weight[leaves], self.mean[leaves]
        mean = float(np.average(means, weights=weight))
        squares = np.square(self.spread[leaves]) + np.square(means - mean)
        return mean_interval(mean, float(np.sqrt(np.average(squares, weights=weight))), effective_rows)

    def running_totals(self, outputs: Integers) -> Means:
        unbiased = np.square(self.spread) * self.rows / np.maximum(self.rows - 1, 1)
        return Means(self.mean * self.weight, self.weight, unbiased * self.weight)

    def of_leaves(self, questions: Questions, kept: Flags) -> Self:
        rows = questions.sum_upwards(np.where(kept, self.rows, 0.0)).astype(np.int64)
        weight = questions.sum_upwards(self.weight * kept)
        mean = np.where(kept, self.mean, ratio(questions.sum_upwards(self.mean * weight * kept), weight))
        within = questions.sum_upwards(np.square(self.spread) * weight * kept)
        spread = np.where(kept, self.spread, _spreads(questions, weight, mean, within))
        return type(self)(rows=rows, weight=weight, mean=mean, spread=spread)

    def checks(self, questions: Questions, *, is_weighted: bool) -> Iterator[Check]:
        yield from super().checks(questions, is_weighted=is_weighted)
        yield self.spread >= 0, "its spread is below zero"
        means = self.mean[questions.children]
        pooled = close((self.shares(questions) * means).sum(axis=1), self.mean, np.abs(means).max(axis=1) + self.spread)
        yield questions.is_leaf | pooled, "its mean is not that of its two sides"


def _spreads(questions: Questions, weight: Floats, mean: Floats, within: Floats) -> Floats:
    """`within` is each node's sum of squares about the means of its leaves."""
    between = (weight[questions.children] * (mean[questions.children] - mean[:, None]) ** 2).sum(axis=1)
    below = np.zeros(len(questions))
    for parents, yes, no in questions.families[::-1]:
        below[parents] = between[parents] + below[yes] + below[no]
    return np.sqrt(ratio(within + below, weight))


class QuantityWording(Wording):
    answer_noun = "value"
    loss_noun = "mean squared error"

    def prediction(self, prediction: Level, *, beside: Iterable[float | None] = ()) -> str:
        mean = float(prediction)
        return approximately(self._on_scale(mean, beside), mean) + self.effect_unit

    def score(self, value: float, of: int = 0, *, beside: Iterable[float | None] = ()) -> str:
        return exact(self._on_scale(value, beside)) + self.effect_unit

    def score_name(self, of: int | None) -> str:
        return self.name(self.target)

    def measure(self, of: int | None = None) -> Measure:
        title = self.axis_title(self.target)
        meaning = f"that of {title}{', by weight' * self.is_weighted}"
        return Measure("mean", meaning, title, is_share=False, shown=lambda value: exact(self._on_scale(value)))

    @property
    def effect_unit(self) -> str:
        return self.unit(self.target)

    def movement(self, start: float, end: float, of: int) -> str:
        return f"From {self.score(start)} {self.overall} to {self.score(end)}"

    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        now = float(leaf.prediction)
        shown = self.prediction(reached.prediction, beside=(now, self._on_scale(now)))
        return f"predict a {way} {self.name(self.target)}, {shown}"

    def precision(self) -> list[str]:
        source = "the mean of a rule's training rows, " if self.tree.train else ""
        return [f"A prediction is {source}rounded here; the JSON rules give it in full."]

    def method(self) -> str:
        return "A rule predicts the mean of its training rows."

    def tally(self, tally: QuantityTally, of: int | None = None) -> str:
        return f"mean {self.score(tally.mean)} over {counted(tally.rows, 'row')}" if tally.rows else "no rows"

    def overall_tally(self, tally: QuantityTally) -> str:
        return f"mean {self.score(tally.mean)}"

    def in_full(self, tally: QuantityTally) -> str:
        return f"mean {self.score(tally.mean)}, standard deviation {self.score(tally.spread)}"

    def in_brief(self, tally: QuantityTally, node: Node) -> list[str]:
        is_said = not tally.rows or (isinstance(node, Leaf) and tally is node.train)
        return [counted(tally.rows, "row") + ("" if is_said else f", mean {self.score(tally.mean)}")]

    def bars(self, low: float, high: float) -> str:
        return f"Bars mark the mean and a standard deviation either side, from {self.score(low)} to {self.score(high)}."

    def sample(self, tally: QuantityTally, interval: Interval, of: int) -> str:
        if tally.rows == 1:
            return f"the only row had {self.score(tally.mean)}"
        if interval.low is None or interval.high is None:
            return f"{tally.rows:,} rows averaged {self.score(tally.mean)}{self.by_weight}, too few for an interval"
        ends = f"{exact(self._on_scale(interval.low))} to {exact(self._on_scale(interval.high))}"
        return f"{tally.rows:,} rows averaged {self.score(tally.mean)}{self.by_weight} (95% interval {ends})"

    def similar_rows(self, leaf: Leaf, tally: QuantityTally, overall: QuantityTally) -> str:
        against = f", against {self.score(overall.mean)} {self.overall}" if leaf.id else ""
        rows = f"The {self.rows_like(leaf, tally.rows)}"
        if tally.rows == 1:
            return f"{rows} had {self.score(tally.mean)}{against}."
        mean = self.score(tally.mean) + self.by_weight
        return f"{rows} averaged {mean} (standard deviation {self.score(tally.spread)}){against}."

    def group(self, group: Group, of: int) -> str:
        return f"mean {self.score(group.mean or 0.0)}"

    def figure_columns(
        self, tallies: Sequence[QuantityTally], *, gave_estimates: bool, only: int | None
    ) -> list[FigureColumn]:
        means = FigureColumn("mean", f"Mean{self.by_weight}", [each.mean if each.rows else None for each in tallies])
        spreads = FigureColumn(
            "standard_deviation",
            f"Standard deviation{self.by_weight}",
            [each.spread if each.rows else None for each in tallies],
        )
        return [spreads] if gave_estimates else [means, spreads]

    def how_well(self, judged: Performance) -> str:
        error, unit = judged.metrics.get("mae"), self.effect_unit
        if error is None or error.constant is None:
            return "has errors too large to be computed."
        skill = judged.metrics.get("skill")
        is_skewed = error.value >= error.constant and skill is not None and (skill.low or 0) > 0
        return (
            f"is off on average by {with_interval(error, rounded, unit + self.by_weight)}; always guessing the median "
            f"is off by {rounded(error.constant)}{unit}."
        ) + " But the tree predicts means, which are judged by squared error." * is_skewed

    def _on_scale(self, number: float, beside: Iterable[float | None] = ()) -> float:
        """Rounded to about a hundredth of the target's spread."""
        spread = self.tree.estimates.scale
        if not (number and spread and math.isfinite(number) and math.isfinite(spread)):
            return round_beside(number, 4, beside)
        digits = 3 + math.floor(math.log10(abs(number))) - math.floor(math.log10(spread))
        return round_beside(number, max(digits, 1), beside)


class Quantity(OutcomeKind):
    tallies = QuantityTallies
    wording = QuantityWording
    loss = "mse"
    headline_metrics = ("mae", "r2")

    def tally(self, questions: Questions, leaves: Integers, outcomes: Column, weights: Floats | None) -> Tallies:
        def total(values: Floats) -> Floats:
            weighted = values if weights is None else values * weights
            return questions.sum_upwards(np.bincount(leaves, weighted, len(questions)).astype(np.float64))

        rows = questions.sum_upwards(np.bincount(leaves, minlength=len(questions)).astype(np.float64))
        weight = rows if weights is None else total(np.ones(len(leaves)))
        mean = ratio(total(outcomes), weight)
        # A second pass takes out the rounding of the first, so that three rows of 0.1 average 0.1.
        residuals = outcomes - mean[leaves]
        mean += np.where(questions.is_leaf, ratio(total(residuals), weight), 0.0)
        np.subtract(outcomes, mean[leaves], out=residuals)
        spread = _spreads(questions, weight, mean, total(np.square(residuals, out=residuals)))
        return QuantityTallies(rows=rows.astype(np.int64), weight=weight, mean=mean, spread=spread)

    def bins(self, answers: Floats, outcomes: Column) -> tuple[Column, Column]:
        """By the error, so that no bin has rows on both sides of its answer."""
        starts, widths = doubling_bins(outcomes - answers, 4)
        return answers + starts, widths

    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates:
        assert isinstance(tallies, QuantityTallies)
        return Estimates.of_numbers(tallies.mean, float(tallies.spread[0]))

    def objective(self, criterion: str, outcomes: Column, weights: Floats | None) -> Objective:
        return numbers_objective(outcomes, weights)

    def forest_targets(self, outcomes: Column) -> tuple[Floats, float]:
        """Taken from their mean, so that sums of squares keep their digits."""
        centre = float(outcomes.mean())
        return outcomes[None] - centre, centre

    def strata(self, outcomes: Column, units: Integers | None) -> Integers:
        return bands(outcomes, units)

    def subgroup_metrics(self, tree: Tree) -> tuple[str, ...]:
        return "rmse", "mae", "r2"

    def _performance(
        self, estimates: Estimates, constant: Estimates, sample: Sample, rows_without_rule: int
    ) -> Performance:
        # Squares of huge targets overflow; such a metric is then left out.
        with np.errstate(over="ignore", invalid="ignore"):
            figures = _figures(estimates.scores[:, 0], constant.scores[0, 0], sample)
        return Performance(sample.rows, rows_without_rule, metrics_of(figures))


def _figures(means: Floats, guess: float, sample: Sample) -> Figures:
    centre = np.average(sample.outcomes, weights=sample.amounts)
    # No one value has a smaller absolute error than the median, which on a skewed outcome is far from the mean.
    median = np.quantile(sample.outcomes, 0.5, weights=sample.amounts, method="inverted_cdf")

    def errors(run: slice) -> dict[str, Column]:
        outcomes = sample.outcomes[run]
        error = np.abs(outcomes - means.take(sample.nodes[run]))
        constant_error = np.abs(outcomes - guess)
        return {
            "absolute": error,
            "squared": error * error,
            "constant absolute": np.abs(outcomes - median),
            "constant squared": constant_error * constant_error,
            "spread": np.square(outcomes - centre),
        }

    totals = sample.totals(errors)
    mse, constant_mse = totals.ratio("squared"), totals["constant squared"] / totals["all"]
    # The mean of equal values may be off by a rounding, which must not pass for spread.
    varies = sample.outcomes[0] != sample.outcomes[-1] or np.ptp(sample.outcomes) > 0
    r2 = share_removed(totals, "squared", "spread") if varies else None
    return {
        "mse": (mse, constant_mse),
        "rmse": (mapped(mse, math.sqrt), math.sqrt(constant_mse)),
        "mae": (totals.ratio("absolute"), totals["constant absolute"] / totals["all"]),
        "r2": (r2, 1 - totals["constant squared"] / totals["spread"] if r2 else None),
        "skill": (share_removed(totals, "squared", "constant squared"), 0.0),
    } | recalibration.of_numbers(means, sample)
