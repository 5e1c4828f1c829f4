"""What the pictures of the fit show, in words."""

from dataclasses import replace

from ogive.figures import Figure, Layer
from ogive.figures.description import Marks
from ogive.inference.fitted import Fitted
from ogive.plots.posterior import shape_of_fit
from ogive.queries.grids import typical_row
from ogive.summaries.words import position


def caption(post: Fitted, figures: list[Figure]) -> str:
    """A single curve has a legend, and needs none."""
    shape, fields = shape_of_fit(post), post.inputs.fields
    if not figures or shape == "curve":
        return ""
    if shape == "maps":
        return "Any dots are the rows. A key that ends in a point stands for the values beyond that end too."
    if shape == "groups":
        return "Dots are the rows. Each line is a mean, in a band that holds 95% of the function."
    held = "; ".join(
        f"{one.name} = {position(one, at)}" for one, at in zip(fields, typical_row(post), strict=False)
    )
    bands = "A dark band or a bar holds 95% of the function, and a light band 95% of observations."
    if post.classes or post.data.size is not None:
        bands = "Bands and bars hold 95%."
    return f"Each panel varies one input, and holds the others at these values: {held}. {bands}"


def without_repeats(post: Fitted, figures: list[Figure]) -> list[Figure]:
    """Slices lose the title and the legend that the caption gives once for all. Several classes keep their key."""
    if shape_of_fit(post) != "slices":
        return figures
    if len(post.classes) > 2:
        return [replace(figure, title="") for figure in figures]
    return [replace(one, title="", layers=list(map(_unlabelled, one.layers))) for one in figures]


def _unlabelled(layer: Layer) -> Layer:
    return replace(layer, label="") if isinstance(layer, Marks) else layer
