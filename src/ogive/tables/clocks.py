"""Times of day and durations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.tables.cells import CellError, mask, matches
from ogive.tables.dates import CLOCK
from ogive.tables.schema import ColumnSchema

SIGN = "[-−]?"
_UNCLEAR = "may be hours and minutes, or minutes and seconds; write every time in full, as 0:12:30 or 12:30:00"


@dataclass(frozen=True)
class Clocks:
    hours: Array  # with 12:30 as hours and minutes
    pairs: Array  # the cells of two fields, such as 12:30
    triples: Array  # and those of three; with am or pm a cell is neither

    @classmethod
    def parse(cls, cells: pa.Array) -> "Clocks":
        if (failed := mask(cells.is_valid()) & ~matches(cells, SIGN + CLOCK)).any():
            raise CellError(failed, "is not a time of day; correct it, or name it with --missing")
        pattern = r"(?P<h>\d+)[:.](?P<m>\d+)[:.]?(?P<s>[\d.]*)"
        parts = pc.extract_regex(pc.replace_substring(cells, ",", "."), pattern).flatten()
        hour, minute, second = (
            pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False) for part in parts
        )
        of_day, short = matches(cells, ".*m"), mask(pc.equal(parts[2], ""))
        hour = np.where(of_day, hour % 12 + 12 * matches(cells, ".*pm"), hour)
        hours = np.where(matches(cells, "[-−].*"), -1, 1) * (hour + minute / 60 + second / 3600)
        return cls(hours, short & ~of_day, mask(cells.is_valid()) & ~short & ~of_day)

    def decided(self) -> ColumnSchema:
        """59:30 is no time of day, so beside 1:02:10 it is what a stopwatch shows below the hour."""
        if not self.pairs.any():
            return ColumnSchema("clock")
        if not self.triples.any():
            return ColumnSchema("clock", pairs="h:m")
        short, full = np.abs(self.hours[self.pairs]), np.abs(self.hours[self.triples])
        if 24 < short.max() < 60 and full.max() < 24:
            return ColumnSchema("clock", pairs="m:s")
        # A stopwatch could have shown these too.
        if full.min() < 2 <= short.max() and (full.max() < 6 or short.max() > 24):
            raise CellError(self.pairs, _UNCLEAR)
        return ColumnSchema("clock", pairs="h:m")

    def applied(self, schema: ColumnSchema) -> Array:
        """Hours. A form that the fitted column did not have must make sense among its values."""
        if schema.pairs == "m:s":
            return np.where(self.pairs, self.hours / 60, self.hours)
        if schema.range:
            low, high = schema.range
            if schema.pairs is None and (unclear := self.pairs & (self.hours > max(2 * high, 1))).any():
                raise CellError(unclear, _UNCLEAR)
            if schema.pairs and 24 < high < 60 and (unclear := self.triples & (self.hours < min(low, 2))).any():
                raise CellError(unclear, "has three fields, but the fitted times had two; write it as they were")
        return self.hours


def durations(cells: pa.Array) -> pd.Series:
    """As pandas writes them, or with a unit. It would take a bare number for nanoseconds."""
    spans = pd.to_timedelta(cells.to_pandas(), errors="coerce")
    if (failed := mask(cells.is_valid()) & (spans.isna().to_numpy() | ~matches(cells, ".*[:a-z].*"))).any():
        raise CellError(failed, "is not a duration; write it as 01:30:00, 90min or 2 days")
    return spans
