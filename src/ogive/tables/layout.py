"""Finding the table among titles, comments, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.tables.cells import BLANK, NO_VALUE, among, key, keys_in, mask, matches, present, quoted, tidy
from ogive.tables.grid import Grid
from ogive.tables.look import EDGE, VALUE, Fitted, Look, holds_values
from ogive.tables.options import ReadOptions
from ogive.tables.schema import Schema
from ogive.words import and_more

_SUMMARY = r"(?:grand )?(?:totals?|summe|gesamt|totaal)\b.*|(?:sum|mean|average|median|std|all):?"
_REMARK = r"(?s)\s*(?:#+(?:\W.*)?|%\s.*|```.*)"  # unlike #4 or #ff0000


@dataclass(frozen=True)
class Layout:
    """Each row below the header that is not empty is either in `rows` or in `skipped`."""

    header: int | None  # indices into the grid
    rows: Array
    columns: dict[str, int]
    notes: list[str]
    skipped: dict[str, Array] = field(default_factory=dict)  # under what they were taken for

    @classmethod
    def of_names(cls, names: Sequence[str], count: int, notes: list[str]) -> "Layout":
        """For a file that has nothing but these columns."""
        return cls(0, np.arange(1, count + 1), _numbered(dict(enumerate(names))), notes)

    def without(self, rows: Array, reason: str) -> "Layout":
        """The only way for a row to leave the table, so that none goes unreported."""
        if not len(rows):
            return self
        skipped = self.skipped | {reason: np.union1d(self.skipped.get(reason, rows), rows)}
        return replace(self, rows=self.rows[~np.isin(self.rows, rows)], skipped=skipped)

    @property
    def on_skipped(self) -> list[str]:
        return [f"{named_rows(rows)} skipped as {reason}" for reason, rows in self.skipped.items()]

    def fitted(self, schema: Schema | None) -> Fitted:
        """None unless the schema speaks of some of these columns."""
        sources = {} if schema is None else schema.sources
        return {index: sources[key(name)] for name, index in self.columns.items() if key(name) in sources} or None


def named_rows(rows: Array) -> str:
    return f"row {rows[0] + 1}{and_more(len(rows) - 1)}"


def find_layout(grid: Grid, options: ReadOptions, wanted: Sequence[str], schema: Schema | None = None) -> Layout:
    """The `wanted` names decide between likely headers.

    With the `schema` of a fit, its columns' types tell data from notes, and not the other rows at hand.
    """
    header_row = options.header
    missing = [word for word in options.missing_words if not re.fullmatch(_SUMMARY, word, re.IGNORECASE)]
    rows, marked = _rows_and_marked(grid)
    plain = rows[~np.isin(rows, marked)] if len(marked) else rows
    if len(rows) and not len(plain):
        plain = marked[~matches(grid.columns[0].take(marked), _REMARK)]
    if not len(plain):
        raise OgiveError("it is empty; save the table again")
    if header_row is not None and header_row > len(grid.widths):
        raise OgiveError(f"it has only {len(grid.widths)} rows, so --header {header_row} is too far down")
    header, first = _start(grid, plain, marked, header_row, wanted, schema)
    if header is not None:
        rows = rows[np.searchsorted(rows, header + 1) :]
    names = [] if header is None else _names(grid, header, plain[plain > header])
    notes = ["no header, so columns go by number"] if header is None else []
    notes += [f"header in row {header + 1}"] if header else []
    layout = Layout(header, rows, _numbered(dict(enumerate(names))), notes).without(rows[rows < first], "titles")
    if header is None and schema and schema.numbered and len(schema.columns) == len(grid.columns):
        layout = replace(layout, columns=_numbered(dict(enumerate(schema.columns))))
    fitted = layout.fitted(schema)
    layout = layout.without(_comments(grid, layout.rows, marked, len(names), fitted, missing), "comments")
    if header is not None:
        layout = layout.without(_repeats(grid, layout.rows, header), "the header again")
    if len(layout.rows):
        look = Look.at_ends(grid, layout.rows, fitted, missing)
        units = header is not None and len(look.rows) > 1 and _opens_with_units(look)
        ending = _notes_below(grid, look, rows, int(units), len(names))
        layout = layout.without(look.rows[: int(units)], "units").without(ending, "notes or totals below the table")
    _check_widths(grid, layout.rows, len(names))
    return replace(layout, columns=_numbered(_used_columns(grid, layout.rows, names)))


def _rows_and_marked(grid: Grid) -> tuple[Array, Array]:
    """The rows that hold something, and those of them that begin as a comment does."""
    if not grid.columns:
        return np.arange(0), np.arange(0)
    lead = grid.columns[0]
    # Comparing is much quicker than matching, and empty cells, spaces, # and % all sort before "-".
    unusual = np.flatnonzero(mask(pc.less(lead, "-")) | mask(pc.starts_with(lead, "`")))
    cells = lead.take(unusual)
    blank = unusual[matches(cells, BLANK)]
    for column in grid.columns[1:]:
        blank = blank[matches(column.take(blank), BLANK)]
    marked = unusual[matches(cells, r"(?s)\s*(?:#|%\s|```).*") & ~among(cells, NO_VALUE)]
    return np.delete(np.arange(len(lead)), blank), marked


def _comments(grid: Grid, rows: Array, marked: Array, named: int, fitted: Fitted, missing: list[str]) -> Array:
    """The marked rows that cannot be data. `#4 Elm St` is an address; `#4` in a column of numbers is not."""
    marked = marked[np.isin(marked, rows)]
    if not len(marked):
        return marked
    others, own = rows[~np.isin(rows, marked)], Look(grid, marked, missing=missing)
    width = named or np.median(grid.widths[others if len(others) else marked])
    if fitted is not None:
        numeric = np.array([holds_values(fitted, index) for index in range(len(grid.columns))])
    elif len(others):
        look = Look.at_ends(grid, others)
        numeric = look.values.sum(axis=0) > 4 * look.words.sum(axis=0)
    else:
        numeric = np.zeros(len(grid.columns), bool)
    lead = present(grid.columns[0].take(marked), [])
    remark, valued = matches(lead, _REMARK), own.values[:, 1:].any(axis=1)
    short, long = grid.widths[marked] < width, own.written[:, int(width) :].any(axis=1)
    unfit = short | long | (own.words[:, 1:] & numeric[1:]).any(axis=1)
    comment = np.where(remark, unfit | (own.fill == 1), unfit & ~valued)
    if grid.dialect and grid.dialect.delimiter == " ":
        comment |= remark
    if numeric[0]:  # a row that was struck out, or words where a value must be
        comment |= matches(lead, rf"[#%]+ ?(?:{VALUE})") | remark | ~valued
    if fitted and 0 in fitted:
        comment &= ~among(lead, list(fitted[0].levels))
    return marked[comment]


def _start(
    grid: Grid, rows: Array, marked: Array, header_row: int | None, wanted: Sequence[str], schema: Schema | None
) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row that may be data."""
    if header_row:
        return header_row - 1, header_row
    if header_row is None and schema and not schema.numbered:
        for row in np.union1d(rows[:EDGE], marked[:EDGE]).tolist():
            if _names_inputs(grid, row, schema):
                return row, row + 1
    look = Look.at_ends(grid, rows)
    header, first = _find_header(look, wanted) if header_row is None else (None, 0)
    if header is not None and schema and schema.numbered and not look.strays[look.rows == header].any():
        header, header_row = (header, None) if _names_inputs(grid, header, schema) else (None, 0)
    if header_row == 0:
        full = look.has_values | ((look.fill >= look.usual_fill) & (look.strays == 0))
        first = look.rows[np.argmax(full)] if np.argmax(full) else 0
    if header is None and header_row is None and (below := rows[rows >= first]).size:
        header = _commented_header(grid, marked[marked < below[0]], below[0])
    return header, first


