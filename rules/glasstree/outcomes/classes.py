"""An outcome that is one of some classes. A rule predicts by a vote, and its risks are judged by the Brier score."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from glasstree.engine.criteria import CLASS_CRITERIA, Sums
from glasstree.engine.objectives import Objective, classes_objective
from glasstree.outcomes import recalibration
from glasstree.outcomes.kind import OutcomeKind
from glasstree.outcomes.performance import (
    METRIC_TITLES,
    Figures,
    Metric,
    Performance,
    guessing,
    likelihood_ratios,
    mapped,
    metrics_of,
    ranking_interval,
    share_removed,
)
from glasstree.outcomes.phrases import FigureColumn, Measure, Wording, with_interval
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Flags, Floats, Integers
from glasstree.tree.candidates import Group
from glasstree.tree.estimates import Estimates, Voting
from glasstree.tree.intervals import Interval, wilson
from glasstree.tree.nodes import Leaf, Node
from glasstree.tree.questions import Questions
from glasstree.tree.running_totals import Shares
from glasstree.tree.schema import Level
from glasstree.tree.tallies import Check, Tallies, Tally, close, ratio
from glasstree.wording import counted, joined, level_text, one_line, percent
from glasstree.wording.numbers import fine_percent
from glasstree.wording.text import is_bare_answer, is_plain_value, quoted

# Criteria take weights in units so fine that any real one is far above 1.
_WHOLE_WEIGHT = 2.0**60
# With fewer rows than this outside the commonest class, chance alone can separate them.
_FEWEST_RARE_ROWS = 10
_MOST_CLASSES_COUNTED = 6
_FEWEST_FOR_DELONG = 5
_RAISED_TIMES, _RAISED_BY = 2, 0.05


@dataclass(frozen=True, slots=True)
class ClassTally(Tally):
    counts: tuple[int, ...]
    probabilities: tuple[float, ...]

    @property
    def observed(self) -> tuple[float, ...]:
        return self.probabilities

    @property
    def rows_by_label(self) -> tuple[int, ...]:
        return self.counts

    def interval(self, output: int, effective_rows: float) -> Interval:
        return wilson(self.probabilities[output], effective_rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassTallies(Tallies):
    of_one_node = ClassTally

    counts: Integers  # (nodes, classes)
    probabilities: Floats

    @classmethod
    def of(cls, counts: Floats, votes: Floats) -> Self:
        weight, whole = votes.sum(axis=1), counts.astype(np.int64)
        return cls(rows=whole.sum(axis=1), weight=weight, counts=whole, probabilities=ratio(votes, weight[:, None]))

    @property
    def observed(self) -> Floats:
        return self.probabilities

    @property
    def is_mixed(self) -> Flags:
        return np.asarray(np.count_nonzero(self.counts, axis=1) > 1)

    def weights_as_rows(self) -> Self:
        counts = np.rint(self.probabilities * self.weight[:, None])
        return self.of(counts, counts)

    def losses(self, judged: Self) -> Floats:
        missed = np.square(judged.probabilities - self.probabilities).sum(axis=1)
        each = (missed + 1 - np.square(judged.probabilities).sum(axis=1)) * _brier_scale(self.counts.shape[1])
        losses: Floats = judged.weight * each
        return losses

    def impurities(self, criterion: str) -> Floats:
        unit = float(self.weight[0]) / _WHOLE_WEIGHT
        weight = np.maximum(self.weight / unit, 1.0)
        return -(CLASS_CRITERIA[criterion].purity(Sums(weight, self.probabilities.T * weight)) * unit)

    def pooled(self, leaves: Integers, outputs: Integers, effective_rows: float) -> Interval:
        share = np.average(self.probabilities[leaves, outputs], weights=self.weight[leaves])
        return wilson(float(share), effective_rows)

    def running_totals(self, outputs: Integers) -> Shares:
        return Shares.of(self.probabilities[np.arange(len(outputs)), outputs] * self.weight, self.weight)

    def of_leaves(self, questions: Questions, kept: Flags) -> Self:
        counts = questions.sum_upwards(np.where(kept[:, None], self.counts, 0.0))
        weight = questions.sum_upwards(self.weight * kept)
        votes = questions.sum_upwards(self.probabilities * (weight * kept)[:, None])
        shares = np.where(kept[:, None], self.probabilities, ratio(votes, weight[:, None]))
        whole = counts.astype(np.int64)
        return type(self)(rows=whole.sum(axis=1), weight=weight, counts=whole, probabilities=shares)

    def alike_rows(self, questions: Questions) -> tuple[Integers, Column, Integers]:
        nodes, outcomes = np.nonzero((self.counts > 0) & questions.is_leaf[:, None])
        return nodes, outcomes, self.counts[nodes, outcomes]

    def checks(self, questions: Questions, *, is_weighted: bool) -> Iterator[Check]:
        yield from super().checks(questions, is_weighted=is_weighted)
        counts, probabilities = self.counts, self.probabilities
        children, is_leaf = questions.children, questions.is_leaf
        yield counts.sum(axis=1) == self.rows, "its counts do not add up to its rows"
        added = (counts[children].sum(axis=1) == counts).all(axis=1)
        yield is_leaf | added, "its counts are not those of its two sides"
        possible = (((counts > 0) & (probabilities >= 0)) | (probabilities == 0)).all(axis=1)
        plain = close(counts / np.maximum(self.rows, 1)[:, None], probabilities).all(axis=1) | is_weighted
        whole = close(probabilities.sum(axis=1), self.rows > 0)
        yield whole & possible & plain, "its probabilities do not suit its counts"
        mixed = (self.shares(questions)[:, :, None] * probabilities[children]).sum(axis=1)
        yield is_leaf | close(mixed, probabilities).all(axis=1), "its probabilities are not those of its two sides"


class ClassWording(Wording):
    answer_noun = "class"
    loss_noun = "Brier score"
    effect_factor = 100

    @cached_property
    def _stand_alone(self) -> bool:
        return not any(is_bare_answer(self.label(self.target, level)) for level in self.classes)

    def prediction(self, prediction: Level) -> str:
        return self.level(self.target, prediction)

    def predicted(self, prediction: Level) -> str:
        spelt = self.prediction(prediction)
        return spelt if self._stand_alone else f"{self.name(self.target)} = {spelt}"

    @cached_property
    def flagged(self) -> int | None:
        voting, focus = self.tree.voting, self.tree.focus
        if voting.cutoff is not None:
            return voting.positive
        weights = voting.class_weights
        return focus if weights and len(weights) == 2 and focus is not None and weights[focus] > min(weights) else None

    def conclusion(self, prediction: Level) -> str:
        return self.would(prediction) if self._is_about_flag(prediction) else super().conclusion(prediction)

    def would(self, prediction: Level) -> str:
        if not self._is_about_flag(prediction):
            return super().would(prediction)
        return f"flag {self._the_risk}" if self.is_flag(prediction) else "raise no flag"

    def does(self, prediction: Level, *, in_full: bool = False) -> str:
        if not self._is_about_flag(prediction):
            return super().does(prediction, in_full=in_full)
        return f"flags {self._the_risk}" if self.is_flag(prediction) else "raises no flag"

    def answer_key(self) -> list[str]:
        if self.flagged is None:
            return []
        spelt = [quoted(level) if isinstance(level, str) else level_text(level) for level in self.classes]
        other = spelt[1 - self.flagged] if len(spelt) == 2 else "any other class"
        return [f"In data and exports, a flag is {spelt[self.flagged]}, and no flag is {other}."]

    def cell(self, prediction: Level) -> str:
        if self._is_about_flag(prediction):
            return "Flagged" if self.is_flag(prediction) else "Not flagged"
        return self.label(self.target, prediction)

    def heading(self, prediction: Level) -> str:
        says_enough = self._stand_alone or self._is_about_flag(prediction)
        return self.cell(prediction) if says_enough else self.predicted(prediction)

    def headline(self, leaves: Sequence[Leaf]) -> str:
        prediction, sentences = leaves[0].prediction, []
        if self.flagged is not None:
            sentences.append(self._flag(leaves, self.flagged))
        if not self._is_about_flag(prediction):
            alone = f"Predicted: {one_line(self.cell(prediction))}."
            sentences.append(alone if self._stand_alone else super().headline(leaves))
        return " ".join(sentences)

    def score(self, value: float, of: int = 0, *, beside: Iterable[float | None] = ()) -> str:
        """It never seems to be on the other side of what decides the vote."""
        if self.flagged is not None:
            return percent(value, beside=self.tree.voting.cutoff if of == self.flagged else None)
        return percent(value, beside=0.5 if len(self.classes) == 2 and not self.tree.voting.class_weights else None)

    def score_name(self, of: int | None) -> str:
        return f"chance that {'the likeliest class is right' if of is None else self.outcome(self.classes[of])}"

    def measure(self, of: int | None = None) -> Measure:
        of, weighted = self.tree.focus if of is None else of, ", by weight" * self.is_weighted
        if of is None:
            meaning = f"the share of rows that are of the rule's own class{weighted}"
            return Measure("rate", meaning, "Chance of the predicted class", is_share=True, shown=percent)
        outcome, shown = self.outcome(self.classes[of]), partial(percent, beside=self.tree.voting.cutoff)
        meaning = f"the share of rows where {outcome}{weighted}"
        return Measure("risk", meaning, f"Risk that {outcome}", is_share=True, shown=shown)

    @property
    def effect_unit(self) -> str:
        return " points"

    def movement(self, start: float, end: float, of: int) -> str:
        return f"The chance of {self._named(of)}, from {self.score(start, of)} {self.overall} to {self.score(end, of)}"

    def shift(self, leaf: Leaf, reached: Leaf, way: str) -> str:
        of = self.followed(leaf)
        whose = "" if self.classes[of] == reached.prediction else f" of {self._named(of)}"
        chance = self.score(reached.probabilities[of], of) + self.by_weight * bool(self.tree.train)
        return f"still {self.would(reached.prediction)}, with a {way} chance{whose}, {chance}"

    def how_rules_answer(self) -> list[str]:
        if self.flagged is not None:
            side = "reaches" if self.tree.voting.cutoff else "passes"
            return [f"A rule raises a flag where {self._the_risk} {side} {self._cutoff}. A flag is a risk, not a fact."]
        weighted = "Classes are weighted in the vote, so a rule may predict one that is not its commonest."
        return [weighted] * bool(self.tree.voting.class_weights)

    def method(self) -> str:
        voting = self.tree.voting
        if voting.cutoff is not None and voting.positive is not None:
            share = self.score(voting.cutoff, voting.positive)
            return f"A rule raises a flag where at least {share} of its training rows {self._were(2, voting.positive)}."
        if voting.class_weights:
            return (
                "A rule predicts the class that wins the vote of its training rows once the classes are weighted. "
                "Its probabilities are not weighted by class, so they remain risks."
            )
        return "A rule predicts the commonest class among its training rows, and their shares are its probabilities."

    def tally(self, tally: ClassTally, of: int | None = None) -> str:
        if not tally.rows:
            return "no rows"
        if of is None:
            return self.in_full(tally)
        return self._among(of, self.tally_again(tally, of))

    def tally_again(self, tally: ClassTally, of: int) -> str:
        return f"{tally.counts[of]:,} of {tally.rows:,} ({self._rate(tally, of)})" if tally.rows else "no rows"

    def overall_tally(self, tally: ClassTally) -> str:
        of = self.tree.focus
        if of is None or self._stand_alone or not tally.rows:
            return super().overall_tally(tally)
        return f"{self._named(of)} in {self.tally_again(tally, of)}"

    def in_full(self, tally: ClassTally) -> str:
        counts = [(self._named(of), count) for of, count in enumerate(tally.counts) if count]
        return ", ".join(f"{name} in {n:,}" if self._stand_alone else f"{n:,} with {name}" for name, n in counts)

    def in_brief(self, tally: ClassTally, node: Node) -> list[str]:
        of = self.followed(node)
        if not (isinstance(node, Leaf) or self.tree.train or self.tree.focus is not None):
            of = int(np.argmax(tally.probabilities))
        each_class = " · ".join(f"{count:,}" for count in tally.counts)
        return [self.tally(tally, of), *[each_class] * self._counts_each_class]

    def bars(self, low: float, high: float) -> str:
        counting = ", counted in the order of the key" * self._counts_each_class
        return f"Bars show the mix of classes {self.in_evidence}{counting}."

    def sample(self, tally: ClassTally, interval: Interval, of: int) -> str:
        if tally.rows == 1:
            return f"the only row {self._were(1, tally.counts.index(1))}"
        low, high = (percent(end or 0.0, beside=self.tree.voting.cutoff) for end in (interval.low, interval.high))
        count, figures = tally.counts[of], f"{self._rate(tally, of)}; 95% interval {low} to {high}"
        return f"{_how_many(count)} of {tally.rows:,} rows {self._were(count, of)} ({figures})"

    def remainder(self, tally: ClassTally, of: int) -> list[str]:
        others = [f"{count:,} {self._were(count, at)}" for at, count in enumerate(tally.counts) if count and at != of]
        return [f"Of the rest, {joined(others)}."] if others and len(self.classes) > 2 and tally.rows > 1 else []

    def similar_rows(self, leaf: Leaf, tally: ClassTally, overall: ClassTally) -> str:
        of, winner = self.followed(leaf), self.classes.index(leaf.prediction)
        rows = self.rows_like(leaf, tally.rows)
        if tally.rows == 1:
            text = f"The {rows} {self._were(1, tally.counts.index(1))}"
            return f"{text}; overall, {self._rate(overall, of)} {self._were(2, of)}."
        text = f"Of the {rows}, "
        text += f"{_how_many(tally.counts[of])} {self._were(tally.counts[of], of)} ({self._rate(tally, of)})"
        if leaf.id:
            text += f", against {self._rate(overall, of)} {self.overall}"
        if winner != of and len(self.classes) > 2:
            count = tally.counts[winner]
            text += f"; {count:,} {self._were(count, winner)} ({self._rate(tally, winner)})"
        return f"{text}."

    def why_predicted(self, leaf: Leaf) -> list[str]:
        shares, winner, of = leaf.probabilities, self.classes.index(leaf.prediction), self.followed(leaf)
        if self._is_about_flag(leaf.prediction):
            return []
        if not self.tree.train:
            return [f"The rule puts the chance of {self._named(of)} at {self.score(shares[of], of)}."]
        rivals = (at for at in range(len(shares)) if at not in (winner, self.flagged))
        rival = max(rivals, key=shares.__getitem__, default=None)
        if rival is None or (shares[winner] > shares[rival] and not math.isclose(shares[winner], shares[rival])):
            raised = f"So the risk of {self._named(of)} is raised, though {self._named(winner)} is more likely."
            return [raised] * (of != winner and self._is_raised(leaf, of))
        if self.tree.voting.class_weights:
            return [f"The model's class weights tip the vote to {self._named(winner)}."]
        return [f"The vote is tied with {self._named(rival)}; a tie goes to the class that comes first."]

    def group(self, group: Group, of: int) -> str:
        return self._among(of, f"{group.counts[of]:,} ({percent(group.counts[of] / group.rows)})")

    def figure_columns(
        self, tallies: Sequence[ClassTally], *, gave_estimates: bool, only: int | None
    ) -> list[FigureColumn]:
        names = list(enumerate(map(level_text, self.classes)))
        titles = [self.label(self.target, level) for level in self.classes]
        columns = [FigureColumn(f"count_{name}", titles[of], [t.counts[of] for t in tallies]) for of, name in names]
        for of, name in names if only is None else [names[only]]:
            shares: list[Level | None] = [each.probabilities[of] if each.rows else None for each in tallies]
            title = f"Share {titles[of]}{self.by_weight}"
            columns.append(FigureColumn(f"probability_{name}", title, shares, is_share=True))
        return columns

    def how_well(self, judged: Performance) -> str:
        """A tree that is set to flag a class gives up accuracy on purpose, so it is judged first by what it finds."""
        tree, metrics, accuracy = self.tree, judged.metrics, judged.metrics["accuracy"]
        guessed = accuracy.constant or 0.0
        # Both get another digit where they would otherwise seem equal.
        are_close = fine_percent(accuracy.value) == fine_percent(guessed) and not math.isclose(accuracy.value, guessed)
        shown = partial(fine_percent, digits=3 if are_close else 2)
        right = (
            f"is right for {with_interval(accuracy, shown, self.by_weight)}; always guessing "
            f"{self._named(judged.guess or 0)} is right for {shown(guessed)}."
        )
        if tree.leaves == 1:
            return right
        if tree.focus is None or "sensitivity" not in metrics:
            sentences = [right]
        elif self.flagged is None and not tree.voting.class_weights:
            sentences = [right, f"It {self._finds(judged, tree.focus)}"]
        else:
            sentences = [self._finds(judged, tree.focus), self._screening(judged), f"It {right}"]
        if "auc" in metrics:
            auc = with_interval(metrics["auc"], "{:.2f}".format, self.by_weight)
            sentences.append(f"Its AUC is {auc}, where 0.5 is chance and 1 is perfect.")
        return " ".join(sentences)

    def _finds(self, judged: Performance, of: int) -> str:
        found = judged.confusion[of]
        wrongly = sum(line[of] for line in judged.confusion) - found[of]
        text = (
            f"finds {_how_many(found[of])} of the {counted(sum(found), 'row')} where {self.outcome(self.classes[of])}, "
            f"and flags {_how_many(wrongly)} wrongly"
        )
        if self.is_weighted:
            text += f", counting each row once; by weight it finds {fine_percent(judged.metrics['sensitivity'].value)}"
        return f"{text}."

    def _screening(self, judged: Performance) -> str:
        names = {"sensitivity": "sensitivity", "specificity": "specificity", "npv": "negative predictive value"}
        figures = [
            f"{noun} {'is ' * (name == 'sensitivity')}{with_interval(judged.metrics[name], fine_percent)}"
            for name, noun in names.items()
            if name in judged.metrics
        ]
        return f"{'By weight, its' if self.is_weighted else 'Its'} {joined(figures)}."

    @property
    def _counts_each_class(self) -> bool:
        return 2 < len(self.classes) <= _MOST_CLASSES_COUNTED

    @cached_property
    def flags_from(self) -> float:
        """Weights on two classes amount to a cut-off."""
        if self.flagged is None:
            return 0.0
        voting = self.tree.voting
        weights = voting.class_weights or (1.0, 1.0)
        return voting.cutoff or min(weights) / sum(weights)

    @property
    def _cutoff(self) -> str:
        if cutoff := self.tree.voting.cutoff:
            return f"the {percent(cutoff, beside=cutoff)} cut-off"
        return f"the cut-off of about {percent(self.flags_from)} that the class weights set"

    @cached_property
    def _the_risk(self) -> str:
        """the risk of death, with that label; the risk of "dead"; the risk of injury = 1."""
        level = self.classes[self.flagged or 0]
        label = self.label(self.target, level)
        if level in self.labels(self.target) and not is_bare_answer(label):
            return f"the risk of {label if is_plain_value(label) else quoted(label)}"
        return f"the risk of {quoted(label) if self._stand_alone else self.predicted(level)}"

    def _is_about_flag(self, prediction: Level) -> bool:
        """Among more than two classes, a row that is not flagged still gets the likeliest of the rest."""
        return self.flagged is not None and (bool(self.is_flag(prediction)) or len(self.classes) == 2)

    def _flag(self, leaves: Sequence[Leaf], of: int) -> str:
        is_flag = self.is_flag(leaves[0].prediction)
        opening = f"{'Flagged' if is_flag else 'Not flagged'}: {self._the_risk} is"
        if not all(leaf.probabilities for leaf in leaves):
            return f"{opening} {'at or over' if is_flag else 'under'} {self._cutoff}."
        risks = sorted(leaf.probabilities[of] for leaf in leaves)
        shown = " to ".join(dict.fromkeys(self.score(risk, of) for risk in (risks[0], risks[-1])))
        side = "over" if is_flag else "under"
        if any(math.isclose(risk, self.flags_from, rel_tol=1e-11) for risk in risks):
            side = "at" if risks[0] == risks[-1] else f"at or {side}"
        return f"{opening} {shown}{self.by_weight}, which is {side} {self._cutoff}."

    def _is_raised(self, leaf: Leaf, of: int) -> bool:
        """A prediction of the common class reassures, even where the risk is several times the usual."""
        usual, risk = self.tree.estimates.scores[0, of], leaf.probabilities[of]
        return bool(self.flagged is None and leaf.rows and risk >= max(_RAISED_TIMES * usual, usual + _RAISED_BY))

    def _among(self, of: int, figures: str) -> str:
        """fail in 14; injury: 14, for a target that answers yes or no; stage = 4: 14."""
        if self._stand_alone:
            return f"{self._named(of)} in {figures}"
        is_yes = self.classes[of] == self.yes_of(self.target)
        return f"{self.name(self.target) if is_yes else self._named(of)}: {figures}"

    def _named(self, of: int) -> str:
        return self.predicted(self.classes[of])

    def _rate(self, tally: ClassTally, of: int) -> str:
        return self.score(tally.probabilities[of], of) + self.by_weight

    def _were(self, count: int, of: int) -> str:
        """were fail; had stage = 4. A label may be a noun or an adjective, and "the outcome" suits both."""
        if self._stand_alone and self.labels(self.target):
            return f"had the outcome {self._named(of)}"
        return f"{('was' if count == 1 else 'were') if self._stand_alone else 'had'} {self._named(of)}"


def _how_many(count: int) -> str:
    return f"{count:,}" if count else "none"


class Classes(OutcomeKind):
    """An outcome is the index of its class."""

    tallies = ClassTallies
    wording = ClassWording
    loss = "brier"
    headline_metrics = ("accuracy", "auc")

    def tally(self, questions: Questions, leaves: Integers, outcomes: Column, weights: Floats | None) -> Tallies:
        classes = len(self.target.classes)
        cells = leaves * classes + outcomes

        def by_class(amounts: Floats | None) -> Floats:
            at_leaves = np.bincount(cells, amounts, len(questions) * classes).reshape(-1, classes)
            return questions.sum_upwards(at_leaves.astype(np.float64))

        counts = by_class(None)
        return ClassTallies.of(counts, counts if weights is None else by_class(weights))

    def estimate(self, tallies: Tallies, voting: Voting) -> Estimates:
        """Readers follow the class that was named, or else the rarer of two (the second, if equal)."""
        assert isinstance(tallies, ClassTallies)
        focus, overall = voting.positive, tallies.counts[0]
        return Estimates(
            scores=tallies.probabilities,
            winners=voting.winners(tallies.probabilities),
            is_known=np.ones(len(tallies.rows), bool),
            labels=self.target.classes,
            focus=int(overall[1] <= overall[0]) if focus is None and len(overall) == 2 else focus,
        )

    def objective(self, criterion: str, outcomes: Column, weights: Floats | None) -> Objective:
        return classes_objective(criterion, outcomes, len(self.target.classes), weights)

    def forest_targets(self, outcomes: Column) -> tuple[Floats, float]:
        """A 1 for the row's class. One output serves for two classes."""
        classes = len(self.target.classes)
        return np.asarray(outcomes == np.arange(classes)[int(classes == 2) :, None], np.float64), 0.0

    def strata(self, outcomes: Column, units: Integers | None) -> Integers:
        """A group goes by the rarest class among its rows."""
        rarity = np.argsort(np.argsort(np.bincount(outcomes), kind="stable"))[outcomes]
        if units is None:
            return rarity
        rarest = np.full(int(units.max()) + 1, len(self.target.classes))
        np.minimum.at(rarest, units, rarity)
        return rarest

    def must_train_on(self, outcomes: Column) -> Iterator[Integers]:
        return (np.flatnonzero(outcomes == of) for of in range(len(self.target.classes)))

    def observed(self, outcomes: Column, outputs: Integers) -> Floats:
        return np.asarray(outcomes == outputs, np.float64)

    def errors(self, answers: Floats, outcomes: Column) -> Floats:
        return np.asarray(answers != outcomes, np.float64)

    def followed_rows(self, outcomes: Column, positive: int | None) -> int:
        counts = np.bincount(outcomes, minlength=len(self.target.classes))
        return int(counts.min() if positive is None else counts[positive])

    def subgroup_metrics(self, tree: Tree) -> tuple[str, ...]:
        if tree.focus is None:
            return "accuracy", "balanced_accuracy", "auc", "brier"
        return "accuracy", "sensitivity", "specificity", "ppv", "auc", "observed_to_expected"

    def tolerance(self, tree: Tree) -> None:
        return None

    def answer_at(self, tree: Tree, node: int, figure: float) -> Level | None:
        """The other classes' shares are not known, so they keep their proportions.

        Where no class is followed, it is they that decide the answer, so every extreme of theirs has to agree.
        """
        of, classes = int(tree.estimates.followed[node]), len(self.target.classes)
        others = np.delete(np.eye(classes), of, axis=0)
        if not len(others):
            return self.target.classes[of]
        as_they_were = tree.estimates.scores[node] * others.sum(axis=0)
        if tree.focus is not None and as_they_were.any():
            others = as_they_were[None] / as_they_were.sum()
        shares = np.vstack([others, others.mean(axis=0)]) * (1 - figure)
        shares[:, of] = figure
        winners = set(tree.voting.winners(shares).tolist())
        return self.target.classes[winners.pop()] if len(winners) == 1 else None

    def informative_rows(self, tallies: Tallies) -> int:
        assert isinstance(tallies, ClassTallies)
        return int(tallies.rows[0] - tallies.counts[0].max())

    def share_told(self, in_order: Column) -> float:
        counts = np.bincount(in_order)
        unavoidable = np.count_nonzero(counts) - 1
        at_random = len(in_order) - int(np.square(counts).sum()) / len(in_order) - unavoidable
        changes = np.count_nonzero(in_order[1:] != in_order[:-1]) - unavoidable
        return float(1 - changes / at_random) if at_random >= _FEWEST_RARE_ROWS else 0.0

    def _performance(
        self, estimates: Estimates, constant: Estimates, sample: Sample, rows_without_rule: int
    ) -> Performance:
        judged = _Judged(estimates, constant, sample)
        by_class = tuple(metrics_of(judged.against_rest(of)) for of in range(judged.classes))
        metrics = metrics_of(judged.overall(by_class))
        if estimates.focus is not None:
            metrics = by_class[estimates.focus] | metrics
        ordered = {name: metrics[name] for name in METRIC_TITLES if name in metrics}
        return Performance(sample.rows, rows_without_rule, ordered, judged.confusion(), by_class)


