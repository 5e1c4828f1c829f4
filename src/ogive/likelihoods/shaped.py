"""Gaussian predictions, bent to the shape that held-out errors had near the same predicted value.

A value is mean + sd · g(z) for a standard normal z. The rising function g is straight between the normal scores
`KNOTS`, and has mean zero. Rows stay tied together by the Gaussian's correlations.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.likelihoods.bounds import Clipped
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.moments import ROWS_AT_ONCE
from ogive.parallel import spans

# Beyond the outermost knots, g goes on straight.
KNOTS = np.concatenate([[-3.5], np.linspace(-2.5, 2.5, 21), [3.5]])
NODES = np.linspace(-5, 5, 161)
WEIGHTS = np.exp(-0.5 * NODES**2) / np.exp(-0.5 * NODES**2).sum()
HERMITE_ORDER = 12


def bent(table: Array, z: Array) -> Array:
    """g(z), for a row of `table` for each entry along the last axis of z."""
    place, rows = np.clip(np.searchsorted(KNOTS, z) - 1, 0, len(KNOTS) - 2), np.arange(len(table))
    low, high = table[rows, place], table[rows, place + 1]
    return low + (high - low) * (z - KNOTS[place]) / np.diff(KNOTS)[place]


@dataclass(frozen=True)
class ErrorShape:
    """g at `KNOTS`, in a row for each of some rising predicted values.

    Those errors speak for predictions whose sd is at most `usual_sd`. Whatever a wider one has beyond that comes
    from being far from the data, and stays Gaussian.
    """

    centers: Array
    table: Array
    usual_sd: float

    def as_array(self) -> Array:
        return np.column_stack([self.centers, np.full(len(self.centers), self.usual_sd), self.table])

    @classmethod
    def of(cls, saved: Array) -> "ErrorShape":
        is_sound = saved.shape[1:] == (2 + len(KNOTS),) and len(saved) and (saved[:, 1] > 0).all()
        if not is_sound or (np.diff(saved[:, 0]) < 0).any() or (np.diff(saved[:, 2:]) <= 0).any():
            raise ValueError("its shape of the errors is damaged")
        return cls(saved[:, 0], saved[:, 2:], float(saved[0, 1]))

    def at(self, mean: Array, sd: Array, least_sd: Array) -> Array:
        """Each row's g. No observation is surer than `least_sd`, that of the function beneath it."""
        place = np.interp(mean, self.centers, np.arange(len(self.centers)))
        below, share = np.floor(place).astype(int), (place % 1)[:, None]
        table = (1 - share) * self.table[below] + share * self.table[np.ceil(place).astype(int)]
        trust = (self.usual_sd / np.maximum(sd, self.usual_sd))[:, None]
        table = trust * table + (1 - trust) * KNOTS
        sizes = sd * np.sqrt(np.einsum("ij,jk,ik->i", table, _SECOND_MOMENTS, table))
        return table * np.maximum(least_sd / np.maximum(sizes, 1e-300), 1.0)[:, None]


_HATS = bent(np.eye(len(KNOTS)), np.tile(NODES[:, None], len(KNOTS)))  # each knot's share in each node
_SECOND_MOMENTS = _HATS.T * WEIGHTS @ _HATS


def centred(table: Array) -> Array:
    return table - (table @ (WEIGHTS @ _HATS))[:, None]


class Bent(Distribution):
    """On the model's own scale."""

    def __init__(self, latent: Gaussian, table: Array) -> None:
        super().__init__(latent)
        self.table, self._sd = table, np.maximum(latent.sd, 1e-300)

    @property
    def mean(self) -> Array:
        return self.latent.mean

    @property
    def var(self) -> Array:
        return self.latent.var * np.einsum("ij,jk,ik->i", self.table, _SECOND_MOMENTS, self.table)

    def at_nodes(self, rows: slice | Array = slice(None)) -> Array:
        return self.mean[rows] + self._sd[rows] * (_HATS @ self.table[rows].T)

    def _scores(self, value: Array) -> tuple[Array, Array]:
        """The z that gives each value, and the slope of g there."""
        errors, rows = (value - self.mean) / self._sd, np.arange(len(self))
        place = sum((errors > column for column in self.table.T[1:-1]), np.zeros(errors.shape, int))
        low = self.table[rows, place]
        slopes = (self.table[rows, place + 1] - low) / np.diff(KNOTS)[place]
        return KNOTS[place] + (errors - low) / slopes, slopes

    def _quantile(self, share: Array) -> Array:
        from scipy.special import ndtri

        return self.mean + self._sd * bent(self.table, ndtri(share))

    def _tail(self, threshold: Array, above: bool) -> Array:
        from scipy.special import ndtr

        z = self._scores(threshold)[0]
        return ndtr(-z if above else z)

    def _log_density(self, value: Array) -> Array:
        z, slopes = self._scores(value)
        with np.errstate(over="ignore"):
            return -0.5 * (z**2 + math.log(2 * math.pi)) - np.log(self._sd * slopes)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.mean + self._sd * bent(self.table, (self.latent.sample(count, rng) - self.mean) / self._sd)


class OfNormalScores(Protocol):
    """Rows that are each a rising function of their latent value."""

    latent: Gaussian

    def at_nodes(self, rows: slice | Array = ...) -> Array: ...


class Shaped(Distribution):
    """`own` is `base` in the target's own units, which `values_of` takes a value to. This adds its moments."""

    def __init__(self, base: OfNormalScores, own: Distribution, values_of: Callable[[Array], Array]) -> None:
        super().__init__(base.latent)
        self._base, self._own, self._values_of = base, own, values_of

    def _at_nodes(self, rows: slice | Array) -> Array:
        """Rows that were recorded can have limits of their own."""
        values, own = self._values_of(self._base.at_nodes(rows)), self._own
        return np.clip(values, own.low[rows], own.high[rows]) if isinstance(own, Clipped) else values

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self._moments_of(np.arange(len(self)))

    def _moments_of(self, rows: Array) -> tuple[Array, Array]:
        mean, variance = np.empty((2, len(rows)))
        for some in spans(len(rows), ROWS_AT_ONCE):
            values = self._at_nodes(rows[some])
            mean[some] = WEIGHTS @ values
            variance[some] = WEIGHTS @ (values - mean[some]) ** 2
        return mean, variance

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def var(self) -> Array:
        return self._moments[1]

    @property
    def cov(self) -> Array:
        """By Mehler's expansion in Hermite polynomials, whose last term takes all the variance that is left."""
        polynomials = np.polynomial.hermite_e.hermevander(NODES, HERMITE_ORDER).T[1:]
        norms = np.sqrt(np.cumprod(np.arange(1.0, HERMITE_ORDER + 1)))[:, None]
        loadings = polynomials * WEIGHTS / norms @ (self._at_nodes(slice(None)) - self.mean)
        loadings[-1] = np.sqrt(np.maximum(self.var - np.square(loadings[:-1]).sum(axis=0), 0))
        sd = np.maximum(self.latent.sd, 1e-150)
        correlation, total = self.latent.cov / np.outer(sd, sd), np.zeros((len(self),) * 2)
        for row in loadings[::-1]:
            total = (total + np.outer(row, row)) * correlation
        return total

    def _quantile(self, share: Array) -> Array:
        return self._own._quantile(share)

    def _tail(self, threshold: Array, above: bool) -> Array:
        return self._own._tail(threshold, above)

    def _log_density(self, value: Array) -> Array:
        return self._own._log_density(value)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._own._draw(count, rng)
