import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as peer

import glasstree
from glasstree.judging import calibration, cutoff_table, evaluation_findings, headline, rule_evidence
from tests.random_tables import random_table


def codes(result):
    return {notice.code for notice in result.warnings}


def clinic(seed, rows, *, old=0.3, risk_if_old=0.5):
    random = np.random.default_rng(seed)
    age = np.where(random.random(rows) < old, 70, 30) + random.integers(10, size=rows)
    ill = random.random(rows) < np.where(age >= 70, risk_if_old, 0.05)
    return pd.DataFrame({"age": age, "ward": random.choice(["a", "b"], rows), "y": np.where(ill, "ill", "well")})


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_each_rules_evidence_is_that_of_its_own_rows(classes):
    frame = random_table(2, 1000, classes=classes)
    train, later = frame[:600], frame[600:]
    model = glasstree.train(train, target="y", max_leaves=6, test_fraction=0)
    assert {evidence.verdict for evidence in rule_evidence(model.tree)} == {None}
    for evidence in model.evaluate(later).rules:
        for table, rows, found in (
            (train, evidence.train_rows, evidence.train),
            (later, evidence.test_rows, evidence.test),
        ):
            outcomes = table.y[model.rule_ids(table) == evidence.rule]
            if classes:
                hits = (outcomes == evidence.of).sum()
                expected = hits / rows, *stats.binomtest(hits, rows).proportion_ci(method="wilson")
            else:
                expected = outcomes.mean(), *stats.ttest_1samp(outcomes, 0).confidence_interval()
            assert rows == len(outcomes)
            assert (found.value, found.low, found.high) == pytest.approx(expected, abs=1e-3)


def test_only_the_rule_whose_risk_changed_is_flagged():
    model = glasstree.train(clinic(0, 2000), target="y", max_depth=1, test_fraction=0.2)
    assert [evidence.verdict for evidence in rule_evidence(model.tree)] == ["held", "held"]
    changed = model.evaluate(clinic(1, 1000, risk_if_old=0.3))
    assert [evidence.verdict for evidence in changed.rules] == ["held", "did_not_hold"]
    assert codes(changed) & {"rules_did_not_hold", "drift"} == {"rules_did_not_hold"}
    assert [evidence.verdict for evidence in model.evaluate(clinic(1, 100, old=0)).rules] == ["held", "too_few_rows"]


def test_drift_is_found_where_the_patients_changed_and_not_by_chance():
    model = glasstree.train(clinic(0, 2000), target="y", max_depth=1, test_fraction=0.2)
    assert not any(model.evaluate(clinic(seed, 60)).drift.drifted for seed in range(1, 11))
    older = clinic(1, 1000, old=0.6)
    evaluation = model.evaluate(older)
    now, before = (older.age >= 70).mean(), model.rules[1].leaf.train.rows / 1600
    assert (evaluation.drift.rules[1].evaluated, evaluation.drift.moved) == pytest.approx((now, now - before))
    assert evaluation.drift.rules[1].shifted
    assert "drift" in codes(evaluation)


