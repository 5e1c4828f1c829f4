"""The model: a kernel, noise and a mean."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.radial import Matern
from ogive.kernels.survey import Survey
from ogive.kernels.text import parse_kernel
from ogive.likelihoods.noise import Noise
from ogive.model.data import Data
from ogive.model.exact import ExactEvidence, condition, require_consistent
from ogive.model.inputs import Inputs
from ogive.model.learning import Learner, Objective
from ogive.model.mean import Trend, as_mean, mean_text
from ogive.model.posterior import Posterior
from ogive.solvers.choice import check_solver_name, choose_solver
from ogive.solvers.prior import PriorCovariance
from ogive.solvers.target import FUNCTION


class GP(Parametrised):
    """A Gaussian process. A parameter that is written is fixed; one that is left out is learned by `fit`.

    `kernel` is a `Kernel` or its text form, by default Matérn-5/2. `mean` is "constant" (learned, the default),
    "linear" (learned), a number, or a function of x.
    """

    def __init__(
        self, kernel: Kernel | str | None = None, noise: Any = None, mean: Any = None, solver: str = "auto"
    ):
        kernel = parse_kernel(kernel) if isinstance(kernel, str) else Matern() if kernel is None else kernel
        if not isinstance(kernel, Kernel):
            raise OgiveError(f'the kernel must be one such as og.Matern() or "rbf + linear", got {kernel!r}')
        self.kernel = kernel
        self.likelihood = noise if isinstance(noise, Noise) else Noise(noise)
        self.mean = as_mean(mean)
        self.solver = check_solver_name(solver)

    @property
    def noise(self) -> Noise:
        return self.likelihood

    def __call__(self, x: Any) -> Gaussian:
        """The prior of the function at x. A mean that is still to be learned counts as zero."""
        inputs, matrix = Inputs.of(x)
        inputs.require_complete(matrix)
        kernel = self.kernel.bind(inputs.columns, matrix)
        kernel.require_values()
        mean = np.zeros(len(matrix)) + Trend(self.mean, inputs).given(matrix)
        return Gaussian.lazy(mean, PriorCovariance(kernel, matrix, FUNCTION))

    def fit(self, x: Any, y: Any, y_sd: Any = None) -> Posterior:
        """Learns what was left out, then conditions on the rows. `y_sd` holds their known error bars."""
        return self.fit_data(Data.of(x, y, y_sd))

    def fit_data(self, data: Data) -> Posterior:
        gp = self.bound_to(data)
        require_consistent(gp, data)
        if gp.learned():
            gp = Learner(gp, gp.objective(data)).learn()
        return gp.condition(data)

    def bound_to(self, data: Data) -> Self:
        return self._changed(kernel=self.kernel.bind(data.inputs.columns, data.x))

    def objective(self, data: Data) -> Objective:
        solver = choose_solver(self.solver, self.kernel, data.x)
        return ExactEvidence(data, Trend.on(self.mean, data.inputs, data.x), solver(data.x))

    def condition(self, data: Data, solver: str | None = None) -> Posterior:
        """The posterior at the present values of a model that is bound to this data."""
        return Posterior(
            self, data, condition(self, data, choose_solver(solver or self.solver, self.kernel, data.x))
        )

    def parameters(self) -> list[Parameter]:
        return self.kernel.parameters() + self.likelihood.parameters()

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(
            kernel=self.kernel.with_settings(settings), likelihood=self.likelihood.with_settings(settings)
        )

    def guesses(self, survey: Survey) -> list[Guess]:
        return self.kernel.guesses(survey) + self.likelihood.guesses(survey)

    def text(self, digits: int | None = None) -> str:
        solver = "" if self.solver == "auto" else f", solver={self.solver}"
        return (
            f"GP({self.kernel.text(digits)}, {self.likelihood.text(digits)}, mean={mean_text(self.mean)}{solver})"
        )

    def __str__(self) -> str:
        return repr(self)
