"""The model file: all that training produced, as versioned JSON. Reading one runs no code and trusts nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, to_json

from glasstree.errors import InputError, LimitError
from glasstree.exporting.model_file.checks import check_account, check_schema, check_tree, require
from glasstree.exporting.model_file.node_records import node_records, tree_of
from glasstree.exporting.model_file.structure import FORMAT, VERSION, FileRecord, NodeRecord
from glasstree.limits import UNLIMITED, Limits
from glasstree.options import Options
from glasstree.tables import unmarked
from glasstree.training.fitted import Fitted
from glasstree.tree.candidates import Contest

__all__ = ["VERSION", "dumps", "loads", "reopen"]

_LONGEST_PLACE = 120
_MOST_FAULTS = 1000
_NO_MODEL_FILE = "This is not a glasstree model file. One is made by `model.save`, or by the export `model`."
# No JSON string holds a bare line break, so this can only be where the last part opens.
_CONTESTS_OPEN = b'\n  "contests": [\n'


def dumps(model: Fitted) -> str:
    """Each node and each contest has a line to itself, so that files can be read, searched and compared."""
    tree = model.tree
    if tree.is_external:
        raise InputError("The external view of a model has no model file. Save the model itself.")
    parts = {
        "format": _indented(FORMAT),
        "version": _indented(VERSION),
        "name": _indented(tree.name),
        "fingerprint": _indented(tree.fingerprint),
        "options": _indented(_options_json(model.options)),
        "schema": _indented(tree.schema),
        "voting": _indented(tree.voting),
        "takes_unknown": _indented(tree.takes_unknown),
        "usual": _indented(tree.usual),
        "is_test_attached": _indented(tree.is_test_attached),
        "is_edited": _indented(tree.is_edited),
        "is_test_seen": _indented(tree.is_test_seen),
        "folds": _indented(tree.folds),
        "curves": to_json(tree.curves),
        "effective_rows": to_json([rows and rows.effective for rows in (tree.train, tree.test)]),
        "nodes": _lines([_adapter(NodeRecord).dump_json(node, exclude_none=True) for node in node_records(tree)]),
        "source": to_json(model.source),
        "table": _indented(model.table),
        "warnings": _indented(model.warnings),
        "report": _indented(model.report),
        "revisions": _indented(model.revisions),
        "contests": _lines([_adapter(Contest).dump_json(contest) for contest in model.contests]),
    }
    return "{\n" + ",\n".join(f'  "{name}": {part.decode()}' for name, part in parts.items()) + "\n}\n"


def loads(text: str | bytes, limits: Limits = UNLIMITED) -> Fitted:
    """The model in a file's text. A file that is malformed or at odds with itself raises InputError."""
    if len(text) > limits.max_bytes:
        raise LimitError(f"The model file is larger than {limits.max_bytes:,} bytes, which is the limit.")
    try:
        record: FileRecord = _validator().validate_json(unmarked(text))  # type: ignore[type-var]
    except ValidationError as error:
        raise _refusal(error) from None
    check_schema(record.schema, record.voting, limits)
    tree = tree_of(record, limits)
    check_tree(tree, record.nodes, record.fingerprint)
    model = Fitted(
        tree=tree,
        options=_options_of(record.options),
        table=record.table,
        warnings=record.warnings,
        report=record.report,
        contests=record.contests,
        source=record.source,
        revisions=record.revisions,
    )
    check_account(model)
    return replace(model, report=model.report.against_best_guess(tree.focus)) if record.version == 1 else model


def reopen(content: bytes) -> Fitted:
    """`loads`, for what `dumps` wrote and nobody has changed since. Each contest is read only when it is asked for.

    Contests are nine tenths of a large model's file, and a prediction needs none of them.
    """
    start = content.rfind(_CONTESTS_OPEN)
    if start < 0:
        return loads(content)
    lines = content[start + len(_CONTESTS_OPEN) :].splitlines()[:-2]
    return replace(loads(content[:start] + _CONTESTS_OPEN + b"]}"), contests=_UnreadContests(lines))


class _UnreadContests(Sequence[Contest]):
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, node: Any) -> Any:
        if isinstance(node, slice):
            return tuple(_UnreadContests(self._lines[node]))
        return _adapter(Contest).validate_json(self._lines[node].removesuffix(b","))


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _validator() -> SchemaValidator:
    """It stops at a list's first fault. Keeping each of a million would take gigabytes."""

    def failing_fast(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(failing_fast, part))
        if not isinstance(part, dict):
            return part
        is_collection = part.get("type") in ("list", "tuple", "dict")
        return {name: failing_fast(value) for name, value in part.items()} | (
            {"fail_fast": True} if is_collection else {}
        )

    return SchemaValidator(failing_fast(_adapter(FileRecord).core_schema))


def _indented(part: object) -> bytes:
    return to_json(part, indent=2).replace(b"\n", b"\n  ")


def _lines(items: list[bytes]) -> bytes:
    return b"[\n    " + b",\n    ".join(items) + b"\n  ]" if items else b"[]"


def _options_json(options: Options) -> dict[str, Any]:
    given = options.model_dump()
    if isinstance(options.class_weight, dict):
        # As keys of a JSON object, classes that are numbers or booleans would come back as text.
        given["class_weight"] = list(options.class_weight.items())
    return given


def _options_of(given: dict[str, Any]) -> Options:
    require(len(given) <= _MOST_FAULTS, "it has more options than there are")
    if isinstance(pairs := given.get("class_weight"), list):
        paired = all(
            isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str | int | float) for pair in pairs
        )
        require(paired, "`class_weight` is not pairs of a class and a weight")
        given["class_weight"] = dict(pairs)
    try:
        return Options.parse({"safeguards": False} | given)  # 0.1.0 had none, and its models must replay
    except InputError as error:
        raise InputError(f"The model file's options are malformed. {error}") from None


def _refusal(invalid: ValidationError) -> InputError:
    if invalid.error_count() > _MOST_FAULTS:
        return InputError(_NO_MODEL_FILE)
    errors = invalid.errors(include_url=False)
    first = errors[0]
    if first["type"] in ("json_invalid", "string_unicode"):
        if "recursion limit" in first["msg"]:
            return LimitError("The model file is nested too deeply to be one.")
        return InputError(f"The model file is not whole, valid JSON in UTF-8. {first['msg']}.")
    by_place = {error["loc"]: error for error in errors if len(error["loc"]) <= 1}
    if () in by_place or ("format",) in by_place:
        return InputError(_NO_MODEL_FILE)
    if ("version",) in by_place and type(version := by_place["version",]["input"]) is int and version > VERSION:
        return InputError(
            f"The model file has version {version}, and this glasstree reads up to {VERSION}. Upgrade glasstree."
        )
    # Of the types that a part may have, the one that it most resembles fails furthest in, and in fewest fields.
    faults_in = Counter(error["loc"][:-1] for error in errors)
    fault = max(errors, key=lambda error: (len(error["loc"]), -faults_in[error["loc"][:-1]]))
    place = ".".join(map(str, fault["loc"]))[:_LONGEST_PLACE]
    complaint = "no such field is known" if fault["type"] == "unexpected_keyword_argument" else fault["msg"]
    return InputError(f"The model file is malformed at `{place}`: {complaint[0].lower()}{complaint[1:]}.")
