"""Variograms and proposed sites, against their definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import ogive as og


def scattered(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(0, 1000, (count, 2)), columns=["x", "y"])


def test_the_variogram_of_a_known_model():
    x = scattered(120)
    y = np.random.default_rng(1).lognormal(size=120)
    post = og.GP(og.Matern(0.5, sd=2, length=100), noise=0.5, transform="log").fit(x, y)
    found = post.variogram(bins=5, cutoff=500)
    assert (found.nugget, found.sill) == pytest.approx((0.25, 4.25))
    assert found.range == pytest.approx(100 * np.log(20), rel=0.02)
    distance, halves = pdist(x), pdist(np.log(y)[:, None], "sqeuclidean") / 2
    for row, low in zip(found.to_frame().itertuples(), range(0, 500, 100), strict=True):
        own = (low < distance) & (distance <= low + 100)
        model = np.mean(4.25 - 4 * np.exp(-distance[own] / 100))
        assert (row.pairs, row.empirical, row.model) == pytest.approx((own.sum(), halves[own].mean(), model))


def test_directions_run_clockwise_from_north():
    x, kernel = scattered(200), og.Matern(0.5, sd=1, length=[400, 40], angle=30)  # 30° from east is 60° from north
    post = og.GP(kernel, noise=0.01).fit(x, og.GP(kernel)(x).sample(rng=0))
    along, across = (rows for _, rows in post.variogram([60, 150], bins=3).to_frame().groupby("direction"))
    assert (along.range.iloc[0], across.range.iloc[0]) == pytest.approx(np.log(20) * np.array([400, 40]), rel=0.02)
    assert along.empirical.iloc[0] < 0.75 * across.empirical.iloc[0]


def test_degrees_give_kilometres_and_stations_are_paired_at_equal_times():
    rng = np.random.default_rng(0)
    sites = pd.DataFrame({"lon": [179.0, -179.0, -177.0, 177.0, 175.0, 173.0], "lat": 0.1})
    x = sites.merge(pd.DataFrame({"date": pd.date_range("2020-01-01", periods=30)}), "cross")
    y = 50 * np.tile(rng.normal(size=30), 6) + rng.normal(size=180)
    kernel = "sphere(matern(nu=0.5, sd=1, length=300)) + sphere(rbf(sd=0.5, length=1))"
    kernel += " + rbf(sd=50, length=0.1d, columns=date)"
    found = og.GP(kernel, noise=1.0).fit(x, y).variogram(cutoff=300)
    table = found.to_frame()
    assert (
        found.unit == "km" and list(table.pairs) == [150] and table.distance[0] == pytest.approx(222.39, abs=0.01)
    )
    assert table.empirical[0] == pytest.approx(1, abs=0.3)
    assert (found.nugget, found.sill, found.range) == pytest.approx((1.25, 2.25, 300 * np.log(20)), rel=0.02)


def test_a_covariate_is_taken_out_and_the_report_shows_it(tmp_path):
    rng = np.random.default_rng(0)
    x = scattered(80).assign(height=rng.normal(size=80))
    post = og.fit(
        x,
        10 * x.height + np.sin(x.x / 100) + rng.normal(0, 0.1, 80),
        kernel="rbf(columns=[x, y]) + linear(columns=height)",
    )
    assert post.variogram().to_frame().empirical.max() < 2
    og.report(post, tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text()
    assert str(post.variogram()) in page and "blocks of x and y" in page
    with pytest.raises(og.OgiveError, match="no variogram"):
        og.GP().fit(x.height, x.x).variogram()


def test_proposed_sites_leave_the_least_variance_of_all_sets():
    post = og.GP(og.Matern(sd=1, length=300), noise=0.2).fit(scattered(8), np.arange(8.0) - 4)
    among = scattered(12, seed=1).set_axis(list("abcdefghijkl"))

    def left(labels):
        more = post.update(among.loc[list(labels)], np.zeros(len(labels)))
        return more(among).var.mean() / post(among).var.mean()

    chosen = post.next_sites(2, among=among)
    assert set(chosen.index) == set(min(itertools.combinations(among.index, 2), key=left))
    np.testing.assert_allclose(chosen.remaining, [left(chosen.index[:1]), left(chosen.index)])
    with pytest.raises(og.OgiveError, match="13 sites"):
        post.next_sites(13, among=among)


def test_for_a_limit_they_lie_along_its_contour_and_remove_the_doubt_that_they_promise():
    x = scattered(25)
    post = og.GP(og.Matern(sd=3, length=900), noise=0.1).fit(x, (x.x - 300) / 100)
    among = post.grid(15)
    chosen = post.next_sites(3, among=among, above=0)
    assert np.abs(chosen.x - 300).max() < 80

    def doubt(model):
        chance = model.predict(among, noise=False).prob_above(0)
        return np.mean(chance * (1 - chance))

    after = [doubt(post.update(chosen[["x", "y"]], draw)) for draw in post.predict(chosen).sample(150, rng=0)]
    assert np.mean(after) / doubt(post) == pytest.approx(chosen.remaining.iloc[-1], abs=0.06)


def test_maps_keep_the_shape_of_the_ground():
    x, y = scattered(30), np.arange(30.0)
    assert og.GP().fit(x, y).figures()[0].equal_aspect
    figure = og.fit({"lon": x.x / 1000, "lat": 59.5 + x.y / 1000}, y, kernel="rbf").figures()[0]
    assert figure.equal_aspect and figure.stretch == pytest.approx(2, abs=0.01)
