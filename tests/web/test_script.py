"""What the script adds, in a real browser."""

import csv
import io
import os

import pytest
from playwright.sync_api import expect

from glasstree.exporting import model_file
from glasstree_service.usecases.keys import ensure_admin_key
from tests.exporting.awkward import awkward_model
from tests.servers import working
from tests.service.fixtures import EXAM, EXAM_TEST
from tests.web.browsers import downloaded, follow, hosting, press, shows, sign_in, visiting, was_refused

MARKUP = "<img src=x onerror=alert(1)>\"'</svg><b id=live>&amp;"


@pytest.fixture
def url(app):
    with hosting(app) as url:
        yield url


@pytest.fixture
def page(browser, url, service):
    with visiting(browser, url, ensure_admin_key(service)) as page:
        yield page


def choose(page, table):
    page.get_by_label("Drop a table here").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": table})


def tab_to(page, control):
    for _ in range(80):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {control}")


def test_a_bad_cell_is_pointed_at_and_the_form_outlives_its_correction(api, page, tmp_path):
    table = tmp_path / "doses.csv"
    good = "dose,result\n" + "".join(f"{dose}.5,{'ill' if dose > 20 else 'ok'}\n" for dose in range(40))
    table.write_text(good.replace("\n7.5,", "\n7.5 mg,"))
    page.goto("/train")
    page.get_by_label("Drop a table here").set_input_files(table)
    page.get_by_label("Column to predict").select_option(label="result")
    page.get_by_label("Label for dose").fill("daily dose")
    press(page, "Train")
    was_refused(page, 422, 'Column "dose", row 9')
    press(page, "Show the column")
    expect(page.get_by_label("Use of dose")).to_be_focused()

    table.write_text(good)
    os.utime(table, (1, 1))
    press(page, "Train")
    shows(page, "The file has changed since you chose it")
    page.get_by_label("Drop a table here").set_input_files(table)
    shows(page, "0.5 to 39.5")
    press(page, "Train")
    shows(page, "Is daily dose at most 21?")


def test_a_job_is_watched_and_can_be_cancelled_without_losing_the_form(page, service):
    page.goto("/train")
    choose(page, EXAM)
    page.get_by_label("Column to predict").select_option(label="result")
    page.get_by_label("Name of the model").fill("second try")
    press(page, "Train")
    shows(page, "Waiting for a worker")
    # The watch may learn of the cancellation before the button's own answer arrives.
    held = []
    page.route("**/cancellation", lambda route: held.append((route, route.fetch())))
    press(page, "Cancel")
    was_refused(page, 409, "The training was cancelled")
    [(route, answer)] = held
    with page.expect_response("**/cancellation"):
        route.fulfill(response=answer)
    page.evaluate("new Promise((done) => setTimeout(done, 100))")
    assert page.get_by_role("alert").filter(has_text="The training was cancelled").is_visible()
    press(page, "Train")
    shows(page, "Waiting for a worker")
    with working(service):
        shows(page, "second try", "h1")


def test_an_answer_never_stands_beside_values_that_it_was_not_for(page, model):
    page.goto(f"/models/{model}/patient")
    page.get_by_role("textbox", name="hours").fill("2")
    page.get_by_role("textbox", name="sleep").fill("6")
    shows(page, "fail", ".verdict h2")
    expect(page.locator(".node.lit")).to_have_count(3)
    page.get_by_role("textbox", name="hours").fill("two")
    was_refused(page, 422, '"two" is not a number')
    expect(page.locator("#answer")).to_be_empty()
    expect(page.get_by_role("textbox", name="hours")).to_have_attribute("aria-invalid", "true")


def test_a_form_survives_signing_in_again(api, page, model):
    page.goto(f"/models/{model}/review")
    page.get_by_label("Reject It records").check()
    page.get_by_label("Comment").fill("A long and careful comment.")
    page.context.clear_cookies()
    press(page, "Sign")
    was_refused(page, 401, "no longer signed in")
    sign_in(page.context.new_page(), api.secret)
    press(page, "Sign")
    was_refused(page, 403, "send it again")
    press(page, "Sign")
    shows(page, "A long and careful comment.", "blockquote")


