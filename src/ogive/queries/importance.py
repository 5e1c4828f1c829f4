"""First-order and total Sobol indices of a fitted function, with their posterior draws.

Take two rows a and c, and two values u and v of one input, all independent. Let d₁ = f(a, u) − f(a, v) and
d₂ = f(c, u) − f(c, v). Then E[d₁d₂]/2 is the variance of the input's average effect, and E[d₁² + d₂²]/4 its total
variance. The first never exceeds the second, and they are equal without interactions, in any sample.

The other inputs keep the values that they have together in a row, and the shares are of the variance over whole
rows. So an input that is independent of the others gets its Sobol indices however those depend on each other.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.data.codes import ranks
from ogive.gaussian import inputs as checks
from ogive.inference.fitted import Fitted
from ogive.queries.population import Population, Ranges, even_points, power_of_two
from ogive.queries.surface import SurfaceDraws, affordable, surface

Block: TypeAlias = tuple[int, ...]  # fields that are changed together

THOROUGH, QUICK = 5e7, 3e6  # values of the kernel
FEWEST_POINTS, MOST_POINTS = 128, 4096
LEADING = 12  # blocks that get all the points; the others get few, since each error is relative to its own share
BATCHES = 8
ENDS = 1e-6, 1 - 1e-6
TIED = 0.7  # the mean rank correlation from which inputs are also changed together
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Indices:
    """A row for each input and each set of tied inputs, by falling total. The columns are first-order and total."""

    population: Population
    blocks: tuple[Block, ...]
    shares: Array
    draws: Array | None = None  # of the shares, along a first axis

    @property
    def names(self) -> list[str]:
        names = self.population.inputs.names
        sets = ([names[j] for j in block] for block in self.blocks)
        return [" + ".join(one if len(one) <= 4 else [*one[:2], f"{len(one) - 2} more"]) for one in sets]

    def interval(self, level: float) -> tuple[Array, Array]:
        """It reaches to the posterior mean's own shares, since that is smoother than any draw."""
        assert self.draws is not None
        tail = (1 - checks.level(level)) / 2
        lower, upper = np.quantile(self.draws, [tail, 1 - tail], axis=0)
        return np.minimum(lower, self.shares), np.maximum(upper, self.shares)


def quick_indices(post: Fitted) -> Indices:
    """Over the data's rows, within a few hundredths, and without draws."""
    return _Estimate(post, None, QUICK, np.random.default_rng(0)).indices


def sobol_indices(post: Fitted, ranges: Ranges, rng: Generator) -> Indices:
    estimate = _Estimate(post, ranges, THOROUGH, rng)
    return replace(estimate.indices, draws=estimate.draws(rng))


class _Design:
    """The rows a and c, and the quantiles of u and v. Its first rows are a smaller design."""

    def __init__(self, population: Population, count: int, rng: Generator) -> None:
        unit = even_points(count, 2 + 2 * population.width, rng)
        self._population, self._quantiles = population, unit[:, :2]
        self._rows = np.stack([population.rows(half) for half in np.hsplit(unit[:, 2:], 2)], axis=1)

    def whole(self, count: int) -> Array:
        return self._rows[:count].reshape(2 * count, -1)

    def changed(self, block: Block, count: int) -> Array:
        """Four rows for each point: (a, u), (a, v), (c, u) and (c, v)."""
        return self._at(block, self._quantiles[:count])

    def extremes(self, block: Block) -> tuple[Array, float]:
        """The same between the block's two ends, and what turns their total into that of a straight effect."""
        values = self._population.cells(block, np.linspace(*ENDS, 1000))[1][:, 0]
        return self._at(block, np.array([ENDS])), 2 * float(values.var() / (np.ptp(values) ** 2 or 1.0))

    def _at(self, block: Block, quantiles: Array) -> Array:
        count, (columns, values) = len(quantiles), self._population.cells(block, quantiles.ravel())
        rows = np.repeat(self._rows[:count, :, None], 2, axis=2)
        rows[..., columns] = values.reshape(count, 1, 2, -1)
        return rows.reshape(4 * count, -1)


def _variances(values: Array) -> Array:
    """First-order and total, from (…, rows of `changed`, classes). Those of several classes are added up."""
    fours = values.reshape(*values.shape[:-2], -1, 4, values.shape[-1])
    first, second = fours[..., 0, :] - fours[..., 1, :], fours[..., 2, :] - fours[..., 3, :]
    products = np.stack([first * second / 2, (first**2 + second**2) / 4], axis=-1)
    return np.asarray(products.sum(axis=-2).mean(axis=-2))


def _whole_variance(values: Array) -> Array:
    return np.asarray(values.var(axis=-2).sum(axis=-1))


