"""The library's own errors. Each message names the thing, its value and the way out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class OgiveError(ValueError):
    """Something that the caller can put right."""


class RowError(OgiveError):
    """Made of texts and, between them, positions of rows, which a caller may know by other numbers."""

    @classmethod
    def at(cls, row: int, fact: str, remedy: str) -> "RowError":
        return cls(f"{fact} in row ", row, f", but {remedy}")

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def renumbered(self, numbers: Sequence[int]) -> OgiveError:
        return OgiveError("".join(part if isinstance(part, str) else str(numbers[part]) for part in self.args))


class OperationError(OgiveError, TypeError):
    """An operator or a type that makes no sense here."""


@contextmanager
def rows_numbered(numbers: Sequence[int]) -> Iterator[None]:
    """Makes messages about a row inside the block give the number by which the user knows it."""
    try:
        yield
    except RowError as error:
        raise error.renumbered(numbers) from None


def alternatives(wanted: object, known: Iterable[object], most: int = 12) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list of them."""
    names = {str(name).casefold(): name for name in known}
    if close := get_close_matches(str(wanted).casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    listed = ", ".join(repr(name) for name in list(names.values())[:most])
    return f"choose from {listed}{', …' if len(names) > most else ''}"
