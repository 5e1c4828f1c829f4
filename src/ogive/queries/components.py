"""A fit taken apart. Each component is centred over the observed rows, and the level holds what they give up.

Terms can trade a constant, which the data cannot settle. Uncentred, that doubt would swamp each one's band.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import MissingKey, OgiveError, alternatives
from ogive.gaussian import Covariance, Gaussian, RootCovariance
from ogive.inference.fitted import Fitted, FittedModel
from ogive.inference.spec import Spec
from ogive.likelihoods.bounds import within
from ogive.likelihoods.compound import Scaled
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.transforms import LOG, Change, on_scale
from ogive.queries.answers import Answer, Subject, at_rows
from ogive.queries.terms import LEVEL, Part, parts_of
from ogive.solvers.base import shuffled_rows
from ogive.solvers.choice import solver_class
from ogive.solvers.target import Target

Names: TypeAlias = str | Iterable[str]

VECCHIA_ROWS = 2000  # over which the terms that it predicts from neighbours are centred
# Rows that stand for all in the error of the centre. For such terms, each costs 64 passes over the points.
FEW_ANCHORS, MANY_ANCHORS = 32, 512
MOST_WRITTEN_OUT = 2000


class Selection:
    """The sum of some components. "season" stands for every season, as "trend+season" does for those two."""

    def __init__(self, post: Fitted, names: Names) -> None:
        post.whole.spec.require_one_output("components")
        self.post = post.whole.taken_apart
        parts = parts_of(self.post)
        asked = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [str(names)]
        asked = [one.strip() for name in asked for one in ([name] if name in parts else str(name).split("+"))]
        if not asked:
            raise OgiveError(f"name at least one component; {alternatives('', [LEVEL, *parts])}")
        chosen: list[Part] = []
        for name in asked:
            matches = [known for known in parts if known == name or name == "season" == known.split("_")[0]]
            if not matches and name != LEVEL:
                raise MissingKey(f"this model has no component {name!r}; {alternatives(name, [LEVEL, *parts])}")
            chosen += [parts[known] for known in matches]
        self.has_level = LEVEL in asked
        self.terms = tuple(sorted({term for part in chosen for term in part.terms}))
        self.with_mean = any(part.with_mean for part in chosen)

    @property
    def subject(self) -> Subject:
        target, scale = self.post.data.target, self.post.spec.scale
        if self.has_level and self.post.spec.likelihood.ordered:
            return Subject(f"expected {target}", "size")
        if self.has_level:
            return Subject(f"probability of {target}" if self.post.classes else target)
        if scale is None or not scale.multiplies:
            return Subject(f"change in {target}", "change")
        return Subject("factor on the odds" if scale.multiplies == "odds" else "factor", "factor")

    def latent(self, x: Array) -> Gaussian:
        """On the latent scale, at encoded inputs."""
        if self.terms or self.with_mean:
            centred = self._centred(x)
        else:
            centred = Gaussian.lazy(np.zeros(len(x)), RootCovariance(np.zeros((len(x), 1))))
        if not self.has_level:
            return centred
        # Under a learned mean and even noise, the level is exactly independent of anything centred.
        mean, sd = self._level
        return centred.plus_independent(
            Gaussian.lazy(np.full(len(x), mean), RootCovariance(np.full((len(x), 1), sd)))
        )

    def __call__(self, x: Array) -> Distribution:
        """In the user's units. Without the level it is a change from it, or on a log or logit scale a factor."""
        return self.in_units(self.latent(x))

    def in_units(self, latent: Gaussian) -> Distribution:
        spec = self.post.spec
        if self.has_level:
            return in_own_units(latent, spec)
        if spec.scale is None or spec.scale.multiplies:
            return on_scale(latent, spec.scale and LOG)
        level = np.array(self._level[0])
        if spec.scale.inverse(level) <= spec.scale.low:  # from beyond the floor, no change would show
            level = spec.scale.forward(self.post.data.y.mean())
        change = Change(spec.scale, float(level))
        return within(NormalMarginals(latent), change, change.low, change.high)

    @cached_property
    def _sample(self) -> Array:
        return self.post.data.x[shuffled_rows(self.post.data.x)[:VECCHIA_ROWS]]

    def _vecchia_centre(self) -> float:
        """The mean's average over the observed rows, without predicting each of them from its neighbours.

        The whole function's average is known, so the local terms share what the others leave of it.
        """
        process, x = self.post.process, self.post.data.x
        terms, local = process.factor.kernel.terms, process.settled.local_terms

        def average(rows: Array, chosen: Iterable[int], with_mean: bool = False) -> float:
            return float(process.at(rows, Target(tuple(chosen)), with_mean).mean.mean())

        own = [term for term in self.terms if term in local]
        centre = average(x, (term for term in self.terms if term not in local), self.with_mean)
        if not own:
            return centre
        left = self._level[0] - average(x, (term for term in range(len(terms)) if term not in local), True)
        if len(own) == len(local):
            return centre + left
        sizes = {term: terms[term].diagonal(self._sample).mean() for term in local}
        share = sum(sizes[term] for term in own) / sum(sizes.values())
        return float(centre + average(self._sample, own) + share * (left - average(self._sample, local)))

    def _centred(self, x: Array) -> Gaussian:
        post, is_exact = self.post, solver_class(self.post.solver).is_exact
        count = FEW_ANCHORS if set(self.terms) & set(post.process.settled.local_terms) else MANY_ANCHORS
        anchors = post.data.x if is_exact else self._sample[:count]
        rows = x if np.array_equal(x, anchors) else np.vstack([x, anchors])
        both = post.at(rows, Target(self.terms), self.with_mean)
        centre = both.mean[-len(anchors) :].mean() if is_exact else self._vecchia_centre()
        covariance = Centred(both.lazy_covariance, len(rows), len(x), len(anchors))
        return Gaussian.lazy(both.mean[: len(x)] - centre, covariance)

    @cached_property
    def _level(self) -> tuple[float, float]:
        """The mean and the sd of the function's average over the observed rows."""
        post = self.post
        if not solver_class(post.solver).is_exact:
            process = post.process.refined()
            return process.fitted().mean(), process.sd_of_average()
        average = np.full(len(post.data), 1 / len(post.data)) @ post.at(post.data.x)
        return average.mean, average.sd


