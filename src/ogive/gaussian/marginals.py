"""What a Gaussian says about each coordinate on its own. Nothing here needs more than the variances."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, FloatOrArray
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
    def mean(self) -> FloatOrArray:
        """The mean of each coordinate."""
        return self._shaped(self._mean)

    @property
    def var(self) -> FloatOrArray:
        """The variance of each coordinate."""
        return self._shaped(self._variances)

    @property
    def sd(self) -> FloatOrArray:
        """The standard deviation of each coordinate."""
        return self._shaped(self._sds)

    def zscore(self, value: ArrayLike) -> FloatOrArray:
        """How many standard deviations each value lies above its mean.

        Parameters
        ----------
        value : float or array_like
            One for all coordinates, or one for each.

        Returns
        -------
        float or ndarray
            A number for each coordinate.

        Examples
        --------
        >>> g.zscore([0.7, 0.0]).round(2)
        array([ 2. , -0.5])
        """
        return plain(self._standardised(value, at_a_certain_mean=0.0))

    def cdf(self, threshold: ArrayLike) -> FloatOrArray:
        """The probability that each coordinate is at most the threshold.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        float or ndarray
            A probability for each coordinate.

        Examples
        --------
        >>> g.cdf(0.3).round(3)
        array([0.5  , 0.841])
        """
        from scipy.special import ndtr

        return plain(ndtr(self._standardised(threshold)))

    def prob_above(self, threshold: ArrayLike) -> FloatOrArray:
        """The probability that each coordinate exceeds the threshold; unlike 1 − cdf, accurate in the tail.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        float or ndarray
            A probability for each coordinate.

        Examples
        --------
        >>> g.prob_above(0.3).round(3)
        array([0.5  , 0.159])
        """
        from scipy.special import ndtr

        return plain(ndtr(-self._standardised(threshold)))

    def log_cdf(self, threshold: ArrayLike) -> FloatOrArray:
        """The log of `cdf`, accurate far into the tail.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        float or ndarray
            A number for each coordinate.

        Examples
        --------
        >>> round(og.Gaussian(0, sd=1).log_cdf(-40), 1)
        -804.6
        """
        from scipy.special import log_ndtr

        return plain(log_ndtr(self._standardised(threshold)))

    def log_prob_above(self, threshold: ArrayLike) -> FloatOrArray:
        """The log of `prob_above`, accurate far into the tail.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        float or ndarray
            A number for each coordinate.

        Examples
        --------
        >>> round(og.Gaussian(0, sd=1).log_prob_above(40), 1)
        -804.6
        """
        from scipy.special import log_ndtr

        return plain(log_ndtr(-self._standardised(threshold)))

    def prob_between(self, lower: ArrayLike, upper: ArrayLike) -> FloatOrArray:
        """The probability that each coordinate is above `lower` and at most `upper`.

        Parameters
        ----------
        lower, upper : float or array_like
            One for all, or one for each.

        Returns
        -------
        float or ndarray
            A probability for each coordinate.

        Examples
        --------
        >>> round(og.Gaussian(0, sd=1).prob_between(-1, 1), 4)
        0.6827
        """
        from scipy.special import erf, ndtr

        start, end = self._standardised(lower), self._standardised(upper)
        if np.any(np.greater(lower, upper)):
            raise OgiveError(f"lower must not exceed upper, got {lower!s} and {upper!s}; swap them")
        # Each form subtracts numbers that are small where it is used.
        in_a_tail = np.where(start > 0, ndtr(-start) - ndtr(-end), ndtr(end) - ndtr(start))
        near_the_mean = (erf(end / np.sqrt(2)) - erf(start / np.sqrt(2))) / 2
        return plain(np.where((start > 1) | (end < -1), in_a_tail, near_the_mean))

    def quantile(self, probability: ArrayLike) -> FloatOrArray:
        """The value that each coordinate stays below with this probability.

        Parameters
        ----------
        probability : float or array_like
            From 0 to 1. It broadcasts against the mean, so a column of levels gives a row for each.

        Returns
        -------
        float or ndarray
            A value for each coordinate.

        Examples
        --------
        >>> g.quantile(0.975).round(2)
        array([0.69, 0.49])
        """
        from scipy.special import ndtri

        share = inputs.broadcastable(probability, "probability", len(self._mean))
        inputs.require((share >= 0) & (share <= 1), share, "probability", "lie in [0, 1]", "write 5% as 0.05")
        return plain(self.mean + self.sd * np.where(self.sd > 0, ndtri(share), 0.0))

    def interval(self, level: float = 0.95) -> tuple[FloatOrArray, FloatOrArray]:
        """The central interval of each coordinate.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        lower, upper : float or ndarray
            The ends.

        Examples
        --------
        >>> np.round(og.Gaussian(0, sd=1).interval(0.95), 2)
        array([-1.96,  1.96])
        """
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
