"""Telling the user how a file was read."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from ogive.tables.columns import Column
from ogive.tables.table import Table
from ogive.words import counted, listed


def account_of(table: Table, found: str, remarks: Sequence[str] = ()) -> str:
    return "; ".join([f"Read {table.title}: {found}", *table.notes, *remarks]) + "."


def describe_inputs(inputs: dict[str, Column], frame: pd.DataFrame) -> str:
    groups = defaultdict(list)
    for name, column in inputs.items():
        values = frame[name]
        if column.kind == "date" and values.notna().any():
            parts = " + ".join(column.schema.parts.values())
            source = f" from {parts}" if parts else ""
            about = f"date{source}, {values.min().date()} to {values.max().date()}"
        elif column.kind == "category":
            about = f"category, {counted(values.nunique(), 'level')}"
        else:
            about = "time of day, in hours" if column.kind == "clock" else column.kind
        groups[about].append(name)
    text = f"Inputs: {'; '.join(f'{listed(names)} ({about})' for about, names in groups.items())}"
    if (gaps := frame.isna().sum()).any():
        text += f"; {counted(gaps.sum(), 'value')} missing in {listed(list(gaps.index[gaps > 0]), 3)}"
    return text + "."


def remarks_on(columns: dict[str, Column]) -> list[str]:
    """What was decided about these columns, each thing once."""
    places = defaultdict(list)
    for name, column in columns.items():
        for note in column.notes:
            places[note].append(name)
    return [f"in {listed(names, 3)}, {note}" for note, names in places.items()]
