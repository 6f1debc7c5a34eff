"""Make and revoke keys."""

from datetime import date, datetime, time
from typing import Any

from flask import Response, request
from pydantic import BaseModel

from glasstree_service.access import Caller, Permission, Role
from glasstree_service.api.parsing import PageQuery
from glasstree_service.context import Service
from glasstree_service.usecases import keys
from glasstree_service.web.forms import filled
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.repeats import confirm, result_id
from glasstree_service.web.routes import Pages

pages = Pages()


class KeyForm(BaseModel):
    name: str
    role: Role
    last_day: date | None = None


@pages.get("/keys", needs=Permission.MANAGE_KEYS)
def keys_page(service: Service, caller: Caller) -> Response:
    return _listed(service, caller)


@pages.post("/keys", needs=Permission.MANAGE_KEYS)
def create_key(service: Service, caller: Caller) -> Response:
    wanted = filled(KeyForm)
    expiry = datetime.combine(wanted.last_day, time.max) if wanted.last_day else None
    key_id = result_id(caller)
    namesakes = keys.working_keys_of(service, caller, wanted.name)
    if namesakes and key_id not in (key.id for key in namesakes):
        confirm(
            f"{namesakes[0].name} already has a working {namesakes[0].role} key. The log and the rule on approving "
            "one's own model take keys of one name for one person.",
            "Make another key for the same person",
        )
    key, secret = keys.create_key(service, caller, wanted.name, wanted.role, expiry, key_id)
    return _listed(service, caller, made=key, secret=secret)


@pages.post("/keys/<key_id>/revocation", needs=Permission.MANAGE_KEYS)
def revoke_key(service: Service, caller: Caller, key_id: str) -> Response:
    keys.revoke_key(service, caller, key_id)
    return go_to(link("keys_page"))


def _listed(service: Service, caller: Caller, **news: Any) -> Response:
    listed = keys.list_keys(service, caller, **dict(filled(PageQuery, request.args)))
    return render("keys", keys=listed, last_uses=keys.last_uses(service, caller, listed.items), **news)
