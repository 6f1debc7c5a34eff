"""Recorded batches, outcomes and their summaries, checked against separate counts in pandas."""

import io
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from glasstree.explaining import Explanation
from glasstree.outcomes import kind_of
from glasstree_service.summaries import UseSummary
from glasstree_service.usecases import summarising
from glasstree_service.usecases.lookup import find_model
from glasstree_service.usecases.summarising import read_summaries
from tests.service.fixtures import everything_stored, on_sqlite_only, sql


def patients(rows, seed):
    random = np.random.default_rng(seed)
    age, smoker = random.integers(20, 90, rows), random.choice(["yes", "no"], rows)
    risk = 0.1 + 0.5 * (age > 60) + 0.3 * (smoker == "yes")
    return pd.DataFrame(
        {
            "age": age,
            "smoker": smoker,
            "site": random.choice(["north", "south"], rows),
            "fate": np.where(random.random(rows) < risk, "died", "lived"),
            "stay": np.round(risk * 10 + random.random(rows), 1),
        }
    )


def csv(frame):
    return frame.to_csv(index=False).encode()


def frame_of(response):
    return pd.read_csv(io.BytesIO(response.data), dtype={"mrn": str, "reference": str, "prediction_id": str})


def trained(api, target="fate", **options):
    options = {"features": ["age", "smoker"], "max_depth": 2, "subgroups": "site"} | options
    return api.train(csv(patients(400, 0)), target=target, **options)["id"]


def live(rows=120):
    days = pd.Timestamp("2024-01-20") + pd.to_timedelta(np.random.default_rng(2).integers(0, 100, rows), "D")
    return patients(rows, 1).assign(mrn=[f"{number:05}" for number in range(rows)], seen=days)


def record(api, model, frame, **more):
    return frame_of(api.upload(f"/models/{model}/batches", csv(frame), reference="mrn", occurred_at="seen", **more))


def follow_up(api, model, expect=200, **columns):
    return api.upload(f"/models/{model}/outcomes", csv(pd.DataFrame(columns)), expect=expect).json


def summaries(api, model, period="month", *span):
    return read_summaries(api.service, find_model(api.service, model), period, *span)


def sample_of(api, model):
    whole = UseSummary.total(list(summaries(api, model).values()))
    return whole.use(find_model(api.service, model).model).everyone.sample


def counts_of(pool):
    """By rule and value, of outcomes that were kept apart."""
    return Counter(
        {(key[0], key[1]): count for key, count in zip(pool.keys.tolist(), pool.counts.tolist(), strict=True)}
    )


@pytest.fixture
def model(api):
    api.service.chunk_sizes = replace(api.service.chunk_sizes, recording=50, outcomes=40, export=30, summary=70)
    return trained(api)


def test_a_batchs_rows_are_found_explained_replayed_and_erased(api, model):
    client, table = api.acting_as("client"), live().assign(notes="Zebediah")
    answers = record(client, model, table)
    row = answers.iloc[7]
    [found] = client.get("/predictions", query={"reference": "00007"}).json["items"]
    assert (found["id"], found["occurred_at"][:10]) == (row.prediction_id, row.seen)
    recorded = client.get(found["links"]["explanation"]).json
    assert recorded["inputs"] == {"age": row.age, "smoker": row.smoker, "site": row.site}
    assert (recorded["text"], recorded["rule"]["id"]) == (row.explanation, row.rule)
    alone = client.get(f"/models/{model}/explanation", query=recorded["inputs"]).json
    assert {name: recorded[name] for name in alone} == alone
    assert api.post(f"/predictions/{found['id']}/replays").json["same"]
    assert b"Zebediah" not in everything_stored(api)
    assert api.delete("/predictions", query={"reference": "00007"}).json == {"erased": 1}
    assert b'"00007"' not in everything_stored(api)
    assert api.verification()["intact"]


