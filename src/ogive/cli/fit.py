"""`ogive fit`: from a table to a model."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.grouped import (
    By,
    Group,
    Scheduler,
    Workers,
    end_with,
    one_dataset,
    runner_for,
    save_groups,
)
from ogive.cli.outputs import check_outputs, save_model, save_picture, save_report
from ogive.cli.reading import Bounds, File, Inputs, number_or_name, pair_of, reads_a_table
from ogive.cli.terminal import progress_bar, say, show, show_json
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    from ogive.cli.grouped_file import GroupedFile
    from ogive.groups.running import Runner
    from ogive.tables import ReadOptions
    from ogive.tables.roles import Asked


@reads_a_table
def fit(
    reading: "ReadOptions",
    file: File,
    y: Annotated[
        list[str],
        Option("--y", "-y", metavar="COLUMNS", help="The column to predict, or several related ones as a,b."),
    ],
    x: Inputs = None,
    kernel: Annotated[
        str | None, Option(metavar="EXPR", help="Such as 'rbf + periodic(period=1y) * matern(nu=1.5)'.")
    ] = None,
    y_sd: Annotated[
        str | None, Option(metavar="COLUMNS", help="The column with each row's error bar; one for each --y.")
    ] = None,
    mean: Annotated[str | None, Option("--mean", metavar="MEAN", help="constant, linear or a number.")] = None,
    noise: Annotated[
        float | None, Option(metavar="SD", min=0, help="Fix the noise's sd. Default: learn it.")
    ] = None,
    likelihood: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="gaussian, student_t, varying_noise, bernoulli, multiclass, ordinal, poisson, negative_binomial, "
            "binomial or beta_binomial.",
        ),
    ] = None,
    transform: Annotated[
        str | None,
        Option(metavar="NAME", help="The target's scale: log, power, logit or none."),
    ] = None,
    bounds: Bounds = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For counts: the column with each row's time, area or population."),
    ] = None,
    trials: Annotated[
        str | None, Option(metavar="COLUMN", help="For successes: the column with each row's number of trials.")
    ] = None,
    sample: Annotated[
        str | None, Option(metavar="COLUMN", help="For several --y: the column that names each row's sample.")
    ] = None,
    solver: Annotated[str, Option(metavar="NAME", help="auto, dense, state_space or vecchia.")] = "auto",
    model: Annotated[str | None, Option(metavar="OUT", help="Save the model, for ogive predict.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the fit, as .png, .svg or .pdf.")] = None,
    report: Annotated[str | None, Option(metavar="OUT.html", help="Write a page about the fit.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
    by: By = None,
    group: Group = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model to a table and print its summary."""
    import ogive as og
    from ogive.tables.roles import dataset_of

    check_outputs(model=model, report=report, plot=plot, inputs=[file])
    extras: Asked = {"y_sd": None if y_sd is None else [y_sd], "exposure": exposure, "trials": trials}
    roles: Asked = {"y": y, "sample": sample, **extras}
    pinned: dict[str, Any] = {"kernel": kernel, "solver": solver, "likelihood": likelihood, "transform": transform}
    pinned["bounds"] = pair_of(bounds)
    if mean is not None:
        pinned["mean"] = number_or_name(mean)
    if noise is not None:
        pinned["noise"] = og.Noise(sd=noise)
    if sample is not None and by and not group:
        raise OgiveError("--sample goes with several --y columns, which --by does not take; leave one of them out")
    if runner := runner_for(bool(by and not group), workers, scheduler, plot=plot, report=report):
        from ogive.cli.grouped_file import GroupedFile

        grouped = GroupedFile.of(file, reading, by or [], x or [], roles, dataset_of)
        return _fit_groups(grouped, pinned, runner, model, json)
    data = one_dataset(file, reading, by, group, x or [], roles, dataset_of)
    say(data.account)
    columns = data.x
    if sample is not None:
        pinned["sample"] = data.names["sample"]
        columns = columns.join(data.roles["sample"].rename(pinned["sample"]))
    with progress_bar(), rows_numbered(data.x.index):
        post = og.fit(columns, data.y, **(data.extras | pinned))
        summary = post.summary(data.x.index)
    if isinstance(post, og.Posterior) and post.classes and likelihood is None:
        way_out = "" if isinstance(post.classes[0], str) else " To treat it as a number, add --likelihood gaussian."
        kind = "ordered classes" if post.gp.likelihood.ordered else "classes"
        say(f"Classifying: {post.data.target!r} holds {len(post.classes)} {kind}.{way_out}")
    if model:
        save_model(post, model, data.schema)
    if plot:
        save_picture(post.figures(), plot)
    if report:
        save_report(post, report, data.x.index)
    if json:
        show_json(summary.to_dict() | {"rows_left_out": data.left_out})
    else:
        show(summary)


def _fit_groups(
    file: "GroupedFile", pinned: dict[str, Any], runner: "Runner", model: str | None, json: bool
) -> None:
    from ogive.groups import Groups
    from ogive.groups.jobs import Plan
    from ogive.groups.labels import named

    groups = file.fitted(Groups, Plan(pinned, keep_model=bool(model), keep_summary=json), runner)
    classified = [label for label, one in groups.results.items() if one.facts["classes"]]
    if classified and pinned["likelihood"] is None:
        say(f"Classifying in {named(classified)}. If the target holds numbers, add --likelihood gaussian.")
    save_groups(groups, model)
    summary = groups.summary(most=None)
    if json:
        show_json(summary.to_dict())
    else:
        show(summary)
    end_with(groups.failed)
