"""A table's columns in their roles: the targets, their inputs, and extras such as error bars."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ogive.data.roles import Candidate, locating
from ogive.data.rows import read_extra
from ogive.errors import OgiveError, rows_numbered
from ogive.likelihoods.extras import EXTRAS, Extra
from ogive.tables.accounts import account_of, describe_inputs, remarks_on
from ogive.tables.columns import Column
from ogive.tables.guessing import likely_inputs, with_reasons
from ogive.tables.later import file_schema
from ogive.tables.options import ReadOptions
from ogive.tables.schema import Schema
from ogive.tables.table import Table
from ogive.words import counted

# The column for each role. A list may name several, which get the roles "y", "y+1", "y+2" and so on.
Asked: TypeAlias = Mapping[str, str | list[str] | None]


@dataclass(frozen=True)
class Dataset:
    """Columns in their roles. Both frames are indexed by the file's row numbers."""

    x: pd.DataFrame
    roles: pd.DataFrame  # "y" and whatever other roles were asked for
    names: dict[str, str]  # the column that plays each role
    schema: Schema
    account: str  # how the file was read, in two lines
    left_out: int  # with the rows of `x`, all that the file has below its header
    remarks: list[str]  # what was decided about single columns
    input_roles: dict[str, str]  # those that the options gave

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        if len(targets := _family("y", self.names)) > 1:
            return self.roles[targets].rename(columns=self.names)
        return self.roles["y"].rename(self.names["y"])

    @property
    def extras(self) -> dict[str, pd.Series | pd.DataFrame]:
        """The extra columns that were asked for, as keywords of `og.fit`."""
        return {name: self._extra(extra) for name, extra in EXTRAS.items() if name in self.names}

    @property
    def keywords(self) -> dict[str, Any]:
        """All that the file and its options tell `og.fit`, beside x and y."""
        return self.extras | ({"roles": self.input_roles} if self.input_roles else {})

    def _extra(self, extra: Extra) -> pd.Series | pd.DataFrame:
        """One column, or a frame with one for each target."""
        columns = [self.roles[role].rename(self.names[role]) for role in _family(extra.name, self.names)]
        if len(columns) == 1:
            return columns[0]
        by_target = {}
        for role, column in zip(_family("y", self.names), columns, strict=True):
            used = column[self.roles[role].notna()]
            with rows_numbered(used.index):  # checked here, while the column still has its own name
                read_extra(extra, used, len(used))
            by_target[self.names[role]] = column
        return pd.DataFrame(by_target)


def read_dataset(
    source: str | os.PathLike[str],
    y: str | list[str],
    x: Sequence[str] = (),
    options: ReadOptions | None = None,
    **roles: str | list[str] | None,
) -> Dataset:
    """Reads a target and its inputs, without the rows that lack a target, a time or a place.

    Without `x`, the inputs are all columns that can explain something. Keywords name columns with other
    roles, such as `y_sd="error"`; these are no inputs.
    """
    asked = {"y": y, **roles}
    table = table_with(source, options, asked)
    return dataset_of(table, *find_roles(table, asked, x))


def table_with(source: str | os.PathLike[str], options: ReadOptions | None, asked: Asked) -> Table:
    """The table that has these columns."""
    entries = [[given] if isinstance(given, str) else given or [] for given in asked.values()]
    wanted = [name for names in entries for name in names]
    return Table(source, options.for_target(wanted[0]) if options and wanted else options, wanted)


