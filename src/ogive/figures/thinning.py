"""Leaving out marks that would land on the same pixels, so that a million rows draw quickly."""

import numpy as np

from ogive.arrays import Array

_CELLS = 1500
_FEW = 10_000


def outline_rows(x: Array, *curves: Array) -> Array:
    """For curves along increasing x, the rows with the ends and extremes of each narrow strip, or a gap."""
    if len(x) <= _FEW or not np.all(x[1:] >= x[:-1]) or not np.isfinite(x[[0, -1]]).all():
        return np.arange(len(x))
    # Strips even in x suit a linear axis; strips even in rows keep the detail where points crowd.
    even_in_x = np.searchsorted(x, np.linspace(x[0], x[-1], _CELLS, endpoint=False))
    starts = np.union1d(even_in_x, np.arange(0, len(x), len(x) // _CELLS))
    ends = np.append(starts[1:], len(x))
    kept = [starts, ends - 1]
    for curve in curves:
        gaps = np.isnan(curve)
        edges = np.flatnonzero(gaps[1:] != gaps[:-1])
        kept += [edges, edges + 1]
        for signed in np.where(gaps, -np.inf, curve), np.where(gaps, -np.inf, -curve):
            kept.append(starts + [signed[start:end].argmax() for start, end in zip(starts, ends, strict=True)])
    return np.unique(np.concatenate(kept))


def scatter_rows(x: Array, y: Array, cells: int = 400) -> Array:
    """The last row in each occupied cell of a fine grid, so that outliers all stay."""
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(rows) <= _FEW:
        return rows
    across, up = (((v - v.min()) / (np.ptp(v) or 1) * (cells - 1)).astype(int) for v in (x[rows], y[rows]))
    last = np.full((cells, cells), -1)
    last[across, up] = rows
    return np.sort(last[last >= 0])
