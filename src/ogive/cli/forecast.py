"""`ogive forecast`: from a series to its future."""

from collections.abc import Callable
from functools import partial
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
from ogive.cli.outputs import check_outputs, save_model, save_picture, save_report, write_beside_json
from ogive.cli.points import check_level
from ogive.cli.reading import Bounds, File, Output, Target, pair_of, reads_a_table
from ogive.cli.terminal import progress_bar, say, show_json
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    import pandas as pd

    from ogive.groups import Forecasts
    from ogive.summaries.summary import Summary
    from ogive.tables import ReadOptions


@reads_a_table
def forecast(
    reading: "ReadOptions",
    file: File,
    y: Target,
    horizon: Annotated[
        str | None,
        Option(
            "--horizon",
            metavar="LENGTH",
            help="Such as 10y, 18mo, 48h or 24steps. A bare number counts steps on dates, and otherwise "
            "the column's own units. Default: the rows of --future, or those at the end without a target.",
        ),
    ] = None,
    x: Annotated[
        list[str] | None,
        Option("--x", "-x", metavar="TIME", help="The column of times, and any known ones. Default: find them."),
    ] = None,
    future: Annotated[
        str | None, Option(metavar="FILE", help="The times to forecast, with the known columns.")
    ] = None,
    holidays: Annotated[str | None, Option(metavar="COUNTRY", help="Such as US, or with a region DE-BY.")] = None,
    events: Annotated[
        str | None, Option(metavar="FILE", help="Past and future events: a date, and any last day and name.")
    ] = None,
    totals: Annotated[
        str | None, Option(metavar="PERIOD", help="Write totals for each 1w, 1mo, 1y and so on.")
    ] = None,
    output: Output = None,
    level: Annotated[float, Option(metavar="P", help="The probability between lower and upper.")] = 0.95,
    backtest: Annotated[bool, Option(help="Replay the past, beside a seasonal naive forecast.")] = True,
    y_sd: Annotated[str | None, Option(metavar="COLUMN", help="The column with each row's error bar.")] = None,
    kernel: Annotated[str | None, Option(metavar="EXPR", help="As in ogive fit. Default: choose one.")] = None,
    likelihood: Annotated[str | None, Option(metavar="NAME", help="As in ogive fit.")] = None,
    transform: Annotated[str | None, Option(metavar="NAME", help="As in ogive fit. Default: choose.")] = None,
    bounds: Bounds = None,
    model: Annotated[str | None, Option(metavar="OUT", help="Save the model, for ogive predict.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the forecast, as .png, .svg or .pdf.")] = None,
    report: Annotated[str | None, Option(metavar="OUT.html", help="Write a page about the forecast.")] = None,
    json: Annotated[bool, Option("--json", help="Print the forecast and its summary as JSON.")] = False,
    by: By = None,
    group: Group = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Forecast a series on its own calendar: the time, then mean, sd, lower, upper."""
    import ogive as og
    from ogive.groups.jobs import Plan
    from ogive.tables import beside
    from ogive.tables.series import series_of

    check_level(level)
    check_outputs(
        model=model, report=report, table=output, plot=plot, inputs=list(filter(None, [file, future, events]))
    )
    roles, times = {"y": y, "y_sd": y_sd}, x or []
    pinned: dict[str, Any] = {"kernel": kernel, "likelihood": likelihood, "transform": transform}
    pinned |= {"bounds": pair_of(bounds), "holidays": holidays}
    plan = Plan(pinned, horizon, level, backtest, bool(model), json, is_forecast=True, totals=totals)
    read, beside_it = partial(series_of, horizon=horizon), _side_files(reading, by or [], future, events)
    if runner := runner_for(bool(by and not group), workers, scheduler, plot=plot, report=report):
        from ogive.cli.grouped_file import GroupedFile
        from ogive.groups import Forecasts

        grouped = GroupedFile.of(file, reading, by or [], times, roles, read)
        return _write_groups(grouped.fitted(Forecasts, plan, runner, beside_it), output, model, json)
    data = one_dataset(file, reading, by, group, times, roles, partial(read, **beside_it(tuple(group or ()))))
    say(data.account)
    with progress_bar(), rows_numbered(data.x.index):
        found = og.forecast(data.x, data.y, horizon, backtest=backtest, **(data.keywords | pinned))
        summary = found.summary(level)
    if not json:
        say(summary)
    if model:
        save_model(found.posterior, model, data.schema)
    if plot:
        save_picture(found.figures(level), plot, columns=1)
    if report:
        save_report(found, report, data)
    rows = found.totals(totals) if totals else found
    _write(beside(rows.times.to_frame(index=False), rows.to_frame(level)), summary, output, json)


def _side_files(
    reading: "ReadOptions", by: list[str], future: str | None, events: str | None
) -> Callable[[Any], dict[str, Any]]:
    """From a group's label to its future and its events. A file without the groups' columns serves them all."""
    from ogive.groups.labels import shared_out
    from ogive.tables import ReadOptions, Table
    from ogive.tables.parts import Subtable, labels_of

    def cut(path: str) -> tuple[Table, list[str], Callable[[Any], Any]]:
        table = Table(
            path, ReadOptions(missing=reading.missing, timezone=reading.timezone, day_first=reading.day_first)
        )
        table.require_rows()
        try:
            labels = table.find_all(by)
        except OgiveError:
            labels = []
        return (
            table,
            [name for name in table.names if name not in labels],
            shared_out(labels_of(table, labels), len(table)),
        )

    options: dict[str, Callable[[Any], Any]] = {}
    if future:
        table, names, ahead = cut(future)
        whole = Subtable(table, names)
        options["future"] = lambda label: whole.take(ahead(label))
    if events:
        table, names, own = cut(events)
        frame = table.frame({name: table.column(name) for name in table.joined(names)})
        options["events"] = lambda label: frame.iloc[own(label)]
    return lambda label: {name: of(label) for name, of in options.items()}


def _write_groups(found: "Forecasts", output: str | None, model: str | None, json: bool) -> None:
    summary = found.summary()
    if not json:
        say(summary)
    save_groups(found, model)
    _write(found.to_frame(), summary, output, json)
    end_with(found.failed)


def _write(table: "pd.DataFrame", summary: "Summary", output: str | None, json: bool) -> None:
    write_beside_json(table, output, json)
    if json:
        show_json({"forecast": table.to_dict("records")} | summary.to_dict())
