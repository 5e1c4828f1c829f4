"""The joint posterior covariance at new times, which join the observed ones as queries."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Covariance, DenseCovariance
from ogive.gaussian.factor import require_matrices
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned
from ogive.parallel import spans
from ogive.solvers.state_space.motion import simulate
from ogive.solvers.state_space.prediction import StateSpacePredictor
from ogive.solvers.state_space.track import FilterState, Rows, Track, no_data
from ogive.solvers.target import Target

QUERIES_AT_ONCE = 32  # in the whole matrix, a block on the diagonal is this high
MOST_COLUMNS = 64
MOST_NUMBERS = 20_000_000
LARGEST_WRITTEN_OUT = 4000


class JointCovariance(Covariance):
    def __init__(self, observed: Track, kernel: Kernel, x: Array, target: Target) -> None:
        self.observed, self.kernel, self.x, self.target = observed, kernel, x, target

    @cached_property
    def order(self) -> Array:
        return np.argsort(self.x[:, self.observed.system.column])

    @cached_property
    def _merged(self) -> tuple[Track, Array]:
        whole = slice(0, len(self.observed.times))
        return self.observed.with_queries(whole, self.x[self.order], self.target)

    def _queries(self, span: slice) -> tuple[Array, Array]:
        """The queries within a span: their rows in x, and their steps counted from its start."""
        steps = self._merged[1]
        inside = slice(*np.searchsorted(steps, [span.start, span.stop]))
        return self.order[inside], steps[inside] - span.start

    def _batches(self, count: int) -> Iterator[slice]:
        return spans(count, min(MOST_COLUMNS, MOST_NUMBERS // len(self._merged[0].times)))

    def _smoothed(self, rows: Rows, columns: int) -> Array:
        means = np.empty((len(self.x), columns))
        for span, stretch in self._merged[0].smoothed(rows, columns):
            queries, steps = self._queries(span)
            means[queries] = stretch.values[steps]
        return means

    def _is_cheaper_written_out(self, columns: int) -> bool:
        """Against a pass for each column, whose operations each cost about 200 of a factorisation's."""
        size, passes = len(self.x), columns * len(self.observed.times) * self.observed.system.width
        return columns > MOST_COLUMNS and size <= LARGEST_WRITTEN_OUT and size**3 < 200 * passes

    def diagonal(self) -> Array:
        predictor = StateSpacePredictor(self.observed, np.empty((len(self.observed.times), 0)))
        variances = predictor(self.x, self.target, True)[1]
        assert variances is not None
        return variances

    def rounding_scale(self) -> Array:
        return self.target.prior(self.kernel, Aligned(self.x, self.x))

    def times(self, weights: Array) -> Array:
        return self._times(weights[:, None])[:, 0]

    def subset(self, index: Array) -> Covariance:
        return JointCovariance(self.observed, self.kernel, self.x[index], self.target)

    def mapped(self, matrix: Array) -> Covariance:
        require_matrices(len(matrix), 2)
        if self._is_cheaper_written_out(len(matrix)):
            return super().mapped(matrix)
        product = np.empty((len(matrix), len(matrix)))
        for batch in self._batches(len(matrix)):
            product[:, batch] = matrix @ self._times(matrix[batch].T)
        return DenseCovariance((product + product.T) / 2, matrix**2 @ self.rounding_scale())

    def _times(self, weights: Array) -> Array:
        """C @ weights is how far the mean moves when each query is tilted by its weight."""

        def tilts(span: slice) -> Array:
            data, (queries, steps) = np.zeros((span.stop - span.start, weights.shape[1])), self._queries(span)
            data[steps] = weights[queries]
            return data

        return self._smoothed(tilts, weights.shape[1])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """A path of the prior, less what its own noisy observations would say of it (Durbin and Koopman 2002)."""
        if self._is_cheaper_written_out(count):
            return super().draw(count, rng)
        draws, (track, steps) = np.empty((count, len(self.x))), self._merged
        for batch in self._batches(count):
            paths = _prior_paths(track, batch.stop - batch.start, rng)
            draws[batch, self.order] = paths[steps].T
            paths[steps] = 0.0
            draws[batch] -= self._smoothed(paths.__getitem__, paths.shape[1]).T
        return draws

    def dense(self) -> Array:
        """In O(n + m²): a query reaches those in later spans only through the state that its own span passes on."""
        require_matrices(len(self.x), 3)
        matrix, width = np.zeros((len(self.x),) * 2), self.observed.system.width
        passed, done = np.empty((len(self.x), width)), 0
        for responses, outgoing in reversed(list(self._responses())):
            own = slice(done, done + len(responses))
            matrix[own, own] = responses[:, width:] / 2
            matrix[own, :done] = responses[:, :width] @ passed[:done].T
            passed[:done], passed[own], done = passed[:done] @ outgoing[:width], outgoing[width:], own.stop
        matrix += matrix.T
        rank = np.argsort(self.order)
        return matrix[np.ix_(rank, rank)]

    def _responses(self) -> Iterator[tuple[Array, Array]]:
        """For each span from the last query back to the first: how its queries' means and its last state respond
        to each coordinate of the state that enters it, and to a tilt at each of its queries."""
        track, steps = self._merged
        edges = {span.start for span in track.spans} | {*steps[::QUERIES_AT_ONCE], steps[-1] + 1, len(track.times)}
        track = replace(track, spans=[slice(*ends) for ends in pairwise(sorted(edges))], tables={})
        width = track.system.width

        def tilts(span: slice) -> Array:
            if span.start > steps[-1]:
                return no_data(span)
            own = self._queries(span)[1]
            data = np.zeros((span.stop - span.start, width + len(own)))
            data[own, width + np.arange(len(own))] = 1.0
            return data

        checkpoints, spread = track.checkpoints(no_data, 0), np.zeros((width, width))
        for span, stretch in track.stretches(tilts, [span for span in track.spans[::-1] if span.start >= steps[0]]):
            state = FilterState(checkpoints.pop().matrix, np.eye(stretch.data.shape[1], width))
            stretch.forward(state, to_smooth=True)
            stretch.backward(FilterState(spread, -state.vectors @ spread))  # all the later data are zero
            if len(state.vectors):
                yield stretch.values[self._queries(span)[1]], state.vectors


def _prior_paths(track: Track, count: int, rng: np.random.Generator) -> Array:
    system, paths = track.system, np.empty((len(track.times), count))
    states = rng.standard_normal((count, system.width))
    for span, stretch in track.stretches(no_data, track.spans):
        normals = rng.standard_normal((len(stretch.noise), count, system.width + 1))
        planes, offsets = stretch.table.planes, stretch.table.offsets()
        simulate(system.sizes, planes, offsets, stretch.noise, stretch.readers, normals, states, paths[span])
    return paths
