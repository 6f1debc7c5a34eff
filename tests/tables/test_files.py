"""Layouts that are read, and those that get a message."""

import datetime
import decimal
import gzip
import io
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from glasstree.errors import InputError
from glasstree.tables import frame_from_rows, read_chunks, read_table
from glasstree.tables.origin import Origin, as_written
from tests.tables.writing import as_xlsx, column_of, prepared, read, rows_of

CLEAN = [["x", "y"], [1.5, "A"], [2.5, "B"], [4.25, "A"]]
BODY = "1.5,A\n2.5,B\n4.25,A\n"


def refusal(source, **settings):
    with pytest.raises(InputError) as caught:
        prepared(read(source, **settings))
    return caught.value


@pytest.mark.parametrize(
    "text",
    [
        "Ward report\n\nx,y\n" + BODY,
        "Ward report,\nx,y\n" + BODY,
        "Report; made by night\nx,y\n" + BODY,
        "Exported,2024-01-31\nWard,7 West\n\nx,y\n" + BODY,
        "Labs,Labs\nx,y\n" + BODY,
        "# exported\n# by night\nx,y\n" + BODY,
        "\n\n \nx,y\n\n1.5,A\n  \n,\n2.5,B\n4.25,A\n,\n\n",
        'sep=;\nx;y\n1,5;A\n2,5;B\n"4,25";A',
        "x,y\r\n1.5,A\n2.5,B\r4.25,A",
        "x,y,\n" + BODY,
        "x,y\n1.5,A,\n2.5,B,\n4.25,A,\n",
        ",x,,y\n,1.5,,A\n,2.5,,B\n,4.25,,A\n",
        '"x", "y"\n "1.5" , "A"\n2.5, B\n4.25,="A"\n',
        "x,y\n1.5,A\nx,y\n2.5,B\n4.25,A\n",
        "| x | y |\n| 1.5 | A |\n| 2.5 | B |\n| 4.25 | A |\n",
    ],
)
@pytest.mark.parametrize("expect", [(), ["Y"], ["A"]])
def test_a_layout_gives_the_clean_table(text, expect):
    assert rows_of(read(text, expect=expect)) == CLEAN


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("weight, kg;y\n1,5;A\n2,5;B\n", [["weight, kg", "y"], [1.5, "A"], [2.5, "B"]]),
        ("x\n1,5\n2,5\n", [["x"], [1.5], [2.5]]),
        ("x\n1.234\n2.345\n", [["x"], [1.234], [2.345]]),
        ("0,1\n5,6\n0,1\n7,8\n", [["0", "1"], [5, 6], [0, 1], [7, 8]]),
        (",x\nr1,a\nr2,b\n", [["Unnamed: 0", "x"], ["r1", "a"], ["r2", "b"]]),
        ("[x],y\na;b,A\nc;d,B\n", [["[x]", "y"], ["a;b", "A"], ["c;d", "B"]]),
        ('x,y\n5\'11",A\n"a\r\n""b""",B\n', [["x", "y"], ["5'11\"", "A"], ['a\n"b"', "B"]]),
        ("op,y\nPartial,4\nPartial,6\nTotal,3\n", [["op", "y"], ["Partial", 4], ["Partial", 6], ["Total", 3]]),
        ('n,at,y\n1,"Flat 2, Mill St\nLeeds, UK",A\n', [["n", "at", "y"], [1, "Flat 2, Mill St\nLeeds, UK", "A"]]),
        (
            "op,y\na,1\na,2\nTotal,3\na,1\nTotal,4\n",
            [["op", "y"], ["a", 1], ["a", 2], ["Total", 3], ["a", 1], ["Total", 4]],
        ),
        ('n,y\n1,"sore\n5 mg, 3 times"\n', [["n", "y"], [1, "sore\n5 mg, 3 times"]]),
        ('n,at,y\n1,"Mill St,\nLeeds, UK",A\n', [["n", "at", "y"], [1, "Mill St,\nLeeds, UK", "A"]]),
        ("x,y\n1,1\n2,2\n3,3\n", [["x", "y"], [1, 1], [2, 2], [3, 3]]),
        ("x,y\n<1,C\n2,A\n3,B\n", [["x", "y"], ["<1", "C"], ["2", "A"], ["3", "B"]]),
        ("PAR1,y\n1,A\n", [["PAR1", "y"], [1, "A"]]),
        ("x,y\n", [["x", "y"]]),
    ],
)
def test_a_table_that_only_resembles_a_layout_is_left_as_it_is(text, rows):
    assert rows_of(read(text)) == rows


