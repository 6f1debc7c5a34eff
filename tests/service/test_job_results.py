"""Replays, comparisons and cuts are jobs, whose results can be fetched and erased."""

import io
from contextlib import contextmanager
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree.judging import comparison_json
from glasstree_service.usecases import files
from glasstree_service.usecases.keys import ensure_admin_key
from tests.servers import until, working
from tests.service.fixtures import EXAM, Api, everything_stored, on_sqlite_only, sql

AT_ONCE = {"Prefer": "respond-async"}
ASKED = {
    "replay": ("POST", "/models/{0}/replays"),
    "comparison": ("GET", "/models/{0}/comparison/{1}"),
    "contest": ("GET", "/models/{0}/nodes/0/contest?feature=hours"),
}


@pytest.fixture
def idle(service, app):
    """The API with no worker, but for those inside `worker`."""
    return Api(service, app, ensure_admin_key(service))


@contextmanager
def worker(api):
    with working(api.service):
        yield
        until(lambda: not api.get("/jobs?unfinished=true").json["items"], "the jobs to end")


@pytest.fixture
def pair(idle):
    with worker(idle):
        return [idle.train(max_depth=depth)["id"] for depth in (1, 3)]


def ask(api, kind, models, **options):
    method, path = ASKED[kind]
    return api.call(method, path.format(*models), **options)


def start_each(api, models):
    return {kind: ask(api, kind, models, headers=AT_ONCE, expect=202).json["id"] for kind in ASKED}


def staged_files(api):
    return sql(api, "SELECT id FROM files WHERE state != 'kept'")


@on_sqlite_only
@pytest.mark.parametrize("kind", ASKED)
def test_a_later_result_is_the_quick_answer(idle, pair, kind):
    with worker(idle):
        quick = ask(idle, kind, pair, expect=200)
    assert staged_files(idle) == []

    reads = len(idle.events(kind="table_read"))
    job = ask(idle, kind, pair, headers=AT_ONCE, expect=202)
    url = job.headers["Location"]
    assert (job.json["kind"], job.json["status"], job.json["model_id"]) == (kind, "queued", pair[0])
    assert len(idle.events(kind="table_read")) == reads == 1
    idle.get(f"{url}/result", expect=409)

    with worker(idle):
        pass
    result = idle.get(url).json["links"]["result"]
    later = idle.get(result, expect=200)
    assert (later.data, later.content_type) == (quick.data, quick.content_type)
    idle.acting_as("reviewer").get(result, expect=404)
    idle.acting_as("builder").delete(result, expect=404)

    for _ in range(2):
        idle.delete(result, expect=204)
    idle.get(result, expect=410)
    assert staged_files(idle) == []


@on_sqlite_only
def test_a_comparison_is_the_librarys(idle, pair):
    frame = pd.read_csv(io.BytesIO(EXAM))
    first, second = (glasstree.train(frame, target="result", max_depth=depth) for depth in (1, 3))
    with worker(idle):
        answer = ask(idle, "comparison", pair).json
    assert [answer.pop(each)["id"] for each in ("first", "second")] == pair
    assert answer["differences"]
    own = comparison_json(first.compare(second, frame))
    assert (own["regions"], own["risk_regions"]) == (len(own["differences"]), len(own["risk_differences"]))
    assert answer == own | {"next": None}


@pytest.mark.parametrize(
    ("erasure", "which", "reached", "database_url"),
    [
        ("/models/{}", 0, set(ASKED), "sqlite"),
        ("/models/{}", 1, {"comparison"}, "postgresql"),
        ("/models/{}/table", 0, set(ASKED), "postgresql"),
        ("/models/{}/table", 1, {"comparison"}, "sqlite"),
    ],
    indirect=["database_url"],
)
def test_results_go_with_either_model_or_its_table(idle, pair, erasure, which, reached):
    with worker(idle):
        done = start_each(idle, pair)
    queued = start_each(idle, pair)
    quoted = idle.get(f"/jobs/{done['comparison']}/result").data[-150:]
    assert quoted in everything_stored(idle)

    idle.delete(erasure.format(pair[which]))
    assert quoted not in everything_stored(idle)
    with worker(idle):
        pass
    for kind in ASKED:
        idle.get(f"/jobs/{done[kind]}/result", expect=410 if kind in reached else 200)
        assert idle.get(f"/jobs/{queued[kind]}").json["status"] == ("cancelled" if kind in reached else "done")


@on_sqlite_only
def test_a_result_that_nobody_fetches_is_swept(idle, pair, monkeypatch):
    with worker(idle):
        done = start_each(idle, pair)
    monkeypatch.setattr(files, "STAGED_FOR", timedelta(0))
    files.sweep(idle.service)
    for job in done.values():
        idle.get(f"/jobs/{job}/result", expect=410)


@on_sqlite_only
def test_a_refusal_is_the_same_at_once_and_later(idle, pair):
    path = f"/models/{pair[0]}/nodes/0/contest?feature=height"
    with worker(idle):
        at_once = idle.get(path, expect=422).json
    job = idle.get(path, headers=AT_ONCE, expect=202).headers["Location"]
    with worker(idle):
        pass
    assert idle.get(job).json["problem"] == at_once
    idle.get(f"{job}/result", expect=409)


@on_sqlite_only
def test_a_pack_fetched_as_a_result_is_logged_and_a_model_is_no_result(idle, pair):
    with worker(idle):
        job = idle.get(f"/models/{pair[0]}/pack.zip", headers=AT_ONCE).json["id"]
    assert idle.get(f"/jobs/{job}/result").mimetype == "application/zip"
    assert idle.events()[-1]["details"]["file"] == "pack.zip"
    idle.delete(f"/jobs/{pair[0]}/result", expect=404)


@on_sqlite_only
@pytest.mark.parametrize(("rows", "apart"), [(100, 1), (101, 5)])
def test_past_100_rows_neighbouring_cuts_give_no_rows_outcome(api, rows, apart):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame({"age": random.permutation(rows) + 0.5, "bill": random.normal(1000, 200, rows).round(2)})
    model = api.train(frame.to_csv(index=False).encode(), target="bill", max_depth=1, min_samples_leaf=1)["id"]
    cuts = api.get(f"/models/{model}/nodes/0/contest?feature=age").json["candidates"]
    sizes = sorted(cut["yes"]["rows"] for cut in cuts)
    assert min(after - before for before, after in pairwise(sizes)) == apart
    assert cuts[0]["condition"] == api.get(f"/models/{model}/nodes/0/contest").json["candidates"][0]["condition"]


@on_sqlite_only
def test_a_small_node_of_a_larger_table_has_its_cuts_spaced_too(api):
    bills = np.random.default_rng(0).normal(1000, 50, 101) + 900 * (np.arange(101) >= 42)
    table = pd.DataFrame({"age": np.arange(101) + 0.5, "bill": bills}).to_csv(index=False).encode()
    model = api.train(table, target="bill", max_depth=1, test_fraction=0)["id"]
    contest = api.get(f"/models/{model}/nodes/1/contest?feature=age").json
    assert (contest["rows"], np.diff(sorted(cut["yes"]["rows"] for cut in contest["candidates"])).min()) == (42, 5)
    assert "5 rows apart" in contest["note"]
