"""Every form in which a model leaves glasstree, by name."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from glasstree.audiences import Audience, model_for, refuse_if_unlisted, tree_for
from glasstree.errors import InputError
from glasstree.exporting.sql.dialects import DIALECTS
from glasstree.training.fitted import Fitted
from glasstree.wording import joined

__all__ = ["DIALECTS", "FORMATS", "Audience", "Format", "export", "file_name", "file_stem"]

_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class Format:
    title: str
    media_type: str
    ending: str  # of its file's name
    writer: str  # module:function in this package, imported on first use as some are heavy
    settings: tuple[str, ...] = ()
    is_shareable: bool = True  # it has a form for audience=external


_DIAGRAM = "for_readers:write_diagram"
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

FORMATS = {
    "txt": Format("Rules in English", "text/plain", "rules.txt", "for_readers:write_text"),
    "md": Format("Rules in Markdown", "text/markdown", "rules.md", "for_readers:write_markdown"),
    "tree": Format("Indented tree", "text/plain", "tree.txt", "indented:write"),
    "json": Format("Rules as JSON", "application/json", "rules.json", "json_rules:write"),
    "csv": Format("Decision table (CSV)", "text/csv", "rules.csv", "decision_table:write"),
    "xlsx": Format("Decision table (Excel)", _WORKBOOK, "rules.xlsx", "workbook:write"),
    "sql": Format("SQL query", "application/sql", "rules.sql", "sql:write", ("dialect", "table")),
    "pmml": Format("PMML 4.4", "application/xml", "rules.pmml", "pmml:write"),
    "py": Format("Python module", "text/x-python", "rules.py", "python:write"),
    "model": Format("Model file", "application/json", "model.json", "model_file:dumps", is_shareable=False),
    "dot": Format("Diagram (Graphviz)", "text/vnd.graphviz", "diagram.dot", _DIAGRAM, ("path", "short")),
    "svg": Format("Diagram (SVG)", "image/svg+xml", "diagram.svg", _DIAGRAM, ("path", "short")),
    "png": Format("Diagram (PNG)", "image/png", "diagram.png", _DIAGRAM, ("path", "short")),
    "pdf": Format("Diagram (PDF)", "application/pdf", "diagram.pdf", _DIAGRAM, ("path", "short")),
}


def export(model: Fitted, format: str, *, audience: Audience = "internal", **settings: Any) -> str | bytes:
    """The model in one of `FORMATS`: bytes for xlsx, png and pdf, and text for the rest."""
    chosen, model = _format(format), model_for(model, audience)
    for name in settings.keys() - set(chosen.settings):
        raise InputError(
            f"The format `{format}` has no setting `{name}`. It takes {joined(['audience', *chosen.settings])}."
        )
    if model.tree.is_external:
        if not chosen.is_shareable:
            raise InputError(f"The format `{format}` holds counts of patients, so it has no external form.")
        model = replace(model, tree=tree_for(model.tree, "external"))
    if chosen.writer == _DIAGRAM:
        settings["format"] = format
    else:
        refuse_if_unlisted(model.tree)
    content: str | bytes = resolve_name(f"{__name__}.{chosen.writer}")(model, **settings)
    return content


def file_name(model: Fitted, format: str, **settings: Any) -> str:
    """Such as births-3fa2c1d0-rules.sql. It is plain ASCII, so it is safe in a header and on any file system."""
    ending = _format(format).ending
    parts = [file_stem(model)]
    if settings.get("dialect") in DIALECTS:
        parts.append(settings["dialect"])
    if settings.get("audience") == "external":
        parts.append("external")
    name = "-".join([*parts, ending])
    # Python cannot import a module whose name has a hyphen or starts with a digit.
    return re.sub(r"^(?=\d)", "model_", name.replace("-", "_")) if format == "py" else name


def file_stem(model: Fitted) -> str:
    """The model's name and the start of its fingerprint, with which the name of each of its files begins."""
    name = model.tree.name or model.tree.schema.target.name
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_NAME].rstrip("-")
    return f"{words or 'model'}-{model.tree.fingerprint[:8]}"


def _format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. Choose {joined(list(FORMATS), 'or')}.")
    return FORMATS[name]
