import re

import pytest

from glasstree_service.web import PAGES
from tests.web.clients import Tab, text_of

ROUTES = [route for pages in PAGES for route in pages.declared]
OPEN = {"go_to_provider", "return_from_provider", "sign_in_page", "sign_in", "sign_out"}

_EVERYONE = {"models_page", "patient_page"}
_READERS = _EVERYONE | {
    *("report_page", "node_page", "score_cuts", "map_page", "comparison_page", "review_page"),
    *("download", "download_map", "download_pack", "download_finished_pack", "job_page", "cancel_job"),
    *("evaluations_page", "evaluation_page", "evaluate", "result_page", "editing_page", "trial_page", "try_edit"),
    *("monitoring_page", "withdraw_evaluation"),
}
_OUTCOMES = {"outcomes_page", "record_outcomes", "record_by_reference", "record_outcome"}
_PAST = {"download_predictions", "predictions_page", "prediction_page"}
ALLOWED = {
    "client": _EVERYONE | _PAST | {"record_prediction", "batch_page", "predict_batch"} | _OUTCOMES,
    "builder": _READERS
    | _OUTCOMES
    | {"save_edits", "writing_page", "start_writing"}
    | {"training_page", "preview_columns", "train", "import_model", "delete_draft"},
    "reviewer": _READERS
    | {"successor_page", "changes_page", "download_changed_answers"}
    | _PAST
    | {"sign_off", "replay", "train_again", "log_page", "export_log", "download_checkpoint", "verify_log"},
    "admin": {route.handler.__name__ for route in ROUTES},
}


def visits():
    """Every closed route, with ids that name nothing."""
    for route in ROUTES:
        path = re.sub(r"<[^>]*>", lambda part: "csv" if "format" in part[0] else "0", route.path)
        if route.handler.__name__ not in OPEN:
            yield from ((route.handler.__name__, method, path) for method in route.methods)


def test_every_page_goes_through_the_guard(app):
    served = {rule.endpoint for rule in app.url_map.iter_rules() if rule.endpoint.startswith("web.")}
    assert served == {f"web.{route.handler.__name__}" for route in ROUTES} | {"web.static"}
    assert {route.handler.__name__ for route in ROUTES if route.needs is None} == OPEN


def test_nothing_is_shown_or_done_before_sign_in(api, app):
    tab = Tab(app)
    tab.get("/sign-in")
    for _, method, path in visits():
        if method == "GET":
            assert tab.get(path, follow=False, expect=303).location.startswith("/sign-in")
        else:
            tab.post(path, expect=401)


@pytest.mark.parametrize("role", ALLOWED)
def test_each_role_reaches_its_pages_and_no_others(api, tab_for, role):
    tab, refused = tab_for(role), 0
    for name, method, path in visits():
        status = (tab.get if method == "GET" else tab.post)(path, expect=...).status_code
        assert status in ((200, 404, 422) if name in ALLOWED[role] else (403,)), name
        refused += status == 403
    assert len(api.events(kind="access_refused")) == refused


@pytest.mark.parametrize("role", ALLOWED)
def test_a_role_is_offered_only_links_that_it_may_follow(tab_for, api, model, role):
    api.predict(model)
    tab, waiting, seen = tab_for(role), ["/"], {"/"}
    while waiting:
        links = set(re.findall(r'href="(/[^"]*)"', tab.get(waiting.pop()).text.replace("&amp;", "&")))
        waiting += links - seen
        seen |= links
    assert f"/models/{model}/patient" in seen


def test_no_form_is_taken_without_its_own_session_s_token(api, admin, tab_for):
    others = tab_for("admin").form_token
    before = api.events()
    for path in ["/sign-in", "/sign-out", *(path for _, method, path in visits() if method == "POST")]:
        for token in ("", others, "é"):
            assert "Nothing was done" in admin.send(path, {"form_token": token, "key": api.secret}, expect=403)
    assert api.events() == before


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_a_form_from_another_site_is_refused_even_with_the_token(admin, site):
    assert "another site" in admin.send("/sign-out", headers={"Sec-Fetch-Site": site}, expect=403)
    assert admin.is_signed_in


def test_only_a_form_for_a_table_may_be_large(admin, settings):
    large = b"a,b\n" + b"1,2\n" * (settings.max_request_bytes // 4)
    admin.post("/sign-in", file=large, expect=413)
    assert "250,000 rows" in admin.send("/train/columns", file=large)


@pytest.mark.parametrize("path", ["/", "/sign-in", "/models/none"])
def test_pages_allow_nothing_inline_or_foreign_and_are_not_cached(admin, path):
    headers = admin.get(path, expect=...).headers
    policy = dict(directive.split(" ", 1) for directive in headers["Content-Security-Policy"].split("; "))
    assert set(policy.values()) == {"'self'", "'none'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


def test_scripts_are_cached_under_an_address_that_only_this_version_has(admin):
    script = re.search(r'src="(/static/(\w{12})/pages\.js)"', admin.get("/").text)
    assert admin.get(script[1]).cache_control.max_age > 86_400
    admin.get(script[1].replace(script[2], "0" * 12), expect=404)


def test_a_lost_browser_gets_a_page_and_a_lost_program_a_problem_document(admin):
    as_browser = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
    assert "no page at this address" in admin.read("/nowhere", headers=as_browser, expect=404)
    assert admin.get("/api/v1/nowhere", headers=as_browser, expect=404).mimetype == "application/problem+json"
    assert admin.get("/nowhere", expect=404).mimetype == "application/problem+json"


@pytest.mark.parametrize("junk", ["\0", "9" * 30, "é="])
def test_no_field_makes_a_page_fail(admin, model, junk):
    names = (
        "after limit model with name status kind since until subject actor reference x y feature audience dialect "
        "table target group weight task sheet decimal header missing role last_day comment public_key "
        f"value.aG91cnM category.aG91cnM category.dHV0b3I missing.{junk} use.{junk}"
    ).split()
    sensible = {"status": "rejected", "name": "Tom", "role": "client", "target": "Yg"}
    for route in ROUTES:
        if route.handler.__name__ in OPEN | {"delete_draft", "erase_table", "download_pack", "train_again"}:
            continue
        path = re.sub(r"<[^>]*>", lambda part: {"<model>": model, "<int:node>": "0"}.get(part[0], "csv"), route.path)
        # A route stops at its first bad field, so each is also sent with only a few others.
        for fields in (dict.fromkeys(names[start::5], junk) for start in range(5)):
            if "POST" in route.methods:
                answer = admin.post(path, sensible | fields, file=b"a,b\n1,x\n", expect=...)
            else:
                answer = admin.get(path, query_string=fields, expect=...)
            assert answer.status_code < 500, (path, fields, text_of(answer))
