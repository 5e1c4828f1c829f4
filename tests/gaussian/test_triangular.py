import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.gaussian.jitter import try_cholesky
from ogive.gaussian.triangular import inverse_from_cholesky


@pytest.mark.parametrize("size", [1, 100, 101, 301, 650])
def test_recursive_factor_and_inverse_match_numpy(size):
    root = np.random.default_rng(size).normal(size=(size, size + 20))
    matrix = root @ root.T
    lower = try_cholesky(matrix.copy("F"))
    assert_allclose(np.tril(lower), np.linalg.cholesky(matrix), atol=1e-9)
    assert_allclose(np.tril(inverse_from_cholesky(lower)), np.tril(np.linalg.inv(matrix)), atol=1e-10)
    matrix[-1, -1] = -1
    assert try_cholesky(matrix) is None
