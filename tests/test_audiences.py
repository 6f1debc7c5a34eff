"""The external view gives the model's own answers, and nothing in it depends on a fact about under 5 rows."""

import csv
import io
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import glasstree
from glasstree.drawing import regions_plot
from glasstree.explaining.batches import Batch
from glasstree.exporting import FORMATS, model_file
from glasstree.exporting.vectors import make_vectors
from glasstree.tree.schema import Usual
from tests.exporting.awkward import awkward_model, trained_on
from tests.ops.released.write import RELEASED

RULES = [name for name, format in FORMATS.items() if format.is_shareable and "path" not in format.settings]


def with_rare_categories(seed):
    """Half of the categories are rare, or on odd seeds nothing was counted."""
    model = awkward_model(seed)
    usual = {name: Usual(categories=each.categories[::2]) for name, each in model.tree.usual.items()}
    return glasstree.Model.of(replace(model, tree=replace(model.tree, usual=None if seed % 2 else usual)))


def wards(rare="Zebulon", rare_result="well", **options):
    lines = ["east,ill"] * 12 + ["west,well"] * 20 + [f"{rare},{rare_result}"]
    return trained_on("\n".join(["ward,y", *lines]), max_depth=1, **options)


@pytest.mark.parametrize("seed", range(40))
def test_the_view_answers_as_the_model_does(seed):
    model = with_rare_categories(seed)
    view = model.seen_by("external")
    assert view.fingerprint == model.fingerprint
    assert view.seen_by("internal") is view
    for vector in make_vectors(model.tree)[:40]:
        if vector.rule is None:
            with pytest.raises(glasstree.NoRuleError):
                view.explain(vector.inputs)
            continue
        shown, whole = view.explain(vector.inputs), model.explain(vector.inputs)
        assert (shown.rule.id, shown.prediction) == (vector.rule, vector.prediction)
        assert shown.probabilities == (whole.probabilities if whole.rule.leaf.train.rows >= 5 else None)
        assert shown.text in str(shown)
        json.dumps(shown.to_json(), allow_nan=False)
        for other in shown.counterfactuals:
            assert model.explain(vector.inputs | other.changes).rule.id == other.rule_id
        if shares := shown.contributions:
            total = shown.prediction if shares.of is None else shown.probabilities[shares.of]
            scale = np.abs(model.tree.estimates.scores).max() + 1
            assert shares.baseline + sum(shares.features.values()) == pytest.approx(total, abs=1e-9 * scale)


@pytest.mark.parametrize("seed", range(12))
def test_usual_values_are_those_that_five_training_rows_support(seed):
    random = np.random.default_rng(seed)
    rows = [40, 300, 9000][seed % 3]
    numbers = np.where(random.random(rows) < 0.1, np.nan, random.lognormal(3, 1, rows) - 20 * (seed % 2))
    frame = pd.DataFrame({"x": numbers, "c": np.minimum(random.zipf(2, rows), 60), "y": random.random(rows) < 0.5})
    usual = glasstree.train(frame, "y", categorical="c", max_depth=1, test_fraction=0).tree.usual
    counts = frame.c.value_counts()
    assert set(usual["c"].categories) == set(counts.index[counts >= 5])
    (low, high), ordered = usual["x"].range, np.sort(frame.x.dropna())
    assert ordered[4] <= low <= ordered[4] + abs(ordered[4]) / 10
    assert ordered[-5] >= high >= ordered[-5] - abs(ordered[-5]) / 10


def test_held_back_rows_do_not_make_a_category_common():
    frame = pd.DataFrame({"c": np.repeat(np.arange(40), 5), "y": np.arange(200) % 2})
    common = glasstree.train(frame, "y", categorical="c", max_depth=0, test_fraction=0.2).tree.usual["c"].categories
    assert 0 < len(common) <= 32  # 40 rows are held back, from at least 8 categories


def test_a_rare_category_is_named_only_to_the_caller_who_gave_it():
    view = wards().seen_by("external")
    assert "Zebulon" not in json.dumps(view.explain({"ward": "west"}).to_json()) + repr(view) + repr(view.tree.schema)
    with pytest.raises(glasstree.NoRuleError, match=r"It may be east, west or an unlisted value\.$"):
        view.explain({"ward": "Zebulo"})
    own = view.explain({"ward": "ZEBULON"})
    assert own.to_json()["path"][0]["value"] == "ZEBULON"
    assert 'ward is "ZEBULON" (grouped with west)' in own.text
    cells = ["ZEBULON", "west", "zebulon"]
    lines = csv.DictReader(io.StringIO(b"".join(Batch(view.explainer, [pd.DataFrame({"ward": cells})])).decode()))
    assert [line["explanation"] for line in lines] == [view.explain({"ward": cell}).text for cell in cells]


@pytest.mark.parametrize("format", RULES)
def test_rules_that_must_name_a_rare_category_are_refused(format):
    for model in (wards(), wards(rare_result="ill", unknown="majority")):
        with pytest.raises(
            glasstree.InputError, match=r'categories of "ward" that fewer than 5.*Join those'
        ) as refusal:
            model.export(format, audience="external")
        assert "Zebulon" not in str(refusal.value)


