"""`ogive components`, `derivative`, `average` and `parameters`: questions to a saved model."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.points import Above, Grid, Level, Model, Points, Rasters, check_level, raster_files, read_points
from ogive.cli.reading import Output, number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError, alternatives, rows_numbered

if TYPE_CHECKING:
    import pandas as pd

    from ogive.model.posterior import Posterior
    from ogive.tables import ReadOptions

Regions: TypeAlias = dict[str, tuple["pd.DataFrame", Any]]  # by name: some rows, and their weights or None

Of = Annotated[str | None, Option(metavar="NAMES", help="Of these components alone, such as trend or level+trend.")]
Class = Annotated[str | None, Option("--class", metavar="LABEL", help="Of this class against the rest.")]
Plot = Annotated[str | None, Option(metavar="OUT.png", help="Draw the answer, as .png, .svg or .pdf.")]


def _opened(
    model: str, level: float, output: str | None, *files: str | None, plot: str | None = None
) -> "Posterior":
    from ogive.loading import load_posterior

    check_level(level)
    check_outputs(table=output, plot=plot, inputs=[model, *files])
    return load_posterior(model)


def _of_class(post: "Posterior", label: str | None) -> "Posterior":
    if label is None and post.core.has_a_process_per_class:
        raise OgiveError(
            f"name one of the model's classes with --class; {alternatives('', map(str, post.classes))}"
        )
    return post if label is None else post.for_class(label)


@reads_a_table
def components(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    of: Of = None,
    label: Class = None,
    without: Annotated[
        str | None, Option(metavar="NAMES", help="Give the fitted data with these peeled off, such as season.")
    ] = None,
    plot: Plot = None,
    output: Output = None,
    level: Level = 0.95,
) -> None:
    """Take a fit apart into its level, trend, season and so on. By default, at the fitted rows."""
    from ogive.likelihoods.transforms import name_of
    from ogive.tables import beside, write_table

    if without is not None and (file is not None or grid or of is not None):
        raise OgiveError(
            "--without works on the rows that the model was fitted to; leave out FILE, --grid and --of"
        )
    post = _of_class(_opened(model, level, output, file, plot=plot), label)
    x = read_points(post, file, grid, reading)
    with progress_bar():
        if without is not None:
            answer = post.without(without)
            results = answer.to_frame(level)
            results = results if post.data.kept is None else results[post.data.kept]
            results.insert(0, "observed", post.data.y)
        elif of is not None:
            answer = post.component(of, x)
            results = answer.to_frame(level)
        else:
            results = post.components(x).to_frame(level)
    if plot and of is None and without is None:
        save_picture(post.components(x if file or grid else None).figures(), plot)
    elif plot:
        save_picture(answer.figures(level=level), plot)
    scale = name_of(post.core.spec.scale)
    if post.core.spec.are_factors and without is None:
        odds = "odds of the " if scale and scale.startswith("logit") else ""
        say(f"The model is on the {scale} scale, so its components are factors on the {odds}level.")
    write_table(beside(x, results), output)


@reads_a_table
def derivative(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    along: Annotated[str | None, Option(metavar="COLUMN", help="Default: the time, or the only input.")] = None,
    of: Of = None,
    label: Class = None,
    per: Annotated[str | None, Option(metavar="STEP", help="Such as 1y or 100. Default: 1, or a day.")] = None,
    window: Annotated[str | None, Option(metavar="WIDTH", help="The average rate across this, such as 1y.")] = None,
    relative: Annotated[bool, Option("--relative", help="As a share of the value: 0.02 is growth of 2%.")] = False,
    above: Above = None,
    plot: Plot = None,
    output: Output = None,
    level: Level = 0.95,
) -> None:
    """The rate of change along one input, with its interval. By default, at the fitted rows."""
    from ogive.tables import beside, write_table

    post = _of_class(_opened(model, level, output, file, plot=plot), label)
    x = read_points(post, file, grid, reading)
    with progress_bar():
        step, width = (None if text is None else number_or_name(text) for text in (per, window))
        rate = post.derivative(x, along, of=of, per=step, relative=relative, window=width)
        results = rate.to_frame(level)
        if above is not None:
            results["prob_above"] = rate.prob_above(above)
    if plot:
        save_picture(rate.figures(level, above=above), plot)
    if per is None and any(one.kind == "date" and along in (None, one.name) for one in post.inputs.fields):
        say("The rate is per day; for another unit add, say, --per 1y.")
    write_table(beside(x, results), output)


@reads_a_table
def average(
    reading: "ReadOptions",
    model: Model,
    file: Points = None,
    grid: Grid = None,
    raster: Rasters = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="One average for each group in this column.")] = None,
    minus: Annotated[
        str | None, Option(metavar="OTHER", help="Subtract the average over another file, or with --by a group's.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The column with each row's weight.")] = None,
    of: Of = None,
    label: Class = None,
    observations: Annotated[
        bool, Option("--observations", help="Average new observations, noise included, not the function.")
    ] = False,
    above: Above = None,
    output: Output = None,
    level: Level = 0.95,
) -> None:
    """The average over a table's rows, a grid or polygons, or the difference of two, with its joint error bar."""
    import pandas as pd

    from ogive.tables import beside, write_table

    post = _of_class(
        _opened(model, level, output, file, minus if by is None else None, *raster_files(raster)), label
    )

    def regions(path: str | None, apart: bool) -> Regions:
        from ogive.cli.cells import polygon_rows

        found = polygon_rows(post, path, by, grid, raster, reading.sheet, apart) if path else None
        if found is not None and weights is not None:
            raise OgiveError("within polygons every part counts by its area; leave out --weights")
        if found is None and raster:
            raise OgiveError("--raster gives an input within polygons; give a GIS file of them, or leave it out")
        return found or _rows_of(post, path, grid if path == file else None, reading, by, weights)

    groups, other = regions(file, apart=minus is None), None
    if minus is not None and by is None:
        other = regions(minus, apart=False)[""]
    elif minus is not None:
        if minus not in groups:
            raise OgiveError(f"{by!r} has no group {minus!r}; {alternatives(minus, groups)}")
        other = groups.pop(minus)

    rows, notes = [], set()
    with progress_bar():
        for own in groups.values():
            sides = [own] if other is None else [own, other]
            points, shares = [_complete(post, side[0]) for side in sides], tuple(side[1] for side in sides)
            ask: Any = post.average if other is None else post.difference
            found = ask(*points, shares[0] if other is None else shares, of=of, noise=observations)
            chance = {} if above is None else {"prob_above": found.prob_above(above)}
            rows.append({"rows": len(own[0])} | found.to_dict(level) | chance)
            notes.add(found.approximation)
    if approximations := sorted(filter(None, notes)):
        say(f"The mean is exact; the rest is from {approximations[0]}.")
    results = pd.DataFrame(rows)
    write_table(
        results if by is None and "" in groups else beside(pd.DataFrame({by or "polygon": list(groups)}), results),
        output,
    )


