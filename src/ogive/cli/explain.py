"""`ogive explain`: which inputs of a saved model matter, and how?"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.points import Level, Model, check_level, parse_ranges
from ogive.cli.questions import Plot
from ogive.cli.reading import Output
from ogive.cli.terminal import progress_bar, say
from ogive.errors import OgiveError, alternatives

if TYPE_CHECKING:
    from ogive.model.questions import Questions

MOST_CURVES = 5


def explain(
    model: Model,
    effect: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Give this input's curve, averaged over the others; twice for a map."),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range",
            metavar="SPEC",
            help="In place of the fitted rows; repeatable. COLUMN=FROM..TO to spread an input evenly, COLUMN for "
            "all that was seen, COLUMN=VALUE to hold it.",
        ),
    ] = None,
    y: Annotated[str | None, Option("--y", "-y", metavar="COLUMN", help="Which of several outputs.")] = None,
    plot: Plot = None,
    output: Output = None,
    level: Level = 0.95,
    seed: Annotated[int, Option(min=0, help="For the points and the draws.")] = 0,
) -> None:
    """Each input's share of the variation, alone and with its interactions (Sobol indices), or one's effect."""
    from ogive.summaries.influence import influence
    from ogive.tables import write_table

    check_level(level)
    check_outputs(table=output, plot=plot, inputs=[model])
    post = _opened(model, y)
    given = parse_ranges(post.data.inputs, ranges or [])
    if effect:
        with progress_bar():
            found = post.effect(effect, ranges=given, rng=seed)
        table, figures = found.to_frame(level), found.figures(level)
    else:
        with progress_bar():
            shares = post.importance(given, rng=seed)
            sentences = influence(post.core, post.checks(), shares.core).sentences
            table, figures = shares.to_frame(level).reset_index(), shares.figures(level)
            if plot:
                for name in [name for name in shares.total if shares.total[name]][:MOST_CURVES]:
                    figures += post.effect(name, ranges=given, rng=seed).figures(level)[:1]
        for sentence in sentences:
            say(sentence)
    if plot:
        save_picture(figures, plot)
    write_table(table, output)


def _opened(path: str, y: str | None) -> "Questions":
    from ogive.loading import load_among
    from ogive.multioutput.outputs import Outputs

    model = load_among(path, (None, "outputs"))
    outputs: dict[str, Questions] = dict(model) if isinstance(model, Outputs) else {model.data.target: model}
    if y is None and len(outputs) == 1:
        return next(iter(outputs.values()))
    if y not in outputs:
        raise OgiveError(f"name one of the model's outputs with --y; {alternatives(y or '', outputs)}")
    return outputs[y]