def test_expected_names_find_a_header_that_nothing_else_marks():
    assert rows_of(read("Ward,West\nsex,y\nm,A\nf,A\n", expect=["y"])) == [["sex", "y"], ["m", "A"], ["f", "A"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "µg/l", "Größe", "€", "“x”", "±§¶"])
def test_an_accent_far_down_the_file_is_read(encoding, word):
    text = "x,y\n" + "1,plain words of no interest\n" * 3000 + f"2,{word}\n"
    assert read(text.encode(encoding))["y"].iloc[-1] == word


@pytest.mark.parametrize("word", ["血压", "Давление", "ضغط", "😀", "charset=cp1252 é", "Ã©", "x\u22125", "≥€"])
def test_utf8_is_never_taken_for_another_encoding(word):
    assert read(f"x,y\n1,{word}\n")["y"].tolist() == [word]


@pytest.mark.parametrize("word", ["Müller", "5 µg", "it\u2019s", "Łódź", "Давление", "男"])
@pytest.mark.parametrize(("is_first", "between"), [(True, 0), (False, 0), (True, 3000), (False, 3000)])
def test_a_windows_row_in_a_utf8_file_is_named_wherever_it_is(word, is_first, between):
    rows = ["1,Zoë\n".encode("cp1252"), b"2,plain words of no interest\n" * between, f"3,{word}\n".encode()]
    data, row = b"x,y\n" + b"".join(rows if is_first else rows[::-1]), 2 if is_first else between + 3
    with pytest.raises(InputError, match=f"Row {row} is not UTF-8.* mixes encodings"):
        read_table(data)
    [chunk] = read_chunks(data)
    assert word in chunk["y"].tolist()
    assert [number for number, _ in Origin.of(chunk).ragged] == [row]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Давление", "cp1251"), ("café", "mac_roman"), ("Krätze", "cp850"), ("płeć", "cp1250"), ("血压正常", "gbk")],
)
def test_another_encoding_is_not_garbled(word, encoding):
    for text, row in ((f"x,y\n1,a\n2,{word}\n", 3), (f"x,{word}\n1,a\n2,b\n", 1)):
        with pytest.raises(InputError, match=f"Row {row} is not UTF-8"):
            read_table(text.encode(encoding))


@pytest.mark.parametrize(
    "word", ["JOSÉ\u2019S", "«\xa0café\xa0»", "„Maß“", "HYVÄ”", "þýðing", "Nataša", "ação", "5 m³/h"]
)
def test_windows_text_that_resembles_another_encoding_is_read(word):
    assert read_table(f"x,y\n1,é\n2,{word}\n".encode("cp1252"))["y"].tolist() == ["é", word]


