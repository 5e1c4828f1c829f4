"""Which columns are inputs, and reading a later file the way that the fitted one was read."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.errors import OgiveError
from ogive.tables.cells import key
from ogive.tables.columns import Column
from ogive.tables.options import ReadOptions
from ogive.tables.table import Table
from ogive.words import counted, listed

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior

_TIME_WORDS = (
    "t|time|timestamp|date|datum|year|yr|quarter|month|week|day|doy|hour|minute|second|step|period|epoch|cycle"
    "|age|lag"
)
_ERROR_BARS = ("{}_err", "{}_error", "{}_sd", "{}_std", "{}_se", "{}_sigma", "{}_unc", "{}_uncertainty")
_ID_WORDS = "id|uuid|guid|identifier|rowid|rownames"
_COUNTER_NAMES = (
    r"(.* )?(#|no|nr)|((row|case|record|sample|run|serial) )?number"
    r"|index|idx|row|obs|observation|case|record|sample|run|(unnamed|index level) \d+"
)


@dataclass(frozen=True)
class Dataset:
    """Columns in their roles. Both frames are indexed by the file's row numbers."""

    x: pd.DataFrame
    roles: pd.DataFrame  # "y" and whatever other roles were asked for
    names: dict[str, str]  # the column that plays each role
    recipe: dict[str, Any]  # JSON for `read_inputs`
    account: str  # how the file was read, in two lines
    left_out: int
    remarks: list[str]  # what was decided about single columns

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        if "y+1" in self.names:
            return self.roles[_targets(self.names)].rename(columns=self.names)
        return self.roles["y"].rename(self.names["y"])

    @property
    def others(self) -> dict[str, Any]:
        """The error bars and any exposures, as keywords of `og.fit`."""
        exposure = {role: self.roles[role].rename(name) for role, name in self.names.items() if role == "exposure"}
        return {"y_sd": self.error_bars("y_sd"), **exposure}

    def error_bars(self, role: str) -> pd.Series | None:
        """The column in this role, if it was asked for, once every row is seen to have a usable value."""
        if role not in self.names:
            return None
        values = self.roles[role]
        if values.dtype.kind not in "if":
            raise OgiveError(f"column {self.names[role]!r} must hold numbers to serve as error bars")
        if len(bad := values[~(values >= 0)]):
            fault = "missing" if np.isnan(bad.iloc[0]) else f"negative ({bad.iloc[0]:g})"
            others = f" (and {len(bad) - 1:,} more)" if len(bad) > 1 else ""
            raise OgiveError(
                f"row {bad.index[0]}{others}, column {self.names[role]!r}: the error bar is {fault}; "
                "fill it in, or remove the row"
            )
        return values


def read_dataset(
    source: str | os.PathLike[str],
    y: str,
    x: Sequence[str] = (),
    options: ReadOptions | None = None,
    **roles: str | None,
) -> Dataset:
    """Reads a target and its inputs, without the rows that lack a target, a time or a place.

    Without `x`, the inputs are all columns that can explain something. Keywords name columns with other
    roles, such as `y_sd="error"`; these are no inputs.
    """
    asked = given_roles(y=y, **roles)
    table = Table(source, options, list(asked.values()))
    return dataset_of(table, *find_roles(table, asked, x))


def given_roles(**roles: str | None) -> dict[str, str]:
    return {role: name for role, name in roles.items() if name is not None}


