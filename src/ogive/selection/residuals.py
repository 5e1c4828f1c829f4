"""Cheap signs, in the leave-one-out errors of a Gaussian fit, that another scale or likelihood would do better.

Each gain is a rough forecast of the rise in log evidence.
"""

import numpy as np

from ogive.arrays import Array
from ogive.inference.fitted import FittedModel

GROSS = 6.0  # robust standard deviations
APART, MOST_WILD = 4.0, 0.1


def _stand_apart(y: Array) -> Array:
    """A few values several times farther from the median than any other. A fit may pass through them unnoticed."""
    deviations = np.abs(y - np.median(y))
    top = np.sort(deviations)[-max(1, int(MOST_WILD * len(y))) - 1 :]
    leaps = np.flatnonzero((top[1:] > APART * top[:-1]) & (top[:-1] > 0))
    return deviations > (top[leaps[0]] if len(leaps) else np.inf)


class Residuals:
    def __init__(self, post: FittedModel) -> None:
        errors, variances = post.process.left_out()
        self.wild = _stand_apart(post.data.y)
        self.x, self.z = post.data.x, errors / np.sqrt(variances)
        self.leverage = float(np.mean(1 - post.process.factor.noise / variances))
        self.fitted = post.spec.on_its_scale(post.data).y - errors
        self.z = self.z / (np.sqrt(np.mean(self.z**2)) or 1.0)

    @property
    def gross(self) -> Array:
        """Rows so far out that they will have bent the fit, judged against the bulk of the errors."""
        deviations = np.abs(self.z - np.median(self.z))
        return self.wild | (deviations > GROSS * np.quantile(deviations, 0.75) / 1.15)

    @property
    def bent(self) -> bool:
        """Whether the gross errors outweigh all the others."""
        return bool(self.wild.any() or np.sum(self.z[self.gross] ** 2) > 0.6 * len(self.z))

    def tail_gain(self) -> float:
        """From Student-t errors with four degrees of freedom, at their best scale."""
        squares = (self.z - np.median(self.z)) ** 2 + 1e-24
        variance = float(np.median(squares))
        for _ in range(15):
            variance = float(np.mean(5 * squares / (4 + squares / variance)))
        heavy = np.log(0.375) - 0.5 * np.log(variance) - 2.5 * np.log1p(squares / (4 * variance))
        return float(heavy.sum() + len(squares) * 0.5 * (np.log(2 * np.pi) + 1))

    def uneven_gains(self, labels: list[int]) -> Array:
        """For each input, from a variance for each stretch of it, or for each level of the columns of `labels`.

        Sizes count by rank, so that a few outliers are not taken for a noisy stretch.
        """
        count = len(self.z)
        ranks = np.argsort(np.argsort(np.abs(self.z))) + 0.5
        squares = -np.log1p(-ranks / count)  # exponential scores, of mean 1 and variance 1
        stretches = int(np.clip(np.sqrt(count) / 3, 2, 8))
        gains = []
        for j, column in enumerate(self.x.T):
            stretch = np.searchsorted(np.quantile(column, np.linspace(0, 1, stretches + 1)[1:-1]), column)
            stretch = np.unique(column, return_inverse=True)[1] if j in labels else stretch
            sizes = np.bincount(stretch)
            sums = np.bincount(stretch, squares - squares.mean())[sizes > 0]
            gains.append(0.5 * (np.sum(sums**2 / sizes[sizes > 0]) - (len(sums) - 1)))
        return np.array(gains) - np.log(len(gains))
