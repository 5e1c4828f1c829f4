"""The result of clustering."""

from typing import TYPE_CHECKING, Any

from ogive.clustering.fitted import FittedClusters
from ogive.summaries.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


class Clusters(FittedClusters):
    """Clusters of series, numbered from 0, the largest first. `og.cluster` makes them."""

    def summary(self) -> Summary:
        from ogive.clustering.summary import summarise

        return summarise(self)

    def figures(self) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.clustering.pictures import describe

        return describe(self)

    def plot(self, ax: "Axes | None" = None) -> Any:
        """Draws all the mean curves, and then each cluster with its members. On `ax`, only the first."""
        from ogive.figures import draw, draw_panels

        return draw_panels(self.figures()) if ax is None else draw(self.figures()[0], ax)

    def __repr__(self) -> str:
        return f"Clusters({len(self.series.names):,} series in {self.count}, of sizes {self.sizes.tolist()})"
