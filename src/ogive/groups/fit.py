"""From a table of many groups to a model, or a forecast, for each."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ogive.arrays import ColumnLike, DurationLike, TableLike
from ogive.errors import OgiveError, alternatives
from ogive.groups.attempts import Outcome
from ogive.groups.collection import Forecasts, Groups, warn_of_failures
from ogive.groups.given import Given
from ogive.groups.jobs import Plan
from ogive.groups.labels import Label, rows_by_label
from ogive.groups.running import ExecutorLike, Runner
from ogive.selection.fit import Pinned

_PINNED = list(Pinned.__annotations__)


def fit_groups(
    x: TableLike,
    y: ColumnLike,
    by: ColumnLike,
    *,
    y_sd: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
    trials: ColumnLike | None = None,
    censored: ColumnLike | None = None,
    executor: ExecutorLike = None,
    workers: int | None = None,
    **pinned: Any,
) -> Groups:
    """A model for each group of rows, the same as `og.fit` gives for those rows alone.

    Parameters
    ----------
    x : table
        The inputs, and any columns that other arguments name.
    y : str or array_like
        The target, or its column's name.
    by : str, list or array_like
        The columns of labels, or a label for each row.
    y_sd, exposure, trials, censored : str or array_like, optional
        As for `og.fit`, or the name of a column of x.
    executor : Executor, distributed.Client or str, optional
        Runs the work in their place. Text is the address of a Dask scheduler.
    workers : int, optional
        The number of local processes. By default one for each core, if there is enough work.
    **pinned
        Other keywords of `og.fit`.

    Returns
    -------
    Groups
        A group that fails is named in a warning and in `failed`, and the others are kept.

    Examples
    --------
    >>> table = pd.DataFrame({"store": ["a"] * 8 + ["b"] * 8, "week": [*range(8)] * 2})
    >>> table["sales"] = 20 + table.week + np.random.default_rng(0).normal(0, 0.3, 16)
    >>> list(og.fit_groups(table, "sales", by="store"))
    ['a', 'b']
    """
    given = Given(x, by, y=y, y_sd=y_sd, exposure=exposure, trials=trials, censored=censored)
    outcomes = _run(given, Plan(_checked(pinned)), Runner(executor, workers))
    return warn_of_failures(Groups.of(list(given.labels), outcomes))


def forecast_groups(
    x: TableLike,
    y: ColumnLike,
    by: ColumnLike,
    horizon: DurationLike | None = None,
    *,
    future: TableLike | None = None,
    events: TableLike | None = None,
    totals: DurationLike | None = None,
    level: float = 0.95,
    backtest: bool = True,
    y_sd: ColumnLike | None = None,
    censored: ColumnLike | None = None,
    executor: ExecutorLike = None,
    workers: int | None = None,
    **pinned: Any,
) -> Forecasts:
    """`og.forecast` for each group, on its own calendar.

    Parameters
    ----------
    x : table
        The time, any columns that are known in advance, and those that other arguments name.
    y, by
        As for `og.fit_groups`.
    horizon : str or number, optional
        As for `og.forecast`.
    future, events : table, optional
        As for `og.forecast`. They are shared out by their own `by` columns, and without those serve every group.
    totals : str or int, optional
        A period, such as "1mo", by which the forecasts are added up.
    level : float, default 0.95
        The probability inside each interval.
    backtest : bool, default True
        Whether to replay each group's past.
    y_sd, censored, executor, workers
        As for `og.fit_groups`.
    **pinned
        Other keywords of `og.fit`, such as `holidays`.

    Returns
    -------
    Forecasts
        With the rows in `to_frame()`, and the backtests in `table`.

    Examples
    --------
    >>> table = pd.DataFrame({"store": ["a"] * 8 + ["b"] * 8, "week": [*range(8)] * 2})
    >>> table["sales"] = 20 + table.week + np.random.default_rng(0).normal(0, 0.3, 16)
    >>> len(og.forecast_groups(table, "sales", by="store", horizon=3).to_frame())
    6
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
