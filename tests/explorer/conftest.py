import base64
import json
import threading

import pytest

from ogive.explorer.server import Server
from ogive.explorer.session import Session
from ogive.explorer.workbench.layout import Workbench
from ogive.explorer.workbench.work import Start


def flat(controls):
    return [inner for one in controls for inner in one.get("controls", [one])]


class Driver:
    """A session, used as the page uses it."""

    def __init__(self, start=None):
        self.session = Session(Workbench.starting(start) if isinstance(start, Start) else start)
        self.page = {}
        self.send(type="open")

    def send(self, id=None, **event):
        self.page |= json.loads(json.dumps(self.session.handle({"id": id, **event}), allow_nan=False))
        return self.page["message"]

    def do(self, id=None, **event):
        assert self.send(id, **event) is None
        return self

    def refused(self, id=None, **event):
        """The message, once it is seen that the page is as it was."""
        before = self.page["panels"], self.page["groups"]
        message = self.send(id, **event)
        assert (self.page["panels"], self.page["groups"]) == before
        assert message["id"] == id and "that failed" not in message["text"]
        return message["text"]

    def finish(self):
        self.session.finish(self.page["view"])
        return self.do(type="tick")

    def download(self, id):
        return base64.b64decode(self.do(id).page["download"]["contents"])

    def upload(self, name, contents):
        return self.send("file", name=name, contents=base64.b64encode(contents).decode())

    def __getitem__(self, id):
        return next(one for group in self.page["groups"] for one in flat(group["controls"]) if one["id"] == id)

    def number(self, id):
        return float(self[id]["value"].replace("−", "-").replace(",", "").removesuffix("%"))

    @property
    def view(self):
        return self.session.views[self.page["view"]]

    @property
    def post(self):
        return self.view.work.post


@pytest.fixture
def driver():
    return Driver


@pytest.fixture(scope="module")
def serve():
    """A server of its own for each call, since a new tab takes up the work of one that was closed."""
    running = []

    def start(first=None):
        server = Server(Workbench.starting(first) if isinstance(first, Start) else first)
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return server

    yield start
    for server, _ in running:
        server.stop()
    for _, thread in running:
        thread.join()


@pytest.fixture
def server(serve):
    return serve()
