"""Monitoring through the API and the page, checked against separate counts in pandas."""

import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from glasstree import Model
from tests.live_years import OPTIONS, population
from tests.samples import shared_table
from tests.service.fixtures import on_sqlite_only
from tests.service.test_live_use import csv, follow_up, live, patients, record, trained
from tests.web.clients import Tab

PANDAS_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q"}


def monitoring(api, model, **query):
    return api.get(f"/models/{model}/monitoring", query=query).json


def replay_covid(api):
    """Train on the first 35 days. Of the last five days, only the positive results are in."""
    tests = pd.read_csv(shared_table("health", "covid_testing"))
    tests = tests.assign(seen=pd.Timestamp("2020-03-01") + pd.to_timedelta(tests.pan_day, "D"), mrn=tests.index + 10**5)
    early, later = tests[tests.pan_day <= 35], tests[tests.pan_day > 35]
    table = csv(early.drop(columns=["pan_day", "seen", "mrn"]))
    model = api.train(table, target="result", positive="positive", subgroups="gender", name="covid")["id"]
    answers = record(api, model, later.drop(columns=["result", "pan_day"]))
    later = later.assign(rule=answers.rule.to_numpy(), risk=answers.probability_positive.to_numpy())
    later["is_in"] = later.rule.notna() & ((later.pan_day <= later.pan_day.max() - 5) | (later.result == "positive"))
    follow_up(api, model, reference=later.mrn[later.is_in], outcome=later.result[later.is_in])
    return model, later


@on_sqlite_only
def test_covids_later_days_as_live_use(api, app):
    model, later = replay_covid(api)
    for period in ("week", "month"):
        found = monitoring(api, model, period=period)
        counted = later.groupby(later.seen.dt.to_period(PANDAS_PERIODS[period]))
        for figures, (span, rows) in zip(found["periods"], counted, strict=True):
            answered, known = rows[rows.rule.notna()], rows[rows.is_in]
            assert figures["start"] == f"{span.start_time:%Y-%m-%d}"
            assert (figures["predictions"], figures["refused"]) == (len(answered), len(rows) - len(answered))
            assert figures["rules"] == {f"{rule:.0f}": count for rule, count in answered.rule.value_counts().items()}
            assert (figures["outcomes"], figures["outcomes_due"]) == (len(known), len(answered) - len(known))
            is_case = known.result == "positive"
            rates = {each["rule"]: each["observed"]["value"] for each in figures["by_rule"] if each["outcomes"]}
            assert rates == pytest.approx(is_case.groupby(known.rule).mean().to_dict())
            if not is_case.all():
                assert figures["metrics"]["observed_to_expected"] == pytest.approx(is_case.sum() / known.risk.sum())
                assert figures["metrics"]["by_class"][2]["auc"] == pytest.approx(roc_auc_score(is_case, known.risk))
    by_gender = {each["level"]: each["outcomes"] for each in found["total"]["subgroups"]}
    assert by_gender == later[later.is_in].gender.value_counts().to_dict()
    assert {"rule_not_holding", "rule_share_moved"} <= {finding["code"] for finding in found["findings"]}
    page = Tab(app).sign_in(api.secret).get(f"/models/{model}/monitoring").text
    assert "The model is not doing what was signed." in page
    assert f"still due for {(later.rule.notna() & ~later.is_in).sum():,}" in page


def gone_wrong(api, task="classification"):
    """From March, half of the patients have three times their risk."""
    random = np.random.default_rng(0)
    options = {"features": list("ab"), "subgroups": "site", "max_depth": 1, "prune": "none", **OPTIONS[task]}
    model = api.train(csv(population(task, 1500, random)), target="y", **options)["id"]
    months = [population(task, 400, random, times).assign(seen=f"2025-0{at}-09") for at, times in ((2, 1), (3, 3))]
    table = pd.concat(months).assign(mrn=range(800))
    record(api, model, table)
    cells = table.rename(columns={"y": "outcome", "died": "event", "years": "exposure", "mrn": "reference"})
    follow_up(api, model, **cells.filter(["reference", "outcome", "event", "exposure"]))
    return model, table


