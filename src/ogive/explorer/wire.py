"""A page as JSON. Layers become paths, dots, images and words, placed by fractions of their frame."""

import base64
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.explorer.page import Faint, Handles, Limits, Page, Panel, Strip
from ogive.explorer.ticks import tick_sets
from ogive.figures import (
    Axis,
    Band,
    Bars,
    Heatmap,
    Layer,
    Line,
    Points,
    Region,
    Role,
    Rule,
    Segments,
    Text,
    palette,
)
from ogive.figures.color_key import ColorKey
from ogive.figures.thinning import scatter_rows
from ogive.words import rounded

FAR = 1e3  # frames away; a browser draws nothing of a path that reaches much further
DOT_STEPS = 2**14  # across a frame; dots can be many, so each position takes only two bytes
SHADES = 254  # the byte after the last stands for a missing value


def page_json(page: Page) -> dict[str, Any]:
    groups = [vars(group) | {"controls": [one.wire() for one in group.controls]} for group in page.groups]
    return {"panels": [_panel(panel) for panel in page.panels], "groups": groups}


def padded(values: ArrayLike, margin: float = 0.06) -> Limits:
    """Limits that hold the finite values, with some room."""
    finite = _floats(values)[np.isfinite(_floats(values))]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    size = max(abs(low), abs(high))
    room = margin * (high - low) if high - low > 1e-12 * size else 0.5 * size or 1.0
    return low - room, high + room


def holding(limits: Limits, values: ArrayLike) -> Limits:
    """The limits, widened as far as it takes to hold the values."""
    low, high = padded(values, 0.03) if np.ptp(_floats(values)) else limits
    return min(limits[0], low), max(limits[1], high)


def heights(layers: Sequence[Layer]) -> Array:
    """Every position that the layers take on the upright axis."""
    return _positions(layers, ("y", "lower", "upper", "y0", "y1", "lengths"))


def _positions(layers: Sequence[Layer], names: Sequence[str]) -> Array:
    found = (getattr(layer, name, None) for layer in layers for name in names)
    return np.concatenate([[], *(_floats(values).ravel() for values in found if values is not None)])


def _floats(values: Any) -> Array:
    return np.atleast_1d(np.asarray(values, dtype=float))


def _bytes(values: Array) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _color(role: Role) -> str:
    """As CSS, for either theme."""
    light = palette.color(role)
    return f"light-dark({light}, {palette.ON_DARK.get(light, light)})"


def _limits(axis: Axis, layers: Sequence[Layer], upright: bool) -> Limits:
    if axis.limits is not None:
        return float(axis.limits[0]), float(axis.limits[1])
    if axis.kind == "category":
        return -0.5, len(axis.ticks) - 0.5
    return padded(heights(layers)) if upright else padded(_positions(layers, ("x", "x0", "x1", "positions")), 0)


def _panel(panel: Panel) -> dict[str, Any]:
    figure = panel.figure
    frame = _Viewport(
        _limits(figure.x, figure.layers, False), _limits(figure.y, figure.layers, True), figure.layers
    )
    marks, legend = [], dict[str, list[Any]]()
    for layer in figure.layers:
        marks += (own := list(frame.marks(layer)))
        if label := getattr(layer, "label", ""):
            look = {name: value for name, value in own[-1].items() if name not in ("xy", "shades")}
            # Translucent areas of one colour nest, and each looks darker than the last.
            look["depth"] = sum(mark["kind"] == "area" and mark["color"] == look["color"] for mark in marks)
            legend.setdefault(label, []).append(look)
    axes = {
        name: {
            "label": axis.label,
            "limits": limits,
            "sets": tick_sets(*limits, axis.kind, tuple(axis.ticks), axis.zone),
        }
        for name, axis, limits in (("x", figure.x, frame.x), ("y", figure.y, frame.y))
    }
    return axes | {
        "id": panel.id,
        "title": figure.title,
        "span": panel.span,
        "after": panel.after,
        "height": panel.height,
        "aspect": figure.stretch * abs((frame.y[1] - frame.y[0]) / (frame.x[1] - frame.x[0]))
        if figure.equal_aspect
        else None,
        "marks": marks,
        "legend": list(legend.items()) if panel.legend else None,
        "colors": frame.colors,
        "beyond": frame.beyond(figure.layers),
        "handles": [frame.handles(handles) for handles in panel.handles],
        "takes": [name for name in ("click", "hover", "read", "navigate") if getattr(panel, name)],
    }


