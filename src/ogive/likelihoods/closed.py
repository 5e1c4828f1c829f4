"""A prediction in which some rows are known to be zero."""

import numpy as np

from ogive.arrays import Array
from ogive.likelihoods.distribution import Distribution


class Closed(Distribution):
    def __init__(self, base: Distribution, closed: Array) -> None:
        super().__init__(base.latent)
        self.base, self.closed, self.whole_numbers = base, closed, base.whole_numbers

    def _zeroed(self, values: Array) -> Array:
        return np.where(self.closed, 0, values)

    @property
    def mean(self) -> Array:
        return self._zeroed(self.base.mean)

    @property
    def var(self) -> Array:
        return self._zeroed(self.base.var)

    @property
    def cov(self) -> Array:
        return self._zeroed(self._zeroed(self.base.cov).T)

    def _quantile(self, share: Array) -> Array:
        return self._zeroed(self.base.quantile(share))

    def _tail(self, threshold: Array, above: bool) -> Array:
        tail = (self.base.prob_above if above else self.base.cdf)(threshold)
        return np.where(self.closed, (threshold < 0) == above, tail)

    def _log_density(self, value: Array) -> Array:
        return np.where(self.closed, np.where(value == 0, 0.0, -np.inf), self.base.log_density(value))

    def _crps(self, value: Array) -> Array:
        return np.where(self.closed, np.abs(value), self.base.crps(value))

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._zeroed(self.base.sample(count, rng))
