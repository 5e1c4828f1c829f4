"""Figures as images that a page holds within itself."""

import base64
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.figures import Figure, render

WIDE, HALF, THIRD = (10.2, 4.2), (4.4, 3.3), (3.9, 3.3)  # inches; a phone gets the last
MAP_HEIGHT = 4.2
_NOT_IN_XML = bytes(code for code in range(32) if chr(code) not in "\t\n\r")


@dataclass(frozen=True)
class Picture:
    description: str
    source: str
    narrow: str | None


def gallery(figures: list[Figure], most_across: int = 3, wide: bool = True) -> dict[str, Any] | None:
    if not figures:
        return None
    across = int(np.clip(2 if len(figures) == 4 else len(figures), 1 if wide else 2, most_across))
    size = (WIDE, HALF, THIRD)[across - 1]
    pictures = [
        Picture(
            figure.title or f"{figure.y.label} against {figure.x.label}",
            _address(figure, (size[0], max(size[1], MAP_HEIGHT)) if figure.equal_aspect else size),
            _address(figure, THIRD) if size == WIDE else None,
        )
        for figure in figures
    ]
    return {"across": across, "pictures": pictures}


def _address(figure: Figure, size: tuple[float, float]) -> str:
    """As an image, in which nothing can run. The browser draws its text, and so needs no glyph of matplotlib's."""
    from matplotlib import rc_context

    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawing = render(figure, "svg", size=size).translate(None, _NOT_IN_XML)
    return "data:image/svg+xml;base64," + base64.b64encode(drawing).decode()
