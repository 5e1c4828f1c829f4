import numpy as np
import pytest
from matplotlib import pyplot

import ogive as og
from ogive.gaussian.symmetric_root import symmetric_root_draws


def test_steady_draws_have_the_covariance_and_do_not_jump():
    def root(second_sd):
        cov = [[1, 0.5 * second_sd], [0.5 * second_sd, second_sd**2]]
        found = symmetric_root_draws(og.Gaussian([0, 0], cov=cov), np.eye(2))
        np.testing.assert_allclose(found.T @ found, cov)
        return found

    np.testing.assert_allclose(root(0.999), root(1.001), atol=0.003)


def test_a_kernel_is_drawn_on_the_axes_given():
    ax = pyplot.figure().add_subplot()
    assert og.RBF(2, 3).plot(ax) is ax
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, 4 * np.exp(-(x**2) / 18))
    pyplot.close("all")
    cells = og.Linear(1, 0, 0).figure([-1, 0, 2], matrix=True).layers[0]
    np.testing.assert_allclose(cells.values, np.outer([-1, 0, 2], [-1, 0, 2]))
    assert og.Periodic(1, 1, "1y").figure().x.label == "x (days)"
    with pytest.raises(og.OgiveError, match="several columns"):
        og.RBF(1, [1, 2]).plot()
    with pytest.raises(og.OgiveError, match="no value yet"):
        og.RBF().plot()


def test_a_prior_is_drawn_with_its_band_and_draws():
    band, draws, mean = og.GP(og.RBF(2, 1), mean=5.0).figure(draws=400).layers
    np.testing.assert_allclose(band.upper, 5 + 2 * 1.959964, rtol=1e-6)
    assert np.std(draws.y) == pytest.approx(2, rel=0.05) and set(mean.y) == {5}
    months = np.arange("2020-01", "2023-01", dtype="datetime64[M]")
    assert og.GP("periodic(1, 1, 1y)").figure(months).x.kind == "date"
    assert len(og.GP("rbf(1, 7d, columns=[day])").plot(draws=3).lines) == 4
    pyplot.close("all")
