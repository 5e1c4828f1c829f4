"""A shortcut for large, regular CSV files: both ends show the layout, and Arrow parses values straight from bytes.

Anything irregular in between makes Arrow refuse, and the file is then read cell by cell like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ogive.errors import OgiveError
from ogive.tables import numbers
from ogive.tables.cells import NO_VALUE, among, mask, matches, present
from ogive.tables.grid import Bytes, Dialect, check_shape
from ogive.tables.layout import Layout, find_layout
from ogive.tables.options import ReadOptions
from ogive.tables.schema import Schema
from ogive.tables.text import read_text
from ogive.tables.totals import LABEL_COLUMNS, STATISTIC, labelled
from ogive.tables.typed import Typed
from ogive.tables.zones import shared_offset

LEAST_BYTES = 2**20
_HEAD, _TAIL = 2**14, 2**11
_LOCAL_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"


@dataclass(frozen=True)
class Regular:
    dialect: Dialect
    layout: Layout
    typed: Typed
    decimal: str | None


def read_regular(
    data: Bytes, options: ReadOptions, wanted: Sequence[str], fitted: Schema | None = None
) -> Regular | None:
    if len(data) < LEAST_BYTES or options.sheet is not None:
        return None
    try:
        return _read(data, options, wanted, fitted)
    except (OgiveError, pa.ArrowInvalid):
        return None


def _read(data: Bytes, options: ReadOptions, wanted: Sequence[str], fitted: Schema | None = None) -> Regular | None:
    tail = data[-_TAIL:].rstrip(b"\r\n")
    ends = read_text(data[: data.rfind(b"\n", 0, _HEAD) + 1] + tail.partition(b"\n")[2], options, fitted)
    layout = find_layout(ends, options, wanted, fitted)
    dialect, rows = ends.dialect, layout.rows
    if dialect is None or not dialect.encoding.startswith("utf-8") or dialect.delimiter in ("", " "):
        return None
    if len(rows) < 10 or len(rows) != len(ends.widths) - rows[0] or b"\n" not in tail:
        return None
    width = ends.widths[rows[0]]
    if sorted(layout.columns.values()) != list(range(width)):
        return None
    if matches(ends.columns[0][-1:], f"|{STATISTIC}").any():  # perhaps a total, which the ends alone cannot show
        return None

    seen = [column[rows[0] :] for column in ends.columns[:width]]
    decimal = options.decimal or numbers.decimal_mark(present(pa.concat_arrays(seen), []))
    types = {str(index): _type(cells, decimal, dialect.delimiter) for index, cells in enumerate(seen)}
    quotes = data.find(b'"') >= 0
    check_shape(len(data) // _HEAD * len(rows), width)  # an estimate, so as not to start on a hopeless file
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[: len(data) - _TAIL + len(tail)]),
        pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=rows[0], block_size=2**22),
        pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, newlines_in_values=quotes, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=NO_VALUE, decimal_point=decimal or "."),
    )
    check_shape(len(table), width)
    if not _all_data(table, quotes):
        return None
    columns = [column.combine_chunks() if column.type == pa.string() else column for column in table.columns]
    if any(column.type == pa.string() and labelled(column).any() for column in columns[:LABEL_COLUMNS]):
        return None
    zoned = [index for index, column in enumerate(columns) if getattr(column.type, "tz", None)]
    for index in zoned:
        if (offset := shared_offset(seen[index].filter(~among(seen[index], NO_VALUE)))) == "UTC":
            continue
        if len(zoned) > 1:  # their offsets cannot be counted apart
            return None
        written = sum(map(data[:].count, {offset.encode(), offset.replace(":", "").encode()}))
        if written >= len(table) - columns[index].null_count:
            chunks = [chunk.view(pa.timestamp("us", offset)) for chunk in columns[index].chunks]
            columns[index] = pa.chunked_array(chunks)
    return Regular(dialect, replace(layout, rows=np.arange(rows[0], rows[0] + len(table))), Typed(columns), decimal)


def _type(cells: pa.Array, decimal: str | None, delimiter: str) -> pa.DataType:
    cells = cells.filter(~among(cells, NO_VALUE))
    if len(cells) and (decimal or delimiter == ",") and numbers.plain(cells, decimal or ".") is not None:
        return pa.float64()
    for pattern, zone in ((_LOCAL_ISO, None), (rf"{_LOCAL_ISO}(?:Z|[-+]\d\d:?\d\d)", "UTC")):
        if len(cells) and matches(cells, pattern).all():
            return pa.timestamp("us", zone)
    return pa.string()


def _all_data(table: pa.Table, quotes: bool) -> bool:
    """Whether no row can be empty or a comment, and no quote ran past its line."""
    texts = [column for column in table.columns if column.type == pa.string()]
    values = [column for column in table.columns if column.type != pa.string()]
    if not values or (quotes and any(pc.any(pc.match_substring(text, "\n")).as_py() for text in texts)):
        return False
    if table[0].type == pa.string() and pc.any(pc.less(table[0], "-")).as_py():
        return False
    return not (
        all(column.null_count for column in values) and np.all([mask(one.is_null()) for one in values], 0).any()
    )
