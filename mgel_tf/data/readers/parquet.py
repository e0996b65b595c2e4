"""Parquet files."""

from collections.abc import Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from mgel_tf.data.readers import limits
from mgel_tf.data.readers.columns import find_text_column, unique_names
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError

_BATCH_ROWS = 16  # a value that is stored once may fill every row, so sizes on disk promise nothing


def read_parquet(name: str, stream: IO[bytes], options: ReadOptions) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except OSError as error:
        if "too deeply nested" in str(error):  # newer Arrow has the same limit, and other advice
            raise InputError(f"{name}: {limits.TOO_DEEP}") from error
        raise
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        if cause := _limit_passed(group):
            raise InputError(f"{name}: {cause}")
    columns, repeated = unique_names(file.schema_arrow.names)
    fields = [f.with_name(column) for f, column in zip(file.schema_arrow, columns, strict=True)]
    schema = pa.schema(map(_readable, fields))
    text_column = find_text_column(list(_paths(fields)), options.text_column, name)
    batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
    if schema != file.schema_arrow:
        batches = (batch.rename_columns(columns).cast(schema) for batch in batches)
    records = (cells for batch in batches for cells in batch.to_pylist())
    rows = (Row(f"row {number}", cells) for number, cells in enumerate(records, 1))
    return Table(name, rows, text_column, columns, repeated=repeated)


def _limit_passed(group: pyarrow.parquet.RowGroupMetaData) -> str:
    """Arrow unpacks whole pages, so a group of rows is judged by the file's footer, on average."""
    for column in map(group.column, range(group.num_columns)):
        size, rows = column.total_uncompressed_size, max(group.num_rows, 1)
        if size > limits.MAX_ROW_CHARACTERS * rows:
            return limits.TOO_LONG
        if size > max(
            limits.MAX_ROW_CHARACTERS, limits.MAX_EXPANSION * column.total_compressed_size
        ):
            return limits.TOO_PACKED
        if column.num_values > limits.MAX_ROW_VALUES * rows:
            return limits.TOO_MANY_VALUES
        if column.path_in_schema.count(".") >= limits.MAX_DEPTH:
            return limits.TOO_DEEP
    return ""


def _readable(field: pa.Field) -> pa.Field:
    """Python's times have no nanoseconds, so such a time is read as text."""
    kind = field.type
    if getattr(kind, "unit", None) == "ns":
        return field.with_type(pa.int64() if pa.types.is_duration(kind) else pa.string())
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_readable, kind)))
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(_readable(kind.key_field), _readable(kind.item_field)))
    if hasattr(kind, "value_field") and (item := _readable(kind.value_field)) != kind.value_field:
        return field.with_type(pa.large_list(item))
    return field


def _paths(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _paths(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name
