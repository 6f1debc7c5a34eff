"""Sign a browser in and out. A session stands for a key, and works only while that key does."""

import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from glasstree.wording import one_line
from glasstree_service import clock
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Forbidden, NotFound, Unauthenticated, Unavailable
from glasstree_service.events import Act, Kind
from glasstree_service.records import Key
from glasstree_service.store import Connection, events, sessions
from glasstree_service.store.sessions import Session, SessionKind
from glasstree_service.usecases.keys import authenticate, caller_for, hash_of, is_a_persons, key_of_person, turn_away
from glasstree_service.usecases.permissions import authorize

if TYPE_CHECKING:
    from glasstree_service.identity_provider import Grant, Person

LONGEST_SESSION = timedelta(hours=12)
LINK_LIFETIME = timedelta(hours=1)
# How often an identity provider is asked for a person's groups, and how long their role lasts with no answer.
ASKED_EVERY = timedelta(minutes=1)
LONGEST_UNCONFIRMED = timedelta(minutes=15)

# Use extends a session by at least this much or not at all, so that few pages wait for a write.
_LEAST_EXTENSION = timedelta(seconds=30)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def issue_link(service: Service, caller: Caller, key_id: str) -> str:
    """A path that signs one browser in with this key. The token is in the fragment, which no server or log sees."""
    authorize(service, caller, Permission.MANAGE_KEYS)
    holder = caller_for(service, key_id)
    if holder is None or is_a_persons(holder.name):
        raise NotFound("There is no working key with this id.")
    with service.store.writing() as db:
        events.append(db, Act(caller, Kind.SIGN_IN_LINK_MADE, subject=key_id, details={"name": holder.name}))
        return f"/sign-in#{_begin(db, 'link', holder, LINK_LIFETIME)}"


def sign_in_with_key(service: Service, secret: str, address: str) -> str:
    """The new session's token."""
    caller = authenticate(service, secret, address)
    with service.store.writing() as db:
        return _sign_in(service, db, caller, address, "key")


def sign_in_with_link(service: Service, link_token: str, address: str) -> str:
    """The new session's token. Of two browsers that open one link together, one gets in."""
    if found := _find(service, link_token, "link"):
        link, caller = found
        with service.store.writing() as db:
            if sessions.remove(db, link.token_hash):
                return _sign_in(service, db, caller, address, "link")
    raise turn_away(service, None, address, "This link has been used or has expired. Sign in with a key.")


def sign_in_with_provider(
    service: Service, cookie: str, redirect_uri: str, state: str, code: str, address: str
) -> tuple[str, str]:
    """The new session's token, and where the person was going."""
    try:
        grant, onward = service.identity_provider.grant_from(cookie, redirect_uri, state, code)
    except Unauthenticated as refusal:
        raise turn_away(service, None, address, str(refusal)) from None
    with service.store.writing() as db:
        if key := _key_of(service, db, grant.person):
            return _sign_in(service, db, key.caller, address, "single sign-on", grant), onward
    why = f"{one_line(grant.person.name)} is in no group that may use glasstree. Ask an admin."
    turn_away(service, None, address, why)
    raise Forbidden(why)


def resume(service: Service, token: str) -> Caller | None:
    """Who holds a session, if it still works. Asks the database every time, so that every process agrees."""
    found = _find(service, token, "browser")
    if found is None:
        return None
    session, caller = found
    if session.sealed_grant and not _is_confirmed(service, session, token):
        return None
    expiry = min(datetime.now(UTC) + _idle_limit(service), datetime.fromisoformat(session.created_at) + LONGEST_SESSION)
    if clock.stamp(expiry - _LEAST_EXTENSION) > session.expires_at:
        with service.store.writing() as db:
            sessions.extend(db, session.token_hash, clock.stamp(expiry))
    return caller


def sign_out(service: Service, token: str) -> str | None:
    """Gives the address at which the browser signs out of its identity provider too."""
    if (found := _find(service, token, "browser")) is None:
        return None
    session, caller = found
    with service.store.writing() as db:
        if sessions.remove(db, session.token_hash):
            events.append(db, Act(caller, Kind.SIGNED_OUT))
    if session.sealed_grant:
        with suppress(NotFound, Unavailable):
            provider = service.identity_provider
            return provider.sign_out_address(provider.opened(session.sealed_grant, token))
    return None


def _is_confirmed(service: Service, session: Session, token: str) -> bool:
    """Whether the identity provider has lately put the person in a group with the session's role."""
    assert session.sealed_grant
    assert session.asked_at
    if service.settings.oidc_issuer is None:
        return False
    provider = service.identity_provider
    grant = provider.opened(session.sealed_grant, token)
    if grant.refresh_token and session.asked_at <= clock.stamp(datetime.now(UTC) - ASKED_EVERY):
        with service.store.writing() as db:
            may_ask = sessions.take_turn_to_ask(db, session, clock.now())
        if may_ask:
            with suppress(Unavailable):
                return _ask_again(service, session, token, grant)
    return time.time() - grant.given_at < LONGEST_UNCONFIRMED.total_seconds()


def _ask_again(service: Service, session: Session, token: str, grant: "Grant") -> bool:
    try:
        grant = service.identity_provider.renewed(grant)
    except Unauthenticated:  # their account was closed, or the provider has ended its own session
        sign_out(service, token)
        return False
    with service.store.writing() as db:
        sessions.keep_grant(db, session.token_hash, grant.sealed(token))
        key = _key_of(service, db, grant.person)
    return key is not None and key.id == session.key_id


def _key_of(service: Service, db: Connection, person: "Person") -> Key | None:
    role = next((role for group, role in service.settings.oidc_roles.items() if group in person.groups), None)
    return key_of_person(db, person.identity, person.name, role)


def _find(service: Service, token: str, kind: SessionKind) -> tuple[Session, Caller] | None:
    with service.store.glancing() as db:
        session = sessions.find(db, hash_of(token), kind, clock.now())
    if session and (caller := caller_for(service, session.key_id)):
        return session, caller
    return None


def _sign_in(
    service: Service, db: Connection, caller: Caller, address: str, means: str, grant: "Grant | None" = None
) -> str:
    events.append(db, Act(caller, Kind.SIGNED_IN, details={"with": means, "address": address}))
    return _begin(db, "browser", caller, _idle_limit(service), grant)


def _begin(db: Connection, kind: SessionKind, holder: Caller, lifetime: timedelta, grant: "Grant | None" = None) -> str:
    assert holder.key_id
    token, now = new_token(), datetime.now(UTC)
    at, expiry = clock.stamp(now), clock.stamp(now + lifetime)
    sessions.add(db, Session(hash_of(token), kind, holder.key_id, at, expiry, grant and grant.sealed(token), at))
    return token


def _idle_limit(service: Service) -> timedelta:
    return min(timedelta(minutes=service.settings.idle_minutes), LONGEST_SESSION)
