"""`ogive anomalies`: which rows surprise a saved model?"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ogive.cli.outputs import check_outputs, with_row_numbers
from ogive.cli.points import Level, Model, check_level
from ogive.cli.reading import Output, reads_a_table
from ogive.cli.terminal import progress_bar, say
from ogive.errors import rows_numbered
from ogive.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from ogive.model.posterior import Posterior
    from ogive.tables import ReadOptions


@reads_a_table
def anomalies(
    reading: "ReadOptions",
    model: Model,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="New rows with their values. Default: the fitted rows.")
    ] = None,
    threshold: Annotated[
        float, Option(metavar="P", help="List the rows whose chance is at most this; 1 lists all.")
    ] = 0.001,
    y: Annotated[
        str | None, Option("--y", "-y", metavar="COLUMN", help="The values in FILE. Default: the fit's column.")
    ] = None,
    level: Level = 0.95,
    output: Output = None,
) -> None:
    """List the surprising rows: their number in the file, inputs, value, expected value, interval and chance."""
    from ogive.loading import load_posterior
    from ogive.queries.anomalies import require_threshold
    from ogive.tables import write_table

    check_level(level)
    require_threshold(threshold)
    check_outputs(table=output, inputs=[model, file])
    post = load_posterior(model)
    if file is None:
        with progress_bar():
            found, count = post.anomalies(threshold=threshold, level=level), len(post.data)
        found.index = _row_numbers(post)[found.index]
    else:
        x, values, extras = _read(post, file, reading, y)
        with progress_bar(), rows_numbered(x.index):
            found = post.anomalies(x, values, threshold=threshold, level=level, **extras)
        count = int(values.notna().sum())
    by_chance = f"chance alone would give about {threshold * count:.2g}"
    say(f"{len(found):,} of {counted(count, 'row')} at a chance of {threshold:g} or less; {by_chance}.")
    write_table(with_row_numbers(found), output)


def row_notes(numbers: Any) -> dict[str, Any]:
    """For a model file: the fitted rows' numbers in their file, as each unbroken stretch's first and count."""
    import numpy as np

    stretches = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    return {"file_rows": [[int(one[0]), len(one)] for one in stretches]}


def _row_numbers(post: "Posterior") -> Any:
    """A model that was not fitted to just the rows of a file counts them from 1."""
    import numpy as np

    count = len(post.data.used)
    try:
        stretches = [range(first, first + size) for first, size in post.notes["file_rows"]]
    except (KeyError, TypeError, ValueError):
        stretches = []
    if sum(map(len, stretches)) != count:
        say("The model does not know its file, so its rows are counted from 1.")
        stretches = [range(1, count + 1)]
    return np.concatenate(stretches)


def _read(
    post: "Posterior", file: str, reading: "ReadOptions", y: str | None
) -> tuple["pd.DataFrame", "pd.Series", dict[str, Any]]:
    """The inputs, the target and its extras, each read as at fitting."""
    from ogive.likelihoods.extras import EXTRAS
    from ogive.tables import schema_of
    from ogive.tables.accounts import account_of, remarks_on
    from ogive.tables.later import inputs_of, later_table

    schema = schema_of(post)
    name, known = schema.roles.get("y", (post.data.target, None))
    extras = {role: one for role, one in schema.roles.items() if role in EXTRAS}
    table = later_table(file, schema, reading, [*schema.inputs, y or name, *(one for one, _ in extras.values())])
    inputs, name = inputs_of(table, schema), table.find(y or name)
    if post.classes:
        target = table.column(name, known)
    else:
        target = table.target(name, known and replace(known, kind="number"))
    played = table.frame({role: table.column(table.find(one), own) for role, (one, own) in extras.items()})
    say(account_of(table, counted(len(table), "row"), remarks_on(inputs | {name: target})))
    return table.frame(inputs), table.frame({name: target})[name], {role: played[role] for role in extras}
