"""A written tree answers as a plain reading of its JSON does."""

import json
from itertools import product
from random import Random

import pandas as pd
import pytest

import glasstree
from glasstree.exporting import FORMATS
from glasstree.limits import Limits
from glasstree.tree.schema import Unseen

YES, NO = {"predict": "yes"}, {"predict": "no"}


def asks(condition, then=YES, otherwise=NO):
    return {"if": condition, "then": then, "else": otherwise}


def written(tree, limits=Limits(), **rest):  # noqa: B008
    return glasstree.Model.from_bytes(json.dumps({"target": "scan", "tree": tree} | rest).encode(), limits)


def notices(model):
    return {each.code: each.text for each in model.findings}


def test_a_published_rule_from_its_file(tmp_path):
    path = tmp_path / "rule.json"
    path.write_text(json.dumps({"target": "scan", "tree": asks({"feature": "gcs", "below": 15})}))
    model = glasstree.load(path)
    assert model.predict(pd.DataFrame({"gcs": [14.999, 15, None]})).fillna("none").tolist() == ["yes", "no", "none"]
    [first], [second] = (rule["conditions"] for rule in json.loads(model.export("json"))["rules"])
    assert (first["below"], first["at_most"], second["at_least"]) == (15, None, 15)
    assert "If gcs is below 15, then" in model.export("txt")
    assert "missing gcs" in notices(model)["gaps_without_rule"]
    with pytest.raises(glasstree.NoRuleError, match="no branch for that"):
        model.explain({"gcs": None})
    assert all(model.export(name) for name in FORMATS)


def test_its_source_and_notices_outlast_evidence_and_saving(tmp_path):
    model = written(asks({"feature": "x", "at_most": 1}, asks({"feature": "x", "above": 5})))
    model.with_evidence(pd.DataFrame({"x": [0, 3], "scan": ["no", "no"]})).save(tmp_path / "model.json")
    again = glasstree.load(tmp_path / "model.json")
    assert (again.source, again.fingerprint) == (model.source, model.fingerprint)
    assert "`tree.then.then`" in notices(again)["unreachable_branch"]


def test_else_takes_every_other_category_unless_they_are_listed():
    tree = asks({"feature": "vomited", "in": ["often"]})
    model = written(tree)
    assert model.explain({"vomited": "never"}).prediction == "no"
    assert "categories_not_listed" in notices(model)
    assert "guess" not in model.explain({"vomited": "never"}).text
    assert "vomited is recorded as anything but often" in model.export("txt")
    with pytest.raises(glasstree.NoRuleError, match="Did you mean"):
        written(tree, categories={"vomited": ["often", "never"]}).explain({"vomited": "oftn"})


@pytest.mark.parametrize(
    ("named", "cells"),
    [("yes", ["Yes", "NO", "yse", "Y"]), ("Yes", ["yes", "no", "1", "True"]), (True, ["true", "FALSE", "yes", "ture"])],
)
def test_a_question_about_yes_or_true_needs_no_list_to_refuse_a_misspelling(named, cells):
    model = written(asks({"feature": "vomited", "in": [named]}))
    assert model.predict(pd.DataFrame({"vomited": cells})).fillna("").tolist() == ["yes", "no", "", ""]
    assert "categories_not_listed" not in notices(model)


def test_a_third_branch_after_yes_and_no_still_takes_other_values():
    model = written(asks({"feature": "x", "in": ["yes"]}, YES, asks({"feature": "x", "in": ["no"]}, NO, YES)))
    assert model.explain({"x": "unsure"}).prediction == "yes"


def test_a_value_that_the_tree_does_not_name_never_goes_to_else_in_silence():
    model = written(asks({"feature": "gcs", "below": 15}, YES, asks({"feature": "ward", "in": ["east"]})))
    rows = pd.DataFrame({"gcs": [15, 15, 14], "ward": ["east", "eats", "eats"]})
    with pytest.warns(glasstree.GuessWarning, match='1 of 3 rows a question about "ward"') as caught:
        assert model.predict(rows).tolist() == ["yes", "no", "yes"]
    assert "eats" not in str(caught[0].message)
    assert 'Did you mean "east"?' in model.explain(rows.iloc[1]).text
    assert b"Did you mean" in b"".join(model.batch(rows))