def test_refusals_are_counted_by_cause_without_their_values(api, model):
    table = live(6).astype({"age": object, "seen": object}).assign(seen="2024-03-01")
    table.loc[0, "age"], table.loc[1, "smoker"], table.loc[2, "age"] = "ninetyish", "cheroots", None
    table.loc[3, "mrn"], table.loc[4, "seen"] = " ", "03/04/2024"
    answers = record(api, model, table)
    assert answers.prediction_id.notna().tolist() == answers.problem.isna().tolist() == [False] * 5 + [True]
    for inputs in ({"age": 50, "smoker": "cheroots"}, {}, {"Zebediah": 1}):
        api.predict(model, inputs, occurred_at="2024-03-02", expect=422)
    march, now = summaries(api, model).values()
    assert now.refusals == {("occurred_at", None): 1}
    assert march.refusals == {
        ("unreadable", "age"): 1,
        ("unreadable", None): 1,
        ("unseen", "smoker"): 2,
        ("missing", "age"): 1,
        ("not_given", "age"): 1,
        ("reference", None): 1,
    }
    assert not [word for word in (b"ninetyish", b"cheroots", b"Zebediah") if word in everything_stored(api)]


@on_sqlite_only
def test_a_retried_batch_records_and_counts_each_row_once(api, model):
    table, key = live(60), {"Idempotency-Key": "night of 3 May"}
    table.loc[0, "smoker"] = "pipe"
    first, again = record(api, model, table[:20], headers=key), record(api, model, table, headers=key)
    assert again[:20].equals(first)
    [year] = [sum((each.rules + each.refusals for each in summaries(api, model).values()), Counter())]
    assert (year.total(), year["unseen", "smoker"]) == (60, 1)
    assert "different request" in record(api, model, table.assign(age=33), headers=key).problem[5]


@on_sqlite_only
def test_no_row_is_recorded_or_answered_after_a_retirement(api, model):
    client = api.app.test_client()
    url, headers = f"/api/v1/models/{model}/batches?reference=mrn", {"Authorization": f"Bearer {api.secret}"}
    with client.post(url, data=csv(live(5)), headers=headers) as unread:
        api.sign_off(model, "retired")
        answers = frame_of(unread)
    assert answers.prediction.isna().all()
    assert answers.problem.str.contains("is retired").all()
    assert not api.get("/predictions").json["items"]


@on_sqlite_only
@pytest.mark.parametrize(
    ("fields", "said"), [({"reference": "mnr"}, "mnr"), ({"occurred_at": "seen"}, "Name its `reference` column")]
)
def test_a_batch_that_cannot_be_recorded_is_refused_whole(api, model, fields, said):
    assert said in api.upload(f"/models/{model}/batches", csv(live(3)), expect=422, **fields).json["detail"]


@on_sqlite_only
def test_a_clinical_time_is_kept_beside_the_servers(api, model):
    inputs = {"age": 50, "smoker": "no"}
    made = api.predict(model, inputs, occurred_at="2024-03-01T00:30+01:00")
    assert made["occurred_at"] == "2024-02-29T23:30:00.000000Z" < made["recorded_at"]
    for wrong in ("03/04/2024", "2999-01-01", "1900-01-01", 1700000000):
        assert "`occurred_at`" in api.predict(model, inputs, occurred_at=wrong, expect=422)["detail"]


def test_outcomes_are_matched_without_guessing_and_corrections_supersede(api, model):
    table = live(5)
    table.loc[4, "mrn"] = "00003"
    ids = record(api, model, table).prediction_id
    sent = {
        "reference": ["00000", "00001", "00002", "00002", "00003", "77", "00001"],
        "outcome": ["DIED", "lived", "died", "lived", "died", "died", None],
    }
    first = follow_up(api, model, **sent)
    assert (first["matched"], first["recorded"], first["without_outcome"]) == (2, 2, 1)
    assert [each["why"] for each in first["unmatched"]] == ["conflicting", "conflicting", "several", "not_found"]
    events = len(api.events())
    assert follow_up(api, model, **sent) == first | {"recorded": 0, "unchanged": 2}
    assert "dyed" in follow_up(api, model, 422, reference=["00002", "00000"], outcome=["died", "dyed"])["detail"]
    assert len(api.events()) == events

    by_id = follow_up(api, model, prediction=[ids[4], ids[3]], reference=["00003", "00000"], outcome=["died"] * 2)
    assert (by_id["recorded"], [each["row"] for each in by_id["unmatched"]]) == (1, [3])
    assert api.post(f"/predictions/{ids[0]}/outcomes", json={"outcome": "lived"}).json == {"change": "corrected"}
    assert api.get(f"/predictions/{ids[0]}/explanation").json["outcome"] == {"outcome": "lived"}
    assert [each["kind"] for each in api.events(subject=ids[0])][1:3] == ["outcome_recorded", "outcome_corrected"]
    assert api.verification()["intact"]

    api.delete(f"/predictions/{ids[0]}")
    assert sql(api, "SELECT count(*), count(cells), count(salt) FROM outcomes") == [(4, 2, 2)]
    api.post(f"/predictions/{ids[0]}/outcomes", json={"outcome": "lived"}, expect=410)
    assert api.verification()["intact"]


