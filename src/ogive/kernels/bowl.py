"""The trend that a search expects of its objective."""

import math
from collections.abc import Iterable

import numpy as np

from ogive.arrays import Array
from ogive.kernels.elementary import Elementary
from ogive.kernels.pairs import Aligned, AllPairs, Pairs

TILT = 0.6  # twice the sd of c along each column


class Bowl(Elementary):
    """About sd × β ‖x − c‖² on the unit cube, with β standard normal and c anywhere near the middle.

    A few trials settle its d + 1 weights, which then keep a search away from faces and corners that it has no
    reason to visit. Where the values show no such shape, its sd is learned to be small.
    """

    smoothness = math.inf

    @staticmethod
    def features(x: Array) -> Array:
        """The kernel at sd = 1 is the inner product of these: a slope for each column, then the depth."""
        centred, found = x - 0.5, np.empty((len(x), x.shape[1] + 1))
        found[:, :-1], found[:, -1] = TILT * centred, np.einsum("ij,ij->i", centred, centred) - x.shape[1] / 12
        return found

    @staticmethod
    def pullback(x: Array, weights: Array) -> Array:
        """The gradient of Σ weights × features by x. Both have their columns along the last axis."""
        return TILT * weights[..., :-1] + (2 * x - 1) * weights[..., -1:]

    def unit(self, pairs: Pairs) -> Array:
        assert isinstance(pairs, Aligned)
        a, b = self.features(pairs.a), self.features(pairs.b)
        return a @ b.T if isinstance(pairs, AllPairs) else np.einsum("ij,ij->i", a, b)

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        assert isinstance(pairs, Aligned)
        a = pairs.a[:, None] if isinstance(pairs, AllPairs) else pairs.a
        return np.moveaxis(self.pullback(a, self.features(pairs.b)), -1, 0)
