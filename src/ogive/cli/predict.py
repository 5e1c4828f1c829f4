"""`ogive predict`: from a model and new inputs to a table of predictions."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive.cli.outputs import check_outputs
from ogive.cli.reading import File, Output, reads_a_table
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def predict(
    reading: "ReadOptions",
    model: Annotated[str, Argument(metavar="MODEL", help="A file that ogive fit --model wrote.")],
    file: File,
    output: Output = None,
    level: Annotated[float, Option(metavar="P", help="The probability between lower and upper.")] = 0.95,
) -> None:
    """Predict each row of a table: its inputs, then mean, sd, lower, upper."""
    import ogive as og
    from ogive.tables import beside, read_inputs, recipe_of, write_table

    if not 0 < level < 1:
        raise OgiveError(f"--level must lie between 0 and 1, got {level:g}; for 90% write 0.9")
    check_outputs([None if output == "-" else output], inputs=[model, file])
    post = og.load(model)
    x, account = read_inputs(file, recipe_of(post), reading)
    say(account)
    with progress_bar():
        predicted = post.predict(x).to_frame(level)
    write_table(beside(x, predicted), output)
