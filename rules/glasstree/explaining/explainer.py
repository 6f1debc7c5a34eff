"""Explains rows for one tree. What depends only on the tree or on a leaf is worked out once, when first needed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from glasstree.errors import Notice
from glasstree.explaining.contributions import Contributor
from glasstree.explaining.counterfactuals import Counterfactuals
from glasstree.explaining.evidence import leaf_evidence
from glasstree.explaining.explanation import Explanation
from glasstree.explaining.margins import Margins
from glasstree.explaining.narrative import Clause, Narrator
from glasstree.explaining.parts import Evidence, Reason, Step
from glasstree.explaining.reasons import CATEGORIES_NAMED, EXACT_UP_TO, fewest_of, own_first, reason_text
from glasstree.explaining.refusals import refusal, suggestion
from glasstree.judging import rule_evidence
from glasstree.judging.checks import how_rule_moved
from glasstree.judging.report import RuleEvidence
from glasstree.outcomes import wording_of
from glasstree.tree import Tree
from glasstree.tree.arrays import Column, Floats
from glasstree.tree.conditions import OneOf
from glasstree.tree.nodes import Leaf, Rule, Split
from glasstree.tree.schema import Level, Row, Unseen
from glasstree.tree.settling import settle


@dataclass(frozen=True, slots=True)
class _LeafFacts:
    rule: Rule
    rule_text: str
    steps: tuple[tuple[int, Clause], ...]  # each question's node, and the answer given there
    asked: frozenset[str]
    reason: Reason
    has_short_lists: bool
    evidence: Evidence
    warnings: tuple[Notice, ...]


class Explainer:
    """Threads can share it, as a cache only gains what any of them would put there. No cache holds a row's values."""

    def __init__(self, tree: Tree, fixed: Collection[str] = ()) -> None:
        self.tree = tree
        self.words = wording_of(tree)
        self.narrator = Narrator(self.words)
        self._counterfactuals = Counterfactuals(self.words, fixed)
        self._margins = Margins(self.words)
        self._facts: dict[int, _LeafFacts] = {}

    def explain(self, row: Row) -> Explanation:
        """Raises NoRuleError where the path meets a value unseen in training, InputError where it needs one."""
        leaf = self.tree.descend(row)
        if not isinstance(leaf, Leaf):
            return self._explain_unfinished(row, leaf)
        facts = self._facts.get(leaf.id) or self._facts.setdefault(leaf.id, self._leaf_facts(leaf))
        text, warnings, spelt = self.narrator.tell(leaf, row)
        margins, borderline = self._margins.measure(facts.rule, row, spelt)
        contributions, lacking = self._contributor.of_row(row, leaf, facts.asked)
        counterfactuals, are_more = self._counterfactuals.nearest(row, leaf)
        return Explanation(
            prediction=leaf.prediction,
            probabilities=dict(zip(self.words.classes, leaf.probabilities, strict=False)) or None,
            text=text,
            rule=facts.rule,
            rule_text=facts.rule_text,
            path=tuple([self._step(node, clause, row, spelt) for node, clause in facts.steps]),
            warnings=(*warnings, *borderline, *facts.warnings, *self._unseen_elsewhere(row, facts.asked), *lacking),
            reason=facts.reason if facts.has_short_lists else self._own_reason(facts, row),
            counterfactuals=counterfactuals,
            more_counterfactuals=are_more,
            contributions=contributions,
            evidence=facts.evidence._replace(margins=margins),
            words=self.words,
        )

    def contributions(self, columns: Sequence[Column], rows: int, of: Level | None = None) -> Floats:
        """(rows, features), NaN for a row with a value that some question of the tree cannot take.

        They are of the class `of`; by default of the tree's focus, or where it has none of each row's own prediction.
        """
        return self._contributor.of_columns(columns, rows, of)

    def asked_on_way_to(self, node: int) -> frozenset[str]:
        """The features that a row which stops at this node has been asked about, there too."""
        nodes = (self.tree.nodes[at] for at in (0, *self.tree.regions.way_to(node)))
        return frozenset(each.feature for each in nodes if isinstance(each, Split))

    @cached_property
    def _contributor(self) -> Contributor:
        return Contributor(self.words)

    @cached_property
    def _figures(self) -> tuple[RuleEvidence, ...]:
        return rule_evidence(self.tree)

    def _explain_unfinished(self, row: Row, stop: Split) -> Explanation:
        settled = settle(self.tree, row)
        if settled is None:
            raise refusal(self.words, row, stop.feature)
        leaf, given = settled.leaves[0], tuple(answer.condition for answer in settled.answers)
        conditions = fewest_of(self.tree, given, leaf)
        text, warnings, spelt = self.narrator.tell_settled(settled, conditions, row)
        reason = reason_text(self.words, Rule(conditions, leaf), own_first(conditions, row))
        counterfactuals, are_more = self._counterfactuals.nearest(row, leaf)
        return Explanation(
            prediction=leaf.prediction,
            probabilities=None,
            text=text,
            rule=None,
            rule_text="",
            path=tuple(self._step(node, clause, row, spelt) for node, clause in self._steps_to(stop.id)),
            warnings=(*warnings, *self._unseen_elsewhere(row, frozenset(each.feature for each in given))),
            reason=Reason(conditions, reason, len(given) <= EXACT_UP_TO),
            counterfactuals=counterfactuals,
            more_counterfactuals=are_more,
            contributions=None,
            evidence=None,
            words=self.words,
        )

    def _steps_to(self, node: int) -> tuple[tuple[int, Clause], ...]:
        regions = self.tree.regions
        return tuple((regions.parent[at], self.narrator.clause(regions.branch[at])) for at in regions.way_to(node))

    def _step(self, node: int, clause: Clause, row: Row, spelt: dict[str, str]) -> Step:
        feature = clause.condition.feature
        value = row[feature]
        text = self.narrator.clause_text(clause, value, spelt)
        return Step(node, feature, value, clause.condition, text, clause.is_guess(value))

    def _own_reason(self, facts: _LeafFacts, row: Row) -> Reason:
        conditions = own_first(facts.reason.conditions, row)
        return facts.reason._replace(text=reason_text(self.words, facts.rule, conditions))

    def _unseen_elsewhere(self, row: Row, asked: frozenset[str]) -> list[Notice]:
        words = self.words
        return [
            Notice(
                "unseen_value",
                f"{words.never_saw(feature, value)}, but this path does not ask about it."
                + suggestion(words, feature, value),
                feature,
            )
            for feature, value in row.items()
            if isinstance(value, Unseen) and feature not in asked and words.levels(feature)
        ]

    def _leaf_facts(self, leaf: Leaf) -> _LeafFacts:
        words = self.words
        rule = self.tree.rules[leaf.rule_id - 1]
        conditions = self.narrator.reason(leaf)
        evidence = leaf_evidence(words, leaf, self._figures[leaf.rule_id - 1])
        failed = []
        if evidence.figures.verdict == "did_not_hold":
            moved, _ = how_rule_moved(words, evidence.figures)
            failed.append(Notice("rule_did_not_hold", f"This rule did not hold up on the test rows. Its {moved}."))
        return _LeafFacts(
            rule=rule,
            rule_text=words.rule(rule),
            steps=self._steps_to(leaf.id),
            asked=self.asked_on_way_to(leaf.id),
            reason=Reason(conditions, reason_text(words, rule, conditions), len(rule.conditions) <= EXACT_UP_TO),
            has_short_lists=not any(
                isinstance(each, OneOf) and len(each.categories) > CATEGORIES_NAMED for each in conditions
            ),
            evidence=evidence,
            warnings=tuple(failed),
        )
