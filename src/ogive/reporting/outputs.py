"""The report on several outputs: how they go together, then a section on each."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from ogive.inference.fitted import Fitted
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.plots.curves import MOST_PANELS
from ogive.queries.checks import Checks, given_rows
from ogive.queries.outputs import by_output
from ogive.queries.terms import short_text
from ogive.reporting.captions import caption
from ogive.reporting.findings import Doubts, FileRead, Trial, tiles_of, trials_of
from ogive.reporting.gallery import gallery
from ogive.reporting.panels import calibration_figures
from ogive.words import in_prose

MOST_PAIRS = 6


def contents_of(model: Outputs | Posterior, x: Any, row_numbers: Any, file: FileRead) -> dict[str, Any]:
    """Beyond the first few outputs, a section has no pictures."""
    if isinstance(model, Outputs):
        outputs: Mapping[str, Fitted] = {name: one.core for name, one in model.items()}
    else:
        outputs = by_output(model.core)
    joint = model.joint if isinstance(model, Outputs) else model
    checks, fits, sections = model.checks(row_numbers), model.figures(x), []
    each = max(len(fits) // len(outputs), 1)
    for place, (name, one) in enumerate(outputs.items()):
        own, figures = checks.outputs[name], fits[place * each : (place + 1) * each]
        trials, borrows = _trials(own, one), one.whole is not one
        calibration = (
            calibration_figures(one, own, given_rows(one.data, row_numbers)) if place < MOST_PANELS else []
        )
        # In a long table, the rows of the other outputs are no loss to this one.
        data = one.data if isinstance(model, Outputs) else replace(one.data, kept=None)
        section = {
            "name": name,
            "borrows": borrows,
            "trials": trials,
            "tiles": tiles_of(data, file, trials),
            "doubts": Doubts.of(one, data, own, file),
            "caption": caption(one, figures),
            "fit": gallery(figures),
            "calibration": gallery(calibration, wide=False),
        }
        sections.append(section)
    return {
        "targets": in_prose(list(outputs)),
        "inputs": in_prose(next(iter(outputs.values())).inputs.names),
        "found": _together(model, list(outputs)),
        "outputs": sections,
        "search": joint.notes.get("search", ()),
        "model": short_text(joint.core.spec),
    }


def _trials(checks: Checks, output: Fitted) -> list[Trial]:
    """For one that borrows, first the trial in which the other outputs do not help."""
    if output.whole is output:
        return trials_of(checks)
    return trials_of(checks, "With the other outputs of its row known")[::-1]


def _together(model: Outputs | Posterior, names: list[str]) -> list[str]:
    matrix = model.correlations()
    pairs = sorted(combinations(names, 2), key=lambda pair: -abs(matrix.loc[pair]))[:MOST_PAIRS]
    sentences = [
        f"Beneath their noise, {first} and {second} have a correlation of {matrix.loc[first, second]:z.2f}."
        for first, second in pairs
    ]
    if alone := list(model.alone if isinstance(model, Outputs) else ()):
        sentences.append(f"The other outputs do not help to predict {in_prose(alone)}.")
    return sentences
