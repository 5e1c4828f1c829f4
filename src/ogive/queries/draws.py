"""Posterior draws as functions, which can be evaluated anywhere and as often as wanted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array, Seed, TableLike
from ogive.data.closures import is_closed
from ogive.errors import OgiveError
from ogive.gaussian import inputs as checks
from ogive.inference.blanks import Mixture
from ogive.inference.fitted import FittedModel
from ogive.inference.latent import Latent
from ogive.memory import require_memory
from ogive.parallel import for_each
from ogive.solvers.paths import PriorPaths, rates_of
from ogive.solvers.target import FUNCTION

SHARED_PAIRS = 4_000_000  # of a point and an observed row; from here on, threads pay


class FunctionDraws:
    """Draws of the function, to be evaluated anywhere. `Posterior.sample_functions` makes them.

    They are what `post.predict(x, noise=False)` describes: the function in the target's units, a rate, or the
    probability of the second class. A point's values depend on that point alone.

    Examples
    --------
    >>> f = og.GP().fit([0, 1, 2, 3, 4], [0.1, 0.9, 1.1, 0.2, -0.7]).sample_functions(20, rng=0)
    """

    def __init__(self, post: FittedModel, count: int, rng: Seed = None) -> None:
        self._post, self._count, generator = post, checks.count(count), checks.generator(rng)
        if post.has_a_process_per_class:
            self._paths = [Paths.of(one, count, generator) for one in post.conditioned.processes]
        elif post.ensemble is None:
            self._paths = [Paths.of(post.process, count, generator)]
        else:
            members, scales = post.ensemble.members, post.ensemble.spread.scales
            self._paths = [Paths.among(post.process, members, scales, count, generator)]
        self._seed = int(generator.integers(2**62)) if post.inputs.copula else 0

    def __len__(self) -> int:
        return self._count

    def __call__(self, x: TableLike) -> Array:
        """The draws at some inputs.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.

        Returns
        -------
        ndarray
            A row for each draw and a column for each row of x. With more than two classes, a last axis has the
            probability of each.

        Examples
        --------
        >>> grid = np.linspace(0, 4, 50)
        >>> peaks = grid[f(grid).argmax(axis=1)]
        """
        spec = self._post.spec
        values = spec.values_of(self.latent(x))
        if spec.closed:
            values[:, is_closed(spec.closed, self._encoded(x))] = 0
        return values if values.ndim == 2 else values / values.sum(axis=2, keepdims=True)

    def latent(self, x: TableLike) -> Array:
        """The same draws on the Gaussian process's own scale.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.

        Returns
        -------
        ndarray
            Shaped as `f(x)` is.

        Examples
        --------
        >>> f.latent([1, 2]).shape
        (20, 2)
        """
        return self.at(self._encoded(x))

    def at(self, matrix: Array) -> Array:
        """`latent`, at rows that are already encoded.

        :meta private:
        """
        require_memory(
            24 * self._count * len(matrix) * len(self._paths),
            f"{self._count:,} functions at {len(matrix):,} points",
            "evaluate them on fewer points at a time, which gives the same values",
        )
        values = [self._values(index, matrix) for index in range(len(self._paths))]
        return values[0] if len(values) == 1 else np.stack(values, axis=-1)

    def _values(self, index: int, x: Array) -> Array:
        """A row with blanks gets the spread that they add, by random numbers that its own values seed."""
        post = self._post
        process = partial(post.process_at, index) if post.has_a_process_per_class else post.at
        typical, shifts, variances = Mixture.of(process, post.inputs, x, post.spec.scale)
        values = self._paths[index].values(typical)
        for row in np.flatnonzero(np.isnan(x).any(axis=1)):
            key = np.nan_to_num(x[row] + 0.0, nan=np.inf).view(np.uint64).tolist()
            normals = np.random.default_rng([self._seed, index, *key]).standard_normal(self._count)
            values[:, row] += shifts[row] + np.sqrt(variances[row]) * normals
        return values

    def _encoded(self, x: Any) -> Array:
        """A new category takes its code from its name, so that it gets the same draws in any batch."""
        known = self._post.inputs
        seen, matrix = known.read(x)
        for j, (old, field) in enumerate(zip(known.fields, seen.fields, strict=True)):
            if len(field.levels) > len(old.levels):
                names = (name.encode(errors="surrogatepass") for name in field.levels[len(old.levels) :])
                codes = np.array([int.from_bytes(blake2b(name, digest_size=6).digest()) for name in names])
                is_new = matrix[:, j] >= len(old.levels)
                matrix[is_new, j] = len(old.levels) + codes[matrix[is_new, j].astype(int) - len(old.levels)]
        known.require_fillable(matrix)
        return known.marked(matrix)

    @property
    def approximation(self) -> str | None:
        """How these differ from draws of the exact posterior, if they do."""
        return "; ".join(filter(None, (self._paths[0].approximation, self._post.approximation))) or None

    def __repr__(self) -> str:
        how = f", approximate: {self.approximation}" if self.approximation else ""
        return f"FunctionDraws({self._count:,} draws of {self._post.data.target}{how})"


class Paths:
    """Draws of a conditioned process on encoded inputs. Each part adds to some of them."""

    def __init__(self, count: int, parts: Sequence[tuple[Array | slice, _Part]]) -> None:
        self.count, self._parts = count, parts

    @classmethod
    def of(cls, latent: Latent, count: int, rng: Generator) -> Paths:
        return cls(count, [(slice(None), _Part(latent, np.ones(count), 1.0, rng))] if count else [])

    @classmethod
    def among(cls, best: Latent, members: Sequence[Latent], scales: Array, count: int, rng: Generator) -> Paths:
        """Each draw has one member's error, and a Gaussian multiple of that member's gap from the best mean."""
        chosen, gaps = rng.integers(len(members), size=count), rng.standard_normal(count)
        parts: list[tuple[Array | slice, _Part]] = []
        for k in np.unique(chosen):
            own = np.flatnonzero(chosen == k)
            parts.append((own, _Part(members[k], gaps[own], np.sqrt(scales[k]), rng)))
        return cls(count, [*parts, (slice(None), _Part(best, 1 - gaps, 0.0, rng))] if count else [])

    @property
    def approximation(self) -> str | None:
        return self._parts[0][1].prior.approximation if self._parts else None

    def values(self, x: Array) -> Array:
        """As (draws, rows)."""
        values = np.zeros((self.count, len(x)))
        if not len(x):
            return values
        for own, part in self._parts:
            values[own] += part.values(x).T
        return values

    def gradient(self, x: Array) -> Array:
        """As (draws, rows, columns). It is zero along a column of categories."""
        gradient = np.zeros((self.count, *x.shape))
        for own, part in self._parts:
            gradient[own] += part.gradient(x).T
        return gradient


class _Part:
    """For each draw, its share of the posterior mean, plus `spread` times an error from the posterior.

    An error is a path of the prior less what its own noisy observations would say of it (Matheron's rule).
    """

    def __init__(self, latent: Latent, shares: Array, spread: float, rng: Generator) -> None:
        factor, design, weights = latent.settled, latent.design, latent.settled_weights
        self._factor, self._trend, self._shares, self._spread = factor, design.trend, shares, spread
        self.prior = PriorPaths(factor.kernel, factor.solver.x, len(shares) if spread else 0, rng)
        found = np.outer(weights.mean, shares)
        found += spread * weights.root @ rng.standard_normal(found.shape)
        residuals = design.columns @ np.vstack([shares, -found])
        if spread:
            residuals -= spread * self.prior.observed(factor, rng)
        self._weights, self._predictor = found + np.outer(design.first_weights, shares), factor.predictor(residuals)

    def _mean(self, x: Array) -> Array:
        return self._trend.basis(x) @ self._weights + np.outer(self._trend.given(x), self._shares)

    def values(self, x: Array) -> Array:
        values = self._mean(x)
        if self._spread:
            values += self._spread * self.prior.values(x)

        def update(rows: slice) -> None:
            values[rows] += self._predictor(x[rows], FUNCTION, False)[0]

        size = SHARED_PAIRS // len(self._factor.noise) + 1
        if not self._predictor.is_threaded and len(x) > size:
            for_each(update, len(x), size, "drawing")
        else:
            update(slice(None))
        return values

    def gradient(self, x: Array) -> Array:
        kernel = self._factor.kernel
        if kernel.smoothness < 1:
            raise OgiveError(f"draws of {kernel!r} have no derivative; use a smoother kernel, such as matern")
        gradient = rates_of(self._mean, x, self.prior.steps)
        if self._spread:
            gradient += self._spread * self.prior.gradient(x)
        gradient += self._predictor.gradient(x, self.prior.steps)
        return gradient
