"""Half the mean squared difference between rows, by their distance: as observed, and as the model expects it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with, sites_of
from ogive.data.folds import shuffled
from ogive.data.places import Sites
from ogive.errors import OgiveError
from ogive.gaussian import inputs
from ogive.inference.fitted import FittedModel
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned
from ogive.queries.grids import typical_of
from ogive.queries.terms import columns_of
from ogive.solvers.target import Target

MOST_ROWS, MOST_ROWS_OF_STATIONS = 1200, 4000
FEWEST_SITES = 5
FADED = 0.05  # of the covariance, at the practical range
PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Lags:
    """The bins of one direction, or of all together."""

    direction: float | None
    distance: Array
    pairs: Array
    empirical: Array
    model: Array
    range: float


@dataclass(frozen=True, eq=False)
class Semivariances:
    lags: list[Lags]
    nugget: float
    sill: float
    range: float
    unit: str | None
    label: str  # of the target, on the model's scale
    is_residual: bool  # whether a trend or the effects of other inputs were taken out
    is_at_one_time: bool


def objection(post: FittedModel) -> str | None:
    """Why the model has no variogram, if it has none."""
    sites = sites_of(post.data)
    if sites is None or len(sites.points) < FEWEST_SITES:
        return f"it needs {FEWEST_SITES} sites, whose coordinates are x and y, lon and lat, or in the role 'place'"
    if post.spec.likelihood.link or post.classes or post.spec.outputs is not None:
        return "it is for one target that is measured, not counts, classes or related outputs; fit it as numbers"
    return None


def semivariances(
    post: FittedModel, directions: Sequence[float] | None, bins: int, cutoff: float | None
) -> Semivariances:
    if reason := objection(post):
        raise OgiveError(f"this model has no variogram: {reason}")
    sites, terms = sites_of(post.data), post.spec.kernel.terms
    assert sites is not None
    angles = None if directions is None else np.atleast_1d(inputs.finite(directions, "directions")) % 180
    diagonal = float(np.linalg.norm(np.ptp(sites.place.in_space(sites.points), axis=0)))
    given = None if cutoff is None else float(inputs.finite(cutoff, "cutoff"))
    if (
        inputs.count(bins, "bins") < 1
        or (given is not None and given <= 0)
        or (angles is not None and not angles.size)
    ):
        raise OgiveError(
            "a variogram needs at least one bin and one direction, and a positive cutoff; correct them"
        )
    rows, first, second, time = _pairs(post, sites)
    spatial = [k for k, term in enumerate(terms) if set(columns_of(term)) & set(sites.columns)]
    others = [k for k, term in enumerate(terms) if k not in spatial and set(columns_of(term)) - {time}]
    kernel, x = add_up([terms[k] for k in spatial]), post.data.x[rows]
    values, noise = post.spec.on_its_scale(post.data).y[rows], _noise(post, rows)
    is_residual = bool(others) or post.spec.mean == "linear" or callable(post.spec.mean)
    if is_residual:
        whole = post.process.at(x, Target(tuple(spatial + others))) if spatial + others else post.process.at(x)
        values = values - whole.mean + (post.process.at(x, Target(tuple(spatial)), False).mean if spatial else 0)

    distance, azimuth = sites.place.between(x[first][:, sites.columns], x[second][:, sites.columns])
    # Among a few scattered sites, hardly any pair lies within the usual third of the diagonal.
    cutoff = given or max(diagonal / 3, np.quantile(distance[distance > 0], 0.25) if distance.any() else 0.0)
    near = (distance > 0) & (distance <= cutoff)
    if not near.any():
        raise OgiveError(f"no two sites lie within {cutoff:g} of each other; give a larger cutoff")
    first, second, distance, azimuth = first[near], second[near], distance[near], azimuth[near]
    halves = (kernel.diagonal(x) + noise) / 2
    parts = np.array_split(np.arange(len(first)), 1 + len(first) // PAIRS_AT_ONCE)
    shared = np.concatenate([kernel.values(Aligned(x[first[part]], x[second[part]])) for part in parts])
    columns = distance, (values[first] - values[second]) ** 2 / 2, halves[first] + halves[second] - shared
    fading = _Fading(kernel, sites, typical_of(post.data), diagonal)

    def lags(direction: float | None, own: Array | slice) -> Lags:
        codes = np.unique(np.ceil(distance[own] / cutoff * bins), return_inverse=True)[1]
        counts = np.bincount(codes)
        middle, empirical, model = (np.bincount(codes, column[own]) / counts for column in columns)
        return Lags(direction, middle, counts, empirical, model, fading.range(direction))

    found = [lags(None, slice(None))]
    if angles is not None:
        tolerance = 90 / max(len(angles), 4)
        found = [lags(float(one), np.abs((azimuth - one + 90) % 180 - 90) <= tolerance) for one in angles]
    sill, scale = float(2 * halves.mean()), post.spec.scale
    label = post.data.target if scale is None else f"{post.data.target} on the {scale} scale"
    nugget = float(noise.mean()) + fading.own_variance
    return Semivariances(
        found, nugget, sill, fading.range(None), sites.place.unit, label, is_residual, time is not None
    )


def _pairs(post: FittedModel, sites: Sites) -> tuple[Array, Array, Array, int | None]:
    """Some rows, and pairs of positions among them. Stations are paired at equal times, whose column comes last."""
    data, order = post.data, shuffled(post.data)
    for time in columns_with(data, "time"):
        times, codes = np.unique(data.x[:, time], return_inverse=True)
        if len(np.unique(data.x[:, [time, *sites.columns]], axis=0)) >= 3 * len(times):
            ranks = np.random.default_rng(0).permutation(len(times))[codes]
            most = MOST_ROWS_OF_STATIONS if len(data) < MOST_ROWS / 4 * len(times) else MOST_ROWS
            rows = order[np.argsort(ranks[order], kind="stable")][:most]
            first, second = np.nonzero(np.triu(codes[rows, None] == codes[rows], 1))
            return rows, first, second, time
    first, second = np.triu_indices(min(len(data), MOST_ROWS), 1)
    return order[:MOST_ROWS], first, second, None


def _noise(post: FittedModel, rows: Array) -> Array:
    """Under heavy tails or censoring, the variance that these rows show."""
    if post.spec.likelihood.inference != "laplace":
        return post.process.factor.noise[rows]
    function = post.process.at(post.data.x[rows], eager=True)
    return (post.spec.on_its_scale(post.data).y[rows] - function.mean) ** 2 + function.var


class _Fading:
    """The covariance with ever more distant points, from the site that is nearest to the middle of the map."""

    def __init__(self, kernel: Kernel, sites: Sites, typical: Array, diagonal: float) -> None:
        self.kernel, self.sites, self.row = kernel, sites, typical.copy()
        space = sites.place.in_space(sites.points)
        self.row[sites.columns] = sites.points[np.argmin(np.square(space - space.mean(axis=0)).sum(axis=1))]
        self.steps = np.geomspace(1e-5 * diagonal, sites.place.farthest or 1e3 * diagonal, 2000)
        # A term that is gone a fifth of the way to the next site is each site's own, and so part of the nugget.
        beside = np.array([0.0, float(sites.spacing.min()) / 5])
        ends = [self._covariances(term, beside, None) for term in kernel.terms]
        self.own_variance = float(sum(here for here, there in ends if there < 1e-6 * here))
        self.partial_sill = float(sum(here for here, _ in ends)) - self.own_variance

    def _covariances(self, kernel: Kernel, distances: Array, direction: float | None) -> Array:
        here, found = np.tile(self.row, (len(distances), 1)), []
        for azimuth in np.arange(0, 180, 22.5) if direction is None else [direction]:
            there = here.copy()
            there[:, self.sites.columns] = self.sites.place.moved(self.row[self.sites.columns], distances, azimuth)
            found.append(kernel.values(Aligned(here, there)))
        return np.mean(found, axis=0)

    def range(self, direction: float | None) -> float:
        if not self.partial_sill > 0:
            return 0.0
        faded = self._covariances(self.kernel, self.steps, direction) <= FADED * self.partial_sill
        return float(self.steps[np.argmax(faded)]) if faded.any() else np.inf
