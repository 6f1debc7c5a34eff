import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree.errors import LimitError
from glasstree.limits import Limits
from tests.random_tables import random_table


def notices(model):
    return {notice.code: notice for notice in model.warnings}


def risky(seed, rows, low, high):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(rows), "z": random.random(rows)})
    return frame.assign(y=np.where(random.random(rows) < np.where(frame.x > 0.7, high, low), "ill", "well"))


def test_a_sound_tree_gets_no_warning():
    model = glasstree.train(risky(0, 2000, 0.1, 0.8), target="y", examine=True)
    assert (model.leaves, model.warnings, model.report.test.rows) == (2, (), 2000)
    stability = model.report.stability
    assert (stability.same_first_question, stability.features) == (1, {"x": 1})
    assert stability.changed_predictions < 0.01


@pytest.mark.parametrize(
    ("code", "table", "options"),
    [
        ("too_small", (60, 0.1, 0.8), {"test_fraction": 0}),
        ("not_validated", (500, 0.1, 0.8), {"test_fraction": 0}),
        ("few_test_rows", (150, 0.1, 0.8), {"test_fraction": 0.2}),
        ("few_test_rows", (600, 0.01, 0.1), {"test_fraction": 0.2}),
        ("overfitted", (1000, 0.2, 0.7), {"prune": "none", "min_samples_leaf": 1}),
        ("no_better_than_constant", (1000, 0.5, 0.5), {"max_depth": 6}),
        ("not_shown_better", (400, 0.35, 0.65), {"max_depth": 1, "test_fraction": 0.2}),
        ("class_never_predicted", (2000, 0.02, 0.3), {}),
        ("class_never_predicted", (2000, 0.2, 0.6), {"positive": "ill", "cutoff": 0.1}),
        ("leaf_cap", (500, 0.1, 0.8), {"max_leaves": 3}),
    ],
)
def test_warnings(code, table, options):
    assert code in notices(glasstree.train(risky(0, *table), target="y", **options))


def test_a_cap_that_was_not_what_stopped_the_tree_is_not_named():
    assert "leaf_cap" not in notices(glasstree.train(risky(0, 500, 0, 1), target="y", max_leaves=2))
    assert "leaf_cap" not in notices(glasstree.train(risky(0, 500, 0.1, 0.8), target="y", max_leaves=2, max_depth=1))


def test_an_unstable_first_question_names_its_rival():
    random = np.random.default_rng(0)
    half = pd.DataFrame(random.normal(size=(300, 3)), columns=["a", "b", "c"])
    frame = pd.concat([half.set_axis(np.roll(half.columns, turn), axis=1) for turn in range(3)], ignore_index=True)
    model = glasstree.train(frame.assign(y=frame.sum(axis=1)), target="y", max_depth=1, test_fraction=0, examine=True)
    stability = model.report.stability
    assert sum(stability.first_questions.values()) == pytest.approx(1)
    assert min(stability.first_questions.values()) > 0.15
    assert stability.changed_predictions > 0.2
    assert sum(f"with {name}" in notices(model)["unstable_first_question"].text for name in "abc") == 2


def test_under_cart_a_cutoff_changes_the_class_but_no_question_or_risk():
    frame = risky(0, 2000, 0.02, 0.3)
    plain, flagging = (
        glasstree.train(frame, target="y", method="cart", **more) for more in ({}, {"positive": "ILL", "cutoff": 0.1})
    )
    assert [rule.leaf.prediction for rule in flagging.rules] == ["well", "ill"]
    assert flagging.predict_proba(frame).equals(plain.predict_proba(frame))
    assert flagging.fingerprint != plain.fingerprint


def test_class_weights_move_the_class_while_the_risk_stays_a_risk():
    frame = risky(0, 2000, 0.02, 0.3)
    model = glasstree.train(frame, target="y", class_weight="balanced", test_fraction=0)
    assert [rule.leaf.prediction for rule in model.rules] == ["well", "ill"]
    assert model.predict_proba(frame).ill.mean() == pytest.approx((frame.y == "ill").mean())


@pytest.mark.parametrize("classes", [0, 3])
def test_a_weight_counts_as_that_many_copies(classes):
    frame = random_table(0, 200, classes=classes, gaps=0).assign(w=np.arange(200) % 3 + 1)
    options = {"target": "y", "max_depth": 3, "test_fraction": 0, "min_samples_leaf": 1}
    weighted = glasstree.train(frame, weight="w", **options).report.train
    copied = glasstree.train(frame.loc[frame.index.repeat(frame.w)], ignore="w", **options).report.train
    assert (weighted.rows, copied.rows) == (200, 399)
    assert [one.value for one in weighted.metrics.values()] == pytest.approx(
        [one.value for one in copied.metrics.values()]
    )


@pytest.mark.parametrize("options", [{"positive": "sick"}, {"class_weight": {"sick": 2}}])
def test_an_option_that_names_no_class_is_refused(options):
    with pytest.raises(glasstree.InputError, match="sick"):
        glasstree.train(risky(0, 100, 0.1, 0.8), target="y", **options)


def leaks(frame, **options):
    model = glasstree.train(frame, target="y", method="cart", **options)
    return {notice.feature for notice in model.warnings if notice.code == "likely_leak"}


