"""Count the training table again through a tree that was changed by hand."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from glasstree.engine.contests import contests
from glasstree.engine.grower import Grown
from glasstree.judging.characteristics import characteristics
from glasstree.judging.effective_rows import evidence_of
from glasstree.judging.leaks import likely_leaks
from glasstree.judging.report import Report
from glasstree.judging.rule_figures import curves_to_keep
from glasstree.judging.subgroups import Routed, subgroups
from glasstree.judging.warnings import training_warnings
from glasstree.outcomes.performance import Performance
from glasstree.training.fitted import Fitted
from glasstree.training.grafting import as_trodden, real_worth
from glasstree.training.inputs import TrainingInputs
from glasstree.tree import Tree
from glasstree.tree.arrays import Flags, Integers
from glasstree.tree.candidates import Contest
from glasstree.tree.questions import NO, UNTRODDEN, YES, Questions
from glasstree.tree.schema import Level

_EDITED_CONTEST = "This tree was edited by hand, so the question asked need not come first, or be listed."


def recounted(
    parent: Fitted, inputs: TrainingInputs, written: Tree, guesses_yes: Flags, answers: Mapping[int, Level]
) -> Fitted:
    """`written` has the questions, and `answers` those that were set by hand.

    What the parent's report said of how it was grown, such as its cross-validation, is true of this tree no longer.
    """
    dataset, rows, kind = inputs.dataset, inputs.rows, inputs.kind
    leaves = inputs.leaves_of(written.questions, rows)
    questions = _with_guesses(written.questions, inputs, leaves, np.where(guesses_yes, YES, NO))
    worth = real_worth(questions, inputs.tally(questions, rows, leaves, inputs.importance), inputs.criterion)
    tree = inputs.tree(Grown(replace(questions, worth=worth), leaves), rows)
    tree = replace(
        tree,
        name=parent.tree.name,
        schema=parent.tree.schema,
        estimates=tree.estimates.answering(answers),
        usual=parent.tree.usual,
        is_edited=True,
    )
    train = _routed(tree, inputs, rows)
    tree, test, tested = replace(tree, train=evidence_of(tree, train.sample, tree.train)), None, None
    if len(inputs.held_back):
        test = _routed(tree, inputs, inputs.held_back)
        tallies, tested = evidence_of(tree, test.sample), kind.performance(tree, test.sample)
        kept = curves_to_keep(tree, tallies, test.sample)
        tree = replace(tree, test=tallies, is_test_seen=True, curves=kept)
    report = Report(
        kind.performance(tree, train.sample),
        tested,
        subgroups=subgroups(dataset, train=train, test=test),
        characteristics=characteristics(tree, dataset) if parent.report.characteristics else (),
        sketch=parent.report.sketch,
        # What was asked of the parent is asked of this tree, and its findings say afresh whether it holds.
        min_sensitivity=parent.report.min_sensitivity,
        monotonic=parent.report.monotonic,
    )
    held: tuple[Contest, ...] = ()
    if parent.contests:
        found = contests(inputs.binned, inputs.objective, inputs.stops, tree, rows)
        held = tuple(replace(contest, note=_EDITED_CONTEST) for contest in found)
    options = parent.options
    warnings = training_warnings(
        tree, report, options, (*dataset.notices, *likely_leaks(tree, dataset, rows, options.seed))
    )
    return replace(parent, tree=tree, warnings=warnings, report=report, contests=held)


def performance_on(tree: Tree, inputs: TrainingInputs, rows: Integers) -> Performance:
    return inputs.kind.performance(tree, _routed(tree, inputs, rows).sample)


def _routed(tree: Tree, inputs: TrainingInputs, rows: Integers) -> Routed:
    return Routed(tree, inputs.dataset.sample(rows, inputs.leaves_of(tree.questions, rows)), rows)


def _with_guesses(written: Questions, inputs: TrainingInputs, leaves: Integers, larger: Integers) -> Questions:
    """Every value goes as written. Where no training row had it and it takes the `larger` side, that is a guess."""
    trodden = as_trodden(written, inputs.dataset.schema.features, inputs.dataset.columns, inputs.rows, leaves)
    of_sets = np.flatnonzero(written.first_category >= 0)
    entries = np.diff(written.first_category[of_sets], append=len(written.category_sides))
    gap_is_guess = (trodden.gap_side == UNTRODDEN) & (written.gap_side != YES + NO - larger)
    is_guess = (trodden.category_sides == UNTRODDEN) & (written.category_sides == larger[of_sets].repeat(entries))
    return replace(
        written,
        larger_side=larger,
        gap_side=np.where(gap_is_guess, UNTRODDEN, written.gap_side),
        category_sides=np.where(is_guess, UNTRODDEN, written.category_sides).astype(np.int8),
    )
