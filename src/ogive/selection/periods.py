"""Cheap signs of a cycle: peaks that stand out from their own part of the periodogram."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.kernels.data_scales import periodogram
from ogive.selection.timeline import MOST_DENSE_TIMES, Timeline

OVERSAMPLING = 8
MOST_CYCLES = 131_072
FEWEST_CYCLES = 2.5
MOST_HARMONICS = 26
MOST_HARMONICS_OF_MANY_ROWS = 13  # the linear-time solver pays for their square
CHEAP_HARMONICS = 6
NEARLY, FAR_STRONGER = 0.1, 10.0
SIDEBANDS = 1 / 40  # of the gap between harmonics: a season that drifts spreads its peaks this far


class Periodogram:
    """Frequencies count cycles over the span. Where there is no cycle, `excess` is exponential with mean 1."""

    def __init__(self, line: Timeline, times: Array, values: Array) -> None:
        self.line, position = line, (times - line.start) / line.span
        self.top = min(line.span / line.resolution / 2, MOST_CYCLES)
        self.cycles, self.power = periodogram(position, values, self.top, OVERSAMPLING)
        knots = np.geomspace(1, self.top, 2 + int(3 * math.log(self.top)))
        reach = np.maximum(1.5, 1 + 12 / knots).clip(max=4.0)
        levels = np.median(self._around(knots, reach), axis=1) - math.log(math.log(2))
        self.excess = self.power / np.exp(np.interp(np.log(self.cycles.clip(1)), np.log(knots), levels))

    def _around(self, centres: Array, reach: Array | float) -> Array:
        """Log powers at even ratios on both sides of each centre, whose median follows any power law."""
        cycles = centres[:, None] * np.reshape(reach, (-1, 1)) ** np.linspace(-1, 1, 201)
        mirrored = np.abs(self.top - np.abs(self.top - cycles))
        return np.log(self.power[(OVERSAMPLING * mirrored).astype(int).clip(OVERSAMPLING, len(self.power) - 1)])

    def is_harmonic(self, periods: Sequence[float], cycles: Array, within: float) -> Array:
        near = np.zeros(len(cycles), bool)
        for base in self.line.span / np.array(periods):
            # Where harmonics lie so close that they would rule out most periods, only the first ones count.
            multiple = np.round(cycles / base).clip(1, np.inf if base > 8 * within else MOST_HARMONICS)
            near |= np.abs(cycles - multiple * base) < max(within, base * SIDEBANDS)
        return near

    def harmonics(self, period: float, known: Sequence[float]) -> tuple[int, float]:
        """How many harmonics of a period are worth having, and roughly their log Bayes factor."""
        base = self.line.span / period
        few_rows = self.line.count <= MOST_DENSE_TIMES
        possible = int(
            np.clip(self.top / base + 0.05, 1, MOST_HARMONICS if few_rows else MOST_HARMONICS_OF_MANY_ROWS)
        )
        cycles = base * np.arange(1, possible + 1)
        excess = np.interp(cycles, self.cycles, self.excess)
        # Each has a prior variance that is, with equal chances, small or large beside the background's.
        ratios = np.array([[0.3], [3.0], [30.0]])
        gains = np.logaddexp.reduce(excess * ratios / (1 + ratios) - np.log1p(ratios)) - math.log(len(ratios))
        shorter = [other for other in known if other < period]
        totals = np.cumsum(np.where(self.is_harmonic(shorter, cycles, 0.5), 0.0, gains))
        useful = int(np.argmax(totals - 0.5 * np.arange(possible))) + 1
        least = CHEAP_HARMONICS if few_rows or possible <= CHEAP_HARMONICS else 3
        return min(possible, max(useful + 1, least)), float(totals.max())

    def is_beside_a_peak(self, period: float) -> bool:
        """Whether its power only leaks from a far stronger cycle of nearly its length."""
        base = self.line.span / period
        gaps = np.abs(self.cycles - base)
        beside, at = (gaps > 1) & (gaps < NEARLY * base), gaps < 0.5
        return bool(beside.any() and self.power[beside].max() > FAR_STRONGER * self.power[at].max())

    def line_peak(self, known: Sequence[float]) -> tuple[float, float]:
        """The period of the sharp peak that stands out most, and by how much it exceeds the highest by chance."""
        open_to = (self.cycles >= FEWEST_CYCLES) & (self.cycles <= self.top - 0.5)
        excess = self.excess * (open_to & ~self.is_harmonic(known, self.cycles, 1.0))
        if not excess.any():
            return self.line.span, -math.inf
        chance = math.log(self.top)
        # Of the clear peaks take the strongest, since the others may be its harmonics or its aliases.
        clear = excess >= min(excess.max(), 2 * chance + 3)
        best = int(np.argmax(self.power * clear))
        return self.line.span / self.cycles[best], float(excess[best] - chance)

    def fundamental(self, period: float) -> float:
        """The period, or a small multiple of it that has a clear peak too."""
        for multiple in (4, 3, 2):
            cycles = self.line.span / period / multiple
            if cycles >= FEWEST_CYCLES and np.interp(cycles, self.cycles, self.excess) > 8:
                return period * multiple
        return period

    def broad_peak(self) -> tuple[float, float]:
        """The period of the hump that rises most above both its flanks, and its height in standard errors."""
        if self.top < 16:
            return self.line.span, -math.inf
        centres = np.geomspace(5, self.top / 2, int(8 * math.log(self.top)))
        below, middle, above = (self._around(centres * ratio, 1.3).mean(axis=1) for ratio in (0.45, 1, 2.2))
        rise = middle - np.maximum(below, above)
        # A log power has variance π²/6, and the middle and lower bands hold 0.53 and 0.24 frequencies per cycle.
        scores = rise / np.sqrt(np.pi**2 / 6 * (1 / 0.53 + 1 / 0.24) / centres.clip(max=100))
        best = int(np.argmax(scores))
        return self.line.span / centres[best], float(scores[best])