@on_sqlite_only
@pytest.mark.parametrize("task", OPTIONS)
def test_every_kind_has_the_figures_of_an_evaluation_and_a_page(api, app, task):
    model, table = gone_wrong(api, task)
    found, evaluated = monitoring(api, model), api.upload(f"/models/{model}/evaluations", csv(table)).json
    for name in evaluated["metrics"]["intervals"]:
        assert found["total"]["metrics"][name] == pytest.approx(evaluated["metrics"][name]), name
    february, march = ([warning["code"] for warning in period["warnings"]] for period in found["periods"])
    assert (february, march[0]) == ([], "rule_not_holding")
    assert "Since March 2025, rule 2" in Tab(app).sign_in(api.secret).get(f"/models/{model}/monitoring").text


@on_sqlite_only
def test_findings_reach_the_list_the_report_the_metrics_and_the_pack(api, app):
    model, _ = gone_wrong(api)
    worst, client = monitoring(api, model)["findings"][0], api.acting_as("client")
    assert api.get("/models").json["items"][0]["live_findings"][0] == worst
    assert client.get("/models").json["items"][0]["live_findings"] is None
    assert worst in api.get(f"/models/{model}/report").json["findings"]
    gauge = f'glasstree_live_findings{{code="rule_not_holding",model="{model}",severity="serious"}}'
    assert gauge in api.get("/metrics").text
    pack = zipfile.ZipFile(io.BytesIO(api.get(f"/models/{model}/pack.zip").data))
    assert worst in json.loads(pack.read("report.json"))["findings"]
    tab = Tab(app).sign_in(api.secret)
    pages = [tab.get(path).text for path in ("/", f"/models/{model}", f"/models/{model}/review")]
    assert all("Since March 2025" in page for page in [*pages, pack.read("report.html").decode()])
    assert "Since March" not in Tab(app).sign_in(client.secret).get("/").text


@on_sqlite_only
def test_a_list_opens_a_model_only_when_its_use_has_changed(api):
    model, table = trained(api), live(60).assign(seen="2024-01-01")
    record(api, model, table[:30].assign(age="old"))
    [before] = api.get("/models").json["items"][0]["live_findings"]
    api.service.open_models.forget(model)
    assert api.get("/models").json["items"][0]["live_findings"] == [before]
    with pytest.raises(LookupError):
        api.service.open_models.get(model, [].pop)
    record(api, model, table[30:])
    assert "50% of rows" in api.get("/models").json["items"][0]["live_findings"][0]["text"]
    api.delete("/predictions", query={"reference": "00059"})
    assert "51% of rows" in api.get("/models").json["items"][0]["live_findings"][0]["text"]


@pytest.mark.parametrize("period", PANDAS_PERIODS)
def test_periods_between_two_dates_and_after_an_erasure(api, period):
    model, table = trained(api), live()
    assert (monitoring(api, model)["periods"], monitoring(api, model)["total"]) == ([], None)
    record(api, model, table)
    follow_up(api, model, reference=table.mrn, outcome=table.fate)
    kept = table[(table.seen >= "2024-02-07") & (table.seen < "2024-04-10")]
    monitoring(api, model)
    api.delete("/predictions", query={"reference": kept.mrn.iloc[0]})
    found = monitoring(api, model, period=period, since="2024-02-07", until="2024-04-10")
    counts = kept[1:].groupby(kept.seen[1:].dt.to_period(PANDAS_PERIODS[period])).size()
    assert [each["outcomes"] for each in found["periods"]] == counts.tolist()
    assert found["total"]["predictions"] == len(kept) - 1


