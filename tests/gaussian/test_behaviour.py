import pickle

import numpy as np
import pytest

from ogive import Gaussian, OgiveError, memory
from ogive.gaussian import Covariance, DenseCovariance

G = Gaussian([1, 2], cov=[[1, 0.5], [0.5, 2]])


class OnlyVariances(Covariance):
    def diagonal(self):
        return np.ones(10**6)

    def dense(self):
        raise AssertionError("the matrix was formed")


def test_a_million_coordinates_stay_lazy():
    noise = Gaussian(np.zeros(10**6), var=5)
    g = (2 * Gaussian.lazy(noise.mean, OnlyVariances()) + 1).plus_independent(noise)
    assert np.all(g.sd == 3)
    assert noise.product(noise)[0].condition({0: 1})[7].var == 2.5
    with pytest.raises(OgiveError, match=r"1,000,000 coordinates needs .* TB"):
        g.logpdf(g.mean)


def test_an_indefinite_posterior_draws_equal_values_at_a_repeated_input():
    seen, new = np.linspace(0, 3, 12), np.linspace(0, 4, 100)

    def kernel(a, b):
        return np.exp(-((a[:, None] - b) ** 2) / 2)

    explained = np.linalg.solve(np.linalg.cholesky(kernel(seen, seen)), kernel(seen, new))
    rows = [*range(100), 99]  # copied, since on some processors BLAS rounds equal columns differently
    covariance = (kernel(new, new) - explained.T @ explained)[np.ix_(rows, rows)]
    g = Gaussian.lazy(np.zeros(101), DenseCovariance(covariance, np.ones(101)))
    draws = g.sample(4000, rng=0)
    assert draws[:, -1] == pytest.approx(draws[:, -2], abs=1e-14)
    assert draws.std(axis=0) == pytest.approx(g.sd, rel=0.05, abs=1e-6)
    assert g.condition({100: draws[0, -1]})[-1].sd == 0


def test_is_immutable_and_survives_pickling():
    mean = np.zeros(2)
    g = Gaussian(mean, cov=G.cov)
    mean += 1
    copy = pickle.loads(pickle.dumps(g))
    assert np.array_equal(copy.sample(3, rng=0), g.sample(3, rng=0)) and not g.mean.any()
    assert not any(array.flags.writeable for array in (copy.mean, copy.sd, copy.cov, copy.cholesky))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Gaussian(0, 1), "exactly one keyword"),
        (lambda: Gaussian([0, np.nan], sd=1), r"mean\[1\] must be finite"),
        (lambda: Gaussian(0, sd=-2), "sd must not be negative, got -2"),
        (lambda: Gaussian([0, 0], cov=[[1e6, 2], [2, 1e-6]]), "beyond ±1"),
        (lambda: Gaussian([0, 0], cov=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda: Gaussian(0, cov=1.9 * np.eye(3) - 0.9), "eigenvalue -0.8"),
        (lambda: G[0] - G[1], r"\[1, -1\] @ g"),
        (lambda: G + G, "plus_independent"),
        (lambda: G * G, "product"),
        (lambda: G[2], "no coordinate 2"),
        (lambda: G.interval(95), "0.95"),
        (lambda: G[[0, 0]].precision, "singular"),
        (lambda: G[[0, 0]].condition({0: 1, 1: 2}), "coordinate 1 cannot be 2"),
        (lambda: Gaussian(0, sd=0).product(Gaussian(1, sd=0)), "zero everywhere"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(OgiveError, match=message):
        mistake()


def test_memory_respects_the_limit_of_an_enclosing_control_group(tmp_path, monkeypatch):
    files = {"self": "0::/job/step", "memory.max": 3000, "memory.current": 2000, "memory.stat": "inactive_file 50"}
    for name, text in files.items():
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_memory() == 1050
