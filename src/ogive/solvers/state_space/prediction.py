"""Means and variances at new times. Only the stretches that hold a new time are run again."""

import numpy as np

from ogive.arrays import Array
from ogive.parallel import Turn, relay, spans
from ogive.solvers.base import Predictor
from ogive.solvers.state_space.track import FilterState, Track
from ogive.solvers.target import Target


class StateSpacePredictor(Predictor):
    def __init__(self, track: Track, y: Array) -> None:
        """`y` is in the order of the track."""
        self.track, self.y = track, y
        self.earlier = track.checkpoints(y.__getitem__, y.shape[1], to_end=True)
        # One more span, with no observations, holds the times after the last.
        self.spans = [*track.spans, slice(len(y), len(y))]
        self.last_times = track.times[[span.stop - 1 for span in track.spans]]
        self._later: dict[bool, list[FilterState]] = {}

    def later(self, first: int, variance: bool) -> list[FilterState]:
        """What comes after each span from `first` on, the last span first. A forecast needs no pass at all."""
        known = self._later.get(variance, [self.track.nothing_later(self.y.shape[1], variance)] * 2)
        starts = [(self.spans[j], self.earlier[j]) for j in range(len(self.spans) - len(known), first, -1)]
        known = known + [done[2] for done in self.track.walk_back(self.y.__getitem__, starts, known[-1])]
        self._later[variance] = known
        return known

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        order = np.argsort(x[:, self.track.system.column])
        times = x[order, self.track.system.column]
        edges = [0, *np.searchsorted(times, self.last_times), len(times)]
        batches = [
            (index, batch)
            for index in range(len(self.spans))
            for batch in spans(edges[index + 1], self.track.system.stretch, edges[index])
        ]
        later = self.later(batches[0][0], variance) if batches else []

        def predict(job: tuple[int, slice], turn: Turn) -> tuple[Array, Array]:
            index, batch = job
            merged, steps = self.track.with_queries(self.spans[index], x[order[batch]], target)
            data = np.insert(self.y[self.spans[index]], steps - np.arange(len(steps)), 0.0, axis=0)
            stretch = merged.stretch(slice(0, len(data)), data)
            stretch.forward(self.earlier[index].copy())
            if index < len(self.track.spans):
                stretch.backward(later[len(self.spans) - 1 - index].copy())
            return stretch.values[steps], np.maximum(stretch.variances[steps], 0.0)

        means, variances = np.empty((len(x), self.y.shape[1])), np.empty(len(x))
        for (_, batch), result in zip(batches, relay(predict, batches, "predicting"), strict=True):
            means[order[batch]], variances[order[batch]] = result
        return means, variances if variance else None
