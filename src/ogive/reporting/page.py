"""Puts the page together. It holds no script and asks for nothing from outside."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from ogive import __version__
from ogive.arrays import ColumnLike, TableLike
from ogive.data.assignment import columns_with
from ogive.errors import OgiveError
from ogive.files import PAGE_ENDINGS, replacing, require_ending
from ogive.forecasting.forecast import Forecast
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.plots.components import component_figures
from ogive.queries.checks import given_rows
from ogive.queries.intervals import parameter_intervals
from ogive.queries.outputs import by_output
from ogive.queries.terms import short_text
from ogive.queries.variogram import objection
from ogive.reporting.captions import caption, without_repeats
from ogive.reporting.findings import Doubts, FileRead, tiles_of, trials_of
from ogive.reporting.gallery import gallery
from ogive.reporting.glossary import words_in
from ogive.reporting.outputs import contents_of
from ogive.reporting.panels import calibration_figures
from ogive.reporting.parameters import by_term
from ogive.summaries import words
from ogive.summaries.influence import influence
from ogive.threads import entry_point
from ogive.words import in_prose, number

MOST_SUSPECTS = 20


@entry_point
def report(
    fit: Posterior | Outputs | Forecast,
    path: str | os.PathLike[str],
    *,
    x: TableLike | None = None,
    row_numbers: ColumnLike | None = None,
) -> None:
    """Writes one self-contained HTML page about a model or a forecast.

    Parameters
    ----------
    fit : Posterior, Outputs or Forecast
        What to report on.
    path : str or path-like
        The file, which is replaced whole or not at all.
    x : table, optional
        Further inputs that the picture of the fit should reach.
    row_numbers : array_like, optional
        The number by which to name each given row, if that is not its position.

    Examples
    --------
    >>> og.report(og.GP().fit([0, 1, 2, 3, 4], [0.1, 0.9, 1.1, 0.2, -0.7]), "fit.html")
    """
    write_report(fit, path, x, row_numbers, FileRead())


@entry_point
def write_report(fit: Any, path: str | os.PathLike[str], x: Any, row_numbers: Any, file: FileRead) -> None:
    """`report`, on rows that came from a file."""
    post, forecast = (fit.posterior, fit) if isinstance(fit, Forecast) else (fit, None)
    if not isinstance(post, Posterior | Outputs):
        instead = ", or use its summary()" if hasattr(fit, "summary") else ""  # it may be any object
        raise OgiveError(
            f"there is no report on a {type(fit).__name__}; pass what og.fit or og.forecast returns{instead}"
        )
    require_ending(path, PAGE_ENDINGS, "a report")
    with replacing(path) as page:
        if isinstance(post, Outputs) or by_output(post.core):
            html = _rendered("outputs.html", file, contents_of(post, x, row_numbers, file))
        else:
            html = _rendered("page.html", file, _contents(post, forecast, x, row_numbers, file))
        page.write(html.encode("utf-8", "backslashreplace"))


def _rendered(template: str, file: FileRead, contents: dict[str, Any]) -> str:
    import jinja2

    loader = jinja2.PackageLoader("ogive.reporting", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template(template).render(
        contents, version=__version__, file=file, words_in=words_in, number=number
    )


def _contents(
    model: Posterior, forecast: Forecast | None, x: Any, row_numbers: Any, file: FileRead
) -> dict[str, Any]:
    post = model.core
    post.spec.require_one_output("report")
    checks, intervals, fit = model.checks(row_numbers), parameter_intervals(post), model.figures(x)
    trials, shown = trials_of(checks), str if post.classes else partial(number, digits=5)
    variogram = None if objection(post) else model.variogram()
    has_one_input = len(post.inputs.fields) in (1, len(columns_with(post.data, "place")))  # a place counts as one
    shares = None if has_one_input else model.importance()
    return {
        "post": post,
        "targets": post.data.target,
        "inputs": in_prose(post.inputs.names),
        "forecast": forecast,
        "future": None if forecast is None else gallery(forecast.figures(), most_across=1),
        "influence": influence(post, checks, shares.core).sentences if shares else (),
        "shares": gallery(shares.figures(), wide=False) if shares else None,
        "predictions": words.predictions(post),
        "is_found_in_parts": has_one_input,
        "tiles": tiles_of(post.data, file, trials),
        "trials": trials,
        "doubts": Doubts.of(post, post.data, checks, file),
        "caption": caption(post, fit),
        "fit": gallery(without_repeats(post, fit)),
        "variogram": variogram and (str(variogram), gallery(variogram.figures())),
        "opening": words.opening(post),
        "parts": words.parts(post, intervals),
        "components": None if words.acts_on_odds(post) else gallery(component_figures(post), most_across=2),
        "calibration": gallery(calibration_figures(post, checks, given_rows(post.data, row_numbers)), wide=False),
        "checks": checks,
        "suspects": [(one.row, shown(one.value), shown(one.expected)) for one in checks.suspects[:MOST_SUSPECTS]],
        "parameters": by_term(post, intervals),
        "search": model.notes.get("search", ()),
        "model": short_text(post.spec),
    }
