"""The process at the sites: its Vecchia prior, with precision Q, and its posterior, with precision Q + W."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.parallel import for_each
from ogive.solvers.base import OutOfReach
from ogive.solvers.vecchia import latent_elimination
from ogive.solvers.vecchia.chain import Chain, conditionals, sparse_rows
from ogive.solvers.vecchia.latent_sites import Sites
from ogive.solvers.vecchia.regression import NoisyRows

NUGGET = 1e-4  # as a share of the typical noise
NUGGET_STEP = 8.0
# Steps up of the nugget, and the damping: each is tried when the factorisation breaks down under the one before.
REMEDIES = ((0, 1.0), (1, 1.0), (1, 0.9), (2, 0.9), (2, 0.75), (3, 0.75), (4, 0.75), (6, 0.5))
MOST_NUGGET = 0.9  # of a site's own noise
MOST_DISTORTION = 1.5  # of white noise; a sound factorisation stays under 1, and a broken one goes far beyond
TOLERANCE = 1e-6
MOST_ITERATIONS = 500  # a sound factorisation needs about ten


class SitePrior:
    """A sliver of the noise, the nugget, counts as part of the process.

    That leaves their sum as it is, and tames the regression weights of a smooth kernel.
    """

    def __init__(self, sites: Sites, kernel: Kernel, nuggets: Array) -> None:
        self.sites, self.nuggets, order = sites, nuggets, np.arange(len(sites))
        self.rows = NoisyRows(kernel, sites.x, nuggets)
        self.chain = Chain(order, *conditionals(self.rows, sites.neighbours, order))
        self.b, self.d = self.chain.weights.data.reshape(sites.neighbours.shape), self.chain.sd**2


class SitePosterior:
    """`chain` is close to the posterior: it gives its determinant and variances, and preconditions its means."""

    def __init__(self, prior: SitePrior, noise: Array, damping: float) -> None:
        self.prior, self._damping, sites = prior, damping, prior.sites
        self.precisions = 1 / np.maximum(noise - prior.rows.noise, (1 - MOST_NUGGET) * noise)
        self.c, self._a, self._u = latent_elimination.eliminate(
            sites.neighbours, sites.links, prior.b, prior.d, self.precisions, damping
        )
        gains = self._a * prior.d
        self.log_det = float(np.log1p(gains).sum() - np.log(self.precisions).sum())  # of Q⁻¹ + W⁻¹
        weights = sparse_rows(self.c, sites.neighbours, len(sites))
        self.chain = Chain(prior.chain.order, weights, np.sqrt(prior.d / (1 + gains)))
        self._known: dict[int, Array] = {}

    def _whitened_precision(self, white: Array) -> Array:
        """Q + W as `chain` sees it, which would be the identity if no term had been dropped."""
        v = self.chain.root_times(white[:, None])
        pull = self.prior.chain.precision_times(v) + self.precisions[:, None] * v
        return self.chain.root_transposed_times(pull)[:, 0]

    def is_sound(self) -> bool:
        white = np.random.default_rng(0).standard_normal(len(self.precisions))
        with np.errstate(all="ignore"):
            return bool(np.abs(self._whitened_precision(white) - white).max() < MOST_DISTORTION)

    @cached_property
    def log_det_slopes(self) -> tuple[Array, Array, Array]:
        """By the precisions, which makes them the posterior variances; and by the prior's b and d."""
        sites = self.prior.sites
        return latent_elimination.differentiate(
            sites.neighbours, sites.links, self.c, self._a, self._u, self.prior.d, self._damping
        )

    @property
    def variances(self) -> Array:
        return self.log_det_slopes[0]

    def means(self, y: Array, tolerance: float = TOLERANCE) -> Array:
        """(Q + W)⁻¹W y. Callers often come back with the same columns, so the last ones are kept."""
        means, known = np.empty(y.shape), self._known
        keys = [hash((column.tobytes(), tolerance)) for column in y.T]

        def work(span: slice) -> None:
            j = span.start
            means[:, j] = known[keys[j]] if keys[j] in known else self._mean(y[:, j, None], tolerance)

        for_each(work, len(keys), 1, "smoothing")
        self._known = dict(zip(keys, means.T, strict=True))
        return means

    def _mean(self, y: Array, tolerance: float) -> Array:
        """Conjugate gradients on the whitened system, whose residual is about the error in posterior sds."""
        system = LinearOperator((len(y), len(y)), self._whitened_precision, dtype=float)
        pull = self.chain.root_transposed_times(self.precisions[:, None] * y)[:, 0]
        white, unconverged = cg(system, pull, rtol=tolerance, maxiter=MOST_ITERATIONS)
        if unconverged:
            raise _too_smooth(
                self.prior.rows.kernel, f" (a solve did not converge in {MOST_ITERATIONS} iterations)"
            )
        return self.chain.root_times(white[:, None])[:, 0]


@dataclass
class Stabiliser:
    """What keeps the factorisation sound. The nugget is a power of `NUGGET_STEP`; `level` follows the noise."""

    level: int | None = None
    remedy: int = 0

    def condition(self, sites: Sites, kernel: Kernel, noise: Array, priors: dict[int, SitePrior]) -> SitePosterior:
        """The settings change only if they must. `priors` keeps this kernel's regressions."""
        ideal, most = math.log(NUGGET / np.mean(1 / noise), NUGGET_STEP), MOST_NUGGET * noise
        if self.level is None or abs(self.level - ideal) > 1:
            self.level = round(ideal)
        for remedy, (raised, damping) in list(enumerate(REMEDIES))[self.remedy :]:
            self.remedy, power = remedy, self.level + raised
            nuggets = np.minimum(NUGGET_STEP**power, most)
            if power not in priors or not np.array_equal(priors[power].nuggets, nuggets):
                priors[power] = SitePrior(sites, kernel, nuggets)
            posterior = SitePosterior(priors[power], noise, damping)
            if posterior.is_sound():
                return posterior
        raise _too_smooth(kernel)


def _too_smooth(kernel: Kernel, sign: str = "") -> OutOfReach:
    return OutOfReach(
        f"{kernel!r} is too smooth for the vecchia solver on such precise values{sign}; "
        'use matern, or solver="dense"'
    )
