"""For `min_sensitivity`: the tree and cut-off that clear the most rows while they miss few enough cases.

A cut-off does not carry over from one tree to another, as a large leaf may fall just either side of it. What does is a
budget: clear the leaves of lowest risk for as long as they hold no more than some share of the training cases.
Cross-validation shows what each size and budget miss among new cases.
"""

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from glasstree.engine.grower import Grown
from glasstree.engine.progress import Progress, part_of
from glasstree.training.growth import Unpruned, counterparts
from glasstree.training.holdout import FOLDS, folds
from glasstree.training.inputs import TrainingInputs
from glasstree.training.monotonic import is_monotonic
from glasstree.tree.arrays import Floats, Integers
from glasstree.tree.estimates import Voting
from glasstree.tree.questions import Questions
from glasstree.tree.tallies import ratio

_MOST_LEAVES = 32
_BUDGETS = 21
_REPEATS = 2
# A small leaf may have no cases by luck, and yet a rare red flag needs one. So trees are tried with and without this.
_LEAST_SHARE_IN_A_LEAF = 0.04
# The sensitivity must clear its target by this many standard errors. With none, it would hold about half of the time.
_MARGIN = 1.0
# A smaller tree is taken if its specificity trails by no more than this.
_SPECIFICITY_SPARED = 0.01
_ROUNDING = 1e-9


class RuleOut(NamedTuple):
    grown: Grown
    voting: Voting


@dataclass(frozen=True, eq=False)
class Recipe:
    """What cross-validation settles."""

    inputs: TrainingInputs
    leaves: int
    budget: float  # the share of its own training cases that a tree may miss

    def applied(self, part: Unpruned) -> RuleOut:
        """Questions whose two sides come to the same answer are dropped."""
        inputs, rows = self.inputs, part.rows
        grown = part.pruned(self.leaves)
        shares, risks = _shares(inputs, grown.questions, rows, grown.leaves)
        steps, cleared = _clearing(shares[:, grown.questions.is_leaf], risks[grown.questions.is_leaf])
        taken = int(_affordable(cleared[0], np.array([self.budget]))[0])
        ends = [-math.inf, *steps.tolist(), 1.0]
        voting = replace(inputs.voting, cutoff=_round_cutoff(*ends[taken : taken + 2]))

        questions, winners = grown.questions, inputs.tree(grown, rows, voting).estimates.winners
        answers = questions.sum_upwards(np.eye(winners.max() + 1)[winners] * questions.is_leaf[:, None])
        merged = grown.pruned(np.count_nonzero(answers, axis=1) > 1)
        return RuleOut(merged if is_monotonic(inputs, rows, merged) else grown, voting)


