"""The dense solver's variances at many close points, as on a fine raster, without a whole solve for each.

The variance that the rows explain at a point is kᵀS⁻¹k, the most that any weights w reach in 2 wᵀk − wᵀS w. Close
points put nearly all their weight on the same few rows, and what they put on the others differs in few ways, which
the exact weights of some of them show. Within that subspace a variance can only come out too high, and by the
square of the error in the weights.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas, solve_triangular

from ogive.arrays import Array
from ogive.gaussian.jitter import try_cholesky
from ogive.kernels.pairs import Aligned
from ogive.solvers.base import Factor
from ogive.solvers.target import Target
from ogive.solvers.tiles import kernel_matrix

Whiten: TypeAlias = Callable[[Array], Array]  # from columns k to ones whose squares add up to kᵀS⁻¹k

FEWEST_ROWS, FEWEST_POINTS = 1500, 4096  # with fewer of either, nothing is gained
PATCH = 2048  # points, at most
NEAR_ROWS, PROBES, CHECKS = 400, 48, 16
TOLERANCE = 1e-6  # of the variance, at the points that are checked


def patches(factor: Factor, lower: Array, x: Array, target: Target) -> Iterator[tuple[Array, Whiten | None]]:
    """Sets of the points, each with a projection if one serves. `lower` is Cholesky's factor of S."""
    if len(lower) < FEWEST_ROWS or len(x) < FEWEST_POINTS or factor.jitter:
        yield np.arange(len(x)), None
        return
    places = x / np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    credit = 2  # in many columns none will serve, so trying soon stops
    for patch in _halves(places, np.arange(len(x))):
        found = _checked(factor, lower, x[patch[_spread_out(places[patch])]], target) if credit > 0 else None
        credit += 1 if found else -1
        yield patch, found


def _halves(places: Array, rows: Array) -> Iterator[Array]:
    if len(rows) <= PATCH:
        yield rows
        return
    own = places[rows]
    for half in np.array_split(rows[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")], 2):
        yield from _halves(places, half)


def _spread_out(places: Array) -> list[int]:
    """Each as far as can be from the earlier ones, so that the checks fall where the probes say least."""
    chosen, distances = [0], np.full(len(places), np.inf)
    for _ in range(PROBES + CHECKS - 1):
        distances = np.minimum(distances, np.square(places - places[chosen[-1]]).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def _checked(factor: Factor, lower: Array, x: Array, target: Target) -> Whiten | None:
    """A projection from the exact weights at the first points, if it gives the exact variances at the others."""
    cross = kernel_matrix(partial(target.cross, factor.kernel), x, factor.solver.x).T
    if not np.isfinite(cross).all() or not (whiten := _projection(factor, lower, factor.solve(cross[:, :PROBES]))):
        return None
    prior, cross = target.prior(factor.kernel, Aligned(x, x))[PROBES:], cross[:, PROBES:]
    exact = prior - np.square(blas.dtrsm(1.0, lower, cross, lower=1)).sum(axis=0)
    return whiten if np.allclose(prior - np.square(whiten(cross)).sum(axis=0), exact, TOLERANCE, 0) else None


def _projection(factor: Factor, lower: Array, weights: Array) -> Whiten | None:
    """On the rows that matter most to these weights, and on the span of what is left of them."""
    x, order = factor.solver.x, np.argsort(-np.abs(weights).max(axis=1))
    near, others, far = order[:NEAR_ROWS], order[NEAR_ROWS:], np.zeros_like(weights)
    far[others] = np.linalg.qr(weights[others])[0]
    of_near, rooted = (
        kernel_matrix(factor.kernel.values, x[near], x),
        blas.dtrmm(1.0, lower, far, lower=1, trans_a=1),
    )
    among, between = of_near[:, near] + np.diag(factor.noise[near]), of_near @ far
    root = try_cholesky(np.block([[among, between], [between.T, rooted.T @ rooted]]).T)

    def whiten(cross: Array) -> Array:
        return solve_triangular(root, np.vstack([cross[near], far.T @ cross]), lower=True, check_finite=False)

    return None if root is None else whiten
