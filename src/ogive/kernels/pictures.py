"""Pictures of a kernel along one input, as plain data."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.figures import Axis, Figure, Heatmap, Layer, Line
from ogive.gaussian.inputs import vector
from ogive.kernels.columns import InputColumn
from ogive.kernels.pairs import AllPairs, Pairs
from ogive.kernels.parameters import Parameter


class Drawable(Protocol):
    """What a picture asks of a kernel."""

    @property
    def stationary(self) -> bool: ...

    def leaves(self) -> Sequence[object]: ...

    def parameters(self) -> list[Parameter]: ...

    def require_values(self) -> None: ...

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self: ...

    def values(self, pairs: Pairs) -> Array: ...


def sole_column(kernel: Drawable) -> InputColumn:
    """The input of a kernel that has only one. It counts days if the kernel holds durations."""
    chosen = {column for leaf in kernel.leaves() for column in getattr(leaf, "columns", None) or ()}
    if len(chosen) > 1 or any(parameter.column is not None for parameter in kernel.parameters()):
        raise OgiveError(f"{kernel!r} acts on several columns; plot a kernel of one, or the fit with post.plot()")
    name = next((column for column in chosen if isinstance(column, str)), "x")
    return InputColumn(
        name, "duration" if any(parameter.in_days for parameter in kernel.parameters()) else "number"
    )


def telling_inputs(kernel: Drawable, count: int = 201) -> Array:
    """Inputs around zero that reach over a few of the kernel's longest length or period."""
    kernel.require_values()
    reach = 3 * max((p.value or 0.0 for p in kernel.parameters() if p.role.is_distance), default=5 / 3)
    return np.linspace(-reach, reach, count)


def picture(kernel: Drawable, x: Any = None, matrix: bool = False) -> Figure:
    """The covariance with a few fixed inputs (one, if the kernel is stationary), or with `matrix` of every pair."""
    column = sole_column(kernel)
    places = telling_inputs(kernel) if x is None else np.unique(vector(x, "x"))
    if len(places) < 2:
        raise OgiveError(f"x has {len(places)} distinct values; give at least 2, or leave it out")
    rows, unit = places[:, None], " (days)" if column.is_time else ""
    bound = kernel.bind([column], rows)
    bound.require_values()
    across = Axis(column.label + unit)
    if matrix:
        return matrix_picture(places, bound.values(AllPairs(rows, rows)), across)
    anchors = places[0] + np.ptp(places) * np.array([0.5] if bound.stationary else [0.2, 0.5, 0.8])
    layers: list[Layer] = [
        Line(places, values, role=k, label=f"with {column.label} = {anchors[k]:.3g}")
        for k, values in enumerate(bound.values(AllPairs(anchors[:, None], rows)))
    ]
    return Figure(layers, x=across, y=Axis("covariance"))


def matrix_picture(places: Array, covariance: Array, axis: Axis, title: str = "") -> Figure:
    """A covariance as it is written, with the first row on top."""
    low, high = places[0] - (places[1] - places[0]) / 2, places[-1] + (places[-1] - places[-2]) / 2
    return Figure(
        [Heatmap(places, places, covariance, scale="diverging", value_label="covariance")],
        title=title,
        x=Axis(axis.label, kind=axis.kind, zone=axis.zone, limits=(low, high)),
        y=Axis(axis.label + "′", kind=axis.kind, zone=axis.zone, limits=(high, low)),
        equal_aspect=True,
    )
