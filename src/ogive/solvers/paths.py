"""Draws that are functions: the prior as a sum of waves, moved by what the data says (Wilson et al. 2020)."""

import sys
import traceback
import warnings
from functools import cached_property
from itertools import takewhile

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import spread_of
from ogive.kernels.elementary import NUDGE
from ogive.kernels.features import FourierTerm, Map, NoSpectrum, terms_of
from ogive.memory import require_memory
from ogive.parallel import for_each, spans
from ogive.solvers.base import MOST_FACTORISED, Factor
from ogive.solvers.state_space import terms as state_space_terms
from ogive.solvers.target import FUNCTION, Target

WAVES = 1024
# Draws that share their frequencies cost little more than one. Among this many, sampling error hides the waves'.
SHARING = 64
TILE_SIZE = 48_000
TILES_AT_ONCE = 100


class FourierFeatures:
    """Some draws of one term."""

    def __init__(self, term: FourierTerm, x: Array, draws: slice, rng: Generator) -> None:
        self.term, self.draws = term, draws
        self._shape = term.envelope(x[:1]).shape[1], draws.stop - draws.start
        sizes = term.sd * np.sqrt(term.spectrum.masses)[:, None]
        self._cosines, self._sines = sizes * rng.standard_normal((2, len(sizes), np.prod(self._shape)))
        self._frequencies = np.ascontiguousarray(term.spectrum.frequencies.T)
        self._tile_rows = max(TILE_SIZE // max(len(sizes), self._cosines.shape[1]), 8)

    def _turned(self, place: Array) -> tuple[Array, Array]:
        """(1 + cos) / 2 and sin / 2 of each phase. One tangent gives both, at a fraction of the cost of a sine."""
        tangent = place @ self._frequencies if place.shape[1] != 1 else place * self._frequencies
        cosine = np.rint(tangent)
        tangent -= cosine
        tangent *= np.pi
        np.tan(tangent, out=tangent)
        np.multiply(tangent, tangent, out=cosine)
        cosine += 1
        np.reciprocal(cosine, out=cosine)
        return cosine, np.multiply(tangent, cosine, out=tangent)

    def _bare(self, place: Array) -> Array:
        """The waves under each column of the envelope, as (rows, columns, draws)."""
        values = np.empty((len(place), self._cosines.shape[1]))
        for rows in spans(len(place), self._tile_rows):
            cosine, sine = self._turned(place[rows])
            values[rows] = cosine @ self._cosines + sine @ self._sines
        return (2 * values - self._cosines.sum(axis=0)).reshape(len(place), *self._shape)

    def values(self, x: Array) -> Array:
        return np.einsum("ie,ied->id", self.term.envelope(x), self._bare(self.term.place(x)))

    def gradient(self, x: Array, steps: Array) -> Array:
        """As (columns, rows, draws)."""
        place, moves = self.term.place(x), rates_of(self.term.place, x, steps)
        moves[:, :, self.term.spectrum.labels] = 0
        by_place = np.empty((place.shape[1], len(x), self._cosines.shape[1]))
        for rows in spans(len(x), max(self._tile_rows // max(place.shape[1], 1), 1)):
            cosine, sine = self._turned(place[rows])
            speeds = self._frequencies[:, None]
            by_place[:, rows] = (speeds * (cosine - 0.5)) @ self._sines - (speeds * sine) @ self._cosines
        bare = 4 * np.pi * np.einsum("jip,pik->jik", moves, by_place).reshape(len(steps), len(x), *self._shape)
        gradient = np.einsum("ie,jied->jid", self.term.envelope(x), bare)
        if self.term.envelopes:
            gradient += np.einsum("jie,ied->jid", rates_of(self.term.envelope, x, steps), self._bare(place))
        return gradient


def rates_of(function: Map, x: Array, steps: Array) -> Array:
    """Central differences of a cheap, smooth map of rows along each column, as (columns, rows, outputs)."""
    shifts = np.diag(steps)[:, None]
    above, below = x + shifts, x - shifts
    ends = function(np.concatenate([above, below]).reshape(-1, x.shape[1]))
    ends = ends.reshape(2, len(steps), len(x), ends.shape[1])
    return (ends[0] - ends[1]) / (above - below).sum(axis=2, keepdims=True)  # the steps as they were rounded


class PriorPaths:
    """`count` draws of a process with mean zero. `x` holds rows like those that they will be evaluated at."""

    def __init__(self, kernel: Kernel, x: Array, count: int, rng: Generator, waves: int = WAVES) -> None:
        require_memory(
            16 * waves * count * len(kernel.terms), f"a sample of {count:,} functions", "draw fewer at a time"
        )
        self.count, self.waves, self._x = count, waves, x
        self._parts = [
            (position, FourierFeatures(term, x, draws, rng))
            for draws in spans(count, SHARING)
            for position, part in enumerate(kernel.terms)
            for term in terms_of(part, x, waves, rng)
        ]

    @property
    def approximation(self) -> str | None:
        if all(part.term.spectrum.is_exact for _, part in self._parts):
            return None
        return f"the prior is a sum of {self.waves:,} random waves for each term of the kernel"

    @cached_property
    def steps(self) -> Array:
        """For central differences."""
        return np.array([max(NUDGE * spread_of(column), 1e-12 * np.abs(column).max()) for column in self._x.T])

    def values(self, x: Array, target: Target = FUNCTION) -> Array:
        """As (rows, draws)."""
        values, along = np.zeros((len(x), self.count)), target.derivative
        parts = [part for position, part in self._parts if target.terms is None or position in target.terms]

        def work(rows: slice) -> None:
            for part in parts:
                own = part.values(x[rows]) if along is None else part.gradient(x[rows], self.steps)[along]
                values[rows, part.draws] += own

        size = max(TILES_AT_ONCE * TILE_SIZE // self.waves // max(len(parts), 1), 64)
        for_each(work, len(x), size, "drawing")
        return values

    def gradient(self, x: Array) -> Array:
        """As (columns, rows, draws)."""
        gradient = np.zeros((x.shape[1], len(x), self.count))
        for _, part in self._parts:
            gradient[:, :, part.draws] += part.gradient(x, self.steps)
        return gradient

    def observed(self, factor: Factor, rng: Generator) -> Array:
        """What each draw would have given as the factor's data."""
        x = factor.solver.x
        require_memory(
            40 * len(x) * self.count,
            f"a sample of {self.count:,} functions on {len(x):,} rows",
            "draw fewer at a time",
        )
        sd = np.sqrt(factor.noise + factor.jitter * factor.kernel.diagonal(x))
        return self.values(x) + sd[:, None] * rng.standard_normal((len(x), self.count))


def large_draws(
    kernel: Kernel, factor: Factor | None, x: Array, target: Target, count: int, rng: Generator
) -> Array | None:
    """Draws with mean zero at many points, given the factor's rows if there is one, without the square matrix.

    None if the points are few enough for that matrix, or the kernel leaves no other way.
    """
    if len(x) <= MOST_FACTORISED:
        return None
    known = x if factor is None else factor.solver.x
    if not state_space_terms.objection(kernel, known):
        from ogive.solvers.state_space.solver import StateSpace

        # One row with overwhelming noise leaves the prior as it is.
        noise = 1e18 * kernel.diagonal(x).max(keepdims=True) + 1e-300 if factor is None else factor.noise
        markov = StateSpace(known[: len(noise)]).factor(kernel, noise)
        _announce(len(x), markov.approximation)
        return markov.covariance(x, target).draw(count, rng)
    try:
        paths = PriorPaths(kernel, known, count, rng)
    except NoSpectrum:
        return None
    _announce(len(x), paths.approximation)
    draws = paths.values(x, target)
    if factor is not None:
        draws -= factor.predictor(paths.observed(factor, rng))(x, target, False)[0]
    return draws.T


def _announce(points: int, approximation: str | None) -> None:
    if approximation:
        warnings.warn(
            f"draws at {points:,} points are approximate: {approximation}; "
            f"they are exact at up to {MOST_FACTORISED:,} points",
            stacklevel=_callers_level(),
        )


def _callers_level() -> int:
    """How many calls lie between here and the user's code, which depends on how the Gaussian was made."""
    packages = (
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_stack(sys._getframe(1))
    )
    return 1 + sum(1 for _ in takewhile("ogive".__eq__, packages))
