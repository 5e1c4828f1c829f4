"""Finds the clusters and their number.

With one cluster the deviations' kernel takes up the differences between groups, and no single split may pay.
So the search starts from too many clusters, and merges and splits them while the bound rises.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from ogive import progress
from ogive.arrays import Array
from ogive.clustering.bimodality import are_apart, come_in_spells, is_bimodal
from ogive.clustering.learning import WILD, MixtureFit, MixtureProblem
from ogive.clustering.mixture import VariationalMixture
from ogive.gaussian.stacks import inverses
from ogive.kernels.pairs import AllPairs

FIRST_COUNT = 14
MOST_ROUNDS = 6
PRICE = 3.0  # the rise in the bound that a further cluster must bring: odds of 20 to 1
STILL_SHRINKING = 0.25  # in log|S|
NEAR = 5.0  # in sds of a member around its curve
MOST_LINKED = 1000  # Ward's linkage is quadratic, so it sees a sample
SKETCH_POINTS = 32


def search(problem: MixtureProblem, wanted: int | None, sequence: Array | None) -> MixtureFit:
    """`sequence` lists the series in order of time, if they are pieces of longer ones."""
    pooled = problem.pooled()
    if wanted == 1:
        return _polished(problem, problem.learned(pooled, every_style=True))
    sketches = _sketches(problem, pooled)
    count = min(max(FIRST_COUNT, 2 * (wanted or 0)), max(len(sketches) // 3, 2))
    memberships = _linked(sketches, count, problem.rng)
    fit = _regrouped(problem, problem.widened(pooled, memberships), memberships)
    for done in range(MOST_ROUNDS):
        progress.report(f"searching among {fit.mixture.count} clusters", done)
        pruned = _pruned(fit.mixture.settled())
        mixture = _grown(pruned)
        fit, before = problem.learned(replace(fit, mixture=mixture), every_style=not done), fit
        if done and before.mixture.count == pruned.count == mixture.count:
            break
    sliced = problem.refined(fit)
    fit = _thinned(problem, _joined(problem, sliced, first_time=True))
    if _worth(pooled) > _worth(fit):
        fit = _polished(problem, problem.learned(pooled, every_style=True))
    if (finer := problem.refined(_divided(problem, fit, sketches))) is not fit:
        fit = _joined(problem, finer)
    if wanted is not None and wanted != fit.mixture.count:
        starts = [fit] if sliced.mixture.count == fit.mixture.count else [fit, sliced]
        trials = (problem.refined(_counted(problem, start, sketches, wanted)) for start in starts)
        return max((_polished(problem, trial, keep=True) for trial in trials), key=_bound)
    if wanted is None and sequence is not None and fit.mixture.count == 1:
        # Seasons blend into each other without a valley, but they come in spells.
        two = _polished(problem, _counted(problem, fit, sketches, 2))
        if _worth(two) > _worth(fit) and come_in_spells(two.mixture.labels[sequence]):
            return two
    return fit


def _bound(fit: MixtureFit) -> float:
    return fit.mixture.bound


def _worth(fit: MixtureFit) -> float:
    return fit.mixture.bound - PRICE * fit.mixture.count


def _sketches(problem: MixtureProblem, pooled: MixtureFit) -> Array:
    """Each series' own departure from the common curve, smoothed onto common times."""
    statistics, knots = pooled.mixture.statistics, pooled.mixture.prior.knots
    some = np.quantile(knots, np.linspace(0, 1, SKETCH_POINTS))
    covariance = pooled.deviations.spec.kernel.values(AllPairs(knots[:, None], some[:, None]))
    sketches = (statistics.pulls - statistics.times(pooled.mixture.curves.means[0])) @ covariance
    sizes = np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-300
    return sketches * np.minimum(WILD * np.median(sizes[problem.lively]) / sizes, 1)


def _linked(sketches: Array, count: int, rng: np.random.Generator) -> Array:
    """Memberships from Ward's linkage."""
    sample = sketches[rng.permutation(len(sketches))[:MOST_LINKED]]
    labels = fcluster(ward(sample), count, "maxclust")
    centres = np.array([sample[labels == label].mean(axis=0) for label in np.unique(labels)])
    return _indicators(np.argmax(sketches @ centres.T - 0.5 * np.sum(centres**2, axis=1), axis=1))


def _indicators(labels: Array) -> Array:
    return (labels[:, None] == np.unique(labels)).astype(float)


