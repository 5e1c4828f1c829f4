"""The clusters' mean curves at the knots. They are draws of one process, and share a part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.gaussian.factor import PivotedFactor, factor_matrix
from ogive.gaussian.stacks import inverses
from ogive.inference.objective import Evaluation
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.pairs import AllPairs
from ogive.kernels.parameters import Guess, Learn, Parameter, Role, Setting
from ogive.kernels.parametrised import Parametrised

LEAST_SHARE = 1e-9  # of a coordinate's variance, for the shared part and for a curve's own


class MeanPrior(Parametrised):
    """cov(f_j(s), f_k(t)) is kernel(s, t) within a cluster. Between two, each of its terms counts by a share."""

    def __init__(self, kernel: Kernel, knots: Array, shares: Sequence[Setting] | None = None) -> None:
        self.kernel, self.knots, self.shares = kernel, knots, shares or [Learn()] * len(kernel.terms)

    def on(self, knots: Array) -> Self:
        return type(self)(self.kernel, knots, self.shares)

    def parameters(self) -> list[Parameter]:
        shares = (Parameter("curves", "shared", None, Role("fraction"), share) for share in self.shares)
        return [*self.kernel.parameters(), *shares]

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return type(self)(self.kernel.with_settings(settings), self.knots, [next(settings) for _ in self.shares])

    def text(self, digits: int | None = None) -> str:
        return self.kernel.text(digits)

    def guesses(self, scales: DataScales) -> list[Guess]:
        return self.kernel.guesses(scales) + [Guess(0.5, 3.0, (1e-4, 1 - 1e-8), (0.5,))] * len(self.shares)

    @property
    def shared(self) -> Array:
        return np.array([parameter.value for parameter in self.parameters()[-len(self.shares) :]])

    def between(self, a: Array, b: Array) -> Array:
        return self.kernel.values(AllPairs(a.reshape(-1, 1), b.reshape(-1, 1)))

    @cached_property
    def _frame(self) -> tuple[PivotedFactor, Array, Array]:
        """The kernel's factor, a rotation that makes the shared part diagonal too, and that diagonal."""
        terms = np.array(
            [term.values(AllPairs(self.knots[:, None], self.knots[:, None])) for term in self.kernel.terms]
        )
        covariance = terms.sum(axis=0)
        factor = factor_matrix(covariance, covariance.diagonal())
        if len(terms) == 1:
            return factor, np.eye(factor.rank), np.full(factor.rank, self.shared[0])
        shares, axes = np.linalg.eigh(factor.whiten(factor.whiten(np.tensordot(self.shared, terms, 1)).T))
        return factor, axes, np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)

    @cached_property
    def root(self) -> Array:
        return self._frame[0].root @ self._frame[1]

    def features(self, times: Array) -> Array:
        """The rows that `root` would have at other times, along a new last axis."""
        factor, axes, _ = self._frame
        return (factor.whiten(self.between(times, self.knots)) @ axes).reshape(*times.shape, -1)

    def given(self, precisions: Array, pulls: Array) -> "Means":
        """The posterior after each curve f is weighed by exp(pull f − ½ fᵀ precision f).

        In the root's coordinates the shared part is N(0, shares), and each curve is N(that, 1 − shares).
        """
        root, shares = self.root, self._frame[2]
        seen, pulled = root.T @ precisions @ root, pulls @ root
        alone, log_determinants = _narrowed(1 - shares, seen)
        leans = alone / (1 - shares)  # how a curve's mean follows the shared part
        (spread,), (log_determinant,) = _narrowed(shares, (seen @ leans).sum(axis=0)[None])
        centre = spread @ np.einsum("kij,ki->j", leans, pulled)
        means = np.einsum("kij,kj->ki", alone, pulled) + leans @ centre
        covariances = alone + leans @ spread @ leans.mT
        log_evidence = 0.5 * (np.vdot(pulled, means) - log_determinants.sum() - log_determinant)
        expected = np.vdot(pulled, means) - 0.5 * np.vdot(seen, covariances + means[:, :, None] * means[:, None, :])
        return Means(
            root, means, covariances, alone, leans, spread, float(log_evidence), float(expected - log_evidence)
        )

    def score(self, precisions: Array, pulls: Array) -> Evaluation:
        """The log evidence of `given`, its gradient (Rasmussen and Williams, eq. 5.9) and a rough information."""
        found = self.given(precisions, pulls)
        alphas = pulls - np.einsum("kij,kj->ki", precisions, found.means)
        reach = precisions @ self.root
        links = reach @ found.leans
        # Inverse covariances of the curves' pseudo-values: given the shared part, then with it integrated out.
        alone = precisions - reach @ found.own_covariances @ reach.mT
        each = alone - links @ found.spread @ links.mT
        both = alone.sum(axis=0) - links.sum(axis=0) @ found.spread @ links.sum(axis=0).T
        apart, together = alphas.T @ alphas - each.sum(axis=0), np.outer(*[alphas.sum(axis=0)] * 2) - both
        changes, of_shares = [], []  # of the curves' own covariance and of the shared one, by each parameter
        for term, share in zip(self.kernel.terms, self.shared, strict=True):
            covariance, slopes = term.differentiate(AllPairs(self.knots[:, None], self.knots[:, None]))
            changes += [((1 - share) * array, share * array) for slope in slopes for array in slope.arrays()]
            of_shares.append((-share * (1 - share) * covariance, share * (1 - share) * covariance))
        own, common = np.swapaxes(changes + of_shares, 0, 1)
        gradient = np.tensordot(own, apart) + np.tensordot(common, together)
        # Fisher's, as if all the curves were seen equally well: their average and their contrasts are independent.
        count = len(alphas)
        average, contrasts = both @ (common + own / count), alone.mean(axis=0) @ own
        information = _traces(average) + (count - 1) * _traces(contrasts)
        return Evaluation(found.log_evidence, 0.5 * gradient, 0.5 * information)


def _narrowed(variances: Array, precisions: Array) -> tuple[Array, Array]:
    """(V⁻¹ + P)⁻¹ and log|I + V P| for a diagonal V and each P."""
    scale = np.sqrt(np.outer(variances, variances))
    inverse, log_determinants = inverses(np.eye(len(variances)) + scale * precisions)
    return scale * inverse, log_determinants


def _traces(matrices: Array) -> Array:
    """tr(A B) for every two of them."""
    return matrices.reshape(len(matrices), -1) @ matrices.mT.reshape(len(matrices), -1).T


@dataclass(frozen=True, eq=False)
class Means:
    """Each curve's posterior. At the knots a curve is `root` times its white coordinates."""

    root: Array
    white_means: Array
    white_covariances: Array
    own_covariances: Array  # given the shared part
    leans: Array
    spread: Array  # the shared part's covariance
    log_evidence: float
    divergence: float  # from the prior

    @cached_property
    def means(self) -> Array:
        return self.white_means @ self.root.T

    @cached_property
    def covariances(self) -> Array:
        return self.root @ self.white_covariances @ self.root.T
