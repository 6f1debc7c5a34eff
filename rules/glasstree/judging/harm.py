"""What a finding is, and the order in which findings can do harm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from glasstree.errors import Notice
from glasstree.wording import quoted

Severity: TypeAlias = Literal["serious", "caution", "note"]

# Worst first: figures that cannot be believed, then a tree that fails people, then figures that are uncertain. Each
# has what a summary says of it, unless the finding brings words of its own.
_SERIOUS = {
    "training_table": "These are the training rows, so the figures say nothing of new ones.",
    "overlaps_training": "Some of these rows were training rows, which flatters the figures.",
    "editing_table": "The tree was edited with these rows in view, which flatters the figures.",
    "likely_leak": "One feature alone{feature} almost gives the outcome, so these figures may be too good to be true.",
    "follow_up_used": "A feature{feature} looks known only once the outcome is, so these figures may mislead.",
    "repeats_not_grouped": "The same people may be in several rows, which flatters these figures.",
    "censored_target": "The target looks like a censored time, so these figures may mislead.",
    "column_empty": "A column that the rules ask about{feature} is empty here.",
    "coded_otherwise": "A column that the rules ask about{feature} has none of the values that they name.",
    "out_of_range": "A column{feature} has values far outside the training range, as if in other units.",
    "rule_not_holding": "",
    "live_miscalibrated": "",
    "live_subgroup_gap": "",
    "worse_on_evaluation": "",
    "worse_than_reported": "",
    "no_evidence": "",
    "not_monotonic": "",
    "sensitivity_missed": "",
    "no_better_than_constant": "",
    "class_never_predicted": "",
    "few_cases_found": "",
    "subgroup_gap": "",
    "miscalibrated": "",
    "too_small": "",
}
# Any other code comes after these, as a caution.
_CAUTIONS = (
    "imitates_badly",
    "imitation",
    "edited",
    "source_rows_unknown",
    "live_use_unreadable",
    "live_refusals",
    "live_inputs",
    "rule_share_moved",
    "sensitivity_not_shown",
    "not_validated",
    "unlike_its_folds",
    "not_shown_better",
    "rules_did_not_hold",
    "subgroup_cases_missed",
    "subgroup_harder",
    "rows_without_rule",
    "many_outcomes_missing",
    "few_test_rows",
    "few_events",
    "horizon_chosen",
    "short_follow_up",
    "competing_events",
    "overdispersed",
    "overfitted",
    "drift",
)
_OF_LIVE_USE = ("early_outcomes", "outcomes_due", "past_departure")
_NOTES = (
    *_OF_LIVE_USE,
    "rules_within_chance",
    "sensitivity_met",
    "monotonic",
    "evaluated",
    "no_subgroup_gap",
    "subgroups_not_checked",
    "grouped_rows",
    "weighted",
)
_RANKS = {code: rank for rank, code in enumerate((*_SERIOUS, *_CAUTIONS, None, *_NOTES))}


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that a reader must know of a model. Programs match on its code."""

    code: str
    text: str
    feature: str | None = None
    brief: str = ""  # its sentence in the summary, if it has one

    @classmethod
    def of(cls, notice: Notice) -> Self:
        feature = f", {quoted(notice.feature)}," if notice.feature else ""
        return cls(notice.code, notice.text, notice.feature, _SERIOUS.get(notice.code, "").format(feature=feature))

    @property
    def severity(self) -> Severity:
        return "serious" if self.code in _SERIOUS else "note" if self.code in _NOTES else "caution"


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Findings of one rank keep their order."""
    return tuple(sorted(findings, key=lambda finding: _RANKS.get(finding.code, _RANKS[None])))


def merged(fresh: Iterable[Finding], stored: Iterable[Notice]) -> tuple[Finding, ...]:
    """What needed the table was stored. Whatever follows from the figures is worded afresh, and replaces its copy."""
    found = list(fresh)
    codes = {finding.code for finding in found}
    return worst_first([*found, *(Finding.of(notice) for notice in stored if notice.code not in codes)])