@pytest.mark.parametrize("classes", [0, 2, 7])
@pytest.mark.parametrize("options", [{}, {"max_depth": 1}])
def test_features_that_give_the_target_away_are_named(classes, options):
    frame = random_table(1, 1500, classes=classes)
    assert leaks(frame, **options) == set()
    number = frame.y.rank(method="dense") if classes else frame.y
    frame["later"] = number + np.random.default_rng(0).normal(size=1500) * 0.1
    frame["code"] = frame.y if classes else pd.qcut(frame.y, 20).astype(str)
    assert leaks(frame, **options) == {"later", "code"}


def test_a_leak_through_gaps_is_found_for_a_rare_outcome():
    frame = risky(0, 30_000, 0.002, 0.004)
    frame["days in care"] = np.where(frame.y == "ill", frame.z * 30, np.nan)
    assert leaks(frame, max_depth=2) == {"days in care"}


@pytest.mark.parametrize(("told", "rest"), [(4, [0, 1, 2, 3, 5]), ("died", ["home", "ward"]), (None, [1.5, 2.5])])
def test_one_value_that_nearly_is_the_outcome_is_named_though_it_misses_some_cases(told, rest):
    frame, random = risky(0, 6000, 0.03, 0.1), np.random.default_rng(1)
    is_told = random.random(6000) < np.where(frame.y == "ill", 0.75, 0.001)
    frame["after"] = pd.Series(random.choice(rest, 6000)).mask(is_told, told)
    frame["dose"] = np.where(is_told, random.random(6000), np.nan)
    assert leaks(frame, max_depth=3) == {"after", "dose"}
    # A strong sign is none: a fifth of those who have it are well.
    frame["after"] = random.random(6000) < np.where(frame.y == "ill", 0.75, 0.013)
    assert leaks(frame.drop(columns="dose"), max_depth=3) == set()


def test_a_file_sorted_by_its_target_is_no_leak():
    frame = risky(0, 500, 0.2, 0.7).round(0).sort_values("y")
    assert leaks(frame, max_depth=2) == set()


@pytest.mark.parametrize(
    ("limits", "options", "message"),
    [
        (Limits(max_leaves=50), {"max_leaves": 51}, "`max_leaves` is 51, and the limit is 50"),
        (Limits(max_depth=5), {"max_depth": 6}, "`max_depth` is 6, and the limit is 5"),
        (Limits(max_leaves=50), {"prune": "none"}, "past the limit of 50 leaves"),
        (Limits(max_leaves=50), {"max_depth": 12}, "past the limit of 50 leaves"),
        (Limits(max_depth=5), {"prune": "none"}, "past the limit of depth 5"),
        (Limits(max_depth=2), {}, "past the limit of depth 2"),
    ],
)
def test_a_tree_past_a_limit_is_refused(limits, options, message):
    with pytest.raises(LimitError, match=message):
        glasstree.train(random_table(0, 1000, classes=0), target="y", limits=limits, **options)


def test_limits_that_are_just_met_change_nothing():
    frame = random_table(0, 500)
    free = glasstree.train(frame, target="y", prune="none")
    limits = Limits(max_leaves=free.leaves, max_depth=free.depth)
    assert glasstree.train(frame, target="y", prune="none", limits=limits).fingerprint == free.fingerprint
    assert glasstree.train(frame, target="y", limits=Limits(max_leaves=3)).options.max_leaves == 3


def test_each_level_and_each_contest_reports_progress():
    told = []
    options = {"max_depth": 5, "test_fraction": 0, "examine": True}
    model = glasstree.train(random_table(0, 400, classes=0), "y", progress=lambda *args: told.append(args), **options)
    stages = [stage for stage, _ in set(told)]
    assert stages.count("growing") >= model.tree.depth == 5
    assert stages.count("holding contests") >= len(model.tree.nodes)


def test_progress_rises_to_one_and_can_cancel():
    told = []
    frame = random_table(0, 300)
    glasstree.train(frame, target="y", examine=True, progress=lambda stage, share: told.append(share))
    assert (told, told[0], told[-1]) == (sorted(told), 0, 1)

    def cancel(stage, share):
        if share > 0.1:
            raise KeyboardInterrupt(stage)

    with pytest.raises(KeyboardInterrupt, match="growing"):
        glasstree.train(frame, target="y", progress=cancel)


@pytest.mark.parametrize(("rows", "options"), [(4000, {}), (300, {"method": "guided", "max_leaves": 4})])
def test_the_model_depends_on_the_seed_but_not_on_threads_column_order_or_examining(rows, options, monkeypatch):
    frame = random_table(7, rows, classes=3)
    monkeypatch.setenv("GLASSTREE_THREADS", "1")
    model = glasstree.train(frame, target="y", **options)
    assert glasstree.train(frame, target="y", seed=1, **options).fingerprint != model.fingerprint
    monkeypatch.setenv("GLASSTREE_THREADS", "3")
    again = glasstree.train(frame.iloc[:, ::-1], target="y", examine=not options, **options)
    assert (again.fingerprint, again.metrics) == (model.fingerprint, model.metrics)
