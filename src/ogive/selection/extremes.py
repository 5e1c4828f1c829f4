"""An extreme is signal until it is shown to be noise."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with
from ogive.hyperparameters.outliers import FAR
from ogive.inference.fitted import FittedModel
from ogive.kernels.durations import DAYS_IN
from ogive.queries.discounted import neighbours, outlyingness

ALIKE = 0.2  # a row agrees with an extreme one if it is off the same way, by at least this share as much
# Days after which something may recur, and by how many the calendar may be off.
LAGS = ((1.0, 0.0), (7.0, 0.0), (DAYS_IN["y"] / 12, 2.5), (DAYS_IN["y"], 1.0))


def are_signal(post: FittedModel) -> bool:
    """Whether most of what a heavy-tailed model dismisses recurs on the calendar, or has neighbours that agree."""
    sizes = outlyingness(post)
    far = np.flatnonzero(np.abs(sizes) > FAR)
    if len(far) < 2:
        return False
    agree = np.zeros(len(far), bool)
    for others in (*neighbours(post.data, far).T, *_echoes(post, far)):
        agree |= (others != far) & (np.abs(sizes[others]) > FAR) & (sizes[others] / sizes[far] > ALIKE)
    return bool(np.average(agree, weights=sizes[far] ** 2) > 0.5)


def _echoes(post: FittedModel, far: Array) -> Iterator[Array]:
    """For each lag, the dismissed row that long before or after each; the row itself where there is none."""
    for column in columns_with(post.data, "time"):
        if post.inputs.fields[column].kind == "date":
            order = far[np.argsort(post.data.x[far, column])]
            times, own = post.data.x[order, column], post.data.x[far, column]
            for lag, slack in [*LAGS, *((-lag, slack) for lag, slack in LAGS)]:
                places = np.searchsorted(times, own + lag - slack - 1e-6).clip(max=len(far) - 1)
                yield np.where(np.abs(times[places] - own - lag) <= slack + 1e-6, order[places], far)
