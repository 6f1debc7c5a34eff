"""The library's face: predictions, rules and paths are one thing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glasstree
from glasstree.tables import parse_row
from glasstree.tree.conditions import Range
from tests.engine import oracle
from tests.random_tables import random_table
from tests.samples import DATA


def awkward_rows(model, frame, seed):
    """Rows whose values are on and next to thresholds, missing, or new."""
    random = np.random.default_rng(seed)
    columns = {}
    for feature in model.tree.schema.features:
        if feature.kind == "numeric":
            asked = [c for rule in model.rules for c in rule.conditions if c.feature == feature.name]
            ends = [c.at_most for c in asked if isinstance(c, Range) and c.at_most is not None] or [0.0]
            pool = [*ends, *np.nextafter(ends, np.inf), *np.nextafter(ends, -np.inf), 1e9, np.nan]
        else:
            pool = [*feature.categories * 2, "new", None]
        columns[feature.name] = [pool[at] for at in random.integers(len(pool), size=40)]
    return pd.concat([pd.DataFrame(columns), frame.drop(columns="y").head(10)], ignore_index=True)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]), st.sampled_from(["refuse", "majority"]), st.integers(1, 9))
def test_prediction_path_and_the_one_matching_rule_agree(seed, classes, unknown, depth):
    frame = random_table(seed, 90, classes=classes)
    model = glasstree.train(frame, "y", unknown=unknown, max_depth=depth)
    rows = awkward_rows(model, frame, seed)
    for inputs, prediction, rule_id in zip(
        rows.to_dict("records"), model.predict(rows), model.rule_ids(rows), strict=True
    ):
        row = parse_row(model.tree.schema, inputs)
        matching = [rule for rule in model.rules if all(c.holds(row[c.feature]) for c in rule.conditions)]
        if not matching:
            assert unknown == "refuse"
            assert pd.isna(prediction)
            assert pd.isna(rule_id)
            with pytest.raises(glasstree.NoRuleError):
                model.explain(inputs)
            continue
        [rule] = matching
        explanation = model.explain(inputs)
        assert (rule.id, rule.leaf.prediction) == (rule_id, prediction) == (explanation.rule.id, explanation.prediction)
        assert all(step.condition.holds(row[step.feature]) for step in explanation.path)


@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), (False, True), (0.5, 2.5)])
def test_predictions_keep_the_type_of_the_classes_and_the_index(classes):
    frame = pd.DataFrame({"c": list("aabb"), "y": np.repeat(classes, 2)}, index=[7, 3, 5, 1])
    model = glasstree.train(frame, "y")
    pd.testing.assert_series_equal(model.predict(frame), frame["y"])
    unseen = pd.DataFrame({"c": ["b", "z"]})
    assert model.predict(unseen).dropna().to_dict() == {0: classes[1]}
    np.testing.assert_array_equal(model.predict_proba(unseen), [[0, 1], [np.nan, np.nan]])
    assert model.predict(frame.head(0)).empty


def test_many_rows_are_routed_as_few_are():
    frame = random_table(3, 2000, classes=3)
    model = glasstree.train(frame, "y", prune="none")
    assert model.depth > 9
    assert model.rule_ids(pd.concat([frame] * 40)).tolist() == model.rule_ids(frame).tolist() * 40


@pytest.mark.parametrize("feature", ["x0", "x1", "x2", "c0"])
@pytest.mark.parametrize("node", [0, 1])
def test_every_cut_of_a_feature_has_the_gain_that_brute_force_gives(feature, node):
    frame = random_table(11, 80, classes=3)
    model = glasstree.train(frame, "y", max_depth=2, min_samples_leaf=2)
    rows = {at.id: rows for at, rows in oracle.rows_at_nodes(model, frame)}[node]
    column, here = frame[feature].to_numpy()[rows], (pd.factorize(frame["y"])[0][rows], np.ones(len(rows)), "gini")
    candidates = model.cuts(frame, node, feature.upper()).candidates

    sides = [oracle.meets(entry.yes.condition, column) for entry in candidates]
    assert [entry.gain for entry in candidates] == pytest.approx([oracle.gain(side, *here) for side in sides])
    allowed = [side for side in oracle.every_split(column, feature != "c0") if 2 <= side.sum() <= len(side) - 2]
    assert sorted(tuple(side ^ side[0]) for side in sides) == sorted({tuple(side ^ side[0]) for side in allowed})


def test_slices_of_the_cuts_add_up_to_all_of_them():
    frame = random_table(11, 80, classes=0)
    model = glasstree.train(frame, "y", max_depth=1)
    whole = model.cuts(frame, 0, "x0").candidates
    pages = [model.cuts(frame, 0, "x0", slice(start, start + 7)).candidates for start in range(0, 210, 7)]
    assert len(whole) > 7
    assert [cut.yes for page in pages for cut in page] == [cut.yes for cut in whole]


def test_cuts_refuses_what_it_cannot_answer():
    frame = random_table(1, 60)
    model = glasstree.train(frame, "y", max_depth=1)
    for table, node, feature, message in [
        (frame, 3, "x0", "no node 3"),
        (frame, 0, "y", "not one of the model's features"),
        (frame.head(50), 0, "x0", "not the table"),
        (frame.assign(y=frame.y[::-1].to_numpy()), 0, "x0", "not the table"),
    ]:
        with pytest.raises(glasstree.InputError, match=message):
            model.cuts(table, node, feature)


def test_a_saved_model_loads_whole(tmp_path):
    frame = glasstree.read_table(DATA / "exam_train.csv")
    model = glasstree.train(frame, target="result", max_depth=2, examine=True)
    model.save(tmp_path / "exam.json")
    loaded = glasstree.load(tmp_path / "exam.json")
    assert (loaded.fingerprint, loaded.contests, repr(loaded)) == (model.fingerprint, model.contests, repr(model))
    assert loaded.explain(frame.head(1)).text == model.explain(frame.iloc[0]).text
    assert [path.name for path in tmp_path.iterdir()] == ["exam.json"]


def test_a_file_that_is_written_again_stays_private(tmp_path):
    frame = random_table(1, 60)
    (path := tmp_path / "answers.csv").touch(0o600)
    glasstree.train(frame, "y", max_depth=1).write_batch(frame, path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.filterwarnings("error::glasstree.GuessWarning")
@pytest.mark.parametrize("method", ["predict", "predict_proba", "rule_ids"])
def test_a_bare_answer_that_is_a_guess_comes_with_a_warning(method):
    frame = pd.DataFrame({"age": [1] * 6 + [9] * 6, "ward": list("aaaabbaabbcc"), "y": list("AAAABBCCCCCC")})
    model = glasstree.train(frame, "y", max_depth=2)
    getattr(model, method)(frame)
    # No young patient was on ward c. The rows are enough for several chunks, and the last has no rule.
    later = pd.DataFrame({"age": [9] * 40_000 + [1, 1], "ward": ["c"] * 40_001 + ["d"]})
    with pytest.warns(glasstree.GuessWarning, match='1 of 40,002 rows the answer is a guess.*"ward"') as caught:
        getattr(model, method)(later)
    assert caught[0].filename == __file__
    assert np.flatnonzero(model.guessed(later)).tolist() == [40_000]
    assert model.explain(later.iloc[40_000]).text.startswith("This answer is a guess.")


def test_a_batch_may_be_written_over_its_own_input(tmp_path):
    frame = random_table(1, 60)
    model = glasstree.train(frame, "y", max_depth=2)
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    assert model.write_batch(path, path).rows == 60
    assert pd.read_csv(path)["prediction"].tolist() == model.predict(frame).tolist()
