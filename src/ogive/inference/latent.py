"""A process conditioned on values with Gaussian noise, with its mean's weights integrated out.

The weights have a flat prior (Rasmussen and Williams, section 2.7). For the evidence to be comparable between
models, that prior has the height of a Gaussian as wide as the target's spread.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from ogive.arrays import Array
from ogive.gaussian import Covariance, DiagonalCovariance, Gaussian, RootCovariance
from ogive.gaussian.conditioning import LOG_2PI
from ogive.gaussian.covariance import Deferred, SumCovariance
from ogive.gaussian.jitter import cholesky_with_jitter
from ogive.inference.mean import Trend
from ogive.solvers.base import Factor, Predictor
from ogive.solvers.target import FUNCTION, Target
from ogive.threads import one_thread


class Design:
    """The columns that a solver conditions on: the target less a least-squares mean, then the basis.

    `prior` is the centre of the level and the sd of every weight, for a proper prior in place of the flat one.
    """

    def __init__(self, trend: Trend, x: Array, y: Array, prior: tuple[float, float] | None = None) -> None:
        self.trend, self.values, self.prior_precision = trend, y, 0.0
        basis, given = trend.basis(x), trend.given(x)
        # Taking out a first estimate keeps a large level from swamping the sums of squares.
        self.first_weights, self.log_prior_height = np.zeros(basis.shape[1]), 0.0
        if not basis.shape[1] and not np.any(given):  # on a long series a copy is a tenth of the work
            self.columns = np.asarray(y, dtype=float)[:, None]
            return
        self.columns = np.empty((len(x), 1 + basis.shape[1]))
        residual = np.subtract(y, given, out=self.columns[:, 0])
        self.columns[:, 1:] = basis
        if basis.size and prior:
            self.first_weights, reach = prior[0] * trend.level(x), prior[1]
            self.log_prior_height, self.prior_precision = -basis.shape[1] * np.log(reach), reach**-2
            residual -= prior[0]
        elif basis.size:
            self.first_weights, self.log_prior_height = trend.take_out(x, basis, residual)

    @property
    def amplitude(self) -> float:
        """The size of what the mean leaves to explain; if that is nothing, the size of the mean."""
        size = float(np.sqrt(np.mean(self.columns[:, 0] ** 2)))
        if self.columns.shape[1] > 2:  # an exact plane leaves only rounding, which new rows will exceed
            size = max(size, 1e-6 * float(np.std(self.values)))
        return size or float(np.abs(self.first_weights).max(initial=0)) or 1.0


class Weights:
    """The posterior of the mean's weights, from the Gram matrix of a design's columns."""

    def __init__(self, gram: Array, prior_precision: float = 0.0) -> None:
        self.gram, self.root, self.log_det = gram, np.zeros((0, 0)), 0.0
        if len(gram) > 1:
            precision = gram[1:, 1:] + prior_precision * np.eye(len(gram) - 1)
            lower, _ = cholesky_with_jitter(lambda jitter: (precision + jitter * np.diag(precision.diagonal())).T)
            self.root = solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False).T
            self.log_det = 2 * float(np.log(lower.diagonal()).sum())
        self.mean = self.root @ (self.root.T @ gram[1:, 0])
        self.residual = np.concatenate([[1.0], -self.mean])

    def log_evidence(self, log_det: float, design: Design) -> float:
        misfit = self.gram[0] @ self.residual
        return float(
            design.log_prior_height - 0.5 * (misfit + log_det + self.log_det + len(design.columns) * LOG_2PI)
        )

    def weighing(self) -> tuple[Array, Array]:
        """What `Factor.score` needs for the gradient of `log_evidence`."""
        others = np.zeros_like(self.gram)
        others[1:, 1:] = self.root @ self.root.T
        return self.residual, others


class Latent:
    def __init__(self, factor: Factor, design: Design, by_terms: bool = False) -> None:
        self.factor, self.design, self.by_terms = factor, design, by_terms

    @cached_property
    def _terms(self) -> tuple[float, Weights]:
        log_det, gram = self.factor.evidence_terms(self.design.columns)
        return log_det, Weights(gram, self.design.prior_precision)

    @property
    def log_det(self) -> float:
        return self._terms[0]

    @property
    def weights(self) -> Weights:
        return self._terms[1]

    @property
    def log_evidence(self) -> float:
        return self.weights.log_evidence(self._terms[0], self.design)

    @cached_property
    def settled(self) -> Factor:
        """The factor that predictions use."""
        return self.factor.settled(self.design.columns @ self.weights.residual, self.by_terms)

    def refined(self) -> "Latent":
        """The same process on that factor."""
        return self if self.settled is self.factor else Latent(self.settled, self.design)

    @cached_property
    def settled_weights(self) -> Weights:
        return self.refined().weights

    @cached_property
    def _predictor(self) -> Predictor:
        """The mean comes off before the solve: on nearly exact data, the two solves would be huge and cancel."""
        columns = self.design.columns
        if columns.shape[1] > 1:
            columns = np.column_stack([columns @ self.settled_weights.residual, columns[:, 1:]])
        return self.settled.predictor(columns)

    @property
    def trend_weights(self) -> tuple[Array, Array]:
        """Their mean, and a root of their covariance."""
        return self.design.first_weights + self.settled_weights.mean, self.settled_weights.root

    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        """The target at x. With `eager` the variances are computed along with the means, which is cheaper."""
        means, variances = self._predictor(x, target, eager)
        given, basis = self._trend_at(x, target) if with_mean else (0.0, np.zeros_like(means[:, 1:]))
        mean, root = _with_trend(means, given, basis, *self.trend_weights)
        covariance: Covariance = _OnDemand(self, x, target, variances)
        if basis.shape[1]:
            covariance = SumCovariance(covariance, RootCovariance(root))
        return Gaussian.lazy(mean, covariance)

    def _trend_at(self, x: Array, target: Target) -> tuple[Array | float, Array]:
        trend = self.design.trend
        if target.derivative is None:
            return trend.given(x), trend.basis(x)
        shift = np.eye(x.shape[1])[target.derivative] * target.step
        above, below = x + shift, x - shift
        moved = (above - below)[:, target.derivative]
        given, basis = trend.given(above) - trend.given(below), trend.basis(above) - trend.basis(below)
        return given / moved, basis / moved[:, None]

    def left_out(self) -> tuple[Array, Array]:
        """For each row, its value less what the other rows predict, and that error's variance (eq. 5.12)."""
        solved = self.factor.solve(self.design.columns)
        diagonal = self.factor.inverse_diagonal()
        precision = diagonal - np.square(solved[:, 1:] @ self.weights.root).sum(axis=1)
        precision = np.maximum(precision, 1e-14 * diagonal)
        return solved @ self.weights.residual / precision, 1 / precision

    def cavity(self) -> Gaussian:
        """The process at each row, given the other rows alone."""
        errors, variances = self.left_out()
        return Gaussian.lazy(self.design.values - errors, DiagonalCovariance(variances - self.factor.noise))

    def precisions(self, columns: Array) -> Array:
        """cᵀPc for each column c, where P is the rows' precision once the mean's weights are integrated out."""
        solved = self.factor.solve(columns)
        through_the_mean = solved.T @ self.design.columns[:, 1:] @ self.weights.root
        return np.einsum("ij,ij->j", columns, solved) - np.square(through_the_mean).sum(axis=1)

    def gram(self, columns: Array) -> Array:
        """The whole of CᵀPC, from the solver's pass for the evidence, which is cheaper than a solve."""
        width, basis = columns.shape[1], self.design.columns[:, 1:]
        gram = self.factor.evidence_terms(np.hstack([columns, basis]))[1]
        through_the_mean = gram[:width, width:] @ self.weights.root
        return gram[:width, :width] - through_the_mean @ through_the_mean.T

    def sd_of_average(self) -> float:
        """Over the observed rows. There the covariance is N − N P N, for the noise N and the precision P."""
        noise, weights = self.factor.noise, self.weights
        solved = self.factor.solve(noise[:, None])[:, 0]
        through_the_mean = np.square(solved @ self.design.columns[:, 1:] @ weights.root).sum()
        return float(np.sqrt(max(noise @ (1 - solved) + through_the_mean, 0))) / len(noise)

    def fitted(self) -> Array:
        """The posterior mean at the observed rows."""
        residual = self.design.columns @ self.weights.residual
        return self.design.values - self.factor.noise * self.factor.solve(residual[:, None])[:, 0]


