"""Judge the whole of training, sizing included, by predicting each row from a tree made without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from glasstree.engine.grower import Grown
from glasstree.engine.progress import Progress, part_of
from glasstree.judging.subgroups import Routed
from glasstree.outcomes.performance import Performance
from glasstree.training.grafting import side_by_side
from glasstree.training.growth import Method, counterparts
from glasstree.training.holdout import FOLDS, Fold, folds
from glasstree.training.inputs import TrainingInputs
from glasstree.training.rule_out import RuleOut, rule_out
from glasstree.training.sizing import Sized, Trial, choose, size_curve, trials
from glasstree.tree import Tree
from glasstree.tree.estimates import Voting


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The folds' trees hang side by side under one root, the constant guess. So they are judged as one tree is."""

    unseen: Routed  # every row, in its own fold's tree
    seen: Routed  # every fold's training rows, in its tree
    trained: list[Performance]  # on those rows, fold by fold


def out_of_fold(inputs: TrainingInputs, tree: Tree, sized: Sized, step: Progress) -> OutOfFold:
    (division,) = folds(inputs.dataset, inputs.rows, FOLDS, 1, inputs.options.seed)  # as sizing's first
    votings: list[Voting] = []
    if sized.trials:
        finished = _chosen_afresh(inputs, sized.trials, step)
    elif sized.recipe:
        ruled_out = _ruled_out_afresh(inputs, division, step)
        finished, votings = [each.grown for each in ruled_out], [each.voting for each in ruled_out]
    else:
        finished = [trial.part.grown for trial in trials(inputs, sized.method, division, step)]
    questions, roots = side_by_side([grown.questions for grown in finished])
    trained_at = np.concatenate([root + grown.leaves for root, grown in zip(roots, finished, strict=True)])
    trained_on = np.concatenate([fold.train for fold in division])
    joined = inputs.tree(Grown(questions, trained_at), trained_on)
    leaves = np.empty(len(inputs.dataset), np.intp)
    for root, grown, fold in zip(roots, finished, division, strict=True):
        leaves[fold.test] = root + inputs.leaves_of(grown.questions, fold.test)
    winners = joined.estimates.winners.copy()
    for root, voting in zip(roots, votings, strict=False):  # each fold's own cut-off, from its root on
        winners[root:] = voting.winners(joined.estimates.scores[root:])
    joined = replace(
        joined, folds=len(division), estimates=replace(joined.estimates, focus=tree.focus, winners=winners)
    )
    seen = replace(inputs.dataset.sample(trained_on, trained_at), groups=None)
    unseen = inputs.dataset.sample(slice(None), leaves)
    by_fold = np.split(np.arange(seen.rows), np.cumsum([len(fold.train) for fold in division[:-1]]))
    trained = [inputs.kind.performance(joined, seen.only(entries)) for entries in by_fold]
    return OutOfFold(Routed(joined, unseen, slice(None)), Routed(joined, seen, trained_on), trained)


def _ruled_out_afresh(inputs: TrainingInputs, division: Sequence[Fold], step: Progress) -> list[RuleOut]:
    return [
        rule_out(inputs, fold.train, part_of(step, at / len(division), (at + 1) / len(division)))[1]
        for at, fold in enumerate(division)
    ]


def _chosen_afresh(inputs: TrainingInputs, tried: Mapping[Method, Sequence[Trial]], step: Progress) -> list[Grown]:
    """Each fold's tree, by the method and at the size that the other folds choose."""
    first, *rivals = tried
    finished: list[Grown] = []
    plain: list[Grown] = []
    for fold in range(len(tried[first])):
        others = {method: [*its[:fold], *its[fold + 1 :]] for method, its in tried.items()}
        if (choose(others).method if rivals else first) == "guided":
            part = tried["guided"][fold].part
            finished.append(part.pruned(size_curve(part, "guided", others["guided"]).chosen_leaves))
        else:
            plain = plain or _sized_afresh(inputs, tried["cart"], step)
            finished.append(plain[fold])
    return finished


def _sized_afresh(inputs: TrainingInputs, tried: Sequence[Trial], step: Progress) -> list[Grown]:
    """Each fold's plain tree, at the size that cross-validation over the other folds chooses.

    A tree grown without two folds sizes the tree of each by its errors on the other, which halves the work.
    """
    pairs = list(combinations(range(len(tried)), 2))
    roots = (np.setdiff1d(tried[first].part.rows, tried[second].unseen, assume_unique=True) for first, second in pairs)
    inner: list[list[Trial]] = [[] for _ in tried]
    parts = counterparts(inputs, "cart", roots, len(pairs), inputs.stops.max_leaves, step)
    for (first, second), part in zip(pairs, parts, strict=True):
        inner[first].append(Trial(part, tried[second].unseen))
        inner[second].append(Trial(part, tried[first].unseen))
    return [
        trial.part.pruned(size_curve(trial.part, "cart", its_own).chosen_leaves)
        for trial, its_own in zip(tried, inner, strict=True)
    ]
