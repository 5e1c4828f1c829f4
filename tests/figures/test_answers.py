"""The picture of an answer shows the answer's own numbers, each in its place."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ogive as og
from ogive.errors import OgiveError
from ogive.figures import Band, Figure, Heatmap, Line, Points, draw

rng = np.random.default_rng(0)
SAMPLES = pd.DataFrame(rng.uniform(0, 10, (30, 3)), columns=["x", "y", "depth"])
ZINC = np.exp(SAMPLES.x / 3 + rng.normal(0, 0.1, 30))
CELLS = pd.DataFrame(
    [(x, y, x * y % 7) for x in range(10) for y in range(x + 1) if x != 4], columns=SAMPLES.columns
)


def layer(figure, kind):
    return next(one for one in figure.layers if isinstance(one, kind))


@pytest.fixture(scope="module")
def soil():
    return og.GP(og.Matern(sd=1, length=5), og.Noise(sd=0.1), transform="log").fit(SAMPLES, ZINC)


def test_a_map_fills_the_cells_that_were_asked_for(soil):
    cells = CELLS.sample(frac=1, random_state=0)
    answer = soil.predict(cells)
    chance = layer(answer.figures(above=5)[-1], Heatmap)
    np.testing.assert_allclose(chance.values[cells.y, cells.x], answer.prob_above(5))
    assert np.isfinite(chance.values).sum() == len(cells) and chance.limits == (0, 1)


def test_scattered_places_are_dots_and_a_row_without_one_is_left_out(soil):
    with pytest.warns(UserWarning, match="missing"):
        answer = soil.predict(SAMPLES.assign(x=SAMPLES.x.mask(SAMPLES.index == 3)))
    np.testing.assert_allclose(layer(answer.figures()[0], Points).values, np.delete(answer.mean, 3))


def test_a_wild_corner_does_not_take_the_colours():
    post = og.GP(og.Matern(sd=4, length=5), og.Noise(sd=0.1), transform="log").fit(SAMPLES[["x", "y"]], ZINC)
    first = post.predict(post.grid(20, {"x": (0, 16)})).figures()[0]
    assert first.title == "Median" and layer(first, Heatmap).limits[1] <= ZINC.max()


def test_rows_that_make_no_picture_are_refused(soil):
    with pytest.raises(OgiveError, match="vary in x, y, depth; hold"):
        soil.predict(soil.grid(3, dict.fromkeys(SAMPLES))).figures()


def test_rates_and_components_are_curves_in_order():
    t = rng.uniform(0, 20, 60)
    post = og.GP("matern(sd=9, length=30) + periodic(sd=1, length=1, period=4)").fit(
        t, t / 2 + np.sin(t * np.pi / 2)
    )
    rate = post.derivative(of="trend")
    (figure,) = rate.figures(level=0.8)
    np.testing.assert_allclose(layer(figure, Line).y, rate.mean[np.argsort(t)])
    np.testing.assert_allclose(layer(figure, Band).upper, rate.interval(0.8)[1][np.argsort(t)])
    for x in (None, [21, 22, 23]):
        assert [one.title for one in post.components(x).figures()] == ["Level and trend", "Season"]
    assert len(post.without("season").plot().lines[0].get_xdata()) == 60
    pyplot.close("all")


def test_classes_by_category():
    x = pd.DataFrame({"soil": ["clay", "sand"] * 20, "dose": rng.uniform(0, 1, 40)})
    post = og.GP(og.Matern(sd=2, length=1), og.Bernoulli()).fit(x, np.where(x.dose > 0.5, "up", "down"))
    answer = post.predict(grid := post.grid(5))
    (figure,) = answer.figures()
    assert [line.label for line in figure.layers] == ["clay", "sand"]
    np.testing.assert_allclose(figure.layers[1].y, answer.probabilities[grid.soil == "sand", 1])


def test_each_swatch_has_the_colour_of_its_band():
    x = np.array([0.0, 1.0])
    figure = Figure([Band(x, -2, 2, label="outer"), Band(x, -1, 1, label="inner")])
    ax = draw(figure)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    for text, height in zip(ax.get_legend().get_texts(), (1.5, 0.4), strict=True):
        box, (across, up) = text.get_window_extent(), ax.transData.transform((0.53, height))
        swatch = pixels[int(box.y0 + 0.55 * box.height), int(box.x0 - 20)]
        np.testing.assert_allclose(swatch.astype(int), pixels[int(up), int(across)], atol=2)
    pyplot.close("all")


def test_each_output_of_a_long_table_is_drawn_against_the_target():
    x, y = {"t": [0.0, 1.0, 2.0] * 2, "sensor": [1, 1, 1, 2, 2, 2]}, {"ppm": np.arange(6.0)}
    figures = og.GP("rbf(1, 1) * related(1, 0.5)", og.Noise(0.1)).fit(x, y).figures()
    assert [(one.title, one.y.label) for one in figures] == [("1", "ppm"), ("2", "ppm")]


@pytest.mark.filterwarnings("ignore:column 'x' is missing")
@pytest.mark.parametrize("x", [[], [np.nan]])
def test_an_answer_without_a_row_has_no_picture(x):
    with pytest.raises(og.OgiveError, match="nothing to draw"):
        og.GP("rbf(1, 1)", og.Noise(0.1)).fit([0.0, 1.0], [0.0, 1.0]).predict(x).figures()
