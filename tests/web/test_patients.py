import json

import pytest

from tests.web.clients import for_columns, text_of

STUDENT = for_columns("value", hours="2", sleep="6")
GAPS = b"dose,ward,result\n" + b"1,A,ok\n2,A,ok\n3,A,ok\n,A,ill\n,A,ill\n1,B,ill\n2,B,ill\n3,,ill\n2,,ill\n"


def test_the_answer_has_every_part_of_the_api_s(api, admin, model):
    answer = api.get(f"/models/{model}/explanation", query={"hours": 2, "sleep": 6}).json
    page = admin.send(f"/models/{model}/patient", STUDENT)
    parts = [answer, answer["reason"], answer["evidence"], *answer["path"], *answer["warnings"]]
    assert answer["counterfactuals"]
    assert [part["text"] for part in parts + answer["counterfactuals"] if part["text"] not in page] == []
    assert "unapproved draft. This answer is not recorded" in page
    assert api.get("/predictions").json["items"] == []


def test_no_form_lists_thousands_of_categories(admin):
    codes = [f"K{number}" for number in range(2_001)]
    asked = {"if": {"feature": "code", "in": codes}, "then": {"predict": "ill"}, "else": {"predict": "well"}}
    url = admin.post("/imports", file=json.dumps({"target": "result", "tree": asked}).encode()).request.path
    assert [page for page in ("patient", "edits") if "K1500" in admin.get(f"{url}/{page}").text] == []
    assert "Long lists of categories are cut short" in admin.read(url)
    assert "Predicted result ill" in admin.send(f"{url}/patient", for_columns("value", code="K1500"))


def test_a_blank_field_is_asked_for_and_never_taken_as_missing(api, admin):
    url = f"/models/{api.train(GAPS, target='result')['id']}"
    assert "asks first about ward" in admin.read(f"{url}/patient")
    form = for_columns("category", ward="0") | for_columns("value", dose=" ")
    assert "asks next about dose" in admin.send(f"{url}/patient", form)
    assert "still needs dose" in admin.send(f"{url}/predictions", form, expect=422)
    assert "Predicted result ill" in admin.send(f"{url}/patient", form | for_columns("missing", dose="on"))
    assert "ward is missing" in admin.send(f"{url}/patient", for_columns("category", ward="missing"))


def test_a_model_that_takes_unknown_categories_lets_one_be_typed(api, admin):
    url = f"/models/{api.train(GAPS, target='result', unknown='majority')['id']}/patient"
    assert "<datalist" in admin.get(url).text
    assert 'ward is "Z"' in admin.send(url, for_columns("value", ward="Z", dose="1"))


def test_values_in_a_url_are_not_read(admin, model):
    assert "asks first" in admin.read(f"/models/{model}/patient", query_string=STUDENT)


def test_a_value_that_is_no_number_is_named(admin, model):
    page = admin.send(f"/models/{model}/patient", for_columns("value", hours="2 h"), expect=422)
    assert '"2 h" is not a number' in page


def test_a_recorded_prediction_is_found_replayed_and_erased(api, admin, model):
    page = admin.post(f"/models/{model}/predictions", STUDENT | {"reference": "MRN-7"})
    url = page.request.path
    recorded = api.get(f"{url}/explanation").json
    assert (recorded["reference"], recorded["inputs"]) == ("MRN-7", {"hours": "2", "sleep": "6"})
    assert recorded["text"] in text_of(page)
    assert url in admin.post("/predictions", {"reference": "MRN-7"}).text
    assert url not in admin.post("/predictions", {"reference": "MRN-8"}).text
    assert "The same." in admin.send(f"{url}/replay")
    assert "Prediction erased" in admin.send(f"{url}/erasure")
    assert "was erased" in admin.read(url, expect=410)
    assert "MRN-7" not in admin.read("/predictions")


def test_a_client_sees_only_its_own_predictions_and_not_the_whole_tree(api, tab_for, model):
    others, client = api.predict(model, reference="theirs")["id"], tab_for("client")
    assert "data-node" not in client.post(f"/models/{model}/predictions", STUDENT | {"reference": "mine"}).text
    listed = client.read("/predictions")
    assert ("mine" in listed, "theirs" in listed) == (True, False)
    client.get(f"/predictions/{others}", expect=403)


def test_a_retired_model_predicts_no_more_and_its_past_stays_explained(api, admin, model):
    past = api.predict(model)
    api.sign_off(model, "retired")
    assert "is retired" in admin.read(f"/models/{model}/patient")
    for rest in ("patient", "predictions"):
        admin.post(f"/models/{model}/{rest}", STUDENT, expect=409)
    page = admin.read(f"/predictions/{past['id']}")
    assert past["text"] in page
    assert "is retired. It was an unapproved draft when" in page


@pytest.mark.parametrize(("reference", "says"), [(" MRN-7 ", "Erased 2 predictions"), ("MRN", "nothing was erased")])
def test_erasure_by_reference_says_what_it_did(api, admin, model, reference, says):
    for each in ("MRN-7", "MRN-7", "MRN-70"):
        api.predict(model, reference=each)
    assert says in admin.confirm("/erasure", {"reference": reference})
    assert "MRN-70" in admin.read("/predictions")


def test_the_answer_states_the_cut_off_and_the_builder_s_cautions(api, tab_for):
    model = api.train(positive="fail", cutoff=0.07, cautions="Not for night classes.")["id"]
    page = tab_for("client").send(f"/models/{model}/patient", STUDENT)
    assert "reaches the 7% cut-off. A flag is a risk, not a fact." in page
    assert "Cautions. Not for night classes." in page


def test_labels_are_offered_and_a_value_that_cannot_change_the_answer_is_not_asked_for(api, admin):
    rows = ["1,1,1"] * 4 + ["1,0,1", "1,0,0"] * 2 + ["0,1,0", "0,0,0"] * 4
    table = "\n".join(["fracture,vomited,injury", *rows]).encode()
    words = {"value_labels": '{"fracture": {"1": "broken"}, "injury": {"1": "bleeding"}}', "actions": '{"1": "scan"}'}
    url = f"/models/{api.train(table, target='injury', positive=1, cutoff=0.1, **words)['id']}"
    assert ">broken</option>" in admin.get(f"{url}/patient").text
    form = for_columns("category", fracture="1")
    page = admin.send(f"{url}/patient", form)
    assert "the risk of bleeding is 50% to 100%" in page
    assert "Action: scan." in page
    assert "fracture: 1 (broken)" in page
    recorded = api.post(f"{url}/predictions", json={"inputs": {"fracture": 1}}).json
    assert (recorded["prediction"], recorded["rule"]) == (1, None)
    assert "cannot change this answer" in admin.read(f"/predictions/{recorded['id']}")
    assert api.post(f"/predictions/{recorded['id']}/replays").json["same"]
    assert "In short" in admin.read(url)
    assert "Rules 1 and 2" in api.get(f"{url}/diagram.dot", query={"short": "true"}).text
