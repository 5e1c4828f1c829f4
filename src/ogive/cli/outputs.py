"""The files that a command writes. A bad name is refused before the long work, not after it."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError
from ogive.files import PAGE_ENDINGS, ending_of, is_stream, require_ending, require_writable_folder

if TYPE_CHECKING:
    import pandas as pd

    from ogive.figures import Figure
    from ogive.tables import Dataset, Schema


def check_outputs(
    *files: str | None,
    inputs: Sequence[str | None],
    table: str | None = None,
    plot: str | None = None,
    model: str | None = None,
    report: str | None = None,
) -> None:
    """Each must be writable, and neither an input nor another output. None stands for no file.

    The `table` may be "-", for standard output.
    """
    from ogive.tables.writing import check_table_name

    check_table_name(table)
    written: set[str] = set()
    for path in [None if table == "-" else table, *files, model, report, plot]:
        if path in ("", "-"):
            raise OgiveError(f"{path!r} cannot name an output; give a file name")
        if path is None or is_stream(path):
            continue
        if any(_same_file(path, source) for source in inputs if source is not None):
            raise OgiveError(f"{path} is an input and would be overwritten; choose another name for the output")
        if (real := os.path.realpath(path)) in written:
            raise OgiveError(f"{path} is named for two outputs; give each its own name")
        written.add(real)
        if os.path.isdir(real) or path.endswith(os.sep):
            raise OgiveError(f"cannot write {path}: it is a folder; give a file name")
        if os.path.exists(real) and not os.access(real, os.W_OK):
            raise OgiveError(f"cannot write {path}: it is read-only; choose another name")
        require_writable_folder(path)
    if model is not None:
        _check_model(model)
    if report is not None:
        require_ending(report, PAGE_ENDINGS, "a report")
    if plot is not None:
        _check_picture(plot)


def _check_model(path: str) -> None:
    """Any name will do, unless it promises another kind of file that ogive writes."""
    from ogive.figures.output import FORMATS
    from ogive.tables.writing import TABLE_ENDINGS

    ending = ending_of(path)
    if ending in (*TABLE_ENDINGS, *PAGE_ENDINGS, *(f".{one}" for one in FORMATS)):
        raise OgiveError(f"cannot write a model as {path}, which promises a {ending} file; end the name in .ogive")


def _check_picture(path: str) -> None:
    from ogive.figures.output import FORMATS

    if not path.lower().endswith(tuple(f".{ending}" for ending in FORMATS)):
        raise OgiveError(f"cannot draw {path}; give a name that ends in .{', .'.join(FORMATS)}")


def _same_file(path: str, source: str) -> bool:
    with suppress(OSError):
        read = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(os.path.expanduser(source))
        return os.path.samestat(os.stat(path), read)
    return False


def save_model(model: Any, path: str, schema: "Schema", notes: dict[str, Any] | None = None) -> None:
    """With the schema by which a later file is read as the fitted one was."""
    model.save(path, notes={**model.notes, **schema.as_notes, **(notes or {})})
    say(f"Saved the model to {path}.")


def save_picture(figures: "list[Figure]", path: str, columns: int | None = None) -> None:
    from ogive.figures import save

    save(figures, path, columns)
    say(f"Drew {path}.")


def save_report(fit: Any, path: str, data: "Dataset") -> None:
    from ogive.reporting.findings import FileRead
    from ogive.reporting.page import write_report

    with progress_bar():
        write_report(fit, path, None, data.x.index, FileRead(data.account, data.left_out))
    say(f"Wrote {path}.")


def with_row_numbers(table: "pd.DataFrame") -> "pd.DataFrame":
    """Its index becomes a first column, `row`. An input of that name gives way."""
    return table.rename(columns={"row": "row (input)"}).rename_axis("row").reset_index()


def write_beside_json(table: "pd.DataFrame", output: str | None, json: bool) -> None:
    """Standard output holds either the table or the JSON."""
    from ogive.tables import write_table

    if output not in (None, "-") or not json:
        write_table(table, output)
