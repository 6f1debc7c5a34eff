"""`python -m tests.ops.released.write` writes this release's stored formats to a folder named for its version.

Run it once, just before a release. After that the folder never changes.
"""

import io
import json
import shutil
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import glasstree
from glasstree_service import demo
from glasstree_service.access import OPERATOR
from glasstree_service.app import create_app
from glasstree_service.context import Service
from glasstree_service.settings import Settings
from glasstree_service.usecases.auditing import make_checkpoint
from glasstree_service.usecases.downloads import make_pack
from glasstree_service.usecases.keys import ensure_admin_key
from tests.ops.support import AT_ONCE
from tests.servers import working
from tests.service.fixtures import EXAM, EXAM_TEST, STUDENT, Api

RELEASED = Path(__file__).parent
ADMIN_KEY = "this-key-opens-only-the-released-test-databases"


def fill(api):
    """A record of every kind. Gives the example's id, and the paths whose answers must last."""
    births, reviewer = demo.ensure_model(api.service), api.acting_as("reviewer")
    exam = api.train(name="exam")["id"]
    hours = api.train(EXAM, target="hours", max_depth=2, ignore="result")["id"]
    api.delete(f"/models/{api.train(name='exam', max_depth=1)['id']}")
    api.delete(f"/models/{hours}/table")
    api.upload(f"/models/{exam}/evaluations", EXAM_TEST)
    reviewer.sign_off(births)
    predictions = [
        api.predict("births", demo.ONE_BIRTH | {"habit": None}, reference="Zoë 1")["id"],
        api.predict(exam, STUDENT)["id"],
        api.predict(hours, {"sleep": 7, "tutor": 1})["id"],
    ]
    api.delete(f"/predictions/{api.predict(exam, STUDENT, reference='erased')['id']}")
    reviewer.sign_off(exam)
    reviewer.sign_off(exam, "retired", "Replaced.")
    followed_up = follow_up(api, births)
    others = other_kinds_of_model(api, exam)
    predictions += [api.predict(model, inputs)["id"] for model, inputs in others.items()]
    api.delete(f"/keys/{api.get('/keys').json['items'][0]['id']}")
    parts = ("", "/rules.json", "/report", "/nodes/0/contest", "/sign-offs", "/evaluations")
    return births, [
        "/keys",
        "/predictions",
        *(f"/predictions/{prediction}/explanation" for prediction in [*predictions, followed_up]),
        *(f"/models/{model}{part}" for model in (births, exam, hours) for part in parts),
        *(f"/models/{model}{part}" for model in others for part in ("", "/rules.json", "/report")),
        f"/models/{births}/monitoring?period=month&since=2026-01-01&until=2026-04-01",
    ]


def follow_up(api, births):
    """A recorded batch with a refused row, its outcomes, and a correction. Gives one of its predictions."""
    table = glasstree.read_table(demo.TABLE).head(40)
    table = table.assign(mrn=[f"B{row}" for row in range(40)], seen=[f"2026-0{1 + row % 3}-15" for row in range(40)])
    table.loc[39, "weeks"] = None
    api.upload(f"/models/{births}/batches", csv_of(table), reference="mrn", occurred_at="seen")
    api.upload(
        f"/models/{births}/outcomes", csv_of(table[["mrn", "lowbirthweight"]].rename(columns={"mrn": "reference"}))
    )
    [first] = api.get("/predictions", query={"reference": "B0"}).json["items"]
    api.post(f"/predictions/{first['id']}/outcomes", json={"outcome": "low"})
    return first["id"]


def other_kinds_of_model(api, exam):
    """Gives a row for each that can still predict, by its id."""
    random = np.random.default_rng(0)
    age = random.integers(40, 90, 300)
    ward = pd.DataFrame({"age": age, "days": random.exponential(9e4 / age**1.5).round() + 1})
    ward = ward.assign(status=random.choice(["alive", "relapse", "died"], 300), falls=random.poisson(age / 40))
    shared = {"features": "age", "max_depth": 1}
    count = api.train(csv_of(ward), target="falls", exposure="days", **shared)["id"]
    survival = api.train(csv_of(ward), target="days", event="status", event_value="relapse", **shared)["id"]
    files = {"file": (io.BytesIO(api.get(f"/models/{exam}/rules.pmml").data), "exam.pmml")}
    imported = api.post("/imports", data=files | {"table": (io.BytesIO(EXAM_TEST), "test.csv")}).json["id"]
    edits = {"edits": [{"node": 0, "at_most": 3}], "comment": "A round threshold."}
    edited = api.post(f"/models/{exam}/revisions", json=edits).json["id"]
    withdrawn = api.upload(f"/models/{edited}/evaluations", EXAM_TEST, name="spring").json["id"]
    api.post(f"/models/{edited}/evaluations/{withdrawn}/withdrawal", json={"reason": "The wrong cohort."})
    erased, reviewer = api.train(name="pilot", max_depth=3)["id"], api.acting_as("reviewer", "another reviewer")
    reviewer.sign_off(erased)
    reviewer.sign_off(erased, "retired", "The pilot is over.")
    api.post(f"/models/{erased}/erasure", json={"reason": "Consent has ended."})
    return {count: {"age": 70}, survival: {"age": 70}, imported: {"hours": 2, "sleep": 6}, edited: STUDENT}


def csv_of(table):
    return table.to_csv(index=False).encode()


def write(folder, home):
    with closing(
        Service.open(Settings(home=home, database_url=None, signing_key=None, admin_key=ADMIN_KEY))
    ) as service:
        api = Api(service, create_app(service), ensure_admin_key(service))
        with working(service):
            births, paths = fill(api)
        (folder / "model.json").write_bytes(api.get(f"/models/{births}/model.json").data)
        model = glasstree.load(folder / "model.json")
        expected = {
            "answers": {path: api.get(path).json for path in paths},
            "queued_job": api.upload("/models", EXAM, target="result", headers=AT_ONCE).json["id"],
            "fingerprint": model.fingerprint,
            "rules_of_births": "".join(map(str, model.rule_ids(glasstree.read_table(demo.TABLE)))),
            "public_key": service.signer.public_key,
        }
        (folder / "checkpoint.json").write_text(make_checkpoint(service, OPERATOR).model_dump_json() + "\n")
        (folder / "expected.json").write_text(json.dumps(expected) + "\n")
        (folder / "pack.zip").write_bytes(make_pack(service, OPERATOR, births))
    shutil.copyfile(home / "glasstree.db", folder / "glasstree.db")


if __name__ == "__main__":
    folder = RELEASED / version("glasstree")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        write(folder, Path(home))
    print(f"Wrote {folder}")
