"""A table's columns in their roles: the targets, their inputs, error bars and exposures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.errors import OgiveError
from ogive.tables.accounts import account_of, describe_inputs, remarks_on
from ogive.tables.guessing import likely_inputs, with_reasons
from ogive.tables.later import file_recipe
from ogive.tables.options import ReadOptions
from ogive.tables.table import Table
from ogive.words import counted


@dataclass(frozen=True)
class Dataset:
    """Columns in their roles. Both frames are indexed by the file's row numbers."""

    x: pd.DataFrame
    roles: pd.DataFrame  # "y" and whatever other roles were asked for
    names: dict[str, str]  # the column that plays each role
    recipe: dict[str, Any]  # JSON for `read_inputs`
    account: str  # how the file was read, in two lines
    left_out: int
    remarks: list[str]  # what was decided about single columns

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        if "y+1" in self.names:
            return self.roles[_targets(self.names)].rename(columns=self.names)
        return self.roles["y"].rename(self.names["y"])

    @property
    def others(self) -> dict[str, Any]:
        """The error bars and any exposures, as keywords of `og.fit`."""
        exposure = {role: self.roles[role].rename(name) for role, name in self.names.items() if role == "exposure"}
        return {"y_sd": self.error_bars("y_sd"), **exposure}

    def error_bars(self, role: str) -> pd.Series | None:
        """The column in this role, if it was asked for, once every row is seen to have a usable value."""
        if role not in self.names:
            return None
        values = self.roles[role]
        if values.dtype.kind not in "if":
            raise OgiveError(f"column {self.names[role]!r} must hold numbers to serve as error bars")
        if len(bad := values[~(values >= 0)]):
            fault = "missing" if np.isnan(bad.iloc[0]) else f"negative ({bad.iloc[0]:g})"
            others = f" (and {len(bad) - 1:,} more)" if len(bad) > 1 else ""
            raise OgiveError(
                f"row {bad.index[0]}{others}, column {self.names[role]!r}: the error bar is {fault}; "
                "fill it in, or remove the row"
            )
        return values


def read_dataset(
    source: str | os.PathLike[str],
    y: str,
    x: Sequence[str] = (),
    options: ReadOptions | None = None,
    **roles: str | None,
) -> Dataset:
    """Reads a target and its inputs, without the rows that lack a target, a time or a place.

    Without `x`, the inputs are all columns that can explain something. Keywords name columns with other
    roles, such as `y_sd="error"`; these are no inputs.
    """
    asked = given_roles(y=y, **roles)
    table = Table(source, options, list(asked.values()))
    return dataset_of(table, *find_roles(table, asked, x))


def given_roles(**roles: str | None) -> dict[str, str]:
    return {role: name for role, name in roles.items() if name is not None}


def find_roles(table: Table, asked: Mapping[str, str], x: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The table's own names for the column in each role, and for the chosen inputs."""
    if given := [name for role, name in asked.items() if role.startswith("y+")]:  # each may name several targets
        targets = {f"y+{j}" if j else "y": name for j, name in enumerate(table.find_all(given) or given)}
        asked = targets | {role: name for role, name in asked.items() if not role.startswith("y+")}
    names = {role: table.find(name) for role, name in asked.items()}
    table.require_rows()
    chosen = table.find_all(x)
    for role, name in names.items():
        if name in chosen or (role != "y" and name == names["y"]):
            raise OgiveError(f"column {name!r} is given for two roles; name it only once")
    return names, chosen


def _targets(names: Mapping[str, str]) -> list[str]:
    return [role for role in names if role.partition("+")[0] == "y"]


def dataset_of(table: Table, names: dict[str, str], chosen: Sequence[str], apart: Sequence[str] = ()) -> Dataset:
    """`read_dataset` on an open table. The columns that are set `apart` are no inputs."""
    from ogive.model.gaps import locates

    played = {role: table.column(name) for role, name in names.items()}
    if played["y"].kind == "date":
        raise OgiveError(f"the target {names['y']!r} holds dates; give --y a column of numbers or labels")
    unused: dict[str, str] = {}
    if chosen:
        inputs = {name: table.column(name) for name in table.joined(chosen)}
    else:
        taken = {*names.values(), *apart}
        inputs, unused = likely_inputs(table, [name for name in table.names if name not in taken], names["y"])

    used, left_out = np.ones(len(table), dtype=bool), []
    needed = {name: column for name, column in inputs.items() if len(inputs) == 1 or locates(name, column.kind)}
    no_target = np.all([played[role].values.isna() for role in _targets(names)], axis=0)
    gaps = {" or ".join(names[role] for role in _targets(names)): no_target}
    for name, gap in (gaps | {name: column.values.isna().to_numpy() for name, column in needed.items()}).items():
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
    recipe = {
        "inputs": {name: column.recipe for name, column in inputs.items()},
        "roles": {role: {"name": names[role], **column.recipe} for role, column in played.items()},
        **file_recipe(table),
    }
    return Dataset(x, table.frame(played)[used], names, recipe, account, len(table) - len(x), remarks)
