"""How a user's input columns become a matrix of floats, the same way at fitting and at prediction."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from dataclasses import field as attribute
from functools import cached_property
from typing import Any, get_args

import numpy as np

from ogive.arrays import Array
from ogive.data.copula import POINTS, Copula
from ogive.data.frames import Cells, Form, Kind, declared_order, label_of, read_cells, rezoned, split
from ogive.data.places import Place, without_geometry
from ogive.data.roles import Candidate, Role
from ogive.data.times import as_times
from ogive.errors import OgiveError, RowError, alternatives
from ogive.kernels.columns import InputColumn, numbered_columns
from ogive.words import counted

MISSING_LEVEL = "(missing)"
CELLS_AT_ONCE = 2_000_000
LARGEST = 1e140
_KINDS: dict[Role | None, Kind] = {"category": "category", "number": "number", "place": "number"}
NEW_SAMPLE = -1.0  # the fitted ones are numbered from 0
_PLURALS = {"number": "numbers", "date": "dates", "duration": "durations", "category": "text"}


@dataclass(frozen=True)
class Field:
    """One input column."""

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    zone: str | None = None
    fill: float | None = None  # for a blank that no copula speaks for; without it such a row cannot be used
    flagged: bool = False  # whether a column of its own tells the model where values were filled in
    twin: str | None = None  # the flagged field that had the very same gaps, whose flag this one shares
    role: Role | None = None  # as the user gave it or `og.fit` decided it
    added: bool = False  # it names the output, in the long table that stands for a user's wide one
    ordered: bool = False  # its levels run from lowest to highest, and kernels see each one's rank as a number

    @classmethod
    def of(cls, name: str, cells: Cells, order: tuple[str, ...], role: Role | None) -> "Field":
        if order:
            return cls(name, "category", order, role=role, ordered=True)
        return cls(name, cells.kind, zone=cells.zone, role=role).with_levels_of(cells)

    @property
    def kernel_kind(self) -> Kind:
        return "number" if self.ordered else self.kind

    def encode(self, cells: Cells) -> Array:
        if cells.kind != self.kind and not cells.missing.all():
            example = cells.values[~cells.missing][0]
            raise OgiveError(
                f"column {self.name!r} held {_PLURALS[self.kind]} when the model was fitted, but now holds "
                f"{_PLURALS[cells.kind]}{f' such as {example!r}' if cells.kind == 'category' else ''}; convert it"
            )
        if self.kind != "category":
            return rezoned(cells, self.zone) if self.kind == "date" else cells.values
        if self.ordered and (unplaced := set(cells.values) - {None, *self.levels}):
            row = next(row for row, label in enumerate(cells.values) if label in unplaced)
            remedy = f", which has no place in its order; {alternatives(cells.values[row], self.levels)}"
            raise RowError(f"column {self.name!r} holds {cells.values[row]!r} in row ", row, remedy)
        # A level that the model has not seen gets a new code, which differs from every other.
        levels = self.with_levels_of(cells).levels
        codes = {None: np.nan} | {level: float(code) for code, level in enumerate(levels)}
        return np.array([codes[label] for label in cells.values])

    def with_levels_of(self, cells: Cells) -> "Field":
        if self.kind != "category":
            return self
        return replace(self, levels=(*self.levels, *sorted(set(cells.values) - {None, *self.levels})))

    def decode(self, values: Array) -> Any:
        if self.kind == "category":
            return np.array([*self.levels, None], dtype=object)[np.minimum(values, len(self.levels)).astype(int)]
        if self.kind == "duration":
            return np.round(values * 86_400e6).astype("timedelta64[us]")
        return as_times(values, self.zone) if self.kind == "date" else values


@dataclass(frozen=True)
class Inputs:
    fields: tuple[Field, ...]
    form: Form = "matrix"
    copula: Copula | None = attribute(default=None, compare=False, kw_only=True)  # what a blank may have held
    ignored: tuple[tuple[int, str], ...] = ()  # the positions and names of given columns that are no fields
    sample: str | None = None  # the label of a last column that tells replicates apart: see `data.samples`
    place: Place | None = attribute(default=None, kw_only=True)

    @classmethod
    def of(cls, x: Any, roles: Mapping[Any, str] | None = None) -> tuple["Inputs", Array]:
        """Describes x, and encodes it with NaN wherever a value is missing."""
        x, place = without_geometry(x)
        form, names, columns = split(x)
        if not columns:
            raise OgiveError("x has no columns; give at least one input")
        names = names or [column.label for column in numbered_columns(len(columns))]
        given = _given_roles(roles or {}, names)
        if place is not None:
            given = _given_roles(given | dict.fromkeys(place.names, "place"), names)
        ignored = tuple((j, name) for j, name in enumerate(names) if given.get(name) == "ignored")
        used = {name: column for name, column in zip(names, columns, strict=True) if given.get(name) != "ignored"}
        if not used:
            raise OgiveError("every column of x is ignored; keep at least one input")
        orders = {name: _order_of(column, given.get(name)) for name, column in used.items()}
        cells = [
            read_cells(column, f"column {name!r}", "category" if orders[name] else _KINDS.get(given.get(name)))
            for name, column in used.items()
        ]
        fields = list(map(Field.of, used, cells, orders.values(), map(given.get, used)))
        for field, one in zip(fields, cells, strict=True):
            if field.kernel_kind == "category" and field.role == "time":
                raise OgiveError(f"column {field.name!r} holds text, so it cannot be the time; convert it to dates")
            if one.is_plain_text and field.role is None and len(field.levels) > max(20, 0.8 * len(one.values)):
                raise OgiveError(
                    f"column {field.name!r} holds text that differs in nearly every row, such as "
                    f"{field.levels[0]!r}; convert it to numbers or dates (og.read_table does), or leave it out"
                )
        inputs = cls(tuple(fields), form, ignored, place=place)
        return inputs, inputs._matrix(cells)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def columns(self) -> tuple[InputColumn, ...]:
        """What kernels see: the fields, then a flag for each that had gaps, then any column of samples."""
        flags = (InputColumn(f"{field.name} {MISSING_LEVEL}") for field in self.fields if field.flagged)
        samples = [] if self.sample is None else [InputColumn(self.sample, "category", reserved=True)]
        return (
            *(InputColumn(field.name, field.kernel_kind, field.levels) for field in self.fields),
            *flags,
            *samples,
        )

    @property
    def as_given(self) -> "Inputs":
        """Without an added field, which is the last, and without a column of samples."""
        return replace(self, fields=tuple(field for field in self.fields if not field.added), sample=None)

    def candidates(self, matrix: Array) -> list[Candidate]:
        """Each field with its encoded values, for finding roles."""
        return [Candidate(field.name, field.kernel_kind, matrix[:, j]) for j, field in enumerate(self.fields)]

    def read(self, x: Any) -> tuple["Inputs", Array]:
        """Encodes new rows, with NaN where a value is missing. The description gains any new levels."""
        if type(x) is np.ndarray and x.dtype.kind == "f" and x.shape[-1:] == (self._plain_width,) and x.ndim < 3:
            matrix = x.astype(float, order="C").reshape(-1, len(self.fields))
            if np.abs(matrix).max(initial=0) <= LARGEST:  # else there is a blank, or a column to complain of
                return self, self.wrapped(matrix)
        columns = zip(self.fields, self._matched(without_geometry(x, self.place)[0]), strict=True)
        cells = [read_cells(column, f"column {field.name!r}", field.kind) for field, column in columns]
        matrix = self._matrix(cells)
        fields = tuple(field.with_levels_of(one) for field, one in zip(self.fields, cells, strict=True))
        return self if fields == self.fields else replace(self, fields=fields), matrix

    @cached_property
    def _plain_width(self) -> int | None:
        """If every field is a number, so that an array of floats is its own encoding."""
        return len(self.fields) if all(field.kind == "number" for field in self.fields) else None

    def warn_of_new_levels(self, later: "Inputs") -> None:
        """A misspelt category would otherwise pass for one that the model knows nothing about."""
        for field, extended in zip(self.fields, later.fields, strict=True):
            if len(extended.levels) > len(field.levels):
                label = extended.levels[len(field.levels)]
                known = alternatives(label, (level for level in field.levels if level != MISSING_LEVEL))
                warnings.warn(
                    f"column {field.name!r} holds {label!r}, which is predicted as a new category; {known}",
                    stacklevel=3,
                )

    def known_rows(self, matrix: Array) -> Array | None:
        """Which rows can be predicted, unless all can. The others get a warning."""
        gaps = self.unfillable(matrix)
        if not gaps.any():
            return None
        known = np.asarray(~gaps.any(axis=1))
        first, *others = np.flatnonzero(~known)
        name = self.names[int(np.argmax(gaps[first]))]
        more = f" (as are those of {len(others):,} more rows)" if others else ""
        warnings.warn(f"column {name!r} is missing in row {first}, whose prediction is NaN{more}", stacklevel=3)
        return known

    def unfillable(self, matrix: Array) -> Array:
        """The blank cells without which a row cannot be used."""
        return np.asarray(np.isnan(matrix[:, : len(self.fields)]) & [field.fill is None for field in self.fields])

    @property
    def uncertain(self) -> Array:
        """For each field, whether a blank stands for an unknown value, and not for a fixed one or for no row."""
        names = set(self.copula.names if self.copula else ())
        return np.array(
            [one.name in names and one.fill is not None and MISSING_LEVEL not in one.levels for one in self.fields]
        )

    def marked(self, matrix: Array) -> Array:
        """Rows as a fitted model takes them: with the flags added, and NaN left where a value is uncertain."""
        if self.sample is not None:
            return np.column_stack([replace(self, sample=None).marked(matrix), np.full(len(matrix), NEW_SAMPLE)])
        if all(field.fill is None for field in self.fields):
            return matrix
        gaps = np.isnan(matrix)
        fills = np.where(self.uncertain, np.nan, np.array([field.fill for field in self.fields], float))
        flags = (gaps[:, fields].any(axis=1) for fields in self.flag_fields)
        return np.column_stack([np.where(gaps, fills, matrix) if gaps.any() else matrix, *flags])

    def filled(self, matrix: Array) -> Array:
        """Rows as kernels see them: with the flags added, and typical values where those are uncertain."""
        return self.typical(self.marked(matrix))

    def typical(self, x: Array) -> Array:
        """Marked rows, with each blank's mean or likeliest level given the rest of its row."""
        found = x.copy() if np.isnan(x).any() else x
        for rows, middle, _ in self.plausible(x):
            found[rows] = middle
        return found

    def plausible(self, x: Array) -> Iterator[tuple[Array, Array, Array]]:
        """In batches, the marked rows that have blanks: their positions, and their typical and plausible values.

        The last are (rows, points, columns).
        """
        blank = np.isnan(x[:, : len(self.fields)]) & self.uncertain
        if self.copula is None or not blank.any():
            return
        positions = [self.names.index(name) for name in self.copula.names]
        every, size = np.flatnonzero(blank.any(axis=1)), 1 + CELLS_AT_ONCE // (POINTS * x.shape[1])
        for rows in np.split(every, range(size, len(every), size)):
            drawn = np.repeat(x[rows, None], POINTS, axis=1)
            drawn[:, :, positions] = self.copula.plausible(x[rows][:, positions])
            middle, points = x[rows], np.repeat(x[rows, None], POINTS, axis=1)
            for j in np.flatnonzero(blank[rows].any(axis=0)):
                own = blank[rows, j]
                points[own, :, j] = values = drawn[own, :, j]
                middle[own, j] = _commonest(values) if self.fields[j].kind == "category" else _mean(values)
            yield rows, middle, points

    @property
    def flag_fields(self) -> list[list[int]]:
        """For each flag, the positions of the fields whose gaps it marks."""
        flagged = (field.name for field in self.fields if field.flagged)
        return [[j for j, one in enumerate(self.fields) if name in (one.name, one.twin)] for name in flagged]

    def encode(self, x: Any) -> Array:
        """New rows as kernels see them. A row that lacks a value which cannot be filled in is refused."""
        return self.typical(self.encode_marked(x))

    def encode_marked(self, x: Any) -> Array:
        """The same, with NaN left where a value is uncertain."""
        matrix = self.read(x)[1]
        self.require_fillable(matrix)
        return self.marked(matrix)

    def require_fillable(self, matrix: Array) -> None:
        self.require_complete(np.where(self.unfillable(matrix), np.nan, 0))

    def require_complete(self, matrix: Array, remedy: str = "fill it in or leave the row out") -> None:
        if np.isnan(matrix).any():
            row, column = np.argwhere(np.isnan(matrix))[0]
            raise RowError(f"column {self.fields[column].name!r} is missing (NaN) in row ", row, f"; {remedy}")

    def restore(self, matrix: Array) -> Any:
        """Encoded rows in the form that the user gave."""
        columns = {field.name: field.decode(matrix[:, j]) for j, field in enumerate(self.fields)}
        if self.form == "vector" and not self.fields[0].ordered:
            return np.asarray(columns[self.names[0]])
        if self.form == "matrix" and all(field.kind == "number" for field in self.fields):
            return matrix[:, : len(self.fields)]
        import pandas as pd

        frame = pd.DataFrame(columns)
        frame = frame.astype(
            {one.name: pd.CategoricalDtype(one.levels, True) for one in self.fields if one.ordered}
        )
        if self.form == "matrix":
            return frame.to_numpy()
        return frame.iloc[:, 0] if self.form in ("series", "vector") else frame

    def _matched(self, x: Any) -> list[Any]:
        form, names, columns = split(x)
        is_labelled = hasattr(x, "iloc") and x.index.nlevels == 1 and (names or x.index.dtype.kind == "O")
        if form != "frame" and len(self.fields) > 1 and is_labelled:
            form, names, columns = split(x.to_dict())  # one row of a frame, or its means
        if names is not None and form == "frame" and self.form in ("frame", "series"):
            for name in self.names:
                if name not in names:
                    raise OgiveError(
                        f"the model needs a column {name!r}, which is not there; {alternatives(name, names)}"
                    )
            return [columns[names.index(name)] for name in self.names]
        if form == "vector" and len(self.fields) > 1 and len(columns[0]) == len(self.fields):  # one point
            return split([list(columns[0])])[2]
        if self.ignored and len(columns) == len(self.fields) + len(self.ignored):
            return [column for j, column in enumerate(columns) if j not in dict(self.ignored)]
        if len(columns) != len(self.fields):
            raise OgiveError(
                f"x has {counted(len(columns), 'column')}, but the model was fitted on "
                f"{len(self.fields)} ({', '.join(self.names[:12])}); give one row for each point"
            )
        return columns

    def _matrix(self, cells: list[Cells]) -> Array:
        matrix = np.empty((len(cells[0].values), len(cells)))
        for position, (field, one) in enumerate(zip(self.fields, cells, strict=True)):
            matrix[:, position] = values = field.encode(one)
            require_moderate(values, f"column {field.name!r}")
        return self.wrapped(matrix)

    def wrapped(self, matrix: Array) -> Array:
        """With each longitude written as the fitted ones are."""
        if self.place is None or not self.place.on_sphere:
            return matrix
        columns, matrix = self.place.columns(self.names), matrix.copy()
        matrix[:, columns] = self.place.wrapped(matrix[:, columns])
        return matrix


