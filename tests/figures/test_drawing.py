import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure as Sheet

from ogive import Gaussian, OgiveError, figures
from ogive.figures import Axis, Figure, Line, Points


def test_text_stays_text():
    figure = Figure([Line([0, 1], [0, 1], label="_x")], title=r"$\broken$", x=Axis("$a$"))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        page = figures.render(figure, "svg").decode()
    assert all(f">{text}</text>" in page for text in ("_x", r"$\broken$", "$a$"))


def test_a_million_rows_are_thinned_and_keep_their_outlier():
    x = np.linspace(0, 9, 10**6)
    y = np.sin(x)
    y[123_457] = 9
    line, dots = figures.draw(Figure([Line(x, y), Points(x, y)]), Sheet().add_subplot()).lines
    for drawn in line.get_ydata(), dots.get_ydata():
        assert len(drawn) < 15_000 and drawn.max() == 9


@pytest.mark.parametrize(
    ("size", "ending", "start"), [(1, "png", b"\x89PNG"), (2, "pdf", b"%PDF"), (5, "svg", b"<?xml")]
)
def test_saves_each_format(tmp_path, size, ending, start):
    figures.save(Gaussian(np.zeros(size), sd=1).figure(), tmp_path / f"g.{ending}")
    assert (tmp_path / f"g.{ending}").read_bytes().startswith(start)


def test_an_unknown_format_leaves_the_file_alone(tmp_path):
    (tmp_path / "data.csv").write_text("kept")
    with pytest.raises(OgiveError, match="png"):
        figures.save(Figure([]), tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "kept"
