"""Alarms on made-up years of live use. benchmarks/monitoring.py measures their rates on many more."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from glasstree.judging.live_findings import live_alarms, standing
from glasstree.outcomes import kind_of
from glasstree.outcomes.sample import Sample
from glasstree.tree.running_totals import Shares
from tests.live_years import MONTHS, OPTIONS, alarms_of, population, rules_of_200, trained, use_of


@cache
def model_of(task):
    return trained(task, population(task, 4000, np.random.default_rng(0)), max_depth=2, prune="none", method="cart")


def year(task, factors, seed=1, **where):
    random = np.random.default_rng(seed)
    return [use_of(model_of(task), population(task, 1500, random, factor, **where)) for factor in factors]


def test_two_shares_are_as_far_apart_as_the_g_test_says():
    live, signed = (Shares.of(np.array(part), np.array(whole)) for part, whole in ((9.0, 100.0), (4.0, 200.0)))
    expected = chi2_contingency([[9, 91], [4, 196]], correction=False, lambda_="log-likelihood").statistic
    assert live.deviates(signed) == pytest.approx(expected**0.5) == -signed.deviates(live)


@pytest.mark.parametrize("task", OPTIONS)
def test_a_change_is_dated_and_a_sound_year_is_quiet(task):
    assert alarms_of(model_of(task), year(task, [1] * 12)) == []
    worst = alarms_of(model_of(task), year(task, [1, 1, 2, 2, 2]))[0]
    assert (worst.finding.code, worst.since, worst.is_over) == ("rule_not_holding", date(2025, 3, 1), False)
    assert worst.finding.text.startswith(f"Since March 2025, rule {worst.rule}'s ")


@pytest.mark.parametrize("task", OPTIONS)
def test_counted_outcomes_give_the_figures_of_their_rows(task):
    tree, sample = model_of(task).tree, year(task, [1])[0].everyone.sample
    counted = Sample(sample.nodes, sample.outcomes, repeats=1 + (sample.nodes * 3 + np.arange(sample.rows)) % 5)
    rows = Sample(sample.nodes.repeat(counted.repeats), sample.outcomes.repeat(counted.repeats, axis=0))
    ours, theirs = (kind_of(tree.schema).performance(tree, each).metrics for each in (counted, rows))
    assert ours.keys() == theirs.keys()
    for name, metric in theirs.items():
        assert (ours[name].value, ours[name].constant) == pytest.approx((metric.value, metric.constant)), name
        assert (ours[name].low, ours[name].high) == pytest.approx((metric.low, metric.high), rel=1e-3), name


def test_sound_years_seldom_raise_an_alarm_though_the_signed_rates_are_unsure():
    random, alarmed = np.random.default_rng(0), 0
    for _ in range(30):
        model, month = rules_of_200(0.1, 150, random)
        alarmed += bool(alarms_of(model, [month(1) for _ in MONTHS]))
    assert alarmed <= 1


def test_a_doubled_risk_is_found_within_three_months():
    random = np.random.default_rng(0)
    for _ in range(10):
        model, month = rules_of_200(0.12, 2000, random)
        assert 1 in [alarm.rule for alarm in alarms_of(model, [month(factor) for factor in (1, 1, 2, 2, 2)])]


def test_a_departure_that_has_ended_is_only_a_note():
    alarms = alarms_of(model_of("classification"), year("classification", [1, 2, 2, 1, 1, 1]))
    assert {finding.code for finding in standing(alarms)} == {"past_departure"}
    assert alarms[0].finding.text.startswith("From February 2025 to March 2025, rule")


def test_a_subgroup_is_named_only_where_it_differs_from_the_rest():
    def named(where):
        alarms = alarms_of(model_of("classification"), year("classification", [1, 2, 2, 2], where=where))
        return [alarm.finding.text for alarm in alarms if alarm.finding.code == "live_subgroup_gap"]

    [text] = named(lambda table: table.site == "s")
    assert text.startswith('Since February 2025, where "site" is "s", ')
    assert named(lambda table: table.a >= 0) == []


def test_bad_news_that_arrives_first_raises_no_alarm():
    model, random = model_of("classification"), np.random.default_rng(1)
    latest = population("classification", 1500, random)
    uses = [*year("classification", [1, 1]), use_of(model, latest, (latest.y == 1) | (random.random(1500) < 0.5))]
    findings = standing(live_alarms(model.tree, model.report, model.options, dict(zip(MONTHS, uses, strict=False))))
    assert {finding.code for finding in findings} == {"early_outcomes", "outcomes_due"}


def test_shares_inputs_and_refusals_need_no_outcomes():
    model, table = model_of("classification"), population("classification", 1000, np.random.default_rng(1))
    sound, shifted = (use_of(model, rows, np.zeros(1000, bool)) for rows in (table, table.assign(a=table.a**0.3)))
    shifted = replace(shifted, refusals={("missing", "b"): 250}, inputs={("a", "above"): 100})
    texts = {alarm.finding.code: alarm.finding.text for alarm in alarms_of(model, [sound, shifted])}
    assert texts.pop("rule_share_moved").startswith("Since February 2025, rule ")
    assert texts == {
        "live_inputs": "Since February 2025, a is outside the training range for 10% of patients.",
        "live_refusals": "Since February 2025, 20% of rows got no answer, most often because of b.",
    }
