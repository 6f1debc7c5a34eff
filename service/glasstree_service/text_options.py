"""Options that arrive as text, from a form, a query or a command line."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from glasstree.errors import InputError
from glasstree.limits import Limits
from glasstree.options import Options
from glasstree.tables import load_json

# The JSON schemas that each option may follow.
_FORMS = {
    name: field.get("anyOf") or field.get("oneOf", [field])
    for name, field in Options.model_json_schema()["properties"].items()
}
_TYPES = {name: {form.get("type") for form in forms} for name, forms in _FORMS.items()}
_PLACEHOLDERS = {
    "integer": ["INTEGER"],
    "number": ["NUMBER"],
    "boolean": ["true", "false"],
    "string": ["TEXT"],
    "array": ["TEXT"],
    "object": ["JSON"],
    "null": [],
}
# Those that are repeated, and those that are given as JSON. One that may be either is a list of one object.
LISTS = frozenset({"names", *(name for name, types in _TYPES.items() if "array" in types)})
OBJECTS = frozenset(name for name, types in _TYPES.items() if "object" in types) - LISTS


def options_from_text(given: Iterable[tuple[str, list[str]]], limits: Limits) -> dict[str, Any]:
    """From each name and the texts given for it. An empty text is an option not given."""
    options: dict[str, Any] = {}
    for name, texts in given:
        if not (texts := [text for text in texts if text]):
            continue
        if len(texts) > 1 and name not in LISTS:
            raise InputError(f"`{name}` is given {len(texts)} times. Give it once.")
        types = _TYPES.get(name, set())
        if len(texts) == 1 and "object" in types and (texts[0].startswith("{") or types <= {"object", "null"}):
            options[name] = _object(name, texts[0], limits)
        else:
            options[name] = texts if name in LISTS else texts[0]
    return options


def placeholder(name: str) -> str:
    """What an option takes, such as INTEGER or [cv|none]."""
    words: list[str] = []
    for form in _FORMS[name]:
        words += form.get("enum") or ([form["const"]] if "const" in form else _PLACEHOLDERS[form["type"]])
    if "string" in _TYPES[name] and "number" in _TYPES[name]:  # a class, whatever it looks like
        return "TEXT"
    return f"[{'|'.join(words)}]" if len(words) > 1 else words[0]


def column_names(given: Any) -> Any:
    """One text may hold them all, with commas."""
    only = given[0] if isinstance(given, list) and len(given) == 1 else given
    return [name.strip() for name in only.split(",")] if isinstance(only, str) else given


def _object(name: str, text: str, limits: Limits) -> dict[str, Any]:
    with suppress(InputError):
        if isinstance(parsed := load_json(text, limits), dict):
            return parsed
    raise InputError(f'In a form, a query or a command, `{name}` is JSON text: {{"name": value}}.')