def _rows_of(
    post: "Posterior",
    file: str | None,
    grid: list[str] | None,
    reading: "ReadOptions",
    by: str | None,
    weights: str | None,
) -> Regions:
    from ogive.tables import ColumnSchema, schema_of

    kinds = ((by, ColumnSchema("category")), (weights, ColumnSchema("number")))
    extra = {name: kind for name, kind in kinds if name is not None}
    schema = schema_of(post).with_inputs(extra)
    x = read_points(post, file, grid, reading, schema)
    for name in extra:
        if name not in x:
            raise OgiveError(f"{name!r} is not an input of the model; give a FILE that has this column")
    groups = {"": x} if by is None else _groups(x, by)
    return {name: (rows, None if weights is None else rows[weights]) for name, rows in groups.items()}


def _groups(x: "pd.DataFrame", by: str) -> dict[str, "pd.DataFrame"]:
    lacking = x.index[x[by].isna()]
    if len(lacking):
        raise OgiveError(f"row {lacking[0]} has no value for {by!r}; fill it in, or remove the row")
    groups = x.groupby(by, observed=True, sort=False)
    return {f"{name:.15g}" if isinstance(name, float) else str(name): rows for name, rows in groups}


def _complete(post: "Posterior", rows: "pd.DataFrame") -> "pd.DataFrame":
    """The model's own columns. A gap in them is refused here, where the file's row number is known."""
    with rows_numbered(rows.index):
        post.inputs.encode(rows[post.inputs.names])
    return rows[post.inputs.names]


def parameters(
    model: Model,
    only: Annotated[
        str | None, Option(metavar="TEXT", help="Those with this in their names, such as period.")
    ] = None,
    output: Output = None,
    level: Level = 0.95,
) -> None:
    """A model's parameters, each with its interval."""
    from ogive.tables import write_table

    post = _opened(model, level, output)
    with progress_bar():
        table = post.parameters(only, level)
    write_table(table.reset_index(), output)
