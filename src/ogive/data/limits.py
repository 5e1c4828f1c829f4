"""A target written with its limits of detection: 1.2, <0.7, >90."""

from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import split
from ogive.errors import RowError

BELOW, ABOVE = r"\s*(?:<=?|≤)\s*", r"\s*(?:>=?|≥)\s*"
FEW_VALUES = 10


def split_limits(y: Any) -> tuple[Any, Array] | None:
    """A column's numbers, and -1, 0 or 1 for each. None unless it holds numbers of which some are limits.

    A stray word among many such numbers, such as ND, is refused.
    """
    _, names, columns = split(y, "y")
    if len(columns) != 1 or getattr(getattr(columns[0], "dtype", None), "kind", "O") in "biufmM":
        return None
    import pandas as pd

    cells = pd.Series(np.asarray(columns[0], dtype=object), name=names[0] if names else None).astype("string")
    sides = 1.0 * cells.str.match(ABOVE, na=False).to_numpy(bool) - cells.str.match(BELOW, na=False).to_numpy(bool)
    if not sides.any():
        return None
    bare = cells.str.replace(f"^(?:{BELOW}|{ABOVE})", "", regex=True).fillna("nan")
    try:
        return bare.astype(float), sides
    except ValueError:
        values = pd.to_numeric(bare, errors="coerce").astype(float)
    if values.nunique() <= FEW_VALUES or str(getattr(columns[0], "dtype", "")) == "category":
        return None
    row = int(np.argmax(values.isna() & cells.notna()))
    remedy = "write it as a number or with its limit, as in <0.7, or clear it"
    raise RowError(f"{cells.name or 'y'} should hold numbers, but row ", row, f" has {cells[row]!r}; {remedy}")


def are_measurements(values: Array, sides: Array) -> bool:
    """As opposed to a few grades, such as 1, 2 and >2, or <0.5 and >0.5."""
    known = ~np.isnan(values)
    values, sides = values[known], sides[known]
    distinct = len(np.unique(values + 1j * sides))
    return distinct == 1 or distinct > FEW_VALUES or bool((values[sides == 0] % 1).any())


def written_with_limits(values: Array, sides: Array) -> list[str | None]:
    """What `split_limits` takes back, to the last digit."""
    signs = {-1: "<", 0: "", 1: ">"}
    return [
        None if np.isnan(one) else f"{signs[side]}{one!r}" for one, side in zip(values.tolist(), sides, strict=True)
    ]
