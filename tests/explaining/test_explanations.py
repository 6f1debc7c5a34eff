import json
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from operator import ge, gt, le, lt

import pytest

from glasstree.errors import InputError, NoRuleError
from glasstree.explaining import Explainer
from glasstree.explaining.margins import small_error
from glasstree.tree.schema import Unseen
from tests.explaining.trees import exam_model, kinds_of_value, leaves_of, model_of, small_model, some_rows
from tests.exporting.awkward import awkward_model
from tests.samples import ROOT

PRESSURE = {"sbp": [100, 120] * 15 + [160, 180] * 10, "y": ["well"] * 30 + ["ill"] * 20}
HABIT = {"habit": ["never"] * 30 + ["smoker"] * 20, "y": PRESSURE["y"]}


def codes(explanation):
    return {(warning.code, warning.feature) for warning in explanation.warnings}


def test_the_paragraph_gives_the_values_and_the_rate_against_the_overall_rate():
    assert (
        exam_model()
        .explain({"hours": 2, "sleep": 6})
        .text.startswith(
            "Predicted: fail. Here, hours is 2, which is at most 3.21, and sleep is 6, which is at most 7.91. "
            "Of the 15 training rows like this, 14 were fail (93%), against 34% overall."
        )
    )


def test_labels_and_units_are_used_throughout():
    model = model_of(PRESSURE, labels={"sbp": "systolic blood pressure"}, units={"sbp": "mmHg"})
    explanation = model.explain({"sbp": 152})
    assert explanation.path[0].text == "systolic blood pressure is 152 mmHg, which is over 140"
    assert "sbp" not in str(explanation)
    assert explanation.warnings == ()


@pytest.mark.parametrize("seed", range(60))
def test_the_path_the_rule_and_the_prediction_agree_and_the_json_is_plain(seed):
    tree = (awkward_model(seed) if seed % 2 else small_model(seed)).tree
    explainer, rows = Explainer(tree), some_rows(tree, 12, seed)
    for row, leaf in zip(rows, leaves_of(tree, rows), strict=True):
        matching = [rule for rule in tree.rules if all(each.holds(row[each.feature]) for each in rule.conditions)]
        if not matching:
            with pytest.raises(NoRuleError, match=f"no branch for that at node {leaf.id}"):
                explainer.explain(row)
            continue
        explanation = explainer.explain(row)
        assert matching == [explanation.rule]
        assert (explanation.nodes[-1], explanation.prediction) == (leaf.id, leaf.prediction)
        for step, following in zip(explanation.path, explanation.nodes[1:], strict=True):
            assert tree.nodes[step.node].branch_for(row[step.feature]).child == following
        assert json.loads(json.dumps(explanation.to_json(), allow_nan=False)) == explanation.to_json()
        assert "\n" not in explanation.text
        for value, side, end in re.findall(
            r"is (?:about )?([-\d.e]+), which is (over|at least|below|at most) (-?[\d.e-]*\d)", explanation.text
        ):
            assert {"over": gt, "at least": ge, "below": lt, "at most": le}[side](float(value), float(end))


@pytest.mark.parametrize("value", [1.7976931348623157e308, -1.7976931348623157e308, 5e-324])
def test_extreme_values_give_plain_json(value):
    for x in ([1e-300, 2e-300, 8e-300, 9e-300], [-9e149, -8e149, -2e149, -1e149]):
        explanation = model_of({"x": x, "y": list("AABB")}).explain({"x": value})
        assert json.loads(json.dumps(explanation.to_json(), allow_nan=False))["counterfactuals"]


def test_a_misspelt_category_is_refused_with_the_nearest_spelling():
    with pytest.raises(NoRuleError, match=r'column "habit" is "smokr".*Did you mean "smoker"\?') as refusal:
        model_of(HABIT).explain({"habit": "smokr"})
    assert refusal.value.column == "habit"
    with pytest.raises(NoRuleError, match="It may be never or smoker"):
        model_of(HABIT).explain({"habit": "12"})