def _order_of(column: Any, role: Role | None) -> tuple[str, ...]:
    """A role can overrule it, and two levels have no order that a kernel could use."""
    levels = () if role in ("category", "group") else declared_order(column)
    return tuple(map(label_of, levels)) if len(levels) > 2 else ()


def _given_roles(roles: Mapping[Any, Any], names: list[str]) -> dict[str, Role]:
    """By the columns' names. Those of an array may be given by position."""
    if not isinstance(roles, Mapping):
        raise OgiveError(f'roles must be a dict such as {{"patient": "group"}}, got {roles!r}')
    given = {}
    for column, role in roles.items():
        is_position = isinstance(column, int) and str(column) not in names and 0 <= column < len(names)
        name = names[column] if is_position else str(column)
        if name not in names:
            raise OgiveError(f"roles names {column!r}, which is no input; {alternatives(column, names)}")
        if role not in get_args(Role):
            raise OgiveError(f"there is no role {role!r} for {name!r}; {alternatives(role, get_args(Role))}")
        given[name] = role
    times, places = ([name for name in given if given[name] == role] for role in ("time", "place"))
    if len(times) > 1:
        raise OgiveError(f"{times[0]!r} and {times[1]!r} are both given as the time; make one of them a number")
    if len(places) not in (0, 2, 3):
        raise OgiveError(
            f"a place has two or three coordinates, but {len(places)} columns have that role; name each"
        )
    return given


def _mean(values: Array) -> Array:
    """Of each row. That of equal values is that value to the last bit, so a constant column stays one."""
    return values[:, 0] + (values - values[:, :1]).mean(axis=1)


def _commonest(codes: Array) -> Array:
    counts = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)
    return np.where(counts == counts.max(axis=1, keepdims=True), codes, np.inf).min(axis=1)


def require_moderate(values: Array, label: str) -> None:
    """Refuses infinities, and numbers whose squares would be infinite."""
    if values.size and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > LARGEST:
        row = int(np.argmax(np.abs(values) > LARGEST))
        size = "infinite" if np.isinf(values[row]) else "too large to compute with"
        raise RowError(f"{label} is {size} ({values[row]}) in row ", row, "; correct it or leave the row out")
