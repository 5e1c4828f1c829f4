"""Classes, through the logistic function of a latent process."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Gaussian, inputs
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess
from ogive.likelihoods.base import Expansion, NonGaussian, Observed, Site, Sketch
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.quadrature import expected_logistic, log_logistic, logistic
from ogive.likelihoods.transforms import LOGIT, Logit, Transformed

AMPLITUDE = 2.0  # of the log odds, before any data: most probabilities then lie between 2% and 98%
STRATA = 1000
ROWS_AT_ONCE = 64
# The logistic distribution is a scale mixture of Gaussians. These match its cdf to 2e-6 exp(−|f| / 2).
NORMAL_SDS = np.array([[0.89146020, 1.21976202, 1.63692190, 2.16448025, 2.81141294, 3.59838338, 4.60555264]]).T
NORMAL_SHARES = np.array([0.04300518, 0.25304764, 0.37432093, 0.24284721, 0.07680278, 0.00970477, 0.00027149])


class Bernoulli(NonGaussian):
    """Two classes, in any labels. The latent process is the log odds of the second in sorted order.

    Examples
    --------
    >>> post = og.GP(likelihood=og.Bernoulli()).fit(np.arange(8), ["no"] * 4 + ["yes"] * 4)
    >>> post.predict([1, 6]).labels.tolist()
    ['no', 'yes']
    """

    link = LOGIT
    labels = skewed = discrete = True
    most_classes: float = 2

    def __init__(self) -> None:
        super().__init__()

    def validate(self, observed: Observed, target: str) -> None:
        classes = observed.classes
        require_two_classes(observed, target)
        if len(classes) > self.most_classes:
            listed = ", ".join(map(repr, classes[:5])) + (", …" if len(classes) > 5 else "")
            raise OgiveError(
                f'{target} has {len(classes)} classes ({listed}), not two; use likelihood="multiclass"'
            )

    def kernel_guesses(self, kernel: Kernel, scales: DataScales) -> list[Guess]:
        """A label holds a bit at most, so the lengths of many columns overfit unless their prior is firmer."""
        guesses, lengths = kernel.guesses(scales), [parameter.name == "length" for parameter in kernel.learned()]
        if scales.x.shape[1] <= 3:
            return guesses
        return [
            replace(one, width=one.width / 2) if firm else one for one, firm in zip(guesses, lengths, strict=True)
        ]

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        share = (observed.y.sum() + 1) / (len(observed.y) + 2)
        level = np.log(share / (1 - share)) - np.mean(given)
        return Sketch(float(level), 4 * (observed.y - share), AMPLITUDE, 2 * AMPLITUDE)

    def log_density(self, observed: Observed, f: Array) -> Array:
        return log_logistic((2 * observed.y - 1) * f)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        yes, no = logistic(f), logistic(-f)
        return Expansion(observed.y * no - (1 - observed.y) * yes, yes * no, yes * no * (no - yes))

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Matches the mean and the variance of the row's exact posterior."""
        sign = 2 * observed.y - 1
        slope, bend = _log_chance_slopes(sign * mean, variance)
        slope *= sign
        precision = bend / np.maximum(1 - bend * variance, 1e-3)
        return Site(precision, slope * (1 + precision * variance) + precision * mean)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        return Labels(latents, rows.classes, noise)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return ""


def _log_chance_slopes(mean: Array, variance: Array) -> tuple[Array, Array]:
    """The first derivative of log E logistic(f) by the mean of a Gaussian f, and minus the second."""
    from scipy.special import erfcx

    # The far tail is exp(mean + variance / 2) times the same expectation at −mean − variance, which is not small.
    far = mean < -variance / 2
    spreads = np.sqrt(variance + NORMAL_SDS**2)
    z = np.where(far, -mean - variance, mean) / spreads
    heights = np.exp(-0.5 * np.minimum(z * z, 1200))
    tails = 0.5 * heights * erfcx(np.abs(z) * np.sqrt(0.5))
    chance = NORMAL_SHARES @ np.where(z > 0, 1 - tails, tails)
    heights /= np.sqrt(2 * np.pi) * spreads
    slope, turn = NORMAL_SHARES @ heights / chance, NORMAL_SHARES @ (heights * z / spreads) / chance
    return np.where(far, 1 - slope, slope), np.maximum(slope**2 + turn, 0)


class Multiclass(Bernoulli):
    """Any number of classes: a process for each against the rest, with one kernel, and normalised probabilities.

    Examples
    --------
    >>> post = og.GP(likelihood=og.Multiclass()).fit(np.arange(9), list("aaabbbccc"))
    >>> post.predict([0]).probabilities.shape
    (1, 3)
    """

    most_classes = np.inf

    def views(self, observed: Observed) -> list[Observed]:
        count = len(observed.classes)
        return [Observed(1.0 * (observed.y == code)) for code in (range(count) if count > 2 else [1])]


