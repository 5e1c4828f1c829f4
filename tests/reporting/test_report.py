"""The page says what the model is, stands alone, and keeps users' text as text."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ogive as og

rng = np.random.default_rng(0)


class Page(HTMLParser):
    def __init__(self, post, folder, **options):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        og.report(post, folder / "report.html", **options)
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            assert not name.startswith("on")
            assert name not in ("src", "srcset", "href") or value.startswith("data:")
        if tag == "img":
            drawing = ElementTree.fromstring(base64.b64decode(dict(attributes)["src"].partition(",")[2]))
            self.pictures.append(" ".join(text.text or "" for text in drawing.iterfind(".//{*}text")))

    def handle_data(self, data):
        self.text += data


def test_a_series_is_described_and_taken_apart(tmp_path):
    days = pd.date_range("2015-01-01", periods=60, freq="MS")
    sales = pd.Series(np.exp(3 + np.arange(60) / 50 + 0.2 * np.sin(days.month / 2) + rng.normal(0, 0.02, 60)))
    sales[7] *= 3
    kernel = og.Matern(sd=1, length="9y") + og.Periodic(0.2, 1, "1y")
    post = og.GP(kernel, transform="log").fit(pd.DataFrame({"month": days}), sales.rename("sales"))
    page = Page(post, tmp_path, row_numbers=np.arange(60) + 2)
    for words in ("repeats every year", "on a log scale", "row 9 (", "Season: periodic", "at 2019-12-01"):
        assert words in page.text
    assert sum("Season" in picture or "Level and trend" in picture for picture in page.pictures) == 2


def test_names_and_labels_stay_text(tmp_path):
    name, label = "<script>alert(1)</script> {{ 7*7 }} $x^$", '"><b>温度\x01--></b>'
    x = pd.DataFrame({name: rng.normal(size=30), "group": [label, "b"] * 15})
    page = Page(og.GP(og.RBF(0.1, 1), 1.0).fit(x, pd.Series(rng.normal(size=30), name=label)), tmp_path)
    assert not page.tags & {"script", "b"}
    assert name in page.text and label in page.text and "Do not rely on this model" in page.text
    assert any(name in picture for picture in page.pictures)


def test_two_inputs_get_maps(tmp_path):
    x = rng.uniform(0, 5, (40, 2))
    post = og.GP(og.RBF(1, 4) + og.RBF(0.3, 0.7), "poisson").fit(x, rng.poisson(np.exp(x[:, 0] / 2)))
    pictures = Page(post, tmp_path).pictures
    assert "Median" in pictures[1] and "Uncertainty" in pictures[2] and "Short term" in pictures[4]


def test_classes_get_a_reliability_diagram(tmp_path):
    x = rng.uniform(0, 3, 45)
    page = Page(og.GP(og.RBF(3, 1), "multiclass").fit(x, np.array(["a", "b", "c"])[x.astype(int)]), tmp_path)
    assert "Accuracy" in page.text and "come true" in page.pictures[-1]


def test_one_row_still_gets_a_page(tmp_path):
    assert "Too few rows" in Page(og.GP().fit([1.0], [2.0]), tmp_path).text


def test_a_failure_leaves_the_old_page(tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(og.OgiveError, match="row_numbers"):
        Page(og.GP(og.RBF(1, 1), 0.1).fit(np.arange(9), np.arange(9) % 3), tmp_path, row_numbers=[1])
    assert (tmp_path / "report.html").read_text() == "old"


def test_a_forecast_comes_first(tmp_path):
    found = og.forecast(np.arange(30), rng.normal(size=30), 3, kernel=og.RBF(1, 1), noise=1.0, transform="none")
    text = Page(found, tmp_path).text
    assert text.index(found.backtest.describe(0.95)) < text.index("The fit")


def test_closed_days_are_not_taken_for_lost_rows(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=84)})
    sales = (100 + np.arange(84) + np.random.default_rng(0).normal(0, 5, 84)) * (days.day.dt.day_of_week != 6)
    text = Page(og.fit(days, sales), tmp_path).text
    assert "12 rows at closed times" in text and "misleads" not in text
