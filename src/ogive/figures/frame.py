"""Everything around the marks: axes, titles, the colour bar and the legend."""

from typing import Any, cast

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.transforms import ScaledTranslation

from ogive.figures import marks, palette
from ogive.figures.color_key import ColorKey
from ogive.figures.description import Axis, Band, Figure, Heatmap
from ogive.figures.fonts import families_for
from ogive.figures.marks import literal
from ogive.figures.palette import Role
from ogive.figures.wrapping import characters_in, wrapped
from ogive.zones import zone_named

_CATEGORY_TICKS_AN_INCH = 4.5
_LONGEST_SLANTED = 14


def draw_on(ax: Axes, figure: Figure) -> None:
    colors = _color_scale(ax, figure)
    entries: dict[str, list[Any]] = {}
    bands: dict[tuple[Role, int], list[Any]] = {}
    for depth, layer in enumerate(figure.layers):
        artist = marks.draw_layer(ax, layer, colors, zorder=1 + depth / len(figure.layers))
        swatch = [artist]
        if isinstance(layer, Band):  # a band within another looks darker, and so must its swatch
            swatch = bands[layer.role, id(layer.x)] = [*bands.get((layer.role, id(layer.x)), []), artist]
        if label := getattr(layer, "label", ""):
            entries.setdefault(label, []).extend(swatch)
    _dress(ax, "x", figure.x)
    _dress(ax, "y", figure.y)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(palette.FRAME)
    if any(isinstance(layer, Heatmap) for layer in figure.layers):
        ax.grid(False)
        ax.set_facecolor(palette.GRID)  # so that a blank is not taken for the palest colour
    if figure.equal_aspect:
        ax.set_aspect(figure.stretch, anchor="NW")  # so that the title keeps the whole width
    if figure.title:
        ax.set_title(
            _fitted(figure.title, 0.92 * _inches(ax, "x"), 11.5),
            loc="left",
            pad=9,
            **_lettering(figure.title, 11.5),
        )
    if entries:
        _legend(ax, entries)


def _inches(ax: Axes, which: str) -> float:
    """Of the whole cell that the axes have, however an equal aspect may shrink them."""
    cell, sheet = ax.get_position(original=True), ax.figure.bbox
    return float(cell.width * sheet.width if which == "x" else cell.height * sheet.height) / ax.figure.dpi


def _fitted(text: str, inches: float, size: float) -> str:
    return literal(wrapped(str(text), characters_in(inches, size)))


def _lettering(text: str, size: float) -> dict[str, Any]:
    return {"fontsize": size, "color": palette.INK, "family": families_for(str(text))}


