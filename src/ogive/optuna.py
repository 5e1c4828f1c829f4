"""A sampler for Optuna: `optuna.create_study(sampler=OgiveSampler())`."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ogive.errors import OgiveError
from ogive.gaussian.inputs import generator
from ogive.optimize import Choice, Integer, Measured, Optimizer, Real, SpaceExhausted
from ogive.optimize.parameters import Parameter

try:
    from optuna import Study
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
    from optuna.samplers import BaseSampler
    from optuna.search_space import intersection_search_space
    from optuna.study import StudyDirection
    from optuna.trial import FrozenTrial, TrialState
except ImportError as error:
    raise ImportError("ogive.optuna needs Optuna; run `pip install optuna`") from error

PLAN = "ogive:plan"
PLAN_LENGTH = 2000  # of one attribute, which some databases limit
MOST_SEARCHES = 64


class OgiveSampler(BaseSampler):
    """An Optuna sampler, for up to four objectives under any constraints that trials set.

    The parameters that every trial has are chosen together. Conditional ones are chosen when they are asked for,
    from the trials that had them, given the values so far.

    Parameters
    ----------
    seed, n_startup_trials : int, optional
        The `rng` and `initial` of `og.Optimizer`.
    noisy, acquisition
        As for `og.Optimizer`.

    Examples
    --------
    >>> import optuna
    >>> from ogive.optuna import OgiveSampler
    >>> study = optuna.create_study(sampler=OgiveSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=12)
    >>> round(study.best_params["x"])
    2
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        n_startup_trials: int | None = None,
        noisy: bool | None = None,
        acquisition: str = "ei",
    ) -> None:
        self._options: dict[str, Any] = {"initial": n_startup_trials, "noisy": noisy, "acquisition": acquisition}
        Optimizer({"x": Real(0, 1)}, **self._options)  # refuses a bad option now, not in the middle of a study
        self._rng, self._lock = generator(seed), threading.Lock()
        self._searches: dict[Any, tuple[Optimizer, set[int]]] = {}  # each with the trials that it was told of

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._rng = generator(None)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return _shared(study.get_trials(deepcopy=False))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            params = self._chosen(study, trial, search_space)
            # Once a switch has its value, the rest are better chosen along with what that value brings in.
            switch, branch = _branch(study.get_trials(deepcopy=False), search_space, params)
            if branch:
                params = self._chosen(study, trial, branch | search_space, switch)
            _note_plan(study, trial, _internal(params, branch | search_space))
            return {name: params[name] for name in search_space}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with self._lock:
            trials, wanted = study.get_trials(deepcopy=False), {param_name: param_distribution}
            plan = _plan_of(study._storage.get_trial(trial._trial_id))
            if planned := _contained(_external(plan, wanted), wanted):
                return planned[param_name]
            alike = [one for one in trials if param_name in one.params and one.state == TrialState.COMPLETE]
            if not alike and trial.number:
                return self._at_random(wanted)[param_name]
            space = _shared(alike) | wanted
            params = self._chosen(study, trial, space, _external(plan, space))
            _note_plan(study, trial, plan | _internal(params, space))
            return params[param_name]

    def _chosen(
        self,
        study: Study,
        trial: FrozenTrial,
        space: Mapping[str, BaseDistribution],
        settled: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        fixed = _contained({**(settled or {}), **trial.system_attrs.get("fixed_params", {}), **trial.params}, space)
        others = [one for one in study.get_trials(deepcopy=False) if one.number != trial.number]
        try:
            return self._search(study, others, space).ask(fixed=fixed)
        except SpaceExhausted:  # a study goes on for as long as it is told to
            return self._at_random(space) | fixed

    def _at_random(self, space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
        parameters = {name: _parameter(distribution) for name, distribution in space.items()}
        return {name: p.decode(float(p.spread(self._rng.random(1))[0])) for name, p in parameters.items()}

    def _search(
        self, study: Study, trials: Sequence[FrozenTrial], space: Mapping[str, BaseDistribution]
    ) -> Optimizer:
        """The optimizer of this space, brought up to date. Keeping it keeps its fits warm."""
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        limits = sorted({name for trial in complete for name in trial.constraints})
        began = trials[0].datetime_start if trials else None  # tells apart studies of one name
        key = study.study_name, began, repr(sorted(space.items())), *limits
        signs = [-1 if direction == StudyDirection.MAXIMIZE else 1 for direction in study.directions]
        if key not in self._searches:
            parameters = {name: _parameter(space[name]) for name in sorted(space)}
            measured = [Measured(name, at_most=0) for name in limits]
            goals = {f"objective {j}": "max" if sign < 0 else "min" for j, sign in enumerate(signs)}
            new = Optimizer(parameters, objectives=goals, constraints=measured, rng=self._rng, **self._options)
            self._searches = dict([*self._searches.items(), (key, (new, set()))][-MOST_SEARCHES:])
        search, told = self._searches[key] = self._searches.pop(key)  # the longest unused is dropped first
        for params in search.pending:
            search.cancel(params)
        waiting = []
        for trial in trials:
            if trial.number in told:
                continue
            # A trial that is running, or that failed early, has not yet asked for all that was planned.
            known = (
                trial.params
                if trial.state == TrialState.COMPLETE
                else _external(_plan_of(trial), space) | trial.params
            )
            params = {name: known[name] for name in space if name in known}
            if (value := _outcome(trial, complete, signs[0])) is None:
                waiting.append(params)
                continue
            told.add(trial.number)
            with suppress(OgiveError):  # it lacks a parameter, or had it on another scale or with other options
                search.tell(params, value, measured=dict.fromkeys(limits, math.nan) | _violations(trial))
        for params in waiting:
            with suppress(OgiveError):
                search.add_pending(params)
        return search


def _outcome(trial: FrozenTrial, complete: Sequence[FrozenTrial], sign: int) -> float | list[float] | None:
    """A trial's value or values, NaN if it failed, or None if that is still open.

    A pruned trial counts as its last report, but as no better than the median of the complete ones. Optuna
    takes reports only with one objective, whose `sign` is −1 if it is raised.
    """
    if not trial.state.is_finished():
        return None
    if trial.state == TrialState.COMPLETE:
        return trial.values if len(trial.values) > 1 else trial.value
    if trial.state != TrialState.PRUNED or trial.last_step is None:
        return math.nan
    last = trial.intermediate_values[trial.last_step]
    values = [sign * one.value for one in complete if one.value is not None and math.isfinite(one.value)]
    if len(values) < 2:
        return None
    return sign * float(np.maximum(sign * last, np.median(values)))


def _violations(trial: FrozenTrial) -> dict[str, float]:
    """Optuna takes a constraint of NaN as broken, where an optimizer takes it as not measured."""
    return {name: math.inf if math.isnan(value) else value for name, value in trial.constraints.items()}


def _shared(trials: Sequence[FrozenTrial]) -> dict[str, BaseDistribution]:
    """The parameters that all complete trials have alike."""
    return {name: one for name, one in intersection_search_space(list(trials)).items() if not one.single()}


def _branch(
    trials: Sequence[FrozenTrial], shared: Mapping[str, BaseDistribution], params: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, BaseDistribution]]:
    """The value among `params` that has most often, and always, come with further parameters; and those."""
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    found: tuple[dict[str, Any], dict[str, BaseDistribution]] = {}, {}
    support = 0
    if any(len(trial.params) > len(shared) for trial in complete):
        for name in shared:
            alike = [trial for trial in complete if trial.params.get(name) == params[name]]
            further = {other: one for other, one in _shared(alike).items() if other not in shared}
            if further and len(alike) > max(support, 1) and not isinstance(shared[name], FloatDistribution):
                found, support = ({name: params[name]}, further), len(alike)
    return found


def _note_plan(study: Study, trial: FrozenTrial, plan: Mapping[str, Any]) -> None:
    """Other workers read this, and keep clear of values that the trial has yet to ask for."""
    text = json.dumps(plan)
    for part, start in enumerate(range(0, len(text), PLAN_LENGTH)):
        study._storage.set_trial_system_attr(trial._trial_id, f"{PLAN}:{part}", text[start : start + PLAN_LENGTH])


def _plan_of(trial: FrozenTrial) -> dict[str, Any]:
    parts: list[str] = []
    while part := trial.system_attrs.get(f"{PLAN}:{len(parts)}"):
        parts.append(part)
    with suppress(ValueError):  # there is none, or another process is in the middle of writing it
        return json.loads("".join(parts))
    return {}


def _internal(params: Mapping[str, Any], space: Mapping[str, BaseDistribution]) -> dict[str, float]:
    """Values as Optuna's numbers, since a choice may be any object."""
    return {name: space[name].to_internal_repr(value) for name, value in params.items()}


def _external(plan: Mapping[str, float], space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    return {name: one.to_external_repr(plan[name]) for name, one in space.items() if name in plan}


def _contained(values: Mapping[str, Any], space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    """Those of the values that the space allows."""
    found = {}
    for name in values.keys() & space.keys():
        with suppress(ValueError):
            if space[name]._contains(internal := space[name].to_internal_repr(values[name])):
                found[name] = space[name].to_external_repr(internal)
    return found


def _storable_ends(distribution: IntDistribution) -> tuple[int, int]:
    """Optuna stores values as floats, which would round an end such as 2**63 - 1 out of its range."""
    low, high = distribution.low, distribution.high
    least = low if float(low) >= low else int(math.nextafter(low, math.inf))
    most = high if float(high) <= high else int(math.nextafter(high, -math.inf))
    least += (low - least) % distribution.step
    return (least, most) if least <= most else (low, high)


def _parameter(distribution: BaseDistribution) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Choice({distribution.to_internal_repr(choice): choice for choice in distribution.choices}.values())
    if isinstance(distribution, IntDistribution):
        return Integer(*_storable_ends(distribution), log=distribution.log, step=distribution.step)
    assert isinstance(distribution, FloatDistribution)
    return Real(distribution.low, distribution.high, log=distribution.log, step=distribution.step)