def test_figures_from_a_table_that_codes_a_column_otherwise_are_doubted_first():
    model = written(asks({"feature": "sex", "in": ["female"]}))
    table = pd.DataFrame({"sex": ["F", "M", None], "scan": ["yes", "no", "no"]})
    for judged in (model.with_evidence(table), model.evaluate(table)):
        assert (judged.findings[0].code, judged.findings[0].severity) == ("coded_otherwise", "serious")
    assert "coded_otherwise" not in notices(model.with_evidence(table.replace("F", "female")))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_is_the_same_tree_however_an_editor_or_a_shell_saved_it(encoding):
    text = json.dumps({"target": "scan", "tree": asks({"feature": "µg", "below": 15})}, ensure_ascii=False)
    plain, model = (glasstree.Model.from_bytes(text.encode(each)) for each in ("utf-8", encoding))
    assert (model.fingerprint, model.source.content) == (plain.fingerprint, text.encode(encoding))
    assert glasstree.Model.from_bytes(plain.export("model").encode(encoding)).fingerprint == plain.fingerprint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"target": "µ", "tree": {"predict": 1}}', "save it as UTF-8"),
        ('{"target": "y", "Tree": {"predict": 1}}', "`Tree`: no such key"),
        ('[{"predict": 1}]', "one JSON object"),
        (
            '{"target": "y", "tree": {"if": {"feature": "a", "below": 1}, "then": {"predict": 1}, '
            '"if": {"feature": "b", "below": 1}, "then": {"predict": 1}, "else": {"predict": 0}}}',
            '"if" twice',
        ),
    ],
)
def test_a_fault_of_the_whole_file_is_named(text, cause):
    with pytest.raises(glasstree.InputError, match=cause):
        glasstree.Model.from_bytes(text.encode("cp1252"))


def random_tree(random, depth):
    if not depth or random.random() < 0.15:
        return {"predict": random.choice("abc")}
    name = random.choice("xxyc")
    if name == "c":
        condition = {"in": random.sample("pqr", random.randint(1, 2))}
    elif random.random() < 0.2:
        condition = {"in": [random.randint(1, 3)]}
    else:
        ends = [random.choice(["above", "at_least"]), random.choice(["below", "at_most"])]
        condition = {end: random.randint(1, 3) for end in random.sample(ends, random.choice([1, 1, 2]))}
    condition |= random.choice([{}, {"missing": True}, {"missing": False}])
    return asks({"feature": name} | condition, random_tree(random, depth - 1), random_tree(random, depth - 1))


def by_hand(node, row):
    while "if" in node:
        asked = node["if"]
        value = row[asked["feature"]]
        if value is None and "missing" not in asked:
            return None
        met = (
            asked["missing"]
            if value is None
            else value in asked["in"]
            if "in" in asked
            else (
                asked.get("above", -9) < value < asked.get("below", 9)
                and asked.get("at_least", -9) <= value <= asked.get("at_most", 9)
            )
        )
        node = node["then" if met else "else"]
    return node["predict"]


@pytest.mark.parametrize("seed", range(60))
def test_random_trees_on_every_kind_of_row(seed):
    tree, numbers = random_tree(Random(seed), 4), [None, 0.5, 1, 1.5, 2, 2.5, 3, 3.5]
    rows = [dict(zip("xyc", cells, strict=True)) for cells in product(numbers, numbers, [None, *"pqrs"])]
    model = written(tree)
    found = [each if isinstance(each, str) else None for each in model.predict(pd.DataFrame(rows))]
    pairs = list(zip(found, (by_hand(tree, row) for row in rows), strict=True))
    assert all(ours == theirs or (ours is None and "unstated_branch" in notices(model)) for ours, theirs in pairs)