def test_a_rare_category_that_goes_where_new_ones_do_is_left_out_of_an_export():
    model = wards(unknown="majority")
    assert "zebulon" not in "".join(str(model.export(format, audience="external")) for format in RULES).lower()
    module = {}
    exec(model.export("py", audience="external"), module)
    assert [module["predict"]({"ward": ward}) for ward in ("Zebulon", "east", "west")] == ["well", "ill", "well"]


def test_nothing_shown_tells_what_the_rows_of_a_small_leaf_were():
    def shown(small_leaf):
        lines = ["1,A"] * 9 + ["1,B"] * 2 + ["5,A"] * 3 + ["5,B"] * 9 + [f"9,{each}" for each in small_leaf]
        view = trained_on("\n".join(["x,y", *lines]), prune="none", positive="B").seen_by("external")
        assert view.leaves == 3
        answers = [view.explain({"x": x}).to_json() for x in (1, 5, 9)]
        for answer in answers:
            del answer["evidence"]["margins"]
        assert answers[2]["probabilities"] is answers[2]["rule"]["rows"] is answers[2]["evidence"]["train"] is None
        assert view.predict_proba(pd.DataFrame({"x": [9]})).isna().all(axis=None)
        return answers, view.metrics, view.warnings, view.table

    assert shown("A") == shown("AAAB") == shown("AAB")


def test_test_rows_cannot_be_had_by_subtraction():
    random, withheld = np.random.default_rng(0), 0
    for seed in range(8):
        frame = pd.DataFrame({"x": random.random(150), "y": random.random(150)})
        view = glasstree.train(frame, "y", max_leaves=3, seed=seed, test_fraction=0.2).seen_by("external")
        shown = [rule.leaf.test.rows for rule in view.rules]
        rest = view.metrics["test"]["rows"] - sum(shown)
        assert all(rows == 0 or rows >= 5 for rows in (*shown, rest))
        withheld += rest
    assert withheld


@pytest.mark.parametrize("rows", [30, 60, 99])
def test_a_default_regression_keeps_no_patient_apart(rows):
    frame = pd.DataFrame({"age": np.arange(rows), "bill": np.arange(rows) ** 4.0})
    model = glasstree.train(frame, "bill")
    assert model.leaves > 1
    assert min(rule.leaf.train.rows for rule in model.rules) >= 5


def test_a_model_of_the_first_release_shows_only_what_its_tree_proves_common():
    model = wards(rare_result="ill")
    old = json.loads(model.export("model")) | {"version": 1}
    del old["usual"]
    view = glasstree.Model.of(model_file.loads(json.dumps(old))).seen_by("external")
    assert view.tree.schema["ward"].listed == ("west",)
    with pytest.raises(glasstree.InputError, match=r"0\.1\.0 trained this model.*Train it again"):
        view.export("txt")
    births = glasstree.load(RELEASED / "0.1.0" / "model.json")
    assert births.fingerprint in births.export("txt", audience="external")


def test_usual_values_survive_the_model_file_and_are_checked():
    model = wards()
    assert model_file.loads(model.export("model")).tree.usual == {"ward": Usual(categories=("east", "west"))}
    for usual in ({}, {"ward": {"categories": ["north"]}}, {"ward": {"range": [1.0, 2.0]}}):
        with pytest.raises(glasstree.InputError, match="usual"):
            model_file.loads(json.dumps(json.loads(model.export("model")) | {"usual": usual}))


@pytest.mark.parametrize("task", ["regression", "count"])
def test_no_copy_for_outsiders_predicts_one_patients_own_number(task):
    frame = pd.DataFrame({"age": range(12), "bill": [10] * 6 + [20] * 5 + [86421]})
    model = glasstree.train(frame, "bill", task=task)
    copies = [partial(model.export, format) for format in (*RULES, "dot", "png")]
    for copy in (*copies, model.diagram, partial(regions_plot, model.tree)):
        with pytest.raises(glasstree.InputError, match=r"In 1 rule, such as rule 3, .*`min_samples_leaf`") as refusal:
            copy(audience="external")
        assert "86" not in str(refusal.value)
    for cured in (
        glasstree.train(frame, "bill", task=task, min_samples_leaf=5),
        model.edit(frame, [{"node": model.rules[2].leaf.id, "predict": 30.0}]),
    ):
        assert cured.fingerprint in cured.export("txt", audience="external")


