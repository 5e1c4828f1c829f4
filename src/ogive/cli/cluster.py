"""`ogive cluster`: from a table of series to their clusters."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.outputs import check_outputs, save_picture, write_beside_json
from ogive.cli.points import check_level
from ogive.cli.reading import File, Output, number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar, say, show_json
from ogive.errors import OgiveError
from ogive.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from ogive.tables import ReadOptions, Schema, Table


@reads_a_table
def cluster(
    reading: "ReadOptions",
    file: File,
    y: Annotated[str | None, Option("--y", "-y", metavar="COLUMN", help="The series' values.")] = None,
    x: Annotated[
        list[str] | None, Option("--x", "-x", metavar="COLUMN", help="The time. Default: the column that is left.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="The labels that name each row's series.")
    ] = None,
    wide: Annotated[bool, Option("--wide", help="Each row is a series, and the header holds the times.")] = False,
    every: Annotated[
        str | None,
        Option(metavar="LENGTH", help="Cut into pieces: day, week, month, quarter, year, 6h or a number."),
    ] = None,
    align: Annotated[bool, Option("--align", help="Measure time from each series' first row.")] = False,
    remove: Annotated[
        str | None, Option(metavar="WHAT", help="Compare shapes: ignore each series' level, or its scale too.")
    ] = None,
    clusters: Annotated[int | None, Option(metavar="N", help="How many. Default: choose.")] = None,
    kernel: Annotated[str | None, Option(metavar="EXPR", help="Of the clusters' mean curves.")] = None,
    deviation: Annotated[
        str | None, Option(metavar="EXPR", help="The kernel of a series around its curve.")
    ] = None,
    resolution: Annotated[int, Option(metavar="N", help="Average longer series down to this many points.")] = 200,
    seed: Annotated[int, Option(metavar="N", min=0, help="For the samples that large jobs learn from.")] = 0,
    assign: Annotated[
        str | None, Option(metavar="NEW", help="Write the clusters of this file's series, not of those in FILE.")
    ] = None,
    level: Annotated[float, Option(metavar="MASS", help="Of the bands in --curves.")] = 0.95,
    output: Output = None,
    curves: Annotated[str | None, Option(metavar="OUT", help="Write the mean curves and their bands.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the clusters, as .png, .svg or .pdf.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary, the series and the curves as JSON.")] = False,
) -> None:
    """Sort whole series into clusters, each with a mean curve, and choose how many."""
    import ogive as og
    from ogive.clustering.pictures import plain_unit
    from ogive.tables import beside, write_table
    from ogive.tables.writing import check_table_name

    check_level(level)
    check_table_name(curves)
    check_outputs(curves, table=output, plot=plot, inputs=[file, assign])
    if wide and (y or x):
        raise OgiveError("with --wide, every column that --by does not name holds values; leave out --y and --x")
    if not wide and y is None:
        raise OgiveError("name the column of values with --y, or add --wide if each row is a whole series")
    if not (wide or by or every):
        raise OgiveError("name each row's series with --by COLUMN, or cut one series up, as with --every day")
    given, schema = _read(file, reading, y, x or [], by or [])
    new = None if assign is None else _read(assign, reading, y, x or [], by or [], schema)[0]
    options: dict[str, Any] = {"every": every and number_or_name(every), "align": align, "remove": remove}
    options |= {"clusters": clusters, "kernel": kernel, "deviation": deviation, "resolution": resolution}
    with progress_bar():
        found = og.cluster(*given, **options, rng=seed)
    table = found.to_frame() if new is None else found.assign(*new)
    table = beside(table.index.to_frame(index=False), table.round(4))
    bands = found.curves(level=level)
    if found.series.axis.kind == "duration":
        (name, factor), column = plain_unit(found), bands.columns[1]
        bands[column] = (bands[column].dt.total_seconds() / 86_400 * factor).round(6)
        bands = bands.rename(columns={column: name})
    if json:
        show_json(
            found.summary().to_dict() | {"members": table.to_dict("records"), "curves": bands.to_dict("records")}
        )
    else:
        say(found.summary())
    write_beside_json(table, output, json)
    if curves:
        write_table(bands, curves)
        say(f"Wrote {curves}.")
    if plot:
        save_picture(found.figures(), plot)


def _read(
    file: str, reading: "ReadOptions", y: str | None, x: list[str], by: list[str], schema: "Schema | None" = None
) -> tuple[tuple[Any, ...], Any]:
    """The first arguments of `og.cluster`, and the schema by which a later file's times are read alike."""
    from ogive.tables import Table
    from ogive.tables.accounts import account_of, remarks_on
    from ogive.tables.guessing import is_named_as_id
    from ogive.tables.later import inputs_of, later_table
    from ogive.tables.parts import labels_of
    from ogive.tables.roles import dataset_of, find_roles, require_apart, with_time_alone

    if y is None and reading.header is None:  # a header of times looks like data
        reading = replace(reading, header=_first_row(file, reading, by) + 1)
    table = Table(file, reading, [y] if y else by) if schema is None else later_table(file, schema, reading)
    table.require_rows()
    by = table.find_all(by)
    labels = labels_of(table, by).set_axis(table.layout.rows + 1) if by else None
    if y is None:
        return (_wide(table, labels),), None
    names, chosen = find_roles(table, {"y": y}, x)
    require_apart(by, [names["y"], *chosen])
    if schema is not None:
        times, values = inputs_of(table, schema), {names["y"]: table.column(names["y"], schema.roles["y"][1])}
        say(account_of(table, counted(len(table), "row"), remarks_on(times | values)))
        return (table.frame(times), table.frame(values)[names["y"]], labels), schema
    data = dataset_of(table, names, chosen, by)
    if not chosen and data.x.shape[1] > 1:
        others = [name for name in data.x if not is_named_as_id(table, name)]
        if time := others[0] if len(others) == 1 else _sole_date(data.x, labels):
            data = with_time_alone(table, names, time)
    say(data.account)
    if data.x.shape[1] > 1:
        raise OgiveError(f"curves run along one input, but there are {', '.join(data.x)}; name the time with --x")
    return (data.x, data.y, None if labels is None else labels.loc[data.x.index]), data.schema


