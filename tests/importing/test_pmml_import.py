"""An imported TreeModel gives its source's answer, or none. The oracles are JPMML-Evaluator and the tools."""

import re
import shutil
import zipfile
from contextlib import closing
from random import Random

import numpy as np
import pandas as pd
import pytest
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend

import glasstree
from glasstree.exporting import FORMATS, export
from glasstree.exporting.vectors import make_vectors
from glasstree.limits import UNLIMITED, Limits
from glasstree.packing import build_pack, verify_pack
from tests.exporting import runners
from tests.exporting.awkward import awkward_model
from tests.importing.pmml_files import RandomFile, asks, document, field, tag, two_leaves, values
from tests.needs import need
from tests.packing.packs import SIGNER, unzipped
from tests.samples import ROOT, shared_table

REAL = {"knime-Iris": "Species", "rapidminer-Iris": "Species", "rattle-Iris": "Species", "rattle-Auto": "mpg"}
SIMPLE = two_leaves(asks("x", "lessThan", 1))


def imported(content, limits=UNLIMITED):
    return glasstree.Model.from_bytes(content, limits)


def codes(model):
    return {each.code for each in model.findings}


def real(name):
    rows = shared_table("foreign", f"{name}.rows")
    return rows.with_name(f"{name}.pmml").read_bytes(), pd.read_csv(rows)


def answers(model, rows):
    return [prediction for _, prediction in runners.run_model(model, rows)]


@pytest.fixture(scope="module")
def jpmml():
    """jpmml(content, rows): a frame of its results, with nothing in a row that it refuses."""
    need(shutil.which("java"), "Java")
    backend = Py4JBackend()
    yield lambda content, rows: make_evaluator(content, backend, lax=True).evaluateAll(
        pd.DataFrame(rows, dtype=object), nan_as_missing=False, parallelism=1
    )
    Py4JBackend.destroyGateway()


def compared(jpmml, content, rows):
    """Whatever the model answers is JPMML's answer. Gives the model, and the rows that only JPMML answers."""
    model, results = imported(content), jpmml(content, rows)
    theirs = [
        None if pd.isna(each) else each for each in results.get(model.tree.schema.target.name, [None] * len(rows))
    ]
    ours = answers(model, rows)
    for row, own, other in zip(rows, ours, theirs, strict=True):
        assert own is None or own == other, row
    answered = np.array([each is not None for each in ours])
    for level in model.classes if answered.any() else ():
        [column] = [name for name in results if re.search(rf"[_=(]{level}\)?$", name)]
        shares = model.predict_proba(pd.DataFrame(rows, dtype=object))[level]
        assert shares[answered].tolist() == pytest.approx(results[column][answered].tolist(), abs=1e-15)
    return model, [row for row, own, other in zip(rows, ours, theirs, strict=True) if own is None and other is not None]


@pytest.mark.parametrize("seed", range(25, 55))
def test_random_files_on_and_beside_every_threshold_and_gap(jpmml, seed):
    file = RandomFile(seed)
    model, unanswered = compared(jpmml, file.content, file.rows(300))
    assert not unanswered or codes(model) & {"surrogates", "unstated_branch"}


@pytest.mark.parametrize("name", REAL)
def test_real_files_give_their_tools_answers(name):
    content, rows = real(name)
    model, expected = (
        imported(content),
        pd.read_csv(shared_table("foreign", f"{name}.answers")),
    )
    assert model.predict(rows).tolist() == expected[REAL[name]].tolist()
    for level in model.classes:
        [column] = [each for each in expected if level in each]
        assert model.predict_proba(rows)[level].tolist() == pytest.approx(expected[column].tolist(), rel=1e-14)


