"""What the colours of a picture stand for. Every renderer draws the same key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.figures.description import Heatmap, Layer, Points
from ogive.figures.palette import ColorScale


@dataclass(frozen=True)
class ColorKey:
    """`below` and `above` say that some values pass an end, and so share its colour."""

    scale: ColorScale
    label: str
    low: float
    high: float
    below: bool
    above: bool

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> "ColorKey | None":
        """The one key that all the coloured layers share. A heatmap's settings come before those of points."""
        coloured = [one for one in layers if isinstance(one, Heatmap | Points) and one.values is not None]
        if not coloured:
            return None
        first = min(coloured, key=lambda layer: isinstance(layer, Points))
        values = np.concatenate([np.asarray(layer.values, dtype=float).ravel() for layer in coloured])
        values = values[np.isfinite(values)]
        least, most = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        reach = max(-least, most)
        low, high = first.limits or ((-reach, reach) if first.scale == "diverging" else (least, most))
        slack = 1e-6 * (high - low)
        return cls(first.scale, first.value_label, low, high, least < low - slack, most > high + slack)
