"""Finding the table among titles, comments, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.tables.cells import BLANK, NO_VALUE, among, key, keys_in, mask, matches, present, quoted, tidy
from ogive.tables.dates import CLOCK_AND_ZONE, DATE
from ogive.tables.grid import Grid
from ogive.tables.months import in_english
from ogive.tables.numbers import NUMBER
from ogive.words import counted

_VALUE = f"{NUMBER}|{DATE}|{CLOCK_AND_ZONE}"
_UNITS = (
    r"\(.*\)|\[.*\]|:?-+:?|%|°.*|deg.*|\S*[/^²³]\S*|[ymdh]{2,4}[-/:.].*|units?|utc|pp[mbt]|mol|min|sec|days?"
    r"|seconds|minutes|hours|years|meters|metres|volts|celsius|kelvin|percent"
    r"|[kmcnµμuh]?(?:m|g|s|l|pa|w|v|hz|j)|[hkc]|eur|usd|count"
)
_TOTAL = r"(?:grand )?(?:totals?|summe|gesamt|totaal)\b.*|(?:sum|mean|average|median|std|all):?"
_EDGE = 300  # rows looked at from each end


@dataclass(frozen=True)
class Layout:
    header: int | None  # indices into the grid
    rows: Array
    columns: dict[str, int]
    notes: list[str]


class _Look:
    """Some rows of the grid: which cells hold values (numbers, dates) and which words."""

    def __init__(self, grid: Grid, rows: Array) -> None:
        self.rows = rows
        self.cells = present(pa.concat_arrays([column.take(rows) for column in grid.columns]), [])
        self.text = np.array(self.cells.to_pylist(), dtype=object).reshape(len(grid.columns), -1).T
        self.written = ~self.matching(BLANK)
        self.filled = self.written & ~among(self.cells, NO_VALUE).reshape(self.text.T.shape).T
        self.values = matches(in_english(self.cells), _VALUE).reshape(self.text.T.shape).T
        self.words = self.filled & ~self.values
        values, words = np.count_nonzero(self.values, axis=0), np.count_nonzero(self.words, axis=0)
        self.numeric = np.asarray((values > 0) & (values >= words - 1))
        self.has_values: Array = self.values[:, self.numeric].sum(axis=1) > 0
        self.strays = self.words[:, self.numeric].sum(axis=1)
        self.clean: Array = self.has_values & (self.strays == 0)
        self.fill = self.written.sum(axis=1)
        self.usual_fill = np.median(self.fill[self.clean] if self.clean.any() else self.fill)

    def matching(self, pattern: str) -> Array:
        return matches(self.cells, pattern).reshape(self.text.T.shape).T

    def recurs(self, at: int, column: int | None = None) -> bool:
        """Whether a word of this row stands among data in its column too, as a category does."""
        others = self.text[self.has_values & (np.arange(len(self.rows)) != at)]
        columns = np.flatnonzero(self.words[at]) if column is None else [column]
        return any((others[:, column] == self.text[at, column]).any() for column in columns)

    def is_units(self, at: int) -> bool:
        cells = pa.array(self.text[at, self.written[at]], pa.string())
        return not self.has_values[at] and matches(cells, _UNITS).mean() >= 0.5 and not self.recurs(at)


def find_layout(grid: Grid, header_row: int | None, wanted: Sequence[str]) -> Layout:
    """`header_row` is the user's choice, from 1. The `wanted` names decide between likely headers."""
    if grid.named:
        names = [tidy(column[0].as_py()) for column in grid.columns]
        return Layout(0, np.arange(1, len(grid.widths)), _numbered(dict(enumerate(names))), [])
    rows, comments = _rows_and_comments(grid)
    if not len(rows):
        raise OgiveError("it is empty; save the table again")
    if header_row is not None and header_row > len(grid.widths):
        raise OgiveError(f"it has only {len(grid.widths)} rows, so --header {header_row} is too far down")
    below = rows[rows >= (header_row or 0)]
    look = _Look(grid, np.union1d(below[:_EDGE], below[-_EDGE:]) if len(below) else rows)
    if header_row is None:
        header, first = _find_header(look, wanted)
    else:
        header, first = (
            (header_row - 1, header_row) if header_row else (None, look.rows[np.argmax(look.has_values)])
        )
    notes = []
    at = int(np.searchsorted(look.rows, first))
    if header is not None and at < len(look.rows) - 1 and look.numeric.any():
        second_header = not look.has_values[at] and look.strays[at] >= 2
        if look.is_units(at) or second_header:
            first = look.rows[at] + 1
            notes.append(f"row {first} taken as units")
    end = _find_end(look, first)
    body = rows[np.searchsorted(rows, first) : np.searchsorted(rows, end)]
    if left := int(np.count_nonzero(rows >= end)):
        notes.append(f"{counted(left, 'row')} of notes or totals below the table skipped")
    rows = body
    if header is None and header_row is None and len(rows):
        header = _commented_header(grid, comments[comments < rows[0]], rows[0])
    names = [] if header is None else _names(grid, header, rows)
    if header is None:
        notes.append("no header, so columns go by number")
    elif header > 0:
        notes.insert(0, f"header in row {header + 1}")
    if header is not None:
        rows = _without_repeats(grid, rows, header)
    _check_widths(grid, rows, len(names))
    return Layout(header, rows, _numbered(_used_columns(grid, rows, names)), notes)