def _with_trend(
    means: Array, given: Array | float, basis: Array, weights: Array, root: Array
) -> tuple[Array, Array]:
    """A predictor's means become the process's, and a root of what its uncertain weights add (eq. 2.42)."""
    return means[..., 0] + (given + weights @ basis.T), (basis - means[..., 1:]) @ root


class LatentStack:
    """Processes on the same rows with the same trend, whose marginals at a few new rows come in one pass."""

    def __init__(self, latents: Sequence[Latent]) -> None:
        predictors = [one._predictor for one in latents]
        self._predictor, self._trend = predictors[0].stacked(predictors), latents[0].design.trend
        self._weights = [np.array(part) for part in zip(*(one.trend_weights for one in latents), strict=True)]

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The means and the variances, as (processes, rows)."""
        means, variances = self._predictor(x)
        mean, root = _with_trend(means, self._trend.given(x), self._trend.basis(x), *self._weights)
        return mean, variances + np.vecdot(root, root)


class _OnDemand(Deferred):
    """The solver's joint covariance, which is not made for variances alone."""

    def __init__(self, latent: Latent, x: Array, target: Target, variances: Array | None) -> None:
        self._latent, self._x, self._target, self._variances = latent, x, target, variances

    def _made(self) -> Covariance:
        if not len(self._x):
            return DiagonalCovariance(np.zeros(0))
        return self._latent.settled.covariance(self._x, self._target)

    def diagonal(self) -> Array:
        if self._variances is None:
            with one_thread():
                self._variances = self._latent._predictor(self._x, self._target, True)[1]
        assert self._variances is not None
        return self._variances

    def subset(self, index: Array) -> Covariance:
        variances = None if self._variances is None else self._variances[index]
        return _OnDemand(self._latent, self._x[index], self._target, variances)
