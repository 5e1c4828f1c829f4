"""Parquet files, whose columns keep their types."""

import json
import uuid
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.tables.cells import tidy
from ogive.tables.grid import Bytes, check_bytes, check_shape
from ogive.tables.layout import Layout
from ogive.tables.typed import Typed, as_text, kind_of


def is_parquet(data: Bytes) -> bool:
    return data[:5] == b"PAR1\x15"


def read_parquet(data: Bytes) -> tuple[pa.Table, list[str]]:
    """The table, and its columns of plain text, which are held as dictionaries."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    check_shape(about.num_rows, about.num_columns)
    check_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
    # Repeated text is stored once, so its full size shows only after reading it that way.
    texts = [field.name for field in file.schema_arrow if _has_any_length(field.type)]
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
    check_bytes(sum(_unpacked_bytes(chunk) for column in table.columns for chunk in column.chunks))
    return table, texts


def typed_columns(table: pa.Table, texts: Sequence[str]) -> tuple[Layout, Typed]:
    # Parquet itself has no categories of numbers, so pandas notes them.
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    categories = {one.get("field_name") for one in noted if one.get("pandas_type") == "categorical"}
    columns: list[pa.ChunkedArray | pa.Array] = []
    names, labels, orders, notes = [], set(), {}, []
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            notes.append(f"column {field.name!r} skipped, since it holds lists or records")
            continue
        if (pa.types.is_dictionary(field.type) and field.name not in texts) or field.name in categories:
            labels.add(len(columns))
        if pa.types.is_dictionary(field.type) and field.type.ordered:
            levels = (tidy(level) for chunk in column.chunks for level in _labels(chunk.dictionary).to_pylist())
            orders[len(columns)] = tuple(dict.fromkeys(levels))
        names.append(tidy(field.name))
        columns.append(_readable(field, column))
    return Layout.of_names(names, len(table), notes), Typed(columns, frozenset(labels), orders)


def _has_any_length(type: pa.DataType) -> bool:
    return type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _unpacked_bytes(chunk: pa.Array) -> int:
    if not (pa.types.is_dictionary(chunk.type) and _has_any_length(chunk.type.value_type)):
        return 0
    return pc.binary_length(chunk.dictionary).take(chunk.indices).sum().as_py() or 0


def _readable(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Numbers, dates and durations as they are, a period as its start, and all else as labels."""
    notes = field.metadata or {}
    extension = getattr(field.type, "extension_name", notes.get(b"ARROW:extension:name", b"").decode())
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if extension == "pandas.period":
        step = getattr(field.type, "freq", None) or json.loads(notes[b"ARROW:extension:metadata"])["freq"]
        periods = pd.PeriodIndex.from_ordinals(column.fill_null(pd.NaT.value).to_numpy(), freq=step)
        return pa.chunked_array([pa.array(periods.to_timestamp())])
    if pa.types.is_date(column.type):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_decimal(column.type):  # Arrow's direct cast is off in the last digit
        return column.cast(pa.string()).cast(pa.float64())
    if kind_of(column.type):
        return column
    coded = (chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode() for chunk in column.chunks)
    chunks = [_labels(chunk.dictionary, extension == "arrow.uuid").take(chunk.indices) for chunk in coded]
    return pa.chunked_array(chunks, pa.string()).fill_null("").combine_chunks()


def _labels(distinct: pa.Array, are_uuids: bool = False) -> pa.Array:
    if are_uuids:
        return pa.array([str(uuid.UUID(bytes=one)) for one in distinct.to_pylist()], pa.string())
    try:
        return as_text(pa.chunked_array([distinct]))
    except pa.ArrowInvalid:  # bytes that are no text
        return pa.array([f"0x{one.hex()}" for one in distinct.to_pylist()], pa.string())
