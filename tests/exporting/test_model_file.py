import copy
import json
import random
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings

import glasstree
from glasstree.errors import InputError, LimitError
from glasstree.exporting import export, model_file
from glasstree.exporting.vectors import make_vectors
from glasstree.judging import report_json
from glasstree.limits import Limits
from glasstree.model import Model
from tests.exporting.awkward import awkward_models, health_model, trained_on
from tests.exporting.runners import run_model
from tests.random_tables import random_table
from tests.samples import HEALTH_TARGETS


def assert_round_trips(model):
    text = model_file.dumps(model)
    loaded = model_file.loads(text)
    assert model_file.dumps(loaded) == model_file.dumps(model_file.reopen(text.encode())) == text
    for part in ("options", "table", "warnings", "report", "contests"):
        assert getattr(loaded, part) == getattr(model, part)
    for part in ("name", "schema", "voting", "takes_unknown", "nodes", "importances", "fingerprint", "how", "curves"):
        assert getattr(loaded.tree, part) == getattr(model.tree, part)
    rows = [vector.inputs for vector in make_vectors(model.tree)]
    assert run_model(loaded, rows) == run_model(model, rows)


@settings(max_examples=40)
@given(awkward_models())
def test_awkward_models_round_trip(model):
    assert_round_trips(model)


@pytest.mark.parametrize("name", HEALTH_TARGETS)
def test_health_models_round_trip(name):
    assert_round_trips(health_model(name, examine=True))


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"class_weight": {1: 3.0}, "positive": 1, "cutoff": 0.3, "subgroups": ["c0"], "unknown": "majority"}),
        (3, {"class_weight": "balanced", "weight": "w", "group": "patient", "criterion": "entropy"}),
        (2, {"method": "guided", "max_leaves": 6, "missing": ["-999", "Not done"], "fixed": ["x0"], "name": "a\nb"}),
        (0, {"weight": "w", "labels": {"x0": "âge"}, "units": {"y": "kg"}, "purpose": "Triage.", "max_depth": 3}),
        (0, {"max_depth": 0, "test_fraction": 0}),
    ],
)
def test_all_that_training_records_round_trips(classes, options):
    frame = random_table(1, 200, classes=classes).assign(w=[0.5, 2.0] * 100, patient=[*range(50)] * 4)
    if classes:
        frame["y"] = frame.y.str[-1].astype(int)
    model = glasstree.train(frame, "y", examine=True, **options)
    assert model.contests
    assert_round_trips(model)
    text = model_file.dumps(model)
    reopened = model_file.reopen(text.encode())
    assert (reopened.contests[-1], reopened.contests[:2]) == (model.contests[-1], model.contests[:2])
    assert model_file.dumps(reopened) == text


@cache
def sample_text(classes=2):
    frame = random_table(5, 160, classes=classes, numeric=2, categorical=1)
    return model_file.dumps(
        glasstree.train(frame, "y", examine=True, max_leaves=5, prune="cv", subgroups=["c0"], test_fraction=0.2)
    )


def asking(file, key):
    return next(node["question"] for node in file["nodes"] if key in node.get("question", {}))


