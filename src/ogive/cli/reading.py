"""The options of every command that reads a table."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from ogive.errors import OgiveError

File = Annotated[str, Argument(metavar="FILE", help="CSV, TSV, xlsx, Parquet or a GIS file; - for standard input.")]
Target = Annotated[str, Option("--y", "-y", metavar="COLUMN", help="The column to predict, by name or number.")]
Inputs = Annotated[
    list[str] | None,
    Option("--x", "-x", metavar="COLUMNS", help="The inputs, as a,b,c. Default: the other columns, except IDs."),
]
Bounds = Annotated[
    str | None,
    Option(metavar="LOW,HIGH", help="What the target can be: 0,100 or 0,none or none. Default: guess."),
]
Roles = Annotated[
    list[str] | None,
    Option(
        "--role",
        metavar="COLUMN=ROLE",
        help="Overrule a guess: time, place, group, category, number or ignored; repeatable.",
    ),
]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="OUT", help="Write to a .csv, .tsv, .xlsx or .parquet file instead."),
]

_OPTIONS = {
    "sheet": Annotated[
        str | None,
        Option(
            "--sheet",
            "--layer",
            metavar="NAME",
            help="A workbook's sheet or a GIS file's layer, by name or number.",
        ),
    ],
    "header": Annotated[int | None, Option(metavar="ROW", help="The row of column names; 0 for none.")],
    "delimiter": Annotated[str | None, Option(metavar="CHAR", help="One character, or tab or space.")],
    "decimal": Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="If letters come out wrong, such as cp1250.")],
    "day_first": Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")],
    "timezone": Annotated[str | None, Option(metavar="ZONE", help="Of local times, such as Europe/Paris.")],
    "missing": Annotated[
        list[str] | None,
        Option(metavar="CODE", help="A number or word that means missing; repeatable. 'none' keeps -999 as data."),
    ],
    "categories": Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Columns of labels that look like numbers.")
    ],
    "order": Annotated[
        list[str] | None,
        Option(metavar="LABELS", help="The target's labels from the lowest, as a,b,c; an input's as COLUMN=a,b,c."),
    ],
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options above, and hands them to its `reading` parameter as one `ReadOptions`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from ogive.tables import ReadOptions

        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, reading=ReadOptions(**given))

    parameters = [own for own in inspect.signature(command).parameters.values() if own.name != "reading"]
    for name, annotation in _OPTIONS.items():
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def pair_of(bounds: str | None) -> tuple[float | None, float | None] | None:
    """The value of --bounds. An end that is empty or "none" is open."""
    if bounds is None:
        return None
    ends = ["", ""] if bounds.strip().lower() == "none" else [end.strip().lower() for end in bounds.split(",")]
    try:
        low, high = (None if end in ("", "none") else float(end) for end in ends)
    except ValueError:
        raise OgiveError(f"--bounds is {bounds!r}; give two numbers as 0,100, one as 0,none, or none") from None
    return low, high


def number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
