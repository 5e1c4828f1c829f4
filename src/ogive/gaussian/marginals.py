"""What a Gaussian says about each coordinate on its own. Nothing here needs more than the variances."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import inputs
from ogive.gaussian.covariance import Covariance


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def plain(array: Any) -> Any:
    """A float in place of an array with no axes."""
    return array if np.ndim(array) else float(array)


class Marginals:
    """Results are floats for a scalar Gaussian. Arguments broadcast against the mean."""

    shape: tuple[int, ...]
    _mean: Array
    _covariance: Covariance

    @property
    def mean(self) -> Any:
        return self._shaped(self._mean)

    @property
    def var(self) -> Any:
        return self._shaped(self._variances)

    @property
    def sd(self) -> Any:
        return self._shaped(self._sds)

    def zscore(self, value: ArrayLike) -> Any:
        """How many standard deviations each value lies above its mean."""
        return plain(self._standardised(value, at_a_certain_mean=0.0))

    def cdf(self, threshold: ArrayLike) -> Any:
        """The probability that each coordinate is at most the threshold."""
        from scipy.special import ndtr

        return plain(ndtr(self._standardised(threshold)))

    def prob_above(self, threshold: ArrayLike) -> Any:
        """The probability that each coordinate exceeds the threshold; unlike 1 − cdf, accurate in the tail."""
        from scipy.special import ndtr

        return plain(ndtr(-self._standardised(threshold)))

    def log_cdf(self, threshold: ArrayLike) -> Any:
        from scipy.special import log_ndtr

        return plain(log_ndtr(self._standardised(threshold)))

    def log_prob_above(self, threshold: ArrayLike) -> Any:
        from scipy.special import log_ndtr

        return plain(log_ndtr(-self._standardised(threshold)))

    def prob_between(self, lower: ArrayLike, upper: ArrayLike) -> Any:
        """The probability that each coordinate is above `lower` and at most `upper`."""
        from scipy.special import erf, ndtr

        start, end = self._standardised(lower), self._standardised(upper)
        if np.any(np.greater(lower, upper)):
            raise OgiveError(f"lower must not exceed upper, got {lower!s} and {upper!s}; swap them")
        # Each form subtracts numbers that are small where it is used.
        in_a_tail = np.where(start > 0, ndtr(-start) - ndtr(-end), ndtr(end) - ndtr(start))
        near_the_mean = (erf(end / np.sqrt(2)) - erf(start / np.sqrt(2))) / 2
        return plain(np.where((start > 1) | (end < -1), in_a_tail, near_the_mean))

    def quantile(self, probability: ArrayLike) -> Any:
        """The value that each coordinate stays below with this probability."""
        from scipy.special import ndtri

        share = inputs.broadcastable(probability, "probability", len(self._mean))
        inputs.require((share >= 0) & (share <= 1), share, "probability", "lie in [0, 1]", "write 5% as 0.05")
        return plain(self.mean + self.sd * np.where(self.sd > 0, ndtri(share), 0.0))

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """(lower, upper): for each coordinate, the central interval that holds `level`."""
        from scipy.special import erfinv

        reach = np.sqrt(2) * erfinv(inputs.level(level)) * self.sd
        return plain(self.mean - reach), plain(self.mean + reach)

    @cached_property
    def _variances(self) -> Array:
        return np.maximum(self._covariance.diagonal(), 0.0)

    @cached_property
    def _sds(self) -> Array:
        return np.sqrt(self._variances)

    def _shaped(self, array: Array) -> Any:
        return read_only(array) if self.shape else array.item()

    def _standardised(self, value: ArrayLike, at_a_certain_mean: float = np.inf) -> Array:
        gap = inputs.broadcastable(value, "value", len(self._mean)) - self.mean
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where((gap == 0) & (self.sd == 0), at_a_certain_mean, np.divide(gap, self.sd))
