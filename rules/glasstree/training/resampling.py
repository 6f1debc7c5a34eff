"""Grow a tree again on bootstraps of its training rows, to see how much of it comes back."""

from collections.abc import Iterator

from glasstree.engine.progress import Progress
from glasstree.judging.report import Stability
from glasstree.judging.stability import stability
from glasstree.training.growth import counterparts
from glasstree.training.holdout import bootstraps
from glasstree.training.inputs import TrainingInputs
from glasstree.training.sizing import Sized
from glasstree.tree import Tree
from glasstree.tree.draws import Draw

_MOST_BOOTSTRAPS = 50
_MOST_GUIDED_BOOTSTRAPS = 10  # each fits a guide
_FEWEST_BOOTSTRAPS = 10
_ROWS_TO_RESAMPLE = 250_000


def resampled(inputs: TrainingInputs, tree: Tree, sized: Sized, step: Progress) -> Stability:
    return stability(
        tree, _regrown(inputs, tree, sized, step), lambda one: inputs.leaves_of(one.questions, inputs.rows)
    )


def _regrown(inputs: TrainingInputs, tree: Tree, sized: Sized, step: Progress) -> Iterator[Tree]:
    """A pruned tree's counterparts get its size: repeated rows would make a search for theirs overshoot."""
    method, recipe = sized.method, sized.recipe
    count = min(max(_ROWS_TO_RESAMPLE // len(inputs.rows), _FEWEST_BOOTSTRAPS), _MOST_BOOTSTRAPS)
    if method == "guided":
        count = min(count, _MOST_GUIDED_BOOTSTRAPS)
    roots = bootstraps(inputs.dataset, inputs.rows, Draw.BOOTSTRAPS.stream(inputs.options.seed))
    is_pruned = inputs.options.prune == "cv"
    cap = tree.leaves if is_pruned else inputs.stops.max_leaves
    if recipe:
        inputs, cap = recipe.inputs, recipe.leaves
    for unpruned in counterparts(inputs, method, roots, count, cap, step):
        if recipe:
            grown, voting = recipe.applied(unpruned)
            yield inputs.tree(grown, unpruned.rows, voting)
        else:
            yield inputs.tree(unpruned.pruned(tree.leaves) if is_pruned else unpruned.grown, unpruned.rows)
