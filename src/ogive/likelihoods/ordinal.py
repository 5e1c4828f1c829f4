"""Ordered classes: one latent process, plus logistic noise, falls between two cut points (McCullagh 1980)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian, inputs
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess, Learn, ParameterLike, Role
from ogive.likelihoods.base import Expansion, Likelihood, NonGaussian, Observed, Sketch
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Bernoulli, Labels, codes_of, require_two_classes
from ogive.likelihoods.quadrature import LOGISTIC_WIDTH, expect, log_logistic, logistic
from ogive.likelihoods.transforms import Transform, Transformed, on_scale

AMPLITUDE = 2.0  # of the log odds, before any data
STRATA = 400
ROWS_AT_ONCE = 256
BISECTIONS = 60


def own_values(classes: tuple[Any, ...]) -> tuple[float, ...]:
    """The classes as numbers, if they are rising ones, also when written as text. Otherwise nothing."""
    try:
        values = np.array(classes, dtype=float)
    except ValueError:
        return ()
    return tuple(values.tolist()) if np.isfinite(values).all() and (np.diff(values) > 0).all() else ()


@dataclass(frozen=True)
class ExpectedClass(Transform):
    """Its inverse takes the latent value to the expected value of the class."""

    name = "cumulative logit"
    requirement = "an expected class lies between the lowest and the highest"
    multiplies = "odds"
    cuts: tuple[float, ...]
    values: tuple[float, ...]
    low: float
    high: float

    def inverse(self, z: Array) -> Array:
        return self.low + logistic(np.subtract.outer(z, self.cuts)) @ np.diff(self.values)

    def inverse_slope(self, z: Array) -> Array:
        above = np.subtract.outer(z, self.cuts)
        return (logistic(above) * logistic(-above)) @ np.diff(self.values)

    def forward(self, y: Array) -> Array:
        """By bisection, between what it would be with every cut point at the first and at the last."""
        inside = self.allows(y)
        odds = np.log(np.where(inside, y - self.low, 1) / np.where(inside, self.high - y, 1))
        low, high = odds + self.cuts[0], odds + self.cuts[-1]
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_short = self.inverse(middle) < y
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return np.where(inside, low, np.where(y > self.low, np.inf, -np.inf))

    def log_slope(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            return -np.log(self.inverse_slope(self.forward(y)))

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        """The square of a sum of steps is itself a sum of smooth steps, each integrated around its own cut."""
        mean, sd, steps = base.mean, base.sd, list(zip(self.cuts, np.diff(self.values), strict=True))
        expected = self.low + sum(
            size * expect(logistic, mean - cut, sd, 0.0, LOGISTIC_WIDTH) for cut, size in steps
        )

        def product(z: Array, cut: Array, center: Array, expected: Array) -> Array:
            return (logistic(z - cut) - logistic(center - cut)) * (self.inverse(z) - expected)

        parts = (size * expect(product, mean, sd, cut, LOGISTIC_WIDTH, cut, mean, expected) for cut, size in steps)
        return np.asarray(expected), np.maximum(np.sum(list(parts), axis=0), 0)


class Ordinal(NonGaussian):
    """Ordered classes, such as ratings. `og.fit` takes it for an ordered categorical.

    The log odds of lying above the k-th class are the latent process less the k-th cut point.

    Parameters
    ----------
    gaps : list of float, optional
        The distances between neighbouring cut points, which are centred on zero: one for each class but the lowest
        and the highest. Left out, they are learned.

    Examples
    --------
    >>> post = og.GP(likelihood=og.Ordinal()).fit(np.arange(9), [1, 1, 2, 1, 2, 2, 3, 3, 3])
    >>> post.predict([0, 8]).labels
    array([1, 3])
    """

    roles: ClassVar[dict[str, Role]] = {"gaps": Role(per_column=True)}
    labels = ordered = skewed = discrete = True
    _values: tuple[float, ...] = (0.0, 1.0, 2.0)

    def __init__(self, gaps: ParameterLike = None) -> None:
        super().__init__(gaps=gaps)

    def for_classes(self, classes: tuple[Any, ...]) -> Likelihood:
        if len(classes) <= 2:
            return Bernoulli()
        gaps, count = self.settings["gaps"] or (Learn(),), len(classes) - 2
        if len(gaps) not in (1, count):
            raise OgiveError(
                f"{len(classes)} ordered classes need {count} gaps, got {len(gaps)}; or leave them out"
            )
        values = own_values(classes) or tuple(map(float, range(len(classes))))
        return self._changed(settings={"gaps": gaps * (count // len(gaps))}, _values=values)

    @property
    def cuts(self) -> Array:
        """The cut points, in rising order."""
        gaps = np.ones(len(self._values) - 2) if self.gaps is None else np.atleast_1d(self.gaps)
        cuts = np.concatenate([[0], np.cumsum(gaps)])
        return cuts - cuts.mean()

    @property
    def link(self) -> ExpectedClass:  # type: ignore[override]
        return ExpectedClass(tuple(self.cuts.tolist()), self._values, self._values[0], self._values[-1])

    def validate(self, observed: Observed, target: str) -> None:
        require_two_classes(observed, target)

    def kernel_guesses(self, kernel: Kernel, scales: DataScales) -> list[Guess]:
        return Bernoulli().kernel_guesses(kernel, scales)

    def guesses(self, scales: DataScales) -> list[Guess]:
        typical = 4 * AMPLITUDE / len(self._values)
        return [Guess.around(typical, 1.5, 1e3)] * len(self.learned())

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        """Each class stands for the middle of its share of a logistic distribution."""
        codes = observed.y.astype(int)
        counts = np.bincount(codes, minlength=len(self._values)) + 0.5
        through = np.cumsum(counts) / counts.sum()
        middles = through - counts / (2 * counts.sum())
        level = -np.mean(np.log(through[:-1] / (1 - through[:-1]))) - np.mean(given)
        values = np.log(middles / (1 - middles))[codes]
        return Sketch(float(level), values - values.mean(), AMPLITUDE, 3 * AMPLITUDE)

    def _ends(self, observed: Observed) -> tuple[Array, Array]:
        """The cut points below and above each row's class."""
        edges, codes = np.concatenate([[-np.inf], self.cuts, [np.inf]]), observed.y.astype(int)
        return edges[codes], edges[codes + 1]

    def log_density(self, observed: Observed, f: Array) -> Array:
        lower, upper = self._ends(observed)
        return log_logistic(f - lower) + log_logistic(upper - f) + np.log(-np.expm1(lower - upper))

    def expand(self, observed: Observed, f: Array) -> Expansion:
        lower, upper = self._ends(observed)
        beyond = np.array([lower - f, f - upper])
        out, within = logistic(beyond), logistic(-beyond)
        bend, turn = out * within, out * within * (within - out)
        return Expansion(out[0] - out[1], bend[0] + bend[1], turn[1] - turn[0])

    def information(self, observed: Observed, f: Array) -> Array:
        """A gap is told by how many rows fall into it, and by how well the process places them there."""
        gaps, codes = np.atleast_1d(self.gaps), observed.y.astype(int)
        counts = np.bincount(codes, minlength=len(self._values))[1:-1]
        placed = np.bincount(codes, self.expand(observed, f).curvature, len(self._values))[1:-1]
        each = gaps**2 * (counts * np.exp(-gaps) / np.expm1(-gaps) ** 2 + placed / 4)
        return np.diag(each[self.is_learned("gaps")])

    def peak(self, observed: Observed) -> tuple[Array, Array]:
        ends = np.clip(self._ends(observed), self.cuts[0], self.cuts[-1])
        return ends.mean(axis=0), np.full(len(observed.y), LOGISTIC_WIDTH)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        return OrderedLabels(latents[0], rows.classes, noise, self.link)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        cuts = ", ".join(f"{cut:.3g}" for cut in self.cuts)
        return f"A row's class is decided by where its log odds, plus logistic noise, fall among {cuts}."


