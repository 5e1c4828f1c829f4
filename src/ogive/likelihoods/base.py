"""What a likelihood does."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import Guess
from ogive.kernels.parametrised import Named
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import EXTRAS, WEIGHTS, Extra
from ogive.likelihoods.transforms import Transform

NOISE_SCALES = ("noise.sd", "student_t.scale", "censored.sd")  # the parameters that size even noise on one output

# Which rows keep a rule, and the end of the message about one that does not.
Rule: TypeAlias = tuple[Array, str]


@dataclass(frozen=True, eq=False)
class Observed:
    """The rows as a likelihood sees them. Labels are positions in `classes`; rows to be predicted hold NaN."""

    y: Array
    extras: Mapping[str, Array] = field(default_factory=dict)  # those of the likelihood's that were given
    classes: tuple[Any, ...] = ()
    x: Array | None = None  # only Gaussian noise looks at the inputs, for each row's output

    def take(self, rows: Array | slice) -> "Observed":
        return Observed(self.y[rows], {name: column[rows] for name, column in self.extras.items()}, self.classes)

    @property
    def error_bars(self) -> Array | None:
        return self.extras.get("y_sd")


class Likelihood(Named):
    """How observations scatter around the function. The rest of the library asks these traits, never the class."""

    inference: ClassVar[Literal["exact", "laplace", "heteroscedastic"]]
    extras: ClassVar[tuple[Extra, ...]] = ()
    takes_transform: ClassVar[bool] = False
    censors: ClassVar[bool] = False  # whether a row at a limit counts as lying anywhere beyond it
    labels: ClassVar[bool] = False
    discrete: ClassVar[bool] = False  # whether single values have a probability
    unimodal: ClassVar[bool] = True  # whether the posterior has one mode, which a part of the rows also shows
    link: Transform | None = None  # the scale of the latent process, if it is not that of the observations

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        return self

    def for_outputs(self, outputs: Levels | None, written: Sequence[str] = ()) -> Self:
        """For a kernel with these related outputs. A list of settings follows the names in `written`."""
        if outputs and not self.link:
            raise OgiveError(
                f"the {self.name} likelihood has one scale, and related outputs need one each; "
                "leave it out, or use categorical for outputs in the same units"
            )
        return self

    def of_output(self, code: int) -> "Likelihood":
        """That of one of the related outputs by itself."""
        return self

    def averaged(self, points: Array, scales: Array) -> Self:
        """One for predictions, from rows of plausible unconstrained values and multipliers of their variance.

        It has the root mean square of a sole parameter, which is taken for the size of the scatter.
        """
        return self._root_mean_square(points, scales) if len(self.roles) == points.shape[1] == 1 else self

    def _root_mean_square(self, points: Array, scales: Array) -> Self:
        return self.with_unconstrained(np.log(np.mean(scales[:, None] * np.exp(2 * points), axis=0)) / 2)

    def guesses(self, scales: DataScales) -> list[Guess]:
        """One for each learned parameter."""
        return [Guess.around(parameter.role.typical, 1.5, 1e3) for parameter in self.learned()]

    def kernel_guesses(self, kernel: Kernel, scales: DataScales) -> list[Guess]:
        return kernel.guesses(scales)

    def rules(self, observed: Observed) -> Iterator[Rule]:
        """What each value must satisfy."""
        return iter(())

    def validate(self, observed: Observed, target: str) -> None:
        """Refuses values that this likelihood cannot have produced."""
        for rule in self.rules(observed):
            require(rule, observed.y, target)

    def extra(self, name: str) -> Extra:
        """The declaration of an extra column that was given. One that this likelihood does not take is refused."""
        for extra in self.extras:
            if extra.name == name:
                return extra
        remedy = EXTRAS[name].suits if name in EXTRAS else "leave it out"
        raise OgiveError(f"the {self.name} likelihood takes no {name}; {remedy}")

    @abstractmethod
    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        """New observations, or without `noise` their expected values, given each latent process at those rows."""

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        """A sentence on the scatter, for the report. `where` names any transform and error bars.

        `latent_at_rows(k)` is the mean of the k-th latent process at some of the observed rows.
        """
        return f"The scatter is {self!r}{where}."


def require(rule: Rule, y: Array, target: str) -> None:
    """Names the first row whose target breaks the rule."""
    holds, remedy = rule
    if not holds.all():
        row = int(np.argmin(holds))
        raise RowError.at(row, f"{target} is {y[row]:.10g}", remedy)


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


@dataclass(frozen=True)
class Site:
    """Each row's stand-in for its density: exp(information × f − precision × f² / 2)."""

    precision: Array
    information: Array


class NonGaussian(Likelihood):
    """A likelihood for Laplace's approximation. Derivatives by its parameters are taken numerically."""

    inference = "laplace"
    skewed: ClassVar[bool] = (
        False  # if the posterior's mode can be far from its mass; it then has `site` and `shift`
    )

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

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """A better stand-in than the parabola at the mode, given what the other rows say about each row."""
        raise NotImplementedError

    def shift(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
        """How much a change of each row's latent (mean, variance) matters, in sds. Under 0.1 is negligible."""
        return (after[0] - before[0]) / np.sqrt(np.maximum(before[1], 1e-12))

    def outlyingness(self, observed: Observed, f: Array) -> Array:
        """For a likelihood that is not `unimodal`: each row's signed distance from f, in units of the noise."""
        raise NotImplementedError


def noise_guess(scales: DataScales, floor: float = 1e-6) -> Guess:
    """For the scale of the noise. The last start goes with the kernels' last, which explains the fine detail."""
    size = scales.amplitude
    least = 0.5 * scales.neighbour_step[1] if scales.neighbour_step else 0.3 * size
    return Guess(0.1 * size, 3.0, (floor * size, 1e3 * size), (0.3 * size, 0.3 * size, max(least, 1e-4 * size)))


def weighted(variances: Array, extras: Mapping[str, Array]) -> Array:
    """A row of weight w is the mean of w readings."""
    return variances / extras[WEIGHTS.name] if WEIGHTS.name in extras else variances


def with_error_bars(variances: Array, y_sd: Array | None) -> Array:
    return variances if y_sd is None else variances + np.square(y_sd)
