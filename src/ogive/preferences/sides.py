"""The two sides of a comparison, as users give them: a column of names each, or a table of features each."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells, split
from ogive.data.targets import one_column
from ogive.errors import OgiveError


def labels(given: Any, what: str) -> Array:
    """One column as text, without gaps."""
    name, column = one_column(given, what)
    cells = read_cells(column, name, "category")
    if cells.missing.any():
        raise OgiveError(f"{name} is missing in row {np.argmax(cells.missing)}; fill it in or leave the row out")
    return cells.values


def without_affixes(names: Sequence[str]) -> list[str]:
    """Column names less the first or last word that they all share: flavour_a and gel_a give flavour and gel."""
    for pattern in (r"(?P<stem>.+)(?P<affix>[_ .][^_ .]+)", r"(?P<affix>[^_ .]+[_ .])(?P<stem>.+)"):
        matches = [match for name in names if (match := re.fullmatch(pattern, name))]
        if len(matches) == len(names) and len({match["affix"] for match in matches}) == 1:
            return [match["stem"] for match in matches]
    return list(names)


def taken_apart(side: Any) -> Any:
    """A frame as a dict of its columns, which is much quicker to look at again."""
    form, names, columns = split(side, "the options")
    return dict(zip(names, columns, strict=True)) if names and form == "frame" else side


def require_same_length(first: Any, second: Any) -> int:
    lengths = [len(columns[0]) if (columns := split(side, "the options")[2]) else 0 for side in (first, second)]
    if lengths[0] != lengths[1]:
        raise OgiveError(
            f"the first side has {lengths[0]:,} options but the second has {lengths[1]:,}; give a pair in each row"
        )
    return lengths[0]


def stacked(first: Any, second: Any) -> Any:
    """One table with the rows of both. Columns that have names are matched by them."""
    (_, names, columns), (_, other_names, others) = split(first, "the options"), split(second, "the options")
    if len(columns) != len(others):
        raise OgiveError(
            f"the first side has {len(columns)} columns but the second has {len(others)}; give both the same"
        )
    if names and other_names and len(names) == 1:
        stems = without_affixes(names)
        names = names if names == other_names else stems if stems == without_affixes(other_names) else None
    elif names and other_names:
        stems, other_stems = names, other_names
        if set(names) != set(other_names):
            stems, other_stems = without_affixes(names), without_affixes(other_names)
        if set(stems) != set(other_stems):
            raise OgiveError(
                f"the columns {names} cannot be matched with {other_names}; "
                "name them alike, or alike but for a last word, as in sugar_a and sugar_b"
            )
        names, others = stems, [others[other_stems.index(stem)] for stem in stems]
    else:
        names = names or other_names
    joined = [_joined(one, other) for one, other in zip(columns, others, strict=True)]
    if names:
        return dict(zip(names, joined, strict=True))
    return joined[0] if len(joined) == 1 else np.column_stack(joined)


def _joined(one: Any, other: Any) -> Any:
    if all(isinstance(getattr(column, "dtype", None), np.dtype) for column in (one, other)):
        return np.concatenate([np.asarray(one), np.asarray(other)])
    import pandas as pd

    both = [pd.Series(column.to_list() if hasattr(column, "to_arrow") else column) for column in (one, other)]
    joined = pd.concat(both, ignore_index=True).rename(None)
    return joined.astype("category") if isinstance(both[0].dtype, pd.CategoricalDtype) else joined
