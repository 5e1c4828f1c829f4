"""A kernel on longitude and latitude."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Composite, Kernel
from ogive.kernels.columns import ColumnChoice, InputColumn
from ogive.kernels.elementary import Elementary
from ogive.kernels.parameters import Learn, as_number
from ogive.kernels.parametrised import option_text
from ogive.kernels.warped import Warped

EARTH_RADIUS = 6371.0088  # the mean, in kilometres
_NAMES = {"longitude": {"lon", "long", "lng", "longitude"}, "latitude": {"lat", "latitude"}}
_EXAMPLE = 'columns=["lon", "lat"]'


class Sphere(Warped):
    """A kernel on longitude and latitude, by the straight-line (chordal) distance between two places.

    Parameters
    ----------
    kernel : Kernel
        Of that distance, with one length for all directions.
    columns : list, optional
        Longitude, then latitude, in degrees. By default the two that are named so, or else the only two.
    radius : float, optional
        Sets the unit of lengths. By default the Earth's, in kilometres.

    Examples
    --------
    >>> og.Sphere(og.RBF(sd=1, length=200))([[179.5, 0]], [[-179.5, 0]]).round(2)
    array([[0.86]])
    """

    def __init__(self, kernel: Kernel, *, columns: ColumnChoice = None, radius: float = EARTH_RADIUS) -> None:
        if not isinstance(kernel, Kernel):
            raise OgiveError(f"sphere takes a kernel, as in sphere(matern), got {kernel!r}")
        self.radius = float(as_number("radius", radius))
        if self.radius <= 0:
            raise OgiveError(f"radius must be positive, got {radius!r}; leave it out for the Earth in kilometres")
        super().__init__(kernel, partial(in_space, self.radius), columns=columns, name="sphere")
        if self.columns is not None and len(self.columns) != 2:
            raise OgiveError(f"sphere needs two columns, got {list(self.columns)}; write {_EXAMPLE}")

    def feature_columns(self, width: int) -> Sequence[InputColumn]:
        return [InputColumn(axis) for axis in "xyz"]

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        usable = super().default_positions(columns)
        return [usable[j] for j in _found_by_name([columns[position] for position in usable])]

    def suited_to(self, inputs: Sequence[InputColumn], x: Array) -> Self:
        longitude, latitude = inputs
        if _is_named("latitude", longitude) or _is_named("longitude", latitude):
            raise OgiveError(
                f"sphere takes longitude first, but was given {longitude.label!r} and then {latitude.label!r}; "
                "swap them in columns="
            )
        for column in (longitude, latitude):
            if column.kind != "number":
                raise OgiveError(f"sphere needs degrees, but column {column.label!r} holds no numbers; convert it")
        return self._changed(kernel=_isotropic(self.kernel))

    @property
    def latitude(self) -> str:
        """The name of that column, once bound."""
        return self._inputs[1].label

    def text(self, digits: int | None = None) -> str:
        radius = "" if self.radius == EARTH_RADIUS else f", radius={self.radius!r}"
        columns = "" if self.columns is None else f", columns={option_text(list(self.columns))}"
        return f"sphere({self.kernel.text(digits)}{radius}{columns})"

    def _rates(self, position: int, rows: Array) -> Array:
        """In closed form, since a small step would cross the pole."""
        longitude, latitude = np.radians(rows[:, self.positions]).T
        cos, sin = np.cos(longitude), np.sin(longitude)
        if position == self.positions[0]:
            direction = np.cos(latitude) * [-sin, cos, np.zeros(len(rows))]
        else:
            direction = np.array([-np.sin(latitude) * cos, -np.sin(latitude) * sin, np.cos(latitude)])
        return np.radians(self.radius) * direction.T


def is_latitude(kernel: Kernel, name: str) -> bool:
    return any(isinstance(leaf, Sphere) and leaf.latitude == name for leaf in kernel.leaves())


def in_space(radius: float, places: Array) -> Array:
    """One place gets exactly the same coordinates however it is written: at ±180°, at 360° or at a pole."""
    longitude, latitude = places.T
    from_pole = 90 - np.abs(latitude)
    if (from_pole < 0).any():
        raise OgiveError(
            f"a latitude must lie between -90 and 90 degrees, got {latitude[np.argmax(from_pole < 0)]:.10g}; "
            f"correct it, or if the columns are the other way round, name longitude first: {_EXAMPLE}"
        )
    # The tangent of half an angle gives its sine and cosine at a fraction of their cost.
    east, north = np.tan(np.radians(longitude / 2 % 180)), np.tan(np.radians(from_pole / 2))
    height = radius / (1 + north * north)
    ring = 2 * north * height / (1 + east * east)
    return np.array([ring * (1 - east * east), 2 * ring * east, np.sign(latitude) * height * (1 - north * north)]).T


def _is_named(angle: str, column: InputColumn) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column.label)
    return any(word.lower() in _NAMES[angle] for word in words)


def _found_by_name(columns: Sequence[InputColumn]) -> list[int]:
    named = [[j for j, c in enumerate(columns) if _is_named(angle, c)] for angle in _NAMES]
    if all(len(found) == 1 for found in named) and named[0] != named[1]:
        return [found[0] for found in named]
    if len(columns) != 2:
        raise OgiveError(
            f"sphere cannot tell which of {', '.join(column.label for column in columns[:12])} are longitude and "
            f"latitude; name them, as in {_EXAMPLE}"
        )
    return [0, 1]


def _isotropic(kernel: Kernel) -> Kernel:
    """Each length that was left out becomes one for all directions: the axes in space mean nothing on a map."""
    if isinstance(kernel, Composite):
        return type(kernel)(map(_isotropic, kernel.parts))
    if not isinstance(kernel, Elementary):
        return kernel
    lengths = [name for name, role in kernel.roles.items() if role.is_distance]
    has_several = any(len(kernel.settings[name] or ()) > 1 for name in lengths)
    if kernel.columns is not None or getattr(kernel, "rotate", False) or has_several:
        raise OgiveError(
            f"on the sphere, {kernel!r} sees only the distance between two places; give it one length, no angle "
            "and no columns, and multiply the sphere by a kernel on any other column"
        )
    for name in lengths:
        kernel = kernel.with_default(name, Learn())
    return kernel
