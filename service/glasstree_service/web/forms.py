"""From a form to typed values."""

import hashlib
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from io import BufferedIOBase
from typing import IO, Any, cast

from flask import request
from pydantic import ValidationError
from werkzeug.datastructures import MultiDict

from glasstree.errors import InputError
from glasstree_service.api.parsing import Parsed

DAMAGED = "This form is damaged. Load the page again."

# By the start of pydantic's name for the fault.
_NEEDS = {
    "missing": "needs to be filled in",
    "int_": "needs a whole number",
    "float_": "needs a number, such as 0.1 or 10%",
    "finite_": "needs a number, such as 0.1 or 10%",
    "date": "needs a date",
    "greater_than_equal": "must be at least {ge:,}",
    "greater_than": "must be over {gt:,}",
    "less_than_equal": "must be at most {le:,}",
    "less_than": "must be under {lt:,}",
    "string_too_long": "takes at most {max_length:,} characters",
}


def filled(shape: type[Parsed], fields: "MultiDict[str, str] | None" = None) -> Parsed:
    """Those of the form's fields that `shape` has. An empty one was not given."""
    given = request.form if fields is None else fields
    return checked(shape, {name: given[name] for name in shape.model_fields if given.get(name)})


def checked(shape: type[Parsed], given: Mapping[str, Any]) -> Parsed:
    """Numbers may be written as people write them, and a fault is put in plain words."""
    decimals = {name for name, field in shape.model_fields.items() if field.annotation in (float, float | None)}
    try:
        return shape.model_validate({name: _number(it) if name in decimals else it for name, it in given.items()})
    except ValidationError as error:
        raise InputError(" ".join(dict.fromkeys(map(_complaint, error.errors())))) from None


def _number(text: str) -> str:
    """From "10%" or "0,1". Anything else is left for pydantic to judge."""
    with suppress(ArithmeticError):
        number = Decimal(text.strip().removesuffix("%").replace(",", "."))
        # 1,000 is more likely a thousand than one.
        if text.partition(",")[0].strip() in ("0", "") or not re.search(r",\d{3}$", text):
            return str(number / 100 if "%" in text else number)
    return text


def _complaint(error: Mapping[str, Any]) -> str:
    if not error["loc"]:
        return str(error["msg"]).removeprefix("Value error, ")
    need = next((words for start, words in _NEEDS.items() if error["type"].startswith(start)), "cannot take this value")
    bounds = error.get("ctx", {})
    advice = " Write a share as 0.1 or 10%." if 1 in (bounds.get("le"), bounds.get("lt")) else ""
    return f"`{error['loc'][0]}` {need.format(**bounds).removesuffix('.0')}.{advice}"


def paragraph(name: str) -> str:
    """Browsers send every line break as CR LF."""
    return request.form.get(name, "").replace("\r\n", "\n")


def separated(text: str, mark: str) -> list[str]:
    return [item.strip() for item in text.split(mark) if item.strip()]


def sha256_of(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()
    file.seek(0)
    return digest


def chosen_file() -> IO[bytes]:
    if not (file := request.files.get("file")):
        raise InputError("Choose a file first.")
    return file.stream


def token_of(column: str) -> str:
    """A column's name as a field or an id holds it. Browsers rewrite quotation marks and line breaks in forms."""
    return urlsafe_b64encode(column.encode()).decode().rstrip("=")


def column_of(token: str) -> str:
    try:
        return urlsafe_b64decode(token + "==").decode()
    except ValueError:
        raise InputError(DAMAGED) from None


def by_column(prefix: str) -> dict[str, str]:
    """The fields called `prefix.TOKEN` that are filled in."""
    fields = ((*name.partition("."), text.strip()) for name, text in request.form.items())
    return {column_of(token): text for start, _, token, text in fields if start == prefix and text}
