"""A model's schema decides what a later cell means, in a row and in a table alike."""

import csv
import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import glasstree
from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables import cell_values, encode, encode_labelled, encode_leniently, nearest, parse_row, read_chunks
from glasstree.tables.origin import Declared, Origin
from glasstree.tree.arrays import MISSING, UNSEEN
from glasstree.tree.schema import Unseen
from tests.tables.writing import as_csv, as_xlsx, prepared, read

TRAINING = """mrn,Age,sex,hours,zip,smoker,flag,gene,y
71,30.5,Male,<1,01234,0,true,AA,low
72,NA,Female,2,90210,1,false,Aa,high
73,50,Male,2.50,01234,1,true,aa,low
"""
SCHEMA = prepared(TRAINING, missing=[-999, "unk"]).schema


@pytest.mark.parametrize(
    ("name", "cells", "value"),
    [
        ("Age", [2, 2.0, "2", " 2.0 ", "2,0", "02", np.float32(2), np.int8(2)], 2.0),
        ("Age", ["1,234.5", "1.234,5", "1 234.5"], 1234.5),
        ("Age", [None, "", " ", "N/A", "?", float("nan"), pd.NA, -999, "-999.0", "UNK"], None),
        ("sex", ["Male", " male", "MALE\u00a0"], "Male"),
        ("sex", [None, "", "NA", "unk", -999], None),
        ("sex", ["None"], Unseen("None")),
        ("hours", [2, 2.0, "2", "2.0"], "2"),
        ("hours", [2.5, "2.5", "2.50"], "2.50"),
        ("zip", ["01234"], "01234"),
        ("zip", [90210, 90210.0], "90210"),
        ("zip", [1234, "1234"], Unseen("1234")),
        ("smoker", [1, 1.0, "1", "1.0", True, "TRUE"], 1),
        ("smoker", [2, 2.0, "2"], Unseen(2)),
        ("smoker", ["?", None, -999, -999.0], None),
        ("flag", [False, "false", 0, "0", np.False_], False),
        ("gene", ["Aa", " Aa"], "Aa"),
        ("gene", ["aA"], Unseen("aA")),
    ],
)
def test_a_cell_means_the_same_in_a_row_and_in_a_table(name, cells, value):
    feature = SCHEMA[name]
    for cell in cells:
        found = parse_row(SCHEMA, {f" {name.upper()}": cell})[name]
        assert (found, type(found)) == (value, type(value))
        for rows in (1, 150):
            frame = pd.DataFrame({name.lower(): [cell] * rows})
            encoded = encode(SCHEMA, frame, [feature])[SCHEMA.positions[name]]
            assert cell_values(SCHEMA, frame, feature, [0]) == [value]
            if feature.kind == "numeric":
                np.testing.assert_array_equal(encoded, np.nan if value is None else value)
            elif value is None or isinstance(value, Unseen):
                assert set(encoded) == {MISSING if value is None else UNSEEN}
            else:
                assert set(encoded) == {feature.categories.index(value)}


@pytest.mark.parametrize("cell", ["two", "12 mg", "1,234", "inf", float("inf"), True, 10**400, "1_0"], ids=repr)
def test_a_cell_that_is_no_number_is_refused_in_both(cell):
    with pytest.raises(InputError, match='Column "Age"'):
        parse_row(SCHEMA, {"age": cell})
    with pytest.raises(InputError, match='Column "Age", row at index 0'):
        encode(SCHEMA, pd.DataFrame({"age": pd.Series([cell], dtype=object)}), [SCHEMA["Age"]])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"smokr": 1}, 'no column "smokr". Did you mean "smoker"'),
        ({"age": 1, "AGE": 2}, "given twice"),
        ({"sex": ["Male"]}, "takes one value"),
        ({"sex": "\ud800"}, "not valid Unicode"),
        ({"\ud800": 1}, "not valid Unicode"),
    ],
)
def test_a_row_with_a_wrong_name_or_shape_is_refused(given, words):
    with pytest.raises(InputError, match=words) as caught:
        parse_row(SCHEMA, given)
    assert str(caught.value).encode()


def test_a_marker_of_zero_does_not_make_false_a_gap():
    schema = prepared("flag,y\ntrue,A\nfalse,B\n", missing=[0]).schema
    assert parse_row(schema, {"flag": False}) == {"flag": False}


def test_a_row_may_name_the_tables_other_columns():
    assert parse_row(SCHEMA, {"MRN": "71", "y": "low", "age": 3}) == {"Age": 3.0}


