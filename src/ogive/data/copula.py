"""What a row's other inputs say about one that is blank: a Gaussian copula with the columns' own marginals.

Numbers enter as normal scores, and categories as indicators of their levels. The covariance comes from
expectation-maximisation, so rows with blanks count too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
from scipy.special import ndtri

from ogive.arrays import Array
from ogive.solvers.base import shuffled_rows

POINTS = 32  # plausible values for each row
MOST_ROWS = 2000
FEWEST_VALUES = 100  # of a column that is mostly blank, among those rows
MOST_INDICATORS = 20  # rarer levels neither predict nor are predicted
MOST_STEPS, TOLERANCE = 50, 1e-3
NUMBERS_AT_ONCE = 2_000_000


class _Numbers:
    width = 1

    def __init__(self, values: Array) -> None:
        self._sorted, self._knots = np.sort(values), ndtri((np.arange(len(values)) + 0.5) / len(values))
        self._distinct, tie, counts = np.unique(self._sorted, return_inverse=True, return_counts=True)
        shared = np.bincount(tie, self._knots) / counts
        # Ties narrow the scores, and a rare value would then never be drawn.
        self._scores = shared * self._knots.std() / shared[tie].std() if len(counts) > 1 else np.zeros(1)

    def scores(self, values: Array) -> Array:
        return np.where(np.isnan(values), np.nan, np.interp(values, self._distinct, self._scores))[:, None]

    def values(self, scores: Array) -> Array:
        return np.interp(scores[..., 0], self._knots, self._sorted)


class _Levels:
    def __init__(self, codes: Array, name: str) -> None:
        self._codes, counts = np.unique(codes, return_counts=True)
        self._shares = counts / len(codes)
        common = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
        self._common = common[counts[common] < len(codes)]
        self._sds = np.sqrt(self._shares * (1 - self._shares))[self._common]
        self.width = len(self._common)
        # Each column takes the points in an order of its own, so that two blank categories vary independently.
        self._cuts = (_shuffle(POINTS, crc32(name.encode(errors="surrogatepass")) % 9973) + 0.5) / POINTS

    def scores(self, codes: Array) -> Array:
        scores = ((codes[:, None] == self._codes[self._common]) - self._shares[self._common]) / self._sds
        return np.where(np.isin(codes, self._codes)[:, None], scores, np.nan)  # a new level says nothing

    def values(self, scores: Array) -> Array:
        """Each level takes as many of the points as its chance deserves. The scores are the expected ones."""
        chances = np.tile(self._shares, (len(scores), 1))
        chances[:, self._common] += scores[:, 0] * self._sds
        total = np.cumsum(np.maximum(chances, 0.05 * self._shares), axis=1)
        below = (total[:, :-1] < cut * total[:, -1:] for cut in self._cuts)
        return self._codes[np.column_stack([one.sum(axis=1) for one in below])]


@dataclass(frozen=True, eq=False)
class Copula:
    """Of the named columns. It is worked out from `rows`, which have NaN in their blanks, when first needed."""

    names: tuple[str, ...]
    is_category: tuple[bool, ...]
    rows: Array

    @classmethod
    def of(cls, names: tuple[str, ...], is_category: tuple[bool, ...], rows: Array) -> "Copula":
        if len(rows) > MOST_ROWS:
            rows = rows[shuffled_rows(np.nan_to_num(rows))]
            known = ~np.isnan(rows)
            is_needed = (known & (np.cumsum(known, axis=0, dtype=np.int32) <= FEWEST_VALUES)).any(axis=1)
            rows = rows[is_needed | (np.arange(len(rows)) < MOST_ROWS)]
        return cls(names, is_category, rows)

    def expected_scores(self, rows: Array) -> Array:
        """The rows' scores, with the expected ones in the blanks."""
        scores = self._scores(rows)
        for own, columns, means, _ in _conditionals(scores - self._gaussian[0], self._gaussian[1]):
            scores[own[:, None], columns] = means + self._gaussian[0][columns]
        return scores

    def plausible(self, rows: Array) -> Array:
        """As (rows, POINTS, columns): each row with equally likely values in its blanks. Nothing is random."""
        (centre, precision, inflation), scores = self._gaussian, self._scores(rows)
        is_number = np.repeat(np.logical_not(self.is_category), [one.width for one in self._marginals])
        drawn = np.repeat(scores[:, None], POINTS, axis=1)
        for own, columns, means, covariances in _conditionals(scores - centre, precision):
            # Principal axes, with signs of their own, do not depend on the order of the columns.
            varies = is_number[columns]
            variances, axes = np.linalg.eigh(covariances * varies[:, :, None] * varies[:, None, :])
            axes *= np.where((axes**3).sum(axis=1, keepdims=True) < -1e-9, -1, 1)
            roots = (axes * np.sqrt(np.maximum(variances, 0))[:, None, :])[:, :, ::-1]
            within = np.maximum(np.einsum("ijj->ij", covariances), 1e-300)
            roots = roots * np.sqrt(np.clip(1 / within, 1, inflation))[:, :, None]
            steps = roots @ _normal_points(columns.shape[1]).T
            drawn[own[:, None], :, columns] = (means + centre[columns])[:, :, None] + steps
        found, start = np.repeat(rows[:, None], POINTS, axis=1), 0
        for j, marginal in enumerate(self._marginals):
            blank = np.isnan(rows[:, j])
            found[blank, :, j] = marginal.values(drawn[blank, :, start : start + marginal.width])
            start += marginal.width
        return found

    @cached_property
    def _marginals(self) -> list[_Numbers | _Levels]:
        known = (values[~np.isnan(values)] for values in self.rows.T)
        columns = zip(self.names, self.is_category, known, strict=True)
        return [_Levels(values, name) if is_category else _Numbers(values) for name, is_category, values in columns]

    def _scores(self, rows: Array) -> Array:
        return np.hstack([one.scores(values) for one, values in zip(self._marginals, rows.T, strict=True)])

    @cached_property
    def _gaussian(self) -> tuple[Array, Array, float]:
        """The scores' mean and precision, and by how much errors on new rows exceed those on the fitted ones."""
        scores = self._scores(self.rows)
        count, width = scores.shape
        prior_rows = 1 + width / 10  # in which the columns are independent
        centre, covariance = np.zeros(width), np.eye(width)
        for _ in range(MOST_STEPS):
            completed, scatter = scores - centre, prior_rows * np.eye(width)
            for own, columns, means, covariances in _conditionals(scores - centre, np.linalg.inv(covariance)):
                completed[own[:, None], columns] = means
                cells = columns[:, :, None] * width + columns[:, None, :]
                scatter += np.bincount(cells.ravel(), covariances.ravel(), width**2).reshape(width, width)
            shift = completed.sum(axis=0) / (count + prior_rows)
            completed -= shift
            centre, earlier = centre + shift, covariance
            covariance = (completed.T @ completed + scatter) / (count + prior_rows)
            if np.abs(covariance - earlier).max(initial=0) < TOLERANCE:
                break
        precision = np.linalg.inv(covariance)
        used = width - prior_rows / (count + prior_rows) * np.trace(precision)  # degrees of freedom
        return centre, precision, max(1 - used / count, 0.1) ** -2


