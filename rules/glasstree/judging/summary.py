"""A report in a few sentences, for the top of a page: its serious findings, its main figures, and then the rest."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from glasstree.judging.checks import NO_EVIDENCE
from glasstree.judging.findings import model_findings
from glasstree.judging.harm import Finding
from glasstree.judging.report import Evaluation, Report
from glasstree.outcomes import Wording, wording_of
from glasstree.outcomes.performance import Performance
from glasstree.outcomes.phrases import with_interval
from glasstree.tree import Tree
from glasstree.tree.schema import FEWEST_ROWS_SHOWN
from glasstree.wording import counted, percent, quoted

FIGURES_WITHHELD = (
    f"The figures on how well the tree does are withheld, since they could describe fewer than {FEWEST_ROWS_SHOWN} "
    "patients. A reviewer can read them."
)
_INTERVAL = "(95% interval "  # only the first is named


class Summary(NamedTuple):
    """In parts, so that a page can make the findings stand out."""

    serious: str
    figures: str
    lesser: str

    @property
    def findings(self) -> str:
        return f"{self.serious} {self.lesser}".strip()

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def headline(tree: Tree, report: Report, findings: Iterable[Finding] | None = None) -> str:
    """Without `findings`, it tells those that follow from the tree and its report alone."""
    return str(model_summary(tree, report, model_findings(tree, report) if findings is None else findings))


def model_summary(tree: Tree, report: Report, findings: Iterable[Finding]) -> Summary:
    words, judged = wording_of(tree), report.test or report.train
    if judged is None:
        return _around(FIGURES_WITHHELD if tree.evidence else NO_EVIDENCE, findings)
    if report.test is None:
        opening = f"No rows were held back. On its {words.evidence_rows(judged.rows)}, which flatter it, the tree"
    elif tree.how == "cross_validated" and tree.leaves == 1 and report.train:
        # One rule cannot fit its rows too closely, and the folds' trees may have asked questions that it does not.
        judged = report.train
        opening = f"On its {words.evidence_rows(judged.rows)}, the tree"
    elif tree.how == "cross_validated":
        opening = f"In {tree.folds}-fold cross-validation on {counted(judged.rows, 'row')}, a tree grown this way"
    elif tree.how == "seen":
        opening = f"On {counted(judged.rows, words.test_noun)}, which its editor had seen, the tree"
    elif tree.how == "attached":
        opening = f"On {counted(judged.rows, words.test_noun)}, which it may have been fitted to, the tree"
    else:
        opening = f"On {counted(judged.rows, words.test_noun)}, which it never saw, the tree"
    return _summed_up(words, opening, judged, findings)


def evaluation_summary(tree: Tree, evaluation: Evaluation, findings: Iterable[Finding]) -> Summary:
    judged = evaluation.performance
    if not evaluation.has_outcomes:
        figures = (
            f"This table has no values for {quoted(tree.schema.target.name)}, so only the inputs of its "
            f"{counted(judged.rows + judged.rows_without_rule, 'row')} were checked, and not how well the tree does."
        )
        if drift := evaluation.drift:
            figures += f" Their spread over the rules {'shows' if drift.drifted else 'does not show'} drift."
        return _around(figures, findings)
    return _summed_up(wording_of(tree), f"On {counted(judged.rows, 'row')} of this table, the tree", judged, findings)


def _summed_up(words: Wording, opening: str, judged: Performance, findings: Iterable[Finding]) -> Summary:
    figures, skill = f"{opening} {words.about(judged).how_well(judged)}", judged.metrics.get("skill")
    is_set_against_chance = "auc" in judged.metrics or "concordance" in judged.metrics
    if skill and (skill.low or 0) > 0 and words.tree.leaves > 1 and not is_set_against_chance:
        figures += f" Its {words.loss_noun} is lower than the constant guess's by {with_interval(skill, percent)}."
    first, named, others = figures.partition(_INTERVAL)
    return _around(first + named + others.replace(_INTERVAL, "("), findings)


def _around(figures: str, findings: Iterable[Finding]) -> Summary:
    """The first finding of each kind is told."""
    told: dict[str, Finding] = {}
    for finding in findings:
        told.setdefault(finding.code, finding)
    briefs = [(finding.brief, finding.severity == "serious") for finding in told.values() if finding.brief]
    serious = " ".join(brief for brief, is_serious in briefs if is_serious)
    lesser = " ".join(brief for brief, is_serious in briefs if not is_serious)
    # The first sentence has nothing for a pronoun to stand for.
    return Summary(re.sub(r"^It(s?) ", lambda it: "The tree's " if it[1] else "The tree ", serious), figures, lesser)
