import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import glasstree
from glasstree.judging import calibration, cutoff_table
from glasstree.options import Options
from glasstree.tables import prepare
from glasstree.training.holdout import folds
from tests.random_tables import random_table


def folds_of(frame, **options):
    return folds(prepare(frame, Options(target="y", **options)), np.arange(len(frame)), 5, 1, 0)[0]


@pytest.mark.parametrize(
    ("rows", "cases", "options", "how", "trained_on"),
    [
        (4999, 2000, {}, "cross_validated", 4999),
        (5000, 100, {}, "held_back", 4000),
        (5000, 99, {}, "cross_validated", 5000),
        (5000, 99, {"positive": False}, "held_back", 4000),
        (5000, 2000, {"cross_validate": True}, "cross_validated", 5000),
        (200, 80, {"test_fraction": 0.2}, "held_back", 160),
        (200, 80, {"test_fraction": 0}, None, 200),
        (200, 80, {"cross_validate": False}, None, 200),
        (10, 1, {}, "cross_validated", 10),
        (9, 4, {}, None, 9),
    ],
)
def test_only_a_table_that_can_spare_rows_has_them_held_back(rows, cases, options, how, trained_on):
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(rows), "y": np.arange(rows) < cases})
    model = glasstree.train(frame, "y", max_depth=1, **options)
    assert ((model.metrics["test"] or {}).get("how"), model.metrics["train"]["rows"]) == (how, trained_on)
    again = glasstree.train(frame, **model.options.model_dump())
    assert (again.fingerprint, again.report) == (model.fingerprint, model.report)


def test_the_figures_are_those_of_models_trained_without_each_fold():
    frame, options = random_table(3, 400, gaps=0), {"max_depth": 3, "unknown": "majority", "subgroups": "c0"}
    positive = frame.y.iloc[0]
    model = glasstree.train(frame, "y", positive=positive, cutoff=0.4, **options)
    parts = [
        glasstree.train(frame.iloc[fold.train], "y", test_fraction=0, **options).predict_proba(frame.iloc[fold.test])
        for fold in folds_of(frame)
    ]
    risks, truth = pd.concat(parts)[positive].sort_index(), frame.y == positive
    found = model.metrics["test"]
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, risks))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(truth, risks))
    assert found["sensitivity"] == pytest.approx((risks[truth] >= 0.4).mean())
    lines = cutoff_table(model.tree, model.tree.test)
    assert [(line.cutoff, line.flagged) for line in lines] == [
        (risk, (risks >= risk).sum()) for risk in sorted(set(risks), reverse=True)
    ]
    assert [line.sensitivity.value for line in lines if line.in_use] == [found["sensitivity"]]
    assert sum(each.rows * each.predicted for each in calibration(model.tree, None)) == pytest.approx(risks.sum())
    for group in model.report.subgroups:
        inside = frame.c0 == group.level
        assert group.test.metrics["brier"].value == pytest.approx(np.square(risks - truth)[inside].mean())


def test_a_rows_prediction_owes_nothing_to_the_rest_of_its_fold():
    """Folds go by outcomes alone, so shuffling the features of one leaves them as they were."""
    frame = random_table(1, 300, classes=0, gaps=0)
    fold = folds_of(frame)[0].test
    moved = frame.copy()
    for name in frame.columns.drop("y"):
        moved.loc[fold[5:], name] = frame.loc[np.roll(fold[5:], 1), name].to_numpy()
    errors = []
    for table in (frame, moved):
        probed = table.assign(probe=table.index.isin(fold[:5]))
        model = glasstree.train(probed, "y", method="cart", ignore="probe", subgroups="probe")
        errors.append([group.test.metrics["mae"].value for group in model.report.subgroups if group.level])
    assert errors[0] == errors[1] != []


def test_noise_shows_no_skill_however_far_the_tree_fits_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((400, 8))).add_prefix("x").assign(y=random.random(400) < 0.5)
    found = glasstree.train(frame, "y", prune="none").metrics
    assert found["test"]["intervals"]["auc"][0] < 0.5
    assert found["test"]["skill"] < 0 < 0.3 < found["train"]["skill"]


def simulated(shape, seed, rows):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=list("abcdef"))
    smooth = frame.a + 0.7 * frame.b + 0.4 * frame.c
    if shape == "number":
        return frame.assign(y=smooth + random.normal(size=rows))
    steps = np.where(frame.a > 0.5, 2.0, 1.5 * (frame.b > 0)) - 1
    log_odds = {"noise": 0, "smooth": smooth, "steps": steps}[shape] - 1
    return frame.assign(y=random.random(rows) < 1 / (1 + np.exp(-log_odds)))


def coverage(shape, rows, tables, **options):
    """For each metric, how often its interval holds what the final tree does on new rows."""
    names = {"accuracy", "sensitivity", "specificity", "auc", "brier", "mae", "rmse", "skill"}
    population, covered = simulated(shape, 99, 10_000), []
    for seed in range(tables):
        model = glasstree.train(simulated(shape, [seed, rows], rows), "y", seed=seed, **options)
        found, truth = model.report.test.metrics, model.evaluate(population).performance.metrics
        covered.append(
            {
                name: found[name].low - 1e-9 <= truth[name].value <= found[name].high + 1e-9
                for name in names & found.keys()
            }
        )
    return pd.DataFrame(covered).mean()


def test_intervals_allow_for_the_final_tree_being_none_of_the_folds():
    assert coverage("smooth", 300, 25, max_depth=2).min() >= 0.84


def test_intervals_of_subgroups_and_cutoffs_allow_for_it_too():
    """Unwidened, these intervals held the final tree's figures about half of the time."""
    population, by_group, by_cutoff = simulated("steps", 99, 5000), [], []
    for seed in range(15):
        table = simulated("steps", seed, 600).assign(g=lambda frame: frame.f > 0)
        model = glasstree.train(table, "y", max_depth=3, subgroups="g", ignore="g", positive=True)
        risks = model.predict_proba(population)[True]
        for group in model.report.subgroups:
            cases, found = population.y & ((population.f > 0) == group.level), group.test.metrics["sensitivity"]
            by_group.append(found.low <= (risks[cases] > 0.5).mean() <= found.high)
        for line in cutoff_table(model.tree, None):
            found = line.specificity
            by_cutoff.append(found.low <= (risks[~population.y] < line.cutoff).mean() <= found.high)
    assert min(np.mean(by_group), np.mean(by_cutoff)) >= 0.85


@pytest.mark.drill
@pytest.mark.parametrize("rows", [150, 600])
@pytest.mark.parametrize("shape", ["noise", "smooth", "steps", "number"])
def test_intervals_cover_what_the_final_tree_does_on_new_rows(shape, rows):
    assert coverage(shape, rows, 100).min() >= 0.88
