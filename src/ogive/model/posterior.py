"""A model conditioned on data."""

import os
import warnings
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.likelihoods.prediction import Prediction
from ogive.model.data import Data, read_error_bars
from ogive.model.exact import condition, require_consistent
from ogive.model.inputs import Inputs
from ogive.model.latent import Latent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure
    from ogive.model.gp import GP
    from ogive.model.summary import Summary


class Posterior:
    """`post(x)` is the function at x, and `post.predict(x)` new observations there."""

    def __init__(self, gp: "GP", data: Data, process: Latent, notes: Mapping[str, Any] | None = None) -> None:
        self._gp, self._data, self._process, self._notes = gp, data, process, dict(notes or {})

    @property
    def gp(self) -> "GP":
        return self._gp

    @property
    def data(self) -> Data:
        return self._data

    @property
    def process(self) -> Latent:
        """The conditioned process, which works on encoded inputs."""
        return self._process

    @property
    def inputs(self) -> Inputs:
        return self.data.inputs

    @property
    def notes(self) -> Mapping[str, Any]:
        """Whatever was saved with the model."""
        return MappingProxyType(self._notes)

    @property
    def solver(self) -> str:
        return self.process.factor.solver.name

    @property
    def approximation(self) -> str | None:
        """How this posterior differs from the exact one, if it does."""
        return self.process.settled.approximation

    @property
    def jitter(self) -> float:
        """The share by which the kernel's diagonal was raised so that it could be factorised."""
        return self.process.factor.jitter

    @property
    def log_evidence(self) -> float:
        """log p(y | x, parameters), without the parameters' priors."""
        return self.process.log_evidence

    def __call__(self, x: Any) -> Gaussian:
        return self.latent(x)

    def latent(self, x: Any) -> Gaussian:
        """The Gaussian process itself at x. Its covariance is computed only on demand."""
        return self.process.at(self.inputs.encode(x))

    def predict(self, x: Any, noise: bool = True, y_sd: Any = None) -> Prediction:
        """New observations at x, or with `noise=False` the function alone.

        If the data had error bars, a new observation has their median unless `y_sd` says otherwise.
        """
        matrix = self.inputs.filled(self.inputs.read(x)[1])
        error_bars = read_error_bars(y_sd, len(matrix))
        index = x.index if hasattr(x, "iloc") and len(x) == len(matrix) else None
        known = ~np.isnan(matrix).any(axis=1)
        if known.all():
            return Prediction(self.predictive(matrix, noise, error_bars), None, index)
        rows = np.flatnonzero(~known)
        name = self.inputs.names[int(np.argmax(np.isnan(matrix[rows[0]])))]
        others = f" (as are those of {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
        warnings.warn(f"column {name!r} is missing in row {rows[0]}, whose prediction is NaN{others}", stacklevel=2)
        error_bars = None if error_bars is None else error_bars[known]
        return Prediction(self.predictive(matrix[known], noise, error_bars), known, index)

    def predictive(self, x: Array, noise: bool = True, y_sd: Array | None = None) -> Gaussian:
        """`predict` on encoded inputs."""
        function = self.process.at(x, eager=True)
        if not noise:
            return function
        if y_sd is None and self.data.y_sd is not None:
            y_sd = np.full(len(x), np.median(self.data.y_sd))
        variances = self.gp.likelihood.variances(len(x), y_sd)
        return function.plus_independent(Gaussian.lazy(np.zeros(len(x)), DiagonalCovariance(variances)))

    def loo(self) -> Prediction:
        """Each row as the others predict it, at the same parameters. Rows that were left out of the fit are NaN."""
        if len(self.data) < self.process.design.columns.shape[1]:
            raise OgiveError("leave-one-out needs more rows than the mean has weights; add rows or fix the mean")
        errors, variances = self.process.left_out()
        return Prediction(Gaussian.lazy(self.data.y - errors, DiagonalCovariance(variances)), self.data.kept)

    def update(self, x: Any, y: Any, y_sd: Any = None) -> "Posterior":
        """The posterior after more rows, at the same parameters. To learn them again, call `post.gp.fit`."""
        data = self.data.extended(x, y, y_sd)
        require_consistent(self.gp, data)
        factor = self.process.factor
        return Posterior(self.gp, data, condition(self.gp, data, type(factor.solver), factor), self._notes)

    def summary(self) -> "Summary":
        """The model, its parameters and how well it predicts, as text. `.to_dict()` gives the same as data."""
        from ogive.model.summary import summarise

        return summarise(self)

    def figures(self, x: Any = None, draws: int = 0, rng: Any = 0) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.model.pictures import describe

        return describe(self, x, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 0, rng: Any = 0) -> Any:
        """One input: the fit and its bands, reaching to `x` if given. Two: maps. More: a slice along each.

        Returns the axes, or a list of them if there are several panels. Given `ax`, it draws the first alone.
        """
        from ogive import figures

        panels = self.figures(x, draws, rng)
        return figures.draw(panels[0], ax) if ax is not None or len(panels) == 1 else figures.draw_panels(panels)

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, whole or not at all. `notes` must suit JSON."""
        from ogive.model.storage import save

        save(self, path, self._notes if notes is None else dict(notes))

    def __repr__(self) -> str:
        return f"Posterior({self.gp!r}, {len(self.data):,} rows, solver={self.solver})"