class Labels(Distribution):
    """The class of each row, or without `noise` the chance of it.

    Two classes also read as a number: their own values if they are numbers, and otherwise 0 and 1.
    """

    def __init__(self, latents: Sequence[Gaussian], classes: tuple[Any, ...], noise: bool) -> None:
        super().__init__(latents[0])
        self.latents, self.classes, self.noise = latents, classes, noise

    @cached_property
    def probabilities(self) -> Array:
        """A row for each input and a column for each class, averaged over the latent uncertainty."""
        if len(self.latents) == 1:
            return np.column_stack(expected_logistic(self.latent.mean, self.latent.sd))
        against_the_rest = np.column_stack([expected_logistic(one.mean, one.sd)[1] for one in self.latents])
        return against_the_rest / against_the_rest.sum(axis=1, keepdims=True)

    def probability_interval(self, level: float) -> tuple[Array, Array]:
        if len(self.latents) == 1:
            lower, upper = logistic(np.array(self.latent.interval(level)))
            return np.column_stack([1 - upper, lower]), np.column_stack([1 - lower, upper])
        # One Latin hypercube serves every row, so that a row's interval does not depend on the others.
        strata = Gaussian(0.0, sd=1.0).quantile((np.arange(STRATA) + 0.5) / STRATA)
        nodes = np.random.default_rng(0).permuted(np.tile(strata, (len(self.latents), 1)), axis=1)
        means, sds = np.array([(one.mean, one.sd) for one in self.latents]).transpose(1, 2, 0)[..., None]
        tail, ends = (1 - inputs.level(level)) / 2, np.empty((2, *means.shape[:2]))
        for first in range(0, len(self), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            ends[:, rows] = np.quantile(_normalised(means[rows] + sds[rows] * nodes), [tail, 1 - tail], axis=2)
        return ends[0], ends[1]

    def _draw_codes(self, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of each row's position in `classes`."""
        scores = [one.sample(count, rng) + rng.logistic(size=(count, len(self))) for one in self.latents]
        if len(scores) == 1:
            return (scores[0] > 0).astype(int)
        # A race of exponential times, each from its score's rank, has exactly the normalised probabilities.
        ranks = [expected_logistic(one.mean - s, one.sd)[0] for one, s in zip(self.latents, scores, strict=True)]
        with np.errstate(over="ignore"):
            return np.argmin(-np.log(np.stack(ranks, axis=-1)) / self.probabilities, axis=-1)

    @cached_property
    def _expected(self) -> Transformed:
        if len(self.classes) > 2:
            raise OgiveError(
                f"{len(self.classes)} classes are no number, and have no mean, sd or interval; "
                "use probabilities, probability_interval() or labels"
            )
        values = (0, 1) if any(isinstance(label, str) for label in self.classes) else self.classes
        return Transformed(NormalMarginals(self.latent), Logit(*map(float, values)))

    @property
    def _values(self) -> Array:
        return np.array([self._expected.transform.low, self._expected.transform.high])

    @property
    def mean(self) -> Array:
        return self._values @ self.probabilities.T

    @property
    def var(self) -> Array:
        return np.ptp(self._values) ** 2 * self.probabilities.prod(axis=1) if self.noise else self._expected.var

    def _quantile(self, share: Array) -> Array:
        return (
            self._values[1 * (share > self.probabilities[:, 0])] if self.noise else self._expected._quantile(share)
        )

    def _tail(self, threshold: Array, above: bool) -> Array:
        if not self.noise:
            return self._expected._tail(threshold, above)
        return (((self._values > threshold[..., None]) == above) * self.probabilities).sum(axis=-1)

    def _log_density(self, value: Array) -> Array:
        """With `noise`, of positions in `classes`."""
        if not self.noise:
            return self._expected._log_density(value)
        with np.errstate(divide="ignore"):
            return np.log(((value[..., None] == np.arange(len(self.classes))) * self.probabilities).sum(axis=-1))

    def _crps(self, value: Array) -> Array:
        """With `noise`, the Brier score, halved so that for two classes it is the usual (p − y)²."""
        if not self.noise:
            return self._expected._crps(value)
        return 0.5 * np.square(self.probabilities - (value[:, None] == np.arange(len(self.classes)))).sum(axis=1)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        """With `noise`, positions in `classes`. Without it, several classes give probabilities, classes by rows."""
        if self.noise:
            return self._draw_codes(count, rng)
        if len(self.latents) == 1:
            return self._expected._draw(count, rng)
        return _normalised(np.stack([one.sample(count, rng) for one in self.latents], axis=1))


def _normalised(log_odds: Array) -> Array:
    """Probabilities from each class's log odds against the rest, along the second axis."""
    log_chances = log_logistic(log_odds)
    chances = np.exp(log_chances - log_chances.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


def require_two_classes(observed: Observed, target: str) -> None:
    classes = observed.classes
    if observed.y.min() == observed.y.max():
        raise OgiveError(
            f"{target} has only one class, {classes[int(observed.y[0])]!r}, so there is nothing to tell apart; "
            "add rows of another class"
        )


def as_label(value: Any) -> Any:
    """A plain string, number or boolean, which a model file can hold."""
    value = value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value
    return value if type(value) in (str, int, float, bool) else str(value)


def distinct_labels(column: Any) -> tuple[list[Any], Array]:
    """The different labels, with None for a missing one, and each row's position among them."""
    values = np.array(column, dtype=object) if isinstance(column, list) else np.asarray(column)
    if values.dtype.kind in "biufU":
        distinct, places = np.unique(values, return_inverse=True)
        return [None if label != label else label for label in distinct.tolist()], places
    import pandas as pd

    places, distinct = pd.factorize(values.ravel())
    return [*map(as_label, distinct), None], places.reshape(values.shape)


def codes_of(column: Any, classes: tuple[Any, ...], name: str) -> Array:
    """Each row's position in `classes`, or NaN where it is missing."""
    labels, places = distinct_labels(column)
    known = {None: np.nan} | {key: float(code) for code, one in enumerate(classes) for key in (str(one), one)}
    for label in labels:
        if label not in known and str(label) not in known:
            raise OgiveError(
                f"{name} holds the class {label!r}, which the model was not fitted with (a new class needs a new "
                f"fit); {alternatives(label, classes)}"
            )
    return np.array([known[label if label in known else str(label)] for label in labels])[places]
