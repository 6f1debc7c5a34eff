"""An imported tree gives scikit-learn's own answers: on real rows, and on and beside every threshold and gap."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import glasstree
from glasstree.packing import build_pack, verify_pack
from glasstree.tree import Range
from glasstree_service import demo
from tests.packing.packs import SIGNER, unzipped
from tests.random_tables import random_table

NUMBERS, WORDS = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
STEPS = {
    "one-hot": lambda: [(OneHotEncoder(handle_unknown="ignore", sparse_output=False), WORDS), ("passthrough", NUMBERS)],
    "imputed and scaled": lambda: [
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), NUMBERS),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first")), WORDS),
    ],
    "ordinal": lambda: [
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), WORDS),
        (MinMaxScaler(), NUMBERS),
    ],
    "rare pooled": lambda: [
        (OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, sparse_output=False), WORDS)
    ],
    "target": lambda: [(TargetEncoder(target_type="continuous"), WORDS), (SimpleImputer(strategy="median"), NUMBERS)],
}


def at_the_edges(model, frame):
    """For each rule, a row of it with one cell moved onto, or next to, an end of a range; or made a gap or new."""
    rows, rule_ids = [], model.rule_ids(frame)
    for rule in model.rules:
        row = frame.iloc[(rule_ids == rule.id).argmax()].to_dict()
        for condition in rule.conditions:
            ends = condition.ends.values() if isinstance(condition, Range) else ()
            near = [np.nextafter(end, way) for end in ends for way in (-np.inf, end, np.inf)]
            cells = [np.nan, *near] if ends else [np.nan, "never seen"] * isinstance(row[condition.feature], str)
            rows += [row | {condition.feature: cell} for cell in cells]
    return pd.DataFrame(rows).astype(
        {name: float if kind.kind in "if" else kind for name, kind in frame.dtypes.items()}
    )


def assert_same(model, source, frame):
    answered = model.rule_ids(frame).notna()
    assert model.predict(frame[answered]).tolist() == source.predict(frame[answered]).tolist()
    if model.classes:
        assert np.array_equal(
            model.predict_proba(frame[answered])[source.classes_], source.predict_proba(frame[answered])
        )
    for at in np.flatnonzero(~answered)[:3]:
        with pytest.raises(ValueError, match=r"unknown categor|NaN"):
            source.predict(frame.iloc[[at]])
    return answered


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("steps", STEPS)
def test_a_pipeline_has_the_same_answers_in_its_original_columns(steps, classes):
    table = random_table(len(steps) + classes, 300, classes=classes, numeric=2)
    frame, y = table.drop(columns="y"), table.y.str[-1].astype(int) if classes else table.y
    tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_leaf_nodes=20, random_state=0)
    source = make_pipeline(make_column_transformer(*STEPS[steps]()), tree).fit(frame, y)
    model = glasstree.from_sklearn(source)
    assert {feature.name for feature in model.tree.used_features} <= set(frame.columns)
    assert assert_same(model, source, frame).all()
    assert_same(model, source, at_the_edges(model, frame))


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e9])
def test_a_bare_tree_is_exact_under_float32s_rounding(tree, scale):
    table = random_table(1, 300, categorical=0)
    frame = table.drop(columns="y") * scale
    source = tree(max_leaf_nodes=25, class_weight="balanced", random_state=0).fit(frame, table.y)
    model = glasstree.from_sklearn(source)
    assert assert_same(model, source, pd.concat([frame, at_the_edges(model, frame)])).all()


def test_a_wide_table_keeps_a_column_that_matters_only_by_its_gaps():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 300))).add_prefix("gene")
    frame.loc[::2, "gene7"], frame.loc[1::2, "gene7"] = np.nan, 0.0
    y = frame.gene7.isna() * 2 + (frame.gene299 > 0.3)
    steps = SimpleImputer(add_indicator=True), StandardScaler()
    source = make_pipeline(*steps, DecisionTreeClassifier(random_state=0)).fit(frame, y)
    model = glasstree.from_sklearn(source)
    assert [feature.name for feature in model.tree.used_features] == ["gene299", "gene7"]
    assert assert_same(model, source, pd.concat([frame, at_the_edges(model, frame)])).all()
    assert model.explain(frame.iloc[0]).prediction == y[0]


def test_an_encoded_column_may_have_been_empty():
    frame = pd.DataFrame({"empty": np.nan, "grade": [1, 2, 3] * 3})
    source = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(frame, frame.grade)
    assert assert_same(glasstree.from_sklearn(source), source, frame).all()


def test_a_column_with_the_targets_name_is_refused():
    frame = pd.DataFrame({"x": [0, 1], "y": [1, 0]})
    with pytest.raises(glasstree.InputError, match="would be one column"):
        glasstree.from_sklearn(DecisionTreeClassifier().fit(frame, ["a", "b"]))


def test_a_real_tree_takes_evidence_and_its_packs_program_equals_the_source():
    births = pd.read_csv(demo.TABLE)
    frame = births.drop(columns="lowbirthweight")
    steps = make_column_transformer(*STEPS["one-hot"]())
    source = make_pipeline(steps, DecisionTreeClassifier(max_depth=4, random_state=0)).fit(frame, births.lowbirthweight)
    model = glasstree.from_sklearn(source, target="lowbirthweight").with_evidence(births)
    assert model.metrics["test"]["accuracy"] == source.score(frame, births.lowbirthweight)
    pack = build_pack(model, SIGNER)
    assert verify_pack(pack, public_key=SIGNER.public_key).fingerprint == model.fingerprint
    exec(unzipped(pack)["rules.py"], module := {})
    assert [module["predict"](row) for row in frame.to_dict("records")] == source.predict(frame).tolist()


def test_a_new_code_has_no_rule_where_its_column_is_also_asked_as_a_number():
    frame = pd.DataFrame({"grade": [1, 2, 3, 4] * 5})
    both = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["grade"]), ("passthrough", ["grade"]))
    source = make_pipeline(both, DecisionTreeClassifier()).fit(frame, np.where(frame.grade > 2, "high", "low"))
    model = glasstree.from_sklearn(source)
    assert assert_same(model, source, frame).all()
    assert model.rule_ids(pd.DataFrame({"grade": [0, 5]})).isna().all()


def test_a_tree_fitted_on_an_array_takes_names():
    source = DecisionTreeRegressor().fit([[1.0, 0], [2.0, 0]], [5.0, 7.0])
    assert (
        glasstree.from_sklearn(source, feature_names=["dose", "age"]).explain({"dose": 1.6, "age": 3}).prediction == 7
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (RandomForestClassifier(2), "RandomForestClassifier is not one decision tree"),
        (make_pipeline(PCA(1), DecisionTreeClassifier()), "step PCA"),
        (make_pipeline(SimpleImputer(missing_values=-1), DecisionTreeClassifier()), "step SimpleImputer"),
        (make_pipeline(StandardScaler(), OneHotEncoder(), DecisionTreeClassifier()), "earlier step"),
    ],
)
def test_what_no_rule_can_state_is_refused_by_name(source, cause):
    with pytest.raises(glasstree.InputError, match=cause):
        glasstree.from_sklearn(source.fit([[0, 1], [1, 0], [2, 2]], [0, 1, 1]))


def test_a_pickle_is_refused_with_lines_that_make_a_model_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(DecisionTreeRegressor().fit([[1.0], [2.0]], [5.0, 7.0]), "tree.pkl")
    with pytest.raises(glasstree.InputError, match="pickle") as refusal:
        glasstree.load("tree.pkl")
    exec(str(refusal.value).split("\n", 1)[1], {})
    assert glasstree.load("model.json").explain({"x0": 2}).prediction == 7
