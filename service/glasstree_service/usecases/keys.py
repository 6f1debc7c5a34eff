"""Keys: make, list, revoke, and tell who is calling."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from glasstree.errors import InputError
from glasstree.wording import one_line
from glasstree_service import clock, erasure_list, home
from glasstree_service.access import OPERATOR, Caller, Permission, Role
from glasstree_service.context import Service
from glasstree_service.erasure_list import Erasure
from glasstree_service.errors import Conflict, NotFound, ServiceError, TooMany, Unauthenticated
from glasstree_service.events import NOBODY, Act, Event, Kind
from glasstree_service.ids import new_id
from glasstree_service.paging import PAGE_SIZE, Page, page_of
from glasstree_service.records import Key
from glasstree_service.store import Connection, events, keys
from glasstree_service.usecases.permissions import authorize

LONGEST_NAME = 100

# However many addresses send bad keys, a process logs no more refusals than this in a minute.
_LOGGED_REFUSALS_PER_MINUTE = 30
_SIGN_ON_MARK = "(sign-on "
_ALL_ADDRESSES = "all addresses"
_HOW_TO_SEND = "Send a key in the header `Authorization: Bearer KEY`."


def authenticate(service: Service, secret: str, address: str) -> Caller:
    """Asks the database every time, so that a revoked key stops at once in every process."""
    with service.store.glancing() as db:
        key = keys.with_hash(db, hash_of(secret))
    if key and key.state == "active":
        return key.caller
    if secret and not key:
        raise turn_away(service, None, address, "This key is not known.")
    why = f"This key is {key.state}. Ask an admin for a new one." if key else _HOW_TO_SEND
    # Neither is a guess, so the caller is told what is wrong however often they ask.
    turn_away(service, key, address, why)
    raise Unauthenticated(why)


def caller_for(service: Service, key_id: str) -> Caller | None:
    with service.store.glancing() as db:
        key = keys.find(db, key_id)
    return key.caller if key and key.state == "active" else None


def create_key(
    service: Service,
    caller: Caller,
    name: str,
    role: Role,
    expires_at: datetime | None = None,
    key_id: str | None = None,
) -> tuple[Key, str]:
    """The key and its secret, which is never seen again."""
    authorize(service, caller, Permission.MANAGE_KEYS)
    name, expiry = _checked_name(name), _checked_expiry(expires_at)
    secret = _new_secret()
    with service.store.writing() as db:
        if key_id and keys.find(db, key_id):
            raise Conflict(
                f"This request already made key {key_id}, and a secret is shown only once. If it was lost, revoke "
                "that key and make another."
            )
        return _add(db, caller, key_id or new_id(), name, role, secret, expiry), secret


def list_keys(service: Service, caller: Caller, *, after: int | None = None, limit: int = PAGE_SIZE) -> Page[Key]:
    authorize(service, caller, Permission.MANAGE_KEYS)
    with service.store.glancing() as db:
        return page_of(keys.newest(db, after, limit + 1), limit, lambda key: key.seq)


def working_keys_of(service: Service, caller: Caller, name: str) -> list[Key]:
    authorize(service, caller, Permission.MANAGE_KEYS)
    with service.store.glancing() as db:
        return [key for key in keys.named(db, name) if key.state == "active"]


def last_uses(service: Service, caller: Caller, listed: Iterable[Key]) -> dict[str, str]:
    """By id, the time of each key's latest event. Reading a model leaves none, and so does not count."""
    authorize(service, caller, Permission.MANAGE_KEYS)
    with service.store.glancing() as db:
        searches = {key.id: events.Search(actors=[key.name], key_id=key.id) for key in listed}
        return {its_id: event.at for its_id, wanted in searches.items() for event in events.search(db, wanted, None, 1)}


def revoke_key(service: Service, caller: Caller, key_id: str) -> Key:
    authorize(service, caller, Permission.MANAGE_KEYS)
    with service.store.writing() as db:
        key = keys.find(db, key_id)
        if key is None:
            raise NotFound("There is no key with this id.")
        if key.revoked_at:
            return key
        working = [admin.id for admin in keys.admins(db) if admin.state == "active" and not is_a_persons(admin.name)]
        if caller != OPERATOR and working == [key.id]:
            raise Conflict("This is the last admin key that works. Make another before you revoke it.")
        event = _revoke(db, caller, key)
        erasure_list.add(service.settings.home, [event])
        return key._replace(revoked_at=event.at)


