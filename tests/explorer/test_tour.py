"""The readouts against values that were computed without the library."""

import numpy as np
import pytest
from scipy import stats

from ogive.explorer.tour import TOUR
from ogive.explorer.tour.decisions import objective


@pytest.fixture
def tour(driver):
    return lambda view: driver().do(type="open", view=view)


def layer(view, panel, label):
    figure = next(one for one in view.view.page().panels if one.id == panel).figure
    return next(one for one in figure.layers if getattr(one, "label", "") == label)


@pytest.mark.parametrize("name", TOUR)
def test_every_control_works_to_its_ends(tour, name):
    view = tour(name)
    assert view.page["text"] and len(view.page["tries"]) >= 3
    assert len(ids := [part.id for part in view.view.page().parts()]) == len(set(ids))
    for panel in view.page["panels"]:
        assert panel["x"]["label"] and panel["y"]["label"]
        for handles in panel["handles"]:
            for end in 0, 1:
                corner = {axis: panel[axis]["limits"][end] for axis in "xy"}
                view.do(handles["id"], type="move", key=handles["keys"][-1], **corner)
    controls = [one for group in view.page["groups"] for one in group["controls"]]
    for control in (one for one in controls if one["kind"] == "slider"):
        for end in "low", "high":
            before = view.page["panels"]
            assert view.do(control["id"], value=control[end]).page["panels"] != before or end == "low"
        assert "must be between" in view.refused(control["id"], text="1e9")
    for control in (one for one in controls if one["kind"] == "select"):
        for value, _ in control["options"]:
            assert view.do(control["id"], value=value)[control["id"]]["value"] == value


def test_one_gaussian(tour):
    view = tour("gaussian")
    assert view.number("mass") == 68.27
    view.do("mean", value=1).do("sd", value=2).do("ends", type="move", key=1, x=4.92, y=0)
    assert view["z"]["value"] == "−1.00, 1.96"
    assert view.number("mass") == round(100 * (stats.norm.cdf(1.96) - stats.norm.cdf(-1)), 2)
    bars = layer(view, "sums", "20,000 sums")
    np.testing.assert_allclose(bars.lengths, stats.norm.pdf(bars.positions), atol=0.04)  # four standard errors


def test_shape(tour):
    view = tour("shape")
    assert (view["eigenvalues"]["value"], view.number("determinant")) == ("1.700, 0.300", 0.51)
    masses = [mark["text"] for mark in view.page["panels"][1]["marks"] if mark["kind"] == "words"]
    assert masses == ["39.3%", "86.5%", "98.9%"]
    assert view.do("axes", type="move", key=0, x=3, y=0)["sigma"]["value"] == [["2.25", "0.00"], ["0.00", "0.30"]]


@pytest.mark.parametrize("key", [0, 1])
def test_an_axis_handle_follows_the_pointer_all_the_way_round(tour, key):
    view = tour("shape")
    for turn in np.linspace(0, 2 * np.pi, 15):
        place = (1.9 + 0.8 * np.sin(3 * turn)) * np.array([np.cos(turn), np.sin(turn)])
        view.do("axes", type="move", key=key, x=place[0], y=place[1])
        np.testing.assert_allclose(2 * view.view.arms[key], place, atol=1e-6)


def test_sampling(tour):
    view = tour("sampling").do("sd2", value=1.5)
    factor = np.linalg.cholesky([[1, 1.05], [1.05, 2.25]])
    z, x = layer(view, "standard", "250 draws"), layer(view, "joint", "250 images")
    np.testing.assert_allclose([x.x, x.y], factor @ [z.x, z.y])
    assert view["factor"]["value"] == [["1.00", "0.00"], ["1.05", "1.07"]]
    assert view.number("sample") == round(np.corrcoef(x.x, x.y)[0, 1], 3) != view.do("again").number("sample")


def test_conditioning(tour):
    view = tour("conditioning")
    assert [view.number(id) for id in ("given-mean", "given-sd", "removed")] == [1.05, 0.714, 49.0]
    view.do("rho", value=0.8).do("slice", type="move", key=0, x=1.2, y=0)
    assert [view.number(id) for id in ("given-mean", "given-sd")] == [0.96, 0.6]


