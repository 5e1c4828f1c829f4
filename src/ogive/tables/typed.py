"""Columns that come with one of Arrow's own types, from Parquet or a regular CSV file."""

from dataclasses import dataclass, field
from datetime import timedelta

import pandas as pd
import pyarrow as pa

from ogive.tables.schema import Kind
from ogive.tables.zones import zone_named


@dataclass(frozen=True)
class Typed:
    columns: list[pa.ChunkedArray | pa.Array]  # numbers and times in chunks, text in one piece
    labels: frozenset[int] = frozenset()  # those that the file declares to be categories
    orders: dict[int, tuple[str, ...]] = field(default_factory=dict)  # the levels of the ordered ones


def kind_of(type: pa.DataType) -> Kind | None:
    """None for text."""
    if pa.types.is_floating(type) or pa.types.is_integer(type):
        return "number"
    if pa.types.is_timestamp(type):
        return "date"
    return "duration" if pa.types.is_duration(type) else None


def in_pandas(times: pa.ChunkedArray) -> pd.Series:
    """Dates or durations."""
    if not getattr(times.type, "tz", None):
        return times.to_pandas()
    ticks = pa.chunked_array([chunk.view(pa.int64()) for chunk in times.chunks], pa.int64())
    zoned = pd.DatetimeTZDtype(times.type.unit, zone_named(times.type.tz))
    return pd.Series(pd.DatetimeIndex(ticks.fill_null(pd.NaT.value).to_numpy(), dtype=zoned, copy=True), copy=False)


def as_text(column: pa.ChunkedArray) -> pa.Array:
    """For labels and messages."""
    if kind_of(column.type) == "duration":
        spans = column.to_pandas()
        return pa.array(["" if pd.isna(span) else clock_text(span) for span in spans], pa.string())
    if kind_of(column.type) == "date":
        column = pa.chunked_array([pa.array(in_pandas(column).astype("string"), pa.string())])
    return column.cast(pa.string()).fill_null("").combine_chunks()


def clock_text(span: timedelta) -> str:
    minutes, microseconds = divmod(abs(span) // timedelta(microseconds=1), 60_000_000)
    return f"{'-' if span < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
