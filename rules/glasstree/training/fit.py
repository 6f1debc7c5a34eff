"""The whole of training: hold rows back, grow, prune, and judge the result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from glasstree.engine.contests import contests
from glasstree.engine.grower import Grown
from glasstree.engine.progress import Progress, part_of
from glasstree.judging.characteristics import characteristics
from glasstree.judging.effective_rows import evidence_of, patients_at
from glasstree.judging.leaks import likely_leaks
from glasstree.judging.overlap import sketch
from glasstree.judging.report import Report, Trend
from glasstree.judging.rule_figures import curves_to_keep
from glasstree.judging.subgroups import Routed, refuse_if_too_many_levels, subgroups
from glasstree.judging.warnings import training_warnings
from glasstree.judging.widening import widened
from glasstree.limits import UNLIMITED, Limits
from glasstree.options import Options
from glasstree.tables.dataset import Dataset
from glasstree.training.cross_validation import out_of_fold
from glasstree.training.fitted import Fitted
from glasstree.training.growth import guidance
from glasstree.training.inputs import TrainingInputs, refuse_if_too_large, training_inputs
from glasstree.training.resampling import resampled
from glasstree.training.sizing import Sized, sized_tree
from glasstree.training.usual import usual_values
from glasstree.tree import Tree
from glasstree.tree.candidates import Contest

_GUIDED_CONTEST = (
    "This tree's questions were chosen against a guide's scores. The gains here are those of the real training rows, "
    "so the question asked need not come first."
)
_BOUND_CONTEST = (
    "This tree was held to a direction or to a sensitivity. Cuts that this ruled out are listed too, so the question "
    "asked need not come first."
)


def fit(
    dataset: Dataset,
    options: Options,
    *,
    limits: Limits = UNLIMITED,
    examine: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> Fitted:
    """`examine` adds contests, stability and who is in the table.

    `progress` gets a stage and the share done, and may raise to cancel.
    """
    tell = progress or (lambda _stage, _share: None)

    def stage(name: str, start: float, end: float) -> Progress:
        tell(name, start)
        return part_of(partial(tell, name), start, end)

    refuse_if_too_many_levels(dataset)
    inputs = training_inputs(dataset, options, limits)
    grown_by = 0.4 if examine else 0.95
    sized_by = grown_by * (0.7 if inputs.options.cross_validate else 1.0)
    sized = sized_tree(inputs, stage("growing", 0.0, sized_by))
    # The default size of a leaf is meant in patients, who may have several rows each.
    patients = inputs.stops.min_samples_leaf if options.min_samples_leaf is None else 1
    while rows := _rows_in_a_leaf_of_too_few(patients, inputs, sized.grown):
        fewest = max(rows + 1, 2 * inputs.stops.min_samples_leaf)
        inputs = training_inputs(dataset, options.model_copy(update={"min_samples_leaf": fewest}), limits)
        sized = sized_tree(inputs, stage("growing", sized_by, sized_by))
    dataset = inputs.dataset
    refuse_if_too_large(sized.grown.questions, limits)

    tree, report = _judged(inputs, sized, stage("judging", sized_by, grown_by))
    report = replace(
        report,
        size_curve=sized.curve,
        guidance=guidance() if sized.method == "guided" else None,
        choice=sized.choice,
        min_sensitivity=options.min_sensitivity,
        monotonic=tuple(Trend(*pair) for pair in inputs.options.monotonic.items()),
        sketch=sketch(dataset, inputs.picked) if tree.how else (),
    )
    held: tuple[Contest, ...] = ()
    if examine:
        step = stage("holding contests", grown_by, 0.55)
        report = replace(report, characteristics=characteristics(tree, dataset))
        held = contests(inputs.binned, inputs.objective, inputs.stops, tree, inputs.rows, step)
        if report.guidance or report.monotonic or report.min_sensitivity:
            note = _GUIDED_CONTEST if report.guidance else _BOUND_CONTEST
            held = tuple(replace(contest, note=note) for contest in held)
        if tree.leaves > 1:
            report = replace(report, stability=resampled(inputs, tree, sized, stage("resampling", 0.55, 1.0)))
    leaks = likely_leaks(tree, dataset, inputs.rows, options.seed)
    warnings = training_warnings(tree, report, inputs.options, (*dataset.notices, *leaks))
    tell("done", 1.0)
    return Fitted(
        tree=tree, options=inputs.options, table=dataset.summary, warnings=warnings, report=report, contests=held
    )


def _rows_in_a_leaf_of_too_few(patients: int, inputs: TrainingInputs, grown: Grown) -> int:
    """In the largest such leaf, or 0 if there is none."""
    if inputs.dataset.groups is None or len(grown.questions) == 1:
        return 0
    rows = np.bincount(grown.leaves, minlength=len(grown.questions))
    found = patients_at(inputs.dataset.sample(inputs.picked, grown.leaves), len(rows))
    return int(rows[np.less(found or rows, patients)].max(initial=0))


def _judged(inputs: TrainingInputs, sized: Sized, step: Progress) -> tuple[Tree, Report]:
    dataset, grown, kind = inputs.dataset, sized.grown, inputs.kind
    tree = replace(inputs.tree(grown, inputs.picked, sized.voting), usual=usual_values(dataset, inputs.rows))
    train, test = Routed(tree, dataset.sample(inputs.picked, grown.leaves), inputs.picked), None
    tree = replace(tree, train=evidence_of(tree, train.sample, tree.train))
    assert tree.train
    trained, tested = kind.performance(tree, train.sample.condensed(grown.questions, tree.train)), None
    folds = out_of_fold(inputs, tree, sized, step) if inputs.options.cross_validate else None
    if folds:
        test = folds.unseen
    elif len(rows := inputs.held_back):
        test = Routed(tree, dataset.sample(rows, inputs.leaves_of(tree.questions, rows)), rows)
    if test:
        tallies = evidence_of(test.tree, test.sample)
        tested = kind.performance(test.tree, test.sample.condensed(test.tree.questions, tallies))
        kept = curves_to_keep(test.tree, tallies, test.sample)
        tree = replace(tree, test=None if folds else tallies, folds=test.tree.folds, curves=kept)
    report = Report(trained, tested, subgroups=subgroups(dataset, train=train, test=test))
    return widened(tree, report, dataset, folds.seen, folds.trained) if folds else (tree, report)