def test_sum_and_product(tour):
    view = tour("product")
    ids = "sum-mean", "sum-sd", "product-mean", "product-sd", "Z"
    assert [view.number(id) for id in ids] == [0.5, 1.342, 1.0, 0.537, 0.0524]
    view.do("sum-peaks", type="move", key=0, x=0.5, y=stats.norm.pdf(0, scale=0.6))
    assert (view["weights"]["value"], view.number("product-mean")) == ("0.50, 0.50", 1.0)


def test_the_vector_and_its_point_are_linked(tour):
    view = tour("vector").do("point", type="move", key=0, x=-1, y=2)
    assert view.view.vector == pytest.approx((-1, 2))
    view.do("count", value="100").do("stems", type="move", key=59, x=0, y=0.5)
    r = np.sqrt(5) * 0.2 / 0.3
    correlation = (1 + r + r**2 / 3) * np.exp(-r)
    assert view.number("correlation") == round(correlation, 3)
    assert (view.number("value0"), view.number("value1")) == (round(-1 - 1.5 * correlation, 2), 0.5)


def test_kernels(tour):
    view = tour("kernels").do("linear.center", value=1).do("linear.offset_sd", value=0.5)
    x, cells = np.linspace(-5, 5, 201), view.view.page().panels[2].figure.layers[0]
    np.testing.assert_allclose(cells.values, 0.25 + 0.04 * np.outer(x - 1, x - 1))
    assert view["in-hand"]["label"].startswith("Linear offset_sd")


def test_the_prior_plays_and_pauses(tour):
    view = tour("prior")
    newest = layer(view, "draws", "newest draw").y
    np.testing.assert_allclose(layer(view.do(type="tick"), "draws", "earlier draws").y, newest, atol=1e-9)
    paused = view.do("play").page["panels"]
    assert view.do(type="tick").page["panels"] == paused and view.page["again"] is None


def test_posterior(tour):
    view = tour("posterior").do("noise", value=0)
    view.do("points", type="move", key=2, x=-1.122, y=-1).do("points", type="move", key=3, x=1.122, y=1)
    assert [view.number(id) for id in ("evidence", "mean", "sd")] == [-2.922, 0, 0.689]
    view.do("after", type="hover", x=0, y=2)
    assert [view.number(id) for id in ("mean", "sd")] == [0.731, 0.732]
    influence = layer(view, "plot", "covariance with x = 2")
    assert np.interp([1.122, 2], influence.x, influence.y) == pytest.approx([0, 0.731542**2], abs=1e-3)
    assert view.do("points", type="press", key=2).do("points", type="press", key=3).number("sd") == 1


def test_only_the_right_combination_extrapolates(tour):
    view = tour("combining").do("fit").finish()
    alone = view.number("evidence"), view.number("error")
    assert "tick another" in view.refused("rbf", value=False)
    view.do("periodic", value=True).do("linear", value=True).do("rbf", value=False).do("fit").finish()
    assert view.number("evidence") > alone[0] and view.number("error") < 0.05 < 1 < alone[1]
    assert view.do("truth", value="sin 6x × (x + 2)").do("fit").finish().number("error") > 1
    assert view.do("sign", value="*").do("fit").finish().number("error") < 0.05


@pytest.mark.parametrize("rule", ["thompson", "improvement", "bound"])
def test_each_rule_finds_the_peak(tour, rule):
    view = tour("optimising").do("rule", value=rule)
    for _ in range(12):
        view.do("step")
    assert view.number("best") > objective(np.linspace(0, 10, 1001)).max() - 0.05


def test_choices_lead_to_the_favourite(tour):
    view = tour("choosing")
    for _ in range(10):
        a, b = (abs(hue - 200) for hue in view.view.pair)
        view.do("tie" if abs(a - b) < 3 else "a" if a < b else "b")
    name, hue = view["favourite"]["value"].split(", ")
    assert abs(float(hue[:-1]) - 200) < 25 and name in ("blue", "turquoise")
    assert view.do(type="restart").number("count") == 0
