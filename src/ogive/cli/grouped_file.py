"""A file's groups on their way to a model each."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ogive.arrays import Array
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError, alternatives
from ogive.groups.collection import AnyGroups, Groups
from ogive.groups.jobs import GroupResult, Plan, Rows
from ogive.groups.labels import Label, label_from, name_of, rows_by_label, written
from ogive.groups.running import Runner
from ogive.tables import ColumnSchema, Dataset, ReadOptions
from ogive.tables.accounts import account_of
from ogive.tables.later import file_schema
from ogive.tables.parts import Subtable, labels_of
from ogive.tables.roles import Asked, find_roles, require_apart, table_with
from ogive.words import counted, listed


@dataclass(frozen=True)
class GroupedFile:
    """A file whose groups are each read as if they stood in a file of their own."""

    whole: Subtable
    by: list[str]
    rows: dict[Label, Array]
    names: dict[str, str]
    read: Callable[..., Dataset]

    @classmethod
    def of(
        cls,
        file: str,
        reading: ReadOptions,
        by: list[str],
        x: list[str],
        roles: Asked,
        read: Callable[..., Dataset],
    ) -> "GroupedFile":
        table = table_with(file, reading, roles)
        names, chosen = find_roles(table, roles, x)
        if "y+1" in names:
            raise OgiveError("--by takes one --y column; run it once for each")
        if not (by := table.find_all(by)) or not set(by) <= set(table.names):
            raise OgiveError(f"--by needs columns of {table.title}; {alternatives('', table.names)}")
        dated = {part for parts in table.spread.values() for part in parts.values() if len(parts) > 1}
        apart = [name for name in by if name not in dated]  # a year may be a group and still part of the date
        require_apart(by, list(names.values()))
        require_apart(apart, [*chosen, *(name for name, role in table.roles.items() if role != "ignored")])
        rows, unlabelled = rows_by_label(labels_of(table, by))
        if not rows:
            raise OgiveError(f"no row of {table.title} has a label in {by[0]!r}; give --by another column")
        if len(unlabelled):
            first = table.layout.rows[unlabelled[0]] + 1
            warnings.warn(
                f"left out the rows without {by[0]!r}: {len(unlabelled):,}, from row {first}", stacklevel=1
            )
        _warn_of_twins(rows)
        inputs = [*chosen, *table.roles] if chosen else [name for name in table.names if name not in apart]
        whole = Subtable(table, [*names.values(), *inputs])
        return cls(whole, by, rows, names, partial(read, names=names, chosen=chosen, apart=apart))

    def one(self, group: list[str]) -> Dataset:
        texts = {written(label): label for label in self.rows}
        if (wanted := written(label_from(group))) not in texts:
            raise OgiveError(f"{self.whole.title} has no group {wanted!r}; {alternatives(wanted, texts)}")
        return self.read(self.whole.take(self.rows[texts[wanted]]))

    def fitted(
        self,
        kind: type[AnyGroups],
        plan: Plan,
        runner: Runner,
        options: Callable[[Label], dict[str, Any]] = lambda label: {},
    ) -> AnyGroups:
        """`options` gives each group's own keywords for `read`."""
        whole = self.whole
        found = f"{counted(len(whole), 'row')} in {counted(len(self.rows), 'group')} by {', '.join(self.by)}"
        say(account_of(whole, found))
        with progress_bar():
            outcomes = runner.run(
                plan.task,
                lambda label: partial(
                    _carry_out, plan, partial(self.read, **options(label)), whole.take(self.rows[label])
                ),
                self.rows,
            )
        roles = {role: (name, ColumnSchema("number")) for role, name in self.names.items()}
        groups = kind.of(self.by, outcomes, file_schema(whole, whole.schemas, roles).as_notes)
        say(self._account(groups))
        return groups

    def _account(self, groups: Groups) -> str:
        used = Counter(name for one in groups.results.values() for name in one.facts["inputs"])
        inputs = [
            name if count == len(groups) else f"{name} (in {count:,} of them)" for name, count in used.items()
        ]
        text = f"Inputs: {', '.join(inputs)}."
        parts = [part for name in used for part in self.whole.spread.get(name, {}).values()]
        taken = {*used, *parts, *self.by, *self.names.values()}
        if unused := [name for name in self.whole.names if name not in taken]:
            text += f" Not used: {listed(unused)}."
        if left_out := sum(len(self.rows[label]) - one.facts["rows"] for label, one in groups.results.items()):
            text += f" Rows left out for lack of a target, a time or a place: {left_out:,}."
        return text


def _warn_of_twins(labels: Iterable[Label]) -> None:
    first: dict[str, str] = {}
    for name in map(name_of, labels):
        if (twin := first.setdefault(name.casefold(), name)) != name:
            warnings.warn(f"{twin} and {name} differ only in case, but are two groups", stacklevel=1)
            return


def _carry_out(plan: Plan, read: Callable[[Subtable], Dataset], part: Subtable) -> GroupResult:
    try:
        data = read(part)
    except OgiveError as error:
        if len(part) > 1:
            raise
        raise OgiveError(f"it has only row {part.layout.rows[0] + 1}, so check its label; {error}") from None
    for remark in data.remarks:
        warnings.warn(remark, stacklevel=1)
    fitted = plan.carried_out(Rows(data.x, data.y, data.x.index, data.keywords, data.schema.as_notes))
    if fitted.summary is not None:
        fitted.summary["rows_left_out"] = data.left_out
    return fitted
