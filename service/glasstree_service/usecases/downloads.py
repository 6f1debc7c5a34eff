"""Files that leave the service. Each is logged, with its hash, before it is handed over."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from glasstree.exporting import FORMATS, Audience, export, file_name, file_stem
from glasstree_service import clock
from glasstree_service.access import Caller
from glasstree_service.context import Service
from glasstree_service.events import Act, Kind
from glasstree_service.usecases.evaluating import standing_evaluations
from glasstree_service.usecases.inspecting import inspect_model
from glasstree_service.usecases.lookup import StoredModel
from glasstree_service.usecases.monitoring import live_findings
from glasstree_service.usecases.reviewing import history


class Download(NamedTuple):
    content: bytes
    media_type: str
    file_name: str


def download(
    service: Service, caller: Caller, model: str, format: str, *, audience: Audience = "internal", **settings: Any
) -> Download:
    stored = inspect_model(service, caller, model)
    content = export(stored.model, format, audience=audience, **settings)
    name = file_name(stored.model, format, audience=audience, **settings)
    file = Download(content.encode() if isinstance(content, str) else content, FORMATS[format].media_type, name)
    return _handed_over(service, caller, stored, file, FORMATS[format].ending, audience)


def download_regions(
    service: Service,
    caller: Caller,
    model: str,
    x: str | None,
    y: str | None,
    held: Mapping[str, object],
    *,
    audience: Audience = "internal",
) -> Download:
    from glasstree.drawing import regions_plot

    stored = inspect_model(service, caller, model)
    plot = regions_plot(stored.model.seen_by(audience).tree, x, y, held, audience=audience)
    # The held values may be a patient's, so this picture's hash stays out of the log.
    service.log(Act(caller, Kind.DOWNLOADED, stored.record.id, details={"file": "regions.svg", "audience": audience}))
    return Download(plot.svg.encode(), FORMATS["svg"].media_type, f"{file_stem(stored.model)}-regions.svg")


def make_pack(service: Service, caller: Caller, model: str) -> bytes:
    """The slow part, for a job. Nothing has left the service until `hand_over_pack`."""
    from glasstree.packing import KeptEvaluation, Provenance, SignOff, build_pack

    stored = inspect_model(service, caller, model)
    record, about = stored.record, stored.record.about
    kept = standing_evaluations(service, caller, record.id)
    sign_offs = history(service, caller, record.id)
    provenance = Provenance(
        model_id=record.id,
        version=record.version,
        status=sign_offs[-1].status if sign_offs else "draft",
        table_sha256=about["table"] and about["table"]["sha256"],
        origin=about["origin"],
        trained_by=record.created_by,
        trained_at=record.created_at,
        why_edited=about.get("comment"),
        seconds=about["seconds"],
        software=about["software"],
        packed_by=caller.name,
        packed_at=clock.now(),
        sign_offs=tuple(SignOff(each.status, each.by, each.at, each.comment) for each in sign_offs),
        evaluations=tuple(
            KeptEvaluation(each.id, each.created_by, each.created_at, each.table_sha256, evaluation)
            for each, evaluation, _ in kept
        ),
        live_findings=live_findings(service, record.id),
    )
    return build_pack(stored.model, service.signer, provenance)


def hand_over_pack(service: Service, caller: Caller, model: str, content: bytes) -> Download:
    stored = inspect_model(service, caller, model)
    file = Download(content, "application/zip", f"{file_stem(stored.model)}-pack.zip")
    return _handed_over(service, caller, stored, file, "pack.zip", "internal")


def _handed_over(
    service: Service, caller: Caller, stored: StoredModel, file: Download, what: str, audience: Audience
) -> Download:
    details = {"file": what, "audience": audience, "sha256": hashlib.sha256(file.content).hexdigest()}
    service.log(Act(caller, Kind.DOWNLOADED, stored.record.id, details=details))
    return file
