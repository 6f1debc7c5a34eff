"""From values to pages."""

from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from flask import Response, request, url_for
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from glasstree import wording
from glasstree.options import TASKS
from glasstree.outcomes import KINDS, wording_of
from glasstree.outcomes.performance import METRIC_TITLES, metric_format
from glasstree_service.access import Permission
from glasstree_service.ids import new_id
from glasstree_service.records import ModelRecord
from glasstree_service.web.forms import token_of
from glasstree_service.web.labels import in_page_words
from glasstree_service.web.large_trees import MOST_CHOICES
from glasstree_service.web.visitors import current_visitor

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def render(template: str, status: int = 200, **values: Any) -> Response:
    return Response(_templates.get_template(f"{template}.html").render(values), status, _HEADERS)


def link(page: str, **parts: Any) -> str:
    return url_for(f"web.{page}", **parts)


def go_to(url: str) -> Response:
    """The script cannot see a redirect without following it, which would fetch the page twice."""
    return Response(status=204 if is_from_script() else 303, headers={"Location": url})


def with_notice(download: Response, text: str) -> Response:
    """The script shows it once the file is saved."""
    download.headers["Glasstree-Notice"] = quote(text)
    return download


def is_from_script() -> bool:
    return request.headers.get("X-Requested-With") == "glasstree"


def title_of(record: ModelRecord) -> str:
    """Short, for a list. The start of an id is a time, so its end tells models apart."""
    return f"{record.name} v{record.version}" if record.name else f"{record.about['target']} #{record.id[-6:]}"


def day_of(stamp: str) -> str:
    moment = datetime.fromisoformat(stamp)
    return f"{moment.day} {moment:%b %Y}"


def _may(permission: str) -> bool:
    visitor = current_visitor()
    return bool(visitor and visitor.caller and visitor.caller.may(Permission[permission]))


def _when(stamp: str, *, seconds: bool = False) -> Markup:
    moment = datetime.fromisoformat(stamp)
    words = f"{day_of(stamp)}, {moment:%H:%M}" + f"{moment::%S}" * seconds
    return Markup('<time datetime="{}">{} UTC</time>').format(f"{moment:%Y-%m-%dT%H:%M:%SZ}", words)


_templates = Environment(
    loader=PackageLoader("glasstree_service.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.do"],
)
_templates.globals |= {
    "link": link,
    "may": _may,
    "new_id": new_id,
    "request": request,
    "zip": zip,
    "visitor": current_visitor,
    "KINDS": KINDS,
    "METRIC_TITLES": METRIC_TITLES,
    "MOST_CHOICES": MOST_CHOICES,
    "wording_of": wording_of,
    "TASKS": TASKS,
}
_templates.filters |= {
    "counted": wording.counted,
    "joined": wording.joined,
    "level": wording.level_text,
    "message": in_page_words,
    "metric": lambda value, name: metric_format(name)(value),
    "percent": wording.percent,
    "recaptioned": lambda table, caption: table and replace(table, caption=caption),
    "shortened": wording.shortened,
    "thousands": "{:,}".format,
    "titled": title_of,
    "token": token_of,
    "when": _when,
}
