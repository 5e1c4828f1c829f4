"""Rotated axes, and longitude and latitude on the sphere."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.kernels.columns import numbered_columns
from ogive.kernels.pairs import AllPairs


def places(count, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(-180, 180, count), np.degrees(np.arcsin(rng.uniform(-1, 1, count)))])


def field(x):
    longitude, latitude = np.radians(x).T
    return np.cos(latitude) ** 2 * np.cos(2 * longitude) + np.sin(3 * latitude)


def test_rotated_axes_are_plain_ones_on_turned_inputs():
    x, angle = np.random.default_rng(0).normal(size=(8, 2)), np.radians(30)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert_allclose(og.Matern(1.5, 2, [3, 0.5], angle=30)(x), og.Matern(1.5, 2, [3, 0.5])(x @ axes.T))


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_the_direction_of_a_ridge_is_learned(solver):
    x = np.random.default_rng(0).random((200, 2))
    y = og.GP(og.Matern(2.5, 1, [0.8, 0.1], angle=-35))(x).sample(rng=1)
    kernel = og.GP(og.Matern(rotate=True), 0.01, solver=solver).fit(x, y).gp.kernel
    longest = kernel.angle + 90 * np.argmax(kernel.length)
    assert longest % 180 == pytest.approx(145, abs=3)
    assert kernel.length.max() / kernel.length.min() == pytest.approx(8, rel=0.3)


def test_distance_is_the_chord_in_kilometres():
    x = places(20)
    longitude, latitude = np.radians(x).T
    across = np.outer(np.cos(latitude), np.cos(latitude)) * np.sin(np.subtract.outer(longitude, longitude) / 2) ** 2
    chords = 2 * np.sqrt(np.sin(np.subtract.outer(latitude, latitude) / 2) ** 2 + across)  # by the haversine
    assert_allclose(og.Sphere(og.Matern(0.5, 1, 3000))(x), np.exp(-6371.0088 * chords / 3000))
    assert_allclose(og.Sphere(og.Matern(0.5, 1, 0.7), radius=1)(x), np.exp(-chords / 0.7))


def test_one_place_is_one_place_however_it_is_written():
    a = [[180, 10], [-10, 5], [0, 90], [33, -90]]
    b = [[-180, 10], [350, 5], [123, 90], [-150, -90]]
    assert (og.Sphere(og.Matern(0.5, 1, 1e-3))(a, b).diagonal() == 1).all()


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_a_fit_reaches_across_the_date_line_and_the_poles(solver):
    x = places(300)
    x = x[x[:, 0] > -160]
    post = og.GP("sphere(matern)", solver=solver).fit(x, field(x))
    new = np.array([[-179, 0], [-175, 40], [0, 90], [77, -90]])
    assert_allclose(post(new).mean, field(new), atol=0.03)
    assert [parameter.name for parameter in post.gp.kernel.learned()] == ["sd", "length"]


def test_it_multiplies_with_time_and_survives_saving(tmp_path):
    x, hours = places(80), np.random.default_rng(1).uniform(0, 48, 80)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    table = pd.DataFrame({"time": times, "Latitude": x[:, 1], "lon_deg": x[:, 0]})
    post = og.GP("sphere(matern(nu=1.5)) * matern(columns=time)").fit(table, field(x) * np.cos(hours / 20))
    assert post.gp.kernel.parts[0].positions == (2, 1)
    assert [parameter.name for parameter in post.gp.kernel.learned()] == ["sd", "length", "length"]
    post.save(tmp_path / "model")
    assert_allclose(og.load(tmp_path / "model").predict(table[:5]).sd, post.predict(table[:5]).sd, atol=0)


def test_a_map_stops_at_the_poles():
    x = np.vstack([places(10), [[0, 89.9], [0, -90]]])
    heatmap = og.GP(og.Sphere(og.RBF(1, 4000)), 0.1).fit(x, field(x)).figures()[0].layers[0]
    assert (heatmap.y[0], heatmap.y[-1]) == (-90, 90)


def test_text_form():
    text = 'sphere(matern(nu=1.5, length=500.0), radius=3389.5, columns=["lon", "lat"])'
    assert og.parse_kernel(text).text() == text
    assert og.parse_kernel("sphere(rbf, columns=[lon, lat])") == og.Sphere(og.RBF(), columns=["lon", "lat"])


def test_input_gradient_matches_finite_differences_and_exists_at_a_pole():
    x = places(6)
    kernel = og.Sphere(og.RBF(1, 4000)).bind(numbered_columns(2), x)
    expected = [(kernel(x + step, x) - kernel(x - step, x)) / 2e-5 for step in 1e-5 * np.eye(2)]
    assert_allclose(kernel.input_gradient(AllPairs(x, x)), expected, atol=1e-9)
    assert_allclose(kernel.input_gradient(AllPairs(np.array([[20.0, 90]]), x))[0], 0, atol=1e-15)


def test_a_latitude_beyond_a_pole_is_refused():
    post = og.GP(og.Sphere(og.RBF(1, 4000)), 0.1).fit(places(10), field(places(10)))
    with pytest.raises(og.OgiveError, match=r"between -90 and 90 degrees, got 90\.5"):
        post.predict([[0, 90.5]])
    with pytest.raises(og.OgiveError, match="longitude first"):
        post.gp.fit(places(10)[:, ::-1], np.arange(10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sphere(rbf, columns=[lat, lon])", "longitude first.*'lat' and then 'lon'"),
        ("sphere(rbf, columns=[lon])", "two columns"),
        ("sphere(rbf, columns=[lon, kind])", "'kind' holds no numbers"),
        ("sphere(rbf(length=[1, 2]))", "one length"),
        ("sphere(rbf(rotate=true))", "no angle"),
        ("sphere(rbf, radius=0)", "radius must be positive"),
        ("sphere(3)", "takes a kernel"),
    ],
)
def test_mistakes_are_named(text, message):
    table = pd.DataFrame({"lon": [1, 2, 3], "lat": [4, 5, 6], "kind": list("aab")})
    with pytest.raises(og.OgiveError, match=message):
        og.GP(text).fit(table, [1, 2, 4])
