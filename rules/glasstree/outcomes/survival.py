"""An outcome that is the time to an event, with censoring. A rule predicts the risk of it by a horizon."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from glasstree.engine.objectives import Objective, rates_objective
from glasstree.errors import Notice
from glasstree.outcomes import recalibration
from glasstree.outcomes.censoring import SURE_DIGITS, Censored, LifeTables, ranked_pairs
from glasstree.outcomes.kind import OutcomeKind, bands
from glasstree.outcomes.performance import Figures, Performance, mapped, metrics_of, ranking_interval, share_removed
from glasstree.outcomes.phrases import EventWording, FigureColumn, Measure, with_interval
from glasstree.outcomes.poisson import log_likelihood
from glasstree.outcomes.pools import doubling_bins
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.candidates import Group
from glasstree.tree.curves import SurvivalCurve
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.intervals import Interval, Z, wilson
from glasstree.tree.nodes import Leaf, Node
from glasstree.tree.questions import Questions
from glasstree.tree.running_totals import Shares
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, Companion, Level, Target
from glasstree.tree.tallies import Check, Tallies, Tally, ratio
from glasstree.wording.numbers import counted, percent, rounded
from glasstree.wording.text import joined
from glasstree.wording.times import duration, moment, unit_in_name

# A predicted risk has changed when it moves by more than this.
_NOTABLE_CHANGE = 0.05
_FEWEST_EVENTS_TO_JUDGE = 30
_GUIDING_TIMES = (0.5, 0.75, 1.0, 1.25, 1.5)  # as shares of the horizon
_FEW_AT_RISK = 10
_FEWEST_FOR_A_VARIANCE = 20
# Columns whose name is already the word for their event.
_EVENT_NOUNS = frozenset(("death", "relapse", "recurrence", "progression", "failure", "rejection", "arrest", "stroke"))


@dataclass(frozen=True, slots=True)
class SurvivalTally(Tally):
    risk: float  # by the horizon
    variance: float
    cases: int  # rows with the event by the horizon
    competed: int  # rows with a competing event by then
    clear: int  # rows that were followed to it with neither
    brier_weights: tuple[float, float]  # of the cases and of those others, each standing also for some that were lost
    events: tuple[float, float]  # over all follow-up: the weight of events, and what the table's hazard would give
    # These tell when single rows had their events, so an outsider has none of them.
    curve: tuple[float, ...]  # the share free of the event at each of the target's `times`
    at_risk: tuple[int, ...]
    median: float | None = None  # None also where it is not reached

    @property
    def observed(self) -> tuple[float, ...]:
        return (self.risk,)

    @property
    def lost(self) -> int:
        """The rows that were censored before the horizon."""
        return self.rows - self.cases - self.competed - self.clear

    @property
    def is_cut_short(self) -> bool:
        """Follow-up ended before the horizon, so the risk is only that so far."""
        return self.lost > 0 and not self.clear and self.risk < 1

    def fits(self, target: Target) -> bool:
        counts = (self.cases, self.competed, self.clear, *self.at_risk)
        is_whole = len(self.curve) == len(self.at_risk) == len(target.times)
        return Tally.fits(self, target) and is_whole and all(0 <= count <= self.rows for count in counts)

    def interval(self, output: int, effective_rows: float) -> Interval:
        """On the log-log scale. That has none for a risk of 0 or 1, where Wilson's serves."""
        if 0 < self.risk < 1:
            survival = 1 - self.risk
            error = math.sqrt(self.variance * self.weight / effective_rows) / (survival * -math.log(survival))
            reach = math.exp(min(Z * error, 100))
            found = Interval(self.risk, 1 - survival ** (1 / reach), 1 - survival**reach)
        else:
            found = wilson(self.risk, max(self.rows - self.lost, 1) * effective_rows / self.rows)
        return replace(found, high=1.0) if self.is_cut_short else found


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalTallies(Tallies):
    of_one_node = SurvivalTally

    risk: Floats
    variance: Floats
    cases: Integers
    competed: Integers
    clear: Integers
    brier_weights: Floats  # (nodes, 2)
    events: Floats  # (nodes, 2)
    curve: Floats  # (nodes, times)
    at_risk: Integers  # (nodes, times)
    median: Column  # of objects

    @property
    def observed(self) -> Floats:
        return self.risk[:, None]

    @property
    def known(self) -> Integers:
        """The rows whose fate by the horizon is."""
        return self.cases + self.competed + self.clear

    @property
    def is_mixed(self) -> Flags:
        return (self.events[:, 0] > 0) & (self.rows > 1)

    def losses(self, judged: Self) -> Floats:
        cases, clear = judged.brier_weights.T
        return np.asarray(cases * np.square(1 - self.risk) + clear * np.square(self.risk))

    def impurities(self, criterion: str) -> Floats:
        return -2 * log_likelihood(*self.events.T)

    def pooled(self, leaves: Integers, outputs: Integers, effective_rows: float) -> Interval:
        [together] = self._averaged(lambda figures: figures[leaves].sum(axis=0, keepdims=True)).each()
        return together.interval(0, effective_rows)

    def running_totals(self, outputs: Integers) -> Shares:
        """Censored rows tell less, and none tells a risk until some were followed to the horizon.

        A month has too few rows of a rule for a curve, which would stop short, so they are weighted for censoring.
        """
        known = self.known[0] / self.rows[0] if self.clear[0] else 0.0
        return Shares.of(self.brier_weights[:, 0] * known, self.brier_weights.sum(axis=1) * known)

    def of_leaves(self, questions: Questions, kept: Flags) -> Self:
        merged = self._averaged(lambda figures: questions.sum_upwards((figures.T * kept).T))
        if np.array_equal(merged.rows, self.rows):
            return self
        return replace(merged, risk=np.where(kept, self.risk, merged.risk))

    def without_single_rows(self) -> Self:
        nodes = len(self.rows)
        return replace(
            self, curve=np.zeros((nodes, 0)), at_risk=np.zeros((nodes, 0), np.int64), median=np.full(nodes, None)
        )

    def survival_curves(self, is_leaf: Flags) -> tuple[SurvivalCurve, ...]:
        return tuple(
            SurvivalCurve(rule, tuple(self.curve[leaf].tolist()), tuple(self.at_risk[leaf].tolist()))
            for rule, leaf in enumerate(np.flatnonzero(is_leaf).tolist(), 1)
            if self.rows[leaf] and self.curve.size
        )

    def checks(self, questions: Questions, *, is_weighted: bool) -> Iterator[Check]:
        yield from super().checks(questions, is_weighted=is_weighted)
        amounts = np.column_stack([self.risk, 1 - self.risk, self.variance, self.brier_weights, self.events])
        is_sound = (amounts >= 0).all(axis=1) & (self.known <= self.rows)
        yield is_sound & ((self.risk > 0) <= (self.cases > 0)), "its risk does not suit its rows"
        steps = np.column_stack([np.diff(self.curve, prepend=1.0, append=0.0), np.diff(self.at_risk)])
        yield np.asarray((steps <= 0).all(axis=1)), "its survival curve is impossible"
        counts = np.column_stack([self.cases, self.competed, self.clear, self.at_risk])
        is_sum = (counts[questions.children].sum(axis=1) == counts).all(axis=1)
        yield questions.is_leaf | is_sum, "its events and numbers at risk are not those of its two sides"

    def _averaged(self, total: Callable[[Column], Column]) -> Self:
        """Curves cannot be merged without their rows, so the risk of several leaves is the weighted mean of theirs."""
        weight = total(self.weight)
        return type(self)(
            rows=total(self.rows),
            weight=weight,
            risk=np.minimum(ratio(total(self.risk * self.weight), weight), 1.0),
            variance=ratio(total(self.variance * np.square(self.weight)), np.square(weight)),
            cases=total(self.cases),
            competed=total(self.competed),
            clear=total(self.clear),
            brier_weights=total(self.brier_weights),
            events=total(self.events),
            curve=self.curve,
            at_risk=self.at_risk,
            median=self.median,
        ).without_single_rows()