def _names_inputs(grid: Grid, row: int, schema: Schema) -> bool:
    found = set(map(key, _uncommented(grid, row)))
    forms = [({key(name)}, set(map(key, one.parts.values()))) for name, one in schema.inputs.items()]
    return bool(forms) and all(whole <= found or (parts and parts <= found) for whole, parts in forms)


def _find_header(look: Look, wanted: Sequence[str]) -> tuple[int | None, int]:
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
    # A row with NA for every value is data.
    gaps = np.asarray(look.matching("NA|N/A|NaN|null")[:, look.numeric].all(axis=1))
    above = [at for at in range(start) if look.words[at].any() and not (look.clean[at] or gaps[at])]
    if not above:
        return None, 0

    def merit(at: int) -> tuple[int, ...]:
        return look.words[at].sum(), look.fill[at], named(at), not (look.is_units(at) or look.recurs(at)), at

    best = look.text[max(above, key=merit)]
    at = next(at for at in above if (look.text[at] == best).all())  # it may be repeated
    only_first = look.fill[at] == 1 and look.written[at, np.argmax(look.written[start])]
    if look.fill[at] < look.usual_fill / 2 or (only_first and look.usual_fill > 1):
        return None, look.rows[above[-1]] + 1  # a title
    return look.rows[at], look.rows[at] + 1


