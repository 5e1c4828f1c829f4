"""Means on more rows than are factorised, where neighbours are too few."""

import numpy as np
import pytest

import ogive as og
from ogive.solvers.vecchia import low_rank, sweeps

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(900, 7)), RNG.normal(size=(60, 7))
Y = np.sin(X @ RNG.normal(0, 0.6, (7, 5))).sum(axis=1) + RNG.normal(0, 0.02, 900)


def fitted(solver):
    return og.GP(og.Matern(2.5, 3.0, 4.0), noise=0.02, mean="linear", solver=solver).fit(X, Y)


@pytest.fixture
def beyond_exact(monkeypatch):
    monkeypatch.setattr(low_rank, "MOST_EXACT_ROWS", 800)
    monkeypatch.setattr(low_rank, "MOST_NEIGHBOURS", 100)
    monkeypatch.setattr(sweeps, "BLOCK_ROWS", 300)


def test_the_means_near_the_exact_ones_as_the_budget_grows(beyond_exact, monkeypatch):
    exact, gaps = fitted("dense").predict(NEW), []
    for visits in 0, 3, 9:
        monkeypatch.setattr(sweeps, "MOST_PAIRS", visits * 300 * 900)
        found = fitted("vecchia").predict(NEW)
        gaps.append(np.sqrt(np.mean(((found.mean - exact.mean) / exact.sd) ** 2)))
        assert (found.sd > 0.999 * exact.sd).all()
    assert gaps[0] > 1.5 * gaps[1] and gaps[1] > gaps[2] and gaps[2] < 0.2


def test_slopes_and_loaded_models_have_the_same_sweeps(beyond_exact, tmp_path):
    post, exact = fitted("vecchia"), fitted("dense").derivative(NEW, 0)
    assert "sweeps" in post.approximation
    assert np.sqrt(np.mean(((post.derivative(NEW, 0).mean - exact.mean) / exact.sd) ** 2)) < 0.15
    post.save(tmp_path / "model.ogive")
    assert og.load(tmp_path / "model.ogive").predict(NEW[:2]).mean == pytest.approx(post.predict(NEW).mean[:2])
