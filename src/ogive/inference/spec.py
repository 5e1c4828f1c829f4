"""A model's specification: the value that every layer below `GP` takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Inputs
from ogive.data.rows import Data
from ogive.errors import MissingAttribute, OgiveError, RowError
from ogive.gaussian import Gaussian
from ogive.inference.mean import Mean, Trend, Trends, as_mean, mean_text
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.related import related_in
from ogive.kernels.text import as_kernel
from ogive.likelihoods.base import Likelihood, require
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import Transform, as_transform
from ogive.solvers.choice import check_solver_name
from ogive.solvers.prior import PriorCovariance
from ogive.solvers.target import FUNCTION


class Spec(Parametrised):
    """A kernel, a likelihood, a mean, a solver's name and a transform, from the arguments of `GP`. Immutable."""

    components: tuple[str, ...] = ()  # the name that each term of the kernel was given, if `og.fit` built it

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        likelihood: Any = None,
        mean: Any = None,
        solver: str = "auto",
        transform: Transform | str | None = None,
        *,
        noise: Any = None,
    ):
        if likelihood is not None and noise is not None:
            raise OgiveError(f"got both likelihood={likelihood!r} and noise={noise!r}; give one of them")
        self.kernel: Kernel = as_kernel(kernel)
        self.likelihood: Likelihood = as_likelihood(noise if likelihood is None else likelihood)
        self.mean: Mean = as_mean(mean)
        self.solver: str = check_solver_name(solver)
        self.transform: Transform | None = as_transform(transform)
        if self.transform and not self.likelihood.takes_transform:
            raise OgiveError(
                f"the {self.likelihood.name} likelihood takes no transform; it goes with Gaussian, Student-t or "
                "varying noise"
            )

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
        spec = self.replaced(kernel=self.kernel.bind(columns, data.x))
        outputs = spec.outputs
        if len({one.positions for one in related_in(spec.kernel)}) > 1:
            raise OgiveError("the related kernels act on different columns; join those, or use categorical for one")
        # A list of sds follows the levels as the user wrote them, which binding has put in the data's order.
        written = (related_in(self.kernel)[0].levels or outputs.in_order) if outputs else ()
        return spec.replaced(likelihood=self.likelihood.bind(columns, data.x).for_outputs(outputs, written))

    def on_its_scale(self, data: Data) -> Data:
        """The data after the transform. Error bars go through its slope."""
        if self.transform is None:
            return data
        bars = None if data.error_bars is None else data.error_bars * np.exp(self.transform.log_slope(data.y))
        return replace(data, y=self.transform.forward(data.y)).with_error_bars(bars)

    def log_jacobian(self, data: Data) -> float:
        """What takes a log density on the model's scale to one in the target's own units."""
        return float(self.transform.log_slope(data.y).sum()) if self.transform else 0.0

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
            if self.transform:
                require((self.transform.allows(data.y), self.transform.requirement), data.y, data.target)
            self.likelihood.validate(data.observed, data.target)
        except RowError as error:
            raise error.among(np.flatnonzero(data.used).tolist()) from None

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
        return f"GP({self.kernel.text(digits)}, {self.likelihood.text(digits)}, {rest})"

    def __str__(self) -> str:
        return repr(self)
