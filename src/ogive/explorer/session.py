"""One user's state. `handle` turns an event into the next page, and knows no transport."""

import base64
import logging
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from copy import copy
from threading import RLock
from typing import Any, NamedTuple

from ogive.errors import OgiveError, alternatives
from ogive.explorer import events
from ogive.explorer.controls import Button, Slider, TextField
from ogive.explorer.events import Event
from ogive.explorer.jobs import Running
from ogive.explorer.page import Control, Download, Handles, Job, Outcome, Panel, View
from ogive.explorer.tour import TOUR
from ogive.explorer.wire import page_json
from ogive.explorer.workbench.layout import Workbench
from ogive.explorer.workbench.opening import blank
from ogive.threads import entry_point, sparing_a_core

WORKBENCH = "workbench"
POLL_MS, TICK_MS = 150, 500


class Mistake(NamedTuple):
    label: str
    typed: str
    text: str  # why it was refused


class Session:
    """An event that fails leaves everything as it was, and the reply says why.

    Text that was refused stays in its box as a mistake, until it is corrected or discarded.
    """

    @entry_point
    def __init__(self, start: View | Job | None = None) -> None:
        self.views: dict[str, View] = {name: view() for name, view in TOUR.items()}
        self.name = WORKBENCH
        self._jobs: dict[str, Running] = {}
        self._mistakes: dict[str, dict[str, Mistake]] = {name: {} for name in (WORKBENCH, *TOUR)}
        self._lock, self._serial = RLock(), ""
        self._message: dict[str, str] | None = None
        self._accept(start or Workbench.starting(blank()), "find")

    def fork(self) -> "Session":
        """A session that goes its own way from here. A running job serves both."""
        with self._lock:
            twin = copy(self)
            twin.views, twin._jobs, twin._lock = dict(self.views), dict(self._jobs), RLock()
            twin._mistakes = {name: dict(own) for name, own in self._mistakes.items()}
            return twin

    @entry_point
    def handle(self, event: Any) -> dict[str, Any]:
        """`live` marks the middle of a gesture. An event that repeats the last one's `serial` is done already.

        The replies to "cancel" and "read" hold no page.
        """
        event = event if isinstance(event, dict) else {}
        serial, source = (event[key] if isinstance(event.get(key), str) else "" for key in ("serial", "id"))
        if event.get("type") == "cancel":  # it does not wait for an event that is being answered
            self._cancel(self.name)
            return {"serial": serial, "job": None}
        with self._lock, sparing_a_core():  # for the browser
            if event.get("type") == "read":
                return {"serial": serial, "reading": self._read(event)}
            download = None
            if event.get("type") not in ("tick", "hover"):
                self._message = None
            if not serial or serial != self._serial:
                self._serial = serial
                with self._reporting(source, event.get("text")):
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
        kind, mistakes = event.get("type"), self._mistakes[self.name]
        if kind == "open":
            name = events.text(event, "view") if "view" in event else self.name
            if name not in self.views:
                raise OgiveError(f"there is no view {name[:40]!r}; {alternatives(name[:40], self.views)}")
            if name != self.name:
                self._show(name, self.views[name])
        elif kind == "restart":
            if self.name in TOUR:
                self._cancel(self.name)
                mistakes.clear()
                self._show(self.name, TOUR[self.name]())
        elif kind == "tick":
            if self._page.tick:
                self._show(self.name, self._page.tick)
        elif kind == "discard":
            mistakes.pop(events.text(event, "id"), None)
        else:
            part = self._part(events.text(event, "id"))
            outcome = part.respond(self.views[self.name], event)
            if mistakes and isinstance(part, Button) and isinstance(outcome, Job | Download):
                box = next(iter(mistakes.values())).label
                raise OgiveError(f"what is typed for “{box}” is not in use; correct or discard it first")
            download = self._accept(outcome, part.id, bool(event.get("live")))
            mistakes.pop(part.id, None)
            return download
        return None

    def _part(self, id: str) -> Control | Panel | Handles:
        for part in self._page.parts():
            if part.id == id:
                return part
        raise OgiveError(f"the page has no {id[:40]!r} any more; try again")

    def _read(self, event: Event) -> dict[str, Any] | None:
        """Where there is no answer, pointing says nothing."""
        with suppress(OgiveError):
            part = self._part(events.text(event, "id"))
            if isinstance(part, Panel) and part.read:
                return vars(part.read(events.number(event, "x"), events.number(event, "y")))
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
        for id, mistake in list(self._mistakes[name].items()):
            if self._label(id) != mistake.label:
                del self._mistakes[name][id]

    def _label(self, id: str) -> str | None:
        """That of a box to type in, if the page has it."""
        boxes = (part for part in self._page.parts() if isinstance(part, TextField | Slider))
        return next((box.label for box in boxes if box.id == id), None)

    def _release(self) -> None:
        """Ends a gesture whose last event failed."""
        if (view := self.views[self.name].released()) is not self.views[self.name]:
            self._show(self.name, view)

    def _cancel(self, name: str) -> None:
        if running := self._jobs.pop(name, None):
            running.cancel()

    def _collect(self, name: str) -> None:
        running = self._jobs.get(name)
        if running is None or not running.result.done():
            return
        if self._jobs.pop(name, None) and not running.result.cancelled():
            with self._reporting(running.source):
                view = running.result.result()(self.views[name]).released()
                if name == self.name:
                    self._show(name, view)
                self.views[name] = view

    @contextmanager
    def _reporting(self, source: str, typed: Any = None) -> Iterator[None]:
        try:
            yield
            return
        except OgiveError as error:
            text = str(error)
        except Exception as error:  # a bug must not cost the user's work either
            logging.getLogger("ogive").exception("the explorer failed on an event for %r", source[:40])
            text = f"that failed, and nothing has changed ({error!r})"
        self._message = {"id": source, "text": text}
        label = self._label(source)
        if isinstance(typed, str) and label is not None:
            self._mistakes[self.name][source] = Mistake(label, typed, text)

    def _reply(self) -> dict[str, Any]:
        view, running = self.views[self.name], self._jobs.get(self.name)
        return self._json | {
            "view": self.name,
            "tour": [[name, one.title] for name, one in TOUR.items()],
            "title": view.title,
            "text": view.text,
            "tries": view.tries,
            "message": self._message,
            "mistakes": {id: one._asdict() for id, one in self._mistakes[self.name].items()},
            "job": running and running.status,
            "again": POLL_MS if running else TICK_MS if self._page.tick else None,
        }
