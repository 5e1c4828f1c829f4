"""A table of the rows that a model finds surprising."""

from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import shared_index
from ogive.data.rows import Blanks, Data, Given
from ogive.errors import OgiveError
from ogive.inference.fitted import Fitted
from ogive.likelihoods.distribution import Distribution
from ogive.queries.row_table import row_table
from ogive.queries.scoring import Scored
from ogive.queries.usual import Usual

if TYPE_CHECKING:
    import pandas as pd

THRESHOLD = 0.001


def require_threshold(threshold: Any) -> None:
    if not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise OgiveError(f"the threshold is a chance above 0 and at most 1, got {threshold!r}; 3 sds are 0.0027")


def fitted_anomalies(post: Fitted, usual: Usual | None, threshold: float, level: float) -> "pd.DataFrame":
    """A usual row is judged by the other usual ones, and a row that was set aside by all of them."""
    data = post.data
    judge, kept, shifted = (usual.post, usual.rows, usual.runs) if usual else (post, np.arange(len(data)), ())
    aside = np.setdiff1d(np.arange(len(data)), kept)
    parts = [(kept, judge.left_out())]
    if len(aside):
        parts.append((aside, judge.predictive_of(data.take(aside))))
    runs, of_runs = np.zeros(len(data), int), np.ones(len(data))
    for number, run in enumerate(sorted(shifted, key=lambda run: run.rows.min()), 1):
        runs[run.rows], of_runs[run.rows] = number, run.chance
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    found = [_described(one, data.y[rows], level) for rows, one in parts]
    columns = {name: np.concatenate([one[name] for one in found])[order] for name in found[0]}
    return _table(data, columns | {"chance": np.minimum(columns["chance"], of_runs), "run": runs}, threshold)


def new_anomalies(
    post: Fitted, usual: Usual | None, x: Any, y: Any, extras: Given, threshold: float, level: float
) -> "pd.DataFrame":
    """Each row is judged by itself. Those without a value, a time or a place are passed over."""
    likelihood, data = post.spec.likelihood, post.data
    inputs, matrix = post.inputs.read(x)
    post.spec.require_known_outputs(inputs, matrix)
    given = Data.with_gaps(inputs, matrix, y, extras, likelihood, data.classes)
    if data.size is not None and data.size not in given.extras:
        plural = likelihood.extra(data.size).plural
        raise OgiveError(f"the model was fitted with {plural}; give {data.size} for the new rows too")
    kept = ~(np.isnan(given.y) | inputs.unfillable(inputs.marked(matrix)).any(axis=1))
    if not kept.any():
        raise OgiveError(
            f"no row has both a value of {data.target} and the inputs that it needs; check the columns"
        )
    new = replace(
        given.take(kept),
        x=inputs.filled(matrix[kept]),
        blanks=Blanks.of(inputs, matrix[kept]),
        kept=kept,
        index=shared_index(x, y=y, **extras or {}),
    )
    judge = usual.post if usual else post
    return _table(new, _described(judge.predictive_of(new), new.y, level), threshold)


def _described(found: Distribution, y: Array, level: float) -> dict[str, Array]:
    scored = Scored.of(found, y)
    if found.classes:
        labels = np.array(found.classes)
        return {"value": labels[y.astype(int)], "expected": labels[scored.expected], "chance": scored.chances}
    lower, upper = found.interval(level)
    return {"value": y, "expected": scored.expected, "lower": lower, "upper": upper, "chance": scored.chances}


def _table(data: Data, columns: dict[str, Array], threshold: float) -> "pd.DataFrame":
    rows = np.flatnonzero(columns["chance"] <= threshold)
    return row_table(data, rows, {name: column[rows] for name, column in columns.items()})
