"""Maps: any function from encoded rows to marginals, drawn over two inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import place_of, points_of
from ogive.data.rows import Data
from ogive.figures import Axis, Figure, Heatmap, Layer, Points
from ogive.figures.palette import ColorScale
from ogive.plots.curves import Ask, Sweep
from ogive.queries.grids import EMPTIEST, lattice_of, rows_across

NARROWEST = 12  # the ratio of a map's sides, beyond which nothing could be read at equal scale
MOST_DOTS = 2000  # more would hide a map


@dataclass(frozen=True)
class Colouring:
    """What a map's colours stand for, and where they stop."""

    label: str
    scale: ColorScale = "sequential"
    limits: tuple[float, float] | None = None


PROBABILITIES = Colouring("probability", limits=(0.0, 1.0))


@dataclass(frozen=True, eq=False)
class Plane:
    """A lattice over two columns of the encoded rows."""

    across: Sweep
    up: Sweep

    def rows(self, through: Array) -> Array:
        """One for each cell, with the other columns as in the row `through`."""
        columns = [self.across.column, self.up.column]
        return rows_across(through, columns, self.across.positions, self.up.positions)

    def figure(self, values: Array, colouring: Colouring, title: str = "", over: Sequence[Layer] = ()) -> Figure:
        """Of a value for each of `rows`."""
        cells = _heatmap(self.across.positions, self.up.positions, values, colouring)
        return Figure([cells, *over], title=title, x=self.across.axis, y=self.up.axis)


def mean_map(
    ask: Ask, plane: Plane, through: Array, colouring: Colouring, title: str = "", over: Sequence[Layer] = ()
) -> Figure:
    """For several maps of one answer, ask at `plane.rows` once and call `plane.figure` for each."""
    return plane.figure(ask(plane.rows(through)).mean, colouring, title, over)


def map_at(
    places: Array, values: Array, axes: tuple[Axis, Axis], colouring: Colouring, title: str, seen: Array
) -> Figure:
    """At given places. On a lattice they fill their cells, whatever outline they make, under dots at `seen`."""
    most = EMPTIEST * len(places)
    across, up = lattice_of(places[:, 0], most), lattice_of(places[:, 1], most)
    layers: list[Layer]
    if across and up and len(across[0]) * len(up[0]) <= most:
        cells = np.full((len(up[0]), len(across[0])), np.nan)
        cells[up[1], across[1]] = values
        layers = [_heatmap(across[0], up[0], cells, colouring)]
        seen = seen[((seen >= places.min(axis=0)) & (seen <= places.max(axis=0))).all(axis=1)]
        if 0 < len(seen) <= MOST_DOTS:
            layers.append(Points(*seen.T, label="data"))
    else:
        label, scale, limits = colouring.label, colouring.scale, colouring.limits
        layers = [Points(*places.T, values=values, scale=scale, value_label=label, limits=limits)]
    return Figure(layers, title=title, x=axes[0], y=axes[1])


def to_scale(figure: Figure, data: Data, columns: Sequence[int]) -> Figure:
    """A picture over these columns keeps the shape of the ground if they are the place, and no narrow strip."""
    place, names = place_of(data), [data.inputs.names[j] for j in columns]
    if place is None or set(names) != set(place.names):
        return figure
    stretch, (width, height) = place.stretch(points_of(data, place), names[0]), np.ptp(data.x[:, columns], axis=0)
    if stretch is None or not width / NARROWEST < stretch * height < width * NARROWEST:
        return figure
    return replace(figure, equal_aspect=True, stretch=stretch)


def _heatmap(across: Array, up: Array, values: Array, colouring: Colouring) -> Heatmap:
    cells = values.reshape(len(up), len(across))
    return Heatmap(across, up, cells, scale=colouring.scale, value_label=colouring.label, limits=colouring.limits)
