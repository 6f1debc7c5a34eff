"""Survival figures equal scikit-survival's and statsmodels', and bad outcomes are refused by name."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sksurv.metrics import brier_score, concordance_index_censored
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator
from sksurv.util import Surv
from statsmodels.duration.survfunc import CumIncidenceRight

import glasstree
from glasstree.drawing import model_plots
from glasstree.drawing.tabulating import Tables
from glasstree.errors import InputError
from glasstree.exporting import model_file
from glasstree.judging.rule_figures import calibration, rule_evidence
from glasstree.outcomes import kind_of, wording_of
from glasstree.tables import encode_labelled
from tests.engine import oracle
from tests.timed_tables import SURVIVAL, followed


def trained(frame, **options):
    return glasstree.train(frame, **SURVIVAL | {"max_depth": 2, "test_fraction": 0} | options)


@pytest.mark.parametrize("decimals", [9, 0])
def test_every_nodes_curve_risk_interval_and_median_are_kaplan_meiers(decimals):
    frame = followed(decimals=decimals)
    model = trained(frame)
    grid, medians = np.array(model.tree.schema.target.times), set()
    for node, rows in oracle.rows_at_nodes(model, frame):
        here, tally = frame.iloc[rows], node.train
        times, survival, ends = kaplan_meier_estimator(here.died > 0, here.time, conf_type="log-log")
        at = times.searchsorted(5, "right") - 1
        found = tally.interval(0, tally.rows)
        assert (found.value, found.high, found.low) == pytest.approx(1 - np.array([survival[at], *ends[:, at]]))
        assert tally.curve == pytest.approx(np.append(1, survival)[times.searchsorted(grid, "right")])
        assert list(tally.at_risk) == [(here.time >= time).sum() for time in grid]
        median = sm.SurvfuncRight(here.time, here.died).quantile(0.5 - 1e-9)
        assert tally.median == (None if np.isnan(median) else median)
        medians.add(tally.median is None)
    assert medians == {True, False}
    assert set(model.predict(frame)) == {rule.leaf.train.risk for rule in model.rules}


@pytest.mark.parametrize(("decimals", "depth"), [(9, 2), (0, 2), (1, 6)])
def test_concordance_and_the_brier_score_are_scikit_survivals(decimals, depth):
    model, later = trained(followed(), max_depth=depth), followed(500, 1, decimals)
    metrics, risks = model.evaluate(later).performance.metrics, model.predict(later).to_numpy()
    assert metrics["concordance"].value == pytest.approx(
        concordance_index_censored(later.died > 0, later.time, risks)[0]
    )
    # scikit-survival weighs an event as if censorings at its time came first, so they are put just after.
    outcomes = Surv.from_arrays(later.died > 0, later.time + 1e-7 * (1 - later.died))
    assert metrics["brier"].value == pytest.approx(brier_score(outcomes, outcomes, 1 - risks, 5)[1][0])
    times, survival = kaplan_meier_estimator(later.died > 0, later.time)
    assert metrics["observed_to_expected"].value == pytest.approx((1 - survival[times <= 5][-1]) / risks.mean())


def test_with_no_censoring_calibration_is_a_logistic_regression():
    model, later = trained(followed()), followed(600, 1).query("died == 1")
    risks, slope = model.predict(later), model.evaluate(later).performance.metrics["calibration_slope"]
    fitted = sm.Logit(later.time <= 5, sm.add_constant(np.log(risks / (1 - risks)))).fit(disp=False)
    assert slope.value == pytest.approx(fitted.params.iloc[1])


def test_intervals_hold_the_truth_about_19_times_in_20():
    model = trained(followed())
    truth = model.evaluate(followed(60_000, 1)).performance.metrics
    tables = [model.evaluate(followed(250, seed)).performance.metrics for seed in range(2, 122)]
    for name in ("concordance", "brier", "observed_to_expected", "calibration_slope"):
        assert 0.89 <= np.mean([each[name].low <= truth[name].value <= each[name].high for each in tables]) < 1, name


def test_a_weight_counts_as_so_many_rows_but_makes_no_interval_narrower():
    frame = followed().assign(w=np.tile([1, 3], 200))
    weighted = trained(frame, weight="w")
    repeated = trained(frame.loc[frame.index.repeat(frame.w)].drop(columns="w"), min_samples_leaf=1)
    assert weighted.predict(frame).to_numpy() == pytest.approx(repeated.predict(frame).to_numpy())
    for name in ("concordance", "brier", "observed_to_expected"):
        assert weighted.metrics["train"][name] == pytest.approx(repeated.metrics["train"][name])
    for ours, theirs in zip(rule_evidence(weighted.tree), rule_evidence(repeated.tree), strict=True):
        assert ours.train.high - ours.train.low > theirs.train.high - theirs.train.low


def test_a_trial_that_ends_for_everyone_at_the_horizon_is_judged_as_yes_or_no():
    frame = followed(1000).query("died == 1")
    frame = frame.assign(died=(frame.time <= 5).astype(int), time=frame.time.clip(upper=5))
    model = trained(frame)
    assert model.metrics["train"]["brier"] == pytest.approx(np.square(model.predict(frame) - frame.died).mean())


@pytest.mark.parametrize(("scale", "unit", "horizon"), [(1, "years", 5), (365, "days", 1825), (12, "months", 60)])
def test_a_round_horizon_is_chosen_and_told(scale, unit, horizon):
    frame = followed()
    model = trained(frame.assign(time=frame.time * scale), horizon=None, units={"time": unit})
    assert model.options.horizon == horizon
    assert f"Risks are by {horizon} {unit}" in {each.code: each.text for each in model.warnings}["horizon_chosen"]


def test_a_rule_whose_follow_up_stops_short_says_so():
    frame = followed()
    late = frame.site == "north"
    frame = frame.assign(
        died=frame.died * ~(late & (frame.time > 2)), time=frame.time.mask(late, frame.time.clip(upper=2))
    )
    model = trained(frame, features=["site"])
    explained = model.explain({"site": "north"}).to_json()
    assert "at least" in explained["text"]
    assert explained["evidence"]["train"]["high"] == 1
    assert "short_follow_up" in {warning.code for warning in model.warnings}
    assert "brier" not in model.evaluate(frame[late]).performance.metrics


@pytest.mark.parametrize(
    ("values", "chosen"),
    [((False, True), None), (("no", "Yes"), None), (("alive", "dead"), None), ((1, 2), 2), ((1, 0), 0)],
)
def test_however_the_event_is_written_the_risks_are_the_same(values, chosen):
    frame = followed()
    written = frame.assign(died=frame.died.map(dict(enumerate(values))))
    model = trained(written, event_value=chosen)
    assert model.predict(frame).equals(trained(frame).predict(frame))
    assert model.evaluate(written).performance.metrics == model.report.train.metrics


@pytest.mark.parametrize(
    ("change", "options", "complaint"),
    [
        ({"died": lambda f: f.died + 1}, {}, "set `event_value`"),
        ({"died": 0}, {}, "No row had the event"),
        ({"died": lambda f: f.age}, {}, "how follow-up ended"),
        ({"time": lambda f: f.time - 1}, {}, "cannot be below zero"),
        ({"time": 0}, {}, "nobody was followed"),
        ({}, {"horizon": 99}, "longest follow-up"),
        ({}, {"event": None}, "needs `event`"),
        ({}, {"event_value": 7}, "not among them"),
        ({}, {"features": ["age", "died"]}, "both `event` and `features`"),
        ({}, {"exposure": "age"}, "Drop one"),
    ],
)
def test_refusals_name_the_cause(change, options, complaint):
    with pytest.raises(InputError, match=complaint):
        trained(followed().assign(**change), **options)


@pytest.mark.parametrize("name", ["CNSR", "os_censored", "isAlive", "event free"])
def test_a_flag_that_is_named_for_the_opposite_is_not_guessed_at(name):
    frame = followed()
    flagged = frame.drop(columns="died").assign(**{name: 1 - frame.died})
    with pytest.raises(InputError, match="may mean that there was no event"):
        trained(flagged, event=name)
    risks = trained(frame).predict(frame)
    assert trained(flagged, event=name, event_value=0).predict(frame).equals(risks)
    in_words = flagged.assign(**{name: np.where(frame.died, "dead", "alive")})
    assert trained(in_words, event=name).predict(frame).equals(risks)


def test_a_gap_between_risks_is_told_in_points():
    model = trained(followed(), examine=True)
    assert "over 5 points away" in Tables(model.tree).stability(model.report.stability).note


def test_rows_that_lack_the_time_or_the_event_are_dropped_and_counted():
    frame = followed()
    gappy = frame.assign(died=frame.died.mask(frame.index < 7), time=frame.time.mask(frame.index > 396))
    model = trained(gappy)
    assert model.fingerprint == trained(frame[7:397]).fingerprint
    assert model.table.rows_dropped == model.evaluate(gappy).rows_dropped == 10


def test_risks_by_other_horizons_are_other_models():
    first, second = (trained(followed(), horizon=horizon) for horizon in (5, 3))
    with pytest.raises(InputError, match=r"by time 5 and the other .* by time 3"):
        first.compare(second)


def test_an_outsider_sees_no_curve_and_no_patients_time():
    model = trained(followed(), test_fraction=0.3)
    view = model.seen_by("external")
    medians = [rule.leaf.train.median for rule in model.rules if rule.leaf.train.median]
    assert f"{medians[0]:.4g}" in str(model)
    shown = str(view) + json.dumps([view.explain(row).to_json() for _, row in followed(30).iterrows()])
    assert "median" not in shown
    assert not any(
        tally.curve or tally.at_risk or tally.median for node in view.tree.nodes for tally in (node.train, node.test)
    )
    assert "survival" in model_plots(model)
    assert "survival" not in model_plots(view)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file["nodes"][0]["train"]["curve"].reverse(),
        lambda file: file["nodes"][1]["train"]["at_risk"].pop(),
        lambda file: file["nodes"][1]["train"].update(cases=0),
        lambda file: file["schema"]["target"].update(horizon=4.0),
        lambda file: file["schema"]["target"].update(companion=None),
    ],
)
def test_a_model_file_at_odds_with_itself_is_refused(tmp_path, spoil):
    file = json.loads(trained(followed()).export("model"))
    spoil(file)
    (tmp_path / "model.json").write_text(json.dumps(file))
    with pytest.raises(InputError, match="inconsistent"):
        glasstree.load(tmp_path / "model.json")


def test_another_end_point_of_the_same_follow_up_is_no_feature():
    frame, random = followed(), np.random.default_rng(1)
    relapsed = random.random(400) < 0.2 + 0.5 * frame.died
    frame = frame.assign(rtime=frame.time * np.where(relapsed, 0.6, 1), recur=relapsed, er_status=frame.site)
    model = trained(frame)
    assert {each.feature for each in model.warnings if each.code == "follow_up_left_out"} == {"rtime", "recur"}
    assert "er_status" in model.tree.schema.positions


def with_other_deaths(rows=400, seed=0, decimals=9):
    """Smokers often die of something else first, which is a 2."""
    frame = followed(rows, seed)
    other = np.random.default_rng([seed, 1]).exponential(np.where(frame.smoker == "yes", 4, 20))
    return frame.assign(time=frame.time.clip(upper=other).round(decimals), died=frame.died.mask(other < frame.time, 2))


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("decimals", [9, 0])
def test_with_competing_events_every_nodes_risk_and_variance_are_aalen_johansens(decimals):
    frame = with_other_deaths(decimals=decimals)
    model = trained(frame, event_value=1)
    grid = np.array(model.tree.schema.target.times)
    for node, rows in oracle.rows_at_nodes(model, frame):
        here, tally = frame.iloc[rows], node.train
        times, risks = cumulative_incidence_competing_risks(here.died, here.time)
        assert tally.curve == pytest.approx(1 - np.append(0, risks[1])[times.searchsorted(grid, "right")])
        fitted = CumIncidenceRight(here.time, here.died)
        at = fitted.times.searchsorted(5, "right") - 1
        assert (tally.risk, tally.variance) == pytest.approx((fitted.cinc[0][at], fitted.cinc_se[0][at] ** 2))
        assert tally.competed == ((here.died == 2) & (here.time <= 5)).sum()
    assert model_file.loads(model.export("model")).tree.nodes == model.tree.nodes


def test_with_competing_events_and_nobody_lost_it_is_judged_as_yes_or_no():
    model, later = trained(with_other_deaths(), event_value=1), with_other_deaths(600, 1).query("died > 0")
    risks, cases = model.predict(later), (later.died == 1) & (later.time <= 5)
    metrics = model.evaluate(later).performance.metrics
    assert metrics["brier"].value == pytest.approx(np.square(risks - cases).mean())
    assert metrics["observed_to_expected"].value == pytest.approx(cases.sum() / risks.sum())
    never = later.time.mask(later.died == 2, 99)
    assert metrics["concordance"].value == pytest.approx(concordance_index_censored(later.died == 1, never, risks)[0])


def test_a_feature_that_moves_only_the_competing_event_moves_the_risk():
    frame = followed(10_000).query("smoker == 'no' and age > 60").assign(frail=lambda each: each.index % 2 == 0)
    other = np.random.default_rng(0).exponential(np.where(frame.frail, 2, 1000))
    frame = frame.assign(time=frame.time.clip(upper=other), died=frame.died.mask(other < frame.time, 2))
    model = trained(frame, event_value=1, max_depth=1)
    truth = [0.2 / hazard * (1 - np.exp(-5 * hazard)) for hazard in (0.7, 0.2)]
    assert sorted(rule.leaf.prediction for rule in model.rules) == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (("Alive", "relapse", "death"), {"event_value": "relapse"}),
        (("lost to follow-up", "stroke", "transplant"), {"event_value": "stroke"}),
        ((2, 1, 3), {"event_value": 1, "censored": 2}),
    ],
)
def test_however_the_endings_are_written_the_same_ones_compete(values, options):
    frame = with_other_deaths()
    written = frame.assign(died=frame.died.map(dict(enumerate(values))))
    model = trained(written, **options)
    assert model.predict(frame).equals(trained(frame, event_value=1).predict(frame))
    assert model.evaluate(written).performance.metrics == model.report.train.metrics
    assert ("competing_events" in {each.code for each in model.warnings}) == ("censored" not in options)


def test_which_endings_are_censoring_is_asked_where_nothing_shows_it():
    frame = with_other_deaths()
    with pytest.raises(InputError, match="Set `censored`"):
        trained(frame.assign(died=frame.died + 1), event_value=2)
    with pytest.raises(InputError, match="which is the event"):
        trained(frame, event_value=1, censored=[0, 1])
    plain = trained(frame.assign(died=frame.died % 2))
    assert trained(frame, event_value=1, censored=[0, 2]).predict(frame).equals(plain.predict(frame))


def test_a_median_that_rests_on_few_rows_says_so_on_its_card_too():
    frame = pd.DataFrame({"time": np.arange(1.0, 101), "died": np.arange(100) % 97 < 2, "y": np.arange(100)})
    model = trained(frame, max_depth=0, features=["y"])
    assert "when few rows were still followed" in str(model.explain({"y": 1}))
    assert "on few rows" in model.export("dot")


@pytest.mark.parametrize("attach", [False, True])
def test_a_calibration_bin_has_the_kaplan_meier_risk_of_all_its_rows(attach):
    model, later = trained(followed(), max_depth=6), followed(150, 1)
    if attach:
        model = model.with_evidence(later)
    bins = calibration(model.tree, model.tree.test) if attach else model.evaluate(later).calibration
    in_order = later.iloc[np.argsort(model.predict(later).to_numpy())]
    assert len(bins) <= 10 < model.predict(later).nunique()
    for each, end in zip(bins, np.cumsum([each.rows for each in bins]), strict=True):
        here = in_order[end - each.rows : end]
        times, survival = kaplan_meier_estimator(here.died > 0, here.time)
        assert each.observed.value == pytest.approx(1 - survival[times <= 5].min(initial=1))


def test_months_of_few_rows_add_up_to_the_true_risk():
    """Each month's own curve would often stop short of the horizon, and understate it."""
    model, later = trained(followed(), max_depth=6, horizon=8), followed(3000, 1)
    tree, kind = model.tree, kind_of(model.tree.schema)
    dataset = encode_labelled(tree.schema, later, model.options, tree.used_features)
    sample = dataset.sample(slice(None), tree.route(dataset.columns, 3000))
    months = [kind.tally_of(tree.questions, sample.only(rows)) for rows in np.split(np.arange(3000), 50)]
    totals = [month.running_totals(tree.estimates.followed) for month in months]
    cases, rows = (sum(getattr(each, part)[tree.is_leaf].sum() for each in totals) for part in ("amount", "basis"))
    times, survival = kaplan_meier_estimator(later.died > 0, later.time)
    assert cases / rows == pytest.approx(1 - survival[times <= 8].min(), abs=0.015)


@pytest.mark.parametrize(
    ("name", "units", "when"),
    [("rfstime", {}, "time {}"), ("OS_MONTHS", {}, "{} months"), ("survDays", {"survDays": "weeks"}, "{} weeks")],
)
def test_a_horizon_reads_as_a_time(name, units, when):
    table = followed().rename(columns={"time": name})
    model = glasstree.train(table, target=name, event="died", units=units, method="cart", cross_validate=False)
    words, when = wording_of(model.tree), when.format(f"{model.tree.schema.target.horizon:g}")
    assert words.in_full(model.tree.nodes[0].train).startswith(f"the risk of died = 1 by {when} is ")
    assert any(notice.text.startswith(f"Risks are by {when}, ") for notice in model.warnings)
    assert (f"Time is in the units of {name}." in model.export("txt")) == when.startswith("time")
