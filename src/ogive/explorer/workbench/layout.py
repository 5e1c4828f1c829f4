"""The workbench's page: its panels, and the controls around them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from ogive.errors import OgiveError
from ogive.explorer.controls import Button, Note, Readout, Select, TextField, Toggle, Upload, shown
from ogive.explorer.events import typed_number
from ogive.explorer.page import Control, ControlGroup, Page
from ogive.explorer.workbench import exports, extras, opening, panels
from ogive.explorer.workbench.answers import answered, place_text, question_controls, typed_value, value_text
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.builder import model_groups
from ogive.explorer.workbench.choice import Source
from ogive.explorer.workbench.chooser import choice_groups
from ogive.plots.curves import MOST_PANELS
from ogive.plots.posterior import shown_values
from ogive.words import number, rounded

Made = TypeVar("Made")

_PANELS = {"curve": panels.curve_panels, "maps": panels.map_panels, "slices": panels.slice_panels}
_GOALS = {"none": "Off", "highest": "Highest", "lowest": "Lowest"}
_MODES = {"read": "Read", "edit": "Edit points"}
_READING = "Point at a plot to read the prediction there, and click to put that place in the boxes."
_EDITING = "Click to add a point, drag to move it, click it to switch it off. Drag the background to pan."
_SLICING = "Each panel varies one input, the most important first, and holds the others at the values in the boxes."


class Workbench(Bench):
    def page(self) -> Page:
        choice = self.work.origin.choice
        if choice and choice.question:
            return Page([], [ControlGroup("tools", list(_tools(self)), place="above"), *choice_groups(self)])
        return _page(answered(self))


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
    if not bench.editing:
        remarks.append(f"{_SLICING} {_READING}" if shape == "slices" else _READING)
    elif any(panel.handles for panel in pictures) or not len(work.data):
        remarks.append(_EDITING)
    else:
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
        ControlGroup("tools", list(_tools(bench)), place="above"),
        ControlGroup("scores", [*_scores(bench), *_looking(bench, shape)], place="above"),
        ControlGroup("point", list(_point(bench)), "Point", "below"),
        ControlGroup("show", list(_switches(bench, shape)), "Show", "below"),
        ControlGroup("next", list(_next(bench, suggestion)), "Where next?", "below"),
        ControlGroup("downloads", downloads, "Download", "below"),
        ControlGroup(
            "remarks", [Note(f"remark{k}", text) for k, text in enumerate(remarks) if text], place="below"
        ),
        ControlGroup("question", list(question_controls(bench)) if work.post else [], "Prediction"),
        *model_groups(bench),
    ]
    if bench.choice:
        columns, reading = choice_groups(bench)
        groups = [groups[0], columns, *groups[1:], reading]
    rested = bench.but(rested=work) if bench.is_hurried else None
    return Page(pictures, [group for group in groups if group.controls], rested)


def _tools(bench: Bench) -> Iterator[Control]:
    examples = {name: name for name in ("Empty plot", *opening.EXAMPLES)}
    yield Note("title", bench.work.origin.title, "name")
    yield Select("example", "Examples…", "", examples, on=lambda name: bench.opened(opening.on_example(name)))
    yield Upload("file", "Open a file…", on=lambda *file: bench.opened(opening.on_file(Source(*file))))
    yield Button("undo", "Undo", on=bench.undone, enabled=bool(bench.past), shortcut="z")
    yield Button("redo", "Redo", on=bench.redone, enabled=bool(bench.future), shortcut="Z")


def _looking(bench: Bench, shape: str) -> Iterator[Control]:
    def switch(mode: str) -> Bench:
        return bench.but(editing=mode == "edit", selected=None)

    if panels.is_editable(bench.work):
        yield Select("mode", "Mode", "edit" if bench.editing else "read", _MODES, look="buttons", on=switch)
    if shape != "slices":
        yield Button("zoom-out", "−", hint="Zoom out", on=partial(bench.zoomed, 1.5))
        yield Button("zoom-in", "+", hint="Zoom in", on=partial(bench.zoomed, 1 / 1.5))
    yield Button("reset", "Reset view", on=bench.at_first_sight)


def _scores(bench: Bench) -> Iterator[Readout]:
    work, post = bench.work, bench.work.post
    count = f"{len(work.rows):,}" + ("" if work.active.all() else f" of {len(work.data):,}")
    yield Readout("rows", "points", count)
    evidence = post and shown(post.log_evidence, ",.2f" if abs(post.log_evidence) < 1e7 else ".4g")
    yield Readout("evidence", "log evidence", evidence or "–")
    scores, absent = ({}, "…") if bench.is_hurried else (work.scores, "–")
    share = "{:.0%}".format
    labelled = {"accuracy": ("left out: right", share), "log_loss": ("left out: log loss", number)}
    numeric = {"coverage": ("left out: inside 95%", share), "rmse": ("left out: RMSE", number)}
    for name, (label, write) in (labelled if work.data.classes else numeric).items():
        yield Readout(name, label, write(scores[name]) if name in scores else absent)
    yield Readout("solver", "solver", post.solver.replace("_", " ") if post else "–")


def _switches(bench: Bench, shape: str) -> Iterator[Toggle]:
    if shape != "maps":
        yield Toggle("function", "function band", bench.function)
        yield Toggle("observations", "observation band", bench.observations)
        yield Toggle("draws", "draws", bench.draws)
    if shape == "curve":
        yield Toggle("components", "components", bench.components)
    if (count := len(bench.work.data.inputs.fields)) > MOST_PANELS:
        yield Toggle(
            "every_input",
            f"all {count} inputs",
            bench.every_input,
            on=lambda on: bench.but(every_input=on, heights=None),
        )
    yield Toggle("matrix", "covariance", bench.matrix)


def _next(bench: Bench, suggestion: extras.Suggestion | None) -> Iterator[Control]:
    if bench.work.post and bench.work.post.core.has_a_process_per_class:  # no class is the highest
        return
    yield Select("goal", "Look for", bench.goal, _GOALS, look="buttons")
    if suggestion:
        data = bench.work.data
        place = place_text(bench.work, suggestion.row, list(range(len(data.inputs.fields))))
        unit = "probability" if data.classes else shown_values(data)[0]
        gain = rounded(suggestion.improvement, suggestion.improvement)
        yield Note("suggestion", f"Try {place}: the expected gain in {unit} over the best so far is {gain}.")
        yield Button("go", "Predict there", on=partial(bench.asking, suggestion.row))


def _point(bench: Bench) -> Iterator[Control]:
    """The row in hand, for those who type or who have no Delete key."""
    work, row = bench.work, bench.selected
    if row is None:
        return
    fields, y = work.data.inputs.fields, work.data.y[row]
    x = work.data.x[row, : len(fields)]

    def place(column: int, text: str) -> Bench:
        moved = x.copy()
        moved[column] = typed_value(fields[column], text)
        return bench.but(work=work.moved(row, moved, y))

    def value(text: str) -> Bench:
        return bench.but(work=work.moved(row, x, typed_number(text)))

    for column, field in enumerate(fields):
        yield TextField(f"point-x{column}", field.name, value_text(field, x[column]), on=partial(place, column))
    yield TextField("point-y", work.data.target, f"{y:.7g}", on=value)
    yield Toggle("point-on", "on", bool(work.active[row]), on=lambda _: bench.but(work=work.toggled(row)))
    yield Button("point-delete", "Delete", on=lambda: bench.but(work=work.without(row), selected=None))
