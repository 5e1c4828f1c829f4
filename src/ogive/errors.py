"""The library's own errors. Each message names the thing, its value and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class OgiveError(ValueError):
    """Something that the caller can put right."""


class OperationError(OgiveError, TypeError):
    """An operator or a type that makes no sense here."""


def alternatives(wanted: object, known: Iterable[object], most: int = 12) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list of them."""
    names = {str(name).casefold(): name for name in known}
    if close := get_close_matches(str(wanted).casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    listed = ", ".join(repr(name) for name in list(names.values())[:most])
    return f"choose from {listed}{', …' if len(names) > most else ''}"