def test_the_diagram_zooms_pans_and_opens_contests_and_branches(api, page):
    fitted = awkward_model(1, leaves=60)
    model = api.post("/imports", data=model_file.dumps(fitted), content_type="application/json").json["id"]
    page.goto(f"/models/{model}")
    canvas = page.locator(".canvas")
    folded = page.locator(".node.folded").first
    number = folded.get_attribute("data-node")
    folded.click()
    shows(page, f"Why node {number} asks")
    expect(page.locator(f"#node-{number}")).to_have_class("node question selected")

    width = canvas.locator("svg").bounding_box()["width"]
    for _ in range(4):
        press(page, "Zoom in")
    assert canvas.locator("svg").bounding_box()["width"] > 2 * width
    box, before = canvas.bounding_box(), canvas.evaluate("canvas => canvas.scrollLeft")
    page.mouse.move(box["x"] + 300, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 260, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    assert canvas.evaluate("canvas => canvas.scrollLeft") == pytest.approx(before + 40, abs=2)
    follow(page, "Back to the top")
    expect(page.locator("#node-0")).to_have_class("node question selected")


def test_the_keyboard_alone_walks_the_tree_sorts_the_rules_and_signs(api, page, model):
    page.goto(f"/models/{model}")
    tab_to(page, page.get_by_role("link", name="Yes side"))
    page.keyboard.press("Enter")
    shows(page, "Why node 1 asks")
    page.keyboard.press("Enter")
    shows(page, "Rule 1", "#contest h3")
    expect(page.locator("#node-2")).to_have_class("node leaf selected")

    rules = api.get(f"/models/{model}/rules.json").json["rules"]
    tab_to(page, page.get_by_role("button", name="Training rows"))
    for direction in (-1, 1):
        page.keyboard.press("Enter")
        shown = [rules[int(id) - 1]["rows"] for id in page.locator("table.rules tbody th").all_inner_texts()]
        assert shown == sorted(rule["rows"] for rule in rules)[::direction]

    page.goto(f"/models/{model}/review")
    tab_to(page, page.get_by_role("radio").first)
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("By keyboard.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    shows(page, "Approved by admin")


def test_the_map_follows_its_axes_and_held_values(page, model):
    page.goto(f"/models/{model}/map")
    page.get_by_label("Up", exact=True).select_option("")
    page.get_by_role("textbox", name="sleep").fill("9")
    shows(page, "sleep is 9", "#map")
    assert "sleep is 9" in downloaded(page, "Download as SVG").path().read_text()


def test_a_batch_is_saved_and_a_wrong_table_is_refused_in_place(api, page, model):
    api.sign_off(model)
    page.goto(f"/models/{model}/batches")
    choose(page, b"a,b\n1,2\n")
    press(page, "Download the predictions")
    was_refused(page, 422, "hours")
    choose(page, EXAM_TEST)
    saved = downloaded(page, "Download the predictions").path().read_bytes()
    assert saved == api.upload(f"/models/{model}/batches", EXAM_TEST).data


def test_markup_in_a_column_a_category_a_name_or_a_comment_shows_as_text(api, page):
    def shows_as_text(*prefixes):
        for prefix in prefixes:
            shows(page, f"{prefix}{MARKUP}")
        expect(page.locator("#live, main img")).to_have_count(0)

    table = io.StringIO()
    rows = [[f"{'ab'[row % 2]}{MARKUP}\nend", row % 5, f"{'xy'[row % 2]}{MARKUP}"] for row in range(12)]
    csv.writer(table).writerows([[f"ward{MARKUP}", f"age{MARKUP}", "result"], *rows])
    page.goto("/train")
    choose(page, table.getvalue().encode())
    page.get_by_label("Column to predict").select_option(label="result")
    page.get_by_label("Report by ward").check()
    shows_as_text("ward", "age")
    page.get_by_label("Name of the model").fill(f"name{MARKUP}")
    press(page, "Train")
    shows(page, "Fingerprint")
    shows_as_text("name", "ward", "x")
    model = page.url.rpartition("/")[2]

    follow(page, "Map")
    page.get_by_label("Across").select_option(index=1)
    expect(page.locator("#map svg")).to_be_visible()
    shows_as_text("age")
    follow(page, "One patient")
    page.get_by_role("combobox", name="ward").select_option(index=2)
    shows(page, f"y{MARKUP}", ".verdict h2")
    page.get_by_label("Reference").fill(f"ref{MARKUP}")
    press(page, "Record this prediction")
    shows_as_text("ref", "b")

    api.acting_as("reviewer", f"who{MARKUP}").sign_off(model, comment=f"why{MARKUP}")
    for path, *prefixes in [
        (f"/models/{model}/review", "who", "why"),
        (f"/models/{model}/comparison?with={model}", "name", "ward"),
        ("/log", "who", "why", "name"),
        ("/predictions", "ref"),
        ("/keys", "who"),
        ("/", "name"),
    ]:
        page.goto(path)
        shows_as_text(*prefixes)


def test_a_reviewer_can_work_without_the_script(api, browser, url, model):
    with visiting(browser, url, java_script_enabled=False) as page:
        sign_in(page, api.secret)
        follow(page, "exam v1")
        follow(page, "No side")
        shows(page, "Up", "#contest")
        follow(page, "One patient")
        page.get_by_role("textbox", name="hours").fill("2")
        page.get_by_role("textbox", name="sleep").fill("6")
        page.keyboard.press("Enter")
        shows(page, "fail", ".verdict h2")


def test_a_double_click_records_one_prediction(api, page, model):
    page.goto(f"/models/{model}/patient")
    for name in ("hours", "sleep"):
        page.get_by_role("textbox", name=name).fill("2")
    page.get_by_role("button", name="Record this prediction").dblclick()
    shows(page, "Recorded prediction")
    assert len(api.get("/predictions").json["items"]) == 1
