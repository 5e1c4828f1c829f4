"""The page in Chromium. Every test also fails on a console error, or on a request to anywhere but the server."""

import io
import json
import re
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ogive as og
from ogive import progress
from ogive.explorer.tour import TOUR
from ogive.explorer.workbench import bench, opening, work

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

EXAMPLES = Path(__file__).parents[2] / "examples"
KEEP_SOCKET = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) { window.lastSocket = this; send.call(this, text); };
"""
STYLE = "(node, property) => getComputedStyle(node)[property]"
MIDDLE_ROW = """(canvas) => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return [...copy.getImageData(1, canvas.height / 2, canvas.width - 2, 1).data];
}"""
RENDER_WIDGET = """async (source) => {
  const widget = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  let receive;
  const send = async (event) => receive(JSON.parse(await kernel(event)));
  const model = { send, on: (_, listener) => (receive = listener) };
  widget.default.render({ model, el: document.body });
}"""
# Ticks and axis names that overlap or leave their panel, and anything that is wider than the page.
FAULTS = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  for (const figure of document.querySelectorAll("figure")) {
    const frame = figure.getBoundingClientRect();
    const texts = [...figure.querySelectorAll(".back text")];
    const boxes = texts.map((text) => [text.textContent, text.getBoundingClientRect()]);
    boxes.forEach(([words, a], i) => {
      if (a.left < frame.left - 2 || a.right > frame.right + 2) faults.push(`${words} is clipped`);
      for (const [other, b] of boxes.slice(i + 1)) {
        const overlap = a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
        if (overlap) faults.push(`${words} on ${other}`);
      }
    });
  }
  return faults;
}"""


def numbers_in(text):
    return [float(one) for one in re.findall(r"-?\d+\.?\d*", text.replace("−", "-").replace(",", ""))]


class Tab:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, id):
        return self.page.locator(f'[data-id="{id}"]')

    def idle(self):
        self.page.wait_for_function('() => document.querySelector(".ogive")?.ariaBusy === "false"')
        return self

    def number(self, id):
        return numbers_in(self.idle()[id].locator(".value").inner_text())[0]

    def settled(self):
        """Once any job has ended."""
        expect(self.idle().page.get_by_role("button", name="Cancel")).to_be_hidden()
        return self.idle()

    def text(self, id):
        return self.idle()[id].locator("textarea, input:not([type])").input_value()

    def choose(self, id, label):
        self[id].locator("select").select_option(label=label)

    def press(self, id, value):
        self[id].locator(f"[value='{value}']").click()

    def upload(self, name, contents):
        self["file"].locator("input").set_input_files({"name": name, "mimeType": "text/csv", "buffer": contents})
        expect(self["title"]).to_have_text(name)

    def download(self, id):
        with self.page.expect_download() as download:
            self[id].click()
        return download.value.path()

    def reading(self, panel, across, up):
        """The numbers on each line of what pointing there says."""
        self.page.mouse.move(*self.pixel(panel, across, up))
        return [numbers_in(line) for line in self.idle()[panel].locator(".reading p").all_inner_texts()]

    def swipe(self, x, y, *rises):
        touches = self.page.context.new_cdp_session(self.page)
        for kind, rise in zip(["touchStart"] + ["touchMove"] * len(rises), [0, *rises], strict=True):
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
        touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def pixel(self, panel, across, up):
        """A place in a panel's frame, given by fractions."""
        left, top, width, height = self.idle()[panel].evaluate("""(figure) => {
          figure.scrollIntoView({ block: "center" });
          const box = figure.querySelector(".front").getBoundingClientRect();
          const marks = figure.querySelector(".marks");
          const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => marks[name].baseVal.value);
          return [box.left + x, box.top + y, width, height];
        }""")
        return left + across * width, top + (1 - up) * height

    def type(self, id, text):
        box = self[id].locator("textarea, input:not([type])")
        box.fill(text)
        box.press("Enter")
        return self.idle()

    def slide(self, id, value):
        self[id].locator("[type=range]").fill(value)

    def drag(self, handles, key, panel, across, up):
        end = self.pixel(panel, across, up)
        box = self[handles].locator("g circle").nth(key).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def curve(self):
        return self["plot"].locator("path.line[stroke-width='2']").get_attribute("d")

    def faults(self):
        return self.idle().page.evaluate(FAULTS)


