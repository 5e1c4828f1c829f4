"""Putting figures on the screen or in a file. matplotlib loads on first use."""

import io
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ogive.errors import OgiveError
from ogive.figures.description import Figure
from ogive.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Sheet

FORMATS = ("png", "svg", "pdf")
LINE_HEIGHT, USUAL_WORDS = 0.18, 0.65  # inches
Size: TypeAlias = tuple[float, float] | None
# The axes of a sole panel, or a list of them. As in typeshed, Any spares callers a cast.
Panels: TypeAlias = "Axes | Any"


def draw(figure: Figure, ax: "Axes | None" = None) -> "Axes":
    """Draws on `ax`, or on new pyplot axes."""
    if ax is None:
        return draw_panels([figure])[0]
    from ogive.figures.frame import draw_on

    draw_on(ax, figure)
    return ax


def draw_panels(figures: Sequence[Figure], columns: int | None = None) -> list["Axes"]:
    """Draws a grid of figures, row by row, in a new pyplot window."""
    from matplotlib import pyplot

    return _fill(pyplot.figure(), figures, columns)


def show(figures: Sequence[Figure], ax: "Axes | None" = None, columns: int | None = None) -> Panels:
    """What every `plot` method does: the axes of a sole figure or of the first on `ax`, or else a list of them."""
    return draw(figures[0], ax) if ax is not None or len(figures) == 1 else draw_panels(figures, columns)


def render(
    figures: Figure | Sequence[Figure], format: str = "png", columns: int | None = None, size: Size = None
) -> bytes:
    """A picture file's contents, with panels of `size` inches. It needs no display, and leaves pyplot alone."""
    if format not in FORMATS:
        raise OgiveError(f"cannot write a picture as {format!r}; use a name that ends in .png, .svg or .pdf")
    from matplotlib.figure import Figure as Sheet

    sheet, contents = Sheet(), io.BytesIO()
    _fill(sheet, [figures] if isinstance(figures, Figure) else figures, columns, size)
    sheet.savefig(contents, format=format, dpi=150, facecolor="white")
    return contents.getvalue()


def save(figures: Figure | Sequence[Figure], path: str | os.PathLike[str], columns: int | None = None) -> None:
    """Writes PNG, SVG or PDF, as the name's ending says. A failure leaves an existing file as it was."""
    contents = render(figures, Path(path).suffix.lower().removeprefix("."), columns)
    with replacing(path) as file:
        file.write(contents)


def _fill(sheet: "Sheet", figures: Sequence[Figure], columns: int | None, size: Size = None) -> list["Axes"]:
    if not figures:
        raise OgiveError("there are no figures to draw; pass at least one")
    if columns is None:
        columns = 3 if len(figures) == 3 else min(3, math.ceil(math.sqrt(len(figures))))
        curves = not any(getattr(one, "values", None) is not None for figure in figures for one in figure.layers)
        if curves and len(figures) <= 4 and len({figure.x.label for figure in figures} - {""}) == 1:
            columns = 1  # curves along one input read best above each other
    elif columns < 1:
        raise OgiveError(f"columns must be 1 or more, got {columns}; leave it out for an even grid")
    rows = math.ceil(len(figures) / columns)
    width, height = size or ((8.0, 4.6 if rows == 1 else 2.9) if columns == 1 else (4.9, 3.6))
    if size is None and columns > 1 and all(figure.equal_aspect for figure in figures):
        height = width
    sheet.set_size_inches(width * columns, height * rows)
    sheet.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    axes = [draw(figure, sheet.add_subplot(rows, columns, i + 1)) for i, figure in enumerate(figures)]
    # A long title or legend makes the sheet higher, and not the plot lower.
    height += max(max(map(_inches_of_words, axes)) - USUAL_WORDS, 0)
    sheet.set_size_inches(width * columns, height * rows)
    return axes


def _inches_of_words(ax: "Axes") -> float:
    """The height of the title, the name of the x axis and the legend."""
    lines = sum(len(text.splitlines()) for text in (ax.get_title("left"), ax.get_xlabel()))
    legend = ax.get_legend()
    return LINE_HEIGHT * lines + (legend.get_window_extent().height / ax.figure.dpi if legend else 0)
