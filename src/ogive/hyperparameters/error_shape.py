"""Learns the shape of a table's errors from leave-one-out, and keeps it if it holds for other rows."""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.codes import relative_ranks
from ogive.data.folds import shuffled
from ogive.hyperparameters.uncertainty import table_columns
from ogive.inference.fitted import FittedModel
from ogive.likelihoods.shaped import KNOTS, ErrorShape, bent, centred

FEWEST_ROWS, FEWEST_COLUMNS = 60, 3
CENTERS = 15
BANDWIDTH = 0.35  # in ranks of the predicted value, times the rows to the power −1/5
PRIOR_ROWS, PRIOR_ROWS_IN_A_TAIL = 20, 2
LEAST_SLOPE, TAIL_SLOPES = 0.05, (0.7, 1.5)
LEAST_SPREAD = 5  # of left-out predictions, in sds over the rows; with less, each mirrors the row that it left out
USUAL = 0.95  # the share of the rows whose sds count as usual
FOLDS = 5
LEAST_SIGN = 0.5  # of the gain in CRPS, in standard errors
MOST_MISSED = 0.1  # by its 95% intervals
SCORES = np.linspace(-2.25, 2.25, 19)  # at whose quantiles the CRPS is summed


def is_of_a_table(post: FittedModel) -> bool:
    """Whether `og.fit` made it of several columns without dates, even if it then found a use for none of them."""
    roles = [field.role for field in post.inputs.fields if not field.added]
    is_wide = len(roles) >= FEWEST_COLUMNS and not {"time", "place"} & set(roles) and bool(post.spec.components)
    is_dated = any(column.is_time for column in post.inputs.columns)
    return bool(table_columns(post.spec) or is_wide) and not is_dated


def with_error_shape(post: FittedModel) -> FittedModel:
    """For a model with Gaussian noise, whose rows are all recorded alike."""
    from scipy.special import ndtr

    spec, data = post.spec, post.data
    if spec.likelihood.inference == "laplace" or data.extras or len(data) < FEWEST_ROWS:
        return post
    rows, order = spec.on_its_scale(data).observed, shuffled(data)
    left = spec.likelihood.predictive(post.cavities, rows, True)
    mean, sd, least = left.mean[order], left.sd[order], post.cavities[0].sd[order]
    if not sd.min() > 1e-9 * np.std(rows.y) > 0:
        return post
    errors, folds = (rows.y[order] - mean) / sd, np.arange(len(data)) % FOLDS
    tables = np.empty((len(data), len(KNOTS)))
    for fold in range(FOLDS):
        out = folds == fold
        tables[out] = shape_of(mean[~out], sd[~out], errors[~out]).at(mean[out], sd[out], least[out])

    def losses(scores: Array) -> Array:
        gaps = spec.values_of(mean + sd * scores) - data.y[order]
        return np.exp(-0.5 * SCORES**2) @ (((gaps > 0) - ndtr(SCORES)[:, None]) * gaps)

    gains = losses(SCORES[:, None]) - losses(bent(tables, np.tile(SCORES[:, None], len(data))))
    if not gains.mean() > LEAST_SIGN * gains.std() / np.sqrt(len(gains)):
        return post
    # The CRPS hardly minds a narrow miss: where most rows are predicted exactly, a shape can exclude them all.
    lower, upper = bent(tables, np.tile([[-1.96], [1.96]], len(data)))
    if np.mean((errors < lower) | (errors > upper)) > max(MOST_MISSED, np.mean(np.abs(errors) > 1.96)):
        return post
    return replace(post, error_shape=shape_of(mean, sd, errors))


def shape_of(mean: Array, sd: Array, errors: Array) -> ErrorShape:
    """Local quantiles of the standardised errors, shrunk towards one shape for all at the local size."""
    from scipy.special import ndtr

    count, ranks, grid = len(mean), relative_ranks(mean), np.linspace(0, 1, CENTERS)
    near = np.exp(-0.5 * ((grid[:, None] - ranks) / (BANDWIDTH * count**-0.2)) ** 2)
    if np.std(mean) < LEAST_SPREAD * sd.mean() / count:
        near[:] = 1
    totals, sizes = near.sum(axis=1), np.abs(errors) * np.sqrt(np.pi / 2)
    sizes = (near @ sizes + PRIOR_ROWS * sizes.mean()) / (totals + PRIOR_ROWS)
    scores = KNOTS[1:-1]
    tails = 2 * ndtr(-np.abs(scores))
    common = _quantiles(errors / np.interp(ranks, grid, sizes), np.ones((1, count)), ndtr(scores))
    common = (count * tails * common + PRIOR_ROWS_IN_A_TAIL * scores) / (count * tails + PRIOR_ROWS_IN_A_TAIL)
    seen = totals[:, None] * np.sqrt(tails)
    table = seen * _quantiles(errors, near, ndtr(scores)) + PRIOR_ROWS * sizes[:, None] * common
    table = np.sort(table / (seen + PRIOR_ROWS), axis=1)
    steps = np.maximum(np.diff(table), LEAST_SLOPE * np.diff(scores) * sizes[:, None])
    outer = np.column_stack([steps[:, :4].sum(axis=1), steps[:, -4:].sum(axis=1)])  # each over one unit of z
    outer = np.clip(outer, TAIL_SLOPES[0] * np.minimum(sizes[:, None], 1), TAIL_SLOPES[1])
    table = np.cumsum(np.column_stack([np.zeros(CENTERS), outer[:, 0], steps, outer[:, 1]]), axis=1)
    return ErrorShape(np.quantile(mean, grid), centred(table), float(np.quantile(sd, USUAL)))


def _quantiles(values: Array, weights: Array, levels: Array) -> Array:
    """For each row of weights. The k-th of n equal ones stands at k / (n + 1), where a new value would fall."""
    order = np.argsort(values)
    ordered = weights[:, order]
    places = (np.cumsum(ordered, axis=1) + (1 - ordered) / 2) / (ordered.sum(axis=1, keepdims=True) + 1)
    return np.array([np.interp(levels, row, values[order]) for row in places])
