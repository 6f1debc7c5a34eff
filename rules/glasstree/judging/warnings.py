"""The warnings that are stored with a model or an evaluation: its findings when it was made, without the notes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from glasstree.errors import Notice
from glasstree.judging.checks import of_training
from glasstree.judging.findings import evaluation_findings, model_findings
from glasstree.judging.harm import Finding
from glasstree.judging.report import Evaluation, Report, SizeCurve
from glasstree.options import Options
from glasstree.outcomes import wording_of
from glasstree.tree import Tree
from glasstree.tree.arrays import Integers
from glasstree.wording import counted


def training_warnings(
    tree: Tree, report: Report, options: Options, notices: Sequence[Notice] = ()
) -> tuple[Notice, ...]:
    """`notices` are those that only the table could give."""
    capped = _capped(tree, report, options) if report.train and not tree.is_edited else ()
    return _warnings(model_findings(tree, report, [*notices, *capped]), notices)


def with_warnings(tree: Tree, evaluation: Evaluation, report: Report | None = None) -> Evaluation:
    return replace(evaluation, warnings=_warnings(evaluation_findings(tree, evaluation, report), evaluation.warnings))


def after_attaching(tree: Tree, report: Report, stored: Sequence[Notice], attached: Evaluation) -> tuple[Notice, ...]:
    """New rows replace the warnings that followed from the old figures. A leak in the training table still stands."""
    outdated = {finding.code for finding in model_findings(tree, report)}
    outdated |= {"rows_without_rule", *(notice.code for notice in attached.warnings)}
    standing = [notice for notice in stored if notice.code not in outdated] if tree.train else []
    return (*standing, *attached.warnings)


def rows_without_rule(tree: Tree, rows: int, stuck_at: Integers) -> Iterator[Notice]:
    """`stuck_at` holds the question that stopped each row to which no rule applies."""
    words = wording_of(tree)
    lacking = (
        "a category or a gap that the training table did not" if tree.train else "a value or a gap that no branch takes"
    )
    for position, stuck in enumerate(np.bincount(tree.questions.feature[stuck_at]).tolist()):
        if stuck:
            name = tree.schema.features[position].name
            yield Notice(
                "rows_without_rule",
                f"No rule applies to {stuck:,} of {counted(rows, 'row')}, where {words.name(name)} has {lacking}. "
                "The figures leave them out.",
                name,
            )


def _warnings(findings: Iterable[Finding], notices: Sequence[Notice]) -> tuple[Notice, ...]:
    """A note is kept only if the table gave it, since it could not be found again."""
    given = {notice.code for notice in notices}
    kept = (finding for finding in findings if finding.severity != "note" or finding.code in given)
    return tuple(Notice(finding.code, finding.text, finding.feature) for finding in kept)


def _capped(tree: Tree, report: Report, options: Options) -> Iterator[Notice]:
    cap, curve = options.max_leaves, report.size_curve
    if cap is None:
        return
    if curve and curve.leaves_without_cap:
        yield Notice(
            "leaf_cap",
            f"The cap of {counted(cap, 'leaf', 'leaves')} kept the tree small: cross-validation favours about "
            f"{curve.leaves_without_cap:,}. A higher `max_leaves` should predict better, with more rules to review.",
        )
    elif tree.leaves == cap > 1 and (curve is None or _ends_at_its_best(curve)) and _could_grow(tree, options):
        is_overfitted = any(finding.code == "overfitted" for finding in of_training(tree, report))
        advice = " A higher `max_leaves` may predict better, with more rules to review." * (not is_overfitted)
        yield Notice("leaf_cap", f"The cap of {cap:,} leaves is what stopped the tree.{advice}")


def _ends_at_its_best(curve: SizeCurve) -> bool:
    """For a guided tree, whose path stops at the cap. A penalty left over means that larger trees were tried."""
    last = curve.sizes[-1]
    return last.penalty == 0 and all(last.cross_validated <= size.cross_validated for size in curve.sizes)


def _could_grow(tree: Tree, options: Options) -> bool:
    train = tree.train
    assert train
    open_leaves = train.is_mixed & (train.rows >= max(options.min_samples_split, 2 * (options.min_samples_leaf or 1)))
    if tree.depth == options.max_depth:
        open_leaves[tree.questions.levels[-1]] = False
    return bool((tree.is_leaf & open_leaves).any())
