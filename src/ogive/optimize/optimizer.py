"""Ask for a setting, try it, and tell how it went."""

import math
import numbers
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, overload

import numpy as np

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError, alternatives
from ogive.gaussian.inputs import count, generator
from ogive.optimize import storage
from ogive.optimize.constraints import Constraint, Measured
from ogive.optimize.description import constraint_entry, constraint_from
from ogive.optimize.history import History, Trial
from ogive.optimize.parameters import finite_number
from ogive.optimize.result import Result
from ogive.optimize.search import SpaceExhausted, spread_out, whole
from ogive.optimize.space import Params, Space, as_space, keys
from ogive.optimize.strategy import ACQUISITIONS, Surrogates, first_trials, next_setting
from ogive.optimize.surrogate import Memory
from ogive.threads import entry_point

FORMAT = "ogive search 1"
MOST_AT_ONCE = 1000


class Optimizer:
    """Chooses each next setting from the trials so far. Threads may share one.

    `space` is a dict of `Real`, `Integer` and `Choice` parameters, or a `Pool`. `constraints` lists `Constraint`,
    `Mixture` and `Measured` limits. `noisy` says whether a repeated trial would differ; left out, replicates
    settle it. `acquisition` is "ei", "pi", "ucb" or "thompson". `initial` trials are spread out at first.
    """

    def __init__(
        self,
        space: Any,
        *,
        maximize: bool = False,
        constraints: Iterable[Constraint | Measured] = (),
        noisy: bool | None = None,
        acquisition: str = "ei",
        initial: int | None = None,
        rng: Seed = None,
    ) -> None:
        listed = list(constraints) if isinstance(constraints, Iterable) else [constraints]
        for constraint in listed:
            if not isinstance(constraint, Constraint | Measured):
                raise OgiveError(
                    f"a constraint must be an og.Constraint, og.Mixture or og.Measured, got {constraint!r}"
                )
        if acquisition not in ACQUISITIONS:
            raise OgiveError(f"there is no acquisition {acquisition!r}; {alternatives(acquisition, ACQUISITIONS)}")
        if maximize not in (True, False) or noisy not in (True, False, None):
            raise OgiveError(f"maximize and noisy must be True or False, got {maximize!r} and {noisy!r}")
        self.space = as_space(space, [one for one in listed if isinstance(one, Constraint)])
        self.limits = tuple(one for one in listed if isinstance(one, Measured))
        self.maximize, self.acquisition = bool(maximize), acquisition
        self.noisy = None if noisy is None else bool(noisy)
        self.initial = first_trials(self.space) if initial is None else count(initial, "initial")
        self._rng = np.random.default_rng(generator(rng).integers(2**63))
        self._trials: list[Trial] = []
        self._rows: list[Array] = []
        self._tried: set[bytes] = set()
        self._pending: list[tuple[Params, Array]] = []
        self._memories: dict[str, Memory] = {}  # what fits of the present trials start from
        self._next_memories = self._memories  # only `ask` moves these on: a look must not change the search
        self._surrogates: Surrogates | None = None
        self._lock = threading.RLock()

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(self._trials)

    @property
    def pending(self) -> list[Params]:
        """The settings that were asked for and have no result yet."""
        return [dict(params) for params, _ in self._pending]

    @overload
    def ask(self, n: None = None, *, fixed: Mapping[str, Any] | None = None) -> Params: ...

    @overload
    def ask(self, n: int, *, fixed: Mapping[str, Any] | None = None) -> list[Params]: ...

    @entry_point
    def ask(self, n: int | None = None, *, fixed: Mapping[str, Any] | None = None) -> Params | list[Params]:
        """The next setting, or a list of `n` to try side by side. `fixed` holds some parameters at given values.

        A list is shorter if the space runs out, and `SpaceExhausted` is raised once nothing is left.
        """
        if n is not None and count(n, "n") > MOST_AT_ONCE:
            raise OgiveError(f"cannot suggest {n:,} settings at once; ask for at most {MOST_AT_ONCE:,}")
        box = whole(self.space)
        fixed = self.space.implied({} if fixed is None else fixed)
        for name, value in fixed.items():
            parameter, column = self.space.parameters[name], self.space.names.index(name)
            box[:, column] = code = parameter.encode(value, name)
            if abs(parameter.encode(parameter.decode(code), name) - code) > 1e-10:
                raise OgiveError(
                    f"{name} cannot be fixed at {value!r}; the nearest value is {parameter.decode(code)!r}"
                )
        found: list[Params] = []
        with self._lock:
            try:
                while len(found) < (1 if n is None else n):
                    found.append(self.space.decode(self._next(box)) | dict(fixed))
                    self.add_pending(found[-1])
            except SpaceExhausted:
                if not found:
                    raise
        return found[0] if n is None else found

    def _next(self, box: Array) -> Array:
        history = self._surrogates.history if self._surrogates else self._history()
        pending = np.array([row for _, row in self._pending]).reshape(-1, self.space.width)
        noisy = history.noisy if self.noisy is None else self.noisy
        taken = self._tried.union(keys(pending))
        try:
            if len(history) + len(pending) < self.initial or not _informative(history, self.initial):
                return spread_out(self.space, self._rng, np.vstack([history.x, pending]), taken, box)
        except SpaceExhausted:
            if not noisy:
                raise
            if not _informative(history, self.initial):
                return spread_out(self.space, self._rng, np.vstack([history.x, pending]), set(), box)
        surrogates = self._fitted(history)
        self._next_memories = surrogates.memories
        taken = set() if noisy else taken
        return next_setting(surrogates, self.space, self._rng, pending, taken, box, self.acquisition, noisy)

    def _history(self) -> History:
        trials, sign = self._trials, -1.0 if self.maximize else 1.0
        measured = [[trial.measured.get(limit.name, math.nan) for trial in trials] for limit in self.limits]
        return History(
            np.array(self._rows).reshape(-1, self.space.width),
            sign * np.clip([trial.value for trial in trials], -1e200, 1e200),
            np.array([trial.sd for trial in trials]),
            np.array(measured).reshape(len(self.limits), len(trials)).T,
            self.limits,
        )

    def _fitted(self, history: History) -> Surrogates:
        if self._surrogates is None:
            self._surrogates = Surrogates.of(history, self.space, self._memories)
        return self._surrogates

    def tell(
        self,
        params: Mapping[str, Any],
        value: float | Exception | None,
        *,
        sd: float | None = None,
        measured: Mapping[str, float] | None = None,
    ) -> None:
        """Records a trial, asked for or not. None, NaN, an infinity or an exception says that it failed.

        `sd` is the value's known standard error, and `measured` holds the quantities that `Measured` limits name.
        """
        row, error = self.space.encode(params), repr(value) if isinstance(value, Exception) else None
        number = _reading(None if error else value, "the value")
        number = number if math.isfinite(number) else math.nan
        if sd is not None and not math.isnan(number) and finite_number(sd, "sd") < 0:
            raise OgiveError(f"sd must be zero or more, got {sd!r}")
        measured = {} if measured is None else measured
        if not isinstance(measured, Mapping):
            raise OgiveError(f'measured must be a dict such as {{"cost": 3.2}}, got {measured!r}')
        for limit in self.limits:
            if limit.name not in measured and not math.isnan(number):
                raise OgiveError(
                    f"the trial lacks {limit.name!r}; pass measured={{{limit.name!r}: ...}}, NaN if unknown"
                )
        readings = {name: _reading(reading, name) for name, reading in measured.items()}
        sd = 0.0 if sd is None or math.isnan(number) else float(sd)
        with self._lock:
            self._release(row, 0.01)
            self._trials.append(
                Trial({name: params[name] for name in self.space.names}, number, sd, readings, error)
            )
            self._rows.append(row)
            self._tried.update(keys(row[None]))
            self._surrogates, self._memories = None, self._next_memories

    def add_pending(self, params: Mapping[str, Any]) -> None:
        """Notes a trial that is under way, so that suggestions keep clear of it. `ask` does this for its own."""
        with self._lock:
            self._pending.append((dict(params), self.space.encode(params)))

    def cancel(self, params: Mapping[str, Any]) -> None:
        """Drops a pending setting that will not be tried."""
        with self._lock:
            if not self._release(self.space.encode(params), 1e-9):
                raise OgiveError(f"{dict(params)} is not pending; the pending settings are in `.pending`")

    def _release(self, row: Array, tolerance: float) -> bool:
        """Ends the wait for the nearest pending setting. One that was rounded before it was run still counts."""
        tolerances = self.space.tolerances(tolerance)
        gaps = [(np.abs(row - waiting) / tolerances).max() for _, waiting in self._pending]
        if found := min(gaps, default=math.inf) <= 1:
            del self._pending[int(np.argmin(gaps))]
        return found

    @entry_point
    def result(self, *, noisy_if_unknown: bool = False) -> Result:
        """The best setting so far, how sure that is, and the model behind it."""
        with self._lock:
            history = self._history()
            if not history.usable.any():
                errors = [trial.error for trial in self._trials if trial.error]
                why = f"; the first error was {errors[0]}" if errors else "; go on until one does"
                raise OgiveError(f"there is no result: none of the {len(history):,} trials has given a value{why}")
            noisy = history.noisy if self.noisy is None else self.noisy
            noisy = True if noisy is None and noisy_if_unknown else noisy
            return Result(self.space, self.trials, self._fitted(history), self.maximize, noisy)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole state as JSON, whole or not at all. `Optimizer.load` goes on exactly as this would."""
        constraints: list[Constraint | Measured] = [*self.space.constraints, *self.limits]
        with self._lock:
            contents = {
                "format": FORMAT,
                "constraints": [constraint_entry(one) for one in constraints],
                "options": {name: getattr(self, name) for name in ("maximize", "noisy", "acquisition", "initial")},
                "trials": [storage.trial_entry(trial, self.space) for trial in self._trials],
                "pending": [storage.to_file(params, self.space) for params in self.pending],
                "rng": self._rng.bit_generator.state,
                "memories": [
                    {name: asdict(memory) for name, memory in memories.items()}
                    for memories in (self._memories, self._next_memories)
                ],
            }
            storage.write(contents, self.space, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Optimizer":
        return storage.read(path, FORMAT, Optimizer._restored)

    @classmethod
    def _restored(cls, contents: dict[str, Any], space: Space) -> "Optimizer":
        search = cls(space, constraints=map(constraint_from, contents["constraints"]), **contents["options"])
        for trial in contents["trials"]:
            params = storage.from_file(trial["params"], space)
            search.tell(params, trial["value"], sd=trial["sd"], measured=storage.measured_from(trial["measured"]))
            search._trials[-1] = replace(search._trials[-1], error=trial["error"])
        for stored in contents["pending"]:
            search.add_pending(storage.from_file(stored, space))
        search._rng.bit_generator.state = contents["rng"]
        search._memories, search._next_memories = (
            {name: storage.memory_from(name, entry, space) for name, entry in memories.items()}
            for memories in contents["memories"]
        )
        return search

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def __repr__(self) -> str:
        return f"Optimizer({', '.join(self.space.names)}; {len(self._trials)} trials, {len(self._pending)} pending)"


def _informative(history: History, initial: int) -> bool:
    """Whether enough values are in, and differ, for a model to say anything."""
    values = history.y[history.usable]
    varied = len(values) > 0 and (values.min() < values.max() or len(values) < len(history) or bool(history.limits))
    return varied and 2 * len(history) >= initial


def _reading(value: Any, what: str) -> float:
    """A number, or NaN if there is none."""
    if (hasattr(value, "item") and np.size(value) == 1) or (hasattr(value, "numel") and value.numel() == 1):
        value = value.item()
    if (value is not None and not isinstance(value, numbers.Number)) or isinstance(value, complex):
        raise OgiveError(f"{what} must be one number, or NaN if the trial failed, got {value!r}")
    number: Any = math.nan if value is None or value != value else value
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)