def test_only_needed_columns_are_read():
    frame = read("age,Gender,smoker\nold,Male,1\n")
    assert encode(SCHEMA, frame, [SCHEMA["smoker"]])[SCHEMA.positions["smoker"]].tolist() == [1]
    with pytest.raises(InputError, match=r'no column "gene", which the model needs. Is it "Gender"'):
        encode(SCHEMA, frame, [SCHEMA["gene"]])


def test_a_bad_row_of_a_batch_gets_a_problem_and_the_rest_go_on():
    columns, problems = encode_leniently(SCHEMA, read("age,n\n1,a\n\n<5,b\n3,c\n"), [SCHEMA["Age"]])
    np.testing.assert_array_equal(columns[SCHEMA.positions["Age"]], [1, np.nan, 3])
    assert list(problems) == [1]
    assert problems[1].startswith('Column "Age", row 4: "<5" is not a number.')


def test_a_ragged_row_of_a_batch_gets_a_problem():
    [chunk] = read_chunks(b"age,note\n1,a\n2,5,b\n3,c\n4\n5,d\n")
    assert chunk["note"].fillna("").tolist() == ["a", "5,b", "c", "", "d"]
    _, problems = encode_leniently(SCHEMA, chunk.iloc[1:], [SCHEMA["Age"]])
    assert {position: problem[:16] for position, problem in problems.items()} == {
        0: "Row 3 has 3 cell",
        2: "Row 5 has 1 cell",
    }
    with pytest.raises(InputError, match="Row 3 has 3 cells"):
        encode(SCHEMA, chunk, [SCHEMA["Age"]])


def test_a_labelled_table_is_read_with_the_models_classes():
    options = Options(target="y", subgroups=("sex", "zip"), weight="w")
    dataset = encode_labelled(SCHEMA, read("age,SEX,Y\n1,male,LOW\n2,male,\n3,female,low\n"), options, [SCHEMA["Age"]])
    assert (dataset.outcomes.tolist(), dataset.summary.rows_dropped, dataset.weights) == ([1, 1], 1, None)
    assert [(found.name, found.levels) for found in dataset.subgroups] == [("sex", ("Female", "Male"))]
    labelled = Origin(declared={"site": Declared(value_labels=((1, "North"), (2, "South")))})
    frame = labelled.attach(pd.DataFrame({"site": [1, 2], "y": "low"}))
    [sites] = encode_labelled(SCHEMA, frame, Options(target="y", subgroups=("site",)), []).subgroups
    assert sites.labels == ("North", "South")
    with pytest.raises(InputError, match=r'row 4: "hihg" is not one of .* Did you mean "high"'):
        encode_labelled(SCHEMA, read("age,y\n1,low\n2,\n3,hihg\n"), options, [])


@pytest.mark.parametrize(
    ("word", "found"), [("femal", "Female"), ("F", "Female"), ("MAEL", "Male"), ("x", None), ("", None)]
)
def test_the_nearest_spelling_is_offered_only_when_it_is_near(word, found):
    assert nearest(word, ["Female", "Male"]) == found


CELLS = {
    "kilos": ["1.250", "2.125", "0.75", "3.9", "", "NA", "99"],
    "age": ["45", "70", "88", "> 89", "99", "?"],
    "ion": ["Na", "K", "NA", "null", ""],
    "icd9": ["345.1", "345.10", "428.0", "NA"],
    "dose": ["0,5", "1,250", "2", "7,25"],
}
HOSTILE = ["37,5", "1,234.5", "1.234,5", "1,250", "NA", "na", "null", "?", "007", "n/k", "Average", "true", "1e999", ""]


@pytest.fixture(scope="module")
def model():
    """A deep tree of random classes, so that any misread cell changes some row's rule."""
    choices = random.Random(0)
    rows = [[choices.choice(cells) for cells in CELLS.values()] for _ in range(600)]
    rows = [[kilos, "89" if age == "99" else age, *rest] for kilos, age, *rest in rows]
    table = read(as_csv([[*CELLS, "y"], *([*row, choices.choice("AB")] for row in rows)]))
    return glasstree.train(table, target="y", missing={"kilos": [99]}, prune="none", min_samples_leaf=1)


def answer_alone(model, row):
    try:
        return str(model.explain(row).to_json()["rule"]["id"])
    except InputError:
        return ""


