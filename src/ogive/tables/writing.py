"""Writing tables so that a spreadsheet opens text as text and numbers as numbers."""

import datetime
import gzip
import io
import os
import sys
from collections.abc import Iterator
from itertools import islice
from numbers import Number
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.data.frames import without_arrow
from ogive.errors import OgiveError
from ogive.files import replacing, require_ending
from ogive.tables.cells import matches
from ogive.tables.table import Table
from ogive.tables.text import records
from ogive.zones import offset_name

_MOST_SHEET_ROWS = 1_048_575
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".csv.gz", ".tsv.gz", ".txt.gz", ".xlsx", ".parquet")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """Writes CSV to standard output, or a whole file of the kind that its name ends in."""
    name = "-" if path is None else os.fspath(path)
    if name == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_csv(frame, ","))
        sys.stdout.buffer.flush()
        return
    check_table_name(name)
    ending = name.lower()
    with replacing(name) as file:
        if ending.endswith(".xlsx"):
            file.write(_workbook(frame))
        elif ending.endswith(".parquet"):
            _write_parquet(frame, file)
        else:
            blocks = _csv(frame, "\t" if ending.endswith((".tsv", ".tsv.gz")) else ",")
            file.writelines(map(gzip.compress, blocks) if ending.endswith(".gz") else blocks)


def check_table_name(name: str | None) -> None:
    if name is not None:
        require_ending(name, TABLE_ENDINGS, "a table")


def append_rows(table: Table, rows: pd.DataFrame) -> None:
    """Adds rows below the last one of a text file, in its own dialect. Every other character is kept."""
    if table.dialect is None or table.path == "-" or table.path.lower().endswith(".gz"):
        raise OgiveError(f"rows can be added only to a plain text file; save {table.title} as CSV")
    dialect, layout = table.dialect, table.layout
    given = {layout.columns[table.find(name)]: rows[name] for name in rows}
    last = layout.rows[-1] if len(table) else layout.header or 0
    width = max(table.grid.widths[last], max(layout.columns.values()) + 1)
    empty = pd.Series(None, index=rows.index, dtype=float)
    frame = pd.DataFrame({index: given.get(index, empty) for index in range(width)})
    decimal = table.decimal or ("," if dialect.delimiter == ";" else ".")
    added = _lines(frame, dialect.delimiter or ",", decimal, missing="NA" if dialect.delimiter == " " else "")

    rest = io.StringIO(table.grid.text, newline="")
    for _ in islice(records(rest, dialect.delimiter), last + 1):
        pass
    before, after = table.grid.text[: rest.tell()], rest.read()
    if not before.endswith(("\n", "\r")):
        before += dialect.newline
    try:
        data = (before + "".join(line + dialect.newline for line in added) + after).encode(dialect.encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise OgiveError(
            f"{table.title} is in {dialect.encoding}, which lacks {character!r}; save it as UTF-8"
        ) from None
    with replacing(os.path.expanduser(table.path)) as file:
        file.write(data)


def _csv(frame: pd.DataFrame, delimiter: str) -> Iterator[bytes]:
    header = _quoted(_guarded(pa.array([str(name) for name in frame.columns], pa.string())), delimiter)
    yield (delimiter.join(header.to_pylist()) + "\n").encode()
    frame = frame.apply(_without_midnight) if len(frame) else frame
    for start in range(0, len(frame), 100_000):
        yield ("\n".join(_lines(frame.iloc[start : start + 100_000], delimiter)) + "\n").encode()


def _without_midnight(values: pd.Series) -> pd.Series:
    """Times in the coarsest unit that loses nothing, so that days are written as days."""
    if values.dtype.kind != "M":
        return values
    values = without_arrow(values)
    known = values.dropna()
    if values.dt.tz is None and (known == known.dt.normalize()).all():
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values).cast(pa.date32())), index=values.index)
    return values.dt.as_unit("s") if (known == known.dt.as_unit("s")).all() else values


def _lines(frame: pd.DataFrame, delimiter: str, decimal: str = ".", missing: str = "") -> list[str]:
    columns = []
    for _, values in frame.items():
        if values.dtype.kind in "iufM":
            cells = _as_text(values)
            if decimal != "." and values.dtype.kind == "f":
                cells = pc.replace_substring(cells, ".", decimal)
            if delimiter in (decimal, " "):
                cells = _quoted(cells, delimiter)
        else:
            cells = _quoted(_guarded(pa.array(values.astype("string"), pa.string())), delimiter)
        columns.append(cells.fill_null(missing))
    return pc.binary_join_element_wise(*columns, delimiter).to_pylist()


def _as_text(values: pd.Series) -> pa.Array:
    """Numbers or dates. Arrow never sees a zone, since on Windows it may have no database of them."""
    if not isinstance(values.dtype, pd.DatetimeTZDtype):
        return pa.array(values, from_pandas=True).cast(pa.string())
    clock = values.dt.tz_localize(None)
    codes, offsets = (clock - values.dt.tz_convert(None)).factorize()
    names = pa.array([offset_name(offset) if offset else "Z" for offset in offsets], pa.string())
    return pc.binary_join_element_wise(_as_text(clock), names.take(pa.array(codes, mask=codes < 0)), "")


def _guarded(cells: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    runs = matches(cells, r"(?s)\s*[-=+@].*|[\t\r].*") & ~matches(cells, r"[-+](?:\d+\.?\d*(?:e[-+]?\d+)?)?")
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    # A spreadsheet may split at semicolons or tabs too, and so start a cell in the middle of ours.
    needed = pc.or_(pc.match_substring_regex(cells, '["\r\n\t;]'), pc.match_substring(cells, delimiter))
    return pc.if_else(
        needed, pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', ""), cells
    )


def _write_parquet(frame: pd.DataFrame, file: BinaryIO) -> None:
    """Not through pandas, which opens the file again by its name and then deletes it if writing fails."""
    from pyarrow import parquet

    parquet.write_table(pa.Table.from_pandas(frame, preserve_index=False), file)


def _workbook(frame: pd.DataFrame) -> bytes:
    """Made in memory, so that no temporary file can fail or be left behind."""
    import xlsxwriter

    if len(frame) > _MOST_SHEET_ROWS:
        raise OgiveError(f"a sheet holds {_MOST_SHEET_ROWS:,} rows, not {len(frame):,}; write CSV or Parquet")
    contents = io.BytesIO()
    settings = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "nan_inf_to_errors": True, "in_memory": True}
    with xlsxwriter.Workbook(contents, settings) as book:
        sheet, elapsed = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        for column, (name, values) in enumerate(frame.items()):
            sheet.write_string(0, column, str(name))
            if values.dtype.kind == "M":
                sheet.set_column(column, column, 19)
                values = _sheet_times(without_arrow(values))
            for row, (value, known) in enumerate(zip(values.tolist(), values.notna(), strict=True), 1):
                if not known:
                    continue
                if isinstance(value, datetime.timedelta):
                    sheet.write_number(row, column, value / datetime.timedelta(days=1), elapsed)
                elif isinstance(value, Number | datetime.date):
                    sheet.write(row, column, value)
                else:
                    sheet.write_string(row, column, str(value))
    return contents.getvalue()


def _sheet_times(values: pd.Series) -> pd.Series:
    """A sheet has the local clock and no zone. Times that it cannot hold are written as text."""
    clock = values.dt.tz_localize(None)
    again = clock.dt.tz_localize(values.dt.tz, ambiguous="NaT")
    in_repeated_hour = (again.isna() & values.notna()).any()
    return values.astype("string") if in_repeated_hour or values.min().year <= 1900 else clock
