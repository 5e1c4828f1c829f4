"""What the page reports, checked. An event is a JSON object that names a control by its `id`."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from ogive.errors import OgiveError

Event: TypeAlias = Mapping[str, Any]

LARGEST = 1e140


def number(event: Event, name: str) -> float:
    value = event.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < LARGEST:
        raise OgiveError(f"the event's {name} must be a finite number, got {_brief(value)}")
    return float(value)


def text(event: Event, name: str) -> str:
    value = event.get(name)
    if not isinstance(value, str):
        raise OgiveError(f"the event's {name} must be text, got {_brief(value)}")
    return value


def typed_number(typed: str) -> float:
    try:
        value = float(typed.replace("−", "-"))
    except ValueError:
        value = LARGEST
    if not abs(value) < LARGEST:
        raise OgiveError(f"{typed[:40]!r} is not a usable number; write one such as 0.5 or 2e-3")
    return value


def _brief(value: Any) -> str:
    return repr(value) if value is None or isinstance(value, float) else f"a value of type {type(value).__name__}"
