"""The report on several outputs: a section on each, then the summary."""

from collections.abc import Mapping
from typing import Any

from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.plots.posterior import MOST_SLICES
from ogive.queries.checks import check, given_rows
from ogive.reporting import words
from ogive.reporting.gallery import gallery
from ogive.reporting.panels import calibration_figures
from ogive.summaries.summary import summarise


def contents_of(model: Outputs | Posterior, x: Any, row_numbers: Any) -> dict[str, Any]:
    """Beyond the first few outputs, a section has no pictures."""
    if isinstance(model, Outputs):
        checks, summary = model.checks(row_numbers), model.summary(row_numbers)
        outputs: Mapping[str, Posterior] = model
    else:
        checks, outputs = check(model, row_numbers), model.by_output()
        summary = summarise(model, checks)
    fits, sections = model.figures(x), []
    each = max(len(fits) // len(outputs), 1)
    for place, (name, one) in enumerate(outputs.items()):
        own, rows = checks.outputs[name], given_rows(one.data, row_numbers)
        calibration = calibration_figures(one, own, rows) if place < MOST_SLICES else []
        sections.append(
            (name, own, gallery(fits[place * each : (place + 1) * each]), gallery(calibration, wide=False))
        )
    return {
        "targets": words.listed(list(outputs)),
        "inputs": words.listed(next(iter(outputs.values())).inputs.names),
        "outputs": sections,
        "summary": summary,
    }