def rule_out(inputs: TrainingInputs, rows: Integers, step: Progress) -> tuple[Recipe, RuleOut]:
    """It learns from these rows alone, so that others can judge all of it."""
    assert inputs.options.min_sensitivity
    may_miss = 1 - inputs.options.min_sensitivity
    cases = int(np.count_nonzero(inputs.dataset.outcomes[rows] == inputs.voting.positive)) or 1
    allowed = max(may_miss - _MARGIN * math.sqrt(may_miss * (1 - may_miss) / cases), 0.0)
    budgets = np.linspace(0, allowed, _BUDGETS)
    sizes = np.arange(min(inputs.stops.max_leaves or _MOST_LEAVES, _MOST_LEAVES)) + 1
    tried = [
        fold for division in folds(inputs.dataset, rows, FOLDS, _REPEATS, inputs.options.seed) for fold in division
    ]
    ways = [inputs]
    if (fewest := round(_LEAST_SHARE_IN_A_LEAF * len(rows))) > inputs.stops.min_samples_leaf:
        ways.insert(0, replace(inputs, stops=replace(inputs.stops, min_samples_leaf=fewest)))

    wholes, specificities, clears = [], [], []
    for done, way in enumerate(ways):
        during = part_of(step, done / len(ways), (done + 1) / len(ways))
        parts = counterparts(way, "cart", [rows, *(fold.train for fold in tried)], len(tried) + 1, len(sizes), during)
        wholes.append(whole := next(parts))
        in_folds = [_cleared(part, fold.test, sizes, budgets) for fold, part in zip(tried, parts, strict=True)]
        trained, unseen = np.mean(in_folds, axis=0)
        own = _cleared(whole, rows, sizes, budgets)[0]
        clears.append(own[1])
        # The whole tree may use more of its budget than the folds' trees could. And it is only by luck that a larger
        # tree seems less flattered by its training rows than a smaller.
        optimism = np.maximum.accumulate(unseen[0] - trained[0], axis=0)
        missed = np.maximum(unseen[0], own[0] + optimism)
        specificities.append(np.where(missed <= allowed + _ROUNDING, own[1] - trained[1] + unseen[1], -np.inf))

    by_size = np.stack(specificities, axis=1)  # (sizes, ways, budgets); one leaf misses nothing, so some are finite
    size = int((by_size.max(axis=(1, 2)) >= by_size.max() - _SPECIFICITY_SPARED).argmax())
    chosen, budget = divmod(int(by_size[size].argmax()), _BUDGETS)
    # Of the budgets that give this same tree, the largest carries over best to other rows.
    is_alike = (clears[chosen][size] == clears[chosen][size, budget]) & np.isfinite(by_size[size, chosen])
    recipe = Recipe(ways[chosen], int(sizes[size]), float(budgets[is_alike][-1]))
    return recipe, recipe.applied(wholes[chosen])


def _cleared(part: Unpruned, unseen: Integers, sizes: Integers, budgets: Floats) -> Floats:
    """The shares that go unflagged: (training and unseen rows, cases and others, sizes, budgets)."""
    inputs, questions = part.inputs, part.questions
    trained, risks = _shares(inputs, questions, part.rows, part.grown.leaves)
    shares = np.vstack([trained, _shares(inputs, questions, unseen, inputs.leaves_of(questions, unseen))[0]])
    by_size = []
    for size in sizes[: len(part.path.order) + 1].tolist():
        kept = part.path.kept(size)
        reached = np.append(0, questions.children[kept])
        leaves = reached[~kept[reached]]
        cleared = _clearing(shares[:, leaves], risks[leaves])[1]
        by_size.append(cleared[:, _affordable(cleared[0], budgets)])
    return np.stack(by_size, axis=1).take(sizes - 1, axis=1, mode="clip").reshape(2, 2, len(sizes), -1)


def _shares(inputs: TrainingInputs, questions: Questions, rows: Integers, leaves: Integers) -> tuple[Floats, Floats]:
    """Each node's share of the cases and of the other rows, (2, nodes); and its risk."""
    tallies = inputs.tally(questions, rows, leaves, inputs.dataset.weights)
    risks = tallies.observed[:, inputs.voting.positive]
    amounts = tallies.weight * [risks, 1 - risks]
    return ratio(amounts, amounts[:, :1]), risks


def _clearing(shares: Floats, risks: Floats) -> tuple[Floats, Floats]:
    """The leaves' different risks, lowest first; and the shares cleared with none of them, with one, and so on."""
    order = risks.argsort()
    risks = risks[order]
    is_last = np.append(risks[1:] > risks[:-1] * (1 + _ROUNDING), True)
    cleared = shares[:, order].cumsum(axis=1)[:, is_last]
    return risks[is_last], np.hstack([np.zeros((len(shares), 1)), cleared])


def _affordable(missed: Floats, budgets: Floats) -> Integers:
    """How many steps of risk each budget clears. The highest is always flagged."""
    return missed[:-1].searchsorted(budgets + _ROUNDING, side="right") - 1


def _round_cutoff(cleared: float, flagged: float) -> float:
    """The lowest risk that is flagged, rounded down as far as leaves it above the highest that is cleared."""
    flagged = flagged or 1.0  # a fold may have no cases
    first = -math.floor(math.log10(flagged))
    tries = (math.floor(flagged * 10.0**places) / 10.0**places for places in count(first))
    return next(cutoff for cutoff in tries if cutoff > cleared * (1 + _ROUNDING / 2))
