"""One user's state. `handle` turns an event into the next page, and knows no transport."""

import base64
import logging
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from threading import RLock
from typing import Any

from ogive.errors import OgiveError, alternatives
from ogive.explorer import events
from ogive.explorer.events import Event
from ogive.explorer.jobs import Running
from ogive.explorer.page import Download, Job, Outcome, View
from ogive.explorer.tour import TOUR
from ogive.explorer.wire import page_json
from ogive.explorer.workbench.layout import Workbench
from ogive.explorer.workbench.opening import blank
from ogive.threads import entry_point, sparing_a_core

WORKBENCH = "workbench"
POLL_MS, TICK_MS = 150, 500


class Session:
    """An event that fails leaves everything as it was, and the reply says why."""

    @entry_point
    def __init__(self, start: View | Job | None = None) -> None:
        self.views: dict[str, View] = {name: view() for name, view in TOUR.items()}
        self.name = WORKBENCH
        self._jobs: dict[str, Running] = {}
        self._lock, self._serial = RLock(), ""
        self._message: dict[str, str] | None = None
        self._accept(start or Workbench.starting(blank()), "find")

    def fork(self) -> "Session":
        """A session that goes its own way from here."""
        with self._lock:
            twin = Session(self.views[WORKBENCH])
            twin.views, twin._serial = dict(self.views), self._serial
            twin._show(self.name, self.views[self.name])
            return twin

    @entry_point
    def handle(self, event: Any) -> dict[str, Any]:
        """`live` marks the middle of a gesture. An event that repeats the last one's `serial` is done already."""
        event = event if isinstance(event, dict) else {}
        serial, source = (event[key] if isinstance(event.get(key), str) else "" for key in ("serial", "id"))
        with self._lock, sparing_a_core():  # for the browser
            download = None
            if event.get("type") not in ("tick", "hover"):
                self._message = None
            if not serial or serial != self._serial:
                self._serial = serial
                with self._reporting(source):
                    download = self._respond(event)
            self._collect(self.name)
            if not event.get("live"):
                self._release()
            return self._reply() | {"serial": serial, "download": download}

    def finish(self, name: str = WORKBENCH) -> View:
        """The view, once any job of its own has ended."""
        if running := self._jobs.get(name):
            while wait([running.result], timeout=0.1).not_done and name in self._jobs:
                pass  # short waits let Ctrl-C through
        with self._lock:
            self._collect(name)
            return self.views[name]

    def close(self) -> None:
        for name in list(self._jobs):
            self._cancel(name)

    def _respond(self, event: Event) -> dict[str, str] | None:
        kind = event.get("type")
        if kind == "open":
            name = events.text(event, "view") if "view" in event else self.name
            if name not in self.views:
                raise OgiveError(f"there is no view {name[:40]!r}; {alternatives(name[:40], self.views)}")
            if name != self.name:
                self._show(name, self.views[name])
        elif kind == "cancel":
            self._cancel(self.name)
        elif kind == "tick":
            if self._page.tick:
                self._show(self.name, self._page.tick)
        else:
            source = events.text(event, "id")
            part = next((part for part in self._page.parts() if part.id == source), None)
            if part is None:
                raise OgiveError(f"the page has no {source[:40]!r} any more; try again")
            return self._accept(part.respond(self.views[self.name], event), source, bool(event.get("live")))
        return None

    def _accept(self, outcome: Outcome, source: str, live: bool = False) -> dict[str, str] | None:
        if isinstance(outcome, Download):
            return {"name": outcome.name, "contents": base64.b64encode(outcome.contents).decode()}
        view = outcome.meanwhile if isinstance(outcome, Job) else outcome
        self._show(self.name, view if live else view.released())
        if isinstance(outcome, Job):
            self._cancel(self.name)
            self._jobs[self.name] = Running(outcome, source)
        return None

    def _show(self, name: str, view: View) -> None:
        """Nothing changes unless the whole page can be made."""
        page = view.page()
        self._json, self._page, self.name, self.views[name] = page_json(page), page, name, view

    def _release(self) -> None:
        """Ends a gesture whose last event failed."""
        if (view := self.views[self.name].released()) is not self.views[self.name]:
            self._show(self.name, view)

    def _cancel(self, name: str) -> None:
        if running := self._jobs.pop(name, None):
            running.cancel()

    def _collect(self, name: str) -> None:
        if (running := self._jobs.get(name)) and running.result.done():
            del self._jobs[name]
            with self._reporting(running.source):
                view = running.result.result()(self.views[name]).released()
                if name == self.name:
                    self._show(name, view)
                self.views[name] = view

    @contextmanager
    def _reporting(self, source: str) -> Iterator[None]:
        try:
            yield
        except OgiveError as error:
            self._message = {"id": source, "text": str(error)}
        except Exception as error:  # a bug must not cost the user's work either
            logging.getLogger("ogive").exception("the explorer failed on an event for %r", source[:40])
            self._message = {"id": source, "text": f"that failed, and nothing has changed ({error!r})"}

    def _reply(self) -> dict[str, Any]:
        view, running = self.views[self.name], self._jobs.get(self.name)
        return self._json | {
            "view": self.name,
            "tour": [[name, one.title] for name, one in TOUR.items()],
            "title": view.title,
            "text": view.text,
            "tries": view.tries,
            "message": self._message,
            "job": running and running.status,
            "again": POLL_MS if running else TICK_MS if self._page.tick else None,
        }
