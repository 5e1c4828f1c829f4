"""From a column of cells to numbers, times or labels: its schema is decided, unless it is known, and applied."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.data.limits import ABOVE, BELOW, are_measurements, written_with_limits
from ogive.tables import clocks, dates, months, numbers, zones
from ogive.tables.cells import NO_LABEL, NO_VALUE, CellError, key, mask, matches, present, rewritten, sample
from ogive.tables.codes import codes_beyond, find_codes
from ogive.tables.labels import read_labels
from ogive.tables.options import ReadOptions
from ogive.tables.schema import ColumnSchema, Kind
from ogive.tables.typed import in_pandas, kind_of
from ogive.words import counted

_CODE = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?"


@dataclass(frozen=True)
class Column:
    values: pd.Series
    schema: ColumnSchema
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.schema.kind


@dataclass(frozen=True)
class Converter:
    """Converts the columns of one file. Their cells are text, or values of one of Arrow's own types."""

    options: ReadOptions
    delimiter: str | None
    decimal: str | None  # the mark that the file as a whole shows

    def values(self, cells: pa.Array) -> pa.Array:
        return present(cells, NO_VALUE + self.options.missing_words)

    def kind(self, name: str, cells: pa.Array) -> Kind:
        typed = kind_of(cells.type)
        if typed and typed != "number":
            return typed
        few = self.values(sample(cells)).drop_null()
        if not typed and len(few) < min(len(cells), 1000) / 10:
            few = sample(self.values(cells).drop_null())
        if dates.are_compact(few, name):
            return "date"
        if typed:
            return typed
        if not len(few):
            return "category" if len(present(sample(cells), NO_LABEL).drop_null().unique()) > 1 else "number"
        if numbers.plain(few, ".") is not None:
            return "number"
        like_clocks = matches(few, clocks.SIGN + dates.CLOCK_AND_ZONE).mean() > 0.5
        if like_clocks and (matches(few, ".*:.*").any() or is_clock_name(name)):
            return "clock"
        if matches(few, dates.DATE).mean() >= 0.5:
            return "date"
        if (words := months.words_for_months(few)) and all(map(months.month_of, words)):
            return "date"
        return "number" if numbers.mostly_numbers(few) else "category"

    def convert(self, kind: Kind, cells: pa.Array, known: ColumnSchema | None) -> Column:
        """With a `known` schema, no cell's value depends on another cell."""
        if kind == "category":
            return Column(*read_labels(cells, known, self.options))
        if kind == "duration":
            spans = in_pandas(cells) if kind_of(cells.type) else clocks.durations(self.values(cells))
            return Column(spans, ColumnSchema(kind))
        return {"number": self._numbers, "date": self._dates, "clock": self._clocks}[kind](cells, known)

    def with_limits(self, cells: pa.Array) -> Column | None:
        """Numbers of which some are limits, such as <0,7 mg, as the plain text that `og.fit` takes. Else None."""
        if cells.type != pa.string() or not pc.any(pc.match_substring_regex(cells, r"^\s*[<>≤≥]")).as_py():
            return None
        sides = 1.0 * matches(cells, f"{ABOVE}.*") - matches(cells, f"{BELOW}.*")
        bare = pc.replace_substring_regex(cells, f"^(?:{BELOW}|{ABOVE})", "")
        if self.kind("", bare) != "number" or not matches(self.values(bare), numbers.NUMBER)[sides != 0].all():
            return None
        column = self._numbers(bare, None)
        values = column.values.to_numpy(float)
        if not are_measurements(values, sides):
            return None
        first = cells[int(np.argmax(sides != 0))].as_py().strip()
        note = f"{counted(int(np.count_nonzero(sides)), 'value')} such as {first!r} taken as censored"
        return Column(
            pd.Series(written_with_limits(values, sides), dtype=object), column.schema, [*column.notes, note]
        )

    def _clocks(self, cells: pa.Array, known: ColumnSchema | None) -> Column:
        written = clocks.Clocks.parse(self.values(cells))
        schema = known or written.decided()
        hours = written.applied(schema)
        notes = ["times such as 59:30 taken as minutes and seconds"] if schema.pairs == "m:s" else []
        return Column(pd.Series(hours), known or replace(schema, range=_range(hours)), notes)

    def _numbers(self, cells: pa.Array, known: ColumnSchema | None) -> Column:
        mark = self._mark(cells, known)
        amounts = self._amounts(cells, mark, known)
        schema = known or ColumnSchema("number", mark, self.delimiter, *amounts.usual())
        values = amounts.values
        ends = _range(values)
        if ends and np.isinf(ends).any():
            raise CellError(np.isinf(values), "is infinite; correct it, or name it with --missing")
        codes, notes = self._blank_codes(values, ends, known)
        amounts.require_scale(schema, is_text=self.delimiter is not None)
        ends = _range(values) if codes else ends
        if ends and max(ends[1], -ends[0]) < 2**53 and (values[:100] % 1 == 0).all():
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.int64)
            values = whole if (whole == values).all() else values
        return Column(pd.Series(values, copy=False), known or replace(schema, codes=codes, range=ends), notes)

    def _amounts(self, cells: pa.Array, mark: str | None, known: ColumnSchema | None) -> numbers.Amounts:
        if (values := numbers.plain(cells, mark or ".")) is not None:
            return numbers.Amounts(values)
        cells = self.values(cells)
        if known and matches(cells, "true|false").any():  # numbers, to a model fitted in Python
            cells = rewritten(cells, lambda cell: {"true": "1", "false": "0"}.get(cell.lower(), cell))
        amounts = numbers.parse(cells, mark or ".")
        if (words := np.isnan(amounts.values) & mask(cells.is_valid())).any():
            if (limits := words & matches(cells, f"(?:{BELOW}|{ABOVE}){numbers.NUMBER}")).any():
                raise CellError(
                    limits, "is a limit, which only a target can hold; write a number, or leave the column out"
                )
            other = "" if known else ", or read the column as labels with --categories"
            raise CellError(words, f"is not a number; correct it, name it with --missing{other}")
        return amounts

    def _mark(self, cells: pa.Array, known: ColumnSchema | None) -> str | None:
        """None if no cell needs one. The fitted mark does not bind another kind of file."""
        if kind_of(cells.type):
            return self.decimal or ("." if self.delimiter else None)
        if self.options.decimal:
            return self.options.decimal
        shown = numbers.decimal_mark(self.values(sample(cells)))
        if known and known.decimal and known.delimiter == self.delimiter:
            if (shown or self.decimal) in (None, known.decimal):
                return known.decimal
            if shown:
                numbers.refuse_ambiguous(self.values(cells))
            return shown or known.decimal
        if shown or self.decimal:
            return shown or self.decimal
        if not any(pc.any(pc.match_substring(cells, mark)).as_py() for mark in ".,"):
            return None
        return numbers.customary_mark(cells, self.delimiter)

    def _blank_codes(
        self, values: Array, ends: tuple[float, float] | None, known: ColumnSchema | None
    ) -> tuple[tuple[float, ...], list[str]]:
        """Turns the codes for missing values into NaN, in place."""
        given = [code.replace(",", ".") for code in self.options.missing_words]
        codes = [*(known.codes if known else ()), *(float(code) for code in given if re.fullmatch(_CODE, code))]
        if codes:
            values[np.isin(values, codes)] = np.nan
            ends = _range(values)
        if ends is None or "none" in self.options.missing:
            found = []
        else:
            found = codes_beyond(values, known.range) if known else find_codes(values, ends)
        if found:
            values[np.isin(values, found)] = np.nan
        return (*codes, *found), [f"{code:.15g} taken as missing (--missing none keeps it)" for code in found]

    def _dates(self, cells: pa.Array, known: ColumnSchema | None) -> Column:
        """In the zone that they were written in."""
        schema = known or ColumnSchema("date")
        if self.options.day_first is not None:
            schema = replace(schema, day_first=self.options.day_first)
        if kind_of(cells.type):
            times = in_pandas(cells)
        else:
            cells = months.in_english(self.values(cells))
            if schema.day_first is None:
                schema = replace(schema, day_first=dates.day_comes_first(cells))
            schema = self.with_offsets(schema, cells)
            times = dates.parse(cells, schema)
        if schema.century is None and times.notna().any():
            schema = replace(schema, century=dates.century_around(times.min().year, times.max().year))
        return Column(times, schema)

    def with_offsets(self, schema: ColumnSchema, cells: pa.Array) -> ColumnSchema:
        return replace(schema, offsets=schema.offsets | zones.settled_offsets(cells, self.options.timezone))


def is_clock_name(name: str) -> bool:
    return bool(re.match("time|hour|uhrzeit|zeit|heure|hora|ora|tijd|clock|localtime|utc", key(name)))


def _range(values: Array) -> tuple[float, float] | None:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return (low, high) if low <= high else None
