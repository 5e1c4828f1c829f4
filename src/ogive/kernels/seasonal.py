"""A season: a repeating pattern that averages zero."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels import spectra
from ogive.kernels.dynamic import Dynamic
from ogive.kernels.markov import Form, Wave
from ogive.kernels.pairs import AllPairs, Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, LENGTH, Role, whole_number

MOST_HARMONICS = 200


@dataclass(frozen=True)
class Overtones(Wave):
    decay: float
    harmonics: int
    parameters = ("sd", "decay", "period")

    @cached_property
    def _logs(self) -> Array:
        return np.log(np.arange(1, self.harmonics + 1))

    @cached_property
    def shares(self) -> Array:
        """Of the variance, for each harmonic."""
        weights = np.exp(-np.minimum(self.decay * self._logs, 100.0))
        return weights / weights.sum()

    @cached_property
    def amplitudes(self) -> Array:
        return self.sd * np.sqrt(self.shares).repeat(2)

    @property
    def tilts(self) -> Array:
        """∂log(share)/∂log(decay), for each cosine and sine."""
        return self.decay * (self.shares @ self._logs - self._logs).repeat(2)

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        return values * self.tilts[:, None] / 2 if name == "decay" else super().slope(name, times, values, origin)


class Seasonal(Dynamic):
    """sd² · Σ wⱼ cos(2π j gap / period) over j = 1 … harmonics, with wⱼ ∝ j^−decay and Σ wⱼ = 1.

    Unlike `Periodic` it holds no constant, so it cannot take over a level or a trend. A small decay means a
    jagged pattern. Half as many harmonics as there are rows in a cycle can make any pattern.
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "decay": Role(typical=2.0), "period": LENGTH}
    stationary = True
    smoothness = math.inf

    def __init__(
        self, sd: Any = None, decay: Any = None, period: Any = None, *, harmonics: int = 6, columns: Any = None
    ) -> None:
        super().__init__(sd, decay=decay, period=period, columns=columns)
        self.harmonics: int = whole_number("harmonics", harmonics, 1, MOST_HARMONICS)

    def options(self) -> dict[str, Any]:
        return {"harmonics": self.harmonics} | super().options()

    def state_space(self) -> Form:
        return Form(Overtones(self.sd, self.period, self.decay, self.harmonics))

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        shares = Overtones(1.0, self.period, self.decay, self.harmonics).shares
        return spectra.lines(np.arange(1, self.harmonics + 1)[:, None] / self.period, shares)

    def _waves(self, pairs: Pairs) -> tuple[Overtones, Pairs]:
        basis = Overtones(1.0, self.period, self.decay, self.harmonics)
        return basis, pairs.map(lambda rows: basis.values(rows[:, 0]).T)

    def unit(self, pairs: Pairs) -> Array:
        return _paired(self._waves(pairs)[1], np.ones(2 * self.harmonics))

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        basis, waves = self._waves(pairs)
        slopes = [Slope(_paired(waves, basis.tilts))] if self.is_learned("decay")[0] else []
        if self.is_learned("period")[0]:
            slopes.append(Slope(self._rate(waves) * pairs.gap(0), -1.0))
        return _paired(waves, np.ones(waves.width)), slopes

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        return [self._rate(self._waves(pairs)[1])]

    def _rate(self, waves: Pairs) -> Array:
        """∂unit/∂a, which pairs each cosine with its sine."""
        frequencies = 2 * np.pi / self.period * np.arange(1, self.harmonics + 1)
        return _paired(waves, np.outer(frequencies, [1, -1]).ravel(), swap=1)


def _paired(waves: Pairs, weights: Array, swap: int = 0) -> Array:
    """Σⱼ weightⱼ aⱼ bₖ, where k is j, or with `swap` the other column of j's pair."""
    partners = np.arange(waves.width) ^ swap
    if isinstance(waves, AllPairs):
        return (waves.a * weights) @ waves.b[:, partners].T
    total = np.zeros(waves.shape)
    for j, k in enumerate(partners):
        total += weights[j] * waves.left(j) * waves.right(int(k))
    return total
