"""`ogive predict`: from a model and new inputs to a table of predictions."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.grouped import Group, Scheduler, Workers, end_with, runner_for
from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.points import Above, Grid, Level, Model, Points, check_level, read_points
from ogive.cli.reading import Output, number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError, rows_numbered
from ogive.words import and_more, counted

if TYPE_CHECKING:
    import pandas as pd

    from ogive.groups import Groups
    from ogive.groups.jobs import Stored
    from ogive.groups.running import Runner
    from ogive.model.answers import Answer
    from ogive.model.posterior import Posterior
    from ogive.tables import ReadOptions
    from ogive.tables.parts import Part


@reads_a_table
def predict(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    output: Output = None,
    level: Level = 0.95,
    above: Above = None,
    function: Annotated[
        bool, Option("--function", help="The function alone, without an observation's noise.")
    ] = False,
    plot: Annotated[
        str | None, Option(metavar="OUT.png", help="Draw the predictions, as a curve or as maps.")
    ] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For counts: a column, or one number. Default: the fit's column, or else 1."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="COLUMNS", help="For a model of groups: each row's labels. Default: as in the fit."),
    ] = None,
    group: Group = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict each row of a table or a grid: its inputs, then mean, sd, lower, upper (or class probabilities)."""
    from ogive.loading import load
    from ogive.model.storage import as_posterior
    from ogive.tables import beside, recipe_of, write_table

    check_level(level)
    if not grid and file is None:
        raise OgiveError("give a FILE of inputs, or --grid 100")
    check_outputs(table=output, plot=plot, inputs=[model, file])
    found, question = load(model), _Question(level, above, not function, exposure)
    if grouped := hasattr(found, "by"):
        if group and file is not None:
            raise OgiveError(f"--group goes with --grid; the rows of {file} name their own groups, so leave it out")
        if (grid or plot) and not group:
            raise OgiveError(
                f"{model} holds a model for each group; to draw or grid one, give --grid and --group LABEL"
            )
    elif by or group:
        raise OgiveError(
            f"{model} holds one model, not one for each group; fit it with --by, or leave that out here"
        )
    if runner := runner_for(grouped and not group, workers, scheduler):
        return _predict_groups(found, str(file), reading, by, question, runner, output)
    post = found if hasattr(found, "joint") else as_posterior(found[tuple(group)] if group else found, model)
    recipe, exposed = _with_exposure(recipe_of(post), exposure)
    x = read_points(post, file, grid, reading, recipe)
    if grid and isinstance(exposed, str):
        if exposure is not None:
            raise OgiveError(f"a grid has no column {exposure!r}; give --exposure one number")
        exposed = None
    with progress_bar():
        prediction, predicted = question.answered(post, x, exposed, from_file=file is not None)
    if plot:
        save_picture(prediction.figures(above, level), plot)
    write_table(beside(x, predicted), output)


@dataclass(frozen=True)
class _Question:
    level: float
    above: float | None
    noise: bool
    exposure: str | None

    def answered(
        self, post: "Posterior", x: "pd.DataFrame", exposed: Any, from_file: bool = True, to_frame: Any = None
    ) -> "tuple[Answer, pd.DataFrame]":
        from ogive.tables import recipe_of

        warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # said below, with the file's row number
        if from_file:
            warnings.filterwarnings("ignore", ".*as a new category")  # said on reading
        with rows_numbered(x.index):
            exposures = x[exposed] if isinstance(exposed, str) else exposed
            prediction = post.predict(x[list(recipe_of(post)["inputs"])], self.noise, exposure=exposures)
            predicted = to_frame(prediction, self.level) if to_frame else prediction.to_frame(self.level)
            if self.above is not None:
                each = prediction.items() if isinstance(prediction, Mapping) else [("", prediction)]
                for name, one in each:  # several outputs have a column each
                    predicted[f"{name}{name and '_'}prob_above"] = one.prob_above(self.above)
        if len(rows := x.index[predicted.isna().all(axis=1).to_numpy()]):
            gap = "where an input is missing that cannot be filled in"
            warnings.warn(f"No prediction for row {rows[0]}{and_more(len(rows) - 1)}, {gap}.", stacklevel=1)
        return prediction, predicted

    def for_group(self, model: "Stored", part: "Part", inputs: dict[str, Any], as_numbers: bool) -> "pd.DataFrame":
        """`inputs` are those of any group, which this one's rows show too."""
        from ogive.groups import jobs
        from ogive.tables import beside, recipe_of
        from ogive.tables.accounts import remarks_on
        from ogive.tables.later import inputs_of

        post = model.restored()
        recipe, exposed = _with_exposure(recipe_of(post), self.exposure)
        columns = inputs_of(part, {"inputs": inputs | recipe["inputs"]})
        for remark in remarks_on(columns):
            warnings.warn(remark, stacklevel=1)
        x = part.frame(columns)
        return beside(x, self.answered(post, x, exposed, to_frame=partial(jobs.frame_of, as_numbers=as_numbers))[1])


def _predict_groups(
    groups: "Groups",
    file: str,
    reading: "ReadOptions",
    by: list[str] | None,
    question: _Question,
    runner: "Runner",
    output: str | None,
) -> None:
    import pandas as pd

    from ogive.tables import beside, write_table
    from ogive.tables.accounts import account_of
    from ogive.tables.cells import key
    from ogive.tables.later import inputs_of, later_table
    from ogive.tables.parts import Part, labels_of

    recipe = groups.notes.get("table", {"inputs": {}})
    names = (name for one in groups.results.values() for name in one.facts["inputs"])
    recipe = recipe | {"inputs": {name: recipe["inputs"].get(name, {"day_first": None}) for name in names}}
    recipe = _with_exposure(recipe, question.exposure)[0]
    inputs = recipe["inputs"]
    table = later_table(file, recipe | {"inputs": {name: {} for name in groups.by} | inputs}, reading)
    labels = labels_of(table, table.find_all(by or groups.by))
    needed = {key(part) for name, known in inputs.items() for part in [name, *known.get("parts", {}).values()]}
    whole = Part(table, [name for name in [*table.names, *table.spread] if key(name) in needed])
    say(account_of(table, counted(len(table), "row")))
    with progress_bar():
        found, failed = groups.at_rows(
            labels,
            lambda model, rows: partial(question.for_group, model, whole.take(rows), inputs, groups.has_numbers),
            runner,
        )
    if len(rest := labels.index.difference(found.index).to_numpy()):
        with suppress(OgiveError):  # rows without a prediction still show their inputs, if those can be read
            part = whole.take(rest)
            found = pd.concat([found, part.frame(inputs_of(part, recipe)).set_axis(rest)])
    write_table(beside(labels, found.reindex(labels.index)), output)
    end_with(failed)


def _with_exposure(recipe: dict[str, Any], asked: str | None) -> tuple[dict[str, Any], str | float | None]:
    """The recipe with the column of exposures among its inputs, and that column's name or the one number."""
    fitted = dict(recipe.get("roles", {}).get("exposure", {"name": None, "kind": "number"}))
    name = fitted.pop("name")
    exposed = name if asked is None else number_or_name(asked)
    if isinstance(exposed, str):
        recipe = recipe | {"inputs": recipe["inputs"] | {exposed: fitted}}
    return recipe, exposed
