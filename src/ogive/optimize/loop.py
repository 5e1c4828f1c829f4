"""A whole search in one call."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ogive.errors import OgiveError
from ogive.gaussian.inputs import count
from ogive.optimize.optimizer import Optimizer
from ogive.optimize.pool import SpaceLike
from ogive.optimize.result import Result
from ogive.optimize.search import SpaceExhausted

PATIENCE = 20  # trials that may all raise before the function itself is taken to be broken


def minimize(
    function: Callable[..., Any], space: SpaceLike | Optimizer, budget: int = 60, **options: Any
) -> Result:
    """Bayesian optimisation of a Python function: calls `function(**params)` up to `budget` times.

    Parameters
    ----------
    function : callable
        Returns a number; with `objectives=`, a dict of them and of any measured quantities. A pair of a value
        and a dict of measured quantities will do too. NaN or an exception is a failed trial.
    space : dict, Pool or Optimizer
        An `Optimizer` runs `budget` more trials, and keeps them even if the run is interrupted.
    budget : int, default 60
        The most trials to run.
    **options
        Those of `Optimizer`.

    Returns
    -------
    Result
        The best setting and its value, or with several objectives the `front` of best trade-offs.

    Examples
    --------
    >>> result = og.minimize(lambda x: (x - 2) ** 2, {"x": og.Real(0, 5)}, 12, rng=0)
    >>> round(result.best_params["x"], 1)
    2.0
    """
    if not callable(function):
        raise OgiveError(f"the first argument must be the function to optimise, got {function!r}")
    if not count(budget, "budget"):
        raise OgiveError("budget is 0; allow at least one trial")
    search = space if isinstance(space, Optimizer) else Optimizer(space, **options)
    if search is space:
        for name, value in options.items():
            if name != "maximize" or value != search.maximize:
                raise OgiveError(
                    f"{name}={value!r} cannot change an Optimizer that exists; make a new og.Optimizer with it, "
                    "and tell that each of this one's trials, with NaN for a quantity that was not measured"
                )
    errors: list[Exception] = []
    for done in range(budget):
        try:
            params = search.ask()
        except SpaceExhausted as error:
            warnings.warn(f"stopped after {done:,} trials: {error}", stacklevel=2)
            break
        try:
            outcome = function(**params)
        except Exception as error:
            outcome = error
            errors = errors or [error]
        except BaseException:
            search.cancel(params)
            raise
        is_pair = isinstance(outcome, tuple) and len(outcome) == 2
        has_measured = is_pair and (
            isinstance(outcome[1], Mapping) or (outcome[1] is None and len(search.objectives) == 1)
        )
        value, measured = outcome if has_measured else (outcome, None)
        search.tell(params, value, measured=measured)
        if done + 1 in (PATIENCE, budget) and all(trial.error for trial in search.trials):
            raise OgiveError(
                f"all {done + 1} trials raised an error, the first {errors[0]!r}; fix that"
            ) from errors[0]
    if errors:
        raised = sum(trial.error is not None for trial in search.trials)
        warnings.warn(
            f"{raised} of {len(search.trials)} trials raised an error, the first {errors[0]!r}", stacklevel=2
        )
    return search.result()


def maximize(
    function: Callable[..., Any], space: SpaceLike | Optimizer, budget: int = 60, **options: Any
) -> Result:
    """`minimize`, for the highest value. Named `objectives` keep their own goals.

    Parameters
    ----------
    function, space, budget, **options
        As for `minimize`.

    Returns
    -------
    Result
        The best setting and its value.

    Examples
    --------
    >>> round(og.maximize(lambda x: x * (4 - x), {"x": og.Real(0, 5)}, 12, rng=0).best_value, 1)
    4.0
    """
    return minimize(function, space, budget, **options | {"maximize": True})
