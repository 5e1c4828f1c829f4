"""`ogive predict`: from a model and new inputs to a table of predictions."""

import warnings
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.outputs import check_outputs, check_picture
from ogive.cli.points import Above, Grid, Level, Model, Points, check_level, draw_grid, read_points
from ogive.cli.reading import Output, number_or_name, reads_a_table, rows_numbered
from ogive.cli.terminal import progress_bar, say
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
    above: Above = None,
    function: Annotated[
        bool, Option("--function", help="The function alone, without an observation's noise.")
    ] = False,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the grid, as a curve or as maps.")] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For counts: a column, or one number. Default: the fit's column, or else 1."),
    ] = None,
) -> None:
    """Predict each row of a table or a grid: its inputs, then mean, sd, lower, upper (or class probabilities)."""
    from ogive.model.storage import load_posterior
    from ogive.tables import beside, recipe_of, write_table

    check_level(level)
    if not grid and (file is None or plot):
        raise OgiveError("--plot draws a grid; add --grid 100" if plot else "give a FILE of inputs, or --grid 100")
    check_outputs([None if output == "-" else output, plot], inputs=[model, file])
    check_picture(plot)
    post = load_posterior(model)
    recipe, exposed = _with_exposure(recipe_of(post), exposure)
    x = read_points(post, file, grid, reading, recipe)
    if grid and isinstance(exposed, str):
        if exposure is not None:
            raise OgiveError(f"a grid has no column {exposure!r}; give --exposure one number")
        exposed = None
    warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # said below, with the file's row number
    if file is not None:
        warnings.filterwarnings("ignore", ".*as a new category")  # said on reading
    with progress_bar(), rows_numbered(x):
        exposures = x[exposed] if isinstance(exposed, str) else exposed
        prediction = post.predict(x[list(recipe_of(post)["inputs"])], not function, exposure=exposures)
        predicted = prediction.to_frame(level)
        if above is not None:
            predicted["prob_above"] = prediction.prob_above(above)
    if plot:
        draw_grid(post, x, predicted, plot)
    if len(rows := x.index[predicted.isna().all(axis=1).to_numpy()]):
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        say(f"No prediction for row {rows[0]}{others}, where an input is missing that cannot be filled in.")
    write_table(beside(x, predicted), output)


def _with_exposure(recipe: dict[str, Any], asked: str | None) -> tuple[dict[str, Any], str | float | None]:
    """The recipe with the column of exposures among its inputs, and that column's name or the one number."""
    fitted = dict(recipe.get("roles", {}).get("exposure", {"name": None, "kind": "number"}))
    name = fitted.pop("name")
    exposed = name if asked is None else number_or_name(asked)
    if isinstance(exposed, str):
        recipe = recipe | {"inputs": recipe["inputs"] | {exposed: fitted}}
    return recipe, exposed
