"""`ogive forecast`: from a series to its future."""

from collections.abc import Sequence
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
    from ogive.tables import Dataset, ReadOptions, Table


@reads_a_table
def forecast(
    reading: "ReadOptions",
    file: File,
    y: Target,
    horizon: Annotated[
        str,
        Option(
            "--horizon",
            metavar="LENGTH",
            help="Such as 10y, 18mo, 48h or 24steps. A bare number counts steps on dates, and otherwise "
            "the column's own units.",
        ),
    ],
    x: Annotated[
        str | None, Option("--x", "-x", metavar="TIME", help="The column of times. Default: the one with dates.")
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
    from ogive.forecasting.horizon import Horizon
    from ogive.tables import beside

    check_level(level)
    Horizon.of(horizon)
    check_outputs(model=model, report=report, table=output, plot=plot, inputs=[file])
    roles, times = {"y": y, "y_sd": y_sd}, [x] if x else []
    pinned: dict[str, Any] = {"kernel": kernel, "likelihood": likelihood, "transform": transform}
    pinned["bounds"] = pair_of(bounds)
    if runner := runner_for(bool(by and not group), workers, scheduler, plot=plot, report=report):
        from ogive.cli.grouped_file import GroupedFile
        from ogive.groups import Forecasts
        from ogive.groups.jobs import Plan

        plan = Plan(pinned, horizon, level, backtest, keep_model=bool(model), keep_summary=json)
        grouped = GroupedFile.of(file, reading, by or [], times, roles, _series_of)
        return _write_groups(grouped.fitted(Forecasts, plan, runner), output, model, json)
    data = one_dataset(file, reading, by, group, times, roles, _series_of)
    say(data.account)
    with progress_bar(), rows_numbered(data.x.index):
        found = og.forecast(data.x, data.y, horizon, backtest=backtest, **(data.extras | pinned))
        summary = found.summary(level)
    if not json:
        say(summary)
    if model:
        save_model(found.posterior, model, data.schema)
    if plot:
        save_picture(found.figures(level), plot, columns=1)
    if report:
        save_report(found, report, data)
    _write(beside(found.times.to_frame(index=False), found.to_frame(level)), summary, output, json)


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


def _series_of(
    table: "Table", names: dict[str, str], chosen: Sequence[str], apart: Sequence[str] = ()
) -> "Dataset":
    """Like `dataset_of`, with the time as the only input."""
    from ogive.tables.roles import dataset_of, with_time_alone

    data = dataset_of(table, names, chosen, apart)
    time = _time_column(data.x, named=bool(chosen))
    return data if data.x.shape[1] == 1 else with_time_alone(table, names, time)


def _time_column(inputs: "pd.DataFrame", named: bool) -> str:
    from ogive.data.roles import Candidate, time_among

    kinds = {"M": "date", "m": "duration", "i": "number", "u": "number", "f": "number"}
    columns = [Candidate(name, kinds.get(inputs[name].dtype.kind, "category"), inputs[name]) for name in inputs]
    if named and len(columns) == 1 and columns[0].kind != "category":
        return columns[0].name
    if not named and (time := time_among(columns)):
        return time
    listed = ", ".join(repr(name) for name in list(inputs)[:12])
    raise OgiveError(f"found no single column of times among {listed}; name one of dates or numbers with --x")
