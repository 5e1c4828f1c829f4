"""A sheet of experiments: a row for each run, with its setting and, once it is known, its result."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from ogive.errors import OgiveError, alternatives
from ogive.optimize.description import Description, naming
from ogive.optimize.parameters import Choice, Label, Parameter, Real
from ogive.optimize.pool import Pool, as_space
from ogive.optimize.space import Params, Space
from ogive.tables.accounts import account_of
from ogive.tables.cells import key, matches, present, tidy
from ogive.tables.guessing import is_named_as_id
from ogive.tables.options import ReadOptions
from ogive.tables.table import Table
from ogive.tables.writing import append_rows, check_table_name, write_table
from ogive.words import counted

if TYPE_CHECKING:
    from ogive.tables.workbook import Worksheet

FAILED = ["failed", "fail", "failure", "error", "nan", "inf", "-inf"]


@dataclass(frozen=True)
class Run:
    row: int  # as a spreadsheet numbers it
    params: Params
    values: dict[str, float]  # of the objectives that are filled in: NaN where the cell says that the run failed
    measured: dict[str, float]
    pending: bool

    @property
    def failed(self) -> bool:
        return any(map(math.isnan, self.values.values()))


def space_of(description: Description) -> Space:
    """The space that a file describes, with settings in few digits."""
    if description.pool is None:
        return Space(description.parameters, description.constraints, tidy=True)
    outcomes = {key(name) for name in description.outcomes}
    table = Table(description.pool, ReadOptions(missing=["none"]))
    table.require_rows()
    columns = {
        name: table.column(name, kind="category" if _holds_names(table, name) else None).values
        for name in table.joined(table.names)
        if key(name) not in outcomes
    }
    return as_space(Pool(pd.DataFrame(columns)), description.constraints)


def _holds_names(table: Table, name: str) -> bool:
    """Whether whole numbers are no amounts: written as 007, or each a different one under a name such as "id"."""
    if name not in table.names or not matches(cells := present(table.cells(name), []), r"\d+").all():
        return False
    return bool(matches(cells, r"0\d+").any()) or (
        len(cells.unique()) == len(cells) and is_named_as_id(table, name)
    )


class Sheet:
    """A text file or a workbook with these columns among its own. If it is missing or empty, `add` starts it."""

    def __init__(self, path: str, columns: Sequence[str], options: ReadOptions | None = None) -> None:
        self.path, self.columns, options = os.path.expanduser(path), list(columns), options or ReadOptions()
        if path == "-" or path.lower().endswith((".xls", ".xlsb", ".ods", ".parquet", ".gz")):
            raise OgiveError(f"rows cannot be added to {path}; save the sheet as .xlsx or CSV")
        self.is_workbook = path.lower().endswith((".xlsx", ".xlsm"))
        self.awaited: dict[int, list[str]] = {}  # by row, the empty cells that formulas rest on
        for name in self.columns:
            if [key(other) for other in self.columns].count(key(name)) > 1:
                raise OgiveError(f"the space needs two columns named {name!r}; give each its own name")
        self._stamp, self.table = self._state(), None
        if self._stamp and self._stamp[0]:
            # "none" keeps a value such as 9999 from being taken as a code for a gap.
            words = [spell(word) for word in FAILED for spell in (str.lower, str.upper, str.title)]
            self.table = Table(
                self.path, replace(options, missing=[*options.missing, "none", *words]), self.columns
            )
            if self.is_workbook:
                self._compute(self.table)
        else:
            check_table_name(self.path)

    def _worksheet(self, table: Table) -> AbstractContextManager["Worksheet"]:
        from ogive.tables.workbook import opened

        return opened(self.path, table.grid.sheet, {name: at + 1 for name, at in table.layout.columns.items()})

    def _compute(self, table: Table) -> None:
        """Puts right the cells whose formulas have no stored value, or one that rests on an empty cell."""
        columns, wanted = list(table.grid.columns), set(map(key, self.columns))
        with self._worksheet(table) as sheet, naming(self.path):
            for at in (at for name, at in table.layout.columns.items() if key(name) in wanted):
                cells = columns[at].to_pylist()
                for row in self.rows:
                    if (text := sheet.computed(row, at + 1)) is not None:
                        cells[row - 1] = text
                        self.awaited.setdefault(row, []).extend(sheet.awaited(row, at + 1))
                columns[at] = pa.array(cells, pa.string())
        table.grid = replace(table.grid, columns=columns)

    def _state(self) -> tuple[int, int] | None:
        if not os.path.exists(self.path):
            return None
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns

    @property
    def rows(self) -> list[int]:
        return [] if self.table is None else (self.table.layout.rows + 1).tolist()

    def account(self, used: int) -> str | None:
        """Of the rows that are not among the `used`, if there are any."""
        if self.table is None or (used == len(self.table) and not self.table.skipped):
            return None
        found = f"{counted(used, 'row')} used"
        if used < len(self.table):
            found += f", left out {len(self.table) - used:,} with neither a setting nor a result"
        return account_of(self.table, found)

    def require(self, names: Iterable[str], remedy: str) -> None:
        """The space may have gained something since the sheet was started."""
        if self.table is not None:
            for name in names:
                try:
                    self.cells(name)
                except OgiveError as error:
                    raise OgiveError(
                        f"{error}. If it is new in the space, add it to the sheet's header, {remedy}"
                    ) from None

    def cells(self, name: str) -> list[str]:
        if self.table is None:
            return []
        return [tidy(cell or "") for cell in self.table.cells(self.table.find(name, by_number=False)).to_pylist()]

    def numbers(self, name: str, parameter: Real | None = None) -> list[float]:
        """NaN where a cell is empty, or says that the run failed."""
        if self.table is None or not any(self.cells(name)):
            return [math.nan] * len(self.rows)
        table = copy(self.table)
        if parameter and self.table.dialect and (delimiter := self.table.dialect.delimiter):
            mark = "," if delimiter == ";" else "."  # what `add` writes, if the sheet shows no mark
            if any(_holds_decimals(cell, mark, parameter) for cell in self.cells(name)):
                table.decimal = table.decimal or mark
        return table.column(table.find(name), kind="number").values.tolist()

    def values(self, name: str, parameter: Parameter) -> list[Any]:
        """A parameter's value in each row, or None where its cell is empty."""
        if not isinstance(parameter, Choice):
            return [None if math.isnan(number) else number for number in self.numbers(name, parameter)]
        found = []
        for row, cell in zip(self.rows, self.cells(name), strict=True):
            with naming(f"{self.path}, row {row}, column {name!r}"):
                found.append(_option(cell, parameter) if cell else None)
        return found

    def runs(self, space: Space, objectives: Sequence[str], measured: Sequence[str] = ()) -> list[Run]:
        """A run is pending until it has failed or has every objective. Rows with no setting are no runs."""
        self.require(space.names, "and fill in the value that the earlier runs had")
        self.require([*objectives, *measured], "and leave it empty for runs that did not measure it")
        settings = {name: self.values(name, parameter) for name, parameter in space.parameters.items()}
        others, results = {name: self.numbers(name) for name in measured}, {n: self._results(n) for n in objectives}
        runs = []
        for at, row in enumerate(self.rows):
            params, values = _filled(settings, at), _filled(results, at)
            pending = len(values) < len(objectives) and not any(map(math.isnan, values.values()))
            if params or (values and not pending):
                with naming(f"{self.path}, row {row}"):
                    space.encode(params)
                runs.append(Run(row, params, values, {name: one[at] for name, one in others.items()}, pending))
        return runs

    def _results(self, name: str) -> list[float | None]:
        """None where the cell is empty, and NaN where it says that the run failed."""
        try:
            numbers = self.numbers(name)
        except OgiveError as error:
            raise OgiveError(f'{error}. If the run gave no result, write "failed"') from None
        failed = [cell.lower() in FAILED or cell.startswith("#") for cell in self.cells(name)]
        return [
            None if math.isnan(number) and not lost else number
            for number, lost in zip(numbers, failed, strict=True)
        ]

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Writes the rows below the others, whole or not at all."""
        if self._state() != self._stamp:
            raise OgiveError(f"{self.path} was changed meanwhile, so nothing was added; run the command again")
        if self.table is None:
            write_table(pd.DataFrame(rows).reindex(columns=self.columns), self.path)
        elif self.is_workbook:
            self._add_to_workbook(self.table, rows)
        else:
            append_rows(self.table, pd.DataFrame(rows))

    def _add_to_workbook(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Rows that were prepared below the last run, with a number or formulas but no setting, are used first."""
        from ogive.tables.workbook import seems_open

        columns = {name: table.layout.columns[table.find(name, by_number=False)] + 1 for name in rows[0]}
        used = [row for row, *cells in zip(self.rows, *map(self.cells, columns), strict=True) if any(cells)]
        last = used[-1] if used else (table.layout.header or 0) + 1
        places = [row for row in self.rows if row > last][: len(rows)]
        end, missing = max(last, *self.rows, 0), len(rows) - len(places)
        with self._worksheet(table) as sheet:
            if missing:
                sheet.make_room(end, missing)
            for row, params in zip([*places, *range(end + 1, end + 1 + missing)], rows, strict=True):
                sheet.write(row, {columns[name]: value for name, value in params.items()}, last if used else None)
            sheet.save(self.path)
        if seems_open(self.path):
            warnings.warn(
                f"{self.path} seems to be open in a spreadsheet; close it without saving, and open it again",
                stacklevel=2,
            )


def _filled(columns: Mapping[str, Sequence[Any]], at: int) -> dict[str, Any]:
    return {name: cells[at] for name, cells in columns.items() if cells[at] is not None}


def _option(cell: str, choice: Choice) -> Any:
    """A spreadsheet may have changed an option's letter case, or how it is written as a number."""
    for essence in (str, str.casefold, _as_number):
        found = [option for option in choice.options if essence(tidy(str(option))) == essence(cell)]
        if len(found) == 1:
            return found[0]
    if isinstance(choice, Label):
        return cell
    raise OgiveError(f"{cell!r} is not one of the space's choices; {alternatives(cell, choice.options)}")


def _holds_decimals(cell: str, mark: str, parameter: Real) -> bool:
    """Whether the range settles that a cell such as 1,386 holds no thousands."""
    small, large = _as_number(cell), _as_number(cell.replace(mark, ""))
    return parameter.low <= small <= parameter.high and (large < parameter.low or large > parameter.high)


def _as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
