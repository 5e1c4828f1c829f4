"""`ogive compare`: which model, and is there a trend, a season or a difference?"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.reading import File, Inputs, Roles, Target, number_or_name, reads_a_table
from ogive.cli.terminal import progress_bar, say, show, show_json
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def compare(
    reading: "ReadOptions",
    file: File,
    y: Target,
    x: Inputs = None,
    role: Roles = None,
    kernel: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="A kernel to rank; give two or more. Default: six usual ones."),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="EFFECT", help="Instead, test for a trend, season or groups.")
    ] = None,
    column: Annotated[str | None, Option("--column", metavar="COLUMN", help="The test's times or groups.")] = None,
    period: Annotated[
        str | None,
        Option("--period", metavar="PERIOD", help="The season's, such as 7d or 12; any searches for it."),
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", help="Refit in K folds. Default: hold rows out without refitting.")
    ] = None,
    y_sd: Annotated[str | None, Option(metavar="COLUMN", help="The column with each row's error bar.")] = None,
    exposure: Annotated[str | None, Option(metavar="COLUMN", help="As in ogive fit.")] = None,
    trials: Annotated[str | None, Option(metavar="COLUMN", help="As in ogive fit.")] = None,
    likelihood: Annotated[str | None, Option(metavar="NAME", help="As in ogive fit.")] = None,
    transform: Annotated[str | None, Option(metavar="NAME", help="log or logit.")] = None,
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Rank kernels by evidence and cross-validation, or weigh the evidence for an effect."""
    import ogive as og
    from ogive.tables import read_dataset

    if test is not None and kernel:
        raise OgiveError("--test builds its own two kernels; leave out either it or --kernel")
    if test is None and (column is not None or period is not None):
        raise OgiveError("--column and --period belong to a test; add --test trend, season or groups")
    if x and column is not None and column not in ",".join(x).split(","):
        x = [*x, column]
    data = read_dataset(
        file, y, x or (), replace(reading, roles=role or ()), y_sd=y_sd, exposure=exposure, trials=trials
    )
    say(data.account)
    shared: dict[str, Any] = {"likelihood": likelihood, "transform": transform, "folds": folds, **data.keywords}
    found: Any
    with progress_bar(), rows_numbered(data.x.index):
        if test is None:
            found = og.compare(data.x, data.y, kernel or None, **shared)
        else:
            cycle: Any = None
            if period is not None:
                cycle = og.Learn() if period == "any" else number_or_name(period)
            found = og.evidence_for(test, data.x, data.y, column=column, period=cycle, **shared)
    if json:
        show_json(found.to_dict())
    else:
        show(found)
