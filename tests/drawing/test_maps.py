import re

import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree.drawing import map_axes, regions_plot, typical_values
from glasstree.drawing.slices import regions
from glasstree.errors import InputError
from glasstree.tree import Answer, Question, Range, Tree
from glasstree.tree.schema import Unseen
from tests.drawing.reading import BASELINE, Axes, parsed, points, trained, words_in
from tests.exporting.awkward import awkward_model


def rectangles(root):
    for box in root.iter("path"):
        if box.find("title") is not None:
            rule = re.match(r"Rule (\d+)", box.findtext("title"))
            corners = points(box.get("d"))
            yield rule and int(rule[1]), *corners.min(axis=0), *np.ptp(corners, axis=0)


def steps_in(root):
    return [line for line in root.iter("path") if line.get("stroke-width") == "3" and line.find("title") is not None]


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 0), (2, 4), (3, 2), (4, 0)])
def test_each_rectangle_holds_the_rows_that_the_model_gives_its_rule(seed, classes):
    model = trained(seed, classes=classes, max_leaves=30)
    tree, (x, y) = model.tree, map_axes(model.tree)
    root = parsed(regions_plot(tree).svg)
    axes, rows, drawn = Axes(root), [], []
    numbers = [text for text in root.iter("text") if text.text == "missing"]
    strip_x = [float(text.get("x")) for text in numbers if text.get("text-anchor") == "middle"]
    strip_y = [float(text.get("y")) - BASELINE for text in numbers if text.get("text-anchor") == "end"]
    assert (len(strip_x), len(strip_y)) == (tree.schema[x].has_gaps, tree.schema[y].has_gaps)
    for rule, left, top, width, height in rectangles(root):
        in_x_strip = any(left < middle < left + width for middle in strip_x)
        in_y_strip = any(top < middle < top + height for middle in strip_y)
        for across in (left + 0.5, left + width - 0.5) if min(width, height) > 1 else ():
            for down in (top + 0.5, top + height - 0.5):
                rows.append({x: None if in_x_strip else axes.x(across), y: None if in_y_strip else axes.y(down)})
                drawn.append(rule)
    assert len(set(drawn)) > 3
    assert model.rule_ids(pd.DataFrame([typical_values(tree) | row for row in rows])).tolist() == drawn


@pytest.mark.parametrize("seed", range(60))
def test_regions_never_overlap_and_agree_with_the_rules_at_every_threshold(seed):
    tree = awkward_model(seed, fewest_rows=5).tree
    numeric = [feature.name for feature in tree.schema.features if feature.kind == "numeric"][:2]
    held = typical_values(tree, numeric)
    found = list(regions(tree, numeric, held))
    thresholds = [float(value) for value in tree.questions.threshold if np.isfinite(value)]
    values = [0.0, *thresholds, *np.nextafter(thresholds, np.inf).tolist()]
    for point in np.random.default_rng(seed).choice(values, (40, len(numeric))).tolist():
        row = held | dict(zip(numeric, point, strict=True))
        [region] = [each for each in found if all(part.holds(row[part.feature]) for part in each.conditions)]
        met = [each.leaf for each in tree.rules if all(part.holds(row[part.feature]) for part in each.conditions)]
        assert met == [region.leaf] * (region.leaf is not None)
    for axes in (numeric, numeric[:1]) if numeric and seed < 12 else ():
        for audience in ("internal", "external"):
            parsed(regions_plot(tree, *axes, audience=audience).svg)


def test_the_step_curve_of_a_regression():
    table = pd.DataFrame({"dose": range(1, 13), "y": [10.0] * 4 + [30.0] * 4 + [20.0] * 4})
    plot = regions_plot(glasstree.train(table, target="y", task="regression").tree)
    root = parsed(plot.svg)
    steps = [Axes(root).values(line) for line in steps_in(root)]
    assert plot.title == "Step curve"
    np.testing.assert_allclose(steps, [[[0, 10], [4, 10]], [[4, 30], [8, 30]], [[8, 20], [12, 20]]], atol=0.02)


@pytest.fixture(scope="module")
def by_ward():
    rows = [(age, sbp, ward) for age in range(20, 80, 10) for sbp in (110, 150) for ward in ("east", "west")]
    table = pd.DataFrame(rows, columns=["age", "sbp", "ward"])
    return glasstree.train(table.assign(y=np.where((table.ward == "east") & (table.age > 45), "ill", "well")), "y").tree


def test_held_values_are_stated_and_change_the_map(by_ward):
    east, west = (parsed(regions_plot(by_ward, "age", "sbp", {"ward": ward}).svg) for ward in ("east", "west"))
    assert "Held fixed: ward is east." in words_in(east)
    assert "Held fixed: ward is west." in words_in(west)
    assert {box[0] for box in rectangles(east)} != {box[0] for box in rectangles(west)}