def _brier_scale(classes: int) -> float:
    """With two classes the Brier score counts the error of one of them, which is half of the sum over both."""
    return 0.5 if classes == 2 else 1.0


class _Judged:
    """A sample of rows beside what was predicted for them."""

    def __init__(self, estimates: Estimates, constant: Estimates, sample: Sample) -> None:
        self.estimates, self.sample = estimates, sample
        self.classes = len(estimates.labels)
        self.predicted = estimates.winners[sample.nodes]
        # The best guess is the commonest class here, whatever a cut-off or class weights make of the root.
        self.guess, self.guessed_risks = int(np.bincount(sample.outcomes, sample.amounts).argmax()), constant.scores[0]
        # Each entry's pull on the sum of the classes' AUCs, gathered as they are computed.
        self.pull_on_aucs = np.zeros(len(sample.nodes))
        self.fewest_units = math.inf

    def confusion(self) -> tuple[tuple[int, ...], ...]:
        cells = self.predicted * self.classes + self.sample.outcomes
        counts = np.bincount(cells, self.sample.repeats, self.classes**2).astype(np.int64)
        return tuple(map(tuple, counts.reshape(self.classes, -1).T.tolist()))

    def against_rest(self, of: int) -> Figures:
        actual, flagged = self.sample.outcomes == of, self.predicted == of
        auc, pull = self._auc(of, actual)
        named = {
            "is": actual,
            "is not": ~actual,
            "flagged": flagged,
            "cleared": ~flagged,
            "rightly flagged": actual & flagged,
            "rightly cleared": ~(actual | flagged),
            "pull": pull,
        }
        totals = self.sample.totals(lambda run: {name: values[run] for name, values in named.items()})
        area = None
        if auc is not None:
            units = min(totals.units_in("is"), totals.units_in("is not"))
            area = ranking_interval(auc, totals.variance("pull"), units, _FEWEST_FOR_DELONG)
            self.pull_on_aucs += pull
            self.fewest_units = min(self.fewest_units, units)
        guessed = guessing(totals["is"] / totals["all"], is_guessed=self.guess == of)
        return {
            "sensitivity": (totals.share("rightly flagged", "is"), guessed["sensitivity"]),
            "specificity": (totals.share("rightly cleared", "is not"), guessed["specificity"]),
            "ppv": (totals.share("rightly flagged", "flagged"), guessed["ppv"]),
            "npv": (totals.share("rightly cleared", "cleared"), guessed["npv"]),
            "auc": (area, 0.5),
        }

    def overall(self, by_class: tuple[dict[str, Metric], ...]) -> Figures:
        probabilities, focus = self.estimates.scores, self.estimates.focus
        squares = np.einsum("nc,nc->n", probabilities, probabilities)
        guessed, scale = self.guessed_risks, _brier_scale(self.classes)
        guessed_square = np.einsum("c,c->", guessed, guessed)

        def scores(run: slice) -> dict[str, Column]:
            nodes, outcomes = self.sample.nodes[run], self.sample.outcomes[run]
            named = {
                "right": self.predicted[run] == outcomes,
                "constant right": outcomes == self.guess,
                "brier": np.maximum(squares[nodes] + 1 - 2 * probabilities[nodes, outcomes], 0) * scale,
                "constant brier": np.maximum(guessed_square + 1 - 2 * guessed[outcomes], 0) * scale,
                "pull": self.pull_on_aucs[run],
            }
            if focus is not None:
                named |= {"observed": outcomes == focus, "expected": probabilities[nodes, focus]}
            return named

        totals = self.sample.totals(scores)
        sensitivities = [metrics["sensitivity"] for metrics in by_class if "sensitivity" in metrics]
        figures: Figures = {
            "accuracy": (totals.share("right"), totals["constant right"] / totals["all"]),
            "balanced_accuracy": _mean_of_independent(sensitivities),
            "brier": (
                mapped(totals.ratio("brier"), lambda score: min(score, 2 * scale)),
                totals["constant brier"] / totals["all"],
            ),
            "skill": (share_removed(totals, "brier", "constant brier"), 0.0),
        }
        if focus is not None:
            figures |= likelihood_ratios(by_class[focus])
        if not self.estimates.is_known[self.sample.nodes].all():
            # A bare class is no risk of 0 or 1, so it has no Brier score and no calibration.
            del figures["brier"], figures["skill"]
            focus = None
        if aucs := [metrics["auc"].value for metrics in by_class if "auc" in metrics]:
            variance = totals.variance("pull") / len(aucs) ** 2
            fewest = _FEWEST_FOR_DELONG if len(aucs) <= 2 else 0  # one rare class says little of a mean over many
            figures["auc"] = ranking_interval(sum(aucs) / len(aucs), variance, self.fewest_units, fewest), 0.5
        if focus is not None:
            expected = float(guessed[focus]) * totals["all"]
            constant = totals["observed"] / expected if expected else None
            figures["observed_to_expected"] = totals.ratio("observed", "expected"), constant
            figures |= recalibration.of_risks(probabilities[:, focus], self.sample.outcomes == focus, self.sample)
        return figures

    def _auc(self, of: int, actual: Flags) -> tuple[float | None, Floats]:
        """The chance that a row of the class outranks one of the rest, and each entry's pull on it, after DeLong."""
        risks = self.estimates.scores[:, of]
        distinct = np.unique(risks)
        cells = (distinct.searchsorted(risks) * 2)[self.sample.nodes] + actual
        amounts = np.bincount(cells, self.sample.amounts, 2 * len(distinct)).reshape(-1, 2)  # rest, class
        up_to = amounts.cumsum(axis=0)
        whole = up_to[-1]
        if not whole.all():
            return None, np.zeros(len(cells))
        # The share of the other side that each cell is rightly ranked against; ties count half.
        placements = ((up_to - amounts / 2) / whole)[:, ::-1].copy()
        placements[:, 0] = 1 - placements[:, 0]
        auc = min(float((placements[:, 1] * amounts[:, 1]).sum() / whole[1]), 1.0)
        return auc, ((placements - auc) / whole).ravel()[cells]


def _mean_of_independent(parts: list[Metric]) -> tuple[Interval, float]:
    """The interval is recovered from the parts' own, by the method of Zou and Donner."""
    mean = sum(part.value for part in parts) / len(parts)
    below = math.hypot(*(part.value - (part.low or 0.0) for part in parts)) / len(parts)
    above = math.hypot(*((part.high or 1.0) - part.value for part in parts)) / len(parts)
    constant = sum(part.constant or 0.0 for part in parts) / len(parts)
    return Interval(mean, max(mean - below, 0.0), min(mean + above, 1.0)), constant
