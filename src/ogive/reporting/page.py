"""Puts the page together. It holds no script and asks for nothing from outside."""

import base64
import os
import warnings
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

import numpy as np

from ogive.errors import OgiveError
from ogive.figures import Figure, Heatmap, render
from ogive.figures.description import Marks
from ogive.files import replacing
from ogive.forecasting.forecast import Forecast
from ogive.model.checks import Checks, check, given_rows, share_text
from ogive.model.component_pictures import component_figures
from ogive.model.intervals import parameter_intervals
from ogive.model.output import outputs_of
from ogive.model.outputs import Outputs
from ogive.model.posterior import Posterior
from ogive.model.terms import short_text
from ogive.reporting import words
from ogive.reporting.outputs import contents_of
from ogive.reporting.panels import calibration_figures

WIDE, HALF, THIRD = (10.2, 4.2), (5.0, 3.5), (3.9, 3.3)  # inches; a phone gets the last
MOST_SUSPECTS = 20


@dataclass(frozen=True)
class Picture:
    description: str
    source: str
    narrow: str | None


def report(
    fit: Posterior | Outputs | Forecast, path: str | os.PathLike[str], *, x: Any = None, row_numbers: Any = None
) -> None:
    """Writes one self-contained HTML page about a posterior or a forecast, whole or not at all.

    The picture of the fit reaches out to the inputs `x`. `row_numbers` has the number to show for each given row.
    """
    post, forecast = (fit.posterior, fit) if isinstance(fit, Forecast) else (fit, None)
    if not isinstance(post, Posterior | Outputs):
        instead = ", or use its summary()" * hasattr(fit, "summary")
        raise OgiveError(
            f"there is no report on a {type(fit).__name__}; pass what og.fit or og.forecast returns{instead}"
        )
    with replacing(path) as file:
        file.write(_page(post, forecast, x, row_numbers).encode("utf-8", "backslashreplace"))


def _page(post: Posterior | Outputs, forecast: Forecast | None, x: Any, row_numbers: Any) -> str:
    import jinja2

    loader = jinja2.PackageLoader("ogive.reporting", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    if isinstance(post, Outputs) or outputs_of(post):
        return pages.get_template("outputs.html").render(contents_of(post, x, row_numbers, _gallery))
    post.gp.require_one_output("report")
    checks, intervals = check(post, row_numbers), parameter_intervals(post)
    fit, components = post.figures(x), component_figures(post)
    slices = len(post.inputs.fields) > 1 and not any(isinstance(layer, Heatmap) for layer in fit[0].layers)
    fit = [_bare(figure) for figure in fit] if slices and not post.classes else fit
    calibration = calibration_figures(post, checks, given_rows(post.data, row_numbers))
    shown = str if post.classes else lambda value: words.number(value, 5)
    return pages.get_template("page.html").render(
        post=post,
        inputs=words.listed(post.inputs.names),
        checks=checks,
        tiles=_tiles(post, checks),
        opening=words.opening(post),
        parts=words.parts(post, intervals),
        forecast=forecast,
        future=None if forecast is None else _gallery(forecast.figures(), most_across=1),
        slices=slices,
        model=short_text(post.gp),
        fit=_gallery(fit),
        components=_gallery(components, most_across=2),
        calibration=_gallery(calibration, wide=False),
        suspects=[(one.row, shown(one.value), shown(one.expected)) for one in checks.suspects[:MOST_SUSPECTS]],
        parameters=[(one, *words.interval_texts(post, one)) for one in intervals],
        search=post.notes.get("search", ()),
        version=metadata.version("ogive"),
    )


def _tiles(post: Posterior, checks: Checks) -> list[tuple[str, str, str]]:
    """Headline numbers: a title, the number, and what it means."""
    data, scores = post.data, checks.scores
    gaps = [f"{data.left_out:,} left out"] * bool(data.left_out) + [f"{data.filled:,} gaps filled"] * bool(
        data.filled
    )
    tiles = [("Rows", f"{len(data):,}", ", ".join(gaps) or "used in the fit")]
    if checks.skill is not None:
        baseline = "the classes' shares" if post.classes else "the mean"
        tiles.append(("Skill", share_text(max(checks.skill, 0)), f"less error than {baseline}"))
    if "rmse" in scores:
        tiles.append(("Typical error", words.number(scores["rmse"]), "RMSE, with each row held out"))
        tiles.append(("Coverage", f"{scores['coverage']:.0%}", "of rows in their 95% interval"))
    elif scores:
        tiles.append(("Accuracy", f"{scores['accuracy']:.1%}", "with each row held out"))
        tiles.append(("Log loss", words.number(scores["log_loss"]), "lower is better"))
    return tiles


def _bare(figure: Figure) -> Figure:
    """Without the title and the legend, which the page gives once for all slices."""
    return replace(
        figure, title="", layers=[replace(one, label="") for one in figure.layers if isinstance(one, Marks)]
    )


def _gallery(figures: list[Figure], most_across: int = 3, wide: bool = True) -> dict[str, Any] | None:
    if not figures:
        return None
    across = int(np.clip(2 if len(figures) == 4 else len(figures), 1 if wide else 2, most_across))
    size = (WIDE, HALF, THIRD)[across - 1]
    pictures = [
        Picture(
            figure.title or f"{figure.y.label} against {figure.x.label}",
            _address(figure, size),
            _address(figure, THIRD) if size == WIDE else None,
        )
        for figure in figures
    ]
    return {"across": across, "pictures": pictures}


def _address(figure: Figure, size: tuple[float, float]) -> str:
    """As an image, in which nothing can run. The browser draws its text, and so needs no glyph of matplotlib's."""
    from matplotlib import rc_context

    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawing = render(figure, "svg", size=size).translate(
            None, bytes(range(9)) + bytes([11, 12, *range(14, 32)])
        )
    return "data:image/svg+xml;base64," + base64.b64encode(drawing).decode()
