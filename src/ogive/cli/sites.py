"""`ogive sites`: where to sample next."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive.cli.outputs import check_outputs
from ogive.cli.points import Grid, Mask, Model, Rasters, System, raster_files, read_points
from ogive.cli.reading import Output, reads_a_table
from ogive.cli.terminal import progress_bar
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    from ogive.tables import ReadOptions

CELLS_A_SIDE = 120


@reads_a_table
def sites(
    reading: "ReadOptions",
    model: Model,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="The map's points, to choose among. Default: a grid.")
    ] = None,
    count: Annotated[int, Option("--count", "-n", metavar="N", help="How many sites.")] = 5,
    above: Annotated[
        float | None, Option(metavar="LIMIT", help="Settle where this is exceeded, rather than the whole map.")
    ] = None,
    mask: Mask = None,
    raster: Rasters = None,
    grid: Grid = None,
    crs: System = None,
    output: Output = None,
) -> None:
    """Propose where to sample next, so that a map's uncertainty falls the most."""
    from dataclasses import replace

    from ogive.cli.outputs import with_row_numbers
    from ogive.loading import load_posterior
    from ogive.tables import write_table

    if file is not None and (mask or raster):
        raise OgiveError(f"got both {file} and {'--mask' if mask else '--raster'}; give one of them")
    if file is None and crs:
        raise OgiveError("--crs is that of a FILE's coordinates; leave it out, since sites are in the model's")
    check_outputs(table=output, inputs=[model, file, mask, *raster_files(raster)])
    post = load_posterior(model)
    if file is not None:
        among = read_points(post, file, grid, replace(reading, crs=crs))
    else:
        from ogive.cli.cells import Cells

        among = Cells.of(post, grid, raster, mask, layer=reading.sheet).table(CELLS_A_SIDE)
    with progress_bar(), rows_numbered(among.index):
        chosen = post.next_sites(count, among=among, above=above)
    write_table(chosen if file is None else with_row_numbers(chosen), output)
