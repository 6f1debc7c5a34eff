"""Editing and writing trees on the pages."""

import html
import io
import re

import pandas as pd
from playwright.sync_api import expect

from glasstree_service.web.forms import token_of
from tests.service.fixtures import EXAM_TEST, everything_stored
from tests.web.browsers import follow, hosting, press, shows, visiting, was_refused


def fill(page, title, button, **fields):
    form = page.get_by_role("form", name=title)
    for label, value in fields.items():
        field = form.get_by_label(label, exact=True)
        field.select_option(label=value) if field.evaluate("it => it.tagName") == "SELECT" else field.fill(value)
    form.get_by_role("button", name=button).click()


def click_node(page, number, title):
    page.wait_for_load_state()  # a try leads to a new page, whose text shows before its script takes clicks
    page.locator(f'#diagram [data-node="{number}"]').click()
    shows(page, title, "#contest h3")


def test_a_reviewer_tries_changes_and_a_builder_saves_them(browser, app, api, admin, model):
    with hosting(app) as url:
        with visiting(browser, url, api.acting_as("reviewer").secret) as page:
            page.goto(f"/models/{model}")
            follow(page, "Try a change")
            fill(page, "Change this question", "Try it", Threshold="400")
            was_refused(page, 422, "no training row would take one of the sides")
            fill(page, "Change this question", "Try it", Threshold="4,5%")
            shows(page, "became “Is hours at most 4.5?”", "#effect")
            click_node(page, 1, "Node 1")
            fill(page, "Ask nothing here", "Prune")
            shows(page, "was pruned", "#effect")
            shows(page, "A builder saves edits")
            address = page.url
        assert len(api.get("/models").json["items"]) == 1
        with visiting(browser, url, api.acting_as("builder", "Eve").secret) as page:
            page.goto(address)
            page.get_by_label("Why").fill("Agreed in committee.")
            press(page, "Save as a new draft")
            shows(page, "Edited by Eve")
            shows(page, "Agreed in committee.", "#edits")
    saved = api.get(f"/models/{api.get('/models').json['items'][0]['id']}").json
    assert saved["revision"]["edits"] == [{"node": 0, "at_most": 4.5}, {"node": 1, "prune": True}]


def test_the_reason_outlasts_further_tries_and_is_not_offered_for_the_next_edit(browser, app, api, admin, model):
    def try_threshold(threshold):
        fill(page, "Change this question", "Try it", Threshold=threshold)
        shows(page, f"became “Is hours at most {threshold}?”", "#effect")
        page.wait_for_load_state()

    with hosting(app) as url, visiting(browser, url, api.secret) as page:
        page.goto(f"/models/{model}/edits")
        try_threshold("4.5")
        page.get_by_label("Why").fill("Agreed in committee.")
        try_threshold("4.25")
        try_threshold("4.75")
        press(page, "Save as a new draft")
        shows(page, "Agreed in committee.", "#edits")
        page.goto(f"/models/{model}/edits")
        try_threshold("4.5")
        expect(page.get_by_label("Why")).to_be_empty()


def test_a_rule_is_entered_with_no_json_and_judged_on_a_table(browser, app, api, admin):
    with hosting(app) as url, visiting(browser, url, api.secret) as page:
        page.goto("/")
        follow(page, "Write a rule")
        page.get_by_label("Outcome").fill("result")
        page.get_by_label("Answers").fill("fail, pass")
        press(page, "Start from one leaf")
        for node, column, value in [(0, "hours", "3"), (2, "sleep", "6")]:
            click_node(page, node, f"Node {node}")
            asked = {"Column": column, "Is": "below", "Value": value, "If yes, answer": "fail"}
            fill(page, "Grow it with your own question", "Ask it", **asked)
            shows(page, f"{column} is below {value}", "#effect")
        page.get_by_label("Source of the rule").fill("The faculty's guideline.")
        press(page, "Save as a new draft")
        shows(page, "The tree has no evidence")
        follow(page, "Evaluations")
        page.get_by_label("Drop a table here").set_input_files(
            {"name": "t.csv", "mimeType": "text/csv", "buffer": EXAM_TEST}
        )
        press(page, "Evaluate")
        table = pd.read_csv(io.BytesIO(EXAM_TEST))
        flagged, failed = (table.hours < 3) | (table.sleep < 6), table.result == "fail"
        shows(page, f"{(flagged & failed).sum()} of the {failed.sum()}")
    assert api.verification()["intact"]


def test_each_form_makes_its_edit_and_tries_go_with_the_table(api, admin):
    wards = ["east", 'a, "b"', "<i>west</i>"]
    table = pd.DataFrame(
        {"ward": wards * 20, "age": range(60), "days": [each % 3 * 9 + each / 8 for each in range(60)]}
    )
    model = api.train(table.to_csv(index=False).encode(), target="days", max_depth=1)["id"]
    page = admin.get(f"/models/{model}/edits")
    for action, node, fields, told in [
        ("change", 0, {"test": "in", "in.0": token_of(wards[1]), "in.1": token_of(wards[2])}, "became"),
        ("contest", 1, {"feature": token_of("age")}, "the leaf now asks “Is age at most"),
        ("own", 2, {"feature": token_of("age"), "test": "at_least", "value": "30", "then.number": "2,5"}, "“2.5”"),
        ("answer", 3, {"predict.number": "7"}, "the answer was set to “7”"),
        ("grow", 4, {}, "Yes leads to node 7"),
    ]:
        draft = html.unescape(re.search(r'name="draft" value="([^"]*)"', page.text)[1])
        named = {f"{action}{node}.{name}": text for name, text in fields.items()}
        page = admin.post("/trials", {"draft": draft, "action": action, "node": node, **named})
        assert told in page.text
        assert "<i>" not in page.text
    assert b"Yes leads to node 7" in everything_stored(api)
    api.delete(f"/models/{model}/table")
    admin.get(page.request.path, expect=410)
    assert b"Yes leads to node 7" not in everything_stored(api)
