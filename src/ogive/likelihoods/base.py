"""What a likelihood does."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess
from ogive.kernels.parametrised import Named
from ogive.likelihoods.distribution import Distribution

NOISE_SCALES = ("noise.sd", "student_t.scale")  # labels of the parameters that size even noise on one output

# Which rows keep a rule, and the end of the message about one that does not.
Rule: TypeAlias = tuple[Array, str]


@dataclass(frozen=True, eq=False)
class Observed:
    """The rows as a likelihood sees them. Labels are positions in `classes`; rows to be predicted hold NaN."""

    y: Array
    y_sd: Array | None = None
    exposure: Array | None = None
    classes: tuple[Any, ...] = ()
    x: Array | None = None  # only Gaussian noise looks at the inputs, for each row's output

    def take(self, rows: Array | slice) -> "Observed":
        y_sd, exposure = (None if column is None else column[rows] for column in (self.y_sd, self.exposure))
        return Observed(self.y[rows], y_sd, exposure, self.classes)


class Likelihood(Named):
    """How observations scatter around the function."""

    takes: ClassVar[tuple[str, ...]] = ()  # of "y_sd", "exposure" and "transform"
    link: ClassVar[str | None] = None  # the scale of the latent process, if it is not that of the observations
    labels: ClassVar[bool] = False

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        return self

    def guesses(self, scales: DataScales) -> list[Guess]:
        """One for each learned parameter."""
        return [Guess.around(parameter.role.typical, 1.5, 1e3) for parameter in self.learned()]

    def kernel_guesses(self, kernel: Kernel, scales: DataScales) -> list[Guess]:
        return kernel.guesses(scales)

    def rules(self, observed: Observed) -> Iterator[Rule]:
        """What each value must satisfy."""
        return iter(())

    @abstractmethod
    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Gaussian | Distribution:
        """New observations, or without `noise` their expected values, given each latent process at those rows."""


@dataclass(frozen=True)
class Expansion:
    """Derivatives of each row's log density by its latent value."""

    gradient: Array
    curvature: Array  # W: minus the second derivative, or where that can be negative a positive stand-in
    curvature_slope: Array  # ∂W/∂f
    hessian: Array | None = None  # minus the second derivative, if `curvature` is a stand-in


@dataclass(frozen=True)
class Sketch:
    """A first look at the latent process, less the given part of its mean. Priors take their scales from it."""

    level: float
    values: Array  # rough deviations from that level
    amplitude: float
    reach: float  # the prior sd of each weight of a learned mean


class NonGaussian(Likelihood):
    """A likelihood for Laplace's approximation. Derivatives by its parameters are taken numerically."""

    def views(self, observed: Observed) -> list[Observed]:
        """What each latent process observes. The processes are independent and share the kernel."""
        return [observed]

    @abstractmethod
    def sketch(self, observed: Observed, given: Array | float) -> Sketch: ...

    def start(self, observed: Observed, prior_mean: Array) -> Array:
        """The latent values from which the search for the mode sets out."""
        return prior_mean

    @abstractmethod
    def log_density(self, observed: Observed, f: Array) -> Array:
        """log p(y | f) for each row."""

    @abstractmethod
    def expand(self, observed: Observed, f: Array) -> Expansion: ...


@dataclass(frozen=True)
class Site:
    """Each row's stand-in for its density: exp(information × f − precision × f² / 2)."""

    precision: Array
    information: Array


class Skewed(NonGaussian):
    """A likelihood so lopsided that the posterior's mode can be far from its mass."""

    @abstractmethod
    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """A better stand-in than the parabola at the mode, given what the other rows say about each row."""

    @abstractmethod
    def shift(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
        """How much a change of each row's latent (mean, variance) matters. Under 0.1 is negligible."""


def noise_guess(scales: DataScales) -> Guess:
    """For the scale of the noise. The last start goes with the kernels' last, which explains the fine detail."""
    size = scales.amplitude
    least = 0.5 * scales.neighbour_step[1] if scales.neighbour_step else 0.3 * size
    return Guess(0.1 * size, 3.0, (1e-6 * size, 1e3 * size), (0.3 * size, 0.3 * size, max(least, 1e-4 * size)))


def with_error_bars(variances: Array, y_sd: Array | None) -> Array:
    return variances if y_sd is None else variances + np.square(y_sd)
