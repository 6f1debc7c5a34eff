"""What each release wrote must open whole, for ever. Add a migration or a reader; never rewrite a released folder."""

import json
import shutil
from collections import Counter
from importlib.metadata import version

import pytest

import glasstree as library
from glasstree_service import demo
from tests.ops.released.write import ADMIN_KEY, RELEASED
from tests.ops.support import glasstree, reopened
from tests.servers import until
from tests.service.test_live_use import summaries

RELEASES = sorted(path.parent for path in RELEASED.glob("*/expected.json"))

pytestmark = pytest.mark.parametrize(
    "release", RELEASES or [RELEASED / version("glasstree")], ids=lambda path: path.name
)

# Worded afresh from what is stored, so a later release may word them better.
WORDING = {"text", "summary", "links"}


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def assert_holds(found, expected, where, *, but=()):
    """A later release may add fields, and may not lose or change one."""
    if isinstance(expected, dict):
        for name in expected.keys() - but:
            assert_holds(found[name], expected[name], f"{where}.{name}", but=but)
    elif isinstance(expected, list):
        for number, (item, expected_item) in enumerate(zip(found, expected, strict=True)):
            assert_holds(item, expected_item, f"{where}[{number}]", but=but)
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected), where


@pytest.mark.parametrize("way", ["in place", "restored into PostgreSQL"])
def test_the_database_opens_whole(request, release, expected, tmp_path, way):
    url = None
    if way == "in place":
        shutil.copyfile(release / "glasstree.db", tmp_path / "glasstree.db")
    else:
        url = request.getfixturevalue("postgresql").new_database()
        assert glasstree(tmp_path, "restore", release / "glasstree.db", database_url=url).exit_code == 0
    pinned = ["--checkpoint", release / "checkpoint.json", "--public-key", expected["public_key"]]
    assert glasstree(tmp_path, "verify", *pinned, database_url=url).exit_code == 0

    with reopened(tmp_path, ADMIN_KEY, url) as api:
        for path, answer in expected["answers"].items():
            assert_holds(api.get(path).json, answer, path, but=() if path.startswith("/predictions") else WORDING)
        assert api.get("/models/births/nodes/0/contest?feature=weeks").json["candidates"], "it needs the table"
        assert api.predict("births", demo.ONE_BIRTH)["prediction"] == "low"
        assert api.post("/models/births/replays").json["same"]
        job = f"/jobs/{expected['queued_job']}"
        until(lambda: api.get(job).json["ended_at"], "the job that was queued")
        assert api.get(job).json["status"] == "done"
        assert api.verification()["intact"]


def test_its_predictions_are_filtered_followed_up_and_summarised(release, tmp_path):
    shutil.copyfile(release / "glasstree.db", tmp_path / "glasstree.db")
    with reopened(tmp_path, ADMIN_KEY, None) as api:
        listed = api.get("/predictions").json["items"]
        kept = [api.get(each["links"]["explanation"]).json for each in listed if not each["erased"]]
        first = kept[0]
        model, rule = first["model_id"], first["rule"]["id"]
        rules = {each["id"]: each["rule"]["id"] for each in kept if each["model_id"] == model}
        api.post(f"/predictions/{first['id']}/outcomes", json={"outcome": first["prediction"]})
        found = api.get("/predictions", query={"model": model, "rule": rule}).json["items"]
        assert [each["id"] for each in found] == [its_id for its_id in rules if rules[its_id] == rule]
        assert not api.get("/predictions", query={"rule": 999}).json["items"]
        assert api.get("/predictions.csv").text.count("\n") == 1 + len(kept)
        [summary] = summaries(api, model).values()
        assert (summary.rules, summary.outcomes[None].counts.sum()) == (Counter(zip(rules.values())), 1)
        api.delete(f"/predictions/{first['id']}")
        assert (
            sum(each.rules.total() + each.outcomes.total() for each in summaries(api, model).values()) == len(rules) - 1
        )
        assert api.verification()["intact"]


def test_the_model_file_opens_whole(release, expected):
    model = library.load(release / "model.json")
    assert model.fingerprint == expected["fingerprint"]
    assert "".join(map(str, model.rule_ids(library.read_table(demo.TABLE)))) == expected["rules_of_births"]
    written = json.loads((release / "model.json").read_text())
    assert_holds(json.loads(model.export("model")), written, "model", but={"version"})


def test_the_pack_verifies(release, expected, tmp_path):
    result = glasstree(tmp_path, "verify", release / "pack.zip", "--public-key", expected["public_key"])
    assert result.exit_code == 0, result.output
    assert expected["fingerprint"] in result.output
