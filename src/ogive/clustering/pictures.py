"""Pictures of clusters, as plain data."""

import numpy as np

from ogive.arrays import Array
from ogive.clustering.fitted import FittedClusters
from ogive.data.frames import read_cells
from ogive.figures import Axis, Band, Figure, Layer, Line, Points
from ogive.plots.curves import axis_of, trace

MOST_PANELS, MOST_MEMBERS = 11, 30
POINTS = 400


def plain_unit(found: FittedClusters) -> tuple[str, float]:
    """The name of the time axis, and what to multiply days by: durations read best in a unit of their size."""
    axis, span = found.series.axis, np.ptp(found.prior.knots)
    if axis.kind != "duration":
        return axis.name, 1.0
    unit, factor = ("days", 1.0) if span > 2 else ("hours", 24.0) if span > 1 / 12 else ("minutes", 1440.0)
    return f"{axis.name} ({unit})", factor


def describe(found: FittedClusters) -> list[Figure]:
    """All the mean curves; the largest clusters, each with some members; and for pieces, when each occurs."""
    (name, factor), knots, labels = plain_unit(found), found.prior.knots, found.labels.to_numpy()
    times = np.linspace(knots[0], knots[-1], max(POINTS, 4 * len(knots)))
    bands, x = found.bands(times, 0.95), times * factor
    across = axis_of(found.series.axis) if found.series.axis.kind == "date" else Axis(name)
    label = found.target + {None: "", "level": ", less its level", "scale": ", standardised"}[found.cutting.remove]
    means: list[Layer] = [Band(x, bands["lower"][k], bands["upper"][k], role=k) for k in range(found.count)]
    means += [
        Line(x, bands["mean"][k], role=k, label=str(k) if k < MOST_PANELS else "") for k in range(found.count)
    ]
    figures = [Figure(means, title="mean curves, with 95% bands", x=across, y=Axis(label))]
    low, high = bands["member_lower"].min(), bands["member_upper"].max()
    up = Axis(label, limits=(low - 0.1 * (high - low), high + 0.1 * (high - low)))
    for k in range(min(found.count, MOST_PANELS)):
        members = np.flatnonzero(labels == k)
        shown = members[np.linspace(0, len(members) - 1, min(len(members), MOST_MEMBERS)).astype(int)]
        curves = [found.series.curves[i] for i in shown]
        own = Line(_padded([c.times * factor for c in curves]), _padded([c.values for c in curves]), role="muted")
        ends = bands["member_lower"][k], bands["member_upper"][k]
        layers = trace(
            x, bands["mean"][k], ends, role=k, label="mean", band_label="a new member, 95%", between=[own]
        )
        title = f"cluster {k}: {len(members):,} series"
        if len(shown) < len(members):
            title += f", {len(shown)} drawn"
        figures.append(Figure(layers, title=title, x=across, y=up))
    return figures if found.cutting.every is None else [figures[0], _timeline(found), *figures[1:]]


def _padded(rows: list[Array]) -> Array:
    longest = max(map(len, rows))
    return np.array([np.pad(row, (0, longest - len(row)), constant_values=np.nan) for row in rows])


def _timeline(found: FittedClusters) -> Figure:
    names, labels = found.series.names, found.labels.to_numpy()
    starts = read_cells(names.get_level_values(-1), "start")
    layers: list[Layer] = [Points(starts.values[labels == k], k, role=k) for k in range(found.count)]
    across = Axis(str(names.names[-1]), kind="date" if starts.kind == "date" else "number", zone=starts.zone)
    up = Axis("cluster", kind="category", ticks=[str(k) for k in range(found.count)])
    return Figure(layers, title="each piece's cluster", x=across, y=up)
