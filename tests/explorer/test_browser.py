"""The page in Chromium. Every test also fails on a console error, or on a request to anywhere but the server."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import ogive as og

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

KEEP_SOCKET = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) { window.lastSocket = this; send.call(this, text); };
"""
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


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class Tab:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, id):
        return self.page.locator(f'[data-id="{id}"]')

    def idle(self):
        self.page.wait_for_function('() => document.querySelector(".ogive")?.ariaBusy === "false"')
        return self

    def number(self, id):
        return float(self.idle()[id].locator(".value").inner_text().replace("−", "-").rstrip("%°"))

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
        box = self[id].locator("textarea, .typed")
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


@pytest.fixture
def open_tab(browser, server):
    @contextmanager
    def opened(width=1280, **options):
        with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
            page, errors, addresses = context.new_page(), [], []
            page.set_default_timeout(PATIENCE_MS)
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", errors.append)
            for event in "request", "websocket":
                page.on(event, lambda request: addresses.append(urlsplit(request.url).netloc))
            page.add_init_script(KEEP_SOCKET)
            page.goto(server.url)
            yield Tab(page).idle()
        assert errors == []
        assert set(addresses) - {""} == {urlsplit(server.url).netloc}

    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(opened(**options))


def test_the_curve_moves_before_the_button_is_released(open_tab, tmp_path):
    tab = open_tab()
    mouse = tab.page.mouse
    for place in (0.3, 0.6), (0.6, 0.4):
        mouse.click(*tab.pixel("plot", *place))
    before = tab.idle().curve()
    mouse.down()
    mouse.move(*tab.pixel("plot", 0.7, 0.8), steps=5)
    assert tab.idle().curve() != before
    mouse.up()
    with tab.page.expect_download() as download:
        tab["save-model"].click()
    download.value.save_as(tmp_path / "model.ogive")
    post = og.load(tmp_path / "model.ogive")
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
    expect(tab.page.locator("[data-group=model] .message")).to_contain_text("did you mean 'periodic'")
    assert tab["kernel"].locator("textarea").input_value() == "rbf + periodik"
    tab.type("parameter1", "-1")
    expect(tab.page.locator("[data-group=term0] .message")).to_contain_text("length must be positive")

    tab.page.evaluate("() => lastSocket.close()")
    expect(tab.page.locator("header .message")).to_contain_text("connection to Python is lost")
    tab.page.mouse.click(*tab.pixel("plot", 0.2, 0.3))
    assert tab.number("rows") == 2
    expect(tab.page.locator(".message:visible")).to_have_count(0)
    tab.page.reload()
    assert tab.number("rows") == 2

    name = "<img src=x onerror=alert(1)>"
    table = f"{name},<b>y</b>\n1,2\n2,3.1\n3,3.5\n4,5\n".encode()
    tab["file"].locator("input").set_input_files({"name": "<i>.csv", "mimeType": "text/csv", "buffer": table})
    expect(tab["plot"].locator(".back")).to_contain_text(name)
    assert tab["title"].inner_text() == "<i>.csv" and tab.page.locator("img, b").count() == 0


def test_keyboard_and_touch(open_tab):
    tab = open_tab(width=400, has_touch=True)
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
    before, touches = tab.idle().curve(), tab.page.context.new_cdp_session(tab.page)
    for kind, rise in ("touchStart", 0), ("touchMove", 30), ("touchMove", 90):
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x + 12, "y": y - rise}]})
    expect(tab["plot"].locator("path.line[stroke-width='2']")).not_to_have_attribute("d", before)
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert float(tab.idle()["point-y"].locator("input").input_value()) > 0
    assert tab.faults() == []


@pytest.mark.parametrize("width", [1280, 400])
def test_each_view_of_the_tour_answers_its_controls(open_tab, width):
    tab = open_tab(width=width)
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
    assert tab.number("sum-mean") == pytest.approx(1.5, abs=0.05)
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
    assert tab.number("count") == 5
    onward("choosing")
    hue = float(tab["b"].inner_text()[3:-1])
    tab["b"].click()
    assert tab.number("favourite") == hue
    onward("workbench")
