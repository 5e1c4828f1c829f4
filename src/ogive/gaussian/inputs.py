"""Turning what a caller passed into checked arrays, or into a message that says what is wrong."""

import operator
import reprlib
from typing import Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian.covariance import DenseCovariance
from ogive.gaussian.factor import require_matrices, rounding, units


def numbers(value: Any, name: str) -> Array:
    """Real numbers in float64, which may share memory with `value`."""
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO" and not np.ma.is_masked(value):
            return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise OgiveError(f"{name} must be a real number or a regular array of them, got {reprlib.repr(value)}")


def require(holds: Array, array: Array, name: str, rule: str, remedy: str) -> None:
    """Names the first entry of `array` that breaks the rule."""
    if not holds.all():
        place = np.unravel_index(np.argmin(holds), holds.shape)
        entry = f"{name}[{', '.join(map(str, place))}]" if place else name
        raise OgiveError(f"{entry} must {rule}, got {array[place]}; {remedy}")


def finite(value: Any, name: str) -> Array:
    array = numbers(value, name)
    require(np.isfinite(array), array, name, "be finite", "replace it or leave it out")
    return array


def broadcastable(value: Any, name: str, size: int) -> Array:
    """Numbers, infinite or not, that broadcast against `size` coordinates."""
    array = numbers(value, name)
    require(~np.isnan(array), array, name, "be a number", "replace it or leave it out")
    if array.ndim and size != 1 and array.shape[-1] not in (1, size):
        raise OgiveError(
            f"{name} has shape {array.shape}, but there are {size} coordinates; "
            "give one for each, one for all, or several as a column"
        )
    return array


def number(value: Any, name: str) -> float:
    array = finite(value, name)
    if array.ndim:
        raise OgiveError(f"{name} must be one number, got shape {array.shape}; pass one at a time")
    return float(array)


def vector(value: Any, name: str) -> Array:
    """One finite number, or a flat array of them."""
    array = finite(value, name)
    if array.ndim > 1:
        raise OgiveError(f"{name} must be a number or a flat list, got shape {array.shape}; flatten it")
    return array


def one_each(array: Array, size: int, name: str, per: str = "coordinate") -> Array:
    if array.shape not in [(), (1,), (size,)]:
        raise OgiveError(f"{name} has {len(array)} entries, not {size}; give one per {per}, or one for all")
    return np.broadcast_to(array, size)


def variances(value: Any, name: str, squared: bool) -> Array:
    """From variances, or else from standard deviations."""
    array = vector(value, name)
    require(array >= 0, array, name, "not be negative", "use 0 for a value that is known exactly")
    if squared:
        return array
    representable = (array == 0) | ((array > 1e-150) & (array < 1e150))
    require(representable, array, name, "lie between 1e-150 and 1e150", "change the units")
    return array**2


def level(value: Any) -> float:
    share = number(value, "level")
    if not 0 < share < 1:
        raise OgiveError(f"level must lie strictly between 0 and 1, got {share:g}; write 95% as 0.95")
    return share


def count(value: Any, name: str = "count") -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
        raise OgiveError(f"{name} must be a whole number, 0 or more, got {value!r}")
    return operator.index(value)


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise OgiveError(f"rng must be a whole number, 0 or more, or a NumPy Generator, got {rng!r}") from None


class CoordinateError(OgiveError, IndexError):
    """A coordinate that the distribution does not have."""


def coordinates(key: Any, size: int) -> Array:
    """Non-negative positions from an integer, a slice, a list of integers or a mask."""
    if isinstance(key, slice):
        return np.arange(*key.indices(size))
    index = np.asarray(key)
    if index.dtype == bool and index.shape == (size,):
        return np.flatnonzero(index)
    if isinstance(key, tuple) or index.ndim > 1 or (index.size and index.dtype.kind not in "iu"):
        raise CoordinateError(
            f"cannot choose coordinates with {reprlib.repr(key)}; use an integer, a slice, "
            f"a list of integers as in g[[0, 2]], or a mask of length {size}"
        )
    if (outside := index[(index < -size) | (index >= size)]).size:
        raise CoordinateError(f"there is no coordinate {outside[0]} among {size}; they are numbered from 0")
    index = index.astype(np.intp)
    return np.where(index < 0, index + size, index)


def covariance(value: Any, name: str) -> DenseCovariance:
    """A copy of a matrix that is symmetric and positive semi-definite, to within rounding."""
    matrix = np.atleast_2d(finite(value, name))
    size = len(matrix)
    if matrix.shape != (size, size):
        hint = "for independent coordinates, pass their sd or var" if np.ndim(value) == 1 else "check its rows"
        raise OgiveError(f"{name} must be a square matrix, got shape {np.shape(value)}; {hint}")
    require_matrices(size, 4)
    single = np.asarray(value).dtype == np.float32
    symmetric = matrix + matrix.T
    symmetric /= 2
    result = DenseCovariance(symmetric)
    if flaw := _flaw(matrix, result, name, 1e-4 if single else 1e-6):
        # A matrix computed by subtraction has errors relative to its largest entries, even in its smallest.
        result = DenseCovariance(symmetric, np.full(size, matrix.diagonal().max()))
        if _flaw(matrix, result, name, 8 * rounding(size)):
            raise OgiveError(flaw)
    return result


def _flaw(matrix: Array, candidate: DenseCovariance, name: str, tolerance: float) -> str | None:
    """Why the matrix is no covariance, allowing for errors of `tolerance` relative to the candidate's scale."""
    scale = candidate.rounding_scale()
    negative = matrix.diagonal() < -tolerance * scale
    if negative.any():
        i = negative.argmax()
        return f"{name}[{i}, {i}] must not be negative, got {matrix[i, i]}; check the diagonal"
    allowed = np.sqrt(tolerance * scale)
    uneven = np.abs(matrix - candidate.dense()) > np.outer(allowed, allowed)
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        return (
            f"{name} must be symmetric, but {name}[{i}, {j}] is {matrix[i, j]} and {name}[{j}, {i}] is "
            f"{matrix[j, i]}; if it is a square root L, pass L @ L.T"
        )
    tied = candidate.factorization.tied
    if not len(tied):
        return None
    root = candidate.factorization.root[tied]
    left = matrix[np.ix_(tied, tied)] - root @ root.T
    if np.all(np.abs(left) <= np.outer(allowed[tied], allowed[tied])):
        return None
    bound = np.outer(np.sqrt(scale), np.sqrt(scale))
    beyond = np.abs(matrix) > bound * (1 + tolerance)
    if beyond.any():
        i, j = np.argwhere(beyond)[0]
        return (
            f"{name} is not positive semi-definite: {name}[{i}, {j}] is {matrix[i, j]}, which makes a "
            f"correlation beyond ±1; keep it within ±{bound[i, j]:.6g}"
        )
    lowest = np.linalg.eigvalsh(matrix / np.outer(units(scale), units(scale)))[0]
    return (
        f"{name} is not positive semi-definite: its correlations have the eigenvalue {lowest:.3g}, so they "
        "contradict each other; estimate them all from the same rows, or shrink them towards 0"
    )
