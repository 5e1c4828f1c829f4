"""Pictures as plain data, and their matplotlib renderer. Nothing here knows a model."""

from ogive.figures.description import (
    Axis,
    Band,
    Bars,
    Figure,
    Heatmap,
    Layer,
    Line,
    Points,
    Region,
    Rule,
    Segments,
    Text,
    days,
)
from ogive.figures.output import Panels, draw, draw_panels, render, save, show
from ogive.figures.palette import Role

__all__ = [
    "Axis",
    "Band",
    "Bars",
    "Figure",
    "Heatmap",
    "Layer",
    "Line",
    "Panels",
    "Points",
    "Region",
    "Role",
    "Rule",
    "Segments",
    "Text",
    "days",
    "draw",
    "draw_panels",
    "render",
    "save",
    "show",
]
