"""Pooled outcomes against the rows themselves."""

from functools import cache

import numpy as np
import pytest

from glasstree.outcomes import kind_of
from glasstree.outcomes.pools import Pool
from glasstree.outcomes.sample import Sample
from tests.live_years import OPTIONS, population, trained, use_of


@cache
def model_of(task):
    options = {"method": "cart", "max_leaves": 6, "prune": "none", "examine": False}
    return trained(task, population(task, 1500, np.random.default_rng(0)), **options)


def pool_of(tree, sample, times=1):
    bins = kind_of(tree.schema).bins(tree.estimates.scores[sample.nodes, 0], sample.outcomes)
    return Pool.of(sample.nodes, sample.outcomes, bins, np.arange(sample.rows) < 500, np.full(sample.rows, times))


def read_back(tree, pool):
    stored = Pool.from_bytes(pool.to_bytes(), len(pool))
    return stored.sample(np.arange(len(tree.nodes)), are_classes=bool(tree.schema.target.classes))


@pytest.mark.parametrize("digits", [17, 1], ids=["unrounded", "with ties"])
@pytest.mark.parametrize("task", OPTIONS)
def test_figures_are_within_a_twentieth_of_their_own_intervals(task, digits):
    model = model_of(task)
    tree, kind = model.tree, kind_of(model.tree.schema)
    rows = use_of(model, population(task, 20_000, np.random.default_rng(1)).round({"y": digits})).everyone.sample
    pooled = read_back(tree, Pool.total([pool_of(tree, rows)]))
    assert len(pooled.nodes) < 4000
    ours, theirs = (kind.performance(tree, each).metrics for each in (pooled, rows))
    assert ours.keys() == theirs.keys()
    for name, metric in theirs.items():
        found, within = ours[name], (metric.high - metric.low) / 20 if metric.low is not None else 1e-12
        for part in ("value", "constant", "low", "high"):
            assert getattr(found, part) == pytest.approx(getattr(metric, part), abs=within), (name, part)
    ours, theirs = (kind.tally_of(tree.questions, each) for each in (pooled, rows))
    assert ours.rows.tolist() == theirs.rows.tolist()
    assert ours.observed == pytest.approx(theirs.observed, rel=1e-3 if task == "survival" else 1e-6)
    if task == "survival":
        assert (ours.cases.tolist(), ours.clear.tolist()) == (theirs.cases.tolist(), theirs.clear.tolist())


@pytest.mark.parametrize("value", [0.0, 3.0, 2.3, -41.07, 12_500.5])
def test_one_outcome_under_several_rules_comes_back_as_it_was(value):
    tree = model_of("regression").tree
    leaves = np.flatnonzero(tree.is_leaf).repeat(9_000)
    pooled = read_back(tree, Pool.total([pool_of(tree, Sample(leaves, np.full(len(leaves), value)))]))
    assert set(pooled.outcomes.tolist()) == {value}


@pytest.mark.parametrize("task", OPTIONS)
def test_rows_that_are_taken_away_leave_no_trace(task):
    model, random = model_of(task), np.random.default_rng(2)
    kept, gone = (use_of(model, population(task, 2000, random)).everyone.sample for _ in range(2))
    both = Pool.total([pool_of(model.tree, gone), pool_of(model.tree, kept)])
    left = Pool.total([both, pool_of(model.tree, gone, -1)])
    assert left.to_bytes() == Pool.total([pool_of(model.tree, kept)]).to_bytes()
