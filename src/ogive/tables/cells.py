"""Columns of cells as Arrow text: what they look like, and tidying them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array


def _spellings(words: str) -> list[str]:
    return ["", *{spell(word) for word in words.split("|") for spell in (str, str.lower, str.upper, str.title)}]


_ERRORS = "#N/A|#NA|#NV|#DIV/0!|#VALUE!|#REF!|#NAME?|#NUM!|#NULL!"
# "None" and "-" can be real labels, so they mean missing only among numbers and dates.
NO_LABEL = _spellings(f"NA|N/A|NaN|null|<NA>|?|{_ERRORS}")
NO_VALUE = NO_LABEL + _spellings(
    "none|nil|missing|unknown|no data|not available|NaT|-nan|n.a.|n.d.|n/d|k.A.|\\N"
    "|-|--|---|—|.|..|...|…|:|*|**|***|****|*****|******"
)
_PLAIN = {wide: wide - 0xFEE0 for wide in range(ord("！"), ord("～") + 1)} | {
    ord("’"): ord("'"),
    ord("–"): ord("-"),
}
BLANK = r"[\s,;\x00\x1a\x{a0}]*"  # a file that was saved twice has stray separators in its empty cells


def matches(cells: pa.Array, pattern: str) -> Array:
    """Which cells match the whole pattern, in any letter case. A null never does."""
    return mask(pc.match_substring_regex(cells, f"(?i)^(?:{pattern})$"))


def mask(flags: pa.Array) -> Array:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def among(cells: pa.Array, words: list[str]) -> Array:
    return mask(pc.is_in(cells, pa.array(words, pa.string())))


def sample(cells: pa.Array | pa.ChunkedArray, most: int = 1000) -> pa.Array:
    """Cells from all along the column, as text."""
    if isinstance(cells, pa.ChunkedArray):
        share = max(1, most // cells.num_chunks)
        few = pa.concat_arrays([chunk[:share] for chunk in cells.chunks])
        if pa.types.is_timestamp(few.type):
            few = few.view(pa.timestamp(few.type.unit))  # Arrow may lack the zone database
        elif pa.types.is_floating(few.type):
            with suppress(pa.ArrowInvalid):  # or long whole numbers get an exponent
                few = few.cast(pa.float64()).cast(pa.int64())
        return few.cast(pa.string())
    return cells if len(cells) <= most else cells.take(np.linspace(0, len(cells) - 1, most).astype(int))


def present(cells: pa.Array, missing: list[str]) -> pa.Array:
    """The cells without the spaces around them, and null where they stand for nothing."""
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells)).as_py() or pc.any(pc.starts_with(cells, '"')).as_py():
        cells = rewritten(cells, tidy)
    absent = among(cells, missing)
    return pc.if_else(absent, None, cells) if absent.any() else cells


def rewritten(cells: pa.Array, rewrite: Callable[[str], str]) -> pa.Array:
    """Applies a Python function once to each distinct cell."""
    coded = cells.dictionary_encode()
    return pa.array([rewrite(cell) for cell in coded.dictionary.to_pylist()], pa.string()).take(coded.indices)


def tidy(text: str) -> str:
    """One spelling for text that looks the same: accents, widths, spaces, control codes and leftover quotes."""
    text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    text = " ".join(re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]", "", text).split())
    return re.sub(r"""^"([^"]*)"$|^'(?=[=+\-@])""", r"\1", text)  # the apostrophe is the writer's guard


def key(name: str) -> str:
    """What two spellings of a name have in common."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def keys_in(entries: Iterable[str | int]) -> set[str]:
    """Of the names that these may mean, where an entry is one name or a list of them with commas."""
    return {key(name) for entry in map(str, entries) for name in [entry, *entry.split(",")]}


def quoted(cell: str) -> str:
    """A cell for a message."""
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")


class CellError(Exception):
    """A fault at one place in a column. The table adds the file, the row and the column."""

    def __init__(self, where: Array, fault: str) -> None:
        self.index, self.count, self.fault = int(np.argmax(where)), int(np.sum(where)), fault