@pytest.mark.parametrize(
    ("text", "words", "column", "row"),
    [
        ("1.5,A\n2.5,B\n", "no header.*`names`", None, 1),
        ("p,red,big\ne,red,small\np,tan,big\n", "no header.*`names`", None, 1),
        ("x y\n1.5 A\n2.5 B\n", "separated by spaces", None, None),
        ("% by night\n@RELATION ward\n@attribute x real\n@data\n1\n", "ARFF", None, None),
        ("x,z,y\n" + "1,a,A\n2,b,B\n" * 9 + "Source,,\n,,checked\n,,\n,see appendix,\n", "like a note", "x", 20),
        ("x,z,y\n1,2,A\n3,B\n4,5,A\n", 'Row 3 has 2 cells, .* stops before column "y"', "y", 3),
        ("Title\n\nx,y\n1,A\n\n2,5,B\n3,A\n", "Row 6 has 3 cells, .* Put quotes", "y", 6),
        ("x,z,y\n1,2,A\n1,5,B,\n3,4,A\n", "Row 3 has 4 cells", "y", 3),
        ("x,y\n1,5,A\n2,5,B\n", "Row 2 has 3 cells", "y", 2),
        ('x,y\n1,A\n2,"B\n3,A\n', "Row 3 has a cell that does not end", None, 3),
        ('x,y\n1,"A\n2,"B"\n3,A\n', "Row 2 has a cell that does not end", None, 2),
        ('x,y\n"1,234",A\n"2,500",B\n', '"1,234" could be 1234 or 1.234', "x", 2),
        ("x;y\n950;A\n1.234;B\n", '"1.234" could be 1.234 or 1234', "x", 3),
        ("x\ty\n950\tA\n1.234\tB\n", '"1.234" could be 1.234 or 1234', "x", 3),
        ("x;y\n1,5;A\n2,5;B\n3.5;A\n", '"3.5" has a decimal point', "x", 4),
        ("x,y\nmg/dl,\n" + BODY, "units or a second header", "x", 2),
        ("x,y\nDose given,Outcome\n" + BODY, "units or a second header", "x", 2),
        ("x,y\n" + BODY + "Total,\n", "row of totals", "x", 5),
        ("ward,x,y\na,1,3\nb,2,5\na,4,2\nTOTAL:,7,10\n", "row of totals", "ward", 5),
        ("ward,x,y\nAll,1,A\nb,2,B\nb,4,A\nMean,2.3,\n", "row of totals", "ward", 5),
        ("ward,x,y\nTotal,7,10\na,1,3\nb,2,5\na,4,2\n", "row of totals", "ward", 2),
        ("ward,x,y\na,1,0\na,2,1\na Total,3,1\nb,4,1\nb,1,0\nb Total,5,1\nc,2,0\n", "a subtotal", "ward", 4),
        ('x,z,y\n1,2,A\n3,"4,B\n5,6,A\n7,8",B\n', "Row 3 has a cell that does not end", None, 3),
        ("x,y\n" + BODY + "8.25,\n", "sum of the cells above", "x", 5),
        ("y,x\nA,1\nB,2\nA,3\n,\nSource: the ward,\n", "looks like a note", "y", 6),
        ('t,x,y\n"a\nb",1,A\n\n\nc,inf,B\n', '"inf" is not a number', "x", 5),
        ("", "The file is empty", None, None),
        (" \n,,\n", "The file is empty", None, None),
        ("x,y\n", "The table has no rows", "y", None),
        ('[{"x": 1, "y": "A"}, {"x": [2], "y": "B"}]', "not a list or an object", "x", 2),
        ('{"x": 1, "y": "A"}\n{"x": 2, "X": 3, "y": "B"}', "twice", "x", 2),
        ('[{"x": 1, "x": 2, "y": "A"}]', "twice", "x", 1),
        ('[{"x": 1, "y": "A"}, {"x": 2, "y": "B"', "not valid at row 2", None, 2),
        ('[{"x": 1, "y": "A"} {"x": 2}]', "not valid at row 2", None, 2),
        ('[{"x": 1, "y": "A"}] [{"x": 2}]', "more after the list", None, 2),
        ('// by night\n[{"x": 1, "y": "A"}]', "comment or a code fence", None, 1),
        ("[[1, 2], [3, 4]]", "Row 1 is not an object", None, 1),
        ('[{"x": "\\ud800", "y": "A"}]', "not valid Unicode", None, None),
        ('[{"\\ud800": 1, "y": "A"}]', "not valid Unicode", None, None),
        ('[{"x": 1, "y": "A"}, {"x": Infinity, "y": "B"}]', "not a number", "x", 2),
    ],
)
def test_what_is_ambiguous_or_broken_gets_its_row_and_column(text, words, column, row):
    with pytest.raises(InputError, match=words) as caught:
        prepared(text)
    assert (caught.value.column, caught.value.row) == (column, row)


@pytest.mark.parametrize(
    ("late", "words"),
    [
        (b"7,A", "has 2 cells"),
        (b"7,8,A,B", "has 4 cells"),
        (b'7,8,"A', "does not end"),
        (b"7,8,\xe9", "not UTF-8"),
    ],
)
def test_a_fault_far_down_a_long_file_gets_its_row(late, words):
    text = b"x,z,y\n" + '1.5,2,"é, B"\n\n'.encode() * 80_000 + late + b"\n1,2,A\n"
    with pytest.raises(InputError, match=f"Row 160002 .*{words}"):
        read_table(text)
    chunks = list(read_chunks(text))
    assert sum(map(len, chunks)) == 80_002
    assert [chunk.index[at] + 2 for chunk in chunks for at in Origin.of(chunk).ragged_among(chunk.index)] == [160_002]


def test_rows_keep_their_numbers_in_a_filtered_frame():
    frame = read("Title\nx,y\n\n1,A\n2,B\n\ninf,A\n3,B\n")
    with pytest.raises(InputError, match='Column "x", row 7'):
        prepared(frame[frame["y"] == "A"])


