"""Pictures as plain data. Positions are floats; on a date axis they are days since 1970-01-01."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.figures.palette import ColorScale, Role


def days(dates: ArrayLike) -> Array:
    """Dates as positions on a date axis."""
    return (np.asarray(dates, dtype="datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Axis:
    """On a category axis, position i is labelled `ticks[i]`. Limits from high to low turn the axis round.

    On a date axis with a `zone`, positions are in UTC and ticks show the local time.
    """

    label: str = ""
    _: KW_ONLY
    limits: tuple[float, float] | None = None
    kind: Literal["number", "log", "date", "category"] = "number"
    ticks: Sequence[str] = ()
    zone: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Marks:
    """A layer with a label appears in the legend."""

    label: str = ""
    role: Role = "mean"


@dataclass(frozen=True, eq=False)
class Line(Marks):
    """One curve, or one per row of `y` (and of `x`, if it has rows). NaN leaves a gap."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Band(Marks):
    """The area between two curves. Bands are translucent, so nested ones darken towards the middle."""

    x: ArrayLike
    lower: ArrayLike
    upper: ArrayLike
    _: KW_ONLY
    role: Role = "band"


@dataclass(frozen=True, eq=False)
class Region(Marks):
    """The inside of a closed outline, translucent like a band."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    role: Role = "band"


@dataclass(frozen=True, eq=False)
class Points(Marks):
    """Dots, with error bars from `lower` to `upper` if given, and coloured by `values` if given.

    Coloured points share the scale of a heatmap in the same figure.
    """

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    role: Role = "data"
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    values: ArrayLike | None = None
    scale: ColorScale = "sequential"
    value_label: str = ""
    limits: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`values[i, j]` is drawn in the cell centred on (x[j], y[i]). A diverging scale is centred on zero."""

    x: ArrayLike
    y: ArrayLike
    values: ArrayLike
    _: KW_ONLY
    scale: ColorScale = "sequential"
    value_label: str = ""
    limits: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Bars(Marks):
    """Bars from zero. `width` is in the axis's units, and by default most of the gap between positions."""

    positions: ArrayLike
    lengths: ArrayLike
    _: KW_ONLY
    width: float | None = None
    horizontal: bool = False


@dataclass(frozen=True, eq=False)
class Segments(Marks):
    """Straight strokes from (x0, y0) to (x1, y1)."""

    x0: ArrayLike
    y0: ArrayLike
    x1: ArrayLike
    y1: ArrayLike
    _: KW_ONLY
    arrows: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Marks):
    """A reference line across the whole picture: upright at `x`, level at `y`, or both."""

    x: float | None = None
    y: float | None = None
    role: Role = "muted"


@dataclass(frozen=True, eq=False)
class Text:
    """Words just above a position."""

    x: float
    y: float
    text: str
    _: KW_ONLY
    role: Role = "data"
    align: Literal["left", "center", "right"] = "center"


Layer: TypeAlias = Line | Band | Region | Points | Heatmap | Bars | Segments | Rule | Text


@dataclass(frozen=True, eq=False)
class Figure:
    """Layers are drawn in order, the last on top. With `equal_aspect`, a unit is as long on both axes."""

    layers: Sequence[Layer]
    _: KW_ONLY
    title: str = ""
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    equal_aspect: bool = False
    stretch: float = 1.0  # with it, how much longer a unit is up than across, as degrees need on a map
