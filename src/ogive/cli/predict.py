"""`ogive predict`: from a model and new inputs to a table of predictions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.grouped import Group, Scheduler, Workers, runner_for
from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.points import (
    Grid,
    Level,
    Mask,
    Model,
    Points,
    Rasters,
    System,
    check_level,
    raster_files,
    read_points,
)
from ogive.cli.reading import number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar
from ogive.errors import OgiveError

if TYPE_CHECKING:
    import pandas as pd

    from ogive.tables import ReadOptions

DRAWN_SIDE = 300  # cells of a raster's picture


@reads_a_table
def predict(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="OUT", help="Write a .csv, .tsv, .xlsx or .parquet file, or a map as .tif."
        ),
    ] = None,
    cell: Annotated[
        float | None, Option(metavar="SIZE", help="For a map, in place of FILE: its cells' size, in its own unit.")
    ] = None,
    mask: Mask = None,
    raster: Rasters = None,
    crs: System = None,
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
    """Predict a table's rows, a grid or a map: the mean, sd, lower and upper (or class probabilities)."""
    import ogive as og
    from ogive.cli.predicting import Question
    from ogive.geo.rasters import ENDINGS
    from ogive.loading import load_among
    from ogive.tables import beside, schema_of, write_table

    check_level(level)
    tiff = output if output and output.lower().endswith(ENDINGS) else None
    has_cells = cell is not None or bool(mask or raster)
    if has_cells and file is not None:
        raise OgiveError(f"--cell, --mask and --raster lay out a map's cells; leave them out, or else {file}")
    is_map = file is None and bool(has_cells or tiff or crs)
    if not grid and file is None and not is_map:
        raise OgiveError("give a FILE of inputs, or --grid 100")
    check_outputs(
        tiff, table=None if tiff else output, plot=plot, inputs=[model, file, mask, *raster_files(raster)]
    )
    reading = replace(reading, crs=crs)
    limit = None if above is None else number_or_name(above)
    question = Question(level, limit, not function, extras={"exposure": exposure, "trials": trials})
    found = load_among(model, (None, "outputs", "groups"))
    grouped = not isinstance(found, og.Posterior) and isinstance(found, og.Groups)  # which is slow to import
    if grouped:
        if group and file is not None:
            raise OgiveError(f"--group goes with --grid; the rows of {file} name their own groups, so leave it out")
        if (grid or plot or is_map or tiff) and not group:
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
    if file is None:
        sources = question.on_a_grid(sources)

    def answered(x: "pd.DataFrame") -> tuple[Any, "pd.DataFrame"]:
        return question.answered(post, x, sources, from_file=file is not None)

    if is_map or tiff:
        from ogive.cli import geotiff
        from ogive.cli.cells import Cells
    if not is_map:
        x = read_points(post, file, grid, reading, schema)
    else:
        cells = Cells.of(post, grid, raster, mask, cell, crs, reading.sheet)
        if tiff:
            with progress_bar():
                geotiff.write_cells(tiff, post, cells, lambda rows: answered(rows)[1], question.tags)
            if not plot:
                return None
        x = cells.table(DRAWN_SIDE if tiff else None)
    with progress_bar():
        prediction, predicted = answered(x)
    if plot:
        save_picture(prediction.figures(level, above=None if isinstance(limit, str) else limit), plot)
    if not tiff:
        write_table(beside(x, predicted), output)
    elif not is_map:
        geotiff.write_rows(tiff, post, x, predicted, question.tags)
    return None
