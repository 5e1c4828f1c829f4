"""From a path or standard input to a grid of cells, whatever the kind of file."""

import gzip
import io
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import IO

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ogive.errors import OgiveError, alternatives
from ogive.tables.cells import key
from ogive.tables.grid import Bytes, Grid, check_bytes, check_shape
from ogive.tables.options import ReadOptions
from ogive.tables.schema import Schema
from ogive.tables.text import read_text
from ogive.tables.typed import clock_text

MOST_SHEET_CELLS = 50_000_000
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_bytes(path: str) -> Bytes:
    """The contents of a file, or of standard input for "-", unpacked if they are gzip."""
    data: Bytes
    try:
        if path == "-":
            data = _read_all(sys.stdin.buffer)
        else:
            with open(os.path.expanduser(path), "rb") as file:
                check_bytes(size := os.fstat(file.fileno()).st_size)
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size > 2**23 else _read_all(file)
        return _read_all(gzip.GzipFile(fileobj=io.BytesIO(data))) if data[:2] == b"\x1f\x8b" else data
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _damaged(error) from None
    except OSError as error:
        raise OgiveError(f"{error.strerror or error}; check the path") from None


def read_grid(data: bytes, options: ReadOptions, wanted: Sequence[str], fitted: Schema | None) -> Grid:
    """`wanted` holds column names, which pick the sheet of a workbook."""
    with refusing_damage():
        if is_workbook(data):
            return _read_workbook(data, options.sheet, wanted)
        return read_text(data, options, fitted)


def is_workbook(data: Bytes) -> bool:
    return data[:8].startswith(_WORKBOOK)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zlib.error, zipfile.BadZipFile, CalamineError, pa.ArrowException) as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> OgiveError:
    return OgiveError(f"it is damaged, cut short or no table ({error}); unpack it or save it again")


def _read_all(file: IO[bytes] | gzip.GzipFile) -> bytes:
    data = io.BytesIO()
    while block := file.read(2**20):
        check_bytes(data.tell() + len(block))
        data.write(block)
    return data.getvalue()


def sheet_names(data: bytes) -> tuple[str, ...]:
    """Those of a workbook; none for any other file."""
    if not is_workbook(data):
        return ()
    with refusing_damage():
        return tuple(_opened(data).sheet_names)


def _opened(data: bytes) -> CalamineWorkbook:
    if data.startswith(b"PK"):
        _check_archive(zipfile.ZipFile(io.BytesIO(data)))
    return CalamineWorkbook.from_filelike(io.BytesIO(data))


def _read_workbook(data: bytes, sheet: str | int | None, wanted: Sequence[str]) -> Grid:
    book = _opened(data)
    if sheet is not None:
        by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        found = (by_number | {key(name): name for name in book.sheet_names}).get(key(str(sheet)))
        if found is None:
            raise OgiveError(f"it has no sheet {sheet!r}; {alternatives(sheet, book.sheet_names)}")
        names = [found]
    else:
        usable = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [about.name for about in book.sheets_metadata if (about.typ, about.visible) == usable]
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in names
    }
    # Notes and cover sheets fall away in turn, as long as some sheet is left.
    for holds_table in (
        lambda rows: any(rows),
        lambda rows: _names_all(wanted, {key(str(cell)) for row in rows[:100] for cell in row}),
        lambda rows: sum(any(isinstance(cell, int | float) for cell in row) for row in rows[:100]) >= 3,
        lambda rows: sum(sum(cell != "" for cell in row) >= 2 for row in rows[:100]) >= 3,
    ):
        sheets = {name: rows for name, rows in sheets.items() if holds_table(rows)} or sheets
    if len(sheets) != 1:
        raise OgiveError(
            f"it has the sheets {', '.join(map(repr, sheets or book.sheet_names))}; pick one with --sheet"
        )
    ((name, rows),) = sheets.items()
    grid = Grid.from_rows([[_as_text(cell) for cell in row] for row in rows])
    return replace(grid, sheet=name if len(book.sheet_names) > 1 else None)


def _names_all(wanted: Sequence[str], found: set[str]) -> bool:
    """An entry may list several names with commas between them."""
    return all(key(entry) in found or set(map(key, entry.split(","))) <= found for entry in wanted)


def _check_archive(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one cell in a far corner would fill the memory."""
    check_bytes(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            xml = archive.read(name)
            far_right = set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', xml))
            columns = max((_column_number(letters) for letters in far_right), default=26)
            last_filled = re.match(rb' r="[A-Z]+(\d+)"', xml[xml.rfind(b' r="', 0, xml.rfind(b"</c>")) :][:20])
            check_shape(int(last_filled[1]) if last_filled else 0, columns, MOST_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        return clock_text(cell)
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
