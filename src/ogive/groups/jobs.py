"""What is done for one group, and the little that comes back."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError, rows_numbered
from ogive.forecasting.calendar import future_of
from ogive.forecasting.forecast import Forecast, forecast, require_series
from ogive.forecasting.horizon import Horizon
from ogive.forecasting.totals import as_period
from ogive.groups.running import FITTING, FORECASTING, Task
from ogive.inference.spec import Spec
from ogive.kernels.occasions import as_country
from ogive.kernels.text import Custom
from ogive.model.posterior import Posterior
from ogive.model.prediction import Prediction, frame_of_numbers
from ogive.selection.fit import fit
from ogive.storage.archive import read_archive
from ogive.storage.process import as_bytes, restored
from ogive.summaries.summary import summarise
from ogive.threads import entry_point
from ogive.words import counted

# What is known of each group, and of what type.
FACTS: dict[str, Any] = {
    "rows": int,
    "inputs": list,
    "kernel": str,
    "likelihood": str,
    "transform": str | None,
    "classes": int,
    "approximation": str | None,
    "warnings": str,
    "problems": str | None,
    "skill": float | None,
    "steps": int | None,
}
SCORES = ("rmse", "accuracy", "coverage", "mae", "naive_mae")  # where they apply


@dataclass(frozen=True)
class Stored:
    """A model as the bytes of its file, which grow with its rows and not with their square."""

    contents: bytes
    spec: Spec | None = None  # if it may hold the user's own code, which the file only names
    custom: Custom = None
    path: str = "the group's model"

    @entry_point
    def restored(self) -> Posterior:
        return Posterior(*restored(*read_archive(self.path, self.contents), self.path, self.custom, self.spec))


@dataclass(frozen=True)
class GroupResult:
    facts: dict[str, Any]  # a row of `Groups.table`
    model: Stored | None
    forecast: pd.DataFrame | None = None
    summary: dict[str, Any] | None = None


@dataclass(frozen=True)
class Rows:
    """One group's data. `numbers` are those by which the user knows its rows."""

    x: Any
    y: Any
    numbers: Any
    columns: Mapping[str, Any]  # the likelihood's extras
    notes: Mapping[str, Any]  # to save with the model

    def take(self, rows: Array) -> "Rows":
        columns = {role: _taken(column, rows) for role, column in self.columns.items()}
        y = None if self.y is None else _taken(self.y, rows)
        return Rows(_taken(self.x, rows), y, self.numbers[rows], columns, self.notes)


def _taken(values: Any, rows: Array) -> Any:
    return values.iloc[rows].reset_index(drop=True) if hasattr(values, "iloc") else values[rows]


@dataclass(frozen=True)
class Plan:
    """What to do with every group."""

    pinned: Mapping[str, Any]
    horizon: Any = None
    level: float = 0.95
    backtest: bool = True
    keep_model: bool = True
    keep_summary: bool = False
    is_forecast: bool = False
    totals: Any = None  # a period, by which the forecast is added up

    def __post_init__(self) -> None:
        """Refuses at once what every group would."""
        Spec(
            **{
                name: value
                for name, value in self.pinned.items()
                if name not in ("classify", "roles", "holidays", "events") and value is not None
            }
        )
        if self.horizon is not None:
            Horizon.of(self.horizon)
        if self.totals is not None:
            as_period(self.totals)
        if self.pinned.get("holidays") is not None:
            as_country(self.pinned["holidays"])

    @property
    def task(self) -> Task:
        return FORECASTING if self.is_forecast else FITTING

    def carried_out(self, rows: Rows) -> GroupResult:
        with rows_numbered(rows.numbers):
            return self._forecast(rows) if self.is_forecast else self._fit(rows)

    def _fit(self, rows: Rows) -> GroupResult:
        post = fit(rows.x, rows.y, **rows.columns, **self.pinned)
        checks = post.checks(rows.numbers)
        facts = _facts(post) | checks.scores | {"skill": checks.skill, "problems": " ".join(checks.problems)}
        summary = (
            summarise(post.core, post.notes.get("search", ()), checks).to_dict() if self.keep_summary else None
        )
        return GroupResult(facts, self._stored(post, rows), summary=summary)

    def _forecast(self, rows: Rows) -> GroupResult:
        found = forecast(rows.x, rows.y, self.horizon, backtest=self.backtest, **rows.columns, **self.pinned)
        facts = _facts(found.posterior) | {"steps": len(found), "calendar": found.calendar}
        if found.backtest:
            tested = found.backtest.to_dict(self.level)
            facts |= {name: tested[name] for name in ("mae", "naive_mae", "coverage")}
        summary = found.summary(self.level).to_dict() if self.keep_summary else None
        written = found if self.totals is None else found.totals(self.totals)
        return GroupResult(facts, self._stored(found.posterior, rows), written.to_frame(self.level), summary)

    def _stored(self, post: Posterior, rows: Rows) -> Stored | None:
        if not self.keep_model:
            return None
        stored = Stored(as_bytes(post.core, {**post.notes, **rows.notes}))
        plain = all(isinstance(value, str | float | int | tuple | None) for value in self.pinned.values())
        return stored if plain else replace(stored, spec=post.core.spec)


