"""A look at some rows of a grid, for finding where its table begins and ends."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from ogive.arrays import Array
from ogive.tables.cells import BLANK, NO_VALUE, among, matches, present
from ogive.tables.clocks import SIGN
from ogive.tables.dates import CLOCK_AND_ZONE, DATE
from ogive.tables.grid import Grid
from ogive.tables.months import in_english
from ogive.tables.numbers import NUMBER
from ogive.tables.schema import ColumnSchema

VALUE = f"{NUMBER}|{DATE}|{SIGN}{CLOCK_AND_ZONE}"
EDGE = 300  # rows looked at from each end
_UNITS = (
    r"\(.*\)|\[.*\]|:?-+:?|%|°.*|deg.*|\S*[/^²³]\S*|[ymdh]{2,4}[-/:.].*|units?|utc|pp[mbt]|mol|min|sec|days?"
    r"|seconds|minutes|hours|years|meters|metres|volts|celsius|kelvin|percent"
    r"|[kmcnµμuh]?(?:m|g|s|l|pa|w|v|hz|j)|[hkc]|eur|usd|count"
)

# In a later file, what the fit says of each of the grid's columns. The others hold anything at all.
Fitted = Mapping[int, ColumnSchema] | None


class Look:
    """Which cells hold values (numbers, dates) and which words, and which columns are of values."""

    def __init__(self, grid: Grid, rows: Array, fitted: Fitted = None, missing: Sequence[str] = ()) -> None:
        self.rows, self.fitted = rows, fitted
        self.cells = present(pa.concat_arrays([column.take(rows) for column in grid.columns]), [])
        self.text = np.array(self.cells.to_pylist(), dtype=object).reshape(len(grid.columns), -1).T
        self.written = ~self.matching(BLANK)
        self.filled = self.written & ~among(self.cells, [*NO_VALUE, *missing]).reshape(self.text.T.shape).T
        self.values = matches(in_english(self.cells), VALUE).reshape(self.text.T.shape).T
        self.words = self.filled & ~self.values
        if fitted is None:
            values, words = np.count_nonzero(self.values, axis=0), np.count_nonzero(self.words, axis=0)
            self.numeric = np.asarray((values > 0) & (values >= words - 1))
        else:
            self.numeric = np.array([holds_values(fitted, index) for index in range(len(grid.columns))])
            self.words[:, self.numeric] &= ~self.matching(r"true|false|-?\d+ days?\b.*")[:, self.numeric]
        self.has_values: Array = self.values[:, self.numeric].sum(axis=1) > 0
        self.strays = self.words[:, self.numeric].sum(axis=1)
        self.clean: Array = self.has_values & (self.strays == 0)
        self.fill = self.written.sum(axis=1)
        self.usual_fill = np.median(self.fill[self.clean] if self.clean.any() else self.fill)

    @classmethod
    def at_ends(cls, grid: Grid, rows: Array, fitted: Fitted = None, missing: Sequence[str] = ()) -> "Look":
        return cls(grid, np.union1d(rows[:EDGE], rows[-EDGE:]), fitted, missing)

    def matching(self, pattern: str) -> Array:
        return matches(self.cells, pattern).reshape(self.text.T.shape).T

    def recurs(self, at: int, column: int | None = None) -> bool:
        """Whether a word of this row stands among data in its column too, as a category does."""
        columns = np.flatnonzero(self.words[at]).tolist() if column is None else [column]
        if self.fitted is not None:
            return any(self.text[at, j] in self.fitted[j].levels for j in columns if j in self.fitted)
        others = self.text[self.has_values & (np.arange(len(self.rows)) != at)]
        return any((others[:, j] == self.text[at, j]).any() for j in columns)

    def is_units(self, at: int) -> bool:
        cells = pa.array(self.text[at, self.written[at]], pa.string())
        return not self.has_values[at] and matches(cells, _UNITS).mean() >= 0.5 and not self.recurs(at)


def holds_values(fitted: Mapping[int, ColumnSchema], index: int) -> bool:
    return index in fitted and fitted[index].kind != "category"
