import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import glasstree
from glasstree.drawing import contributions_plot, cuts_plot, evaluation_plots, model_plots, regions_plot, typical_values
from glasstree.drawing.axes import named_axis, number_axis, worth_showing
from glasstree.drawing.charts import Chart, Dot
from glasstree.drawing.performance_plots import size_plot
from glasstree.drawing.tabulating import Tables
from glasstree.explaining import Explainer
from glasstree.judging.report import Size, SizeCurve
from glasstree.tree.intervals import Interval
from tests.drawing.reading import Axes, parsed, points, trained, words_in
from tests.exporting.awkward import awkward_model
from tests.random_tables import random_table

BLUE = "#0072b2"


def curves(root, colour=BLUE):
    """Without the samples in the key, which are drawn last."""
    lines = [line for line in root.iter("path") if line.get("stroke") == colour and line.get("fill") == "none"]
    return [Axes(root).values(line) for line in lines if np.ptp(points(line.get("d")), axis=0).sum() > 30]


def bars(root):
    """Where each starts and ends."""
    boxes = [
        box for box in root.iter("path") if box.get("fill") == box.get("stroke") and box.get("stroke-width") == "2"
    ]
    return np.array([Axes(root).x(points(box.get("d"))[:2, 0]) for box in boxes])


@pytest.fixture(scope="module")
def judged():
    """A model's plots on a table, with each row's truth and risk."""
    model, table = trained(max_leaves=7, positive="class 1", cutoff=0.3), random_table(0, 600)
    plots = evaluation_plots(model.tree, model.evaluate(table))
    return plots, (table.y == "class 1").to_numpy(), model.predict_proba(table)["class 1"].to_numpy()


def test_the_roc_curve_is_scikit_learns(judged):
    plots, truth, risk = judged
    alarms, hits, _ = roc_curve(truth, risk, drop_intermediate=False)
    np.testing.assert_allclose(curves(parsed(plots["roc"].svg))[-1], np.column_stack([alarms, hits]), atol=0.002)


def test_the_cutoff_curve_gives_the_sensitivity_of_any_cutoff(judged):
    plots, truth, risk = judged
    steps = curves(parsed(plots["cutoffs"].svg))[-1].reshape(-1, 2, 2)
    assert len(steps) == len(set(risk))
    for (high, sensitivity), (low, _) in steps:
        assert (risk[truth] >= (high + low) / 2).mean() == pytest.approx(sensitivity, abs=0.002)


def test_calibration_puts_each_risk_against_what_happened(judged):
    plots, truth, risk = judged
    root = parsed(plots["calibration"].svg)
    axes, dots = Axes(root), [points(dot.get("d")) for dot in root.iter("path") if dot.find("title") is not None]
    centres = [(dot.min(axis=0) + dot.max(axis=0)) / 2 for dot in dots]
    expected = [(value, truth[risk == value].mean()) for value in np.unique(risk)]
    np.testing.assert_allclose(sorted((axes.x(x), axes.y(y)) for x, y in centres), expected, atol=0.002)


def test_importances_and_the_size_curve_are_drawn_to_scale():
    model = trained()
    plots = model_plots(model)
    shares = [share for share in model.importances.values() if share]
    np.testing.assert_allclose(bars(parsed(plots["importances"].svg))[:, 1], shares, atol=0.002)
    sizes = np.array([(size.leaves, size.cross_validated) for size in model.report.size_curve.sizes])
    np.testing.assert_allclose(curves(parsed(plots["size_curve"].svg))[-1], sizes, rtol=0.01)


@pytest.mark.parametrize("classes", [0, 2])
def test_contributions_run_from_the_baseline_to_the_prediction(classes):
    model = trained(classes=classes, max_leaves=12)
    explanation = model.explain(typical_values(model.tree))
    shares = explanation.contributions
    *steps, start, end = bars(parsed(contributions_plot(model.tree, shares).svg))
    final = explanation.probabilities[shares.of] if classes else explanation.prediction
    assert (start[0], end[0]) == pytest.approx((shares.baseline, final), abs=0.005)
    sizes = [abs(effect) for effect in shares.features.values() if effect]
    assert [high - low for low, high in steps] == pytest.approx(sizes, abs=0.005)


def test_the_cuts_of_a_number_peak_at_the_best_and_categories_get_bars():
    model, table = trained(max_leaves=7), random_table(0, 600)
    contest = model.cuts(table, 0, "x0")
    [curve] = curves(parsed(cuts_plot(model.tree, contest).svg))
    assert curve[:, 1].max() == pytest.approx(contest.candidates[0].gain, rel=0.01)
    contest = model.cuts(table, 0, "c0")
    assert bars(parsed(cuts_plot(model.tree, contest).svg))[0, 1] == pytest.approx(contest.candidates[0].gain, rel=0.01)


def test_plots_say_which_rows_they_judge_and_only_those_that_apply_are_made():
    assert "held-back rows" in words_in(parsed(model_plots(trained())["roc"].svg))
    assert "training rows" in words_in(parsed(model_plots(trained(max_depth=2, test_fraction=0))["roc"].svg))
    assert list(model_plots(trained(classes=0))) == ["importances", "size_curve", "calibration", "map"]
    assert list(model_plots(trained(max_depth=0))) == ["calibration"]


