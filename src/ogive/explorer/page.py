"""A view is an immutable state that describes its page. Each thing on the page says what using it leads to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ogive.errors import OgiveError
from ogive.explorer import events
from ogive.explorer.events import Event
from ogive.figures import Band, Figure, Line, Role

Limits: TypeAlias = tuple[float, float]
Outcome: TypeAlias = "View | Job | Download"


@dataclass(frozen=True, eq=False)
class View(ABC):
    title: ClassVar[str]
    text: ClassVar[str] = ""
    tries: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def page(self) -> "Page": ...

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def released(self) -> Self:
        """The view once a gesture has ended, which is where a step of undo belongs."""
        return self


@dataclass(frozen=True)
class Job:
    """Slow work, done off the path of events. It returns a change to whatever the view has become by then."""

    label: str
    work: Callable[[], Callable[[Any], View]]
    meanwhile: View


@dataclass(frozen=True)
class Download:
    name: str
    contents: bytes


@dataclass(frozen=True)
class Reading:
    """What is under the pointer: some lines of text about the place (x, y). The page stays as it is."""

    lines: Sequence[str]
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Strip(Band):
    """A level band with a colour for each step of `x`."""

    colors: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Faint(Line):
    """A thin line that fades."""

    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Handles:
    """Dots that can be dragged. Callbacks get a dot's entry in `keys`, by default its position in the list."""

    id: str
    label: str
    x: ArrayLike
    y: ArrayLike
    move: Callable[[int, float, float], Outcome]
    _: KW_ONLY
    along: Literal["x", "y", "xy"] = "xy"
    steps: tuple[float, float] = (0.0, 0.0)  # where dots snap to values, the least that an arrow key moves them
    role: Role = "accent"
    solid: bool = False  # small dots, as opposed to rings
    clear: bool = False  # only outlines, through which the picture's own dots show
    keys: Sequence[int] | None = None
    off: Sequence[bool] = ()
    selected: int | None = None
    press: Callable[[int], Outcome] | None = None
    delete: Callable[[int], Outcome] | None = None

    @property
    def all_keys(self) -> Sequence[int]:
        return range(np.size(self.x)) if self.keys is None else self.keys

    def respond(self, view: View, event: Event) -> Outcome:
        key = int(events.number(event, "key"))
        if key not in self.all_keys:
            raise OgiveError(f"there is no handle {key} among {self.label!r} any more; try again")
        if event.get("type") == "move":
            return self.move(key, events.number(event, "x"), events.number(event, "y"))
        action = {"press": self.press, "delete": self.delete}.get(events.text(event, "type"))
        return action(key) if action else view


@dataclass(frozen=True, eq=False)
class Panel:
    """A figure that takes `span` of the page's six columns, and is about `height` pixels high.

    A narrow page has one column, in which it comes `after` that many of the groups from the side.
    """

    id: str
    figure: Figure
    _: KW_ONLY
    span: int = 6
    height: int = 340
    legend: bool = True
    after: int = 0
    handles: Sequence[Handles] = ()
    click: Callable[[float, float], Outcome] | None = None
    hover: Callable[[float, float], Outcome] | None = None
    read: Callable[[float, float], Reading] | None = None
    navigate: Callable[[Limits, Limits], Outcome] | None = None

    def respond(self, view: View, event: Event) -> Outcome:
        if event.get("type") == "navigate" and self.navigate:
            left, right, bottom, top = (events.number(event, side) for side in ("left", "right", "bottom", "top"))
            return self.navigate((left, right), (bottom, top))
        action = {"click": self.click, "hover": self.hover}.get(events.text(event, "type"))
        return action(events.number(event, "x"), events.number(event, "y")) if action else view


@dataclass(frozen=True, eq=False)
class Control:
    """The kinds are in `controls`. One without `on` sets the view's field that is named like its id."""

    id: str
    label: str
    _: KW_ONLY
    on: Callable[..., Outcome] | None = None

    def respond(self, view: View, event: Event) -> Outcome:
        return view

    def parts(self) -> Iterator["Control"]:
        yield self

    def _set(self, view: View, value: Any) -> Outcome:
        return self.on(value) if self.on else view.but(**{self.id: value})

    def wire(self) -> dict[str, Any]:
        """What the page needs: the fields that are plain data."""
        fields = {name: value for name, value in vars(self).items() if not callable(value)}
        return fields | {"kind": type(self).__name__.lower()}


@dataclass(frozen=True, eq=False)
class ControlGroup:
    """Controls and readouts that belong together, beside the panels or in a row above or below them.

    If `folded` is not None, the user can fold the group away under its title, and it starts out so or not.
    """

    id: str
    controls: Sequence[Control]
    title: str = ""
    place: Literal["side", "above", "below"] = "side"
    folded: bool | None = None


@dataclass(frozen=True, eq=False)
class Page:
    """If there is a `tick`, the page moves on to it by itself."""

    panels: Sequence[Panel]
    groups: Sequence[ControlGroup]
    tick: View | None = None

    def parts(self) -> Iterator[Control | Panel | Handles]:
        for group in self.groups:
            for control in group.controls:
                yield from control.parts()
        for panel in self.panels:
            yield panel
            yield from panel.handles
