"""The Gaussian process that stands in for an expensive function, refitted a little after every trial."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.climbing import Peak, climb
from ogive.inference.exact import condition
from ogive.inference.method import objective
from ogive.inference.objective import Evaluation
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.bowl import Bowl
from ogive.kernels.radial import RBF, Matern
from ogive.likelihoods.noise import Noise
from ogive.optimize.space import Space
from ogive.optimize.surface import Surface
from ogive.optimize.warp import Warp
from ogive.solvers.dense import Dense

MOST_LEARNED = 200  # rows that the parameters are learned from
MOST_CONDITIONED = 1200
TOLERANCE = 0.6  # in log evidence; the next round goes on from there
GROWTH = 1.12  # of the trials, from one round of learning to the next
USUAL_NOISE = 0.15  # as a share of the values' spread, where there is noise at all
FORMS = ("matern plain", "matern log", "matern sharp", "rbf plain", "rbf root")
KERNELS: dict[str, Callable[[], Kernel]] = {"matern": Matern, "rbf": RBF, "rough": partial(Matern, 0.5)}


@dataclass(frozen=True)
class Surrogate:
    """A fitted model of warped values."""

    spec: Spec
    data: Data
    warp: Warp
    surface: Surface

    @property
    def lengths(self) -> Array:
        return np.atleast_1d(self.spec.kernel.terms[0].length)  # type: ignore[attr-defined]

    @property
    def noise(self) -> float:
        return self.spec.noise.sd

    @property
    def log_evidence(self) -> float:
        """Of the values before they were warped."""
        return self.surface.process.log_evidence + np.log(self.warp.slope(self.warp.inverse(self.data.y))).sum()

    def with_likely_noise(self) -> "Surrogate":
        """For readings that are known to be noisy: the noise variance at its posterior mean.

        A few trials can be fitted exactly, so the most probable noise is often none, and intervals far too narrow.
        """
        sds = np.geomspace(min(self.noise, 0.01), max(self.noise, 1.0), 16)
        models = [self.spec.replaced(likelihood=Noise(sd)) for sd in sds]
        log_weights = np.array([condition(spec, self.data, Dense).log_evidence for spec in models])
        log_weights -= 0.5 * (np.log(sds / USUAL_NOISE) / 1.5) ** 2
        sd = math.sqrt(np.average(sds**2, weights=np.exp(log_weights - log_weights.max())))
        spec = self.spec.replaced(likelihood=Noise(sd))
        return replace(self, spec=spec, surface=Surface(condition(spec, self.data, Dense)))

    def believing(self, x: Array, least: Array | float = -np.inf) -> "Surrogate":
        """As if the function at these rows had proved to be as predicted, but no lower than `least`."""
        if not len(x):
            return self
        x, least = x[-MOST_CONDITIONED:], np.broadcast_to(least, len(x))[-MOST_CONDITIONED:]
        y = np.concatenate([self.data.y, np.maximum(self.surface.mean(x), least)])
        y_sd = None if self.data.error_bars is None else np.concatenate([self.data.error_bars, np.zeros(len(x))])
        data = replace(self.data, x=np.vstack([self.data.x, x]), y=y).with_error_bars(y_sd)
        process = condition(self.spec, data, Dense, self.surface.process.factor)
        return replace(self, data=data, surface=Surface(process))


@dataclass(frozen=True)
class Memory:
    """What one fit hands to the next."""

    parameters: dict[str, list[float]] = field(default_factory=dict)  # of each form, as they were last learned
    leader: str = ""
    rounds: int = 0  # of learning
    rows: int = 0  # at the last of them


class Modeller:
    """Fits one quantity again and again. A form is a kernel and a warp; the forms compete by their evidence."""

    def __init__(self, space: Space, forms: Sequence[str] = FORMS) -> None:
        self.space, self.forms, self.has_bowl = space, forms, not space.is_choice.all()

    @cached_property
    def priors(self) -> "SurrogatePrior":
        return SurrogatePrior(self.space.width, self.has_bowl)

    def _model(self, kernel: Kernel) -> Spec:
        kernel = kernel + Bowl() if self.has_bowl else kernel
        return Spec(kernel.bind(self.space.inputs.columns, np.zeros((1, self.space.width))), solver="dense")

    def fit(
        self, x: Array, y: Array, y_sd: Array | None = None, memory: Memory | None = None
    ) -> tuple[Surrogate, Memory]:
        """The model, and the memory that the next fit should start from. Lower values of y matter most."""
        data, memory = Data(self.space.inputs, x, y).with_error_bars(y_sd), memory or Memory()
        if len(y) >= GROWTH * memory.rows:
            memory = self._relearned(data, memory)
        spec, warp, warped = self._in_form(memory.leader, data, MOST_CONDITIONED)
        spec = spec.with_unconstrained(memory.parameters[memory.leader])
        return Surrogate(spec, warped, warp, Surface(condition(spec, warped, Dense))), memory

    def _in_form(self, form: str, data: Data, most: int) -> tuple[Spec, Warp, Data]:
        kernel, shape = form.split()
        warp, data = Warp(shape, data.y), data.take(_chosen_rows(data.y, most))
        y_sd = None if data.error_bars is None else data.error_bars * warp.slope(data.y)
        return self._model(KERNELS[kernel]()), warp, replace(data, y=warp(data.y)).with_error_bars(y_sd)

    def _relearned(self, data: Data, memory: Memory) -> Memory:
        """The leader meets one rival, or all of them if the trials have doubled."""
        forms = list(self.forms)
        if len(data) < 2 * memory.rows:
            rivals = [form for form in forms if form != memory.leader]
            forms = [memory.leader, *([rivals[memory.rounds % len(rivals)]] if rivals else [])]
        parameters, evidence, y = dict(memory.parameters), {}, data.y[_chosen_rows(data.y, MOST_LEARNED)]
        for form in forms:
            spec, warp, warped = self._in_form(form, data, MOST_LEARNED)
            peak = self._learned(spec, warped, np.array(parameters.get(form, self.priors.start)))
            parameters[form], evidence[form] = peak.point.tolist(), peak.value + np.log(warp.slope(y)).sum()
        return Memory(parameters, max(forms, key=evidence.__getitem__), memory.rounds + 1, len(data))

    def _learned(self, spec: Spec, data: Data, start: Array) -> Peak:
        evidence = objective(spec, data)
        return climb(lambda point: evidence.evaluate(spec.with_unconstrained(point)), self.priors, start, TOLERANCE)


class SurrogatePrior:
    """On the logs of the amplitude, the lengths, the bowl's sd and the noise.

    The lengths' common level grows with √d (Hvarfner, Hellsten and Nardi 2024). Their departures from it share
    a multivariate Student-t prior: they stay alike until the trials show that some parameters matter more.
    """

    FREEDOM, DEPARTURE = 3.0, 0.5  # the Student-t's degrees of freedom and scale

    def __init__(self, width: int, has_bowl: bool) -> None:
        self.width, self.lengths = width, slice(1, 1 + width)
        rows = [  # centre, sd, lower and upper bound
            (0.0, 1.5, -7.0, 6.0),
            *[(math.log(0.3 * math.sqrt(width)), math.inf, -6.0, 6.0)] * width,
            *([(math.log(3 / math.sqrt(width)), 2.0, -6.0, 6.0)] if has_bowl else []),
            (-4.0, 2.5, -11.0, 1.0),
        ]
        self.centre, widths, *bounds = np.array(rows).T
        self.bounds, self.start = np.array(bounds), np.r_[self.centre[:-1], -2.5]
        self.strides = np.ones(len(rows))
        self.precision, self.departure = np.diag(widths**-2), np.zeros((len(rows),) * 2)
        self.precision[self.lengths, self.lengths] = width**-2.0  # their mean has an sd of 1
        self.departure[self.lengths, self.lengths] = np.eye(width) - 1 / width

    def evaluate(self, unconstrained: Array) -> Evaluation:
        departures, pull = self.departure @ unconstrained, self.precision @ (unconstrained - self.centre)
        power, size = self.FREEDOM + self.width - 1, self.FREEDOM * self.DEPARTURE**2 + departures @ departures
        value = -0.5 * (pull @ (unconstrained - self.centre) + power * math.log(size))
        return Evaluation(value, -pull - power / size * departures, self.precision + power / size * self.departure)


def _chosen_rows(y: Array, most: int) -> Array:
    """Up to `most` rows: half are the best ones, and the others are spread evenly over the remaining ranks."""
    if len(y) <= most:
        return np.arange(len(y))
    order, half = np.argsort(y, kind="stable"), most // 2
    return np.sort(np.concatenate([order[:half], order[np.linspace(half, len(y) - 1, most - half).astype(int)]]))
