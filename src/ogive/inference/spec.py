"""A model's specification: the value that every layer below `GP` takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data.closures import open_rows, still_closed
from ogive.data.inputs import Inputs
from ogive.data.rows import Data
from ogive.errors import MissingAttribute, OgiveError, RowError
from ogive.gaussian import Gaussian
from ogive.inference.mean import Mean, Trend, Trends, as_mean, mean_text
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import Guess, Parameter, ParameterLike, Setting
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.related import related_in
from ogive.kernels.text import as_kernel
from ogive.likelihoods.base import Likelihood, require
from ogive.likelihoods.bounds import Bounds, as_bounds, within
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.censored import recording_limits, with_censoring
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import CENSORED
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import LOGIT, Logit, Transform, as_transform
from ogive.solvers.choice import check_solver_name
from ogive.solvers.prior import PriorCovariance
from ogive.solvers.target import FUNCTION

# The parts of a model, as a user writes them.
LikelihoodLike: TypeAlias = Likelihood | type[Likelihood] | ParameterLike  # also its text form, or the noise's sd
MeanLike: TypeAlias = str | float | Callable[[Any], ArrayLike] | None


class Spec(Parametrised):
    """A kernel, a likelihood, a mean, a solver's name, a transform and bounds, as `GP` takes them. Immutable."""

    components: tuple[str, ...] = ()  # the name that each term of the kernel was given, if `og.fit` built it
    closed: Kernel | None = None  # positive wherever the target is zero for certain
    scale_is_guessed = False  # whether `og.fit` chose the transform or the link, which new rows may then refute

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        likelihood: Any = None,
        mean: Any = None,
        solver: str = "auto",
        transform: Transform | str | None = None,
        *,
        noise: Any = None,
        bounds: Any = None,
    ):
        if likelihood is not None and noise is not None:
            raise OgiveError(f"got both likelihood={likelihood!r} and noise={noise!r}; give one of them")
        self.kernel: Kernel = as_kernel(kernel)
        self.likelihood: Likelihood = as_likelihood(noise if likelihood is None else likelihood)
        self.mean: Mean = as_mean(mean)
        self.solver: str = check_solver_name(solver)
        self.bounds: Bounds = as_bounds(bounds)
        scale, ends = as_transform(transform), (self.bounds.low, self.bounds.high)
        self.transform: Transform | None = Logit(*ends) if scale == LOGIT and np.isfinite(ends).all() else scale
        if self.transform and not self.likelihood.takes_transform:
            raise OgiveError(
                f"the {self.likelihood.name} likelihood takes no transform; it goes with Gaussian, Student-t or "
                "varying noise"
            )
        is_implied = self.bounds.guessed or (ends == (0, np.inf) and not self.likelihood.labels)
        if self.bounds and not self.likelihood.takes_transform and not is_implied:
            raise OgiveError(f"the {self.likelihood.name} likelihood has bounds of its own; leave them out")

    @property
    def noise(self) -> Noise:
        if not isinstance(self.likelihood, Noise):
            raise MissingAttribute(
                f"the model has {self.likelihood!r} in place of even Gaussian noise; see gp.likelihood"
            )
        return self.likelihood

    @property
    def is_exact(self) -> bool:
        """Whether the noise is even and Gaussian, so that the posterior has a closed form."""
        return self.likelihood.inference == "exact"

    @property
    def scale(self) -> Transform | None:
        """The latent process's scale, if it is not that of the observations."""
        return self.transform or self.likelihood.link

    @property
    def has_given_sizes(self) -> bool:
        """Whether anything was written in the units of the model's scale, so that the scale must stay."""
        amplitudes = [one for one in self.kernel.parameters() if one.name in ("sd", "offset_sd")]
        sizes = [one for one in amplitudes + self.likelihood.parameters() if one.value]
        return bool(sizes) or not isinstance(self.mean, str)

    @property
    def are_factors(self) -> bool:
        """Whether the kernel's terms multiply the target or its odds."""
        return bool(self.scale and self.scale.multiplies)

    @property
    def limits(self) -> Bounds:
        """Where predictions are clipped: at the bounds, and at the floor of a power scale."""
        if not self.likelihood.takes_transform:
            return Bounds()
        if self.transform and self.transform.reaches_low:
            return replace(self.bounds, low=max(self.bounds.low, self.transform.low))
        return self.bounds

    @property
    def outputs(self) -> Levels | None:
        """In a bound model with `og.Related`, the levels that each have their own scale, mean and noise."""
        return next((one.bound_levels for one in related_in(self.kernel)), None)

    def replaced(self, **parts: Any) -> Self:
        """A copy with other parts, which are taken as they are."""
        keeps_terms = len(parts.get("kernel", self.kernel).terms) == len(self.components)
        return self._changed(**parts, components=self.components if keeps_terms else ())

    def named(self, components: Sequence[str]) -> Self:
        if len(components) not in (0, len(self.kernel.terms)):
            raise ValueError("the components do not match the kernel's terms")
        return self._changed(components=tuple(map(str, components)))

    def bound_to(self, data: Data) -> Self:
        """With its columns looked up, and a setting for each parameter that was left out."""
        columns = data.inputs.columns
        closed = self.closed and self.closed.bind(columns, data.x)
        spec = self.replaced(kernel=self.kernel.bind(columns, data.x), closed=closed)
        outputs = spec.outputs
        if len({one.positions for one in related_in(spec.kernel)}) > 1:
            raise OgiveError("the related kernels act on different columns; join those, or use categorical for one")
        # A list of sds follows the levels as the user wrote them, which binding has put in the data's order.
        written = (related_in(self.kernel)[0].levels or outputs.in_order) if outputs else ()
        likelihood = self.likelihood.bind(columns, data.x).for_classes(data.classes).for_outputs(outputs, written)
        return spec.replaced(likelihood=likelihood).suited_to(data)

    def suited_to(self, data: Data) -> Self:
        """Guessed bounds and closures give way to the rows, and even noise becomes censored if some of them are.

        Rows at a guessed bound count as measured, which is far quicker, until `censored` is asked for.
        """
        spec = self.replaced(bounds=self.bounds.given_way_to(data.y), closed=still_closed(self.closed, data))
        at_limits = spec.sides(open_rows(spec.closed, data)) != 0
        if data.censored.any() or (not spec.bounds.guessed and at_limits.any() and not at_limits.all()):
            return spec.censored()
        return spec

    def censored(self) -> Self:
        return self if related_in(self.kernel) else self.replaced(likelihood=with_censoring(self.likelihood))

    def sides(self, data: Data) -> Array:
        """-1 for a row that is censored from below or lies at the lower limit, 1 for the upper, and else 0."""
        return np.where(data.censored, data.censored, self.limits.sides(data.y))

    def on_its_scale(self, data: Data) -> Data:
        """The data after the transform. Error bars go through its slope, and rows at a limit are flagged."""
        if self.likelihood.censors:
            data = replace(data, extras={**data.extras, CENSORED.name: self.sides(data)})
        if self.transform is None:
            return data
        bars = None if data.error_bars is None else self.transform.error_bars(data.y, data.error_bars)
        return replace(data, y=self.transform.forward(data.y)).with_error_bars(bars)

    def log_jacobian(self, data: Data) -> float:
        """What takes a log density on the model's scale to one in the target's own units."""
        if self.transform is None:
            return 0.0
        has_density = self.sides(data) == 0 if self.likelihood.censors else np.ones(len(data), bool)
        if self.transform.forward_within(np.zeros(())) == 0:  # an unshifted power has no slope at zero
            has_density &= data.y != 0
        return float(self.transform.log_slope(data.y[has_density]).sum())

    def in_own_units(self, found: Distribution, recorded: Data | None = None) -> Distribution:
        """From the model's scale. For rows that were `recorded`, it also stops at their limits of detection."""
        low: Array | float = self.limits.low
        high: Array | float = self.limits.high
        if recorded is not None and recorded.censored.any():
            low, high = np.clip(recording_limits(recorded.y, recorded.censored), low, high)
        return within(found, self.transform, low, high, self.bounds.guessed)

    def values_of(self, latent: Array) -> Array:
        """The function in the target's own units, from draws of the latent process."""
        values = latent if self.scale is None else self.scale.inverse(latent)
        return np.clip(values, self.limits.low, self.limits.high) if self.limits else values

    def trend(self, data: Data) -> Trend:
        if self.outputs is None:
            return Trend.on(self.mean, data.inputs, data.x)
        return Trends.of(self.mean, data.inputs, data.x, self.outputs)

    def prior(self, x: Any) -> Gaussian:
        """Of the latent process at a user's inputs. A mean that is still to be learned counts as zero."""
        inputs, matrix = Inputs.of(x)
        inputs.require_complete(matrix)
        kernel = self.kernel.bind(inputs.columns, matrix)
        kernel.require_values()
        mean = np.zeros(len(matrix)) + Trend(self.mean, inputs).given(matrix)
        return Gaussian.lazy(mean, PriorCovariance(kernel, matrix, FUNCTION))

    def require_one_output(self, what: str) -> None:
        if self.outputs is not None:
            raise OgiveError(
                f"a model of several outputs has no {what}, since their units differ; ask for predictions, "
                "averages or derivatives at the rows of one output, or fit that output alone"
            )

    def require_known_outputs(self, inputs: Inputs, x: Array) -> None:
        outputs = self.outputs
        if outputs is None:
            return
        values, names = x[:, outputs.position], inputs.fields[outputs.position].levels
        known = np.isin(values, outputs.values) | np.isnan(values)
        if not known.all():
            row = int(np.argmin(known))
            name = names[int(values[row])] if names else f"{values[row]:g}"
            raise RowError(f"column {outputs.column!r} holds {name!r} in row ", row, outputs.refusal(name))

    def require_valid(self, data: Data) -> None:
        """Refuses a target that this model cannot have produced."""
        for name in data.extras:
            self.likelihood.extra(name)
        self.require_known_outputs(data.inputs, data.x)
        try:
            self._require_within_limits(data)
            if self.transform:
                require((self.transform.allows(data.y), self.transform.requirement), data.y, data.target)
            self.likelihood.validate(replace(data.observed, x=data.marked), data.target)
        except RowError as error:
            raise error.among(np.flatnonzero(data.used).tolist()) from None

    def _require_within_limits(self, data: Data) -> None:
        if self.bounds and not self.bounds.guessed:
            require((self.bounds.allows(data.y), self.bounds.requirement), data.y, data.target)
        if self.likelihood.censors and self.sides(data).all():
            raise RowError(
                f"every value of {data.target} is censored or at a bound, from row ",
                0,
                " on, so none shows its level or its scatter; add measured rows, or classify the rows instead",
            )
        if not self.likelihood.censors and data.censored.any():
            remedy = (
                "related outputs and a noise of 0 take no censored rows; fit it alone, and let the noise be learned"
            )
            raise RowError.at(int(np.argmax(data.censored != 0)), f"{data.target} is censored", remedy)

    def parameters(self) -> list[Parameter]:
        return self.kernel.parameters() + self.likelihood.parameters()

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(
            kernel=self.kernel.with_settings(settings), likelihood=self.likelihood.with_settings(settings)
        )

    def guesses(self, scales: DataScales) -> list[Guess]:
        return self.likelihood.kernel_guesses(self.kernel, scales) + self.likelihood.guesses(scales)

    def own_code(self) -> object:
        return self.mean if callable(self.mean) else None

    def text(self, digits: int | None = None) -> str:
        solver = "" if self.solver == "auto" else f", solver={self.solver}"
        rest = f"mean={mean_text(self.mean)}{solver}" + (f", transform={self.transform}" if self.transform else "")
        rest += f", bounds={self.bounds.pair}" if self.bounds else ""
        rest += f", closed={self.closed.text(digits)}" if self.closed else ""
        return f"GP({self.kernel.text(digits)}, {self.likelihood.text(digits)}, {rest})"

    def __str__(self) -> str:
        return repr(self)
