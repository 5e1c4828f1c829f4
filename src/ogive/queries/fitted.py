"""The part of a posterior that works on encoded inputs. The questions that users ask are built on it."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Inputs
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.hyperparameters.uncertainty import Ensemble, Spread
from ogive.inference.conditioned import Conditioned
from ogive.inference.latent import Latent
from ogive.likelihoods.base import Observed
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.student import HeavyTailed
from ogive.likelihoods.transforms import TRANSFORMS, Transformed
from ogive.solvers.target import FUNCTION, Target

if TYPE_CHECKING:
    from ogive.model.gp import GP


class Fitted:
    def __init__(
        self,
        gp: "GP",
        data: Data,
        conditioned: Conditioned,
        notes: Mapping[str, Any] | None = None,
        spread: Spread | None = None,
    ) -> None:
        self._gp, self._data, self._conditioned, self._notes = gp, data, conditioned, dict(notes or {})
        self._ensemble = None if spread is None else Ensemble(self, spread)

    @property
    def ensemble(self) -> Ensemble | None:
        """The model at other plausible parameters, if the intervals allow for those."""
        return self._ensemble

    @property
    def spread(self) -> Spread | None:
        return None if self.ensemble is None else self.ensemble.spread

    @property
    def gp(self) -> "GP":
        return self._gp

    @property
    def data(self) -> Data:
        return self._data

    @property
    def conditioned(self) -> Conditioned:
        return self._conditioned

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes in sorted order, or nothing if the target holds numbers."""
        return self.data.classes

    @property
    def process(self) -> Latent:
        """The conditioned process, which works on encoded inputs."""
        if len(self.classes) > 2:
            raise OgiveError(
                f"a model of {len(self.classes)} classes has a process for each; {self.ask_for_a_class}"
            )
        return self.conditioned.processes[0]

    @property
    def ask_for_a_class(self) -> str:
        return f"ask post.for_class({self.classes[0]!r}) about one of them, or use post.predict(x).probabilities"

    @property
    def inputs(self) -> Inputs:
        return self.data.inputs

    @property
    def notes(self) -> Mapping[str, Any]:
        """Whatever was saved with the model."""
        return MappingProxyType(self._notes)

    @property
    def solver(self) -> str:
        return self.conditioned.processes[0].factor.solver.name

    @property
    def approximation(self) -> str | None:
        """How this posterior differs from the exact one, if it does."""
        ways = (self.conditioned.approximation, self.conditioned.processes[0].settled.approximation)
        return "; ".join(filter(None, ways)) or None

    @property
    def jitter(self) -> float:
        """The share by which the kernel's diagonal was raised so that it could be factorised."""
        return max(process.factor.jitter for process in self.conditioned.processes)

    @property
    def log_evidence(self) -> float:
        """log p(y | x, parameters) in the target's own units, without the parameters' priors."""
        jacobian = TRANSFORMS[self.gp.transform].log_slope(self.data.y).sum() if self.gp.transform else 0.0
        return float(self.conditioned.log_evidence + jacobian)

    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        """`process.at`, with whatever uncertainty of the parameters this posterior allows for."""
        if self.ensemble is None:
            return self.process.at(x, target, with_mean, eager)
        return self.ensemble.around(self.process.at(x, target, with_mean), x, target, with_mean)

    def predictive(
        self, x: Array, noise: bool = True, y_sd: Array | None = None, exposure: Array | None = None
    ) -> Gaussian | Distribution:
        """`predict` on encoded inputs. It is a Gaussian wherever it can be."""
        return self.predictive_from(self.latents_at(x), noise, y_sd, exposure, x)

    def latents_at(self, x: Array) -> list[Gaussian]:
        """Each latent process at encoded inputs. This is the costly half of `predictive`."""
        first, *others = self.conditioned.processes
        return [self.at(x) if self.ensemble else first.at(x, eager=True), *(p.at(x, eager=True) for p in others)]

    def predictive_from(
        self,
        latents: list[Gaussian],
        noise: bool = True,
        y_sd: Array | None = None,
        exposure: Array | None = None,
        x: Array | None = None,
    ) -> Gaussian | Distribution:
        count = len(latents[0])
        if y_sd is None and self.data.y_sd is not None:
            y_sd = np.full(count, self.gp.usual_error_bars(self.data, x))
        elif y_sd is not None and self.gp.transform:
            transform = TRANSFORMS[self.gp.transform]
            y_sd = y_sd * np.exp(transform.log_slope(transform.inverse(latents[0].mean)))
        rows = Observed(np.full(count, np.nan), y_sd, exposure, self.classes, x)
        return self._in_own_units((self.ensemble or self.gp).likelihood.predictive(latents, rows, noise))

    def _in_own_units(self, found: Gaussian | Distribution) -> Gaussian | Distribution:
        if self.gp.transform is None:
            return found
        assert isinstance(found, Gaussian | HeavyTailed)
        return Transformed(found, TRANSFORMS[self.gp.transform])

    @cached_property
    def cavities(self) -> list[Gaussian]:
        """Each latent process at each row, given the other rows alone. It costs an inverse, so it is kept."""
        return [process.refined().cavity() for process in self.conditioned.processes]

    def left_out(self) -> Gaussian | Distribution:
        """`loo` on the rows of `data` alone."""
        if len(self.data) < self.conditioned.processes[0].design.columns.shape[1]:
            raise OgiveError("leave-one-out needs more rows than the mean has weights; add rows or fix the mean")
        rows = self.gp.on_its_scale(self.data).observed
        return self._in_own_units(self.gp.likelihood.predictive(self.cavities, rows, True))