@pytest.mark.parametrize("name", REAL)
def test_real_files_on_real_rows_and_at_every_threshold_and_gap(jpmml, name):
    content, table = real(name)
    rows = table.drop(columns=REAL[name]).to_dict("records")
    model = imported(content)
    for row in rows[:: len(rows) // 12]:
        for split in model.tree.splits:
            ends = [end for way in (split.yes, split.no) for end in getattr(way.condition, "ends", {}).values()]
            cells = [float(np.nextafter(end, way)) for end in ends for way in (-np.inf, end, np.inf)]
            rows += [row | {split.feature: cell} for cell in (*cells, None)]
    # Rattle declares each column's range, and JPMML refuses a row for a value outside it that no question asks about.
    asked = [
        {
            split.feature
            for split in (*model.tree.questions_above(node), model.tree.nodes[node])
            if hasattr(split, "feature")
        }
        for node in model.tree.route(
            glasstree.tables.encode(model.tree.schema, pd.DataFrame(rows), model.tree.used_features), len(rows)
        )
    ]
    inside = table.drop(columns=REAL[name]).agg(["min", "max"])
    rows = [
        row
        for row, path in zip(rows, asked, strict=True)
        if all(
            key in path or cell is None or inside[key]["min"] <= cell <= inside[key]["max"] for key, cell in row.items()
        )
    ]
    assert compared(jpmml, content, rows)[1] == []


def test_an_rpart_tree_goes_from_file_to_signed_pack(jpmml):
    content, table = real("rattle-Iris")
    pack = build_pack(imported(content).with_evidence(table), SIGNER)
    assert verify_pack(pack, public_key=SIGNER.public_key).intact
    files = unzipped(pack)
    assert files["source.pmml"] == content
    for said in ("below 2.45", "Rattle/PMML 1.4", "54 rows at its node 6 (setosa: 0, versicolor: 49, virginica: 5)"):
        assert said in files["rules.txt"].decode()
    model, rows = imported(files["model.json"]), table.drop(columns="Species").to_dict("records")
    for name, ends in (("Petal_Length", (1, 2.45, 6.9)), ("Petal_Width", (0.1, 1.75, 2.5))):
        cells = [float(np.nextafter(end, way)) for end in ends for way in (0, end, 9)]
        rows += [rows[60] | {name: cell} for cell in (*cells, None)]

    def by_jpmml(pmml):
        return [None if pd.isna(each) else each for each in jpmml(pmml, rows)["Species"]]

    source = by_jpmml(content)
    assert source.count(None) == 4
    assert by_jpmml(files[FORMATS["pmml"].ending]) == source
    with closing((sqlite := runners.SQLite()).connection):
        for run in (runners.run_python, sqlite.run):
            assert [prediction for _, prediction in run(model, rows)] == source


def test_a_tree_that_answers_for_one_value_alone_is_refused_with_that_reason():
    nodes = tag("Node", "<True/>", tag("Node", asks("c", "equal", "p"), score="a"))
    with pytest.raises(glasstree.InputError, match="a question needs two sides"):
        imported(document(nodes, {"c": field("c", "string")}))


@pytest.mark.parametrize("seed", range(30))
def test_glasstrees_own_pmml_is_the_same_model(seed):
    model = awkward_model(seed)
    assert imported(export(model, "pmml").encode()).fingerprint == model.tree.fingerprint


def test_a_description_of_columns_that_does_not_fit_the_fields_is_not_believed():
    model = glasstree.train(pd.DataFrame({"c": list("PQ") * 9, "y": list("ab") * 9}), "y", missing=["unknown"])
    forged = export(model, "pmml").replace("[&quot;unknown&quot;]", "[&quot;q&quot;]")
    assert forged != export(model, "pmml")
    assert answers(imported(forged.encode()), [{"c": "P"}, {"c": "q"}, {"c": "unknown"}]) == ["a", "b", None]


def test_the_pmml_of_the_released_version():
    with zipfile.ZipFile(ROOT / "tests/packing/released/version-1.zip") as pack:
        [name] = [each for each in pack.namelist() if each.endswith(".pmml")]
        model, again = imported(pack.read("model.json")), imported(pack.read(name))
    vectors = make_vectors(model.tree)
    assert answers(again, [each.inputs for each in vectors]) == [each.prediction for each in vectors]


def test_values_outside_a_declared_range_have_no_rule_and_a_reason(jpmml):
    interval = tag("Interval", closure="closedOpen", leftMargin=0, rightMargin=5)
    content = document(SIMPLE, {"x": field("x", "double", interval)})
    rows = [{"x": x} for x in (-0.1, 0.0, 1.0, 4.9, 5.0, None)]
    model = imported(content)
    assert answers(model, rows) == [None, "a", "b", "b", None, "b"]
    assert jpmml(content, rows)["y"].fillna("").tolist() == ["", "a", "b", "b", "", "b"]
    with pytest.raises(glasstree.NoRuleError, match='"x" is at least 5, and the tree has no branch'):
        model.explain({"x": 5})
    assert {"values_without_rule", "validity_on_path"} <= codes(model)


@pytest.mark.parametrize(("listed", "levels"), [((1, 2, 3), (1, 2, 3)), ((0.1, 0.2, 0.3), ())])
def test_codes_in_a_field_of_floats_all_have_answers_and_gain_no_neighbours(jpmml, listed, levels):
    fields = {"x": field("x", "float", values(*listed), optype="categorical")}
    content = document(two_leaves(asks("x", "equal", listed[0])), fields, classes="ab")
    model, unanswered = compared(jpmml, content, [{"x": float(each)} for each in (*listed, 7)])
    assert not unanswered
    assert model.tree.schema["x"].levels == levels


def test_a_flattened_tree_gets_one_rule_for_each_leaf():
    asked = (asks("x", "lessThan", 1), asks("z", "lessThan", 1), asks("x", "lessThan", 5), "<True/>")
    nodes = tag("Node", "<True/>", *(tag("Node", each, score=score) for each, score in zip(asked, "abca", strict=True)))
    assert (
        imported(document(nodes, {"x": field("x"), "z": field("z")}, missingValueStrategy="nullPrediction")).leaves == 4
    )


def test_surrogates_leave_their_gaps_without_a_rule():
    def surrogate(*parts):
        return tag("CompoundPredicate", *parts, booleanOperator="surrogate")

    fields, rows = {"x": field("x"), "z": field("z")}, [{"x": 0, "z": 9}, {"x": None, "z": 0}]
    model = imported(document(two_leaves(surrogate(asks("x", "lessThan", 1), asks("z", "lessThan", 1))), fields))
    assert (answers(model, rows), "surrogates" in codes(model)) == (["a", None], True)
    assert answers(imported(document(two_leaves(surrogate(asks("x", "lessThan", 1), "<True/>")), fields)), rows) == [
        "a",
        "a",
    ]


@pytest.mark.parametrize("version", ["3.0", "3.2", "4.0", "4.3"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_versions_and_encodings(version, encoding):
    text = document(two_leaves(asks("größe", "lessThan", 1)), {"größe": field("größe")}, version=version).decode()
    content = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>{text}'.encode(encoding)
    assert answers(imported(content), [{"größe": 0}, {"größe": 1}]) == ["a", "b"]


def derived(expression, name="d"):
    return tag("DerivedField", expression, name=name, dataType="double", optype="continuous")


X, D = tag("FieldRef", field="x"), two_leaves(asks("d", "lessThan", 1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (document(SIMPLE).replace(b"TreeModel", b"MiningModel"), "ensemble"),
        (document(SIMPLE).replace(b"TreeModel", b"RegressionModel"), "RegressionModel"),
        (document(SIMPLE, version="2.1"), 'version "2.1"'),
        (document(SIMPLE, isScorable="false"), "not for scoring"),
        (document(tag("Node", "<True/><Regression/>")), "model inside a node"),
        (document(SIMPLE, {"x": field("x", "date")}), "date"),
        (document(D, derived=[derived(tag("Apply", X, X, function="*"))]), "several fields"),
        (document(D, derived=[derived(tag("Apply", X, function="ln"))]), '"ln"'),
        (document(D, derived=[derived(tag("NormContinuous", field="x"))]), "NormContinuous"),
        (document(D, derived=[derived(tag("FieldRef", field="d"))]), "from themselves"),
        (document(D), "neither an input nor derived"),
        (document(two_leaves(asks("x", "lessThan", "NaN"))), "not a finite number"),
        (document(SIMPLE)[:-20], "not whole, valid XML"),
        (b"<html/>", "not PMML"),
        (b'<!DOCTYPE PMML [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><PMML version="4.4">&b;</PMML>', "DOCTYPE"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_imported_is_refused_by_name(content, cause):
    with pytest.raises(glasstree.InputError, match=cause):
        imported(content)


def test_limits():
    nodes = tag("Node", "<True/>", score="a")
    for at in range(1200):
        nodes = tag("Node", "<True/>", tag("Node", asks("x", "lessThan", -at), score="b"), nodes)
    assert imported(document(nodes)).depth == 1200
    for limits in (Limits(max_depth=200), Limits(max_leaves=1000), Limits(max_bytes=9999), Limits(max_classes=2)):
        with pytest.raises(glasstree.LimitError):
            imported(document(nodes), limits)
    nested = '<CompoundPredicate booleanOperator="or">' * 5000 + "<True/>" + "</CompoundPredicate>" * 5000
    fields = {f"x{at}": field(f"x{at}") for at in range(40)}
    parity = tag("CompoundPredicate", *(asks(name, "lessThan", 1) for name in fields), booleanOperator="xor")
    for content in (document(two_leaves(nested)), document(two_leaves(parity), fields)):
        with pytest.raises(glasstree.LimitError):
            imported(content, Limits(max_leaves=500))


def test_a_damaged_file_is_imported_or_refused_and_nothing_else():
    own = [export(awkward_model(seed, 5), "pmml") for seed in range(6)]
    files = [RandomFile(seed).content.decode() for seed in (3, 7, 11, 19)] + own
    for seed in range(200):
        random = Random(seed)
        parts = re.split(r'("[^"]*"|<[^<>"]*>| \w+=)', random.choice(files))
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(parts) // 2) * 2 + 1
            alike = [each for each in parts[1::2] if each[0] == parts[at][0]]
            odd = [
                '""',
                '" "',
                '"1e999"',
                '"-1e308"',
                '"0"',
                '"-1"',
                '"NaN"',
                '"float"',
                '"boolean"',
                '"string"',
                '"3e38"',
            ]
            parts[at] = random.choice(odd if parts[at][0] == '"' and random.random() < 0.5 else alike)
        try:
            model = imported("".join(parts).encode())
        except glasstree.InputError:
            continue
        assert imported(model.export("model").encode()).fingerprint == model.fingerprint, seed
