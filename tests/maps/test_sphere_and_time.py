"""What `og.fit` makes of longitude and latitude, and of stations that are read over time."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import ogive as og


def unit_vectors(places):
    lon, lat = np.radians(places.lon), np.radians(places.lat)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def polar(count=80):
    rng = np.random.default_rng(0)
    places = pd.DataFrame({"lat": rng.uniform(75, 90, count), "lon": rng.uniform(-180, 180, count)})
    return places, 5 + 20 * unit_vectors(places)[:, 1] + rng.normal(0, 0.1, count)


def test_near_a_pole_a_place_has_one_value_however_it_is_written(tmp_path):
    post = og.fit(*polar())
    post.save(tmp_path / "pole.ogive")
    new = pd.DataFrame({"lon": [-90, 270, 0, 130, -179.99, 179.99], "lat": [80, 80, 90, 90, 82, 82]})
    for model in (post, og.load(tmp_path / "pole.ogive")):
        found = model.predict(new).mean
        np.testing.assert_allclose(found[::2], found[1::2], atol=2e-3)
        np.testing.assert_allclose(found, 5 + 20 * unit_vectors(new)[:, 1], atol=0.15)


def test_covariates_and_related_outputs_keep_to_the_sphere():
    places, y = polar(50)
    rng = np.random.default_rng(1)
    at_the_pole = pd.DataFrame({"lon": [0.0, 130.0], "lat": 90.0, "depth": 0.5})
    depth = rng.uniform(0, 1, len(y))
    for found in (
        og.fit(places.assign(depth=depth), y * (1 + depth)).predict(at_the_pole),
        og.fit(places, {"a": y, "b": 2 * y + rng.normal(0, 0.1, len(y))}).predict(at_the_pole)["b"],
    ):
        assert found.mean[0] == pytest.approx(found.mean[1], abs=0.02)


def test_a_slanted_field_in_degrees_gets_its_direction_and_still_wraps():
    rng = np.random.default_rng(2)
    km = rng.uniform(0, 100, (150, 2))
    y = og.GP(og.Matern(sd=1, length=[150, 15], angle=30))(km).sample(rng=3) + rng.normal(0, 0.05, 150)
    post = og.fit(pd.DataFrame({"lon": -100 + km[:, 0] / 55.6, "lat": 59.55 + km[:, 1] / 111.2}), y)
    kernel = post.gp.kernel.terms[0]
    assert (kernel.angle + 90 * np.argmax(kernel.length)) % 180 == pytest.approx(30, abs=5)
    first, second = post.predict(pd.DataFrame({"lon": [-99.0, 261.0], "lat": 60.0})).mean
    assert first == second


def test_impossible_degrees_are_named():
    places, y = polar(30)
    with pytest.raises(og.OgiveError, match="swapped"):
        og.fit(places.rename(columns={"lon": "lat", "lat": "lon"}), y)
    with pytest.raises(og.OgiveError, match="lat = 999 in row 7 is nowhere"):
        og.fit(places.assign(lat=places.lat.mask(places.index == 7, 999)), np.where(places.index == 2, np.nan, y))
    metres = og.fit(places * 1000, y)
    assert not metres.gp.kernel.within(og.Sphere)
    small = og.fit(pd.DataFrame({"lon": 7 + places.lon / 200, "lat": 45 + places.lat / 20}), y)
    with pytest.warns(UserWarning, match="swapped"):
        small.predict(pd.DataFrame({"lon": [49.0], "lat": [7.0]}))
    with pytest.raises(og.OgiveError, match="nowhere on the globe"):
        small.predict(pd.DataFrame({"lon": [7.0], "lat": [95.0]}))


def test_intervals_hold_at_stations_that_were_never_read():
    """Each site has a lasting offset, which a kernel on place and time alone takes for part of the field."""
    rng = np.random.default_rng(0)
    sites, days = pd.DataFrame({"lon": rng.uniform(-10, -6, 80), "lat": rng.uniform(51.5, 55, 80)}), np.arange(20)
    km = 6371 * cdist(*2 * [unit_vectors(sites)])
    across, along = (
        np.linalg.cholesky(np.exp(-km / 400)),
        np.linalg.cholesky(np.exp(-np.abs(days - days[:, None]) / 2)),
    )
    values = (
        3 * across @ rng.normal(size=(80, 20)) @ along.T + rng.normal(0, 2, (80, 1)) + rng.normal(0, 0.5, (80, 20))
    )
    table = (
        sites.rename_axis("station")
        .reset_index()
        .merge(pd.DataFrame({"date": pd.date_range("2020-01-01", periods=20)}), "cross")
    )
    seen, y = table.station < 20, values.ravel()
    post = og.fit(table[seen], y[seen])
    assert {"field", "moving", "sites"} <= set(post.components())

    found = post.predict(table[~seen])
    lower, upper = found.interval()
    assert 0.9 < np.mean((lower < y[~seen]) & (y[~seen] < upper)) < 0.99
    weights = km[20:, :20] ** -2
    by_distance = weights @ values[:20] / weights.sum(axis=1, keepdims=True)
    assert np.abs(found.mean - y[~seen]).mean() < np.abs(by_distance - values[20:]).mean()
    # At a site that is read, even with its coordinates rounded, the offset is known.
    assert post.predict(table[seen].round({"lon": 4, "lat": 4})).sd.mean() < found.sd.mean() / 2
