"""The one list of findings, worst first. Summaries, warnings, pages, packs and JSON are all views of it.

To add a finding, yield it from a check and give its code a place in `harm.py`. One that needs the table is stored with
the model as a `Notice`.
"""

from collections.abc import Iterable, Iterator, Sequence

from glasstree.errors import Notice
from glasstree.judging import checks
from glasstree.judging.checks import Results
from glasstree.judging.harm import Finding, merged
from glasstree.judging.later import Later, against_report, later_findings, of_inputs_alone
from glasstree.judging.monotonicity import trend_findings
from glasstree.judging.report import Evaluation, Report
from glasstree.judging.rule_figures import judged_calibration, rule_evidence
from glasstree.judging.sensitivity_target import target_findings
from glasstree.judging.subgroup_gaps import subgroup_findings
from glasstree.outcomes import wording_of
from glasstree.tree import Tree


def model_findings(
    tree: Tree,
    report: Report,
    warnings: Iterable[Notice] = (),
    later: Sequence[Later] = (),
    live: Iterable[Finding] = (),
) -> tuple[Finding, ...]:
    """`warnings` are those that were stored with the model, `later` its evaluations, oldest first, and `live` the
    findings on its live use.
    """
    tests = [each for each in later if each.evaluation.has_outcomes]
    of_latest = evaluation_findings(tree, tests[-1].evaluation, report) if tests else ()
    of_later = [*later_findings(tree, report, tests, of_latest), *of_inputs_alone(later)]
    found = merged([*_of_report(tree, report), *of_later, *live], warnings)
    return tuple(finding for finding in found if not (tests and finding.code == "no_evidence"))


def evaluation_findings(tree: Tree, evaluation: Evaluation, report: Report | None = None) -> tuple[Finding, ...]:
    """Given the model's own report, they say whether it does worse here."""
    if not evaluation.has_outcomes:
        return merged(checks.drifted(evaluation.drift), evaluation.warnings)
    results = Results(evaluation.performance, "rows of this table", evaluation.calibration, evaluation.rules)
    fresh = [
        *(against_report(tree, report, evaluation) if report else ()),
        *target_findings(tree, report.min_sensitivity if report else None, results),
        *checks.of_new_rows(tree, results),
        *checks.of_any_rows(tree, results),
        *subgroup_findings(tree, results, [(group, group.test) for group in evaluation.subgroups]),
        *checks.drifted(evaluation.drift),
    ]
    return merged(fresh, evaluation.warnings)


def _of_report(tree: Tree, report: Report) -> Iterator[Finding]:
    judged = report.test or report.train
    if judged is None:
        yield from [Finding("no_evidence", checks.NO_EVIDENCE)] * (tree.evidence is None)
        return
    if report.test:
        rules = rule_evidence(tree) if tree.test else ()
        results = Results(judged, f"{wording_of(tree).test_noun}s", judged_calibration(tree), rules, bool(tree.folds))
        yield from checks.of_new_rows(tree, results)
    else:
        results = Results(judged, "training rows")
    yield from target_findings(tree, report.min_sensitivity, results if report.test and not tree.is_test_seen else None)
    yield from checks.of_any_rows(tree, results)
    yield from checks.of_training(tree, report)
    yield from map(Finding.of, wording_of(tree).cautions())
    yield from checks.of_editing(tree)
    if not tree.is_external:
        yield from trend_findings(tree, report.monotonic)
        groups = [(group, group.test if report.test else group.train) for group in report.subgroups]
        yield from subgroup_findings(tree, results, groups)
