"""The model of the usual rows: a fit learned again without the rows that stand out from it, alone or in runs.

A fit absorbs what is odd, by wider noise, a rough term or a pair of jumps, and then finds it unsurprising. So a row
is judged by a model that has seen neither it nor the run that it is in.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with, with_roles
from ogive.data.closures import stray_zeros
from ogive.data.folds import series_of
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.outliers import FAR
from ogive.hyperparameters.powers import moved_to
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import LOG
from ogive.queries.discounted import outlyingness
from ogive.queries.scoring import Scored, tail_chances

FEWEST_ROWS, FEWEST_FOR_RUNS = 8, 20
FALSE_ALARMS = 0.01  # the chance that a sound fit has a row set aside
FALSE_RUNS = 0.001  # lower, since parameters that are learned without a stretch do it less than justice
LONGEST_RUN, LONGEST_SHARE = 100, 0.25  # in rows, and of its series; a longer one is a change of level
LEAST_SHIFT = 2.0  # of a run's middle row, in sds
PROMISING = 2.5  # in standard errors, while the model has still absorbed the run
MOST_ROUNDS = 12
MOST_RELEARNED = 5000  # rows; among more, a few hardly sway the parameters
STILL_NEEDED = 3.0  # the log evidence by which other noise must beat even noise on the usual rows


@dataclass(frozen=True, eq=False)
class Run:
    """Rows in the order of time. `chance` allows for all the lengths that a run from its first row might have."""

    rows: Array
    chance: float


@dataclass(frozen=True, eq=False)
class Usual:
    """`rows` are the positions in the whole data of those that `post` was fitted to."""

    post: FittedModel
    rows: Array
    runs: tuple[Run, ...] = ()


def usual_rows(post: FittedModel) -> Usual:
    """Sets aside the worst run or the worst single rows, learns again, and repeats until nothing stands out."""
    data, usual = post.data, Usual(post, np.arange(len(post.data)))
    if post.classes or post.spec.outputs is not None or len(data) < FEWEST_ROWS:
        return usual
    usual = _without_stray_zeros(post) or usual
    order = _in_order(data) if len(data) >= FEWEST_FOR_RUNS else None
    for _ in range(MOST_ROUNDS):
        found = (order and _without_a_run(usual, data, *order)) or _without_singles(usual, data)
        if found is None or len(found.rows) < len(data) / 2:
            break
        usual = found
    return usual


def _without_stray_zeros(post: FittedModel) -> Usual | None:
    """Many of them widen the noise until none is surprising. The rest is modelled in logs, which has no zero."""
    rows = np.flatnonzero(~stray_zeros(post.data))
    if len(rows) == len(post.data) or not post.spec.likelihood.takes_transform or post.data.extras:
        return None
    plain = _fitted(post.spec.replaced(likelihood=Noise()), post.data.take(rows), post)
    logs = plain and _fitted(moved_to(plain, LOG), plain.data, post)
    return None if logs is None else Usual(logs, rows)


def _in_order(data: Data) -> tuple[int, Array] | None:
    """The column along which rows form runs, and each row's series."""
    data = with_roles(data)
    is_sole_number = [field.kernel_kind != "category" for field in data.inputs.fields] == [True]
    times = [0] if is_sole_number else columns_with(data, "time")
    return (times[0], series_of(data, times[0])) if times else None


def _without_singles(usual: Usual, data: Data) -> Usual | None:
    """Only the worst go at once, since a wild row makes its neighbours look odd too."""
    post = usual.post
    errors = np.abs(_standardised_errors(post))
    odd = Scored.of(post.left_out(), post.data.y).chances < FALSE_ALARMS / len(data)
    odd = (odd & (errors >= errors[odd].max(initial=0) * 2 / 3)) | (np.abs(outlyingness(post)) > FAR + 1)
    if not odd.any():
        return None
    refit = _learned(post.spec, data, usual.rows[~odd], post)
    return None if refit is None else Usual(refit, usual.rows[~odd], usual.runs)


def _standardised_errors(post: FittedModel) -> Array:
    errors, variances = post.process.refined().left_out()
    return errors / np.sqrt(variances)


def _without_a_run(usual: Usual, data: Data, time: int, series: Array) -> Usual | None:
    order = np.lexsort((data.y[usual.rows], data.x[usual.rows, time], series[usual.rows]))
    tried = set()
    for view in _views(usual, data):
        window = _most_shifted(view, order, series[usual.rows][order])
        if window is None or len(window) == 1 or window.tobytes() in tried:
            continue
        tried.add(window.tobytes())
        rows, rest = usual.rows[window], np.delete(usual.rows, window)
        spec = _without_own_jumps(
            usual.post.spec, data.x[:, time], time, rows, rest[series[rest] == series[rows[0]]]
        )
        refit = _learned(spec, data, rest, usual.post)
        chance = 1.0 if refit is None else _chance_of_a_shift(refit, data.take(rows), _longest(len(data)))
        if refit is not None and chance < FALSE_RUNS / len(data):
            return Usual(refit, rest, (*usual.runs, Run(rows, chance)))
    return None


