"""Counts and survival go everywhere that the other kinds do: the API, the pages, exports, the pack and live use."""

import io
import json
import re
import zipfile

import pandas as pd
import pytest

import glasstree
from glasstree.exporting import FORMATS
from glasstree_service.web import training
from glasstree_service.web.forms import token_of
from tests.servers import PATIENCE
from tests.service.fixtures import on_sqlite_only
from tests.timed_tables import COUNT, SURVIVAL, counted, followed
from tests.web.clients import Tab, for_columns

KINDS = pytest.mark.parametrize(
    ("table", "options", "subject"),
    [(followed, SURVIVAL, "risk of died = 1 by time 5"), (counted, COUNT, "rate of falls")],
    ids=["survival", "count"],
)
PATIENT = {"age": 70, "smoker": "yes", "site": "north"}


def csv(frame):
    return frame.to_csv(index=False).encode()


@KINDS
@on_sqlite_only
def test_the_service_answers_as_the_library_does(api, app, table, options, subject):
    options = options | {"max_depth": 2, "subgroups": "site"}
    own, later = glasstree.train(table(), **options), table(200, 1)
    model, tab = api.train(csv(table()), **options)["id"], Tab(app).sign_in(api.secret)
    answer = api.predict(model, PATIENT)
    assert answer["prediction"] == own.explain(PATIENT).prediction
    assert subject in answer["text"]

    evaluation = api.upload(f"/models/{model}/evaluations", csv(later)).json
    expected = own.evaluate(later).performance.metrics["skill"].value
    assert evaluation["metrics"]["skill"] == pytest.approx(expected)

    cells = {"outcome": later[options["target"]]}
    cells |= {cell: later[options[cell]] for cell in ("event", "exposure") if cell in options}
    batch = api.upload(f"/models/{model}/batches", csv(later.assign(mrn=range(200))), reference="mrn")
    assert pd.read_csv(io.BytesIO(batch.data)).prediction.to_numpy() == pytest.approx(own.predict(later).to_numpy())
    api.upload(f"/models/{model}/outcomes", csv(pd.DataFrame({"reference": range(200), **cells})), expect=200)
    [period] = api.get(f"/models/{model}/monitoring").json["periods"]
    assert period["metrics"]["skill"] == pytest.approx(expected)

    report = tab.read(f"/models/{model}")
    assert f"Predicts {subject}" in report
    assert ("Number at risk" in report) == ("event" in options)
    pack = zipfile.ZipFile(io.BytesIO(api.get(f"/models/{model}/pack.zip").data))
    card = pack.read("report.html").decode()
    assert f"predicts the {subject}" in card
    assert card.count("Number at risk") == 2 * ("event" in options)
    assert api.post(f"/models/{model}/replays").json["same"]


@pytest.mark.parametrize(
    ("table", "task", "roles", "plain"),
    [
        (followed, "survival", {"target": "time", "event": "died"}, {"horizon": 3, "event_value": 0, "censored": 1}),
        (counted, "count", {"target": "falls", "exposure": "years"}, {}),
    ],
)
@on_sqlite_only
def test_the_train_page_asks_for_the_second_column_and_trains_with_it(api, app, monkeypatch, table, task, roles, plain):
    monkeypatch.setattr(training, "WAIT_SECONDS", PATIENCE)
    tab, file = Tab(app).sign_in(api.secret), csv(table())
    form = {"task": task, "target": token_of(roles["target"]), "max_depth": 1}
    page = tab.post("/train/columns", form, file=file).text
    assert all(f'name="{field}"' in page for field in (*roles, *plain))
    form |= {role: token_of(column) for role, column in roles.items()} | plain
    assert "Cannot be read" not in tab.send("/train/columns", form, file=file)
    assert "Cannot be read" not in tab.send("/train/columns", form | {"task": "regression"}, file=file)
    trained = api.get(tab.post("/train", form, file=file).request.path).json
    assert trained["fingerprint"] == glasstree.train(table(), max_depth=1, **roles, **plain).fingerprint


