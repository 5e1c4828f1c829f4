"""The observed rows, checked and encoded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells, shared_index
from ogive.data.inputs import Inputs, require_moderate
from ogive.data.limits import split_limits
from ogive.data.targets import one_column, read_labels
from ogive.errors import OgiveError, RowError
from ogive.gaussian.marginals import read_only
from ogive.likelihoods.base import Likelihood, Observed
from ogive.likelihoods.extras import CENSORED, ERROR_BARS, EXTRAS, Extra
from ogive.likelihoods.noise import Noise

Given: TypeAlias = Mapping[str, Any] | None  # extra columns by name, as the user gave them

GAUSSIAN = Noise()
_REMEDY = "fill it in, leave the row out, or use og.fit, which handles gaps"


@dataclass(frozen=True, eq=False)
class Blanks:
    """The inputs that were blank, in whose place `Data.x` holds typical values."""

    cells: Array  # true where they are, as (rows, fields)
    variances: Array  # what that adds to each latent process, as (rows, processes); one column serves them all
    scale: str | None = None  # of those processes, as text, once a model has found the variances

    @classmethod
    def of(cls, inputs: Inputs, matrix: Array) -> "Blanks | None":
        """Of rows that have been read. Only a fitted model can tell their variances."""
        cells = np.isnan(matrix) & inputs.uncertain
        return cls(cells, np.zeros((len(cells), 1))) if cells.any() else None

    def take(self, rows: Array) -> "Blanks | None":
        cells = self.cells[rows]
        return replace(self, cells=cells, variances=self.variances[rows]) if cells.any() else None


@dataclass(frozen=True, eq=False)
class Data:
    inputs: Inputs
    x: Array  # as kernels see it
    y: Array
    extras: Mapping[str, Array] = field(default_factory=dict)  # such as y_sd: see `likelihoods.extras`
    target: str = "y"
    kept: Array | None = None  # where some rows were left out: which of the given rows these are
    filled: int = 0  # how many missing inputs were filled in
    classes: tuple[Any, ...] = ()  # if y holds labels, it holds their positions among these
    index: Any = None  # the labels of the given rows, if they came in pandas; no file or update keeps them
    blanks: Blanks | None = None

    def __post_init__(self) -> None:
        """A fitted model keeps these arrays and what it worked out from them, so it hands out read-only views."""
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and value.flags.writeable:
                vars(self)[name] = read_only(value)
        vars(self)["extras"] = {name: read_only(column) for name, column in self.extras.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # arrays come out of a pickle writable

    @classmethod
    def of(cls, x: Any, y: Any, extras: Given = None, likelihood: Likelihood = GAUSSIAN) -> "Data":
        """Refuses any gap."""
        inputs, matrix = Inputs.of(x)
        data = cls.with_gaps(inputs, matrix, y, extras, likelihood).complete()
        return replace(data, index=shared_index(x, y=y, **extras or {}))

    @classmethod
    def with_gaps(
        cls,
        inputs: Inputs,
        matrix: Array,
        y: Any,
        extras: Given,
        likelihood: Likelihood,
        classes: tuple[Any, ...] = (),
    ) -> "Data":
        if likelihood.labels:
            target, values, classes = read_labels(y, classes, likelihood.ordered)
            _require_length(values, "y", len(matrix))
        else:
            y, extras = _without_limits(y, extras)
            target, values = read_numbers(y, "y", len(matrix))
        if not len(matrix):
            raise OgiveError("there are no rows; give at least one observation")
        return cls(
            inputs, matrix, values, read_extras(extras, likelihood, len(matrix), values), target, classes=classes
        )

    @property
    def observed(self) -> Observed:
        return Observed(self.y, self.extras, self.classes, self.x)

    @property
    def named_y(self) -> Any:
        """The target as `og.fit` takes it. Its name may tell its bounds."""
        return {self.target: self.y}

    @property
    def error_bars(self) -> Array | None:
        return self.extras.get(ERROR_BARS.name)

    @property
    def censored(self) -> Array:
        """-1 where the truth is below y, 1 where it is above, and 0 where y was measured."""
        return self.extras.get(CENSORED.name, np.broadcast_to(0.0, len(self)))

    def with_error_bars(self, sds: Array | None) -> "Data":
        return self if sds is None else replace(self, extras={**self.extras, ERROR_BARS.name: sds})

    @property
    def marked(self) -> Array:
        """`x` with NaN where a value is uncertain, as a fitted model takes new rows."""
        if self.blanks is None:
            return self.x
        flags = self.x.shape[1] - self.blanks.cells.shape[1]
        return np.where(np.pad(self.blanks.cells, [(0, 0), (0, flags)]), np.nan, self.x)

    def blank_variances(self, process: int = 0) -> Array | float:
        """How far a latent process at each row's true inputs may be from its value at `x`."""
        if self.blanks is None:
            return 0.0
        return self.blanks.variances[:, min(process, self.blanks.variances.shape[1] - 1)]

    def blanks_after(self, cells: Array) -> Blanks | None:
        """Those of these rows, followed by new ones that have these blank cells."""
        if self.blanks is None and not cells.any():
            return None
        old = self.blanks or Blanks(np.zeros((len(self), cells.shape[1]), bool), np.zeros((len(self), 1)))
        return Blanks(np.vstack([old.cells, cells]), np.pad(old.variances, [(0, len(cells)), (0, 0)]), old.scale)

    @property
    def size(self) -> str | None:
        """The name of the extra to which the target is proportional, such as an exposure, if there is one."""
        return next((name for name in self.extras if name in EXTRAS and EXTRAS[name].is_size), None)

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
        blanks = self.blanks and self.blanks.take(rows)
        return replace(self, x=self.x[rows], y=taken.y, extras=taken.extras, kept=None, index=None, blanks=blanks)

    def extended(self, x: Any, y: Any, extras: Given, likelihood: Likelihood) -> "Data":
        shared_index(x, y=y, **extras or {})
        return self.with_rows(*self.inputs.read(x), y, extras, likelihood)

    def with_rows(self, inputs: Inputs, matrix: Array, y: Any, extras: Given, likelihood: Likelihood) -> "Data":
        """`extended` by inputs that have been read."""
        for name in self.extras:
            if (extras or {}).get(name) is None and not likelihood.extra(name).is_optional:
                plural = likelihood.extra(name).plural
                raise OgiveError(f"the model was fitted with {plural}; give {name} for the new rows too")
        new = Data.with_gaps(inputs, inputs.filled(matrix), y, extras, likelihood, self.classes).complete()
        old, later = (
            {name: np.full(len(one), likelihood.extra(name).neutral) for name in other.extras} | dict(one.extras)
            for one, other in ((self, new), (new, self))
        )
        return replace(
            self,
            inputs=inputs,
            x=np.vstack([self.x, new.x]),
            y=np.concatenate([self.y, new.y]),
            extras={name: np.concatenate([old[name], column]) for name, column in later.items()},
            kept=None if self.kept is None else np.concatenate([self.kept, np.ones(len(new), bool)]),
            filled=self.filled + int(np.isnan(matrix).sum()),
            index=None,
            blanks=self.blanks_after(np.isnan(matrix) & inputs.uncertain),
        )