class SurvivalWording(EventWording):
    answer_noun = "risk"
    loss_noun = "Brier score"
    effect_factor = 100

    @property
    def answer_unit(self) -> str | None:
        return None

    @property
    def estimator(self) -> str:
        return "Aalen-Johansen" if self._ending.competing else "Kaplan-Meier"

    def prediction(self, prediction: Level) -> str:
        return percent(float(prediction))

    def predicted(self, prediction: Level) -> str:
        return f"a risk of {self.prediction(prediction)}"

    def heading(self, prediction: Level) -> str:
        return f"{self.prediction(prediction)} {self._by_horizon}"

    def score(self, value: float, of: int = 0, *, beside: Iterable[float | None] = ()) -> str:
        return percent(value, beside=next(iter(beside), None))

    def score_name(self, of: int | None) -> str:
        return f"risk of {self._event} {self._by_horizon}"

    def measure(self, of: int | None = None) -> Measure:
        meaning = f"that of {self._event} {self._by_horizon}, by {self.estimator}{', by weight' * self.is_weighted}"
        return Measure("risk", meaning, f"Risk {self._by_horizon}", is_share=True, shown=percent)

    @property
    def effect_unit(self) -> str:
        return " points"

    def movement(self, start: float, end: float, of: int) -> str:
        return f"The {self.score_name(0)} goes from {percent(start)} for the average row to {percent(end)}"

    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        return f"predict a {way} risk, {percent(float(reached.prediction), beside=float(leaf.prediction))}"

    def change(self, size: float) -> str:
        return rounded(size * self.effect_factor) + self.effect_unit

    def what_a_number_is(self) -> list[str]:
        return [f"A prediction is {self.subject}, from 0 to 1.", *self._unit_key]

    def how_rules_answer(self) -> list[str]:
        return [
            f"A prediction is the {self.score_name(0)}. It allows for rows whose follow-up ended sooner, so it need "
            "not equal the share of rows with the event.",
            *self._unit_key,
        ]

    def method(self) -> str:
        competing = f" A row with {self._competing} counts as never having the event." * bool(self._competing)
        return (
            f"A rule predicts the {self.estimator} {self.score_name(0)} among its training rows.{competing} Rows whose "
            f"follow-up ended sooner{' for any other reason' * bool(competing)} are taken to have fared like the "
            "rule's other rows."
        )

    def overall_tally(self, tally: SurvivalTally) -> str:
        return f"a risk of {self._risk(tally)} {self._by_horizon}"

    def in_full(self, tally: SurvivalTally) -> str:
        return f"{self.subject} is {self._risk(tally)}, from {counted(tally.cases, 'event')}"

    def in_brief(self, tally: SurvivalTally, node: Node) -> list[str]:
        if not tally.rows:
            return ["0 rows"]
        if not (isinstance(node, Leaf) and tally is node.train):
            return [f"{counted(tally.rows, 'row')}, risk {self._risk(tally)}"]
        lines = [f"{counted(tally.rows, 'row')}, {counted(tally.cases, 'event')} by then"]
        if tally.median is not None:
            lines.append(f"median {moment(tally.median, self._unit)}{', on few rows' * self._is_median_unsure(tally)}")
        return lines + ["none followed that far"] * tally.is_cut_short

    def bars(self, low: float, high: float) -> str:
        return f"Bars mark the risk and its 95% interval, on a scale from {percent(low)} to {percent(high)}."

    def sample(self, tally: SurvivalTally, interval: Interval, of: int) -> str:
        ends = f"95% interval {percent(interval.low or 0.0)} to {percent(interval.high or 0.0)}"
        return f"{counted(tally.rows, 'row')} had a risk of {self._risk(tally)} ({ends})"

    def particulars(self, tally: SurvivalTally) -> dict[str, float | None]:
        figures: dict[str, float | None] = {"events": tally.cases, "event_free": tally.clear}
        figures |= {"competing_events": tally.competed} if self._competing else {}
        return figures | ({"median": tally.median} if tally.curve else {})

    def remainder(self, tally: SurvivalTally, of: int) -> list[str]:
        fates = [
            f"{tally.cases:,} had the event {self._by_horizon}",
            *[f"{tally.competed:,} had {self._competing} instead"] * bool(tally.competed),
            f"{tally.clear:,} {'was' if tally.clear == 1 else 'were'} followed that far without "
            f"{'either' if tally.competed else 'it'}",
            *[f"follow-up ended sooner for {tally.lost:,}"] * bool(tally.lost),
        ]
        sentences = [f"Of those, {joined(fates)}."]
        if tally.median is not None:
            unsure = ", when few rows were still followed" * self._is_median_unsure(tally)
            sentences.append(f"The median time to the event was {duration(tally.median, self._unit)}{unsure}.")
        elif tally.curve:
            sentences.append("The median time to the event was not reached.")
        return sentences

    def similar_rows(self, leaf: Leaf, tally: SurvivalTally, overall: SurvivalTally) -> str:
        against = f", against {percent(overall.risk)} {self.overall}" if leaf.id else ""
        risk = f"The {self.rows_like(leaf, tally.rows)} had a risk of {self._risk(tally)}{against}."
        return " ".join([risk, *self.remainder(tally, 0)])

    def group(self, group: Group, of: int) -> str:
        return f"{rounded(group.mean or 0.0, 2)} times the overall hazard"

    def figure_columns(
        self, tallies: Sequence[SurvivalTally], *, gave_estimates: bool, only: int | None
    ) -> list[FigureColumn]:
        def column(name: str, title: str, field: str) -> FigureColumn:
            cells = [getattr(each, field) if each.rows else None for each in tallies]
            return FigureColumn(name, title, cells, is_share=field == "risk")

        return [
            *[column("risk", f"Risk{self.by_weight}", "risk")] * (not gave_estimates),
            column("events", f"Events {self._by_horizon}", "cases"),
            *[column("competing_events", "Competing events", "competed")] * bool(self._competing),
            column("event_free", "Followed that far without", "clear"),
            *[column("median", f"Median {self.axis_title(self.target)}", "median")] * (not self.tree.is_external),
        ]

    def how_well(self, judged: Performance) -> str:
        concordance, brier = judged.metrics.get("concordance"), judged.metrics.get("brier")
        if concordance is None:
            return "cannot be judged, since no row had the event while another was still followed."
        text = (
            f"has a concordance of {with_interval(concordance, '{:.2f}'.format, self.by_weight)}: that is how often it "
            "gives the higher risk to whichever of two rows has the event first, where 0.5 is chance and 1 is perfect."
        )
        if brier is None or brier.constant is None:
            return f"{text} No row was followed to {self._at_horizon}, so its risks cannot be checked."
        return (
            f"{text} Its Brier score for the {self.score_name(0)} is {with_interval(brier, rounded)}, against "
            f"{rounded(brier.constant)} for giving everyone one risk; lower is better."
        )

    def cautions(self) -> Iterator[Notice]:
        if rules := self.rules_where(lambda tally: tally.clear < min(FEWEST_ROWS_SHOWN, tally.lost) and tally.risk < 1):
            yield Notice(
                "short_follow_up",
                f"Under {rules}, fewer than {FEWEST_ROWS_SHOWN} rows were followed to {self._at_horizon} "
                "without the event, and more were lost sooner. The risk there is unsure, and may be too low. An "
                "earlier `horizon` would be surer.",
            )
        whole = self.tree.nodes[0].evidence
        if isinstance(whole, SurvivalTally) and whole.rows and whole.cases < _FEWEST_EVENTS_TO_JUDGE:
            yield Notice(
                "few_events",
                f"The {self.row_noun}s hold only {counted(whole.cases, 'event')} {self._by_horizon}. It is events, and "
                "not rows, that make a risk sure.",
            )

    @property
    def _horizon(self) -> float:
        return self.schema.target.horizon or 0.0

    @property
    def _at_horizon(self) -> str:
        return moment(self._horizon, self._unit)

    @cached_property
    def _by_horizon(self) -> str:
        return f"by {self._at_horizon}"

    @property
    def _ending(self) -> Companion:
        return _event_column(self.schema.target)

    @cached_property
    def _event(self) -> str:
        """death, with that name or label; status = 1."""
        event = self._ending
        is_named = event.label or event.name.lower() in _EVENT_NOUNS
        if is_named and not event.competing and event.values[0] not in self.labels(event.name):
            return self.name(event.name)
        return self._endings(event.values[:1])

    @cached_property
    def _competing(self) -> str:
        """An outsider is not told their names, of which one may be rare."""
        competing = self._ending.competing
        return "a competing event" if competing and self.tree.is_external else self._endings(competing)

    def _endings(self, values: Sequence[Level]) -> str:
        """transplant, with that label; status = 1 or 3."""
        name = self._ending.name
        spelt = joined(self.listed(name, values), "or")
        return spelt if set(values) <= self.labels(name).keys() else f"{self.name(name)} = {spelt}"

    def _is_median_unsure(self, tally: SurvivalTally) -> bool:
        left = tally.at_risk[bisect_right(self.schema.target.times, tally.median or 0.0) - 1]
        return left < min(_FEW_AT_RISK, tally.rows / 4)

    @cached_property
    def _unit(self) -> str:
        return self.unit(self.target) or unit_in_name(self.title(self.target))

    @property
    def _unit_key(self) -> list[str]:
        return [] if self._unit else [f"Time is in the units of {self.name(self.target)}."]

    def _risk(self, tally: SurvivalTally) -> str:
        return f"{'at least ' * tally.is_cut_short}{percent(tally.risk)}{self.by_weight}"