@pytest.mark.parametrize("seed", range(12))
def test_a_rows_answer_does_not_depend_on_its_neighbours_or_its_format(model, seed, tmp_path):
    choices = random.Random(seed)
    # Past a hundred rows, a clean column is read by another way.
    hostile = set(choices.sample(list(CELLS), 2))
    rows = [
        {name: choices.choice(cells + HOSTILE * (name in hostile and at % 3 == 0)) for name, cells in CELLS.items()}
        | {"unused": choices.choice(HOSTILE)}
        for at in range(choices.choice([3, 130]))
    ]
    expected = [answer_alone(model, {name: row[name] for name in CELLS}) for row in rows]
    assert any(expected)
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    files = (as_csv(table), as_csv(table, ";"), json.dumps(rows), as_xlsx(table), pd.DataFrame(rows).to_parquet())
    for file in files:
        (tmp_path / "in").write_bytes(file.encode() if isinstance(file, str) else file)
        model.write_batch(tmp_path / "in", tmp_path / "out")
        with (tmp_path / "out").open(encoding="utf-8-sig", newline="") as answers:
            assert [row["rule"] for row in csv.DictReader(answers)] == expected

        answered = read(file).iloc[[at for at, rule in enumerate(expected) if rule]]
        assert list(map(str, model.rule_ids(answered))) == list(filter(None, expected))
        assert answer_alone(model, answered.iloc[:1]) == next(filter(None, expected))
        assert model.with_evidence(answered.assign(y=model.predict(answered))).metrics["test"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("trained_on", "cell", "value"),
    [
        (["0.5", "2"], "1.250", 1.25),
        (["0,5", "2"], "1,250", 1.25),
        (["0,5", "2"], "1.250", 1.25),
        (["0,5", "2.000"], "1.250", 1250),
        (["0.5", "2,000"], "1,250", 1250),
    ],
)
@pytest.mark.parametrize("rows", [1, 150])
def test_a_cell_that_reads_two_ways_goes_by_its_training_column(trained_on, cell, value, rows):
    schema = prepared(as_csv([["x", "y"], *([x, "A"] for x in trained_on * rows)])).schema
    assert parse_row(schema, {"x": cell}) == {"x": value}
    for neighbour in ("0.5", "0,5"):
        [column] = encode(schema, read(as_csv([["x", "n"], *[[neighbour, 1]] * rows, [cell, 1]])), schema.features)
        assert column.tolist() == [0.5] * rows + [value]


@pytest.mark.parametrize("rows", [1, 150])
@pytest.mark.parametrize(("trained_on", "doubtful"), [(["0", "25000"], "3.032"), (["900.5", "25000"], "3.000")])
def test_a_point_is_not_guessed_to_be_decimal_in_a_column_of_thousands(trained_on, doubtful, rows):
    schema = prepared(as_csv([["x", "y"], *([x, "A"] for x in trained_on)])).schema
    text = as_csv([["x", "n"], *[["950.5", 1]] * rows, [doubtful, 1], ["950.000", 1], ["3.0320", 1]])
    [chunk] = read_chunks(text.encode())
    for frame in (read(text), chunk, chunk.astype(pd.ArrowDtype(pa.string()))):
        [column], problems = encode_leniently(schema, frame, schema.features)
        np.testing.assert_array_equal(column[rows:], [np.nan, 950, 3.032])
        assert list(problems) == [rows]
        assert f'"{doubtful}" could be {float(doubtful):g} or {doubtful.replace(".", "")}.' in problems[rows]
    with pytest.raises(InputError, match="could be"):
        parse_row(schema, {"x": doubtful})
    assert parse_row(schema, {"x": float(doubtful)}) == parse_row(schema, {"x": doubtful}, ".")
    assert encode(schema, read(text, decimal="."), schema.features)[0][rows] == float(doubtful)


def test_a_stored_reading_survives_the_model_file_and_is_printed(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = glasstree.load(tmp_path / "model.json")
    assert repr(loaded.tree.schema) == repr(model.tree.schema)
    for sentence in ('In "kilos", 99 means missing.', '" is read as 90.', "like 1234,5", '"null", "?" or "."'):
        assert sentence in " ".join(loaded.export("txt").split())


def test_a_frames_row_with_a_date_is_explained():
    frame = pd.DataFrame({"seen": pd.date_range("2024-01-01", periods=40), "x": [2, 7] * 20, "y": ["A", "B"] * 20})
    trained = glasstree.train(frame, target="y")
    for row in (frame.iloc[1], frame.iloc[[1]], frame.iloc[1].to_dict(), frame.iloc[[1]].assign(extra=pd.NaT)):
        assert json.loads(json.dumps(trained.explain(row).to_json()))["prediction"] == "B"


@pytest.mark.parametrize("odd", ["1,234", "-nan"])
def test_a_column_that_pandas_would_take_for_numbers_hides_no_bad_cell(odd):
    frame = read(as_csv([["age", "n"], *[["0.5", 1]] * 300, [odd, 1]]))
    assert list(encode_leniently(SCHEMA, frame, [SCHEMA["Age"]])[1]) == [300]