def _conditionals(scores: Array, precision: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
    """For rows with equally many blanks: those rows, the blank columns, and their means and covariances."""
    blank = np.isnan(scores)
    counts, pulls = blank.sum(axis=1), np.where(blank, 0, scores) @ precision
    for count in np.unique(counts[counts > 0]).tolist():
        rows = np.flatnonzero(counts == count)
        for own in np.array_split(rows, min(len(rows), 1 + len(rows) * count**2 // NUMBERS_AT_ONCE)):
            columns = np.nonzero(blank[own])[1].reshape(-1, count)
            covariances = np.linalg.inv(precision[columns[:, :, None], columns[:, None, :]])
            yield own, columns, -np.einsum("ijk,ik->ij", covariances, pulls[own[:, None], columns]), covariances


def _normal_points(width: int) -> Array:
    """Pairs of opposite points, with unit variance. Up to POINTS / 2 columns are exactly uncorrelated."""
    half = POINTS // 2
    quantiles = ndtri((2 * np.arange(half) + 0.5) / POINTS)  # with their opposites, one in each stratum
    blocks = []
    for start in range(0, width, half):
        columns = np.column_stack([quantiles[_shuffle(half, start + j)] for j in range(half)])
        axes, triangle = np.linalg.qr(columns)
        blocks.append(axes * np.where(triangle.diagonal() < 0, -1, 1) * np.sqrt(half))
    points = np.hstack(blocks)[:, :width]
    return np.stack([points, -points], axis=1).reshape(POINTS, width)


def _shuffle(count: int, key: int) -> Array:
    """A permutation for each key, which no release of NumPy can change."""
    return np.argsort([crc32(str(crc32(f"{key} {j}".encode())).encode()) for j in range(count)], kind="stable")
