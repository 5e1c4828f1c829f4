"""A user's table: found in its file at once, and converted column by column as columns are needed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.errors import OgiveError, alternatives
from ogive.geo.geometries import Geometries, from_geoparquet, is_layer, read_layer
from ogive.tables import dates, months, numbers, zones
from ogive.tables.cells import CellError, key, keys_in, matches, present, quoted, sample, tidy
from ogive.tables.clocks import Clocks
from ogive.tables.columns import Column, Converter
from ogive.tables.grid import Dialect, Grid
from ogive.tables.layout import find_layout
from ogive.tables.options import ReadOption, ReadOptions
from ogive.tables.parquet import is_parquet, read_parquet, typed_columns
from ogive.tables.places import Coordinates, with_coordinates
from ogive.tables.regular import read_regular
from ogive.tables.schema import ColumnSchema, Kind, Schema
from ogive.tables.sources import is_workbook, read_bytes, read_grid, refusing_damage
from ogive.tables.spread import find_spread
from ogive.tables.totals import without_later_totals, without_totals
from ogive.tables.typed import Typed, as_text, kind_of


class Table:
    """The table in a file, or in standard input for "-". `wanted` names help to find its sheet and header.

    `fitted` is the schema of an earlier file, if this one holds new rows for its model.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        options: ReadOptions | None = None,
        wanted: Sequence[str] = (),
        fitted: Schema | None = None,
    ) -> None:
        if not isinstance(source, str | os.PathLike):
            raise OgiveError(f"a table is read from a path or '-', not from a {type(source).__name__}")
        self.path, self.options = os.fspath(source), options or ReadOptions()
        self.title = "standard input" if self.path == "-" else os.path.basename(self.path) or self.path
        self._wanted, self._fitted, self._typed = wanted, fitted, Typed([])
        self.dialect: Dialect | None = None
        self.coordinates = Coordinates()
        try:
            self._data = b"" if is_layer(self.path) else read_bytes(self.path)
            self._open()
        except OgiveError as error:
            raise OgiveError(f"cannot read {self.title if self.path == '-' else self.path}: {error}") from None

    def _open(self) -> None:
        data, options = self._data, self.options
        if is_layer(self.path):
            return self._take(*read_layer(self.path, options.sheet))
        if options.sheet is not None and not is_workbook(data):
            raise OgiveError("it is not a workbook; leave out --sheet")
        if is_parquet(data):
            with refusing_damage():
                table, texts = read_parquet(data[:])
                return self._take(*from_geoparquet(table), texts)
        if not is_workbook(data) and (regular := read_regular(data, options, self._wanted, self._fitted)):
            self.dialect, self.layout, self._typed = regular.dialect, regular.layout, regular.typed
            self.decimal = regular.decimal
            return
        self.dialect = self.grid.dialect
        self.layout = find_layout(self.grid, options, self._wanted, self._fitted)
        if self._fitted is None:
            self.layout = without_totals(self.grid, self.layout, self._categories(), options.missing_words)
        else:
            fitted = self.layout.fitted(self._fitted)
            self.layout = without_later_totals(self.grid, self.layout, fitted, options.missing_words)

    def _take(self, table: pa.Table, geometries: Geometries | None, texts: Sequence[str] = ()) -> None:
        """Columns that come with their types."""
        if geometries is not None:
            wanted = [name for entry in self._wanted for name in entry.split(",")]
            table, self.coordinates = with_coordinates(table, geometries, self.options.crs, wanted, self._fitted)
        self.layout, self._typed = typed_columns(table, texts)

    def _categories(self) -> list[str]:
        """Those of the file's own columns that the options name, before any date is put together."""
        asked = keys_in([*self.options.categories, *self.options.orders])
        return [name for number, name in enumerate(self.names, 1) if {key(name), str(number)} & asked]

    @cached_property
    def grid(self) -> Grid:
        return read_grid(self._data[:], self.options, self._wanted, self._fitted)

    def __len__(self) -> int:
        return len(self.layout.rows)

    @property
    def names(self) -> list[str]:
        """The file's columns, in its order."""
        return list(self.layout.columns)

    @property
    def notes(self) -> list[str]:
        """What was decided about the file as a whole."""
        notes = [f"sheet {self.grid.sheet!r}"] if is_workbook(self._data) and self.grid.sheet else []
        if self.dialect and not self.dialect.encoding.startswith("utf") and not self.options.encoding:
            notes.append(f"encoding {self.dialect.encoding}")
        notes += [*self.coordinates.notes, *self.layout.notes, *self.layout.on_skipped]
        return notes + (["decimal commas"] if self.decimal == "," else [])

    @property
    def skipped(self) -> int:
        """How many rows below the header are no data. The notes name them."""
        return sum(map(len, self.layout.skipped.values()))

    def rename(self, names: Sequence[str]) -> None:
        """Gives names to the columns of a file that has no header."""
        self.layout = replace(self.layout, columns=dict(zip(names, self.layout.columns.values(), strict=True)))

    def cells(self, name: str) -> pa.Array:
        """A column's cells as they are written, one for each row of `layout.rows`."""
        if self._typed.columns:
            column = self._typed.columns[self.layout.columns[name]]
            if column.type == pa.string():
                return column
            if self.dialect is None:
                return as_text(column)
        column, rows = self.grid.columns[self.layout.columns[name]], self.layout.rows
        unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
        return column[rows[0] : rows[-1] + 1] if unbroken else column.take(rows)

    def _parsed(self, name: str) -> pa.Array | pa.ChunkedArray:
        """The cells, or their values if those came with a type."""
        return self._typed.columns[self.layout.columns[name]] if self._typed.columns else self.cells(name)

    @cached_property
    def decimal(self) -> str | None:
        """The file's decimal mark, or None if no cell shows it."""
        texts = [cells for name in self.names if (cells := self._parsed(name)).type == pa.string()]
        if self.options.decimal or not texts:
            return self.options.decimal
        return numbers.decimal_mark(present(pa.concat_arrays([sample(cells, 200) for cells in texts]), []))

    @property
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
        labels = [name for name, role in self.roles.items() if role in ("category", "group")]
        return dict.fromkeys([*self.find_all(self.options.categories), *self._orders, *labels], "category")

    @cached_property
    def roles(self) -> dict[str, str]:
        """Those that the options give to inputs, and that of any points."""
        points = dict.fromkeys(self.coordinates.names, "place")
        return points | {
            name: role for columns, role in self.options.given_roles for name in self.find_all([columns])
        }

    @cached_property
    def _orders(self) -> dict[str, tuple[str, ...]]:
        return {self.find(name): labels for name, labels in self.options.orders.items()}

    def kind(self, name: str) -> Kind:
        if self.layout.columns[name] in self._typed.labels:
            return "category"
        kind = self._kinds.get(name) or self._written_kind(name)
        return "category" if kind == "number" and self.holds_codes(name) else kind

    def holds_codes(self, name: str) -> bool:
        """Whether its cells are digits that Parquet declares to be text."""
        declared = (is_parquet(self._data) or is_layer(self.path)) and self._parsed(name).type == pa.string()
        return declared and bool(matches(self._few(name), r"\d+").all())

    def day_first(self, name: str) -> bool | None:
        """Whether a column of dates has the day before the month. None if that does not arise."""
        if self.options.day_first is not None or kind_of(self._parsed(name).type):
            return self.options.day_first
        return dates.day_comes_first(self._converter.values(self.cells(name)))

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

    def column(self, name: str, known: ColumnSchema | None = None, kind: Kind | None = None) -> Column:
        """A column's values under a `known` schema, or else under one that its cells decide, of this `kind`."""
        kind = known.kind if known else kind
        if name in self.spread and kind in (None, "date") and (known is None or self._is_split(name)):
            return self.assembled(self.spread[name], known)
        with self._naming_cells(name):
            kind = kind or self.kind(name)
            if known is None and name in self._orders:
                return self._in_order(name)
            if known is None and (order := self._typed.orders.get(self.layout.columns[name])):
                known = ColumnSchema("category", levels=order, ordered=True) if kind == "category" else None
            column = self._converted(name, kind, known)
            if column.kind == "number" and _may_be_dates(name, column):
                column.notes.append("the cells are plain numbers and are read as such")
            return self._in_zone(column, known) if column.kind == "date" else column

    def _in_order(self, name: str) -> Column:
        order = self._orders[name]
        column = self._converted(name, "category", ColumnSchema("category", levels=order, ordered=True))
        if (unlisted := column.values.cat.codes.to_numpy() >= len(order)).any():
            raise CellError(unlisted, f"is not in --order {','.join(order)}; correct it, or add it in its place")
        return column

    def target(self, name: str, known: ColumnSchema | None = None) -> Column:
        """Like `column`, for one that may hold limits such as <0.7."""
        if name not in self.layout.columns or name in self._kinds or name in self._orders:
            return self.column(name, known)
        with self._naming_cells(name):
            return self._converter.with_limits(self._parsed(name)) or self.column(name, known)

    def _is_split(self, name: str) -> bool:
        """Whether a date that was fitted whole is now spread over columns that the fitted file did not have."""
        had = keys_in(self._fitted.columns if self._fitted else ())
        return name not in self.names or not had >= set(map(key, self.spread[name].values()))

    def _converted(self, name: str, kind: Kind, known: ColumnSchema | None) -> Column:
        cells = self._parsed(name)
        return self._converter.convert(kind, cells if kind_of(cells.type) == kind else self.cells(name), known)

    def labels_alike(self, names: Sequence[str]) -> dict[str, pd.Series]:
        """Columns of one set of labels, such as winners and losers, with each label spelled one way in all."""
        cells = pa.concat_arrays([self.cells(name) for name in names])
        column = self._converter.convert("category", cells, None)
        self.layout = replace(self.layout, notes=self.layout.notes + column.notes)
        parts = np.split(np.arange(len(cells)), len(names))
        return {
            name: column.values.iloc[rows].reset_index(drop=True).astype("category").cat.remove_unused_categories()
            for name, rows in zip(names, parts, strict=True)
        }

    def assembled(self, parts: dict[str, str], known: ColumnSchema | None) -> Column:
        """The date whose parts are in these columns."""
        values, days, schema = {}, None, known or ColumnSchema("date")
        for part, name in parts.items():
            with self._naming_cells(name):
                if part == "date":
                    day = self._converted(name, "date", known)
                    days, schema = day.values, replace(day.schema, codes=schema.codes)
                    continue
                cells = self._converter.values(self.cells(name))
                if part == "clock" and days is not None and matches(sample(cells), r".*[-+]\d.*|.*[ZTC]").any():
                    schema = self._converter.with_offsets(schema, cells)
                    days = dates.on_days(days, cells, schema)
                elif part == "clock":
                    values["hour"] = Clocks.parse(cells).hours
                else:
                    cells = months.month_numbers(cells) if part == "month" else cells
                    number = self._converter.convert(
                        "number", cells, known and ColumnSchema("number", codes=known.codes)
                    )
                    values[part] = number.values.to_numpy()
                    schema = replace(schema, codes=tuple(sorted({*schema.codes, *number.schema.codes})))
        with self._naming_cells(next(iter(parts.values()))):
            return self._in_zone(Column(dates.assemble(values, days), replace(schema, parts=parts)), known)

    def _in_zone(self, column: Column, known: ColumnSchema | None) -> Column:
        times = zones.in_zone(column.values, self.options.timezone, known.zone if known else None)
        if known and known.zone is None and times.dt.tz and not self.options.timezone:
            times = times.dt.tz_convert("UTC")  # their own zone would depend on the rows at hand
        return Column(times, replace(column.schema, zone=zones.name_of(times.dt.tz)), column.notes)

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
        if not len(self) and is_layer(self.path):
            raise OgiveError(f"{self.title} has no features; choose another layer or file")
        if not len(self):
            raise OgiveError(f"{self.title} has a header but no rows below it; add some, or pass --header 0")