class _Viewport:
    def __init__(self, x: Limits, y: Limits, layers: Sequence[Layer]) -> None:
        self.x, self.y, self.colors = x, y, None
        if key := ColorKey.of(layers):
            self.range = key.low, key.high
            ends = [rounded(end, (key.high - key.low) / 10) for end in self.range]
            ends = [f"≤ {ends[0]}" if key.below else ends[0], f"≥ {ends[1]}" if key.above else ends[1]]
            self.colors = {"stops": palette.SCALES[key.scale], "label": key.label, "ends": ends}

    def beyond(self, layers: Sequence[Layer]) -> dict[str, list[str]]:
        """The labels of what leaves the frame at its top, and at its foot."""
        found: dict[str, dict[str, None]] = {"top": {}, "foot": {}}
        low, high = sorted(self.y)
        slack = (high - low) / 100
        for layer in layers:
            if isinstance(layer, Line | Points | Region) and layer.label and layer.role != "draw":
                x, y = _floats(layer.x), _floats(layer.y)
                for side, outside in ("top", y > high + slack), ("foot", y < low - slack):
                    if outside.any() and (outside & (x >= min(self.x)) & (x <= max(self.x))).any():
                        found[side][layer.label] = None
        return {side: list(labels) for side, labels in found.items()}

    def fractions(self, x: Any, y: Any) -> Array:
        """As (…, 2)."""
        both = [(_floats(v) - low) / (high - low) for v, (low, high) in ((x, self.x), (y, self.y))]
        return np.clip(np.stack(np.broadcast_arrays(*both), axis=-1), -FAR, FAR)

    def packed(self, x: Any, y: Any) -> str:
        """Each row is a stroke, and NaN ends it."""
        strokes = self.fractions(np.atleast_2d(x), np.atleast_2d(y))
        return _bytes(np.concatenate([strokes, np.full((len(strokes), 1, 2), np.nan)], axis=1).astype("<f4"))

    def shades(self, values: Any) -> str:
        scaled = np.clip((_floats(values) - self.range[0]) / (self.range[1] - self.range[0] or 1), 0, 1)
        return _bytes(np.nan_to_num(np.round(scaled * SHADES), nan=SHADES + 1).astype(np.uint8))

    def marks(self, layer: Layer) -> Iterator[dict[str, Any]]:
        if isinstance(layer, Heatmap):
            yield self._image(layer)
            return
        color = _color(layer.role)
        area = {"kind": "area", "color": color, "opacity": palette.FILL_OPACITY}
        line = {"kind": "line", "color": color, "opacity": 1.0, "width": 1.5}
        match layer:
            case Line():
                many = len(np.atleast_2d(_floats(layer.y))) > 1
                faint = {"width": 1.25, "opacity": 0.7} if many or layer.role in ("draw", "muted") else {"width": 2}
                faint |= {"opacity": layer.opacity} if isinstance(layer, Faint) else {}
                yield line | faint | {"xy": self.packed(layer.x, layer.y), "dashed": layer.dashed}
            case Strip():
                outline = [layer.lower, layer.lower, layer.upper, layer.upper]
                for (left, right), own in zip(pairwise(_floats(layer.x)), layer.colors, strict=True):
                    yield area | {
                        "xy": self.packed([left, right, right, left], outline),
                        "color": own,
                        "opacity": 1.0,
                    }
            case Band():
                x, lower, upper = np.broadcast_arrays(*map(_floats, (layer.x, layer.lower, layer.upper)))
                yield area | {"xy": self.packed(np.append(x, x[::-1]), np.append(lower, upper[::-1]))}
            case Region():
                yield area | {"xy": self.packed(layer.x, layer.y)}
            case Bars():
                places = _floats(layer.positions)
                width = layer.width or 0.8 * np.diff(np.unique(places)).min(initial=1)
                sides = places[:, None] + width * np.array([-0.5, -0.5, 0.5, 0.5])
                ends = np.outer(_floats(layer.lengths), [0, 1, 1, 0])
                corners = (ends, sides) if layer.horizontal else (sides, ends)
                yield area | {"xy": self.packed(*corners), "opacity": 0.5}
            case Segments():
                yield line | {"xy": self._strokes(layer.x0, layer.y0, layer.x1, layer.y1), "arrows": layer.arrows}
            case Rule():
                line |= {"width": 1.2, "dashed": True}
                if layer.x is not None:
                    yield line | {"xy": self.packed(layer.x, self.y)}
                if layer.y is not None:
                    yield line | {"xy": self.packed(self.x, layer.y)}
            case Text():
                place = self.fractions(layer.x, layer.y)[0].tolist()
                yield {"kind": "words", "color": color, "at": place, "text": layer.text, "align": layer.align}
            case Points():
                yield from self._points(layer, line)

    def _strokes(self, *ends: Any) -> str:
        x0, y0, x1, y1 = np.broadcast_arrays(*map(_floats, ends))
        return self.packed(np.column_stack([x0, x1]), np.column_stack([y0, y1]))

    def _points(self, layer: Points, line: dict[str, Any]) -> Iterator[dict[str, Any]]:
        x, y = np.broadcast_arrays(_floats(layer.x), _floats(layer.y))
        places = self.fractions(x, y)
        rows = np.flatnonzero((np.abs(places[:, 0] - 0.5) < 0.51) & (np.abs(places[:, 1] - 0.5) < 0.51))
        rows = rows[scatter_rows(x[rows], y[rows])]
        if layer.lower is not None and layer.upper is not None:
            lower, upper = (np.broadcast_to(_floats(end), x.shape)[rows] for end in (layer.lower, layer.upper))
            yield line | {"xy": self._strokes(x[rows], lower, x[rows], upper), "opacity": 0.5}
        yield {
            "kind": "dots",
            "count": len(rows),
            # A map's colours are the same in both themes, so the dots on it are too.
            "color": palette.color(layer.role) if self.colors else line["color"],
            "edge": "white" if self.colors else None,
            "opacity": 0.9 if len(rows) < 200 or layer.values is not None else 0.55,
            "radius": float(np.clip(10 / max(len(rows), 1) ** 0.25, 0.9, 4.5))
            * (1 if layer.values is None else 1.5),
            "xy": _bytes(np.round(places[rows] * DOT_STEPS).astype("<i2")),
            "shades": None if layer.values is None else self.shades(_floats(layer.values)[rows]),
        }

    def _image(self, layer: Heatmap) -> dict[str, Any]:
        """Its cells must be evenly spaced."""
        x, y = _floats(layer.x), _floats(layer.y)
        edges = [v[[0, -1]] + np.array([-0.5, 0.5]) * (v[-1] - v[0]) / max(len(v) - 1, 1) for v in (x, y)]
        corners = self.fractions(*edges).tolist()
        return {"kind": "image", "size": [len(x), len(y)], "corners": corners, "shades": self.shades(layer.values)}

    def handles(self, handles: Handles) -> dict[str, Any]:
        return {
            "id": handles.id,
            "label": handles.label,
            "along": handles.along,
            "color": _color(handles.role),
            "solid": handles.solid,
            "clear": handles.clear,
            "steps": [
                step / abs(high - low) for step, (low, high) in zip(handles.steps, (self.x, self.y), strict=True)
            ],
            "places": self.fractions(handles.x, handles.y).tolist(),
            "keys": list(handles.all_keys),
            "off": list(handles.off),
            "selected": handles.selected,
            "takes": [name for name in ("press", "delete") if getattr(handles, name)],
        }