def in_own_units(latent: Gaussian, spec: Spec) -> Distribution:
    """The function's values, given those of the latent process."""
    return within(NormalMarginals(latent), spec.scale, spec.limits.low, spec.limits.high)


class Centred(Covariance):
    """Of the first `size` coordinates of `both`, each less the average of the last `anchors`.

    `both` has `total` coordinates. The two sets are either apart or, to halve the work, the same.
    """

    def __init__(self, both: Covariance, total: int, size: int, anchors: int) -> None:
        self._both, self._total, self._size, self._anchors = both, total, size, anchors

    @cached_property
    def _own(self) -> Covariance:
        return self._both if self._size == self._total else self._both.subset(np.arange(self._size))

    @cached_property
    def _shared(self) -> Array:
        """Each coordinate's covariance with the average, less half of the average's variance."""
        count = self._anchors
        with_average = self._both.times(np.repeat([0, 1 / count], [self._total - count, count]))
        return with_average[: self._size] - with_average[-count:].mean() / 2

    def diagonal(self) -> Array:
        return np.maximum(self._own.diagonal() - 2 * self._shared, 0)

    def rounding_scale(self) -> Array:
        return self._own.rounding_scale() + 2 * np.abs(self._shared)

    def dense(self) -> Array:
        return self._own.dense() - np.add.outer(self._shared, self._shared)

    def mapped(self, matrix: Array) -> Covariance:
        whole = np.pad(matrix, ((0, 0), (0, self._total - self._size)))
        whole[:, -self._anchors :] -= matrix.sum(axis=1, keepdims=True) / self._anchors
        return self._both.mapped(whole)

    def subset(self, index: Array) -> Covariance:
        kept = np.concatenate([index, np.arange(self._total - self._anchors, self._total)])
        return Centred(self._both.subset(kept), len(kept), len(index), self._anchors)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        if self._size <= MOST_WRITTEN_OUT:
            return super().draw(count, rng)
        draws = self._both.draw(count, rng)
        return draws[:, : self._size] - draws[:, -self._anchors :].mean(axis=1, keepdims=True)


def title_of(name: str, post: FittedModel) -> str:
    """A column's name stays as it is."""
    own = any(
        name == column or name.startswith((f"{column}_", f"{column}:", f"{column} "))
        for column in post.inputs.names
    )
    return name if own and name not in ("trend", "season") else name.replace("_", " ").capitalize()


def peeled(post: FittedModel, names: Names) -> Answer:
    """The observed values with these components taken out. The error bar is that of the components."""
    if post.classes:
        raise OgiveError(
            f"{post.data.target} holds classes, from which nothing can be taken; see post.components()"
        )
    selection, data, scale = Selection(post, names), post.data, post.spec.scale
    subject = Subject(f"{data.target} without {names if isinstance(names, str) else 'some components'}", "rows")
    if scale is not None and scale.multiplies == "odds" and post.spec.likelihood.link:  # successes stay successes
        trials = data.extras[data.size] if data.size else np.ones(len(data))
        odds = scale.forward(np.clip(data.y / trials, 1e-300, 1 - 1e-16)) - selection.latent(data.x)
        found = on_scale(odds, LOG) if selection.has_level else Scaled(on_scale(odds, scale), trials)
        return Answer.at_the_data(found, subject, data)
    sizes = data.extras[data.size] if data.size and not post.spec.are_factors else None  # a factor needs none
    y = data.y if sizes is None else data.y / sizes
    values = y if scale is None else scale.forward(np.maximum(y, scale.low + 1e-300))  # a zero stays
    rest = values - selection.latent(data.x)
    if not selection.has_level:
        left = in_own_units(rest, post.spec)
        return Answer.at_the_data(left if sizes is None else Scaled(left, sizes), subject, data)
    if scale is None or scale.multiplies:
        return Answer.at_the_data(on_scale(rest, scale and LOG), subject, data)
    taken = selection(data.x)  # on a power scale only the difference in the target's own units has a meaning
    return Answer.at_the_data(on_scale(Gaussian(y - taken.quantile(0.5), sd=taken.sd), None), subject, data)


def component(post: Fitted, names: Names, x: Any) -> Answer:
    selection = Selection(post, names)
    return at_rows(post, x, selection, selection.subject)