@on_sqlite_only
def test_a_client_follows_up_its_holders_predictions_and_a_builder_any(api, model):
    [its_id] = record(api.acting_as("client", "ward"), model, live(1)).prediction_id
    stranger = api.acting_as("client", "clinic")
    assert follow_up(stranger, model, reference=["00000"], outcome=["died"])["matched"] == 0
    stranger.post(f"/predictions/{its_id}/outcomes", json={"outcome": "died"}, expect=403)
    assert frame_of(stranger.get("/predictions.csv")).empty
    for caller in (api.acting_as("client", "ward"), api.acting_as("builder")):
        assert follow_up(caller, model, reference=["00000"], outcome=["died"])["matched"] == 1


@on_sqlite_only
def test_edits_to_live_records_are_named(api, model):
    its_id = record(api, model, live(2)).prediction_id[0]
    follow_up(api, model, reference=["00000"], outcome=["died"])
    for table, column, value, said in [
        ("outcomes", "cells", b'{"outcome":"lived"}', "An outcome of prediction"),
        ("outcomes", "prediction_seq", 1, "An outcome of prediction"),
        ("predictions", "rule", 99, "was altered"),
        ("predictions", "occurred_at", "2020-01-01T00:00:00.000000Z", "was altered"),
        ("phrasebooks", "content", b"other words", "phrasebook"),
    ]:
        first = f"WHERE rowid = (SELECT min(rowid) FROM {table})"
        [(before,)] = sql(api, f"SELECT {column} FROM {table} {first}")
        sql(api, f"UPDATE {table} SET {column} = :value {first}", value=value)
        assert said in json.dumps(api.verification())
        if column != "prediction_seq":
            api.get(f"/predictions/{its_id}/explanation", expect=409)
        sql(api, f"UPDATE {table} SET {column} = :value {first}", value=before)
        assert api.verification()["intact"]
    sql(api, "UPDATE outcomes SET salt = NULL, cells = NULL")
    assert "no event erased it" in json.dumps(api.verification())


def test_the_export_and_the_list_filter_by_clinical_time_and_rule(api, model):
    answers = record(api, model, live())
    follow_up(api, model, reference=answers.mrn[:50], outcome=answers.fate[:50])
    whole = frame_of(api.get("/predictions.csv"))
    same = ["prediction_id", "age", "smoker", "site", "prediction", "probability_died", "rule"]
    assert whole[same].equals(answers[same])
    assert whole.outcome.dropna().tolist() == answers.fate[:50].tolist()
    query = {"model": model, "since": "2024-02-01", "until": "2024-04-01", "rule": 2}
    wanted = answers.query("'2024-02-01' <= seen < '2024-04-01' and rule == 2").prediction_id.tolist()
    assert frame_of(api.get("/predictions.csv", query=query)).prediction_id.tolist() == wanted != []
    assert [each["id"] for each in api.get("/predictions", query=query).json["items"]] == wanted[::-1]
    assert len(api.events(kind="predictions_exported")) == 2
    api.get("/predictions.csv", query={"reference": "00003"})
    assert api.events(reference="00003")[-1]["kind"] == "prediction_read"