@on_sqlite_only
def test_outsiders_get_rounded_counts_of_whole_periods_that_are_over(api):
    model, table = trained(api), live(300)
    table.loc[:9, "seen"] = pd.Timestamp.now("UTC").tz_localize(None).floor("s")
    record(api, model, table)
    follow_up(api, model, reference=table.mrn[:250], outcome=table.fate[:250])
    api.acting_as("client").get(f"/models/{model}/monitoring", expect=403)
    whole, shown = (monitoring(api, model, period="week", audience=who) for who in ("internal", "external"))
    assert shown["total"] is None
    ended = [period for period in whole["periods"][:-1] if period["predictions"] >= 5]
    for truth, period in zip(ended, shown["periods"], strict=True):
        for count in ("predictions", "outcomes", "refused"):
            assert period[count] == (truth[count] // 5 * 5 or None)
        assert period["rules"] == {rule: rows // 5 * 5 for rule, rows in truth["rules"].items() if rows >= 5}
    cut_short = monitoring(api, model, audience="external", since="2024-01-21", until="2024-03-31")
    assert [(each["start"], each["until"]) for each in cut_short["periods"]] == [("2024-02-01", "2024-03-01")]


@on_sqlite_only
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_two_answers_for_outsiders_do_not_tell_what_became_of_one_patient(api, task):
    model, table = gone_wrong(api, task)
    before = {who: monitoring(api, model, audience=who) for who in ("internal", "external")}
    other = table.y[table.y != table.y.iloc[-1]].iloc[0]
    follow_up(api, model, reference=[799], outcome=[other])
    assert monitoring(api, model) != before["internal"]
    assert monitoring(api, model, audience="external") == before["external"]
    worst = before["external"]["findings"][0]["text"]
    assert re.fullmatch(r"Since March 2025, rule [12]'s (mean|rate of y = 1) is higher than expected\.", worst)


@on_sqlite_only
def test_only_those_who_may_read_predictions_are_led_to_them(api, app):
    model = trained(api)
    record(api, model, live())
    link = f"/predictions?model={model}&amp;since=2024-02-01&amp;until=2024-03-01&amp;rule=2"
    reviewer, builder = (Tab(app).sign_in(api.acting_as(role).secret) for role in ("reviewer", "builder"))
    assert link in reviewer.get(f"/models/{model}/monitoring?rule=2").text
    assert "/predictions?" not in builder.get(f"/models/{model}/monitoring?rule=2&period=day").text
    for query in ({"period": "year"}, {"since": "March"}, {"since": "2024-03-01", "until": "2024-03-01"}):
        api.get(f"/models/{model}/monitoring", query=query, expect=422)


@on_sqlite_only
@pytest.mark.parametrize(
    "options",
    [{"max_leaves": 1}, {"weight": "stay"}, {"group": "age", "features": ["smoker"]}, {"target": "grade"}],
    ids=["one rule", "weighted", "grouped", "no followed class"],
)
def test_other_kinds_of_tree_notice_that_everyone_has_died(api, app, options):
    table, options = patients(600, 0), {"target": "fate", "features": ["age", "smoker"], "max_depth": 2} | options
    table["grade"] = table.fate.where((table.site == "north") | (table.fate == "died"), "home")
    model = api.train(csv(table), **options)["id"]
    record(api, model, live(300))
    follow_up(api, model, reference=live(300).mrn, outcome="died")
    assert monitoring(api, model)["findings"][0]["code"] == "rule_not_holding"
    assert "was signed" in Tab(app).sign_in(api.secret).get(f"/models/{model}/monitoring?period=quarter").text


@on_sqlite_only
def test_a_written_tree_is_held_to_the_risks_that_it_states(api, app):
    old, young = ({"predict": "lived", "probabilities": {"died": risk, "lived": 1 - risk}} for risk in (0.01, 0.3))
    tree = {"if": {"feature": "age", "above": 60}, "then": old, "else": young}
    written = json.dumps({"target": "fate", "positive": "died", "tree": tree}).encode()
    model = api.post("/imports", data=Model.from_bytes(written).export("model")).json["id"]
    record(api, model, live(300)[["age", "mrn", "seen"]])
    follow_up(api, model, reference=live(300).mrn, outcome=live(300).fate)
    found = monitoring(api, model, audience="external")
    assert [finding["code"] for finding in found["findings"]][:1] == ["rule_not_holding"]
    assert found["periods"][0]["drift"] == {"moved": None, "drifted": False}
    assert "where 1% was signed" in Tab(app).sign_in(api.secret).get(f"/models/{model}/monitoring").text


@on_sqlite_only
def test_a_model_that_has_only_refused(api, app):
    model = trained(api)
    record(api, model, live().assign(age="old"))
    found = monitoring(api, model)
    assert (found["total"]["predictions"], found["total"]["refused"]) == (0, 120)
    assert [finding["code"] for finding in found["findings"]] == ["live_refusals"]
    assert "100% of rows got no answer" in Tab(app).sign_in(api.secret).get(f"/models/{model}/monitoring").text
