"""The part of a pack's format that every later release must still read: names, the manifest and its seal."""

import hashlib
import re
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from glasstree.signing import Signer

VERSION = 1

MANIFEST = "manifest.json"
SEAL = "manifest.sig"
MODEL = "model.json"
JSON_RULES = "rules.json"
ENGLISH_RULES = "rules.txt"
VECTORS = "test-vectors.json"

_SEAL = re.compile(rb"public-key ([0-9a-f]{64})\nmanifest-sha256 ([0-9a-f]{64})\nsignature ([0-9a-f]{128})\n")


class Listing(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    size: int
    sha256: str

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(size=len(content), sha256=hashlib.sha256(content).hexdigest())


class ManifestHead(BaseModel):
    """What a manifest of any version begins with."""

    model_config = ConfigDict(frozen=True, strict=True)

    format: Literal["glasstree-pack"]
    version: int


class Manifest(ManifestHead):
    name: str
    fingerprint: str
    files: dict[str, Listing]  # all but itself and its seal


class Seal(NamedTuple):
    """The Ed25519 signature of the manifest's bytes. The hash only tells a changed manifest from a changed seal."""

    public_key: str
    manifest_sha256: str
    signature: str

    @classmethod
    def over(cls, manifest: bytes, signer: Signer) -> Self:
        return cls(signer.public_key, hashlib.sha256(manifest).hexdigest(), signer.sign(manifest))

    @classmethod
    def read(cls, content: bytes) -> Self | None:
        """A seal has one spelling, so that no change to it goes unnoticed."""
        found = _SEAL.fullmatch(content)
        return cls(*(part.decode() for part in found.groups())) if found else None

    def write(self) -> bytes:
        return "public-key {}\nmanifest-sha256 {}\nsignature {}\n".format(*self).encode()
