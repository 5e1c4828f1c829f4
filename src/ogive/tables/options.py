"""What a user can say about a file when the file itself leaves it open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, get_args

from ogive.data.roles import Role
from ogive.errors import OgiveError, alternatives
from ogive.tables.cells import tidy

_NAMED_ORDER = r"([^,]*?[^,<>])=(.*)"  # a label may be <=5


ReadOption: TypeAlias = str | float | Sequence[str | float] | None  # the value of any of them


@dataclass(frozen=True)
class ReadOptions:
    """Each of these is worked out from the file when it is left out."""

    sheet: str | int | None = None  # a name, or a number from 1
    header: int | None = None  # the row of column names, from 1; 0 for none
    delimiter: str | None = None  # one character, "tab" or "space"
    decimal: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    timezone: str | None = None  # of times that carry no offset
    missing: Sequence[str | float] = ()  # "none" keeps numbers that look like codes
    categories: Sequence[str] = ()
    order: Sequence[str] = ()  # "size=S,M,L" lists a column's labels from the lowest; without a name, the target's
    roles: Sequence[str] = ()  # "patient=group"
    crs: str | None = None  # of coordinates that come without one; for a fit, also the one to convert points to

    def __post_init__(self) -> None:
        for name in ("missing", "categories", "order", "roles"):
            if isinstance(value := getattr(self, name), str | int | float):
                object.__setattr__(self, name, (value,))
        spelled = {"tab": "\t", "\\t": "\t", "space": " ", None: None}
        object.__setattr__(self, "delimiter", spelled.get(self.delimiter, self.delimiter))
        if (mark := self.delimiter) is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise OgiveError(f"--delimiter must be one character such as ';', or tab or space; got {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise OgiveError(f"--decimal must be '.' or ',', got {self.decimal!r}")
        if self.header is not None and self.header < 0:
            raise OgiveError(f"--header must be a row number from 1, or 0 for no header; got {self.header}")

    @property
    def orders(self) -> dict[str, tuple[str, ...]]:
        """The labels of each ordered column, by its name."""
        found = {}
        for entry in self.order:
            named = re.fullmatch(_NAMED_ORDER, entry)
            if named is None:
                raise OgiveError(f"--order {entry} names no column, and there is no target; write COLUMN={entry}")
            labels = tuple(tidy(label.strip()) for label in named[2].split(","))
            if len(labels) < 2 or not all(labels) or len(set(labels)) < len(labels):
                raise OgiveError(
                    f"--order needs different labels, from lowest to highest, as a,b,c; got {named[2]!r}"
                )
            found[named[1].strip()] = labels
        return found

    @property
    def given_roles(self) -> list[tuple[str, str]]:
        """Each entry's columns, and their role."""
        found = []
        for entry in self.roles:
            columns, _, role = (part.strip() for part in entry.rpartition("="))
            if not columns:
                raise OgiveError(f"--role takes COLUMN=ROLE, such as patient=group; got {entry!r}")
            if role.lower() not in get_args(Role):
                raise OgiveError(f"there is no role {role!r} for {columns!r}; {alternatives(role, get_args(Role))}")
            found.append((columns, role.lower()))
        return found

    def for_target(self, name: str) -> "ReadOptions":
        """An order that names no column is this one's."""
        named = [entry if re.fullmatch(_NAMED_ORDER, entry) else f"{name}={entry}" for entry in self.order]
        return replace(self, order=named)

    @property
    def missing_words(self) -> list[str]:
        return [tidy(str(code)) for code in self.missing if code != "none"]