class Survival(OutcomeKind):
    """An outcome is a row's follow-up time and how it ended, as `Censored` reads them."""

    tallies = SurvivalTallies
    wording = SurvivalWording
    loss = "brier"
    pools_exactly = False
    answer_range = (0.0, 1.0)
    headline_metrics = ("brier", "concordance")

    @property
    def answer_name(self) -> str:
        return "risk"

    def tally(self, questions: Questions, leaves: Integers, outcomes: Column, weights: Floats | None) -> Tallies:
        nodes, times, horizon = len(questions), np.array(self.target.times), self._horizon
        rows = self._censored(outcomes, weights)
        total = partial(_totals, questions, leaves)
        survival, variance, medians = np.ones(nodes), np.zeros(nodes), np.full(nodes, np.inf)
        curve, at_risk = np.zeros((nodes, len(times))), np.zeros((nodes, len(times)), np.int64)
        for tables in _by_depth(questions, leaves, rows):
            at = tables.groups
            survival[at], variance[at] = tables.survival_by(horizon), tables.variances(horizon)
            curve[at], at_risk[at], medians[at] = tables.curves(times), tables.still_followed(times), tables.medians()
        is_case, *other_fates = rows.fates(horizon)
        count, cases, competed, clear = total(np.ones(len(leaves)), is_case, *other_fates).astype(np.int64).T
        seen = rows.weights * rows.stands_for(horizon)
        return SurvivalTallies(
            rows=count,
            weight=total(rows.weights)[:, 0],
            risk=(1 - survival).round(SURE_DIGITS),
            variance=variance,
            cases=cases,
            competed=competed,
            clear=clear,
            brier_weights=total(seen * is_case, seen * ~is_case),
            events=total(rows.weights * rows.happened, rows.weights * rows.expected),
            curve=curve,
            at_risk=at_risk,
            median=np.where(np.isfinite(medians), medians.astype(object), np.full(nodes, None)),
        )

    def tally_of(self, questions: Questions, sample: Sample) -> Tallies:
        tallies = super().tally_of(questions, sample)
        if sample.repeats is None:
            return tallies
        assert isinstance(tallies, SurvivalTallies)
        fates = self._censored(sample.outcomes).fates(self._horizon)
        cases, competed, clear = (
            _totals(questions, sample.nodes, *(sample.repeats * fate for fate in fates)).astype(np.int64).T
        )
        return replace(tallies, cases=cases, competed=competed, clear=clear).without_single_rows()

    def bins(self, answers: Floats, outcomes: Column) -> tuple[Column, Column]:
        """Narrow, since the order of times within one is lost. The horizon cuts its bin in two."""
        times, horizon = outcomes[:, 0], self._horizon
        head_start = 2.0 ** (math.frexp(horizon)[1] - 4)  # without it, ever smaller times would have ever more bins
        starts, widths = doubling_bins(times + head_start, 16)
        starts -= head_start
        ends = np.where(times < horizon, np.minimum(starts + widths, horizon), starts + widths)
        starts = np.where(times < horizon, starts, np.maximum(starts, horizon))
        return np.column_stack([starts, outcomes[:, 1]]), np.column_stack([ends - starts, np.zeros_like(ends)])

    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates:
        return Estimates.of_numbers(tallies.observed[:, 0], 1.0)

    def objective(self, criterion: str, outcomes: Column, weights: Floats | None) -> Objective:
        """After LeBlanc and Crowley: with its cumulative hazard for exposure, a row's event is a Poisson count."""
        rows = self._censored(outcomes, weights)
        return rates_objective(rows.happened.astype(np.float64), rows.expected, weights)

    def forest_targets(self, outcomes: Column) -> tuple[Floats, float]:
        """The mean risk by several times about the horizon, which is less noisy than that by the horizon alone."""
        rows = self._censored(outcomes)
        risks = [rows.pseudo_risks(share * self._horizon) for share in _GUIDING_TIMES]
        return np.mean(risks, axis=0, keepdims=True), 0.0

    def strata(self, outcomes: Column, units: Integers | None) -> Integers:
        """By how follow-up ended, and then by when."""
        times, endings = outcomes.T
        return bands(endings - times / (2 * times.max() or 1.0), units)

    def observed(self, outcomes: Column, outputs: Integers) -> Floats:
        return self._censored(outcomes).pseudo_risks(self._horizon)

    def errors(self, answers: Floats, outcomes: Column) -> Floats:
        """The Brier score is linear in the outcome, so pseudo-values can stand for the censored rows."""
        rows = self._censored(outcomes)
        risks = rows.pseudo_risks(self._horizon) if rows.reaches(self._horizon) else np.nan
        return np.asarray(risks * (1 - 2 * answers) + np.square(answers))

    def followed_rows(self, outcomes: Column, positive: int | None) -> int:
        return int(np.count_nonzero(self._censored(outcomes).fates(self._horizon)[0]))

    def subgroup_metrics(self, tree: Tree) -> tuple[str, ...]:
        return "concordance", "brier", "observed_to_expected"

    def tolerance(self, tree: Tree) -> float:
        """Where the event is rare, a quarter of its risk."""
        return float(f"{min(_NOTABLE_CHANGE, tree.estimates.scores[0, 0] / 4 or 1.0):.1g}")

    def informative_rows(self, tallies: Tallies) -> int:
        assert isinstance(tallies, SurvivalTallies)
        return int(min(tallies.cases[0], tallies.known[0] - tallies.cases[0]))

    def share_told(self, in_order: Column) -> float:
        """Of the time or of the event: either is known only afterwards."""
        return max(OutcomeKind.share_told(self, column) for column in in_order.T)

    def _performance(
        self, estimates: Estimates, constant: Estimates, sample: Sample, rows_without_rule: int
    ) -> Performance:
        risks, rows = estimates.scores[:, 0], self._censored(sample.outcomes, sample.amounts)
        figures: Figures = {"concordance": (_concordance(risks, rows, sample), 0.5)}
        if rows.reaches(self._horizon):
            figures |= _at_the_horizon(self._horizon, risks, float(constant.scores[0, 0]), rows, sample)
        return Performance(sample.rows, rows_without_rule, metrics_of(figures))

    @property
    def _horizon(self) -> float:
        return self.target.horizon or 0.0

    def _censored(self, outcomes: Column, weights: Floats | None = None) -> Censored:
        return Censored(outcomes, _event_column(self.target), weights)