def test_a_frame_from_elsewhere_is_named_by_its_index():
    with pytest.raises(InputError, match='Column "x", row at index 11'):
        prepared(pd.DataFrame({"x": [1.5, float("inf")], "y": ["A", "B"]}, index=[10, 11]))


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_decimal_settles_what_the_file_does_not(mark, value):
    assert read("x;y\n950;A\n1.234;B\n", decimal=mark)["x"].tolist() == [950, value]


def test_a_column_is_typed_by_its_own_cells_and_can_be_had_as_written():
    def written(frame):
        return pd.DataFrame({name: as_written(column) for name, column in frame.items()})

    frame = read('x,z,word,n\n1.250,"0,5", a,1\n2.10,NA,?,2\nNA,3,NA,3\n')
    assert rows_of(frame)[1:] == [[1.25, 0.5, "a", 1], [2.1, None, "?", 2], [None, 3, None, 3]]
    assert rows_of(written(frame.iloc[[2, 0]]))[1:] == [["NA", "3", "NA", 3], ["1.250", "0,5", " a", 1]]
    frame.loc[0, "x"] = 9.0
    assert rows_of(written(frame))[1] == [9.0, "0,5", " a", 1]


def test_the_frame_is_an_ordinary_one():
    frame = read("n,x,word,flag,maybe,code\n1,1.5, a ,TRUE,true,01\n2,NA,NA,FALSE,NA,02\n")
    assert list(map(str, frame.dtypes)) == ["int64", "float64", "str", "bool", "boolean", "str"]
    assert rows_of(frame)[1:] == [[1, 1.5, "a", True, True, "01"], [2, None, None, False, None, "02"]]
    frame.loc[0, "x"] = 3.0
    assert pd.read_parquet(io.BytesIO(frame.to_parquet()))["x"][0] == 3.0


def test_a_stream_is_read_and_left_open():
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    for stream in (io.BytesIO(gzip.compress(b"x,y\n" + BODY.encode())), Pipe(b"x,y\n" + BODY.encode())):
        assert rows_of(read_table(stream)) == CLEAN
        assert not stream.closed


def test_chunks_keep_cells_as_they_are_written():
    [chunk] = read_chunks(b"x;y\n1,50; A\nNA;B\n")
    assert rows_of(chunk) == [["x", "y"], ["1,50", " A"], ["NA", "B"]]
    assert [list(chunk.columns) for chunk in read_chunks(b"x,y\n")] == [["x", "y"]]


def test_chunks_all_have_a_column_that_turns_up_late():
    lines = b'{"x": 1}\n' * 150 + b'{"X": 2, "late": "a"}\n'
    chunks = list(read_chunks(lines))
    assert len(chunks) > 1
    assert {tuple(chunk.columns) for chunk in chunks} == {("x", "late")}
    assert rows_of(read(lines))[-2:] == [[1, None], [2, "a"]]


def test_rows_may_mix_types_in_a_column():
    frame = frame_from_rows([{"x": 1.234, "y": "A"}, {"x": "2,5", "y": "B"}, {"x": 3, "y": "A"}, {"y": "B"}])
    assert column_of(prepared(frame)) == [1.234, 2.5, 3.0, None]


class TestWorkbooks:
    def test_the_sheet_is_found_by_its_columns_or_by_name(self):
        data = as_xlsx({"Cover": [["Read me"]], "Codes": [["code", "means"], ["A", "well"]], "Data": CLEAN})
        assert rows_of(read(data, sheet=" data")) == CLEAN
        notices = prepared(read(data, expect=["y"])).notices
        assert 'Sheet "Data" was read, and not "Cover", "Codes"' in notices[0].text
        assert 'Did you mean "Data"?' in str(refusal(data, sheet="Dta"))

    def test_empty_sheets_are_not_remarked_on(self):
        assert prepared(read(as_xlsx({"Sheet1": [], "Data": CLEAN, "Sheet3": []}))).notices == ()

    def test_a_hidden_sheet_is_passed_over(self):
        def hide(workbook):
            workbook.worksheets()[1].activate()
            workbook.worksheets()[0].hide()

        assert rows_of(read(as_xlsx({"Old": [["x", "y"], [9, "Z"]], "Data": CLEAN}, edit=hide))) == CLEAN

    def test_an_error_cell_is_refused_by_the_row_on_screen(self):
        def spoil(workbook):
            workbook.worksheets()[0].write_formula("C6", "=1/0", None, "#DIV/0!")

        error = refusal(as_xlsx(CLEAN, corner=(3, 2), edit=spoil))
        assert ("#DIV/0!" in str(error), error.column, error.row) == (True, "x", 6)

    def test_a_cell_merged_downwards_holds_for_each_row(self):
        def merge(workbook):
            workbook.worksheets()[0].merge_range("B2:B3", "A")

        assert read(as_xlsx([["x", "y"], [1], [2], [9, "B"]], edit=merge))["y"].tolist() == ["A", "A", "B"]

    def test_stored_types_are_read_as_a_csv_of_them_would_be(self):
        rows = [["seen", "hours", 2020, "flag", "y"], [datetime.date(2024, 1, 31), 2, "01", True, "A"]]
        dataset = prepared(read(as_xlsx([*rows, [datetime.datetime(2024, 2, 1, 8), "5+", "02", False, "B"]])))
        categories = {feature.name: feature.categories for feature in dataset.schema.features}
        assert categories == {"2020": ("01", "02"), "flag": (False, True), "hours": ("2", "5+")}
        assert "dates" in dataset.summary.left_out[0].why


