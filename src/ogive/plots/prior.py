"""The picture of a prior along one input, as plain data."""

from typing import Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import Field, Inputs
from ogive.errors import OgiveError
from ogive.figures import Axis, Figure, Layer, Line
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import count, generator
from ogive.gaussian.symmetric_root import symmetric_root_draws
from ogive.inference.spec import Spec
from ogive.kernels.pictures import sole_column, telling_inputs
from ogive.plots.curves import axis_of, trace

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
    """The band, some draws and the mean."""
    lines = [Line(places, steady_draws(process, draws, rng), role="draw", label="draws")] if draws else []
    interval = process.interval(0.95)
    return trace(places, process.mean, interval, label="mean", band_label="95% of the function", between=lines)


def steady_draws(process: Gaussian, count: int, rng: Seed) -> Array:
    """With one seed, the draws of similar processes are alike."""
    if len(process) > MOST_STEADY:
        return process.sample(count, rng)
    return symmetric_root_draws(process, generator(rng).standard_normal((count, len(process))))