@pytest.fixture(scope="module")
def contexts(browser):
    """For a desktop and for a phone. Tabs share them, which saves a start of the browser's helpers each."""
    return {
        1280: browser.new_context(viewport={"width": 1280, "height": 800}),
        400: browser.new_context(viewport={"width": 400, "height": 800}, has_touch=True),
    }


@pytest.fixture
def open_tab(contexts, serve):
    @contextmanager
    def opened(start, width, view):
        address = start if isinstance(start, str) else serve(start).url
        with contexts[width].new_page() as page:
            errors, addresses = [], []
            page.set_default_timeout(PATIENCE_MS)
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", errors.append)
            for event in "request", "websocket":
                page.on(event, lambda request: addresses.append(urlsplit(request.url).netloc))
            page.add_init_script(KEEP_SOCKET)
            page.goto(address + view)
            yield Tab(page).idle()
        assert errors == []
        assert set(addresses) - {""} == {urlsplit(address).netloc}

    with ExitStack() as stack:
        yield lambda start=None, width=1280, view="": stack.enter_context(opened(start, width, view))


@pytest.fixture(scope="module")
def houses():
    table = pd.read_csv(EXAMPLES / "houses.csv")
    return og.fit(table.drop(columns="price"), table["price"])


def sine():
    x = np.linspace(0, 10, 25)
    y = np.sin(x) + 0.1 * np.random.default_rng(0).standard_normal(len(x))
    return opening.on_posterior(og.GP("rbf(sd=~1, length=~1.5)", "noise(sd=~0.1)").fit(x, y))


def test_a_house_is_priced_in_boxes_under_the_pointer_and_by_the_script(open_tab, houses):
    tab = open_tab(opening.on_posterior(houses))
    house = {"area": 187, "rooms": 7, "built": 2008, "district": "north"}
    for column, value in enumerate([187, 7, 2008]):
        tab.type(f"at{column}", str(value))
    tab.choose("at3", "north")
    expected = houses.predict(pd.DataFrame([house]))
    assert tab.number("answer0") == round(expected.mean[0], -3) == pytest.approx(559_000, rel=0.06)
    assert numbers_in(tab["answer1"].inner_text())[1:] == np.round(expected.interval(0.95), -3).ravel().tolist()

    titles, shares = tab.page.locator("figcaption").all_inner_texts(), houses.importance().total
    assert [title.partition(":")[0] for title in titles[:2]] == list(shares)[:2]
    assert numbers_in(titles[0]) == pytest.approx([100 * max(shares.values())], abs=6)

    (area,), (price,), *_ = tab.reading("slice0", 0.3, 0.9)
    assert price == round(houses.predict(pd.DataFrame([house | {"area": area}])).mean[0], -3)
    tab.page.mouse.click(*tab.pixel("slice0", 0.3, 0.9))
    assert (tab.number("answer0"), tab.number("rows")) == (price, 120)

    tab.type("at0", "330").choose("at3", "centre")
    assert tab.number("answer0") > houses.data.y.max() and tab.page.locator(".beyond:visible").count() == 0
    expect(tab["outside"]).to_contain_text("Beyond the data in area")

    tab.press("goal", "highest")
    suggestion = tab.idle()["suggestion"].inner_text()
    *setting, gain = numbers_in(suggestion)
    assert all(value.is_integer() for value in setting) and "e+" not in suggestion
    tab["go"].click()
    row = pd.DataFrame([dict(zip(house, [*setting, re.search(r"district = (\w+)", suggestion)[1]], strict=True))])
    draws = houses.predict(row, noise=False).sample(40_000, rng=0)
    best = houses.predict(houses.inputs.restore(houses.data.x), noise=False).mean.max()
    assert gain == pytest.approx(np.maximum(draws - best, 0).mean(), rel=0.08)

    names = {}
    exec(tab.download("save-python").read_text().replace("print(", "("), names)
    np.testing.assert_allclose(names["post"].predict(row).sd, houses.predict(row).sd, rtol=1e-6)


