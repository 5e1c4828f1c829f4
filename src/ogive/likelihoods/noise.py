"""Gaussian noise."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.kernels.parameters import AMPLITUDE, Guess, Role
from ogive.kernels.survey import Survey
from ogive.likelihoods.base import Likelihood, Observed, noise_guess, with_error_bars


class Noise(Likelihood):
    """Independent Gaussian noise with this sd, on top of any error bars that come with the data."""

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE}
    takes = ("y_sd", "transform")

    def __init__(self, sd: Any = None) -> None:
        super().__init__(sd=sd)

    def guesses(self, survey: Survey) -> list[Guess]:
        return [noise_guess(survey)] * len(self.learned())

    def variances(self, count: int, y_sd: Array | None) -> Array:
        """Read-only. Without error bars, all the rows share one number."""
        return with_error_bars(np.broadcast_to(self.sd**2, count), y_sd)

    def slopes(self, count: int) -> Array:
        """∂variance/∂(log sd) for each row, if the sd is learned."""
        return np.full((len(self.learned()), count), 2 * self.sd**2)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Gaussian:
        return plus_noise(latents[0], self.variances(len(rows.y), rows.y_sd)) if noise else latents[0]


def plus_noise(function: Gaussian, variances: Array) -> Gaussian:
    return function.plus_independent(Gaussian.lazy(np.zeros(len(variances)), DiagonalCovariance(variances)))
