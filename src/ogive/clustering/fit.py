"""`og.cluster`."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from ogive.arrays import ColumnLike, DurationLike, Seed, TableLike
from ogive.clustering.batches import Curve
from ogive.clustering.clusters import Clusters
from ogive.clustering.cutting import Collection, Cutting
from ogive.clustering.learning import MixtureProblem
from ogive.clustering.rows import read_rows
from ogive.clustering.search import search
from ogive.clustering.spikes import Screen
from ogive.errors import OgiveError
from ogive.gaussian.inputs import count, generator
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.text import as_kernel
from ogive.threads import entry_point

MOST_CLUSTERS = 100
LONG = 50  # points, beyond which a curve may well have a slow and a fast part
STYLES = ("matern(nu=1.5)", "matern(nu=0.5)", "rbf")  # of the deviations
RESOLUTIONS = (8, 2000)
MOST_SEARCHES = 4  # each without the spikes that the last one showed
FEW = 0.002  # of the readings; fewer spikes are not worth another search, unless they have made a cluster


@entry_point
def cluster(
    x: TableLike,
    y: TableLike | None = None,
    by: ColumnLike | None = None,
    *,
    every: DurationLike | None = None,
    align: bool = False,
    remove: str | None = None,
    clusters: int | None = None,
    kernel: Kernel | str | None = None,
    deviation: Kernel | str | None = None,
    resolution: int = 200,
    rng: Seed = 0,
) -> Clusters:
    """Sorts whole series into clusters, each with a mean curve: a mixture of Gaussian processes.

    Parameters
    ----------
    x : table
        The times of a long table, or a frame that holds y and `by` too. Or the times of the columns of a wide y; or
        a wide frame by itself, with times as its columns.
    y : str or array_like, optional
        The values, or their column's name. A wide y has a row for each series, and NaN in the gaps.
    by : str or array_like, optional
        Each row's series, or that column's name.
    every : str or float, optional
        Cuts series into pieces: "hour", "day", "week", "month", "quarter", "year" or a length.
    align : bool, default False
        Measures time from each series' first row.
    remove : {"level", "scale"}, optional
        Ignores each series' level, or its level and its size.
    clusters : int, optional
        Their number, up to 100. By default it is chosen.
    kernel, deviation : Kernel or str, optional
        That of the mean curves, and that of a series around its cluster's.
    resolution : int, default 200
        A series with more points is averaged down to about this many.
    rng : int or numpy.random.Generator, default 0
        Seeds the samples of series from which a large job learns.

    Returns
    -------
    Clusters
        With `labels`, `memberships` and `curves()`.

    Examples
    --------
    >>> t = np.linspace(0, 6, 10)
    >>> y = [np.sin(t)] * 8 + [np.cos(t)] * 6 + np.random.default_rng(0).normal(0, 0.1, (14, 10))
    >>> og.cluster(t, y).sizes
    array([8, 6])
    """
    if clusters is not None and not 1 <= count(clusters, "clusters") <= MOST_CLUSTERS:
        raise OgiveError(f"clusters must be from 1 to {MOST_CLUSTERS}, got {clusters}; leave it out to choose it")
    if not RESOLUTIONS[0] <= count(resolution, "resolution") <= RESOLUTIONS[1]:
        raise OgiveError(f"resolution must be from {RESOLUTIONS[0]} to {RESOLUTIONS[1]:,} points, got {resolution}")
    draws, rows = generator(rng), read_rows(x, y, by)
    cutting, series = Cutting(every, align, remove, resolution).apply(rows)
    _require_comparable(series, cutting, clusters, rows.target)
    scales = 2 if max(len(curve.times) for curve in series.curves) > LONG else 1
    constant = ["constant"] if remove is None else []
    smooth, *styles = (" + ".join([term] * scales + constant) for term in ("matern", *STYLES))
    kernels = [smooth if kernel is None else kernel, *(styles if deviation is None else [deviation])]

    # An order that comes from the numbers, so that neither names nor the order of rows can matter.
    order = np.lexsort(np.transpose([(c.times.mean(), c.values[0], c.values[-1]) for c in series.curves]))
    places = np.argsort(order)
    level = 0.0 if remove else float(np.median([curve.values.mean() for curve in series.curves]))
    curves = [replace(series.curves[i], values=series.curves[i].values - level) for i in order]
    columns, times = (
        [InputColumn(series.axis.name, series.axis.kind)],
        np.concatenate([c.times for c in curves])[:, None],
    )
    means, *own = (as_kernel(one).bind(columns, times) for one in kernels)
    spikes: dict[int, Curve] = {}
    for _ in range(MOST_SEARCHES):
        kept = [spikes.get(i, curve) for i, curve in enumerate(curves)]
        problem = MixtureProblem(kept, means, own, bool(remove), resolution, draws)
        fit = search(problem, clusters, None if every is None else places)
        spikes |= Screen(fit, remove == "scale").despiked(curves)
        fresh = np.array([len(one.times) - len(spikes.get(i, one).times) for i, one in enumerate(kept)])
        labels = fit.mixture.labels
        if fresh.sum() < FEW * len(times) and np.all(np.bincount(labels, fresh > 0) <= np.bincount(labels) / 2):
            break
    spiky = order[sorted(spikes)]
    return Clusters(fit, places, spiky, level, series, cutting, rows, chosen=clusters is None)


def _require_comparable(series: Collection, cutting: Cutting, clusters: int | None, target: str) -> None:
    curves, time = series.curves, series.axis.name
    if len(curves) < 2:
        remedy = "check by" if cutting.every is None else f"cut more finely than every {cutting.every}"
        raise OgiveError(f"there is only one series, and clustering needs several; {remedy}")
    if clusters is not None and clusters > len(curves):
        raise OgiveError(f"cannot make {clusters} clusters of {len(curves)} series; ask for fewer")
    if all(curve.times[0] == curve.times[-1] for curve in curves):
        remedy = "check that by names whole series" if cutting.every is None else "cut into longer pieces"
        raise OgiveError(f"no series has more than one value of {time!r}, so there are no curves; {remedy}")
    if not np.ptp(np.concatenate([curve.values for curve in curves])):
        where = " in each series" if cutting.remove else ""
        raise OgiveError(f"{target!r} is constant{where}; there are no curves")
    starts, ends = np.sort([[curve.times[0] for curve in curves], [curve.times[-1] for curve in curves]])
    at_once = np.max(np.arange(1, len(curves) + 1) - np.searchsorted(ends, starts))
    if at_once == 1:
        raise OgiveError(
            f"no two series overlap in {time!r}, so they cannot be compared; "
            "measure time from the start of each with align"
        )
    if at_once < len(curves) / 4:
        warnings.warn(
            f"at most {at_once:,} of the {len(curves):,} series overlap in {time!r}, and each is compared only "
            "with those at its own times; to measure time from the start of each, use align",
            stacklevel=4,
        )
