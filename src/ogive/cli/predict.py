"""`ogive predict`: from a model and new inputs to a table of predictions."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ogive.cli.grouped import Group, Scheduler, Workers, runner_for
from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.points import Grid, Level, Model, Points, check_level, read_points
from ogive.cli.reading import Output, number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def predict(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    output: Output = None,
    level: Level = 0.95,
    above: Annotated[
        str | None, Option(metavar="LIMIT", help="Add prob_above, the chance of exceeding this number or class.")
    ] = None,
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
    trials: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For successes: a column, or one number. Default: the fit's column, or 1."),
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
    import ogive as og
    from ogive.cli.predicting import Question
    from ogive.loading import load_among
    from ogive.tables import beside, schema_of, write_table

    check_level(level)
    if not grid and file is None:
        raise OgiveError("give a FILE of inputs, or --grid 100")
    check_outputs(table=output, plot=plot, inputs=[model, file])
    limit = None if above is None else number_or_name(above)
    question = Question(level, limit, not function, extras={"exposure": exposure, "trials": trials})
    found = load_among(model, (None, "outputs", "groups"))
    grouped = not isinstance(found, og.Posterior) and isinstance(found, og.Groups)  # which is slow to import
    if grouped:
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
        from ogive.cli.predicting_groups import predict_groups

        return predict_groups(found, str(file), reading, by, question, runner, output)
    post = found[tuple(group)] if group else found
    schema, sources = question.with_extras(schema_of(post))
    x = read_points(post, file, grid, reading, schema)
    if grid:
        sources = question.on_a_grid(sources)
    with progress_bar():
        prediction, predicted = question.answered(post, x, sources, from_file=file is not None)
    if plot:
        save_picture(prediction.figures(level, above=None if isinstance(limit, str) else limit), plot)
    write_table(beside(x, predicted), output)
