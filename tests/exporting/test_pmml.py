from xml.etree import ElementTree

import pandas as pd
import pytest

import glasstree
from glasstree.exporting import export
from glasstree.exporting.vectors import make_vectors
from tests.exporting.awkward import awkward_model, trained_on
from tests.exporting.runners import run_pmml, score_pmml

PMML = {"": "http://www.dmg.org/PMML-4_4"}


def test_probabilities_are_the_models_even_under_weights():
    model = trained_on("x,w,y\n1,1,A\n1,3,B\n1,1,A\n9,1,A\n9,1,A\n", weight="w", class_weight={"A": 2})
    assert score_pmml(model, [{"x": 1}, {"x": 9}]) == [
        (1, "A", [pytest.approx(0.4), pytest.approx(0.6)]),
        (2, "A", [1, 0]),
    ]


@pytest.mark.parametrize("table", ["x,y\n1,true\n9,false\n", "x,y\n1,1\n9,0\n"])
def test_no_prediction_is_not_taken_for_a_class(table):
    assert run_pmml(trained_on(table), [{"x": 1}, {"x": 9}, {"x": None}]) == [(1, 1), (2, 0), (None, None)]


def test_a_boolean_may_be_given_as_text_or_as_a_number():
    rows = [{"c": cell} for cell in (True, "TRUE", 1, 1.0, False, "0", "maybe")]
    found = run_pmml(trained_on("c,y\ntrue,A\nfalse,B\n"), rows)
    assert [prediction for _, prediction in found] == [*"AAAABB", None]


def test_the_external_form_gives_the_same_answers():
    for model in (awkward_model(seed, fewest_rows=5) for seed in range(6)):
        vectors = make_vectors(model.tree)
        found = run_pmml(model, [vector.inputs for vector in vectors], audience="external")
        assert found == [(vector.rule, vector.prediction) for vector in vectors]


def test_names_and_counts_survive_an_xml_parser():
    for model in map(awkward_model, range(30)):
        tree, root = model.tree, ElementTree.fromstring(export(model, "pmml").encode())
        assert root.get("version") == "4.4"
        assert root.find("Header/Extension", PMML).get("value") == tree.fingerprint
        assert root.find("TreeModel", PMML).get("modelName") == tree.title
        names = [field.get("name") for field in root.iterfind("DataDictionary/DataField", PMML)]
        assert names == [*(feature.name for feature in tree.used_features), tree.schema.target.name]
        assert [int(node.get("recordCount")) for node in root.iterfind(".//Node", PMML)] == tree.train.rows.tolist()
        counts = [int(share.get("recordCount")) for share in root.iterfind(".//ScoreDistribution", PMML)]
        assert counts == [count for rule in tree.rules for count in rule.leaf.train.rows_by_label]


def test_control_characters_in_names_leave_it_well_formed():
    model = glasstree.train(pd.DataFrame({"a\x01b": [1, 9], "y": ["x\x02y", "z"]}), "y")
    root = ElementTree.fromstring(export(model, "pmml").encode())
    assert root.find("DataDictionary/DataField", PMML).get("name") == "a␁b"
    assert any("control characters" in note.text for note in root.iterfind("Header/Annotation", PMML))


def test_infinity_gets_no_rule():
    found = run_pmml(trained_on("x,y\n1,A\n9,B\n,C\n"), [{"x": "1e999"}, {"x": "-1e999"}, {"x": "9"}, {"x": None}])
    assert [prediction for _, prediction in found] == [None, None, "B", "C"]
