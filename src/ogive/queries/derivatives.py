"""Derivatives of a fit along one input, in the user's units."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Covariance, Gaussian
from ogive.inference.blanks import over_blanks
from ogive.inference.fitted import Fitted
from ogive.inference.spec import Spec
from ogive.kernels.additive import Additive
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import spread_of
from ogive.kernels.durations import Duration
from ogive.kernels.parameters import POSITIVE
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.moments import REACH, TINY
from ogive.likelihoods.transforms import LOG
from ogive.queries.answers import Subject
from ogive.queries.components import Names, Selection, in_own_units
from ogive.queries.terms import columns_of, parts_of, short_text
from ogive.solvers.target import Target

MOST_WINDOWS = 5000
STEPS_WINDOW = 0.5  # in the column's sds, for a term that may have steps and so has no slope at a point
WINDOWS_AT_ONCE = 250
NODES = (np.arange(41)[:, None] + 0.5) / 41  # across the values within so many sds:
NODES_REACH = 5.125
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
        label = f"{'relative ' if relative else ''}change in {post.data.target} per {step}"
        terms = post.spec.kernel.terms
        chosen = terms if self.selection is None else [terms[term] for term in self.selection.terms]
        spread = spread_of(post.data.x[:, self.column])
        if window is None and any(one.within(Additive) and self.column in columns_of(one) for one in chosen):
            self.window = float(f"{STEPS_WINDOW * spread:.2g}")
            label += f", over a window of {self.window:g}"
        elif window is None:
            _require_smooth(post, self.column, chosen)
        self.subject = Subject(label, "change")
        lengths = [one.value for term in chosen for one in term.parameters() if one.role.is_distance]
        # Other columns' lengths are in other units, which the floor keeps from doing harm.
        self.scale = max(min([spread, *filter(None, lengths)]), spread * min(1e-2, 1 / len(post.data)))

    def __call__(self, marked: Array) -> Distribution:
        post, selection = self.post, self.selection
        x = post.inputs.typical(marked)
        least = 4 * float(np.spacing(max(np.abs(one[:, self.column]).max() for one in (x, post.data.x))))
        shift = np.eye(x.shape[1])[self.column] * max(self.window / 2 if self.window else 1e-3 * self.scale, least)
        terms, with_mean = (None, True) if selection is None else (selection.terms, selection.with_mean)

        def slope_at(rows: Array) -> Gaussian:
            if self.window:
                ends = post.at(np.vstack([rows + shift, rows - shift]), Target(terms), with_mean)
                return _changes(ends) * (self.per / self.window)
            return post.at(rows, Target(terms, self.column, max(1e-6 * self.scale, least)), with_mean) * self.per

        slope = over_blanks(slope_at, post.inputs, marked)
        scale, limits = post.spec.scale, _latent_limits(post.spec)
        if selection is not None and scale in (None, LOG) and not selection.has_level:
            limits = np.array([-np.inf, np.inf])  # a change is not held by the target's bounds
        is_latent = (scale, self.relative) in ((None, False), (LOG, True))
        if is_latent and (np.isinf(limits).all() or _is_clear(self._latent(x), limits).all()):
            return NormalMarginals(slope)
        # The variance changes along the column by twice the covariance of the value with its slope.
        values = self._latent(np.vstack([x, x + shift, x - shift]))
        value, (_, above, below) = values[: len(x)], values.var.reshape(3, -1)
        covariance = self.per * (above - below) / (4 * shift[self.column])
        zero = 0.0 if scale is None else scale.forward_within(np.zeros(()))
        near_zero = np.abs(value.mean - zero) <= 6 * value.sd
        if self.relative and near_zero.any():
            at, row = in_own_units(value, post.spec), int(np.argmax(near_zero))
            raise OgiveError(
                f"a relative rate needs a function that stays clear of zero, but it comes to {at.mean[row]:.3g} ± "
                f"{at.sd[row]:.2g}; ask for the plain derivative"
            )
        return Rate(slope, value, covariance, self._multiplier, limits)

    def _multiplier(self, value: Array) -> Array:
        """What takes a latent slope to one of the target, at these latent values."""
        scale = self.post.spec.scale
        if scale is None:
            return 1 / value if self.relative else np.ones_like(value)
        if not self.relative:
            return scale.inverse_slope(value)
        value = np.clip(value, -300, 300) if scale.multiplies else value
        return scale.inverse_slope(value) / np.maximum(scale.inverse(value), TINY)

    def _latent(self, x: Array) -> Gaussian:
        if self.selection is None:
            return self.post.at(x)
        with_level = copy(self.selection)
        with_level.has_level = True  # a component changes the target from its usual level
        return with_level.latent(x)


def _latent_limits(spec: Spec) -> Array:
    ends = np.array([spec.limits.low, spec.limits.high])
    return ends if spec.scale is None else spec.scale.forward_within(ends)


def _is_clear(value: Gaussian, ends: Array) -> Array:
    return np.minimum(value.mean - ends[0], ends[1] - value.mean) > REACH * value.sd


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

    Given the value it is Gaussian, so it is held as a mixture over values. Beyond the latent `ends` it is zero.
    """

    def __init__(
        self, slope: Gaussian, value: Gaussian, covariance: Array, multiplier: Callable[[Array], Array], ends: Array
    ) -> None:
        super().__init__(slope)
        self.value, self.multiplier, self.ends = value, multiplier, ends
        spreads = slope.sd * value.sd
        correlation = np.divide(covariance, spreads, out=np.zeros(len(slope)), where=spreads > 0)
        self.correlation = np.clip(correlation, -MOST_CORRELATION, MOST_CORRELATION)

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array]:
        """The mean, the sd and the weight at each node, as rows. The last row stands for all beyond the ends."""
        from scipy.special import ndtr

        with np.errstate(over="ignore"):
            start, stop = (self.ends[:, None] - self.value.mean) / np.maximum(self.value.sd, TINY)
        first, last = np.clip([start, stop], -NODES_REACH, NODES_REACH)
        nodes, inside = first + (last - first) * NODES, ndtr(stop) - ndtr(start)
        weights = np.exp(-(nodes**2) / 2)
        slope, multiplier = self.latent, self.multiplier(self.value.mean + nodes * self.value.sd)
        means = multiplier * (slope.mean + nodes * self.correlation * slope.sd)
        sds = np.abs(multiplier) * slope.sd * np.sqrt(1 - self.correlation**2)
        means, sds = (np.vstack([one, np.zeros(len(self))]) for one in (means, sds))
        return means, np.maximum(sds, TINY), np.vstack([inside * weights / weights.sum(axis=0), 1 - inside])

    def _over_nodes(self, values: Array) -> Array:
        return (self._mixture[2] * values).sum(axis=-2)

    @property
    def mean(self) -> Array:
        return self._over_nodes(self._mixture[0])

    @property
    def var(self) -> Array:
        means, sds, _ = self._mixture
        return self._over_nodes(sds**2 + (means - self.mean) ** 2)

    def _scores(self, value: Array) -> Array:
        means, sds, _ = self._mixture
        with np.errstate(over="ignore"):
            return np.clip((value[..., None, :] - means + 10 * TINY) / sds, -1e100, 1e100)

    def _tail(self, threshold: Array, above: bool) -> Array:
        from scipy.special import ndtr

        return self._over_nodes(ndtr(self._scores(threshold) * (-1 if above else 1)))

    def _quantile(self, share: Array) -> Array:
        """Bisection between the least and the greatest of the nodes' own quantiles, in a form that spans scales.

        SciPy's `find_root` takes longer to import than this takes on 5,000 rows.
        """
        from scipy.special import ndtri

        means, sds, weights = self._mixture
        unit, ends = sds[len(NODES) // 2], means + sds * ndtri(np.clip(share, 1e-16, 1 - 1e-16))[..., None, :]
        center = means[len(NODES) // 2]
        low, high = (np.arcsinh((end - center) / unit) for end in (ends.min(axis=-2), ends.max(axis=-2)))
        for _ in range(24):
            middle = (low + high) / 2
            short = self._tail(center + unit * np.sinh(middle), above=False) < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        up_to_zero = self._tail(np.zeros(len(self)), above=False)
        is_flat = (share <= up_to_zero) & (share > up_to_zero - weights[-1])
        return np.where(is_flat, 0.0, center + unit * np.sinh((low + high) / 2))

    def _log_density(self, value: Array) -> Array:
        from scipy.special import logsumexp

        heights = -0.5 * self._scores(value) ** 2 - np.log(np.sqrt(2 * np.pi) * self._mixture[1])
        return logsumexp(heights[..., :-1, :], b=self._mixture[2][:-1], axis=-2)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        """The slopes are drawn jointly. Each value is tied to its own row's slope alone."""
        slopes, values = self.latent.sample(count, rng), self.value.sample(count, rng) - self.value.mean
        tied = self.correlation * self.value.sd * self.latent.zscore(slopes)
        values = self.value.mean + tied + np.sqrt(1 - self.correlation**2) * values
        return np.where((values > self.ends[0]) & (values < self.ends[1]), slopes * self.multiplier(values), 0.0)
