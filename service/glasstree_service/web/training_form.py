"""From the training form, which has a line for each column, to training options, and back."""

from collections.abc import Mapping
from typing import Any

from flask import request

from glasstree.errors import InputError
from glasstree.model import Model
from glasstree.options import Options
from glasstree.wording import level_text
from glasstree_service.usecases.previewing import ColumnChoices
from glasstree_service.web.forms import by_column, checked, column_of, paragraph, separated, token_of

_ROLES = ("target", "event", "exposure", "weight", "group")

# Every other option is a field of its own name.
_PUT_TOGETHER = {*_ROLES, "features", "ignore", "categorical", "missing", "subgroups", "fixed", "labels", "units"}
_PUT_TOGETHER |= {"value_labels", "actions", "confirmed", "ordered", "monotonic", "censored"}
_PLAIN = [name for name in Options.model_fields if name not in _PUT_TOGETHER]


def training_options() -> Options:
    choices = column_choices()
    if "target" not in (roles := choices.roles):
        raise InputError("Choose the column to predict.")
    given: dict[str, Any] = {name: text for name in _PLAIN if (text := paragraph(name).strip())}
    given |= {"labels": by_column("label"), "units": by_column("unit"), "monotonic": by_column("monotonic")}
    given["value_labels"] = {name: _words_by_value(text, name) for name, text in by_column("value_labels").items()}
    given["ordered"] = {column: _levels(column) for column in _marked("ordered")}
    given["actions"] = _words_by_value(request.form.get("actions", ""), roles["target"])
    given |= {name: list(by_column(name)) for name in ("subgroups", "fixed")}
    if choices.insisted_on:
        # Only `features` overrides the reader, and it must then name every column that is to be used.
        wanted = [*by_column("usable"), *choices.insisted_on, *choices.categorical, *choices.confirmed]
        unwanted = {*roles.values(), *choices.ignore}
        given["features"] = [column for column in wanted if column not in unwanted]
    reading = choices.model_dump(include={"missing", "confirmed", "ignore", "censored"})
    reading["categorical"] = _marked("categorical")
    return checked(Options, given | roles | reading)


def fields_for(model: Model) -> dict[str, str]:
    """The way back: the form from which `training_options` would give this model's options."""
    options = model.options
    chosen = options.model_dump(include=set(_PLAIN), exclude_defaults=True)
    fields = {name: level_text(value) for name, value in chosen.items() if not isinstance(value, dict)}
    fields |= {role: token_of(column) for role in _ROLES if (column := getattr(options, role))}
    markers = options.missing
    if isinstance(markers, dict):
        markers = tuple(f"{column} = {marker}" for column, its in markers.items() for marker in its)
    fields |= {"missing": "; ".join(markers), "actions": _as_pairs(options.actions)}
    fields |= {"censored": "; ".join(options.censored)} if options.censored else {}
    unlisted = [column.name for column in model.table.left_out] if options.features else []
    by_prefix = {
        "use": dict.fromkeys(options.features or (), "anyway")
        | dict.fromkeys(options.confirmed, "confirmed")
        | dict.fromkeys(options.categorical, "categorical")
        | dict.fromkeys(options.ordered, "ordered")
        | dict.fromkeys([*unlisted, *options.ignore], "ignore"),
        "ordered": {column: "; ".join(map(level_text, levels)) for column, levels in options.ordered.items()},
        "monotonic": {column: str(direction) for column, direction in options.monotonic.items()},
        "label": options.labels,
        "unit": options.units,
        "value_labels": {column: _as_pairs(words) for column, words in options.value_labels.items()},
        "fixed": dict.fromkeys(options.fixed, "on"),
        "subgroups": dict.fromkeys(options.subgroups, "on"),
    }
    for prefix, texts in by_prefix.items():
        fields |= {f"{prefix}.{token_of(column)}": text for column, text in texts.items()}
    return fields


def column_choices() -> ColumnChoices:
    roles = {role: column_of(token) for role in _ROLES if (token := request.form.get(role))}
    return ColumnChoices(
        known_column=request.form.get("header", "").strip() or roles.get("target"),
        roles=roles,
        task=request.form.get("task") or None,
        event_value=request.form.get("event_value", "").strip() or None,
        censored=separated(request.form.get("censored", ""), ";") or None,
        missing=_markers(request.form.get("missing", "")),
        confirmed=_marked("confirmed"),
        categorical=_marked("categorical") + _marked("ordered"),
        ignore=[column for column in _marked("ignore") if column not in roles.values()],
        insisted_on=_marked("anyway"),
    )


def _markers(text: str) -> list[str] | dict[str, list[str]]:
    """From "-999; unknown", or from "pain = 99; pain = 77; sbp = -999"."""
    markers = separated(text, ";")
    if not any("=" in marker.lstrip("<>=") for marker in markers):
        return markers
    of_column: dict[str, list[str]] = {}
    for column, _, marker in (entry.partition("=") for entry in markers):
        if not marker:
            raise InputError("Give a column for every mark for a missing value, as in pain = 99, or for none.")
        of_column.setdefault(column.strip(), []).append(marker.strip())
    return of_column


def _words_by_value(text: str, column: str) -> dict[str, str]:
    """From "0 = alive; 1 = dead"."""
    pairs = [pair.partition("=") for pair in separated(text, ";")]
    if not all(value.strip() and words.strip() for value, _, words in pairs):
        raise InputError(
            f'Write the words for "{column}" as value = words, with semicolons between: 0 = alive; 1 = dead.',
            column=column,
        )
    return {value.strip(): words for value, _, words in pairs}


def _as_pairs(words: Mapping[str, str]) -> str:
    return "; ".join(f"{value} = {text}" for value, text in words.items())


def _levels(column: str) -> list[str]:
    levels = separated(by_column("ordered").get(column, ""), ";")
    if len(levels) < 2:
        raise InputError(
            f'List the levels of "{column}", lowest first, with semicolons between: mild; moderate; severe.',
            column=column,
        )
    return levels


def _marked(use: str) -> list[str]:
    return [column for column, chosen in by_column("use").items() if chosen == use]
