"""No bound rules out a bin that holds the best cut, however the rows in a bin are arranged."""

import numpy as np
import pandas as pd
import pytest

from glasstree.engine.binning import Binned
from glasstree.engine.grower import Stops, grow
from glasstree.engine.objectives import classes_objective, numbers_objective
from glasstree.engine.tuning import Tuning
from glasstree.options import Options
from glasstree.tables import prepare

NODES, ROWS = 300, 64
SIXTEEN_BINS = Tuning(values_worth_bins=1, rows_for_bins=(2, 10**9, 10**9))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 3, 7])
def test_outcomes_that_are_sorted_within_short_stretches_split_exactly(classes, is_weighted):
    """Sorted outcomes stray furthest from their bin's mean, which is where a bound is tightest."""
    random = np.random.default_rng(classes)
    x = np.sort(random.random((NODES, ROWS)))
    y = random.geometric(0.45, x.shape) % classes if classes else random.normal(size=x.shape)
    y = np.take_along_axis(y, np.lexsort((y, (x * 15).astype(int))), axis=1)
    weights = random.choice([0.5, 1, 3], x.shape) if is_weighted else np.ones(x.shape)

    sums = (np.eye(classes)[y] if classes else y[..., None]) * weights[..., None]
    yes, yes_weight = sums.cumsum(axis=1), weights.cumsum(axis=1)
    sides = (yes[:, :-1], yes_weight[:, :-1]), (yes[:, -1:] - yes[:, :-1], yes_weight[:, -1:] - yes_weight[:, :-1])
    purity = sum(np.square(side).sum(axis=2) / weight for side, weight in sides)
    best = purity.max(axis=1) - np.square(yes[:, -1]).sum(axis=1) / yes_weight[:, -1]

    dataset = prepare(pd.DataFrame({"x": x.ravel(), "y": y.ravel()}), Options(target="y"))
    given = weights.ravel() if is_weighted else None
    objective = classes_objective("gini", y.ravel(), classes, given) if classes else numbers_objective(y.ravel(), given)
    binned = Binned(dataset.schema.features, dataset.columns, SIXTEEN_BINS)
    stumps = grow(binned, objective, Stops(max_depth=1), list(np.arange(x.size).reshape(x.shape)))
    assert [stump.questions.worth[0] for stump in stumps] == pytest.approx(best)
