"""How large a table is, told without reading it. Packing hides that: Parquet can hold a million rows in 5 kB."""

import gzip
import io
import os
import zlib
from typing import IO
from zipfile import BadZipFile, ZipFile

from glasstree.tables.files.formats import format_of
from glasstree.tables.files.sources import first_bytes

_SAMPLE_BYTES = 2 << 20
_TEXT_BYTES_IN_A_CELL = 5
_FEWEST_BYTES_IN_A_CELL = 2
_XML_BYTES_IN_A_CELL = 30
_PARQUET_BYTES_IN_A_CELL = 10
_SEPARATORS = b",;\t|\n"


def estimate_cells(file: IO[bytes]) -> int:
    """Long text counts as several cells. A gzip file is judged by its start, and a damaged file is empty."""
    try:
        if first_bytes(file, 2) != b"\x1f\x8b":
            return _cells(file)
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            sample = io.BytesIO(packed.read(_SAMPLE_BYTES))
        if len(sample.getbuffer()) < _SAMPLE_BYTES:
            return _cells(sample)
        packed_bytes = len(zlib.compress(sample.getbuffer()))
        return _text_cells(sample) * max(1, file.seek(0, os.SEEK_END) // packed_bytes)
    except (OSError, EOFError, ValueError, OverflowError, NotImplementedError, BadZipFile, zlib.error):
        return 0  # reading it will say what is wrong
    finally:
        file.seek(0)


def _cells(file: IO[bytes]) -> int:
    match format_of(file):
        case "zipped workbook":
            with ZipFile(file) as archive:
                size, names = sum(part.file_size for part in archive.infolist()), archive.namelist()
            # An archive of one table may hold anything.
            return size // _XML_BYTES_IN_A_CELL if "xl/workbook.xml" in names else size // _FEWEST_BYTES_IN_A_CELL
        case "parquet":
            return _parquet_cells(file)
        case "text":
            return _text_cells(file)
        case _:
            return file.seek(0, os.SEEK_END)  # SPSS and Stata can store a cell in one byte


def _parquet_cells(file: IO[bytes]) -> int:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(file)
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    return int(max(metadata.num_rows * metadata.num_columns, unpacked // _PARQUET_BYTES_IN_A_CELL))


def _text_cells(file: IO[bytes]) -> int:
    sample, size = first_bytes(file, _SAMPLE_BYTES), file.seek(0, os.SEEK_END)
    separators = sum(map(sample.count, _SEPARATORS)) * size // max(len(sample), 1)
    return max(separators, size // _TEXT_BYTES_IN_A_CELL)
