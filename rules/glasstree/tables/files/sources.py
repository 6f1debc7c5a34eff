"""Open a path, bytes or a stream as a file that can be read twice, unpacked and within the size limit."""

import gzip
import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeAlias
from zipfile import ZipFile

from glasstree.errors import InputError
from glasstree.limits import Limits
from glasstree.tables.files.rectangle import damage_reported
from glasstree.tables.names import listed

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_BLOCK_BYTES = 1 << 20
_MOST_BYTES_IN_MEMORY = 32 << 20


@contextmanager
def opened(source: Source, limits: Limits) -> Iterator[IO[bytes]]:
    """A stream that the caller gave is left open."""
    with ExitStack() as stack:
        file: IO[bytes]
        if isinstance(source, str | os.PathLike):
            file = stack.enter_context(Path(source).open("rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            file = io.BytesIO(source)
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "seekable"):
            raise InputError(f'Give a path, bytes or a file opened in binary mode ("rb"), not {type(source).__name__}.')
        else:
            file = source
        if not file.seekable():
            file = _spool(file.read, stack, limits, "The file has")
        limits.check_bytes(file.seek(0, os.SEEK_END), "The file has")
        if first_bytes(file, len(_GZIP)) == _GZIP:
            file = _gunzip(file, stack, limits)
        if first_bytes(file, 4) in _ZIP:
            file = _unzip(file, stack, limits)
        yield file


def first_bytes(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _gunzip(file: IO[bytes], stack: ExitStack, limits: Limits) -> IO[bytes]:
    file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
    stated_size = int.from_bytes(file.read(4), "little")
    file.seek(0)
    with damage_reported("The gzip file is damaged or cut short. Pack or copy it again."):
        packed = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
        if stated_size > limits.max_bytes:
            # A damaged file states any size, so the bytes are counted, but not kept.
            limits.check_bytes(packed.seek(limits.max_bytes + 1))
            packed.seek(0)
        return _spool(packed.read, stack, limits)


def _unzip(file: IO[bytes], stack: ExitStack, limits: Limits, *, is_inner: bool = False) -> IO[bytes]:
    """The one file in an archive. A workbook is an archive too, and stays as it is."""
    damaged = "The workbook or zip file is damaged, cut short or has a password. Save it again."
    with damage_reported(damaged), ZipFile(file) as archive:
        names = archive.namelist()
        if any(name.lower().endswith("workbook.xml") for name in names):
            return file
        if "mimetype" in names and archive.open("mimetype").read(len(_ODS)) == _ODS:
            return file
        # macOS adds hidden files of its own.
        files = [name for name in names if not name.endswith("/") and not Path(name).name.startswith(".")]
        if len(files) != 1 or is_inner:
            held = "another archive" if is_inner else listed(files) or "no file"
            raise InputError(f"The zip archive holds {held}. Give one table, or an xlsx, xls or ods workbook.")
        limits.check_bytes(archive.getinfo(files[0]).file_size)
        with archive.open(files[0]) as packed:
            table = _spool(packed.read, stack, limits)
    return _unzip(table, stack, limits, is_inner=True) if first_bytes(table, 4) in _ZIP else table


def _spool(
    read: Callable[[int], Any], stack: ExitStack, limits: Limits, what: str = "The file unpacks to"
) -> IO[bytes]:
    copy = stack.enter_context(SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY))  # noqa: SIM115
    while block := read(_BLOCK_BYTES):
        limits.check_bytes(copy.tell() + len(block), what)
        copy.write(block)
    return copy
