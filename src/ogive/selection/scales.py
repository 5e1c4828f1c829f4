"""Whether the target is better modelled as its log or its logit."""

import numpy as np

from ogive.arrays import Array
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.selection.contest import Contest
from ogive.selection.residuals import Residuals

FEWEST_ROWS = 10
_NAMES = {"log": "the log scale", "logit": "the logit scale, for shares"}


def may_transform(spec: Spec) -> bool:
    """Not if anything was given in the target's own units, which a transform would give another meaning."""
    return spec.likelihood.takes_transform and not spec.has_given_sizes


def try_other_scales(contest: Contest, unfitted: Spec) -> None:
    y = contest.best.data.y
    if len(y) < FEWEST_ROWS or not 0 < y.min() < y.max():
        return
    left, outputs = Residuals(contest.best), contest.best.spec.outputs
    codes = np.zeros(len(y)) if outputs is None else outputs.of(contest.best.data.x)
    each = [codes == code for code in np.unique(codes) if np.ptp(y[codes == code])]  # their units differ
    signs = {
        name: sum(_sign(name, y[own], left.fitted[own], left.z[own]) for own in each)
        for name in _NAMES
        if TRANSFORMS[name].allows(y).all()
    }
    name = max(signs, key=lambda name: signs[name])
    if signs[name] < 0:
        return
    rival = contest.fitted(unfitted.replaced(transform=TRANSFORMS[name]))
    if rival is not None and (name != "log" or _has_a_sane_mean(rival)):
        contest.decide(_NAMES[name], rival, contest.gain(rival), contest.clear_margin)


def _sign(name: str, y: Array, fitted: Array, z: Array) -> float:
    """The gain if the errors were as they are, but their size followed the transform's slope."""
    log_slope = TRANSFORMS[name].log_slope(np.clip(fitted, *np.quantile(y, [0.1, 1.0])))
    sizes = np.abs(z) + 1e-12  # Laplace errors, which a few large ones sway less than Gaussian ones
    uneven = log_slope.sum() - len(y) * np.log(np.mean(sizes * np.exp(log_slope)) / sizes.mean())
    on_scale = TRANSFORMS[name].forward(y)
    skewed = TRANSFORMS[name].log_slope(y).sum() - len(y) * np.log(np.std(on_scale) / np.std(y))
    return float(max(uneven, skewed))


def _has_a_sane_mean(post: FittedModel) -> bool:
    """Far from the data the mean on a log scale is the median times exp(variance / 2), which must stay finite."""
    return bool(np.max(post.spec.kernel.diagonal(post.data.x)) < 100)
