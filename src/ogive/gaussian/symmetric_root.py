"""Draws that deform, and do not jump, as a Gaussian changes."""

from ogive.arrays import Array
from ogive.gaussian.distribution import Gaussian


def symmetric_root_draws(gaussian: Gaussian, normals: Array) -> Array:
    """A draw for each row of standard `normals`, through the covariance's symmetric square root.

    That root is unique, and so continuous in the covariance; a pivoted factor and raw eigenvectors are not.
    """
    axes = gaussian.principal_axes()
    return gaussian.mean + (normals @ axes.directions.T * axes.sd) @ axes.directions