def test_a_map_is_true_to_its_key_and_to_scale(open_tab):
    rng = np.random.default_rng(0)
    places = pd.DataFrame({"x": rng.uniform(0, 2000, 60).round(), "y": rng.uniform(0, 4000, 60).round()})
    zinc = pd.Series(np.exp(5 + places.x / 700 + 0.1 * rng.standard_normal(60)), name="zinc")
    post = og.GP("matern(sd=2, length=4000)", 0.1, transform="log").fit(places, zinc)
    tab = open_tab(opening.on_posterior(post))
    (x, y), (value,), (_, lower, upper), *_ = tab.reading("map0", 0.995, 0.5)
    expected = post.predict(pd.DataFrame({"x": [x], "y": [y]}))
    assert [value, lower, upper] == pytest.approx(np.ravel([expected.mean, *expected.interval(0.95)]), rel=0.01)
    top = tab["map0"].locator(".colors .end").last.inner_text()
    assert top.startswith("≥") and numbers_in(top)[0] == pytest.approx(zinc.max(), abs=5) and value > zinc.max()
    assert tab["map1"].locator(".colors .name").inner_text() == "zinc"
    (left, foot), (right, head) = tab.pixel("map0", 0, 0), tab.pixel("map0", 1, 1)
    assert (right - left) / (foot - head) == pytest.approx(np.ptp(places.x) / np.ptp(places.y), rel=0.01)
    fills = tab["map0"].locator(".marks circle").evaluate_all("dots => dots.map((dot) => dot.getAttribute('fill'))")
    assert np.corrcoef([numbers_in(fill.replace(",", " "))[0] for fill in fills], zinc)[0, 1] < -0.9
    tab.page.mouse.click(*tab.pixel("map0", 0.5, 0.5))
    assert tab.idle()["rows"].locator(".value").inner_text() == "60"


def test_typed_work_stays(open_tab):
    tab = open_tab(sine())
    box, before = tab["kernel"].locator("textarea"), tab.number("evidence")
    box.fill("rbf + periodik")
    tab["fit"].click()
    tab.settled().page.reload()
    assert (tab.text("kernel"), tab.number("evidence")) == ("rbf + periodik", before)
    expect(tab.page.locator("[data-group=model] .mistakes")).to_contain_text("did you mean 'periodic'")
    tab.page.get_by_role("button", name="Discard").click()
    assert tab.text("kernel").startswith("rbf(")

    # The answer to the text arrives in the middle of a press on a button that it would move.
    box.fill(
        "matern(sd=~0.01, length=~0.01) + rbf(sd=0.001, length=1) + periodic(sd=0.01, length=1, period=0.5668234)"
    )
    tab["parameter1"].locator(".lock").hover()
    tab.page.mouse.down()
    tab.idle().page.mouse.up()
    assert "length=0.01)" in tab.text("kernel")
    tab["fit"].click()
    fitted = og.load(tab.settled().download("save-model")).gp.kernel
    tab.type("kernel", tab.text("kernel") + " + linear")
    assert "period=0.5668234" in tab.text("kernel")
    assert og.load(tab.download("save-model")).gp.kernel.terms[:3] == fitted.terms


@pytest.fixture
def slow_fit(monkeypatch):
    """Fit goes on until `go` is set, and sets `ended` however it ends."""
    go, ended, fit = threading.Event(), threading.Event(), bench.fit_with_blanks

    def waiting(*arguments):
        try:
            while not go.wait(0.005):
                progress.report("learning", 0)
            return fit(*arguments)
        finally:
            ended.set()

    monkeypatch.setattr(bench, "fit_with_blanks", waiting)
    yield go, ended
    go.set()