def _rows_and_comments(grid: Grid) -> tuple[Array, Array]:
    """The rows that hold something, and apart from them the comments."""
    if not grid.columns:
        return np.arange(0), np.arange(0)
    lead = grid.columns[0]
    # Comparing is much quicker than matching, and empty cells, spaces, # and % all sort before "-".
    unusual = np.flatnonzero(mask(pc.less(lead, "-")) | mask(pc.starts_with(lead, "`")))
    cells = lead.take(unusual)
    blank = unusual[matches(cells, BLANK)]
    for column in grid.columns[1:]:
        blank = blank[matches(column.take(blank), BLANK)]
    comments = unusual[matches(cells, r"(?s)\s*(?:#|%\s|```).*") & ~among(cells, NO_VALUE)]
    keep = np.ones(len(lead), dtype=bool)
    keep[blank] = keep[comments] = False
    labels = comments[matches(lead.take(comments), r"#\w+")]  # "#12" and "#ff0000" in a column of labels
    if len(labels) and matches(lead.filter(keep)[:_EDGE], _VALUE).sum() <= min(keep.sum(), _EDGE) / 2:
        keep[labels[_Look(grid, labels).has_values] if len(grid.columns) > 1 else labels] = True
    return np.flatnonzero(keep), comments[~keep[comments]]


