"""What live use says of a model: which signed rule has stopped holding, since when, and for whom."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from glasstree.judging.departures import FEWEST_ROWS, Departure, Series, departures
from glasstree.judging.effective_rows import rows_for_spread
from glasstree.judging.harm import Finding, worst_first
from glasstree.judging.live_use import Cohort, InputState, SubgroupKey, Use, start_after, training_shares
from glasstree.judging.report import Report, Subgroup
from glasstree.judging.subgroup_gaps import subgroup_phrase
from glasstree.options import Options
from glasstree.outcomes import Wording, kind_of, wording_of
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags, Floats, Integers
from glasstree.tree.running_totals import RunningTotals, Shares
from glasstree.tree.tallies import Tallies
from glasstree.wording import counted, percent

# The share of years in which a sound model may raise each kind of alarm. Refusals have as much as inputs: 4.9% in all.
_FOR_RULES, _FOR_ALL_RULES, _FOR_SUBGROUPS, _FOR_SHARES, _FOR_INPUTS = 0.04, 0.002, 0.002, 0.003, 0.001
# A share of the patients has moved by this much, or by the lesser gap if that doubles or halves it.
_NOTABLE_GAP, _LESSER_GAP = 0.05, 0.02
# A month's outcomes count once half are in. A recent month must also be nearly as complete as the fullest.
LEAST_IN, NEARLY_ALL_IN, _RECENT = 0.5, 0.9, timedelta(75)
_NO_ERROR = 1e9  # the rows that a figure stands for when it was only stated
_ODD_INPUTS: dict[str, tuple[InputState, ...]] = {
    "missing": ("missing",),
    "a category that the model does not list": ("unseen",),
    "outside the training range": ("below", "above"),
}


class Alarm(NamedTuple):
    """A finding about whole months."""

    finding: Finding
    since: date
    until: date  # not included
    is_over: bool
    rule: int | None = None
    without_figures: str | None = None  # all that an outsider is told

    @property
    def is_of_shares(self) -> bool:
        return self.finding.code == "rule_share_moved"

    def for_outsiders(self) -> Self | None:
        text = self.without_figures
        return self._replace(finding=Finding(self.finding.code, text, self.finding.feature)) if text else None


def standing(alarms: Sequence[Alarm]) -> tuple[Finding, ...]:
    """For the model's list of findings, in which one that is over is only a note."""
    return worst_first(
        replace(alarm.finding, code="past_departure", brief="") if alarm.is_over else alarm.finding for alarm in alarms
    )


def live_alarms(tree: Tree, report: Report, options: Options, months: Mapping[date, Use]) -> list[Alarm]:
    """`months` are by their first day, in order. Alarms of one kind come with those about most patients first."""
    if not months:
        return []
    watch = _Watch(tree, report, options, months)
    with np.errstate(over="ignore", invalid="ignore"):  # squares of huge outcomes, which then raise no alarm
        return [
            *watch.of_rules(),
            *watch.of_groups(),
            *watch.of_inputs(),
            *watch.of_refusals(),
            *watch.of_outcomes_due(),
        ]


def group_name(words: Wording, report: Report, group: SubgroupKey) -> str:
    label = next((each.label for each in report.subgroups if (each.column, each.level) == group), None)
    return subgroup_phrase(words, Subgroup(*group, None, None, label))


def _has_moved(share: Floats, usual: Floats) -> Flags:
    return np.asarray(np.abs(share - usual) >= np.clip(np.minimum(share, usual), _LESSER_GAP, _NOTABLE_GAP))


def _has_risen(share: Floats, usual: Floats) -> Flags:
    return share - usual >= _NOTABLE_GAP


