"""Generated files: a row reads alike in any company, and every row is either used or reported."""

import csv
import io
import json
import random

import pandas as pd
import pytest

import ogive as og
from ogive.tables import ReadOptions, read_dataset, read_inputs
from ogive.tables.stored import schema_in

ROWS = 24
# Each kind of column has all these cells at least once. Most of them are ambiguous without the others.
COLUMNS = {
    "address": [
        "#4 Elm St",
        "#3-b",
        "Oak Rd",
        "7",
        "#12",
        "# 5",
        "Average",
        "Total",
        "Lot: 7",
        "The far end of it",
    ],
    "region": ["EU", "NA", "APAC", "apac", "01", "1", ""],
    "built": [*map(str, range(1950, 2020, 5)), "-999", "", "lost"],
    "frost": ["-10", "-10", *map(str, range(12))],
    "load": ["1,5", "1.250", "2,125", "980", "n/a"],
    "share": ["15%", "0.5 %", "0", "80%"],
    "price": ["$5", "$1200", "7", "($3)"],
    "born": ["13/01/58", "01/02/24", "05/06/99", "07/07/07"],
    "lap": ["59:30", "1:02:10", "22:15", ""],
    "sent": ["2024-01-01T10:00+01:00", "2024-07-01T10:00+02:00", ""],
    "seen": ["2024-01-01 10:00 PST", "2024-07-01 10:00 PDT"],
    "period": ["202311", "202312", "202401"],
}


def lines_of(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().splitlines()


def generated(seed):
    """The inputs' names, and the lines of a file. Each kind of column comes first in turn."""
    rng = random.Random(seed)
    names = list(dict.fromkeys([list(COLUMNS)[seed % len(COLUMNS)], *rng.sample(list(COLUMNS), 2)]))
    columns = [
        rng.sample(COLUMNS[name] + rng.choices(COLUMNS[name], k=ROWS - len(COLUMNS[name])), ROWS) for name in names
    ]
    rows = [[*row, rng.randrange(100, 900)] for row in zip(*columns, strict=True)]
    return rng, names, lines_of([[*names, "y"], *rows], rng.choice(",;\t"))


def values_of(frame):
    return [
        [None if pd.isna(one) else str(one) if hasattr(one, "tz") else one for one in row]
        for row in frame.astype(object).to_numpy()
    ]


@pytest.mark.parametrize("seed", range(len(COLUMNS)))
def test_any_subset_reads_as_within_the_whole(saved, seed):
    rng, names, (header, *lines) = generated(seed)
    path = saved("\n".join([header, *lines]))
    data = read_dataset(path, "y", names, ReadOptions(missing=["lost"]))
    schema = schema_in(json.loads(json.dumps(data.schema.as_notes)))
    whole = read_inputs(path, schema)[0]
    assert len(whole) == ROWS and values_of(whole.loc[data.x.index]) == values_of(data.x)
    singles = [[row] for row in rng.sample(range(ROWS), 8)]
    for rows in singles + [rng.sample(range(ROWS), size) for size in (2, 3, 3, 9)]:
        part = read_inputs(saved("\n".join([header, *(lines[row] for row in rows)]), "part.csv"), schema)[0]
        assert values_of(part) == values_of(whole.iloc[rows])


@pytest.mark.parametrize("seed", range(len(COLUMNS)))
def test_every_row_is_used_or_reported(saved, seed):
    rng, names, (header, *lines) = generated(seed)
    others = ["# checked", header, "#note", *rng.sample(["Source: the office", "* provisional"], seed % 3)]
    for line in others[:3]:
        lines.insert(rng.randrange(len(lines)), line)
    path = saved("\n".join(["A title", "", header, *lines, *others[3:]]))
    every = list(range(4, 4 + ROWS + len(others)))
    frame = og.read_table(path, missing=["lost"])
    skipped = [row for rows in frame.attrs["skipped"].values() for row in rows]
    assert (len(frame), len(skipped)) == (ROWS, len(others))
    data = read_dataset(path, "y", names, ReadOptions(missing=["lost"]))
    assert len(data.x) + data.left_out == len(every)
    later, account = read_inputs(path, data.schema)
    assert sorted([*later.index, *skipped]) == every
    assert all(
        f"row {rows[0]} " in text for rows in frame.attrs["skipped"].values() for text in (account, data.account)
    )
