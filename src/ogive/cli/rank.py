"""`ogive rank`: from a table of comparisons to a ranking."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ogive.cli.outputs import check_outputs, save_picture, write_beside_json
from ogive.cli.points import check_level
from ogive.cli.reading import File, Output, reads_a_table
from ogive.cli.terminal import progress_bar, say, show_json
from ogive.errors import OgiveError, rows_numbered

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def rank(
    reading: "ReadOptions",
    file: File,
    winner: Annotated[str, Option(metavar="COLUMNS", help="The winner's name, or its features as a,b,c.")],
    loser: Annotated[str, Option(metavar="COLUMNS", help="The same for the loser.")],
    ties: Annotated[
        str | None, Option("--ties", "--tie", metavar="COLUMN", help="Marks the ties; with --wins, counts them.")
    ] = None,
    counts: Annotated[
        str | None, Option("--counts", "--count", metavar="COLUMN", help="How often each row happened.")
    ] = None,
    wins: Annotated[str | None, Option(metavar="COLUMN", help="How often the --winner side won.")] = None,
    losses: Annotated[str | None, Option(metavar="COLUMN", help="How often the --winner side lost.")] = None,
    person: Annotated[str | None, Option(metavar="COLUMN", help="Who chose; each gets a taste.")] = None,
    whose: Annotated[
        str | None, Option("--for", metavar="PERSON", help="Rank by this person's taste, not the shared one.")
    ] = None,
    items: Annotated[str | None, Option(metavar="FEATURES", help="A table with a row for each name.")] = None,
    name: Annotated[str | None, Option(metavar="COLUMN", help="The items' column of names, if in doubt.")] = None,
    x: Annotated[
        list[str] | None, Option("--x", "-x", metavar="COLUMNS", help="The items' features. Default: all.")
    ] = None,
    features: Annotated[bool, Option("--features", help="A single column on each side is no name.")] = False,
    kernel: Annotated[str | None, Option(metavar="EXPR", help="On the features, such as 'linear + rbf'.")] = None,
    assume_alike: Annotated[
        bool, Option("--assume-alike", help="Groups that never met are as good as each other on average.")
    ] = False,
    level: Annotated[float, Option(metavar="MASS", help="Of the intervals.")] = 0.95,
    output: Output = None,
    model: Annotated[str | None, Option(metavar="OUT", help="Save the model, for og.load.")] = None,
    plot: Annotated[str | None, Option(metavar="OUT.png", help="Draw the ranking, as .png, .svg or .pdf.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary and the ranking as JSON.")] = False,
) -> None:
    """Rank options from a table of comparisons, with intervals and each one's chance of being best."""
    import ogive as og
    from ogive.preferences.sides import labels
    from ogive.preferences.summary import overview
    from ogive.tables.duels import read_duels, read_items

    check_level(level)
    check_outputs(model=model, table=output, plot=plot, inputs=[file, items])
    if whose is not None and person is None:
        raise OgiveError("--for names one of the people; add --person COLUMN")
    if items is None and (name or x):
        raise OgiveError("--name and --x are columns of the items; add --items FEATURES")
    roles = {"ties": ties, "counts": counts, "wins": wins, "losses": losses, "person": person}
    given, account = read_duels(file, [winner, loser], roles, reading, features)
    say(account)
    if items is not None:
        if not given["names"]:
            raise OgiveError("--items gives the features of names; let --winner and --loser be one column of names")
        compared = {*labels(given["winners"], "winners"), *labels(given["losers"], "losers")}
        given["items"], given["names"], account = read_items(items, name, x or (), compared)
        say(account)
    with progress_bar(), rows_numbered(given["winners"].index):
        found = og.fit_preferences(**given, kernel=kernel, assume_alike=assume_alike)
    ranking, summary = found.ranking(person=whose, level=level), overview(found.core)
    if model:
        found.save(model)
        say(f"Saved the model to {model}.")
    if plot:
        save_picture(found.figures(whose), plot)
    if json:
        show_json(summary.to_dict() | {"ranking": ranking.to_dict("records")})
    else:
        say(summary)
    write_beside_json(ranking.round(dict.fromkeys(["utility", "sd", "lower", "upper"], 4)), output, json)
