"""Puts the page together. It holds no script and asks for nothing from outside."""

import os
from dataclasses import replace
from typing import Any

from ogive import __version__
from ogive.errors import OgiveError
from ogive.figures import Figure, Heatmap
from ogive.figures.description import Marks
from ogive.files import PAGE_ENDINGS, replacing, require_ending
from ogive.forecasting.forecast import Forecast
from ogive.inference.fitted import FittedModel
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.plots.components import component_figures
from ogive.queries.checks import Checks, check, given_rows, share_text
from ogive.queries.intervals import parameter_intervals
from ogive.queries.outputs import by_output
from ogive.queries.terms import short_text
from ogive.reporting.gallery import gallery
from ogive.reporting.outputs import contents_of
from ogive.reporting.panels import calibration_figures
from ogive.summaries import words
from ogive.threads import entry_point
from ogive.words import in_prose, number

MOST_SUSPECTS = 20


@entry_point
def report(
    fit: Posterior | Outputs | Forecast, path: str | os.PathLike[str], *, x: Any = None, row_numbers: Any = None
) -> None:
    """Writes one self-contained HTML page about a posterior or a forecast, whole or not at all.

    The picture of the fit reaches out to the inputs `x`. `row_numbers` has the number to show for each given row.
    """
    post, forecast = (fit.posterior, fit) if isinstance(fit, Forecast) else (fit, None)
    if not isinstance(post, Posterior | Outputs):
        instead = ", or use its summary()" if hasattr(fit, "summary") else ""  # it may be any object
        raise OgiveError(
            f"there is no report on a {type(fit).__name__}; pass what og.fit or og.forecast returns{instead}"
        )
    require_ending(path, PAGE_ENDINGS, "a report")
    with replacing(path) as file:
        file.write(_page(post, forecast, x, row_numbers).encode("utf-8", "backslashreplace"))


def _page(model: Posterior | Outputs, forecast: Forecast | None, x: Any, row_numbers: Any) -> str:
    import jinja2

    loader = jinja2.PackageLoader("ogive.reporting", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.globals["version"] = __version__
    if isinstance(model, Outputs) or by_output(model.core):
        return pages.get_template("outputs.html").render(contents_of(model, x, row_numbers))
    post = model.core
    post.spec.require_one_output("report")
    checks, intervals = check(post, row_numbers), parameter_intervals(post)
    fit, components = model.figures(x), component_figures(post)
    slices = len(post.inputs.fields) > 1 and not any(isinstance(layer, Heatmap) for layer in fit[0].layers)
    fit = [_bare(figure) for figure in fit] if slices and not post.classes else fit
    calibration = calibration_figures(post, checks, given_rows(post.data, row_numbers))
    shown = str if post.classes else lambda value: number(value, 5)
    return pages.get_template("page.html").render(
        post=post,
        targets=post.data.target,
        inputs=in_prose(post.inputs.names),
        checks=checks,
        tiles=_tiles(post, checks),
        opening=words.opening(post),
        parts=words.parts(post, intervals),
        forecast=forecast,
        future=None if forecast is None else gallery(forecast.figures(), most_across=1),
        slices=slices,
        model=short_text(post.spec),
        fit=gallery(fit),
        components=gallery(components, most_across=2),
        calibration=gallery(calibration, wide=False),
        suspects=[(one.row, shown(one.value), shown(one.expected)) for one in checks.suspects[:MOST_SUSPECTS]],
        parameters=[(one, *words.interval_texts(post, one)) for one in intervals],
        search=model.notes.get("search", ()),
    )


def _tiles(post: FittedModel, checks: Checks) -> list[tuple[str, str, str]]:
    """Headline numbers: a title, the number, and what it means."""
    data, scores = post.data, checks.scores
    counts = {"left out": data.left_out, "gaps filled": data.filled}
    gaps = [f"{count:,} {what}" for what, count in counts.items() if count]
    tiles = [("Rows", f"{len(data):,}", ", ".join(gaps) or "used in the fit")]
    if checks.skill is not None:
        baseline = "the classes' shares" if post.classes else "the mean"
        tiles.append(("Skill", share_text(max(checks.skill, 0)), f"less error than {baseline}"))
    if "rmse" in scores:
        tiles.append(("Typical error", number(scores["rmse"]), "RMSE, with each row held out"))
        tiles.append(("Coverage", f"{scores['coverage']:.0%}", "of rows in their 95% interval"))
    elif scores:
        tiles.append(("Accuracy", f"{scores['accuracy']:.1%}", "with each row held out"))
        tiles.append(("Log loss", number(scores["log_loss"]), "lower is better"))
    return tiles


def _bare(figure: Figure) -> Figure:
    """Without the title and the legend, which the page gives once for all slices."""
    return replace(
        figure, title="", layers=[replace(one, label="") for one in figure.layers if isinstance(one, Marks)]
    )