def find_roles(table: Table, asked: Asked, x: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The table's own names for the column in each role, and for the chosen inputs."""
    names = {}
    for role, given in asked.items():
        if isinstance(given, str):
            names[role] = table.find(given)
        elif given:
            first, *further = table.find_each(given) or [table.find(given[0])]
            names |= {role: first} | {f"{role}+{j}": name for j, name in enumerate(further, 1)}
    table.require_rows()
    chosen, targets = table.find_all(x), _family("y", names)
    require_apart(names.values(), chosen)
    for target in targets:
        require_apart([names[target]], [name for role, name in names.items() if role != target])
    if (bars := _family("y_sd", names)) and len(bars) != len(targets):
        raise OgiveError(
            f"--y names {counted(len(targets), 'column')} and --y-sd {len(bars)}; give one for each, in that order"
        )
    return names, chosen


def require_apart(some: Iterable[str], others: Sequence[str]) -> None:
    """No column may be in both."""
    for name in some:
        if name in others:
            raise OgiveError(f"column {name!r} is given for two roles; name it only once")


def _family(role: str, names: Mapping[str, str]) -> list[str]:
    """That role, and the numbered ones after it."""
    return [one for one in names if one.partition("+")[0] == role]


def dataset_of(table: Table, names: dict[str, str], chosen: Sequence[str], apart: Sequence[str] = ()) -> Dataset:
    """`read_dataset` on an open table. The columns that are set `apart` are no inputs."""
    played = {
        role: table.target(name) if role in _family("y", names) else table.column(name)
        for role, name in names.items()
    }
    targets = {names[role]: played[role] for role in _family("y", names)}
    for name, column in targets.items():
        if column.kind == "date":
            raise OgiveError(f"the target {name!r} holds dates; give --y a column of numbers or labels")
    inputs, unused = _inputs_of(table, names, chosen, apart)

    given = {name: role for name, role in table.roles.items() if name in inputs}
    used, left_out = np.ones(len(table), dtype=bool), []
    located = locating([Candidate(name, column.kind, column.values) for name, column in inputs.items()])
    located = {name for name in inputs if given.get(name, "time" if name in located else None) in ("time", "place")}
    needed = {name: column for name, column in inputs.items() if len(inputs) == 1 or name in located}
    gaps = {" or ".join(targets): np.all([column.values.isna() for column in targets.values()], axis=0)}
    gaps |= {name: column.values.isna().to_numpy() for name, column in needed.items()}
    for name, gap in gaps.items():
        if count := np.count_nonzero(lacking := used & gap):
            left_out.append(f"{count:,} without {name!r}")
            used &= ~lacking
        if not used.any():
            raise OgiveError(f"{table.title} has no usable row with a value for {name!r}; choose another column")

    x = table.frame(inputs)[used]
    found = f"{counted(len(x), 'row')} used" + (f", left out {' and '.join(left_out)}" if left_out else "")
    remarks = remarks_on({names[role]: column for role, column in played.items()} | inputs)
    account = f"{account_of(table, found, remarks)}\n{describe_inputs(inputs, x)}"
    if unused:
        account += f" Not used unless named in --x: {with_reasons(unused)}."
    schema = file_schema(
        table,
        {name: column.schema for name, column in inputs.items()},
        {role: (names[role], column.schema) for role, column in played.items()},
    )
    unused_rows = table.skipped + len(table) - len(x)
    return Dataset(x, table.frame(played)[used], names, schema, account, unused_rows, remarks, given)


def _inputs_of(
    table: Table, names: dict[str, str], chosen: Sequence[str], apart: Sequence[str]
) -> tuple[dict[str, Column], dict[str, str]]:
    """The inputs, and why other columns were passed over. One that was given a role is an input, unless ignored."""
    ignored = [name for name, role in table.roles.items() if role == "ignored"]
    wanted = [name for name in table.roles if name not in ignored]
    require_apart([*names.values(), *apart], wanted)
    if chosen:
        kept = table.joined([name for name in dict.fromkeys([*chosen, *wanted]) if name not in ignored])
        if not kept:
            raise OgiveError("every column of --x is ignored; keep at least one input")
        return {name: table.column(name) for name in kept}, {}
    parts = [part for name in ignored for part in table.spread.get(name, {}).values()]
    taken, targets = {*names.values(), *apart, *ignored, *parts}, [names[role] for role in _family("y", names)]
    return likely_inputs(table, [name for name in table.names if name not in taken], targets)


def with_time_alone(table: Table, names: dict[str, str], time: str) -> Dataset:
    """For a series, whose other columns are passed over."""
    data = dataset_of(table, names, [time])
    return replace(data, account=f"{data.account.splitlines()[0]}\nUsing {time!r} alone, as the time.")
