"""An outcome that is a count, over some time at risk. A rule predicts a rate, and is judged by Poisson deviance."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from glasstree.engine.objectives import Objective, rates_objective
from glasstree.errors import Notice
from glasstree.outcomes import recalibration
from glasstree.outcomes.kind import OutcomeKind, bands
from glasstree.outcomes.performance import Figures, Performance, metrics_of, share_removed
from glasstree.outcomes.phrases import ROUNDED_HERE, EventWording, FigureColumn, Measure, with_interval
from glasstree.outcomes.poisson import exact_interval, log_likelihood
from glasstree.outcomes.pools import doubling_bins
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.candidates import Group
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.intervals import Interval
from glasstree.tree.nodes import Leaf, Node
from glasstree.tree.questions import Questions
from glasstree.tree.running_totals import Rates
from glasstree.tree.schema import Level
from glasstree.tree.tallies import Check, Tallies, Tally, close, ratio
from glasstree.wording.numbers import approximately, counted, exact, round_beside, rounded

# A rate of zero would make one later event infinitely wrong, so in a deviance it counts as this share of the overall.
_LEAST_RATE = 0.01
# Counts vary more than Poisson's law allows where Dean and Lawless's statistic passes this: 1 in 1,000 by chance.
_OVERDISPERSED = 3.09
_FEWEST_EVENTS_TO_TEST = 5


@dataclass(frozen=True, slots=True)
class CountTally(Tally):
    events: float
    exposure: float  # the weight, where the table has none
    saturated: float  # the log likelihood if each row had its own rate
    squares: tuple[float, float, float]  # the sums of count², count x exposure and exposure²

    @property
    def rate(self) -> float:
        return self.events / self.exposure if self.exposure else 0.0

    @property
    def observed(self) -> tuple[float, ...]:
        return (self.rate,)

    @property
    def dispersion(self) -> float:
        """How many times as much as Poisson's law allows the counts vary. It is 1 unless chance cannot explain that."""
        per_row = self.rows / self.weight if self.rows else 0.0
        if self.rows < 2 or self.events * per_row < _FEWEST_EVENTS_TO_TEST:
            return 1.0
        expected_squares = self.rate * self.rate * self.squares[2]
        scatter = float(_scatter(np.array(self.squares), self.rate))
        if (scatter - self.events) * per_row <= _OVERDISPERSED * math.sqrt(2 * expected_squares * per_row):
            return 1.0
        return scatter / self.events * self.rows / (self.rows - 1)

    def interval(self, output: int, effective_rows: float) -> Interval:
        """Exact, for as many events as would vary so much by Poisson's law."""
        worth = effective_rows / self.weight / self.dispersion
        found = exact_interval(self.events * worth, self.exposure * worth)
        return Interval(self.rate, found.low, found.high)


@dataclass(frozen=True, eq=False, kw_only=True)
class CountTallies(Tallies):
    of_one_node = CountTally

    events: Floats
    exposure: Floats
    saturated: Floats
    squares: Floats  # (nodes, 3)

    @classmethod
    def of_sums(cls, sums: Floats) -> Self:
        """From a row of figures for each node, in the order of the fields."""
        rows, weight, events, exposure, saturated = sums[:, :5].T
        return cls(
            rows=rows.astype(np.int64),
            weight=weight,
            events=events,
            exposure=exposure,
            saturated=saturated,
            squares=sums[:, 5:],
        )

    @property
    def sums(self) -> Floats:
        return np.column_stack([self.rows, self.weight, self.events, self.exposure, self.saturated, self.squares])

    @property
    def rates(self) -> Floats:
        return ratio(self.events, self.exposure)

    @property
    def observed(self) -> Floats:
        return self.rates[:, None]

    @property
    def basis(self) -> Floats:
        return self.exposure

    @property
    def is_mixed(self) -> Flags:
        return ~close(self.saturated, log_likelihood(self.events, self.exposure), self.events * 1e-3)

    def losses(self, judged: Self) -> Floats:
        rates = self.rates
        return _deviance(judged.events, judged.exposure, judged.saturated, rates, float(rates[0]))

    def impurities(self, criterion: str) -> Floats:
        return 2 * (self.saturated - log_likelihood(self.events, self.exposure))

    def pooled(self, leaves: Integers, outputs: Integers, effective_rows: float) -> Interval:
        return self.of_sums(self.sums[leaves].sum(axis=0, keepdims=True)).each()[0].interval(0, effective_rows)

    def running_totals(self, outputs: Integers) -> Rates:
        return Rates(self.events, self.exposure, _scatter(self.squares.T, self.rates))

    def of_leaves(self, questions: Questions, kept: Flags) -> Self:
        return self.of_sums(questions.sum_upwards(self.sums * kept[:, None]))

    def checks(self, questions: Questions, *, is_weighted: bool) -> Iterator[Check]:
        yield from super().checks(questions, is_weighted=is_weighted)
        is_sound = (self.events >= 0) & (self.exposure >= 0) & (self.squares >= 0).all(axis=1)
        yield is_sound & ((self.exposure > 0) == (self.rows > 0)), "its events or its exposure are impossible"
        for amounts in (self.events, self.exposure):
            is_sum = close(amounts[questions.children].sum(axis=1), amounts, amounts)
            yield questions.is_leaf | is_sum, "its events and exposure are not those of its two sides"


