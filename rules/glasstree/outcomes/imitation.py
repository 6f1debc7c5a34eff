"""A target that is a black box's answers. The tree is grown as ever, but is judged and worded by agreement alone.

No class is followed, so there is no risk, cut-off or sensitivity to be mistaken for a statement about patients.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from glasstree.errors import Notice
from glasstree.outcomes.classes import Classes, ClassTally, ClassWording
from glasstree.outcomes.kind import OutcomeKind
from glasstree.outcomes.performance import METRIC_TITLES, Performance
from glasstree.outcomes.phrases import ROUNDED_HERE, Agreement, Measure, Wording, with_interval
from glasstree.outcomes.quantity import Quantity, QuantityTally, QuantityWording
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.intervals import Interval
from glasstree.tree.nodes import Leaf
from glasstree.tree.schema import FEWEST_ROWS_SHOWN, Level, Task
from glasstree.tree.tallies import Tallies
from glasstree.wording import counted, percent, quoted, rounded
from glasstree.wording.numbers import fine_percent
from glasstree.wording.text import is_plain_name

# A rule imitates badly below this agreement, or where it differs by this share of the answers' standard deviation.
_LEAST_AGREEMENT, _MOST_DIFFERENCE = 0.8, 0.5
_MOST_REGIONS_TOLD = 3
_MOST_CATEGORIES_NAMED = 6


class _Imitating(Wording):
    metric_titles: ClassVar[dict[str, str]] = METRIC_TITLES | {
        "accuracy": "Agreement",
        "balanced_accuracy": "Balanced agreement",
        "mse": "Mean squared difference",
        "rmse": "Root mean squared difference",
        "mae": "Mean absolute difference",
    }
    metric_meanings: ClassVar[dict[str, str]] = {
        "accuracy": "rows given the black box's class",
        "brier": "squared difference from the black box's classes; lower is better",
    }
    known_class = "The black box's class"
    truth = "the black box's answers"
    shares_noun = "rates of agreement"

    @cached_property
    def box(self) -> str:
        name = self.schema.target.imitates or ""
        return name if is_plain_name(name) else quoted(name)

    def title(self, column: str) -> str:
        if column != self.schema.target.name:
            return super().title(column)
        label = self.schema.target.label
        return f"{self.box}'s answer{f' for {super().title(column)}' if label else ''}"

    def name(self, column: str) -> str:
        if column != self.schema.target.name:
            return super().name(column)
        label = self.schema.target.label
        return f"{self.box}'s answer{f' for {label if is_plain_name(label) else quoted(label)}' if label else ''}"

    def headline(self, leaves: Sequence[Leaf]) -> str:
        return f"The tree expects {self.box} to answer {self.prediction(leaves[0].prediction)}."

    def how_rules_answer(self) -> list[str]:
        return [self._what_it_is, *super().how_rules_answer()]

    def what_a_number_is(self) -> list[str]:
        return [self._what_it_is]

    def agreements(self) -> list[Agreement]:
        judged = ((rule, rule.leaf.test if self.tree.test else rule.leaf.train) for rule in self.tree.rules)
        found = [
            Agreement(rule, tally.rows, *self._agreement(rule.leaf.prediction, tally))
            for rule, tally in judged
            if tally and tally.rows >= FEWEST_ROWS_SHOWN
        ]
        return sorted(found, key=lambda each: -each.shortfall)

    def cautions(self) -> Iterator[Notice]:
        yield Notice("imitation", f"{self._what_it_is} Nor does it show how {self.box} works inside.")
        if not (bad := [each for each in self.agreements() if each.is_bad]):
            return
        rows = self.test_noun if self.tree.test else self.row_noun
        told = [
            f"where {self.conditions(each.rule.conditions, most=_MOST_CATEGORIES_NAMED) or 'any values'} "
            f"(rule {each.rule.id}: {each.text} on {counted(each.rows, rows)})"
            for each in bad[:_MOST_REGIONS_TOLD]
        ]
        told += [f"in {counted(len(bad) - len(told), 'other rule')}"] * (len(bad) > len(told))
        text = f"The tree imitates {self.box} badly {'; and '.join(told)}. Do not explain {self.box} by it there."
        yield Notice("imitates_badly", text)

    @property
    def _what_it_is(self) -> str:
        return f"This tree imitates {self.box}, a black box, and does not show whether its answers are sound."

    @abstractmethod
    def _agreement(self, prediction: Level, tally: Any) -> tuple[str, float]:
        """In words, and as a shortfall that is over 1 where it is bad."""


class _ClassWording(_Imitating, ClassWording):
    bad_agreement = f"it agrees on under {percent(_LEAST_AGREEMENT)} of its rows"

    def score_name(self, of: int | None) -> str:
        return "chance of agreement" if of is None else super().score_name(of)

    def measure(self, of: int | None = None) -> Measure:
        if of is not None:
            found = super().measure(of)
            return found._replace(noun="rate", title=f"Chance that {self.outcome(self.classes[of])}")
        meaning = f"the share of rows to which {self.box} gives the rule's own class{', by weight' * self.is_weighted}"
        return Measure("agreement", meaning, f"Agreement with {self.box}", is_share=True, shown=percent)

    def method(self) -> str:
        weighted = ", once the classes are weighted" * bool(self.tree.voting.class_weights)
        return f"A rule predicts {self.box}'s commonest answer among its training rows{weighted}."

    def how_well(self, judged: Performance) -> str:
        agreement = judged.metrics["accuracy"]
        return (
            f"agrees with {self.box} for {with_interval(agreement, fine_percent, self.by_weight)}; always guessing "
            f"{self._named(judged.guess or 0)} agrees for {fine_percent(agreement.constant or 0.0)}."
        )

    def _agreement(self, prediction: Level, tally: ClassTally) -> tuple[str, float]:
        share = tally.probabilities[self.classes.index(prediction)]
        shown = percent(share, beside=_LEAST_AGREEMENT)
        return f"{shown} agreement{self.by_weight}", round((1 - share) / (1 - _LEAST_AGREEMENT), 9)

    def _were(self, count: int, of: int) -> str:
        return f"got {self.prediction(self.classes[of])} from {self.box}"

    def predicted(self, prediction: Level) -> str:
        spelt = self.prediction(prediction)
        return spelt if self._stand_alone else f"the answer {spelt}"

    def _among(self, of: int, figures: str) -> str:
        return f"{self._named(of)} in {figures}"


class _QuantityWording(_Imitating, QuantityWording):
    loss_noun = "mean squared difference"
    bad_agreement = "its root mean squared difference is over half the standard deviation of the black box's answers"

    def method(self) -> str:
        return f"A rule predicts the mean of {self.box}'s answers for its training rows."

    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        now = float(leaf.prediction)
        return f"expect a {way} answer, {self.prediction(reached.prediction, beside=(now, self._on_scale(now)))}"

    def precision(self) -> list[str]:
        return [ROUNDED_HERE]

    def sample(self, tally: QuantityTally, interval: Interval, of: int) -> str:
        if tally.rows == 1:
            return f"the only row got {self.score(tally.mean)} from {self.box}"
        return f"{self.box}'s answers for {super().sample(tally, interval, of)}"

    def similar_rows(self, leaf: Leaf, tally: QuantityTally, overall: QuantityTally) -> str:
        against = f", against {self.score(overall.mean)} {self.overall}" if leaf.id else ""
        mean = f"{self.score(tally.mean)}{self.by_weight} (standard deviation {self.score(tally.spread)})"
        return f"For the {self.rows_like(leaf, tally.rows)}, {self.box}'s answers averaged {mean}{against}."

    def how_well(self, judged: Performance) -> str:
        gap, unit = judged.metrics.get("mae"), self.effect_unit
        if gap is None or gap.constant is None:
            return f"differs from {self.box} by too much to be computed."
        return (
            f"agrees with {self.box} to within {with_interval(gap, rounded, f'{unit} on average{self.by_weight}')}; "
            f"always guessing one value comes within {rounded(gap.constant)}{unit}."
        )

    def _agreement(self, prediction: Level, tally: QuantityTally) -> tuple[str, float]:
        gap = math.hypot(tally.mean - float(prediction), tally.spread)
        allowed = _MOST_DIFFERENCE * self.tree.estimates.scale
        return f"a typical difference of {rounded(gap)}{self.effect_unit}", gap / allowed if allowed else 0.0


class ImitatedClasses(Classes):
    wording = _ClassWording

    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates:
        return replace(super().estimate(tallies, voting), focus=None)


class ImitatedQuantity(Quantity):
    wording = _QuantityWording


IMITATED: dict[Task, type[OutcomeKind]] = {"classification": ImitatedClasses, "regression": ImitatedQuantity}