def test_a_gap_where_training_had_none_differs_from_a_column_left_out():
    with pytest.raises(NoRuleError, match='column "sbp" is missing, and it never was in training'):
        model_of(PRESSURE).explain({"sbp": None})
    with pytest.raises(InputError, match='needs column "sbp"') as refusal:
        model_of(PRESSURE).explain({})
    assert not isinstance(refusal.value, NoRuleError)


@pytest.mark.parametrize(
    ("columns", "row"), [(HABIT, {"habit": "smokr"}), (HABIT, {"habit": None}), (PRESSURE, {"sbp": None})]
)
def test_under_majority_an_unseen_value_takes_the_larger_side_and_is_flagged(columns, row):
    explanation = model_of(columns, unknown="majority").explain(row)
    assert explanation.prediction == "well"
    assert ("unseen_value", *row) in codes(explanation)
    assert "larger side" in explanation.text
    assert explanation.path[0].untrodden
    assert explanation.to_json()["path"][0]["value"] == next(iter(row.values()))


def test_an_unseen_category_off_the_path_is_remarked_on():
    explanation = exam_model().explain({"hours": 2, "sleep": 6, "tutor": "sometimes"})
    assert ("unseen_value", "tutor") in codes(explanation)


def test_a_gap_that_decided_a_step_is_flagged():
    explanation = model_of({"x": [1, None, 7, 8, 9], "y": list("AABBB")}).explain({"x": None})
    assert codes(explanation) == {("missing_value", "x"), ("thin_leaf", None)}
    assert "x is missing" in explanation.text
    assert not explanation.path[0].untrodden


@pytest.mark.parametrize("value", [None, "r"])
def test_a_step_that_no_training_row_took_is_flagged(value):
    columns = {"a": [1] * 6 + [9] * 3, "c": ["p", "p", "q", "q", "r", None, "p", "p", "q"], "y": list("AAAAAABBC")}
    explanation = model_of(columns).explain({"a": 9, "c": value})
    assert [step.untrodden for step in explanation.path] == [False, True]
    assert ("untrodden_step", "c") in codes(explanation)
    assert "No training row with c" in explanation.text


@pytest.mark.parametrize(("value", "side"), [(99, "below"), (100, None), (180, None), (1520, "above")])
def test_a_value_outside_the_training_range_is_flagged(value, side):
    explanation = model_of(PRESSURE).explain({"sbp": value})
    assert codes(explanation) == ({("out_of_range", "sbp")} if side else set())
    assert explanation.text.endswith(f"At {value}, sbp is {side} the training range of 100 to 180.") == bool(side)


@pytest.mark.parametrize("seed", range(30))
def test_a_value_is_borderline_exactly_when_a_small_error_changes_the_class(seed):
    tree = small_model(seed, classes=2).tree
    explainer = Explainer(tree)
    for row in some_rows(tree, 15, seed):
        explanation = explainer.explain(row)
        for margin in explanation.evidence.margins:
            feature, value = tree.schema[margin.feature], row[margin.feature]
            error = small_error(feature)
            cuts = [cut for cut in kinds_of_value(tree, feature) if cut is not None][:-1]
            nearby = [cut for cut in cuts if 0 <= value - cut <= error * 1.000001]
            nearby += [math.nextafter(cut, math.inf) for cut in cuts if 0 <= cut - value < error * 0.999999]
            if feature.decimals == 0 and value % 1 == 0:
                nearby = [value + step for step in range(-int(error), int(error) + 1)]
            reached = leaves_of(tree, [row | {feature.name: other} for other in [value, *nearby]])
            assert margin.borderline == any(leaf.prediction != explanation.prediction for leaf in reached)
            assert margin.borderline == (("near_threshold", feature.name) in codes(explanation))
            assert margin.distance == pytest.approx(abs(value - margin.threshold))


def near_threshold(model, **row):
    return [warning.text for warning in model.explain(row).warnings if warning.code == "near_threshold"]


