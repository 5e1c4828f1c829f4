import warnings

import matplotlib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from ogive.figures import Axis, Figure, Points, Text, fonts, render


def write_font(path, characters):
    """Draws each of them as a triangle."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def test_text_is_set_in_an_installed_font_that_has_it(tmp_path, monkeypatch):
    write_font(path := str(tmp_path / "triangles.ttf"), "気温")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [path])  # installed after matplotlib made its list
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    layers = [Points([0, 1], [0, 1], values=[1, 2], label="気温", value_label="気温"), Text(0, 0, "気温")]
    figure = Figure(layers, title="気温 °C", x=Axis("気温", kind="category", ticks=["a", "気温"]), y=Axis("気温"))
    before = list(matplotlib.rcParams["font.family"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        for format in ("png", "svg", "pdf"):
            render(figure, format)
    assert len(fonts.families_for("気温")) == len(before) + 1
    assert fonts.families_for("é °C") == matplotlib.rcParams["font.family"] == before
    fonts._families_with.cache_clear()