def test_cancel_does_not_wait_for_a_slow_slider(open_tab, slow_fit, monkeypatch):
    tab, (_, ended), answer, condition = open_tab(sine()), slow_fit, threading.Event(), work.condition
    tab["fit"].click()
    monkeypatch.setattr(work, "condition", lambda *arguments: answer.wait(60) and condition(*arguments))
    tab.idle().slide("parameter1", tab["parameter1"].locator("[type=range]").get_attribute("max"))
    tab.page.get_by_role("button", name="Cancel").click()
    assert ended.wait(60) and tab.page.get_attribute(".ogive", "aria-busy") == "true"
    answer.set()
    assert float(tab.settled().text("parameter1")) > 10


def test_a_fit_outlives_a_reload_and_overwrites_no_edit(open_tab, slow_fit):
    tab, (go, _) = open_tab(sine()), slow_fit
    tab["fit"].click()
    tab.idle().page.reload()
    expect(tab.page.locator(".status").first).to_contain_text("Fitting")
    tab.type("parameter1", "0.8")["parameter1"].locator(".lock").click()
    tab.idle()
    go.set()
    assert "length=0.8)" in tab.settled().text("kernel")
    tab["take"].click()
    assert "length=~" in tab.text("kernel")


def test_columns_are_chosen_on_the_page_and_edits_survive_that(open_tab):
    x = np.linspace(0, 10, 20).round(2)
    table = pd.DataFrame({"dose": x, "batch": ["a", "b"] * 10, "effect": np.sin(x).round(2)})
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        table.assign(notes=[f"seen on day {k}" for k in range(20)]).to_excel(writer, sheet_name="May", index=False)
        table.assign(unit=1).to_excel(writer, sheet_name="June", index=False)
    tab = open_tab()
    tab.upload("trial.xlsx", book.getvalue())
    expect(tab["question"]).to_contain_text("several sheets")
    tab.choose("sheet", "June")
    expect(tab["question"]).to_contain_text("“unit” is constant")
    tab.choose("sheet", "May")
    expect(tab["question"]).to_contain_text("“notes” is free text")
    tab["input1"].click()
    tab["search"].click()
    tab.settled().press("mode", "edit")
    assert "--" not in tab.page.inner_text(".ogive")
    tab.idle()["points"].locator("circle").nth(3).click(force=True)
    tab.drag("points", 5, "plot", 0.3, 0.1)
    moved = float(tab.text("point-y"))
    tab["input1"].click()
    tab.choose("role1", "group")
    assert tab.idle()["slice0"].count() == 0
    tab["search"].click()
    assert tab.settled()["rows"].locator(".value").inner_text() == "19 of 20"
    post = og.load(tab.download("save-model"))
    assert post.roles["batch"] == "group" and x[3] not in post.data.x and post.data.y[4] == pytest.approx(moved)


def test_monthly_predictions_come_on_calendar_dates(open_tab, co2):
    rows = co2.iloc[:90]
    tab = open_tab(opening.on_posterior(og.GP("matern(sd=2, length=90d)", 0.2).fit(rows[["date"]], rows["co2"])))
    dates = pd.read_csv(tab.download("save-csv"), dtype=str)["date"].tolist()
    assert dates == pd.date_range(dates[0], dates[-1], freq="MS").strftime("%Y-%m-%d").tolist()
    assert dates[0] < "1958-03" and len(dates) > 90


def test_a_closed_tabs_work_comes_back(open_tab, server):
    first = open_tab(server.url)
    first.page.mouse.click(*first.pixel("plot", 0.5, 0.7))
    first.idle().page.evaluate("() => new Promise((done) => ((lastSocket.onclose = done), lastSocket.close()))")
    first.page.close()
    assert open_tab(server.url).number("rows") == 1