def test_a_whole_number_errs_by_whole_numbers_from_either_side():
    weeks = model_of({"weeks": list(range(25, 45)), "y": ["low"] * 12 + ["well"] * 8})
    assert [near_threshold(weeks, weeks=value) for value in (35, 36, 37, 38)] == [
        [],
        ["At 36, weeks is close to a threshold: if it were 37, the model would predict well."],
        ["At 37, weeks is close to a threshold: if it were 36, the model would predict low."],
        [],
    ]
    births = model_of({"births": [0, 1, 2, 3] * 5, "y": ["low", "low", "well", "well"] * 5})
    assert [near_threshold(births, births=value) for value in (1, 2)] == [[], []]
    assert "just over 1" in near_threshold(births, births=0.99)[0]


def test_many_rows_of_a_few_patients_are_thin_evidence():
    visits = {
        "patient": [f"p{row // 30}" for row in range(90)] + [f"q{row}" for row in range(90)],
        "x": [1] * 90 + [9] * 90,
        "y": ["ill"] * 90 + ["well"] * 90,
    }
    model = model_of(visits, group="patient", min_samples_leaf=5)
    few, many = (model.explain({"x": x}) for x in (1, 9))
    assert (few.evidence.thin, many.evidence.thin) == (True, False)
    assert few.text.endswith("Its 90 rows count as only about 3 independent ones, so this figure is uncertain.")
    assert model.export("txt").count("Few rows.") == 1


def test_evidence_gives_both_samples_with_intervals():
    from scipy.stats import binomtest

    model = model_of({"x": [1] * 50 + [9] * 50, "y": list("A" * 45 + "B" * 40 + "A" * 15)}, test_fraction=0.3)
    explanation = model.explain({"x": 9})
    evidence, leaf = explanation.to_json()["evidence"], explanation.rule.leaf
    for sample, tally in ((evidence["train"], leaf.train), (evidence["test"], leaf.test)):
        assert (sample["count"], sample["rows"]) == (tally.counts[1], tally.rows)
        expected = binomtest(sample["count"], sample["rows"]).proportion_ci(method="wilson")
        assert (sample["low"], sample["high"]) == pytest.approx(tuple(expected))
    assert evidence["train"]["rows"] + evidence["test"]["rows"] == 50
    assert not evidence["thin"]


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"class_weight": "balanced"}, "the cut-off of about 17% that the class weights set"),
        ({"positive": "B", "cutoff": 0.2}, "the 20% cut-off"),
    ],
)
def test_a_class_that_is_not_the_commonest_is_accounted_for(options, sentence):
    text = model_of({"x": [1, 1, 1, 1, 2, 2], "y": list("AAABAA")}, **options).explain({"x": 1}).text
    assert text.startswith(f'Flagged: the risk of "B" is 25%, which is over {sentence}.')
    assert "1 was B (25%), against 17% overall." in text


def test_weighted_rates_are_not_passed_off_as_counts():
    model = model_of({"x": [1, 1, 2, 2], "w": [3, 1, 1, 1], "y": list("BAAA")}, weight="w")
    assert "Of the 2 training rows like this, 1 was B (75% by weight)" in model.explain({"x": 1}).text


def test_a_tree_of_one_leaf():
    explanation = model_of({"x": [1, 1, 1], "y": list("AAB")}).explain({})
    assert (explanation.prediction, explanation.path, explanation.counterfactuals) == ("A", (), ())
    assert "asks no questions" in str(explanation)
    assert explanation.contributions.baseline == pytest.approx(1 / 3)


def test_threads_share_an_explainer_and_it_keeps_no_value():
    tree = small_model(4, classes=3).tree
    rows = some_rows(tree, 150)
    expected = [Explainer(tree).explain(row).to_json() for row in rows[:30]]
    shared = Explainer(tree)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: shared.explain(row).to_json(), rows))[:30] == expected

    explainer = Explainer(model_of(PRESSURE | HABIT, unknown="majority").tree)
    explainer.explain({"sbp": 151.2345, "habit": Unseen("telltale")})
    kept = pickle.dumps(explainer, protocol=0)
    assert b"151.2" not in kept
    assert b"telltale" not in kept


