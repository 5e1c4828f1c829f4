"""A model conditioned on data, and everything that a user can ask of it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Seed
from ogive.data.frames import row_labels
from ogive.data.rows import Data, read_error_bars, read_exposure
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.hyperparameters.networks import learned_features
from ogive.hyperparameters.uncertainty import Spread
from ogive.likelihoods.labels import Bernoulli, codes_of
from ogive.likelihoods.prediction import Prediction, as_prediction
from ogive.likelihoods.transforms import Log, Transformed
from ogive.likelihoods.varying import VaryingNoise
from ogive.model.answers import Answer, as_answer
from ogive.queries import averages
from ogive.queries.averages import Estimate
from ogive.queries.checks import Checks, check
from ogive.queries.components import Components, Names, Selection, at_rows, peeled
from ogive.queries.derivatives import Derivative
from ogive.queries.drift import with_drift_apart
from ogive.queries.fitted import Fitted
from ogive.queries.intervals import as_frame, parameter_intervals

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure
    from ogive.queries.draws import FunctionDraws
    from ogive.summaries.summary import Summary


class Posterior(Fitted):
    """`post(x)` is the function at x, and `post.predict(x)` new observations there."""

    def with_spread(self, spread: Spread | None) -> "Posterior":
        return Posterior(self.gp, self.data, self.conditioned, self._notes, spread)

    def with_data(self, data: Data) -> "Posterior":
        """`data` holds the same rows, with other labels or another record of those left out."""
        return Posterior(self.gp, data, self.conditioned, self._notes, self.spread)

    def for_class(self, label: Any) -> "Posterior":
        """The model of one class against the rest, which has components, derivatives and averages."""
        code = self._class_code(label)
        target = f"{self.data.target} = {self.classes[code]}"
        data = replace(self.data, y=1.0 * (self.data.y == code), classes=(False, True), target=target)
        modes = np.asarray(self.conditioned.state)
        state = modes[[code]] if len(modes) > 1 else modes * (2 * code - 1)
        return self.gp.replaced(likelihood=Bernoulli()).condition(data, self.solver, state=state, settled=True)

    def _class_code(self, label: Any) -> int:
        if not self.classes:
            raise OgiveError(
                f"got the class {label!r}, but {self.data.target} holds numbers, not classes; leave it out"
            )
        return int(codes_of([label], self.classes, "label")[0])

    def by_output(self) -> dict[str, "Posterior"]:
        """Of a long table with `og.Related`, each output as a model of its own. Otherwise nothing."""
        from ogive.multioutput.output import outputs_of

        return {one.data.target: one for one in outputs_of(self)}

    @property
    def whole(self) -> "Posterior":
        """The model of all the outputs, if this is one of them."""
        return self

    def __call__(self, x: Any) -> Gaussian:
        if self.gp.scale:
            raise OgiveError(
                f"this model's Gaussian process is on the {self.gp.scale} scale; use post.latent(x) for that, "
                f"or post.predict(x, noise=False) for the function in the units of {self.data.target}"
            )
        return self.latent(x)

    def latent(self, x: Any, label: Any = None) -> Gaussian:
        """The Gaussian process itself at x. Its covariance is computed only on demand.

        For classes it is the log odds of `label` against the rest; of two, by default the second.
        """
        if label is None:
            return self.at(self.inputs.encode(x))
        code = self._class_code(label)
        if len(self.classes) == 2:
            return self.latent(x) if code else -self.latent(x)
        return self.conditioned.processes[code].at(self.inputs.encode(x))

    def noise_sd(self, x: Any) -> Prediction:
        """Under varying noise, its sd at x (after any transform), and how well that is known."""
        if not isinstance(self.gp.likelihood, VaryingNoise):
            raise OgiveError(
                f'the noise of {self.gp.likelihood!r} is not learned by input; use likelihood="varying_noise"'
            )
        return Prediction(Transformed(self.conditioned.processes[1].at(self.inputs.encode(x), eager=True), Log()))

    def predict(self, x: Any, noise: bool = True, y_sd: Any = None, *, exposure: Any = None) -> Answer:
        """New observations at x, or with `noise=False` the function alone.

        If the data had error bars, a new observation has their median unless `y_sd` says otherwise.
        Counts are those of an exposure of 1 unless `exposure` says otherwise.
        """
        later, given = self.inputs.read(x)
        self.gp.require_known_outputs(later, given)
        self.inputs.warn_of_new_levels(later)
        matrix = self.inputs.filled(given)
        self.gp.require_suited(y_sd=y_sd, exposure=exposure)
        error_bars, exposure = read_error_bars(y_sd, len(matrix)), read_exposure(exposure, len(matrix))
        index, known = row_labels(x, len(matrix)), self.inputs.known_rows(matrix)
        if known is not None:
            error_bars, exposure = (None if column is None else column[known] for column in (error_bars, exposure))
            matrix = matrix[known]
        return as_answer(self.predictive(matrix, noise, error_bars, exposure), known, index, self.data, matrix)

    def sample_functions(self, count: int, rng: Seed = None) -> "FunctionDraws":
        """Draws that are functions: `f(x)` has a row for each, at any x, and is the same on every call."""
        from ogive.queries.draws import FunctionDraws

        return FunctionDraws(self, count, rng)

    def loo(self) -> Prediction:
        """Each row as the others predict it, at the same parameters. Rows that were left out of the fit are NaN."""
        return as_prediction(self.left_out(), self.data.kept, self.data.index)

    def update(self, x: Any, y: Any, y_sd: Any = None, *, exposure: Any = None) -> "Posterior":
        """The posterior after more rows, at the same parameters. To learn them again, call `post.gp.fit`."""
        return self.extended_to(self.data.extended(x, y, y_sd, exposure))

    def extended_to(self, data: Data) -> "Posterior":
        """`update`, for data that starts with this posterior's rows."""
        self.gp.require_valid(data)
        processes, state = self.conditioned.processes, self.conditioned.state
        if state is not None:
            state = np.hstack([state, [one.at(data.x[len(self.data) :]).mean for one in processes[-len(state) :]]])
        found = self.gp.condition(data, self.solver, state=state, earlier=processes[0].factor)
        return Posterior(self.gp, data, found.conditioned, self._notes, self.spread)

    @cached_property
    def taken_apart(self) -> "Posterior":
        """The same posterior, with the kernel's terms as the components need them."""
        return with_drift_apart(self)

    def components(self, x: Any = None) -> Components:
        """The level and each centred component (trend, season, …) at x, or at the observed rows."""
        return Components(self, x)

    def component(self, names: Names, x: Any = None) -> Answer:
        """One component or the sum of several, such as "level+trend", with their joint error bar."""
        return at_rows(self, x, Selection(self, names))

    def without(self, names: Names) -> Answer:
        """The observed values with components peeled off: without "season", a seasonally adjusted series."""
        return peeled(self, names)

    def derivative(
        self,
        x: Any = None,
        along: Any = None,
        *,
        of: Names | None = None,
        per: Any = None,
        relative: bool = False,
        window: Any = None,
    ) -> Answer:
        """The rate of change `along` one input, of the function or `of` some components, in the target's units.

        It is `per` unit of the input (a day, for dates) unless told otherwise; `relative` divides it by the value.
        With a `window` it is the average rate across one centred on each point, which rough functions have too.
        """
        return at_rows(self, x, Derivative(self, along, of, per, relative, window))

    def average(
        self, x: Any = None, weights: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0
    ) -> Estimate:
        """The function's average over the rows of x; with `noise`, that of new observations there."""
        return averages.average(self, x, weights, of, noise, rng)

    def difference(
        self, a: Any, b: Any, weights: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0
    ) -> Estimate:
        """The average over the rows of a, less that over the rows of b. `weights` is a pair."""
        return averages.difference(self, a, b, weights, of, noise, rng)

    def maximum(self, x: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0) -> Estimate:
        """The highest value over the rows of x. Its `prob_above` is the chance that any passes a limit."""
        return averages.maximum(self, x, of, noise, rng)

    def grid(self, count: int = 100, ranges: Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Inputs for a curve or a map: `count` values across the data along each input that varies.

        `ranges` gives an input two ends, one value, or None for its whole range. Of more than two inputs,
        those that it does not name are held at typical values.
        """
        from ogive.queries.grids import grid_of

        return grid_of(self, count, ranges or {})

    def parameters(self, only: str | None = None, mass: float = 0.95) -> "pd.DataFrame":
        """Each parameter with its interval, or `only` those whose names contain that text."""
        return as_frame(parameter_intervals(self, only, mass))

    def correlations(self) -> "pd.DataFrame":
        """Between the outputs of a model with `og.Related`."""
        from ogive.multioutput.output import correlations

        return correlations(self)

    def learned_features(self, x: Any = None) -> "pd.DataFrame":
        """What the networks of `Deep` kernels make of x, or of the observed rows."""
        return learned_features(self, x)

    def checks(self) -> Checks:
        """Leave-one-out coverage, skill against the mean, suspect rows, and inputs that copy the target."""
        return check(self)

    def summary(self) -> "Summary":
        """The model, its parameters and how well it predicts, as text. `.to_dict()` gives the same as data."""
        from ogive.summaries.summary import summarise

        return summarise(self)

    def figures(self, x: Any = None, draws: int = 0, rng: Seed = 0) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.plots.posterior import describe

        return describe(self, x, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 0, rng: Seed = 0) -> Any:
        """One input: the fit and its bands, reaching to `x` if given. Two: maps. More: a slice along each.

        Returns the axes, or a list of them if there are several panels. Given `ax`, it draws the first alone.
        """
        from ogive.figures import show

        return show(self.figures(x, draws, rng), ax)

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, whole or not at all. `notes` must suit JSON."""
        from ogive.storage.process import save

        save(self, path, self._notes if notes is None else dict(notes))

    def __repr__(self) -> str:
        classes = f", classes={list(self.classes)}" if self.classes else ""
        return f"Posterior({self.gp!r}, {len(self.data):,} rows{classes}, solver={self.solver})"
