"""Iterations on a low-rank stand-in for the dense solver, whose pivots follow the curvature that they find."""

import numpy as np

from ogive.arrays import Array
from ogive.inference.expectation_propagation import Sweep, last_sweep
from ogive.inference.mode import Approximation, Problem, find_mode
from ogive.likelihoods.base import NonGaussian
from ogive.solvers.base import Factor
from ogive.solvers.low_rank import LowRank

FEWEST_ROWS = 500
FIRST_PIVOTS = 24  # enough to see which rows matter
MOST_PIVOTS = 1 / 3  # of the rows; beyond, the dense solver is as quick
SLACK = 1.5  # on what the pivots leave unexplained, so that not every small change asks for more
MOST_SIGNAL = 1e6  # over the noise, in variance; beyond, Woodbury's identity loses too many digits
TOLERANCE = 0.05


def suffices(basis: LowRank, found: Approximation) -> bool:
    return basis.excess(_importance(found.mode.alpha, 1 / found.noise)) <= SLACK


def rough_mode(
    problem: Problem, likelihood: NonGaussian, basis: LowRank, start: Array | None
) -> tuple[LowRank | None, Approximation | None]:
    """The basis, grown until it suffices at the mode (None if that takes too many pivots), and the last search."""
    most = int(MOST_PIVOTS * len(problem.x))
    if not len(basis.pivots):
        at_start = likelihood.expand(problem.observed, problem.prior_mean if start is None else start)
        basis = basis.grown(
            _importance(at_start.gradient, at_start.curvature), FIRST_PIVOTS if start is None else most
        )
    if not 0 < len(basis.pivots) < most:
        return None, None
    while True:
        found = find_mode(problem, likelihood, basis.kernel, basis.factor, start, TOLERANCE, learning=True)
        if np.any(basis.kernel.diagonal(problem.x) > MOST_SIGNAL * found.noise):
            return None, None
        if suffices(basis, found):
            return basis, found
        earlier, start = len(basis.pivots), found.mode.f
        basis = basis.grown(_importance(found.mode.alpha, 1 / found.noise), min(3 * earlier, most))
        if not earlier < len(basis.pivots) < most:
            return None, found


def exact_sweep(exact: Approximation, likelihood: NonGaussian, rough: Approximation, basis: LowRank) -> Sweep:
    """The last sweep, for which the stand-in has found the sites and the variances. It uses up the exact factor."""

    def factorise(noise: Array) -> Factor:
        """Sites reach further than the curvature at the mode does."""
        nonlocal basis
        if basis.excess(1 / noise) > SLACK:
            basis = basis.grown(1 / noise, len(noise))
        return basis.factor(noise)

    sweep = last_sweep(rough, likelihood, factorise)
    if sweep.found is not rough:
        exact = exact.expanded(sweep.found.around, sweep.found.expansion)
    return Sweep.of(exact, likelihood, sweep.cavity_variances)


def _importance(gradient: Array, curvature: Array) -> Array:
    """A row on the wrong side has next to no curvature, but pulls hard."""
    return curvature + 0.25 * gradient**2
