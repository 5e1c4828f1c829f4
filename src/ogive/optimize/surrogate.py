"""The Gaussian process that stands in for an expensive function, refitted a little after every trial."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.elementary import Elementary
from ogive.kernels.pairs import Grid, Pairs
from ogive.kernels.radial import RBF, Matern
from ogive.model.data import Data
from ogive.model.exact import condition
from ogive.model.gp import GP
from ogive.model.newton import Evaluation, maximise
from ogive.model.surface import Surface
from ogive.optimize.space import Space
from ogive.optimize.warp import Warp
from ogive.solvers.dense import Dense

MOST_LEARNED = 200  # rows that the parameters are learned from
MOST_CONDITIONED = 1200
TOLERANCE = 0.2  # in log evidence
FORMS = ["matern plain", "matern log", "matern sharp", "rbf plain", "rbf root"]
KERNELS = {"matern": Matern, "rbf": RBF}
T = dict(  # noqa: C408
    bowl=True, length=0.3, shared=1.0, dev=0.5, nu=3.0, every=2, noise=-4.0, noise_sd=2.5, amp=1.5, bowl_sd=2.0
)


class Bowl(Elementary):
    """sd × β ‖x − c‖² on the unit cube, with β standard normal and c anywhere near the middle.

    A few trials settle its d + 1 weights, and they keep a search away from faces and corners that it has no
    reason to visit. Where the values show no such shape, its sd is learned to be small.
    """

    TILT = 0.36  # the variance of 2c

    @property
    def smoothness(self) -> float:
        return math.inf

    def unit(self, pairs: Pairs) -> Array:
        a, b = pairs.a - 0.5, pairs.b - 0.5
        depth_a, depth_b = self._depth(a), self._depth(b)
        if isinstance(pairs, Grid):
            return self.TILT * a @ b.T + depth_a[:, None] * depth_b
        return self.TILT * (a * b).sum(axis=1) + depth_a * depth_b

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        a, b = pairs.a - 0.5, pairs.b - 0.5
        if isinstance(pairs, Grid):
            return self.TILT * b.T[:, None, :] + 2 * a.T[:, :, None] * self._depth(b)
        return self.TILT * b.T + 2 * a.T * self._depth(b)

    @staticmethod
    def _depth(centred: Array) -> Array:
        return np.einsum("ij,ij->i", centred, centred) - centred.shape[1] / 12


@dataclass(frozen=True)
class Surrogate:
    """A fitted model of warped values."""

    gp: GP
    data: Data
    warp: Warp
    surface: Surface

    @property
    def lengths(self) -> Array:
        return np.atleast_1d(self.gp.kernel.terms[0].length)  # type: ignore[attr-defined]

    @property
    def noise(self) -> float:
        return self.gp.noise.sd

    @cached_property
    def fitted(self) -> Array:
        return self.surface.mean(self.data.x)

    def believing(self, x: Array, least: Array | float = -np.inf) -> "Surrogate":
        """As if the function at these rows had proved to be as predicted, but no lower than `least`."""
        if not len(x):
            return self
        x, least = x[-MOST_CONDITIONED:], np.broadcast_to(least, len(x))[-MOST_CONDITIONED:]
        y = np.concatenate([self.data.y, np.maximum(self.surface.mean(x), least)])
        y_sd = None if self.data.y_sd is None else np.concatenate([self.data.y_sd, np.zeros(len(x))])
        data = replace(self.data, x=np.vstack([self.data.x, x]), y=y, y_sd=y_sd)
        process = condition(self.gp, data, Dense, self.surface.process.factor)
        return replace(self, data=data, surface=Surface(process))


@dataclass
class Memory:
    """What one fit hands to the next: for each form its parameters, and which form was best."""

    starts: dict[str, list[float]] = field(default_factory=dict)
    leader: str = ""
    fits: int = 0


class Modeller:
    """Fits one quantity again and again. A form is a kernel and a warp; the forms compete by their evidence."""

    def __init__(self, space: Space, forms: list[str] | None = None, memory: Memory | None = None) -> None:
        self.space, self.forms, self.memory = space, forms or FORMS, memory or Memory()
        self.has_bowl = T["bowl"] and not space.is_choice.all()
        self.priors = Priors(space.width, self.has_bowl)
        self._models = {name: self._model(kind()) for name, kind in KERNELS.items()}

    def _model(self, kernel: Kernel) -> GP:
        kernel = kernel + Bowl() if self.has_bowl else kernel
        return GP(kernel.bind(self.space.inputs.columns, np.zeros((1, self.space.width))), solver="dense")

    def fit(self, x: Array, y: Array, y_sd: Array | None = None) -> tuple[Surrogate, Memory]:
        """The model, and the memory that a next fit should start from. Lower values of y matter most."""
        memory, learned = self.memory, _chosen_rows(x, y, MOST_LEARNED)
        forms = self.forms
        if memory.leader:  # the leader is refitted every time, and now and then meets one rival
            rivals, turn = [form for form in forms if form != memory.leader], memory.fits // T["every"]
            forms = [
                memory.leader,
                *([rivals[turn % len(rivals)]] if rivals and memory.fits % T["every"] == 0 else []),
            ]
        starts, best = dict(memory.starts), None
        for form in forms:
            kernel, shape = form.split()
            warp = Warp(shape, y)
            data = Data(self.space.inputs, x, warp(y), None if y_sd is None else y_sd * warp.slope(y))
            start = np.array(starts.get(form, self.priors.start))
            value, free = self._learned(self._models[kernel], data.take(learned), start)
            starts[form], value = free.tolist(), value + np.log(warp.slope(y[learned])).sum()
            if best is None or value > best[0]:
                best = value, form, self._models[kernel].with_free(free), data, warp
        assert best is not None
        _, leader, gp, data, warp = best
        data = data.take(_chosen_rows(x, y, MOST_CONDITIONED))
        return Surrogate(gp, data, warp, Surface(condition(gp, data, Dense))), Memory(
            starts, leader, memory.fits + 1
        )

    def _learned(self, gp: GP, data: Data, start: Array) -> tuple[float, Array]:
        objective = gp.objective(data)

        def evaluate(free: Array) -> Evaluation:
            found, prior = objective.evaluate(gp.with_free(free)), self.priors(free)
            assert found.information is not None
            return Evaluation(
                found.value + prior.value, found.gradient + prior.gradient, found.information + prior.information
            )

        summit = maximise(evaluate, start, self.priors.bounds, np.ones(len(start)), TOLERANCE)
        return summit.value, summit.point


class Priors:
    """On the logs of the amplitude, the lengths, the bowl's sd and the noise.

    The lengths' common level grows with √d (Hvarfner, Hellsten and Nardi 2024). Their departures from it share
    a multivariate Student-t prior: they stay alike until the trials show that some parameters matter more.
    """

    def __init__(self, width: int, has_bowl: bool) -> None:
        self.width, self.lengths = width, slice(1, 1 + width)
        rows = [  # centre, sd, lower and upper bound
            (0.0, T["amp"], -7.0, 6.0),
            *[(math.log(T["length"] * math.sqrt(width)), math.inf, -6.0, 6.0)] * width,
            *[(math.log(3 / math.sqrt(width)), T["bowl_sd"], -6.0, 6.0)] * has_bowl,
            (T["noise"], T["noise_sd"], -11.0, 1.0),
        ]
        self.centre, widths, *bounds = np.array(rows).T
        self.bounds, self.start = np.array(bounds), np.r_[self.centre[:-1], -2.5]
        self.precision, self.departure = np.diag(widths**-2), np.zeros((len(rows),) * 2)
        self.precision[self.lengths, self.lengths] = (width * T["shared"]) ** -2
        self.departure[self.lengths, self.lengths] = np.eye(width) - 1 / width

    def __call__(self, free: Array) -> Evaluation:
        departures, pull = self.departure @ free, self.precision @ (free - self.centre)
        power, size = T["nu"] + self.width - 1, T["nu"] * T["dev"] ** 2 + departures @ departures
        value = -0.5 * (pull @ (free - self.centre) + power * math.log(size))
        return Evaluation(value, -pull - power / size * departures, self.precision + power / size * self.departure)


def _chosen_rows(x: Array, y: Array, most: int) -> Array:
    """Up to `most` rows: half are the best ones, and the others are spread evenly over the remaining ranks."""
    if len(y) <= most:
        return np.arange(len(y))
    order, half = np.argsort(y, kind="stable"), most // 2
    return np.sort(np.concatenate([order[:half], order[np.linspace(half, len(y) - 1, most - half).astype(int)]]))
