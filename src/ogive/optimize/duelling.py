"""A search by comparisons: its model, and the pair whose better half is expected to be best (Lin et al. 2022)."""

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.hyperparameters.learning import Learner
from ogive.kernels.base import Kernel
from ogive.kernels.bowl import Bowl
from ogive.kernels.pairs import AllPairs
from ogive.kernels.parameters import Learn, LogNormal
from ogive.kernels.radial import Matern, Radial
from ogive.optimize.acquisition import log_improvement
from ogive.optimize.search import CANDIDATES, Criterion, best_setting, scattered
from ogive.optimize.space import Space, keys, whole
from ogive.preferences.duels import Duels, Options
from ogive.preferences.evidence import DuelEvidence, likelihood_for, model_of
from ogive.preferences.fitted import FittedPreferences
from ogive.solvers.comparisons import Comparisons, PairFactor

TOLERANCE = 0.2  # in log evidence
PENDING_NOISE = 0.1  # as if a pending pair's difference had been measured this well, and proved as expected
LEADERS = 5
AMPLITUDE = 3.0  # of utilities, in units of the noise in one choice
LENGTH = 0.3  # times √d, on the unit cube
CHOICE_LENGTH = 1.5  # the utilities of two choices then have a correlation of about 0.7


def preferences_from(space: Space, first: Array, second: Array, ties: Array) -> FittedPreferences:
    """The model on encoded rows. Few comparisons say little about scales, so the priors are firm."""
    rows, places = np.unique(np.round(np.vstack([first, second]), 10) + 0.0, axis=0, return_inverse=True)
    meetings = np.column_stack([np.zeros(len(ties), int), places.reshape(2, -1).T])
    counts = np.column_stack([~ties, ties, np.zeros(len(ties))])
    duels = Duels.gathered(Options(space.inputs, (), rows), (), meetings, counts)
    typical = np.where(space.is_choice, CHOICE_LENGTH, LENGTH * math.sqrt(space.width))
    kernel: Kernel = Matern(sd=_around(AMPLITUDE, 0.7), length=[_around(length, 0.6) for length in typical])
    if not space.is_choice.all():
        kernel = kernel + Bowl(_around(3 * AMPLITUDE / math.sqrt(space.width), 1.0))
    parts = {"features": kernel}
    spec = model_of(duels, parts, likelihood_for(duels))
    evidence = DuelEvidence(spec, duels)
    learner = Learner(spec, evidence)
    learner.tolerance = TOLERANCE
    spec = learner.refine()
    return FittedPreferences(spec, duels, parts, evidence.condition(spec, tolerance=0.01))


def _around(median: float, log_sd: float) -> Learn:
    return Learn(prior=LogNormal(median, log_sd))


@dataclass(frozen=True)
class UtilityPosterior:
    """At x the mean is k(x) @ weights, and the data take k(x) @ whitener off the prior's square root."""

    kernel: Kernel
    x: Array
    weights: Array
    whitener: Array

    @classmethod
    def of(cls, preferences: FittedPreferences, pending: Array) -> "UtilityPosterior":
        """`pending` holds pairs of rows, whose differences count as known."""
        factor, kernel = preferences.process.factor, preferences.spec.kernel
        assert isinstance(factor, PairFactor)
        x, pairs = preferences.duels.graph
        weights = factor.solver.balances(factor.solve(preferences.process.design.columns))[:, 0]
        if len(pending):
            pairs = np.vstack([pairs, len(x) + np.arange(2 * len(pending)).reshape(-1, 2)])
            x, weights = np.vstack([x, *pending]), np.pad(weights, (0, 2 * len(pending)))
            factor = Comparisons(x, pairs).factor(kernel, np.r_[factor.noise, np.full(len(pending), PENDING_NOISE)])
        return cls(kernel, x, weights, factor.options.whiten(np.eye(len(x))).T)

    def of_every_pair(self, rows: Array) -> Array:
        """The expected utility of the better of any two rows, as a matrix."""
        cross = self.kernel.values(AllPairs(rows, self.x))
        mean, white = cross @ self.weights, cross @ self.whitener
        cov = self.kernel.values(AllPairs(rows, rows)) - white @ white.T
        first, second = np.triu_indices(len(rows), 1)
        sd = _root(cov[first, first] + cov[second, second] - 2 * cov[first, second])
        found = np.full(cov.shape, -np.inf)
        found[first, second] = mean[second] + np.exp(log_improvement(mean[second] - mean[first], sd, 0.0)[0])
        return found


