"""A model's live use over some days: what was counted, and the figures that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, TypeAlias

import numpy as np

from glasstree.judging.rule_figures import calibration_of_rows
from glasstree.outcomes import kind_of
from glasstree.outcomes.performance import Performance
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.curves import CalibrationBin
from glasstree.tree.intervals import Interval
from glasstree.tree.schema import Level

Period: TypeAlias = Literal["day", "week", "month", "quarter"]
Cause: TypeAlias = Literal["missing", "not_given", "unseen", "unreadable", "reference", "occurred_at"]
InputState: TypeAlias = Literal["missing", "not_given", "unseen", "below", "above"]
SubgroupKey: TypeAlias = tuple[str, Level | None]  # a column, and a level of it


@dataclass(frozen=True, slots=True, eq=False)
class Cohort:
    """Some predictions. Arrays go by a rule's number, and 0 is for the answers that had no single rule."""

    predictions: Integers
    outcomes: Integers
    sample: Sample  # the outcomes of those that had a rule

    @property
    def due(self) -> int:
        return int(self.predictions.sum() - self.outcomes.sum())


@dataclass(frozen=True, slots=True, eq=False)
class Use:
    everyone: Cohort
    refusals: Mapping[tuple[Cause, str | None], int]  # and the feature at fault
    inputs: Mapping[tuple[str, InputState], int]  # of answered rows
    subgroups: Mapping[SubgroupKey, Cohort]


@dataclass(frozen=True, slots=True)
class RuleInUse:
    """A figure is None where there are no rows for it."""

    rule: int
    predictions: int
    share: float | None  # of the predictions that had a rule
    training_share: float | None
    outcomes: int
    of: Level | None  # the class whose rate is followed
    observed: Interval | None
    signed: float | None


@dataclass(frozen=True, slots=True)
class SubgroupInUse:
    column: str
    level: Level | None
    predictions: int
    outcomes: int
    performance: Performance | None


@dataclass(frozen=True, slots=True)
class UseFigures:
    predictions: int
    without_rule: int
    outcomes: int
    refusals: Mapping[tuple[Cause, str | None], int]
    inputs: Mapping[tuple[str, InputState], int]
    rules: dict[int, RuleInUse]  # by number
    moved: float | None  # the share of predictions that would have to change rule to spread as in training
    performance: Performance | None
    calibration: tuple[CalibrationBin, ...]
    subgroups: tuple[SubgroupInUse, ...]

    @property
    def refused(self) -> int:
        return sum(self.refusals.values())

    @property
    def due(self) -> int:
        return self.predictions - self.outcomes


def start_of(period: Period, day: date) -> date:
    """A week starts on Monday."""
    match period:
        case "day":
            return day
        case "week":
            return day - timedelta(day.weekday())
        case "month":
            return day.replace(day=1)
        case "quarter":
            return day.replace(month=day.month - (day.month - 1) % 3, day=1)


def start_after(period: Period, start: date) -> date:
    longest = {"day": 1, "week": 7, "month": 31, "quarter": 92}[period]
    return start_of(period, start + timedelta(longest))


def training_shares(tree: Tree) -> Floats | None:
    """By rule. Weights are there to make a table like the population, so live use is set against weighted shares."""
    return tree.evidence.weight[tree.is_leaf] / tree.evidence.weight[0] if tree.evidence else None


def use_figures(tree: Tree, use: Use, *, every_rule: bool = False) -> UseFigures:
    """By default only the rules that were used are listed, since a large tree uses few of them in a day."""
    everyone, before, estimates = use.everyone, training_shares(tree), tree.estimates
    counts, ruled = everyone.predictions.tolist(), int(everyone.predictions[1:].sum())
    tallies = kind_of(tree.schema).tally_of(tree.questions, everyone.sample) if everyone.sample.rows else None

    def in_use(rule: int) -> RuleInUse:
        leaf = tree.rules[rule - 1].leaf.id
        of, rows = int(estimates.followed[leaf]), int(tallies.rows[leaf]) if tallies else 0
        return RuleInUse(
            rule=rule,
            predictions=counts[rule],
            share=counts[rule] / ruled if ruled else None,
            training_share=None if before is None else float(before[rule - 1]),
            outcomes=int(everyone.outcomes[rule]),
            of=estimates.label(of),
            observed=tallies.pooled(np.array([leaf]), np.array([of]), rows) if tallies and rows else None,
            signed=float(estimates.scores[leaf, of]) if estimates.is_known[leaf] else None,
        )

    rules = {rule: in_use(rule) for rule, count in enumerate(counts) if rule and (count or every_rule)}
    moved = None if before is None or not ruled else float(np.abs(everyone.predictions[1:] / ruled - before).sum() / 2)
    return UseFigures(
        predictions=sum(counts),
        without_rule=counts[0],
        outcomes=int(everyone.outcomes.sum()),
        refusals=use.refusals,
        inputs=use.inputs,
        rules=rules,
        moved=moved,
        performance=_performance(tree, everyone),
        calibration=calibration_of_rows(tree, tallies, everyone.sample) if tallies else (),
        subgroups=tuple(_subgroup(tree, group, cohort) for group, cohort in use.subgroups.items()),
    )


def _performance(tree: Tree, cohort: Cohort) -> Performance | None:
    if not cohort.sample.rows:
        return None
    return kind_of(tree.schema).performance(tree, cohort.sample, int(cohort.outcomes[0]))


def _subgroup(tree: Tree, group: SubgroupKey, cohort: Cohort) -> SubgroupInUse:
    judged = _performance(tree, cohort)
    counts = int(cohort.predictions.sum()), int(cohort.outcomes.sum())
    return SubgroupInUse(*group, *counts, judged and judged.well_founded(tree.focus))
