"""A process at rows with blank inputs, which hold NaN: the mixture over their plausible values.

The mixture is matched by a Gaussian on the latent scale, so every likelihood can take it. What it adds to a row's
variance is independent of the other rows.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ogive.arrays import Array
from ogive.data.inputs import Inputs
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.likelihoods.transforms import Transform

Process: TypeAlias = Callable[[Array], Gaussian]  # at complete rows

VARIANCE_POINTS = 6  # a variance costs far more than a mean, and differs less between the points
NODES, HALVINGS = 16, 20


class Mixture(NamedTuple):
    """The rows with typical values, and what their blanks add to the process's mean and variance there."""

    typical: Array
    shifts: Array
    variances: Array

    @classmethod
    def of(cls, process: Process, inputs: Inputs, x: Array, scale: Transform | None = None) -> "Mixture":
        """If the process is on a `scale`, the mean is matched in the target's own units."""
        typical, shifts, variances = x.copy(), np.zeros(len(x)), np.zeros(len(x))
        for rows, middle, points in inputs.plausible(x):
            there, means = process(middle), _means(process, points)
            distinct, places = _distinct(points[:, :VARIANCE_POINTS])
            within = process(distinct).var[places].mean(axis=1)
            whole = np.maximum(means.var(axis=1) + within, there.var)
            centres = means.mean(axis=1) if scale is None else _centres(means, within, whole, scale)
            typical[rows], shifts[rows], variances[rows] = middle, centres - there.mean, whole - there.var
        return cls(typical, shifts, variances)

    def added_to(self, at_typical: Gaussian) -> Gaussian:
        return at_typical.plus_independent(Gaussian.lazy(self.shifts, DiagonalCovariance(self.variances)))


def over_blanks(process: Process, inputs: Inputs, x: Array, scale: Transform | None = None) -> Gaussian:
    if inputs.copula is None or not np.isnan(x).any():
        return process(x)
    mixture = Mixture.of(process, inputs, x, scale)
    return mixture.added_to(process(mixture.typical))


def mean_square_gaps(process: Process, inputs: Inputs, x: Array) -> Array:
    """How far the process's mean at each row's true inputs may be from that at its typical ones."""
    found = np.zeros(len(x))
    for rows, middle, points in inputs.plausible(x):
        found[rows] = np.square(_means(process, points) - process(middle).mean[:, None]).mean(axis=1)
    return found


def _means(process: Process, points: Array) -> Array:
    distinct, places = _distinct(points)
    return process(distinct).mean[places]


def _distinct(points: Array) -> tuple[Array, Array]:
    """The points without repeats within a row, as a blank category gives, and each point's place among them."""
    count, each, width = points.shape
    varies = (points != points[:, :1]).any(axis=(0, 1))
    flat = points.reshape(-1, width)
    keys = np.column_stack([np.repeat(np.arange(count), each), flat[:, varies]])
    _, first, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return flat[first], places.reshape(count, each)


def _centres(means: Array, within: Array, whole: Array, scale: Transform) -> Array:
    """Where a Gaussian with the `whole` variance has the mixture's mean, off the scale. It is found by bisection.

    At the mixture's own centre, the upper tail of a wide Gaussian in logs would multiply that mean.
    """
    nodes, weights = hermegauss(NODES)

    def expected(centres: Array, variances: Array) -> Array:
        return scale.inverse(centres[:, None] + np.sqrt(variances)[:, None] * nodes) @ weights

    centres, step = means.mean(axis=1), means.std(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        wanted = np.mean([expected(one, within) for one in means.T], axis=0)
        for _ in range(HALVINGS):
            step = step / 2
            centres = centres + step * np.nan_to_num(np.sign(wanted - expected(centres, whole)))
    return centres