def _find_header(look: _Look, wanted: Sequence[str]) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row that may be data."""
    keys = keys_in(wanted)

    def named(at: int) -> int:
        return len(keys & {key(cell) for cell in look.text[at, look.words[at]]})

    typical = look.clean & (look.fill >= look.usual_fill)
    if not typical.any():  # nothing but labels, or nothing below the header
        at = max(range(min(len(look.rows), 30)), key=lambda at: (look.words[at].sum(), named(at), -at))
        return look.rows[at], look.rows[at] + 1
    start = int(np.argmax(typical))
    only_titles_above = look.fill[:start].max(initial=0) < max(2, look.fill[start] - 1)
    if only_titles_above and _counts_up(look, start) and not _counts_up(look, min(start + 1, len(look.rows) - 1)):
        return look.rows[start], look.rows[start] + 1
    above = [at for at in range(start) if look.words[at].any() and not look.clean[at]]
    if not above:
        return None, 0

    def merit(at: int) -> tuple[int, ...]:
        return look.words[at].sum(), look.fill[at], named(at), not (look.is_units(at) or look.recurs(at)), at

    at = max(above, key=merit)
    only_first = look.fill[at] == 1 and look.written[at, np.argmax(look.written[start])]
    if look.fill[at] < look.usual_fill / 2 or (only_first and look.usual_fill > 1):
        return None, look.rows[above[-1]] + 1  # a title
    return look.rows[at], look.rows[at] + 1


def _counts_up(look: _Look, at: int) -> bool:
    """Whether a row is 2019, 2020, … or 0, 1, 2, …: names, though they look like data."""
    cells = list(look.text[at, look.values[at]])
    if not cells or not re.fullmatch(r"0|(19|20)\d\d", cells[0]) or len(cells) < (3 if cells[0] == "0" else 2):
        return False
    return cells == [str(int(cells[0]) + step) for step in range(len(cells))]


def _find_end(look: _Look, first: int) -> int:
    """The row at which totals and footnotes begin."""
    end = len(look.rows)
    for at in range(len(look.rows) - 1, int(np.searchsorted(look.rows, first)), -1):
        column = int(np.argmax(look.written[at]))
        lead = look.text[at, column]
        if not look.words[at, column] or look.recurs(at, column):
            break
        apart = look.rows[at] > look.rows[at - 1] + 1
        prose = bool(re.search(r"^[*†(\[©]|:( |$)|( .*){3}", lead)) or look.fill[at] > look.usual_fill
        if look.has_values[at]:
            is_note = re.fullmatch(_TOTAL, lead, re.IGNORECASE) or (
                not look.clean[at] and (apart or (prose and look.values[at].sum() == 1))
            )
        elif look.usual_fill > 1:
            is_note = (look.numeric[column] or apart or prose) and (look.numeric.any() or look.fill[at] == 1)
        else:
            is_note = apart and prose and look.numeric.any()
        if is_note:
            end = at
        elif look.clean[at] or not look.numeric.any():
            break
    return look.rows[end] if end < len(look.rows) else look.rows[-1] + 1


def _row(grid: Grid, row: int) -> list[str]:
    return [tidy(column[row].as_py()) for column in grid.columns[: grid.widths[row]]]


def _uncommented(grid: Grid, row: int) -> list[str]:
    lead, *rest = _row(grid, row) or [""]
    if lead == "#" and grid.dialect and grid.dialect.delimiter == " ":
        return rest
    return [re.sub(r"^# ?(?=[^\W\d])", "", lead), *rest]


def _commented_header(grid: Grid, comments: Array, first: int) -> int | None:
    """`# x y`, as NumPy and many instruments write it."""
    for row in comments[::-1][:3]:
        names = _uncommented(grid, row)
        if len(names) == grid.widths[first] and all(re.fullmatch(r"#|[^\W\d][^:]*", name) for name in names):
            return int(row)
    return None


def _names(grid: Grid, header: int, rows: Array) -> list[str]:
    names = [name if name.strip(",; ") else "" for name in _uncommented(grid, header)]
    if grid.dialect and grid.dialect.delimiter in " \t" and len(rows):
        labels = grid.columns[0].take(rows[:_EDGE])
        one_more = (grid.widths[rows] == len(names) + 1).all() and grid.columns[len(names)][rows[0]].as_py()
        numbered = labels.to_pylist() == [str(row + 1) for row in range(len(labels))]
        if one_more and (numbered or (len(labels.unique()) == len(labels) and not matches(labels, _VALUE).any())):
            return ["", *names]  # R leaves its row names out of the header
    return names


def _without_repeats(grid: Grid, rows: Array, header: int) -> Array:
    """Files that were joined end to end repeat their header."""
    repeats = np.flatnonzero(mask(pc.equal(grid.columns[0], grid.columns[0][header])))
    for column in grid.columns[1:]:
        repeats = repeats[mask(pc.equal(column.take(repeats), column[header]))]
    return np.setdiff1d(rows, repeats, assume_unique=True) if len(repeats) > 1 and len(grid.columns) > 1 else rows


def _check_widths(grid: Grid, rows: Array, named: int) -> None:
    """A cell too many, or in aligned columns one too few, would put values under the wrong names."""
    if grid.dialect is None or not len(rows):
        return
    widths = grid.widths[rows]
    expected = named or int(np.median(widths))
    wrong = rows[widths < expected][:1] if grid.dialect.delimiter == " " else rows[:0]
    long = rows[widths > expected]
    for column in grid.columns[expected:]:
        wrong = np.append(wrong, long[~matches(column.take(long), BLANK)][:1])
    if len(wrong):
        row = int(wrong.min())
        raise OgiveError(
            f"row {row + 1} has {grid.widths[row]} cells where {expected} are expected "
            f"({quoted(grid.dialect.delimiter.join(_row(grid, row)))}); put quotes around a cell that holds "
            "the delimiter, write NA for a missing one, or pass --delimiter or --header"
        )


def _used_columns(grid: Grid, rows: Array, names: list[str]) -> dict[int, str]:
    names = names + [""] * (len(grid.columns) - len(names))
    return {
        index: name
        for index, (name, column) in enumerate(zip(names, grid.columns, strict=True))
        if name or not all(matches(column.take(part), BLANK).all() for part in (rows[:1], rows))
    }


def _numbered(names: dict[int, str]) -> dict[str, int]:
    """A column without a name goes by its number, and equal names are told apart by theirs."""
    names = {index: name or str(number) for number, (index, name) in enumerate(names.items(), 1)}
    counts = Counter(names.values())
    return {
        name if counts[name] == 1 else f"{name} ({number})": index
        for number, (index, name) in enumerate(names.items(), 1)
    }
