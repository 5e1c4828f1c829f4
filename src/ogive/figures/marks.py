"""Each kind of layer, drawn with matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

from ogive.arrays import Array
from ogive.figures import palette
from ogive.figures.description import Band, Bars, Heatmap, Layer, Line, Points, Region, Rule, Segments, Text
from ogive.figures.fonts import families_for
from ogive.figures.thinning import outline_rows, scatter_rows

_MOST_VECTOR_POINTS = 3000
_DASHES = (0, (4, 3))


def literal(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def floats(values: Any) -> Array:
    return np.atleast_1d(np.asarray(values, dtype=float))


def draw_layer(ax: Axes, layer: Layer, colors: ScalarMappable | None, zorder: float) -> Any:
    """Returns the artist that stands for the layer in a legend."""
    shading: dict[str, Any] = {"cmap": colors.cmap, "norm": colors.norm} if colors else {}
    if isinstance(layer, Heatmap):
        grid = floats(layer.x), floats(layer.y), np.ma.masked_invalid(floats(layer.values))
        return ax.pcolormesh(*grid, shading="nearest", rasterized=True, zorder=zorder, **shading)
    style: dict[str, Any] = {"color": palette.color(layer.role), "zorder": zorder}
    fill: dict[str, Any] = {"alpha": palette.FILL_OPACITY, "linewidth": 0, **style}
    match layer:
        case Line():
            return _line(ax, layer, style)
        case Points():
            return _points(ax, layer, style, shading)
        case Segments():
            return _segments(ax, layer, style)
        case Band():
            x, lower, upper = np.broadcast_arrays(floats(layer.x), floats(layer.lower), floats(layer.upper))
            rows = outline_rows(x, lower, upper)
            return ax.fill_between(x[rows], lower[rows], upper[rows], **fill)
        case Region():
            return ax.fill(floats(layer.x), floats(layer.y), **fill)[0]
        case Bars():
            positions = floats(layer.positions)
            gaps = np.diff(np.unique(positions))
            width = layer.width or 0.8 * (gaps.min() if len(gaps) else 1)
            bars = ax.barh if layer.horizontal else ax.bar
            return bars(positions, floats(layer.lengths), width, linewidth=0, alpha=0.85, **style)
        case Rule():
            style.update(linewidth=1, linestyle=_DASHES)
            if layer.x is not None:
                ax.axvline(layer.x, **style)
            if layer.y is not None:
                ax.axhline(layer.y, **style)
            return Line2D([], [], **style)
        case Text():
            style.update(xytext=(0, 5), textcoords="offset points", ha=layer.align, fontsize=9)
            return ax.annotate(literal(layer.text), (layer.x, layer.y), family=families_for(layer.text), **style)


def _line(ax: Axes, layer: Line, style: dict[str, Any]) -> Line2D:
    xs, ys = np.broadcast_arrays(np.atleast_2d(floats(layer.x)), np.atleast_2d(floats(layer.y)))
    faint = len(ys) > 1 or layer.role in ("draw", "muted")
    style.update(linewidth=1.0 if faint or _is_jagged(ys) else 1.7, linestyle=_DASHES if layer.dashed else "-")
    for x, y in zip(xs, ys, strict=True):
        rows = outline_rows(x, y)
        ax.plot(x[rows], y[rows], alpha=float(np.clip(2 / np.sqrt(len(ys)), 0.1, 0.8)) if faint else 1, **style)
    return Line2D([], [], **style)


def _is_jagged(y: Array) -> bool:
    """Whether a curve crosses its own range so often that a bold line would hide what lies beneath."""
    y = y[np.isfinite(y)]
    return bool(len(y) and np.abs(np.diff(y)).sum() > 20 * np.ptp(y))


def _points(ax: Axes, layer: Points, style: dict[str, Any], shading: dict[str, Any]) -> Line2D:
    x, y = np.broadcast_arrays(floats(layer.x), floats(layer.y))
    rows = scatter_rows(x, y)
    size = float(np.clip(13 / max(len(rows), 1) ** 0.25, 1.6, 6))
    style.update(rasterized=len(rows) > _MOST_VECTOR_POINTS)
    if layer.lower is not None and layer.upper is not None:
        lower, upper = (np.broadcast_to(floats(end), x.shape)[rows] for end in (layer.lower, layer.upper))
        ax.plot(_strokes(x[rows], x[rows]), _strokes(lower, upper), linewidth=size / 4, alpha=0.5, **style)
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markeredgewidth": 0, **style}
    if layer.values is None and shading and layer.role == "data":  # small, and visible on any colour
        dots.update(markeredgewidth=0.4, markeredgecolor="white")
        ax.plot(x[rows], y[rows], markersize=0.9 * size, **dots)
    elif layer.values is None:
        ax.plot(x[rows], y[rows], markersize=size, alpha=0.9 if len(rows) < 200 else 0.6, **dots)
    else:
        values = floats(layer.values)[rows]
        is_dark = shading["cmap"](shading["norm"](values))[:, :2].sum(axis=1) < 0.9
        edges = np.where(is_dark, "white", palette.INK).tolist()
        style.update(color=None, edgecolors=edges, linewidths=0.5 if len(rows) < 1000 else 0)
        ax.scatter(x[rows], y[rows], (1.3 * size) ** 2, values, **style, **shading)
    return Line2D([], [], markersize=5, **dots)


def _segments(ax: Axes, layer: Segments, style: dict[str, Any]) -> Line2D:
    x0, y0, x1, y1 = np.broadcast_arrays(*map(floats, (layer.x0, layer.y0, layer.x1, layer.y1)))
    if layer.arrows:
        ax.update_datalim(np.column_stack([x1, y1]))
        thickness: dict[str, Any] = {"units": "inches", "width": 0.018, **style}
        ax.quiver(x0, y0, x1 - x0, y1 - y0, angles="xy", scale_units="xy", scale=1, **thickness)
    else:
        ax.plot(_strokes(x0, x1), _strokes(y0, y1), linewidth=1.4, **style)
    return Line2D([], [], linewidth=1.4, **style)


def _strokes(starts: Array, ends: Array) -> Array:
    """Many strokes as one line with gaps, which draws far faster than a collection."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