def _facts(post: Posterior) -> dict[str, Any]:
    gp = post.gp
    return {
        "rows": len(post.data),
        "inputs": post.inputs.names,
        "kernel": " + ".join(
            "*".join(repr(leaf).partition("(")[0] for leaf in term.leaves()) for term in gp.kernel.terms
        ),
        "likelihood": gp.likelihood.name,
        "transform": gp.transform,
        "classes": len(post.classes),
        "approximation": post.approximation,
        "log_evidence": post.log_evidence,
    }


def frame_of(prediction: Prediction, level: float, as_numbers: bool) -> pd.DataFrame:
    """Beside groups of numbers, a group that holds only two, such as 0 and 1, gets the same columns as they do."""
    classes = getattr(prediction, "classes", None)
    if as_numbers and classes is not None and len(classes) == 2 and classes.dtype.kind in "iuf":
        return frame_of_numbers(prediction, level)
    return prediction.to_frame(level)


def with_known_outputs(post: Posterior, x: Any, numbers: Any) -> Array:
    """The positions of the rows that can be predicted: a group may lack a related output that others have."""
    known = np.ones(len(x), bool)
    if (outputs := post.core.spec.outputs) is not None:
        with rows_numbered(numbers):
            inputs, matrix = post.inputs.read(x)
        try:
            post.core.spec.require_known_outputs(inputs, matrix)
        except RowError as error:
            known = np.isin(matrix[:, outputs.position], outputs.values)
            if not known.any():
                raise error.renumbered(numbers) from None
            lost = counted(int(np.sum(~known)), "row")
            warnings.warn(f"no prediction for {lost}: {error.renumbered(numbers)}", stacklevel=1)
    return np.flatnonzero(known)


def predicted(model: Stored, rows: Rows, noise: bool, level: float, as_numbers: bool) -> pd.DataFrame:
    warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # it counts rows within the group
    post = model.restored()
    known = with_known_outputs(post, rows.x, rows.numbers)
    asked = rows.take(known)
    with rows_numbered(asked.numbers):
        frame = frame_of(post.predict(asked.x, noise, **asked.columns), level, as_numbers)
    if len(gaps := asked.numbers[frame.isna().all(axis=1).to_numpy()]):
        warnings.warn(f"rows that lack an input are NaN: {len(gaps):,}, from row {gaps[0]}", stacklevel=1)
    return frame.set_axis(known).reindex(range(len(rows.numbers)))


def continued(model: Stored, horizon: Horizon, level: float) -> pd.DataFrame:
    post = model.restored()
    require_series(post.data)
    if len(post.inputs.fields) > 1:
        raise OgiveError(
            f"a forecast needs one column of dates or numbers, but this has {len(post.inputs.fields)}; use predict"
        )
    return Forecast(post, future_of(post.inputs.fields[0], post.data.x[:, 0], horizon), None).to_frame(level)
