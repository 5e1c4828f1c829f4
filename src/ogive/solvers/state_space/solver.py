"""The state-space solver: exact conditioning along one column in O(n) time and memory."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Covariance
from ogive.gaussian.jitter import JITTERS, LEARNING_JITTER, NOT_POSITIVE
from ogive.kernels.base import Kernel
from ogive.kernels.markov import OMITTED_VARIANCE
from ogive.kernels.pairs import Aligned
from ogive.parallel import spans
from ogive.solvers.base import Factor, Predictor, Score, Solver, Weigh
from ogive.solvers.state_space import terms
from ogive.solvers.state_space.joint import JointCovariance
from ogive.solvers.state_space.prediction import StateSpacePredictor
from ogive.solvers.state_space.score import score
from ogive.solvers.state_space.system import StepTable, System
from ogive.solvers.state_space.track import Stretch, Track
from ogive.solvers.target import Target

SMALLEST_WARM_UP = 1500
WARM_UP_RATIO = 8
MOST_KEPT_GAINS = 2_000_000  # numbers

Result = TypeVar("Result")


class StateSpace(Solver):
    name = "state_space"
    has_linear_joint = True
    takes_any_kernel = False

    def __init__(self, x: Array, column: int = 0) -> None:
        super().__init__(x)
        self.column, times = column, x[:, column]
        self.order = None if (times[:-1] <= times[1:]).all() else np.argsort(times)
        self.sorted = self.in_order(x)

    def on(self, x: Array) -> Self:
        return type(self)(x, self.column)

    def adapted(self, kernel: Kernel, noise: Array) -> Self:
        """Sorted along the kernel's time."""
        column = next(iter(terms.time_columns(kernel)), self.column)
        return self if column == self.column else type(self)(self.x, column)

    def in_order(self, rows: Array, span: slice = slice(None)) -> Array:
        """From the caller's order to a span of the sorted times."""
        return rows[span] if self.order is None else rows.take(self.order[span], axis=0)

    def rows_of(self, span: slice) -> Array | slice:
        return span if self.order is None else self.order[span]

    @classmethod
    def objection(cls, kernel: Kernel, x: Array) -> str | None:
        return terms.objection(kernel, x)

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        return StateSpaceFactor(self.adapted(kernel, noise), kernel, noise, learning)

    def warm_ups(self) -> list[Array]:
        """Runs of consecutive times, scattered over the whole span: they show the short scales and the long."""
        subsets, count, rng = [], len(self.x), np.random.default_rng(0)
        size = count // WARM_UP_RATIO
        while size >= SMALLEST_WARM_UP:
            runs = math.isqrt(size) // 2
            length, room = size // runs, count // runs
            starts = room * np.arange(runs) + rng.integers(room - length, size=runs)
            steps = (starts[:, None] + np.arange(length)).ravel()
            subsets.append(steps if self.order is None else self.order[steps])
            size //= WARM_UP_RATIO
        return subsets[::-1]


