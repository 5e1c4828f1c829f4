"""Whether a target of small whole numbers is better taken for counts, and on which link."""

from collections.abc import Iterator

import numpy as np

from ogive.data.rows import Data
from ogive.inference.fitted import FittedModel
from ogive.likelihoods.counts import NegativeBinomial
from ogive.likelihoods.transforms import Softplus
from ogive.selection.search import Rival, Search

FEWEST_ROWS = 12
SMALL_MEAN = 3
LARGE_COUNT = 30  # if most that are not zero exceed it, a power scale does as well and is quicker
HEADROOM = 3  # the knee of a rate's gentler link, over the highest rate


def may_be_counts(data: Data) -> bool:
    """Zero has to be in reach: well above it, a Gaussian or its log does as well."""
    y = data.y
    is_whole = not data.extras and y.min() == 0 and bool((y == np.round(y)).all())
    return is_whole and len(y) >= FEWEST_ROWS and 0 < y.mean() < 2 * y.std() and np.median(y[y > 0]) <= LARGE_COUNT


def as_counts(search: Search) -> Iterator[Rival]:
    """The rate is exponential below the mean count and straight above it, so that a trend does not explode.

    Along a time, larger counts may also run straight all the way down.
    """
    bounds, mean = search.template.bounds, float(f"{search.data.y.mean():.2g}")
    has_other_bounds = bounds and bounds.pair != (0, None)
    if not may_be_counts(search.data) or has_other_bounds or search.best.spec.outputs is not None:
        return
    knees = {"taking the target for counts": mean}
    if search.columns.time is not None and mean > SMALL_MEAN:
        knees["taking the target for counts whose parts add up"] = 1.0
    for name, knee in knees.items():
        yield Rival(name, search.on_other_scale(likelihood=NegativeBinomial(link=Softplus(knee)), transform=None))


def gentler_link(post: FittedModel) -> NegativeBinomial | None:
    """For a rate on the log link, if away from the data its mean would be above any rate that was seen.

    Long runs of zeros leave the log so uncertain that its upper tail alone would make that mean. The other link is
    nearly the log over the rates that were seen, and straight far beyond.
    """
    data, trend = post.data, post.process.design.trend
    highest = float(np.max((data.y + 1) / data.extras["exposure"]))
    level = np.mean(trend.given(data.x) + trend.basis(data.x) @ post.process.trend_weights[0])
    if level + post.spec.kernel.diagonal(data.x).mean() / 2 <= np.log(highest):
        return None
    return NegativeBinomial(link=Softplus(float(f"{HEADROOM * highest:.2g}")))