@pytest.mark.parametrize(
    ("table", "task", "roles", "words", "said"),
    [
        (followed, "survival", {"target": "time", "event": "died"}, ("label", "died", "death"), "risk of death by"),
        (followed, "survival", {"target": "time", "event": "died"}, ("value_labels", "died", "1 = loss"), "of loss by"),
        (counted, "count", {"target": "falls", "exposure": "years"}, ("unit", "years", "years"), "per year"),
    ],
)
@on_sqlite_only
def test_the_train_page_takes_words_for_the_second_column(api, app, monkeypatch, table, task, roles, words, said):
    monkeypatch.setattr(training, "WAIT_SECONDS", PATIENCE)
    tab, file, (field, column, text) = Tab(app).sign_in(api.secret), csv(table(100)), words
    form = {"task": task, "max_depth": 1} | {role: token_of(name) for role, name in roles.items()}
    assert f'name="{field}.{token_of(column)}"' in tab.post("/train/columns", form, file=file).text
    assert said in tab.send("/train", form | for_columns(field, **{column: text}), file=file)


@on_sqlite_only
def test_a_guessed_task_is_corrected_in_the_pages_words(api, app):
    model = api.train(csv(counted(100).rename(columns={"falls": "numfall"})), target="numfall", max_depth=1)["id"]
    said = "taken as a count. If they stand for classes, set “Kind of answer” to “A class”"
    assert said in Tab(app).sign_in(api.secret).read(f"/models/{model}")


@on_sqlite_only
def test_the_train_page_shows_what_the_safeguards_leave_out(api, app):
    """Else "Use anyway" is not offered for it, and choosing that for another column lets it in."""
    tab, form = Tab(app).sign_in(api.secret), {"target": token_of("died")}
    file = csv(followed().assign(sodium=[-999, *range(130, 149)] * 20))  # a column that cannot be read hides nothing
    assert "time Left out it looks like the follow-up time" in tab.send("/train/columns", form, file=file)
    page = tab.post("/train/columns", form, file=file).text
    assert set(re.findall(r'name="usable\.([^"]+)"', page)) >= {token_of("age")}
    assert f"usable.{token_of('time')}" not in page
    assert "time Numbers" in tab.send("/train/columns", form | for_columns("use", time="anyway"), file=file)


@KINDS
@pytest.mark.parametrize("method", ["cart", "guided"])
def test_every_export_is_made_and_the_program_answers_as_the_model(tmp_path, table, options, subject, method):
    frame = table()
    model = glasstree.train(frame, **options | {"method": method, "max_leaves": 4, "test_fraction": 0.2})
    assert {feature.name for feature in model.tree.used_features} == {"age", "smoker"}
    exports = {name: model.export(name) for name in FORMATS}
    program = {}
    exec(exports["py"], program)
    assert [program["predict"](row) for row in frame.to_dict("records")] == model.predict(frame).tolist()
    assert 'functionName="regression"' in exports["pmml"]
    assert all("A prediction is" in exports[name] for name in ("py", "pmml", "sql"))
    assert f"Predicts the {subject}" in exports["dot"]
    rules = json.loads(exports["json"])
    assert all(rules[name] == options[name] for name in ("event", "horizon", "exposure") if name in options)
    model.save(tmp_path / "model.json")
    assert glasstree.load(tmp_path / "model.json").export("model") == exports["model"]
    assert model.compare(glasstree.train(table(400, 1), **options), frame).rows == len(frame)


@pytest.mark.parametrize(("table", "options"), [(followed, SURVIVAL), (counted, COUNT)], ids=["survival", "count"])
def test_a_stated_direction_holds_for_the_rate_or_the_risk(table, options):
    model = glasstree.train(table(), **options, monotonic={"age": "increasing"}, max_depth=5, test_fraction=0)
    for smoker in ("yes", "no"):
        answers = model.predict(pd.DataFrame(PATIENT | {"age": range(30, 90), "smoker": smoker}))
        assert answers.is_monotonic_increasing
        assert answers.nunique() > 1
