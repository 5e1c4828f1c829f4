"""Rows inside a table that hold the totals of others."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.tables.cells import NO_VALUE, among, mask, matches, present, quoted, sample, tidy
from ogive.tables.dates import DATE
from ogive.tables.grid import Grid
from ogive.tables.layout import Layout, named_rows
from ogive.tables.look import Fitted, holds_values
from ogive.tables.numbers import NUMBER, decimal_mark, parse

LABEL_COLUMNS = 4  # a total's label stands in one of the first few
MOST_CHECKED = 20  # totals; the rest are taken to be like them
_WORDS = "totals?|totale|totaux|totaal|summe|gesamt"
_SUBTOTAL = r"sub[- ]?tota+l[se]?|zwischensumme|sous[- ]total|grand total|gesamtsumme"
_LABEL = rf"\s*(?:(?:.{{0,40}}\W)?(?:{_SUBTOTAL}|{_WORDS})|(?:{_SUBTOTAL}|{_WORDS})\W.{{0,40}}|sum:?)\W*"
_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    "mean": [np.mean],
    "average": [np.mean],
    "median": [np.median],
    "std": [np.std, partial(np.std, ddof=1)],
    "all": [np.sum, np.mean],
}
STATISTIC = rf"\s*(?:{'|'.join(_STATISTICS)}):?\s*"


def labelled(cells: pa.Array) -> Array:
    """Which cells say that their row is a total."""
    # Searching all the bytes is far quicker than matching each cell, and for one letter quicker still.
    letters = (np.frombuffer(cells.buffers()[2] or b"", np.uint8) | 0x20).tobytes()
    if any(all(one in letters for one in stem) and stem in letters for stem in (b"tota", b"sum", b"gesamt")):
        return matches(cells, _LABEL)
    return np.zeros(len(cells), bool)


def without_totals(grid: Grid, layout: Layout, labels: list[str], unwanted: list[str]) -> Layout:
    """`labels` and `unwanted` are --categories and --missing."""
    used = list(layout.columns.values())
    if used and next(iter(layout.columns)) not in labels:
        layout = layout.without(_statistics(grid, layout.rows, used), "statistics of the others")
    for name, index in list(layout.columns.items())[:LABEL_COLUMNS]:
        rows = layout.rows
        cells = grid.columns[index].take(rows)
        marked = labelled(cells)
        if name in labels or not marked.any() or marked.mean() > 0.5:
            continue
        words = present(cells.filter(marked), [])
        others = present(sample(cells.filter(~marked)), NO_VALUE).drop_null()
        first, count = tidy(words[0].as_py()), int(marked.sum())
        which = named_rows(rows[marked])
        among_values = len(others) > 0 and matches(others, f"{NUMBER}|{DATE}").mean() > 0.9
        if not (
            first in unwanted
            or (among_values and index == used[0])
            or matches(words, rf".*\b(?:{_SUBTOTAL})\b.*").any()
        ):
            sums, gaps = _compared(grid, rows, used, marked)
            if not sums.any():
                if matches(words, f"(?:{_WORDS}):?").any() or gaps:
                    ways = f"--missing {first!r} skips it, and --categories {name!r} marks it as a label"
                    note = f"{quoted(first)} in {which} is no sum, so it is kept ({ways})"
                    layout = replace(layout, notes=[*layout.notes, note])
                continue
            if not (gaps or among_values) and count > 1 and len(words.unique()) == 1:
                raise OgiveError(
                    f"{quoted(first)} in column {name!r}, {which}, marks sums of other rows; pass --missing "
                    f"{first!r} to skip those, or --categories {name!r} to keep them as data"
                )
        layout = layout.without(rows[marked], f"{'totals' if count > 1 else 'a total'} ({quoted(first)})")
    if len(used) > 1 and len(layout.rows) > 3:
        layout = layout.without(layout.rows[_unlabelled_sums(grid, layout.rows, used)], "sums of others")
    return layout


def without_later_totals(grid: Grid, layout: Layout, fitted: Fitted, unwanted: list[str]) -> Layout:
    """In new rows a sum may be chance, so each row is judged by itself: could it be predicted, and is it wanted?"""
    fitted, used = fitted or {}, list(layout.columns.values())
    for index in used[:LABEL_COLUMNS]:
        rows = layout.rows[labelled(grid.columns[index].take(layout.rows))]
        words = present(grid.columns[index].take(rows), [])
        no_data = matches(words, rf".*\b(?:{_SUBTOTAL})\b.*") | (index == used[0] and holds_values(fitted, index))
        for other in (other for other, column in fitted.items() if column.kind == "date"):
            no_data |= matches(grid.columns[other].take(rows), r"\s*")
        no_data &= ~among(words, list(fitted[index].levels) if index in fitted else [])
        layout = layout.without(rows[no_data | among(words, unwanted)], "totals")
    return layout


def _statistics(grid: Grid, rows: Array, used: list[int]) -> Array:
    """Last rows such as `Average` whose every number is, as rounded, a statistic of its column."""
    leads = grid.columns[used[0]].take(rows[-6:]).to_pylist()
    count = 0
    while count < len(leads) and re.fullmatch(f"{STATISTIC}|{_LABEL}", leads[-1 - count], re.IGNORECASE):
        count += 1
    if not count or len(rows) < count + 2 or matches(grid.columns[used[0]].take(rows[:-count]), STATISTIC).any():
        return rows[:0]
    last = rows[-count:]
    words = [lead.strip(": ").lower() for lead in leads[-count:]]
    tried, agrees = np.zeros(count, bool), np.isin(words, list(_STATISTICS))
    for index in used[1:]:
        cells = present(grid.columns[index].take(rows), NO_VALUE)
        mark = decimal_mark(sample(cells)) or "."
        values = parse(cells, mark).values
        above, own = values[:-count][np.isfinite(values[:-count])], values[-count:]
        if len(above) < 2:
            continue
        for at in np.flatnonzero(agrees & ~np.isnan(own)).tolist():
            places = len(re.sub(r"\D.*", "", cells[at - count].as_py().partition(mark)[2]))
            rounding = min(0.51 * 10.0**-places, np.ptp(above) / 50) + 1e-9 * abs(own[at])  # more would be chance
            tried[at] = True
            agrees[at] = any(abs(own[at] - statistic(above)) <= rounding for statistic in _STATISTICS[words[at]])
    return last[tried & agrees]


def _unlabelled_sums(grid: Grid, rows: Array, used: list[int]) -> Array:
    """As a spreadsheet's AutoSum leaves them: nothing in the first column, and nothing but sums in the others."""
    bare = mask(pc.equal(pc.utf8_trim_whitespace(grid.columns[used[0]].take(rows)), ""))
    last = bare & (np.arange(len(rows)) == len(rows) - 1)
    for marked in (bare, last):
        if marked.any() and not marked[0] and marked.mean() <= 1 / 4:
            written = [any(grid.columns[j][row].as_py().strip() for row in rows[marked][:3]) for j in used]
            if (_compared(grid, rows, used, marked, least=3, share=1.0)[0] == written).all():
                return marked
    return np.zeros(len(rows), bool)


