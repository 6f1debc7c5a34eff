"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from glasstree.limits import Limits
from glasstree.tables.files.rectangle import Piece, RawTable, damage_reported
from glasstree.tables.floats import as_printed
from glasstree.tables.names import column_names, listed
from glasstree.tables.origin import Declared, Origin

_DAMAGED = "The Parquet file is damaged, cut short or encrypted. Export it again."
_PIECE_ROWS = 65_536
_DIGITS_IN_A_FLOAT = 15
_PANDAS_INDEX = "__index_level_"
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4, "INT96": 12}
# With a gap, NumPy would hold these as floats, and long record numbers would lose digits.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}


def read_parquet(file: IO[bytes], limits: Limits) -> RawTable:
    with damage_reported(_DAMAGED):
        parquet = pq.ParquetFile(file)
        metadata, fields = parquet.metadata, parquet.schema_arrow
        limits.check(rows=metadata.num_rows, columns=len(fields))
        column_names(fields.names)
        chunks = [
            group.column(at)
            for group in map(metadata.row_group, range(metadata.num_row_groups))
            for at in range(metadata.num_columns)
        ]
        limits.check_bytes(sum(chunk.total_uncompressed_size for chunk in chunks))
        stored = [parquet.schema.column(at) for at in range(metadata.num_columns)]
        row_bytes = sum(max(column.length, _VALUE_BYTES.get(column.physical_type, 8)) for column in stored)
        limits.check_bytes(metadata.num_rows * row_bytes)
        nested = [field.name for field in fields if pa.types.is_nested(field.type)]
        wanted = [name for name in fields.names if name not in nested and not name.startswith(_PANDAS_INDEX)]
        declared = _orders(parquet, [name for name in wanted if getattr(fields.field(name).type, "ordered", False)])
    remark = f"Columns of lists or structures were not read: {listed(nested)}." if nested else None
    return RawTable(lambda: _pieces(file, wanted, chunks, limits), Origin(1, remark=remark, declared=declared))


def _orders(parquet: pq.ParquetFile, ordered: list[str]) -> dict[str, Declared]:
    first = next(parquet.iter_batches(1, columns=ordered), None) if ordered else None
    columns = zip(column_names(ordered), first.columns, strict=True) if first else ()
    return {name: Declared(ordered=tuple(column.dictionary.cast(pa.string()).to_pylist())) for name, column in columns}


def _pieces(file: IO[bytes], wanted: list[str], chunks: list[Any], limits: Limits) -> Iterator[Piece]:
    # Text that is stored once and used in many rows is measured before it is spelled out.
    text = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    by_prefix = [chunk for chunk in text if any(encoding.startswith("DELTA") for encoding in chunk.encodings)]
    as_dictionary = {chunk.path_in_schema for chunk in text} - {chunk.path_in_schema for chunk in by_prefix}
    longest = max((chunk.total_uncompressed_size for chunk in by_prefix), default=1)
    rows = min(_PIECE_ROWS, max(limits.max_bytes // max(longest, 1), 64))
    names, done, size = column_names(wanted), 0, 0
    with damage_reported(_DAMAGED):
        parquet = pq.ParquetFile(file, read_dictionary=sorted(as_dictionary.intersection(wanted)), pre_buffer=False)
        for batch in parquet.iter_batches(rows, columns=wanted, use_threads=False):
            size += sum(map(_unpacked_bytes, batch.columns))
            limits.check_bytes(size)
            table = pa.table(list(map(_plain, batch.columns)), names)
            table.validate(full=True)
            piece = table.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False, use_threads=False)
            piece.index = pd.RangeIndex(done, done + len(piece))
            done += len(piece)
            yield Piece(piece)
    if not done:
        yield Piece(pd.DataFrame(columns=names, dtype=float))


def _unpacked_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.get_total_buffer_size())
    lengths = pc.binary_length(_plain(column.dictionary).cast(pa.large_string())).take(column.indices)
    return int(pc.sum(lengths).as_py() or 0)


def _plain(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.dictionary).take(column.indices)
    if pa.types.is_decimal(kind) and kind.scale == 0 and kind.precision > _DIGITS_IN_A_FLOAT:
        return column.cast(pa.large_string())
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())  # by way of text, which gives the nearest float
    if pa.types.is_floating(kind):
        return pa.array(as_printed(column.to_numpy(zero_copy_only=False)))
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":
            return pa.array(column.to_pandas().dt.to_timestamp())
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string())
    if pa.types.is_time(kind):
        return column.cast(pa.time64("us"), safe=False)  # Python's times have no nanoseconds
    if pa.types.is_primitive(kind) and not pa.types.is_null(kind):
        return column
    if pa.types.is_fixed_size_binary(kind) or "binary" in str(kind):
        return pa.array([cell and _text_or_digits(cell) for cell in column.to_pylist()], pa.large_string())
    return column.cast(pa.large_string())


def _text_or_digits(cell: bytes) -> str:
    """Some programs store text as bytes. Other bytes, such as a hash, are spelt in hexadecimal."""
    text = cell.decode(errors="replace")
    return cell.hex() if "\ufffd" in text or "\0" in text else text
