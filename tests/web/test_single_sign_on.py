"""Single sign-on, against npm's certified `oidc-provider`, which NODE_PATH must lead to."""

import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
import requests
from pydantic import ValidationError

from glasstree_service.app import create_app
from glasstree_service.context import Service
from glasstree_service.settings import Settings
from glasstree_service.usecases import sessions
from glasstree_service.web.forms import token_of
from tests.needs import need
from tests.servers import Http, free_port, until
from tests.service.fixtures import EXAM, on_sqlite_only
from tests.web.browsers import hosting, press, shows
from tests.web.clients import Tab, text_of

pytestmark = on_sqlite_only

ROLES = {"it": "admin", "data": "builder", "board": "reviewer"}
ANA = {"sub": "17", "name": "Ana", "groups": ["data", "choir"]}


@pytest.fixture(scope="module")
def provider():
    node, port = need(shutil.which("node"), "Node.js"), free_port()
    need(subprocess.run([node, "-e", "require.resolve('oidc-provider')"]).returncode == 0, "oidc-provider")
    with subprocess.Popen([node, Path(__file__).with_name("provider.mjs"), str(port)]) as process:
        try:
            with Http(f"http://127.0.0.1:{port}") as http:
                until(lambda: http.post("/script", json={}).ok, "the provider", ignoring=requests.ConnectionError)
                yield http
        finally:
            process.kill()


def with_sign_on(api, issuer):
    given = {"oidc_issuer": issuer, "oidc_client_id": "glasstree", "oidc_client_secret": "secret", "oidc_roles": ROLES}
    own = api.service
    return create_app(Service(Settings(**dict(own.settings) | given), own.store, own.signer, own.recorder))


@pytest.fixture
def site(api, provider):
    return with_sign_on(api, provider.url)


def way_back(tab, provider, person, start="/sign-in/provider", browser=None, **script):
    """Go to the provider as a browser would, and give the address that it sends the person back to."""
    provider.post("/script", json={"person": person, **script})
    address = tab.get(start, expect=303, follow=False).location
    with browser or Http("") as browser:
        while address.startswith(provider.url):
            address = requests.compat.urljoin(address, browser.get(address, allow_redirects=False).headers["Location"])
    return address.removeprefix("http://localhost")


def signed_in(site, provider, person, **script):
    tab = Tab(site)
    tab.get(way_back(tab, provider, person, **script))
    return tab


def test_a_person_gets_their_groups_role_and_the_log_names_them(api, site, provider):
    tab = Tab(site)
    assert "/sign-in/provider?next=/train" in tab.get("/train").text
    back = way_back(tab, provider, ANA, start="/sign-in/provider?next=/train")
    assert tab.get(back).request.path == "/train"
    tab.get("/keys", expect=403)
    [event] = api.get("/audit/events?kind=signed_in").json["items"]
    assert event["actor"].startswith("Ana (sign-on ")
    assert api.verification()["intact"]
    tab.post("/sign-out")
    tab.get(back, expect=401)
    assert not tab.is_signed_in


def test_a_change_of_name_and_group_does_not_let_a_builder_approve_their_own_model(api, site, provider):
    builder = signed_in(site, provider, ANA)
    builder.get("/train")
    builder.post("/train", {"target": token_of("result")}, file=EXAM)
    model = until(lambda: api.get("/models").json["items"], "the model")[0]["id"]
    approval = {"status": "approved", "comment": "Sound."}
    renamed = signed_in(site, provider, ANA | {"name": "Ana B", "groups": ["board"]})
    assert "their own" in renamed.send(f"/models/{model}/review", approval, expect=403)
    assert not builder.is_signed_in, "her earlier role has ended"
    signed_in(site, provider, {"sub": "18", "name": "Ana", "groups": ["board"]}).post(
        f"/models/{model}/review", approval
    )
    assert api.get(f"/models/{model}").json["status"] == "approved"


