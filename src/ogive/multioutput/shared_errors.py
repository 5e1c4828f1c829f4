"""The term for errors that the outputs of one sample share. `queries.outputs` counts it as noise."""

import numpy as np

from ogive.inference.fitted import FittedModel
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.elementary import Elementary
from ogive.kernels.parameters import Learn
from ogive.kernels.related import Related

FIRST_SHARE = 0.3  # of each output's spread, at which the errors' sd starts


def shared_errors(post: FittedModel) -> Kernel:
    """For a model of related outputs: it links the values that agree in their inputs and their sample."""
    outputs, data = post.spec.outputs, post.data
    assert outputs is not None
    others = [column.label for j, column in enumerate(data.inputs.columns) if j != outputs.position]
    sizes = np.sqrt(outputs.means(data.x, post.process.design.columns[:, 0] ** 2))
    sds = [Learn(FIRST_SHARE * size or None) for size in sizes]
    return Categorical(1.0, 0.0, columns=others) * Related(sds, levels=outputs.names, columns=outputs.column)


def names_column(kernel: Kernel, label: str) -> bool:
    """Whether a kernel of the user's own, such as that of an earlier fit, asks for this column."""
    return any(isinstance(leaf, Elementary) and label in (leaf.columns or ()) for leaf in kernel.leaves())
