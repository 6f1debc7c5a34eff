"""Judge a finished model on a later or outside table."""

from dataclasses import replace

from glasstree.errors import NoRuleError
from glasstree.judging.characteristics import characteristics
from glasstree.judging.drift import drift
from glasstree.judging.effective_rows import evidence_of
from glasstree.judging.overlap import reused_rows
from glasstree.judging.report import Evaluation, Report
from glasstree.judging.rule_figures import curves, rule_evidence
from glasstree.judging.subgroups import Routed, refuse_if_too_many_levels, subgroups
from glasstree.judging.table_faults import table_faults
from glasstree.judging.warnings import rows_without_rule, with_warnings
from glasstree.options import Options
from glasstree.outcomes import kind_of
from glasstree.outcomes.performance import Performance
from glasstree.outcomes.sample import Sample
from glasstree.tables.dataset import Dataset
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags
from glasstree.tree.tallies import Tallies
from glasstree.wording import quoted


def evaluate(tree: Tree, dataset: Dataset, options: Options, report: Report) -> tuple[Evaluation, Tallies]:
    """`dataset` is encoded by the tree's own schema. Rows to which no rule applies are counted and set aside."""
    evaluation, ruled = _of_inputs(tree, dataset, options)
    tallies, unruled = evidence_of(tree, ruled), len(dataset) - ruled.rows
    drawn = curves(tree, tallies, ruled)
    evaluation = replace(
        evaluation,
        performance=kind_of(tree.schema).performance(tree, ruled.condensed(tree.questions, tallies), unruled),
        rows_dropped=dataset.summary.rows_dropped,
        rules=rule_evidence(tree, tallies),
        calibration=drawn.calibration,
        cutoffs=drawn.cutoffs,
        survival_curves=tallies.survival_curves(tree.is_leaf),
        warnings=(*evaluation.warnings, *reused_rows(tree, report.sketch, dataset, tallies)),
        has_outcomes=True,
    )
    return with_warnings(tree, evaluation, report), tallies


def evaluate_inputs(tree: Tree, dataset: Dataset, options: Options) -> Evaluation:
    """For a table with no outcomes: drift, and the checks of its inputs."""
    return with_warnings(tree, _of_inputs(tree, dataset, options)[0])


def _of_inputs(tree: Tree, dataset: Dataset, options: Options) -> tuple[Evaluation, Sample]:
    """Also the rows that have a rule."""
    every_row, has_rule = _routed(tree, dataset)
    ruled = every_row.only(has_rule)
    evaluation = Evaluation(
        performance=Performance(ruled.rows, len(dataset) - ruled.rows, {}),
        rows_dropped=0,
        rules=(),
        calibration=(),
        cutoffs=(),
        subgroups=subgroups(dataset, train=None, test=Routed(tree, every_row, slice(None))),
        characteristics=characteristics(tree, dataset),
        drift=drift(tree, ruled),
        warnings=(
            *dataset.notices,
            *table_faults(tree, dataset, options),
            *rows_without_rule(tree, len(dataset), every_row.nodes[~has_rule]),
        ),
        has_outcomes=False,
    )
    return evaluation, ruled


def _routed(tree: Tree, dataset: Dataset) -> tuple[Sample, Flags]:
    """Every row where it stops, and whether that is a leaf."""
    refuse_if_too_many_levels(dataset)
    stops = tree.route(dataset.columns, len(dataset))
    has_rule = tree.is_leaf[stops]
    if not has_rule.any():
        column = tree.schema.features[tree.questions.feature[stops[0]]].name
        raise NoRuleError(
            f"No rule applies to any row, so there is nothing to evaluate. The first stops at {quoted(column)}, where "
            "it has a value or a gap that no branch takes. Check how that column is coded.",
            column=column,
        )
    return dataset.sample(slice(None), stops), has_rule
