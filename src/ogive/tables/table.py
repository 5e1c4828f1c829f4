"""A user's table: found in its file at once, and converted column by column as columns are needed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from ogive.errors import OgiveError, alternatives
from ogive.tables import dates, months, numbers
from ogive.tables.cells import CellError, key, keys_in, matches, present, quoted, sample, tidy
from ogive.tables.columns import PARSED, Column, Converter, Kind
from ogive.tables.grid import Grid
from ogive.tables.layout import find_layout
from ogive.tables.options import ReadOptions
from ogive.tables.regular import read_regular
from ogive.tables.sources import is_text, read_bytes, read_grid
from ogive.tables.spread import find_spread
from ogive.tables.totals import without_totals


class Table:
    """The table in a file, or in standard input for "-". `wanted` names help to find its sheet and header."""

    def __init__(
        self, source: str | os.PathLike[str], options: ReadOptions | None = None, wanted: Sequence[str] = ()
    ) -> None:
        if not isinstance(source, str | os.PathLike):
            raise OgiveError(f"a table is read from a path or '-', not from a {type(source).__name__}")
        self.path, self.options = os.fspath(source), options or ReadOptions()
        self.title = "standard input" if self.path == "-" else os.path.basename(self.path) or self.path
        self._wanted = wanted
        try:
            self._data = read_bytes(self.path)
            self._regular = read_regular(self._data, self.options, wanted) if is_text(self._data) else None
            self.layout = (
                self._regular.layout if self._regular else find_layout(self.grid, self.options.header, wanted)
            )
            if not self._regular and not self.grid.named:
                self._skip_totals()
        except OgiveError as error:
            raise OgiveError(f"cannot read {self.title if self.path == '-' else self.path}: {error}") from None
        self.dialect = (self._regular or self.grid).dialect

    def _skip_totals(self) -> None:
        unwanted = [tidy(str(word)) for word in self.options.missing]
        rows, notes = without_totals(self.grid, self.layout.rows, self.layout.columns, self._categories(), unwanted)
        self.layout = replace(self.layout, rows=rows, notes=self.layout.notes + notes)

    def _categories(self) -> list[str]:
        """Those of the file's own columns that the options name, before any date is put together."""
        asked = keys_in(self.options.categories)
        return [name for number, name in enumerate(self.names, 1) if {key(name), str(number)} & asked]

    @cached_property
    def grid(self) -> Grid:
        return read_grid(self._data[:], self.options, self._wanted)

    def __len__(self) -> int:
        return len(self.layout.rows)

    @property
    def names(self) -> list[str]:
        """The file's columns, in its order."""
        return list(self.layout.columns)

    @property
    def notes(self) -> list[str]:
        """What was decided about the file as a whole."""
        sheet = [f"sheet {self.grid.sheet!r}"] if not self.dialect and self.grid.sheet else []
        return sheet + self.layout.notes + (["decimal commas"] if self.decimal == "," else [])

    def rename(self, names: Sequence[str]) -> None:
        """Gives names to the columns of a file that has no header."""
        self.layout = replace(self.layout, columns=dict(zip(names, self.layout.columns.values(), strict=True)))

    def cells(self, name: str) -> pa.Array:
        """A column's cells as they are written, one for each row of `layout.rows`."""
        if self._regular and (column := self._regular.columns[self.layout.columns[name]]).type == pa.string():
            return column
        column, rows = self.grid.columns[self.layout.columns[name]], self.layout.rows
        unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
        return column[rows[0] : rows[-1] + 1] if unbroken else column.take(rows)

    def _parsed(self, name: str) -> pa.Array | pa.ChunkedArray:
        """The cells, or their values if those were parsed on reading."""
        if self._regular and (column := self._regular.columns[self.layout.columns[name]]).type != pa.string():
            return column
        return self.cells(name)

    @cached_property
    def decimal(self) -> str | None:
        """The file's decimal mark, or None if no cell shows it."""
        if self._regular:
            return self._regular.decimal
        if self.options.decimal or not self.names:
            return self.options.decimal
        few = pa.concat_arrays([sample(self.cells(name), 200) for name in self.names])
        return numbers.decimal_mark(present(few, []))

    @cached_property
    def _converter(self) -> Converter:
        return Converter(self.options, self.dialect.delimiter if self.dialect else None, self.decimal)

    def find(self, wanted: str | int, by_number: bool = True) -> str:
        """The column meant by a name, in any letter case and spacing, or by a number from 1."""
        wanted, names = tidy(str(wanted)), list(dict.fromkeys([*self.names, *self.spread]))
        if wanted in names:
            return wanted
        if len(alike := [name for name in names if key(name) == key(wanted)]) == 1:
            return alike[0]
        if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        if self.layout.header is None:
            hint = (
                f"it has no header, so give a number from 1 to {len(self.names)}, or the header's row with --header"
            )
        elif self.dialect and any(re.search("[;|]", name) for name in names):
            hint = f"{alternatives(wanted, names)} (if the columns are split wrongly, pass --delimiter)"
        else:
            hint = alternatives(wanted, names)
        raise OgiveError(f"{self.title} has no column {wanted!r}; {hint}")

    def find_each(self, wanted: Sequence[str | int]) -> list[str]:
        """Like `find`, where an entry may list several columns with commas between them."""
        keys = {key(name) for name in self.names}
        lists = [[str(entry)] if key(str(entry)) in keys else str(entry).split(",") for entry in wanted]
        return [self.find(name) for names in lists for name in names if name.strip()]

    def find_all(self, wanted: Sequence[str | int]) -> list[str]:
        """The same, with each column once."""
        return list(dict.fromkeys(self.find_each(wanted)))

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return dict.fromkeys(self.find_all(self.options.categories), "category")

    def kind(self, name: str) -> Kind:
        kind = self._kinds.get(name) or self._written_kind(name)
        return "category" if kind == "number" and self.holds_codes(name) else kind

    def holds_codes(self, name: str) -> bool:
        """Whether its cells are digits that the file declares to be text."""
        return not self.dialect and name in self.grid.labels and bool(matches(self._few(name), r"\d+").all())

    def day_first(self, name: str) -> bool | None:
        """Whether a column of dates has the day before the month. None if that does not arise."""
        if self.options.day_first is not None:
            return self.options.day_first
        return dates.day_comes_first(self._converter.values(self.cells(name)), None)

    def _written_kind(self, name: str) -> Kind:
        return self._converter.kind(name, self._parsed(name))

    @cached_property
    def spread(self) -> dict[str, dict[str, str]]:
        """A date that is spread over columns: its name, and the column of each part. Often empty."""
        labels = self._categories()
        names = [name for name in self.names if name not in labels]
        return find_spread(names, self._few, self._written_kind, self.layout.header is not None)

    def _few(self, name: str) -> pa.Array:
        return self._converter.values(sample(self._parsed(name))).drop_null()

    def joined(self, names: Sequence[str]) -> list[str]:
        """The names, with a date in place of its parts where all of them are there."""
        for date, parts in self.spread.items():
            if set(parts.values()) <= set(names):
                return list(dict.fromkeys(date if name in parts.values() else name for name in names))
        return list(names)

    def column(self, name: str, known: dict[str, Any] | None = None) -> Column:
        """A column's values. `known` is its recipe from an earlier file, which then settles what is open."""
        known = known or {}
        if name in self.spread and known.get("kind", "date") == "date":
            return self.assembled(self.spread[name], known)
        with self._naming_cells(name):
            kind = known.get("kind") or self.kind(name)
            cells = self._parsed(name)
            column = self._converter.convert(
                kind, cells if PARSED.get(cells.type) == kind else self.cells(name), known
            )
            if column.kind == "number" and key(name) == "date":
                column.notes.append("the cells are plain numbers and are read as such")
            return self._in_zone(column, known) if column.kind == "date" else column

    def assembled(self, parts: dict[str, str], known: dict[str, Any]) -> Column:
        """The date whose parts are in these columns."""
        values, recipe = {}, {"kind": "date"}
        for part, name in parts.items():
            with self._naming_cells(name):
                cells = self._converter.values(self.cells(name))
                if part == "date":
                    day = self._converter.convert("date", cells, known)
                    recipe = day.recipe
                elif part == "clock" and "date" in parts and matches(sample(cells), r".*[-+]\d.*|.*[ZTC]").any():
                    day = replace(day, values=dates.on_days(day.values, cells))
                elif part == "clock":
                    values["hour"] = dates.hours(cells)
                else:
                    cells = months.month_numbers(cells) if part == "month" else cells
                    values[part] = self._converter.convert("number", cells, {}).values.to_numpy()
        with self._naming_cells(next(iter(parts.values()))):
            times = dates.assemble(values, day.values if "date" in parts else None)
            return self._in_zone(Column(times, recipe | {"parts": parts}), known)

    def _in_zone(self, column: Column, known: dict[str, Any]) -> Column:
        times = column.values
        if times.dt.tz is None and self.options.timezone:
            times = dates.in_utc(times, self.options.timezone)
        zoned = times.dt.tz is not None
        if zoned != known.get("zoned", zoned) and times.notna().any():
            fault = {
                True: "has a time zone, but the fitted times had none; write it as they were written",
                False: "has no time zone, but the fitted times had one; add an offset or pass --timezone",
            }
            raise CellError(times.notna().to_numpy(), fault[zoned])
        return Column(times, column.recipe | {"zoned": zoned}, column.notes)

    @contextmanager
    def _naming_cells(self, name: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            cell = quoted(self.cells(name)[error.index].as_py().strip())
            others = f" (and {error.count - 1:,} more)" if error.count > 1 else ""
            place = f"{self.title}, row {self.layout.rows[error.index] + 1}{others}, column {name!r}"
            raise OgiveError(f"{place}: {cell} {error.fault}") from None

    def frame(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        """Indexed by the file's row numbers."""
        frame = pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)
        return frame.set_axis(pd.Index(self.layout.rows + 1, name="row"))

    def require_rows(self) -> None:
        if not len(self):
            raise OgiveError(f"{self.title} has a header but no rows below it; add some, or pass --header 0")


def read_table(
    source: str | os.PathLike[str], *, columns: Sequence[str | int] | None = None, **options: Any
) -> pd.DataFrame:
    """Reads CSV and its kin, gzip, a workbook or Parquet into numbers, times and text.

    `source` is a path, or "-" for standard input. `columns` picks some, by name or by number from 1. The
    options are `sheet`, `header`, `delimiter`, `decimal`, `encoding`, `day_first`, `timezone`, `missing` and
    `categories`, like those of the commands. The frame's `attrs["notes"]` says what was decided.
    """
    columns = [columns] if isinstance(columns, str) else columns
    known = [field.name for field in fields(ReadOptions)]
    for option in options.keys() - known:
        raise OgiveError(f"read_table has no option {option!r}; {alternatives(option, known)}")
    try:
        table = Table(source, ReadOptions(**options), [str(name) for name in columns or ()])
        table.require_rows()
        names = table.joined(table.find_all(columns) if columns else table.names)
        read = {name: table.column(name) for name in names}
    except OgiveError as error:
        if " --" not in str(error):
            raise
        raise OgiveError(f"{error} (in Python the options are keywords, such as missing= and day_first=)") from None
    frame = pd.DataFrame({name: column.values for name, column in read.items()}, copy=False)
    frame.attrs["notes"] = table.notes + [f"{name}: {note}" for name in read for note in read[name].notes]
    return frame
