"""`ogive predict`: from a model and new inputs to a table of predictions."""

import warnings
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ogive.cli.outputs import check_outputs
from ogive.cli.reading import File, Output, number_or_name, reads_a_table, rows_numbered
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def predict(
    reading: "ReadOptions",
    model: Annotated[str, Argument(metavar="MODEL", help="A file that ogive fit --model wrote.")],
    file: File,
    output: Output = None,
    level: Annotated[float, Option(metavar="P", help="The probability between lower and upper.")] = 0.95,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For counts: a column, or one number. Default: the fit's column, or else 1."),
    ] = None,
) -> None:
    """Predict each row of a table: its inputs, then mean, sd, lower, upper (or its label and probabilities)."""
    import ogive as og
    from ogive.tables import beside, read_inputs, recipe_of, write_table

    if not 0 < level < 1:
        raise OgiveError(f"--level must lie between 0 and 1, got {level:g}; for 90% write 0.9")
    check_outputs([None if output == "-" else output], inputs=[model, file])
    post = og.load(model)
    recipe, exposed = _with_exposure(recipe_of(post), exposure)
    x, account = read_inputs(file, recipe, reading)
    say(account)
    warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # said below, with the file's row number
    with progress_bar(), rows_numbered(x):
        exposures = x[exposed] if isinstance(exposed, str) else exposed
        predicted = post.predict(x[list(recipe_of(post)["inputs"])], exposure=exposures).to_frame(level)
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
