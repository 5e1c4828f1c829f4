"""One number from many inputs: an average, a difference or a maximum, from their joint distribution."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.assignment import place_of
from ogive.data.places import over_polygons
from ogive.data.rows import read_numbers
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian, inputs
from ogive.inference.fitted import Fitted
from ogive.likelihoods.distribution import Distribution
from ogive.queries.components import Names, Selection
from ogive.queries.estimate import Estimate

Ask: TypeAlias = Callable[[Array, bool], Distribution]

# Points whose covariance is worked out; more are grouped into cells. A chain of neighbours takes linear time.
MOST_JOINT, MOST_CHAINED = 4096, 65_536
MOST_DRAWN = 1024
DRAWS = 4000, 100_000  # the fewest and the most
NUMBERS_AT_ONCE = 4_000_000


def average(post: Fitted, x: Any, weights: Any, of: Names | None, noise: bool, rng: Seed) -> Estimate:
    return weighted_sum(post, *_weighted(post, x, weights), of, noise, rng)


def difference(post: Fitted, a: Any, b: Any, weights: Any, of: Names | None, noise: bool, rng: Seed) -> Estimate:
    if weights is not None and not (isinstance(weights, tuple) and len(weights) == 2):
        raise OgiveError("the weights of a difference are a pair; give weights=(those of a, those of b)")
    (first, plus), (second, minus) = (
        _weighted(post, *one) for one in zip((a, b), weights or (None, None), strict=True)
    )
    return weighted_sum(post, np.vstack([first, second]), np.concatenate([plus, -minus]), of, noise, rng)


def maximum(post: Fitted, x: Any, of: Names | None, noise: bool, rng: Seed) -> Estimate:
    rows = _weighted(post, x, None)[0]
    draws = _reduced(_answer(post, of, noise)(rows, noise), lambda some: some.max(axis=1), inputs.generator(rng))
    return Estimate(draws, None, f"{len(draws):,} draws")


def _weighted(post: Fitted, x: Any, weights: Any) -> tuple[Array, Array]:
    """Encoded rows, and weights that sum to one."""
    place = place_of(post.data)
    if place is not None and (spread := over_polygons(x, place)):
        frame, areas, owners = spread
        x, weights = (
            frame,
            areas if weights is None else areas * read_numbers(weights, "weights", len(x))[1][owners],
        )
    rows = post.data.marked if x is None else post.inputs.encode_marked(x)
    if not len(rows):
        raise OgiveError("there are no rows to take an average over; give at least one")
    if weights is None:
        return rows, np.full(len(rows), 1 / len(rows))
    name, values = read_numbers(weights, "weights", len(rows))
    if not (values >= 0).all() or not values.any():
        row = int(np.argmin(values >= 0))
        raise OgiveError(f"{name} is {values[row]} in row {row}; weights must be zero or more, and not all zero")
    return rows, values / values.sum()


def _answer(post: Fitted, of: Names | None, noise: bool) -> Ask:
    if noise and (of is not None or post.classes):
        what = (
            "components have none" if of is not None else "the answer is about a probability, or the expected class"
        )
        raise OgiveError(f"got noise=True, but {what}; leave it out")
    post.whole.require_one_process()
    if of is None and not noise and post.spec.is_exact and post.spec.scale is None:
        # A sum of Gaussians needs no variance of each, which `predictive` would work out with the means.
        return lambda rows, _: post.predictive_from([post.at(rows)], rows, False)
    if of is None:
        return post.predictive
    selection = Selection(post, of)
    return lambda rows, _: selection(rows)


def weighted_sum(post: Fitted, x: Array, weights: Array, of: Names | None, noise: bool, rng: Seed) -> Estimate:
    """The mean is exact. The spread is too if the sum is Gaussian and the points are not too many."""
    answer, generator = _answer(post, of, noise), inputs.generator(rng)
    whole = answer(x, noise)
    mean, most = float(weights @ whole.mean), _most_joint(post) or len(x)
    if whole.is_gaussian and len(x) <= most:
        return Estimate(weights @ whole.latent)
    if len(x) <= MOST_DRAWN:
        draws = _reduced(whole, lambda some: some @ weights, generator)
        return Estimate(draws, mean, f"{len(draws):,} draws")

    function = answer(x, False) if noise else whole
    # The noise adds a variance of its own, and on a log scale it lifts the mean by a factor.
    lift = 1.0 if whole.is_gaussian or not noise else _lift(whole, function)
    scatter = float(weights**2 @ np.maximum(whole.var - lift**2 * function.var, 0)) if noise else 0.0
    typical = post.inputs.typical(x)
    rows, shares = representatives(typical, weights * lift, most)
    linear = _linear_variance(answer(x[rows], False), shares)
    grouped = [f"{len(rows):,} cells in place of the {len(x):,} points"] if len(rows) < len(x) else []
    if function.is_gaussian:
        return Estimate(Gaussian(mean, var=linear + scatter), mean, grouped[0] if grouped else None)

    # Fewer points give the shape. They overstate the spread, by as much as they do that of the linear part.
    rows, shares = representatives(typical, weights * lift, MOST_DRAWN)
    few = answer(x[rows], False)
    draws = _reduced(few, lambda some: some @ shares, generator)
    draws = (draws - draws.mean()) * np.sqrt(linear / (_linear_variance(few, shares) or 1.0))
    draws += mean + np.sqrt(scatter) * generator.standard_normal(len(draws))
    return Estimate(draws, mean, "; ".join([*grouped, f"{len(draws):,} draws at {len(rows):,} of the points"]))


def _lift(whole: Distribution, function: Distribution) -> Array | float:
    """How far the mean of new observations moves with the function. At a bound, their own spread limits that."""
    if function.is_gaussian:
        return 1.0
    shared = whole.sd * function.latent.sd / np.maximum(whole.latent.sd, 1e-300)
    with np.errstate(all="ignore"):
        return np.where(function.sd > 0, np.fmin(np.abs(whole.mean / function.mean), shared / function.sd), 0.0)


def _most_joint(post: Fitted) -> int | None:
    process = post.whole.process
    factor, settled = process.factor, process.settled
    if factor.solver.has_linear_joint:
        return None
    return MOST_CHAINED if settled.local_terms and settled.local_terms == factor.local_terms else MOST_JOINT


def _linear_variance(values: Distribution, weights: Array) -> float:
    """Of the weighted sum, if each value were a straight function of its latent one."""
    if values.is_gaussian:
        return (weights @ values.latent).var
    sd = values.latent.sd
    return ((weights * np.divide(values.sd, sd, out=np.zeros(len(sd)), where=sd > 0)) @ values.latent).var


def _reduced(values: Distribution, reduce: Callable[[Array], Array], rng: np.random.Generator) -> Array:
    """One number from each of many joint draws."""
    batch = max(NUMBERS_AT_ONCE // len(values), 1)
    count = int(np.clip(batch, *DRAWS))
    return np.concatenate([reduce(values.sample(min(batch, count - done), rng)) for done in range(0, count, batch)])


def representatives(x: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """At most so many rows, each in the middle of a compact group of points, and the groups' total weights."""
    if len(x) <= most:
        return np.arange(len(x)), weights
    standard = (x - x.mean(axis=0))[:, np.ptp(x, axis=0) > 0] if np.ptp(x, axis=0).any() else np.zeros((len(x), 1))
    standard /= np.where(standard.any(axis=0), standard.std(axis=0), 1)
    groups = (weights < 0).astype(int)  # the two sides of a difference never share a cell
    for depth in range(int(np.log2(most)) - int(groups.any())):
        order = np.lexsort((standard[:, depth % standard.shape[1]], groups))
        sizes = np.bincount(groups)
        groups[order] = 2 * groups[order] + (np.arange(len(x)) >= (np.cumsum(sizes) - sizes / 2)[groups[order]])
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    middles = np.column_stack([np.bincount(groups, column) / sizes for column in standard.T])
    order = np.lexsort((np.square(standard - middles[groups]).sum(axis=1), groups))
    return order[np.cumsum(sizes) - sizes], np.bincount(groups, weights)
