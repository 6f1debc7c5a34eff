from xml.etree import ElementTree

import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import glasstree
from glasstree.drawing.tabulating import Tables
from glasstree.judging import cutoff_table
from tests.drawing.reading import trained
from tests.exporting.awkward import awkward_model
from tests.random_tables import random_table


def read(table):
    """The body's rows as text, through a parser. Every row must fill the heading's columns."""
    root = ElementTree.fromstring(table.__html__().replace("<br>", "<br/>"))
    assert not [element for element in root.iter() if "style" in element.attrib or element.tag in ("b", "script")]
    heading, *rows = [["".join(cell.itertext()) for cell in row] for row in root.iter("tr")]
    assert {len(row) for row in rows} <= {len(heading)}
    return rows


def test_a_small_tree_by_hand():
    table = pd.DataFrame({"age": range(10), "y": ["well"] * 6 + ["ill", "well", "ill", "ill"]})
    model = glasstree.train(table, target="y", max_depth=1, examine=True)
    tables = Tables(model.tree)
    assert read(tables.rules()) == [
        ["1", "age is at most 5", "well", "6", "0% 0% to 39%", ""],
        ["2", "age is over 5", "ill", "4", "75% 30% to 95%", ""],
    ]
    assert read(tables.contest(model.contests[0])) == [
        ["age is at most 5 asked", "0.27", "6 ill in 0 (0%)", "4 ill in 3 (75%)"]
    ]
    figures = read(tables.performance({"Training": model.report.train, "Held back": None}))
    assert figures[1][1:] == ["90% 60% to 98.2%", "70%"]


def test_the_confusion_matrix_has_true_classes_down_the_side():
    model, table = trained(classes=4, max_leaves=6, test_fraction=0), random_table(0, 600, classes=4)
    rows = read(Tables(model.tree).confusion(model.report.train))
    assert [list(map(int, row[1:])) for row in rows] == confusion_matrix(table.y, model.predict(table)).tolist()


def test_many_classes_get_their_commonest_errors():
    model = trained(classes=14, rows=2000, max_leaves=7)
    rows = read(Tables(model.tree).confusion(model.report.train))
    assert len(rows) == 30
    assert all(true != said for true, said, _ in rows)


def test_each_cutoff_as_printed_flags_the_rows_that_its_line_counts():
    model, table = trained(max_leaves=30, test_fraction=0, positive="class 1"), random_table(0, 600)
    risks = model.predict_proba(table)["class 1"]
    for cutoff, flagged, *_ in read(Tables(model.tree).cutoffs(cutoff_table(model.tree, model.tree.train))):
        assert (risks >= float(cutoff.split("%")[0] + "e-2")).sum() == int(flagged)


def test_a_contest_shows_an_asked_cut_that_is_not_its_features_best():
    table = pd.DataFrame({"age": range(10), "y": ["well"] * 6 + ["ill", "well", "ill", "ill"]})
    model = glasstree.train(table, target="y", max_depth=1, examine=True).edit(table, [{"node": 0, "at_most": 3}])
    # Gini falls from 0.42 to six tenths of 0.5.
    assert read(Tables(model.tree).contest(model.contests[0]))[1] == ["age is at most 3 asked", "0.12", "4", "6"]


def test_a_short_contest_keeps_the_question_that_was_asked():
    model = trained(max_leaves=4, examine=True)
    [row] = read(Tables(model.tree).contest(model.contests[0], most=0))
    assert row[0].endswith("asked")


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_subgroups_stability_and_evaluations_account_for_their_rows(classes):
    model = trained(classes=classes, max_leaves=4, examine=True, subgroups=("c0", "c1"))
    tables, evaluation = Tables(model.tree), model.evaluate(random_table(0, 600, classes=classes))
    for subgroups, rows, named in (
        (model.report.subgroups, 120, "held-back"),
        (evaluation.subgroups, 600, "evaluated"),
    ):
        for table in tables.subgroups(subgroups):
            assert sum(int(row[1]) for row in read(table)) == rows
            assert named in table.caption
    assert sum(int(row[5]) for row in read(tables.rules(evaluation.rules))) == 600
    assert len(read(tables.drift(evaluation.drift))) == 4
    marked = [row for row in read(tables.stability(model.report.stability)) if row[0].endswith("in this tree")]
    assert len(marked) == len(model.tree.used_features)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_names_stay_text(seed):
    model = awkward_model(seed)
    tree, tables = model.tree, Tables(model.tree)
    stated = [tables.words.conditions(rule.conditions) or "in every case" for rule in tree.rules]
    assert [row[1] for row in read(tables.rules())] == stated
    assert len(read(tables.features())) == len(tree.schema.features)
    judged = model.report.test or model.report.train
    others = [tables.options(model.options), tables.performance({"Judged": judged}), tables.by_class(judged)]
    for table in filter(None, [*others, tables.confusion(judged), tables.cutoffs(cutoff_table(tree, tree.train))]):
        assert read(table)


def graded(rows=300):
    grade = pd.Series(["severe", "mild", "moderate"] * (rows // 3))
    return pd.DataFrame({"age": range(rows), "grade": grade, "w": 2.5, "y": [age > 200 for age in range(rows)]})


def test_subgroups_keep_a_declared_order_and_say_whose_figures_they_are():
    order = ["mild", "moderate", "severe"][::-1]
    model = glasstree.train(graded(), target="y", features="age", subgroups="grade", ordered={"grade": order})
    later = graded().replace({"grade": {"moderate": "grave"}}).iloc[1:]
    [own], [new] = (Tables(model.tree).subgroups(each.subgroups) for each in (model.report, model.evaluate(later)))
    assert [row[:2] for row in read(own)] == [[level, "100"] for level in order]
    assert [row[:2] for row in read(new)] == [["severe", "99"], ["mild", "100"], ["grave", "100"]]
    assert ["cross-validated rows" in table.caption for table in (own, new)] == [True, False]


def test_a_subgroup_column_that_is_no_feature_has_its_labels():
    table = graded().assign(site=[1, 2] * 150)
    model = glasstree.train(table, target="y", features="age", subgroups="site", value_labels={"site": {1: "Leeds"}})
    for judged in (model.report, model.evaluate(table.astype({"site": str}))):
        assert [row[0] for row in read(*Tables(model.tree).subgroups(judged.subgroups))] == ["Leeds", "2"]


def test_only_weighted_figures_are_said_to_be_by_weight():
    model = glasstree.train(graded(), target="y", features="age", weight="w", subgroups="grade")
    tables, later = Tables(model.tree), model.evaluate(graded().drop(columns="w"))
    plain = later.performance
    unweighted = [tables.performance({"Later": plain}), tables.confusion(plain), tables.cutoffs(later.cutoffs, plain)]
    assert not [table for table in [*unweighted, *tables.subgroups(later.subgroups)] if "weight" in table.note]
    assert 'Only under "Own" are' in tables.performance({"Later": plain, "Own": model.report.test}).note
    assert "by weight in training only" in tables.rules(later.rules, plain).lead
    assert "by weight" in tables.subgroups(model.report.subgroups)[0].note