def _regrouped(problem: MixtureProblem, fit: MixtureFit, memberships: Array) -> MixtureFit:
    """Learns the parameters that suit these memberships."""
    fit = replace(fit, mixture=fit.mixture.regrouped(memberships))
    for _ in range(2 * MOST_ROUNDS):  # in small clusters, the deviations give up their variance slowly
        before, fit = fit.mixture.statistics, problem.learned(fit, memberships)
        if np.mean(before.log_determinants - fit.mixture.statistics.log_determinants) < STILL_SHRINKING:
            break
    return fit


def _polished(problem: MixtureProblem, fit: MixtureFit, keep: bool = False) -> MixtureFit:
    """Until the bound stops rising. With `keep`, it stops short of leaving a cluster empty."""
    for _ in range(MOST_ROUNDS):
        settled = fit.mixture.settled()
        better = problem.learned(replace(fit, mixture=settled if keep else _occupied(settled)))
        if keep and len(np.unique(better.mixture.labels)) < fit.mixture.count:
            break
        fit, gain = better, _bound(better) - _bound(fit)
        if gain < max(0.5, len(problem.curves) / 200):
            break
    return fit if keep else replace(fit, mixture=_occupied(fit.mixture))


def _occupied(mixture: VariationalMixture) -> VariationalMixture:
    """Without the clusters that are the likeliest of fewer than two series."""
    while mixture.count > 1:
        sizes = np.bincount(mixture.labels, minlength=mixture.count)
        if sizes.min() >= 2:
            break
        mixture = mixture.only(np.flatnonzero(sizes > 1) if sizes.max() > 1 else np.arange(1))
    return mixture


def _merged(memberships: Array, first: int, second: int) -> Array:
    memberships = memberships.copy()
    memberships[:, first] += memberships[:, second]
    return np.delete(memberships, second, axis=1)


def _gaps(mixture: VariationalMixture) -> Array:
    """The squared distance between every two curves, as their members see it on average."""
    precisions, means, sizes = (
        mixture.statistics.pooled(mixture.memberships)[0],
        mixture.curves.means,
        mixture.sizes,
    )
    steps = means[:, None] - means
    squares = np.sum(steps @ precisions * steps, axis=2)
    return (squares + squares.T) / (sizes[:, None] + sizes)


def _ranked(costs: Array) -> list[tuple[int, int]]:
    first, second = np.triu_indices(len(costs), 1)
    return [(first[i], second[i]) for i in np.argsort(costs[first, second], kind="stable")]


def _smaller(mixture: VariationalMixture) -> Iterator[Array]:
    """The likeliest ways to do with one cluster fewer."""
    if mixture.count > 1:
        gaps, rarities = _gaps(mixture), 1 / mixture.sizes
        for pair in dict.fromkeys([*_ranked(gaps / (rarities[:, None] + rarities))[:2], _ranked(gaps)[0]]):
            yield _merged(mixture.memberships, *pair)
    if mixture.count > 2:
        yield mixture.among(np.sort(np.argsort(mixture.sizes)[1:]))


def _pruned(mixture: VariationalMixture) -> VariationalMixture:
    while True:
        mixture = _occupied(mixture)
        trials = (mixture.regrouped(memberships).settled(2) for memberships in _smaller(mixture))
        if (better := next((trial for trial in trials if trial.bound > mixture.bound - PRICE), None)) is None:
            return mixture
        mixture = better


def _halves(mixture: VariationalMixture, members: Array, cluster: int) -> VariationalMixture:
    """The best two clusters within one, from cuts across the directions in which its members stray most."""
    statistics, root = mixture.statistics.take(members), mixture.curves.root
    strays = (statistics.pulls - statistics.times(mixture.curves.means[cluster])) @ root
    usual = root.T @ statistics.pooled(np.full((len(members), 1), 1 / len(members)))[0] @ root
    sizes, axes = np.linalg.eigh(inverses(np.eye(root.shape[1]) + usual)[0][0])
    strays = strays @ axes * np.sqrt(np.maximum(sizes, 0))
    trust = mixture.trust[members, cluster, None]
    trials = (
        VariationalMixture.of(statistics, mixture.prior, mixture.df, _indicators(cut), trust)
        for cut in _cuts(strays, 2)
    )
    return max((trial.settled(6) for trial in trials), key=lambda trial: trial.bound)


def _cuts(points: Array, count: int) -> Iterator[Array]:
    """Across each of the first principal axes, where the two sides differ most."""
    points, left = points - points.mean(axis=0), np.arange(1, len(points))
    for axis in np.linalg.eigh(points.T @ points)[1].T[::-1][:count]:
        places = points @ axis
        order = np.argsort(places)
        cut = np.argmax(np.cumsum(places[order])[:-1] ** 2 / (left * left[::-1]))
        yield np.isin(np.arange(len(points)), order[: cut + 1])


