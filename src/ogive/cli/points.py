"""Where a saved model is asked: at the rows of a file, or on a grid."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ogive.cli.reading import number_or_name
from ogive.cli.terminal import say
from ogive.errors import OgiveError

if TYPE_CHECKING:
    import pandas as pd

    from ogive.data.inputs import Inputs
    from ogive.model.posterior import Posterior
    from ogive.tables import ReadOptions, Schema

Model = Annotated[str, Argument(metavar="MODEL", help="A file that ogive fit --model wrote.")]
Points = Annotated[str | None, Argument(metavar="[FILE]", help="A table of inputs; - for standard input.")]
Grid = Annotated[
    list[str] | None,
    Option(
        "--grid",
        metavar="SPEC",
        help="In place of FILE; repeatable. A number of points along each input; or COLUMN to vary it, "
        "COLUMN=FROM..TO for a range, COLUMN=VALUE to hold it.",
    ),
]
Level = Annotated[float, Option(metavar="P", help="The probability between lower and upper.")]
Above = Annotated[float | None, Option(metavar="LIMIT", help="Add prob_above, the chance of exceeding this.")]
Mask = Annotated[
    str | None, Option(metavar="POLYGONS", help="For a map: only inside the polygons of this GIS file.")
]
Rasters = Annotated[
    list[str] | None,
    Option(
        "--raster", metavar="COLUMN=FILE", help="For a map: an input's raster; repeatable. The first sets the grid."
    ),
]
System = Annotated[
    str | None,
    Option("--crs", metavar="CODE", help="The system of FILE's coordinates, or of the grid. Default: the model's."),
]

GRID_POINTS = 100


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise OgiveError(f"--level must lie between 0 and 1, got {level:g}; for 90% write 0.9")


def raster_files(specs: list[str] | None) -> list[str]:
    return [spec.partition("=")[2] for spec in specs or []]


def read_points(
    post: "Posterior",
    file: str | None,
    grid: list[str] | None,
    reading: "ReadOptions",
    schema: "Schema | None" = None,
) -> "pd.DataFrame":
    """The rows of the file, or the grid, or without either the rows that the model was fitted to."""
    from ogive.tables import read_inputs, schema_of

    if file is not None and grid:
        raise OgiveError(f"got both {file} and --grid; give one of them")
    if grid:
        return post.grid(*parse_grid(post, grid))
    if file is None:
        return _fitted_rows(post)
    x, account = read_inputs(file, schema or schema_of(post), reading)
    say(account)
    return x


def _fitted_rows(post: "Posterior") -> "pd.DataFrame":
    """With their gaps, which in the first release's files only the flags after the inputs mark."""
    import pandas as pd

    fields, x = post.inputs.fields, post.data.x
    frame = pd.DataFrame({field.name: field.decode(x[:, j]) for j, field in enumerate(fields)})
    for own, gaps in zip(post.inputs.flag_fields, x.T[len(fields) :], strict=True):
        for name in (fields[j].name for j in own if not post.inputs.uncertain[j]):
            frame[name] = frame[name].mask(gaps == 1)
    return frame if post.data.blanks is None else frame.mask(post.data.blanks.cells)


def parse_grid(post: "Posterior", specs: list[str]) -> tuple[int, dict[str, Any]]:
    counts = [spec for spec in specs if spec.isdecimal() and spec not in post.inputs.names]
    ranges = parse_ranges(post.inputs, [spec for spec in specs if spec not in counts])
    return int(counts[-1]) if counts else GRID_POINTS, ranges


def parse_ranges(inputs: "Inputs", specs: list[str]) -> dict[str, Any]:
    """Each is COLUMN, COLUMN=VALUE or COLUMN=FROM..TO."""
    ranges: dict[str, Any] = {}
    kinds = {field.name: field.kind for field in inputs.fields}
    for spec in specs:
        name, _, text = (spec, "", "") if spec in kinds else spec.partition("=")
        if kinds.get(name) == "category":
            ranges[name] = [text] if text else None
        else:
            ends = [_day(end) if kinds.get(name) == "date" else number_or_name(end) for end in text.split("..")]
            ranges[name] = ends if text else None
    return ranges


def _day(text: str) -> str:
    """A year alone is its first day."""
    return f"{text}-01-01" if text.isdecimal() and len(text) == 4 else text
