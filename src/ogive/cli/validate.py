"""`ogive validate`: how well would a model of this table predict rows that it has not seen?"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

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
from ogive.cli.outputs import check_outputs, save_picture, with_row_numbers
from ogive.cli.reading import Bounds, File, Inputs, Roles, Target, reads_a_table
from ogive.cli.terminal import progress_bar, say, show, show_json
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    from ogive.tables import Dataset, ReadOptions, Table


@reads_a_table
def validate(
    reading: "ReadOptions",
    file: File,
    y: Target,
    x: Inputs = None,
    by: Annotated[
        str | None,
        Option(
            "--by", metavar="WHAT", help="Hold out rows, time, space or a column's groups. Default: by the roles."
        ),
    ] = None,
    folds: Annotated[int, Option(metavar="K", min=2, help="How many folds.")] = 5,
    role: Roles = None,
    kernel: KernelText = None,
    y_sd: Annotated[str | None, Option(metavar="COLUMN", help="The column with each row's error bar.")] = None,
    mean: Mean = None,
    noise: NoiseSd = None,
    likelihood: LikelihoodName = None,
    transform: Scale = None,
    bounds: Bounds = None,
    exposure: Exposure = None,
    trials: Trials = None,
    solver: SolverName = "auto",
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the result, as .png, .svg or .pdf.")] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="OUT", help="Write each held-out row's prediction to a table.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Cross-validate ogive fit, beside a plain baseline. The model is chosen anew in each fold."""
    import ogive as og
    from ogive.tables import write_table
    from ogive.tables.roles import dataset_of, find_roles, table_with

    check_outputs(table=output, plot=plot, inputs=[file])
    if json and output == "-":
        raise OgiveError("--json and --output - would both write to standard output; give the table a file name")
    pinned = pinned_by(kernel, mean, noise, likelihood, transform, bounds, solver)
    asked = {"y": y, "y_sd": y_sd, "exposure": exposure, "trials": trials}
    table = table_with(file, replace(reading, roles=role or ()), asked)
    data = dataset_of(table, *find_roles(table, asked, x or []))
    say(data.account)
    held_out = _held_out(table, data, by)
    with progress_bar(), rows_numbered(data.x.index):
        found = og.cross_validate(data.x, data.y, by=held_out, folds=folds, **(data.keywords | pinned))
    if plot:
        save_picture(found.figures(), plot)
    if output:
        write_table(with_row_numbers(found.to_frame()), output)
    if json:
        show_json(found.to_dict())
    else:
        (say if output == "-" else show)(str(found))


def _held_out(table: "Table", data: "Dataset", by: str | None) -> Any:
    """A column that is no input is handed over as labels."""
    from ogive.tables.parts import labels_of

    if by in (None, "rows", "time", "space"):
        return by
    name = table.find(str(by))
    if name in data.x:
        return name
    return labels_of(table, [name])[name].set_axis(table.layout.rows + 1).loc[data.x.index]
