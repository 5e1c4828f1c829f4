"""Whether a target of small whole numbers is better taken for counts."""

from collections.abc import Iterator

import numpy as np

from ogive.data.rows import Data
from ogive.likelihoods.counts import NegativeBinomial
from ogive.selection.search import Rival, Search

FEWEST_ROWS = 20


def may_be_counts(data: Data) -> bool:
    """Zero has to be in reach: well above it, a Gaussian or its log does as well."""
    y = data.y
    whole = data.error_bars is None and y.min() == 0 and bool((y == np.round(y)).all())
    return whole and len(y) >= FEWEST_ROWS and 0 < y.mean() < 2 * y.std()


def as_counts(search: Search) -> Iterator[Rival]:
    if may_be_counts(search.data) and search.best.spec.is_exact:
        yield Rival(
            "taking the target for counts", search.on_other_scale(likelihood=NegativeBinomial(), transform=None)
        )
