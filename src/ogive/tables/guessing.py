"""Which columns can explain a target, when nobody has named them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ogive.data.assignment import may_label
from ogive.data.roles import Candidate, has_word, is_time, name_words
from ogive.errors import OgiveError
from ogive.tables.cells import key
from ogive.tables.columns import Column
from ogive.tables.table import Table
from ogive.words import listed

_ERROR_BARS = ("{}_err", "{}_error", "{}_sd", "{}_std", "{}_se", "{}_sigma", "{}_unc", "{}_uncertainty")
_ID_WORDS = "id|uuid|guid|identifier|rowid|rownames"
_COUNTER_NAMES = (
    r"(.* )?(#|no|nr)|((row|case|record|sample|run|serial) )?number"
    r"|index|idx|row|obs|observation|case|record|sample|run|(unnamed|index level) \d+"
)


def likely_inputs(table: Table, names: list[str], targets: list[str]) -> tuple[dict[str, Column], dict[str, str]]:
    """The inputs, and the reason for passing over each other column."""
    if not (names := table.joined(names)):
        raise OgiveError(f"{table.title} has no column left to be an input; add one, or check --delimiter")
    columns = {name: table.column(name) for name in names if name in table.roles or not has_word(name, _ID_WORDS)}
    reasons = {name: unfit(table, name, columns[name]) if name in columns else "an ID" for name in names}
    times = [column.values for column in columns.values() if column.kind == "date"]
    for name, column in columns.items():
        if reasons[name] or column.kind != "number":
            continue
        if any(_restates(column.values, time) for time in times):
            reasons[name] = "the date again"
        elif key(name) in {key(form.format(target)) for form in _ERROR_BARS for target in targets}:
            reasons[name] = "error bars, for --y-sd"
    reasons |= {name: None for name in names if name in table.roles}
    labels = {name: table.column(name, kind="category") for name in names if reasons[name] == "an ID"}
    groups = {name: column for name, column in labels.items() if _recurs(column)}
    if all(reasons.values()):  # a sole input is no ID, nor constant by mistake
        rest = [name for name in names if reasons[name] not in ("empty", "constant")]
        rest = rest or [name for name in names if reasons[name] == "constant"]
        counters = [name for name in rest if reasons[name] == "a row number" and not _is_counter_name(table, name)]
        rest = counters or rest
        if len(rest) == 1:
            columns[rest[0]], reasons[rest[0]] = table.column(rest[0]), None
        elif not groups:
            raise OgiveError(
                f"no column of {table.title} looks like an input: {with_reasons(reasons)}; name some with --x"
            )
    columns, reasons = groups | columns, reasons | dict.fromkeys(groups)
    inputs = {name: columns[name] for name in names if not reasons[name]}
    return inputs, {name: why for name, why in reasons.items() if why}


def with_reasons(reasons: Mapping[str, str | None]) -> str:
    return listed([f"{name} ({why})" for name, why in reasons.items()])


def is_named_as_id(table: Table, name: str) -> bool:
    return has_word(name, _ID_WORDS) or _is_counter_name(table, name)


def _recurs(column: Column) -> bool:
    """An ID whose values recur names the subject or the site that a row belongs to: a group."""
    return may_label(pd.factorize(column.values.dropna())[0])


def unfit(table: Table, name: str, column: Column) -> str | None:
    values = column.values.dropna()
    if values.empty:
        return "empty"
    if len(values) == len(table) and (values == values.iloc[0]).all():
        return "constant"
    if column.kind == "category":
        return "free text" if values.nunique() > max(0.9 * len(values), min(4, len(table) - 1)) else None
    if column.kind != "number" or (values % 1).any() or not values.is_unique:
        return None
    if name == "x" or is_time(Candidate(name, "number", values)):  # a capital X is what R calls its row numbers
        return None
    in_order = values.is_monotonic_increasing or len(values) >= 20
    counts_rows = values.min() in (0, 1) and values.max() - values.min() == len(table) - 1 and in_order
    return "a row number" if counts_rows or _is_counter_name(table, name) else None


def _restates(numbers: pd.Series, times: pd.Series) -> bool:
    """Whether the numbers are the times in another unit, as decimal years are, to a quarter of a step."""
    if numbers.hasnans or times.hasnans or min(numbers.nunique(), times.nunique()) < 20:
        return False
    elapsed = (times - times.min()) / (times.max() - times.min())
    return bool((elapsed - (numbers - numbers.min()) / np.ptp(numbers)).abs().max() < 0.25 / times.nunique())


def _is_counter_name(table: Table, name: str) -> bool:
    unnamed = table.layout.header is not None and name == "1" == table.names[0]
    return unnamed or bool(re.fullmatch(_COUNTER_NAMES, " ".join(name_words(name))))
