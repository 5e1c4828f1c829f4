"""Numbers that stand for a column's values, or for whole rows."""

import numpy as np

from ogive.arrays import Array


def ranks(values: Array) -> Array:
    """From ½ up; equal values share their middle one. Importing scipy.stats for this would take 0.3 s."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def relative_ranks(values: Array) -> Array:
    """Between 0 and 1."""
    return ranks(values) / len(values)


def row_codes(x: Array) -> Array:
    """From 0 up, in sorted order. Equal rows get the same."""
    return np.unique(x, axis=0, return_inverse=True)[1].ravel()
