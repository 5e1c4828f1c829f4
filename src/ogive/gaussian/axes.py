"""The shape of a Gaussian: its principal axes, and the ellipsoids that hold a given mass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import inputs
from ogive.gaussian.factor import RootFactor, require_matrices


class PrincipalAxes(NamedTuple):
    """Independent directions, widest first: row i of `directions` is a unit vector with variance `variances[i]`."""

    variances: Array
    directions: Array

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variances)


@dataclass(frozen=True, eq=False)
class Ellipse:
    """The points at Mahalanobis distance `radius`, which enclose `level`. Row i of `directions` is axis i."""

    center: Array
    semi_axes: Array
    directions: Array
    radius: float
    level: float

    @property
    def angle(self) -> float:
        """The long axis's angle from the first coordinate towards the second, in radians within ±π/2."""
        self._require_plane("an angle")
        across, up = self.directions[0]
        return float(np.arctan2(-up, -across) if across < 0 else np.arctan2(up, across))

    def points(self, count: int = 200) -> Array:
        """A closed outline, as (count, 2) rows."""
        self._require_plane("an outline")
        turn = np.linspace(0, 2 * np.pi, inputs.count(count))
        return self.center + (np.column_stack([np.cos(turn), np.sin(turn)]) * self.semi_axes) @ self.directions

    def _require_plane(self, what: str) -> None:
        if len(self.center) != 2:
            raise OgiveError(f"{what} needs 2 coordinates, got {len(self.center)}; choose two with g[[i, j]]")


def principal_axes(factor: RootFactor) -> PrincipalAxes:
    size = len(factor.scale)
    require_matrices(size, 6)
    # Singular values of the root keep twice the digits that eigenvalues of the covariance would, and keep
    # those of small coordinates if the large ones come first.
    order = np.argsort(-factor.scale, kind="stable")
    vectors, sd, _ = np.linalg.svd(factor.root[order])
    directions = vectors[np.argsort(order)].T
    directions *= np.sign(directions[np.arange(size), np.abs(directions).argmax(axis=1)])[:, None]
    return PrincipalAxes(np.pad(sd**2, (0, size - len(sd))), directions)


def mass_within(radius: float, dimensions: int) -> float:
    """The probability of a Mahalanobis distance of at most `radius`."""
    from scipy.special import gammainc

    radius = inputs.number(radius, "radius")
    if radius < 0:
        raise OgiveError(f"radius must not be negative, got {radius}; it counts standard deviations")
    return float(gammainc(dimensions / 2, radius**2 / 2)) if inputs.count(dimensions, "dimensions") else 1.0


def radius_holding(level: float, dimensions: int) -> float:
    """The Mahalanobis distance within which the probability `level` lies."""
    from scipy.special import gammaincinv

    level = inputs.level(level)
    return float(np.sqrt(2 * gammaincinv(dimensions / 2, level))) if inputs.count(dimensions, "dimensions") else 0.0