@pytest.mark.parametrize("width", [1280, 400])
def test_the_plot_stays_in_view_of_the_last_slider_in_either_theme(open_tab, width):
    tab = open_tab(sine(), width).type("kernel", "rbf + periodic + matern + linear + rational_quadratic")
    tab.page.locator("[type=range]").last.hover(position={"x": 20, "y": 10})
    tab.page.mouse.down()
    expect(tab.idle()["plot"]).to_be_in_viewport(ratio=0.9)
    tab.page.mouse.up()

    def lightness(selector, property):
        return sum(numbers_in(tab.page.locator(selector).first.evaluate(STYLE, property).replace(",", " ")))

    assert lightness(".ogive", "backgroundColor") > 700 and lightness(".marks circle", "fill") < 200
    tab.page.emulate_media(color_scheme="dark")
    assert lightness(".ogive", "backgroundColor") < 200 and lightness(".marks circle", "fill") > 600


def test_a_swipe_over_the_points_scrolls(open_tab):
    tab = open_tab(sine(), 400)
    tab.pixel("plot", 0, 0)
    before, top = tab.number("evidence"), tab.page.evaluate("scrollY")
    dot = tab["plot"].locator(".marks circle").nth(10).bounding_box()
    tab.swipe(dot["x"] + 3, dot["y"] + 3, 20, 60, 120)
    tab.page.wait_for_function(f"() => scrollY > {top + 40}")
    assert tab.number("evidence") == before


def test_the_curve_moves_before_the_button_is_released(open_tab):
    tab = open_tab()
    mouse = tab.page.mouse
    for place in (0.3, 0.6), (0.6, 0.4):
        mouse.click(*tab.pixel("plot", *place))
    before = tab.idle().curve()
    mouse.down()
    mouse.move(*tab.pixel("plot", 0.7, 0.8), steps=5)
    assert tab.idle().curve() != before
    mouse.up()
    post = og.load(tab.download("save-model"))
    np.testing.assert_allclose(post.data.x[:, 0], [-2, 2], atol=0.02)
    assert tab.number("evidence") == round(post.log_evidence, 2)
    tab.page.keyboard.press("Control+z")
    assert tab.idle().curve() == before

    ticks = tab["plot"].locator(".back").text_content()
    mouse.move(*tab.pixel("plot", 0.5, 0.1))
    mouse.down()
    mouse.move(*tab.pixel("plot", 0.2, 0.1), steps=2)
    mouse.up()
    assert tab.number("rows") == 2 and tab["plot"].locator(".back").text_content() != ticks


def test_mistakes_and_a_dropped_line_lose_nothing(open_tab):
    tab = open_tab()
    tab.page.mouse.click(*tab.pixel("plot", 0.5, 0.7))
    tab.type("kernel", "rbf + periodik")
    expect(tab.page.locator("[data-group=model] .mistakes")).to_contain_text("did you mean 'periodic'")
    assert tab["kernel"].locator("textarea").input_value() == "rbf + periodik"
    tab.type("parameter1", "-1")
    expect(tab.page.locator("[data-group=term0] .mistakes")).to_contain_text("length must be positive")

    tab.page.evaluate("() => lastSocket.close()")
    expect(tab.page.locator("header .message")).to_contain_text("connection to Python is lost")
    tab.page.mouse.click(*tab.pixel("plot", 0.2, 0.3))
    assert tab.number("rows") == 2
    expect(tab.page.locator("header .message")).to_be_hidden()
    tab.page.reload()
    assert tab.number("rows") == 2

    name = "<img src=x onerror=alert(1)>"
    table = f"{name},<b>y</b>\n1,2\n2,3.1\n3,3.5\n4,5\n".encode()
    tab.upload("<i>.csv", table)
    expect(tab["plot"].locator(".back")).to_contain_text(name)
    assert tab["title"].inner_text() == "<i>.csv" and tab.page.locator("img, b").count() == 0


