"""`--by`: the options, and a file's groups on their way to a model each."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError, alternatives
from ogive.words import counted

if TYPE_CHECKING:
    from ogive.arrays import Array
    from ogive.groups import Groups
    from ogive.groups.jobs import Fitted, Plan
    from ogive.groups.running import Runner
    from ogive.tables import Dataset, ReadOptions
    from ogive.tables.parts import Part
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

AnyGroups = TypeVar("AnyGroups", bound="Groups")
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


@dataclass(frozen=True)
class GroupedFile:
    """A file whose groups are each read as if they stood in a file of their own."""

    whole: "Part"
    by: list[str]
    rows: dict[Any, "Array"]
    names: dict[str, str]
    read: Callable[["Part"], "Dataset"]

    @classmethod
    def of(
        cls, file: str, reading: "ReadOptions", by: list[str], x: list[str], roles: "Asked", read: Read
    ) -> "GroupedFile":
        from ogive.groups.labels import rows_by_label
        from ogive.tables.parts import Part, labels_of
        from ogive.tables.roles import find_roles, require_apart, table_with

        table = table_with(file, reading, roles)
        names, chosen = find_roles(table, roles, x)
        if "y+1" in names:
            raise OgiveError("--by takes one --y column; run it once for each")
        if not (by := table.find_all(by)) or not set(by) <= set(table.names):
            raise OgiveError(f"--by needs columns of {table.title}; {alternatives('', table.names)}")
        dated = {part for parts in table.spread.values() for part in parts.values() if len(parts) > 1}
        apart = [name for name in by if name not in dated]  # a year may be a group and still part of the date
        require_apart(by, list(names.values()))
        require_apart(apart, chosen)
        rows, unlabelled = rows_by_label(labels_of(table, by))
        if not rows:
            raise OgiveError(f"no row of {table.title} has a label in {by[0]!r}; give --by another column")
        if len(unlabelled):
            first = table.layout.rows[unlabelled[0]] + 1
            warnings.warn(
                f"left out the rows without {by[0]!r}: {len(unlabelled):,}, from row {first}", stacklevel=1
            )
        _warn_of_twins(rows)
        whole = Part(table, [*names.values(), *(chosen or (name for name in table.names if name not in apart))])
        return cls(whole, by, rows, names, partial(read, names=names, chosen=chosen, apart=apart))

    def one(self, group: list[str]) -> "Dataset":
        from ogive.groups.labels import label_from, text_of

        texts = {" / ".join(text_of(label)): label for label in self.rows}
        if (wanted := " / ".join(text_of(label_from(group)))) not in texts:
            raise OgiveError(f"{self.whole.title} has no group {wanted!r}; {alternatives(wanted, texts)}")
        return self.read(self.whole.take(self.rows[texts[wanted]]))

    def fitted(self, kind: type[AnyGroups], plan: "Plan", runner: "Runner") -> AnyGroups:
        from ogive.tables.accounts import account_of
        from ogive.tables.later import file_recipe

        whole = self.whole
        found = f"{counted(len(whole), 'row')} in {counted(len(self.rows), 'group')} by {', '.join(self.by)}"
        say(account_of(whole, found))
        with progress_bar():
            outcomes = runner.run(
                plan.task,
                lambda label: partial(_carry_out, plan, self.read, whole.take(self.rows[label])),
                self.rows,
            )
        recipe = {
            "inputs": whole.recipes,
            "roles": {role: {"name": name} for role, name in self.names.items()},
            **file_recipe(whole),
        }
        groups = kind.of(self.by, outcomes, {"table": recipe})
        say(self._account(groups))
        return groups

    def _account(self, groups: "Groups") -> str:
        used = Counter(name for one in groups.results.values() for name in one.facts["inputs"])
        inputs = [
            name if count == len(groups) else f"{name} (in {count:,} of them)" for name, count in used.items()
        ]
        text = f"Inputs: {', '.join(inputs)}."
        parts = [part for name in used for part in self.whole.spread.get(name, {}).values()]
        if unused := [
            name for name in self.whole.names if name not in {*used, *parts, *self.by, *self.names.values()}
        ]:
            text += f" Not used: {', '.join(unused[:15])}{', …' * (len(unused) > 15)}."
        if left_out := sum(len(self.rows[label]) - one.facts["rows"] for label, one in groups.results.items()):
            text += f" Rows left out for lack of a target, a time or a place: {left_out:,}."
        return text


def _warn_of_twins(labels: Mapping[Any, Any]) -> None:
    from ogive.groups.labels import name_of

    first: dict[str, str] = {}
    for name in map(name_of, labels):
        if (twin := first.setdefault(name.casefold(), name)) != name:
            return warnings.warn(f"{twin} and {name} differ only in case, but are two groups", stacklevel=1)


def _carry_out(plan: "Plan", read: Callable[["Part"], "Dataset"], part: "Part") -> "Fitted":
    from ogive.groups.jobs import Rows

    try:
        data = read(part)
    except OgiveError as error:
        if len(part) > 1:
            raise
        raise OgiveError(f"it has only row {part.layout.rows[0] + 1}, so check its label; {error}") from None
    for remark in data.remarks:
        warnings.warn(remark, stacklevel=1)
    fitted = plan.carried_out(Rows(data.x, data.y, data.x.index, data.others, {"table": data.recipe}))
    if fitted.summary is not None:
        fitted.summary["rows_left_out"] = data.left_out
    return fitted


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
