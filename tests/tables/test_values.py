"""What a column's cells mean in training."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glasstree.errors import InputError
from glasstree.options import Options
from glasstree.tables import exact_options, parse_row, preview
from glasstree.tables.dataset import Merged
from glasstree.tables.origin import Declared, Origin
from glasstree.tables.values import FEW, all_readings, is_code, plain_numbers, readings
from tests.tables.writing import as_csv, column_of, column_table, prepared, read

MANY = [f"{number}.5" for number in range(30)]
# Short columns are read a cell at a time and long ones as arrays.
short_and_long = pytest.mark.parametrize("repeats", [1, 60])


def why_left_out(cells, name="x", **options):
    return {out.name: out.why for out in prepared(column_table(cells, name), **options).summary.left_out}.get(name)


@short_and_long
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2", "+3", "-4.5", "\u22125", ".5", "6.", "1e3", "2E-2", " 7 "], [2, 3, -4.5, -5, 0.5, 6, 1000, 0.02, 7]),
        (["2", "", "NA", "n/a", "NaN", "NULL", "?", ".", " "], [2] + [None] * 8),
        (["1,234.5", "1,234", "2,000,000", "0.5"], [1234.5, 1234, 2e6, 0.5]),
        (["1.234,5", "1.234", "2.000.000", "0,5"], [1234.5, 1234, 2e6, 0.5]),
        (["1 234,5", "1\u202f234", "1,234"], [1234.5, 1234, 1.234]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["0,125", "1,234", "."], [0.125, 1.234, None]),
        (["1.015", "1.020"], [1.015, 1.02]),
        (["1e-300", "1000000000000000000"], [1e-300, 1e18]),
    ],
)
def test_numbers_are_read_as_written(cells, values, repeats):
    assert column_of(prepared(column_table(cells * repeats))) == values * repeats


NEAR_NUMBERS = st.text("0123456789" * 2 + ".,.,+-e \u00a0'NA", max_size=9) | st.from_regex(
    r"[0-9]{1,4}[.,][0-9]{1,4}", fullmatch=True
)


@given(st.lists(NEAR_NUMBERS, min_size=1, max_size=4))
def test_an_array_is_read_as_its_cells_are(cells):
    texts = pa.array(cells * (FEW + 1), pa.large_string())
    one_by_one = np.array([readings(cell) for cell in cells]).T
    np.testing.assert_array_equal(np.array(all_readings(texts))[:, : len(cells)], one_by_one)
    for mark, values in zip(".,", one_by_one, strict=True):
        if (plain := plain_numbers(texts, mark)) is not None:
            np.testing.assert_array_equal(plain[: len(cells)], values)
            assert not any(is_code(cell.strip()) for cell in cells)


@short_and_long
@pytest.mark.parametrize(
    "stray", ["12 mg", "<5", "#DIV/0!", "#N/A", "inf", "-Infinity", "1e999", "None", "10²", "1,2,3"]
)
def test_a_stray_among_many_numbers_is_refused_by_row(stray, repeats):
    with pytest.raises(InputError, match="is not a number") as caught:
        prepared(column_table([*MANY * repeats, stray, "3"]))
    assert (caught.value.column, caught.value.row) == ("x", 30 * repeats + 2)
    assert stray in str(caught.value)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3.5", "12 mg", "7"],
        ["0", "1", "#REF!"] * 9,
        [*MANY, *["<2.5"] * 90],
        MANY + [f"{n} mg" for n in MANY],
    ],
)
def test_strays_are_refused_however_few_or_many(cells):
    with pytest.raises(InputError, match="is not a number"):
        prepared(column_table(cells))


def test_a_spoilt_column_can_be_marked_ignored_or_taken_as_codes():
    table = column_table([*MANY, "<5"])
    assert column_of(prepared(table, missing=["<5"]))[-2:] == [29.5, None]
    assert column_of(prepared(table, categorical=["X"]))[-2:] == ["29.5", "<5"]
    assert list(prepared(table, ignore=["x"]).schema.positions) == ["other"]


@short_and_long
@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["5+", "2", "<1", "10", "never", "1"], ("<1", "1", "2", "5+", "10", "never")),
        (["ward 10", "Ward 2", "icu"], ("icu", "Ward 2", "ward 10")),
        (["01234", "1234", "90210"], ("01234", "1234", "90210")),
        (["250.1", "038.9"], ("038.9", "250.1")),
        (["9007199254740993", "9007199254740992"], ("9007199254740992", "9007199254740993")),
        (["None", "NA", "null", "Mild"], ("Mild", "None")),
        (["1", "0.0", ""], (0, 1)),
        (["TRUE", "false", "NA"], (False, True)),
        (["Inf", "Ant"], ("Ant", "Inf")),
        (["AA", "Aa", "aa", "aa "], ("AA", "Aa", "aa")),
    ],
)
def test_categories_are_found_in_reading_order(cells, categories, repeats):
    found = prepared(column_table(cells * repeats)).schema["x"].categories
    assert [(type(level), level) for level in found] == [(type(level), level) for level in categories]


@pytest.mark.parametrize("elsewhere", ["2", "NA", "?", "null"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["clear", "NA", "?", "NULL"], ["clear", None, None, None]),
        (["Na", "K", "NA", "null"], ["Na", "K", None, None]),
        (["present", "null", "NA", "present"], ["present", "null", None, "present"]),
        (["NA", "EU", "AS", "?"], ["NA", "EU", "AS", None]),
    ],
)
def test_gap_words_go_by_the_column_itself(cells, values, elsewhere):
    rows = zip(cells, ["1", elsewhere, "3", "4"], "ABAB", strict=True)
    assert column_of(prepared(as_csv([["x", "n", "y"], *rows]))) == values


def test_na_in_the_target_is_no_class():
    dataset = prepared("x,y\n2,CR\n3,NA\n4,PD\n")
    assert (dataset.schema.target.classes, dataset.summary.rows_dropped) == (("CR", "PD"), 1)


def test_markers_can_be_given_by_column():
    dataset = prepared("age,pain,y\n99,99,A\n70,3,B\n80,4,x\n", missing={"PAIN": 99, "y": ["x"]})
    assert (column_of(dataset, "age"), column_of(dataset, "pain")) == ([99, 70], [None, 3])
    with pytest.raises(InputError, match='Option `missing`: the table has no column "pian"'):
        prepared("pain,y\n2,A\n", missing={"pian": [99]})


@pytest.mark.parametrize(
    ("usual", "placeholders"),
    [
        (range(90, 180), [-999]),
        (range(300), [-99, -99]),
        (range(11), [99]),
        (range(11), [77, 77, 99, 99]),
        ([1, 2], [7, 9, 9]),
        (range(90, 180), [999, -999]),
        ([36.5, 37.2, 39], [99.9, 99.9]),
    ],
)
def test_a_placeholder_is_refused_until_it_is_declared_or_confirmed(usual, placeholders):
    table = column_table([*usual] * 12 + placeholders)
    with pytest.raises(InputError, match=f"{placeholders[-1]} lies far outside"):
        prepared(table)
    assert column_of(prepared(table, missing={"x": placeholders}))[-1] is None
    assert column_of(prepared(table, confirmed="x"))[-1] == placeholders[-1]


@pytest.mark.parametrize(
    ("name", "cells", "words"),
    [("BloodPressure", [*range(50, 120), 0], "0 lies far outside"), ("age", [*range(18, 86), *[99] * 6], "99 is far")],
)
def test_a_placeholder_near_real_values_is_found_by_its_name_or_its_rows(name, cells, words):
    with pytest.raises(InputError, match=words):
        prepared(column_table(cells, name))
    assert column_of(prepared(column_table(cells, name), missing={name: cells[-1:]}), name)[-1] is None


@pytest.mark.parametrize(("name", "cells"), [("dose", [0, *range(50, 120)]), ("weight loss", [*range(30)])])
def test_a_zero_that_can_be_real_is_kept(name, cells):
    assert column_of(prepared(column_table(cells, name)), name) == cells


@pytest.mark.parametrize(
    "cells", [[*range(60, 91), 99], [94, 95, 97, 98, 99], range(10), [0, 1, 2, 3, 4, 9], range(-9, 9), range(-1, 30)]
)
def test_a_real_end_of_a_range_is_no_placeholder(cells):
    assert column_of(prepared(column_table([*cells] * 5))) == [*cells] * 5


@pytest.mark.parametrize("stray", ["2o", "l", ".a", "#NULL!", "02-Jan", "unknown", "-"])
def test_a_few_strays_among_few_numbers_are_named_with_their_rows(stray):
    with pytest.raises(InputError, match=r"row 202: .* is not a number.* row 203, row 204"):
        prepared(column_table([0, 1] * 100 + [stray] * 6))


def test_a_rare_word_that_repeats_is_a_level():
    assert prepared(column_table([9, 10, 11] * 100 + ["other"] * 6)).schema["x"].levels == ("9", "10", "11", "other")


def test_a_band_that_became_a_date_is_refused():
    with pytest.raises(InputError, match='row 3: "Oct-19" looks like a band'):
        prepared(column_table(["0-9", "Oct-19", "20-29"] * 9))


@pytest.mark.parametrize("twin", ["deid", "dead.", "ded", "daed", "d", "deadd"])
def test_a_near_twin_of_a_class_is_refused(twin):
    table = as_csv([["x", "y"], *([5, y] for y in ["dead", "alive"] * 20 + [twin])])
    with pytest.raises(InputError, match=f'row 42: "{twin}" is nearly the class "dead"'):
        prepared(table)
    assert twin in prepared(table, confirmed="y").schema.target.classes


@pytest.mark.parametrize("pair", [("stage II", "stage III"), ("type 1", "type 2"), ("AML", "CML"), ("A+", "A-")])
def test_classes_that_really_differ_by_a_character_are_kept(pair):
    table = as_csv([["x", "y"], *([5, y] for y in [pair[0]] * 40 + [pair[1]])])
    assert set(prepared(table).schema.target.classes) == set(pair)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["40", "89", "65", "> 89", "NA"], [40, 89, 65, 90, None]),
        (["<5", "5", "6.5", "7", "10+"], [4.9, 5, 6.5, 7, 10]),
        (["<0,1", "≤0,2", "0,5", "1", "2"], [0, 0.2, 0.5, 1, 2]),
    ],
)
def test_bounds_at_a_columns_ends_keep_their_order(cells, values):
    dataset = prepared(column_table(cells * 9))
    assert (column_of(dataset), [notice.code for notice in dataset.notices]) == (values * 9, ["bounds_read"])


@pytest.mark.parametrize(
    ("name", "cells", "options", "levels"),
    [
        ("discharge_disposition_id", [11, 2, 13], {}, (2, 11, 13)),
        ("icd9", ["345.1", "345.10", "428.0"], {}, ("345.1", "345.10", "428.0")),
        ("x", ["345.1", "345.10"], {"categorical": "x"}, ("345.1", "345.10")),
        ("x", ["250", "250.0", "3"], {"categorical": "x"}, (3, 250)),
        ("x", ["250.8", "428", "V57", "V58", "E888"], {}, ("250.8", "428", "E888", "V57", "V58")),
        ("zip code", [11, 2, 13], {"confirmed": "zip code"}, ()),
    ],
)
def test_codes_are_categories_and_keep_their_spelling(name, cells, options, levels):
    assert prepared(column_table(cells * 50, name), **options).schema[name].levels == levels


def test_record_numbers_are_told_from_measurements_under_any_name():
    random = np.random.default_rng(0)
    numbers = {
        "a": random.permutation(400),
        "b": random.integers(10**6, 10**7, 400),
        "c": random.integers(10**6, 10**7, 100).repeat(4),
    }
    measured = {
        "platelets": random.integers(150, 450, 400) * 1000,
        "grams": random.normal(3300, 500, 400).round(),
        "cost": random.lognormal(11, 1, 400).round(),
    }
    dataset = prepared(pd.DataFrame(numbers | measured | {"y": "A"}))
    assert (list(dataset.record_numbers), set(dataset.schema.positions)) == (list(numbers), set(measured))
    assert dataset.record_numbers["c"].tolist() == np.arange(100).repeat(4).tolist()


def test_every_bad_column_is_reported_at_once():
    rows = [[at + 0.5, at % 5, at % 7, "yes"] for at in range(40)] + [["12 mg", 999, 3, "yse"]]
    with pytest.raises(InputError) as caught:
        prepared(as_csv([["dose", "pain", "fine", "y"], *rows]))
    assert [line.partition(":")[0] for line in str(caught.value).splitlines()] == [
        f'Column "{name}", row 42' for name in ("y", "dose", "pain")
    ]


def test_what_a_file_declares_becomes_the_models():
    declared = {
        "ward": Declared("Ward of admission", ((1, "Medical"), (2, "Surgical"), (3, "ICU"), (9, "Not asked")), (9,)),
        "age": Declared("Age", ((90, "90 or over"),)),
    }
    frame = pd.DataFrame({"ward": [1, 2, 3, None], "age": [50, 60, 90, 9], "y": list("ABAB")})
    schema = prepared(Origin(declared=declared).attach(frame), labels={"age": "Years"}).schema
    ward, age = schema["ward"], schema["age"]
    assert (ward.label, ward.value_labels) == ("Ward of admission", ((1, "Medical"), (2, "Surgical"), (3, "ICU")))
    assert (ward.levels, age.levels, age.label, age.value_labels) == ((1, 2, 3), (), "Years", ((90, "90 or over"),))
    assert parse_row(schema, {"ward": 9, "age": 9}) == {"ward": None, "age": 9}


def test_a_comma_in_another_column_never_turns_fractions_into_thousands():
    table = 'x,temp,y\n1.250,37,A\n2.125,"37,5",B\n'
    with pytest.raises(InputError, match=r"could be 1\.25 or 1250"):
        prepared(table)
    assert column_of(prepared(read(table, decimal="."))) == [1.25, 2.125]


def test_listed_markers_are_gaps_in_every_column():
    dataset = prepared("x,c,y\n-999.0,a,A\n2,-999,B\nUnk,UNK,A\n5,b,unk\n", missing=[-999, "unk"])
    assert (column_of(dataset), column_of(dataset, "c")) == ([None, 2, None], ["a", None, None])


def test_spellings_are_merged_under_the_commonest_and_listed():
    dataset = prepared(column_table(["Male", "male ", "Male", "caf\u00e9", "cafe\u0301"]))
    assert column_of(dataset) == ["Male"] * 3 + ["café"] * 2
    assert dataset.summary.merged == (
        Merged("x", "café", ("cafe\u0301", "café")),
        Merged("x", "Male", ("Male", "male ")),
    )
    assert [notice.code for notice in dataset.notices] == ["spellings_merged"]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["a", "#N/A"], "error_as_category"),
        ([45292, 45380], "may_be_dates"),
        (["smoker", "smoker."], "similar_categories"),
        (["A+", "A-", "A", "non-smoker", "nonsmoker"], "similar_categories"),
        (["ICU", "ICU\u200b"], "similar_categories"),
        ([f"{number} mg" for number in MANY], "units_in_cells"),
        ([f"'{number}" for number in MANY], "units_in_cells"),
        ([f"{110 + step}/{70 + step}" for step in range(60)] * 4, "units_in_cells"),
        (["098", *map(str, range(100, 130))] * 4, "read_as_codes"),
    ],
)
def test_a_doubtful_category_gets_a_warning(cells, code):
    assert [notice.code for notice in prepared(column_table(cells)).notices] == [code]


def test_rows_without_a_target_leave_no_trace_but_their_count():
    dataset = prepared("x,c,y\n1,a,A\n#REF!,z,\n3,b,B\n,a, \n")
    assert dataset.schema == prepared("x,c,y\n1,a,A\n3,b,B\n").schema
    assert (dataset.summary.rows, dataset.summary.rows_dropped, len(dataset)) == (4, 2, 2)


def test_a_quantity_to_predict_has_the_gaps_of_a_numeric_column_even_if_it_looks_like_codes():
    assert prepared("x,y\n3,01\n4,NA\n5,02\n", task="regression").outcomes.tolist() == [1, 2]


NAMES = [f"{first}{last}" for first in ("Ab", "Bo", "Ca", "De") for last in ("rton", "ley", "wick")]
SERIALS = list(range(1001, 1013))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", NAMES * 2, "identifier"),
        ("x", [f"{number:06}" for number in SERIALS], "identifier"),
        ("x", [f"P{number}" for number in range(25_000)], "identifier"),
        ("ticket", [*SERIALS, *(f"PC {number}/A" for number in SERIALS[:6])], "identifier"),
        ("Last Name", NAMES * 5, "identifier"),
        ("name", NAMES[:4], "identifier"),
        ("patient_id", SERIALS * 5, "identifier"),
        ("mrn", [*SERIALS, "A1013"], "identifier"),
        *((name, SERIALS, "identifier") for name in ("Unnamed: 0", "PassengerId", "MRN", "ID", "NHS number", "case #")),
        *((name, NAMES * 5, "identifier") for name in ("Name", "Patient", "PAT_NAME", "Pt Name", "Address1")),
        *((name, SERIALS * 5, "identifier") for name in ("subject", "hadm_id", "patientunitstayid", "MR#", "CSN")),
        *((name, SERIALS, "identifier") for name in ("HospNo", "URN", "Acct #", "S.No", "Sr. No.", "Fallnummer")),
        ("Unnamed: 0", [1.5, 2], "no name"),
        ("x", ["", " "], "no values"),
        ("x", [f"{number} mg" for number in MANY], "units"),
        ("x", ["none"] * 99 + [f"{name} was seen at home by the nurse" for name in NAMES], "free text"),
        ("visit date", [45000, 45001], "dates"),
        *(
            ("x", [date, date, ""], "dates")
            for date in (
                *("2024-01-31", "31/01/2024", "1/31/24", "31.1.2024", "2024-01-31T08:00:00Z", "31 Jan 2024 8:05 PM"),
                *("January 31, 2024", "31JAN2024", "Jan-24", "2024-01", "08:30", "20240131"),
                *("2024Q1", "-2 days", "-1 days +23:00:00"),
            )
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[0]),
)
def test_what_must_not_reach_a_rule_is_left_out(name, cells, reason):
    why = why_left_out(cells, name)
    assert reason in why
    assert not str(cells[-1]).strip() or str(cells[-1]) not in why


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", NAMES * 3),
        ("x", NAMES[:9]),
        ("x", ["1-2", "3-5", "10-19"]),
        ("x", ["1:40", "1:80", "1:160"]),
        ("x", ["May", "June"]),
        ("x", ["Native Hawaiian or Other Pacific Islander", "White"]),
        ("site_id", [1, 2, 3] * 4),
        ("days to date", [3, 40]),
        ("drug name", NAMES * 5),
        ("hospital", SERIALS * 5),
        *((name, SERIALS) for name in ("stay", "length of stay", "age of patient")),
        *((name, SERIALS) for name in ("age", "paid", "lipid", "COVID", "number of visits", "glycemic index")),
    ],
)
def test_what_only_resembles_it_is_kept(name, cells):
    assert why_left_out(cells, name) is None


def test_features_overrides_what_is_left_out():
    dataset = prepared(column_table(SERIALS, "mrn"), features=["MRN"])
    assert (list(dataset.schema.positions), dataset.schema.other_columns) == (["mrn"], ("other",))


def test_groups_and_weights_are_features_only_when_listed():
    table = "p,w,x,y\nAnn,2,1,A\nbob,0.5,2,B\nann ,1,3,A\n"
    dataset = prepared(table, group="P", weight="w")
    assert (list(dataset.schema.positions), dataset.groups.tolist()) == (["x"], [0, 1, 0])
    assert dataset.weights.tolist() == [2, 0.5, 1]
    assert list(prepared(table, group="P", features=["p"]).schema.positions) == ["p"]


@pytest.mark.parametrize(("weight", "words"), [("1e-300", "too small"), ("1e300", "too large")])
def test_a_weight_that_arithmetic_cannot_hold_is_refused(weight, words):
    with pytest.raises(InputError, match=f"row 3: .* {words}"):
        prepared(f"w,x,y\n1,1,A\n{weight},2,B\n", weight="w")


def test_record_numbers_too_long_for_a_float_stay_different_groups():
    frame = pd.DataFrame({"p": [2**60, 2**60 + 1, 2**60], "x": [1, 2, 3], "y": list("ABA")})
    assert prepared(frame, group="p").groups.tolist() == [0, 1, 0]


def test_a_measurement_divides_a_report_by_quartiles():
    [ages] = prepared(column_table(range(21, 61), "age"), subgroups=["age"]).subgroups
    assert ages.levels == ("at most 30", "over 30, at most 40", "over 40, at most 50", "over 50")
    assert np.bincount(ages.codes).tolist() == [10] * 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "outcom"}, 'Option `target`: the table has no column "outcom". Did you mean "outcome"'),
        ({"fixed": ["zzz"]}, 'no column "zzz". Its columns are "w", "g"'),
        ({"labels": {"gg": "G"}}, "Option `labels`"),
        ({"features": ["outcome"]}, "both `target` and `features`"),
        ({"group": "w", "weight": "w"}, "both `weight` and `group`"),
        ({"features": ["w"], "ignore": ["w"]}, "both `features` and `ignore`"),
        ({"weight": "w"}, 'Column "w", row 3: a weight must be above zero'),
        ({"group": "g"}, 'Column "g", row 3: the group is missing'),
        ({"subgroups": ["mrn"]}, "cannot divide a report"),
        ({"ignore": ["w", "g"]}, "No column is left"),
        ({"task": "regression"}, 'Column "outcome", row 2: "A" is not a number'),
    ],
)
def test_options_that_do_not_fit_the_table_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        prepared("w,g,mrn,outcome\n2,a,71,A\n0,,72,B\n", **{"target": "outcome"} | options)


@pytest.mark.parametrize(
    ("outcomes", "options", "classes", "guessed"),
    [
        (["b", "a"], {}, ("a", "b"), False),
        ([0.5, 2.5], {}, (0.5, 2.5), True),
        ([1, 2, 3] * 3, {}, (1, 2, 3), True),
        ([1, 2, 3] * 2, {}, (), True),
        ([1.5, 2, 3] * 3, {}, (), True),
        (list(range(10)) * 3, {}, tuple(range(10)), True),
        (list(range(11)) * 3, {}, (), True),
        ([1, 2, 3], {"criterion": "gini"}, (1, 2, 3), False),
        ([1, 2, 3], {"categorical": "y"}, (1, 2, 3), False),
        ([0, 1], {"task": "regression"}, (), False),
    ],
)
def test_the_task_follows_the_options_or_else_the_target(outcomes, options, classes, guessed):
    dataset = prepared(as_csv([["x", "y"], *([5, outcome] for outcome in outcomes)]), **options)
    assert dataset.schema.target.classes == classes
    assert ("task_guessed" in [notice.code for notice in dataset.notices]) == guessed


def test_options_take_the_schemas_spellings_and_types():
    options = Options(target="Y", positive="1", class_weight={"0": 2}, fixed=("AGE",))
    schema = prepared("Age,y\n5,0\n7,1\n").schema
    exact = exact_options(options, schema)
    assert (exact.target, exact.positive, exact.class_weight, exact.fixed) == ("y", 1, {0: 2}, ("Age",))
    with pytest.raises(InputError, match=r'no class "yes". Its classes are "0", "1"'):
        exact_options(Options(target="y", positive="yes"), schema)


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e300])
@pytest.mark.parametrize("rows", [50, 70_000])
def test_a_numeric_feature_is_described_as_numpy_would(scale, rows):
    unscaled = np.random.default_rng(0).normal(5, 2, rows)
    unscaled[-1] = np.nan
    frame = pd.DataFrame({"x": unscaled * scale, "y": "A"})
    dataset = prepared(frame)
    feature = dataset.schema["x"]
    assert (feature.lowest, feature.highest, feature.has_gaps) == (frame["x"].min(), frame["x"].max(), True)
    assert feature.spread / scale == pytest.approx(np.nanstd(unscaled), rel=0.05)
    assert np.shares_memory(dataset.columns[0], frame["x"].to_numpy())


@pytest.mark.parametrize(("last", "decimals"), [(7.0, 0), (7.25, 2), (1 / 3, None), (1e-12, None), (1e305, 0)])
def test_one_value_in_a_long_column_decides_whether_it_is_whole(last, decimals):
    values = np.append(np.full(70_001, 3.0), last)
    feature = prepared(pd.DataFrame({"x": values, "y": "A"})).schema["x"]
    assert (feature.decimals, feature.spread > 0) == (decimals, True)


def test_the_preview_shows_each_column_and_no_names():
    rows = [[name, "<5" if at == 11 else at + 0.5, at or "", "mf"[at % 2]] for at, name in enumerate(NAMES)]
    who, lab, age, sex = preview(read(as_csv([["who", "lab", "age", "sex"], *rows])))
    assert (who.kind, who.examples, who.task, "identifier" in who.left_out) == ("unused", (), None, True)
    assert 'row 13: "<5" is not a number' in lab.problem
    assert (age.kind, age.gaps, age.distinct, age.highest, age.task) == ("numeric", 1, 11, 11, "regression")
    assert (sex.kind, sex.examples, sex.task) == ("categorical", ("f", "m"), "classification")


def test_a_warning_shows_the_invisible_difference_between_two_categories():
    [notice] = prepared(column_table(["Ward A", "Ward\u00a0A"])).notices
    assert '"Ward A", "Ward\\u00a0A"' in notice.text


def test_bracketed_numbers_do_not_turn_a_column_into_categories():
    with pytest.raises(InputError, match=r'"\(0.5\)" is not a number'):
        prepared(column_table([*MANY, *(f"({number})" for number in MANY)] * 4))


def test_bytes_are_read_as_the_text_that_they_hold():
    frame = pd.DataFrame({"x": [b"Male", "Frau Ö".encode(), b""], "y": ["A", "B", "A"]})
    assert column_of(prepared(frame)) == ["Male", "Frau Ö", None]


@pytest.mark.parametrize("place", [0, 50])
@pytest.mark.parametrize(("rows", "decimal"), [(60, None), (60, "."), (2, ".")])
def test_one_decimal_comma_makes_no_thousands_of_its_column(rows, decimal, place):
    cells = [f"1.{250 + row}" for row in range(rows)]
    cells.insert(place, '"37,5"')
    text = "x,y\n" + "".join(f"{cell},{'AB'[row % 2]}\n" for row, cell in enumerate(cells))
    assert "1.250" in read(text, decimal=decimal)["x"].tolist()
    with pytest.raises(InputError, match='"37,5" has a decimal comma'):
        prepared(read(text, decimal=decimal))
    assert prepared(read(text, decimal=",")).schema["x"].highest == 1249 + rows


@pytest.mark.parametrize("mark", [".a", "\\N", "<NA>", "(null)", "$SYSMIS"])
def test_another_programs_missing_value_is_no_category_however_common(mark):
    text = "x,y\n" + f"0,A\n1,B\n{mark},A\n" * 20
    with pytest.raises(InputError, match=r"row 4: .* is not a number"):
        prepared(text)
    assert prepared(text, missing=[mark]).schema["x"].categories == (0, 1)


def test_numbered_diagnoses_are_codes():
    schema = prepared("diag_1,age at dx,y\n" + "250.00,40,A\n250.01,50,B\n428,60,A\n" * 5).schema
    assert schema["diag_1"].categories == ("250.00", "250.01", "428")
    assert schema["age at dx"].kind == "numeric"


def test_rows_named_by_r_are_refused_with_a_fix_that_works():
    text = '"x"\t"y"\n"1"\t5\t"A"\n"2"\t7\t"B"\n'
    with pytest.raises(InputError, match="separator before the header"):
        read(text)
    assert read("\t" + text)["x"].tolist() == [5, 7]
