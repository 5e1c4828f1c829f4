"""Which rows belong to which group, and how groups are named in messages."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.frames import label_of
from ogive.words import and_more

Label: TypeAlias = Any  # a value, or with several columns a tuple of them


def parts_of(label: Label) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def label_from(parts: Sequence[Any]) -> Label:
    return tuple(parts) if len(parts) > 1 else parts[0]


def text_of(label: Label) -> tuple[str, ...]:
    """What makes two labels the same, so that 7 in Python finds the 7 of a file."""
    return tuple(map(_text, parts_of(label)))


def _text(value: Any) -> str:
    if isinstance(value, datetime.date | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return "" if value is None else label_of(value)


def as_json(label: Label) -> list[Any]:
    return [part if isinstance(part, str | int | float | None) else _text(part) for part in parts_of(label)]


def rows_by_label(columns: pd.DataFrame) -> tuple[dict[Label, Array], Array]:
    """The positions of each group's rows, in the order of first appearance, and those of the rows with no label."""
    coded, values = {}, []
    for name, column in columns.items():
        codes, distinct = pd.factorize(column)
        values.append([*(one.item() if isinstance(one, np.generic) else one for one in distinct), None])
        # Values that read the same share a code. A gap has the code -1, which picks the None at the end.
        texts = np.array([_text(one) for one in values[-1]], object)
        _, first, same = np.unique(texts, return_index=True, return_inverse=True)
        coded[name] = np.where(texts == "", -1, first[same])[codes]
    found = pd.DataFrame(coded).groupby(list(coded), sort=False).indices
    groups = {
        label_from([known[code] for known, code in zip(values, parts_of(codes), strict=True)]): rows
        for codes, rows in sorted(found.items(), key=lambda item: item[1][0])
    }
    return groups, groups.pop(label_from([None] * len(values)), np.empty(0, int))


def shared_out(labels: pd.DataFrame, count: int) -> Callable[[Label], Array]:
    """For a second table of `count` rows: the positions of each group's. Without labels they all have every row."""
    if not labels.shape[1]:
        return lambda label: np.arange(count)
    rows = {text_of(label): own for label, own in rows_by_label(labels)[0].items()} if count else {}
    return lambda label: rows.get(text_of(label), np.zeros(0, int))


def columns_for(labels: Iterable[Label], by: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame([parts_of(label) for label in labels], columns=list(by))


def written(label: Label) -> str:
    return " / ".join(text_of(label))


def name_of(label: Label) -> str:
    return repr(written(label))


def named(labels: Sequence[Label], most: int | None = 5) -> str:
    """Such as "groups 'a', 'b' and 7 more"."""
    shown = labels[:most]
    names = ", ".join(map(name_of, shown)) + and_more(len(labels) - len(shown))
    return f"groups {names}" if len(labels) > 1 else f"group {names}"


def by_message(messages: Mapping[Label, Iterable[str]], most: int | None = None) -> list[str]:
    """A line for each distinct message, after the groups that it is about. `most` limits lines and names alike."""
    about = defaultdict(list)
    for label, own in messages.items():
        for message in own:
            about[message].append(label)
    listed = list(about.items())
    lines = [f"{named(labels, most)}: {message}" for message, labels in listed[:most]]
    rest = list(dict.fromkeys(label for _, labels in listed[len(lines) :] for label in labels))
    return lines + ([f"and more about {named(rest, most)}"] if rest else [])