@pytest.mark.parametrize("seed", range(12))
def test_two_trees_differ_exactly_where_their_comparison_says(seed):
    numbers, lists = [None, 0.5, 1, 1.5, 2, 2.5, 3, 3.5], [{}, {"c": list("pqr")}]
    models = [
        written(
            asks(
                {"feature": "x", "below": 2}, asks({"feature": "y", "above": 2}), random_tree(Random(2 * seed + at), 3)
            ),
            categories=lists[seed >> at & 1],
        )
        for at in (0, 1)
    ]
    rows = [dict(zip("xyc", cells, strict=True)) for cells in product(numbers, numbers, [None, *"pqrs"])]
    regions = models[0].compare(models[1], pd.DataFrame(rows)).differences
    known = {level for model in models for each in model.tree.schema.features for level in each.levels}
    for row, *answers in zip(rows, *(model.predict(pd.DataFrame(rows)) for model in models), strict=True):
        pair = tuple(None if pd.isna(each) else each for each in answers)
        read = row if row["c"] in (None, *known) else row | {"c": Unseen(row["c"])}
        met = [
            (each.first, each.second)
            for each in regions
            if all(part.holds(read[part.feature]) for part in each.conditions)
        ]
        assert met == [pair] * (pair[0] != pair[1]), row


def test_contributions_add_up_on_a_threshold_and_beside_a_value_without_a_rule():
    inner = asks({"feature": "y", "at_least": 2}, {"predict": 1.0}, {"predict": 5.0})
    model = written(
        asks(
            {"feature": "x", "below": 1},
            inner,
            asks({"feature": "y", "below": 1, "missing": True}, {"predict": 2.0}, {"predict": 9.0}),
        )
    )
    rows = pd.DataFrame(product([0, 1, 2], [None, 0, 1, 2]), columns=["x", "y"])
    model = model.with_evidence(rows.assign(scan=range(12)))
    totals = (
        model.contributions(rows).sum(axis=1, skipna=False) + model.explain({"x": 0, "y": 0}).contributions.baseline
    )
    assert totals.fillna(-1).tolist() == pytest.approx([-1, 5, 5, 1, 2, 2, 9, 9, 2, 2, 9, 9])


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (asks({"feature": "x", "under": 1}), r"`tree.if.under`: no such key"),
        ({"if": {"feature": "x", "below": 1}, "then": YES}, r"`tree.else`: it is needed"),
        (asks({"feature": "x", "below": "1"}), "valid number"),
        (asks({"feature": "x", "below": 1, "at_most": 2}), "two ends"),
        (asks({"feature": "x"}), "asks nothing"),
        (asks({"feature": "x", "below": 1}, asks({"feature": "x", "in": ["a"]})), "both as a number and as"),
        (asks({"feature": "x", "in": ["a"]}, NO, asks({"feature": "x", "in": ["A"]})), "only in case"),
        (asks({"feature": "x", "below": 1}, {"predict": 1}), "one kind"),
        ({"predict": "a", "probabilities": {"a": 0.4}}, "add up to 1"),
    ],
)
def test_a_fault_is_named(tree, cause):
    with pytest.raises(glasstree.InputError, match=cause):
        written(tree)


def test_the_limits_are_those_of_a_tree_and_not_of_json():
    tree = NO
    for threshold in range(40):
        tree = asks({"feature": f"x{threshold}", "below": threshold}, YES, tree)
    assert written(tree, Limits(max_depth=40, max_json_depth=32)).depth == 40
    for limits in (Limits(max_depth=39), Limits(max_leaves=40), Limits(max_columns=39), Limits(max_bytes=99)):
        with pytest.raises(glasstree.LimitError):
            written(tree, limits)


def test_an_edit_keeps_the_warning_that_a_misspelt_category_gets_an_answer():
    ward = {"if": {"feature": "ward", "in": ["east"]}, "then": {"predict": "yes"}, "else": {"predict": "no"}}
    tree = {"if": {"feature": "gcs", "below": 15}, "then": {"predict": "yes"}, "else": ward}
    model = glasstree.Model.from_bytes(json.dumps({"target": "scan", "tree": tree}).encode())
    for edit, is_told in (({"node": 0, "below": 14}, True), ({"node": 0, "prune": True, "predict": "no"}, False)):
        assert ("categories_not_listed" in {each.code for each in model.edit(None, [edit]).findings}) == is_told
