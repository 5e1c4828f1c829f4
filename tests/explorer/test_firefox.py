"""The page in Debian's Firefox, which Playwright cannot drive. It speaks WebDriver BiDi instead."""

import json
import re
import subprocess
from itertools import count

import pytest
from websockets.sync.client import connect

import ogive as og

# Once the page has answered every event, and has been painted.
WHEN_IDLE = """(async () => {
  do await new Promise(requestAnimationFrame); while (document.querySelector(".ogive")?.ariaBusy !== "false");
  const part = (id, inner) => document.querySelector(`[data-id=${id}] ${inner}`);
  return JSON.stringify(%s);
})()"""


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids, self.logged = socket, count(1), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 800})

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(timeout=120)))["type"] == "event":
            self.logged.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def value(self, expression):
        target = {"context": self.tab}
        found = self.call("script.evaluate", expression=WHEN_IDLE % expression, target=target, awaitPromise=True)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def drag(self, start, *places):
        first, *moves = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, *places))
        actions = [first, {"type": "pointerDown", "button": 0}, *moves, {"type": "pointerUp", "button": 0}]
        self.call(
            "input.performActions", context=self.tab, actions=[{"type": "pointer", "id": "a", "actions": actions}]
        )


@pytest.fixture
def firefox(program, tmp_path):
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')  # it needs nothing but the server
    command = [program("firefox-esr"), "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_points_are_placed_and_dragged_and_a_matrix_is_painted(firefox, server):
    firefox.call("browsingContext.navigate", context=firefox.tab, url=server.url, wait="complete")
    box = firefox.value('part("plot", ".front").getBoundingClientRect()')
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    firefox.drag((x, y))
    assert firefox.value('part("rows", ".value").textContent') == "1"
    firefox.drag((x, y), (x, y - 40), (x, y - 80))
    typed, evidence = firefox.value('[part("point-y", "input").value, part("evidence", ".value").textContent]')
    expected = og.GP("rbf(1, 1)", 0.1, mean=0.0).fit([0], [float(typed)]).log_evidence
    assert float(typed) > 0.5 and float(evidence.replace("−", "-")) == round(expected, 2)

    firefox.call("browsingContext.navigate", context=firefox.tab, url=f"{server.url}#kernels", wait="complete")
    firefox.value("0")
    red, _, blue, _ = firefox.value('[...part("rbf", "canvas").getContext("2d").getImageData(50, 50, 1, 1).data]')
    assert red > blue + 100 and firefox.logged == []