def _shares(variances: Array, whole: Array) -> Array:
    """Where the effects of correlated inputs cancel, one can vary more than the whole. Its total stops at 1."""
    variances = np.maximum(variances, 0)
    out_of = np.maximum(variances[..., 1:], whole[..., None, None])
    shares = np.divide(variances, out_of, out=np.zeros_like(variances), where=out_of > 0)
    return np.minimum(shares, shares[..., 1:])


class _Estimate:
    """The variances of the posterior mean."""

    def __init__(self, post: Fitted, ranges: Ranges, work: float, rng: Generator) -> None:
        fields = len(post.inputs.fields)
        count = affordable(post, work) / (4 * min(fields, LEADING) + 2)
        count = power_of_two(np.clip(count, FEWEST_POINTS, MOST_POINTS))
        population = Population(post, ranges, 4 * count)
        self._post, self._design = post, _Design(population, count, rng)
        blocks: list[Block] = [*((j,) for j in range(fields)), *tied_sets(population)]
        few = count if len(blocks) <= LEADING else max(power_of_two(4 * count / len(blocks)), 2 * BATCHES)
        found = [self._changed(block, few) for block in blocks]
        if few < count:
            sizes = [max(_variances(own)[1], self._straight(one)) for own, one in zip(found, blocks, strict=True)]
            for k in np.argsort(np.negative(sizes), kind="stable")[:LEADING]:
                found[k] = self._changed(blocks[k], count)
        order = sorted(range(len(found)), key=lambda k: -_variances(found[k])[1])
        whole = surface(post, self._design.whole(count))
        self._blocks, self._whole = tuple(blocks[k] for k in order), _whole_variance(whole)
        self._variances = np.array([_variances(found[k]) for k in order])
        self._variances[self._variances[:, 1] <= np.square(ROUNDING * np.abs(whole).max())] = 0
        self._batches = np.stack([_variances(_in_batches(found[k])) for k in order], axis=1)
        self._whole_batches = _whole_variance(_in_batches(whole))
        self.indices = Indices(population, self._blocks, _shares(self._variances, self._whole))

    def _changed(self, block: Block, count: int) -> Array:
        return surface(self._post, self._design.changed(block, count))

    def _straight(self, block: Block) -> float:
        """The total of an effect that is a line between the ends. A few points would miss a rare, strong value."""
        rows, factor = self._design.extremes(block)
        return factor * float(_variances(surface(self._post, rows))[1])

    def draws(self, rng: Generator) -> Array:
        """On a smaller design, each draw's variances less the mean's; and the error of the larger design."""
        drawn, leading = SurfaceDraws(self._post, rng), min(len(self._blocks), LEADING)
        count = min(power_of_two(1.5 * drawn.most_points / (4 * leading + 2)), FEWEST_POINTS)
        counts = [count if k < LEADING else max(count // 8, 2) for k in range(len(self._blocks))]
        parts = [self._design.whole(count), *map(self._design.changed, self._blocks, counts)]
        ends = np.cumsum([len(part) for part in parts])[:-1]
        means, draws = (np.split(values, ends, axis=-2) for values in drawn(np.vstack(parts)))
        whole = self._whole + _whole_variance(draws[0]) - _whole_variance(means[0])
        gaps = [_variances(one) - _variances(mean) for one, mean in zip(draws[1:], means[1:], strict=True)]
        variances = self._variances + np.stack(gaps, axis=1)
        weights = rng.standard_normal((len(whole), BATCHES))
        weights = (weights - weights.mean(axis=1, keepdims=True)) / np.sqrt(BATCHES * (BATCHES - 1))
        return _shares(variances + np.tensordot(weights, self._batches, 1), whole + weights @ self._whole_batches)


def _in_batches(values: Array) -> Array:
    return values.reshape(BATCHES, -1, values.shape[-1])


def tied_sets(population: Population) -> list[Block]:
    """The coordinates of a place, and each cluster of other inputs that rise or fall together in the rows."""
    from scipy.cluster.hierarchy import fcluster, linkage

    fields, rows = population.inputs.fields, population.pool
    free = [j for j in range(len(fields)) if j not in population.ranged and np.ptp(rows[:, j])]
    sets = [tuple(j for j in free if fields[j].role == "place")]
    ordered = [j for j in free if j not in sets[0] and (fields[j].ordered or len(fields[j].levels) <= 2)]
    if len(ordered) > 1:
        likeness = np.abs(np.corrcoef([ranks(rows[:, j]) for j in ordered]))
        tree = linkage(1 - likeness[np.triu_indices(len(ordered), 1)], "average")
        labels = fcluster(tree, 1 - TIED, "distance")
        sets += [tuple(np.compress(labels == label, ordered).tolist()) for label in np.unique(labels)]
    return [one for one in sets if len(one) > 1]
