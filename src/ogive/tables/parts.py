"""A table cut into the rows of its groups, each of which then reads like a file of its own."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ogive.arrays import Array
from ogive.tables.cells import CellError, present
from ogive.tables.columns import Column
from ogive.tables.table import Table


def labels_of(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Columns as the text that was written, so that 007 is not 7, and NA is a label like any other."""
    return pd.DataFrame({name: present(table.cells(name), [""]).to_pandas() for name in names})


class Part(Table):
    """Some columns and rows of a table, without its file, so that they can be sent to another process.

    What only the whole file may show is kept: its decimal mark, and whether the day or the month comes first.
    """

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self.path, self.title, self.options, self.dialect = table.path, table.title, table.options, table.dialect
        self.layout, self.decimal, self.spread, self._notes = table.layout, table.decimal, table.spread, table.notes
        parts = [part for name in names for part in table.spread.get(name, {name: name}).values()]
        self._cells = {name: table.cells(name) for name in parts}
        self._coded = {name for name in parts if table.holds_codes(name)}
        self._day_first: dict[str, bool | None] = {}
        for name in parts:
            if table.kind(name) == "date":
                with suppress(CellError):  # each group will say so
                    self._day_first[name] = table.day_first(name)

    def take(self, rows: Array) -> "Part":
        part = copy(self)
        part.layout = replace(self.layout, rows=self.layout.rows[rows])
        part._cells = {name: cells.take(rows) for name, cells in self._cells.items()}
        return part

    @property
    def recipes(self) -> dict[str, dict[str, Any]]:
        """What the whole file settles about its dates, for a later one."""
        return {
            name: {"day_first": self._day_first.get(name)}
            | ({"parts": self.spread[name]} if name in self.spread else {})
            for name in [*self._day_first, *self.spread]
        }

    @property
    def notes(self) -> list[str]:
        return self._notes

    def cells(self, name: str) -> pa.Array:
        return self._cells[name]

    _parsed = cells

    def holds_codes(self, name: str) -> bool:
        return name in self._coded

    def column(self, name: str, known: dict[str, Any] | None = None) -> Column:
        if (day_first := self._day_first.get(name)) is not None:
            known = (known or {}) | {"day_first": day_first}
        return super().column(name, known)
