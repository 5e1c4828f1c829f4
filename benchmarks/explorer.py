"""The explorer's frame rate, from the pointer to the painted frame, in headless Chromium against `ogive explore`.

python -m benchmarks.explorer    (the data is simulated; it needs the `test` dependencies and Chromium)
"""

import asyncio
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.async_api import Page, async_playwright

import ogive as og
from benchmarks.harness import print_table

SECONDS = 2.5
POINTER_RATE = 60  # moves a second

# An update counts once a frame that shows a new reply has been painted; a message posted from an animation frame
# arrives after that frame's paint. Its delay runs from the newest pointer move at the time that the event was sent.
STOPWATCH = """
const [sent, send] = [new Map(), WebSocket.prototype.send];
let moved, shown;
window.delays = [];
addEventListener("pointermove", (event) => (moved = event.timeStamp), true);
WebSocket.prototype.send = function (text) {
  sent.set(JSON.parse(text).serial, moved);
  send.call(this, text);
};
const painted = new MessageChannel();
painted.port1.onmessage = ({ data }) => delays.push(performance.now() - data);
(function frame() {
  const serial = document.querySelector(".ogive")?.dataset.serial;
  if (serial !== shown) painted.port2.postMessage(sent.get((shown = serial)));
  requestAnimationFrame(frame);
})();
"""


def series(count: int, kernel: str) -> og.Posterior:
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 40, count))
    y = np.sin(x) + 0.1 * x + 0.3 * np.sin(2 * np.pi * x) * (count > 1000) + 0.3 * rng.standard_normal(count)
    return og.GP(kernel, og.Noise(0.3)).fit(x, y)


@contextmanager
def served(post: og.Posterior) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        post.save(model := Path(folder, "model.ogive"))
        command = [sys.executable, "-m", "ogive", "explore", model, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


async def swing(page: Page, selector: str, across: float, up: float) -> tuple[float, float, float]:
    """Circles the pointer with an element held: updates a second, and their median and 95th percentile delay."""
    box = await page.locator(selector).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    await page.mouse.move(x, y)
    await page.mouse.down()
    # Playwright's own moves run scripts in the page, to look out for drag and drop, and so slow it down.
    device, moves = await page.context.new_cdp_session(page), []
    held = {"type": "mouseMoved", "button": "left", "buttons": 1}
    for seconds in 1.0, SECONDS:  # the first is a warm-up
        begun, start = await page.evaluate("delays.length = 0, performance.now()"), time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:  # like a hand, it does not wait for the page
            place = {"x": x + across * math.sin(5 * elapsed), "y": y + up * math.cos(5 * elapsed)}
            moves.append(asyncio.create_task(device.send("Input.dispatchMouseEvent", held | place)))
            await asyncio.sleep(-elapsed % (1 / POINTER_RATE))
    delays, ended = await page.evaluate("[delays, performance.now()]")
    await asyncio.gather(*moves)
    assert not await page.locator(".message:visible").count()
    return 1000 * len(delays) / (ended - begun), *np.percentile(delays, [50, 95])


POINT = ".handles g circle:nth-child(100)", 60, 60
SLIDER = "[data-id=parameter1] [type=range]", 50, 0
CASES = {
    "dragging one of 200 points": (200, "matern(nu=2.5, sd=1, length=2)", POINT, 30),
    "a slider, 40,000 points, Matérn-5/2": (40_000, "matern(nu=2.5, sd=1, length=1)", SLIDER, 10),
    "a slider, 40,000 points, Matérn-3/2 + oscillator": (
        40_000,
        "matern(nu=1.5, sd=1, length=2) + oscillator(sd=0.3, period=1, quality=20)",
        SLIDER,
        10,
    ),
}


async def main() -> None:
    rows = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (count, kernel, gesture, target) in CASES.items():
            with served(series(count, kernel)) as address:
                page = await browser.new_page(viewport={"width": 1280, "height": 800})
                await page.add_init_script(STOPWATCH)
                await page.goto(address)
                await page.get_by_role("button", name="Edit points" if gesture is POINT else "Read").click()
                rate, median, slow = await swing(page, *gesture)
                await page.close()
            rows.append([name, round(rate, 1), target, rate >= target, round(median), round(slow)])
    print_table(["case", "updates a second", "target", "", "median delay, ms", "95th percentile"], rows)


if __name__ == "__main__":
    asyncio.run(main())
