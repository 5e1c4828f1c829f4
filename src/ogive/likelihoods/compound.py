"""New observations under any likelihood: its law at a known latent value, averaged over that value."""

from functools import cached_property
from typing import Protocol

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.observed import Observed
from ogive.likelihoods.quadrature import ROWS_AT_ONCE, nodes_around

MOMENT_NODES = 161
LINE_POINTS = 17
MOST_DOUBLINGS = 1000
NARROW = 0.4  # the Gaussian's sd over the width of the density's peak
FEW_NODES, FEW_WEIGHTS = np.polynomial.hermite_e.hermegauss(6)


class Law(Protocol):
    """The part of `NonGaussian` that describes one observation."""

    @property
    def discrete(self) -> bool: ...
    def support(self, observed: Observed) -> tuple[Array | float, Array | float]: ...
    def peak(self, observed: Observed) -> tuple[Array, Array]: ...
    def log_density(self, observed: Observed, f: Array) -> Array: ...
    def cdf(self, observed: Observed, f: Array) -> Array: ...
    def moments(self, observed: Observed, f: Array) -> tuple[Array, Array]: ...
    def draw(self, observed: Observed, f: Array, rng: np.random.Generator) -> Array: ...


def tilted(law: Law, observed: Observed, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """For N(f; mean, variance) × p(y | f) in each row: the log of its integral, its mean and its variance."""
    sd, (center, width) = np.sqrt(np.maximum(variance, 1e-24)), law.peak(observed)
    # A surprising value pulls the mass far from the mean, so the nodes are laid around the best point on the way.
    line = np.linspace(0, 1, LINE_POINTS)[:, None] * (center - mean)
    heights = law.log_density(observed, mean + line) - 0.5 * (line / sd) ** 2
    lift = line[np.argmax(np.nan_to_num(heights, nan=-np.inf), axis=0), np.arange(len(mean))]
    found = np.empty((3, len(mean)))
    for rows, f, weights in nodes_around(mean + lift, sd, center, width):
        f, moved = f.T, f.T - mean[rows]
        logs = law.log_density(observed.take(rows), f) - lift[rows] * (moved - lift[rows] / 2) / sd[rows] ** 2
        logs = np.where(weights.T > 0, logs, -np.inf)
        top = np.maximum(logs.max(axis=0), -1e300)
        masses = weights.T * np.exp(logs - top)
        total = np.maximum(masses.sum(axis=0), 1e-300)
        move = (masses * moved).sum(axis=0) / total
        found[:, rows] = top + np.log(total), mean[rows] + move, (masses * (moved - move) ** 2).sum(axis=0) / total
    return found[0], found[1], found[2]


def tilted_moments(law: Law, observed: Observed, mean: Array, variance: Array) -> tuple[Array, Array]:
    """The last two of those. On many rows most Gaussians are narrow, and unless y is a surprise a few nodes do."""
    sd, found = np.sqrt(variance), np.empty((2, len(mean)))
    is_done = sd < NARROW * law.peak(observed)[1]
    if is_done.any():
        rows = np.flatnonzero(is_done)
        logs = law.log_density(observed.take(rows), mean[rows] + sd[rows] * FEW_NODES[:, None])
        with np.errstate(invalid="ignore"):
            masses = FEW_WEIGHTS[:, None] * np.exp(logs - logs.max(axis=0))
        move, square = np.array([FEW_NODES, FEW_NODES**2]) @ masses / masses.sum(axis=0)
        found[:, rows] = mean[rows] + sd[rows] * move, variance[rows] * (square - move**2)
        is_done[rows] = np.abs(move) < 2 * NARROW
    if len(rows := np.flatnonzero(~is_done)):
        found[:, rows] = tilted(law, observed.take(rows), mean[rows], variance[rows])[1:]
    return found[0], found[1]


class Compound(Distribution):
    """`rows` holds the extras of the rows to be predicted."""

    def __init__(self, latent: Gaussian, law: Law, rows: Observed) -> None:
        super().__init__(latent)
        self.law, self.rows, self.whole_numbers = law, rows, law.discrete
        self.low, self.high = (np.broadcast_to(end, len(latent)) for end in law.support(rows))

    @cached_property
    def _moments(self) -> Array:
        """By the trapezoid rule, on nodes that reach further up, where an exponential has its mass."""
        found = np.empty((2, len(self)))
        for first in range(0, len(self), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            sd = self.latent.sd[rows]
            z = np.linspace(-8, 8 + 2 * np.minimum(sd, 6), MOMENT_NODES)
            weights = np.exp(-0.5 * z**2)
            weights /= weights.sum(axis=0)
            with np.errstate(over="ignore", invalid="ignore"):
                means, variances = self.law.moments(self.rows.take(rows), self.latent.mean[rows] + sd * z)
                mean = (weights * means).sum(axis=0)
                variance = (weights * (variances + (means - mean) ** 2)).sum(axis=0)
            found[:, rows] = mean, np.where(np.isfinite(mean), variance, np.inf)
        return found

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def var(self) -> Array:
        return self._moments[1]

    def _at(self, values: Array, rows: Array) -> Observed:
        return Observed(values, self.rows.take(rows).extras)

    def _rows_of(self, values: Array) -> Array:
        return np.broadcast_to(np.arange(len(self)), values.shape).ravel()

    def _cdf_at(self, values: Array, rows: Array) -> Array:
        low, high = self.low[rows], self.high[rows]
        found = 1.0 * (values >= high)
        inside = np.flatnonzero((values >= low if self.whole_numbers else values > low) & (values < high))
        observed, rows = self._at(values[inside], rows[inside]), rows[inside]
        if len(rows):
            mean, sd = self.latent.mean[rows], self.latent.sd[rows]
            for some, f, weights in nodes_around(mean, sd, *self.law.peak(observed)):
                found[inside[some]] = np.vecdot(self.law.cdf(observed.take(some), f.T).T, weights)
        return np.clip(found, 0, 1)

    def _tail(self, threshold: Array, above: bool) -> Array:
        values = np.floor(threshold) if self.whole_numbers else threshold
        below = self._cdf_at(values.ravel(), self._rows_of(values)).reshape(values.shape)
        return 1 - below if above else below

    def _quantile(self, share: Array) -> Array:
        rows, wanted = self._rows_of(share), share.ravel()
        found, inner = np.where(wanted > 0, self.high[rows], self.low[rows]), (wanted > 0) & (wanted < 1)
        if inner.any():
            search = self._least_count if self.whole_numbers else self._root
            found[inner] = search(wanted[inner], rows[inner])
        return found.reshape(share.shape)

    def _least_count(self, wanted: Array, rows: Array) -> Array:
        """Strides that double from a Gaussian guess, then bisection."""
        from scipy.special import ndtri

        low, high = self.low[rows] - 1, self.high[rows].astype(float)  # cdf(low) < wanted ≤ cdf(high)
        mean, sd = np.nan_to_num(np.minimum([self.mean[rows], self.sd[rows]], 1e15))
        trial, stride = np.clip(np.round(mean + ndtri(wanted) * sd), low + 1, high), np.ceil(0.1 * sd + 1e-9)
        open_ = np.arange(len(rows))
        while len(open_):
            enough = self._cdf_at(trial[open_], rows[open_]) >= wanted[open_]
            high[open_[enough]], low[open_[~enough]] = trial[open_[enough]], trial[open_[~enough]]
            middle = np.floor((low + high)[open_] / 2)
            down, up = np.maximum((high - stride)[open_], middle), np.minimum((low + stride)[open_], middle)
            trial[open_], stride = np.where(enough, down, up), 2 * stride
            open_ = open_[((high - low > np.maximum(1, 1e-12 * np.abs(low))) & (stride < 1e140))[open_]]
        return high

    def _root(self, wanted: Array, rows: Array) -> Array:
        """The search runs over the whole line, which is mapped onto the support."""
        from scipy.optimize.elementwise import bracket_root, find_root

        typical = self.law.moments(self.rows, self.latent.mean)[0]
        typical = np.broadcast_to(np.where(np.isfinite(typical), typical, self.latent.mean), len(self))
        reach = np.hypot(self.latent.sd, self.law.peak(self._at(typical, np.arange(len(self))))[1])

        def value(u: Array, rows: Array) -> Array:
            rows = rows.astype(int)
            return _within(typical[rows], reach[rows] * u, self.low[rows], self.high[rows])

        def excess(u: Array, wanted: Array, rows: Array) -> Array:
            return self._cdf_at(value(u, rows), rows.astype(int)) - wanted

        ends = bracket_root(excess, -1.0, 1.0, args=(wanted, rows), maxiter=MOST_DOUBLINGS).bracket
        return value(find_root(excess, ends, args=(wanted, rows), tolerances={"xatol": 1e-8}).x, rows)

    def _log_density(self, value: Array) -> Array:
        rows, values = self._rows_of(value), value.ravel()
        possible = can_be(values, self.low[rows], self.high[rows], self.whole_numbers)
        found, rows = np.full(len(values), -np.inf), rows[possible]
        if len(rows):
            observed = self._at(values[possible], rows)
            found[possible] = tilted(self.law, observed, self.latent.mean[rows], self.latent.var[rows])[0]
        return found.reshape(value.shape)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.law.draw(self.rows, self.latent.sample(count, rng), rng), float)


def can_be(y: Array, low: Array | float, high: Array | float, whole_numbers: bool) -> Array:
    """Whole numbers can lie on an end of their support, and others cannot."""
    if whole_numbers:
        return (y >= low) & (y <= high) & (y == np.floor(y)) & np.isfinite(y)
    return (y > low) & (y < high)


def _within(start: Array, step: Array, low: Array, high: Array) -> Array:
    """`start` moved by `step`: in its log odds between two ends, its log distance from one, or else as it is."""
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    with np.errstate(all="ignore"):
        below, above, factor = start - low, high - start, np.exp(step)
        moved = [low + (high - low) / (1 + above / (below * factor)), low + below * factor, high - above / factor]
    return np.select([has_low & has_high, has_low, has_high], moved, start + step)


class Scaled(Distribution):
    """Each row of `base` times a positive size."""

    def __init__(self, base: Distribution, sizes: Array) -> None:
        super().__init__(base.latent)
        self.base, self.sizes = base, sizes

    @property
    def mean(self) -> Array:
        return self.sizes * self.base.mean

    @property
    def var(self) -> Array:
        return self.sizes**2 * self.base.var

    def _quantile(self, share: Array) -> Array:
        return self.sizes * self.base._quantile(share)

    def _tail(self, threshold: Array, above: bool) -> Array:
        return self.base._tail(threshold / self.sizes, above)

    def _log_density(self, value: Array) -> Array:
        return self.base._log_density(value / self.sizes) - np.log(self.sizes)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.sizes * self.base._draw(count, rng)