def test_held_values_are_read_as_a_patients_are(by_ward):
    assert regions_plot(by_ward, "age", held={"ward": " WEST "}) == regions_plot(by_ward, "age", held={"ward": "west"})
    with pytest.raises(InputError, match="wart"):
        regions_plot(by_ward, "age", held={"wart": "west"})


def test_a_held_value_with_no_rule_is_shown_as_such(by_ward):
    root = parsed(regions_plot(by_ward, "age", "sbp", {"ward": Unseen("north")}).svg)
    assert None in {box[0] for box in rectangles(root)}
    assert "no rule applies" in words_in(root)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ("ward", "age", '"ward" is not a numeric feature'),
        ("age", "bp", 'Choose "age" or "sbp"'),
        ("age", "age", "both"),
    ],
)
def test_a_bad_axis_is_named(by_ward, x, y, message):
    with pytest.raises(InputError, match=message):
        regions_plot(by_ward, x, y)


def test_an_external_map_has_no_counts_or_rates():
    tree = trained(max_leaves=30).tree
    for axes in (map_axes(tree), map_axes(tree)[:1]):
        assert "%" in regions_plot(tree, *axes).svg
        assert not re.search(
            r"%|\d of \d|\d rows?", words_in(parsed(regions_plot(tree, *axes, audience="external").svg))
        )


def test_an_outlier_does_not_squeeze_the_regions_out_of_sight():
    table = pd.DataFrame({"hours": [*range(12), 80_000], "y": [1.5] * 3 + [4.5] * 3 + [9.5] * 7})
    root = parsed(regions_plot(glasstree.train(table, target="y").tree).svg)
    assert min(np.ptp(points(line.get("d"))[:, 0]) for line in steps_in(root)) > 10


@pytest.fixture(scope="module")
def screening():
    """The risk of death is 0% up to 40, 20% up to 80, and 100% in the last 6 rows."""
    died = [0] * 40 + [1, 0, 0, 0, 0] * 8 + [1] * 6
    table = pd.DataFrame({"age": range(1, 87), "sbp": [110, 150] * 43, "died": died})
    return glasstree.train(table, "died", positive=1, cutoff=0.1, max_leaves=3, test_fraction=0).tree


def test_a_step_curve_names_its_class_and_draws_the_cutoff(screening):
    root = parsed(regions_plot(screening, "age").svg)
    cutoff = next(line for line in root.iter("path") if line.get("stroke") == "#1c2733")
    assert Axes(root).values(cutoff)[:, 1] == pytest.approx(0.1, abs=0.002)
    assert "the cut-off, 10%" in words_in(root)
    assert "chance that died is" in words_in(root)
    assert [bool(line.get("stroke-dasharray")) for line in steps_in(root)] == [False, False, True]


def test_a_map_draws_a_line_where_the_class_changes_and_stripes_the_rules_with_few_rows(screening):
    root = parsed(regions_plot(screening, "age", "sbp").svg)
    lines = [line for line in root.iter("path") if line.get("fill") == "none"]
    border, stripes = (next(each for each in lines if each.get("stroke") == ink) for ink in ("#1c2733", "#ffffff"))
    assert Axes(root).values(border)[:, 0] == pytest.approx(40, abs=0.1)
    assert Axes(root).values(stripes)[:, 0].min() == pytest.approx(80, abs=0.1)
    assert "A striped rule has under 20 training rows." in words_in(root)
    assert "striped" not in regions_plot(screening, "age", "sbp", audience="external").svg


def test_a_held_value_that_nobody_gave_is_said_to_be_made_up(by_ward):
    assert "The value is made up." in words_in(parsed(regions_plot(by_ward, "age").svg))
    assert "made up" not in regions_plot(by_ward, "age", held={"ward": "east"}).svg


@pytest.mark.parametrize(
    ("ends", "side"),
    [(("at_most", "at_most"), "lower side"), (("below", "below"), "upper side"), (("below", "at_most"), "side whose")],
)
def test_a_threshold_is_shown_on_the_side_that_takes_it(ends, side):
    upper = Question(Range("age", **{ends[1]: 80}), Answer(2.5), Answer(3.5))
    rule = Question(Range("age", **{ends[0]: 65}), Answer(1.5), upper)
    tree = Tree.from_nodes(rule, "days")
    root = parsed(regions_plot(tree).svg)
    tipped = [each for each in root.iter() if each.find("title") is not None and each not in (root, *steps_in(root))]
    dotted = [int(re.match(r"Rule (\d+)", each.findtext("title"))[1]) for each in tipped]
    assert dotted == glasstree.Model.from_tree(tree).rule_ids(pd.DataFrame({"age": [65, 80]})).tolist()
    both = Tree.from_nodes(Question(Range("urea", **{ends[0]: 7}), rule, Answer(4.5)), "days")
    assert f"belongs to the {side}" in words_in(parsed(regions_plot(both).svg))
