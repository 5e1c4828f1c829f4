"""Predictions as numbers: at the values in the boxes, and under the pointer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells
from ogive.data.inputs import Field
from ogive.data.resolution import nearest_possible
from ogive.errors import OgiveError
from ogive.explorer.controls import Note, Readout, Select, TextField
from ogive.explorer.events import typed_number
from ogive.explorer.page import Control, Reading
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.work import Work
from ogive.likelihoods.labels import Labels
from ogive.plots.posterior import shown_values
from ogive.words import in_prose, rounded

MOST_CLASSES = 4


def value_text(field: Field, value: float) -> str:
    """An input's value, as it can be typed."""
    if field.kind == "date":
        clock = str(field.decode(np.array([round(value * 86_400) / 86_400]))[0])[:19]
        return clock.removesuffix(" 00:00:00") if clock.endswith(" 00:00:00") else clock.removesuffix(":00")
    return field.levels[int(value)] if field.kind == "category" else f"{value:z.10g}"


def typed_value(field: Field, text: str) -> float:
    if field.kind != "date":
        return typed_number(text)
    value = field.encode(read_cells([text], field.name, "date"))[0]
    if np.isnan(value):
        raise OgiveError(f"{field.name} needs a date, such as 2024-01-31")
    return float(value)


def place_text(work: Work, row: Array, columns: list[int]) -> str:
    fields = work.data.inputs.fields
    return ", ".join(f"{fields[j].name} = {value_text(fields[j], row[j])}" for j in columns)


def possible(work: Work, column: int, values: Array) -> Array:
    return nearest_possible(work.data.inputs.fields[column], work.data.marked[:, column], values)


def moved_to(work: Work, row: Array, places: dict[int, float]) -> Array:
    """The row with some columns at the possible values nearest to these."""
    row = row.copy()
    for column, place in places.items():
        row[column] = possible(work, column, np.array([place]))[0]
    return row


@dataclass(frozen=True)
class Answer:
    """Labelled numbers, the main one first, and the height at which a curve shows that."""

    numbers: list[tuple[str, str]]
    height: float

    @classmethod
    def at(cls, work: Work, row: Array) -> "Answer":
        """That of `post.predict`. A rate has no scatter of its own, so its interval is the function's."""
        is_rate, name = work.data.size is not None, shown_values(work.data)[0]
        found = work.require_posterior().core.predictive(row[None], noise=not is_rate)
        if isinstance(found, Labels):
            chances = found.probabilities[0]
            codes = [1, 0] if len(chances) == 2 else np.argsort(-chances)[:MOST_CLASSES].tolist()
            numbers = [(f"{name} = {found.classes[code]}", f"{chances[code]:.1%}") for code in codes]
            return cls(numbers, float(chances[codes[0]]))
        mean, (lower, median, upper) = float(found.mean[0]), found.quantile([[0.025], [0.5], [0.975]])[:, 0]
        doubt = (upper - lower) / 4 or float(found.sd[0])
        write = partial(rounded, doubt=10 * max(doubt, 1) if found.whole_numbers else doubt)
        numbers = [(name, rounded(mean, doubt))]
        numbers.append((f"95% of {'the rate' if is_rate else 'observations'}", f"{write(lower)} to {write(upper)}"))
        if not found.is_symmetric:
            numbers.append(("median", write(median)))
        return cls(numbers, mean)


def reading(work: Work, through: Array, places: dict[int, float]) -> Reading:
    """Along one input it points at the curve, and on a map at the place."""
    row = moved_to(work, through, places)
    answer, columns = Answer.at(work, row), list(places)
    lines = [place_text(work, row, columns), *(f"{label}: {text}" for label, text in answer.numbers)]
    return Reading(lines, float(row[columns[0]]), float(row[columns[1]]) if len(columns) > 1 else answer.height)


def answered(bench: Bench) -> Bench:
    """It waits while a point is dragged, too. It then keeps its lines, so that the sliders below stay put."""
    if bench.is_hurried or bench.work.data is not bench.settled.data:
        return bench.but(answer=tuple((label, "…") for label, _ in bench.answer))
    return bench.but(answer=tuple(Answer.at(bench.work, bench.asked).numbers)) if bench.work.post else bench


def question_controls(bench: Bench) -> Iterator[Control]:
    """The answer, and a box for each input."""
    work, row, outside = bench.work, bench.asked, []
    fields = work.data.inputs.fields

    def put(column: int, value: float) -> Bench:
        return bench.asking(np.where(np.arange(len(row)) == column, value, row))

    def typed(column: int, text: str) -> Bench:
        return put(column, typed_value(fields[column], text))

    def chosen(column: int, code: str) -> Bench:
        return put(column, float(code))

    for k, (label, text) in enumerate(bench.answer):
        yield Readout(f"answer{k}", label, text)
    for column, field in enumerate(fields):
        seen, id = work.rows.x[:, column], f"at{column}"
        if field.kind == "category":
            levels = {str(int(code)): field.levels[int(code)] for code in np.unique(work.data.x[:, column])}
            yield Select(id, field.name, str(int(row[column])), levels, on=partial(chosen, column))
            continue
        yield TextField(id, field.name, value_text(field, row[column]), on=partial(typed, column))
        if not seen.min() <= row[column] <= seen.max():
            outside.append(field.name)
    if outside:
        yield Note("outside", f"Beyond the data in {in_prose(outside)}, where only the kernel speaks.")
