"""Gather a model's files, list their hashes, sign the list and zip it all."""

import io
import zipfile
from collections.abc import Iterator, Mapping

from pydantic import TypeAdapter
from pydantic_core import to_json

from glasstree.exporting import DIALECTS, FORMATS, export, vectors
from glasstree.judging import report_json
from glasstree.packing.card import model_card, render
from glasstree.packing.manifest import MANIFEST, SEAL, VECTORS, VERSION, Listing, Manifest, Seal
from glasstree.packing.provenance import UNRECORDED, Provenance
from glasstree.signing import Signer
from glasstree.training.fitted import Fitted
from glasstree.tree import Tree

_ORDINARY_FILE = 0o100644 << 16


def build_pack(model: Fitted, signer: Signer, provenance: Provenance = UNRECORDED) -> bytes:
    entries = list(_entries(model, provenance))
    titles = {name: title for name, title, _ in entries}
    files = {"README.txt": render("README.txt", tree=model.tree, titles=titles, public_key=signer.public_key).encode()}
    files |= {name: content.encode() if isinstance(content, str) else content for name, _, content in entries}
    return zipped(sealed(files, model.tree, signer))


def sealed(files: Mapping[str, bytes], tree: Tree, signer: Signer) -> dict[str, bytes]:
    """The files, with their manifest and its seal."""
    listings = {name: Listing.of(content) for name, content in files.items()}
    manifest = Manifest(
        format="glasstree-pack", version=VERSION, name=tree.title, fingerprint=tree.fingerprint, files=listings
    )
    content = f"{manifest.model_dump_json(indent=2)}\n".encode()
    return {**files, MANIFEST: content, SEAL: Seal.over(content, signer).write()}


def zipped(files: Mapping[str, bytes]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = _ORDINARY_FILE
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def _entries(model: Fitted, provenance: Provenance) -> Iterator[tuple[str, str, str | bytes]]:
    """Each file's name, title and content."""
    yield "report.html", "The model card. Start here", model_card(model, provenance)
    for name, format in FORMATS.items():
        if "dialect" not in format.settings:
            yield format.ending, format.title, export(model, name)
            continue
        for dialect, sql in DIALECTS.items():
            yield f"{dialect}-{format.ending}", f"{format.title} for {sql.title}", export(model, name, dialect=dialect)
    if (source := model.source) and source.file:
        ending = "pmml" if source.format.startswith("PMML") else "json"
        yield f"source.{ending}", "The file that the tree was imported from, byte for byte", source.content
    yield VECTORS, "Made-up rows with the right answers, to test any implementation", vectors.dumps(model.tree)
    figures = report_json(model.tree, model.report, model.warnings, provenance.later, provenance.live_findings)
    yield "report.json", "The validation figures, unrounded", to_json(figures, indent=2)
    record = TypeAdapter(Provenance).dump_json(provenance, indent=2)
    yield "provenance.json", "Who made and signed off the model, and its later evaluations", record
