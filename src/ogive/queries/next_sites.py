"""Where new samples would teach the most about a whole map."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import inputs
from ogive.inference.fitted import FittedModel
from ogive.queries.averages import representatives

MOST_POINTS = 2048
MOST_DOUBTFUL = 256  # points that stand for the doubt about a limit, which costs far more to work out
SWEEPS, MOST_EXCHANGED = 2, 50
Loss = Callable[[Array], Array]  # from the variances that are explained, as (choices, points), to what is left


def next_sites(post: FittedModel, count: int, among: Any, above: float | None) -> tuple[Array, Array]:
    """Positions in `among`, and the share of the loss that is left after each in turn.

    The loss is the map's mean variance or, for a limit, the mean of p(1 − p) (Chevalier et al. 2014).
    """
    post.require_one_process()
    post.spec.require_one_output("next_sites")
    marked = post.inputs.marked(post.inputs.read(among)[1])
    usable = np.flatnonzero(~post.inputs.unfillable(marked).any(axis=1))
    x = post.inputs.typical(marked[usable])
    picked, shares = representatives(x, np.ones(len(x)), MOST_POINTS)
    if not 1 <= inputs.count(count, "the number of sites") <= len(picked):
        raise OgiveError(f"got {count} sites to choose among {len(picked):,} points; ask for 1 to that many")
    function, latent = post.predictive(x[picked], noise=False), post.at(x[picked])
    variances = np.maximum(latent.var, 1e-300)
    noise = max(float(np.median(post.process.factor.noise)), 1e-8 * variances.max())
    if above is None:
        # Through a transform or a link, the same latent variance counts for more where the slope is steep.
        watched, weights = np.arange(len(picked)), shares * function.var / variances
        loss: Loss = lambda explained: (variances - explained) @ weights  # noqa: E731
    else:
        watched, loss = _doubt(function.prob_above(inputs.finite(above, "above")), shares, variances, above)
    design = _Design(np.asarray(latent.cov), noise, watched, loss)
    chosen = design.greedy(count, np.arange(len(picked)))
    for _ in range(SWEEPS if above is None and 1 < count <= MOST_EXCHANGED else 0):
        for turn in range(count):
            progress.report("moving the sites", turn, count)
            others = np.delete(chosen, turn)
            chosen[turn] = design.best(others, np.arange(len(picked)))
    chosen = design.greedy(count, chosen)
    explained = np.cumsum(design.roots(chosen)[:, watched] ** 2, axis=0)
    return usable[picked[chosen]], loss(explained) / max(loss(np.zeros((1, len(watched))))[0], 1e-300)


def _doubt(chances: Array, shares: Array, variances: Array, limit: float) -> tuple[Array, Loss]:
    """Points that are picked in proportion to their doubt, and the doubt that is expected to be left."""
    from scipy.special import ndtri, owens_t

    doubts = chances * (1 - chances)
    if not doubts.max() > 1e-6:
        raise OgiveError(f"there is no doubt anywhere about exceeding {limit:g}; check the limit, or leave it out")
    ends = np.cumsum(shares * doubts)
    steps = (np.arange(MOST_DOUBTFUL) + 0.5) / MOST_DOUBTFUL * ends[-1]
    watched, repeats = np.unique(np.searchsorted(ends, steps), return_counts=True)
    margins = ndtri(chances[watched])

    def loss(explained: Array) -> Array:
        share = np.minimum(explained / variances[watched], 1)
        return 2 * owens_t(margins, np.sqrt((1 - share) / (1 + share))) @ (repeats / doubts[watched])

    return watched, loss


class _Design:
    def __init__(self, cov: Array, noise: float, watched: Array, loss: Loss) -> None:
        self.cov, self.noise, self.watched, self.loss = cov, noise, watched, loss
        self.with_watched = cov[:, watched]

    def roots(self, chosen: Array) -> Array:
        """A row for each sample in turn, whose square is the variance that it explains at every point."""
        lower = np.linalg.cholesky(self.cov[np.ix_(chosen, chosen)] + self.noise * np.eye(len(chosen)))
        return np.linalg.solve(lower, self.cov[chosen])

    def best(self, chosen: Array, among: Array) -> int:
        """The one to add to those that are chosen."""
        roots, among = self.roots(chosen), np.setdiff1d(among, chosen)
        known = np.square(roots).sum(axis=0)
        explained = self.with_watched[among] - roots[:, among].T @ roots[:, self.watched]
        explained *= explained
        explained /= (np.maximum(self.cov.diagonal() - known, 0) + self.noise)[among, None]
        explained += known[self.watched]
        return int(among[np.argmin(self.loss(explained))])

    def greedy(self, count: int, among: Array) -> Array:
        chosen = np.zeros(0, int)
        for done in range(count):
            progress.report("choosing sites", done, count)
            chosen = np.append(chosen, self.best(chosen, among))
        return chosen
