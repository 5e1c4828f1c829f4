"""The table of a forecast's future: its times, and the columns that are known in advance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.frames import split
from ogive.data.inputs import Field, Inputs
from ogive.data.roles import time_among
from ogive.data.rows import Data
from ogive.errors import OgiveError, alternatives
from ogive.forecasting.calendar import Future, future_of
from ogive.forecasting.horizon import Horizon
from ogive.selection.timeline import Timeline
from ogive.summaries.words import position
from ogive.words import counted, in_prose

SLACK = 0.15  # in steps, by which a time may be off its place in the calendar


def with_time_first(x: Any, roles: Mapping[Any, str] | None, has_future: bool) -> tuple[Any, dict[Any, str] | None]:
    """The inputs with the time as their first column, and their roles."""
    if isinstance(x, pd.DataFrame) and (has_future or x.shape[1] > 1):
        x = _with_index(x)
    _, names, columns = split(x)
    if len(columns) == 1:
        return x, None if roles is None else dict(roles)
    inputs, matrix = Inputs.of(x, roles)
    given = [field.name for field in inputs.fields if field.role == "time"]
    time = given[0] if given else time_among(inputs.candidates(matrix)) if names else inputs.names[0]
    if time is None:
        raise OgiveError(
            f"a forecast needs one column of times, and none of {in_prose(inputs.names)} is clearly that; "
            'name it, as in roles={"date": "time"}'
        )
    table = dict(zip(names or [f"x{j}" for j in range(len(columns))], columns, strict=True))
    # Left to be guessed, a known column might pass for a group or a place.
    kinds = {
        one.name: str(one.kind) for one in inputs.fields if one.kind in ("number", "category") and not one.ordered
    }
    return {name: table[name] for name in dict.fromkeys([time, *inputs.names])}, kinds | {time: "time"}


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index of dates is the time, unless a column holds dates."""
    is_dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    if not is_dated or any(dtype.kind == "M" for dtype in frame.dtypes) or frame.index.name in frame.columns:
        return frame
    return frame.assign(**{str(frame.index.name or "time"): frame.index})


def future_for(data: Data, x: Any, future: Any, horizon: Any) -> Future:
    """From the table `future`, or else the rows at the end of x that have no target, or else the horizon alone."""
    inputs, past = data.inputs, data.x[:, 0]
    field, has_known = inputs.fields[0], len(inputs.fields) > 1
    if future is None and horizon is not None and not has_known:
        return future_of(field, past, Horizon.of(horizon))
    seen, rows = inputs.read(x)
    if future is None:
        rows = rows[rows[:, 0] > past.max()]
    else:
        past = rows[~np.isnan(rows[:, 0]), 0]  # a row without a target has passed all the same
        seen, rows = _read(inputs, future)
        past = past[(past <= data.x[:, 0].max()) | (past < np.nanmin(rows[:, 0], initial=np.inf))]
    if not len(rows):
        raise OgiveError(_no_future(inputs, future is not None))
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    _require_later(field, past, rows[:, 0])
    line = Timeline.along(field, past)
    reach = Horizon(1 + round(1.1 * (rows[-1, 0] - past.max()) / line.step), "steps")
    due = future_of(field, past, reach if horizon is None else Horizon.of(horizon))
    end = rows[-1, 0] if horizon is None else due.positions[-1]
    rows = rows[rows[:, 0] <= end + SLACK * line.step]
    if line.is_even:
        _require_calendar(line, due.positions[due.positions <= end + SLACK * line.step], rows[:, 0], due.calendar)
    elif not len(rows):
        raise OgiveError(f"the future has no row within the horizon {horizon}; leave the horizon out")
    return Future(
        rows[:, 0],
        due.calendar if line.is_even else "at the given times",
        as_given(seen, rows) if has_known else None,
    )


def _read(inputs: Inputs, future: Any) -> tuple[Inputs, Array]:
    future = _with_index(future) if isinstance(future, pd.DataFrame) else future
    form, names, columns = split(future, "future")
    if form != "frame" or inputs.form not in ("frame", "series"):
        if len(columns) != len(inputs.fields):
            raise OgiveError(
                f"the future has {counted(len(columns), 'column')}, but needs {in_prose(inputs.names)}; give those"
            )
        return inputs.read(dict(zip(inputs.names, columns, strict=True)) if inputs.form == "frame" else future)
    for name in inputs.names:
        if name not in (names or ()):
            raise OgiveError(
                f"the past has a column {name!r} that the future lacks ({alternatives(name, names or ())}); "
                "add it, blank where it is unknown, or leave it out of the past"
            )
    return inputs.read(future)


def _no_future(inputs: Inputs, was_given: bool) -> str:
    if was_given:
        return "the future has no rows; give one for each time to forecast"
    if len(inputs.fields) == 1:
        return 'say how far to look, as in og.forecast(times, y, "10y") or og.forecast(series, horizon="10y")'
    return (
        f"a forecast from {in_prose(inputs.names[1:])} needs their future values; give them in future=, or in rows "
        "at the end that have no target, or give the column of times alone"
    )


def _require_later(field: Field, past: Array, times: Array) -> None:
    if np.isnan(times).any():
        raise OgiveError(
            f"the future has {counted(np.isnan(times).sum(), 'row')} without {field.name!r}; give each row its time"
        )
    if len(early := times[times <= past.max()]):
        raise OgiveError(
            f"the future has {_some(field, early)} not after the past's last row, {position(field, past.max())}; "
            "leave out what has passed"
        )
    if len(twice := np.unique(times[1:][np.diff(times) == 0])):
        raise OgiveError(
            f"the future has {_some(field, twice)} in more than one row; keep one each, or forecast by group"
        )


def _require_calendar(line: Timeline, due: Array, times: Array, calendar: str) -> None:
    def apart(some: Array, others: Array) -> Array:
        near = np.searchsorted(others, some + SLACK * line.step) > np.searchsorted(others, some - SLACK * line.step)
        return some[~near]

    if len(extra := apart(times, due)):
        raise OgiveError(
            f"the future has {_some(line.field, extra)} off the past's calendar, which is {calendar}; "
            "correct it, or for any times use the posterior's predict"
        )
    if len(missing := apart(due, times)):
        raise OgiveError(
            f"the future is missing {_some(line.field, missing)} of the past's calendar, which is {calendar}; "
            "add a row for each, blank where a value is unknown"
        )


def _some(field: Field, times: Array) -> str:
    return f"{counted(len(times), 'time')} ({in_prose([position(field, one) for one in times[:1000]], 3)})"


def as_given(inputs: Inputs, marked: Array) -> Any:
    """Encoded rows in the user's form, with their blanks."""
    is_category = [field.kind == "category" for field in inputs.fields]
    matrix = marked[:, : len(inputs.fields)]
    return inputs.restore(np.where(np.isnan(matrix) & is_category, np.inf, matrix))