def test_a_person_in_no_group_has_no_access_and_loses_what_they_had(site, provider):
    earlier, tab = signed_in(site, provider, ANA), Tab(site)
    assert "no group" in tab.read(way_back(tab, provider, ANA | {"groups": ["choir"]}), expect=403)
    assert [tab.is_signed_in, earlier.is_signed_in] == [False, False]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"claims": {"nonce": "another"}}, "nonce"),
        ({"claims": {"aud": "another", "azp": "glasstree"}}, "aud"),
        ({"claims": {"iss": "http://127.0.0.1:1"}}, "iss"),
        ({"claims": {"exp": 1_000_000_000}}, "expired"),
        ({"claims": {"auth_time": 1_000_000_000}}, "just now"),
        ({"forged": True}, "signature"),
        ({"denied": True}, "did not sign you in"),
    ],
)
def test_a_wrong_answer_signs_nobody_in(api, site, provider, script, cause):
    tab = Tab(site)
    refusal = tab.read(way_back(tab, provider, ANA, **script), expect=401)
    assert cause in refusal
    assert "Back to signing in" in refusal
    assert not tab.is_signed_in
    assert cause in api.get("/audit/events?kind=access_refused").json["items"][0]["details"]["why"]


@pytest.fixture
def asking_always(monkeypatch):
    monkeypatch.setattr(sessions, "ASKED_EVERY", timedelta(0))


@pytest.mark.parametrize(
    "since", [{"person": ANA | {"groups": ["choir"]}}, {"person": ANA | {"groups": ["board"]}}, {"closed": True}]
)
def test_a_role_ends_with_its_group_or_its_account(api, site, provider, asking_always, since):
    tab = signed_in(site, provider, ANA)
    assert [tab.is_signed_in for _ in range(2)] == [True, True], "each refresh token works once"
    provider.post("/script", json=since)
    assert not tab.is_signed_in
    provider.post("/script", json={"person": ANA})
    assert not tab.is_signed_in
    assert api.verification()["intact"]


@pytest.mark.parametrize(("first", "later"), [({"once": True}, {}), ({}, {"down": True})])
def test_a_role_that_the_provider_cannot_confirm_runs_out(site, provider, asking_always, monkeypatch, first, later):
    tab = signed_in(site, provider, ANA, **first)
    provider.post("/script", json={"person": ANA, **later})
    assert tab.is_signed_in
    monkeypatch.setattr(sessions, "LONGEST_UNCONFIRMED", timedelta(0))
    assert not tab.is_signed_in


def test_whoever_comes_next_to_a_shared_computer_must_say_who_they_are(site, provider):
    with Http("") as computer:
        first, second = Tab(site), Tab(site)
        first.get(way_back(first, provider, ANA, browser=computer))
        assert "_session" in computer.cookies
        second.get(way_back(second, provider, ANA, browser=computer, denied=True), expect=401)


def test_signing_out_in_a_browser_ends_the_providers_session(site, provider, browser):
    with hosting(site) as url, browser.new_page() as page:
        provider.post("/script", json={"person": ANA, "rotate": True, "returnTo": f"{url}/sign-in/return"})
        try:
            page.goto(f"{url}/sign-in/provider")
            assert "_session" in {cookie["name"] for cookie in page.context.cookies()}
            press(page, "Sign out")
            press(page, "Leave")
            shows(page, "You have left.")
            assert "_session" not in {cookie["name"] for cookie in page.context.cookies()}
        finally:
            provider.post("/script", json={"rotate": True})


def test_a_state_works_only_unchanged_and_in_the_browser_that_began_it(site, provider):
    tab = Tab(site)
    back = way_back(tab, provider, ANA)
    assert "not begun in this browser" in Tab(site).read(back, expect=401)
    assert "not begun in this browser" in tab.read(back.replace("state=", "state=0"), expect=401)
    tab.get(back)
    assert tab.is_signed_in


def test_rotated_keys_are_fetched(site, provider):
    assert all(signed_in(site, provider, ANA, rotate=rotate).is_signed_in for rotate in (False, True))


def test_keys_still_work_while_the_provider_is_down(api):
    tab = Tab(with_sign_on(api, f"http://127.0.0.1:{free_port()}"))
    assert "sign in with a key" in text_of(tab.get("/sign-in/provider", expect=503))
    assert tab.sign_in(api.post("/keys", json={"name": "spare", "role": "admin"}).json["key"]).is_signed_in


def test_no_key_can_pass_for_a_person_and_a_person_is_no_last_admin_key(api, site, provider):
    signed_in(site, provider, ANA | {"groups": ["board", "it"]}).get("/keys")
    person, admin = api.get("/keys").json["items"]
    api.post("/keys", json={"name": person["name"], "role": "reviewer"}, expect=422)
    api.delete(f"/keys/{admin['id']}", expect=409)


@pytest.mark.parametrize(
    ("issuer", "cause"), [("https://id.example.org", "together"), ("http://id.example.org", "https")]
)
def test_half_a_set_up_is_refused(database_url, issuer, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(database_url=database_url, oidc_issuer=issuer)
