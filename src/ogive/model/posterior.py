"""The model as users write it, and the same conditioned on data. Each makes the other, so they share a file."""

import os
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ogive.arrays import Seed
from ogive.data.assignment import roles_of
from ogive.data.inputs import Inputs
from ogive.data.roles import Role
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.hyperparameters.blanks import fit_with_blanks
from ogive.inference.fitted import FittedModel
from ogive.inference.mean import Mean
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.parameters import Parameter
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import name_of
from ogive.model.components import Components
from ogive.model.prediction import Prediction
from ogive.model.questions import Questions
from ogive.queries.anomalies import THRESHOLD, fitted_anomalies, new_anomalies, require_threshold
from ogive.queries.answers import noise_sd
from ogive.queries.components import Names, component, peeled
from ogive.queries.features import learned_features
from ogive.queries.intervals import as_frame, parameter_intervals
from ogive.queries.outputs import correlations
from ogive.queries.usual import Usual, usual_rows
from ogive.summaries.summary import Summary, summarise
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure
    from ogive.queries.draws import FunctionDraws


class GP:
    """A Gaussian process. A parameter that is written is fixed; one that is left out is learned by `fit`.

    `kernel` is a `Kernel` or its text form, by default Matérn-5/2. `mean` is "constant" (learned, the default),
    "linear" (learned), a number, or a function of x. `likelihood` is Gaussian noise unless it is given, as an
    object or its text form; `noise` is another name for it. With `transform` ("log", "logit" or "power") the
    process, its mean and the noise are on that scale, and predictions come back in the target's own units.
    No prediction passes `bounds`, such as (0, None), and a row at one counts as lying anywhere beyond it.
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
        bounds: tuple[float | None, float | None] | None = None,
    ):
        self._spec = Spec(kernel, likelihood, mean, solver, transform, noise=noise, bounds=bounds)

    @classmethod
    def of(cls, spec: Spec) -> "GP":
        gp = object.__new__(cls)
        gp._spec = spec
        return gp

    @property
    def spec(self) -> Spec:
        """The value that the library's lower layers take."""
        return self._spec

    @property
    def kernel(self) -> Kernel:
        return self._spec.kernel

    @property
    def likelihood(self) -> Likelihood:
        return self._spec.likelihood

    @property
    def noise(self) -> Noise:
        """The likelihood, if it is even Gaussian noise."""
        return self._spec.noise

    @property
    def mean(self) -> Mean:
        return self._spec.mean

    @property
    def solver(self) -> str:
        return self._spec.solver

    @property
    def transform(self) -> str | None:
        return name_of(self._spec.transform)

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return self._spec.bounds.pair

    def parameters(self) -> list[Parameter]:
        """Every hyperparameter, fixed or learned."""
        return self._spec.parameters()

    def fixed(self) -> "GP":
        """A copy in which every parameter is fixed at its present value."""
        return GP.of(self._spec.fixed())

    def text(self, digits: int | None = None) -> str:
        """The text form, rounded if `digits` is given."""
        return self._spec.text(digits)

    def __call__(self, x: Any) -> Gaussian:
        """The prior of the latent process at x. A mean that is still to be learned counts as zero."""
        return self._spec.prior(x)

    def fit(self, x: Any, y: Any, y_sd: Any = None, **extras: Any) -> "Posterior":
        """Learns what was left out, then conditions on the rows.

        `y_sd` holds their known error bars. Other columns that the likelihood takes go by name, such as
        `exposure`: the time, area or population behind each count.
        """
        return self.fit_data(Data.of(x, y, {"y_sd": y_sd, **extras}, self.likelihood))

    @entry_point
    def fit_data(self, data: Data) -> "Posterior":
        """`fit`, on the rows of another fit: `gp.fit_data(post.data)`."""
        return Posterior(fit_with_blanks(self._spec, data))

    def figure(self, x: Any = None, draws: int = 5, rng: Seed = 0) -> "Figure":
        """What `plot` draws, as plain data."""
        from ogive.plots.prior import prior_picture

        return prior_picture(self._spec, x, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 5, rng: Seed = 0) -> "Axes":
        """Draws the prior along one input: its mean, its band and some draws."""
        from ogive.figures import draw

        return draw(self.figure(x, draws, rng), ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GP) and self._spec == other._spec

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        return repr(self._spec)


