"""What the pages call each option and field. The library's messages name them between backticks."""

import re

from markupsafe import Markup, escape

from glasstree.options import TASKS

LABELS = {
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "target": "Column to predict",
    "task": "Kind of answer",
    "name": "Name of the model",
    "imitates": "Black box that gave the answers",
    "positive": "Class whose risk matters",
    "cutoff": "Flag it from a risk of",
    "min_sensitivity": "Or flag at least",
    "monotonic": "Direction",
    "class_weight": "Rare classes",
    "exposure": "Column of time at risk",
    "event": "Column that says how follow-up ended",
    "censored": "Values that mean censored",
    "event_value": "Value that is the event",
    "horizon": "Give the risk by",
    "features": "Use anyway",
    "ignore": "Leave out",
    "categorical": "As categories",
    "ordered": "In order",
    "labels": "Call it",
    "units": "Unit or value words",
    "value_labels": "Unit or value words",
    "fixed": "Cannot change",
    "subgroups": "Report by",
    "missing": "Other marks for a missing value",
    "confirmed": "Values are real",
    "group": "Column that names the patient",
    "weight": "Column of row weights",
    "max_depth": "Most questions on a path",
    "max_leaves": "Most rules",
    "prune": "Size",
    "method": "Method",
    "criterion": "Score questions by",
    "unknown": "A value unseen in training",
    "min_samples_leaf": "Fewest rows in a rule",
    "min_samples_split": "Fewest rows to split",
    "min_gain": "Least gain",
    "test_fraction": "Share held back",
    "cross_validate": "With no rows held back",
    "safeguards": "Repeated patients and follow-up times",
    "seed": "Seed",
    "actions": "What to do for each class",
    "purpose": "Purpose",
    "population": "Population",
    "cautions": "Cautions",
}

# The labels of other forms' fields, where they are not the field's name with a capital.
_OTHER_LABELS = {
    "table": "Table for SQL",
    "expires_at": "Last day",
    "names": "Column names",
    "occurred_at": "Time column",
    "predict": "Answer",
    "since": "From",
    "until": "Before",
    "status": "Decision",
    "x": "Across",
    "y": "Up",
}

# Where a message would describe a list or a value, and the page has a choice to pick or a box to tick.
_PHRASES = {
    "it is listed under `ignore`": "it is set to `ignore`",
    "it is not listed under `features`": "it is not among the columns that were chosen",
    "list it under `ignore`": "set it to `ignore`",
    "list it under `features`": "set it to `features`",
    "name it under `categorical`": "set it to `categorical`",
    "listed under `categorical`": "set to `categorical`",
    "Name columns under `subgroups`": "Choose columns for `subgroups`",
    **{f"`task` to {task}": f"`task` to “{its.answer.capitalize()}”" for task, its in TASKS.items()},
    "`prune` to none": "`prune` to “Grow to the limits”",
    "`prune` to cv": "`prune` to “Cross-validate”",
    "`unknown=majority`": "`unknown` set to “Goes with the larger side”",
    "List those that answer yes under `in`": "Choose “one of”, and list those that answer yes",
    "Give `at_most`, `below`, `above` or `at_least`": "Choose “at most”, “below”, “over” or “at least”",
    "Leave `sheet` out": "Empty `sheet`",
    "One is made by `model.save`, or by the export `model`": "Each model's report has one, under Downloads",
    "Option `": "`",
}

# A JSON parser's own account of a fault helps a programmer, and nobody else.
_PARSERS_WORDS = re.compile(r" Invalid JSON: .*|(JSON is not valid at row \d+): [^.]*")
_QUOTED = re.compile(r"`([^`\n]+)`")
_FIELD = re.compile(r"([a-z_]+)(?:=(\w+))?")


def in_page_words(message: str) -> Markup:
    for phrase, ours in _PHRASES.items():
        message = message.replace(phrase, ours)
    pieces = _QUOTED.split(_PARSERS_WORDS.sub(r"\1", message))
    return Markup().join(_named(piece) if at % 2 else escape(piece) for at, piece in enumerate(pieces))


def _named(quoted: str) -> Markup:
    """The script marks the field that `data-field` names. What is no field is a command."""
    if not (match := _FIELD.fullmatch(quoted)):
        return Markup("<code>{}</code>").format(quoted)
    name, value = match.groups()
    label = LABELS.get(name) or _OTHER_LABELS.get(name) or name.replace("_", " ").capitalize()
    return Markup('<span data-field="{}">“{}”</span>{}').format(name, label, f" set to {value}" if value else "")
