"""Monotone maps from a search's values, where lower is better, to the scale on which they are modelled."""

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p

from ogive.arrays import Array

# Box-Cox powers, knees and sides. Bending starts at the knee, in units of the gap from the best to the median.
# A side of −1 is the mirror image, for values of which most are poor and a few are far better.
SHAPES = {
    "plain": (1.0, 1.0, 1),
    "root": (0.5, 0.1, 1),
    "log": (0.0, 1.0, 1),
    "sharp": (0.0, 0.1, 1),
    "peaked": (0.0, 1.0, -1),
}
WILD = 100.0
FARTHEST = 1e100  # beyond this, squares would overflow


class Warp:
    """Straight below the best value, and bent above it. The values that it is made from get mean 0 and sd 1."""

    def __init__(self, shape: str, values: Array) -> None:
        self.power, knee, self.side = SHAPES[shape]
        self.best, ordered = values.min(), np.sort(self.side * values)
        self._origin = ordered[0]
        beyond = ordered[ordered > self._origin] - self._origin
        self.unit = knee * (beyond[len(beyond) // 2] if len(beyond) else abs(self._origin) or 1.0)
        bent = self._bent(values)
        self.level, self.spread = bent.mean(), bent.std() or 1.0

    def _above(self, values: Array) -> Array:
        return (self.side * values - self._origin) / self.unit

    def _bent(self, values: Array) -> Array:
        above = self._above(values)
        return self.side * (np.minimum(above, 0) + boxcox1p(np.clip(above, 0, FARTHEST), self.power))

    def __call__(self, values: Array) -> Array:
        return (self._bent(values) - self.level) / self.spread

    def slope(self, values: Array) -> Array:
        return (1 + np.clip(self._above(values), 0, FARTHEST)) ** (self.power - 1) / (self.unit * self.spread)

    def inverse(self, warped: Array) -> Array:
        bent = self.side * (warped * self.spread + self.level)
        above = inv_boxcox1p(np.clip(bent, 0, boxcox1p(FARTHEST, self.power)), self.power)
        return self.side * (self._origin + self.unit * (np.minimum(bent, 0) + above))


def wild(values: Array) -> Array:
    """Which values lie so far above all the rest that they are penalties or breakdowns, not measurements."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 4:
        return np.zeros(len(values), bool)
    above = distinct[2:] - distinct[0]
    beyond = np.arange(len(above) - 1, 0, -1)  # how many distinct values lie past each gap
    # A converging search leaves wide gaps too, but with many values above them.
    gaps = above[1:] / np.where((beyond <= 3) & (beyond < len(distinct) / 3), WILD, WILD**4) > above[:-1]
    return values >= distinct[3:][gaps].min(initial=np.inf)
