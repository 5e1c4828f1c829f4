"""The model: a kernel, a likelihood and a mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import Inputs
from ogive.data.rows import Data
from ogive.errors import OgiveError, RowError
from ogive.gaussian import Gaussian
from ogive.hyperparameters.learning import Objective
from ogive.inference import choice as inference
from ogive.inference.exact import require_consistent
from ogive.inference.mean import Trend, Trends, as_mean, mean_text
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.radial import Matern
from ogive.kernels.related import related_in
from ogive.kernels.text import parse_kernel
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import Bernoulli
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import TRANSFORMS, check_transform
from ogive.model.posterior import Posterior
from ogive.solvers.base import Factor
from ogive.solvers.choice import check_solver_name
from ogive.solvers.prior import PriorCovariance
from ogive.solvers.target import FUNCTION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure

_SUITED = {
    "y_sd": "error bars go with Gaussian, Student-t or varying noise",
    "exposure": 'it goes with counts: likelihood="poisson" or "negative_binomial"',
    "transform": "it goes with Gaussian, Student-t or varying noise",
}


class GP(Parametrised):
    """A Gaussian process. A parameter that is written is fixed; one that is left out is learned by `fit`.

    `kernel` is a `Kernel` or its text form, by default Matérn-5/2. `mean` is "constant" (learned, the default),
    "linear" (learned), a number, or a function of x. `likelihood` is Gaussian noise unless it is given, as an
    object or its text form; `noise` is another name for it. With `transform` ("log" or "logit") the process,
    its mean and the noise are on that scale, and predictions come back in the target's own units.
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        likelihood: Any = None,
        mean: Any = None,
        solver: str = "auto",
        transform: str | None = None,
        *,
        noise: Any = None,
    ):
        if likelihood is not None and noise is not None:
            raise OgiveError(f"got both likelihood={likelihood!r} and noise={noise!r}; give one of them")
        kernel = parse_kernel(kernel) if isinstance(kernel, str) else Matern() if kernel is None else kernel
        if not isinstance(kernel, Kernel):
            raise OgiveError(f'the kernel must be one such as og.Matern() or "rbf + linear", got {kernel!r}')
        self.kernel = kernel
        self.likelihood = as_likelihood(noise if likelihood is None else likelihood)
        self.mean = as_mean(mean)
        self.solver = check_solver_name(solver)
        self.transform = check_transform(transform)
        self.require_suited(transform=self.transform)

    @property
    def noise(self) -> Noise:
        if not isinstance(self.likelihood, Noise):
            raise OgiveError(
                f"the model has {self.likelihood!r} in place of even Gaussian noise; see gp.likelihood"
            )
        return self.likelihood

    @property
    def scale(self) -> str | None:
        """The name of the latent process's scale, if it is not that of the observations."""
        return self.transform or self.likelihood.link

    @property
    def outputs(self) -> Levels | None:
        """In a fitted model with `og.Related`, the levels that each have their own scale, mean and noise."""
        return next((one.bound_levels for one in related_in(self.kernel)), None)

    def replaced(self, **parts: Any) -> Self:
        """A copy with other parts, which are taken as they are."""
        return self._changed(**parts)

    def __call__(self, x: Any) -> Gaussian:
        """The prior of the latent process at x. A mean that is still to be learned counts as zero."""
        inputs, matrix = Inputs.of(x)
        inputs.require_complete(matrix)
        kernel = self.kernel.bind(inputs.columns, matrix)
        kernel.require_values()
        mean = np.zeros(len(matrix)) + Trend(self.mean, inputs).given(matrix)
        return Gaussian.lazy(mean, PriorCovariance(kernel, matrix, FUNCTION))

    def figure(self, x: Any = None, draws: int = 5, rng: Seed = 0) -> "Figure":
        """What `plot` draws, as plain data."""
        from ogive.plots.prior import prior_picture

        return prior_picture(self, x, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 5, rng: Seed = 0) -> "Axes":
        """Draws the prior along one input: its mean, its band and some draws."""
        from ogive.figures import draw

        return draw(self.figure(x, draws, rng), ax)

    def fit(self, x: Any, y: Any, y_sd: Any = None, *, exposure: Any = None) -> Posterior:
        """Learns what was left out, then conditions on the rows.

        `y_sd` holds their known error bars, and `exposure` the time, area or population behind each count.
        """
        return self.fit_data(Data.of(x, y, y_sd, exposure, self.likelihood.labels))

    def fit_data(self, data: Data) -> Posterior:
        gp = self.bound_to(data)
        gp.require_valid(data)
        gp, state = inference.learn(gp, self.on_its_scale(data))
        return gp.condition(data, state=state)

    def require_suited(self, **given: Any) -> None:
        for name, value in given.items():
            if value is not None and name not in self.likelihood.takes:
                raise OgiveError(f"the {self.likelihood.name} likelihood takes no {name}; {_SUITED[name]}")

    def require_one_output(self, what: str) -> None:
        if self.outputs is not None:
            raise OgiveError(
                f"a model of several outputs has no {what}, since their units differ; ask for predictions, "
                "averages or derivatives at the rows of one output, or fit that output alone"
            )

    def require_known_outputs(self, inputs: Inputs, x: Array) -> None:
        if (outputs := self.outputs) is None:
            return
        values, names = x[:, outputs.position], inputs.fields[outputs.position].levels
        for row in np.flatnonzero(~(np.isin(values, outputs.values) | np.isnan(values))):
            name = names[int(values[row])] if names else f"{values[row]:g}"
            raise RowError(f"column {outputs.column!r} holds {name!r} in row ", row, outputs.refusal(name))

    def require_valid(self, data: Data) -> None:
        """Refuses a target that this model cannot have produced."""
        self.require_suited(y_sd=data.y_sd, exposure=data.exposure)
        self.require_known_outputs(data.inputs, data.x)
        for rule in self.likelihood.rules(data.observed):
            data.require(rule)
        if self.transform:
            data.require((TRANSFORMS[self.transform].allows(data.y), TRANSFORMS[self.transform].requirement))
        if isinstance(self.likelihood, Bernoulli):
            self.likelihood.require_classes(data.observed, data.target)
        if isinstance(self.likelihood, Noise):
            require_consistent(self, data)

    def on_its_scale(self, data: Data) -> Data:
        """The data after the transform. Error bars go through its slope."""
        if self.transform is None:
            return data
        transform = TRANSFORMS[self.transform]
        y_sd = None if data.y_sd is None else data.y_sd * np.exp(transform.log_slope(data.y))
        return replace(data, y=transform.forward(data.y), y_sd=y_sd)

    def bound_to(self, data: Data) -> Self:
        columns = data.inputs.columns
        gp = self._changed(
            kernel=self.kernel.bind(columns, data.x), likelihood=self.likelihood.bind(columns, data.x)
        )
        outputs = gp.outputs
        if len({one.positions for one in related_in(gp.kernel)}) > 1:
            raise OgiveError("the related kernels act on different columns; join those, or use categorical for one")
        if isinstance(gp.likelihood, Noise):
            # A list of sds follows the levels as the user wrote them, which binding has put in the data's order.
            written = (related_in(self.kernel)[0].levels or outputs.in_order) if outputs else ()
            return gp.replaced(likelihood=gp.likelihood.for_outputs(outputs, written))
        if outputs and not gp.likelihood.link:
            raise OgiveError(
                f"the {gp.likelihood.name} likelihood has one scale, and related outputs need one each; "
                "leave it out, or use categorical for outputs in the same units"
            )
        return gp

    def trend(self, data: Data) -> Trend:
        if self.outputs is None:
            return Trend.on(self.mean, data.inputs, data.x)
        return Trends.of(self.mean, data.inputs, data.x, self.outputs)

    def usual_error_bars(self, data: Data, x: Array | None) -> Array | float:
        """For new observations at x: the median of the data's, within each row's output."""
        bars = np.asarray(self.on_its_scale(data).y_sd)
        if (outputs := self.outputs) is None or x is None:
            return float(np.median(bars))
        codes = outputs.of(data.x)
        return np.array([np.median(bars[codes == code]) for code in range(len(outputs))])[outputs.of(x)]

    def objective(self, data: Data) -> Objective:
        """The log evidence on the model's own scale, so without a transform's Jacobian."""
        return inference.objective(self, self.on_its_scale(data))

    def condition(
        self,
        data: Data,
        solver: str | None = None,
        *,
        state: Array | None = None,
        settled: bool = False,
        earlier: Factor | None = None,
    ) -> Posterior:
        """The posterior at the present values of a model that is bound to this data.

        An iteration sets out from `state`, and if that is `settled` goes no further. `earlier` is the factor
        of the data's first rows.
        """
        found = inference.condition(self, self.on_its_scale(data), solver, state, settled, earlier)
        return Posterior(self, data, found)

    def parameters(self) -> list[Parameter]:
        return self.kernel.parameters() + self.likelihood.parameters()

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(
            kernel=self.kernel.with_settings(settings), likelihood=self.likelihood.with_settings(settings)
        )

    def guesses(self, scales: DataScales) -> list[Guess]:
        return self.likelihood.kernel_guesses(self.kernel, scales) + self.likelihood.guesses(scales)

    def text(self, digits: int | None = None) -> str:
        solver = "" if self.solver == "auto" else f", solver={self.solver}"
        rest = f"mean={mean_text(self.mean)}{solver}" + (f", transform={self.transform}" if self.transform else "")
        return f"GP({self.kernel.text(digits)}, {self.likelihood.text(digits)}, {rest})"

    def __str__(self) -> str:
        return repr(self)
