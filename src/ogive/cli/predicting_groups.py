"""`ogive predict` on a model for each group: every row of a file goes to its own."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pandas as pd

from ogive.cli.grouped import end_with
from ogive.cli.predicting import Question
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError
from ogive.groups import Groups
from ogive.groups.jobs import Stored, frame_of, with_known_outputs
from ogive.groups.running import Runner
from ogive.tables import ReadOptions, Schema, beside, schema_of, write_table
from ogive.tables.accounts import account_of, remarks_on
from ogive.tables.cells import key
from ogive.tables.columns import Column
from ogive.tables.later import inputs_of, later_table
from ogive.tables.parts import Subtable, labels_of
from ogive.tables.stored import schema_in
from ogive.words import counted


def predict_groups(
    groups: Groups,
    file: str,
    reading: ReadOptions,
    by: list[str] | None,
    question: Question,
    runner: Runner,
    output: str | None,
) -> None:
    schema = schema_in(groups.notes)
    names = list(dict.fromkeys(name for one in groups.results.values() for name in one.facts["inputs"]))
    schema = replace(schema, inputs={name: schema.inputs[name] for name in names if name in schema.inputs})
    schema = question.with_extras(schema)[0]
    names = list(dict.fromkeys([*names, *schema.inputs]))
    table = later_table(file, schema, reading, list(dict.fromkeys([*groups.by, *names])))
    labels = labels_of(table, table.find_all(by or groups.by))
    needed = {*map(key, names), *schema.sources}
    whole = Subtable(table, [name for name in [*table.names, *table.spread] if key(name) in needed])
    say(account_of(table, counted(len(table), "row")))
    with progress_bar():
        found, failed = groups.at_rows(
            labels,
            lambda model, rows: partial(
                _for_group, question, model, whole.take(rows), schema, names, groups.has_numbers
            ),
            runner,
        )
    rest = labels.index.difference(found.index).to_numpy()
    if len(rest):
        with suppress(OgiveError):  # rows without a prediction still show their inputs, if those can be read
            part = whole.take(rest)
            found = pd.concat([found, part.frame(_columns(part, schema, names)).set_axis(rest)])
    write_table(beside(labels, found.reindex(labels.index)), output)
    end_with(failed)


def _columns(part: Subtable, schema: Schema, names: list[str]) -> dict[str, Column]:
    """A column that the schema lacks is no input of this group, and is only shown."""
    known = inputs_of(part, schema)
    return {name: known.get(name) or part.column(part.find(name)) for name in dict.fromkeys([*names, *known])}


def _for_group(
    question: Question, model: Stored, part: Subtable, whole: Schema, names: list[str], as_numbers: bool
) -> pd.DataFrame:
    """`names` are the inputs of any group, which this one's rows show too."""
    post = model.restored()
    own = schema_of(post)
    schema, sources = question.with_extras(own)
    columns = _columns(
        part, schema.with_inputs({n: one for n, one in whole.inputs.items() if one.kind == "date"}), names
    )
    for remark in remarks_on(columns):
        warnings.warn(remark, stacklevel=1)
    x = part.frame(columns)
    known = x.iloc[with_known_outputs(post, x[list(own.inputs)], x.index)]
    _, predicted = question.answered(post, known, sources, to_frame=partial(frame_of, as_numbers=as_numbers))
    return beside(x, predicted.set_axis(known.index).reindex(x.index))
