"""The same rows give the same model, however they were saved."""

import io
import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier

import glasstree
from glasstree.tables import encode, frame_from_rows, read_chunks, read_table, spelt
from glasstree.tables.floats import as_printed
from glasstree.tables.names import Names
from glasstree.tables.values import is_code, is_gap, plain_numbers, readings
from glasstree.tree.schema import CellReading
from tests.random_tables import random_table
from tests.samples import HEALTH_TARGETS, shared_table
from tests.tables.writing import as_csv, as_xlsx, fingerprint, prepared, read, rows_of, saved_at_random


def awkward_table(seed):
    rows = random.Random(seed).choice([40, 130])
    frame = random_table(seed, rows, classes=seed % 3 + 1 if seed % 3 else 0)
    numbers = np.random.default_rng(seed)
    # A spreadsheet keeps 15 digits.
    frame = frame.round(9)
    frame["cost"] = numbers.uniform(10, 2e6, rows).round(2)
    frame["zip"] = numbers.choice(["01234", "00420", "90210"], rows)
    frame["höhe"] = numbers.choice(
        ["5'11\"", "A&E, nights", "très; bas", "a|b", "None", "two\nlines"][: seed % 5 + 2], rows
    )
    frame["flag"] = numbers.random(rows) < 0.5
    return frame


def assert_same_data(found, expected):
    assert [feature.name.lower() for feature in found.schema.features] == list(expected.schema.positions)
    for ours, theirs in zip(found.schema.features, expected.schema.features, strict=True):
        assert getattr(ours, "categories", None) == getattr(theirs, "categories", None)
    for ours, theirs in zip((*found.columns, found.outcomes), (*expected.columns, expected.outcomes), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def check_random_form(seed):
    frame, choices = awkward_table(seed), random.Random(seed)
    data = saved_at_random(frame, choices)
    expect = choices.choice([(), ["y"]])
    found = read_table(data, expect=expect)
    assert_same_data(prepared(found), clean := prepared(frame))
    assert fingerprint(found) == fingerprint(frame)

    # A batch keeps the empty rows that a layout adds, and every patient here has a cost.
    patients = [
        chunk[[bool(cell.strip()) for cell in spelt(chunk[Names(chunk.columns).get("cost")]).to_pylist()]]
        for chunk in read_chunks(data, expect=expect)
    ]
    chunks = [encode(clean.schema, chunk, clean.schema.features) for chunk in patients]
    for parts, whole in zip(zip(*chunks, strict=True), clean.columns, strict=True):
        np.testing.assert_array_equal(np.concatenate(parts), whole)


@pytest.mark.parametrize("seed", range(65))
def test_any_form_of_a_table_gives_its_fingerprint(seed):
    check_random_form(seed)


@pytest.mark.parametrize("name", HEALTH_TARGETS)
def test_health_tables_are_read_as_pandas_reads_them(name):
    path, target = shared_table("health", name), HEALTH_TARGETS[name]
    frame = read_table(path)
    pd.testing.assert_frame_equal(frame, pd.read_csv(path), check_dtype=False, check_exact=True)
    dataset = prepared(frame, target=target)
    assert dataset.summary.left_out == ()
    assert prepared(pd.read_csv(path, dtype=str, keep_default_na=False), target=target).schema == dataset.schema


def test_any_dtype_gives_the_same_fingerprint():
    frame = awkward_table(1)
    text = frame.select_dtypes("str").columns
    expected = fingerprint(frame)
    for same in (
        frame.astype(object),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype(dict.fromkeys(text, "category")),
        frame.astype(dict.fromkeys(text, "string[python]")),
        frame.set_axis([f"row {number}" for number in range(len(frame))]),
        frame_from_rows(frame.to_dict("records")),
        pd.read_csv(io.StringIO(frame.to_csv(index=False, na_rep="NA")), dtype=str, keep_default_na=False),
        read(as_xlsx(rows_of(frame))),
    ):
        assert fingerprint(same) == expected


def test_a_short_float_is_widened_to_what_numpy_prints():
    bits = np.random.default_rng(0).integers
    powers = (2.0 ** np.arange(-149, 128)).astype(np.float32)
    singles = [bits(0, 2**32, 3000, np.uint32).view(np.float32), bits(110 << 23, 153 << 23, 20_000, np.uint32)]
    singles += [powers, -powers, np.nextafter(powers, 0), np.float32([0, 1.1, np.inf, np.nan])]
    for values in (np.concatenate([each.view(np.float32) for each in singles]), np.float16([1.1, np.nan, 1.1, 0.3])):
        np.testing.assert_array_equal(as_printed(values), values.astype(str).astype(float))


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "Sparse[float32]", "category", "object"])
def test_single_precision_gives_the_model_and_the_answers_of_its_csv(dtype, tmp_path):
    cells = np.float32([1.0, 1.1, 1.2, np.nan] * 5)
    frame = pd.DataFrame({"x": pd.Series(list(cells), dtype=object if dtype == "object" else "float32").astype(dtype)})
    frame["y"] = list("AABA") * 5
    if dtype != "category":
        assert prepared(frame).schema == prepared("x,y\n" + "1,A\n1.1,A\n1.2,B\n,A\n" * 5).schema
    rule = {"if": {"feature": "x", "at_most": 1.1, "missing": True}, "then": {"predict": "A"}, "else": {"predict": "B"}}
    (path := tmp_path / "tree.json").write_text(json.dumps({"target": "y", "tree": rule}))
    model = glasstree.load(path)
    assert model.predict(frame).tolist() == frame["y"].tolist()
    for row in (frame.iloc[[1]], {"x": cells[1]}):
        assert model.explain(row).to_json()["prediction"] == "A"


