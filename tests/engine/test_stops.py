import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import glasstree
from glasstree.engine.binning import Binned
from glasstree.engine.grower import Stops, grow
from glasstree.engine.objectives import numbers_objective
from glasstree.options import Options
from glasstree.tables import prepare
from glasstree.tree.nodes import Leaf, Split
from tests.engine import oracle
from tests.engine.tuned import regrown
from tests.random_tables import random_table

WHOLE = {"target": "y", "prune": "none", "test_fraction": 0, "min_samples_leaf": 1}


@pytest.fixture(scope="module")
def untied():
    random = np.random.default_rng(1)
    table = random.normal(size=(600, 4)).astype(np.float32).astype(float)
    return pd.DataFrame(table).add_prefix("x").assign(y=np.sin(table @ [2, 1, 0.5, 0]) + random.normal(size=600) / 4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(({"max_leaves": leaves}, {"max_leaf_nodes": leaves}) for leaves in (2, 3, 9, 40)),
        ({"max_leaves": 12, "max_depth": 4}, {"max_leaf_nodes": 12, "max_depth": 4}),
        ({"min_samples_split": 50}, {"min_samples_split": 50}),
        ({"min_samples_leaf": 17}, {"min_samples_leaf": 17}),
    ],
)
def test_stop_rules_give_scikit_learns_tree(paths, untied, ours, theirs):
    inputs = untied.drop(columns="y")
    expected = DecisionTreeRegressor(**theirs).fit(inputs, untied["y"]).predict(inputs)
    for model in regrown(paths, untied, **WHOLE | ours):
        assert model.predict(untied).to_numpy() == pytest.approx(expected)


def test_importances_equal_scikit_learns(untied):
    inputs = untied.drop(columns="y")
    peer = DecisionTreeRegressor(min_samples_leaf=20).fit(inputs, untied["y"])
    model = glasstree.train(untied, **WHOLE | {"min_samples_leaf": 20})
    assert model.importances == pytest.approx(dict(zip(inputs, peer.feature_importances_, strict=True)))


@pytest.mark.parametrize("size", [{"max_depth": 0}, {"max_leaves": 1}])
def test_the_smallest_sizes_give_one_leaf(untied, size):
    assert glasstree.train(untied, **WHOLE, **size).leaves == 1


@pytest.mark.parametrize(("classes", "min_gain"), [(3, 0.06), (0, 0.4)])
def test_min_gain_stops_exactly_the_nodes_whose_contest_falls_short(classes, min_gain):
    model = glasstree.train(random_table(2, 200, classes=classes), min_gain=min_gain, examine=True, **WHOLE)
    best = [contest.candidates[0].gain if contest.candidates else 0 for contest in model.contests]
    assert [isinstance(node, Split) for node in model.tree.nodes] == [gain >= min_gain for gain in best]
    assert model.leaves > 2
    assert any(isinstance(node, Leaf) and best[node.id] for node in model.tree.nodes)


def test_a_gain_that_equals_min_gain_is_enough():
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "y": list("aabb")})
    assert glasstree.train(frame, min_gain=0.5, **WHOLE).leaves == 2


@pytest.mark.parametrize("criterion", ["gini", "entropy", "accuracy", "mse"])
def test_an_impure_node_splits_at_zero_gain(paths, criterion):
    frame = pd.DataFrame({"a": [1.5, 1.5, 2.5, 2.5] * 3, "b": list("uvuv") * 3, "y": [0, 1, 1, 0] * 3})
    for model in regrown(paths, frame, criterion=criterion, **WHOLE):
        assert model.predict(frame).tolist() == frame["y"].tolist()


@pytest.mark.parametrize("stops", [Stops(max_depth=5), Stops(max_leaves=7, min_samples_leaf=3)])
def test_trees_grown_together_equal_trees_grown_alone(paths, stops):
    dataset = prepare(random_table(4, 150, classes=0), Options(target="y"))
    roots = [np.random.default_rng(size).integers(150, size=size) for size in (150, 1, 40, 150)]
    objective = numbers_objective(dataset.outcomes, None)
    for tuning in paths:
        binned = Binned(dataset.schema.features, dataset.columns, tuning)
        for root, together in zip(roots, grow(binned, objective, stops, roots), strict=True):
            [alone] = grow(binned, objective, stops, [root])
            np.testing.assert_array_equal(together.questions.feature, alone.questions.feature)
            np.testing.assert_array_equal(together.questions.threshold, alone.questions.threshold)
            np.testing.assert_array_equal(together.leaves, alone.leaves)


def test_features_drawn_at_random_do_not_depend_on_how_nodes_are_batched(paths):
    dataset = prepare(random_table(4, 300, classes=0), Options(target="y"))
    objective, roots = numbers_objective(dataset.outcomes, None), [np.arange(300), np.arange(90)]
    asked = []
    for tuning in paths:
        binned = Binned(dataset.schema.features, dataset.columns, tuning)
        grown = grow(binned, objective, Stops(max_depth=5), roots, features_per_node=2)
        asked.append([tree.questions.feature.tolist() for tree in grown])
    assert all(each == asked[0] for each in asked)


def test_several_outputs_are_split_as_scikit_learn_splits_them(paths, untied):
    dataset = prepare(untied, Options(target="y"))
    outputs = np.array([untied["y"], np.tanh(untied["x2"] * 3), untied["x3"] > 1])
    inputs = untied.drop(columns="y")
    theirs = DecisionTreeRegressor(max_depth=4, min_samples_leaf=8).fit(inputs, outputs.T).apply(inputs)
    for tuning in paths:
        binned = Binned(dataset.schema.features, dataset.columns, tuning)
        [ours] = grow(binned, numbers_objective(outputs, None), Stops(4, min_samples_leaf=8), [np.arange(600)])
        assert (pd.factorize(ours.leaves)[0] == pd.factorize(theirs)[0]).all()


def test_a_full_tree_leaves_no_rows_mixed_that_could_be_told_apart():
    frame = random_table(8, 3000, classes=4, numeric=6, most_categories=25)
    model = glasstree.train(frame, **WHOLE)
    for node, rows in oracle.rows_at_nodes(model, frame):
        if isinstance(node, Leaf) and max(node.train.counts) < node.train.rows:
            assert len(frame.iloc[rows].drop(columns="y").drop_duplicates()) == 1
    assert model.leaves > 300
