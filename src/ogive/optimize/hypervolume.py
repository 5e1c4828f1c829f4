"""Pareto fronts of losses, and how much one more trial is expected to add to the volume that a front dominates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ogive.arrays import Array
from ogive.optimize.search import Criterion
from ogive.optimize.surface import Surface
from ogive.optimize.warp import Warp

BENDS = 8  # knots that follow a warp, besides those at the front
LEAST = 1e-100  # of a gain: anything below is taken for none
MOST_ENTRIES = 2_000_000  # of rows times boxes, at once


def non_dominated(losses: Array) -> Array:
    """The rows that no other matches in every column and beats in one, in order of the first column."""
    left, found = np.lexsort(losses.T[::-1]), []
    while len(left):
        first, left = left[0], left[1:]
        found.append(first)
        left = left[(losses[left] < losses[first]).any(axis=1) | (losses[left] == losses[first]).all(axis=1)]
    return np.array(found, int)


def open_boxes(front: Array, reference: Array) -> tuple[Array, Array]:
    """The lower and upper corners of disjoint boxes that fill what the front leaves undominated below `reference`.

    There is one for each local upper bound (Lacour, Klamroth and Fonseca 2017). Ranks stand in for the losses,
    since the method allows no ties.
    """
    front = np.unique(front[(front < reference).all(axis=1)], axis=0)
    count, width = front.shape
    eye = np.eye(width, dtype=bool)
    # Row k of a bound is the point that sets its k-th coordinate, so the bound itself is the diagonal.
    bounds = np.where(eye, count + 1, 0)[None]
    for point in 1 + np.argsort(np.argsort(front, axis=0, kind="stable"), axis=0):
        cut = (point < bounds[:, eye]).all(axis=1)
        which, column = np.nonzero(point > np.where(eye, 0, bounds[cut]).max(axis=1))
        new = bounds[cut][which]
        new[np.arange(len(new)), column] = point
        bounds = np.concatenate([bounds[~cut], new])
    levels = np.vstack([np.full(width, -np.inf), np.sort(front, axis=0), reference])
    lower, upper = np.triu(bounds, 1).max(axis=1), bounds[:, eye]
    return np.take_along_axis(levels, lower, axis=0), np.take_along_axis(levels, upper, axis=0)


@dataclass(frozen=True)
class Sides:
    """Along one objective, the expected length of each box that lies above a trial's loss.

    The model is Gaussian in warped values z. With the warp taken as straight between `knots`, each length is a
    weighted sum of E max(knot − z, 0).
    """

    surface: Surface
    knots: Array
    weights: Array  # knots by boxes

    @classmethod
    def of(cls, surface: Surface, warp: Warp, target: float | None, lower: Array, upper: Array) -> "Sides":
        ends, places = np.unique(np.concatenate([lower, upper]), return_inverse=True)
        if target is None:
            knots, weights = _shortfalls(warp, ends)
        else:  # max(t − |f − T|, 0) is a second difference of max(level − f, 0)
            reach = np.maximum(ends, 0)
            knots, weights = _shortfalls(warp, np.concatenate([target - reach, target + reach, [target]]))
            weights = weights[:, : len(ends)] + weights[:, len(ends) : -1] - 2 * weights[:, -1:]
        weights = weights[:, places[len(lower) :]] - weights[:, places[: len(lower)]]
        return cls(surface, knots, weights / (np.abs(weights).max() or 1.0))

    def lengths(self, mean: Array, sd: Array) -> tuple[Array, Array, Array]:
        """The lengths, and Φ and φ at each knot."""
        gaps = self.knots - mean[:, None]
        z = np.clip(gaps / sd[:, None], -25, 25)  # products of smaller tails would be subnormal, and slow
        below, density = ndtr(z), np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
        return np.maximum((gaps * below + sd[:, None] * density) @ self.weights, 0), below, density


def _shortfalls(warp: Warp, levels: Array) -> tuple[Array, Array]:
    """Knots, and for each level the weights that make max(level − f, 0) of the hinges max(knot − z, 0)."""
    finite = levels[np.isfinite(levels)]
    first, last = warp(np.array([warp.best, max(finite.max(), warp.best)]))
    bends = warp.inverse(np.linspace(first, last, BENDS))
    values = np.unique(np.concatenate([finite, bends if warp.power != 1 else []]))
    slopes = 1 / warp.slope(np.r_[values[0], (values[1:] + values[:-1]) / 2])  # of f by z, up to each knot
    following = np.r_[slopes[1:], 0][:, None] * (values[:, None] < levels)
    return warp(values), slopes[:, None] * (values[:, None] <= levels) - following


class HypervolumeGain(Criterion):
    """The log of the expected improvement in hypervolume, up to a constant, for independent objectives.

    It is a sum over boxes of products of their expected sides (Yang, Emmerich, Deutz and Bäck 2019). The models'
    sds are taken times `doubt`.
    """

    tolerance = 0.02

    def __init__(self, sides: Sequence[Sides], doubt: float = 1.0) -> None:
        self.sides, self.doubt = sides, doubt

    def __call__(self, x: Array) -> Array:
        if len(x) > 1 and len(x) * self.sides[0].weights.shape[1] > MOST_ENTRIES:
            return np.concatenate([self(half) for half in np.array_split(x, 2)])
        moments = [one.surface(x) for one in self.sides]
        lengths = [
            one.lengths(mean, self.doubt * sd)[0] for one, (mean, sd) in zip(self.sides, moments, strict=True)
        ]
        return np.log(np.prod(lengths, axis=0).sum(axis=1) + LEAST)

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        moments = [one.surface.with_gradient(x) for one in self.sides]
        parts = [one.lengths(mean, self.doubt * sd) for one, (mean, sd, _) in zip(self.sides, moments, strict=True)]
        lengths = [part[0] for part in parts]
        total, gradient = np.prod(lengths, axis=0).sum(axis=1) + LEAST, np.zeros_like(x)
        for j, (one, (_, below, density), (*_, pullback)) in enumerate(
            zip(self.sides, parts, moments, strict=True)
        ):
            others = math.prod(lengths[:j] + lengths[j + 1 :], start=(lengths[j] > 0) / total[:, None])
            by_hinge = others @ one.weights.T
            gradient += pullback(-(by_hinge * below).sum(axis=1), self.doubt * (by_hinge * density).sum(axis=1))
        return np.log(total), gradient
