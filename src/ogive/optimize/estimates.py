"""What a search's model says of one quantity."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.data.support import guessed_bounds
from ogive.gaussian import inputs
from ogive.likelihoods.bounds import Bounds
from ogive.optimize.history import Readings
from ogive.optimize.models import GENTLE_FORMS
from ogive.optimize.space import Space
from ogive.optimize.surrogate import Modeller, Surrogate
from ogive.threads import entry_point


class ValueEstimate(NamedTuple):
    """A median and an interval, in the value's own units."""

    median: float
    lower: float
    upper: float

    def __str__(self) -> str:
        width = self.upper - self.lower
        size = max(abs(self.lower), abs(self.upper))
        digits = int(np.clip(np.ceil(np.log10(size / width)) + 2, 3, 10)) if 0 < width < np.inf else 6
        return f"{self.median:.{digits}g} ({self.lower:.{digits}g} to {self.upper:.{digits}g})"


@entry_point
class Quantity:
    """An objective or a measured quantity. Its model is of the readings times `sign`.

    Noisy readings are measurements, so they get the bounds that a fit would guess, such as a floor at zero.
    """

    def __init__(
        self, space: Space, name: str, readings: Readings, model: Surrogate, noisy: bool | None, sign: float = 1.0
    ) -> None:
        self.space, self.model, self.sign, self.noisy, self.bounds = space, model, sign, noisy, Bounds()
        if noisy:  # a sharp warp helps a search, but would hide the noise in the best readings
            self.model = Modeller(space, GENTLE_FORMS).fit(*readings)[0].with_likely_noise()
            self.bounds = guessed_bounds(Data(space.inputs, readings[0], sign * readings[1], target=name))

    def predict(self, params: Mapping[str, Any], level: float = 0.95, noise: bool = False) -> ValueEstimate:
        """The value at a setting; with `noise`, one reading of it."""
        return ValueEstimate(*self.bands(self.space.encode(params)[None], level, noise)[:, 0].tolist())

    def bands(self, x: Array, level: float = 0.95, noise: bool = False) -> Array:
        """The median, lower and upper end at encoded rows, as three rows."""
        mean, sd = self.model.surface(x)
        reach = self.sign * ndtri(0.5 + inputs.level(level) / 2) * np.hypot(sd, self.model.noise * noise)
        values = self.sign * self.model.warp.inverse(np.array([mean, mean - reach, mean + reach]))
        return np.clip(values, self.bounds.low, self.bounds.high)

    def chance_between(self, x: Array, low: float, high: float) -> Array:
        """That one reading at each row lies between the two."""
        mean, sd = self.model.surface(x)
        ends = self.model.warp(np.clip(self.sign * np.array([low, high]), -1e200, 1e200))
        first, second = ndtr(np.clip(ends[:, None] - mean, -1e100, 1e100) / np.hypot(sd, self.model.noise))
        return np.abs(second - first)

    def left_out(self) -> tuple[Array, Array]:
        """The readings, and each as the others predict it."""
        errors, _ = self.model.surface.process.left_out()
        warp, warped = self.model.warp, self.model.data.y
        return self.sign * warp.inverse(warped), self.sign * warp.inverse(warped - errors)

    @property
    def error(self) -> float:
        """The root mean square error of predicting each reading from the others."""
        return float(np.sqrt(np.mean(np.subtract(*self.left_out()) ** 2)))
