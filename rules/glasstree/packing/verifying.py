"""Check a pack with no service: its signature, its hashes, and that its rules and test vectors are its model's.

Files are only ever hashed or parsed as data. Nothing in a pack is run.
"""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from glasstree.errors import InputError
from glasstree.exporting import model_file, vectors
from glasstree.packing.agreement import english_differences, json_differences
from glasstree.packing.archive import Archive, FaultError
from glasstree.packing.manifest import (
    ENGLISH_RULES,
    JSON_RULES,
    MANIFEST,
    MODEL,
    SEAL,
    VECTORS,
    VERSION,
    Manifest,
    ManifestHead,
    Seal,
)
from glasstree.signing import is_signed, parse_public_key
from glasstree.tree import Tree
from glasstree.wording import counted, one_line

_MOST_MANIFEST_BYTES = 2**20
_MOST_PROBLEMS_A_FILE = 5

_CHECKS: dict[str, Callable[[Tree, bytes], Iterable[str]]] = {
    JSON_RULES: json_differences,
    ENGLISH_RULES: english_differences,
    VECTORS: vectors.mismatches,
}


@dataclass(frozen=True, slots=True)
class Problem:
    file: str | None  # None where it is the zip as a whole
    text: str


@dataclass(frozen=True, slots=True)
class Verification:
    """All but `problems` stay unset unless the signature is good."""

    problems: tuple[Problem, ...]
    signer: str | None = None
    is_signer_checked: bool = False
    name: str | None = None
    fingerprint: str | None = None
    files: int = 0

    @property
    def intact(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.intact

    def __str__(self) -> str:
        if self.problems:
            lines = ["The pack is NOT intact."]
            lines += [f"  {each.file}: {each.text}" if each.file else f"  {each.text}" for each in self.problems]
        else:
            lines = [
                f"The pack is intact: {counted(self.files, 'file')} match the signed manifest, and the rules and "
                "test vectors agree with the model."
            ]
        if self.signer:
            lines += [f"Model: {self.name}", f"Fingerprint: {self.fingerprint}", f"Signed by: {self.signer}"]
        if self.intact and self.is_signer_checked:
            lines.append("That is the public key that you gave.")
        elif self.intact:
            lines.append("Anyone can sign a pack. Compare that public key with one that you got by another route.")
        # A pack chooses its names, and must not be able to move a terminal's cursor with them.
        return "\n".join(map(one_line, lines))


def verify_pack(source: str | os.PathLike[str] | bytes | BinaryIO, *, public_key: str | None = None) -> Verification:
    """Whatever is wrong with the pack is among the problems. A malformed key or an unreadable path is an InputError."""
    expected = None if public_key is None else parse_public_key(public_key)
    if not isinstance(source, str | os.PathLike):
        return _verify(io.BytesIO(source) if isinstance(source, bytes) else source, expected)
    try:
        with Path(source).open("rb") as file:
            return _verify(file, expected)
    except OSError as error:
        raise InputError(f"{source} cannot be read as a pack: {error.strerror}. Give the path of the zip.") from None


def _verify(source: BinaryIO, expected_key: str | None) -> Verification:
    try:
        archive = Archive(source)
        manifest, signer = _signed_manifest(archive)
    except FaultError as fault:
        return Verification((Problem(fault.file, fault.text),))
    found = Verification((), signer, bool(expected_key), manifest.name, manifest.fingerprint, len(manifest.files))
    problems = list(_changed_files(archive, manifest))
    if expected_key and signer != expected_key:
        problems.insert(0, Problem(SEAL, "It is signed by another key than the one that you gave."))
    # Only files that the expected signer vouches for are parsed.
    return replace(found, problems=tuple(problems or _disagreements(archive, manifest)))


def _signed_manifest(archive: Archive) -> tuple[Manifest, str]:
    content = archive.read(MANIFEST, _MOST_MANIFEST_BYTES)
    seal = Seal.read(archive.read(SEAL, _MOST_MANIFEST_BYTES))
    if seal is None:
        raise FaultError(SEAL, "It is not a seal as glasstree writes one.")
    is_same = hashlib.sha256(content).hexdigest() == seal.manifest_sha256
    is_good = is_signed(content, seal.signature, seal.public_key)
    if not is_same and not is_good:
        raise FaultError(MANIFEST, "It was changed after it was signed.")
    if not is_same or not is_good:
        raise FaultError(SEAL, "It was changed: it does not fit the manifest.")
    try:
        if (version := ManifestHead.model_validate_json(content).version) > VERSION:
            raise FaultError(MANIFEST, f"It has version {version}, and this glasstree reads up to {VERSION}. Upgrade.")
        return Manifest.model_validate_json(content), seal.public_key
    except ValidationError:
        raise FaultError(MANIFEST, "It is signed, but it is not a pack's manifest.") from None


def _changed_files(archive: Archive, manifest: Manifest) -> Iterator[Problem]:
    for name in archive.repeated:
        yield Problem(name, "It is in the zip more than once.")
    for name in sorted(archive.entries.keys() - manifest.files.keys() - {MANIFEST, SEAL}):
        yield Problem(name, "It was added: the signed manifest does not list it.")
    for name, listing in manifest.files.items():
        try:
            if not archive.matches(name, listing):
                yield Problem(name, "It was changed after the pack was signed.")
        except FaultError as fault:
            yield Problem(name, fault.text)


def _disagreements(archive: Archive, manifest: Manifest) -> Iterator[Problem]:
    if absent := [name for name in (MODEL, *_CHECKS) if name not in manifest.files]:
        yield from (Problem(name, "It is missing.") for name in absent)
        return
    try:
        tree = model_file.loads(archive.read(MODEL)).tree
    except InputError as error:
        yield Problem(MODEL, str(error))
        return
    if tree.fingerprint != manifest.fingerprint:
        yield Problem(MODEL, "It is not the model that the manifest names.")
        return
    for name, check in _CHECKS.items():
        yield from (Problem(name, text) for text in islice(check(tree, archive.read(name)), _MOST_PROBLEMS_A_FILE))
