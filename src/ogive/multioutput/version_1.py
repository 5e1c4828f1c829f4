"""Version 1 of the model file had no column of samples: it moved replicates apart in an input's last digits."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.samples import cells_of, inputs_of, sample_label, with_numbers
from ogive.inference.fitted import FittedModel, condition
from ogive.kernels.categorical import Categorical
from ogive.kernels.parametrised import Parametrised
from ogive.queries.outputs import is_shared_error, lasting_terms


def with_a_column_of_samples(joint: FittedModel) -> FittedModel:
    """The same covariance between the stored values, at their true inputs."""
    long = joint.data
    *fields, output = long.inputs.fields
    movable = [j for j, field in enumerate(fields) if field.kind != "category" and np.ptp(long.x[:, j])]
    if not movable or callable(joint.spec.mean) or lasting_terms(joint) is None:
        return joint  # then equal inputs were one sample, and the parameters were learned so
    x, moved = long.x.copy(), long.x[:, movable[0]]
    x[:, movable[0]] = _moved_back(moved, cells_of(long)[0])
    long = replace(long, x=x, inputs=replace(long.inputs, fields=(*fields, replace(output, added=True))))
    seen: dict[bytes, dict[float, int]] = {}
    numbers = []
    for place, value in zip(inputs_of(long), moved, strict=True):
        here = seen.setdefault(place.tobytes(), {})
        numbers.append(here.setdefault(value, len(here)))

    def widened(part: Parametrised) -> Parametrised:
        if isinstance(part, Categorical) and is_shared_error(part, x.shape[1]):
            labels = [long.inputs.columns[j].label for j in part.positions]
            return Categorical(part.parameters()[0].setting, 0.0, columns=[*labels, sample_label(long)])
        return part

    data = with_numbers(long, np.array(numbers, float))
    spec = joint.spec.replaced(kernel=joint.spec.kernel.rebuilt(widened)).bound_to(data)
    return condition(spec, data, joint.solver).with_spread(joint.spread)


def _moved_back(values: Array, rows: Array) -> Array:
    """A replicate in row r of the table was raised by r + 1 steps, but the file does not say which rows were.

    Among values that close together, the true one is that which most rows have, or would have without the steps.
    """
    step = np.spacing(2 * np.abs(values).max())
    order, restored = np.argsort(values), values.copy()
    for near in np.split(order, 1 + np.flatnonzero(np.diff(values[order]) > 2 * (rows.max() + 1) * step)):
        if np.ptp(values[near]):
            votes = Counter([*values[near], *(values[near] - (1 + rows[near]) * step)])
            restored[near] = votes.most_common(1)[0][0]
    return restored
