import json
import math
from dataclasses import replace

import pytest
from hypothesis import given, settings

from glasstree.exporting import vectors
from glasstree.exporting.vectors import make_vectors
from glasstree.tables import parse_row
from glasstree.tree.conditions import OneOf, Range
from tests.exporting.awkward import awkward_model, awkward_models, trained_on
from tests.exporting.runners import run_model

TABLE = "x,c,y\n1,a,A\n1,b,A\n1,b,A\n1,a,A\n9,a,B\n9,b,C\n"


@settings(max_examples=60)
@given(awkward_models())
def test_they_hold_the_models_answers_and_reach_every_rule(model):
    made = make_vectors(model.tree)
    assert [(vector.rule, vector.prediction) for vector in made] == run_model(model, [each.inputs for each in made])
    assert {vector.rule for vector in made} >= {rule.id for rule in model.tree.rules}
    assert vectors.mismatches(model.tree, vectors.dumps(model.tree)) == []


def slips(condition, feature, markers):
    """Each small mistake that somebody could make in copying a condition."""
    yield replace(condition, missing=not condition.missing)
    if isinstance(condition, Range):
        for end in ("above", "at_most"):
            # Beside zero the vectors use no subnormal floats; and a marker's own value is never a number.
            if (value := getattr(condition, end)) and value not in markers:
                yield from (replace(condition, **{end: math.nextafter(value, to)}) for to in (-math.inf, math.inf))
    elif feature.kind == "categorical":
        if not isinstance(feature.categories[0], bool):
            yield replace(condition, other=not condition.other)
        for category in feature.categories:
            yield replace(condition, categories=tuple({*condition.categories} ^ {category}))


@settings(max_examples=25)
@given(awkward_models(most_leaves=8))
def test_any_slip_in_any_condition_of_any_rule_is_caught(model):
    tree = model.tree
    rows = [(parse_row(tree.schema, vector.inputs), vector.rule) for vector in make_vectors(tree)]
    for rule in tree.rules:
        for right in rule.conditions:
            rest = [each for each in rule.conditions if each is not right]
            near = [(row, number) for row, number in rows if all(each.holds(row[each.feature]) for each in rest)]
            for wrong in slips(right, tree.schema[right.feature], tree.schema.missing_numbers):
                assert any(wrong.holds(row[right.feature]) != (number == rule.id) for row, number in near), wrong


def test_a_large_tree_is_tried_on_and_beside_every_threshold():
    tree = awkward_model(3, leaves=300).tree
    made = make_vectors(tree)
    assert {vector.rule for vector in made} >= set(range(1, 301))
    cells = {cell for vector in made for cell in vector.inputs.items()}
    for condition in (condition for rule in tree.rules for condition in rule.conditions):
        if isinstance(condition, OneOf):
            assert {(condition.feature, category) for category in condition.categories} <= cells
        elif end := condition.at_most:
            assert {(condition.feature, end), (condition.feature, math.nextafter(end, math.inf))} <= cells
    assert len(made) < 20 * tree.leaves


def test_many_categories_are_each_tried_about_once():
    codes = [*(f"K{number}x" for number in range(1000)), "Ünö"]
    lines = [f"{code},{x},{'ABCD'[at % 2 * 2 + x % 2]}" for at, code in enumerate(codes) for x in range(6)]
    made = make_vectors(trained_on("\n".join(["c,x,y", *lines]), categorical="c", max_leaves=8).tree)
    assert {vector.inputs["c"] for vector in made} >= {*codes, "ÜNÖ", "K0X"}
    assert len(made) < 1.3 * len(codes)


def test_they_depend_on_the_rules_alone_and_so_hold_no_patients_value():
    first = trained_on("x,y\n1.2345,A\n2,A\n4,B\n98.7654,B\n").tree
    second = trained_on("x,y\n0.4321,A\n2,A\n4,B\n45.6789,B\n").tree
    assert vectors.dumps(first) == vectors.dumps(second)


def test_a_rule_is_reached_though_its_plainest_value_is_a_marker():
    tree = trained_on("x,y\n1,A\n6,B\n7,B\n10,C\n", missing=["5", "5.5", "6.0001"]).tree
    assert {vector.rule for vector in make_vectors(tree) if vector.checks.startswith("inside")} == {1, 2, 3}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda file: file["vectors"][0].update(prediction="B"), "Vector 1 states another answer"),
        (lambda file: file["vectors"][1].update(rule=3), "Vector 2 states another answer"),
        (lambda file: file["vectors"][0]["inputs"].update(x=100), "Vector 1 states another answer"),
        (lambda file: file["vectors"][0]["inputs"].update(x="two"), "Vector 1 is not a row of this model"),
        (lambda file: file["vectors"][0]["inputs"].clear(), "Vector 1 is not a row of this model"),
        (lambda file: file["vectors"].clear(), "No vector reaches 3 rules"),
        (lambda file: file.update(fingerprint="0"), "another model's fingerprint"),
        (lambda file: file.update(version=2), "of version 1"),
        (lambda file: file.update(vectors=[[]]), "not a file of test vectors"),
    ],
)
def test_a_changed_file_is_found_out(change, complaint):
    tree = trained_on(TABLE).tree
    file = json.loads(vectors.dumps(tree))
    change(file)
    [problem] = vectors.mismatches(tree, json.dumps(file))
    assert complaint in problem
