"""The files that health researchers have, and a batch's one row for each record."""

import io
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from glasstree.errors import InputError, LimitError
from glasstree.limits import Limits
from glasstree.tables import read_chunks, read_table, sheets_of
from glasstree.tables.origin import Declared, Origin
from tests.tables.writing import as_xlsx, read, rows_of, with_member

ROWS = [["age", "sbp", "y"], [50, 120.5, "home"], [61, None, "died"], [72, 99.0, "home"]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def saved(form, folder, frame=FRAME, **declarations):
    path = folder / f"table.{form}"
    if form == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("Data")
        for number, row in enumerate(rows_of(frame)):
            for at, cell in enumerate(row):
                sheet.write(number, at, cell)
        book.save(str(path))
    elif form == "ods":
        frame.to_excel(path, index=False, engine="odf")
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("export/table.csv", frame.to_csv(index=False))
            archive.writestr("__MACOSX/export/._table.csv", "")
    else:
        getattr(pyreadstat, f"write_{form}")(frame, str(path), **declarations)
    return path.read_bytes()


@pytest.mark.parametrize("form", ["sav", "dta", "xport", "xls", "ods", "zip"])
def test_a_format_is_read_within_the_limits_or_named_as_damaged(form, tmp_path):
    data = saved(form, tmp_path)
    assert rows_of(read_table(data, limits=Limits(max_rows=3, max_columns=3))) == ROWS
    assert sum(map(len, read_chunks(data))) == 3
    for limits in (Limits(max_rows=2), Limits(max_columns=2)):
        with pytest.raises(LimitError):
            read_table(data, limits=limits)
    for cut in (150, len(data) // 2 + 1, len(data) - 30)[: 2 if form == "xls" else 3]:
        with pytest.raises(InputError, match="damaged"):
            read_table(data[:cut])


def test_a_compressed_spss_file_is_read(tmp_path):
    data = saved("sav", tmp_path, compress=True)
    assert data.startswith(b"$FL3")
    assert rows_of(read_table(data)) == ROWS
    with pytest.raises(InputError, match="damaged"):
        read_table(data[:-30])


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_that_ends_inside_a_row_is_refused(version, tmp_path):
    frame = pd.concat([FRAME.assign(y=FRAME.y + "...")] * 20)  # 23 bytes to a row
    data = saved("xport", tmp_path, frame, file_format_version=version)
    assert len(read_table(data)) == 60
    for records in range(1, 15):
        with pytest.raises(InputError, match="cut short"):
            read_table(data[: -80 * records])
    with pytest.raises(InputError, match="several tables"):
        read_table(data + data[240:])


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_is_refused_wherever_its_bytes_show_a_cut(version, tmp_path):
    # Zero is stored as NUL bytes, which must not pass for padding.
    data = saved("xport", tmp_path, pd.DataFrame(0.0, range(25), list("abc")), file_format_version=version)
    assert len(read_table(data)) == 25
    for kept in range(8, 640, 8):
        # A version 5 file states no number of rows, so this cut leaves the very bytes of a shorter table's file.
        if version == 8 or kept % 240:
            with pytest.raises(InputError, match="cut short"):
                read_table(data[: kept - 640])


def test_a_nul_byte_is_named_with_its_row():
    with pytest.raises(InputError, match="Row 3 has a NUL byte"):
        read("a,b\n1,2\n3,\x004\n5,6\n")
    with pytest.raises(InputError, match="byte-order mark"):
        read_table("a,b\n1,2\n".encode("utf-16-le"))


def test_what_spss_declares_is_handed_on(tmp_path):
    data = saved(
        "sav",
        tmp_path,
        pd.DataFrame({"pain": [1.0, 2, 9]}),
        column_labels=["Pain at rest"],
        variable_value_labels={"pain": {1: "mild", 2: "severe", 9: "not asked"}},
        missing_ranges={"pain": [{"lo": 8, "hi": 9}]},
        variable_measure={"pain": "ordinal"},
    )
    frame = read_table(data)
    assert rows_of(frame) == [["pain"], [1], [2], [None]]
    assert Origin.of(frame).declared == {"pain": Declared("Pain at rest", ((1, "mild"), (2, "severe")), (8, 9), (1, 2))}


def test_a_run_of_cells_in_ods_is_measured_before_it_is_loaded(tmp_path):
    repeated = b'<table:table-row table:number-rows-repeated="900000">'
    data = with_member(saved("ods", tmp_path), "content.xml", lambda xml: xml.replace(b"<table:table-row>", repeated))
    with pytest.raises(LimitError, match="limit"):
        read_table(data, limits=Limits(max_bytes=1_000_000))


def test_names_stand_in_for_a_header():
    for data in (FRAME.to_csv(index=False, header=False, sep=";"), as_xlsx(ROWS[1:])):
        assert rows_of(read(data, names=ROWS[0])) == ROWS
        with pytest.raises(InputError, match="has 3"):
            read(data, names=["age", "y"])


def test_twin_names_are_told_apart():
    frame = read("age,Complete?,y,complete?\n50,no,A,yes\n")
    assert list(frame) == ["age", "Complete? (column 2)", "y", "complete? (column 4)"]
    assert Origin.of(frame).twins == tuple(frame.columns[1::2])


def test_the_sheets_are_listed():
    assert sheets_of(read(as_xlsx({"Cover": [["Read me"]], "Data": ROWS}))) == ("Data", ("Cover", "Data"))


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_with_no_stored_result_is_no_gap_and_no_zero(engine):
    pd.DataFrame({"visits": [1, "=2+2"], "y": ["a", "b"]}).to_excel(book := io.BytesIO(), index=False, engine=engine)
    with pytest.raises(InputError, match=r"row 3: .* formula"):
        read_table(book.getvalue())


def test_a_workbook_whose_zip_headers_differ_in_time_is_whole():
    data = bytearray(as_xlsx(ROWS))
    for part in zipfile.ZipFile(io.BytesIO(data)).infolist():
        data[part.header_offset + 10] ^= 1
    assert rows_of(read_table(data)) == ROWS


def test_no_one_column_makes_parquet_damaged():
    stage = pd.Categorical(["low"], ["low", "high"], ordered=True)
    table = pa.table(pd.DataFrame({"month": pd.period_range("2024-03", periods=1, freq="M"), "stage": stage}))
    more = {
        "hash": pa.array([b"\xff\x00"]),
        "at": pa.array([1], pa.time64("ns")),
        "ward": pa.array([202401150000000001]).cast(pa.decimal128(38, 0)),
    }
    pq.write_table(pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more), file := io.BytesIO())
    frame = read_table(file.getvalue())
    assert frame.loc[0, ["month", "hash", "ward"]].tolist() == [pd.Timestamp("2024-03"), "ff00", "202401150000000001"]
    assert Origin.of(frame).declared["stage"].ordered == ("low", "high")


CSV = ["a,name,b", "1,Ann,2", '3,"Lee, Jo",4']
LINES = ['{"a": "1", "b": "2"}', '{"a": "3", "b": "4"}']


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("lines", "odd", "is_broken"),
    [
        *((CSV, odd, False) for odd in (",,", ",", "n/k,,n/k", "Average,,3", "5,5'11\",6")),
        *((CSV, odd, True) for odd in ('5,"Bob,6', '5,"Bob" Day,6', "5,Day, Bob,6", "5", "5,B\0b,6", "\0\0")),
        *((LINES, odd, True) for odd in ('{"a": "5\0"}', '{"a\0": 5}', '{"a\\ud800": 5}')),
        *((LINES, odd, True) for odd in ('{"a": 5,', '{"a":', "oops", '{"a": [5]}', '{"a": 5, "a": 6}')),
    ],
)
def test_a_batch_has_a_row_for_each_record_and_a_bad_one_spoils_no_other(lines, odd, is_broken, place):
    at = len(lines) - 2 + place
    chunks = list(read_chunks("\n".join([*lines[:at], odd, *lines[at:], "", ""]).encode(), expect=["a", "b"]))
    whole = pd.concat(chunks)
    assert whole.drop(whole.index[place])[["a", "b"]].to_numpy().tolist() == [["1", "2"], ["3", "4"]]
    has_problem = is_broken or (odd == "Average,,3" and place != 1)  # totals stand first or last
    assert [at for chunk in chunks for at in Origin.of(chunk).ragged_among(whole.index)] == [place] * has_problem


@pytest.mark.parametrize("seed", range(40))
def test_two_stray_quotes_hide_no_row_of_a_batch(seed):
    choices = random.Random(seed)
    rows = [[f"P{at}", choices.choice(["Ann", "Bob"]), str(at + 20), choices.choice(["", "yes"])] for at in range(8)]
    first, second = sorted(choices.sample(range(8), 2))
    opens = choices.randrange(4)
    closes = choices.choice([opens, choices.randrange(4)])
    rows[first][opens] = '"' + rows[first][opens]
    rows[second][closes] += '"'
    [chunk] = read_chunks("\n".join(map(",".join, [["id", "name", "age", "seen"], *rows])).encode())
    assert [cell.strip('"') for cell in chunk["id"]] == [f"P{at}" for at in range(8)]
    assert first in Origin.of(chunk).ragged_among(chunk.index).keys() <= {first, second}
