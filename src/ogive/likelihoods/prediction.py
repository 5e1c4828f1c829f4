"""What is expected at some rows, in the user's units."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import numbers
from ogive.likelihoods.distribution import Distribution, log_density
from ogive.likelihoods.labels import Labels, codes_of

if TYPE_CHECKING:
    import pandas as pd

_NO_LABELS = 'this model predicts numbers, not classes; to classify, fit it with likelihood="multiclass"'


class _NoLabels(OgiveError, AttributeError):
    """An AttributeError too, so that hasattr tells the two kinds of prediction apart."""


class Prediction:
    """One distribution for each row. A row that could not be predicted keeps its place, with NaN.

    `known` marks the rows that `distribution` covers, and `index` labels the rows of `to_frame`.
    """

    def __init__(
        self, distribution: Gaussian | Distribution, known: Array | None = None, index: Any = None
    ) -> None:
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
        return self._placed(self._distribution.quantile(self._at_known(numbers(probability, "probability"))))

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
        return self._placed(log_density(self._distribution, self._picked(y)))

    def sample(self, count: int | None = None, rng: Seed = None) -> Array:
        """Joint draws, as rows."""
        return self._placed(self._distribution.sample(count, rng))

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        import pandas as pd

        lower, upper = self.interval(level)
        return pd.DataFrame({"mean": self.mean, "sd": self.sd, "lower": lower, "upper": upper}, index=self._index)

    @property
    def classes(self) -> Array:
        raise _NoLabels(_NO_LABELS)

    @property
    def probabilities(self) -> Array:
        raise _NoLabels(_NO_LABELS)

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
        return self._at_known(values)

    def _at_known(self, values: Array) -> Array:
        """Of one value for each row, those of the rows that have a distribution."""
        return values if self._known is None or values.shape[-1:] != (len(self),) else values[..., self._known]


class LabelPrediction(Prediction):
    """The probability of each class in each row.

    Two classes also have a mean, an sd and intervals: of their own values if they are numbers, or else of 0 and 1.
    """

    _distribution: Labels

    @property
    def classes(self) -> Array:
        return np.array(self._distribution.classes)

    @property
    def probabilities(self) -> Array:
        """A row for each input and a column for each of `classes`. Each row sums to one."""
        return self._placed(self._distribution.probabilities.T).T

    @property
    def labels(self) -> Array:
        """The most probable class of each row."""
        return self._named(self._distribution.probabilities.argmax(axis=1))

    def probability_interval(self, mass: float = 0.95) -> tuple[Array, Array]:
        """(lower, upper), shaped like `probabilities`: how well the data pins each of them down."""
        lower, upper = self._distribution.probability_interval(mass)
        return self._placed(lower.T).T, self._placed(upper.T).T

    def logpdf(self, y: ArrayLike) -> Array:
        """The log probability of each row's label."""
        return super().logpdf(codes_of(y, self._distribution.classes, "y") if self._distribution.noise else y)

    def sample(self, count: int | None = None, rng: Seed = None) -> Array:
        """Joint draws of labels, as rows. Without noise: of `mean`, or for several classes of `probabilities`."""
        draws = self._distribution.sample(count, rng)
        if self._distribution.noise:
            return self._named(draws)
        return self._placed(draws).swapaxes(-1, -2) if len(self.classes) > 2 else self._placed(draws)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """The most probable label, then each class's probability."""
        import pandas as pd

        columns = {f"prob_{name}": one for name, one in zip(self.classes, self.probabilities.T, strict=True)}
        return pd.DataFrame({"label": self.labels} | columns, index=self._index)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, edgeitems=3):
            return f"Prediction({len(self):,} rows, classes={self.classes}, probabilities=\n{self.probabilities})"

    def _named(self, codes: Array) -> Array:
        if self._known is None:
            return self.classes[codes]
        named = np.full((*codes.shape[:-1], len(self)), None)
        named[..., self._known] = self.classes[codes]
        return named


def as_prediction(
    distribution: Gaussian | Distribution, known: Array | None = None, index: Any = None
) -> Prediction:
    return (LabelPrediction if isinstance(distribution, Labels) else Prediction)(distribution, known, index)
