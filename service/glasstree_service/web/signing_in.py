"""Sign in, with a key, a one-time link or single sign-on, and out again."""

import re

from flask import Response, request

from glasstree.errors import InputError
from glasstree_service.context import Service
from glasstree_service.usecases import sessions
from glasstree_service.web.rendering import go_to, link, render
from glasstree_service.web.routes import Pages
from glasstree_service.web.visitors import Visitor, recognise, remember

pages = Pages()

# Browsers read "//host" and "/\host" as another site.
_OWN_PATH = re.compile(r"(/[\w.~-]+)+", re.ASCII)


@pages.get("/sign-in", needs=None)
def sign_in_page(service: Service, visitor: Visitor) -> Response:
    return remember(render("sign_in", has_provider=bool(service.settings.oidc_issuer)), visitor.token)


@pages.post("/sign-in", needs=None)
def sign_in(service: Service, visitor: Visitor) -> Response:
    address = request.remote_addr or ""
    if link_token := request.form.get("link"):
        token = sessions.sign_in_with_link(service, link_token, address)
    elif key := request.form.get("key", "").strip():
        token = sessions.sign_in_with_key(service, key, address)
    else:
        raise InputError("Paste your key.")
    return _enter(service, visitor, token, request.form.get("next", ""))


@pages.get("/sign-in/provider", needs=None)
def go_to_provider(service: Service, visitor: Visitor) -> Response:
    address = service.identity_provider.address_for(visitor.token, _return_address(), request.args.get("next", ""))
    return remember(go_to(address), visitor.token)


@pages.get("/sign-in/return", needs=None)
def return_from_provider(service: Service, visitor: Visitor) -> Response:
    state, code = (request.args.get(name, "") for name in ("state", "code"))
    address = request.remote_addr or ""
    token, wanted = sessions.sign_in_with_provider(service, visitor.token, _return_address(), state, code, address)
    return _enter(service, visitor, token, wanted)


@pages.post("/sign-out", needs=None)
def sign_out(service: Service, visitor: Visitor) -> Response:
    if (onward := sessions.sign_out(service, visitor.token)) is None:
        return remember(go_to(link("sign_in_page")), sessions.new_token())
    recognise(service)
    page = render("signed_out", onward=onward)
    page.headers["Refresh"] = f"0; url={onward}"  # the pages' policy lets no form be redirected to another site
    return remember(page, sessions.new_token())


def _return_address() -> str:
    return link("return_from_provider", _external=True)


def _enter(service: Service, visitor: Visitor, token: str, wanted: str) -> Response:
    sessions.sign_out(service, visitor.token)
    return remember(go_to(wanted if _OWN_PATH.fullmatch(wanted) else link("models_page")), token)
