"""Keeps a prediction on a log or a power scale from running away above all that was seen.

Far from the data the function's sd in logs can reach 3 or 4, and the mean is then hundreds of times the median. It
comes from values that no row has come near, so nothing supports the scale there. Above a knee the spread therefore
has a limit. The knee is the greatest value seen, or the median if that is greater and not itself in great doubt.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.shaped import NODES, Bent, Shaped

# In logs, or on a power scale in the distance over which the slope of its inverse grows as much.
MOST_DOUBT, MOST_SD = 0.3, 1.0  # above the knee: the function's sd, and that with the noise
GREAT_DOUBT = 1.0  # the function's sd, beyond which the knee falls below the median


def is_in_doubt(whole: Gaussian, unit: float) -> bool:
    """Whether any row might be tempered, which is quicker to ask."""
    return bool(whole.var.max(initial=0) > (MOST_DOUBT * unit) ** 2)


def knees_and_slopes(whole: Gaussian, function: Gaussian, top: Array, unit: Array) -> tuple[Array, Array]:
    """The slope is the share of a row's sd that holds above its knee. `whole` is the function with any noise."""
    doubt, variance = function.sd / unit, np.maximum(whole.var / unit**2, MOST_DOUBT**2)
    kept = np.clip(variance - np.maximum(doubt**2 - MOST_DOUBT**2, 0), MOST_DOUBT**2, MOST_SD**2)
    return np.maximum(top, whole.mean - 2 * unit * np.maximum(doubt - GREAT_DOUBT, 0)), np.sqrt(kept / variance)


class Tempered(Distribution):
    """On the model's own scale: `base`, with what lies above each row's knee drawn towards it by the slope."""

    def __init__(self, base: Distribution, knees: Array, slopes: Array) -> None:
        super().__init__(base.latent)
        self.base, self.knees, self.slopes = base, knees, slopes

    @property
    def mean(self) -> Array:
        raise NotImplementedError("only that in the target's units is asked for")

    var = mean

    def at_nodes(self, rows: slice | Array = slice(None)) -> Array:
        if isinstance(self.base, Bent):
            values = self.base.at_nodes(rows)
        else:
            values = self.latent.mean[rows] + self.latent.sd[rows] * NODES[:, None]
        return _bent_at(values, self.knees[rows], self.slopes[rows])

    def _quantile(self, share: Array) -> Array:
        return _bent_at(self.base._quantile(share), self.knees, self.slopes)

    def _tail(self, threshold: Array, above: bool) -> Array:
        return self.base._tail(_bent_at(threshold, self.knees, 1 / self.slopes), above)

    def _log_density(self, value: Array) -> Array:
        density = self.base._log_density(_bent_at(value, self.knees, 1 / self.slopes))
        return density - (value > self.knees) * np.log(self.slopes)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return _bent_at(self.base._draw(count, rng), self.knees, self.slopes)


def _bent_at(values: Array, knee: Array, slopes: Array) -> Array:
    return np.where(values > knee, knee + slopes * (values - knee), values)


class PartlyTempered(Shaped):
    """Of a Gaussian. The other rows keep the exact moments of `plain`, whatever else is in the batch."""

    def __init__(
        self, base: Tempered, own: Distribution, values_of: Callable[[Array], Array], plain: Distribution
    ) -> None:
        super().__init__(base, own, values_of)
        self._plain, self._tempered = plain, np.flatnonzero(base.slopes < 1)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        with np.errstate(over="ignore", invalid="ignore"):
            mean, variance = self._plain.mean.copy(), self._plain.var.copy()
        mean[self._tempered], variance[self._tempered] = self._moments_of(self._tempered)
        return mean, variance

    @property
    def cov(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._plain.cov.copy()
        rows = super().cov[self._tempered]
        found[self._tempered], found[:, self._tempered] = rows, rows.T
        return found
