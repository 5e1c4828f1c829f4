"""What the networks of deep kernels make of the inputs."""

from typing import TYPE_CHECKING, Any

from ogive.data.frames import row_labels
from ogive.errors import OgiveError
from ogive.inference.fitted import FittedModel
from ogive.kernels.deep import Deep

if TYPE_CHECKING:
    import pandas as pd


def learned_features(post: FittedModel, x: Any) -> "pd.DataFrame":
    import pandas as pd

    if not (deeps := post.spec.kernel.within(Deep)):
        raise OgiveError(f"{post.spec.kernel!r} learns no features; fit a kernel such as deep(matern)")
    rows = post.data.x if x is None else post.inputs.encode(x)
    columns = {
        (f"{label}#{place + 1}" if place else label): values
        for place, deep in enumerate(deeps)
        for label, values in zip(deep.labels, deep.network(rows[:, deep.positions]).T, strict=True)
    }
    if x is not None:
        return pd.DataFrame(columns, row_labels(x, len(rows)))
    index = pd.RangeIndex(len(rows) + post.data.left_out) if post.data.index is None else post.data.index
    return pd.DataFrame(columns, index[post.data.used])
