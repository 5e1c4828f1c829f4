"""Moves on what the target is: censored at its bounds, or better modelled as its log, its logit or a power."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.data.support import guessed_bounds
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.powers import best_power, gain_of
from ogive.inference.spec import Spec
from ogive.likelihoods.bounds import TO_GUESS
from ogive.likelihoods.censored import Censored, CensoredT
from ogive.likelihoods.transforms import LOG, LOGIT, Logit, Power, Transform
from ogive.selection.candidates import Candidate
from ogive.selection.extremes import are_signal
from ogive.selection.residuals import Residuals
from ogive.selection.search import Rival, Search
from ogive.selection.terms import RIPPLE, is_finite

FEWEST_ROWS = 10
FEW_AT_A_BOUND = 0.03  # as a share of the rows
WORTH_A_POWER = 4.0  # in log evidence; on the plain and the log scale, components are easier to read
LEAST_POWER = 0.3  # lower ones fit the rows better, but their means run away beyond them
STRAY_ZEROS = 0.005  # as a share of the rows; so few must not bar a target from its log


def for_target(template: Spec, data: Data) -> Spec:
    """What a search starts from: with the bounds that are left to guess, and any power that is left to learn."""
    if template.bounds == TO_GUESS:
        template = template.replaced(bounds=guessed_bounds(data))
    if template.transform and template.transform.is_learned:
        template = template.replaced(transform=fit_model(template, data).spec.transform)
    return template.suited_to(data)


def may_transform(spec: Spec) -> bool:
    """Not if anything was given in the target's own units, which a transform would give another meaning."""
    return spec.likelihood.takes_transform and not spec.has_given_sizes


def censored_bounds(search: Search) -> Iterator[Rival]:
    """Taken as measured, many rows at a bound make the clipped mean too high and the bound too rare."""
    spec, at_bounds = search.best.spec, np.mean(search.best.spec.sides(search.rows) != 0)
    if spec.is_exact and spec.outputs is None and FEW_AT_A_BOUND < at_bounds < 1:
        yield Rival("taking the rows at a bound as censored", search.on_other_scale(likelihood=Censored()))


def other_scales(search: Search) -> Iterator[Rival]:
    """The log or the logit, and a power if that is clearly likelier than either end of its range."""
    best, y = search.best, search.rows.y
    if len(y) < FEWEST_ROWS or not np.ptp(y) or not _has_gaussian_noise(best.spec):
        return
    likeliest, usual = best, _log_or_logit(search)
    is_profiled = search.columns.is_series and "kernel" in search.open and best.spec.is_exact
    gain = gain_of(best.post, usual) if usual and is_profiled else np.inf
    if usual and search.is_long:  # where the profile is sure enough to pick one rival
        if power := _likelier_power(search, best, WORTH_A_POWER + max(gain, 0)):
            yield _rival(search, power)
        elif gain > 0:
            yield _rival(search, usual)
        return
    if usual and gain > 0:
        yield (rival := _rival(search, usual))
        if rival.candidate and rival.candidate.post.log_evidence > best.post.log_evidence:
            likeliest = rival.candidate
    if power := _likelier_power(search, likeliest, WORTH_A_POWER):
        yield _rival(search, power)


def _rival(search: Search, scale: Transform) -> Rival:
    name = "the log scale" if scale == LOG else "the logit scale, for shares"
    return Rival("a power scale" if isinstance(scale, Power) else name, _on_scale(search, scale))


def _likelier_power(search: Search, model: Candidate, least_gain: float) -> Power | None:
    if model.spec.outputs is not None or model.spec.bounds.low != 0:
        return None
    has_stray_zeros = 0 < np.mean(search.data.y == 0) <= STRAY_ZEROS
    power, gain = best_power(model.post, least=0.0 if has_stray_zeros else LEAST_POWER)
    return power if gain > least_gain and isinstance(power, Power) and power.power < 1 else None


def wild_rows_beside_limits(search: Search) -> Iterator[Rival]:
    """A mistyped value would lift a model of counts or of censored rows, which other moves leave alone."""
    best, y = search.best, search.rows.y
    is_limited = (
        np.any(search.template.sides(search.rows)) and not best.spec.is_exact and best.spec.likelihood.unimodal
    )
    if is_limited and len(np.unique(y)) > FEWEST_ROWS and Residuals(best.post).wild.any():
        rival = search.on_other_scale(likelihood=CensoredT(), transform=search.template.transform)
        yield Rival("heavy tails beside the censored rows", None if rival and are_signal(rival.post) else rival)


def scale_again(search: Search) -> Iterator[Rival]:
    """A season or a jump that was found since may have been what spoke for a scale, or against it."""
    found = (term for name, term in search.best.terms.items() if name not in (*search.start.names, RIPPLE))
    if all(map(is_finite, found)) or not _has_gaussian_noise(search.best.spec):
        return
    if search.best.spec.transform is None:
        yield from other_scales(search)
    else:
        yield Rival("the plain scale after all", _on_scale(search, None), -2.0)


def _has_gaussian_noise(spec: Spec) -> bool:
    return spec.is_exact or (spec.likelihood.censors and spec.likelihood.unimodal)


def _on_scale(search: Search, scale: Transform | None) -> Candidate | None:
    is_censored_since = search.best.spec.likelihood.censors and not search.template.likelihood.censors
    likelihood = Censored() if is_censored_since else search.template.likelihood
    return search.on_other_scale(transform=scale, likelihood=likelihood)


def _log_or_logit(search: Search) -> Transform | None:
    """The one that the errors speak for. Along a time they may be too small to show what growth will."""
    best, y, bounds = search.best, search.rows.y, search.best.spec.bounds
    logit = Logit(bounds.low, bounds.high) if np.isfinite(bounds.high - bounds.low) else LOGIT
    if not (scales := [scale for scale in (LOG, logit) if scale.allows(search.data.y).all()]):
        return None
    left, outputs = Residuals(best.post), best.spec.outputs
    codes = np.zeros(len(y)) if outputs is None else outputs.of(best.rows.x)
    each = [codes == code for code in np.unique(codes) if np.ptp(y[codes == code])]  # their units differ
    signs = {scale: sum(_sign(scale, y[own], left.fitted[own], left.z[own]) for own in each) for scale in scales}
    scale = max(scales, key=lambda scale: signs[scale])
    return scale if signs[scale] > 0 or (search.columns.time is not None and y.max() > 1.2 * y.min()) else None


def _sign(scale: Transform, y: Array, fitted: Array, z: Array) -> float:
    """The gain if the errors were as they are, but their size followed the transform's slope."""
    log_slope = scale.log_slope(np.clip(fitted, *np.quantile(y, [0.1, 1.0])))
    sizes = np.abs(z) + 1e-12  # Laplace errors, which a few large ones sway less than Gaussian ones
    uneven = log_slope.sum() - len(y) * np.log(np.mean(sizes * np.exp(log_slope)) / sizes.mean())
    on_scale = scale.forward(y)
    skewed = scale.log_slope(y).sum() - len(y) * np.log(np.std(on_scale) / np.std(y))
    return float(max(uneven, skewed))
