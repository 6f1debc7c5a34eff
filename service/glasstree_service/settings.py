"""Settings, each read from an environment variable: `home` is GLASSTREE_HOME."""

from dataclasses import fields
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from glasstree.limits import Limits
from glasstree_service.access import Role


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GLASSTREE_", env_ignore_empty=True, hide_input_in_errors=True)

    home: Path = Field(Path("~/.glasstree"), description="The data folder, private to its owner.")
    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL. Unset: glasstree.db in the folder.")
    signing_key: SecretStr | None = Field(None, description="Signs packs and checkpoints. Unset: made in the folder.")
    admin_key: SecretStr | None = Field(None, description="The first admin key. Unset: made in the folder.")

    oidc_issuer: str | None = Field(None, description="The OpenID Connect provider that people sign in with.")
    oidc_client_id: str | None = Field(None, description="glasstree's id at that provider.")
    oidc_client_secret: SecretStr | None = Field(None, description="glasstree's secret at that provider.")
    oidc_roles: dict[str, Role] = Field({}, description="From a group to a role. The first that a person is in counts.")

    max_bytes: PositiveInt = Field(1_000_000_000, description="The largest table, as uploaded or unpacked.")
    max_rows: PositiveInt = Field(10_000_000, description="The most rows in a table.")
    max_columns: PositiveInt = Field(5_000, description="The most columns in a table.")
    max_classes: PositiveInt = Field(100, description="The most classes in a target.")
    max_leaves: PositiveInt = Field(10_000, description="The most leaves in a tree.")
    max_depth: PositiveInt = Field(200, description="The most questions on a path.")
    max_json_depth: PositiveInt = Field(32, description="The deepest nesting in JSON.")
    max_request_bytes: int = Field(1_000_000, ge=100_000, description="The largest body but a table or a model.")

    bad_keys_per_minute: PositiveInt = Field(10, description="Bad keys from one address before it gets 429.")
    idle_minutes: PositiveInt = Field(30, description="How long a browser stays signed in while it is not used.")
    wait_seconds: NonNegativeFloat = Field(30, description="How long a request waits for its job before a 202.")
    max_jobs: PositiveInt = Field(32, description="The most jobs, queued or running, before a 429.")
    job_attempts: PositiveInt = Field(3, description="How often a job's process may die before the job fails.")
    job_timeout_seconds: PositiveInt = Field(21_600, description="How long a job may run before it fails.")
    worker_timeout_seconds: PositiveInt = Field(20, description="The silence after which a worker counts as dead.")
    drain_seconds: PositiveInt = Field(35, description="How long SIGTERM waits for requests, and then for jobs.")
    web_threads: PositiveInt = Field(16, description="Requests that a web process works on at once.")
    upload_timeout_seconds: PositiveInt = Field(20, description="How long a body may take over 1 kB before a 408.")
    max_slow_uploads: PositiveInt = Field(64, description="Bodies that a web process waits for at once, before a 429.")
    trusted_proxies: str = Field("", description="Addresses or networks, with commas, whose X-Forwarded-For counts.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="info logs every request.")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("trusted_proxies")
    @classmethod
    def _addresses(cls, proxies: str) -> str:
        """granian would take anything else for an address that never calls."""
        for proxy in proxies.split(",") if proxies != "*" else ():
            if proxy.strip():
                ip_network(proxy.strip())
        return proxies

    @field_validator("oidc_issuer")
    @classmethod
    def _encrypted(cls, issuer: str | None) -> str | None:
        if issuer and not (issuer.startswith("https://") or urlsplit(issuer).hostname in ("localhost", "127.0.0.1")):
            raise ValueError("it must start with https://")
        return issuer

    @field_validator("oidc_roles")
    @classmethod
    def _with_its_provider(cls, roles: dict[str, Role], given: ValidationInfo) -> dict[str, Role]:
        parts = [roles, *(given.data.get(f"oidc_{name}") for name in ("issuer", "client_id", "client_secret"))]
        if any(parts) and not all(parts):
            raise ValueError("set it together with GLASSTREE_OIDC_ISSUER, _CLIENT_ID and _CLIENT_SECRET")
        return roles

    @cached_property
    def limits(self) -> Limits:
        return Limits(**{limit.name: getattr(self, limit.name) for limit in fields(Limits)})
