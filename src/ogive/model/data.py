"""The observed rows, checked and encoded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.model.frames import read_cells, split
from ogive.model.inputs import Inputs, require_moderate

_REMEDY = "fill it in, leave the row out, or use og.fit, which handles gaps"


@dataclass(frozen=True, eq=False)
class Data:
    inputs: Inputs
    x: Array  # as kernels see it
    y: Array
    y_sd: Array | None = None
    target: str = "y"
    kept: Array | None = None  # where some rows were left out: which of the given rows these are
    filled: int = 0  # how many missing inputs were filled in

    @classmethod
    def of(cls, x: Any, y: Any, y_sd: Any = None) -> "Data":
        """Refuses any gap."""
        inputs, matrix = Inputs.of(x)
        return cls.with_gaps(inputs, matrix, y, y_sd).complete()

    @classmethod
    def with_gaps(cls, inputs: Inputs, matrix: Array, y: Any, y_sd: Any = None) -> "Data":
        target, values = read_numbers(y, "y", len(matrix))
        if not len(matrix):
            raise OgiveError("there are no rows; give at least one observation")
        return cls(inputs, matrix, values, read_error_bars(y_sd, len(matrix), np.isnan(values)), target)

    def complete(self) -> "Data":
        self.inputs.require_complete(self.x, _REMEDY)
        if np.isnan(self.y).any():
            raise OgiveError(f"{self.target} is missing (NaN) in row {np.argmax(np.isnan(self.y))}; {_REMEDY}")
        return self

    def __len__(self) -> int:
        return len(self.y)

    @property
    def left_out(self) -> int:
        return 0 if self.kept is None else len(self.kept) - len(self)

    def given_row(self, row: int) -> int:
        """A row's position among those that the user gave."""
        return int(row if self.kept is None else np.flatnonzero(self.kept)[row])

    def take(self, rows: Array) -> "Data":
        y_sd = None if self.y_sd is None else self.y_sd[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], y_sd=y_sd, kept=None)

    def extended(self, x: Any, y: Any, y_sd: Any = None) -> "Data":
        if self.y_sd is not None and y_sd is None:
            raise OgiveError("the model was fitted with error bars; give y_sd for the new rows too")
        inputs, matrix = self.inputs.read(x)
        new = Data.with_gaps(inputs, inputs.filled(matrix), y, y_sd).complete()
        old_sd = np.zeros(len(self)) if self.y_sd is None else self.y_sd
        return replace(
            self,
            inputs=inputs,
            x=np.vstack([self.x, new.x]),
            y=np.concatenate([self.y, new.y]),
            y_sd=None if new.y_sd is None else np.concatenate([old_sd, new.y_sd]),
            kept=None if self.kept is None else np.concatenate([self.kept, np.ones(len(new), bool)]),
            filled=self.filled + int(np.isnan(matrix).sum()),
        )


def read_numbers(given: Any, what: str, count: int) -> tuple[str, Array]:
    """The name and a copy of one numeric column with `count` rows."""
    _, names, columns = split(given, what)
    if len(columns) != 1:
        raise OgiveError(f"{what} has {len(columns)} columns; give one, with a value for each row")
    name = names[0] if names else what
    cells = read_cells(columns[0], name, "number")
    if cells.kind != "number":
        raise OgiveError(f"{name} holds {cells.kind}s; convert them to numbers")
    if len(cells.values) != count:
        raise OgiveError(f"x has {count:,} rows but {what} has {len(cells.values):,}; make the lengths equal")
    require_moderate(cells.values, name)
    return name, cells.values.copy()


def read_error_bars(y_sd: Any, count: int, unused: Array | bool = False) -> Array | None:
    """One standard deviation for each row, from one for each or one for all."""
    if y_sd is None:
        return None
    name, values = read_numbers(np.full(count, y_sd) if np.ndim(y_sd) == 0 else y_sd, "y_sd", count)
    for row in np.flatnonzero(~((values >= 0) | unused)):
        problem = "missing (NaN)" if np.isnan(values[row]) else f"negative ({values[row]})"
        raise OgiveError(f"the error bar {name} is {problem} in row {row}; give its sd, or leave the row out")
    return values