def test_keyboard_and_touch(open_tab):
    tab = open_tab(width=400)
    keys = tab.page.keyboard
    tab["plot"].locator(".front").focus()
    for key in "ArrowUp", "Enter":
        keys.press(key)
    before = tab.number("evidence")
    for key in "Tab", "Shift+ArrowUp":
        keys.press(key)
    assert tab.number("evidence") < before
    keys.press("Space")
    assert tab.idle()["rows"].locator(".value").inner_text() == "0 of 1"
    keys.press("Delete")
    assert tab.number("rows") == 0

    x, y = tab.pixel("plot", 0.5, 0.3)
    tab.page.touchscreen.tap(x, y)
    tab.idle().swipe(x + 12, y, 30, 90)
    assert float(tab.idle()["point-y"].locator("input").input_value()) > 0
    assert tab.faults() == []


def test_each_view_of_the_tour_fits_a_phone(open_tab):
    tab = open_tab(width=400, view="#gaussian")
    for name in TOUR:
        tab.page.locator(".steps select").select_option(name)
        expect(tab.page.locator(".ogive")).to_have_attribute("data-view", name)
        assert tab.faults() == []


def test_each_view_of_the_tour_answers_its_controls(open_tab):
    tab = open_tab()
    tab.page.get_by_role("button", name="Tour").click()

    def onward(name):
        assert tab.faults() == [] and not tab.page.locator(".message:visible").count()
        tab.page.locator(".outro > button").click()
        assert tab.idle().page.get_attribute(".ogive", "data-view") == name

    tab.slide("sd", "2")
    assert tab.number("mass") == round(100 * og.Gaussian(0, sd=2).prob_between(-1, 1), 2)
    onward("shape")
    tab.drag("axes", 0, "joint", 0.8, 0.5)
    assert tab.number("determinant") == pytest.approx(2.25 * 0.3, abs=0.02)
    onward("sampling")
    tab.slide("rho", "-0.9")
    assert tab.number("sample") == pytest.approx(-0.9, abs=0.05)
    onward("conditioning")
    tab.drag("slice", 0, "joint", 0.3, 0.02)
    assert tab.number("given-mean") == pytest.approx(0.7 * -2, abs=0.03)
    onward("product")
    tab.drag("sum-peaks", 0, "sum", 0.5, 0.3)
    assert tab.number("sum-mean") == pytest.approx(1.5, abs=0.07)
    onward("vector")
    tab["count"].locator("[value='10']").click()
    tab.drag("point", 0, "plane", 0.75, 0.25)
    assert [tab.number("value0"), tab.number("value1")] == pytest.approx([1.6, -1.6], abs=0.04)
    onward("kernels")
    picture = tab["periodic"].locator("canvas").evaluate("(canvas) => canvas.toDataURL()")
    tab.type("periodic.period", "5")
    assert tab["periodic"].locator("canvas").evaluate("(canvas) => canvas.toDataURL()") != picture
    onward("prior")
    newest = tab["draws"].locator("path.line").last
    expect(newest).not_to_have_attribute("d", newest.get_attribute("d"))
    tab["play"].click()
    tab.slide("rbf.sd", "1.2")
    assert tab.number("spread") == 1.2 and tab["play"].inner_text() == "Play"
    onward("posterior")
    tab.page.mouse.move(*tab.pixel("after", 0.5, 1 - 28.5 / 41))
    post = og.GP(og.RBF(1, 1), og.Noise(0.05), mean=0.0).fit([-1.1, 1.1], [-1, 1])
    expect(tab["sd"]).to_contain_text("sd at x = 2")
    assert tab.number("sd") == round(post([2]).sd[0], 3)
    onward("combining")
    tab["linear"].click()
    tab["fit"].click()
    expect(tab["fit0"]).to_contain_text("RBF + Linear")
    assert tab.number("fit0") == tab.number("evidence")
    onward("optimising")
    tab["rule"].locator("select").select_option("bound")
    tab["step"].click()
    assert tab.number("count") == 4
    onward("choosing")
    name, color = tab["b"].inner_text().removeprefix("B: "), tab["b"].evaluate(STYLE, "backgroundImage")
    tab["b"].click()
    favourite = tab.idle()["favourite"].locator(".value")
    assert favourite.inner_text() == name and name.split(",")[0].isalpha()
    assert favourite.evaluate("(node) => getComputedStyle(node, '::before').backgroundColor") in color
    onward("workbench")


