"""A table cut into the rows of its groups, each of which then reads like a file of its own."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from ogive.arrays import Array
from ogive.tables.cells import CellError, present
from ogive.tables.columns import Column
from ogive.tables.schema import ColumnSchema, Kind
from ogive.tables.table import Table
from ogive.tables.typed import as_text


def labels_of(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Columns as the text that was written, so that 007 is not 7, and NA is a label like any other."""
    return pd.DataFrame({name: present(table.cells(name), [""]).to_pandas() for name in names})


class Subtable(Table):
    """Some columns and rows of a table, without its file, so that they can be sent to another process.

    What only the whole file may show is kept: its decimal mark, and whether the day or the month comes first.
    """

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self.path, self.title, self.options, self.dialect = table.path, table.title, table.options, table.dialect
        self.layout, self.decimal, self.spread, self._notes = table.layout, table.decimal, table.spread, table.notes
        self.coordinates = table.coordinates
        self._fitted, self._typed = table._fitted, replace(table._typed, columns=[])
        parts = [part for name in names for part in table.spread.get(name, {name: name}).values()]
        self._values = {name: table._parsed(name) if table.dialect is None else table.cells(name) for name in parts}
        self._coded = {name for name in parts if table.holds_codes(name)}
        self._day_first: dict[str, bool | None] = {}
        self._whole_kinds = {name: table.kind(name) for name in parts}
        for name in parts:
            if self._whole_kinds[name] == "date":
                with suppress(CellError):  # each group will say so
                    self._day_first[name] = table.day_first(name)

    def take(self, rows: Array) -> "Subtable":
        part = copy(self)
        part.layout = replace(self.layout, rows=self.layout.rows[rows], skipped={})
        part._values = {name: cells.take(rows) for name, cells in self._values.items()}
        return part

    @property
    def schemas(self) -> dict[str, ColumnSchema]:
        """What the whole file settles about each column. The rest is in each group's own schema."""
        found = {
            name: ColumnSchema(kind, day_first=self._day_first.get(name))
            for name, kind in self._whole_kinds.items()
        }
        dates = {
            name: replace(found.get(name, ColumnSchema("date")), parts=parts) for name, parts in self.spread.items()
        }
        return found | dates

    @property
    def notes(self) -> list[str]:
        return self._notes

    def cells(self, name: str) -> pa.Array:
        cells = self._values[name]
        return cells if cells.type == pa.string() else as_text(cells)

    def _parsed(self, name: str) -> pa.Array | pa.ChunkedArray:
        return self._values[name]

    def holds_codes(self, name: str) -> bool:
        return name in self._coded

    def column(self, name: str, known: ColumnSchema | None = None, kind: Kind | None = None) -> Column:
        day_first = self._day_first.get(name)
        if day_first is None or (known and known.day_first is not None):
            return super().column(name, known, kind)
        part = copy(self)
        part.options = replace(self.options, day_first=day_first)
        return Table.column(part, name, known, kind)