def test_a_tree_from_scikit_learn_answers_single_precision_as_scikit_learn_does():
    numbers = np.random.default_rng(0)
    # Neighbouring floats, so that every threshold has a value on each side that is as near as can be.
    frame = pd.DataFrame({"x": (np.float32(1100.1).view(np.uint32) + np.arange(60, dtype=np.uint32)).view(np.float32)})
    fitted = DecisionTreeClassifier().fit(frame, numbers.integers(2, size=60))
    assert glasstree.from_sklearn(fitted).predict(frame).tolist() == fitted.predict(frame).tolist()


def test_every_float_is_read_exactly(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2**63, 30_000).view(np.float64)
    values = np.concatenate([bits[np.isfinite(bits)][:20_000], np.random.default_rng(1).normal(size=20_000)])
    values[:3] = 5e-324, 2.2250738585072011e-308, 0.1 + 0.2
    small = values[np.abs(values) < 1e15]
    for chosen in (values, small, values[:50]):
        (path := tmp_path / "floats.csv").write_text(as_csv([["x", "y"], *([repr(x), "A"] for x in chosen.tolist())]))
        assert read_table(path)["x"].tolist() == chosen.tolist()


@pytest.mark.parametrize(
    "late", ["007", "inf", "1e999", "12 mg", "1_0", "0x1F", "12345678901234567891", "True", "1,234"]
)
def test_a_late_cell_that_is_no_clear_number_keeps_its_column_as_text(late):
    cells = ["1", "2"] * 200 + [late]
    assert read(as_csv([["x", "y"], *([cell, "A"] for cell in cells)]))["x"].tolist() == cells


@pytest.mark.parametrize("mark", ".,")
def test_the_quick_way_through_numbers_agrees_with_each_cell_read_alone(mark):
    choices, settled = random.Random(0), 0
    pieces = ["0", "1", "25", "7", "300", mark, mark, ".", "-", "+", "e", " ", "\u00a0", "NA", "nan", "inf", "x", ""]
    for _ in range(3000):
        cells = ["".join(choices.choices(pieces, k=choices.randint(1, 3))) for _ in range(2)] + [None]
        values = plain_numbers(pa.array(["007", *cells], pa.large_string())[1:], mark)
        if values is not None:
            settled += 1
            alone = [readings(cell or "")[mark == ","] for cell in cells]
            np.testing.assert_array_equal(values, alone, str(cells))
            for cell, value in zip(cells[:2], alone, strict=False):
                assert not is_code(cell.strip()) if value == value else is_gap(cell, CellReading()), cell
    assert settled > 50


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("height", ["6", "5'11\""])
def test_cells_of_several_lines_are_whole_wherever_a_block_ends(end, height):
    frame = read(("x,note\n" + f'1.5,"seen,\n\n07 days"\n2.5,{height}\n' * 45_000).replace("\n", end))
    assert frame.to_dict("list") == {"x": [1.5, 2.5] * 45_000, "note": ["seen,\n\n07 days", height] * 45_000}
