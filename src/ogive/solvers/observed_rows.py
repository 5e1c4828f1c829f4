"""Finds the observed rows among those that are asked about, since there the posterior needs no kernel values.

With N the noise and S = K + N, the function's mean at the observed rows is y − N S⁻¹y and its covariance is
N − N S⁻¹N. Its covariance with the function anywhere else is k(x)ᵀ S⁻¹N.
"""

import numpy as np

from ogive.arrays import Array

FEWEST_ROWS = 1000  # observed; below, the usual way costs next to nothing
FEWEST_ASKED = 200
MOST_NOISE = 1e4  # over a row's prior variance; beyond, those differences lose too many digits


class ObservedRows:
    def __init__(self, x: Array, usable: Array) -> None:
        keys = _keys(x[usable])
        order = np.argsort(keys)
        self._keys, self._positions = keys[order], np.flatnonzero(usable)[order]

    def find(self, x: Array) -> Array:
        """For each row of x the position of an equal, usable one, or else −1."""
        if not len(self._keys):
            return np.full(len(x), -1)
        keys = _keys(x)
        nearest = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[nearest] == keys, self._positions[nearest], -1)


def _keys(x: Array) -> Array:
    """Each row's bytes as one value."""
    return np.ascontiguousarray(x, float).view(f"V{8 * x.shape[1]}")[:, 0]
