"""The scales of a data set, from which priors and starting values take their units."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Array

MOST_FREQUENCIES = 4000
MOST_PERIODOGRAM_ROWS = 2000


def spread_of(values: Array) -> float:
    """The standard deviation; for constant values their size, which still follows a change of units."""
    return float(np.std(values - values[0])) or abs(float(values[0])) or 1.0


@dataclass(frozen=True)
class Survey:
    x: Array
    y: Array  # on the latent scale, without its mean
    amplitude: float  # the size that this part of the kernel is expected to have
    twins: int = 0  # how many earlier terms of a sum are of the same kind; each starts at a shorter scale

    def on(self, x: Array) -> "Survey":
        return replace(self, x=x)

    def spread(self, column: int) -> float:
        return spread_of(self.x[:, column])

    def spacing(self, column: int) -> float:
        """The usual gap between neighbouring distinct values."""
        gaps = np.diff(np.sort(self.x[:, column]))
        return float(np.median(gaps[gaps > 0])) if gaps.any() else self.spread(column)

    def periods(self, column: int, count: int = 4) -> list[float]:
        """The strongest peaks of the detrended target's periodogram along a column, strongest first."""
        order = np.argsort(self.x[:, column], kind="stable")
        times, values = self.x[order, column] - self.x[order[0], column], self.y[order]
        if len(np.unique(times)) < 6:
            return [self.spread(column)]
        # Short periods show in the first rows, long ones in the whole span, thinned.
        windows = [slice(MOST_PERIODOGRAM_ROWS)]
        if len(times) > MOST_PERIODOGRAM_ROWS:
            windows.append(slice(None, None, len(times) // MOST_PERIODOGRAM_ROWS + 1))
        peaks = sorted((peak for rows in windows for peak in _peaks(times[rows], values[rows])), reverse=True)
        return [period for _, period in peaks[:count]] or [self.spread(column)]


def _peaks(times: Array, values: Array) -> list[tuple[float, float]]:
    """(power, period) at each local maximum, from 1.5 cycles in the span up to the Nyquist frequency."""
    distinct = len(np.unique(times))
    if distinct < 6:
        return []
    span = times[-1]
    position = times / span
    values = values - np.polynomial.Legendre.fit(position, values, 2)(position)
    cycles = np.linspace(1.5, distinct / 2, min(4 * distinct, MOST_FREQUENCIES))
    turn = np.exp(2j * np.pi * (cycles[1] - cycles[0]) * position)
    wave = values * np.exp(2j * np.pi * cycles[0] * position)
    power = np.empty(len(cycles))
    for step in range(len(cycles)):
        power[step] = abs(wave.sum()) / len(times)
        wave *= turn
    top = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    # Weighting by frequency keeps slow wandering from outranking a true cycle.
    return [(power[i] * cycles[i] ** 0.25, span / cycles[i]) for i in top]