def _scatter(squares: Floats, rate: Floats | float) -> Floats:
    """The sum of squares of each count less what the rate gives for its exposure."""
    return np.asarray(np.maximum(squares[0] - 2 * rate * squares[1] + rate * rate * squares[2], 0.0))


def _deviance(events: Floats, exposure: Floats, saturated: Floats, rates: Floats | float, overall: float) -> Floats:
    floored = np.where(np.greater(rates, 0), rates, _LEAST_RATE * (overall or 1.0))
    return np.asarray(2 * np.maximum(saturated - events * np.log(floored) - events + rates * exposure, 0.0))


class CountWording(EventWording):
    answer_noun = "rate"
    loss_noun = "Poisson deviance"

    @property
    def answer_unit(self) -> str | None:
        return self.effect_unit.strip() or None

    def prediction(self, prediction: Level, *, beside: Iterable[float | None] = ()) -> str:
        return approximately(round_beside(float(prediction), 3, beside), float(prediction)) + self.effect_unit

    def score(self, value: float, of: int = 0, *, beside: Iterable[float | None] = ()) -> str:
        return rounded(value, beside=beside) + self.effect_unit

    def score_name(self, of: int | None) -> str:
        return f"{self._noun} of {self.name(self.target)}"

    def measure(self, of: int | None = None) -> Measure:
        title = f"{self.title(self.target)}{self.effect_unit}"
        meaning = f"that of {title}{', by weight' * self.is_weighted}"
        return Measure("rate" if self._exposure else "mean", meaning, title, is_share=False, shown=rounded)

    @cached_property
    def effect_unit(self) -> str:
        if not self._exposure:
            return ""
        unit = self.unit(self._exposure).removesuffix("s")
        return f" per{unit}" if unit else f" per unit of {self.name(self._exposure)}"

    def movement(self, start: float, end: float, of: int) -> str:
        return f"From {self.score(start)} for the average row to {rounded(end)}"

    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        now = float(leaf.prediction)
        shown = self.prediction(reached.prediction, beside=(now, round_beside(now, 3, ())))
        return f"predict a {way} {self.score_name(0)}, {shown}"

    def how_rules_answer(self) -> list[str]:
        return self.what_a_number_is()

    def what_a_number_is(self) -> list[str]:
        if not self._exposure:
            return []
        return [f"A prediction is a rate. Multiply it by a row's {self.name(self._exposure)} for the expected count."]

    def precision(self) -> list[str]:
        return [ROUNDED_HERE]

    def method(self) -> str:
        over = f"their total {self.name(self._exposure)}" if self._exposure else "their number"
        return f"A rule predicts the total {self.name(self.target)} of its training rows, divided by {over}."

    def overall_tally(self, tally: CountTally) -> str:
        return f"{self.measure().noun} {self.score(tally.rate)}"

    def in_full(self, tally: CountTally) -> str:
        return f"{self._events(tally)}, {self.overall_tally(tally)}"

    def in_brief(self, tally: CountTally, node: Node) -> list[str]:
        is_said = not tally.rows or (isinstance(node, Leaf) and tally is node.train)
        lines = [counted(tally.rows, "row") + ("" if is_said else f", {self.measure().noun} {rounded(tally.rate)}")]
        return lines + [self._events(tally)] * bool(tally.rows)

    def bars(self, low: float, high: float) -> str:
        scale = f"on a scale from {rounded(low)} to {self.score(high)}"
        return f"Bars mark the {self.measure().noun} and its 95% interval, {scale}."

    def sample(self, tally: CountTally, interval: Interval, of: int) -> str:
        ends = f"95% interval {rounded(interval.low or 0.0)} to {rounded(interval.high or 0.0)}"
        ends += ", widened as the rows vary so much" * (tally.dispersion > 1)
        figure = f"a {self.measure().noun} of {self.score(tally.rate)}"
        return f"{counted(tally.rows, 'row')} had {self._events(tally)}, {figure} ({ends})"

    def particulars(self, tally: CountTally) -> dict[str, float | None]:
        plain = exact_interval(tally.events * tally.rows / tally.weight, tally.exposure * tally.rows / tally.weight)
        figures = {"events": tally.events, "exposure": tally.exposure, "dispersion": tally.dispersion}
        return {**figures, "poisson_low": plain.low, "poisson_high": plain.high}

    def similar_rows(self, leaf: Leaf, tally: CountTally, overall: CountTally) -> str:
        against = f", against {rounded(overall.rate)} {self.overall}" if leaf.id else ""
        figure = f"a {self.measure().noun} of {self.score(tally.rate)}"
        return f"The {self.rows_like(leaf, tally.rows)} had {self._events(tally)}, {figure}{against}."

    def group(self, group: Group, of: int) -> str:
        return f"{self.measure().noun} {self.score(group.mean or 0.0)}"

    def figure_columns(
        self, tallies: Sequence[CountTally], *, gave_estimates: bool, only: int | None
    ) -> list[FigureColumn]:
        figures = {"events": "Events"} | ({"exposure": "Exposure"} if self._exposure else {})
        figures |= {} if gave_estimates else {"rate": self.measure().noun.capitalize()}
        return [
            FigureColumn(name, title + self.by_weight, [getattr(each, name) if each.rows else None for each in tallies])
            for name, title in figures.items()
        ]

    def how_well(self, judged: Performance) -> str:
        deviance, total = judged.metrics.get("deviance"), judged.metrics.get("observed_to_expected")
        if deviance is None or deviance.constant is None:
            return "has errors too large to be computed."
        text = (
            f"has a Poisson deviance of {with_interval(deviance, rounded, self.by_weight)}, against "
            f"{rounded(deviance.constant)} for giving everyone one {self.measure().noun}; lower is better."
        )
        if total:
            text += f" There were {with_interval(total, '{:.2f}'.format, ' times as many events as it predicted')}."
        return text

    def cautions(self) -> Iterator[Notice]:
        if rules := self.rules_where(lambda tally: tally.dispersion > 1):
            yield Notice(
                "overdispersed",
                f"Under {rules}, some rows have far more events than others, beyond what chance gives at one rate. "
                "The intervals there are widened to allow for that, and the figure says little about any one row.",
            )

    @property
    def _exposure(self) -> str | None:
        companion = self.schema.target.companion
        return companion.name if companion else None

    @property
    def _noun(self) -> str:
        return "rate" if self._exposure else "mean count"

    def _events(self, tally: CountTally) -> str:
        """31 events in 412 years."""
        events = f"{_amount(tally.events)} event{'s' * (tally.events != 1)}{self.by_weight}"
        if not self._exposure:
            return events
        return f"{events} in {_amount(tally.exposure)}{self.unit(self._exposure) or f' {self.name(self._exposure)}'}"


