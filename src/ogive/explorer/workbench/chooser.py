"""The controls at the top of the workbench: what to predict, from which columns, and how to read the file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from ogive.data.roles import Role
from ogive.errors import OgiveError
from ogive.explorer.controls import Button, Note, Select, TextField, Together, Toggle
from ogive.explorer.page import Control, ControlGroup, Outcome
from ogive.explorer.workbench import opening
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.choice import CONTROL_NAMES, Choice, first_choice, in_page_words
from ogive.words import counted

MOST_COLUMNS_UNFOLDED = 12
GUESS = "guess"
_ROLES = {role: role for role in get_args(Role) if role != "ignored"}
_EXTRAS = {"y_sd": "error bars", "exposure": "exposure", "trials": "trials"}
_DATES = {GUESS: None, "day first": True, "month first": False}


def choice_groups(bench: Bench) -> Iterator[ControlGroup]:
    choice, applied = bench.choice, bench.work.origin.choice
    if choice is None or applied is None:
        return
    is_asked, title = bool(applied.question), "Columns"
    if choice.columns:
        title = f"Predict {choice.target} from {counted(len(choice.inputs), 'column')}"
    folded = len(choice.columns) > MOST_COLUMNS_UNFOLDED and not is_asked
    yield ControlGroup(
        "columns", list(_columns(bench, choice, is_asked or choice != applied)), title, "above", folded
    )
    place: Any = "above" if is_asked else "below"
    yield ControlGroup("reading", list(_reading(bench, choice)), "How the file is read", place, bool(choice.ticked))


def _columns(bench: Bench, choice: Choice, is_pending: bool) -> Iterator[Control]:
    """Nothing is searched until the button is pressed."""

    def tick(name: str, used: bool) -> Bench:
        return bench.but(choice=replace(choice, ticked=choice.ticked | {name} if used else choice.ticked - {name}))

    def cast(name: str, role: str) -> Bench:
        roles = {one: own for one, own in choice.roles.items() if one != name and not (own == role in _EXTRAS)}
        return bench.but(choice=replace(choice, roles=roles if role == GUESS else roles | {name: role}))

    def search() -> Outcome:
        try:
            return bench.opened(opening.on_choice(choice, choice.read(), bench.work))
        except OgiveError as error:
            raise OgiveError(in_page_words(str(error))) from None

    if choice.question:
        yield Note("question", choice.question, "alert")
    if len(choice.sheets) > 1:
        sheets, sheet = {name: name for name in choice.sheets}, str(choice.source.options.sheet)
        sheets = sheets if sheet in sheets else {sheet: "as found"} | sheets
        yield Select("sheet", "sheet", sheet, sheets, on=lambda name: _reread(bench, choice, sheet=name))
    if not choice.columns:
        return
    names = {name: name for name in choice.columns}
    yield Select("target", "predict", choice.target, names, on=lambda y: bench.but(choice=choice.predicting(y)))
    yield Note("from", "from", "name")
    found = {field.name: field.role for field in bench.work.data.inputs.fields}
    for k, name in enumerate(choice.columns):
        own: list[Control] = [Toggle(f"input{k}", name, name in choice.ticked, on=partial(tick, name))]
        if name in choice.ticked:
            role, roles = choice.roles.get(name) or found.get(name) or GUESS, {GUESS: GUESS} | _ROLES | _EXTRAS
            own.append(Select(f"role{k}", f"Role of {name}", role, roles, look="quiet", on=partial(cast, name)))
        if name != choice.target:
            yield Together(f"column{k}", name, own)
    yield Button("search", "Find a model", on=search, enabled=is_pending, primary=is_pending)


def _reread(bench: Bench, choice: Choice, **options: Any) -> Bench:
    """The columns stay chosen if the table still has them."""
    try:
        source = replace(choice.source, options=replace(choice.source.options, **options))
        fresh = first_choice(source)[0]
    except OgiveError as error:
        raise OgiveError(in_page_words(str(error))) from None
    if choice.ticked and fresh.ticked and fresh.columns == choice.columns:
        fresh = replace(choice, source=source, question="")
    return bench.but(choice=fresh)


def _reading(bench: Bench, choice: Choice) -> Iterator[Control]:
    options = choice.source.options

    def typed(name: str, text: str) -> Bench:
        value: Any = text.strip() or None
        if isinstance(getattr(options, name), tuple | list):
            value = tuple(word.strip() for word in text.split(";") if word.strip())
        elif name == "header" and value is not None:
            if not value.isdecimal():
                raise OgiveError(f"{text[:40]!r} is no row number; write one from 1, or 0 if there are no names")
            value = int(value[:9])
        return _reread(bench, choice, **{name: value})

    dates = next(name for name, value in _DATES.items() if value is options.day_first)
    orders = {name: name for name in _DATES}
    yield Select("dates", "dates", dates, orders, on=lambda name: _reread(bench, choice, day_first=_DATES[name]))
    for name in "decimal", "delimiter", "header", "missing", "categories", "order", "timezone", "encoding":
        value = getattr(options, name)
        text = (
            "; ".join(map(str, value)) if isinstance(value, tuple | list) else "" if value is None else str(value)
        )
        yield TextField(
            name, CONTROL_NAMES[name], {"\t": "tab", " ": "space"}.get(text, text), on=partial(typed, name)
        )
    yield Note("reading-note", "What is left empty is worked out from the file. Put ; between several entries.")