def _split(memberships: Array, cluster: int, leaving: Array) -> Array:
    memberships = np.column_stack([memberships, np.zeros(len(memberships))])
    memberships[leaving, -1], memberships[leaving, cluster] = memberships[leaving, cluster], 0
    return memberships


def _grown(mixture: VariationalMixture) -> VariationalMixture:
    """Splits each cluster that holds two."""
    cluster = 0
    while cluster < mixture.count:
        members = np.flatnonzero(mixture.labels == cluster)
        if len(members) >= 4:
            halves = _halves(mixture, members, cluster)
            if are_apart(halves, halves.labels, 0, 1):
                trial = mixture.regrouped(_split(mixture.memberships, cluster, members[halves.labels == 1]))
                if (trial := trial.settled(3)).bound > mixture.bound + PRICE:
                    mixture = trial
                    continue
        cluster += 1
    return mixture


def _joined(problem: MixtureProblem, fit: MixtureFit, first_time: bool = False) -> MixtureFit:
    """Joins clusters that have no valley between them, the nearest first. No series changes sides meanwhile.

    A union is wide and would hide its valleys with all the rest, so it joins only what a part of it touched.
    """
    mixture = _occupied(fit.mixture.settled())
    memberships, count, gaps = _indicators(mixture.labels), mixture.count, _gaps(mixture)
    touching = gaps < NEAR**2
    for j, k in _ranked(gaps)[: 2 * count] if first_time else []:
        touching[j, k] = touching[k, j] = touching[j, k] or not are_apart(mixture, mixture.labels, j, k)
    while mixture.count > 1:
        labels = memberships.argmax(axis=1)
        pairs = (pair for pair in _ranked(_gaps(mixture)) if touching[pair])
        if (pair := next((pair for pair in pairs if not are_apart(mixture, labels, *pair)), None)) is None:
            break
        memberships, touching = _merged(memberships, *pair), _merged(_merged(touching, *pair).T, *pair)
        mixture = mixture.regrouped(memberships)
    fit = replace(fit, mixture=mixture)
    if mixture.count == count:
        return _polished(problem, fit)
    return _joined(problem, _polished(problem, _regrouped(problem, fit, memberships)))


def _thinned(problem: MixtureProblem, fit: MixtureFit) -> MixtureFit:
    """Merges that pay only once the parameters have followed."""
    while fit.mixture.count > 1:
        trial = _regrouped(problem, fit, next(_smaller(fit.mixture)))
        trial = replace(trial, mixture=trial.mixture.settled())
        if _worth(trial) < _worth(fit):
            break
        fit = _polished(problem, trial)
    return fit


def _sliced(mixture: VariationalMixture, sketches: Array) -> Iterator[tuple[int, Array]]:
    """For each cluster, memberships with that one cut across its widest spread."""
    for cluster in range(mixture.count):
        members = np.flatnonzero(mixture.labels == cluster)
        if len(members) > 1:
            yield cluster, _split(_indicators(mixture.labels), cluster, members[next(_cuts(sketches[members], 1))])


def _divided(problem: MixtureProblem, fit: MixtureFit, sketches: Array) -> MixtureFit:
    """Splits that pay only once the parameters have followed."""
    for cluster, memberships in _sliced(fit.mixture, sketches):
        members = fit.mixture.labels == cluster
        points, leaving = sketches[members], memberships[members, -1] > 0
        step = points[leaving].mean(axis=0) - points[~leaving].mean(axis=0)
        if step.any() and is_bimodal(points @ step / (step @ step), leaving, 1e-12):
            trial = _polished(problem, _regrouped(problem, fit, memberships))
            mixture = trial.mixture
            grew = mixture.count > fit.mixture.count and _worth(trial) > _worth(fit)
            if grew and are_apart(mixture, mixture.labels, cluster, fit.mixture.count):
                return _divided(problem, trial, sketches)
    return fit


def _counted(problem: MixtureProblem, fit: MixtureFit, sketches: Array, wanted: int) -> MixtureFit:
    """Merges or splits, whatever it costs, until there are as many clusters as were asked for."""
    mixture = fit.mixture
    while mixture.count != wanted:
        ways = _smaller(mixture) if mixture.count > wanted else (way for _, way in _sliced(mixture, sketches))
        trials = [replace(mixture.regrouped(way), memberships=way) for way in ways]
        mixture = max(trials, key=lambda trial: trial.bound)
    learned = _regrouped(problem, replace(fit, mixture=mixture), mixture.memberships)
    if len(np.unique(learned.mixture.labels)) == wanted:
        return learned
    return replace(learned, mixture=replace(learned.mixture, memberships=mixture.memberships))
