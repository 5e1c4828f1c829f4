"""The result of clustering."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.clustering.fitted import FittedClusters
from ogive.summaries.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels


class Clusters(FittedClusters):
    """Clusters of series, numbered from 0, the largest first. `og.cluster` makes them.

    Examples
    --------
    >>> t = np.linspace(0, 6, 10)
    >>> y = [np.sin(t)] * 8 + [np.cos(t)] * 6 + np.random.default_rng(0).normal(0, 0.1, (14, 10))
    >>> found = og.cluster(t, y, clusters=2)
    >>> found.labels.tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    """

    def summary(self) -> Summary:
        """The clusters, their sizes and the model.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives the same facts as data.

        Examples
        --------
        >>> facts = found.summary().to_dict()
        """
        from ogive.clustering.summary import summarise

        return summarise(self)

    def figures(self) -> list[Figure]:
        """What `plot` draws, as plain data.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> len(found.figures())
        3
        """
        from ogive.clustering.pictures import describe

        return describe(self)

    def plot(self, ax: Axes | None = None) -> Panels:
        """Draws all the mean curves, and then each cluster with its members.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.

        Returns
        -------
        Axes or list of Axes
            `ax`, or else a list of the new ones.

        Examples
        --------
        >>> axes = found.plot()
        """
        from ogive.figures import draw, draw_panels

        return draw_panels(self.figures()) if ax is None else draw(self.figures()[0], ax)

    def __repr__(self) -> str:
        return f"Clusters({len(self.series.names):,} series in {self.count}, of sizes {self.sizes.tolist()})"
