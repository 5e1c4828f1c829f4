"""A model conditioned on data. It works on encoded inputs, and the questions that users ask are built on it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.closures import is_closed, open_rows
from ogive.data.inputs import Inputs
from ogive.data.rows import Blanks, Data
from ogive.errors import OgiveError
from ogive.gaussian import Covariance, Gaussian
from ogive.gaussian.covariance import KnownVariances
from ogive.inference.blanks import Mixture, mean_square_gaps, over_blanks
from ogive.inference.conditioned import Conditioned
from ogive.inference.drift import has_tangled_terms, separated
from ogive.inference.ensemble import Ensemble, Spread
from ogive.inference.latent import Latent, LatentStack
from ogive.inference.method import infer
from ogive.inference.spec import Spec
from ogive.likelihoods.base import Likelihood, Observed
from ogive.likelihoods.closed import Closed
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import ERROR_BARS
from ogive.likelihoods.labels import Bernoulli, codes_of
from ogive.likelihoods.shaped import Bent, ErrorShape, Shaped
from ogive.likelihoods.tempered import PartlyTempered, Tempered, is_in_doubt, knees_and_slopes
from ogive.likelihoods.transforms import Transform
from ogive.solvers.base import Factor
from ogive.solvers.target import FUNCTION, Target

Extras = Mapping[str, Array] | None


class Fitted(ABC):
    """What a whole model and one of its related outputs can both answer."""

    spec: Spec
    data: Data

    @property
    @abstractmethod
    def whole(self) -> "FittedModel":
        """The model itself, or that of all the outputs."""

    @abstractmethod
    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        """The latent process, or a `target` of it, with whatever uncertainty of the parameters is allowed for.

        Here and below, x may hold NaN for a blank input, as `Inputs.marked` leaves it.
        """

    @abstractmethod
    def latents_at(self, x: Array, noise: bool = True) -> list[Gaussian]:
        """Each process that the likelihood needs. This is the costly half of `predictive`."""

    @abstractmethod
    def left_out(self) -> Distribution:
        """Each row of `data` as the others predict it, within any limits of detection that it was recorded with."""

    @property
    def inputs(self) -> Inputs:
        return self.data.inputs

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.data.classes

    @property
    def likelihood(self) -> Likelihood:
        """The one that predictions use."""
        return self.spec.likelihood

    @property
    def taken_apart(self) -> "Fitted":
        """The same posterior, with the kernel's terms as the components need them."""
        return self

    def predictive(self, x: Array, noise: bool = True, extras: Extras = None) -> Distribution:
        """New observations, or without `noise` their expected values, in the target's own units."""
        return self.predictive_from(self.latents_at(x, noise), x, noise, extras)

    def predictive_of(self, rows: Data, marked: Array | None = None) -> Distribution:
        """Rows that were held out, as they would be recorded: with their extras, and within their limits.

        `marked` has their inputs as this model encodes them, if it was not fitted to the same `Data`.
        """
        marked, x = (rows.marked, rows.x) if marked is None else (marked, self.inputs.typical(marked))
        return self.predictive_from(self.latents_at(marked), x, True, rows.extras, rows)

    def predictive_from(
        self,
        latents: list[Gaussian],
        x: Array,
        noise: bool = True,
        extras: Extras = None,
        recorded: Data | None = None,
    ) -> Distribution:
        extras, transform = dict(extras or {}), self.spec.transform
        if ERROR_BARS.name in extras and transform:
            values = transform.inverse(latents[0].mean)
            extras[ERROR_BARS.name] = transform.error_bars(values, extras[ERROR_BARS.name])
        elif ERROR_BARS.name not in extras and self.data.error_bars is not None:
            extras[ERROR_BARS.name] = self._usual_error_bars(x)
        rows = Observed(np.full(len(x), np.nan), extras, self.classes, x)
        found = self.likelihood.predictive(latents, rows, noise)
        found = self._in_own_units(found, latents[0], x, recorded, noise)
        closed = is_closed(self.spec.closed, x)
        return Closed(found, closed) if closed.any() else found

    def _in_own_units(
        self, found: Distribution, function: Gaussian, x: Array, recorded: Data | None, noise: bool = True
    ) -> Distribution:
        """With any shape that the errors were seen to have, and without a runaway tail."""
        spec, shape = self.spec, self.whole.error_shape
        if not found.is_gaussian:
            return spec.in_own_units(found, recorded)
        bent = Bent(found.latent, shape.at(found.mean, found.sd, function.sd)) if shape and noise else None
        tempered = self._tempered(found if bent is None else bent, function, x)
        if bent is not None:
            base = bent if tempered is None else tempered
            return Shaped(base, spec.in_own_units(base, recorded), spec.values_of)
        plain = spec.in_own_units(found, recorded)
        if tempered is None:
            return plain
        return PartlyTempered(tempered, spec.in_own_units(tempered, recorded), spec.values_of, plain)

    def _tempered(self, found: Distribution, function: Gaussian, x: Array) -> Tempered | None:
        """Only on a scale that `og.fit` chose, and not after the last time, where growth does compound."""
        (tops, steepenings), data, outputs = self._steep_tops, self.data, self.spec.outputs
        if not steepenings.all() or not is_in_doubt(found.latent, 1 / steepenings.max()):
            return None
        own = 0 if outputs is None else outputs.of(x)
        knees, slopes = knees_and_slopes(found.latent, function, tops[own], 1 / steepenings[own])
        for j, field in enumerate(data.inputs.fields):
            if field.role == "time":
                slopes[x[:, j] > data.x[:, j].max()] = 1
        return Tempered(found, knees, slopes) if (slopes < 1).any() else None

    @cached_property
    def _steep_tops(self) -> tuple[Array, Array]:
        """Each output's greatest value on a scale that was guessed, and how fast that scale steepens there."""
        scale, outputs, y = self.spec.transform, self.spec.outputs, self.data.y
        if scale is None or not self.spec.scale_is_guessed:
            return np.zeros(1), np.zeros(1)
        codes = np.zeros(len(y), int) if outputs is None else outputs.of(self.data.x)
        tops = scale.forward(
            np.array([y[codes == code].max(initial=y.min()) for code in range(len(outputs or [0]))])
        )
        return tops, np.array([scale.steepening(float(top)) for top in tops])

    def _usual_error_bars(self, x: Array) -> Array:
        """The median of the data's, within each row's output."""
        bars, outputs = np.asarray(self.spec.on_its_scale(self.data).error_bars), self.spec.outputs
        if outputs is None:
            return np.full(len(x), np.median(bars))
        codes = outputs.of(self.data.x)
        return np.array([np.median(bars[codes == code]) for code in range(len(outputs))])[outputs.of(x)]