def test_the_tours_lessons_show(open_tab):
    tab = open_tab(view="#kernels")

    def go(view):
        tab.page.evaluate(f"location.hash = '{view}'")
        expect(tab.page.locator(".ogive")).to_have_attribute("data-view", view)

    def stripes(panel):
        """Along the matrix's middle row. Aliasing would make their number or their depth wrong."""
        blues = np.array(tab.idle()[panel].locator("canvas").evaluate(MIDDLE_ROW))[2::4]
        dark = blues < blues.min() + 0.3 * np.ptp(blues)
        return int(dark[0] + np.sum(dark[1:] > dark[:-1]))

    assert stripes("periodic") == 3
    tab.type("periodic.period", "1").type("periodic.length", "0.5")
    assert stripes("periodic") in (9, 10, 11)
    tab.type("linear.center", "4").type("linear.sd", "0.5")
    assert tab.page.locator(".beyond:visible").count() == 0
    tab["restart"].click()
    assert tab.text("periodic.period") == "3"

    go("conditioning")
    tab.type("sd1", "0.4").type("seen", "4")
    expect(tab["joint"].locator(".beyond.top")).to_contain_text("conditional mean")
    tab.page.go_back()
    expect(tab.page.locator("h1")).to_have_text("Kernels")

    go("vector")
    tab.press("count", "10")
    for stem in 0, 8:
        tab.drag("stems", stem, "stem-view", (stem + 0.5) / 10, 0.9)
        dot = tab.idle()["stems"].locator("circle").nth(stem).bounding_box()
        assert dot["y"] + dot["height"] / 2 == pytest.approx(tab.pixel("stem-view", 0, 0.9)[1], abs=2)
    tab["probes"].focus()
    tab.page.keyboard.press("ArrowLeft")
    expect(tab["value0"]).to_contain_text("f(0.25)")

    go("combining")
    for part in "periodic", "rbf":
        tab[part].click()
    tab["fit"].click()
    assert tab.settled().number("evidence") > -2
    tab["linear"].click()
    errors = []
    for sign in "+", "*":
        tab.press("sign", sign)
        tab["fit"].click()
        errors.append(tab.settled().number("error"))
    assert errors[0] < 0.05 < 1 < errors[1]

    go("optimising")
    expect(tab["peak"]).to_contain_text("hidden")
    places = []
    for _ in range(6):
        places.append(tab.number("next"))
        tab["step"].click()
    assert np.sum(np.abs(np.diff(places)) > 2) >= 4 and np.abs(np.array(places[:5]) - 8.65).min() > 1


def test_the_notebooks_widget_draws_and_edits_the_model(contexts):
    """Its script runs against a stand-in for anywidget's model, which hands each message to the real widget."""
    x = np.linspace(0, 5, 12)
    widget, replies = og.explore(og.GP("rbf(1, 1)", 0.1).fit(x, np.sin(x))), []
    widget.send = replies.append

    def answer(event):
        widget._handle_custom_msg(event, [])
        return json.dumps(replies.pop())

    with contexts[1280].new_page() as page:
        page.expose_function("kernel", answer)
        page.add_style_tag(content=widget._css)
        page.evaluate(RENDER_WIDGET, widget._esm)
        tab = Tab(page)
        assert tab.number("answer0") == pytest.approx(np.sin(2.5), abs=0.03)
        tab.press("mode", "edit")
        page.mouse.click(*tab.pixel("plot", 0.5, 0.1))
        assert tab.number("rows") == len(widget.posterior.data) == 13 and page.url == "about:blank"
