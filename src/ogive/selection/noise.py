"""Moves on the noise: heavy tails, or a size that varies with the inputs."""

from collections.abc import Iterator

import numpy as np

from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.radial import Matern
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.transforms import Logit
from ogive.likelihoods.varying import VaryingNoise
from ogive.selection.extremes import are_signal
from ogive.selection.residuals import Residuals
from ogive.selection.search import Rival, Search
from ogive.selection.terms import DETAIL

ROWS_FOR_TAILS, ROWS_FOR_UNEVEN = 8, 40
# A fit that follows the rows more closely errs by its own gaps, not by noise, and hides the noise's shape.
MOST_LEVERAGE = 0.3
LEAST_SIGN, LEAST_SIGN_EACH = 3.0, 0.04  # of a rise in log evidence; these models are slower, and approximate
MANY_GROSS = 15
TAILS = "heavy-tailed noise, which discounts outliers"


def _residuals(search: Search, fewest: int) -> Residuals | None:
    best, y = search.best, search.rows.y
    if not best.spec.is_exact or len(y) < max(fewest, 2 * best.latent.design.columns.shape[1]):
        return None
    if np.mean(y == np.median(y)) > 1 / 3:  # either model would take those rows as exact
        return None
    residuals = Residuals(best.post)
    return residuals if residuals.bent or residuals.leverage <= MOST_LEVERAGE else None


def _least_sign(search: Search) -> float:
    return max(LEAST_SIGN, LEAST_SIGN_EACH * len(search.rows))


def wild_rows(search: Search) -> Iterator[Rival]:
    """A few rows that outweigh all the others would sway every later move."""
    if (residuals := _residuals(search, ROWS_FOR_TAILS)) and residuals.bent and not _are_many(search, residuals):
        yield _heavy_tails(search)


def heavy_tails(search: Search) -> Iterator[Rival]:
    residuals = _residuals(search, ROWS_FOR_TAILS)
    if residuals is None or _are_many(search, residuals):
        return
    if residuals.wild.any() or residuals.tail_gain() > _least_sign(search):
        yield _heavy_tails(search)


def _are_many(search: Search, residuals: Residuals) -> bool:
    """More than a 95% interval may leave out. A table's errors then take that shape instead."""
    count = residuals.gross.sum()
    return (
        search.columns.is_table
        and not residuals.wild.any()
        and bool(count > max(MANY_GROSS, 0.05 * len(search.rows)))
    )


def _heavy_tails(search: Search) -> Rival:
    """On a scale that stretches large values, Student-t noise would have no mean."""
    transform = search.best.spec.transform
    kept = transform if isinstance(transform, Logit) or "transform" not in search.open else None
    rival = search.on_other_scale(likelihood=StudentT(), transform=kept)
    if rival is not None and are_signal(rival.post):
        return Rival("taking the extreme rows for outliers, though they recur or have neighbours that agree", None)
    return Rival(TAILS, rival)


def uneven_noise(search: Search) -> Iterator[Rival]:
    residuals, best = _residuals(search, ROWS_FOR_UNEVEN), search.best
    # A few wild rows pass for a noisy stretch. Two scales in many columns can fit a quiet one far too well.
    if residuals is None or residuals.bent or (best.rows.x.shape[1] > 3 and DETAIL in best.terms):
        return
    labels = [
        j
        for j, column in enumerate(best.rows.inputs.columns)
        if column.kind == "category" or j in search.columns.groups
    ]
    gains = residuals.uneven_gains(labels)
    # Given many columns, the second process would follow single errors, and its intervals be too narrow.
    columns = [int(j) for j in np.argsort(-gains)[:2] if gains[j] > _least_sign(search)]
    if not columns:
        return
    name = "noise that varies with the inputs"
    kernel: Kernel = Matern(columns=search.make.named(columns) if len(gains) > 2 else None)
    if columns[0] in search.columns.groups:
        name = f"noise of its own for each {best.rows.inputs.names[columns[0]]}"
        kernel = Categorical(correlation=0.0, columns=search.make.named(columns[:1]))
    yield Rival(name, search.learned(best.terms, likelihood=VaryingNoise(kernel)))
