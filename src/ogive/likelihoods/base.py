"""What a likelihood does."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import Guess, Role
from ogive.kernels.parametrised import Named
from ogive.likelihoods.compound import Compound, Scaled, can_be, tilted_moments
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import EXTRAS, WEIGHTS, Extra
from ogive.likelihoods.observed import Observed as Observed
from ogive.likelihoods.transforms import Transform, as_transform, on_scale

NOISE_SCALES = (
    "noise.sd",
    "student_t.scale",
    "censored.sd",
    "censored_t.scale",
)  # the parameters that size even noise on one output
DIFFERENCE = 0.03  # the step of numerical derivatives, as a share of the density's width
LEAST_CURVATURE = 0.2
MOST_RESCALINGS = 12
LINKED_REACH = 5.0  # the least prior sd of a level on a log or logit scale

# Which rows keep a rule, and the end of the message about one that does not.
Rule: TypeAlias = tuple[Array, str]


class Likelihood(Named):
    """How observations scatter around the function. The rest of the library asks these traits, never the class."""

    inference: ClassVar[Literal["exact", "laplace", "heteroscedastic"]]
    extras: ClassVar[tuple[Extra, ...]] = ()
    takes_transform: ClassVar[bool] = False
    censors: ClassVar[bool] = False  # whether a row at a limit counts as lying anywhere beyond it
    labels: ClassVar[bool] = False
    ordered: ClassVar[bool] = False  # whether its labels have an order
    discrete: ClassVar[bool] = False  # whether single values have a probability
    unimodal: ClassVar[bool] = True  # whether the posterior has one mode, which a part of the rows also shows
    parameters_are_sds: ClassVar[bool] = False  # whether each sizes the scatter, on the latent process's scale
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

    def for_classes(self, classes: tuple[Any, ...]) -> "Likelihood":
        """For data with these classes."""
        return self

    def of_output(self, code: int) -> "Likelihood":
        """That of one of the related outputs by itself."""
        return self

    def averaged(self, points: Array, scales: Array) -> Self:
        """One for predictions, from rows of plausible unconstrained values and multipliers of their variance."""
        if not self.parameters_are_sds:
            return self
        return self.with_unconstrained(np.log(np.mean(scales[:, None] * np.exp(2 * points), axis=0)) / 2)

    def guesses(self, scales: DataScales) -> list[Guess]:
        """One for each learned parameter."""
        return [noise_guess(scales) if self.parameters_are_sds else _guess(one.role) for one in self.learned()]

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
    """The base of a likelihood of your own, which Laplace's method and every solver then take.

    Write four methods. Each gets the rows, with their values in `observed.y`, and latent values `f` whose last axis
    runs over those rows, and it works element by element.

    - `log_density(observed, f)`, which is all that fitting needs.
    - `cdf(observed, f)`, `moments(observed, f)` and `draw(observed, f, rng)`, for predictions.

    Derivatives are taken numerically, and predictions average over the latent value by quadrature.

    Parameters
    ----------
    **given : float or Learn
        A value for any of `roles`. Those that are left out are learned. Each reads as an attribute.

    Attributes
    ----------
    roles : dict of str to Role
        Its parameters.
    link : {None, "log", "logit"}
        The latent process is this function of the expected value. It also sets the values that y can take,
        unless you write `support`.
    discrete : bool
        Whether y holds whole numbers.
    parameters_are_sds : bool
        Whether its parameters size the scatter on the latent scale. Their priors then follow the data's spread.
    skewed : bool
        Whether to correct Laplace's method by expectation propagation, which pays when a row says little.

    Examples
    --------
    >>> class Exponential(og.NonGaussian):
    ...     link = "log"
    ...
    ...     def log_density(self, observed, f):
    ...         return -f - observed.y * np.exp(-f)
    ...
    ...     def cdf(self, observed, f):
    ...         return -np.expm1(-observed.y * np.exp(-f))
    ...
    ...     def moments(self, observed, f):
    ...         return np.exp(f), np.exp(2 * f)
    ...
    ...     def draw(self, observed, f, rng):
    ...         return rng.exponential(np.exp(f))
    >>> post = og.GP(likelihood=Exponential()).fit([1, 2, 3, 4, 5], [0.2, 0.9, 0.7, 4.0, 6.5])
    """

    inference = "laplace"
    skewed: ClassVar[bool] = False  # if the posterior's mode can be far from its mass, so that `site` is used

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if isinstance(cls.link, str):
            cls.link = as_transform(cls.link)

    def views(self, observed: Observed) -> list[Observed]:
        """What each latent process observes. The processes are independent and share the kernel."""
        return [observed]

    def size(self, observed: Observed) -> Array | float:
        """What each row's expected value is proportional to, such as its exposure or its trials."""
        name = next((extra.name for extra in self.extras if extra.is_size), "")
        return observed.extras.get(name, 1.0)

    def support(self, observed: Observed) -> tuple[Array | float, Array | float]:
        """The ends of what y can be. Only whole numbers can lie on them."""
        if self.link is None:
            return -np.inf, np.inf
        return self.link.low * self.size(observed), self.link.high * self.size(observed)

    def rules(self, observed: Observed) -> Iterator[Rule]:
        low, high = self.support(observed)
        if self.link or self.discrete or np.isfinite(low).any() or np.isfinite(high).any():
            kind = "whole numbers from {:g} to {:g}" if self.discrete else "numbers strictly between {:g} and {:g}"
            takes = f"the {self.name} likelihood takes {kind.format(np.min(low), np.max(high))}"
            yield can_be(observed.y, low, high, self.discrete), f"{takes}; correct it or leave the row out"

    def rough_latent(self, observed: Observed) -> Array:
        """The latent value that each row suggests by itself. A count is moved half a unit from its ends."""
        if self.link is None:
            return observed.y
        nudge, is_bounded = 0.5 * self.discrete, np.isfinite(self.link.high)
        return self.link.forward((observed.y + nudge) / (self.size(observed) + 2 * nudge * is_bounded))

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        residuals = self.rough_latent(observed) - given
        level, amplitude = float(residuals.mean()), spread_of(residuals)
        return Sketch(level, residuals - level, amplitude, max(amplitude, LINKED_REACH) if self.link else amplitude)

    def peak(self, observed: Observed) -> tuple[Array, Array]:
        """Where each row's density peaks as f varies, and how wide it is there. Quadrature refines around it."""
        center = self.rough_latent(observed)
        return center, self._width(observed, center)

    def _width(self, observed: Observed, f: Array) -> Array:
        """The step in f over which the log density bends by about one. Under a link, at most 1."""
        width, here = np.ones(np.shape(f)), self.log_density(observed, f)
        for _ in range(MOST_RESCALINGS):
            step = DIFFERENCE * width
            bend = np.abs(self.log_density(observed, f + step) + self.log_density(observed, f - step) - 2 * here)
            factor = np.clip(DIFFERENCE / np.sqrt(np.nan_to_num(bend, nan=np.inf) + 1e-300), 1e-3, 1e2)
            earlier, width = width, np.minimum(width * factor, 1.0 if self.link else 1e150)
            if np.all(np.abs(np.log(width / earlier)) < 0.5):
                break
        return width

    def start(self, observed: Observed, prior_mean: Array) -> Array:
        """The latent values from which the search for the mode sets out."""
        return prior_mean

    @abstractmethod
    def log_density(self, observed: Observed, f: Array) -> Array:
        """log p(y | f) for each row."""

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """By central differences.

        Where the log density is flat or convex, a share of its mean curvature since the peak stands in.
        """
        center, width = self.peak(observed)
        step = DIFFERENCE * width
        far_below, below, here, above, far_above = (self.log_density(observed, f + k * step) for k in range(-2, 3))
        near, far = above - below, far_above - far_below
        hessian = ((far_above + far_below - 2 * here) - 16 * (above + below - 2 * here)) / (12 * step**2)
        gradient, slope = (8 * near - far) / (12 * step), (2 * near - far) / (2 * step**3)
        distance = np.hypot(f - center, width)
        least = LEAST_CURVATURE * np.abs(gradient) / distance
        if (hessian >= least).all():
            return Expansion(gradient, hessian, slope)
        its_slope = -(LEAST_CURVATURE * np.sign(gradient) * hessian + least * (f - center) / distance) / distance
        return Expansion(gradient, np.maximum(hessian, least), np.where(hessian < least, its_slope, slope), hessian)

    def information(self, observed: Observed, f: Array) -> Array | float:
        """About its own learned parameters, beyond what their effect on the curvature shows."""
        return 0.0

    def cdf(self, observed: Observed, f: Array) -> Array:
        """P(Y ≤ y | f), for values of y within the support."""
        raise self._lacks("cdf(observed, f)")

    def moments(self, observed: Observed, f: Array) -> tuple[Array, Array]:
        """The mean and the variance of an observation, given f."""
        raise self._lacks("moments(observed, f)")

    def draw(self, observed: Observed, f: Array, rng: np.random.Generator) -> Array:
        """An observation for each f."""
        raise self._lacks("draw(observed, f, rng)")

    def _lacks(self, method: str) -> OgiveError:
        return OgiveError(f"{type(self).__name__} cannot answer this without a method {method}; write one")

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        if noise:
            return Compound(latents[0], self, rows)
        expected, size = on_scale(latents[0], self.link), self.size(rows)
        return Scaled(expected, size) if isinstance(size, np.ndarray) else expected

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """A better stand-in than the parabola at the mode, given what the other rows say about each row.

        By default it matches the mean and the variance of the row's exact posterior.
        """
        variance = np.maximum(variance, 1e-12)
        center, spread = tilted_moments(self, observed, mean, variance)
        precision = np.maximum(1 / np.maximum(spread, 1e-12 * variance) - 1 / variance, 0)
        return Site(precision, (center - mean) / variance + precision * center)

    def shift(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
        """How much a change of each row's latent (mean, variance) matters, in sds. Under 0.1 is negligible."""
        return (after[0] - before[0]) / np.sqrt(np.maximum(before[1], 1e-12))

    def outlyingness(self, observed: Observed, f: Array) -> Array:
        """For a likelihood that is not `unimodal`: each row's signed distance from f, in units of the noise."""
        raise NotImplementedError


def _guess(role: Role) -> Guess:
    """For a parameter without units."""
    if role.domain == "fraction":
        typical = role.typical if role.typical < 1 else 0.5
        return Guess(typical, 2.0, (1e-6, 1 - 1e-6), (typical,))
    if role.domain == "real":
        return Guess(role.typical, 3.0, (role.typical - 100, role.typical + 100), (role.typical,))
    return Guess.around(role.typical, 1.5, 1e3)


def noise_guess(scales: DataScales) -> Guess:
    """For the scale of the noise. The last start goes with the kernels' last, which explains the fine detail."""
    size = scales.amplitude
    least = 0.5 * scales.neighbour_step[1] if scales.neighbour_step else 0.3 * size
    return Guess(0.1 * size, 3.0, (1e-6 * size, 1e3 * size), (0.3 * size, 0.3 * size, max(least, 1e-4 * size)))


def weighted(variances: Array, extras: Mapping[str, Array]) -> Array:
    """A row of weight w is the mean of w readings."""
    return variances / extras[WEIGHTS.name] if WEIGHTS.name in extras else variances


def with_error_bars(variances: Array, y_sd: Array | None) -> Array:
    return variances if y_sd is None else variances + np.square(y_sd)
