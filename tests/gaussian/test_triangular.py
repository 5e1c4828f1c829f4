import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import cython_blas, cython_lapack

from ogive.gaussian import fortran
from ogive.gaussian.jitter import try_cholesky
from ogive.gaussian.triangular import gram_of_lower, invert_lower
from ogive.solvers.vecchia import lapack_cholesky


@pytest.mark.parametrize("size", [1, 100, 101, 301, 650])
def test_recursive_factor_and_inverse_match_numpy(size):
    root = np.random.default_rng(size).normal(size=(size, size + 20))
    matrix = root @ root.T
    lower = try_cholesky(matrix.copy("F"))
    assert_allclose(np.tril(lower), np.linalg.cholesky(matrix), atol=1e-9)
    assert_allclose(np.tril(gram_of_lower(invert_lower(lower))), np.tril(np.linalg.inv(matrix)), atol=1e-10)
    matrix[-1, -1] = -1
    assert try_cholesky(matrix) is None


def test_this_scipy_exports_the_routines_that_make_it_quick():
    assert all(map(fortran.routine, fortran.ARGUMENTS))


@pytest.fixture(params=["gone", "empty", "no capsules", "other signatures"])
def changed_scipy(request, monkeypatch):
    for module, other in (cython_blas, "sgemm"), (cython_lapack, "sposv"):
        exported = module.__pyx_capi__
        if request.param == "gone":
            monkeypatch.delattr(module, "__pyx_capi__")
        else:
            entry = exported[other] if request.param == "other signatures" else 1
            names = [] if request.param == "empty" else exported
            monkeypatch.setattr(module, "__pyx_capi__", dict.fromkeys(names, entry))
    fortran.routine.cache_clear()
    yield
    fortran.routine.cache_clear()


def test_a_scipy_that_exports_its_routines_otherwise_gives_the_same_numbers(changed_scipy):
    assert not any(map(fortran.routine, fortran.ARGUMENTS))
    test_recursive_factor_and_inverse_match_numpy(350)
    test_blocks_are_solved_as_numpy_solves_them()


def test_blocks_are_solved_as_numpy_solves_them():
    rng = np.random.default_rng(0)
    root, sides = rng.normal(size=(5, 5)), rng.normal(size=(3, 5))
    packed = (root @ root.T)[np.tril_indices(5)]
    solved = lapack_cholesky.solve(np.array([packed, -packed]), np.full((2, 5), 0.1), sides, np.array([0, 0, 1]))
    assert_allclose(solved[:2].T, np.linalg.solve(root @ root.T + 0.1 * np.eye(5), sides[:2].T))
    assert np.isnan(solved[2]).all()


def test_a_matrix_that_lies_by_rows_is_inverted_too():
    lower = np.tril(np.random.default_rng(0).normal(size=(150, 150))) + 20 * np.eye(150)
    assert_allclose(invert_lower(lower.copy("C")), np.linalg.inv(lower), atol=1e-12)