class _Watch:
    def __init__(self, tree: Tree, report: Report, options: Options, months: Mapping[date, Use]) -> None:
        self.tree, self.report, self.kind, self.words = tree, report, kind_of(tree.schema), wording_of(tree)
        self.starts, self.uses = list(months), list(months.values())
        self.leaves = np.flatnonzero(tree.is_leaf)
        self.everyone = [use.everyone for use in self.uses]
        self.predictions = np.array([each.predictions for each in self.everyone], np.float64)  # (months, 1 + rules)
        self.outcomes = np.array([each.outcomes for each in self.everyone], np.float64)
        self.signed_rows = rows_for_spread(tree.evidence) if tree.evidence else 0.0
        # Where a patient had several training rows, live rows are taken to repeat as much.
        repeating = tree.train if options.group else None
        self.worth = repeating.effective_rows[self.leaves] / repeating.rows[self.leaves] if repeating else 1.0
        self.worth_in_shares = self.signed_rows / int(repeating.rows[0]) if repeating else 1.0

    # Rules

    def of_rules(self) -> Iterator[Alarm]:
        for at in np.argsort(-self.predictions[:, 1:].sum(axis=0), kind="stable").tolist():
            rule, only = at + 1, np.array([at])
            rates, shares = self._departures(only, self.is_settled, _FOR_RULES / len(self.leaves)), self._shares(at)
            for rate in rates:
                moved = next((each for each in shares if each.first <= rate.last and rate.first <= each.last), None)
                is_one_story = moved and (moved.first, moved.is_over) == (rate.first, rate.is_over)
                opening = f"rule {rule} {self._covers(moved)}, and its" if moved and is_one_story else f"rule {rule}'s"
                brief = f"{self._when(rate)}, {opening} {self._against_signed(at, rate)}."
                text = f"{brief}{self._consequence(at, rate)} {self._rests_on(rate, only)}"
                subject = f"rule {rule}'s {self.words.figure_noun(self.words.followed(self.tree.rules[at].leaf))}"
                yield self._alarm(Finding("rule_not_holding", text, brief=brief), rate, rule, subject)
            for share in shares:
                text = f"{self._when(share)}, rule {rule} {self._covers(share)} {self.words.in_evidence}."
                yield self._alarm(Finding("rule_share_moved", text), share, rule, f"rule {rule}'s share of patients")
            if not (self.is_settled.all() or any(not rate.is_over for rate in rates)):
                for early in self._departures(only, ~self.is_settled, _FOR_RULES / len(self.leaves))[-1:]:
                    text = (
                        f"On early outcomes, rule {rule}'s {self._against_signed(at, early._replace(is_over=False))}."
                    )
                    text += f" {self._rests_on(early, only, ~self.is_settled)} Too few are in to raise an alarm."
                    yield self._alarm(Finding("early_outcomes", text), early._replace(is_over=False), rule)

    def _shares(self, at: int) -> list[Departure]:
        if (before := training_shares(self.tree)) is None or len(self.leaves) == 1:
            return []
        series = self._of_share(self.predictions[:, at + 1], self.predictions[:, 1:].sum(axis=1), before[at])
        return departures(series._replace(matters=_has_moved), _FOR_SHARES / len(self.leaves))

    def _covers(self, share: Departure) -> str:
        verb, way = "covered" if share.is_over else "covers", "up" if share.figure > share.signed else "down"
        return f"{verb} {percent(share.figure)} of patients, {way} from {percent(share.signed)}"

    def _against_signed(self, at: int, rate: Departure) -> str:
        leaf = self.tree.rules[at].leaf
        of = self.words.followed(leaf)
        now, signed = (self.words.score(each, of) for each in (rate.figure, self.words.estimated(leaf, of)))
        return f"{self.words.figure_noun(of)} {'was' if rate.is_over else 'is'} {now} where {signed} was signed"

    def _consequence(self, at: int, rate: Departure) -> str:
        leaf = self.tree.rules[at].leaf
        if self.kind.tolerance(self.tree) is not None:
            return ""
        answer = self.kind.answer_at(self.tree, leaf.id, rate.figure)
        return "" if answer in (None, leaf.prediction) else f" At that rate it would {self.words.would(answer)}."

    # All rules together, and subgroups

    def of_groups(self) -> Iterator[Alarm]:
        rules = np.flatnonzero(self.tree.estimates.is_known[self.leaves])
        if self.totals is None or not len(rules):
            return
        for each in self._departures(rules, self.is_settled, _FOR_ALL_RULES) if len(rules) > 1 else ():
            brief = f"{self._when(each)}, over all rules {self._against_expected(each, rules, self.totals)}."
            finding = Finding("live_miscalibrated", f"{brief} {self._rests_on(each, rules)}", brief=brief)
            yield self._alarm(finding, each, subject=f"over all rules the {self._overall_noun}")
        everyone = self._series(self.totals, self.outcomes, rules, self.is_settled)
        groups = list(dict.fromkeys(group for use in self.uses for group in use.subgroups))
        for group in groups:
            cohorts = [use.subgroups.get(group) for use in self.uses]
            outcomes = np.array([each.outcomes if each else 0 * self.outcomes[0] for each in cohorts], np.float64)
            if outcomes.sum() < FEWEST_ROWS or (totals := self._by_month(cohorts)) is None:
                continue
            series = self._series(totals, outcomes, rules, self.is_settled)
            for each in departures(series, _FOR_SUBGROUPS / len(groups)):
                if _stands_out(series, everyone, each):
                    who = f"where {group_name(self.words, self.report, group)}"
                    brief = f"{self._when(each)}, {who}, {self._against_expected(each, rules, totals)}."
                    text = f"{brief} That rests on {counted(each.rows, 'outcome')}, and other patients differ less."
                    yield self._alarm(Finding("live_subgroup_gap", text, group[0], brief), each)

    def _against_expected(self, run: Departure, rules: Integers, totals: RunningTotals) -> str:
        estimates, leaves, months = self.tree.estimates, self.leaves[rules], self._months_of(run, self.is_settled)
        signed = estimates.scores[leaves, estimates.followed[leaves]]
        expected = float(np.average(signed, weights=totals.basis[months].sum(axis=0)[rules]))
        of = self.tree.focus or 0
        now, then = self.words.score(run.figure, of), self.words.score(expected, of)
        return f"the {self._overall_noun} {'was' if run.is_over else 'is'} {now} where the signed rules give {then}"

    @property
    def _overall_noun(self) -> str:
        focus = self.tree.focus
        return (
            "share of right answers"
            if self.tree.estimates.labels and focus is None
            else self.words.figure_noun(focus or 0)
        )

    # Outcomes

    @cached_property
    def is_settled(self) -> Flags:
        """By month. Early outcomes are a biased sample: a death is often known before a recovery is."""
        made = self.predictions.sum(axis=1)
        shares_in = self.outcomes.sum(axis=1) / np.maximum(made, 1)
        fullest = shares_in[made >= FEWEST_ROWS].max(initial=0.0)
        is_recent = np.array([self.starts[-1] - start < _RECENT for start in self.starts])
        return np.asarray(shares_in >= np.where(is_recent, max(NEARLY_ALL_IN * fullest, LEAST_IN), LEAST_IN))

    @cached_property
    def totals(self) -> RunningTotals | None:
        return self._by_month(self.everyone)

    @cached_property
    def signed(self) -> RunningTotals:
        """Held-back rows count too: they were not chosen with the rule, and so temper its training rows' luck."""
        tree = self.tree
        if tree.train is None:
            assert self.totals
            stated, rows = tree.estimates.scores[self.leaves, tree.estimates.followed[self.leaves]], _NO_ERROR
            return type(self.totals)(stated * rows, np.full_like(stated, rows), np.zeros_like(stated))
        trained = self._by_rule(tree.train)
        return trained + self._by_rule(tree.test) if tree.test and not tree.is_test_attached else trained

    def _by_rule(self, tallies: Tallies) -> RunningTotals:
        worth = tallies.effective_rows / np.where(tallies.weight > 0, tallies.weight, 1.0)
        return tallies.running_totals(self.tree.estimates.followed).mapped(lambda each: (each * worth)[self.leaves])

    def _by_month(self, cohorts: Sequence[Cohort | None]) -> RunningTotals | None:
        """(months, rules)."""
        tally = partial(self.kind.tally_of, self.tree.questions)
        months = [self._by_rule(tally(each.sample)) if each and each.sample.rows else None for each in cohorts]
        if (some := next(filter(None, months), None)) is None:
            return None
        return some.stacked([each or some.mapped(np.zeros_like) for each in months])

    def _series(self, totals: RunningTotals, outcomes: Floats, rules: Integers, months: Flags) -> Series:
        live = totals.mapped(lambda each: (each * self.worth)[:, rules] * months[:, None])
        matters = partial(totals.matters, tolerance=self.kind.tolerance(self.tree) or 0.0)
        rows = outcomes[:, rules + 1] * (live.basis > 0)
        return Series(live, rows, self.signed.mapped(lambda each: each[rules]), matters)

    def _departures(self, rules: Integers, months: Flags, false_alarms: float) -> list[Departure]:
        estimates, leaves = self.tree.estimates, self.leaves[rules]
        if self.totals is None or not estimates.is_known[leaves].all():
            return []
        series = self._series(self.totals, self.outcomes, rules, months)
        if len(rules) > 1:
            return departures(series, false_alarms)
        stated = estimates.scores[leaves, estimates.followed[leaves]]

        def matters(figure: Floats, usual: Floats) -> Flags:
            return series.matters(figure, usual) & series.matters(figure, stated)

        return departures(series._replace(matters=matters), false_alarms)

    def _rests_on(self, run: Departure, rules: Integers, months: Flags | None = None) -> str:
        within = self._months_of(run, self.is_settled if months is None else months)
        due = round((self.predictions - self.outcomes)[within][:, rules + 1].sum())
        until = f" up to {_month(self.starts[run.last])}" * (not run.is_over and run.last < len(self.starts) - 1)
        return f"That rests on {counted(run.rows, 'outcome')}{until}{f', with {due:,} still due' * bool(due)}."

    def of_outcomes_due(self) -> Iterator[Alarm]:
        made, due = round(self.predictions.sum()), sum(each.due for each in self.everyone)
        waiting = np.flatnonzero(~self.is_settled & (self.predictions.sum(axis=1) > 0))
        if made >= FEWEST_ROWS and len(waiting):
            months = _month(self.starts[waiting[0]]) if len(waiting) == 1 else counted(len(waiting), "month")
            text = (
                f"Outcomes are still due for {due:,} of {counted(made, 'recorded prediction')}. Early ones can be a "
                f"biased sample, so the rules' figures for {months} raise no alarm yet."
            )
            yield Alarm(
                Finding("outcomes_due", text),
                self.starts[waiting[0]],
                start_after("month", self.starts[waiting[-1]]),
                False,
            )

    # Inputs and refusals

    def of_inputs(self) -> Iterator[Alarm]:
        features, made = self.tree.used_features, self.predictions.sum(axis=1)
        gaps = {each.feature: each.overall.missing / each.overall.rows for each in self.report.characteristics}
        for feature in features:
            for what, states in _ODD_INPUTS.items():
                usual = gaps.get(feature.name) if what == "missing" and feature.has_gaps else 0.0
                odd = np.array([sum(use.inputs.get((feature.name, state), 0) for state in states) for use in self.uses])
                if usual is None or not odd.any():
                    continue
                for each in departures(
                    self._of_share(odd, made, usual), _FOR_INPUTS / len(features) / len(_ODD_INPUTS)
                ):
                    text = (
                        f"{self._when(each)}, {self.words.name(feature.name)} {'was' if each.is_over else 'is'} {what}"
                    )
                    text += f" for {percent(each.figure)} of patients"
                    text += f", up from {percent(usual)} in training." if what == "missing" and self.tree.train else "."
                    subject = f"the share of patients whose {self.words.name(feature.name)} is {what}"
                    yield self._alarm(Finding("live_inputs", text, feature.name), each, subject=subject)

    def of_refusals(self) -> Iterator[Alarm]:
        refused = np.array([sum(use.refusals.values()) for use in self.uses])
        for each in departures(self._of_share(refused, refused + self.predictions.sum(axis=1), 0.0), _FOR_INPUTS):
            blamed: Counter[str | None] = Counter()
            for use in self.uses[each.first : each.last + 1]:
                for (_, feature), rows in use.refusals.items():
                    blamed[feature] += rows
            worst = max(blamed, key=blamed.__getitem__)
            why = f", most often because of {self.words.name(worst)}" if worst in self.tree.schema.positions else ""
            text = f"{self._when(each)}, {percent(each.figure)} of rows got no answer{why}."
            yield self._alarm(Finding("live_refusals", text, worst, text), each, subject="the share with no answer")

    def _of_share(self, part: Floats | Integers, whole: Floats, usual: float) -> Series:
        live = Shares.of(part[:, None].astype(np.float64), whole[:, None]).mapped(
            lambda each: each * self.worth_in_shares
        )
        rows = np.array([self.signed_rows or _NO_ERROR])
        return Series(live, whole[:, None], Shares.of(usual * rows, rows), _has_risen)

    # Time

    def _months_of(self, run: Departure, among: Flags) -> Flags:
        months = np.arange(len(self.starts))
        return np.asarray(among & (run.first <= months) & (months <= run.last))

    def _when(self, run: Departure) -> str:
        first, last = _month(self.starts[run.first]), _month(self.starts[run.last])
        return f"Since {first}" if not run.is_over else f"In {first}" if first == last else f"From {first} to {last}"

    def _alarm(self, finding: Finding, run: Departure, rule: int | None = None, subject: str | None = None) -> Alarm:
        """Outsiders hear only of one with a `subject`. A subgroup has none, as its name may be a rare one."""
        last = self.starts[run.last if run.is_over else -1]
        way = f"{'was' if run.is_over else 'is'} {'higher' if run.figure > run.signed else 'lower'} than expected"
        without_figures = subject and f"{self._when(run)}, {subject} {way}."
        return Alarm(finding, self.starts[run.first], start_after("month", last), run.is_over, rule, without_figures)


def _stands_out(group: Series, everyone: Series, run: Departure) -> bool:
    """Whether a subgroup is further from its signed figure than the other patients are from theirs."""
    (own, signed, _), (whole, all_signed, rows) = (each.of_run(run.first, run.last) for each in (group, everyone))
    if rows.item() - run.rows < FEWEST_ROWS:
        return False
    own_excess, excess = own.amount - own.basis * signed.figure, whole.amount - whole.basis * all_signed.figure
    like_the_rest = signed.figure + (excess - own_excess) / (whole.basis - own.basis)
    is_further = np.sign(own.figure - like_the_rest) == np.sign(own_excess)
    return bool((group.matters(own.figure, like_the_rest) & is_further).item())


def _month(start: date) -> str:
    return f"{start:%B %Y}"
