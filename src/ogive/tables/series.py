"""A table as a series to forecast: its time, its known columns, and their future."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ogive.data.inputs import Inputs
from ogive.data.roles import Candidate, time_among
from ogive.errors import OgiveError
from ogive.forecasting.calendar import future_of
from ogive.forecasting.horizon import Horizon
from ogive.tables.cells import key
from ogive.tables.later import inputs_of
from ogive.tables.roles import Dataset, dataset_of
from ogive.tables.table import Table
from ogive.words import counted, listed


@dataclass(frozen=True)
class Series(Dataset):
    future: pd.DataFrame | None = None
    events: pd.DataFrame | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        """For `og.forecast`."""
        roles = self.input_roles | {str(self.x.columns[0]): "time"}
        return self.extras | {"roles": roles, "future": self.future, "events": self.events}


def series_of(
    table: Table,
    names: dict[str, str],
    chosen: Sequence[str],
    apart: Sequence[str] = (),
    *,
    horizon: str | None = None,
    future: Table | None = None,
    events: pd.DataFrame | None = None,
) -> Series:
    """Like `dataset_of`. Unless they are chosen, the known columns are those that have future values."""
    every = dataset_of(table, names, chosen, apart)
    time = _time_column(every, named=bool(chosen))
    others, are_chosen = [name for name in every.x if name != time], len(chosen) > 1 and every.x.shape[1] > 1
    if future is None:
        ahead = _last_rows(table, every, time)
        known = [name for name in others if are_chosen or ahead[name].notna().any()]
        if horizon and not are_chosen and not (known and _reaches(every.x[time], len(ahead), horizon)):
            known, ahead = [], ahead[:0]
        if not len(ahead) and (known or not horizon):
            wanted = f"the future values of {listed(known)}" if known else "--horizon, or the times to forecast"
            raise OgiveError(f"give {wanted} with --future FILE, or in rows at the end without {names['y']!r}")
    else:
        known = [name for name in others if are_chosen or key(name) in map(key, future.names)]
    data = every if list(every.x) == [time, *known] else dataset_of(table, names, [time, *known], apart)
    if future is not None:
        ahead = future.frame(inputs_of(future, data.schema)) if len(future) else data.x[:0]
        unread = _last_rows(table, data, time)  # readings that have yet to come in
        if len(ahead) and (is_earlier := unread[time] < ahead[time].min()).any():
            ahead = pd.concat([unread[is_earlier], ahead])
    account = f"Using {time!r} alone, as the time."
    if known:
        account = (
            f"Using {time!r} as the time, and {listed(known)} as known for {counted(len(ahead), 'row')} ahead."
        )
    if (known or future is not None) and (unused := [name for name in others if name not in known]):
        account += f" Not used, for want of future values: {listed(unused)}."
    data = replace(data, account=f"{data.account.splitlines()[0]}\n{account}") if others else data
    return Series(
        **vars(data), future=ahead[list(data.x)] if len(ahead) or future is not None else None, events=events
    )


def _last_rows(table: Table, data: Dataset, time: str) -> pd.DataFrame:
    """Those after the last that has a target."""
    rows = table.frame({name: table.column(name) for name in data.x})
    return rows[rows[time] > data.x[time].max()]


def _reaches(times: pd.Series, rows: int, horizon: str) -> bool:
    """Fewer rows without a target are readings that have yet to come in."""
    inputs, matrix = Inputs.of(times)
    return rows >= len(future_of(inputs.fields[0], matrix[:, 0], Horizon.of(horizon)).positions)


def _time_column(data: Dataset, named: bool) -> str:
    inputs, kinds = data.x, {"M": "date", "m": "duration", "i": "number", "u": "number", "f": "number"}
    columns = [Candidate(name, kinds.get(inputs[name].dtype.kind, "category"), inputs[name]) for name in inputs]
    given = next((name for name, role in data.input_roles.items() if role == "time"), None)
    if time := given or time_among(columns):
        return time
    if named and columns[0].kind != "category":
        return columns[0].name
    names = ", ".join(repr(name) for name in list(inputs)[:12])
    raise OgiveError(f"found no single column of times among {names}; name one of dates or numbers with --x")
