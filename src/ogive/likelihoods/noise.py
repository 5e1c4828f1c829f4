"""Gaussian noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels, LevelScales
from ogive.kernels.parameters import Guess, Learn, Parameter, Role
from ogive.likelihoods.base import Likelihood, Observed, noise_guess, with_error_bars


class Noise(Likelihood):
    """Independent Gaussian noise with this sd, on top of any error bars that come with the data.

    Under `og.Related` each output learns an sd of its own. A list gives them in the order of its levels.
    """

    roles: ClassVar[dict[str, Role]] = {"sd": Role("non-negative", per_column=True)}
    takes = ("y_sd", "transform")
    outputs: Levels | None = None

    def __init__(self, sd: Any = None) -> None:
        super().__init__(sd=sd)

    def for_outputs(self, outputs: Levels | None, written: Sequence[str] = ()) -> Self:
        """With an sd for each of the outputs. A list follows the names in `written`."""
        sds = self.settings["sd"] or (Learn(),)
        if outputs is None and self.outputs is not None:
            return self._changed(settings={"sd": None}, outputs=None)
        written = written if self.outputs is None else self.outputs.names
        if len(sds) not in (1, len(written)):
            way_out = f"one for each of {', '.join(written)}" if written else "each row's error bar in y_sd"
            raise OgiveError(f"the noise's sd must be one number, got {len(sds):,}; give one, or {way_out}")
        if outputs is None:
            return self
        own, other = dict(zip(written, sds, strict=False)), sds[0] if len(sds) == 1 else Learn()
        return self._changed(
            settings={"sd": tuple(own.get(name, other) for name in outputs.names)}, outputs=outputs
        )

    def parameters(self) -> list[Parameter]:
        found = super().parameters()
        if self.outputs is None:
            return found
        return [replace(one, column=name) for one, name in zip(found, self.outputs.names, strict=True)]

    def guesses(self, scales: DataScales) -> list[Guess]:
        if self.outputs is None or not isinstance(scales, LevelScales):
            return [noise_guess(scales)] * len(self.learned())
        return [noise_guess(scales.within(self.outputs, int(j))) for j in np.flatnonzero(self.is_learned("sd"))]

    def variances(self, count: int, y_sd: Array | None, x: Array | None = None) -> Array:
        """Read-only. Without error bars or several outputs, all the rows share one number."""
        if self.outputs is None:
            return with_error_bars(np.broadcast_to(self.sd**2, count), y_sd)
        assert x is not None
        return with_error_bars(self.each("sd", len(self.outputs))[self.outputs.of(x)] ** 2, y_sd)

    def slopes(self, count: int, x: Array | None = None) -> Array:
        """∂variance/∂(log sd) for each row, for each sd that is learned."""
        if self.outputs is None:
            return np.full((len(self.learned()), count), 2 * self.sd**2)
        assert x is not None
        own = np.flatnonzero(self.is_learned("sd"))[:, None] == self.outputs.of(x)
        return 2 * own * self.variances(count, None, x)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Gaussian:
        return plus_noise(latents[0], self.variances(len(rows.y), rows.y_sd, rows.x)) if noise else latents[0]


def plus_noise(function: Gaussian, variances: Array) -> Gaussian:
    return function.plus_independent(Gaussian.lazy(np.zeros(len(variances)), DiagonalCovariance(variances)))
