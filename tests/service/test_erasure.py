"""Erased values are gone: on SQLite from every byte in the data folder, and on PostgreSQL from every row."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import insert

from glasstree_service.context import ChunkSizes
from glasstree_service.store import database, predictions, tables
from glasstree_service.store import files as stored_files
from glasstree_service.usecases import files
from tests.service.fixtures import EXAM_TEST, STUDENT, everything_stored, on_sqlite_only, sql, staged

FIRST_STUDENT = b"1.7509986453522592"
CLINICS = b"clinic,y\n" + b"St Elsewhere,a\nOur Lady of Mistakes,b\n" * 6


def test_an_erased_prediction_leaves_no_value_salt_or_answer(api):
    model = api.train()
    kept = api.predict(model["id"], {"hours": 5.55512, "sleep": 6}, reference="MRN-kept")
    once = {"Idempotency-Key": "MRN-gone/1"}
    gone = api.predict(model["id"], {"hours": 2.71828, "sleep": 6}, reference="MRN-gone", headers=once)
    api.get(gone["links"]["text"])
    [(salt, packed)] = sql(api, "SELECT salt, explanation FROM predictions ORDER BY seq DESC LIMIT 1")
    traces = [b"MRN-gone", b"2.71828", salt, packed[-40:]]
    assert all(trace in everything_stored(api) for trace in traces)

    for _ in range(2):
        api.delete(f"/predictions/{gone['id']}", expect=204)
    assert not any(trace in everything_stored(api) for trace in traces)
    assert "erased" in api.get(gone["links"]["explanation"], expect=410).json["detail"]
    assert [(each["erased"], each["reference"]) for each in api.get("/predictions").json["items"]] == [
        (True, None),
        (False, "MRN-kept"),
    ]
    assert api.get(kept["links"]["explanation"]).json == kept
    assert len(api.events(kind="prediction_erased")) == 1
    assert api.verification()["intact"]


def test_all_under_a_reference_go_at_once(api, monkeypatch):
    api.service.chunk_sizes = ChunkSizes(erasure=2)
    monkeypatch.setattr("zlib.crc32", lambda _: 7)  # every reference shares one entry of the index
    models = api.train()["id"], api.train(max_depth=1)["id"]
    for model in models * 2:
        api.predict(model, reference="MRN-gone")
        api.predict(model, reference="MRN-kept")
    assert api.delete("/predictions", query={"reference": " MRN-gone"}).json == {"erased": 4}
    assert api.delete("/predictions", query={"reference": "MRN-gone"}).json == {"erased": 0}
    assert b"MRN-gone" not in everything_stored(api)
    assert len(api.get("/predictions", query={"reference": "MRN-kept"}).json["items"]) == 4
    for query in ({}, {"reference": " "}):
        api.delete("/predictions", query=query, expect=422)
    assert api.verification()["intact"]


def test_a_model_outlives_its_table(api):
    model = api.train()
    api.finish_jobs()
    assert FIRST_STUDENT in everything_stored(api)
    api.delete(f"/models/{model['id']}/table", expect=204)
    assert FIRST_STUDENT not in everything_stored(api)
    api.service.open_models.forget(model["id"])
    assert api.get(model["links"]["self"]).json["table"]["kept"] is False
    assert api.predict(model["id"])["prediction"] == "fail"
    assert len(api.get(f"/models/{model['id']}/nodes/0/contest").json["candidates"]) == 3
    assert "erased" in api.get(f"/models/{model['id']}/nodes/0/contest?feature=hours", expect=410).json["detail"]
    assert api.verification()["intact"]


def test_a_mistaken_draft_is_deleted_whole(api):
    draft = api.train(CLINICS, target="y", name="oops", subgroups="clinic")
    api.upload(draft["links"]["evaluations"], CLINICS)
    prediction = api.predict(draft["id"], {"clinic": "St Elsewhere"})
    api.get(draft["links"]["pack"], headers={"Prefer": "respond-async"})
    api.finish_jobs()
    for _ in range(2):
        api.delete(draft["links"]["self"], expect=204)
    assert b"Elsewhere" not in everything_stored(api)
    assert sql(api, "SELECT count(*) FROM pieces WHERE data IS NOT NULL") == [(0,)]
    for url in (draft["links"]["self"], draft["links"]["rules"], prediction["links"]["explanation"]):
        api.get(url, expect=410)
    assert api.get("/models").json["items"] == []
    assert [event["kind"] for event in api.events(model=draft["id"])[-2:]] == ["model_deleted", "prediction_erased"]
    assert api.train(name="oops")["version"] == 2
    assert api.verification()["intact"]


@on_sqlite_only
def test_who_may_delete_which_model(api):
    ada, bob = api.acting_as("builder", "Ada"), api.acting_as("builder", "Bob")
    plain, used, approved = (ada.train()["id"] for _ in range(3))
    api.predict(used)
    api.sign_off(approved)
    bob.delete(f"/models/{plain}", expect=403)
    ada.delete(f"/models/{used}", expect=403)
    api.delete(f"/models/{approved}", expect=409)
    ada.delete(f"/models/{plain}", expect=204)


@on_sqlite_only
def test_what_is_only_looked_at_is_never_kept(api):
    model, first_cell = api.train(), EXAM_TEST.splitlines()[1].split(b",")[0]
    api.get(model["links"]["explanation"], query=STUDENT | {"hours": 2.71828})
    api.upload(model["links"]["batches"], EXAM_TEST)
    api.upload(model["links"]["evaluations"], EXAM_TEST)
    api.finish_jobs()
    api.service.store.scrub()
    assert b"2.71828" not in everything_stored(api)
    assert first_cell not in everything_stored(api)


@on_sqlite_only
def test_no_copy_survives_many_erasures_among_rows_of_all_sizes(api):
    """With DELETE in place of blanking, a few of these stay in the file, secure_delete or not."""
    rng, store = random.Random(0), api.service.store
    values = {seq: b"<%d>" % seq * rng.choice([3, 12, 70, 500]) for seq in range(10_000, 14_000)}
    erased = rng.sample(list(values), 3000)
    with store.writing() as db:
        db.execute(insert(tables.pieces), [{"id": seq, "data": value} for seq, value in values.items()])
        db.execute(insert(tables.predictions), [{"seq": seq, "inputs": value} for seq, value in values.items()])
    with store.writing() as db:
        for seq in erased:
            stored_files.blank_piece(db, seq)
        for start in range(0, len(erased), 20):
            predictions.blank(db, erased[start : start + 20])
    store.scrub()
    assert set(map(int, re.findall(rb"<(1\d{4})>", everything_stored(api)))) == values.keys() - erased


@on_sqlite_only
def test_an_erasure_that_a_long_reader_holds_up_says_so_and_can_be_repeated(api, settings, monkeypatch):
    url = f"/predictions/{api.predict(api.train()['id'], reference='MRN-gone')['id']}"
    api.finish_jobs()
    with closing(sqlite3.connect(settings.home / "glasstree.db")) as reader, monkeypatch.context() as impatient:
        impatient.setattr(database, "PATIENCE_SECONDS", 0.2)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM predictions").fetchall()
        assert "Repeat the request" in api.delete(url, expect=503).json["detail"]
    api.delete(url, expect=204)
    assert b"MRN-gone" not in everything_stored(api)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_forgotten_upload_is_swept_after_a_day(api, monkeypatch, is_old):
    api.train()
    staged(api.service, CLINICS)
    if is_old:
        monkeypatch.setattr(files, "STAGED_FOR", timedelta(0))
    files.sweep(api.service)
    api.service.store.scrub()
    assert (b"Elsewhere" in everything_stored(api)) != is_old
    assert api.verification()["intact"]


@on_sqlite_only
def test_a_number_is_a_reference_only_if_erasure_can_find_it(api):
    model = api.train()["id"]
    for inexact in (17.0, 123456789012345678901):
        assert "as text" in api.predict(model, reference=inexact, expect=422)["detail"]
    api.predict(model, reference=17)
    assert api.delete("/predictions?reference=17").json == {"erased": 1}


def test_a_pack_that_is_being_made_goes_with_its_draft(api, monkeypatch):
    model = api.train()

    def make_pack_while_the_draft_is_deleted(*_):
        api.with_key(api.secret).delete(model["links"]["self"])
        return b"a pack that names Wolverhampton"

    monkeypatch.setattr("glasstree_service.jobs.kinds.make_pack", make_pack_while_the_draft_is_deleted)
    job = api.get(model["links"]["pack"], headers={"Prefer": "respond-async"}, expect=202).json
    api.finish_jobs()
    assert api.get(job["links"]["self"]).json["status"] == "cancelled"
    assert b"Wolverhampton" not in everything_stored(api)
