"""What a fitted mixture says of its series and of new ones: memberships, misfits, curves and bands."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ogive.arrays import Array, ColumnLike, TableLike
from ogive.clustering.batches import Batch, Curve, batches_of
from ogive.clustering.cutting import Collection, Cutting
from ogive.clustering.learning import MixtureFit
from ogive.clustering.mixture import chances
from ogive.clustering.rows import SeriesRows, read_rows, read_times
from ogive.clustering.spikes import Screen
from ogive.data.frames import split
from ogive.errors import OgiveError
from ogive.gaussian import DenseCovariance, Gaussian, inputs
from ogive.gaussian.factor import require_matrices, row_variances
from ogive.kernels.pairs import AllPairs
from ogive.threads import entry_point

GRID_POINTS = 101


class FittedClusters:
    """The numbers behind `Clusters`, which adds words and pictures."""

    def __init__(
        self,
        fit: MixtureFit,
        places: Array,
        spiky: Array,
        level: float,
        series: Collection,
        cutting: Cutting,
        rows: SeriesRows,
        chosen: bool,
    ) -> None:
        """`places` are the series' positions in the fit, from whose values `level` was subtracted.

        The fit may have seen the `spiky` series with or without their spikes, so they are placed afresh.
        """
        mixture, curves = fit.mixture, fit.mixture.curves
        self.series, self.cutting, self.target, self.chosen = series, cutting, rows.target, chosen
        self.prior, self.deviations, self.log_evidence = mixture.prior, fit.deviations, mixture.bound
        self._layout, self._level, self._screen = rows.layout(), level, Screen(fit, cutting.remove == "scale")
        self._sizes, self._means, self._covariances = mixture.sizes, curves.white_means, curves.white_covariances
        # The search lets a quiet cluster set the noise and takes the rest for tails. Bands and misfits must not.
        self.df, self.scales = mixture.tails(np.eye(mixture.count)[mixture.labels])
        memberships, distances = (
            mixture.memberships[places],
            np.maximum(mixture.distances - fit.padding[:, None], 0),
        )
        self._misfits, self.spikes = (
            self._misfit(memberships, distances[places], mixture.statistics.points[places]),
            0,
        )
        if len(spiky):
            memberships[spiky], self._misfits[spiky], self.spikes = self._placed([series.curves[i] for i in spiky])
        sizes = np.bincount(memberships.argmax(axis=1), minlength=mixture.count)
        order = np.lexsort([curves.means.mean(axis=1), -sizes])
        self._memberships, self._sizes, self.scales = memberships[:, order], self._sizes[order], self.scales[order]
        self._means, self._covariances = self._means[order], self._covariances[order]

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self._sizes)

    @property
    def memberships(self) -> pd.DataFrame:
        """The chance that each series (a row) belongs to each cluster (a column)."""
        return pd.DataFrame(
            self._memberships, self.series.names, pd.RangeIndex(self.count, name="cluster"), copy=True
        )

    @property
    def labels(self) -> pd.Series:
        """Each series' likeliest cluster."""
        return pd.Series(self._memberships.argmax(axis=1), self.series.names, name="cluster")

    @property
    def sizes(self) -> Array:
        """The number of series in each cluster."""
        return np.bincount(self.labels, minlength=self.count)

    def to_frame(self) -> pd.DataFrame:
        """The clusters as a table.

        Returns
        -------
        DataFrame
            A row for each series: its `cluster`, the `probability` of that, its `misfit` (about 1 for a member and
            3 for a stranger), and the chances `p0`, `p1` and so on.

        Examples
        --------
        >>> list(found.to_frame().columns)
        ['cluster', 'probability', 'misfit', 'p0', 'p1']
        """
        return _table(self.series.names, self._memberships, self._misfits)

    @entry_point
    def assign(self, x: TableLike, y: TableLike | None = None, by: ColumnLike | None = None) -> pd.DataFrame:
        """Places new series among the clusters.

        Parameters
        ----------
        x, y, by
            As for `og.cluster`. Without `by`, x and y are one series.

        Returns
        -------
        DataFrame
            As from `to_frame`.

        Examples
        --------
        >>> found.assign(t, np.cos(t))["cluster"].tolist()
        [1]
        """
        rows = read_rows(x, y, by, self._layout)
        if not rows.keys and self.cutting.every is None:
            rows = replace(rows, keys=[pd.Series(np.zeros(len(rows.times), int), name="group")])
        _, new = self.cutting.apply(rows)
        return _table(new.names, *self._placed(new.curves)[:2])

    def _placed(self, given: list[Curve]) -> tuple[Array, Array, int]:
        """Memberships, which ignore spikes; misfits, which show them; and how many there are."""

        def beyond_the_knots(batch: Batch) -> Array:
            features = self.prior.features(batch.times)
            return batch.squares(self.prior.kernel.values(batch.pairs())) - features @ features.mT

        curves = [replace(curve, values=curve.values - self._level) for curve in given]
        tame = self._screen.despiked(curves)
        count, judged = len(curves), np.arange(len(curves))
        judged[list(tame)] = count + np.arange(len(tame))
        batches = list(batches_of([*curves, *tame.values()], range(count + len(tame))))
        statistics = self.deviations.statistics(batches, self.prior.features, beyond_the_knots)
        distances, points = statistics.distances(self._means, self._covariances), statistics.points[:count]
        memberships = chances(statistics, distances, self._sizes, self._screen.df)[0][judged]
        spikes = int(np.sum(points - statistics.points[judged]))
        return memberships, self._misfit(memberships, distances[:count], points), spikes

    def _misfit(self, memberships: Array, distances: Array, points: Array) -> Array:
        """The root mean square of each series' whitened residuals from its likeliest cluster."""
        own = memberships.argmax(axis=1)
        return np.sqrt(distances[np.arange(len(own)), own] / self.scales[own] / np.maximum(points, 1))

    def curve(self, cluster: int, x: TableLike | None = None) -> Gaussian:
        """A cluster's mean curve.

        Parameters
        ----------
        cluster : int
            Its number.
        x : array_like, optional
            The times. By default a grid across the data.

        Returns
        -------
        Gaussian
            With a coordinate for each time.

        Examples
        --------
        >>> found.curve(0, [1.5]).mean.round()
        array([1.])
        """
        if inputs.count(cluster, "cluster") >= self.count:
            raise OgiveError(f"there is no cluster {cluster}; they are numbered from 0 to {self.count - 1}")
        times = self._times(x)
        require_matrices(len(times), 4)
        features, prior = self.prior.features(times), self.prior.between(times, times)
        covariance = prior - features @ features.T
        features = self._centred(features)
        covariance += features @ self._covariances[cluster] @ features.T
        mean = self._level + features @ self._means[cluster]
        return Gaussian.lazy(mean, DenseCovariance((covariance + covariance.T) / 2, prior.diagonal()))

    def curves(self, x: TableLike | None = None, level: float = 0.95) -> pd.DataFrame:
        """Every mean curve with its band.

        Parameters
        ----------
        x : array_like, optional
            The times. By default a grid across the data.
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            A row for each cluster and time: `mean`, `sd`, `lower` and `upper`, and from `member_lower` to
            `member_upper` the band for a new member's readings.

        Examples
        --------
        >>> len(found.curves([1, 2, 3]))
        6
        """
        times = self._times(x)
        bands = {name: values.ravel() for name, values in self.bands(times, level).items()}
        axis = self.series.axis
        name = f"{axis.name} (input)" if axis.name in ("cluster", *bands) else axis.name
        places = {
            "cluster": np.repeat(np.arange(self.count), len(times)),
            name: axis.decode(np.tile(times, self.count)),
        }
        return pd.DataFrame(places | bands)

    def bands(self, times: Array, level: float) -> dict[str, Array]:
        """The columns of `curves()` with a row for each cluster, at times that are already numbers.

        :meta private:
        """
        features, tail = self.prior.features(times), 0.5 + inputs.level(level) / 2
        beyond = np.maximum(self.prior.kernel.diagonal(times[:, None]) - row_variances(features), 0)
        features = self._centred(features)
        mean = self._level + self._means @ features.T
        sd = np.sqrt(beyond + [np.sum(features @ one * features, axis=1) for one in self._covariances])
        reach = stdtrit(np.inf, tail) * sd
        wide = np.hypot(reach, stdtrit(self.df, tail) * np.sqrt(self._own_variances(times)))
        limits = {
            "lower": mean - reach,
            "upper": mean + reach,
            "member_lower": mean - wide,
            "member_upper": mean + wide,
        }
        return {"mean": mean, "sd": sd, **limits}

    def _own_variances(self, times: Array) -> Array:
        """Of a member's readings around its cluster's curve, with a row for each cluster."""
        spec, knots = self.deviations.spec, self.prior.knots[:, None]
        variance = spec.kernel.diagonal(times[:, None])
        if self.cutting.remove:
            variance += spec.kernel.values(AllPairs(knots, knots)).mean()
            variance -= 2 * spec.kernel.values(AllPairs(times[:, None], knots)).mean(axis=1)
        averaged = sum(len(c.counts) for c in self.series.curves) / sum(c.counts.sum() for c in self.series.curves)
        variance = np.maximum(variance, 0) + spec.noise.sd**2 * averaged
        return np.outer(self.scales, variance) + self.series.scatter

    def _centred(self, features: Array) -> Array:
        """Series without a level leave their curve's open too, so its average is set to zero."""
        return features - self.prior.root.mean(axis=0) if self.cutting.remove else features

    def grid(self) -> Array:
        """The times at which curves are shown, as numbers.

        :meta private:
        """
        times = np.unique(np.concatenate([curve.times for curve in self.series.curves]))
        count = max(GRID_POINTS, len(self.prior.knots))
        return times if len(times) <= count else np.linspace(times[0], times[-1], count)

    def _times(self, x: Any) -> Array:
        if x is None:
            return self.grid()
        axis, (_, names, columns) = self.series.axis, split(x)
        if len(columns) != 1 and axis.name not in (names or ()):
            raise OgiveError(f"x has {len(columns)} columns; give only the values of {axis.name!r}")
        times = read_times(axis.name, columns[0 if len(columns) == 1 else (names or []).index(axis.name)], axis)[1]
        if not len(times) or np.isnan(times).any():
            raise OgiveError(f"x must hold values of {axis.name!r} without gaps; leave it out for an even grid")
        return times


def _table(names: pd.Index, memberships: Array, misfits: Array) -> pd.DataFrame:
    columns = {"cluster": memberships.argmax(axis=1), "probability": memberships.max(axis=1), "misfit": misfits}
    return pd.DataFrame(columns | {f"p{k}": column for k, column in enumerate(memberships.T)}, names)
