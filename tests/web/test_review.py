import io
import re

from sqlalchemy import delete, update

from glasstree_service.access import OPERATOR
from glasstree_service.events import Act, Kind
from glasstree_service.store import events, tables
from tests.web.clients import Tab, text_of


def test_a_reviewer_signs_with_a_comment_and_may_then_only_retire(api, tab_for, model):
    reviewer, url = tab_for("reviewer", "Tom"), f"/models/{model}/review"
    assert "“Comment”" in reviewer.send(url, {"status": "approved", "comment": " "}, expect=422)
    page = reviewer.post(url, {"status": "approved", "comment": "Sound.\r\nUse it."})
    assert "Approved by Tom" in text_of(page)
    assert re.findall(r'type="radio" name="status" value="(\w+)"', page.text) == ["retired"]
    assert api.events(kind="model_approved")[0]["details"]["comment"] == "Sound.\nUse it."


def test_nobody_approves_their_own_model(api, admin):
    url = f"/models/{api.train()['id']}/review"
    assert 'value="approved" required disabled' in admin.get(url).text
    assert "own model" in admin.send(url, {"status": "approved", "comment": "Mine."}, expect=403)


def test_a_comparison_lists_the_api_s_regions_and_the_options_that_differ(api, admin, model):
    other = api.train(name="exam", max_depth=1)["id"]
    assert "exam v2 (draft)" in admin.read(f"/models/{model}/comparison")
    expected = api.get(f"/models/{model}/comparison/{other}").json
    page = admin.read(f"/models/{model}/comparison?with={other}")
    assert expected["differences"]
    assert all(each["text"] in page for each in [expected, *expected["differences"]])
    assert "max_depth 2 1" in page
    assert "criterion" not in page


def test_the_list_is_filtered_and_paged(api, admin, model):
    api.train(name="exam")
    api.acting_as("reviewer").sign_off(model)
    assert re.findall(r"exam v\d", admin.read("/?status=approved")) == ["exam v1"]
    first = admin.get("/?limit=1")
    older = re.search(r'href="(\?[^"]+)">Older', first.text)[1].replace("&amp;", "&")
    assert [re.findall(r"exam v\d", page) for page in (text_of(first), admin.read(f"/{older}"))] == [
        ["exam v2"],
        ["exam v1"],
    ]


def test_a_training_is_replayed_until_its_table_is_erased(admin, model):
    assert "The same." in admin.send(f"/models/{model}/replay")
    assert "It has been erased" in admin.send(f"/models/{model}/table/erasure")
    admin.post(f"/models/{model}/replay", expect=410)
    assert "needs the training table" in admin.read(f"/models/{model}")


def test_a_deleted_draft_leaves_the_list_and_stays_in_the_log(admin, model):
    assert "no models yet" in admin.send(f"/models/{model}/deletion")
    assert "Model deleted Removed model" in admin.read(f"/log?model={model}")


def test_an_admin_erases_a_retired_model_with_a_reason_and_is_shown_its_copies(api, admin, tab_for, model):
    url, copy = f"/models/{model}", api.train(name="copy")["id"]
    assert "Erase this model" not in admin.read(f"{url}/review")
    api.sign_off(model, "retired")
    assert "Erase this model" not in tab_for("reviewer").read(f"{url}/review")
    assert f'href="/models/{copy}/review"' in admin.get(f"{url}/review").text
    assert "“Reason”" in admin.send(f"{url}/erasure", {"reason": " "}, expect=422)
    assert "Model erased Removed model" in (page := admin.send(f"{url}/erasure", {"reason": "A name <b>in</b> it."}))
    assert "A name <b>in</b> it." in page
    assert "was erased" in text_of(admin.get(url, expect=410))


def numbers(page):
    return [int(number) for number in re.findall(r'<th scope="row" class="number">(\d+)', page.text)]


def test_the_log_is_filtered_as_the_api_filters_it(api, admin, model):
    api.predict(model, reference="MRN-7")
    api.predict(model, reference="MRN-8")
    for wanted in ({"reference": "MRN-7"}, {"actor": "Ana"}, {"kind": "key_created"}, {"model": model}):
        expected = [event["seq"] for event in api.events(**wanted)][::-1]
        assert numbers(admin.post("/log", wanted)) == expected != []
        exported = admin.post("/log/events.jsonl", wanted).text
        assert len(exported.splitlines()) == len(expected)
    assert "No event matches" in admin.send("/log", {"until": "2001-01-01T00:00"})
    assert len(numbers(admin.get("/log?reference=MRN-7"))) == len(api.events())


def test_the_log_pages_on_with_its_filter(service, admin):
    with service.store.writing() as db:
        events.append_all(db, [Act(OPERATOR, Kind.BACKUP_MADE)] * 150)
    first = admin.post("/log", {"kind": "backup_made"})
    after = re.search(r'name="after" value="(\d+)"', first.text)[1]
    second = admin.post("/log", {"kind": "backup_made", "after": after})
    assert len(set(numbers(first) + numbers(second))) == 150
    assert 'name="after"' not in second.text


def test_verification_shows_an_edited_event(service, admin, model):
    assert "The log verifies" in admin.send("/log/verification")
    with service.store.writing() as db:
        db.execute(update(tables.audit_events).filter_by(seq=2).values(actor="someone else"))
    assert re.search("The log does not verify. Event 2", admin.send("/log/verification"))


def test_a_checkpoint_shows_a_log_cut_short(api, service, admin):
    checkpoint = admin.post("/log/checkpoint").data

    def verdict():
        return admin.send("/log/verification", {"checkpoint": (io.BytesIO(checkpoint), "checkpoint.json")})

    assert "agrees with the checkpoint" in verdict()
    with service.store.writing() as db:
        db.execute(delete(tables.audit_events).filter_by(kind="checkpoint_made"))
    assert "does not verify" in verdict()


def test_a_key_is_shown_once_and_its_revocation_signs_its_holder_out(api, app, admin):
    page = admin.post("/keys", {"name": "Tom", "role": "reviewer", "last_day": "2999-01-31"})
    secret = re.search(r"gt_\w+", page.text)[0]
    assert secret not in admin.get("/keys").text
    assert "31 Jan 2999, 23:59 UTC" in text_of(page)
    holder = Tab(app).sign_in(secret)
    key_id = re.search(r'action="/keys/(\w+)/revocation"', page.text)[1]
    assert f"Tom {key_id} reviewer Revoked" in admin.send(f"/keys/{key_id}/revocation")
    assert not holder.is_signed_in