def _event_column(target: Target) -> Companion:
    assert target.companion
    return target.companion


def _totals(questions: Questions, leaves: Integers, *figures: Column) -> Floats:
    """(nodes, figures): the sums over each node's rows."""
    at_leaves = np.column_stack([np.bincount(leaves, figure, len(questions)) for figure in figures])
    return questions.sum_upwards(at_leaves.astype(np.float64))


def _by_depth(questions: Questions, leaves: Integers, rows: Censored) -> Iterator[LifeTables]:
    """The life tables of the nodes that hold rows, a level at a time from the deepest."""
    depths, parents = np.zeros(len(questions), np.intp), np.zeros(len(questions), np.min_scalar_type(len(questions)))
    for depth, (asking, yes, no) in enumerate(questions.families, 1):
        depths[yes] = depths[no] = depth
        parents[yes] = parents[no] = asking
    nodes = leaves[rows.by_time].astype(parents.dtype)
    for depth in range(len(questions.families), -1, -1):
        here = np.flatnonzero(depths[nodes] == depth)
        if len(here):
            here = here[nodes[here].argsort(kind="stable")]
            yield rows.tables(nodes[here], rows.by_time[here])
            nodes[here] = parents[nodes[here]]


def _concordance(risks: Floats, rows: Censored, sample: Sample) -> Interval | None:
    """Harrell's. Its variance comes from each row's pull on it."""
    comparable, right = ranked_pairs(risks[sample.nodes], rows)
    pairs, rightly = (np.average(each, weights=sample.amounts) for each in (comparable, right))
    if not pairs > 0:
        return None
    share = min(float(rightly / pairs), 1.0)
    pulls = 2 * (right - share * comparable) / pairs
    totals = sample.totals(lambda run: {"pull": pulls[run], "events": rows.happened[run]})
    variance = totals.variance("pull") / totals["all"] ** 2
    return ranking_interval(share, variance, totals.units_in("events"), _FEWEST_FOR_A_VARIANCE)


def _at_the_horizon(horizon: float, risks: Floats, guess: float, rows: Censored, sample: Sample) -> Figures:
    """The Brier score and calibration, with each row weighted for censoring."""
    said, seen, is_case = risks[sample.nodes], rows.stands_for(horizon), rows.fates(horizon)[0]
    named = {
        "brier": seen * np.square(is_case - said),
        "constant brier": seen * np.square(is_case - guess),
        "observed": rows.pseudo_risks(horizon),
        "expected": said,
    }
    totals = sample.totals(lambda run: {name: values[run] for name, values in named.items()})
    weights = seen if sample.weights is None else seen * sample.weights
    known = replace(sample, outcomes=is_case, weights=weights).only(seen > 0)
    return {
        "brier": (
            mapped(totals.ratio("brier"), lambda score: min(score, 1.0)),
            totals["constant brier"] / totals["all"],
        ),
        "observed_to_expected": (
            totals.ratio("observed", "expected"),
            totals["observed"] / totals["all"] / guess if guess else None,
        ),
        **recalibration.of_risks(risks, known.outcomes, known),
        "skill": (share_removed(totals, "brier", "constant brier"), 0.0),
    }
