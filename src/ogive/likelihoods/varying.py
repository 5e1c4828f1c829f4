"""Gaussian noise whose size varies with the inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.radial import Matern
from ogive.kernels.text import parse_kernel
from ogive.likelihoods.base import Expansion, Likelihood, NonGaussian, Observed, Sketch, with_error_bars
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.extras import ERROR_BARS
from ogive.likelihoods.noise import plus_noise
from ogive.words import number

AMPLITUDE = 0.7  # of the log sd, before any data: the noise may well double or halve


class VaryingNoise(Likelihood):
    """Heteroscedastic Gaussian noise, whose log sd is a second process with a learned constant mean.

    Parameters
    ----------
    kernel : Kernel or str, optional
        Of the log sd. By default Matérn-5/2.

    Examples
    --------
    >>> gp = og.GP(likelihood=og.VaryingNoise("matern(columns=dose)"))
    """

    inference = "heteroscedastic"
    extras = (ERROR_BARS,)
    takes_transform = True
    unimodal = False

    def __init__(self, kernel: Kernel | str | None = None) -> None:
        super().__init__()
        kernel = parse_kernel(kernel) if isinstance(kernel, str) else Matern() if kernel is None else kernel
        if not isinstance(kernel, Kernel):
            raise OgiveError(
                f"VaryingNoise takes the kernel of the noise's log sd, such as og.Matern(), got {kernel!r}"
            )
        self.kernel = kernel

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        return self._changed(kernel=self.kernel.bind(columns, x))

    def guesses(self, scales: DataScales) -> list[Guess]:
        return self.kernel.guesses(replace(scales, y=np.abs(scales.y), amplitude=AMPLITUDE))

    def parameters(self) -> list[Parameter]:
        return [replace(one, owner=f"noise.{one.owner}") for one in self.kernel.parameters()]

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(kernel=self.kernel.with_settings(settings))

    def text(self, digits: int | None = None) -> str:
        return f"{self.name}({self.kernel.text(digits)})"

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        """The noise is widened for the doubt about its sd, and stays Gaussian so that a log of it keeps a mean.

        Under little doubt it has the variance of the mixture over the sd. Under much, where that variance comes
        from the far tail alone, it has about the mixture's 95% interval.
        """
        if not noise:
            return NormalMarginals(latents[0])
        function, log_sd = latents
        widening = log_sd.var / np.sqrt(1 + log_sd.var / 2)
        return plus_noise(function, with_error_bars(np.exp(2 * (log_sd.mean + widening)), rows.error_bars))

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        sds = np.exp(latent_at_rows(1))
        return f"Its standard deviation varies, from {number(sds.min(), 2)} to {number(sds.max(), 2)}{where}."


class Scatter(NonGaussian):
    """What the second process observes: y holds each row's squared residual and its degrees of freedom.

    The freedom is 1 less the row's leverage. The gradient is then that of the first process's evidence by the
    row's log sd, so alternating between the two finds their joint mode (after MacKay 1992, section 4).
    """

    extras = (ERROR_BARS,)

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        squares, freedom = observed.y.T
        assert observed.error_bars is not None
        usual = squares.sum() / freedom.sum() + observed.error_bars.min() ** 2
        return Sketch(0.5 * float(np.log(usual)), np.sqrt(squares / usual) - 1, AMPLITUDE, 3.0)

    def _variances(self, observed: Observed, f: Array) -> tuple[Array, Array]:
        """Each row's whole variance, and the share of it that is not in its error bar."""
        own = np.exp(2 * np.minimum(f, 330))
        whole = with_error_bars(own, observed.error_bars)
        return whole, own / whole

    def log_density(self, observed: Observed, f: Array) -> Array:
        (squares, freedom), (whole, _) = observed.y.T, self._variances(observed, f)
        return -0.5 * (freedom * np.log(whole) + squares / whole)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """The curvature is Fisher's, which a residual near zero does not make vanish."""
        (squares, freedom), (whole, share) = observed.y.T, self._variances(observed, f)
        gradient, curvature = share * (squares / whole - freedom), 2 * freedom * share**2
        hessian = 2 * share**2 * squares / whole - 2 * (1 - share) * gradient
        return Expansion(gradient, curvature, 4 * curvature * (1 - share), hessian)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        return NormalMarginals(latents[0])
