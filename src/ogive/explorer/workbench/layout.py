"""The workbench's page: its panels, and the controls around them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from ogive.data.frames import read_cells
from ogive.data.inputs import Field
from ogive.errors import OgiveError
from ogive.explorer.controls import Button, Note, Readout, Select, TextField, Toggle, Upload, shown
from ogive.explorer.events import typed_number
from ogive.explorer.page import Control, ControlGroup, Outcome, Page
from ogive.explorer.workbench import exports, extras, opening, panels
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.builder import model_groups
from ogive.explorer.workbench.work import Source

Made = TypeVar("Made")

_PANELS = {"curve": panels.curve_panels, "maps": panels.map_panels, "slices": panels.slice_panels}
_GOALS = {"none": "Off", "highest": "Highest", "lowest": "Lowest"}
_EDITING = "Click to add a point, drag to move it, click it to switch it off. Drag the background to pan."
_SLICING = "Each panel varies one input, and holds the others at their handles, which you can drag."


class Workbench(Bench):
    def page(self) -> Page:
        return _page(self)


def _page(bench: Bench) -> Page:
    work, shape, remarks = bench.work, panels.shape_of(bench.work), []

    def optional(wanted: bool, make: Callable[[Bench], Made]) -> Made | None:
        """A picture that this model cannot give leaves a remark, and the rest of the page."""
        try:
            return make(bench) if wanted else None
        except OgiveError as error:
            remarks.append(f"Not shown: {error}.")
            return None

    suggestion = optional(bench.goal != "none", extras.suggest)
    bench, pictures = _PANELS[shape](bench, suggestion.row if suggestion else None)
    pictures += [suggestion.panel] if suggestion else []
    pictures += optional(bench.components and shape == "curve", extras.component_panels) or []
    pictures += optional(bench.matrix, extras.matrix_panels) or []
    if shape == "slices" or any(panel.handles for panel in pictures) or not len(work.data):
        remarks.append(_SLICING if shape == "slices" else _EDITING)
    elif panels.is_editable(work):
        remarks.append(f"Zoom in to {panels.MOST_HANDLES} points or fewer to drag them.")
    if work.post and work.post.core.ensemble:
        remarks.append("Until the first edit, the bands also allow for uncertain parameters.")
    if work.post and work.post.approximation:
        remarks.append(f"Approximate: {work.post.approximation}.")
    remarks += [work.origin.account, " ".join(work.findings)]
    downloads = [
        Button("save-model", "Model file", on=partial(exports.model_file, bench)),
        Button("save-csv", "Predictions", on=partial(exports.predictions, bench)),
        Button("save-picture", "Picture", on=partial(exports.picture, pictures)),
        Button("save-python", "Python", on=partial(exports.python, bench)),
    ]
    groups = [
        ControlGroup("tools", list(_tools(bench, shape)), place="above"),
        ControlGroup("scores", list(_scores(bench)), place="above"),
        ControlGroup("show", list(_switches(bench, shape)), place="above"),
        ControlGroup("next", list(_next(bench, shape, suggestion)), "Where next?", "below"),
        ControlGroup("point", list(_point(bench)), "Point", "below"),
        ControlGroup("downloads", downloads, "Download", "below"),
        ControlGroup("columns", list(_columns(bench)), "Columns", "below"),
        ControlGroup(
            "remarks", [Note(f"remark{k}", text) for k, text in enumerate(remarks) if text], place="below"
        ),
        *model_groups(bench),
    ]
    rested = bench.but(rested=work) if bench.is_hurried else None
    return Page(pictures, [group for group in groups if group.controls], rested)


def _tools(bench: Bench, shape: str) -> Iterator[Control]:
    examples = {name: name for name in ("Empty plot", *opening.EXAMPLES)}
    yield Note("title", bench.work.origin.title, "name")
    yield Select("example", "Examples…", "", examples, on=lambda name: bench.opened(opening.on_example(name)))
    yield Upload("file", "Open a file…", on=lambda *file: bench.opened(opening.on_file(Source(*file))))
    yield Button("undo", "Undo", on=bench.undone, enabled=bool(bench.past), shortcut="z")
    yield Button("redo", "Redo", on=bench.redone, enabled=bool(bench.future), shortcut="Z")
    if shape != "slices":
        yield Button("zoom-out", "−", hint="Zoom out", on=partial(bench.zoomed, 1.5))
        yield Button("zoom-in", "+", hint="Zoom in", on=partial(bench.zoomed, 1 / 1.5))
    yield Button(
        "reset", "Reset view", on=lambda: bench.but(window=bench.work.origin.window, heights=None, through=None)
    )


def _scores(bench: Bench) -> Iterator[Readout]:
    work, post = bench.work, bench.work.post
    count = f"{len(work.rows):,}" + ("" if work.active.all() else f" of {len(work.data):,}")
    yield Readout("rows", "points", count)
    evidence = post and shown(post.log_evidence, ",.2f" if abs(post.log_evidence) < 1e7 else ".4g")
    yield Readout("evidence", "log evidence", evidence or "–")
    scores, absent = ({}, "…") if bench.is_hurried else (work.scores, "–")
    labelled = {"accuracy": ("left out: right", ".0%"), "log_loss": ("left out: log loss", ".3g")}
    numeric = {"coverage": ("left out: inside 95%", ".0%"), "rmse": ("left out: RMSE", ".3g")}
    for name, (label, spec) in (labelled if work.data.classes else numeric).items():
        yield Readout(name, label, shown(scores[name], spec) if name in scores else absent)
    yield Readout("solver", "solver", post.solver.replace("_", " ") if post else "–")


def _switches(bench: Bench, shape: str) -> Iterator[Toggle]:
    if shape != "maps":
        yield Toggle("function", "function band", bench.function)
        yield Toggle("observations", "observation band", bench.observations)
        yield Toggle("draws", "draws", bench.draws)
    if shape == "curve":
        yield Toggle("components", "components", bench.components)
    yield Toggle("matrix", "covariance", bench.matrix)


def _next(bench: Bench, shape: str, suggestion: extras.Suggestion | None) -> Iterator[Control]:
    yield Select("goal", "Look for", bench.goal, _GOALS, look="buttons")
    if suggestion:
        fields, row = bench.work.data.inputs.fields, suggestion.row
        place = ", ".join(f"{one.name} = {_value_text(one, row[j], 4)}" for j, one in enumerate(fields))
        yield Note("suggestion", f"Try {place}: the expected improvement is {shown(suggestion.improvement)}.")
        if shape == "slices":
            yield Button("go", "Slice there", on=lambda: bench.but(through=tuple(row)))


def _value_text(field: Field, value: float, digits: int = 7) -> str:
    if field.kind == "date":
        return (
            str(field.decode(np.array([round(value * 1440) / 1440]))[0])
            .replace("T", " ")[:16]
            .removesuffix(" 00:00")
        )
    return field.levels[int(value)] if field.kind == "category" else f"{value:.{digits}g}"


def _point(bench: Bench) -> Iterator[Control]:
    """The row in hand, for those who type or who have no Delete key."""
    work, row = bench.work, bench.selected
    if row is None:
        return
    fields, y = work.data.inputs.fields, work.data.y[row]
    x = work.data.x[row, : len(fields)]

    def place(column: int, text: str) -> Bench:
        field, moved = fields[column], x.copy()
        moved[column] = (
            field.encode(read_cells([text], field.name, "date"))[0] if field.kind == "date" else typed_number(text)
        )
        work.data.inputs.require_complete(moved[None], "type a value")
        return bench.but(work=work.moved(row, moved, y))

    def value(text: str) -> Bench:
        return bench.but(work=work.moved(row, x, typed_number(text)))

    for column, field in enumerate(fields):
        yield TextField(f"point-x{column}", field.name, _value_text(field, x[column]), on=partial(place, column))
    yield TextField("point-y", work.data.target, f"{y:.7g}", on=value)
    yield Toggle("point-on", "on", bool(work.active[row]), on=lambda _: bench.but(work=work.toggled(row)))
    yield Button("point-delete", "Delete", on=lambda: bench.but(work=work.without(row), selected=None))


def _columns(bench: Bench) -> Iterator[Control]:
    source, data = bench.work.origin.source, bench.work.data
    if source is None:
        return
    inputs = data.inputs.names

    def reopen(y: str, x: list[str]) -> Outcome:
        return bench.opened(opening.on_file(source, y, x))

    def use(name: str, used: bool) -> Outcome:
        if not used and inputs == [name]:
            raise OgiveError(f"{name!r} is the only input; tick another one first")
        return reopen(data.target, [one for one in source.columns if (used if one == name else one in inputs)])

    names = {name: name for name in source.columns}
    yield Select("target", "predict", data.target, names, on=lambda y: reopen(y, [x for x in inputs if x != y]))
    for k, name in enumerate(source.columns):
        if name != data.target:
            yield Toggle(f"input{k}", name, name in inputs, on=partial(use, name))