@entry_point
class Posterior(Questions):
    """`post(x)` is the function at x, and `post.predict(x)` new observations there."""

    _core: FittedModel

    def __init__(self, core: FittedModel, notes: Mapping[str, Any] | None = None) -> None:
        super().__init__(core)
        self._notes = dict(notes or {})

    @property
    def core(self) -> FittedModel:
        """The value that the library's lower layers take."""
        return self._core

    @property
    def gp(self) -> GP:
        """The model with its learned values, from which a refit starts."""
        return GP.of(self._core.spec)

    @property
    def inputs(self) -> Inputs:
        return self._core.inputs

    @property
    def roles(self) -> Mapping[str, Role]:
        """Each input's role: "time", "place", "group", "category", "number" or "ignored"."""
        return MappingProxyType(roles_of(self.data))

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes in sorted order, or nothing if the target holds numbers."""
        return self._core.classes

    @property
    def notes(self) -> Mapping[str, Any]:
        """Whatever was saved with the model. No result depends on it."""
        return MappingProxyType(self._notes)

    @property
    def jitter(self) -> float:
        """The share by which the kernel's diagonal was raised so that it could be factorised."""
        return self._core.jitter

    @property
    def log_evidence(self) -> float:
        """log p(y | x, parameters) in the target's own units, without the parameters' priors."""
        return self._core.log_evidence

    def for_class(self, label: Any) -> "Posterior":
        """The model of one class against the rest, which has components, derivatives and averages."""
        return Posterior(self._core.for_class(label), self._notes)

    def noise_sd(self, x: Any) -> Prediction:
        """Under varying noise, its sd at x (after any transform), and how well that is known."""
        return Prediction(noise_sd(self._core, x))

    def sample_functions(self, count: int, rng: Seed = None) -> "FunctionDraws":
        """Draws that are functions: `f(x)` has a row for each, at any x, and is the same on every call."""
        from ogive.queries.draws import FunctionDraws

        return FunctionDraws(self._core, count, rng)

    def update(self, x: Any, y: Any, y_sd: Any = None, **extras: Any) -> "Posterior":
        """The posterior after more rows, at the same parameters. To learn them again, call `post.gp.fit`."""
        data = self.data.extended(x, y, {"y_sd": y_sd, **extras}, self._core.spec.likelihood)
        return Posterior(self._core.extended_to(data), self._notes)

    def components(self, x: Any = None) -> Components:
        """The level and each centred component (trend, season, …) at x, or at the observed rows."""
        return Components(self._core, x)

    def component(self, names: Names, x: Any = None) -> Prediction:
        """One component or the sum of several, such as "level+trend", with their joint error bar."""
        return Prediction(component(self._core, names, x))

    def without(self, names: Names) -> Prediction:
        """The observed values with components peeled off: without "season", a seasonally adjusted series."""
        return Prediction(peeled(self._core, names))

    def parameters(self, only: str | None = None, level: float = 0.95) -> "pd.DataFrame":
        """Each parameter with its interval, or `only` those whose names contain that text."""
        return as_frame(parameter_intervals(self._core, only, level))

    def correlations(self) -> "pd.DataFrame":
        """Between the outputs of a model with `og.Related`."""
        return correlations(self._core)

    def learned_features(self, x: Any = None) -> "pd.DataFrame":
        """What the networks of `Deep` kernels make of x, or of the observed rows."""
        return learned_features(self._core, x)

    def anomalies(
        self, x: Any = None, y: Any = None, *, threshold: float = THRESHOLD, level: float = 0.95, **extras: Any
    ) -> "pd.DataFrame":
        """The surprising rows, among the fitted ones or among new ones.

        They are judged by this model, learned again without the rows that stand out, so that neither wide noise nor
        a rough term can hide them.

        Parameters
        ----------
        x, y : optional
            New rows and their values. By default, the rows that were fitted.
        threshold : float, default 0.001
            The highest chance that is listed, and so about the share of sound rows that are. 1 lists every row.
        level : float, default 0.95
            The probability between `lower` and `upper`.
        **extras
            For new rows, `y_sd`, `exposure`, `trials` and the like.

        Returns
        -------
        DataFrame
            Under the rows' own labels and in their order: the inputs, `value`, `expected`, `lower`, `upper`, and
            the `chance` of a value so far out on either side. Fitted rows that are off together in time share a
            number in `run`, which is 0 for the others, and have at most the chance of the run as a whole.

        Examples
        --------
        >>> post.anomalies(threshold=1e-4)
        >>> post.anomalies(today[["time"]], today["reading"])
        """
        require_threshold(threshold)
        if x is None and y is None and all(column is None for column in extras.values()):
            return fitted_anomalies(self.data, self._usual, threshold, level)
        if x is None or y is None:
            raise OgiveError(
                "new rows need both x and y; give neither, and no extras, for the rows that were fitted"
            )
        return new_anomalies(self._core, self._usual, x, y, extras, threshold, level)

    @cached_property
    def _usual(self) -> Usual:
        return usual_rows(self._core)

    def summary(self, row_numbers: Any = None) -> Summary:
        """The model, its parameters and how well it predicts, as text. `.to_dict()` gives the same as data."""
        return summarise(self._core, self._notes.get("search", ()), self.checks(row_numbers))

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, whole or not at all. `notes` must suit JSON."""
        from ogive.storage.process import save

        save(self._core, path, self._notes if notes is None else dict(notes))

    def __repr__(self) -> str:
        classes = f", classes={list(self.classes)}" if self.classes else ""
        return f"Posterior({self.gp!r}, {len(self.data):,} rows{classes}, solver={self.solver})"
