"""From a table of many groups to a model, or a forecast, for each."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ogive.errors import OgiveError, alternatives
from ogive.groups.attempts import Outcome
from ogive.groups.collection import Forecasts, Groups, warn_of_failures
from ogive.groups.given import Given
from ogive.groups.jobs import Plan
from ogive.groups.labels import Label, rows_by_label
from ogive.groups.running import Runner
from ogive.selection.fit import Pinned

_PINNED = list(Pinned.__annotations__)


def fit_groups(
    x: Any,
    y: Any,
    by: Any,
    *,
    y_sd: Any = None,
    exposure: Any = None,
    trials: Any = None,
    censored: Any = None,
    executor: Any = None,
    workers: int | None = None,
    **pinned: Any,
) -> Groups:
    """A model for each group of rows, the same as `og.fit` gives for those rows alone.

    `y`, `by`, `y_sd`, `exposure`, `trials` and `censored` each name a column of x or hold a value for each row,
    and `by` may list several names. The other columns of x are the inputs.
    Other keywords are those of `og.fit`.

    The work runs on `workers` local processes, by default one for each core if there is enough of it. `executor`
    takes their place: a `concurrent.futures` executor, a Dask client or the address of a Dask scheduler.
    A group that fails is named in a warning and in `failed`, and the others are kept.
    """
    given = Given(x, by, y=y, y_sd=y_sd, exposure=exposure, trials=trials, censored=censored)
    outcomes = _run(given, Plan(_checked(pinned)), Runner(executor, workers))
    return warn_of_failures(Groups.of(list(given.labels), outcomes))


def forecast_groups(
    x: Any,
    y: Any,
    by: Any,
    horizon: Any = None,
    *,
    future: Any = None,
    events: Any = None,
    totals: Any = None,
    level: float = 0.95,
    backtest: bool = True,
    y_sd: Any = None,
    censored: Any = None,
    executor: Any = None,
    workers: int | None = None,
    **pinned: Any,
) -> Forecasts:
    """`og.forecast` for each group, on its own calendar. x holds `y`, `by`, the time and any known columns.

    `future` and `events` are shared out by their own `by` columns, and without those serve every group. With
    `totals`, a period such as "1mo", the forecasts are added up by it.
    `level` is the probability between `lower` and `upper`. The rest is as in `og.fit_groups`.
    """
    if not 0 < level < 1:
        raise OgiveError(f"level must lie between 0 and 1, got {level:g}; for 90% write 0.9")
    given = Given(x, by, y=y, y_sd=y_sd, censored=censored)
    if horizon is None and future is None and not pd.isna(given.columns["y"]).any():
        raise OgiveError('say how far to look, as in horizon="18mo"')
    plan = Plan(_checked(pinned), horizon, level, backtest, is_forecast=True, totals=totals)
    tables = {
        name: given.second(one, name) for name, one in (("future", future), ("events", events)) if one is not None
    }
    outcomes = _run(given, plan, Runner(executor, workers), tables)
    return warn_of_failures(Forecasts.of(list(given.labels), outcomes))


def _checked(pinned: dict[str, Any]) -> dict[str, Any]:
    for name in pinned.keys() - _PINNED:
        hint = alternatives(name, [*_PINNED, "workers", "executor"])
        if name == "scheduler":
            hint = "give the address as executor="
        raise OgiveError(f"there is no option {name!r}; {hint}")
    return pinned


def _run(
    given: Given, plan: Plan, runner: Runner, tables: Mapping[str, Callable[[Label], Any]] | None = None
) -> dict[Label, Outcome]:
    rows, unlabelled = rows_by_label(given.labels)
    by = " and ".join(map(repr, given.labels))
    if not rows:
        raise OgiveError(f"no row has a label in {by}; give each row its group")
    if len(unlabelled):
        warnings.warn(
            f"left out the rows without {by}: {len(unlabelled):,}, from row {unlabelled[0]}", stacklevel=3
        )

    def job(label: Label) -> Callable[[], Any]:
        own = given.take(rows[label])
        more = {name: share(label) for name, share in (tables or {}).items()}
        return partial(plan.carried_out, replace(own, columns={**own.columns, **more}))

    return runner.run(plan.task, job, rows)
