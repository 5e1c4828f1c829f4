"""What is expected at some rows, in the user's units."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import numbers

if TYPE_CHECKING:
    import pandas as pd


class Prediction:
    """One distribution for each row. A row that could not be predicted keeps its place, with NaN.

    `known` marks the rows that `distribution` covers, and `index` labels the rows of `to_frame`.
    """

    def __init__(self, distribution: Gaussian, known: Array | None = None, index: Any = None) -> None:
        self._distribution, self._known, self._index = distribution, known, index

    def __len__(self) -> int:
        return len(self._distribution if self._known is None else self._known)

    @cached_property
    def mean(self) -> Array:
        return self._placed(self._distribution.mean)

    @cached_property
    def sd(self) -> Array:
        return self._placed(self._distribution.sd)

    @property
    def var(self) -> Array:
        return self.sd**2

    @property
    def median(self) -> Array:
        return self.quantile(0.5)

    @property
    def cov(self) -> Array:
        """The covariance between the rows."""
        return self._placed(self._placed(self._distribution.cov).T)

    def quantile(self, probability: ArrayLike) -> Array:
        return self._placed(self._distribution.quantile(probability))

    def interval(self, mass: float = 0.95) -> tuple[Array, Array]:
        """(lower, upper): the central interval of each row."""
        lower, upper = self._distribution.interval(mass)
        return self._placed(lower), self._placed(upper)

    def cdf(self, threshold: ArrayLike) -> Array:
        return self._placed(self._distribution.cdf(self._picked(threshold)))

    def prob_above(self, threshold: ArrayLike) -> Array:
        return self._placed(self._distribution.prob_above(self._picked(threshold)))

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density of each row's value, on its own."""
        z, sd = self._distribution.zscore(self._picked(y)), self._distribution.sd
        with np.errstate(divide="ignore", invalid="ignore"):
            density = -0.5 * (z**2 + np.log(2 * np.pi)) - np.log(sd)
        return self._placed(np.where(np.isinf(z), -np.inf, density))

    def sample(self, count: int | None = None, rng: Seed = None) -> Array:
        """Joint draws, as rows."""
        return self._placed(self._distribution.sample(count, rng))

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        import pandas as pd

        lower, upper = self.interval(level)
        return pd.DataFrame({"mean": self.mean, "sd": self.sd, "lower": lower, "upper": upper}, index=self._index)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=6, edgeitems=3):
            return f"Prediction({len(self):,} rows, mean={self.mean}, sd={self.sd})"

    def _placed(self, values: Array) -> Array:
        if self._known is None:
            return values
        placed = np.full((*values.shape[:-1], len(self)), np.nan)
        placed[..., self._known] = values
        return placed

    def _picked(self, given: ArrayLike) -> Array:
        values = numbers(given, "the value")
        if values.shape == (len(self), 1):
            values = values[:, 0]
        if values.ndim and values.shape[-1] not in (1, len(self)):
            raise OgiveError(
                f"got {values.shape[-1]:,} values for {len(self):,} rows; give one each, or one for all"
            )
        return values if self._known is None or values.shape[-1:] != (len(self),) else values[..., self._known]