class OrderedLabels(Labels):
    """The class of each row, or without `noise` its expected value.

    As numbers, classes are their `own_values`, or else their positions from 0.
    """

    def __init__(self, latent: Gaussian, classes: tuple[Any, ...], noise: bool, link: ExpectedClass) -> None:
        super().__init__([latent], classes, noise)
        self.link, self.edges = link, np.array([-np.inf, *link.cuts, np.inf])

    @cached_property
    def probabilities(self) -> Array:
        """Differences of the smaller tails, which keep their precision."""
        beyond = self.latent.mean[:, None] - self.link.cuts
        smaller = expect(logistic, -np.abs(beyond), self.latent.sd[:, None], 0.0, LOGISTIC_WIDTH)
        signed = np.pad(np.where(beyond > 0, smaller, -smaller), ((0, 0), (1, 1)))
        crossed = np.diff(1.0 * (self.latent.mean[:, None] <= self.edges), axis=1)
        return np.maximum(np.diff(signed, axis=1) + crossed, np.finfo(float).tiny)

    def probability_interval(self, level: float) -> tuple[Array, Array]:
        """A middle class's chance rises and falls with the latent value, so its quantiles come from strata."""
        strata = Gaussian(0.0, sd=1.0).quantile((np.arange(STRATA) + 0.5) / STRATA)[:, None, None]
        tail, ends = (1 - inputs.level(level)) / 2, np.empty((2, len(self), len(self.classes)))
        for first in range(0, len(self), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            f = self.latent.mean[rows, None] + self.latent.sd[rows, None] * strata
            chances = np.diff(logistic(self.edges - f), axis=2)
            ends[:, rows] = np.quantile(chances, [tail, 1 - tail], axis=0, method="hazen")
        return ends[0], ends[1]

    @cached_property
    def _expected(self) -> Transformed:
        return Transformed(on_scale(self.latent, None), self.link)

    @property
    def _values(self) -> Array:
        return np.array(self.link.values)

    def as_numbers(self, thresholds: Any) -> Any:
        """Classes as the numbers that stand for them. Among classes that are numbers, any number will do."""
        if np.asarray(thresholds).dtype.kind in "iuf" and (own_values(self.classes) or not self.noise):
            return thresholds
        codes = codes_of(np.atleast_1d(np.array(thresholds, dtype=object)), self.classes, "the threshold")
        return np.append(self._values, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]

    def codes_at(self, values: Array) -> Array:
        return np.searchsorted(self._values, values)

    @property
    def var(self) -> Array:
        if not self.noise:
            return self._expected.var
        return np.vecdot(self.probabilities, (self._values - self.mean[:, None]) ** 2)

    def _quantile(self, share: Array) -> Array:
        if not self.noise:
            return self._expected._quantile(share)
        short = np.cumsum(self.probabilities[:, :-1], axis=1) < share[..., None]
        return self._values[short.sum(axis=-1)]

    def _crps(self, value: Array) -> Array:
        """With `noise`, the ranked probability score: each step between two classes counts one."""
        if not self.noise:
            return self._expected._crps(value)
        reached = value[:, None] <= np.arange(len(self.classes) - 1)
        return np.square(np.cumsum(self.probabilities[:, :-1], axis=1) - reached).sum(axis=1)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        if not self.noise:
            return self._expected._draw(count, rng)
        scores = self.latent.sample(count, rng) + rng.logistic(size=(count, len(self)))
        return np.searchsorted(self.link.cuts, scores)