def _amount(total: float) -> str:
    return f"{total:,.0f}" if 100 <= total < 1e15 else exact(round_beside(total, 3, ()))


class Count(OutcomeKind):
    """An outcome is a row's count and its exposure."""

    tallies = CountTallies
    wording = CountWording
    loss = "deviance"
    answer_range = (0.0, OutcomeKind.answer_range[1])
    headline_metrics = ("deviance", "skill")

    @property
    def answer_name(self) -> str:
        return "rate" if self.target.companion else self.target.name

    def tally(self, questions: Questions, leaves: Integers, outcomes: Column, weights: Floats | None) -> Tallies:
        counts, exposure = outcomes.T
        amounts = np.ones(len(leaves)) if weights is None else weights
        figures = (1.0, counts, exposure, log_likelihood(counts, exposure), counts**2, counts * exposure, exposure**2)
        at_leaves = [np.bincount(leaves, amounts * figure, len(questions)) for figure in figures]
        sums = np.column_stack([np.bincount(leaves, minlength=len(questions)), *at_leaves])
        return CountTallies.of_sums(questions.sum_upwards(sums.astype(np.float64)))

    def bins(self, answers: Floats, outcomes: Column) -> tuple[Column, Column]:
        starts, widths = doubling_bins(outcomes[:, 1], 4)
        return np.column_stack([outcomes[:, 0], starts]), np.column_stack([np.zeros_like(widths), widths])

    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates:
        return Estimates.of_numbers(tallies.observed[:, 0], float(tallies.observed[0, 0]))

    def objective(self, criterion: str, outcomes: Column, weights: Floats | None) -> Objective:
        return rates_objective(outcomes[:, 0], outcomes[:, 1], weights)

    def forest_targets(self, outcomes: Column) -> tuple[Floats, float]:
        return _rates(outcomes)[None], 0.0

    def forest_weights(self, outcomes: Column, weights: Floats | None) -> Floats | None:
        exposure: Floats = outcomes[:, 1]
        return exposure if weights is None else exposure * weights

    def strata(self, outcomes: Column, units: Integers | None) -> Integers:
        return bands(_rates(outcomes), units)

    def observed(self, outcomes: Column, outputs: Integers) -> Floats:
        """A row's pull on a rate is its count less what its exposure would give."""
        counts, exposure = outcomes.T
        return np.asarray(counts - exposure * counts.sum() / exposure.sum())

    def errors(self, answers: Floats, outcomes: Column) -> Floats:
        counts, exposure = outcomes.T
        return _deviance(counts, exposure, log_likelihood(counts, exposure), answers, counts.sum() / exposure.sum())

    def followed_rows(self, outcomes: Column, positive: int | None) -> int:
        return int(np.count_nonzero(outcomes[:, 0]))

    def subgroup_metrics(self, tree: Tree) -> tuple[str, ...]:
        return "deviance", "skill", "observed_to_expected"

    def informative_rows(self, tallies: Tallies) -> int:
        assert isinstance(tallies, CountTallies)
        return int(min(tallies.rows[0], tallies.events[0] / tallies.weight[0] * tallies.rows[0]))

    def share_told(self, in_order: Column) -> float:
        return super().share_told(_rates(in_order))

    def _performance(
        self, estimates: Estimates, constant: Estimates, sample: Sample, rows_without_rule: int
    ) -> Performance:
        rates, guess = estimates.scores[:, 0], float(constant.scores[0, 0])

        def errors(run: slice) -> dict[str, Column]:
            (counts, exposure), said = sample.outcomes[run].T, rates.take(sample.nodes[run])
            saturated = log_likelihood(counts, exposure)
            return {
                "deviance": _deviance(counts, exposure, saturated, said, guess),
                "constant deviance": _deviance(counts, exposure, saturated, guess, guess),
                "observed": counts,
                "expected": said * exposure,
                "constant expected": guess * exposure,
            }

        totals = sample.totals(errors)
        guessed = totals["constant expected"]
        figures: Figures = {
            "deviance": (totals.ratio("deviance"), totals["constant deviance"] / totals["all"]),
            "observed_to_expected": (
                totals.ratio("observed", "expected"),
                totals["observed"] / guessed if guessed else None,
            ),
        }
        by_exposure = self.forest_weights(sample.outcomes, sample.weights)
        figures |= recalibration.of_rates(rates, replace(sample, outcomes=_rates(sample.outcomes), weights=by_exposure))
        figures["skill"] = share_removed(totals, "deviance", "constant deviance"), 0.0
        return Performance(sample.rows, rows_without_rule, metrics_of(figures))


def _rates(outcomes: Column) -> Floats:
    return np.asarray(outcomes[:, 0] / outcomes[:, 1])
