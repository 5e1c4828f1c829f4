"""Derivatives of a fit along one input, in the user's units."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Covariance, Gaussian
from ogive.inference.fitted import Fitted
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import spread_of
from ogive.kernels.durations import Duration
from ogive.kernels.parameters import POSITIVE
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.quadrature import logistic
from ogive.likelihoods.transforms import LOG, LOGIT, Transform
from ogive.queries.answers import Subject
from ogive.queries.components import Names, Selection
from ogive.queries.terms import columns_of, parts_of, short_text
from ogive.solvers.target import Target

MOST_WINDOWS = 5000
WINDOWS_AT_ONCE = 250
NODES = np.linspace(-5, 5, 41)[:, None]
WEIGHTS = np.exp(-(NODES[:, 0] ** 2) / 2) / np.exp(-(NODES**2) / 2).sum()
MOST_CORRELATION = 0.99  # beyond it the nodes would show as steps


class Derivative:
    """Called with encoded inputs, it gives the rate of change of the function or of some of its components."""

    def __init__(self, post: Fitted, along: Any, of: Names | None, per: Any, relative: bool, window: Any) -> None:
        self.post = post = post if of is None else post.taken_apart
        self.column, self.relative = _column(post, along), relative
        self.selection = None if of is None else Selection(post, of)
        self.per = 1.0 if per is None else _distance(post, self.column, "per", per)
        self.window = None if window is None else _distance(post, self.column, "window", window)
        field = post.inputs.fields[self.column]
        step = per or (field.name if field.kind == "number" else "day")
        self.subject = Subject(
            f"{'relative ' if relative else ''}change in {post.data.target} per {step}", "change"
        )
        terms = post.spec.kernel.terms
        chosen = terms if self.selection is None else [terms[term] for term in self.selection.terms]
        if window is None:
            _require_smooth(post, self.column, chosen)
        lengths = [one.value for term in chosen for one in term.parameters() if one.role.is_distance]
        spread = spread_of(post.data.x[:, self.column])
        # Other columns' lengths are in other units, which the floor keeps from doing harm.
        self.scale = max(min([spread, *filter(None, lengths)]), spread * min(1e-2, 1 / len(post.data)))

    def __call__(self, x: Array) -> Distribution:
        post, selection = self.post, self.selection
        least = 4 * float(np.spacing(max(np.abs(one[:, self.column]).max() for one in (x, post.data.x))))
        shift = np.eye(x.shape[1])[self.column] * max(self.window / 2 if self.window else 1e-3 * self.scale, least)
        terms, with_mean = (None, True) if selection is None else (selection.terms, selection.with_mean)
        if self.window:
            ends = post.at(np.vstack([x + shift, x - shift]), Target(terms), with_mean)
            slope = _changes(ends) * (self.per / self.window)
        else:
            slope = post.at(x, Target(terms, self.column, max(1e-6 * self.scale, least)), with_mean) * self.per
        if (post.spec.scale, self.relative) in ((None, False), (LOG, True)):
            return NormalMarginals(slope)
        # The variance changes along the column by twice the covariance of the value with its slope.
        values = self._latent(np.vstack([x, x + shift, x - shift]))
        value, (_, above, below) = values[: len(x)], values.var.reshape(3, -1)
        covariance = self.per * (above - below) / (4 * shift[self.column])
        near_zero = np.abs(value.mean) <= 6 * value.sd
        if post.spec.scale is None and near_zero.any():
            at = value[int(np.argmax(near_zero))]
            raise OgiveError(
                f"a relative rate needs a function that stays clear of zero, but it comes to {at.mean:.3g} ± "
                f"{at.sd:.2g}; ask for the plain derivative"
            )
        return Rate(slope, value, covariance, post.spec.scale, self.relative)

    def _latent(self, x: Array) -> Gaussian:
        if self.selection is None:
            return self.post.at(x)
        self.selection.has_level = True  # a component changes the target from its usual level
        return self.selection.latent(x)


def _column(post: Fitted, along: Any) -> int:
    fields, names = post.inputs.fields, post.inputs.names
    if along is None:
        times = [j for j, field in enumerate(fields) if field.kind in ("date", "duration")]
        choices = times or [j for j, field in enumerate(fields) if field.kind != "category"] or [0]
        if len(choices) > 1:
            raise OgiveError(f"say which input the derivative is along; {alternatives('', names)}")
        along = choices[0]
    is_position = isinstance(along, int | np.integer) and 0 <= along < len(fields)
    if not is_position and along not in names:
        raise OgiveError(f"there is no input {along!r}; {alternatives(along, names)}")
    column = int(along) if is_position else names.index(along)
    if fields[column].kind == "category":
        raise OgiveError(f"{names[column]!r} holds categories, which have no derivative; ask for a difference")
    return column


def _distance(post: Fitted, column: int, name: str, given: Any) -> float:
    size, field = POSITIVE.check(name, given), post.inputs.fields[column]
    if isinstance(size, Duration) != (field.kind != "number"):
        wanted = "a plain number in its units" if field.kind == "number" else "a duration such as 1y or 7d"
        raise OgiveError(f"{name} is {given!r}, but {field.name!r} holds {field.kind}s; give {wanted}")
    return float(size)


def is_smooth(term: Kernel, column: int) -> bool:
    return all(leaf.smoothness >= 1 for leaf in term.leaves() if column in columns_of(leaf))


def _require_smooth(post: Fitted, column: int, chosen: Sequence[Kernel]) -> None:
    if not (rough := [term for term in chosen if not is_smooth(term, column)]):
        return
    terms, parts = post.taken_apart.spec.kernel.terms, parts_of(post.taken_apart)
    smooth = [name for name, part in parts.items() if all(is_smooth(terms[term], column) for term in part.terms)]
    instead = (
        f"for that of the smooth components, {' or '.join(map(repr, smooth))} (of=, --of), or " if smooth else ""
    )
    raise OgiveError(
        f"the term {short_text(rough[0])} is too rough to have a derivative; ask {instead}for it over a window "
        "(window=, --window)"
    )


def _changes(ends: Gaussian) -> Gaussian:
    """Each coordinate of the first half, less its partner in the second."""
    count = len(ends) // 2
    if count > MOST_WINDOWS:
        raise OgiveError(f"a rate over a window takes at most {MOST_WINDOWS:,} points, got {count:,}; use a grid")
    return Gaussian.lazy(ends.mean[:count] - ends.mean[count:], _Changes(ends.lazy_covariance, count))


class _Changes(Covariance):
    def __init__(self, ends: Covariance, count: int) -> None:
        self._ends, self._count = ends, count

    def diagonal(self) -> Array:
        batches = np.array_split(np.arange(self._count), -(-self._count // WINDOWS_AT_ONCE))
        return np.concatenate([self.subset(batch).dense().diagonal() for batch in batches])

    def dense(self) -> Array:
        blocks = self._ends.dense().reshape(2, self._count, 2, self._count)
        return blocks[0, :, 0] + blocks[1, :, 1] - blocks[0, :, 1] - blocks[1, :, 0]

    def rounding_scale(self) -> Array:
        return self._ends.rounding_scale().reshape(2, -1).sum(axis=0)

    def subset(self, index: Array) -> Covariance:
        return _Changes(self._ends.subset(np.concatenate([index, index + self._count])), len(index))


class Rate(Distribution):
    """A latent slope times a function of the latent value, with which it is correlated: the chain rule.

    Given the value it is Gaussian, so it is held as a mixture over values.
    """

    def __init__(
        self, slope: Gaussian, value: Gaussian, covariance: Array, scale: Transform | None, relative: bool
    ) -> None:
        super().__init__(slope)
        self.value, self.scale, self.relative = value, scale, relative
        spreads = slope.sd * value.sd
        correlation = np.divide(covariance, spreads, out=np.zeros(len(slope)), where=spreads > 0)
        self.correlation = np.clip(correlation, -MOST_CORRELATION, MOST_CORRELATION)

    def _multiplier(self, value: Array) -> Array:
        if self.scale == LOGIT:
            return logistic(-value) * (1 if self.relative else logistic(value))
        return 1 / value if self.scale is None else np.exp(np.minimum(value, 300))

    @cached_property
    def _mixture(self) -> tuple[Array, Array]:
        """The mean and the sd at each node, as rows."""
        slope, multiplier = self.latent, self._multiplier(self.value.mean + NODES * self.value.sd)
        sds = np.abs(multiplier) * slope.sd * np.sqrt(1 - self.correlation**2)
        return multiplier * (slope.mean + NODES * self.correlation * slope.sd), np.maximum(sds, 1e-300)

    @property
    def mean(self) -> Array:
        return WEIGHTS @ self._mixture[0]

    @property
    def var(self) -> Array:
        means, sds = self._mixture
        return WEIGHTS @ (sds**2 + (means - self.mean) ** 2)

    def _scores(self, value: Array) -> Array:
        means, sds = self._mixture
        with np.errstate(over="ignore"):
            return np.clip((value[..., None, :] - means) / sds, -1e100, 1e100)

    def _tail(self, threshold: Array, above: bool) -> Array:
        from scipy.special import ndtr

        return WEIGHTS @ ndtr(self._scores(threshold) * (-1 if above else 1))

    def _quantile(self, share: Array) -> Array:
        """Bisection between the least and the greatest of the nodes' own quantiles, in a form that spans scales.

        SciPy's `find_root` takes longer to import than this takes on 5,000 rows.
        """
        from scipy.special import ndtri

        means, sds = self._mixture
        unit, ends = sds[len(NODES) // 2], means + sds * ndtri(np.clip(share, 1e-16, 1 - 1e-16))[..., None, :]
        center = means[len(NODES) // 2]
        low, high = (np.arcsinh((end - center) / unit) for end in (ends.min(axis=-2), ends.max(axis=-2)))
        for _ in range(24):
            middle = (low + high) / 2
            short = self._tail(center + unit * np.sinh(middle), above=False) < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return center + unit * np.sinh((low + high) / 2)

    def _log_density(self, value: Array) -> Array:
        from scipy.special import logsumexp

        heights = -0.5 * self._scores(value) ** 2 - np.log(np.sqrt(2 * np.pi) * self._mixture[1] / WEIGHTS[:, None])
        return logsumexp(heights, axis=-2)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        """The slopes are drawn jointly. Each value is tied to its own row's slope alone."""
        slopes, values = self.latent.sample(count, rng), self.value.sample(count, rng) - self.value.mean
        tied = self.correlation * self.value.sd * self.latent.zscore(slopes)
        return slopes * self._multiplier(self.value.mean + tied + np.sqrt(1 - self.correlation**2) * values)