def _opens_with_units(look: Look) -> bool:
    """Or with a second header. Either has words in a column of values, or nothing but dashes."""
    dashes = len(look.numeric) > 1 and look.matching(":?-+:?")[0, look.written[0]].all()
    return not look.has_values[0] and bool(dashes or look.strays[0] >= 2 or (look.strays[0] and look.is_units(0)))


def _counts_up(look: Look, at: int) -> bool:
    """Whether a row is 2019, 2020, … or 0, 1, 2, …: names, though they look like data."""
    cells = list(look.text[at, look.values[at]])
    if not cells or not re.fullmatch(r"0|(19|20)\d\d", cells[0]) or len(cells) < (3 if cells[0] == "0" else 2):
        return False
    return cells == [str(int(cells[0]) + step) for step in range(len(cells))]


def _notes_below(grid: Grid, look: Look, written: Array, first: int, named: int) -> Array:
    """The last rows, from where they can no longer be data. `written` are all rows that are not empty."""
    end, width = len(look.rows), named or np.median(grid.widths[look.rows])
    for at in range(len(look.rows) - 1, first, -1):
        row, column = look.rows[at], int(np.argmax(look.written[at]))
        lead = look.text[at, column]
        if not look.words[at, column] or look.recurs(at, column):
            break
        apart = written[np.searchsorted(written, row) - 1] < row - 1
        footnote = bool(re.search(r"^[*†©]|^[^\d:]+:( |$)", lead))
        prose = footnote or bool(re.search(r"^[(\[]|:( |$)|( .*){3}", lead)) or look.written[at, int(width) :].any()
        summary = look.numeric[column] and re.fullmatch(_SUMMARY, lead, re.IGNORECASE)
        if look.has_values[at]:
            is_note = summary or (look.strays[at] and (apart or (prose and look.values[at].sum() == 1)))
        elif width == 1:
            is_note = apart and prose and look.numeric.any()
        elif look.strays[at] or grid.widths[row] != width:
            is_note = summary or apart or prose or (look.numeric[column] and look.fill[at] == 1)
        else:
            is_note = look.fill[at] == 1 and (footnote or (apart and prose))
        if is_note:
            end = at
        elif look.clean[at] or not look.numeric.any():
            break
    return look.rows[end:]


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
        labels = grid.columns[0].take(rows[:EDGE])
        one_more = (grid.widths[rows] == len(names) + 1).all() and grid.columns[len(names)][rows[0]].as_py()
        numbered = labels.to_pylist() == [str(row + 1) for row in range(len(labels))]
        if one_more and (numbered or (len(labels.unique()) == len(labels) and not matches(labels, VALUE).any())):
            return ["", *names]  # R leaves its row names out of the header
    return names


def _repeats(grid: Grid, rows: Array, header: int) -> Array:
    """Files that were joined end to end repeat their header."""
    repeats = np.flatnonzero(mask(pc.equal(grid.columns[0], grid.columns[0][header])))
    for column in grid.columns[1:]:
        repeats = repeats[mask(pc.equal(column.take(repeats), column[header]))]
    return repeats[np.isin(repeats, rows)] if len(repeats) > 1 and len(grid.columns) > 1 else rows[:0]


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
