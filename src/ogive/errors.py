"""The library's own errors. Each message names the thing, its value and the way out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class OgiveError(ValueError):
    """A `ValueError` for anything that the caller can put right. Its message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     og.Matern(nu=2)
    ... except og.OgiveError as error:
    ...     print(error)
    nu must be 0.5, 1.5, 2.5 or 3.5, got 2; for a smoother kernel use RBF
    """


class RowError(OgiveError):
    """Made of texts and, between them, positions of rows, which a caller may know by other numbers."""

    @classmethod
    def at(cls, row: int, fact: str, remedy: str) -> "RowError":
        return cls(f"{fact} in row ", row, f", but {remedy}")

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def among(self, positions: Sequence[int]) -> "RowError":
        """The same, for rows that stand at these positions in a longer table."""
        return RowError(*(part if isinstance(part, str) else positions[part] for part in self.args))

    def renumbered(self, numbers: Sequence[int]) -> OgiveError:
        return OgiveError("".join(part if isinstance(part, str) else str(numbers[part]) for part in self.args))


class OperationError(OgiveError, TypeError):
    """An operator or a type that makes no sense here."""


class MissingAttribute(OgiveError, AttributeError):
    """An attribute that this kind of model lacks, so `hasattr` is False."""


class MissingKey(OgiveError, KeyError):
    """A name that a mapping lacks, so `in` and `get` work."""

    __str__ = OgiveError.__str__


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