@pytest.mark.parametrize("target", ["fate", "stay"])
def test_summaries_equal_a_separate_count_through_corrections_and_erasures(api, model, target):
    model, random = trained(api, target), np.random.default_rng(3)
    table = live()
    table.loc[:4, "age"] = 101
    known = record(api, model, table).assign(outcome=None, seen=table.seen).set_index("mrn")
    for _ in range(3):
        some = random.choice(known.index, 50, replace=False)
        known.loc[some, "outcome"] = random.choice(table[target], 50)
        follow_up(api, model, reference=some, outcome=known.outcome[some].tolist())
        for reference in some[:2]:  # their last outcome is not yet counted, and an earlier one may be
            api.delete("/predictions", query={"reference": reference})
        known = known.drop(some[:2])
        summaries(api, model)

    for period, code in {"day": "D", "week": "W", "month": "M", "quarter": "Q"}.items():
        found = summaries(api, model, period, date(2024, 1, 25), date(2024, 4, 17))
        within = known.query("'2024-01-25' <= seen < '2024-04-17'")
        groups = dict(iter(within.groupby(within.seen.dt.to_period(code).dt.start_time.dt.date)))
        assert list(found) == list(groups)
        for start, rows in groups.items():
            summary, done = found[start], rows.dropna(subset="outcome")
            done = done.assign(value=done.outcome.replace({"died": 0, "lived": 1}))
            assert summary.rules == Counter(zip(rows.rule))
            assert summary.inputs == Counter([("age", "above")] * (rows.age > 100).sum())
            assert summary.subgroup_rules == Counter(("site", *each) for each in zip(rows.site, rows.rule, strict=True))
            cohorts = {None: done, **{("site", site): some for site, some in done.groupby("site")}}
            assert {group: counts_of(pool) for group, pool in summary.outcomes.items()} == {
                group: Counter(zip(some.rule, some.value, strict=True)) for group, some in cohorts.items() if len(some)
            }

    fitted, done = find_model(api.service, model).model, known.dropna(subset="outcome")
    sample = sample_of(api, model)
    tallies = kind_of(fitted.tree.schema).tally_of(fitted.tree.questions, sample)
    direct = fitted.with_evidence(done[["age", "smoker"]].assign(**{target: done.outcome.tolist()})).tree.test
    assert tallies.rows.tolist() == direct.rows.tolist()
    assert tallies.observed == pytest.approx(direct.observed)


@on_sqlite_only
def test_erasure_leaves_no_value_in_any_summary(api):
    """SQLite moves rows about. PostgreSQL's files are read in test_rewriting."""
    model, table = trained(api, "stay"), live(200)
    marks = [f"Ward {number:03}Z" for number in range(len(table))]
    for start in range(0, len(table), 50):  # the summaries grow, and their neighbours come and go
        part = table.assign(site=marks)[start : start + 50]
        record(api, model, part)
        follow_up(api, model, reference=part.mrn, outcome=part.index + 7000.125)
        summaries(api, model)
    assert everything_stored(api).count(b"Ward 008Z") > 1
    for reference in table.mrn[::8]:
        api.delete("/predictions", query={"reference": reference})
    stored = everything_stored(api)
    for trace in (lambda at: marks[at].encode(), lambda at: np.float64(at + 7000.125).tobytes()):
        assert [at for at in range(len(table)) if trace(at) in stored] == [at for at in range(len(table)) if at % 8]
    assert not [at for at in range(0, len(table), 8) if b"%d.125" % (at + 7000) in stored]
    api.delete(f"/models/{model}")
    assert sql(api, "SELECT count(*) FROM summaries") == sql(api, "SELECT count(content) FROM phrasebooks") == [(0,)]
    assert api.verification()["intact"]


@on_sqlite_only
def test_an_altered_prediction_can_be_erased_and_leaves_the_summaries(api, model):
    ids = record(api, model, live(3).assign(seen="2024-01-01")).prediction_id
    summaries(api, model)
    sql(api, "UPDATE predictions SET inputs = :junk WHERE seq = (SELECT min(seq) FROM predictions)", junk=b"{")
    api.delete(f"/predictions/{ids[0]}")
    assert summaries(api, model)[date(2024, 1, 1)].rules.total() == 2


