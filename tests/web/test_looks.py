"""Every page in a real browser: accessible, no wider than a phone, and one patient on one sheet."""

import re

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.base import AXE_SCRIPT

import glasstree
from glasstree.exporting import model_file
from glasstree_service import demo
from tests.web.browsers import DESKTOP, PHONE, hosting, press, shows, visiting

# Only the violations leave the browser, since carrying the whole report takes longer than making it.
AXE = f"""{AXE_SCRIPT};
axe.run({{resultTypes: ["violations"], selectors: false, preload: false}})
  .then((report) => report.violations.map((each) => `${{each.id}}: ${{each.nodes[0].html.slice(0, 200)}}`))
"""


@pytest.fixture
def page(browser, app, api):
    with hosting(app) as url, visiting(browser, url, api.secret) as page:
        yield page


def faults(page):
    """With every fold opened."""
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.set_viewport_size(PHONE)
    is_too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    page.set_viewport_size(DESKTOP)
    found = page.evaluate(AXE)
    return [(page.url, fault) for fault in found + ["wider than a phone"] * is_too_wide]


def test_axe_finds_nothing_and_no_page_is_wider_than_a_phone(api, page):
    table, options = demo.TABLE.read_bytes(), {"target": "lowbirthweight", "name": "births", "subgroups": "sex"}
    first, model = (
        api.train(table, **options, **more)["id"] for more in ({"max_leaves": 6}, {"max_leaves": 4, "ignore": "premie"})
    )
    birth = {"weeks": 30} | dict.fromkeys(["visits", "fage", "gained", "habit"]) | {"mage": 30, "sex": "male"}
    prediction = api.predict(model, birth, reference="MRN-7")["id"]
    api.post(f"/predictions/{prediction}/outcomes", json={"outcome": "low"})
    evaluation = api.upload(f"/models/{model}/evaluations", table).json["id"]
    of_model = [
        "",
        "/map",
        "/patient",
        "/batches",
        "/outcomes",
        "/monitoring",
        "/evaluations",
        f"/evaluations/{evaluation}",
        "/review",
        "/edits",
    ]
    paths = ["/", "/sign-in", "/predictions", f"/predictions/{prediction}", "/log", "/keys", "/erasure"]
    found = []
    for path in [*paths, *(f"/models/{model}{rest}" for rest in (*of_model, f"/comparison?with={first}"))]:
        page.goto(path)
        found += faults(page)

    page.goto("/train")
    page.get_by_label("Drop a table here").set_input_files(demo.TABLE)
    page.get_by_label("Column to predict").select_option(label="lowbirthweight")
    page.get_by_label("Flag it from").fill("0.1")
    press(page, "Train")
    shows(page, "“Flag it from a risk of” needs “Class whose risk matters”")
    page.errors.clear()
    assert found + faults(page) == []

    page.goto("/erasure")
    page.evaluate("document.querySelector('main label').remove()")
    assert "label" in [fault.partition(":")[0] for _, fault in faults(page)]


@pytest.mark.parametrize("depth", [7, 30])
def test_one_patient_prints_on_one_page(api, page, depth):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 12)).round(2), columns=[f"measurement {at}" for at in range(12)])
    frame["result"] = random.choice(["well", "unwell"], len(frame))
    model = glasstree.train(frame, target="result", max_depth=depth, min_samples_leaf=1, test_fraction=0)
    deepest = max(model.rules, key=lambda rule: (rule.leaf.depth, len(rule.conditions)))
    assert deepest.leaf.depth == depth
    row = frame[model.rule_ids(frame) == deepest.id].iloc[0].drop("result").to_dict()

    imported = api.post("/imports", data=model_file.dumps(model), content_type="application/json").json["id"]
    page.goto(f"/predictions/{api.predict(imported, row, reference='MRN-7')['id']}")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
