"""One uncertain number, as users get it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, FloatOrArray, Seed
from ogive.gaussian import Gaussian, inputs
from ogive.gaussian.marginals import plain
from ogive.likelihoods.scores import crps_of_draws, gaussian_crps


class _Draws:
    """Of one number. They answer as a scalar Gaussian does."""

    def __init__(self, values: Array) -> None:
        self.values, self.mean, self.sd = values, values.mean(), values.std()

    def quantile(self, probability: ArrayLike) -> Any:
        share = inputs.finite(probability, "probability")
        inputs.require((share >= 0) & (share <= 1), share, "probability", "lie in [0, 1]", "write 5% as 0.05")
        return plain(np.quantile(self.values, share))

    def prob_above(self, threshold: ArrayLike) -> Any:
        below = np.searchsorted(np.sort(self.values), inputs.finite(threshold, "threshold"), side="right")
        return plain((len(self.values) - below) / len(self.values))

    def cdf(self, threshold: ArrayLike) -> Any:
        return 1 - self.prob_above(threshold)

    def sample(self, count: int | None = None, rng: Seed = None) -> Any:
        return inputs.generator(rng).choice(self.values, None if count is None else inputs.count(count))


class Estimate:
    """One uncertain number. `Posterior.average`, `difference` and `maximum` make it.

    Attributes
    ----------
    mean : float
        The expected value.
    approximation : str or None
        What was done, unless it is exact. If it is not Gaussian, all but its mean comes from draws.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> mean = og.GP().fit(x, y).average(np.linspace(0, 3, 20))
    >>> round(mean.mean, 1), round(mean.sd, 1)
    (0.7, 0.1)
    """

    def __init__(self, law: Gaussian | Array, mean: float | None = None, approximation: str | None = None) -> None:
        self._law, self.approximation = law if isinstance(law, Gaussian) else _Draws(law), approximation
        self.mean = float(self._law.mean if mean is None else mean)

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return float(self._law.sd)

    @property
    def var(self) -> float:
        """The variance."""
        return self.sd**2

    @property
    def median(self) -> float:
        """The median."""
        return float(self.quantile(0.5))

    def quantile(self, probability: ArrayLike) -> FloatOrArray:
        """The value that it stays below with some probability.

        Parameters
        ----------
        probability : float or array_like
            From 0 to 1.

        Returns
        -------
        float or ndarray
            Shaped like `probability`.

        Examples
        --------
        >>> low, high = mean.quantile([0.1, 0.9])
        """
        return self._law.quantile(probability)

    def crps(self, y: ArrayLike) -> FloatOrArray:
        """The continuous ranked probability score of what was observed.

        Parameters
        ----------
        y : float or array_like
            What was observed.

        Returns
        -------
        float or ndarray
            In the target's units. Lower is better.

        Examples
        --------
        >>> score = mean.crps(0.6)
        """
        value = inputs.finite(y, "y")
        if isinstance(self._law, Gaussian):
            return plain(gaussian_crps(value - self._law.mean, self._law.sd))
        return plain(crps_of_draws(self._law.values, value))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central interval.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside it.

        Returns
        -------
        lower, upper : float
            The ends.

        Examples
        --------
        >>> lower, upper = mean.interval(0.9)
        """
        tail = (1 - inputs.level(level)) / 2
        return float(self.quantile(tail)), float(self.quantile(1 - tail))

    def prob_above(self, threshold: ArrayLike) -> FloatOrArray:
        """The chance that it exceeds a threshold.

        Parameters
        ----------
        threshold : float or array_like
            One or several.

        Returns
        -------
        float or ndarray
            Shaped like `threshold`.

        Examples
        --------
        >>> round(mean.prob_above(0.7), 1)
        0.4
        """
        return self._law.prob_above(threshold)

    def cdf(self, threshold: ArrayLike) -> FloatOrArray:
        """The chance that it is at most a threshold.

        Parameters
        ----------
        threshold : float or array_like
            One or several.

        Returns
        -------
        float or ndarray
            Shaped like `threshold`.

        Examples
        --------
        >>> round(mean.cdf(mean.median), 2)
        0.5
        """
        return self._law.cdf(threshold)

    def sample(self, count: int | None = None, rng: Seed = None) -> FloatOrArray:
        """Draws of it.

        Parameters
        ----------
        count : int, optional
            How many. Left out, it gives one float.
        rng : int or numpy.random.Generator, optional
            Seeds the draws.

        Returns
        -------
        float or ndarray
            The draws.

        Examples
        --------
        >>> mean.sample(3, rng=0).shape
        (3,)
        """
        return self._law.sample(count, rng)

    def to_dict(self, level: float = 0.95) -> dict[str, float]:
        """The mean, the sd and the interval, and the median unless it is Gaussian.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside the interval.

        Returns
        -------
        dict of str to float
            Fit for JSON.

        Examples
        --------
        >>> list(mean.to_dict())
        ['mean', 'sd', 'lower', 'upper']
        """
        lower, upper = self.interval(level)
        found = {"mean": self.mean, "sd": self.sd, "lower": lower, "upper": upper}
        return found if isinstance(self._law, Gaussian) else found | {"median": self.median}

    def __repr__(self) -> str:
        lower, upper = self.interval()
        size = max(abs(self.mean), self.sd)
        digits = int(np.clip(2 + np.log10(size / self.sd), 3, 12)) + 1 if 0 < self.sd < np.inf else 6
        return (
            f"Estimate({self.mean:.{digits}g} ± {self.sd:.3g}, 95% from {lower:.{digits}g} to {upper:.{digits}g})"
        )
