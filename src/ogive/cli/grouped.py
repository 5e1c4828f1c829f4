"""`--by`: its options, and how a command with many groups ends."""

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ogive.cli.terminal import say
from ogive.errors import OgiveError
from ogive.words import counted

if TYPE_CHECKING:
    from ogive.groups import Groups
    from ogive.groups.running import Runner
    from ogive.tables import Dataset, ReadOptions
    from ogive.tables.roles import Asked

By = Annotated[
    list[str] | None,
    Option("--by", metavar="COLUMNS", help="One model for each group of rows that share these labels."),
]
Group = Annotated[
    list[str] | None,
    Option("--group", metavar="LABEL", help="Only this group. Repeat it if groups have several labels."),
]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, help="For groups: how many local processes. Default: one a core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="For groups: run on this Dask scheduler, such as tcp://HOST:8786.")
]

Read = Callable[..., "Dataset"]  # like `dataset_of`


def runner_for(grouped: bool, workers: int | None, scheduler: str | None, **single: str | None) -> "Runner | None":
    """Refuses options that do not go together. Those in `single` need one model, and cannot serve many."""
    if not grouped:
        if workers is not None or scheduler is not None:
            option = "--workers" if scheduler is None else "--scheduler"
            raise OgiveError(f"{option} shares out the groups of --by, but here is only one model; leave it out")
        return None
    for option, path in single.items():
        if path:
            raise OgiveError(f"--{option} shows one model, and --by fits many; add --group LABEL to pick one")
    if workers is not None and scheduler is not None:
        raise OgiveError("got both --workers and --scheduler, which has workers of its own; give one of them")
    from ogive.groups.running import Runner

    if scheduler is not None:
        logging.disable(logging.ERROR)  # Dask logs as tracebacks what our messages say in a line
    return Runner(scheduler, workers)


def one_dataset(
    file: str,
    reading: "ReadOptions",
    by: list[str] | None,
    group: list[str] | None,
    x: list[str],
    roles: "Asked",
    read: Read,
) -> "Dataset":
    """The whole file, or the group that was asked for."""
    from ogive.tables.roles import find_roles, table_with

    if group:
        if not by:
            raise OgiveError(f"--group {group[0]} needs the column that holds it; add --by COLUMN")
        from ogive.cli.grouped_file import GroupedFile

        return GroupedFile.of(file, reading, by, x, roles, read).one(group)
    table = table_with(file, reading, roles)
    return read(table, *find_roles(table, roles, x))


def save_groups(groups: "Groups", path: str | None) -> None:

    if path:
        groups.save(path)
        say(f"Saved the models of {counted(len(groups), 'group')} to {path}.")


def end_with(failed: Mapping[Any, str]) -> None:
    """Once the others' results are written."""
    from ogive.groups.collection import failures

    if failed:
        raise OgiveError(
            failures(failed, f"{counted(len(failed), 'group')} failed, and the others were kept", None)
        )