@pytest.mark.parametrize("seed", range(16))
def test_awkward_models_give_well_formed_plots(seed):
    model = awkward_model(seed)
    plots = list(model_plots(model).values())
    if shares := Explainer(model.tree).explain(typical_values(model.tree)).contributions:
        plots.append(contributions_plot(model.tree, shares))
    for plot in plots:
        assert plot.title in parsed(plot.svg).get("aria-label")


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=3))
def test_an_axis_holds_any_numbers_with_ticks_that_tell_the_truth(values):
    axis = number_axis("", values)
    slack = (axis.high - axis.low) / 1e6
    assert axis.low - slack <= min(values)
    assert max(values) <= axis.high + slack
    assert 2 <= len(axis.ticks) <= 9
    assert all(
        float(label) == pytest.approx(place, abs=slack) and math.isfinite(axis.share(place))
        for place, label in axis.ticks
    )


def test_drawing_does_not_load_matplotlib_or_graphviz_into_the_process():
    program = "import sys, glasstree.packing; print({'matplotlib', 'pygraphviz'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_a_plot_is_the_same_in_any_thread_and_under_any_of_the_callers_settings():
    tree = trained(max_leaves=7).tree
    expected = regions_plot(tree, "x0")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.facecolor": "black"}):
        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(lambda _: regions_plot(tree, "x0"), range(6))) == {expected}
        assert matplotlib.rcParams["font.size"] == 30


def test_a_chart_that_failed_leaves_nothing_on_the_next():
    tree = trained(max_leaves=7).tree
    expected = regions_plot(tree, "x0")
    with suppress(ZeroDivisionError), Chart(named_axis("", list("abcdefghijk")), number_axis("y", [5, 9])) as chart:
        chart.dots([Dot(1, 6)], BLUE, "left over")
        chart.write(1, 6, ["left over"])
        chart.plot("A", "b", notes=["left over"])
        raise ZeroDivisionError
    assert regions_plot(tree, "x0") == expected


def test_a_models_plots_are_drawn_once():
    model = trained()
    assert model_plots(model).pop("roc") is model_plots(model)["roc"]


@pytest.mark.filterwarnings("error")
def test_names_stay_text():
    name = r"$\frac{a$ <b>&"
    table = pd.DataFrame({name: range(12), "y": ["_other"] * 4 + ["$x^2$"] * 4 + ["死亡"] * 4})
    written = [text.text for text in parsed(regions_plot(glasstree.train(table, "y").tree).svg).iter("text")]
    assert name in written
    for level in table.y.unique():
        assert sum(level in text for text in written) >= 2  # on the map, and in its key


def test_marks_are_cut_off_at_the_axes_and_names_are_thinned_to_fit():
    months = [f"2024-{month:02}" for month in range(1, 13)]
    with Chart(number_axis("x", [0, 1]), number_axis("y", [0, 1])) as chart:
        chart.axes.plot([0, 1], [1, -1], color=BLUE)
        [line] = curves(parsed(chart.plot("A", "b").svg))
    np.testing.assert_allclose(line, [[0, 1], [0.5, 0]], atol=0.01)
    assert [label for _, label in named_axis("Month", months).ticks] == months[::2]


def test_one_wide_interval_does_not_set_an_axis():
    usual = [Interval(value, value - 2, value + 2) for value in (60, 70, 80)]
    shown = worth_showing([*usual, Interval(100, -400, 600)])
    assert (min(shown), max(shown)) == (58, 100)
    assert worth_showing([Interval(100, -400, 600)]) == [100, -400, 600]

    table = pd.DataFrame({"x": range(42), "y": [59.5, 60.5] * 10 + [69.5, 70.5] * 10 + [100.5, 180.5]})
    tree = glasstree.train(table, "y", max_leaves=3, min_samples_leaf=2, test_fraction=0).tree
    assert Tables(tree).rules().columns[-1] == "40 to 160"
    assert "may go on past it" in words_in(parsed(regions_plot(tree).svg))


@pytest.mark.parametrize(("chosen", "why"), [(3, "guiding forest supports"), (1, "smaller tree was taken")])
def test_the_size_curve_says_why_the_best_size_was_passed_over(chosen, why):
    sizes = tuple(Size(leaves, 0.0, 0.1, score, 0.01) for leaves, score in enumerate((0.1962, 0.1961, 0.199), 1))
    assert why in size_plot(SizeCurve("brier", 5, 1, sizes, chosen)).summary


@pytest.mark.parametrize("options", [{"cutoff": 0.15, "method": "cart"}, {"cutoff": 0.15, "method": "guided"}])
def test_the_size_curve_says_when_its_scores_are_weighted(options):
    table = pd.DataFrame({"x": np.arange(200) // 20, "y": [int(x > 150 and x % 4 > 0) for x in range(200)]})
    model = glasstree.train(table, target="y", positive=1, test_fraction=0, cross_validate=False, **options)
    is_plain = model.report.size_curve.sizes[0].train == pytest.approx(table.y.var(ddof=0))
    assert is_plain == (options["method"] == "cart")
    assert ("Weighted Brier score" in words_in(parsed(model_plots(model)["size_curve"].svg))) != is_plain
