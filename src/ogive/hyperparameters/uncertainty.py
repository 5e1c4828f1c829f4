"""Intervals that allow for uncertain parameters.

The mean stays that of the best parameters. Its error is averaged over a few other plausible values, which stand on
a circle design around the peak of their posterior. The overall amplitude is integrated out instead: that gives a
Student-t, which is replaced by the Gaussian with the same 95% interval.

A table's many lengths, where they are not varied in that way, widen the variance by a factor instead.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import points_of
from ogive.data.rows import Data
from ogive.hyperparameters.landscape import Landscape
from ogive.inference.ensemble import MOST_POINTS, Ensemble, Spread, moved
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.kernels.additive import Additive
from ogive.kernels.radial import Radial

MOST_ROWS = 400  # beyond, the parameters are known well enough
MOST_ROWS_OF_A_SERIES = 1500  # a series is extrapolated, which rests on the few long swings that it has shown
FEW_SITES = 50
FADING = 0.25  # the last share of those rows, over which the other values close in on the best
OPTIMISM = 1.5  # the share by which each column's fitted length makes held-out errors look smaller, times the rows
CHOOSING, FEWEST_TO_CHOOSE = 16.0, 25  # in rows; set on real tables of 25 to 120 rows
LONGEST_STEP = 3.2  # in standard deviations; among dozens of parameters, most of them are idle
RETREATS = 3
MOST_LOST = 1.0  # of the log probability of all the rows


def with_uncertain_parameters(post: FittedModel) -> FittedModel:
    """The same fit with intervals that allow for its learned parameters."""
    rests_on_little = len(post.inputs.fields) == 1 or _has_few_sites(post.data)
    is_unordered = bool(post.classes) and not post.spec.likelihood.ordered
    if is_unordered or not post.spec.learned():
        return post
    share = float(
        np.clip((1 - len(post.data) / (MOST_ROWS_OF_A_SERIES if rests_on_little else MOST_ROWS)) / FADING, 0, 1)
    )
    columns = table_columns(post.spec)
    is_pooled = bool(columns and post.spec.is_exact and post.spec.amplitudes().all())
    optimism = 1 + OPTIMISM * columns / (len(post.data) + columns) * (1 if _has_held_lengths(post) else 1 - share)
    optimism *= 1 + share * _chosen_on_few(post) if share else 1
    if is_pooled or not share:
        scale = np.array([optimism * _tails(_freedom(post))])
        is_wider = columns and post.spec.likelihood.inference != "laplace"
        return post.with_spread(Spread(post.spec.unconstrained()[None], scale)) if is_wider else post
    landscape = Landscape(post)
    freedom, root = _freedom(post), share * landscape.rough_root
    if len(post.conditioned.processes) > 1:  # the noise's own process already says how uncertain it is
        root[len(post.spec.kernel.learned()) :] = 0
    found = [_plausible(landscape, root @ z, z @ z / 2, freedom) for z in _design(len(root))]
    points, scales, others = zip(*found, strict=True)
    spread = Spread(np.array(points), np.array(scales) * _tails(freedom) * optimism)
    ensemble = Ensemble(post.spec, post.data, post.conditioned, spread, [one.process for one in others])
    widened = replace(post, ensemble=ensemble)
    return post if post.spec.likelihood.link and _misleads(widened, others) else widened


def _chosen_on_few(post: FittedModel) -> float:
    """The share by which the errors of a model of several inputs exceed its variance, when few rows picked it.

    The noise is estimated well enough. What falls short is the doubt about the function, and so this grows with the
    share that the doubt has in a left-out row's variance.
    """
    own = [field for field in post.inputs.fields if not field.added]
    if len(own) < 2 or not post.spec.components or post.spec.outputs or not post.spec.likelihood.takes_transform:
        return 0.0
    variances = post.process.left_out()[1]
    doubt = float(np.nanmean(np.clip(1 - post.process.factor.noise / variances, 0, 1)))
    return CHOOSING * doubt / max(len(post.data), FEWEST_TO_CHOOSE)


def _has_few_sites(data: Data) -> bool:
    """However often stations are read, how much they differ rests on their number."""
    place = data.inputs.place
    return place is not None and len(np.unique(points_of(data, place), axis=0)) <= FEW_SITES


def table_columns(spec: Spec) -> int:
    """How many columns have lengths or weights that shrink together, in a model that `og.fit` made of a table.

    Two scales were learned together, so their columns count twice. The additive term was learned apart.
    """
    smooth = spec.kernel.within(Radial)  # type: ignore[type-abstract]
    lengths = sum(len(one.positions) for one in smooth if one.scatter)
    return max([lengths, *(len(one.positions) for one in spec.kernel.within(Additive))]) if spec.components else 0


def _has_held_lengths(post: FittedModel) -> bool:
    return any(not any(one.is_learned("weight")) for one in post.spec.kernel.within(Additive))


def _misleads(widened: FittedModel, members: Sequence[FittedModel]) -> bool:
    """Whether the widened Gaussian fits the rows clearly worse than the mixture that it stands for.

    Where a rate or a chance is near zero, the members differ widely in its log, but all in one direction.
    """
    from scipy.special import logsumexp

    data = widened.data
    own, *each = (one.predictive(data.x, extras=data.extras).log_density(data.y) for one in (widened, *members))
    return bool(np.sum(logsumexp(each, axis=0, b=1 / len(each)) - own) > MOST_LOST)


def _design(width: int) -> Array:
    """Rows whose columns have mean 0 and variance 1, and are uncorrelated as far as their number allows."""
    count = min(width + 1 + width % 2, MOST_POINTS)
    angles = 2 * np.pi / count * np.outer(np.arange(count) + 0.25, 1 + np.arange(width) // 2 % (count // 2))
    radius = math.sqrt(2) * min(1, LONGEST_STEP / math.sqrt(width))
    return radius * np.where(np.arange(width) % 2, np.sin(angles), np.cos(angles))


def _plausible(
    landscape: Landscape, step: Array, expected: float, freedom: int
) -> tuple[Array, float, FittedModel]:
    """Takes a step from the peak, and retreats while the posterior falls by more than a Gaussian would."""
    post = landscape.post
    for _ in range(RETREATS):
        point = np.clip(landscape.peak + step, *landscape.priors.bounds)
        spec = post.spec.with_unconstrained(point)
        other = FittedModel(spec, post.data, moved(spec, post.data, post.conditioned))
        fall, scale = post.log_evidence - other.log_evidence, 1.0
        if freedom:  # at its own best amplitude
            here, there = _misfit(post), _misfit(other)
            scale = there / here
            fall -= (there - here - freedom * math.log(scale)) / 2
        rescaled = point + post.spec.amplitudes() * math.log(scale) / 2
        fall += landscape.log_prior - landscape.priors.log_density(rescaled)[0]
        if fall <= expected + 1:
            return point, scale, other
        step = step * (max(math.sqrt(expected / fall), 0.3) if np.isfinite(fall) else 0.3)
    return landscape.peak, 1.0, post


def _misfit(post: FittedModel) -> float:
    weights = post.process.weights
    return float(weights.gram[0] @ weights.residual)


def _freedom(post: FittedModel) -> int:
    """The degrees of freedom of the overall amplitude, or 0 if anything that was given pins it."""
    spec, data = post.spec, post.data
    freedom = len(data) - (post.process.design.columns.shape[1] - 1)
    if not spec.is_exact or data.error_bars is not None:
        return 0
    if not freedom / 4 < _misfit(post) < 4 * freedom:
        return 0
    larger = spec.with_unconstrained(spec.unconstrained() + post.spec.amplitudes())
    before, after = (
        one.kernel.diagonal(data.x) + one.noise.variances(len(data), None, data.x) for one in (spec, larger)
    )
    return freedom if np.allclose(after, math.e**2 * before, rtol=1e-6, atol=0) else 0


def _tails(freedom: int) -> float:
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(freedom, 0.975) / ndtri(0.975)) ** 2 if freedom else 1.0
