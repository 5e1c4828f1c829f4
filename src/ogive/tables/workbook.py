"""A user's workbook as a sheet of runs: what its formulas give, and new rows that leave all else as it is.

Excelize does the editing, since it keeps what it does not touch: charts, shapes, and the last values of formulas.
Rows and columns count from 1 here, as in a spreadsheet.
"""

import io
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import excelize

from ogive.errors import OgiveError
from ogive.files import replacing
from ogive.tables.cells import key

# Quoted text, sheet names and bracketed names come first, so that nothing inside them is taken for a cell.
_PIECE = re.compile(
    r"""
    "[^"]*" | '[^']*'(?=!)
    | \[(?:@|\[\#This\ Row\],)\[?(?P<name>[^\[\]]+)\] | \[[^\[\]]*\]
    | (?<![\w.$])(?P<column>\$?[A-Z]{1,3})(?P<row>\$?\d+)(?::(?P<last>\$?[A-Z]{1,3})(?P<end>\$?\d+))?(?![\w(!])
    """,
    re.VERBOSE,
)
_TABLE = re.compile(r"xl/tables/[^/]+\.xml")
_RANGE = re.compile(rb' ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_RAW = excelize.Options(raw_cell_value=True)


class _Growth(NamedTuple):
    """How new rows change the ranges in an Excel table's part."""

    last: int  # the row that they follow
    moved: int  # by how many rows all below it moved
    added: int  # to a range that ended there

    def of_range(self, found: re.Match[bytes]) -> bytes:
        top, bottom = int(found[2]), int(found[4])
        top += self.moved if top > self.last else 0
        bottom += self.moved if bottom > self.last else self.added if bottom == self.last else 0
        return b' ref="%s%d:%s%d"' % (found[1], top, found[3], bottom)


class Worksheet:
    """`columns` gives the number of each column of the table by its name."""

    def __init__(self, book: Any, name: str, columns: Mapping[str, int]) -> None:
        self._book, self._name, self._columns = book, name, {key(name): one for name, one in columns.items()}
        self._growths: dict[str, _Growth] = {}  # by the names of this sheet's tables

    def _formula(self, row: int, column: int) -> str:
        return self._book.get_cell_formula(self._name, _address(row, column))

    def _stored(self, row: int, column: int) -> str:
        return self._book.get_cell_value(self._name, _address(row, column), _RAW)

    def computed(self, row: int, column: int) -> str | None:
        """What a formula gives, or None if the cell has none, or its stored value can be trusted.

        A spreadsheet takes an empty cell for 0, so a formula that still waits for one gives "", not that number.
        """
        if not self._formula(row, column):
            return None
        if self.awaited(row, column):
            return ""
        if stored := self._stored(row, column):
            return stored if stored.startswith("#") else None
        try:  # a program wrote the file, and no spreadsheet has opened it since
            return self._book.calc_cell_value(self._name, _address(row, column), _RAW)
        except RuntimeError as error:
            if str(error).startswith("#") and not str(error).startswith("#NAME"):
                return str(error)
            raise OgiveError(
                f"the formula in {_address(row, column)} has no value yet; open the workbook and save it again"
            ) from None

    def awaited(self, row: int, column: int, seen: tuple[int, ...] = ()) -> list[str]:
        """The empty cells of its own row that a cell's value rests on. A range needs only one of its cells."""
        if not (formula := self._formula(row, column)):
            return [] if self._stored(row, column) else [_address(row, column)]
        found = []
        for columns in self._used(formula, row):
            each = [self.awaited(row, other, (*seen, column)) for other in columns if other not in (*seen, column)]
            found += each[0] if each and all(each) else []
        return found

    def _used(self, formula: str, row: int) -> Iterator[range]:
        """The stretches of its own row that a formula refers to."""
        for piece in _PIECE.finditer(formula):
            if piece["name"] and (column := self._columns.get(key(piece["name"]))):
                yield range(column, column + 1)
            elif piece["column"] and formula[: piece.start()][-1:] != "!":
                first, last = (_number(name) for name in (piece["column"], piece["last"] or piece["column"]))
                if {piece["row"], piece["end"] or piece["row"]} == {str(row)}:
                    yield range(first, last + 1)

    def make_room(self, last: int, count: int) -> None:
        """For more rows after the `last`. Whatever stands below the table moves down, and an Excel table grows."""
        below = self._book.get_rows(self._name, _RAW)[last:]
        blocked = any(cells[at - 1] for cells in below for at in self._columns.values() if at <= len(cells))
        for table in self._book.get_tables(self._name):
            (left, _), (right, _) = map(excelize.cell_name_to_coordinates, table.range.split(":"))
            holds_runs = any(left <= column <= right for column in self._columns.values())
            self._growths[table.name] = _Growth(last, count if blocked else 0, count if holds_runs else 0)
        if blocked:
            self._book.insert_rows(self._name, last + 1, count)

    def write(self, row: int, values: Mapping[int, Any], like: int | None) -> None:
        """The other cells get the formats of the row `like`, and those of its formulas that work along a row."""
        for column in self._columns.values():
            address = _address(row, column)
            if like and not self._book.get_cell_style(self._name, address):
                style = self._book.get_cell_style(self._name, _address(like, column))
                self._book.set_cell_style(self._name, address, address, style)
            if column in values:
                self._book.set_cell_value(self._name, address, _as_cell(values[column]))
            elif like and not (self._formula(row, column) or self._stored(row, column)):
                formula = self._formula(like, column)
                if any(self._used(formula, like)):
                    self._book.set_cell_formula(self._name, address, _moved(formula, row - like))

    def save(self, path: str) -> None:
        """Takes the place of the file that it was read from, whole or not at all."""
        self._book.set_calc_props(excelize.CalcPropsOptions(full_calc_on_load=True))
        with tempfile.TemporaryDirectory() as folder:  # Excelize writes only to a path
            draft = Path(folder, "draft" + Path(path).suffix.lower())
            self._book.save_as(str(draft))
            data = _with_own_tables(draft, path, self._growths)
        with replacing(path) as file:
            file.write(data)


@contextmanager
def opened(path: str, sheet: str | None, columns: Mapping[str, int]) -> Iterator[Worksheet]:
    """`sheet` may be None if there is only one."""
    try:
        book = excelize.open_reader(Path(path).read_bytes())
        try:
            yield Worksheet(book, sheet or book.get_sheet_list()[0], columns)
        finally:
            book.close()
    except RuntimeError as error:
        raise OgiveError(f"cannot edit {path} ({error}); save it again as .xlsx, or as CSV") from None


def seems_open(path: str) -> bool:
    """Whether Excel or LibreOffice has left its mark beside the file."""
    folder, name = os.path.split(path)
    return any(os.path.exists(os.path.join(folder, mark)) for mark in (f"~${name}", f".~lock.{name}#"))


def _address(row: int, column: int) -> str:
    return excelize.coordinates_to_cell_name(column, row)


def _number(letters: str) -> int:
    return excelize.column_name_to_number(letters.lstrip("$"))


def _as_cell(value: Any) -> Any:
    """Text is stored as text, so it never runs as a formula."""
    return value if isinstance(value, float | bool) or (type(value) is int and abs(value) < 2**31) else str(value)


def _moved(formula: str, rows: int) -> str:
    """As if it were dragged down."""

    def cell(column: str, row: str) -> str:
        return column + (row if row.startswith("$") else str(int(row) + rows))

    def moved(piece: re.Match[str]) -> str:
        if not piece["column"]:
            return piece[0]
        return cell(piece["column"], piece["row"]) + (
            f":{cell(piece['last'], piece['end'])}" if piece["last"] else ""
        )

    return _PIECE.sub(moved, formula)


def _with_own_tables(edited: Path, original: str, growths: Mapping[str, _Growth]) -> bytes:
    """Excelize cannot resize a table, and loses its row of totals when it inserts rows. So their parts are ours."""
    contents = io.BytesIO()
    with (
        zipfile.ZipFile(original) as before,
        zipfile.ZipFile(edited) as after,
        zipfile.ZipFile(contents, "w", zipfile.ZIP_DEFLATED) as merged,
    ):
        tables = {part: before.read(part) for part in before.namelist() if _TABLE.fullmatch(part)}
        for part, text in tables.items():
            if growth := growths.get(ElementTree.fromstring(text).attrib["name"]):
                tables[part] = _RANGE.sub(growth.of_range, text)
        for part in after.namelist():
            merged.writestr(part, tables.get(part) or after.read(part))
    return contents.getvalue()
