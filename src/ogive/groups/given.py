"""The caller's table in Python, cut into the rows of its groups."""

from collections.abc import Callable, Collection
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.frames import from_arrow, shared_index, split
from ogive.data.targets import one_column
from ogive.errors import OgiveError, alternatives
from ogive.groups.jobs import Rows
from ogive.groups.labels import Label, shared_out


class Given:
    """`by` and each of the other columns is either a name in x, or a value for each row."""

    def __init__(self, x: Any, by: Any, **columns: Any) -> None:
        self.x = _sliceable(x, "x")
        self._named: list[str] = []
        self.index = getattr(self.x, "index", None)
        if by is None:
            raise OgiveError('say which column holds the groups, as in by="store"')
        if "y" in columns:
            _refuse_positions(y=columns["y"], by=by)
        found = [self._column(one, "by") for one in (dict.fromkeys(by) if self._lists_names(by) else [by])]
        self.labels = pd.concat([_as_frame(one) for one in found], axis=1).rename(columns=str)
        self.columns = {role: self._column(one, role) for role, one in columns.items() if one is not None}
        if "y" in self.columns:
            one_column(self.columns["y"], "y")
        if hasattr(self.x, "columns"):
            self.x = self._inputs([*found, self.columns.get("y")])

    def _inputs(self, handed: list[Any]) -> pd.DataFrame:
        """The columns that have no other role, or if there are none, an index of times or with a name."""
        frames = [pd.DataFrame(one) for one in handed if hasattr(one, "iloc")]
        same = [name for one in frames for name in one if name in self.x and one[name].equals(self.x[name])]
        x = self.x.drop(columns=[name for name in self.x if name in self._named + same])
        return x if x.shape[1] else self._with_index(x, None)

    def add_from_index(self, inputs: Collection[str]) -> None:
        """Those of a model's inputs that stand in the index, as they may have when it was fitted."""
        if hasattr(self.x, "columns"):
            self.x = self._with_index(self.x, inputs)

    def _with_index(self, x: pd.DataFrame, wanted: Collection[str] | None) -> pd.DataFrame:
        if not (any(x.index.names) or isinstance(x.index, pd.DatetimeIndex | pd.PeriodIndex)):
            return x
        levels = x.index.to_frame().rename(columns={0: "time"}).drop(columns=[*self._named, *x], errors="ignore")
        return pd.concat([x, levels[[name for name in levels if wanted is None or name in wanted]]], axis=1)

    def _lists_names(self, by: Any) -> bool:
        """Texts that are not one for each row are taken for names too, of which one is misspelt."""
        if not (isinstance(by, list | tuple) and by and hasattr(self.x, "columns")):
            return False
        return all(map(self._is_name, by)) or (len(by) != len(self.x) and all(isinstance(one, str) for one in by))

    def _is_name(self, name: Any) -> bool:
        return isinstance(name, str) and hasattr(self.x, "columns") and name in [*self.x, *self.x.index.names]

    def _column(self, given: Any, role: str) -> Any:
        if self._is_name(given):
            self._named.append(given)
            return self.x[given] if given in self.x else self.x.index.to_frame()[given]
        if isinstance(given, list) and given and all(map(self._is_name, given)):
            raise OgiveError(f"{role} takes one column, but got the list {given!r}; give a single name")
        if isinstance(given, str):
            names = getattr(self.x, "columns", ())
            hint = alternatives(given, names) if len(names) else f"give a data frame, or {role} for each row"
            raise OgiveError(f"x has no column {given!r} to serve as {role}; {hint}")
        if np.isscalar(given):
            given = np.full(len(self.x), given)
        if len(column := _sliceable(given, role)) != len(self.x):
            raise OgiveError(f"x has {len(self.x):,} rows but {role} has {len(column):,}; make the lengths equal")
        shared_index(self.x, **{role: column})
        return column

    def second(self, table: Any, what: str) -> Callable[[Label], Any]:
        """From a group's label to its rows of another table, which without the labels' columns serves them all."""
        table = _sliceable(table, what)
        if not hasattr(table, "columns"):
            return lambda label: table
        if levels := [name for name in self.labels if name in table.index.names]:
            table = table.reset_index(levels)
        by = list(self.labels) if set(self.labels) <= set(table) else []
        rest, rows = table.drop(columns=by), shared_out(table[by], len(table))
        return lambda label: rest.iloc[rows(label)]

    def take(self, rows: Array) -> Rows:
        return self._whole.take(rows)

    @cached_property
    def _whole(self) -> Rows:
        others = {role: column for role, column in self.columns.items() if role != "y"}
        return Rows(self.x, self.columns.get("y"), np.arange(len(self.x)), others, {})


def _refuse_positions(**columns: Any) -> None:
    """A number would serve every row alike, which is not what someone means who gives it to fit."""
    for role, given in columns.items():
        if isinstance(given, Number):
            raise OgiveError(f"{role}={given!r} names no column; give a name as text, or a value for each row")


def _sliceable(given: Any, what: str) -> Any:
    """As pandas or NumPy, in a form that the model reads as it would the original."""
    if hasattr(given, "iloc"):
        return given
    if hasattr(given, "to_pandas"):
        return from_arrow(given)
    if isinstance(given, pd.MultiIndex):
        return given.to_frame(allow_duplicates=True).reset_index(drop=True)
    if isinstance(given, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(given)
    form, names, columns = split(given, what)
    if names is not None:
        return pd.DataFrame(dict(zip(names, columns, strict=True)))
    return columns[0] if form == "vector" else np.column_stack(columns)


def _as_frame(labels: Any) -> pd.DataFrame:
    frame = pd.DataFrame(labels).reset_index(drop=True)
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = ["group"] if frame.shape[1] == 1 else [f"group_{j + 1}" for j in frame.columns]
    return frame
