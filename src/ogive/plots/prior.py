"""The picture of a prior along one input, as plain data."""

from typing import Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import Field, Inputs
from ogive.errors import OgiveError
from ogive.figures import Axis, Band, Figure, Layer, Line
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import count, generator
from ogive.gaussian.symmetric_root import symmetric_root_draws
from ogive.inference.spec import Spec
from ogive.kernels.pictures import sole_column, telling_inputs
from ogive.plots.posterior import axis_of

MOST_STEADY = 1000  # inputs; beyond them the symmetric root takes seconds


def prior_picture(spec: Spec, x: Any = None, draws: int = 5, rng: Seed = 0) -> Figure:
    if x is None:
        column = sole_column(spec.kernel)
        x = Field(column.label, column.kind).decode(telling_inputs(spec.kernel))
        x = x if column.label == "x" else {column.label: x}
    inputs, matrix = Inputs.of(x)
    if len(inputs.fields) != 1 or inputs.fields[0].kind == "category":
        raise OgiveError(f"a prior is drawn along one column of numbers or dates, but x has {inputs.names}")
    order = np.argsort(matrix[:, 0])
    layers = process_layers(matrix[order, 0], spec.prior(x)[order], count(draws, "draws"), rng)
    return Figure(layers, x=axis_of(inputs.fields[0]), y=Axis(f"{spec.scale} scale" if spec.scale else "f"))


def process_layers(places: Array, process: Gaussian, draws: int, rng: Seed = 0) -> list[Layer]:
    """The band, some draws and the mean. With one seed, the draws of similar processes are alike."""
    layers: list[Layer] = [Band(places, *process.interval(0.95), label="95% of the function")]
    if draws and len(places) <= MOST_STEADY:
        normals = generator(rng).standard_normal((draws, len(places)))
        layers.append(Line(places, symmetric_root_draws(process, normals), role="draw", label="draws"))
    elif draws:
        layers.append(Line(places, process.sample(draws, rng), role="draw", label="draws"))
    return [*layers, Line(places, process.mean, label="mean")]
