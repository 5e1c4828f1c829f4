"""The kinds of control."""

import base64
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ogive.errors import OgiveError, alternatives
from ogive.explorer import events
from ogive.explorer.events import Event
from ogive.explorer.page import Control, Outcome, View

SLIDER_STEPS = 400


def shown(value: float, spec: str = ".3g") -> str:
    """A number as it is printed: with a true minus sign, and never minus zero."""
    return format(value, "z" + spec).replace("-", "−")


@dataclass(frozen=True, eq=False)
class Readout(Control):
    """A number, or the rows of a small matrix."""

    value: str | Sequence[Sequence[str]]
    _: KW_ONLY
    color: str = ""  # shown beside it


@dataclass(frozen=True, eq=False)
class Note(Control):
    look: Literal["plain", "formula", "name", "alert"] = "plain"


@dataclass(frozen=True, eq=False)
class Together(Control):
    """Controls that stay on one line."""

    controls: Sequence[Control]

    def parts(self) -> Iterator[Control]:
        yield from self.controls

    def wire(self) -> dict[str, Any]:
        return super().wire() | {"controls": [one.wire() for one in self.controls]}


@dataclass(frozen=True, eq=False)
class Button(Control):
    _: KW_ONLY
    enabled: bool = True
    primary: bool = False
    color: str = ""
    hint: str = ""  # names a button whose label is a symbol
    shortcut: str = ""  # a letter that presses it together with Ctrl or ⌘; a capital needs Shift too

    def respond(self, view: View, event: Event) -> Outcome:
        return self.on() if self.on and self.enabled else view


@dataclass(frozen=True, eq=False)
class Toggle(Control):
    value: bool

    def respond(self, view: View, event: Event) -> Outcome:
        return self._set(view, event.get("value") is True)


@dataclass(frozen=True, eq=False)
class Select(Control):
    """`options` has a label for each value. With no `value` it is a menu of actions, headed by its label."""

    value: str
    options: Mapping[str, str]
    _: KW_ONLY
    look: Literal["menu", "bare", "quiet", "buttons"] = "menu"

    def respond(self, view: View, event: Event) -> Outcome:
        value = events.text(event, "value")
        if value not in self.options:
            raise OgiveError(f"there is no choice {value[:40]!r}; {alternatives(value[:40], self.options)}")
        return self._set(view, value)

    def wire(self) -> dict[str, Any]:
        return super().wire() | {"options": list(self.options.items())}


@dataclass(frozen=True, eq=False)
class TextField(Control):
    text: str
    _: KW_ONLY
    code: bool = False

    def respond(self, view: View, event: Event) -> Outcome:
        return self._set(view, events.text(event, "text"))


@dataclass(frozen=True, eq=False)
class Upload(Control):
    """`on` gets a file's name and contents."""

    def respond(self, view: View, event: Event) -> Outcome:
        name, encoded = events.text(event, "name"), events.text(event, "contents")
        try:
            contents = base64.b64decode(encoded, validate=True)
        except ValueError:
            raise OgiveError(f"{name[:80]} arrived damaged; open it again") from None
        return self.on(name, contents) if self.on else view


@dataclass(frozen=True, eq=False)
class Slider(Control):
    """A slider with a box to type in. With a `parse` of its own, a typed value may lie beyond the ends."""

    value: float
    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool = False
    text: str = ""
    note: str = ""
    parse: Callable[[str], Outcome] | None = None
    locked: bool | None = None
    lock: Callable[[bool], Outcome] | None = None

    def respond(self, view: View, event: Event) -> Outcome:
        if event.get("type") == "lock" and self.lock:
            return self.lock(event.get("value") is True)
        if "text" not in event:
            low, high = self._place(self.low), self._place(self.high)
            place = min(max(events.number(event, "value"), low), high)
            return self._set(view, math.exp(place) if self.log else place)
        if self.parse:
            return self.parse(events.text(event, "text"))
        value = events.typed_number(events.text(event, "text"))
        if not self.low <= value <= self.high:
            raise OgiveError(f"{self.label} must be between {self.low:g} and {self.high:g} here, got {value:g}")
        return self._set(view, value)

    def _place(self, value: float) -> float:
        return math.log(max(value, self.low)) if self.log else value

    def wire(self) -> dict[str, Any]:
        low, high = self._place(self.low), self._place(self.high)
        track = {"low": low, "high": high, "step": self.step or (high - low) / SLIDER_STEPS}
        return super().wire() | track | {"value": self._place(self.value), "text": self.text or shown(self.value)}