def _without_limits(y: Any, extras: Given) -> tuple[Any, Given]:
    """Cells such as <0.7 become their number and a flag."""
    limited = split_limits(y)
    if limited is None:
        return y, extras
    if (extras or {}).get(CENSORED.name) is not None:
        raise OgiveError("y has limits such as <0.7, and censored= is given too; leave out one of them")
    return limited[0], {**(extras or {}), CENSORED.name: limited[1]}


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


def read_extras(given: Given, likelihood: Likelihood, count: int, y: Array | None = None) -> dict[str, Array]:
    """Those that are not None."""
    columns = {name: column for name, column in (given or {}).items() if column is not None}
    return {name: read_extra(likelihood.extra(name), column, count, y) for name, column in columns.items()}


def read_extra(extra: Extra, given: Any, count: int, y: Array | None = None) -> Array:
    """A value for each row, from one for each or one for all. Rows whose y is missing may hold anything."""
    name, values = read_numbers(np.full(count, given) if np.ndim(given) == 0 else given, extra.name, count)
    allowed = extra.allows(values) if y is None else extra.allows(values) | np.isnan(y)
    if not allowed.all():
        row = int(np.argmin(allowed))
        value = "missing (NaN)" if np.isnan(values[row]) else f"{values[row]:g}"
        raise RowError.at(row, f"{name} is {value}", extra.requirement)
    return values
