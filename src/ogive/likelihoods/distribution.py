"""What every prediction answers, row by row, whatever the likelihood."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian, inputs
from ogive.likelihoods.scores import LEVELS, gaussian_crps, integrated_crps


class Distribution(ABC):
    """One distribution for each row, tied to the others by a latent Gaussian. Arguments broadcast against rows."""

    is_gaussian: ClassVar[bool] = False  # if so, `latent` is the distribution itself
    is_symmetric: ClassVar[bool] = False  # if so, its median is its mean
    whole_numbers: bool = False  # if so, its cdf is flat between them
    classes: tuple[Any, ...] = ()  # if its values are labels

    def __init__(self, latent: Gaussian) -> None:
        self.latent = latent

    def __len__(self) -> int:
        return len(self.latent)

    @property
    @abstractmethod
    def mean(self) -> Array: ...

    @property
    @abstractmethod
    def var(self) -> Array: ...

    @property
    def sd(self) -> Array:
        return np.sqrt(self.var)

    @property
    def cov(self) -> Array:
        raise OgiveError("the covariance of these predictions has no closed form; estimate it from sample(1000)")

    def gaussian_mixture(self) -> tuple[Array, Array, Array]:
        """For taking it back through a transform: the means, a row of sds for each weight, and the weights."""
        raise NotImplementedError

    def quantile(self, probability: ArrayLike) -> Array:
        share = self._each(probability, "probability")
        inputs.require((share >= 0) & (share <= 1), share, "probability", "lie in [0, 1]", "write 5% as 0.05")
        return self._quantile(share)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        tail = (1 - inputs.level(level)) / 2
        return self.quantile(tail), self.quantile(1 - tail)

    def cdf(self, threshold: ArrayLike) -> Array:
        return self._tail(self._each(threshold, "value"), above=False)

    def prob_above(self, threshold: ArrayLike) -> Array:
        return self._tail(self._each(threshold, "value"), above=True)

    def log_density(self, value: ArrayLike) -> Array:
        """Of each row's value on its own; for counts and labels, the log probability."""
        return self._log_density(self._each(value, "value"))

    def crps(self, value: ArrayLike) -> Array:
        """The continuous ranked probability score of each row's value. For labels, of positions in `classes`."""
        values = self._each(value, "value")
        if not values.size:
            return np.zeros(values.shape)
        return np.reshape([self._crps(one) for one in values.reshape(-1, values.shape[-1])], values.shape)

    def _crps(self, value: Array) -> Array:
        quantiles = self._quantile(np.broadcast_to(LEVELS[:, None], (len(LEVELS), len(value))))
        return integrated_crps(value, quantiles, self.cdf, self.whole_numbers)

    def sample(self, count: int | None = None, rng: Seed = None) -> Array:
        """`count` joint draws as rows, or a single draw if `count` is left out."""
        draws = self._draw(1 if count is None else inputs.count(count), inputs.generator(rng))
        return draws[0] if count is None else draws

    @abstractmethod
    def _quantile(self, share: Array) -> Array: ...

    @abstractmethod
    def _tail(self, threshold: Array, above: bool) -> Array: ...

    @abstractmethod
    def _log_density(self, value: Array) -> Array: ...

    @abstractmethod
    def _draw(self, count: int, rng: np.random.Generator) -> Array: ...

    def _each(self, value: ArrayLike, name: str) -> Array:
        array = inputs.broadcastable(value, name, len(self))
        return np.broadcast_to(array, np.broadcast_shapes(array.shape, (len(self),)))


class NormalMarginals(Distribution):
    """A Gaussian, row by row."""

    is_gaussian = is_symmetric = True

    @property
    def mean(self) -> Array:
        return self.latent.mean

    @property
    def var(self) -> Array:
        return self.latent.var

    @property
    def sd(self) -> Array:
        return self.latent.sd

    @property
    def cov(self) -> Array:
        return self.latent.cov

    def gaussian_mixture(self) -> tuple[Array, Array, Array]:
        return self.mean, self.sd[None], np.ones(1)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        return self.latent.interval(level)

    def _quantile(self, share: Array) -> Array:
        return self.latent.quantile(share)

    def _tail(self, threshold: Array, above: bool) -> Array:
        return self.latent.prob_above(threshold) if above else self.latent.cdf(threshold)

    def _log_density(self, value: Array) -> Array:
        z = self.latent.zscore(value)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(np.isinf(z), -np.inf, -0.5 * (z**2 + np.log(2 * np.pi)) - np.log(self.sd))

    def _crps(self, value: Array) -> Array:
        return gaussian_crps(value - self.mean, self.sd)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.latent.sample(count, rng)
