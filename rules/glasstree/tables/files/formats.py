"""Tell a file's format from its first bytes, whatever it is called. Each library is imported only when needed."""

import re
from typing import IO

from glasstree.errors import InputError
from glasstree.tables.files.decoding import NUL, decoded, encoding_of, not_text, read_lines
from glasstree.tables.files.delimited import read_csv
from glasstree.tables.files.json_rows import is_json, read_json
from glasstree.tables.files.rectangle import RawTable, Request
from glasstree.tables.files.sources import first_bytes

_OPENING = 4096
_FORMATS = {
    "zipped workbook": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR[1E][\x00-\x08\x15-\x1f]",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*",
}
_REFUSED = {
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3": "a SQLite database",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
    rb"RD[XA]\d\n|X\n\x00\x00": "an R data file",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!|\x1f\x8b": "packed in another way than once with gzip or zip",
}
_REFUSED_TEXT = {
    r"\s*<(?:\?xml|!doctype|html|table)": "a web page or XML",
    r"(?:\s*+%[^\n]*+)*+\s*@relation\s": "in Weka's ARFF format",
}


def format_of(file: IO[bytes]) -> str:
    start = first_bytes(file, _OPENING)
    return next((name for name, signature in _FORMATS.items() if re.match(signature, start)), "text")


def raw_table(file: IO[bytes], request: Request) -> RawTable:
    kind = format_of(file)
    if kind in ("zipped workbook", "xls"):
        from glasstree.tables.files.workbooks import read_workbook

        return read_workbook(file, request, is_xls=kind == "xls")
    if request.sheet:
        raise InputError("`sheet` is set, but the file is not a workbook. Leave `sheet` out.")
    encoding, start = _text_at_start(file) if kind == "text" else ("", "")
    if kind == "text" and not is_json(start):
        return read_csv(file, encoding, request)
    if request.names:
        raise InputError("`names` is set, but a file of this format names its own columns. Leave `names` out.")
    if kind == "text":
        return read_json(file, encoding, request)
    if kind == "parquet":
        from glasstree.tables.files.parquet import read_parquet

        return read_parquet(file, request.limits)
    from glasstree.tables.files.labelled import read_labelled

    return read_labelled(file, kind, request.limits)


def _text_at_start(file: IO[bytes]) -> tuple[str, str]:
    """The encoding, and the first lines."""
    start = first_bytes(file, _OPENING)
    for signature, what in _REFUSED.items():
        if re.match(signature, start):
            raise _refusal(what)
    with decoded(file, encoding := encoding_of(file)) as text:
        lines = read_lines(text, 16 * _OPENING, longest=0)
    with_nul = [NUL in line for line in lines.split("\n")]
    if (with_nul[0] and not is_json(lines)) or 2 * sum(with_nul) > len(with_nul):
        raise not_text()
    for pattern, what in _REFUSED_TEXT.items():
        if re.match(pattern, lines, re.IGNORECASE):
            raise _refusal(what)
    return encoding, lines


def _refusal(what: str) -> InputError:
    return InputError(f"The file is {what}, which cannot be read. Save the table as CSV or xlsx.")