def _compared(
    grid: Grid, rows: Array, used: list[int], marked: Array, least: int = 2, share: float = 0.6
) -> tuple[Array, bool]:
    """In which columns a `share` of the marked rows add up `least` others, and whether they leave out a label."""
    at = np.flatnonzero(marked)
    if len(at) > MOST_CHECKED:
        rows, marked, at = rows[: at[MOST_CHECKED]], marked[: at[MOST_CHECKED]], at[:MOST_CHECKED]
    sums, gaps = [], False
    for index in used:
        cells = present(grid.columns[index].take(rows), NO_VALUE)
        filled = mask(cells.is_valid())
        gaps |= bool(filled[~marked].all() and not filled[marked].any())
        values = parse(cells, decimal_mark(sample(cells)) or ".").values
        terms = np.where(marked | ~np.isfinite(values), 0, values)
        running = np.cumsum([terms, terms != 0], axis=1)
        so_far, whole = running[:, at], running[:, -1:]
        # The rows since the last total, those up to the next, all above, and all of the table.
        runs = np.diff(so_far, prepend=0), np.diff(so_far, append=whole), so_far, whole
        fits = [np.isclose(total, values[at], 1e-3, 0) & (count >= least) for total, count in runs]
        counts_rows = (np.diff(values) == 1).all()  # in which 3 follows 1 and 2 without being their sum
        sums.append(not counts_rows and np.any(fits, axis=0).mean() >= share)
    return np.array(sums), gaps