def _may_be_dates(name: str, column: Column) -> bool:
    """A spreadsheet's serial numbers for the years 1955 to 2064, under a name that fits."""
    low, high = column.schema.range or (0, 0)
    return key(name) == "date" or (key(name) in ("day", "time") and 20_000 < low <= high < 60_000)


def read_table(
    source: str | os.PathLike[str], *, columns: Sequence[str | int] | None = None, **options: ReadOption
) -> pd.DataFrame:
    """Reads CSV and its kin, a workbook or Parquet, gzipped or not, into numbers, times and text.

    Titles, footnotes, totals and codes for missing values are recognised. Where a file can be read in two ways,
    the error names the option that settles it.

    Parameters
    ----------
    source : str or path-like
        The file, or "-" for standard input.
    columns : list of str or int, optional
        Picks some, by name or by number from 1.
    **options
        `sheet`, `header`, `delimiter`, `decimal`, `encoding`, `day_first`, `timezone`, `missing`, `categories` and
        `order`, like those of the commands.

    Returns
    -------
    DataFrame
        Its `attrs["notes"]` says what was decided, and `attrs["skipped"]` lists the rows below the header that are
        no data, under what they were taken for.

    Examples
    --------
    >>> with open("loads.csv", "w") as file:
    ...     print("day;load", "13.01.2024;1.234,5", "14.01.2024;n/a", sep="\\n", file=file)
    >>> og.read_table("loads.csv")["load"].tolist()
    [1234.5, nan]
    """
    columns = [columns] if isinstance(columns, str) else columns
    known = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(options.keys() - known):
        raise OgiveError(f"read_table has no option {unknown[0]!r}; {alternatives(unknown[0], known)}")
    try:
        table = Table(source, ReadOptions(**cast("dict[str, Any]", options)), [str(name) for name in columns or ()])
        table.require_rows()
        names = table.joined(table.find_all(columns) if columns else table.names)
        read = {name: table.target(name) for name in names}
    except OgiveError as error:
        if " --" not in str(error):
            raise
        raise OgiveError(f"{error} (in Python the options are keywords, such as missing= and day_first=)") from None
    frame = pd.DataFrame({name: column.values for name, column in read.items()}, copy=False)
    frame.attrs["notes"] = table.notes + [f"{name}: {note}" for name in read for note in read[name].notes]
    frame.attrs["skipped"] = {reason: (rows + 1).tolist() for reason, rows in table.layout.skipped.items()}
    return frame
