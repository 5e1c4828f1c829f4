"""The observed rows, checked and encoded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells, shared_index
from ogive.data.inputs import Inputs, require_moderate
from ogive.data.targets import one_column, read_labels
from ogive.errors import OgiveError, RowError
from ogive.gaussian.marginals import read_only
from ogive.likelihoods.base import Observed, Rule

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
    exposure: Array | None = None
    classes: tuple[Any, ...] = ()  # if y holds labels, it holds their positions among these
    index: Any = None  # the labels of the given rows, if they came in pandas; no file or update keeps them

    def __post_init__(self) -> None:
        """A fitted model keeps these arrays and what it worked out from them, so it hands out read-only views."""
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and value.flags.writeable:
                vars(self)[name] = read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # arrays come out of a pickle writable

    @classmethod
    def of(cls, x: Any, y: Any, y_sd: Any = None, exposure: Any = None, labels: bool = False) -> "Data":
        """Refuses any gap."""
        inputs, matrix = Inputs.of(x)
        data = cls.with_gaps(inputs, matrix, y, y_sd, exposure, labels).complete()
        return replace(data, index=shared_index(x, y=y, y_sd=y_sd, exposure=exposure))

    @classmethod
    def with_gaps(
        cls,
        inputs: Inputs,
        matrix: Array,
        y: Any,
        y_sd: Any = None,
        exposure: Any = None,
        labels: bool = False,
        classes: tuple[Any, ...] = (),
    ) -> "Data":
        if labels:
            target, values, classes = read_labels(y, classes)
            _require_length(values, "y", len(matrix))
        else:
            target, values = read_numbers(y, "y", len(matrix))
        if not len(matrix):
            raise OgiveError("there are no rows; give at least one observation")
        missing = False if y_sd is None and exposure is None else np.isnan(values)
        error_bars = read_error_bars(y_sd, len(matrix), missing)
        exposure = read_exposure(exposure, len(matrix), missing)
        return cls(inputs, matrix, values, error_bars, target, exposure=exposure, classes=classes)

    @property
    def observed(self) -> Observed:
        return Observed(self.y, self.y_sd, self.exposure, self.classes, self.x)

    def require(self, rule: Rule) -> None:
        """Names the first row whose target breaks the rule."""
        holds, remedy = rule
        if not holds.all():
            row = int(np.argmin(holds))
            raise RowError.at(self.given_row(row), f"{self.target} is {self.y[row]:.10g}", remedy)

    def complete(self) -> "Data":
        self.inputs.require_complete(self.x, _REMEDY)
        if np.isnan(self.y).any():
            raise RowError(f"{self.target} is missing (NaN) in row ", np.argmax(np.isnan(self.y)), f"; {_REMEDY}")
        return self

    def __len__(self) -> int:
        return len(self.y)

    @property
    def left_out(self) -> int:
        return 0 if self.kept is None else len(self.kept) - len(self)

    @property
    def used(self) -> Array:
        """`kept`, also where no row was left out."""
        return np.ones(len(self), bool) if self.kept is None else self.kept

    def given_row(self, row: int) -> int:
        """A row's position among those that the user gave."""
        return int(np.flatnonzero(self.used)[row])

    def take(self, rows: Array) -> "Data":
        taken = self.observed.take(rows)
        return replace(
            self, x=self.x[rows], y=taken.y, y_sd=taken.y_sd, exposure=taken.exposure, kept=None, index=None
        )

    def extended(self, x: Any, y: Any, y_sd: Any = None, exposure: Any = None) -> "Data":
        shared_index(x, y=y, y_sd=y_sd, exposure=exposure)
        return self.with_rows(*self.inputs.read(x), y, y_sd, exposure)

    def with_rows(self, inputs: Inputs, matrix: Array, y: Any, y_sd: Any = None, exposure: Any = None) -> "Data":
        """`extended` by inputs that have been read."""
        if self.exposure is not None and exposure is None:
            raise OgiveError("the model was fitted with exposures; give the exposure of the new rows too")
        if self.y_sd is not None and y_sd is None:
            raise OgiveError("the model was fitted with error bars; give y_sd for the new rows too")
        new = Data.with_gaps(
            inputs, inputs.filled(matrix), y, y_sd, exposure, bool(self.classes), self.classes
        ).complete()
        old_exposure = np.ones(len(self)) if self.exposure is None else self.exposure
        old_sd = np.zeros(len(self)) if self.y_sd is None else self.y_sd
        return replace(
            self,
            inputs=inputs,
            x=np.vstack([self.x, new.x]),
            y=np.concatenate([self.y, new.y]),
            y_sd=None if new.y_sd is None else np.concatenate([old_sd, new.y_sd]),
            exposure=None if new.exposure is None else np.concatenate([old_exposure, new.exposure]),
            kept=None if self.kept is None else np.concatenate([self.kept, np.ones(len(new), bool)]),
            filled=self.filled + int(np.isnan(matrix).sum()),
            index=None,
        )


def read_numbers(given: Any, what: str, count: int) -> tuple[str, Array]:
    """The name and a copy of one numeric column with `count` rows."""
    name, column = one_column(given, what)
    cells = read_cells(column, name, "number")
    if cells.kind != "number":
        raise OgiveError(f"{name} holds {cells.kind}s; convert them to numbers")
    _require_length(cells.values, what, count)
    require_moderate(cells.values, name)
    return name, cells.values.copy()


def _require_length(values: Array, what: str, count: int) -> None:
    if len(values) != count:
        raise OgiveError(f"x has {count:,} rows but {what} has {len(values):,}; make the lengths equal")


def read_exposure(exposure: Any, count: int, unused: Array | bool = False) -> Array | None:
    """The time, area or population behind each count, from one for each or one for all."""
    if exposure is None:
        return None
    name, values = read_numbers(np.full(count, exposure) if np.ndim(exposure) == 0 else exposure, "exposure", count)
    for row in np.flatnonzero(~((values > 0) | unused)):
        value = "missing (NaN)" if np.isnan(values[row]) else f"{values[row]:g}"
        raise RowError.at(
            int(row), f"{name} is {value}", "an exposure must be positive; correct it or leave the row out"
        )
    return values


def read_error_bars(y_sd: Any, count: int, unused: Array | bool = False) -> Array | None:
    """One standard deviation for each row, from one for each or one for all."""
    if y_sd is None:
        return None
    name, values = read_numbers(np.full(count, y_sd) if np.ndim(y_sd) == 0 else y_sd, "y_sd", count)
    for row in np.flatnonzero(~((values >= 0) | unused)):
        problem = "missing (NaN)" if np.isnan(values[row]) else f"negative ({values[row]})"
        raise RowError(f"the error bar {name} is {problem} in row ", row, "; give its sd, or leave the row out")
    return values
