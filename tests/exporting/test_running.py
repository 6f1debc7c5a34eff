"""Each export that runs gives the model's answer, in the real program that it is for."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree.exporting.vectors import make_vectors
from tests.exporting.awkward import awkward_model, health_model, trained_on
from tests.exporting.runners import Database, run_model, run_pmml
from tests.samples import DATA, HEALTH_TARGETS, shared_table

CASES = json.loads((DATA / "cases.json").read_text())


def with_vectors(model, every=1):
    vectors = make_vectors(model.tree)[::every]
    return model, [vector.inputs for vector in vectors], [(vector.rule, vector.prediction) for vector in vectors]


@cache
def awkward_case(seed):
    return with_vectors(awkward_model(seed))


@cache
def health_case(name):
    """The vectors of a default model, or of a larger one where that has few rules; and some real rows."""
    model = health_model(name, examine=True)
    model, rows, answers = with_vectors(model if model.leaves >= 8 else health_model(name, max_leaves=16))
    real = pd.read_csv(shared_table("health", name), keep_default_na=False, na_values=[""], nrows=200)
    real = real[[feature.name for feature in model.tree.used_features]].astype(object)
    real_rows = real.where(real.notna(), None).to_dict("records")
    return model, rows + real_rows, answers + run_model(model, real_rows)


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in range(0, 40, 10)], ids=str)
def test_awkward_models_on_every_vector(run, seeds):
    for seed in seeds:
        model, rows, answers = awkward_case(seed)
        assert run(model, rows) == answers, f"seed {seed}"


def test_ordered_categories_on_every_vector(run):
    for seed in range(8):
        model, rows, answers = with_vectors(awkward_model(seed, 12, ordered=True))
        assert run(model, rows) == answers == run_model(model, rows), f"seed {seed}"


@pytest.mark.parametrize("name", HEALTH_TARGETS)
def test_health_models_on_every_vector_and_on_real_rows(run, name):
    model, rows, answers = health_case(name)
    assert run(model, rows) == answers


def test_known_pitfalls_of_other_tools(run):
    for case in CASES:
        model = trained_on(case["csv"], **case["options"])
        # Typed columns hold no text in a number's place; test_sql and test_python try that.
        typed = [row for row in case["rows"] if not isinstance(row["inputs"].get("x"), str)]
        found = run(model, [row["inputs"] for row in typed])
        assert [prediction for _, prediction in found] == [row.get("prediction") for row in typed], case["kind"]


def test_two_thousand_rules(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=9000), "b": random.choice(list("pqrs"), 9000)})
    model = glasstree.train(
        frame.assign(y=frame.a + random.normal(size=9000) / 9), "y", max_leaves=2000, min_samples_leaf=1
    )
    model, rows, answers = with_vectors(model, every=40)
    assert model.leaves == 2000
    assert run(model, rows) == answers


def test_a_path_of_two_hundred_questions(run):
    # Row n is told from the rest only by column n, so the last rule has 200 conditions.
    frame = pd.DataFrame(np.eye(201, 200) * 5).add_prefix("x").assign(y=1.5 ** np.arange(201, 0, -1))
    model, rows, answers = with_vectors(
        glasstree.train(frame, "y", prune="none", min_samples_leaf=1, test_fraction=0), 30
    )
    assert model.depth == 200
    assert run(model, rows) == answers


def test_a_cut_off_decides_the_class(run):
    model = trained_on("x,y\n" + "1,no\n" * 9 + "1,yes\n" + "5,no\n" * 3 + "5,yes\n", positive="yes", cutoff=0.25)
    assert run(model, [{"x": 1}, {"x": 5}]) == [(1, "no"), (2, "yes")]


def test_a_boolean_is_never_taken_for_a_marker(run):
    model = trained_on("c,y\ntrue,A\nfalse,B\n,C\n", missing=["0"])
    rows = [{"c": True}, {"c": False}, {"c": None}]
    assert [prediction for _, prediction in run(model, rows)] == ["A", "B", "C"]


def test_categories_that_a_lax_collation_would_confuse(run):
    words = ["resume", "résumé", "strasse", "straße", "izmir", "İzmir", "οδοσ", "ΟΔΟΣ", "🙂", "🙁", "a b", "a  b"]
    model = glasstree.train(
        pd.DataFrame({"c": words * 3, "y": [*range(12)] * 3}), "y", task="regression", prune="none", min_samples_leaf=1
    )
    found = run(model, [{"c": f" {word} "} for word in words] + [{"c": "RÉSUMÉ"}, {"c": "rèsumè"}, {"c": "ab"}])
    assert [prediction for _, prediction in found] == [*range(12), 1, None, None]


def test_a_category_with_a_control_character(run):
    model = glasstree.train(pd.DataFrame({"c": ["a\x0bb", "a\x01b", "ab"] * 3, "y": list("ABC") * 3}), "y")
    found = run(model, [{"c": "a\x0bb"}, {"c": "A\x01B"}, {"c": "ab"}, {"c": "a\x02b"}])
    assert [prediction for _, prediction in found] == ["A", "B", "C", None]


def test_numerals_among_words_match_as_numbers_but_codes_do_not(run):
    model = trained_on("c,y\n" + "2,A\n5+,B\n007,C\n,D\n" * 3, missing=["-999"])
    rows = [{"c": cell} for cell in ("2", "2.0", "5+", "007", "7", "-999.0", "")]
    assert run(model, rows) == run_model(model, rows)
    assert [prediction for _, prediction in run(model, rows)] == ["A", "A", "B", "C", None, "D", "D"]


@pytest.mark.parametrize("levels", [("+1", "+2", "trace"), ("1", "2", "trace"), ("+1", "1", "-"), ("+1", "-1", "1+")])
def test_signed_numerals_among_words(run, levels):
    model = trained_on("c,y\n" + "".join(f"{level},{y}\n" for level, y in zip(levels, "ABC", strict=True)) * 3)
    rows = [{"c": cell} for cell in (*levels, "+1", " +1 ", "1", "1.0", "+1.0", "+2", "-1", "+3")]
    assert run(model, rows) == run_model(model, rows)
    assert [prediction for _, prediction in run(model, rows[:3])] == ["A", "B", "C"]


def test_a_huge_number_is_a_number(run):
    rows = [{"x": 1.79e308}, {"x": -1.79e308}, {"x": 1.7976931348623157e308}]
    assert run(trained_on("x,y\n1,A\n9,B\n"), rows) == [(2, "B"), (1, "A"), (2, "B")]


def answers_to_text(run, model, cells):
    """With the cells in a column of text. None where the export refuses one."""
    rows = [{"x": cell} for cell in cells]
    if isinstance(getattr(run, "__self__", None), Database):
        return [prediction for _, prediction in run(model, rows, as_text=True)]
    answers = []
    for row in rows:
        try:
            answers.append(run(model, [row])[0][1])
        except ValueError:
            answers.append(None)
    return answers


def test_thousands_grouped_with_points_are_never_taken_for_a_fraction(run):
    model = trained_on("x;y\n0,5;low\n900;low\n1.234,5;high\n2.000;high\n;gap\n")
    grouped, plain = ["1.234", " +12.500 ", "-1.234", "999.000", "1.234,5"], ["0.234", "1.23", "1234.567", "2000", ""]
    expected = [prediction for _, prediction in run_model(model, [{"x": cell} for cell in grouped + plain])]
    assert expected == ["high", "high", "low", "high", "high", "low", "low", "high", "high", "gap"]
    assert answers_to_text(run, model, grouped + plain) == [None] * 5 + expected[5:]
    # PMML takes such a column as text, and so cannot tell a stored number.
    assert run(model, [{"x": 1.234}])[0][1] == (None if run is run_pmml else "low")


def test_text_that_may_be_a_thousand_is_refused_as_the_model_refuses_it(run):
    model = trained_on("x,y\n" + "61.5,low\n900,low\n2800,high\n4000,high\n" * 2)
    doubtful, sure = ["3.032", "3.000", " +3.500 ", "950.250"], ["950.500", "+20.000", "3.0320", "0.032", "3032"]
    for cell in doubtful:
        with pytest.raises(glasstree.InputError, match="could be"):
            model.explain({"x": cell})
    expected = [model.explain({"x": cell}).prediction for cell in sure]
    assert expected == ["low"] * 4 + ["high"]
    assert run(model, [{"x": 3.032}])[0][1] == "low"
    if run is run_pmml:
        assert "here it is a fraction, so give these as numbers" in model.export("pmml")
    else:
        assert answers_to_text(run, model, doubtful + sure) == [None] * 4 + expected


def test_the_doubt_over_thousands_tells_no_patients_value():
    first, second = (trained_on(f"x,y\n{low},A\n900,A\n2800,B\n{high},B\n") for low, high in ((61, 4000), (12, 9876)))
    assert first.export("py") == second.export("py")
    assert first.explain({"x": "30.000"}).prediction == second.explain({"x": "30.000"}).prediction
    assert "here it is a fraction" in first.export("sql", dialect="sqlserver")


def test_categories_are_found_as_their_column_wrote_its_numbers(run):
    model = trained_on("x;y\n" + "0,5;A\n1.000;B\n1;C\n2.500,25;D\n" * 3, categorical=["x"])
    cells = ["0,5", "1.000", "1", "2.500,25", "0.5", "1000", "1,0"]
    assert [prediction for _, prediction in run_model(model, [{"x": cell} for cell in cells])] == list("ABCDABC")
    assert answers_to_text(run, model, cells) == list("ABCDABC")


def test_a_stray_in_a_column_with_bounds_is_no_gap(run):
    model = trained_on("x,y\n<5,A\n6,A\n7,B\n8,B\n,C\n")
    assert answers_to_text(run, model, ["<5", "8", "NA", "n/k", "<4"]) == ["A", "B", "C", None, None]
