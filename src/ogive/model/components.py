"""A fit taken apart. Each component is centred over the observed rows, and the level holds what they give up.

Terms can trade a constant, which the data cannot settle. Uncentred, that doubt would swamp each one's band.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Covariance, Gaussian, RootCovariance
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.prediction import Prediction
from ogive.likelihoods.transforms import TRANSFORMS, Log, Transformed
from ogive.model.terms import LEVEL, Part, parts_of
from ogive.solvers.base import shuffled_rows
from ogive.solvers.target import Target

if TYPE_CHECKING:
    import pandas as pd

    from ogive.model.posterior import Posterior

Names: TypeAlias = str | Iterable[str]

VECCHIA_ROWS = 2000  # over which its components are centred
VECCHIA_ANCHORS = 32  # rows that stand for all in the error of the centre; each costs a pass over the data
MOST_WRITTEN_OUT = 2000


class Selection:
    """The sum of some components. "season" stands for every season, as "trend+season" does for those two."""

    def __init__(self, post: "Posterior", names: Names) -> None:
        self.post, parts = post.taken_apart, parts_of(post.taken_apart)
        asked = [names] if isinstance(names, str) else list(names)
        asked = [one.strip() for name in asked for one in ([name] if name in parts else str(name).split("+"))]
        if not asked:
            raise OgiveError(f"name at least one component; {alternatives('', [LEVEL, *parts])}")
        chosen: list[Part] = []
        for name in asked:
            matches = [known for known in parts if known == name or name == "season" == known.split("_")[0]]
            if not matches and name != LEVEL:
                raise OgiveError(f"this model has no component {name!r}; {alternatives(name, [LEVEL, *parts])}")
            chosen += [parts[known] for known in matches]
        self.has_level = LEVEL in asked
        self.terms = tuple(sorted({term for part in chosen for term in part.terms}))
        self.with_mean = any(part.with_mean for part in chosen)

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

    def __call__(self, x: Array) -> Gaussian | Distribution:
        """In the user's units. On a log or logit scale, that is a factor unless the level is included."""
        latent, scale = self.latent(x), self.post.gp.scale
        return latent if scale is None else Transformed(latent, TRANSFORMS[scale] if self.has_level else Log())

    @cached_property
    def _rows(self) -> Array:
        x = self.post.data.x
        return x[shuffled_rows(x)[:VECCHIA_ROWS]] if self.post.solver == "vecchia" else x

    def _centred(self, x: Array) -> Gaussian:
        post, target, rows = self.post, Target(self.terms), self._rows
        anchors = rows[:VECCHIA_ANCHORS] if post.solver == "vecchia" else rows
        both = post.at(np.vstack([x, anchors]), target, self.with_mean)
        at_rows = both.mean[len(x) :] if anchors is rows else post.at(rows, target, self.with_mean).mean
        return Gaussian.lazy(both.mean[: len(x)] - at_rows.mean(), Centred(both._covariance, len(x), len(anchors)))

    @cached_property
    def _level(self) -> tuple[float, float]:
        """The mean and the sd of the function's average over the observed rows."""
        function, noise = self.post.at(self._rows), self.post.process.factor.noise
        if self.post.solver == "vecchia":  # the identity for even noise, which spares a joint prediction
            return function.mean.mean(), float(np.mean(len(function) / noise) ** -0.5) if noise.all() else 0.0
        average = np.full(len(noise), 1 / len(noise)) @ function
        return average.mean, average.sd


class Centred(Covariance):
    """Of the first `size` coordinates of `both`, each less the average of the `anchors` coordinates after them."""

    def __init__(self, both: Covariance, size: int, anchors: int) -> None:
        self._both, self._size, self._anchors = both, size, anchors

    @cached_property
    def _own(self) -> Covariance:
        return self._both.subset(np.arange(self._size))

    @cached_property
    def _shared(self) -> Array:
        """Each coordinate's covariance with the average, less half of the average's variance."""
        with_average = self._both.times(np.repeat([0, 1 / self._anchors], [self._size, self._anchors]))
        return with_average[: self._size] - with_average[self._size :].mean() / 2

    def diagonal(self) -> Array:
        return np.maximum(self._own.diagonal() - 2 * self._shared, 0)

    def rounding_scale(self) -> Array:
        return self._own.rounding_scale() + 2 * np.abs(self._shared)

    def dense(self) -> Array:
        return self._own.dense() - np.add.outer(self._shared, self._shared)

    def mapped(self, matrix: Array) -> Covariance:
        shares = np.repeat(matrix.sum(axis=1, keepdims=True) / self._anchors, self._anchors, axis=1)
        return self._both.mapped(np.hstack([matrix, -shares]))

    def subset(self, index: Array) -> Covariance:
        kept = np.concatenate([index, self._size + np.arange(self._anchors)])
        return Centred(self._both.subset(kept), len(index), self._anchors)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        if self._size <= MOST_WRITTEN_OUT:
            return super().draw(count, rng)
        draws = self._both.draw(count, rng)
        return draws[:, : self._size] - draws[:, self._size :].mean(axis=1, keepdims=True)


def at_rows(post: "Posterior", x: Any, answer: Callable[[Array], Gaussian | Distribution]) -> Prediction:
    """The answer for each row of x, or of the data. A row that lacks a needed input keeps its place, with NaN."""
    if x is None:
        return Prediction(answer(post.data.x), post.data.kept)
    matrix = post.inputs.filled(post.inputs.read(x)[1])
    index = x.index if hasattr(x, "iloc") and len(x) == len(matrix) else None
    known = np.asarray(~np.isnan(matrix).any(axis=1))
    if not known.any():
        post.inputs.require_complete(matrix)
    return Prediction(answer(matrix[known]), None if known.all() else known, index)


class Components(Mapping[str, Prediction]):
    """A prediction for each name. They add up to the function, or if `are_factors` they multiply the level.

    On a logit scale they multiply its odds.
    """

    def __init__(self, post: "Posterior", x: Any) -> None:
        self._post, self._x, self._names = post, x, [LEVEL, *parts_of(post.taken_apart)]
        self._found: dict[str, Prediction] = {}
        self.are_factors = post.gp.scale is not None

    def __getitem__(self, name: str) -> Prediction:
        if name not in self._found:
            self._found[name] = at_rows(self._post, self._x, Selection(self._post, name))
        return self._found[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """For each component its median, under its own name, and then the ends of its interval."""
        import pandas as pd

        frames = []
        for name, found in self.items():
            title = f"{name}_factor" if self.are_factors and name != LEVEL else name
            ends = found.to_frame(level)[["lower", "upper"]].add_prefix(f"{title}_")
            frames.append(pd.concat([pd.Series(found.median, ends.index, name=title), ends], axis=1))
        return pd.concat(frames, axis=1)

    def __repr__(self) -> str:
        return f"Components({(' × ' if self.are_factors else ' + ').join(self)})"


def peeled(post: "Posterior", names: Names) -> Prediction:
    """The observed values with these components taken out. The error bar is that of the components."""
    if post.classes:
        raise OgiveError(
            f"{post.data.target} holds classes, from which nothing can be taken; see post.components()"
        )
    selection, data, scale = Selection(post, names), post.data, post.gp.scale
    if scale is None:
        return Prediction(data.y - selection.latent(data.x), data.kept)
    transform = TRANSFORMS[scale]
    rest = transform.forward(np.maximum(data.y, 1e-300)) - selection.latent(data.x)  # a count of zero stays zero
    return Prediction(Transformed(rest, Log() if selection.has_level else transform), data.kept)
