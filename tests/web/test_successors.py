"""Try a successor, and evaluate and withdraw, in a real browser."""

import pandas as pd

from tests.service.test_evaluations import OLDER
from tests.service.test_live_use import follow_up, live, record, trained
from tests.web.browsers import follow, hosting, press, shows, visiting
from tests.web.test_live_use import choose


def test_a_reviewer_tries_a_successor_and_withdraws_an_evaluation(api, app, browser):
    first, second, table = trained(api, name="fate", max_depth=0), trained(api, name="fate"), live(200)
    reviewer = api.acting_as("reviewer")
    reviewer.sign_off(first)
    record(api, first, table)
    follow_up(api, first, reference=table.mrn[:150], outcome=table.fate[:150])
    changed = api.get(f"/models/{first}/successors/{second}", query={"since": "2024-02-01"}).json["rows_changed"]
    with hosting(app) as url, visiting(browser, url, reviewer.secret) as page:
        page.goto(f"/models/{second}/comparison?with={first}")
        follow(page, "Try fate v2 on the predictions of fate v1")
        shows(page, "Of 200 recorded predictions")
        page.get_by_label("From", exact=True).fill("2024-02-01")
        press(page, "Try again")
        shows(page, f"Of {sum(table.seen >= '2024-02-01')} recorded predictions")
        follow(page, "List these predictions")
        shows(page, "The log notes that you read this list.")
        assert page.locator("tbody tr").count() == changed > 0
        with page.expect_download() as download:
            page.get_by_text("Download as CSV").click()
        assert len(pd.read_csv(download.value.path())) == changed

        follow(page, "Evaluations")
        choose(page, OLDER.drop(columns="fate"))
        page.get_by_label("Name", exact=True).fill("<b>North</b>")
        page.get_by_label("Report by").fill("ward")
        press(page, "Evaluate")
        shows(page, "<b>North</b>: evaluation on")
        page.get_by_text("Withdraw this evaluation").click()
        page.get_by_label("Reason").fill("The wrong file.")
        press(page, "Withdraw it for good")
        shows(page, "Withdrawn by a reviewer")
        follow(page, "Evaluations")
        shows(page, "Withdrawn")
