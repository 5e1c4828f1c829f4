"""Single wild readings. The t of a whole series cannot excuse one: it would distrust all the others with it."""

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.clustering.batches import Curve, batches_of
from ogive.clustering.learning import MixtureFit

SPIKE = 4.0  # sds from what the rest of its series foretells
SMALL = 1 / 3  # of the largest cluster; a smaller one may be just the series with a spike at one time
MOST_SHARE = 0.25  # of a series' readings; one that needs more is a stranger


class Screen:
    """Finds spikes by what a fit expects. `scaled` says that each series was divided by its sd, spikes and all."""

    def __init__(self, fit: MixtureFit, scaled: bool) -> None:
        mixture, curves = fit.mixture, fit.mixture.curves
        self.deviations, self.prior, self.df, self.scaled = fit.deviations, mixture.prior, mixture.df, scaled
        self.means = curves.white_means
        self.prices = 3 * SPIKE**2 * (mixture.sizes < SMALL * mixture.sizes.max())
        self.learned = np.eye(curves.root.shape[1]) - curves.white_covariances.mean(axis=0)

    def despiked(self, curves: Sequence[Curve]) -> dict[int, Curve]:
        """The series that have spikes, by position, without them."""
        found = {}
        for batch in batches_of(curves, [i for i, c in enumerate(curves) if MOST_SHARE * len(c.times) >= 1]):
            features, pairs = self.prior.features(batch.times), batch.pairs()
            covariance = batch.squares(self.deviations.spec.kernel.values(pairs) + self.prior.kernel.values(pairs))
            inverses = self.deviations.precision(batch, covariance - features @ self.learned @ features.mT)[0]
            for members, inverse, means in zip(batch.members, inverses, self.means @ features.mT, strict=True):
                for i in members.tolist():
                    times, values, counts = curves[i].times, curves[i].values, curves[i].counts
                    kept = _tame(values - means, inverse, self.df, self.prices)
                    if not kept.all():
                        scale = values[kept].std() / values.std() if self.scaled and np.ptp(values[kept]) else 1
                        found[i] = Curve(times[kept], values[kept] / scale, counts[kept])
        return found


def _tame(residuals: Array, inverse: Array, df: float, prices: Array) -> Array:
    """Which readings to keep, from a series' residuals around each cluster's curve.

    For each cluster the most surprising reading goes, again and again, since spikes hide each other (Rosner 1983).
    The likeliest of all those sets wins, at its cluster's price and one for each reading that it lacks.
    """
    count, points = residuals.shape
    kept, each = np.ones((count, points), bool), np.arange(count)
    inverses, best, least = np.broadcast_to(inverse, (count, points, points)), kept[0].copy(), np.inf
    for dropped in range(int(MOST_SHARE * points) + 1):
        pulls = np.einsum("kij,kj->ki", inverses, residuals * kept) * kept
        distances = np.maximum(np.sum(pulls * residuals, axis=1), 0)
        costs = (df + points) * np.log1p(distances / df) + prices + SPIKE**2 * dropped
        k = costs.argmin()
        if costs[k] < least:
            best, least = kept[k].copy(), costs[k]
        surprises = pulls**2 / np.where(kept, inverses.diagonal(axis1=1, axis2=2), 1)
        if not prices[k] and surprises[k].max() < SPIKE**2 / 2:
            break
        worst = surprises.argmax(axis=1)
        column = inverses[each, worst]
        inverses = inverses - column[:, :, None] * (column / column[each, worst, None])[:, None, :]
        kept[each, worst] = False
    return best
