"""Whether a later table's rows spread over the rules as the training rows did."""

import numpy as np

from glasstree.judging.effective_rows import for_spread, rows_for_spread
from glasstree.judging.report import Drift, RuleShare
from glasstree.outcomes.sample import Sample
from glasstree.tree import Tree
from glasstree.tree.draws import Draw
from glasstree.tree.intervals import differ, wilson

_SIMULATIONS = 500
_CHANCE = 0.99
# In large tables the slightest shift passes chance; one under this share of the rows is not called drift.
_SMALLEST_DRIFT = 0.05


def drift(tree: Tree, sample: Sample) -> Drift | None:
    """The rows need no outcomes."""
    if (train := tree.train) is None:
        return None
    rows_at, weight_at = (np.bincount(sample.nodes, each, len(tree.questions)) for each in (None, sample.weights))
    # A table that has lost its weights is compared by its rows.
    by_weight = (train.weight != train.rows).any() and (weight_at != rows_at).any()
    before, after = (each[tree.is_leaf] for each in ((train.weight, weight_at) if by_weight else (train.rows, rows_at)))
    before, after = before / before.sum(), after / after.sum()
    rows_before, rows_after = (
        round(rows_for_spread(train)),
        round(sample.rows if sample.is_plain else for_spread(sample)),
    )
    moved = float(np.abs(before - after).sum() / 2)

    # Draw both tables again from one population, to see how far their spreads differ by chance.
    random, pooled = Draw.DRIFT.stream(0), np.average([before, after], axis=0, weights=[rows_before, rows_after])
    sizes = np.tile([rows_before, rows_after], (_SIMULATIONS, 1))
    drawn = random.multinomial(sizes, pooled) / sizes[:, :, None]
    by_chance = np.abs(drawn[:, 0] - drawn[:, 1]).sum(axis=1) / 2
    chance = float(np.quantile(by_chance, _CHANCE, method="higher"))

    shares = zip(before.tolist(), after.tolist(), strict=True)
    rules = tuple(
        RuleShare(rule, was, now, differ(wilson(was, rows_before), wilson(now, rows_after)))
        for rule, (was, now) in enumerate(shares, 1)
    )
    return Drift(moved, chance, moved > max(chance, _SMALLEST_DRIFT), rules)
