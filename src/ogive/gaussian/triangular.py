"""Cholesky factors and their inverses, in place in the lower triangle of a Fortran-ordered matrix.

OpenBLAS's dpotrf, dtrsm and dtrtri run well below the speed of its matrix products, so each is split into halves
until products do nearly all the work (Gustavson 1997). SciPy's Python wrappers would copy every block, so this
calls the same routines through the pointers that SciPy exports for Cython.
"""

import ctypes
from collections.abc import Callable
from functools import cache

from scipy.linalg import cython_blas, lapack

from ogive.arrays import Array
from ogive.threads import threads_for

SMALLEST_SPLIT = 100
SMALLEST_FACTOR_SPLIT = 300


def factorise(matrix: Array) -> bool:
    """Overwrites a symmetric matrix with its Cholesky factor, and says whether it has one."""
    if len(matrix) <= SMALLEST_FACTOR_SPLIT:
        matrix[:], failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        return not failed
    first, below, second = _halves(matrix)
    if not factorise(first):
        return False
    with threads_for(below.size * len(first)):
        _divide(below, first)
        _blas("dsyrk", b"L", b"N", *below.shape, -1.0, below, 1.0, second)
    return factorise(second)


def invert_lower(lower: Array) -> Array:
    """Overwrites a triangle with its inverse."""
    if len(lower) <= SMALLEST_SPLIT:
        lower[:] = lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
        return lower
    first, below, second = _halves(lower)
    for side, scale, triangle in ((b"R", -1.0, invert_lower(first)), (b"L", 1.0, invert_lower(second))):
        with threads_for(below.size * len(first)):
            _blas("dtrmm", side, b"L", b"N", b"N", *below.shape, scale, triangle, below)
    return lower


def inverse_from_cholesky(lower: Array) -> Array:
    """Overwrites L with (L Lᵀ)⁻¹."""
    invert_lower(lower)
    with threads_for(len(lower) ** 3 / 3):
        return lapack.dlauum(lower, lower=1, overwrite_c=1)[0]


def _halves(matrix: Array) -> tuple[Array, Array, Array]:
    half = (len(matrix) // 2 + 15) // 16 * 16  # whole vectors suit the processor
    return matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]


def _divide(block: Array, lower: Array) -> None:
    """Overwrites a block with block L⁻ᵀ."""
    if len(lower) <= SMALLEST_SPLIT:
        _blas("dtrsm", b"R", b"L", b"T", b"N", *block.shape, 1.0, lower, block)
        return
    first, below, second = _halves(lower)
    left, right = block[:, : len(first)], block[:, len(first) :]
    _divide(left, first)
    _blas("dgemm", b"N", b"T", *right.shape, len(first), -1.0, left, below, 1.0, right)
    _divide(right, second)


def _blas(name: str, *arguments: bytes | int | float | Array) -> None:
    """Calls a routine as Fortran does. A matrix stands for its address and its leading dimension."""
    pointers: list[object] = []
    for one in arguments:
        if isinstance(one, bytes):
            pointers.append(one)
        elif isinstance(one, int | float):
            pointers.append(ctypes.byref(ctypes.c_int(one) if isinstance(one, int) else ctypes.c_double(one)))
        else:
            assert one.dtype == float and one.strides[0] == 8 and one.flags.writeable
            pointers += [one.ctypes.data, ctypes.byref(ctypes.c_int(one.strides[1] // 8))]
    _routine(name, len(pointers))(*pointers)


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    capsule, api = cython_blas.__pyx_capi__[name], ctypes.pythonapi
    signature = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    assert b"(char *" in signature and b" int *" in signature, f"SciPy's {name} has changed: {signature}"
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(pointer(capsule, signature))