def test_a_file_saved_by_an_editor_still_loads(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(sample_text()), indent=4, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert json.loads(model_file.dumps(glasstree.load(path))) == json.loads(sample_text())


def double_the_counts(file):
    for tally in (node["train"] for node in file["nodes"]):
        tally.update(rows=tally["rows"] * 2, weight=tally["weight"] * 2, counts=[n * 2 for n in tally["counts"]])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda file: file.update(format="other"), "not a glasstree model file"),
        (lambda file: file.update(version=3, more=1), "has version 3.*Upgrade"),
        (lambda file: file.update(more=1), "at `more`: no such field"),
        (lambda file: file.pop("report"), "at `report`: field required"),
        (lambda file: file.update(fingerprint="0" * 64), "fingerprint"),
        (lambda file: asking(file, "at_most").update(at_most=asking(file, "at_most")["at_most"] + 1e-9), "fingerprint"),
        (lambda file: file["schema"].update(missing_numbers=[-999.0]), "fingerprint"),
        (lambda file: asking(file, "at_most").update(at_most=float("nan")), "finite number"),
        (lambda file: asking(file, "at_most").update(at_most="3"), "valid number"),
        (lambda file: asking(file, "at_most").update(feature="nobody"), "a feature that the schema lacks"),
        (lambda file: asking(file, "yes_for")["yes_for"].append("nothing"), "a category that the schema lacks"),
        (lambda file: asking(file, "yes_for")["yes_for"].extend(asking(file, "yes_for")["no_for"]), "category twice"),
        (lambda file: file["nodes"][0]["question"].update(yes=0), "not a tree in reading order"),
        (lambda file: file["nodes"][0]["question"].update(no=10**6), "not a tree in reading order"),
        (lambda file: file["nodes"].pop(), "a node that is not there"),
        (lambda file: file["nodes"].append(file["nodes"][-1]), "no question leads to it"),
        (lambda file: file["nodes"].clear(), "at least 1 item"),
        (lambda file: file["nodes"][-1].pop("test"), "only some nodes have these rows"),
        (lambda file: file["nodes"][-1].update(prediction="class 9"), "prediction does not follow"),
        (lambda file: file["nodes"][-1]["train"].update(rows=999), "at node .*its rows are not those"),
        (lambda file: file["nodes"][-1]["train"].update(counts=[999, 1]), "counts do not add up"),
        (lambda file: file["nodes"][-1]["train"].update(counts=[1]), "do not suit the target"),
        (lambda file: file["nodes"][-1]["train"].update(probabilities=[0.9, 0.9]), "probabilities do not suit"),
        (double_the_counts, "the report's rows"),
        (lambda file: file["report"]["test"]["confusion"].reverse(), "the report's counts"),
        (lambda file: file["voting"].update(positive=2), "`positive` is not one of the classes"),
        (lambda file: file["options"].update(unknown="majority"), "options are not those of the tree"),
        (lambda file: file["options"].update(max_depth=-1), "options are malformed.*max_depth"),
        (lambda file: file["schema"].update(features=[1] * 100_000), "malformed at `schema.features.0"),
        (lambda file: file.update(dict.fromkeys(map(str, range(2000)))), "not a glasstree model file"),
        (lambda file: file["contests"].pop(), "only some nodes have a contest"),
        (lambda file: file["schema"]["features"].append(file["schema"]["features"][0]), "two columns have one name"),
    ],
)
def test_an_inconsistent_file_is_refused_with_the_cause(change, complaint):
    file = json.loads(sample_text())
    change(file)
    with pytest.raises(InputError, match=complaint):
        model_file.loads(json.dumps(file))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"", "not whole, valid JSON"),
        (b'{"format": "glasstree-model", "ver', "not whole, valid JSON"),
        (b"\x80\x04\x95", "not whole, valid JSON"),
        ('"\ud800"', "not whole, valid JSON"),
        (b"[]", "not a glasstree model file"),
        (b'{"rules": []}', "not a glasstree model file"),
        (b"[" * 1_000_000, "nested too deeply"),
        (b'{"version": ' + b"9" * 100_000 + b"}", "not whole, valid JSON"),
    ],
    ids=range(8),
)
def test_what_is_no_model_file_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        model_file.loads(text)


@pytest.mark.parametrize("limit", ["max_bytes", "max_leaves", "max_depth", "max_classes", "max_columns"])
def test_limits_admit_a_model_that_is_just_within_them(limit):
    text = sample_text()
    tree = model_file.loads(text).tree
    size = {
        "max_bytes": len(text),
        "max_leaves": tree.leaves,
        "max_depth": tree.depth,
        "max_classes": 2,
        "max_columns": 3,
    }
    assert model_file.loads(text, Limits(**{limit: size[limit]})).tree.fingerprint == tree.fingerprint
    with pytest.raises(LimitError, match="which is the limit"):
        model_file.loads(text, Limits(**{limit: size[limit] - 1}))


def places(part):
    """Each container within a JSON value, with each of its keys."""
    for key in list(part) if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
        yield part, key
        yield from places(part[key])


ODD_VALUES = [None, True, -1, 0, 2, 10**30, 10**400, 0.5, -1e308, 1e308, "", "x0", "c0", [], [[]], [1], {}, {"a": 1}]


def damaged(file, draw):
    """The file's text with one value changed or dropped. Each part of the file is as likely to be hit."""
    section = draw.choice(list(file))
    changed = file | {section: copy.deepcopy(file[section])}
    container, key = draw.choice([(changed, section), *places(changed[section])])
    if draw.random() < 0.15:
        del container[key]
    else:
        container[key] = draw.choice(ODD_VALUES)
    return json.dumps(changed)


@pytest.mark.parametrize("classes", [2, 0])
def test_a_damaged_file_is_refused_or_else_is_the_same_working_model(classes):
    file, draw = json.loads(sample_text(classes)), random.Random(classes)
    original = model_file.loads(sample_text(classes))
    rows = [vector.inputs for vector in make_vectors(original.tree)]
    answers, accepted = run_model(original, rows), []
    for _ in range(400):
        with suppress(InputError):
            accepted.append(Model.of(model_file.loads(damaged(file, draw))))
    assert 0 < len(accepted) < 100
    for model in accepted:
        assert run_model(model, rows) == answers
        assert model.explain(rows[0]).prediction == answers[0][1]
        json.dumps(report_json(model.tree, model.report, model.warnings), allow_nan=False)
        assert all(export(model, format) for format in ("txt", "json", "csv", "pmml"))


def test_a_missing_figure_is_named_as_that_of_the_models_own_kind():
    file = json.loads(trained_on("x,y\n1,1.5\n9,7.5\n", task="regression").export("model"))
    del file["nodes"][0]["train"]["spread"]
    with pytest.raises(InputError, match=r"nodes\.0\.train\.\w+\.spread`: field required"):
        model_file.loads(json.dumps(file))
