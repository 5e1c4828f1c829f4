"""From a table to a posterior in one call."""

from typing import Any

from ogive.kernels.base import Kernel
from ogive.model.gaps import data_without_gaps
from ogive.model.gp import GP
from ogive.model.posterior import Posterior


def fit(
    x: Any,
    y: Any,
    y_sd: Any = None,
    *,
    kernel: Kernel | str | None = None,
    noise: Any = None,
    mean: Any = None,
    solver: str = "auto",
) -> Posterior:
    """Fits a model to arrays or data frames that may have gaps. What you specify stays as given."""
    return GP(kernel, noise, mean, solver).fit_data(data_without_gaps(x, y, y_sd))
