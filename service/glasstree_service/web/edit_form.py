"""From one of the editing page's forms to an edit."""

import re
from typing import Any

import orjson
from flask import request
from pydantic import BaseModel

from glasstree.editing.edits import ENDS
from glasstree.errors import InputError
from glasstree.tree.schema import Level
from glasstree_service.web.forms import DAMAGED, checked, column_of, separated

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


class _Threshold(BaseModel):
    value: float


def edit_of_form() -> dict[str, Any]:
    """A field's name begins with its form's, such as "own3", so that nothing typed for one node returns at another."""
    action, node = request.form.get("action", ""), request.form.get("node", type=int)
    if action == "tidy":
        return {"tidy": True}
    start = f"{action}{node}."
    fields = {name.removeprefix(start): text.strip() for name, text in request.form.items() if name.startswith(start)}
    fields = {name: text for name, text in fields.items() if text}
    answers = {
        name: _answer(fields, name) for name in ("predict", "then", "else") if {name, f"{name}.number"} & {*fields}
    }
    match action:
        case "change" | "own":
            return {"node": node, **_question(fields, is_own=action == "own"), **answers}
        case "contest":
            return {"node": node, "feature": column_of(fields.get("feature", ""))}
        case "grow":
            return {"node": node, "grow": True}
        case "prune":
            return {"node": node, "prune": True, **answers}
        case "answer" if answers:
            return {"node": node, **answers}
        case "answer":
            raise InputError("Give the answer first.")
    raise InputError(DAMAGED)


def levels_of(text: str) -> tuple[Level, ...]:
    """With commas between. They are numbers where all are written so, as a table's column would be."""
    words = separated(text, ",")
    return tuple(map(orjson.loads, words) if all(map(_NUMBER.fullmatch, words)) else words)


def _question(fields: dict[str, str], *, is_own: bool) -> dict[str, Any]:
    question: dict[str, Any] = {}
    if is_own:
        if not (feature := fields.get("column") or column_of(fields.get("feature", ""))):
            raise InputError("Name the `column` that the question asks about.")
        question["feature"] = feature
    test = fields.get("test")
    if test in ENDS:
        # A threshold is in its column's unit, so a saturation of 92% is 92.
        given = {"value": fields["value"].removesuffix("%")} if "value" in fields else {}
        question[test] = checked(_Threshold, given).value
    elif test:
        ticked: list[Level] = [column_of(token) for name, token in fields.items() if name.startswith("in.")]
        if not (among := ticked or list(levels_of(fields.get("value", "")))):
            raise InputError("Give at least one category that answers yes.")
        question["in"] = among
    if "otherwise" in fields and test == "in":
        both = levels_of(f"{fields.get('value', '')},{fields['otherwise']}")
        question["in"], question["otherwise"] = list(both[: len(among)]), list(both[len(among) :])
    return question | ({"missing": fields["missing"] == "yes"} if "missing" in fields else {})


def _answer(fields: dict[str, str], name: str) -> Level:
    if name in fields:
        return column_of(fields[name])
    return checked(_Threshold, {"value": fields[f"{name}.number"]}).value