class ExpectedUtilityGain(Criterion):
    """The log of what a row is expected to add to its partner's utility: E max(f(row) − f(partner), 0).

    A search asks this many times, so the radial kernel and the bowl are taken apart as in `Surface`.
    """

    tolerance = 0.03

    def __init__(self, utility: UtilityPosterior, partner: Array) -> None:
        self.utility, self.points = utility, np.vstack([utility.x, partner])
        radial, *bowl = utility.kernel.terms
        assert isinstance(radial, Radial)
        self.radial, self.variance = radial, radial.sd**2
        self.rates = 2 * self.variance * radial.each("length", len(partner)) ** -2
        self.columns, self.depth = np.arange(0), 0.0
        for term in bowl:
            assert isinstance(term, Bowl)
            self.columns, self.depth = np.array(term.positions), term.sd
        self.features = self.depth * Bowl.features(self.points[:, self.columns])
        self.partner = radial.unit(AllPairs(partner[None], self.points))[0]

    def _gap(self, x: Array, profile: Array) -> tuple[Array, Array, Array, Array]:
        """The mean and the sd of the row's lead, its whitened covariances, and its bowl's features."""
        features = self.depth * Bowl.features(x[:, self.columns]) - self.features[-1]
        cross = (self.variance * (profile - self.partner) + features @ self.features.T)[:, :-1]
        white = cross @ self.utility.whitener
        prior = 2 * self.variance * (1 - profile[:, -1]) + np.einsum("ij,ij->i", features, features)
        return cross @ self.utility.weights, _root(prior - np.einsum("ij,ij->i", white, white)), white, features

    def __call__(self, x: Array) -> Array:
        mean, sd, _, _ = self._gap(x, self.radial.unit(AllPairs(x, self.points)))
        return log_improvement(-mean, sd, 0.0)[0]

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        profile, slope = self.radial.profile_and_slope(self.radial.squared_distance(AllPairs(x, self.points)))
        mean, sd, white, features = self._gap(x, profile)
        value, by_loss, by_sd = log_improvement(-mean, sd, 0.0)
        rate = (by_sd / sd)[:, None]
        by_cross = -by_loss[:, None] * self.utility.weights - rate * (white @ self.utility.whitener.T)
        slope *= np.hstack([by_cross, -rate])
        gradient = self.rates * (x * slope.sum(axis=1, keepdims=True) - slope @ self.points)
        by_features = self.depth * (by_cross @ self.features[:-1] + rate * features)
        gradient[:, self.columns] += Bowl.pullback(x[:, self.columns], by_features)
        return value, gradient * columns


def _root(variances: Array) -> Array:
    return np.sqrt(np.maximum(variances, 1e-12))


def next_pair(preferences: FittedPreferences, space: Space, rng: np.random.Generator, pending: Array) -> Array:
    """The best pair among some candidates; then each of the two is moved in turn, given the other."""
    utility, box, seen = UtilityPosterior.of(preferences, pending), whole(space), preferences.duels.options.rows
    leaders = seen[np.argsort(-preferences.process.at(seen).mean)[:LEADERS]]
    if (rows := space.listed(CANDIDATES)) is None:
        rows = space.sample(CANDIDATES // 2, rng)
        if (listed := space.listed(0)) is None:
            near = scattered(leaders, space, rng, box, np.ones(space.width))[: CANDIDATES // 4]
            rows = np.vstack([rows, space.legal(np.vstack([leaders, near]))])
        else:
            rows = np.vstack([rows, listed[np.isin(keys(listed), keys(leaders))]])
    values = utility.of_every_pair(rows)
    pair = rows[list(np.unravel_index(np.argmax(values), values.shape))]
    pair = pair[np.argsort(preferences.process.at(pair).mean)]
    for side in (0, 1):
        partner, around = pair[1 - side], np.vstack([pair[side], leaders])
        pair[side] = best_setting(
            ExpectedUtilityGain(utility, partner), space, rng, set(keys(partner[None])), around
        )
    return pair