def _first_row(file: str, reading: "ReadOptions", by: list[str]) -> int:
    """The position of the header, or else of the first row of data. A pipe can be read only once, so it gets 0."""
    from ogive.tables import Table

    if not os.path.isfile(file):
        return 0
    layout = Table(file, reading, by).layout
    if layout.header is not None:
        return layout.header
    return int(layout.rows[0]) if len(layout.rows) else 0


def _sole_date(inputs: "pd.DataFrame", labels: "pd.DataFrame | None") -> str | None:
    """Unless it repeats within a series, which would mean that another column tells series apart."""
    dated = [name for name in inputs if inputs[name].dtype.kind == "M"]
    if len(dated) != 1:
        return None
    places = inputs[dated] if labels is None else inputs[dated].join(labels, rsuffix=" (label)")
    return None if places.duplicated().any() else dated[0]


def _wide(table: "Table", labels: "pd.DataFrame | None") -> "pd.DataFrame":
    import pandas as pd

    from ogive.tables.accounts import account_of
    from ogive.tables.guessing import is_named_as_id

    columns = {name: table.column(name) for name in table.names if labels is None or name not in labels}
    for name, column in columns.items():
        if column.kind != "number":
            raise OgiveError(f"column {name!r} holds no numbers; if it names the series, add it to --by")
    names = list(columns)
    for name, column in columns.items():
        counts_rows = name == table.names[0] and len(table) > 3 and (column.values.diff()[1:] == 1).all()
        if counts_rows or (is_named_as_id(table, name) and not name.isdecimal()):
            raise OgiveError(f"column {name!r} seems to number the series, and to hold no values; add it to --by")
    if len(names) < 2:
        raise OgiveError(
            f"{table.title} needs a column for each time; if it has one row for each, leave out --wide"
        )
    say(account_of(table, f"{len(table):,} series, in the columns from {names[0]!r} to {names[-1]!r}"))
    values = table.frame(columns)
    if table.decimal == ",":
        values = values.rename(columns=lambda name: name.replace(",", "."))
    return values if labels is None else values.set_index([pd.Index(labels[name]) for name in labels])