def _views(usual: Usual, data: Data) -> Iterator[FittedModel]:
    """The model, after one that can hide a run neither in its noise nor between two jumps."""
    spec = usual.post.spec
    terms = [term for term in spec.kernel.terms if _jump_in(term) is None]
    stiff = _with_even_noise(spec)
    if len(terms) < len(spec.kernel.terms):
        stiff = stiff.replaced(kernel=add_up(terms))
    if stiff is not spec and (found := _fitted(stiff, data.take(usual.rows), usual.post)):
        yield found
    yield usual.post


def _longest(rows: int) -> int:
    return min(LONGEST_RUN, int(LONGEST_SHARE * rows))


def _most_shifted(post: FittedModel, order: Array, series: Array) -> Array | None:
    """The neighbouring rows with the highest score for a common shift: 1ᵀPy / √(1ᵀP1), for the precision P.

    The top of the fraction picks one window of each length, and the bottom, which takes a solve, one of those.
    """
    process = post.process.refined()
    errors, variances = process.left_out()
    pulls, weights = (np.append(0, np.cumsum(one[order])) for one in (errors / variances, 1 / variances))
    sizes, best, window = np.bincount(series)[series], PROMISING, None
    for length in range(1, max(_longest(sizes.max()), 1) + 1):
        sums = np.abs(pulls[length:] - pulls[:-length])
        last = len(order) - length + 1
        allowed = (series[:last] == series[length - 1 :]) & (length <= np.maximum(LONGEST_SHARE * sizes[:last], 1))
        start = int(np.argmax(allowed * sums / np.sqrt(np.maximum(weights[length:] - weights[:-length], 1e-300))))
        rows, indicator = order[start : start + length], np.zeros((len(order), 1))
        indicator[rows] = 1
        score = sums[start] / np.sqrt(max(process.precisions(indicator)[0], 1e-300))
        if score > best:
            best, window = score, rows
    return window


def _chance_of_a_shift(post: FittedModel, run: Data, lengths: int) -> float:
    """By generalised least squares on the rows' normal scores. It is 1 unless nearly all share the shift."""
    from scipy.special import ndtr

    found = post.predictive_of(run)
    scores = _normal_scores(found, run.y)
    middle = np.median(scores)
    if abs(middle) < LEAST_SHIFT or np.mean(scores / middle > 1 / 3) < 0.9:
        return 1.0
    # The mean of the noise's variances would be ruled by rows that are hardly observed, such as zero counts.
    covariance = post.at(run.marked).cov + np.median(post.process.factor.noise) * np.eye(len(run))
    sds = np.sqrt(covariance.diagonal())
    solved = np.linalg.lstsq(covariance / np.outer(sds, sds), 1 / sds, rcond=1e-10)[0]
    return float(min(2 * lengths * ndtr(-np.sign(middle) * (solved @ scores) / np.sqrt(solved @ (1 / sds))), 1))


def _normal_scores(found: Distribution, y: Array) -> Array:
    """A count's own probability goes to its tail, which errs on the side of no surprise."""
    from scipy.special import ndtri

    at_most, at_least = tail_chances(found, y)
    return np.sign(at_least - at_most) * ndtri(np.minimum(at_most, at_least).clip(1e-300, 0.5))


def _jump_in(term: Kernel) -> Changepoint | None:
    return term if isinstance(term, Changepoint) and term.is_jump else None


def _without_own_jumps(spec: Spec, times: Array, column: int, run: Array, others: Array) -> Spec:
    """Of the jumps within a run, one stays if there are rows on both sides to tell whether it lasts."""
    before = times[others][times[others] < times[run[0]]].max(initial=-np.inf)
    after = times[others][times[others] > times[run[-1]]].min(initial=np.inf)
    jumps = [one for one in map(_jump_in, spec.kernel.terms) if one and one.positions[0] == column]
    own = [one for one in jumps if before < one.at < after][1 if np.isfinite(after - before) else 0 :]
    if not own:
        return spec
    return spec.replaced(kernel=add_up([term for term in spec.kernel.terms if all(term is not one for one in own)]))


def _with_even_noise(spec: Spec) -> Spec:
    likelihood = spec.likelihood
    absorbs = likelihood.takes_transform and not likelihood.unimodal
    return spec.replaced(likelihood=Noise()) if absorbs else spec


def _learned(spec: Spec, data: Data, rows: Array, earlier: FittedModel) -> FittedModel | None:
    """With even noise, unless these rows too call for heavy tails or varying noise."""
    rest, even = data.take(rows), _with_even_noise(spec)
    own = _fitted(spec, rest, earlier)
    plain = None if even is spec else _fitted(even, rest, earlier)
    return plain if plain and (own is None or own.log_evidence < plain.log_evidence + STILL_NEEDED) else own


def _fitted(spec: Spec, rows: Data, earlier: FittedModel) -> FittedModel | None:
    """None if these rows allow no fit."""
    try:
        if len(rows) > MOST_RELEARNED and spec.likelihood == earlier.spec.likelihood:
            return condition(spec, rows, earlier.solver)
        return fit_model(spec, rows)
    except OgiveError:
        return None
