"""Which columns of a table to use, and how to read it. What the file leaves open is asked on the page."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ogive.errors import OgiveError
from ogive.files import replacing
from ogive.likelihoods.extras import EXTRAS
from ogive.tables import Dataset, ReadOptions, Table
from ogive.tables.guessing import unfit
from ogive.tables.roles import dataset_of, find_roles, table_with
from ogive.tables.sources import sheet_names

# The readers' messages name options of the command line. These are the page's names for them.
CONTROL_NAMES = {
    "sheet": "sheet",
    "header": "row of names",
    "delimiter": "delimiter",
    "decimal": "decimal mark",
    "encoding": "encoding",
    "day-first": "day first",
    "month-first": "month first",
    "timezone": "time zone",
    "missing": "missing",
    "categories": "labels",
    "order": "order",
    "y-sd": "error bars",
    "x": "from",
    "y": "predict",
}
_OPTION = re.compile(rf"(pass )?--({'|'.join(CONTROL_NAMES)})\b")


def in_page_words(text: str) -> str:
    return _OPTION.sub(lambda found: f"{'use ' if found[1] else ''}“{CONTROL_NAMES[found[2]]}”", text)


@dataclass(frozen=True)
class Source:
    name: str
    contents: bytes
    options: ReadOptions = field(default_factory=ReadOptions)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The readers take paths. Their messages name the file, but not the folder that it has here."""
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = Path(folder, re.sub(r"[^\w .()-]", "_", self.name)[-60:].strip(". ") or "file")
            try:
                with replacing(path) as file:
                    file.write(self.contents)
                yield path
            except OgiveError as error:
                raise OgiveError(str(error).replace(folder + os.sep, "")) from None


@dataclass(frozen=True)
class Choice:
    """`ticked` has the columns in use. `roles` has what the user said of some: an input's role, or an extra's name.

    With a `question`, the choice is only a proposal.
    """

    source: Source
    sheets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    target: str = ""
    ticked: frozenset[str] = frozenset()
    roles: Mapping[str, str] = field(default_factory=dict)
    question: str = field(default="", compare=False)

    @property
    def extras(self) -> dict[str, str]:
        return {role: name for name, role in self.roles.items() if name in self.ticked and role in EXTRAS}

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.columns if name in self.ticked and name not in self.extras.values()]

    def predicting(self, target: str) -> "Choice":
        """Where that was the only input, the two change places."""
        return replace(self, target=target, ticked=(self.ticked - {target}) or frozenset({self.target} - {target}))

    def read(self) -> Dataset:
        if not self.inputs:
            raise OgiveError("no input is ticked; tick the columns from which to predict")
        asked = {"y": self.target, **self.extras}
        with self.source.on_disk() as path:
            table = table_with(path, self.source.options, asked)
            return dataset_of(table, *find_roles(table, asked, self.inputs))


def first_choice(source: Source, y: str | None = None, x: Sequence[str] = ()) -> tuple[Choice, Dataset | None]:
    """With the columns, unless there is a question. A file that no option would help is refused."""
    choice = Choice(source)
    with suppress(OgiveError):  # reading the table says what is wrong
        choice = Choice(source, sheet_names(source.contents))
    try:
        with source.on_disk() as path:
            table = table_with(path, source.options, {"y": y})
            table.require_rows()
            choice = replace(choice, columns=tuple(table.names), target=table.names[-1])
            target, question = (table.find(y), "") if y else _likely_target(table, table.find_all(x))
            found = dataset_of(table, *find_roles(table, {"y": target}, x))
    except OgiveError as error:
        if y or x or not _OPTION.search(str(error)):
            raise
        if "--sheet" in str(error) and source.options.sheet is None and choice.sheets:
            first = first_choice(replace(source, options=replace(source.options, sheet=choice.sheets[0])))[0]
            return replace(first, question="This workbook has several sheets. Choose one, and its columns."), None
        return replace(choice, question=in_page_words(str(error))), None
    columns = tuple(dict.fromkeys([*table.names, *found.x]))
    choice = replace(choice, columns=columns, target=target, ticked=frozenset(found.x), question=question)
    return choice, None if question else found


def _likely_target(table: Table, inputs: Sequence[str]) -> tuple[str, str]:
    """The only numeric column, or else the last that holds no dates; and a question if that cannot be predicted."""
    names = [name for name in table.names if name not in inputs and table.kind(name) != "date"]
    names = [name for name in names if table.target(name).values.notna().any()]
    if len(table.names) < 2 or not names:
        raise OgiveError(f"{table.title} has no column left to predict; it needs an input, and numbers or labels")
    numeric = [name for name in names if table.target(name).kind == "number"]
    last = (numeric if len(numeric) == 1 else names)[-1]
    flaw = _flaw(table, last)
    if flaw is None:
        return last, ""
    proposed = next((name for name in reversed(names) if _flaw(table, name) is None), last)
    return proposed, f"The column “{last}” is {flaw}. Choose what to predict."


def _flaw(table: Table, name: str) -> str | None:
    """As a target. Numbers may be written as limits, such as <0.7."""
    column = table.target(name)
    if column.kind == "category":
        return unfit(table, name, column)
    return "constant" if column.values.nunique() == 1 < len(table) else None
