"""Results about some observed rows, as a table under the user's own row labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data

if TYPE_CHECKING:
    import pandas as pd


def row_table(data: Data, rows: Array, results: Mapping[str, Any]) -> "pd.DataFrame":
    """Their inputs, with any blanks, and then the results. An input that is named like a result gives way."""
    import pandas as pd

    given, taken, fields = np.flatnonzero(data.used)[rows], data.take(rows), data.inputs.fields
    blank = np.isnan(taken.marked)
    for own, flags in zip(data.inputs.flag_fields, taken.x.T[len(fields) :], strict=False):
        blank[:, own] |= flags[:, None] == 1
    names = [f"{name} (input)" if name in results else name for name in data.inputs.names]
    inputs = {names[j]: pd.Series(field.decode(taken.x[:, j])).mask(blank[:, j]) for j, field in enumerate(fields)}
    index = pd.Index(given, name="row") if data.index is None else data.index[given]
    return pd.DataFrame(inputs).assign(**results).set_axis(index)
