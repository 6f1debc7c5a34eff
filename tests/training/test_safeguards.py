import json

import numpy as np
import pandas as pd
import pytest

import glasstree
from glasstree.exporting import model_file


def notices(model):
    return {notice.code: notice for notice in model.warnings}


def cohort(time, event):
    random = np.random.default_rng(0)
    until_event, until_the_end = random.exponential(900, 400), random.uniform(300, 900, 400)
    columns = {time: np.minimum(until_event, until_the_end).round(), event: (until_event < until_the_end).astype(int)}
    return pd.DataFrame(columns | {"x": random.random(400)})


def as_of_the_first_release(model):
    file = json.loads(model_file.dumps(model))
    del file["options"]["safeguards"], file["options"]["cross_validate"]
    return model_file.loads(json.dumps(file)).options.model_dump()


@pytest.mark.parametrize(
    ("time", "event"), [("time", "status"), ("edrel", "rel"), ("OS_MONTHS", "OS_STATUS"), ("days", "died")]
)
def test_neither_a_follow_up_time_nor_its_event_predicts_the_other(time, event):
    frame = cohort(time, event)
    for target, other in ((event, time), (time, event)):
        model = glasstree.train(frame, target, method="cart")
        assert ([column.name for column in model.table.left_out], list(model.importances)) == ([other], ["x"])
        assert notices(model)["follow_up_left_out"].feature == other
        assert ("censored_target" in notices(model)) == (target == time)
        assert any(f'`target` "{time}" and `event` "{event}"' in notice.text for notice in model.warnings)
        assert glasstree.train(frame, **model.options.model_dump()).fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("time", "event"), [("days", "smoker"), ("years_since_diagnosis", "died"), ("platelets", "died")]
)
def test_other_columns_stay_though_they_tell_as_much(time, event):
    assert glasstree.train(cohort(time, event), event).table.left_out == ()


def test_a_time_that_the_event_does_not_cut_short_stays():
    frame = cohort("x2", "died").assign(weeks=lambda frame: 30 + frame.index % 12 - 4 * frame.died).drop(columns="x2")
    assert glasstree.train(frame, "died").table.left_out == ()


@pytest.mark.parametrize("options", [{"features": ["time", "x"]}, {"safeguards": False}])
def test_a_follow_up_time_that_is_asked_for_stays_with_a_warning(options):
    frame = cohort("time", "status")
    model = glasstree.train(frame, "status", test_fraction=0.2, **options)
    assert (next(iter(model.importances)), notices(model)["follow_up_used"].feature) == ("time", "time")
    assert glasstree.train(frame, **as_of_the_first_release(model)).fingerprint == model.fingerprint


def visits(name=str):
    """30 people of pure noise, with ten alike rows each."""
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.random((30, 4))).add_prefix("x").assign(y=np.arange(30) % 2)
    people["patient_id"] = list(map(name, range(30)))
    return pd.concat([people] * 10, ignore_index=True).assign(
        encounter_id=np.arange(300) % 150, ward=np.arange(300) // 60
    )


@pytest.mark.parametrize("name", [int, "P{:03}".format])
@pytest.mark.parametrize("options", [{}, {"ignore": "patient_id"}, {"features": ["x0", "x1"]}])
def test_repeated_patients_are_kept_together(name, options):
    frame = visits(name)
    model = glasstree.train(frame, "y", method="cart", **options)
    assert (model.options.group, notices(model)["grouped_rows"].feature) == ("patient_id", "patient_id")
    assert model.metrics["test"]["intervals"]["auc"][0] < 0.55
    again = glasstree.train(frame, **model.options.model_dump())
    assert (again.fingerprint, again.report) == (model.fingerprint, model.report)


def test_rows_with_no_patient_number_do_not_stop_training_a_replay_or_an_evaluation():
    frame = (
        visits().assign(patient_id=lambda frame: frame.patient_id.mask(frame.index < 2)).drop(columns="encounter_id")
    )
    model = glasstree.train(frame, "y")
    assert "300 rows belong to 32 " in notices(model)["grouped_rows"].text
    assert glasstree.train(frame, **model.options.model_dump()).report == model.report
    assert glasstree.train(visits(), "y").evaluate(frame).performance.rows == 300


@pytest.mark.parametrize("options", [{"safeguards": False}, {"group": "ward"}])
def test_patients_who_are_parted_are_named(options):
    model = glasstree.train(visits(), "y", test_fraction=0.2, **options)
    assert (model.metrics["test"]["auc"], notices(model)["repeats_not_grouped"].feature) == (1, "patient_id")
    assert glasstree.train(visits(), **as_of_the_first_release(model)).fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("name", "options", "group"), [("ref", {}, "ref"), ("diagnosis", {}, None), ("ref", {"categorical": "ref"}, None)]
)
def test_record_numbers_are_known_by_their_form(name, options, group):
    frame = visits("AB-{:04}".format).drop(columns="encounter_id").rename(columns={"patient_id": name})
    model = glasstree.train(frame, "y", method="cart", **options)
    assert (model.options.group, name in model.importances) == (group, group is None)
    assert glasstree.train(frame, **model.options.model_dump()).fingerprint == model.fingerprint


def panel(seed):
    """Each patient has a level of their own, which their age all but gives away."""
    random = np.random.default_rng(seed)
    patient = np.arange(60).repeat(random.integers(2, 12, 60))
    level = random.normal(size=60)[patient] + random.normal(size=len(patient)) / 10
    return pd.DataFrame({"patient": [f"P{each}" for each in patient], "age": 20 + patient, "y": level})


def fewest_patients(model, table):
    return table["patient"].groupby(model.rule_ids(table)).nunique().min()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{"max_depth": 4}, {"max_leaves": 8, "method": "guided"}])
def test_by_default_every_rule_rests_on_five_patients(seed, options):
    table, shares = panel(seed), []
    table["y"] += 8 * (table["age"] > 76)
    model = glasstree.train(table, "y", group="patient", progress=lambda _, share: shares.append(share), **options)
    assert model.leaves > 1
    assert fewest_patients(model, table) >= 5
    assert shares == sorted(shares)
    assert glasstree.train(table, **model.options.model_dump()).fingerprint == model.fingerprint
    assert fewest_patients(glasstree.train(table, "y", group="patient", min_samples_leaf=5, **options), table) < 5
