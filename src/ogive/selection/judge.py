"""Compares models of different likelihoods or scales as the user will: on held-out rows, in the target's units."""

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.folds import Fold, matching_folds, shuffled
from ogive.data.rows import Data
from ogive.likelihoods.distribution import Distribution
from ogive.queries.held_out import held_out
from ogive.selection.candidates import Candidate

MOST_SCORED = 200  # rows of each fold
MOST_LOSS = 1.1, 1.5  # the factor by which the mean's error may grow: row by row, and in the noisier folds
SHARPENING = 0.75  # the power of a scale's gain in density per row by which those factors, and the CRPS, may grow


@dataclass(frozen=True)
class Losses:
    crps: Array
    errors: Array  # of the mean
    log_score: float
    folds: Array  # each row's

    @classmethod
    def of(cls, parts: list[tuple[Array, Distribution]]) -> "Losses":
        return cls(
            np.concatenate([found.crps(y) for y, found in parts]),
            np.concatenate([found.mean - y for y, found in parts]),
            sum(float(found.log_density(y).sum()) for y, found in parts),
            np.repeat(np.arange(len(parts)), [len(y) for y, _ in parts]),
        )


class Judge:
    """Each row is left out by itself, and again in folds that match the roles if those call for any."""

    def __init__(self, rows: Data, folds: list[Fold] | None = None) -> None:
        self.rows, ranks = rows, np.argsort(shuffled(rows))
        self.by_rows = folds is None
        folds = matching_folds(rows) if folds is None else folds
        self.folds = [Fold(one.train, one.test[np.argsort(ranks[one.test])[:MOST_SCORED]]) for one in folds]
        self._losses: dict[Candidate, list[Losses]] = {}

    def not_across(self, column: int, at: float) -> None:
        """No model foresees a jump, so the rows that a fold would have to forecast across one judge nothing."""
        is_later = self.rows.x[:, column] > at
        kept = (
            one if is_later[one.train].any() else Fold(one.train, one.test[~is_later[one.test]])
            for one in self.folds
        )
        self.folds, self._losses = [one for one in kept if len(one.test)], {}

    def losses(self, candidate: Candidate) -> list[Losses]:
        if candidate not in self._losses:
            y, post = self.rows.y, candidate.post
            designs = [
                [(y, post.left_out())] if self.by_rows else [],
                [(y[test], found) for test, found in held_out(post, self.folds)],
            ]
            self._losses[candidate] = [Losses.of(parts) for parts in designs if parts]
        return self._losses[candidate]

    def compare(self, rival: Candidate, best: Candidate) -> tuple[float, float]:
        """The share by which the rival's CRPS is lower, and the log odds that this is no chance.

        A few large values can swamp the CRPS's standard error. Within that, the log score may decide. Errors in the
        target's units also see little but the largest rows, so a scale that sharpens the usual row by some factor,
        as its log score says, may have them grow by a power of that factor.
        """
        pairs = list(zip(self.losses(rival), self.losses(best), strict=True))
        new, old = pairs[0]
        log_gain, allowance = new.log_score - old.log_score, 1.0
        with np.errstate(all="ignore"):
            each = [(new.log_score - old.log_score) / len(new.crps) for new, old in pairs]
            # As far as the folds bear it out, to within about a standard error.
            sharpening = min(each[0], each[-1] + 0.5 / math.sqrt(len(pairs[-1][0].crps)))
            if rival.spec.transform != best.spec.transform and math.isfinite(sharpening):
                allowance = float(np.exp(min(SHARPENING * sharpening, 300)))
            if type(rival.spec.likelihood) is not type(best.spec.likelihood):  # heavy tails sharpen by giving up
                allowance = min(allowance, 1.0)
            gain, z = _gain(pairs)
            losses = [np.linalg.norm(new.errors) / np.linalg.norm(old.errors) / allowance for new, old in pairs]
            if not (_gain(pairs, allowance)[1] > -1 and np.less(losses, MOST_LOSS[: len(losses)]).all()):
                return gain, -math.inf
        if self._gives_up_on_rows(rival):
            return gain, z * abs(z) / 2
        return gain, float(np.fmax(z * abs(z) / 2, log_gain))

    def _gives_up_on_rows(self, rival: Candidate) -> bool:
        """Heavy tails can win the log score with intervals that miss too many rows. The CRPS then has to decide."""
        likelihood, y = rival.spec.likelihood, self.rows.y
        if likelihood.inference != "laplace" or likelihood.unimodal or not self.by_rows:
            return False
        lower, upper = rival.post.left_out().interval(0.95)
        due = 0.05 * len(y)
        return bool(np.sum((y < lower) | (y > upper)) > due + math.sqrt(due) + 1)  # a standard error, and a row


def _gain(pairs: list[tuple[Losses, Losses]], allowance: float = 1.0) -> tuple[float, float]:
    """The share by which the new CRPS is below the old times the allowance, and that in standard errors."""
    gains = [(allowance * old.crps - new.crps) / old.crps.mean() for new, old in pairs]
    gain = np.mean([one.mean() for one in gains])
    variances = [_variance(one, old.folds) for one, (_, old) in zip(gains, pairs, strict=True)]
    return float(gain), float(gain / np.sqrt(np.mean(variances) / len(gains)))


def _variance(gains: Array, folds: Array) -> float:
    """Of their mean. The rows of a fold can be off together."""
    return max(float(gains.var()) * len(gains), clustered_variance(gains, folds)) / len(gains) ** 2


def clustered_variance(values: Array, clusters: Array) -> float:
    """Of the sum of values that are independent only between clusters."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], values - values.mean())
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)