@dataclass(frozen=True, eq=False)
class FittedModel(Fitted):
    spec: Spec
    data: Data
    conditioned: Conditioned
    ensemble: Ensemble | None = None  # if the intervals allow for uncertain parameters
    error_shape: ErrorShape | None = None

    @property
    def whole(self) -> "FittedModel":
        return self

    @property
    def spread(self) -> Spread | None:
        return None if self.ensemble is None else self.ensemble.spread

    def with_spread(self, spread: Spread | None) -> "FittedModel":
        ensemble = None if spread is None else Ensemble(self.spec, self.data, self.conditioned, spread)
        return replace(self, ensemble=ensemble)

    @property
    def likelihood(self) -> Likelihood:
        return (self.ensemble or self.spec).likelihood

    @property
    def process(self) -> Latent:
        """The conditioned function."""
        self.require_one_process()
        return self.conditioned.processes[0]

    @property
    def has_a_process_per_class(self) -> bool:
        return bool(self.classes) and len(self.conditioned.processes) > 1

    def require_one_process(self) -> None:
        if self.has_a_process_per_class:
            raise OgiveError(
                f"a model of {len(self.classes)} classes has a process for each; ask post.for_class("
                f"{self.classes[0]!r}) about one of them, or use post.predict(x).probabilities"
            )

    @property
    def solver(self) -> str:
        return self.conditioned.solver.name

    @property
    def approximation(self) -> str | None:
        ways = (self.conditioned.approximation, self.conditioned.processes[0].settled.approximation)
        return "; ".join(filter(None, ways)) or None

    @property
    def jitter(self) -> float:
        return max(process.factor.jitter for process in self.conditioned.processes)

    @property
    def log_evidence(self) -> float:
        """In the target's own units."""
        return float(self.conditioned.log_evidence + self.spec.log_jacobian(self.data))

    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        def process(rows: Array) -> Gaussian:
            if self.ensemble is None:
                return self.process.at(rows, target, with_mean, eager and rows is x)
            if self.ensemble.is_only_a_scale:
                return self.ensemble.scaled(self.process.at(rows, target, with_mean, eager and rows is x))
            return self.ensemble.around(self.process.at(rows, target, with_mean), rows, target, with_mean)

        is_whole = target == FUNCTION and with_mean
        return over_blanks(process, self.inputs, x, self.spec.scale if is_whole else None)

    def process_at(self, index: int, x: Array) -> Gaussian:
        """One of several latent processes, at the best parameters."""
        process = self.conditioned.processes[index]
        return over_blanks(lambda rows: process.at(rows, eager=rows is x), self.inputs, x, self._scale_of(index))

    def _scale_of(self, index: int) -> Transform | None:
        return self.spec.scale if index < len(self._functions) else None

    def latents_at(self, x: Array, noise: bool = True) -> list[Gaussian]:
        others = [self.process_at(k, x) for k in range(1, len(self.conditioned.processes))]
        most = self.conditioned.processes[0].factor.solver.most_stacked_rows
        if 0 < len(x) <= most and not np.isnan(x).any():
            means, variances = self._stack(x)
            variance = self.ensemble.mean_square_error(means, variances) if self.ensemble else variances[0]
            return [Gaussian.lazy(means[0], KnownVariances(variance, partial(self._covariance_at, x))), *others]
        return [self._first_at(x), *others]

    def _first_at(self, x: Array) -> Gaussian:
        return self.at(x, eager=True) if self.ensemble else self.process_at(0, x)

    def _covariance_at(self, x: Array) -> Covariance:
        return self._first_at(x).lazy_covariance

    @cached_property
    def _stack(self) -> LatentStack:
        """The first process, then any members. Samplers and optimisers ask for a row at a time."""
        return LatentStack([self.conditioned.processes[0], *(self.ensemble.members if self.ensemble else ())])

    @cached_property
    def cavities(self) -> list[Gaussian]:
        """Each latent process at each row, given the other rows alone. It costs an inverse, so it is kept."""
        found = [process.refined().cavity() for process in self.conditioned.processes]
        if self.data.blanks is None:
            return found
        return [
            Mixture.of(process.at, self.inputs, self.data.marked, self._scale_of(k)).added_to(found[k])
            for k, process in enumerate(self.conditioned.processes)
        ]

    @property
    def _functions(self) -> tuple[Latent, ...]:
        """The processes, without that of any varying noise."""
        return self.conditioned.processes if self.classes else self.conditioned.processes[:1]

    def weighed(self, data: Data, start: int = 0) -> Data:
        """`data`, with the variances that this model finds in its blanks, from the row `start` on."""
        if data.blanks is None:
            return data
        x = data.marked[start:]
        found = np.column_stack([mean_square_gaps(one.at, data.inputs, x) for one in self._functions])
        earlier = np.broadcast_to(data.blanks.variances[:start], (start, found.shape[1]))
        return replace(data, blanks=Blanks(data.blanks.cells, np.vstack([earlier, found]), str(self.spec.scale)))

    def left_out(self) -> Distribution:
        if len(self.data) < self.conditioned.processes[0].design.columns.shape[1]:
            raise OgiveError("leave-one-out needs more rows than the mean has weights; add rows or fix the mean")
        rows = self.spec.on_its_scale(self.data).observed
        found = self.spec.likelihood.predictive(self.cavities, rows, True)
        return self._in_own_units(found, self.cavities[0], self.data.x, self.data)

    @cached_property
    def taken_apart(self) -> "FittedModel":
        if not has_tangled_terms(self.conditioned.processes[0]):
            return self
        process = separated(self.process)
        conditioned = replace(self.conditioned, processes=(process, *self.conditioned.processes[1:]))
        spec, ensemble = self.spec.replaced(kernel=process.factor.kernel), self.ensemble
        if ensemble:
            members = [separated(member) for member in ensemble.members]
            ensemble = Ensemble(self.spec, self.data, conditioned, ensemble.spread, members)
        return FittedModel(spec, self.data, conditioned, ensemble, self.error_shape)

    def extended_to(self, data: Data) -> "FittedModel":
        """At the same parameters, for data that starts with this model's rows."""
        spec = self.spec.suited_to(data)
        data = open_rows(spec.closed, data)
        if len(data) == len(self.data):
            return replace(self, data=data)
        spec.require_valid(data)
        data = self.weighed(data, len(self.data))
        processes, modes = self.conditioned.processes, self.conditioned.modes
        if modes is not None:
            modes = np.hstack([modes, [one.at(data.x[len(self.data) :]).mean for one in processes[-len(modes) :]]])
        post = condition(spec, data, self.solver, modes=modes, earlier=processes[0].factor)
        return replace(post, error_shape=self.error_shape).with_spread(self.spread)

    def class_code(self, label: Any) -> int:
        if not self.classes:
            raise OgiveError(
                f"got the class {label!r}, but {self.data.target} holds numbers, not classes; leave it out"
            )
        if self.spec.likelihood.ordered:
            raise OgiveError(
                f"got the class {label!r}, but ordered classes share one process, whose answers are about the "
                "expected class; leave it out, and for one class's chance see the predicted probabilities"
            )
        return int(codes_of([label], self.classes, "label")[0])

    def log_odds(self, x: Array, label: Any) -> Gaussian:
        """Of one class against the rest."""
        code = self.class_code(label)
        if self.has_a_process_per_class:
            return self.process_at(code, x)
        return self.at(x) if code else -self.at(x)

    def for_class(self, label: Any) -> "FittedModel":
        """The model of one class against the rest."""
        code = self.class_code(label)
        target = f"{self.data.target} = {self.classes[code]}"
        data = replace(self.data, y=1.0 * (self.data.y == code), classes=(False, True), target=target)
        if data.blanks is not None:
            own = np.reshape(data.blank_variances(code), (-1, 1))
            data = replace(data, blanks=replace(data.blanks, variances=own))
        whole, spec = self.conditioned, self.spec.replaced(likelihood=Bernoulli())
        index, sign = (code, 1) if self.has_a_process_per_class else (0, 2 * code - 1)
        modes = sign * np.asarray(whole.modes)[[index]]
        sites = None if whole.sites is None else whole.sites[[index]] * [[sign], [1]]
        found = infer(spec, data, self.solver, modes=modes, settled=True, sites=sites, version_1=whole.version_1)
        return FittedModel(spec, data, found)


def condition(
    spec: Spec,
    data: Data,
    solver: str | None = None,
    *,
    modes: Array | None = None,
    settled: bool = False,
    earlier: Factor | None = None,
) -> FittedModel:
    """`infer`, together with what it was given."""
    return FittedModel(spec, data, infer(spec, data, solver, modes=modes, settled=settled, earlier=earlier))
