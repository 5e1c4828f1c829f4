"""Every cell of a file as text, before anything is known about where its table is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from mmap import mmap
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ogive.arrays import Array
from ogive.errors import OgiveError

Bytes: TypeAlias = bytes | mmap

MOST_BYTES = 2**30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 16_384
MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. The delimiter is " " for aligned columns and "" for a single column."""

    encoding: str
    delimiter: str
    newline: str


@dataclass(frozen=True)
class Grid:
    columns: list[pa.Array]  # padded with "" to one length
    widths: Array  # how many cells each row really has
    dialect: Dialect | None = None  # these two only for text files
    text: str = ""
    sheet: str | None = None  # only when the workbook has several

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]]) -> "Grid":
        widths = np.array([len(row) for row in rows], dtype=np.int32)
        check_shape(len(rows), widths.max(initial=0))
        return cls([pa.array(column, pa.string()) for column in zip_longest(*rows, fillvalue="")], widths)


def check_shape(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    cells = int(rows) * int(columns)
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (cells, most_cells, "cells"),
    ):
        if count > most:
            raise OgiveError(f"it spans {count:,} {what} and the limit is {most:,}; save a part of it")


def check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise OgiveError(f"it holds more than the limit of {MOST_BYTES / 2**30:g} GB unpacked; save a part of it")