def test_parquet_types_are_read_as_a_csv_of_them_would_be():
    columns = {
        "dose": pa.array([decimal.Decimal("0.10"), decimal.Decimal("1.234")]),
        "ward": pa.array(["b", "a"]).dictionary_encode(),
        "raw": pa.array([b"u", b"v"]),
        "nothing": pa.nulls(2),
        "visit": pa.array([2**60 + 1, None]),
        "seen": pa.array([datetime.date(2024, 1, 1), None]),
        "at": pa.array([datetime.time(8, 30), None]),
        "codes": pa.array([[1], [2, 3]]),
        "y": ["A", "B"],
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    dataset = prepared(read(file.getvalue()))
    values = {name: column_of(dataset, name) for name in dataset.schema.positions}
    assert values == {"dose": [0.1, 1.234], "raw": ["u", "v"], "visit": [str(2**60 + 1), None], "ward": ["b", "a"]}
    assert '"codes"' in dataset.notices[0].text


def zip_of_two_tables():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", BODY)
        archive.writestr("codes.csv", BODY)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "damaged, cut short or has a password"),
        (b"%PDF-1.7", "PDF"),
        (b"<!DOCTYPE html><p>Sign in", "web page"),
        (zip_of_two_tables(), 'holds "table.csv", "codes.csv"'),
        (gzip.compress(gzip.compress(b"x,y\n", mtime=0), mtime=0), "once with gzip"),
        (gzip.compress(BODY.encode(), mtime=0)[:-6], "damaged"),
        (BODY.encode("utf-16-le"), "CSV UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(data, words):
    assert words in str(refusal(data))


def test_a_damaged_file_is_read_or_refused_and_never_crashes():
    choices, frame = random.Random(0), read("x,y\n" + BODY)
    files = [as_xlsx(CLEAN), frame.to_parquet(), frame.to_json(orient="records").encode(), b'x;y\n1,5;"A"\n2;B\n']
    refused = 0
    for data in files * 40:
        at = choices.randrange(len(data))
        damaged = choices.choice([data[:at], data[:at] + choices.randbytes(2) + data[at + 2 :]])
        try:
            prepared(read(damaged))
        except InputError:
            refused += 1
    assert refused > 80


@pytest.mark.parametrize("header", ["x,y\n", '"x","y"\n'])
@pytest.mark.parametrize("repeats", [1, 10_000])
def test_joined_files_may_each_have_a_byte_order_mark(header, repeats):
    joined = read(("\ufeff" + header + BODY * repeats) * 2)
    assert joined.to_dict("list") == {"x": [1.5, 2.5, 4.25] * 2 * repeats, "y": ["A", "B", "A"] * 2 * repeats}


def test_a_second_byte_order_mark_is_no_part_of_a_name():
    assert list(read("\ufeff\ufeffx,y\n" + BODY)) == ["x", "y"]


def test_single_precision_in_parquet_is_read_as_it_prints():
    file = io.BytesIO()
    pq.write_table(pa.table({"x": pa.array([1.1, -999.9, 3e-9, None], pa.float32())}), file)
    assert read_table(file.getvalue())["x"].fillna(0).tolist() == [1.1, -999.9, 3e-9, 0]


@pytest.mark.parametrize("source", [io.StringIO(BODY), pd.DataFrame(), None], ids=["text", "frame", "none"])
def test_what_is_no_file_is_refused(source):
    with pytest.raises(InputError, match="Give a path, bytes or a file opened in binary mode"):
        read_table(source)


def test_an_expected_name_may_be_a_number():
    assert list(read("2024,y\n" + BODY, expect=[2024, "y"])) == ["2024", "y"]
