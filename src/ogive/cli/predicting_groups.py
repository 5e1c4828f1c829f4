"""`ogive predict` on a model for each group: every row of a file goes to its own."""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from ogive.cli.grouped import end_with
from ogive.cli.predicting import Question, with_exposure
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError
from ogive.groups import Groups
from ogive.groups.jobs import Stored, frame_of, with_known_outputs
from ogive.groups.running import Runner
from ogive.tables import ReadOptions, beside, recipe_of, write_table
from ogive.tables.accounts import account_of, remarks_on
from ogive.tables.cells import key
from ogive.tables.later import inputs_of, later_table
from ogive.tables.parts import Part, labels_of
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
    recipe = groups.notes.get("table", {"inputs": {}})
    names = (name for one in groups.results.values() for name in one.facts["inputs"])
    recipe = recipe | {"inputs": {name: recipe["inputs"].get(name, {"day_first": None}) for name in names}}
    recipe = with_exposure(recipe, question.exposure)[0]
    inputs = recipe["inputs"]
    table = later_table(file, recipe | {"inputs": {name: {} for name in groups.by} | inputs}, reading)
    labels = labels_of(table, table.find_all(by or groups.by))
    needed = {key(part) for name, known in inputs.items() for part in [name, *known.get("parts", {}).values()]}
    whole = Part(table, [name for name in [*table.names, *table.spread] if key(name) in needed])
    say(account_of(table, counted(len(table), "row")))
    with progress_bar():
        found, failed = groups.at_rows(
            labels,
            lambda model, rows: partial(_for_group, question, model, whole.take(rows), inputs, groups.has_numbers),
            runner,
        )
    if len(rest := labels.index.difference(found.index).to_numpy()):
        with suppress(OgiveError):  # rows without a prediction still show their inputs, if those can be read
            part = whole.take(rest)
            found = pd.concat([found, part.frame(inputs_of(part, recipe)).set_axis(rest)])
    write_table(beside(labels, found.reindex(labels.index)), output)
    end_with(failed)


def _for_group(
    question: Question, model: Stored, part: Part, inputs: dict[str, Any], as_numbers: bool
) -> pd.DataFrame:
    """`inputs` are those of any group, which this one's rows show too."""
    post = model.restored()
    recipe, exposed = with_exposure(recipe_of(post), question.exposure)
    columns = inputs_of(part, {"inputs": inputs | recipe["inputs"]})
    for remark in remarks_on(columns):
        warnings.warn(remark, stacklevel=1)
    x = part.frame(columns)
    known = x.iloc[with_known_outputs(post, x[list(recipe_of(post)["inputs"])], x.index)]
    _, predicted = question.answered(post, known, exposed, to_frame=partial(frame_of, as_numbers=as_numbers))
    return beside(x, predicted.set_axis(known.index).reindex(x.index))
