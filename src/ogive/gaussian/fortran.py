"""BLAS and LAPACK through the pointers that SciPy exports for Cython: without copies, and without the GIL.

Python has no public way to these, and a call with the wrong types would corrupt memory. So a routine is given out
only if its C signature is exactly the expected one, and every caller can do without.
"""

import ctypes
import re
from collections.abc import Callable
from functools import cache

from scipy.linalg import cython_blas, cython_lapack

from ogive.arrays import Array

# A letter for each argument, which points to a char, an int or a double.
ARGUMENTS = {
    "dgemm": "cciiiddididdi",
    "dsyrk": "cciiddiddi",
    "dtrmm": "cccciiddidi",
    "dtrsm": "cccciiddidi",
    "dposv": "ciididii",
}
_TYPES = {"c": r"char \*", "i": r"int \*", "d": r"(?:double|\w+cython_(?:blas|lapack)_d) \*"}


@cache
def routine(name: str) -> Callable[..., None] | None:
    """None if this SciPy does not export it as expected."""
    try:
        capsule, api = (cython_lapack if name == "dposv" else cython_blas).__pyx_capi__[name], ctypes.pythonapi
        signature = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    expected = rf"void \({', '.join(_TYPES[letter] for letter in ARGUMENTS[name])}\)"
    if not re.fullmatch(expected.encode(), signature or b""):
        return None
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(ARGUMENTS[name]))(pointer(capsule, signature))


def can_overwrite(matrix: Array) -> bool:
    """Whether Fortran can work on a matrix, or on blocks of it, where it lies."""
    is_by_column = matrix.strides[0] == 8 and matrix.strides[1] >= 8 * len(matrix)
    return matrix.dtype == float and is_by_column and matrix.flags.writeable and matrix.flags.aligned


def call(name: str, *arguments: bytes | int | float | Array) -> None:
    """A matrix, which must pass `can_overwrite`, stands for its address and its leading dimension."""
    pointers: list[object] = []
    for one in arguments:
        if isinstance(one, bytes):
            pointers.append(one)
        elif isinstance(one, int | float):
            pointers.append(ctypes.byref(ctypes.c_int(one) if isinstance(one, int) else ctypes.c_double(one)))
        else:
            pointers += [one.ctypes.data, ctypes.byref(ctypes.c_int(one.strides[1] // 8))]
    function = routine(name)
    assert function is not None, "the caller has asked for it"
    function(*pointers)