def test_changing_a_document_does_not_change_the_next():
    model = exam_model()
    first = model.explain({"hours": 2, "sleep": 6}).to_json()
    expected = json.dumps(first)
    first["rule"]["conditions"].clear()
    first["reason"]["conditions"].clear()
    first["evidence"]["train"].clear()
    assert json.dumps(model.explain({"hours": 2, "sleep": 6}).to_json()) == expected


def test_a_terminal_gets_wrapped_lines_and_a_notebook_gets_markup_as_text(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    model = model_of({"<b>x": [1, 2, 8, 9], "y": ["<script>"] * 2 + ["A&E"] * 2})
    for shown in (model, model.explain({"<b>x": 1})):
        assert max(map(len, repr(shown).split("\n"))) <= 80
        assert "Rule 1" in repr(shown)
        assert "&lt;script&gt;" in shown._repr_html_()
        assert not re.search("<script|<b>x", shown._repr_html_())


def test_the_manual_shows_real_output_and_names_every_warning():
    manual = (ROOT / "docs" / "explanations.md").read_text()
    assert str(exam_model().explain({"hours": 3.1, "sleep": 6})) in manual
    assert exam_model().export("tree").split("\n\n")[1] in manual
    source = "".join(path.read_text() for path in (ROOT / "rules" / "glasstree" / "explaining").glob("*.py"))
    assert set(re.findall(r'Notice\(\s*"(\w+)"', source)) == set(
        re.findall(r"^\| `(\w+)` .* \| (?:Yes|No|If .*) \|$", manual, re.M)
    )


def test_a_tied_vote_is_said_to_be_one():
    text = model_of({"x": [1, 1, 9, 9], "y": ["ill", "well", "well", "well"]}).explain({"x": 1}).text
    assert text.startswith("Predicted: ill.")
    assert "The vote is tied with well" in text


def test_a_margin_puts_the_unit_on_its_threshold():
    [margin] = model_of(PRESSURE, units={"sbp": "mmHg"}).explain({"sbp": 141}).evidence.margins
    assert margin.text == "At 141 mmHg, sbp lies 1 above its threshold of 140 mmHg."


def test_a_figure_near_zero_gets_no_more_places_than_its_neighbours():
    words = model_of({"x": [1, 2], "y": [-7.5, 7.5]}, task="regression").explainer.words
    assert [words.score(figure) for figure in (-0.0098, 0.4217, 3.5821)] == ["-0.01", "0.42", "3.58"]


@pytest.mark.parametrize("code", ["C00007", "C01004"])
def test_a_long_set_of_categories_is_given_whole_only_in_the_rule(code):
    codes = [f"C{number:05}" for number in range(5000)]
    model = model_of({"code": codes * 2, "y": ["ill", "well"] * 5000}, features=["code"], min_samples_leaf=1)
    answer = model.explain({"code": code}).to_json()
    [whole], [way] = answer["rule"]["conditions"], answer["counterfactuals"]
    assert whole["in"] == codes[codes.index(code) % 2 :: 2]
    assert answer["path"][0]["condition"] == answer["reason"]["conditions"][0] == whole | {"in": [code], "more": 2499}
    assert way["values"] == {"code": [whole | {"in": [way["changes"]["code"]], "more": 2499}]}
    assert len(json.dumps(answer | {"rule": None})) < 3000


def test_an_explanation_of_a_count_has_the_particulars_of_its_rules_evidence():
    model = model_of({"x": [0] * 40 + [1] * 40, "y": [0, 1] * 20 + [4, 8] * 20}, task="count")
    answer = model.explain({"x": 1}).to_json()
    exported = json.loads(model.export("json"))["rules"][answer["rule"]["id"] - 1]
    assert answer["evidence"]["train"]["particulars"]["events"] == 240
    assert answer["evidence"]["train"] == exported["evidence"]["train"]