def _legend(ax: Axes, entries: dict[str, list[Any]]) -> None:
    """Below the axes, where it hides no data. Layers with one label share an entry."""
    characters = characters_in(_inches(ax, "x"), 9)
    legend = ax.legend(
        [tuple(artists) for artists in entries.values()],
        ["entry"] * len(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=0,
        ncols=max(1, int(characters // (max(map(len, entries)) + 7))),
        frameon=False,
        fontsize=9,
        labelcolor=palette.INK,
        handlelength=1.5,
        columnspacing=1.4,
    )
    below_labels = ax.xaxis.get_tightbbox()
    drop = (ax.bbox.y0 - below_labels.y0) / ax.figure.dpi if below_labels else 0
    shift = ScaledTranslation(0, -drop - 0.04, ax.figure.dpi_scale_trans)
    legend.set_bbox_to_anchor((0.5, 0), ax.transAxes + shift)
    # Set afterwards, since some versions of matplotlib drop labels that start with an underscore.
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=literal(wrapped(str(label), characters - 4, 2)), family=families_for(str(label)))


class _RoomyTicks(ticker.MaxNLocator):
    """Every other tick goes where long labels, such as map coordinates, would run into each other."""

    def __call__(self) -> Any:
        ticks, axis = super().__call__(), cast(Any, self.axis)
        if axis.axis_name == "x" and len(ticks) > 3:
            points_apart = axis.axes.bbox.width / axis.figure.dpi * 72 * (ticks[1] - ticks[0])
            needed = 6.5 * max(len(f"{tick:,.8g}") for tick in ticks) + 4
            if points_apart < needed * np.ptp(axis.get_view_interval()):
                return ticks[int(round(ticks[0] / (ticks[1] - ticks[0])) % 2) :: 2]
        return ticks


def _dress(ax: Axes, which: str, axis: Axis) -> None:
    drawn = ax.xaxis if which == "x" else ax.yaxis
    if axis.label:
        drawn.set_label_text(_fitted(axis.label, 0.9 * _inches(ax, which), 10), **_lettering(axis.label, 10))
    if axis.kind == "log":
        ax.set(**{f"{which}scale": "log"})
        low, high = drawn.get_data_interval()
        if low > 1e-4 and high < min(500 * low, 1e9):  # a short range reads better in plain numbers
            steps = (1, 2, 5) if high < 40 * low and high < 1e6 else (1, 3)
            drawn.set_major_locator(ticker.LogLocator(subs=steps) if high > 5 * low else ticker.MaxNLocator(3))
            drawn.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        drawn.set_minor_formatter(ticker.NullFormatter())
    elif axis.kind == "date":
        zone = zone_named(axis.zone or "UTC")
        locator = dates.AutoDateLocator(zone, minticks=2, maxticks=8 if _inches(ax, which) > 4.5 else 6)
        drawn.set_major_locator(locator)
        drawn.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    elif axis.kind == "category":
        positions = range(
            0, len(axis.ticks), 1 + int(len(axis.ticks) / (_CATEGORY_TICKS_AN_INCH * _inches(ax, which)))
        )
        labels, is_slanted = _category_labels([str(axis.ticks[i]) for i in positions], which, _inches(ax, "x"))
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
        drawn.set_ticks(positions, labels, family=families_for("".join(labels)), **slant)
        if labels:
            ax.set(**{f"{which}lim": (-0.5, len(axis.ticks) - 0.5)})
    elif drawn.get_scale() == "linear":
        drawn.set_major_locator(_RoomyTicks(6, steps=[1, 2, 5, 10]))
        low, high = drawn.get_data_interval()
        drawn.set_major_formatter(plain := ticker.ScalarFormatter(useOffset=bool(high - low < 1e-6 * abs(high))))
        plain.set_powerlimits((-5, 8))
        _group_thousands(drawn, low, high)
    if axis.limits is not None:
        ax.set(**{f"{which}lim": axis.limits})
    if axis.kind != "category":
        drawn.grid(True, color=palette.GRID, linewidth=0.8)
    drawn.set_tick_params(which="both", color=palette.FRAME, labelcolor=palette.INK, labelsize=9)


def _group_thousands(drawn: Any, low: float, high: float) -> None:
    """Years have no comma."""
    if 1e4 <= max(-low, high) < 1e9 and high - low > 10:
        drawn.set_major_formatter(ticker.StrMethodFormatter("{x:z,.12g}"))


def _category_labels(names: list[str], which: str, inches: float) -> tuple[list[str], bool]:
    """Side by side if each has room for a few words, or else short and slanted."""
    room = characters_in(0.9 * inches / max(len(names), 1), 9)
    if which == "y":
        return [
            literal(wrapped(name, characters_in(0.4 * inches, 9), 1 if len(names) > 6 else 2)) for name in names
        ], False
    longest_word = max((len(word) for name in names for word in name.split()), default=0)
    is_slanted = len(names) * min(longest_word, _LONGEST_SLANTED) > characters_in(0.9 * inches, 9)
    return [
        literal(wrapped(name, *((_LONGEST_SLANTED, 1) if is_slanted else (room, 3)))) for name in names
    ], is_slanted


def _color_scale(ax: Axes, figure: Figure) -> ScalarMappable | None:
    """Draws the one colour bar that all coloured layers share."""
    key = ColorKey.of(figure.layers)
    if key is None:
        return None
    shades = LinearSegmentedColormap.from_list(key.scale, palette.SCALES[key.scale])
    colors = ScalarMappable(Normalize(key.low, key.high), shades)
    beyond = ("neither", "min", "max", "both")[key.below + 2 * key.above]
    bar = ax.figure.colorbar(colors, extend=beyond, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    bar.set_label(_fitted(key.label, 0.9 * _inches(ax, "y"), 10), **_lettering(key.label, 10))
    _group_thousands(bar.ax.yaxis, key.low, key.high)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(color=palette.FRAME, labelcolor=palette.INK, labelsize=9)
    return colors
