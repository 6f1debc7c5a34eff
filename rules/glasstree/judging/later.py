"""What later evaluations say of a model's own report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from glasstree.judging.harm import Finding, merged
from glasstree.judging.report import Evaluation, Report
from glasstree.judging.shortfalls import TRAITS, shortfall
from glasstree.outcomes import kind_of, wording_of
from glasstree.outcomes.performance import Performance, metric_format
from glasstree.tree import Tree
from glasstree.tree.intervals import differ
from glasstree.wording import counted, joined, quoted

_NOT_NEW_ROWS = {"training_table", "overlaps_training", "editing_table"}


class Later(NamedTuple):
    evaluation: Evaluation
    at: str | None = None  # in ISO 8601

    @property
    def title(self) -> str:
        rows = counted(self.evaluation.performance.rows, "row")
        name = f", {quoted(self.evaluation.name)}," if self.evaluation.name else ""
        return f"evaluation{name} of {rows}{f' on {self.at[:10]}' if self.at else ''}"


def against_report(tree: Tree, report: Report, evaluation: Evaluation) -> Iterator[Finding]:
    if falls := _falls(tree, report, evaluation.performance):
        text = f"The tree does worse here than its report says: {falls}."
        yield Finding("worse_than_reported", f"{text} For rows like these, go by this table's figures.", brief=text)


def later_findings(
    tree: Tree, report: Report, evaluated: Sequence[Later], of_latest: Sequence[Finding]
) -> Iterator[Finding]:
    """A good result does not undo a bad one, which may have been at another place. So both are told."""
    worse = [(later, falls) for later in evaluated if (falls := _falls(tree, report, later.evaluation.performance))]
    if worse:
        later, falls = worse[-1]
        brief = f"It did worse in a later {later.title}: {falls}."
        others = f" It did worse in {len(worse)} of {len(evaluated)} evaluations." * (len(evaluated) > 1)
        advice = "Do not count on the report's figures for rows like those."
        yield Finding("worse_on_evaluation", f"{brief}{others} {advice}", brief=brief)
    if evaluated and not (worse and worse[-1][0] is evaluated[-1]):
        later = evaluated[-1]
        metrics = later.evaluation.performance.metrics
        figures = [
            f"{wording_of(tree).metric_noun(name)} {metric_format(name)(metrics[name].value)}"
            for name in _watched(tree)
            if name in metrics
        ]
        brief = f"The latest {later.title} found {joined(figures) or 'no figures'}."
        serious = [finding.text for finding in of_latest if finding.severity == "serious"]
        if any(finding.code in _NOT_NEW_ROWS for finding in of_latest):
            rows = "rows already seen" if tree.is_edited else "training rows"
            brief, serious = f"The latest {later.title} used {rows}, so it is no test of the tree.", []
        yield Finding("evaluated", f"{brief} Its worst finding: {serious[0]}" if serious else brief, brief=brief)


def of_inputs_alone(evaluated: Sequence[Later]) -> Iterator[Finding]:
    """A table with no outcomes displaces no result. The latest speaks if something was amiss with its rows."""
    for later in [each for each in evaluated if not each.evaluation.has_outcomes][-1:]:
        for worst in merged((), later.evaluation.warnings)[:1]:
            yield Finding("inputs_evaluated", f"A later {later.title} had no outcomes. Its worst finding: {worst.text}")


def _watched(tree: Tree) -> list[str]:
    return [name for name in kind_of(tree.schema).subgroup_metrics(tree) if name in TRAITS and TRAITS[name].is_watched]


def _falls(tree: Tree, report: Report, later: Performance) -> str:
    """The figures that are worse than reported, by more than chance and by enough to matter."""
    reported = report.test or report.train
    if reported is None:
        return ""
    falls = []
    for name in _watched(tree):
        before, after, shown = reported.metrics.get(name), later.metrics.get(name), metric_format(name)
        if before and after and differ(before, after) and shortfall(name, after.value, before.value) >= 1:
            falls.append(f"{wording_of(tree).metric_noun(name)} {shown(after.value)} against {shown(before.value)}")
    rows = f"{wording_of(tree).test_noun}s" if report.test else "training rows"
    return f"{joined(falls)} on the {rows}" if falls else ""
