"""Reads a target that holds labels, and tells one from a target that holds numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import declared_order, read_cells, split
from ogive.data.limits import are_measurements, split_limits
from ogive.errors import OgiveError
from ogive.likelihoods.labels import as_label, codes_of, distinct_labels

MOST_CLASSES = 100


def one_column(given: Any, what: str) -> tuple[str, Any]:
    """The name and the contents of a single column."""
    _, names, columns = split(given, what)
    if len(columns) != 1:
        raise OgiveError(f"{what} has {len(columns)} columns; give one, with a value for each row")
    return names[0] if names else what, columns[0]


def holds_labels(y: Any) -> bool:
    """Text, categories, booleans, or more than two numbers that take just two values."""
    name, column = one_column(y, "y")
    limited = split_limits(y)
    if limited and are_measurements(limited[0].to_numpy(), limited[1]):
        return False
    cells = read_cells(column, name)
    present = cells.values[~cells.missing]
    if cells.kind == "category":
        texts = set(present)
        return not (cells.is_plain_text and len(texts) > 10 and all(map(_is_number, texts)))
    if cells.kind != "number" or not len(present):
        return False
    if isinstance(as_label(np.asarray(column)[np.argmin(cells.missing)]), bool):
        return True
    low, high = present.min(), present.max()
    return bool(
        len(present) > 2 and low < high and np.isfinite(high - low) and ((present == low) | (present == high)).all()
    )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def read_labels(y: Any, classes: tuple[Any, ...] = (), ordered: bool = False) -> tuple[str, Array, tuple[Any, ...]]:
    """The column's name, each row's position among the classes (NaN if missing), and the classes, unless given."""
    name, column = one_column(y, "y")
    declared = tuple(map(as_label, declared_order(column))) if ordered else ()
    if not classes and len(declared) <= MOST_CLASSES:
        classes = declared
    if not classes:
        found = [label for label in distinct_labels(column)[0] if label is not None]
        mixed = len({isinstance(label, str) for label in found}) > 1
        classes = tuple(sorted(set(map(str, found)) if mixed else found))
        if len(classes) > min(MOST_CLASSES, max(20, len(column) // 2)):
            raise OgiveError(
                f"{name} has {len(classes):,} different values in {len(column):,} rows, such as {classes[0]!r}, "
                f"which is too many for classes (at most {MOST_CLASSES}, with several rows each); "
                "merge rare ones, or convert it to numbers"
            )
        if ordered and len(classes) > 2 and isinstance(classes[0], str):
            classes = _in_numeric_order(classes, name)
    return name, codes_of(column, classes, name), classes


def _in_numeric_order(classes: tuple[str, ...], name: str) -> tuple[str, ...]:
    """The alphabet is no order of grades."""
    if all(map(_is_number, classes)):
        return tuple(sorted(classes, key=float))
    if limited := split_limits(list(classes)):
        return tuple(classes[j] for j in np.lexsort((limited[1], limited[0])))
    raise OgiveError(
        f"{name} holds text, such as {classes[0]!r}, whose order is not known; list the classes from lowest to "
        "highest, in pd.Categorical(y, classes, ordered=True) or with --order"
    )


def _is_one_each(trials: Any) -> bool:
    """Then no row can show extra scatter."""
    name, column = one_column(trials, "trials")
    return not (read_cells(column, name, "number").values > 1).any()


def implied_likelihood(
    y: Any, extras: Mapping[str, Any], transform: Any, classify: bool | None = None
) -> str | None:
    """The likelihood that a target calls for when none is given, or None for plain numbers."""
    if extras.get("trials") is not None:
        return "binomial" if _is_one_each(extras["trials"]) else "beta_binomial"
    if extras.get("exposure") is not None:
        return "negative_binomial"
    if classify is None:
        is_measured = any(extras.get(name) is not None for name in ("y_sd", "censored"))
        classify = transform in (None, "none") and not is_measured and holds_labels(y)
    if not classify:
        return None
    return "ordinal" if declared_order(one_column(y, "y")[1]) or split_limits(y) else "multiclass"
