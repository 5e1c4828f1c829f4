"""How far held-out rows are from their predictions, in the target's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Labels

OUTSIDE = 0.05  # a row whose chance is lower lies outside its 95% interval


def tail_chances(found: Distribution, y: Array) -> tuple[Array, Array]:
    """Of a value at most, and at least, the one observed. They cost far less than quantiles."""
    return found.cdf(y), found.prob_above(np.nextafter(y, -np.inf))


def as_columns(y: Array, classes: int) -> Array:
    """The values whose errors are squared: the target, or an indicator of each class."""
    return np.eye(classes)[y.astype(int)] if classes else y[:, None]


@dataclass(frozen=True, eq=False)
class Scored:
    """A row for each observation. Classes are their codes, and `predicted` has the probability of each."""

    y: Array
    predicted: Array  # as `as_columns` has them
    chances: Array  # of a value so far out on either side, or of a class no more probable than this one

    @classmethod
    def of(cls, found: Distribution, y: Array) -> "Scored":
        if isinstance(found, Labels):
            return cls.of_shares(found.probabilities, y)
        center = found.mean if np.isfinite(found.mean).all() else found.quantile(0.5)
        return cls(y, center[:, None], np.minimum(2 * np.minimum(*tail_chances(found, y)), 1))

    @classmethod
    def of_shares(cls, probabilities: Array, y: Array) -> "Scored":
        own = np.take_along_axis(probabilities, y.astype(int)[:, None], axis=1)
        return cls(y, probabilities, np.minimum(np.sum(probabilities * (probabilities <= own), axis=1), 1))

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(one).values() for one in parts), strict=True)))

    def take(self, rows: Array) -> "Scored":
        return Scored(self.y[rows], self.predicted[rows], self.chances[rows])

    @property
    def classes(self) -> int:
        """How many there are; 0 for numbers."""
        return 0 if self.predicted.shape[1] == 1 else self.predicted.shape[1]

    @property
    def expected(self) -> Array:
        """The mean, or the most probable class."""
        return self.predicted.argmax(axis=1) if self.classes else self.predicted[:, 0]

    @property
    def residuals(self) -> Array:
        return as_columns(self.y, self.classes) - self.predicted

    @property
    def squares(self) -> Array:
        return np.square(self.residuals).sum(axis=1)

    @property
    def coverage(self) -> float:
        return float(np.mean(self.chances >= OUTSIDE))

    @property
    def error(self) -> float:
        """The one that skill is measured by: the RMSE, or for classes the log loss."""
        if not self.classes:
            return float(np.sqrt(self.squares.mean()))
        own = self.predicted[np.arange(len(self.y)), self.y.astype(int)]
        return float(-np.log(np.maximum(own, 1e-300)).mean())

    @property
    def scores(self) -> dict[str, float]:
        if self.classes:
            return {"accuracy": float(np.mean(self.expected == self.y)), "log_loss": self.error}
        return {"rmse": self.error, "coverage": self.coverage}


def scores_text(scores: dict[str, float]) -> str:
    if "accuracy" in scores:
        return f"{scores['accuracy']:.1%} right, log loss {scores['log_loss']:.4g}"
    error = f"RMSE {scores['rmse']:.4g}, " if "rmse" in scores else ""
    return f"{error}{scores['coverage']:.0%} inside the 95% intervals" if scores else ""
