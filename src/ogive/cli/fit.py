"""`ogive fit`: from a table to a model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.anomalies import row_notes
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
from ogive.cli.model_options import (
    Exposure,
    KernelText,
    LikelihoodName,
    Mean,
    NoiseSd,
    Scale,
    SolverName,
    Trials,
    pinned_by,
)
from ogive.cli.outputs import check_outputs, save_model, save_picture, save_report
from ogive.cli.reading import Bounds, File, Inputs, Roles, reads_a_table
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
    role: Roles = None,
    kernel: KernelText = None,
    y_sd: Annotated[
        str | None, Option(metavar="COLUMNS", help="The column with each row's error bar; one for each --y.")
    ] = None,
    mean: Mean = None,
    noise: NoiseSd = None,
    likelihood: LikelihoodName = None,
    transform: Scale = None,
    bounds: Bounds = None,
    exposure: Exposure = None,
    trials: Trials = None,
    sample: Annotated[
        str | None, Option(metavar="COLUMN", help="For several --y: the column that names each row's sample.")
    ] = None,
    crs: Annotated[
        str | None,
        Option(
            "--crs",
            metavar="CODE",
            help="The coordinates' system, such as EPSG:32632. A GIS file is converted to it.",
        ),
    ] = None,
    solver: SolverName = "auto",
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
    pinned = pinned_by(kernel, mean, noise, likelihood, transform, bounds, solver)
    reading = replace(reading, roles=role or (), crs=crs)
    pinned |= {} if crs is None else {"crs": crs}
    if sample is not None and by and not group:
        raise OgiveError("--sample goes with several --y columns, which --by does not take; leave one of them out")
    if runner := runner_for(bool(by and not group), workers, scheduler, plot=plot, report=report):
        from ogive.cli.grouped_file import GroupedFile

        grouped = GroupedFile.of(file, reading, by or [], x or [], roles, dataset_of)
        if grouped.whole.coordinates.crs:
            pinned["crs"] = grouped.whole.coordinates.crs
        return _fit_groups(grouped, pinned, runner, model, json)
    data = one_dataset(file, reading, by, group, x or [], roles, dataset_of)
    say(data.account)
    columns = data.x
    if data.schema.crs and set(data.schema.place) <= set(columns):
        pinned["crs"] = data.schema.crs
    if sample is not None:
        pinned["sample"] = data.names["sample"]
        columns = columns.join(data.roles["sample"].rename(pinned["sample"]))
    with progress_bar(), rows_numbered(data.x.index):
        post = og.fit(columns, data.y, **(data.keywords | pinned))
        summary = post.summary(data.x.index)
    if isinstance(post, og.Posterior) and post.classes and likelihood is None:
        way_out = "" if isinstance(post.classes[0], str) else AS_A_NUMBER
        kind = "ordered classes" if post.gp.likelihood.ordered else "classes"
        say(f"Classifying: {post.data.target!r} holds {len(post.classes)} {kind}.{way_out}")
    if model:
        save_model(post, model, data.schema, row_notes(data.x.index))
    if plot:
        save_picture(post.figures(), plot)
    if report:
        save_report(post, report, data)
    if json:
        show_json(summary.to_dict() | {"rows_left_out": data.left_out})
    else:
        show(summary)


AS_A_NUMBER = " To treat it as a number, add --likelihood gaussian."


def _fit_groups(
    file: "GroupedFile", pinned: dict[str, Any], runner: "Runner", model: str | None, json: bool
) -> None:
    from ogive.groups import Groups
    from ogive.groups.jobs import Plan
    from ogive.groups.labels import named

    groups = file.fitted(Groups, Plan(pinned, keep_model=bool(model), keep_summary=json), runner)
    classified = [label for label, one in groups.results.items() if one.facts["classes"]]
    if classified and pinned["likelihood"] is None:
        has_numbers = file.whole.schemas[file.names["y"]].kind == "number"
        say(f"Classifying in {named(classified)}.{AS_A_NUMBER if has_numbers else ''}")
    save_groups(groups, model)
    summary = groups.summary(most=None)
    if json:
        show_json(summary.to_dict())
    else:
        show(summary)
    end_with(groups.failed)
