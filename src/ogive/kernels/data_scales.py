"""The scales of a data set, from which priors and starting values take their units."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import AllPairs

MOST_CYCLES = 50_000
NEIGHBOURHOOD = 200


def spread_of(values: Array) -> float:
    """The standard deviation; for constant values their size, which still follows a change of units."""
    return float(np.std(values - values[0])) or abs(float(values[0])) or 1.0


@dataclass(frozen=True)
class DataScales:
    x: Array
    y: Array  # on the latent scale, without its mean
    amplitude: float  # the size that this part of the kernel is expected to have
    twins: int = 0  # how many earlier terms of a sum are of the same kind; each starts at a shorter scale

    def on(self, x: Array) -> "DataScales":
        return replace(self, x=x)

    def spread(self, column: int) -> float:
        return spread_of(self.x[:, column])

    def spacing(self, column: int) -> float:
        """The usual gap between neighbouring distinct values."""
        gaps = np.diff(np.sort(self.x[:, column]))
        return float(np.median(gaps[gaps > 0])) if gaps.any() else self.spread(column)

    @cached_property
    def neighbour_step(self) -> tuple[float, float] | None:
        """The distance from a row to its nearest neighbour, in spreads, and how much y scatters over it.

        It is taken near the middle of the data. In more than a few columns no neighbour is near.
        """
        if len(self.x) < 10 or not 0 < varying_columns(self.x) <= 3:
            return None
        scaled = self.x - self.x[0]
        scaled = (scaled - scaled.mean(axis=0)) / [self.spread(j) for j in range(self.x.shape[1])]
        remoteness, count = np.einsum("ij,ij->i", scaled, scaled), min(len(scaled), NEIGHBOURHOOD)
        rows = np.argpartition(remoteness, count - 1)[:count]
        squares = AllPairs(scaled[rows], scaled[rows]).squared_distance(np.ones(self.x.shape[1]))
        squares[squares == 0] = np.inf
        nearest = squares.min(axis=1)
        first, second = np.nonzero(squares <= 1.001 * nearest[:, None])
        scatter = np.sqrt(np.mean((self.y[rows[first]] - self.y[rows[second]]) ** 2) / 2)
        return (float(np.sqrt(nearest.mean())), float(scatter)) if scatter and np.isfinite(nearest).all() else None

    def periods(self, column: int, count: int = 4) -> list[float]:
        """The strongest peaks of the target's periodogram along a column, strongest first; then a long period.

        The periodogram is blind to a cycle that the rows do not repeat, and no climb from a peak leads to it.
        """
        times, span = self.x[:, column] - self.x[:, column].min(), np.ptp(self.x[:, column])
        distinct = len(np.unique(times))
        if distinct < 6:
            return [self.spread(column)]
        cycles, power = periodogram(times / span, self.y, min(distinct / 2, MOST_CYCLES), 8)
        peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]) & (cycles[1:-1] > 1.5)) + 1
        # Weighting by frequency keeps slow wandering from outranking a true cycle.
        strongest = peaks[np.argsort(-power[peaks] * np.sqrt(cycles[peaks]))[:count]]
        return [*(span / cycles[strongest]).tolist(), 2 * float(span)]


def varying_columns(x: Array) -> int:
    """How many dimensions the rows spread over. A constant column brings no row nearer to another."""
    return sum(bool((column != column[:1]).any()) for column in x.T)


def periodogram(position: Array, values: Array, top: float, oversampling: int) -> tuple[Array, Array]:
    """Frequencies up to `top` cycles, and the power there of detrended values at positions in [0, 1]."""
    from scipy.fft import next_fast_len, rfft

    values = values - np.polynomial.Legendre.fit(position, values, 2)(position)
    # Spread over a fine grid, scattered rows cost one FFT (Press and Rybicki 1989).
    cells = next_fast_len(math.ceil(8 * top), real=True)
    cell, part = np.divmod(position * cells, 1)
    grid = np.bincount(cell.astype(int), values * (1 - part), cells + 2)
    grid += np.bincount(cell.astype(int) + 1, values * part, cells + 2)
    cycles = np.arange(int(oversampling * top) + 1) / oversampling
    return cycles, np.abs(rfft(grid, oversampling * cells)[: len(cycles)]) ** 2 + 1e-300
