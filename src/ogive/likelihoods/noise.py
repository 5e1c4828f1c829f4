"""Gaussian noise."""

from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels.parameters import AMPLITUDE, Guess, Role
from ogive.kernels.parametrised import Named
from ogive.kernels.survey import Survey


class Noise(Named):
    """Independent Gaussian noise with this sd, on top of any error bars that come with the data."""

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE}

    def __init__(self, sd: Any = None) -> None:
        super().__init__(sd=sd)

    def guesses(self, survey: Survey) -> list[Guess]:
        size = survey.amplitude
        return [Guess(0.1 * size, 3.0, (1e-6 * size, 1e3 * size), (0.3 * size,))] * len(self.learned())

    def variances(self, count: int, y_sd: Array | None) -> Array:
        return np.full(count, self.sd**2) if y_sd is None else self.sd**2 + y_sd**2

    def slopes(self, count: int) -> Array:
        """∂variance/∂(log sd) for each row, if the sd is learned."""
        return np.full((len(self.learned()), count), 2 * self.sd**2)
