"""A value for every parameter without learning: the one that learning would start from."""

from dataclasses import replace

import numpy as np

from ogive.data.rows import Data
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess, Learn


def started_from_rows(spec: Spec, data: Data) -> tuple[Spec, list[Guess]]:
    """The model with the values that it lacked, and what the rows suggest for each parameter, fixed ones too."""
    spec = spec.bound_to(data)
    spec.require_valid(data)
    return _started(spec, objective(spec, data).scales())


def started_across(spec: Spec, data: Data, limits: tuple[float, float]) -> tuple[Spec, list[Guess]]:
    """The same for one input and too few rows to show a scale. A few waves between the limits stand in for them."""
    x = np.linspace(*limits, 60)[:, None]
    spec = spec.bound_to(replace(data, x=x))
    if len(data):
        spec.require_valid(data)
    size = float(np.std(spec.on_its_scale(data).y)) if len(data) > 1 else 0.0
    return _started(spec, DataScales(x, np.sin(np.linspace(0, 8 * np.pi, len(x))), size or 1.0))


def _started(spec: Spec, scales: DataScales) -> tuple[Spec, list[Guess]]:
    guesses = spec.with_settings(Learn(one.value) for one in spec.parameters()).guesses(scales)
    pairs = zip(spec.parameters(), guesses, strict=True)
    settings = (one.at(guess.starts[0]) if one.value is None else one.setting for one, guess in pairs)
    return spec.with_settings(settings), guesses