class StateSpaceFactor(Factor):
    """Each request is a pass or two over the rows. Unless they are very many, the filter's gains are kept."""

    solver: StateSpace

    def __init__(self, solver: StateSpace, kernel: Kernel, noise: Array, learning: bool = False) -> None:
        super().__init__(solver, kernel, noise)
        self.learning = learning
        self._jitter: float | None = None
        self._tables: dict[int, StepTable] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: one for name, one in self.__dict__.items() if name != "_filtered"} | {"_tables": {}}

    def with_noise(self, noise: Array) -> Factor:
        factor = StateSpaceFactor(self.solver, self.kernel, noise, self.learning)
        factor.system, factor._tables = self.system, self._tables
        return factor

    @cached_property
    def system(self) -> System:
        return System(self.kernel, self.solver.sorted, self.solver.column)

    @property
    def approximation(self) -> str | None:
        bases = {leaf.form.basis for term in self.system.terms for leaf in term.leaves}
        counts = sorted(basis.count // 2 for basis in bases if not basis.is_exact)
        if not counts:
            return None
        kept = f"periodic kernels keep {' and '.join(map(str, counts))} harmonics"
        is_full = self.kernel.learned() and self.system.width > 0.9 * terms.MOST_STATES
        wall = "; the state is near its limit, which may have kept a length from getting shorter" if is_full else ""
        return f"{kept}, all but {OMITTED_VARIANCE:.0e} of their variance{wall}"

    @property
    def jitter(self) -> float:  # type: ignore[override]
        if self._jitter is None:
            self.evidence_terms(np.empty((len(self.noise), 0)))
        return self._jitter or 0.0

    def _track(self, jitter: float) -> Track:
        noise = self.solver.in_order(self.noise)
        if jitter:
            prior = self.kernel.diagonal(self.solver.sorted)
            noise = noise + jitter * prior
            noise[noise == 0] = jitter * np.mean(prior + noise)  # a row with no variance has no scale of its own
        return Track(self.system, self.solver.sorted, noise, tables=self._tables)

    def _with_least_jitter(self, attempt: Callable[[float], Result | None]) -> Result:
        least = self._jitter or (LEARNING_JITTER if self.learning and not self.noise.all() else 0.0)
        for jitter in JITTERS:
            if jitter >= least and (result := attempt(jitter)) is not None:
                self._jitter = jitter
                return result
        raise OgiveError(NOT_POSITIVE)

    @cached_property
    def _filtered(self) -> list[Stretch]:
        """The forward pass without data, or nothing if it is too large to keep."""
        if len(self.noise) * self.system.width > MOST_KEPT_GAINS:
            return []
        return self._with_least_jitter(lambda jitter: self._track(jitter).filtered())

    def _rerun(self, y: Array) -> list[Stretch]:
        means, stretches = np.zeros((y.shape[1], self.system.width)), []
        for span, stretch in zip(spans(len(y), self.system.stretch), self._filtered, strict=True):
            stretches.append(stretch.rerun(self.solver.in_order(y, span), means))
        return stretches

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        if self._filtered:
            log_dets, grams = zip(*(one.evidence_terms() for one in self._rerun(y)), strict=True)
            return sum(log_dets), np.sum(grams, axis=0)

        def attempt(jitter: float) -> tuple[float, Array] | None:
            log_det, gram = self._track(jitter).evidence_terms(partial(self.solver.in_order, y), y.shape[1])
            return None if log_det == math.inf else (log_det, gram)

        return self._with_least_jitter(attempt)

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        own = len(self.kernel.learned())
        count, rows = own + len(noise_slopes), partial(self.solver.in_order, y)

        def attempt(jitter: float) -> Score | None:
            slopes = {own + place: self.solver.in_order(slope) for place, slope in enumerate(noise_slopes)}
            if jitter:
                of_prior = self.kernel.differentiate(Aligned(self.solver.sorted, self.solver.sorted))[1]
                slopes |= {place: jitter * slope.arrays()[0] for place, slope in enumerate(of_prior)}
            return score(self._track(jitter), rows, y.shape[1], count, slopes, weigh)

        if not count:
            return Score(*self.evidence_terms(y), np.zeros(0), np.zeros((0, 0)))
        return self._with_least_jitter(attempt)

    def _smoothed(self, y: Array, variances: bool) -> Iterator[tuple[slice, Stretch]]:
        track = self._track(self.jitter)
        if self._filtered:
            return track.smoothed_from(self._rerun(y), variances)
        return track.smoothed(partial(self.solver.in_order, y), y.shape[1], variances)

    def solve(self, y: Array) -> Array:
        solved = np.empty(y.shape)
        for span, stretch in self._smoothed(y, variances=False):
            solved[self.solver.rows_of(span)] = stretch.values
        return solved

    def inverse_diagonal(self) -> Array:
        diagonal = np.empty(len(self.noise))
        for span, stretch in self._smoothed(np.empty((len(diagonal), 0)), variances=True):
            diagonal[self.solver.rows_of(span)] = stretch.variances
        return diagonal

    def predictor(self, y: Array) -> Predictor:
        return StateSpacePredictor(self._track(self.jitter), self.solver.in_order(y))

    def covariance(self, x: Array, target: Target) -> Covariance:
        return JointCovariance(self._track(self.jitter), self.kernel, x, target)
