"""The report on several outputs: a section on each, then the summary."""

from collections.abc import Mapping
from typing import Any

from ogive.inference.fitted import Fitted
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.plots.curves import MOST_PANELS
from ogive.queries.checks import given_rows
from ogive.queries.outputs import by_output
from ogive.reporting.gallery import gallery
from ogive.reporting.panels import calibration_figures
from ogive.words import in_prose


def contents_of(model: Outputs | Posterior, x: Any, row_numbers: Any) -> dict[str, Any]:
    """Beyond the first few outputs, a section has no pictures."""
    if isinstance(model, Outputs):
        outputs: Mapping[str, Fitted] = {name: one.core for name, one in model.items()}
    else:
        outputs = by_output(model.core)
    checks, summary = model.checks(row_numbers), model.summary(row_numbers)
    fits, sections = model.figures(x), []
    each = max(len(fits) // len(outputs), 1)
    for place, (name, one) in enumerate(outputs.items()):
        own, rows = checks.outputs[name], given_rows(one.data, row_numbers)
        calibration = calibration_figures(one, own, rows) if place < MOST_PANELS else []
        sections.append(
            (name, own, gallery(fits[place * each : (place + 1) * each]), gallery(calibration, wide=False))
        )
    return {
        "targets": in_prose(list(outputs)),
        "inputs": in_prose(next(iter(outputs.values())).inputs.names),
        "outputs": sections,
        "summary": summary,
    }
