"""A user's workbook as a sheet of runs: what its formulas give, and new rows that leave all else as it is.

Excelize does the editing, since it keeps what it does not touch: charts, shapes, and the last values of formulas.
Rows and columns count from 1 here, as in a spreadsheet.
"""

import io
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
_RAW = excelize.Options(raw_cell_value=True)


class Worksheet:
    """`columns` gives the number of each column of the table by its name."""

    def __init__(self, book: Any, name: str, columns: Mapping[str, int]) -> None:
        self._book, self._name, self._columns = book, name, {key(name): one for name, one in columns.items()}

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

    def make_room(self, row: int, count: int) -> None:
        """Moves down whatever stands in these rows of the table's columns, or below them."""
        below = self._book.get_rows(self._name, _RAW)[row - 1 :]
        if any(cells[column - 1] for cells in below for column in self._columns.values() if column <= len(cells)):
            self._book.insert_rows(self._name, row, count)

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

    def save(self, path: str, last: int, new_last: int) -> None:
        """Whole or not at all. An Excel table that ended at row `last` now ends at `new_last`."""
        names = [table.name for table in self._book.get_tables(self._name) if self._holds_runs(table.range, last)]
        self._book.set_calc_props(excelize.CalcPropsOptions(full_calc_on_load=True))
        with tempfile.TemporaryDirectory() as folder:  # Excelize writes only to a path
            draft = Path(folder, "draft" + Path(path).suffix.lower())
            self._book.save_as(str(draft))
            data = draft.read_bytes()
        with replacing(path) as file:
            file.write(_with_longer_tables(data, names, last, new_last) if names else data)

    def _holds_runs(self, cells: str, last: int) -> bool:
        (left, _), (right, bottom) = map(excelize.cell_name_to_coordinates, cells.split(":"))
        return bottom == last and any(left <= column <= right for column in self._columns.values())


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
    return value if isinstance(value, float) or (type(value) is int and abs(value) < 2**31) else str(value)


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


def _with_longer_tables(data: bytes, names: Sequence[str], last: int, new_last: int) -> bytes:
    """Excelize has no call to resize a table, whose part holds its range and that of its filter."""
    contents = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(contents, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.namelist():
            text = old.read(part)
            if part.startswith("xl/tables/") and any(
                f' name="{name}"'.encode() in text.split(b"<tableColumns")[0] for name in names
            ):
                text = re.sub(rb'( ref="[A-Z]+\d+:[A-Z]+)%d"' % last, rb'\g<1>%d"' % new_last, text)
            new.writestr(part, text)
    return contents.getvalue()
