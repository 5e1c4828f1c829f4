"""`ogive fit`: from a table to a model."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.outputs import check_outputs, check_picture
from ogive.cli.reading import File, Inputs, Target, number_or_name, reads_a_table, rows_numbered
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
    likelihood: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="gaussian, student_t, varying_noise, bernoulli, multiclass, poisson or negative_binomial.",
        ),
    ] = None,
    transform: Annotated[
        str | None, Option(metavar="NAME", help="Model the target's log, or for shares its logit; or none.")
    ] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For counts: the column with each row's time, area or population."),
    ] = None,
    solver: Annotated[str, Option(metavar="NAME", help="auto, dense, state_space or vecchia.")] = "auto",
    model: Annotated[str | None, Option(metavar="OUT", help="Save the model, for ogive predict.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the fit, as .png, .svg or .pdf.")] = None,
    report: Annotated[str | None, Option(metavar="OUT.html", help="Write a page about the fit.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Fit a model to a table and print its summary."""
    import ogive as og
    from ogive.model.checks import check
    from ogive.model.summary import summarise
    from ogive.tables import read_dataset

    check_outputs([model, plot, report], inputs=[file])
    check_picture(plot)
    data = read_dataset(file, y, x or (), reading, y_sd=y_sd, exposure=exposure)
    say(data.account)
    pinned: dict[str, Any] = {"kernel": kernel, "solver": solver, "y_sd": data.error_bars("y_sd")}
    pinned |= {"likelihood": likelihood, "transform": transform}
    if exposure is not None:
        pinned["exposure"] = data.roles["exposure"].rename(data.names["exposure"])
    if mean is not None:
        pinned["mean"] = number_or_name(mean)
    if noise is not None:
        pinned["noise"] = og.Noise(sd=noise)
    with progress_bar(), rows_numbered(data.x):
        post = og.fit(data.x, data.y, **pinned)
        summary = summarise(post, check(post, data.x.index))
    if post.classes and likelihood is None:
        way_out = "" if isinstance(post.classes[0], str) else " To treat it as a number, add --likelihood gaussian."
        say(f"Classifying: {post.data.target!r} holds {len(post.classes)} classes.{way_out}")
    if model:
        post.save(model, notes={**post.notes, "table": data.recipe})
        say(f"Saved the model to {model}.")
    if plot:
        from ogive.figures import save

        save(post.figures(), plot)
        say(f"Drew {plot}.")
    if report:
        with progress_bar():
            og.report(post, report, row_numbers=data.x.index)
        say(f"Wrote {report}.")
    if json:
        show_json(summary.to_dict() | {"rows_left_out": data.left_out})
    else:
        show(summary)
