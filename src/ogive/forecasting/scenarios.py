"""A future in which known columns are blank, as the weather is beyond its forecast.

Such a column has a season and spells of its own, so a blank is not like any other value that it has had, and the
blanks of a month do not average out. Each column is therefore forecast itself, and the series follows its draws.
"""

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.gaussian import Gaussian
from ogive.gaussian.covariance import RootCovariance
from ogive.inference.fitted import FittedModel
from ogive.likelihoods.distribution import Distribution
from ogive.selection.fit import fit

SCENARIOS, FEWEST_SCENARIOS, MOST_ROWS = 200, 32, 200_000  # the last is of all the scenarios together


def over_scenarios(post: FittedModel, x: Array) -> Distribution:
    """New observations at the rows of x, which has the time first and NaN in its blanks."""
    # Where blanks told of the target in the past, a blank is itself a reading.
    plain = [j for j, field in enumerate(post.inputs.fields) if not field.flagged and field.twin is None]
    columns = [j for j in plain if np.isnan(x[:, j]).any()]
    if not columns:
        return post.predictive(x)
    rows, rng = np.flatnonzero(np.isnan(x[:, columns]).any(axis=1)), np.random.default_rng(0)
    count = int(np.clip(MOST_ROWS // len(rows), FEWEST_SCENARIOS, SCENARIOS))
    scenarios, typical = np.tile(x[rows], (count, 1, 1)), x.copy()
    for j in columns:
        is_blank = np.isnan(x[rows, j])
        scenarios[:, is_blank, j] = draws = _draws_of(j, post.data, x, count, rng)
        typical[rows[is_blank], j] = np.quantile(draws, 0.5, axis=0, method="nearest")

    function, *others = post.latents_at(typical)
    means = np.tile(function.mean, (count, 1))
    means[:, rows] = post.at(scenarios.reshape(-1, x.shape[1])).mean.reshape(count, -1)
    spread = RootCovariance((means - means.mean(axis=0)).T / np.sqrt(count - 1))
    widened = function.plus_independent(Gaussian.lazy(means.mean(axis=0) - function.mean, spread))
    return post.predictive_from([widened, *others], typical, True, None)


def _draws_of(column: int, past: Data, x: Array, count: int, rng: np.random.Generator) -> Array:
    """Joint draws of one column's blanks in x, given all its other values."""
    time, field = past.inputs.fields[0], past.inputs.fields[column]
    times, values = np.vstack([past.marked, x])[:, [0, column]].T
    is_known, wanted = ~np.isnan(values), x[np.isnan(x[:, column]), 0]
    if not np.ptp(values[is_known]):
        return np.full((count, len(wanted)), values[is_known][0])
    model = fit(
        {time.name: time.decode(times[is_known])},
        values[is_known],
        classify=True if field.kind == "category" else None,
        roles={time.name: "time"},
    )
    return model.predict({time.name: time.decode(wanted)}).sample(count, rng).astype(float)