def find_roles(table: Table, asked: Mapping[str, str], x: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The table's own names for the column in each role, and for the chosen inputs."""
    if given := [name for role, name in asked.items() if role.startswith("y+")]:  # each may name several targets
        targets = {f"y+{j}" if j else "y": name for j, name in enumerate(table.find_all(given) or given)}
        asked = targets | {role: name for role, name in asked.items() if not role.startswith("y+")}
    names = {role: table.find(name) for role, name in asked.items()}
    table.require_rows()
    chosen = table.find_all(x)
    for role, name in names.items():
        if name in chosen or (role != "y" and name == names["y"]):
            raise OgiveError(f"column {name!r} is given for two roles; name it only once")
    return names, chosen


def _targets(names: Mapping[str, str]) -> list[str]:
    return [role for role in names if role.partition("+")[0] == "y"]


def dataset_of(table: Table, names: dict[str, str], chosen: Sequence[str], apart: Sequence[str] = ()) -> Dataset:
    """`read_dataset` on an open table. The columns that are set `apart` are no inputs."""
    from ogive.model.gaps import locates

    played = {role: table.column(name) for role, name in names.items()}
    if played["y"].kind == "date":
        raise OgiveError(f"the target {names['y']!r} holds dates; give --y a column of numbers or labels")
    unused: dict[str, str] = {}
    if chosen:
        inputs = {name: table.column(name) for name in table.joined(chosen)}
    else:
        taken = {*names.values(), *apart}
        inputs, unused = _likely_inputs(table, [name for name in table.names if name not in taken], names["y"])

    used, left_out = np.ones(len(table), dtype=bool), []
    needed = {name: column for name, column in inputs.items() if len(inputs) == 1 or locates(name, column.kind)}
    no_target = np.all([played[role].values.isna() for role in _targets(names)], axis=0)
    gaps = {" or ".join(names[role] for role in _targets(names)): no_target}
    for name, gap in (gaps | {name: column.values.isna().to_numpy() for name, column in needed.items()}).items():
        if count := np.count_nonzero(lacking := used & gap):
            left_out.append(f"{count:,} without {name!r}")
            used &= ~lacking
        if not used.any():
            raise OgiveError(f"{table.title} has no usable row with a value for {name!r}; choose another column")

    x_frame = frame_of(table, inputs)[used]
    account = f"Read {table.title}: {counted(len(x_frame), 'row')} used"
    account += f", left out {' and '.join(left_out)}" if left_out else ""
    remarks = remarks_on({names[role]: column for role, column in played.items()} | inputs)
    account = "; ".join([account, *table.notes, *remarks]) + ".\n"
    account += _describe(inputs, x_frame)
    if unused:
        account += f" Not used unless named in --x: {listed([f'{name} ({why})' for name, why in unused.items()])}."
    recipe = {
        "inputs": {name: column.recipe for name, column in inputs.items()},
        "roles": {role: {"name": names[role], **column.recipe} for role, column in played.items()},
        "missing": [str(code) for code in table.options.missing],
        "timezone": table.options.timezone,
        "numbered": table.names if table.layout.header is None else None,
    }
    return Dataset(
        x_frame, frame_of(table, played)[used], names, recipe, account, len(table) - len(x_frame), remarks
    )


def read_inputs(
    source: str | os.PathLike[str], recipe: Mapping[str, Any], options: ReadOptions | None = None
) -> tuple[pd.DataFrame, str]:
    """Every row of a later file, read as the fitted one was, and an account of it."""
    table = later_table(source, recipe, options)
    inputs = inputs_of(table, recipe)
    frame, remarks = frame_of(table, inputs), remarks_on(inputs)
    account = "; ".join([f"Read {table.title}: {counted(len(frame), 'row')}", *table.notes, *remarks])
    return frame, f"{account}.\n{_describe(inputs, frame)}"


def later_table(source: str | os.PathLike[str], recipe: Mapping[str, Any], options: ReadOptions | None) -> Table:
    """A later file, opened with the options and the column names of the fitted one."""
    options = options or ReadOptions()
    missing = [*recipe.get("missing", ()), *options.missing]
    options = replace(options, missing=missing, timezone=options.timezone or recipe.get("timezone"))
    table = Table(source, options, list(recipe["inputs"]))
    table.require_rows()
    if table.layout.header is None or (recipe.get("by_position") and not set(recipe["inputs"]) <= set(table.names)):
        _name_columns(table, recipe)
    return table


def inputs_of(table: Table, recipe: Mapping[str, Any]) -> dict[str, Column]:
    inputs = {}
    for name, known in recipe["inputs"].items():
        parts = known.get("parts", {})
        if parts and {key(part) for part in parts.values()} <= {key(name) for name in table.names}:
            inputs[name] = table.assembled({part: table.find(column) for part, column in parts.items()}, known)
        else:
            inputs[name] = table.column(table.find(name, by_number=table.layout.header is None), known)
    return inputs


def recipe_of(post: "Posterior") -> dict[str, Any]:
    """The recipe that was saved with a model, or else what the model itself knows of its inputs."""
    if "table" in post.notes:
        return post.notes["table"]
    inputs = {field.name: {"kind": field.kind, "levels": list(field.levels)} for field in post.inputs.fields}
    return {"inputs": inputs, "by_position": post.inputs.form in ("vector", "matrix")}


def _name_columns(table: Table, recipe: Mapping[str, Any]) -> None:
    """Without a header, only the number of columns can show which is which."""
    needed = [part for name, known in recipe["inputs"].items() for part in known.get("parts", {0: name}).values()]
    layouts = [list(recipe["inputs"])] if len(recipe["inputs"]) == 1 or recipe.get("by_position") else []
    if fitted := recipe.get("numbered"):
        target = recipe["roles"]["y"]["name"]
        layouts += [
            fitted,
            [name for name in fitted if name != target],
            [name for name in fitted if name in needed],
        ]
    for names in layouts:
        if len(names) == len(table.names):
            return table.rename(names)
    raise OgiveError(
        f"the {len(table.names)} columns of {table.title} cannot be matched to the model's inputs; "
        f"give it a header that names {', '.join(map(repr, needed))}"
    )


def _likely_inputs(table: Table, names: list[str], target: str) -> tuple[dict[str, Column], dict[str, str]]:
    """The inputs, and the reason for passing over each other column."""
    if not (names := table.joined(names)):
        raise OgiveError(f"{table.title} has no column left to be an input; add one, or check --delimiter")
    columns = {name: table.column(name) for name in names if not _has_word(name, _ID_WORDS)}
    reasons = {name: _unfit(table, name, columns[name]) if name in columns else "an ID" for name in names}
    times = [column.values for column in columns.values() if column.kind == "date"]
    for name, column in columns.items():
        if reasons[name] or column.kind != "number":
            continue
        if any(_restates(column.values, time) for time in times):
            reasons[name] = "the date again"
        elif key(name) in {key(form.format(target)) for form in _ERROR_BARS}:
            reasons[name] = "error bars, for --y-sd"
    if all(reasons.values()):  # a sole input is no ID, nor constant by mistake
        rest = [name for name in names if reasons[name] not in ("empty", "constant")]
        rest = rest or [name for name in names if reasons[name] == "constant"]
        counters = [name for name in rest if reasons[name] == "a row number" and not _is_counter_name(table, name)]
        if len(rest := counters or rest) != 1:
            passed = listed([f"{name} ({why})" for name, why in reasons.items()])
            raise OgiveError(f"no column of {table.title} looks like an input: {passed}; name some with --x")
        columns[rest[0]], reasons[rest[0]] = table.column(rest[0]), None
    inputs = {name: columns[name] for name in names if not reasons[name]}
    return inputs, {name: why for name, why in reasons.items() if why}


def _unfit(table: Table, name: str, column: Column) -> str | None:
    values = column.values.dropna()
    if values.empty:
        return "empty"
    if len(values) == len(table) and (values == values.iloc[0]).all():
        return "constant"
    if column.kind == "category":
        return "free text" if values.nunique() > max(0.9 * len(values), min(4, len(table) - 1)) else None
    is_axis = name == "x" or _has_word(name, _TIME_WORDS)  # a capital X is what R calls its row numbers
    if column.kind != "number" or is_axis or (values % 1).any() or not values.is_unique:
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
    return unnamed or bool(re.fullmatch(_COUNTER_NAMES, " ".join(_words(name))))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(f"(?:{pattern})s?", word) for word in _words(name))


def frame_of(table: Table, columns: dict[str, Column]) -> pd.DataFrame:
    frame = pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)
    return frame.set_axis(pd.Index(table.layout.rows + 1, name="row"))


def _describe(inputs: dict[str, Column], frame: pd.DataFrame) -> str:
    groups = defaultdict(list)
    for name, column in inputs.items():
        values = frame[name]
        if column.kind == "date" and values.notna().any():
            parts = " + ".join(column.recipe.get("parts", {}).values())
            about = f"date{parts and ' from ' + parts}, {values.min().date()} to {values.max().date()}"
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