def test_recorded_words_outlast_a_change_of_wording(api, model, monkeypatch):
    inputs, to_json = {"age": 71.5, "smoker": "no"}, Explanation.to_json
    earlier = api.predict(model, inputs)
    [(packed,)] = sql(api, "SELECT explanation FROM predictions")
    assert len(packed) < len(json.dumps(earlier)) / 5
    monkeypatch.setattr(Explanation, "to_json", lambda self: to_json(self) | {"text": "Other words."})
    api.service.open_phrasebooks.clear()  # as a new release starts
    later = api.predict(model, inputs)
    assert later["text"] == "Other words." != earlier["text"]
    assert [api.get(each["links"]["explanation"]).json for each in (earlier, later)] == [earlier, later]
    assert sql(api, "SELECT count(*) FROM phrasebooks") == [(2,)]
    assert api.verification()["intact"]


def test_readers_writers_and_erasers_at_once_leave_the_right_counts(api, model, monkeypatch):
    monkeypatch.setattr(summarising, "KEPT_APART", 50)
    model, table = trained(api, "stay"), live(240)

    def work(start):
        own, part = api.with_key(api.secret), table[start : start + 40]
        record(own, model, part)
        summaries(own, model)
        follow_up(own, model, reference=part.mrn, outcome=part.stay)
        for reference in part.mrn[:3]:
            own.delete("/predictions", query={"reference": reference})
            summaries(own, model)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(0, len(table), 40)))

    def counted():
        return {
            day: (each.rules, each.subgroup_rules, {group: pool.to_bytes() for group, pool in each.outcomes.items()})
            for day, each in summaries(api, model, "day").items()
        }

    bit_by_bit = counted()
    sql(api, "DELETE FROM summaries")
    sql(api, "DELETE FROM summarised")
    assert bit_by_bit == counted()
    sample, kept = sample_of(api, model), table[table.index % 40 >= 3]
    assert (sample.rows, sample.outcomes @ sample.repeats) == (240 - 18, pytest.approx(kept.stay.sum()))


@on_sqlite_only
def test_an_outcome_that_was_altered_is_a_finding_until_it_is_corrected(api, model):
    record(api, model, live(2))
    follow_up(api, model, reference=["00000"], outcome=["died"])
    for junk in (b"{", b'{"outcome":"lived"}'):
        sql(api, "UPDATE outcomes SET cells = :junk", junk=junk)
        assert api.get("/models").json["items"][0]["live_findings"][0]["code"] == "live_use_unreadable"
    follow_up(api, model, reference=["00000"], outcome=["died"])
    assert sample_of(api, model).outcomes.tolist() == [0]


@on_sqlite_only
@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ({"target": "visits", "task": "count", "exposure": "stay"}, {"outcome": "visits", "exposure": "stay"}),
        ({"target": "stay", "task": "survival", "event": "died", "horizon": 5}, {"outcome": "stay", "event": "died"}),
    ],
    ids=["count", "survival"],
)
def test_an_outcome_may_have_several_cells(api, options, cells):
    def with_outcomes(frame):
        return frame.assign(died=(frame.fate == "died").astype(int), visits=frame.age // 30)

    model = api.train(csv(with_outcomes(patients(400, 0))), features=["age", "smoker"], max_depth=2, **options)["id"]
    table = with_outcomes(live())
    its_id = record(api, model, table).prediction_id[0]
    sent = {cell: table[column].tolist() for cell, column in cells.items()}
    assert follow_up(api, model, reference=table.mrn, **sent)["recorded"] == len(table)
    first = {cell: values[0] for cell, values in sent.items()}
    assert api.post(f"/predictions/{its_id}/outcomes", json=first).json == {"change": "unchanged"}
    for partial in ({"outcome": 3}, first | {"outcome": None}):
        assert "has a value for" in api.post(f"/predictions/{its_id}/outcomes", json=partial, expect=422).json["detail"]
    assert frame_of(api.get("/predictions.csv"))[list(cells)].to_dict("list") == sent

    fitted = find_model(api.service, model).model
    sample = sample_of(api, model)
    tallies = kind_of(fitted.tree.schema).tally_of(fitted.tree.questions, sample)
    direct = fitted.with_evidence(table).tree.test
    assert tallies.rows.tolist() == direct.rows.tolist()
    assert tallies.observed == pytest.approx(direct.observed)
