"""The OpenID Connect provider that says who a person is: the code flow with PKCE, through Authlib."""

import hashlib
import hmac
import logging
import secrets
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import orjson
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from cryptography.fernet import Fernet
from requests import RequestException

from glasstree_service.errors import Unauthenticated, Unavailable
from glasstree_service.settings import Settings

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 10
_CLOCKS_DIFFER_BY_SECONDS = 120


class Person(NamedTuple):
    identity: str  # the same at every sign-in, whatever becomes of their name
    name: str
    groups: frozenset[str]


class Grant(NamedTuple):
    """What the provider last said of a person, and the means to ask again."""

    claims: dict[str, Any]
    id_token: str
    refresh_token: str | None
    given_at: float

    @property
    def person(self) -> Person:
        claims = self.claims
        identity = hashlib.sha256(f"{claims['iss']}\0{claims['sub']}".encode()).hexdigest()[:16]
        name = next(str(claims[claim]) for claim in ("name", "preferred_username", "email", "sub") if claims.get(claim))
        given = (claims.get(claim) or () for claim in ("groups", "roles"))
        groups = (group for each in given for group in ([each] if isinstance(each, str) else each))
        return Person(identity, name, frozenset(map(str, groups)))

    def sealed(self, cookie: str) -> bytes:
        """The database holds only the cookie's hash, and so cannot open it."""
        return _cipher(cookie).encrypt(orjson.dumps(tuple(self)))


class IdentityProvider:
    """Nothing is stored while a person is away. State, nonce and verifier all follow from their browser's cookie."""

    def __init__(self, settings: Settings) -> None:
        assert settings.oidc_issuer
        assert settings.oidc_client_secret
        self._secret = settings.oidc_client_secret.get_secret_value()
        self._client = FlaskOAuth2App(
            FlaskIntegration("provider"),
            client_id=settings.oidc_client_id,
            client_secret=self._secret,
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": _PATIENCE_SECONDS},
        )
        self._audience = {"aud": {"essential": True, "values": [settings.oidc_client_id]}}

    def address_for(self, cookie: str, redirect_uri: str, onward: str) -> str:
        """Where to send the browser. `onward` comes back with it."""
        attempt = f"{secrets.token_hex(8)}.{time.time():.0f}.{onward}"
        with _in_plain_words():
            offered = self._client.load_server_metadata().get("scopes_supported", ())
            found = self._client.create_authorization_url(
                redirect_uri,
                scope="openid profile email" + " offline_access" * ("offline_access" in offered),
                # On a shared computer, the provider's session may be that of whoever last walked away.
                prompt="login",
                max_age="0",
                state=f"{self._derived('state', cookie, attempt)}.{attempt}",
                nonce=self._derived("nonce", cookie, attempt),
                code_verifier=self._derived("verifier", cookie, attempt),
            )
        return str(found["url"])

    def grant_from(self, cookie: str, redirect_uri: str, state: str, code: str) -> tuple[Grant, str]:
        """Of the person who came back, and `onward`."""
        proof, _, attempt = state.partition(".")
        if not hmac.compare_digest(proof.encode(), self._derived("state", cookie, attempt).encode()):
            raise Unauthenticated("This sign-in was not begun in this browser. Begin it again.")
        if not code:
            raise Unauthenticated("Your organisation did not sign you in. Try again, or sign in with a key.")
        with _in_plain_words():
            verifier = self._derived("verifier", cookie, attempt)
            token = self._client.fetch_access_token(redirect_uri, code=code, code_verifier=verifier)
            claims = self._client.parse_id_token(token, self._derived("nonce", cookie, attempt), self._audience)
        grant, (_, begun_at, onward) = _grant(token, claims), attempt.split(".", 2)
        if grant.claims.get("auth_time", 0) < int(begun_at) - _CLOCKS_DIFFER_BY_SECONDS:
            raise Unauthenticated("Your organisation's answer does not show that you signed in just now (`auth_time`).")
        if grant.refresh_token is None:
            log.warning("The identity provider gave no refresh token, so this session cannot be extended.")
        return grant, onward

    @staticmethod
    def opened(sealed: bytes, cookie: str) -> Grant:
        return Grant(*orjson.loads(_cipher(cookie).decrypt(sealed)))

    def renewed(self, grant: Grant) -> Grant:
        """With the person's groups as they are now."""
        with _in_plain_words():
            token = self._client.fetch_access_token(grant_type="refresh_token", refresh_token=grant.refresh_token)
            claims = self._client.parse_refreshed_id_token(token, grant.claims, self._audience)
        # A provider may repeat the nonce in any later token, where it must still be the first.
        fresh = _grant({"refresh_token": grant.refresh_token, **token}, claims)
        return fresh._replace(claims={"nonce": grant.claims["nonce"], **fresh.claims})

    def sign_out_address(self, grant: Grant) -> str | None:
        """Where the browser ends the provider's own session, if it has such a page."""
        with _in_plain_words():
            if "end_session_endpoint" not in self._client.load_server_metadata():
                return None
            return str(self._client.create_logout_url(id_token_hint=grant.id_token)["url"])

    def _derived(self, purpose: str, cookie: str, attempt: str) -> str:
        return hmac.digest(self._secret.encode(), "\0".join((purpose, cookie, attempt)).encode(), "sha256").hex()


def _grant(token: Mapping[str, Any], claims: Mapping[str, Any] | None) -> Grant:
    if claims is None:
        raise Unauthenticated("Your organisation's answer does not say who you are.")
    return Grant(dict(claims), token["id_token"], token.get("refresh_token"), time.time())


def _cipher(cookie: str) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(cookie.encode(), b"grant", "sha256")))


@contextmanager
def _in_plain_words() -> Iterator[None]:
    try:
        yield
    except RequestException as error:
        log.error("The identity provider cannot be reached: %s", type(error).__name__)
        message = "Your organisation's sign-on cannot be reached. Try again, or sign in with a key."
        raise Unavailable(message, retry_after=30) from None
    except AuthlibBaseError as error:
        raise Unauthenticated(f"Your organisation's answer was refused ({error}). Begin again.") from None
