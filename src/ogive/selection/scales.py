"""Whether the target is better modelled as its log or its logit."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.selection.residuals import Residuals
from ogive.selection.search import Rival, Search

FEWEST_ROWS = 10
_NAMES = {"log": "the log scale", "logit": "the logit scale, for shares"}


def may_transform(spec: Spec) -> bool:
    """Not if anything was given in the target's own units, which a transform would give another meaning."""
    return spec.likelihood.takes_transform and not spec.has_given_sizes


def other_scales(search: Search) -> Iterator[Rival]:
    best, y = search.best, search.rows.y
    if len(y) < FEWEST_ROWS or not 0 < search.data.y.min() < y.max() or not best.spec.is_exact:
        return
    left, outputs = Residuals(best.post), best.spec.outputs
    codes = np.zeros(len(y)) if outputs is None else outputs.of(best.rows.x)
    each = [codes == code for code in np.unique(codes) if np.ptp(y[codes == code])]  # their units differ
    signs = {
        name: sum(_sign(name, y[own], left.fitted[own], left.z[own]) for own in each)
        for name in _NAMES
        if TRANSFORMS[name].allows(search.data.y).all()
    }
    name = max(signs, key=lambda name: signs[name])
    if signs[name] > 0 or (search.columns.time is not None and y.max() > 1.2 * y.min()):
        rival = search.on_other_scale(transform=TRANSFORMS[name])
        yield Rival(_NAMES[name], rival if rival and (name != "log" or _has_a_sane_mean(rival.post)) else None)


def scale_again(search: Search) -> Iterator[Rival]:
    """A season or a jump that was found since may have been what spoke for a scale, or against it."""
    if set(search.best.names) <= set(search.start.names) or not search.best.spec.is_exact:
        return
    if search.best.spec.transform is None:
        yield from other_scales(search)
    else:
        yield Rival("the plain scale after all", search.on_other_scale(transform=None), -2.0)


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