def test_a_small_leaf_of_another_tool_is_treated_as_our_own():
    ages = pd.DataFrame({"age": [20] * 9 + [80] * 3})
    bills = glasstree.from_sklearn(DecisionTreeRegressor().fit(ages, [10.0] * 9 + [86421.0] * 3))
    moved = bills.edit(None, [{"node": 1, "feature": "age", "at_most": 9, "then": 1.0, "else": 2.0}])
    for model, rule in ((bills, 2), (glasstree.Model.from_bytes(moved.export("model").encode()), 3)):
        with pytest.raises(glasstree.InputError, match=f"such as rule {rule}"):
            model.export("sql", audience="external")
    assert moved.edit(None, [{"node": 4, "predict": 50.0}]).export("sql", audience="external")
    frame = ages.assign(y=["well"] * 10 + ["ill"] * 2)
    model = glasstree.from_sklearn(DecisionTreeClassifier().fit(ages, frame.y))
    for view in (model.seen_by("external"), model.with_evidence(pd.concat([frame] * 2)).seen_by("external")):
        old, young = view.explain({"age": 80}), view.explain({"age": 20})
        assert (old.prediction, old.probabilities, old.contributions) == ("ill", None, None)
        assert young.probabilities == {"ill": 0, "well": 1}


@pytest.mark.parametrize("new_values", ["error", "ignore"])
@pytest.mark.parametrize("through_pmml", [False, True])
def test_an_imported_category_is_named_only_once_it_is_known_to_be_common(new_values, through_pmml):
    ward = ["east"] * 20 + ["west"] * 20 + ["north"] * 5 + ["Zebulon"]
    frame = pd.DataFrame({"ward": ward, "y": ["ill"] * 20 + ["well"] * 26})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown=new_values), ["ward"]))
    model = glasstree.from_sklearn(make_pipeline(encoder, DecisionTreeClassifier()).fit(frame[["ward"]], frame.y))
    if through_pmml:
        model = glasstree.Model.from_bytes(model.export("pmml").encode())
    attached = model.with_evidence(pd.concat([frame, frame[:1].assign(ward="new")]))
    reopened = glasstree.Model.from_bytes(attached.export("model").encode())
    # scikit-learn counts the 20 rows that east alone sends one way. Our own PMML of it has no counts.
    for each, named in ((model, ("east",) * (not through_pmml)), (reopened, ("east", "north", "west"))):
        view = each.seen_by("external")
        assert view.tree.schema["ward"].listed == named
        assert view.predict(frame).equals(model.predict(frame))
        assert "Zebulon" not in repr(view) + str(view.explain({"ward": "west"})) + view.export("dot")
    if new_values == "ignore":
        assert "Zebulon" not in "".join(str(reopened.export(format, audience="external")) for format in RULES)
    else:
        with pytest.raises(glasstree.InputError, match=r"source does not count them\. Attach a labelled table"):
            model.export("txt", audience="external")


def test_a_rare_class_that_no_rule_predicts_is_in_no_copy():
    lines = ["1,flu"] * 9 + ["5,cold"] * 9 + ["5,Rabies"]
    model = trained_on("\n".join(["x,y", *lines]), value_labels={"y": {"Rabies": "Rabies, confirmed"}})
    assert "Rabies" in model.export("json")
    copies = [model.export(format, audience="external") for format in (*RULES, "dot") if format != "xlsx"]
    assert "Rabies" not in "".join(copies) + regions_plot(model.tree, audience="external").svg
    assert all(model.fingerprint[:8] in copy for copy in copies)


def test_one_patients_many_visits_do_not_count_as_many_patients():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"patient": range(40), "age": random.integers(20, 80, 40), "note": ["none", "seen"] * 20})
    people.loc[0, ["age", "note"]] = 103, "Quillfeather"
    visits = people.loc[people.index.repeat(6)].assign(bill=lambda rows: np.where(rows.age > 100, 86421.0, rows.age))
    model = glasstree.train(visits, "bill", group="patient", max_depth=1, min_samples_leaf=5, test_fraction=0)
    model = glasstree.Model.from_bytes(model.export("model").encode())
    assert model.rules[1].leaf.train.rows == 6
    assert model.tree.usual["note"].categories == ("none", "seen")
    assert model.tree.usual["age"].range == (people.age.nsmallest(5).max(), people.age.nlargest(5).min())
    assert model.seen_by("external").explain({"age": 103, "note": "none"}).rule.leaf.rows == 0
    with pytest.raises(glasstree.InputError, match="such as rule 2"):
        model.export("txt", audience="external")

    by_site = glasstree.train(visits.assign(site=visits.patient % 3), "bill", features="age", group="site", max_depth=1)
    assert by_site.seen_by("external").rules[0].leaf.rows == by_site.rules[0].leaf.rows > 0


def test_a_rare_way_for_follow_up_to_end_is_not_named():
    lines = [f"{at % 2},{10 + at},{('relapse', 'censored', 'died')[at % 3]}" for at in range(60)]
    model = trained_on("\n".join(["x,y,end", *lines, "0,5,Murdered"]), event="end", event_value="relapse", max_depth=1)
    view = model.seen_by("external")
    assert "Murdered" in model.explain({"x": 0}).text
    assert "had a competing event instead" in view.explain({"x": 0}).text
    assert "Murdered" not in repr(view) + json.dumps(view.explain({"x": 0}).to_json()) + str(view.warnings)
