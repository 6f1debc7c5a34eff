"""A batch gives a spreadsheet's totals a problem, and its patients their answers."""

import io

import pandas as pd
import pytest

import glasstree
from tests.tables.writing import as_xlsx

PATIENTS = "name,op,age\nAnn,Partial,61\nBo,Partial,70\nCy,Partial,45\n"


@pytest.fixture(scope="module")
def model():
    rows = [(op, age, op == "Total" and age > 60) for op in ("Partial", "Total") for age in (40, 50, 70, 80)]
    return glasstree.train(pd.DataFrame(rows, columns=["op", "age", "y"]), target="y")


def without_answer(model, table):
    answers = pd.read_csv(io.BytesIO(b"".join(model.batch(table))))
    is_totals = answers.problem.astype(str).str.contains("Remove", na=False)
    assert answers.prediction[is_totals].isna().all()
    return answers.index[is_totals].tolist()


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        (PATIENTS + "Total,Partial,176\n", [3]),
        (PATIENTS + ",,\nTOTAL:,Partial,176\nMean,Partial,58.7\n", [4, 5]),
        (PATIENTS + ",Total,176\n", [3]),
        (PATIENTS.replace("\n", "\nTotal,Partial,176\n", 1), [0]),
        (PATIENTS + "A Total,,176\nDi,Total,50\nEd,Total,51\nFi,Total,52\nB Total,,153\nGrand Total,,329\n", [3, 7, 8]),
        ("op,age,stay\nPartial,61,1\nPartial,70,2\nPartial,45,3\n,176,6\n", [3]),
        (PATIENTS + ",Total,80\n", []),
        (PATIENTS + "Di,Partial,176\n", []),
    ],
)
def test_only_rows_of_totals_go_unanswered(model, text, totals):
    assert without_answer(model, text.encode()) == totals
    assert without_answer(model, as_xlsx([line.split(",") for line in text.splitlines()])) == totals


def test_totals_are_found_under_a_file_of_many_blocks():
    model = glasstree.train(pd.DataFrame({"age": [40, 50, 70, 80], "y": list("aabb")}), target="y")
    text = "name,age\n" + f"{'n' * 2000},61\n" * 1500 + f"Total,{61 * 1500}\n"
    assert without_answer(model, text.encode()) == [1500]
