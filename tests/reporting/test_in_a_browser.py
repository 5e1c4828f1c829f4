"""Reports as `ogive fit` writes them, read in Chromium. Each number in a sentence is that of a user's own call."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app

HOUSES = pd.read_csv(Path(__file__).parents[2] / "examples" / "houses.csv")
RISE = r"(\w+) \(about (\d+)% of the fitted variation\): price rises with it by (\d+) from (\d+) to (\d+)\."
# Each picture is drawn again as part of the page, where its text can be measured.
FAULTS = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  for (const image of document.images) {
    const bytes = Uint8Array.from(atob(image.currentSrc.split(",")[1]), (one) => one.charCodeAt(0));
    const source = new TextDecoder().decode(bytes);
    const drawing = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    drawing.style = `width: ${image.width}px; height: ${image.height}px`;
    const frame = document.body.appendChild(drawing).getBoundingClientRect();
    if (drawing.querySelector("#patch_2").getBoundingClientRect().height < 120) faults.push(`${image.alt} is low`);
    const texts = [...drawing.querySelectorAll("text")];
    const boxes = texts.map((text) => [text.textContent, text.getBoundingClientRect()]);
    boxes.forEach(([words, a], i) => {
      if (["left", "top"].some((side) => a[side] < frame[side] - 1)) faults.push(`${words} is cut`);
      if (["right", "bottom"].some((side) => a[side] > frame[side] + 1)) faults.push(`${words} is cut`);
      for (const [other, b] of boxes.slice(i + 1)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const up = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 3 && up > 3) faults.push(`${words} on ${other}`);
      }
    });
    drawing.remove();
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture
def report(page, tmp_path):
    """Opens the report on a table, and returns the model that the same command saved."""

    def write(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        outputs = ["--report", tmp_path / "page.html", "--model", tmp_path / "model.ogive"]
        result = CliRunner().invoke(app, list(map(str, ["fit", tmp_path / "table.csv", *options, *outputs])))
        assert result.exit_code == 0, result.output
        page.goto((tmp_path / "page.html").as_uri())
        return og.load(tmp_path / "model.ogive")

    return write


def assert_says(element, *expected):
    """The text holds just these numbers in this order, each to the digits that it shows. "95%" is a name."""
    text = " ".join(element.all_inner_texts()).replace("95% interval", "").replace("−", "-").replace("95%:", "")
    text = re.sub(r"\d{4}-\d\d-\d\d", "a date", text)
    written = re.findall(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?%?", text)
    assert len(written) == len(expected), text
    for words, value in zip(written, expected, strict=True):
        digits = words.rstrip("%,").replace(",", "")
        place = -len(digits.partition(".")[2]) or min(len(digits) - len(digits.rstrip("0")), len(digits) - 2)
        assert float(digits) == pytest.approx(100 * value if "%" in words else value, abs=0.501 * 10.0**place)


def scores_of(scores, baseline):
    return scores["rmse"], baseline, 1 - scores["rmse"] / baseline, scores["coverage"]


def faults(page):
    found = []
    for width in 390, 1100:
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        found += page.evaluate(FAULTS)
    return found


def field():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(178e3, 181e3, 60), "y": rng.uniform(330e3, 334e3, 60)}).round()
    shared = np.sin(table.x / 700) + np.cos(table.y / 900) + 0.3 * rng.standard_normal(60)
    return table.assign(zinc=np.exp(6 + shared), lead=np.exp(5 + shared + 0.03 * rng.standard_normal(60)))


def test_a_maps_skill_agrees_with_its_error(report, page):
    table = field()
    post = report(table, "--y", "zinc", "--x", "x,y", "--kernel", "matern", "--transform", "log")
    error = np.sqrt(np.mean((post.loo().mean - table.zinc) ** 2))
    baseline, checks = table.zinc.std(ddof=0) * 60 / 59, post.checks()
    own = scores_of({"rmse": error, "coverage": checks.coverage}, baseline)
    assert_says(page.locator(".tiles"), 60, *own)
    assert_says(page.locator(".trials"), *own, *scores_of(checks.held_out.scores, checks.held_out.baseline_error))
    variogram = post.variogram()
    assert_says(page.locator("#variogram > p").first, variogram.nugget, variogram.sill, variogram.range)
    assert page.locator("h2").all_inner_texts()[:3] == ["What was found", "How good it is", "What to distrust"]
    assert faults(page) == []


def test_related_outputs_are_scored_where_none_was_measured(report, page):
    table = field()
    model = report(table, "--y", "zinc,lead")
    checks = model.checks().outputs["zinc"]
    unsampled = scores_of(checks.held_out.scores, checks.held_out.baseline_error)
    assert_says(page.locator(".output .tiles").first, 60, *unsampled)
    assert_says(page.locator(".trials").first, *unsampled, *scores_of(checks.scores, checks.baseline_error))
    assert_says(page.locator("#found"), model.correlations().loc["zinc", "lead"])
    alone = og.fit(table[["x", "y"]], table.zinc).checks().scores["rmse"]
    assert checks.scores["rmse"] < alone / 3 and unsampled[0] == pytest.approx(alone, rel=0.25)


def test_classes_that_separate_get_the_probabilities_of_predict(report, page):
    rng = np.random.default_rng(0)
    size, is_male = rng.uniform(10, 40, 80), np.arange(80) % 2
    table = pd.DataFrame({"length": size, "width": size * (1.1 - 0.1 * is_male), "age": rng.uniform(1, 5, 80)})
    post = report(table.assign(sex=np.where(is_male, "M", "F")), "--y", "sex")
    chances, checks = post.predict(table).probabilities[:, 1], post.checks()
    assert_says(page.locator("#predictions"), chances.mean(), chances.min(), chances.max())
    loss, accuracy = checks.scores["log_loss"], checks.scores["accuracy"]
    assert_says(page.locator(".trials"), loss, checks.baseline_error, checks.skill, accuracy)
    assert chances.mean() == pytest.approx(0.5, abs=0.03) and "factor" not in page.inner_text("main")


def test_what_was_left_out_of_the_file_is_said(report, page):
    table = HOUSES.assign(price=HOUSES.price.where(HOUSES.index % 2 == 0), id=HOUSES.index)
    post = report(table, "--y", "price")
    assert all(words in page.inner_text("header") for words in ("table.csv", "60 without 'price'", "id (an ID)"))
    assert page.inner_text(".verdict strong") == "Take care"
    assert_says(page.locator(".verdict p").last, 60, 120)
    rows = table.dropna()
    means = post.predict(rows).mean
    assert_says(page.locator("#predictions"), means.mean(), means.min(), means.max())
    shares, sentences = post.importance().total, page.locator("#influence li").all_inner_texts()
    name, share, size, low, high = re.fullmatch(RISE, sentences[0].replace(",", "")).groups()
    curve = post.effect(name, ranges={name: (float(low), float(high))}).mean
    assert name == next(iter(shares)) and float(share) == pytest.approx(100 * shares[name], abs=2.5)
    assert float(size) == pytest.approx(curve[-1] - curve[0], rel=0.05)
    held = page.locator("#fit .note")
    assert_says(held, *rows[["area", "rooms", "built"]].median(), 0.95, 0.95)
    assert f"district = {rows.district.mode()[0]}" in held.inner_text()
    assert faults(page) == []


def test_parts_and_parameters_are_named_by_their_terms(report, page, co2):
    rows = co2.iloc[:96]
    kernel = "matern(length=20y) + matern(nu=1.5, length=1y) + periodic(length=1, period=1y)"
    post = report(rows, "--y", "co2", "--kernel", kernel, "--transform", "none")
    parts, ends = post.components(), post.components(rows.iloc[[0, -1]])["level+trend"].median
    said = dict(zip(page.locator("#found dt").all_inner_texts(), page.locator("#found dd").all(), strict=True))
    assert_says(said["Level"], parts["level"].median[0], *(end[0] for end in parts["level"].interval()))
    assert_says(said["Season"], parts["season"].median.min(), parts["season"].median.max())
    assert_says(said["Noise"], post.gp.noise.sd)
    assert_says(said["Trend"], 20, 1, *ends)
    assert "#" not in page.inner_text("main") and "Season: periodic" in page.inner_text("#parameters")
    words = page.locator("#glossary dt").all_inner_texts()
    assert len(set(words)) == len(words) and {"RMSE", "Length", "Log evidence"} <= set(words)
    assert "Log loss" not in words


@pytest.mark.parametrize("inputs", ["1,4", "1,2,4"])
def test_long_names_are_readable_and_curves_by_group_have_a_legend(report, page, inputs):
    def long(name):
        return f"{name} of the property, as it is written in the land registry"[:50]

    table = HOUSES.assign(district=HOUSES.district.map(long)).rename(columns=long)
    report(table, "--y", "5", "--x", inputs, "--kernel", "matern", "--transform", "log")
    assert faults(page) == []
    drawing = page.evaluate("atob(document.querySelector('#fit img').src.split(',')[1])")
    is_grouped = inputs == "1,4"
    assert ("legend_1" in drawing and "harbour of" in drawing) == is_grouped
    assert ("Each panel" in page.inner_text("#fit .note")) != is_grouped
