"""`ogive fit`: from a table to a model."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.outputs import check_outputs, check_picture
from ogive.cli.reading import File, Inputs, Target, reads_a_table
from ogive.cli.terminal import progress_bar, say, show, show_json

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def fit(
    reading: "ReadOptions",
    file: File,
    y: Target,
    x: Inputs = None,
    kernel: Annotated[
        str | None, Option(metavar="EXPR", help="Such as 'rbf + periodic(period=1y) * matern(nu=1.5)'.")
    ] = None,
    y_sd: Annotated[str | None, Option(metavar="COLUMN", help="The column with each row's error bar.")] = None,
    mean: Annotated[str | None, Option("--mean", metavar="MEAN", help="constant, linear or a number.")] = None,
    noise: Annotated[
        float | None, Option(metavar="SD", min=0, help="Fix the noise's sd. Default: learn it.")
    ] = None,
    solver: Annotated[str, Option(metavar="NAME", help="auto, dense, state_space or vecchia.")] = "auto",
    model: Annotated[str | None, Option(metavar="OUT", help="Save the model, for ogive predict.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the fit, as .png, .svg or .pdf.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Fit a model to a table and print its summary."""
    import ogive as og
    from ogive.tables import read_dataset

    check_outputs([model, plot], inputs=[file])
    check_picture(plot)
    data = read_dataset(file, y, x or (), reading, y_sd=y_sd)
    say(data.account)
    pinned: dict[str, Any] = {"kernel": kernel, "solver": solver, "y_sd": data.error_bars("y_sd")}
    if mean is not None:
        pinned["mean"] = _number_or_name(mean)
    if noise is not None:
        pinned["noise"] = og.Noise(sd=noise)
    with progress_bar():
        post = og.fit(data.x, data.y, **pinned)
        summary = post.summary()
    if model:
        post.save(model, notes={"table": data.recipe})
        say(f"Saved the model to {model}.")
    if plot:
        from ogive.figures import save

        save(post.figures(), plot)
        say(f"Drew {plot}.")
    if json:
        show_json(summary.to_dict())
    else:
        show(summary)


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
