"""The scripts and styles. Their address changes with their contents, so a browser never has to ask for them twice."""

import hashlib
from pathlib import Path

from flask import Blueprint, Response, send_from_directory

_FOLDER = Path(__file__).with_name("static")
_A_YEAR = 365 * 24 * 60 * 60


def add_to(web: Blueprint) -> None:
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_FOLDER.iterdir())))).hexdigest()[:12]
    web.add_url_rule(f"/static/{version}/<filename>", "static", _send)


def _send(filename: str) -> Response:
    return send_from_directory(_FOLDER, filename, max_age=_A_YEAR)
