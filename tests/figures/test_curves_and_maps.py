"""Curves and maps of a function whose values are known by formula."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import lognorm

from ogive.data.inputs import Field
from ogive.figures import Axis, Heatmap, Points
from ogive.gaussian import Gaussian
from ogive.likelihoods.transforms import LOG, on_scale
from ogive.plots.curves import Sweep, curve
from ogive.plots.maps import Colouring, Plane, map_at, mean_map

FIELDS = Field("a", "number"), Field("b", "number"), Field("kind", "category", ("p", "q", "r"))
SEEN = np.array([[0.0, 1.0, 0.0], [2.0, 4.0, 2.0]])
THROUGH = np.array([0.5, 3.0, 2.0])


def plane_of_logs(rows):
    return Gaussian(rows @ [1.0, -0.5, 0.25], sd=0.5)


def skewed(rows):
    return on_scale(plane_of_logs(rows), LOG)


def test_a_curve_holds_the_other_inputs():
    band, line = curve(skewed, Sweep.over(FIELDS, SEEN, 0, 5), THROUGH, label="y", level=0.8, median=True).layers
    expected = lognorm(0.5, scale=np.exp(np.linspace(0, 2, 5) - 1))
    assert_allclose(line.y, expected.median())
    assert_allclose([band.lower, band.upper], expected.interval(0.8))


def test_a_category_gets_a_dot_for_each_level_that_was_seen():
    (dots,) = curve(skewed, Sweep.over(FIELDS, SEEN, 2, 5), THROUGH, label="y").layers
    assert_allclose(dots.x, [0, 2])
    assert_allclose(dots.y, lognorm(0.5, scale=np.exp([-1, -0.5])).mean())


def test_a_map_has_a_row_of_cells_for_each_height():
    plane = Plane(Sweep.over(FIELDS, SEEN, 1, 4), Sweep.over(FIELDS, SEEN, 0, 3))
    (cells,) = mean_map(plane_of_logs, plane, THROUGH, Colouring("y")).layers
    assert_allclose(cells.values, np.add.outer([0, 1, 2], -0.5 * np.arange(1, 5)) + 0.5)


def test_places_fill_cells_only_if_they_lie_on_a_lattice():
    def first_layer(places):
        return map_at(np.array(places), np.arange(3.0), (Axis(), Axis()), Colouring("y"), "", SEEN[:, :2]).layers[0]

    cells = first_layer([[0.0, 0.0], [1.0, 0.0], [3.0, 5.0]])
    assert isinstance(cells, Heatmap)
    assert_allclose(cells.values, [[0, 1, np.nan, np.nan], [np.nan, np.nan, np.nan, 2]])
    assert isinstance(first_layer([[0.0, 0.0], [1.0, 0.0], [2.5, 5.0]]), Points)
