"""One row's explanation, as library users hold it and as programs receive it."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.errors import Notice, NoticeJson
from glasstree.explaining.contributions import contribution_blocks
from glasstree.explaining.counterfactuals import CUT_SHORT, none_found
from glasstree.explaining.evidence import RuleJson, rule_json
from glasstree.explaining.parts import (
    Contributions,
    ContributionsJson,
    Counterfactual,
    CounterfactualJson,
    Evidence,
    EvidenceJson,
    Reason,
    ReasonJson,
    Step,
    StepJson,
)
from glasstree.explaining.reasons import CATEGORIES_NAMED, own_first
from glasstree.outcomes import Wording
from glasstree.tree.nodes import Rule
from glasstree.tree.schema import Level, Row
from glasstree.wording.layout import Block, Displayed, Heading, Item, as_text


class ExplanationJson(TypedDict):
    prediction: Level
    label: Annotated[str, Field(description="The answer in a word or two, for readers.")]
    flagged: Annotated[bool | None, Field(description="Null unless a cut-off or class weights make the answer a flag.")]
    action: str | None
    probabilities: dict[str, float] | None
    text: str
    rule: Annotated[RuleJson | None, Field(description="Null where a value was not given and was not needed.")]
    leaf: int | None
    path: list[StepJson]
    warnings: list[NoticeJson]
    reason: ReasonJson
    counterfactuals: list[CounterfactualJson]
    more_counterfactuals: bool
    contributions: ContributionsJson | None
    evidence: EvidenceJson | None
    audience: NotRequired[Annotated[Literal["external"], Field(description="Present where it was made for a client.")]]


@dataclass(frozen=True, slots=True, repr=False)
class Explanation(Displayed):
    prediction: Level
    probabilities: dict[Level, float] | None  # None for regression, and where they are withheld
    text: str
    rule: Rule | None  # None, as is the evidence, where it depends on a value that was not given and was not needed
    rule_text: str
    path: tuple[Step, ...]
    warnings: tuple[Notice, ...]
    reason: Reason
    counterfactuals: tuple[Counterfactual, ...]
    more_counterfactuals: bool  # their list is cut short
    contributions: Contributions | None
    evidence: Evidence | None
    words: Wording = field(compare=False)

    @property
    def nodes(self) -> tuple[int, ...]:
        """From the root to the leaf, or to the question that the row need not answer."""
        end = self.rule.leaf if self.rule else self.words.tree.descend(self._answers)
        return (*(step.node for step in self.path), end.id)

    @property
    def flagged(self) -> bool | None:
        """None unless a cut-off or class weights make the answer a flag."""
        return self.words.is_flag(self.prediction)

    @property
    def action(self) -> str | None:
        return self.words.actions.get(self.prediction)

    @property
    def _answers(self) -> Row:
        return {step.feature: step.value for step in self.path}

    def to_json(self) -> ExplanationJson:
        rule = rule_json(self.rule, self.rule_text, self.words.classes) if self.rule else None
        evidence = None
        if self.evidence:
            evidence = self.evidence.to_json()
            evidence["margins"] = [each.to_json() for each in self.evidence.margins]
        document: ExplanationJson = {
            "prediction": self.prediction,
            "label": self.words.cell(self.prediction),
            "flagged": self.flagged,
            "action": self.action,
            "probabilities": dict(rule["probabilities"]) if rule and rule["probabilities"] else None,
            "text": self.text,
            "rule": rule,
            "leaf": self.rule.leaf.id if self.rule else None,
            "path": [step.to_json() for step in self.path],
            "warnings": [warning.to_json() for warning in self.warnings],
            "reason": self.reason.to_json(self._answers),
            "counterfactuals": [counterfactual.to_json() for counterfactual in self.counterfactuals],
            "more_counterfactuals": self.more_counterfactuals,
            "contributions": self.contributions.to_json() if self.contributions else None,
            "evidence": evidence,
        }
        if self.words.tree.is_external:
            document["audience"] = "external"
        return document

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [self.text]
        if untold := [warning.text for warning in self.warnings if warning.text not in self.text]:
            blocks += [Heading("Take care"), *map(Item, untold)]
        if self.path or not self.rule:
            if self.words.tree.estimates.labels:
                blocks += [Heading("The reason"), self.reason.text]
            blocks += [Heading("What would change the model's answer")]
            blocks += [Item(each.text) for each in self.counterfactuals] or [none_found(self.words)]
            blocks += [CUT_SHORT] * self.more_counterfactuals
        if not (self.rule and self.evidence):
            return blocks
        conditions = own_first(self.rule.conditions, self._answers)
        rule = self.words.if_then(self.words.conditions(conditions, most=CATEGORIES_NAMED), self.prediction)
        blocks += [Heading(f"Rule {self.rule.id}"), rule]
        if self.path and self.contributions:
            blocks += [Heading("Contributions"), *contribution_blocks(self.words, self.rule.leaf, self.contributions)]
        margins = (Item(margin.text) for margin in self.evidence.margins)
        return [*blocks, Heading("Evidence"), self.evidence.text, *margins]
