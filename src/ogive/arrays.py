"""Type names shared by every package."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.random.Generator | None"

# A value for each row. Series of pandas, Polars and Arrow are array-like; the sequence admits dates and labels.
ColumnLike: TypeAlias = ArrayLike | Sequence[object]
# Rows: one column, an array, a data frame, or columns by name.
TableLike: TypeAlias = ColumnLike | Mapping[Any, object]
# A number in a column's own units, or on dates a span of time such as "7d".
DurationLike: TypeAlias = float | str | timedelta | np.timedelta64
# An array, or a float where the question was about one number. As in typeshed, Any spares callers a cast.
FloatOrArray: TypeAlias = Array | Any
