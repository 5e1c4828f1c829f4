"""Preferences at their learned parameters, as the value that rankings, summaries, pictures and searches take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Gaussian
from ogive.inference.conditioned import Conditioned
from ogive.inference.latent import Latent
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.likelihoods.choices import Choices
from ogive.preferences.duels import UNKNOWN, Duels
from ogive.preferences.evidence import Difference, Shared
from ogive.preferences.sides import labels
from ogive.queries.components import Centred
from ogive.solvers.target import FUNCTION, Target


@dataclass(frozen=True, eq=False, repr=False)
class FittedPreferences:
    """Its methods take encoded rows. `person` is a name, or None for what everybody shares."""

    spec: Spec
    duels: Duels
    parts: Mapping[str, Kernel]  # what `model_of` made the kernel from
    conditioned: Conditioned

    @property
    def process(self) -> Latent:
        return self.conditioned.processes[0]

    @property
    def likelihood(self) -> Choices:
        assert isinstance(self.spec.likelihood, Choices)
        return self.spec.likelihood

    def utility(self, rows: Array, person: Any = None) -> Gaussian:
        """Less the average of the options in the fit."""
        if np.ndim(person):
            raise OgiveError("utilities and rankings are for one person at a time; give a single name")
        anchors, count = self.duels.options.rows, len(rows)
        code = self.codes(person, 1)[0]
        if person is not None and code == UNKNOWN:
            raise OgiveError(f"there is no person {person!r}; {alternatives(person, self.duels.people)}")
        both = self.process.at(self.duels.as_seen_by(np.vstack([rows, anchors]), code), self._target(person))
        centred = Centred(both.lazy_covariance, count + len(anchors), count, len(anchors))
        return Gaussian.lazy(both.mean[:count] - both.mean[count:].mean(), centred)

    def difference(self, first: Array, second: Array, person: Any = None) -> Gaussian:
        """The first side's utility less the second's. There may be a person for each pair."""
        return self._difference(first, second, person, self._target(person))

    def lead(self, first: Array, second: Array, person: Any = None) -> Gaussian:
        """The difference that decides a choice. Somebody always chooses, so without `person` it is somebody new."""
        return self._difference(first, second, person, FUNCTION)

    def codes(self, person: Any, count: int) -> Array:
        """Each row's position among the people. One that the model has not met is somebody new."""
        if person is None:
            return np.full(count, UNKNOWN)
        if not self.duels.people:
            raise OgiveError("the model has one taste for everybody; fit it with person=, or leave that out here")
        known = {name: code for code, name in enumerate(self.duels.people)}
        codes = np.array([known.get(name, UNKNOWN) for name in labels(person, "person")], dtype=float)
        if len(codes) not in (1, count):
            raise OgiveError(f"there are {count:,} pairs but {len(codes):,} people; give one, or one for each")
        return np.broadcast_to(codes, count)

    def _difference(self, first: Array, second: Array, person: Any, of: Target) -> Gaussian:
        codes = self.codes(person, len(first))
        pairs = np.hstack([self.duels.as_seen_by(side, codes) for side in (first, second)])
        return self.process.at(pairs, Difference(of=of), with_mean=False, eager=True)

    def _target(self, person: Any) -> Target:
        return Shared() if self.duels.people and person is None else FUNCTION
