"""Ask for a setting, try it, and tell how it went."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, overload

import numpy as np

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError, alternatives
from ogive.gaussian.inputs import count, generator
from ogive.optimize import storage
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Measured, Restriction, sorted_out
from ogive.optimize.description import goal_entry, goal_from
from ogive.optimize.history import History, Trial
from ogive.optimize.models import Surrogates
from ogive.optimize.objectives import Goal, objectives_from
from ogive.optimize.pool import SpaceLike, as_space
from ogive.optimize.readings import early_values, trial_from
from ogive.optimize.result import Result
from ogive.optimize.search import SpaceExhausted, spread_out
from ogive.optimize.space import Params, Space, keys, whole
from ogive.optimize.strategy import ACQUISITIONS, Strategy, first_trials
from ogive.optimize.surrogate import Memory
from ogive.threads import entry_point

KIND = "ogive search"
MOST_AT_ONCE = 1000


class _Pending(NamedTuple):
    params: Params
    row: Array
    known: dict[str, float]


class Optimizer:
    """Bayesian optimisation by ask and tell: it chooses each next setting from the trials so far.

    Threads may share one.

    Parameters
    ----------
    space : dict or Pool
        `Real`, `Integer` and `Choice` parameters by name, or a table of candidates.
    objectives : dict, optional
        Up to four quantities by name, each with its goal: "max", "min", a `Target`, or "learn" for a model that
        is good everywhere. Left out, there is one unnamed value.
    maximize : bool
        Whether that unnamed value is raised, not lowered.
    constraints : list
        `Constraint`, `Mixture`, `Nonzero` and `Condition` on the settings; `Measured` on what trials measure.
    noisy : bool, optional
        Whether a repeated trial would differ. Left out, replicates settle it.
    acquisition : {"ei", "pi", "ucb", "thompson"}
        The last three are for one objective that is raised or lowered.
    initial : int, optional
        How many trials are spread out before a model is trusted.
    rng : int or Generator, optional
        Seeds the choices.

    Examples
    --------
    >>> search = og.Optimizer({"dose": og.Real(0, 10)}, maximize=True, rng=0)
    >>> for _ in range(10):
    ...     params = search.ask()
    ...     search.tell(params, -((params["dose"] - 7) ** 2))
    >>> round(search.result().best_params["dose"])
    7
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        objectives: Mapping[str, Goal] | None = None,
        maximize: bool = False,
        constraints: Iterable[Restriction | Measured] = (),
        noisy: bool | None = None,
        acquisition: str = "ei",
        initial: int | None = None,
        rng: Seed = None,
    ) -> None:
        restrictions, limits = sorted_out(constraints)
        if acquisition not in ACQUISITIONS:
            raise OgiveError(f"there is no acquisition {acquisition!r}; {alternatives(acquisition, ACQUISITIONS)}")
        if maximize not in (True, False) or noisy not in (True, False, None):
            raise OgiveError(f"maximize and noisy must be True or False, got {maximize!r} and {noisy!r}")
        self.space, self.limits = as_space(space, restrictions), tuple(limits)
        self.objectives = objectives_from(objectives, maximize)
        self._names = [one.name for one in self.objectives]
        if acquisition != "ei" and not (len(self.objectives) == 1 and self.objectives[0].is_extreme):
            raise OgiveError(f"acquisition={acquisition!r} needs one objective to raise or lower; leave it out")
        self.maximize, self.acquisition = all(one.goal == "max" for one in self.objectives), acquisition
        self.noisy = None if noisy is None else bool(noisy)
        self.initial = first_trials(self.space) if initial is None else count(initial, "initial")
        self._rng = np.random.default_rng(generator(rng).integers(2**63))
        self._trials: list[Trial] = []
        self._rows: list[Array] = []
        self._tried: set[bytes] = set()
        self._pending: list[_Pending] = []
        self._memories: dict[str, Memory] = {}  # what fits of the present trials start from
        self._next_memories = self._memories  # only `ask` moves these on: a look must not change the search
        self._surrogates: Surrogates | None = None
        self._lock = threading.RLock()

    @property
    def trials(self) -> tuple[Trial, ...]:
        """The finished trials, each with its `params`, `value`, `sd` and `measured`."""
        return tuple(self._trials)

    @property
    def pending(self) -> list[Params]:
        """The settings that were asked for and have no result yet."""
        return [dict(one.params) for one in self._pending]

    @overload
    def ask(self, n: None = None, *, fixed: Mapping[str, Any] | None = None) -> Params: ...

    @overload
    def ask(self, n: int, *, fixed: Mapping[str, Any] | None = None) -> list[Params]: ...

    @entry_point
    def ask(self, n: int | None = None, *, fixed: Mapping[str, Any] | None = None) -> Params | list[Params]:
        """Suggests what to try next. It is pending until it is told, and later suggestions keep clear of it.

        Parameters
        ----------
        n : int, optional
            How many to try side by side.
        fixed : dict, optional
            Holds some parameters at given values.

        Returns
        -------
        dict or list of dict
            One setting, or with `n` a list, which is shorter if the space runs out. `SpaceExhausted` is raised once
            nothing is left.

        Examples
        --------
        >>> first, second = search.ask(2)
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
        pending = np.array([one.row for one in self._pending]).reshape(-1, self.space.width)
        noisy = self.noisy
        if noisy is None and any(one is not None for one in history.noisy):
            noisy = any(history.noisy)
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
        return Strategy(surrogates, self.space, self._rng, pending, taken, box, noisy).next_setting(
            self.acquisition
        )

    def _history(self) -> History:
        trials, names, early = self._trials, self._names, [one for one in self._pending if one.known]
        signs = np.array([one.sign for one in self.objectives])

        def table(rows: Sequence[Any], width: int) -> Array:
            return np.array(rows, float).reshape(len(rows), width)

        def signed(rows: Sequence[Any]) -> Array:
            return signs * np.clip(table(rows, len(names)), -1e200, 1e200)

        def measured(trial: Trial, name: str) -> float:
            return trial.measured.get(name, trial.values[names.index(name)] if name in names else math.nan)

        return History(
            table(self._rows, self.space.width),
            signed([trial.values for trial in trials]),
            table([trial.sds for trial in trials], len(names)),
            table([[measured(trial, limit.name) for limit in self.limits] for trial in trials], len(self.limits)),
            self.objectives,
            self.limits,
            table([one.row for one in early], self.space.width),
            signed([[one.known.get(name, math.nan) for name in names] for one in early]),
        )

    def _fitted(self, history: History) -> Surrogates:
        if self._surrogates is None:
            self._surrogates = Surrogates.of(history, self.space, self._memories)
        return self._surrogates

    def tell(
        self,
        params: Mapping[str, Any],
        value: float | Mapping[str, float | None] | Sequence[float] | Exception | None,
        *,
        sd: float | Mapping[str, float] | None = None,
        measured: Mapping[str, float] | None = None,
    ) -> None:
        """Records a trial, asked for or not.

        Parameters
        ----------
        params : dict
            The setting that was tried.
        value : float, dict or list
            With named objectives, a dict of them all, which may hold measured quantities too. None, NaN, an
            infinity or an exception says that it failed.
        sd : float or dict, optional
            The known standard error, by name if there are several.
        measured : dict, optional
            What `Measured` limits name.

        Examples
        --------
        >>> search.tell({"dose": 2.0}, -25.0)
        """
        row = self.space.encode(params)
        setting = {name: params[name] for name in self.space.names}
        trial = trial_from(setting, value, sd, measured, self._names, self.limits)
        with self._lock:
            self._release(row, 0.01)
            self._trials.append(trial)
            self._rows.append(row)
            self._tried.update(keys(row[None]))
            self._surrogates, self._memories = None, self._next_memories

    def add_pending(self, params: Mapping[str, Any], known: Mapping[str, float] | None = None) -> None:
        """Notes a trial that is under way, so that suggestions keep clear of it. `ask` does this for its own.

        Parameters
        ----------
        params : dict
            Its setting.
        known : dict, optional
            Those of its objectives that are in already. If the setting is pending, they are added to it.

        Examples
        --------
        >>> search.add_pending({"dose": 9.0})
        """
        row, values = self.space.encode(params), {} if known is None else early_values(known, self._names)
        with self._lock:
            if values:
                earlier = self._release(row, 0.01)
                values, self._surrogates = (earlier.known if earlier else {}) | values, None
            self._pending.append(_Pending(dict(params), row, values))

    def cancel(self, params: Mapping[str, Any]) -> None:
        """Drops a pending setting that will not be tried.

        Parameters
        ----------
        params : dict
            One of `pending`.

        Examples
        --------
        >>> search.cancel({"dose": 9.0})
        """
        with self._lock:
            if not self._release(self.space.encode(params), 1e-9):
                raise OgiveError(f"{dict(params)} is not pending; the pending settings are in `.pending`")

    def _release(self, row: Array, tolerance: float) -> _Pending | None:
        """Ends the wait for the nearest pending setting. One that was rounded before it was run still counts."""
        tolerances = self.space.tolerances(tolerance)
        gaps = [(np.abs(row - one.row) / tolerances).max() for one in self._pending]
        if min(gaps, default=math.inf) > 1:
            return None
        released = self._pending.pop(int(np.argmin(gaps)))
        if released.known:
            self._surrogates = None
        return released

    @entry_point
    def result(self, *, noisy_if_unknown: bool = False) -> Result:
        """The best setting so far or the best trade-offs, how sure they are, and the models behind them.

        Parameters
        ----------
        noisy_if_unknown : bool, default False
            Takes the readings for noisy where neither `noisy` nor replicates have settled it.

        Returns
        -------
        Result
            Of the trials so far.

        Examples
        --------
        >>> lower, upper = search.result().interval()
        """
        with self._lock:
            history = self._history()
            if not history.usable.any():
                errors = [trial.error for trial in self._trials if trial.error]
                why = f"; the first error was {errors[0]}" if errors else "; go on until one does"
                raise OgiveError(f"there is no result: none of the {len(history):,} trials has given a value{why}")
            return Result(self.space, self.trials, self._fitted(history), self.noisy, noisy_if_unknown)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole state as JSON. `Optimizer.load` goes on exactly as this would.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> search.save("search.json")
        """
        with self._lock:
            contents = {
                "objectives": {one.name: goal_entry(one.goal) for one in self.objectives},
                "options": {name: getattr(self, name) for name in ("noisy", "acquisition", "initial")},
                "trials": [storage.trial_entry(trial, self.space) for trial in self._trials],
                "pending": [storage.to_file(one.params, self.space) for one in self._pending],
                "known": [one.known for one in self._pending],
                "rng": self._rng.bit_generator.state,
                "memories": [
                    {name: asdict(memory) for name, memory in memories.items()}
                    for memories in (self._memories, self._next_memories)
                ],
            }
            storage.write(KIND, contents, self.space, self.limits, path)

    @staticmethod
    def load(path: str | os.PathLike[str], conditions: Sequence[Condition] = ()) -> Optimizer:
        """Resumes a search that was saved.

        Parameters
        ----------
        path : str or path-like
            What `save` wrote.
        conditions : list of Condition, optional
            Any that were Python functions, since a file holds no code.

        Returns
        -------
        Optimizer
            With its trials and its pending settings.

        Examples
        --------
        >>> og.Optimizer.load("search.json").ask() == search.ask()
        True
        """
        return storage.read(path, KIND, conditions, Optimizer._restored)

    @classmethod
    def _restored(cls, contents: dict[str, Any], space: Space, limits: list[Measured]) -> Optimizer:
        # Version 1 has no objectives, but `maximize` among its options.
        goals = {name: goal_from(entry) for name, entry in contents.get("objectives", {}).items()}
        search = cls(space, objectives=goals or None, constraints=limits, **contents["options"])
        for trial in contents["trials"]:
            params = storage.from_file(trial["params"], space)
            search.tell(params, trial["value"], sd=trial["sd"], measured=storage.measured_from(trial["measured"]))
            search._trials[-1] = replace(search._trials[-1], error=trial["error"])
        for stored, known in zip(
            contents["pending"], contents.get("known", [{}] * len(contents["pending"])), strict=True
        ):
            params = storage.from_file(stored, space)
            search._pending.append(_Pending(params, space.encode(params), early_values(known, search._names)))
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
    varied = len(values) > 0 and (
        np.ptp(values, axis=0).any() or len(values) < len(history) or bool(history.limits)
    )
    return varied and 2 * len(history) >= initial
