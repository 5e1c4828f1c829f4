"""Gaussian noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels, LevelScales
from ogive.kernels.parameters import Guess, Learn, Parameter, ParameterLike, Role
from ogive.likelihoods.base import Likelihood, Observed, noise_guess, weighted, with_error_bars
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.extras import CENSORED, ERROR_BARS, WEIGHTS
from ogive.words import number

LET_NOISE = "leave the noise's sd out, so that it is learned, or give one above zero"


class Noise(Likelihood):
    """Independent Gaussian noise of one size (homoscedastic; the nugget), on top of any error bars.

    Parameters
    ----------
    sd : float, Learn or list, optional
        Its standard deviation. With 0 the function passes through the rows. Under `og.Related` each output has its
        own, and a list gives them in the order of its levels.

    Examples
    --------
    >>> og.GP(likelihood=og.Noise(sd=0)).fit([0, 1, 2], [1, 3, 2]).predict([1]).mean.round(3)
    array([3.])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": Role("non-negative", per_column=True)}
    inference = "exact"
    extras = (ERROR_BARS, WEIGHTS, CENSORED)
    takes_transform = parameters_are_sds = True
    outputs: Levels | None = None

    def __init__(self, sd: ParameterLike = None) -> None:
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

    def of_output(self, code: int) -> Likelihood:
        return Noise(self.parameters()[code].setting)

    def validate(self, observed: Observed, target: str) -> None:
        """Refuses two noise-free values at one input that differ."""
        if self.learned() or np.any(self.sd > 0) or observed.x is None:
            return
        bars = observed.error_bars
        exact = np.arange(len(observed.y)) if bars is None else np.flatnonzero(bars == 0)
        order = exact[np.lexsort(observed.x[exact].T)]
        x, y = observed.x[order], observed.y[order]
        differ = np.abs(np.diff(y)) > 1e-9 * np.ptp(observed.y) + 1e-15 * np.abs(y[1:])
        clashes = (x[1:] == x[:-1]).all(axis=1) & differ
        if clashes.any():
            place = int(np.argmax(clashes))
            values = f"{target} = {y[place]:.10g} and {y[place + 1]:.10g}"
            fault = f" have the same input but {values}, which cannot be with no noise; {LET_NOISE}"
            raise RowError("rows ", order[place], " and ", order[place + 1], fault)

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

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        if not noise:
            return NormalMarginals(latents[0])
        return plus_noise(latents[0], weighted(self.variances(len(rows.y), rows.error_bars, rows.x), rows.extras))

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        if not self.sd:
            return "None beyond any error bars: the function passes through every row that has none."
        return f"Each row scatters with a standard deviation of {number(self.sd)}{where}."


def plus_noise(function: Gaussian, variances: Array) -> Distribution:
    noise = Gaussian.lazy(np.zeros(len(variances)), DiagonalCovariance(variances))
    return NormalMarginals(function.plus_independent(noise))