def revoke_again(service: Service, listed: Iterable[Erasure]) -> None:
    """In a backup that is being restored."""
    with service.store.writing() as db:
        for _, key_id, at in sorted(each for each in listed if each.kind == Kind.KEY_REVOKED):
            if (key := keys.find(db, key_id)) and not key.revoked_at and key.created_at <= at:
                _revoke(db, OPERATOR, key)


def key_of_person(db: Connection, identity: str, name: str, role: Role | None) -> Key | None:
    """Someone who signs on acts through a key whose secret nobody knows. Their keys of any other role stop working.

    All their keys bear the name of the first, so that whatever goes by a key's name follows the person.
    """
    ending = f" {_SIGN_ON_MARK}{identity})"
    theirs = keys.with_name_ending(db, ending)
    name = theirs[0].name if theirs else one_line(name)[: LONGEST_NAME - len(ending)].strip() + ending
    working = [key for key in theirs if key.state == "active"]
    for key in working:
        if key.role != role:
            _revoke(db, key.caller, key)
    if role is None:
        return None
    kept = next((key for key in working if key.role == role), None)
    return kept or _add(db, Caller(None, name, role), new_id(), name, role, _new_secret(), None)


def is_a_persons(key_name: str) -> bool:
    return _SIGN_ON_MARK in key_name.casefold()


def ensure_admin_key(service: Service) -> str | None:
    """Make the first key of an empty store. Gives the secret from the setting or the data folder, if it works."""
    given, path = service.settings.admin_key, service.settings.home / home.ADMIN_KEY_FILE
    with service.store.writing() as db:
        is_first = not keys.admins(db)
        if not (given or is_first or path.exists()):
            return None
        secret = given.get_secret_value().strip() if given else home.kept_secret(path, _new_secret)
        if is_first:
            _add(db, OPERATOR, new_id(), "admin", "admin", secret, None)
        key = keys.with_hash(db, hash_of(secret))
    return secret if key and key.state == "active" else None


def _add(db: Connection, caller: Caller, key_id: str, name: str, role: Role, secret: str, expiry: str | None) -> Key:
    key = Key(key_id, 0, name, role, hash_of(secret), "", expiry, None)
    details = {"name": name, "role": role, "expires_at": expiry, "digest": key.digest}
    event = events.append(db, Act(caller, Kind.KEY_CREATED, subject=key.id, details=details))
    key = key._replace(seq=event.seq, created_at=event.at)
    keys.add(db, key)
    return key


def _revoke(db: Connection, caller: Caller, key: Key) -> Event:
    event = events.append(db, Act(caller, Kind.KEY_REVOKED, subject=key.id, details={"name": key.name}))
    keys.revoke(db, key.id, event.at)
    return event


def turn_away(service: Service, key: Key | None, address: str, why: str) -> ServiceError:
    tries, allowed = service.refusals.count(address), service.settings.bad_keys_per_minute
    if tries > allowed:
        why = "Too many bad keys came from this address. Wait, then send a key that works."
    if tries <= allowed + 1 and service.refusals.count(_ALL_ADDRESSES) <= _LOGGED_REFUSALS_PER_MINUTE:
        service.log(Act(key.caller if key else None, Kind.ACCESS_REFUSED, details={"why": why, "address": address}))
    return TooMany(why, retry_after=service.refusals.seconds_left) if tries > allowed else Unauthenticated(why)


def _checked_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"A key's name is 1 to {LONGEST_NAME} printable characters, such as its holder's name.")
    if name in (OPERATOR.name, NOBODY) or is_a_persons(name):
        raise InputError(f'The log uses the name "{name}" itself. Choose another.')
    return name


def _checked_expiry(expires_at: datetime | None) -> str | None:
    expiry = clock.stamp(expires_at) if expires_at else None
    if expiry and expiry <= clock.now():
        raise InputError("`expires_at` has already passed.")
    return expiry


def _new_secret() -> str:
    return f"gt_{secrets.token_hex(24)}"


def hash_of(secret: str) -> str:
    # A secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