def test_rows_without_a_rule_are_counted_and_their_column_is_named():
    model = glasstree.train(clinic(0, 500), target="y", max_depth=1, subgroups="ward")
    later = clinic(1, 200).astype({"age": float})
    later.loc[:29, "age"] = np.nan
    later.loc[195:, "y"] = None
    evaluation = model.evaluate(later)
    assert (evaluation.performance.rows, evaluation.performance.rows_without_rule, evaluation.rows_dropped) == (
        165,
        30,
        5,
    )
    assert sum(group.test.rows_without_rule for group in evaluation.subgroups) == 30
    assert evaluation.performance.metrics == model.evaluate(later[30:]).performance.metrics
    [notice] = [notice for notice in evaluation.warnings if notice.code == "rows_without_rule"]
    assert (notice.feature, "30 of 195 rows" in notice.text) == ("age", True)
    with pytest.raises(glasstree.InputError, match=r'No rule applies to any row.*"age"'):
        model.evaluate(later[:30])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_cutoffs_are_scikit_learns_curves_and_each_can_be_asked_for(weighted):
    frame = random_table(4, 600).assign(w=np.random.default_rng(0).uniform(0.5, 3, 600))
    options = {"target": "y", "max_leaves": 7, "test_fraction": 0, "positive": "class 0"}
    options |= {"weight" if weighted else "ignore": "w"}
    model = glasstree.train(frame, **options)
    curve = frame.y == "class 0", model.predict_proba(frame)["class 0"]
    by = {"sample_weight": frame.w if weighted else None, "drop_intermediate": False}
    alarms, hits, cutoffs = peer.roc_curve(*curve, **by)
    lines = cutoff_table(model.tree, model.tree.train)
    assert [line.cutoff for line in lines] == pytest.approx(cutoffs[1:])
    assert [line.sensitivity.value for line in lines] == pytest.approx(hits[1:])
    assert [1 - line.specificity.value for line in lines] == pytest.approx(alarms[1:])
    assert [line.ppv.value for line in lines] == pytest.approx(peer.precision_recall_curve(*curve, **by)[0][-2::-1])

    for line in (line for line in lines if line.cutoff):
        flagging = glasstree.train(frame, cutoff=line.cutoff, **options)
        assert (flagging.predict(frame) == "class 0").sum() == line.flagged
        assert [one.cutoff for one in cutoff_table(flagging.tree, flagging.tree.train) if one.in_use] == [line.cutoff]


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_calibration_bins_hold_runs_of_rows_in_order_of_prediction(classes):
    frame = random_table(6, 1500, classes=classes)
    model, later = glasstree.train(frame[:1000], target="y", max_leaves=30, test_fraction=0), frame[1000:]
    if classes:
        risks = model.predict_proba(later)
        followed = risks.idxmax(axis=1) if model.tree.focus is None else model.classes[model.tree.focus]
        predicted, observed = risks.max(axis=1) if classes > 2 else risks[followed], later.y == followed
    else:
        predicted, observed = model.predict(later), later.y
    rows = pd.DataFrame({"predicted": predicted, "observed": observed}).sort_values("predicted")
    bins = model.evaluate(later).calibration
    means = rows.groupby(np.repeat(range(len(bins)), [one.rows for one in bins])).mean()
    assert 4 <= len(bins) <= 10
    assert [one.predicted for one in bins] == pytest.approx(means.predicted)
    assert [one.observed.value for one in bins] == pytest.approx(means.observed)
    assert all(one.observed.value == pytest.approx(one.predicted) for one in calibration(model.tree, model.tree.train))


def test_the_headline_sets_the_tree_beside_the_constant_guess():
    frame = pd.DataFrame({"x": [1] * 8 + [2] * 2, "y": ["well"] * 7 + ["ill"] * 3})
    model = glasstree.train(frame, target="y", test_fraction=0)
    assert headline(model.tree, model.report).startswith(
        "No rows were held back. On its 10 training rows, which flatter it, the tree is right for 90% (95% interval "
        "60% to 98.2%); always guessing well is right for 70%. It finds 2 of the 3 rows where y is ill, and flags "
        "none wrongly."
    )


def wards(random, rows, classes, moved=0.0):
    ward = random.permutation(rows) % 32
    score = (ward + 8) / 48 + moved * (ward == 0)
    return pd.DataFrame({"ward": ward, "y": random.random(rows) < score if classes else random.normal(score)})


@pytest.mark.parametrize("classes", [True, False])
def test_a_sound_tree_of_many_rules_seldom_gets_the_finding_though_some_rule_has_the_verdict(classes):
    random = np.random.default_rng(0)
    options = {"method": "cart", "prune": "none", "max_leaves": 32, "test_fraction": 0, "cross_validate": False}
    model = glasstree.train(wards(random, 32_000, classes), target="y", **options)
    assert model.leaves == 32
    evaluations = [model.evaluate(wards(random, rows, classes)) for rows in [128, 1280] * 15]
    marked = [each for each in evaluations if any(rule.verdict == "did_not_hold" for rule in each.rules)]
    assert len(marked) > 15
    assert sum("rules_did_not_hold" in codes(each) for each in evaluations) <= 3
    for each in marked:
        found = {finding.code for finding in evaluation_findings(model.tree, each)}
        assert len(found & {"rules_did_not_hold", "rules_within_chance"}) == 1
    assert "rules_did_not_hold" in codes(model.evaluate(wards(random, 1280, classes, 0.5 if classes else 1.0)))


def test_a_rule_says_how_many_patients_its_rows_are_from():
    table = clinic(0, 60).rename_axis("patient").reset_index()
    table = pd.concat([table] * 3, ignore_index=True)
    model = glasstree.train(table, target="y", group="patient", max_depth=1, test_fraction=0, cross_validate=False)
    for patients in table.patient.groupby(model.rule_ids(table)).nunique():
        assert f"The rows are from {patients} patients." in model.export("txt")
