"""Curves: any function from encoded rows to marginals, drawn along one input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Role
from ogive.queries.grids import rows_along

MOST_PANELS = 9


class Uncertain(Protocol):
    """What a picture asks of a `Distribution`, a `Gaussian` or a `Prediction`."""

    @property
    def mean(self) -> Array: ...

    def quantile(self, probability: float, /) -> Array: ...

    def interval(self, level: float, /) -> tuple[Array, Array]: ...


Ask: TypeAlias = Callable[[Array], Uncertain]  # from encoded rows


def axis_of(field: Field) -> Axis:
    if field.kind == "category":
        return Axis(field.name, kind="category", ticks=field.levels)
    if field.kind == "date":
        return Axis(f"{field.name} ({field.zone})" if field.zone else field.name, kind="date", zone=field.zone)
    return Axis(f"{field.name} (days)" if field.kind == "duration" else field.name)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The positions that one column of the encoded rows takes in a picture."""

    column: int
    positions: Array
    axis: Axis

    @classmethod
    def over(
        cls, fields: Sequence[Field], x: Array, column: int, count: int, limits: tuple[float, float] | None = None
    ) -> "Sweep":
        """The levels that the rows x have, or `count` even steps between the limits, by default those of x."""
        field, seen = fields[column], x[:, column]
        if field.kind == "category":
            return cls(column, np.unique(seen), axis_of(field))
        low, high = limits or (seen.min(), seen.max())
        return cls(column, np.linspace(low, high, count), axis_of(field))

    @property
    def is_discrete(self) -> bool:
        return self.axis.kind == "category"

    def rows(self, through: Array) -> Array:
        """With the other columns as in the row `through`."""
        return rows_along(through, self.column, self.positions)


def trace(
    positions: Array,
    middle: Array,
    interval: tuple[Array, Array] | None = None,
    *,
    as_dots: bool = False,
    role: Role = "mean",
    label: str = "",
    band_label: str = "",
    between: Sequence[Layer] = (),
) -> list[Layer]:
    """A line in its band, or dots with their bars. The layers `between` lie over the band and under the line."""
    if as_dots:
        lower, upper = interval or (None, None)
        return [*between, Points(positions, middle, lower=lower, upper=upper, role=role, label=label)]
    shade = "band" if role == "mean" else role
    bands = [] if interval is None else [Band(positions, *interval, role=shade, label=band_label)]
    return [*bands, *between, Line(positions, middle, role=role, label=label)]


def curve(
    ask: Ask,
    along: Sweep,
    through: Array,
    *,
    label: str,
    title: str = "",
    level: float = 0.95,
    median: bool = False,
    role: Role = "mean",
    legend: bool = False,
    under: Sequence[Layer] = (),
    over: Sequence[Layer] = (),
) -> Figure:
    """The mean or the median in its interval, with the other inputs as in the row `through`."""
    found = ask(along.rows(through))
    name, middle = ("median", found.quantile(0.5)) if median else ("mean", found.mean)
    share = f"{100 * level:g}%"
    if along.is_discrete:
        name += f", {share}"
    layers = trace(
        along.positions,
        middle,
        found.interval(level),
        as_dots=along.is_discrete,
        role=role,
        label=name if legend else "",
        band_label=f"{share} interval" if legend else "",
    )
    return Figure([*under, *layers, *over], title=title, x=along.axis, y=Axis(label))


def drawn_classes(classes: Sequence[object]) -> range:
    """Their codes. Of two classes, the first says nothing more than the second."""
    return range(1 if len(classes) == 2 else 0, len(classes))


def middle_of(found: Uncertain) -> tuple[str, Array]:
    """The mean, with its name; or the median where a skewed value's mean leaves its own interval behind."""
    lower, upper = found.interval(0.5)
    typical = ((found.mean >= lower) & (found.mean <= upper)).all() or (lower == upper).any()
    return ("Mean", found.mean) if typical else ("Median", found.quantile(0.5))
