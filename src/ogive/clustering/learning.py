"""Learns the two kernels and the noise for given memberships."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from scipy.interpolate import make_interp_spline

from ogive.arrays import Array
from ogive.clustering.batches import Curve, batches_of
from ogive.clustering.deviations import Deviations, scatter_of
from ogive.clustering.means import MeanPrior
from ogive.clustering.mixture import DEGREES, VariationalMixture
from ogive.errors import OgiveError
from ogive.hyperparameters.climbing import climb
from ogive.hyperparameters.priors import Priors
from ogive.inference.objective import Evaluation
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.parametrised import Parametrised

Model = TypeVar("Model", bound=Parametrised)

TOLERANCE = 0.2  # in log evidence
FEWEST_KNOTS = 32
EXACT_KNOTS, EXACT_CELLS = 100, 1e7  # up to here, every distinct time is a knot from the start
INTERPOLATION_ERROR = 1e-3  # as a share of the curves' variance
SAMPLE_CELLS = 3e5  # the deviations' few parameters are learned from about this many covariance entries
WILD = 5.0  # a series that is this many times the usual size has little say in the first fit
FLOOR = 1e-8  # of the values' variance
STUCK = 0.1  # a series whose steps are under this share of the usual ones does not show the noise
FAINT = 0.02  # of the largest series' steps
WHITE = 0.9  # sds; the mean step of white noise is 1.13
FEWEST_TO_TELL = 5  # points; fewer may well be equal by chance


@dataclass(frozen=True, eq=False)
class MixtureFit:
    deviations: Deviations
    mixture: VariationalMixture
    padding: Array  # a usual member's distance, added to those of each series that is not lively


@dataclass(frozen=True)
class _Overlaid(DataScales):
    """Many series on one axis, where neighbours in time belong to different series."""

    points: int = 2  # of the longest series

    @cached_property
    def neighbour_step(self) -> tuple[float, float]:
        return 4 / self.points, 0.3 * self.amplitude


class MixtureProblem:
    """The series, and whatever stays the same while clusters come and go.

    `styles` are rival kernels for the deviations, with like parameters. All the kernels must be bound.
    """

    def __init__(
        self,
        curves: Sequence[Curve],
        kernel: Kernel,
        styles: Sequence[Kernel],
        free_level: bool,
        most_knots: int,
        rng: np.random.Generator,
    ) -> None:
        self.curves, self.most_knots, self.rng = curves, most_knots, rng
        self.batches = list(batches_of(curves, range(len(curves))))
        self.lively = _lively(curves)
        self.sampled = self._sampled()
        self.sample = list(batches_of(curves, self.sampled))
        times, values = (np.concatenate([getattr(c, part) for c in curves]) for part in ("times", "values"))
        sizes = np.array([np.sqrt(np.mean(curve.values**2)) for curve in curves])
        most = WILD * (np.quantile(sizes[self.lively], 0.95, method="lower") or spread_of(values))
        self.first_trust = (most / np.maximum(sizes, most))[:, None] ** 4
        values = np.clip(values, -most, most)
        self.times, amplitude = np.unique(times), spread_of(values)
        rows = np.linspace(0, len(times) - 1, min(len(times), 20_000)).astype(int)
        scales = _Overlaid(times[rows, None], values[rows], amplitude, points=max(len(c.times) for c in curves))
        cells = len(self.times) ** 2 * sum(len(batch.times) for batch in self.batches)
        exact = len(self.times) <= EXACT_KNOTS and cells <= EXACT_CELLS
        self.fewest_knots = len(self.times) if exact else FEWEST_KNOTS
        prior = MeanPrior(kernel, self.knots(max(self.fewest_knots, *(len(curve.times) for curve in curves))))
        self.mean_priors = Priors(prior.learned(), prior.guesses(scales))
        self.styles = [Spec(style) for style in styles]
        deviation = self.styles[0]
        self.deviation_priors = (
            Priors(deviation.learned(), deviation.guesses(scales)) if deviation.learned() else None
        )
        if self.deviation_priors:
            starts = self.deviation_priors.starts
            deviation = deviation.with_unconstrained(starts[len(starts) // 2])
        self.start = (
            prior.with_unconstrained(self.mean_priors.starts[0]),
            Deviations(deviation, FLOOR * amplitude**2, free_level),
        )

    def _sampled(self) -> Array:
        """Series whose times were already drawn come free."""
        chosen: list[int] = []
        seen, cells = set(), 0
        order = self.rng.permutation(len(self.curves))
        for i in order[self.lively[order]]:
            times = self.curves[i].times
            if (key := times.tobytes()) not in seen and (cells < SAMPLE_CELLS or len(chosen) < 12):
                seen.add(key)
                cells += max(len(times), 24) ** 2
            if key in seen:
                chosen.append(i)
        return np.array(chosen)

    def knots(self, count: int) -> Array:
        """Evenly spread over the distinct times."""
        if count >= len(self.times):
            return self.times
        return np.interp(np.linspace(0, len(self.times) - 1, count), np.arange(len(self.times)), self.times)

    def pooled(self) -> MixtureFit:
        """All the series as one cluster, on as few knots as do.

        Coarse knots could hide a fast cycle, so the sample is first fitted on as many as a series has points.
        """
        probe, everyone = copy(self), np.ones((len(self.sampled), 1))
        probe.first_trust, probe.lively = self.first_trust[self.sampled], self.lively[self.sampled]
        probe.batches = probe.sample = list(
            batches_of([self.curves[i] for i in self.sampled], range(len(everyone)))
        )
        fit = probe.learned(probe.fitted(*self.start, DEGREES[-1], everyone, probe.first_trust), every_start=True)
        fit, everyone = probe.learned(fit), np.ones((len(self.curves), 1))
        prior = self._resolved(fit.mixture.prior.on(self.knots(self.fewest_knots)))
        return self.fitted(prior, fit.deviations, fit.mixture.df, everyone, self.first_trust)

    def fitted(
        self, prior: MeanPrior, deviations: Deviations, df: float, memberships: Array, trust: Array
    ) -> MixtureFit:
        statistics = deviations.statistics(self.batches, spline(prior.knots))
        padding = np.where(self.lively, 0.0, statistics.points)
        statistics = replace(statistics, squares=statistics.squares + padding)
        return MixtureFit(deviations, VariationalMixture.of(statistics, prior, df, memberships, trust), padding)

    def widened(self, fit: MixtureFit, memberships: Array) -> MixtureFit:
        """With a kernel that lets these clusters' curves be. The pooled curve's may be far too small or flat."""
        mixture = fit.mixture
        pooled = mixture.statistics.pooled(memberships * mixture.trust_in(memberships))
        rivals = [mixture.prior, self.start[0].on(mixture.prior.knots)]
        prior = _climbed(rivals, self.mean_priors, lambda model: model.score(*pooled))
        return replace(fit, mixture=replace(mixture, prior=prior))

    def learned(
        self,
        fit: MixtureFit,
        memberships: Array | None = None,
        every_start: bool = False,
        every_style: bool = False,
    ) -> MixtureFit:
        """One step on the parameters. Without `memberships` it takes the mixture's own."""
        mixture, deviations = fit.mixture, fit.deviations
        memberships = mixture.memberships if memberships is None else memberships
        df = mixture.tails(np.ones((len(memberships), 1)))[0]
        trust = replace(mixture, df=df).trust
        trust = np.where(memberships.sum(axis=0) < 1.5, np.minimum(trust, self.first_trust), trust)
        weights = memberships * trust
        pooled = mixture.statistics.pooled(weights)
        prior = _climbed([mixture.prior], self.mean_priors, lambda model: model.score(*pooled), every_start)
        if self.deviation_priors:
            curves, basis = prior.given(*pooled), spline(prior.knots)
            # The same fixed point, sooner (Kent, Tyler and Vardi 1994).
            weights *= self.lively.sum() / weights[self.lively].sum()
            scatters = [
                scatter_of(batch, basis, weights, curves.means, curves.covariances) for batch in self.sample
            ]

            def score(spec: Spec) -> Evaluation:
                return replace(deviations, spec=spec).score(self.sample, scatters)

            styles = (
                [spec.with_unconstrained(deviations.spec.unconstrained()) for spec in self.styles]
                if every_style
                else [deviations.spec]
            )
            deviations = replace(deviations, spec=_climbed(styles, self.deviation_priors, score))
        return self.fitted(prior, deviations, df, memberships, trust)

    def refined(self, fit: MixtureFit) -> MixtureFit:
        """With more knots, if the curves' kernel has come to vary between them."""
        mixture = fit.mixture
        if (prior := self._resolved(mixture.prior)) is mixture.prior:
            return fit
        fit = self.fitted(prior, fit.deviations, mixture.df, mixture.memberships, mixture.trust)
        return self.refined(self.learned(fit))

    def _resolved(self, prior: MeanPrior) -> MeanPrior:
        while (count := len(prior.knots)) < min(self.most_knots, len(self.times)):
            if _interpolation_error(prior, self.knots(min(1000, 7 * count))) < INTERPOLATION_ERROR:
                break
            prior = prior.on(self.knots(min(count * 3 // 2, self.most_knots)))
        return prior


def _lively(curves: Sequence[Curve]) -> Array:
    """Which series show how members stray: not a stuck sensor, nor a copy of another series.

    Those fit their cluster's curve so well that they would shrink the noise until all the rest looked wild.
    """
    lively = np.array([len(curve.times) < FEWEST_TO_TELL for curve in curves])
    distinct = {(curve.times.tobytes(), curve.values.tobytes()): i for i, curve in enumerate(curves)}
    rows = np.array([i for i in distinct.values() if not lively[i]], int)
    steps = np.array([np.abs(np.diff(curves[i].values)).mean() for i in rows])
    if np.count_nonzero(steps) < 3:  # then those that move are the odd ones out
        return np.ones(len(curves), bool)
    # Faint series set the usual step if they have a shape, for then the rest are in other units.
    faint = (steps > 0) & (steps < FAINT * np.quantile(steps, 0.95))
    shapeless = faint.any() and np.median(steps[faint] / [curves[i].values.std() for i in rows[faint]]) > WHITE
    lively[rows] = steps > STUCK * np.median(steps[(steps > 0) & ~(faint & shapeless)])
    return lively


def spline(knots: Array) -> Callable[[Array], Array]:
    """From times to the weights that interpolate values at the knots."""
    return make_interp_spline(knots, np.eye(len(knots)), k=3 if len(knots) > 3 else 1)


def _interpolation_error(prior: MeanPrior, times: Array) -> float:
    weights, variance = spline(prior.knots)(times), prior.kernel.diagonal(times[:, None]).sum()
    cross = weights @ prior.between(prior.knots, prior.knots) - 2 * prior.between(times, prior.knots)
    return float(1 + np.vdot(cross, weights) / variance)


def _climbed(
    models: list[Model], priors: Priors, score: Callable[[Model], Evaluation], every_start: bool = False
) -> Model:
    """The best of these models, each at its best parameters."""

    def evidence(model: Model, unconstrained: Array) -> Evaluation:
        try:
            return score(model.with_unconstrained(unconstrained))
        except OgiveError:  # a covariance that rounding has left indefinite
            return Evaluation(-np.inf, np.zeros(len(unconstrained)), None)

    peaks = [
        (climb(partial(evidence, model), priors, start, TOLERANCE), model)
        for model in models
        for start in (priors.starts if every_start else [model.unconstrained()])
    ]
    peak, model = max(peaks, key=lambda found: found[0].value)
    return model.with_unconstrained(peak.point)
