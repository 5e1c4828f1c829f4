"""`ogive suggest`: from a sheet of experiments to the next ones."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.reading import reads_a_table
from ogive.cli.terminal import say, show, show_json
from ogive.errors import OgiveError
from ogive.files import locked
from ogive.words import counted, in_prose, listed

if TYPE_CHECKING:
    from ogive.optimize.description import Description
    from ogive.optimize.space import Space
    from ogive.tables import ReadOptions
    from ogive.tables.runs import Run, Sheet


@reads_a_table
def suggest(
    reading: "ReadOptions",
    runs: Annotated[str, Argument(metavar="RUNS", help="The sheet, as CSV or xlsx. It is started if need be.")],
    space: Annotated[str, Option("--space", metavar="SPACE.toml", help="What may be varied, and the goal.")],
    n: Annotated[int, Option("-n", metavar="COUNT", min=0, help="How many runs to add; 0 only reports.")] = 1,
    pairs: Annotated[bool, Option("--pairs", help="Suggest pairs to compare, when nothing is measured.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the runs, but leave the sheet as it is.")] = False,
    plot: Annotated[
        str | None, Option(metavar="OUT", help="Draw the progress, and the effects or the front.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same sheet and seed give the same runs.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Add the most promising runs to a sheet. An empty result is pending; write "failed" for a failure."""
    from ogive.optimize.description import naming, read_description
    from ogive.tables.runs import space_of

    plan = read_description(space)
    with naming(space):
        if pairs and plan.limits:
            raise OgiveError("--pairs measures nothing; remove the measured constraints, and let such runs lose")
        if not plan.objectives and not pairs:
            raise OgiveError(
                'it names no goal; start it with a line such as maximize = "yield" or minimize = "cost"'
            )
        settings = space_of(plan)
    writes = bool(n) and not dry_run and runs != "-"
    check_outputs(os.path.expanduser(runs) if writes else None, plot=plot, inputs=[space, plan.pool])
    with turn_at(runs) if writes else nullcontext():
        if pairs:
            from ogive.cli.pairs import suggest_pairs

            suggest_pairs(runs, settings, reading, n, seed, dry_run, plot, as_json)
        else:
            _suggest_runs(runs, plan, settings, reading, n, seed, dry_run, plot, as_json)


def _suggest_runs(
    runs: str,
    plan: "Description",
    settings: "Space",
    reading: "ReadOptions",
    n: int,
    seed: int,
    dry_run: bool,
    plot: str | None,
    as_json: bool,
) -> None:
    import numpy as np

    from ogive.cli.run_report import report_of, report_text
    from ogive.optimize import Optimizer, SpaceExhausted

    sheet, rows = read_runs(runs, plan, settings, reading)
    rng = np.random.default_rng([seed, len(rows)])
    search = Optimizer(settings, objectives=plan.objectives, constraints=plan.limits, noisy=plan.noisy, rng=rng)
    for run in rows:
        if not run.pending:
            search.tell(run.params, run.values, measured=run.measured)
    for run in rows:
        if run.pending:
            search.add_pending(run.params, run.values)

    # A measurement is taken to be noisy unless the file, or replicates that agree, say otherwise.
    result = None if all(trial.failed for trial in search.trials) else search.result(noisy_if_unknown=True)
    if plot and result is None:
        raise OgiveError(f"there is nothing to draw, since no run in {runs} has a result; leave out --plot for now")
    try:
        new, used_up = search.ask(n), None
    except SpaceExhausted as error:
        new, used_up = [], error
    report = report_of(plan, result, rows, new)
    if plot and result:
        save_picture(result.figures(), plot)
    if new and not dry_run:
        sheet.add(new)
    if as_json:
        show_json(report)
    else:
        show(report_text(report))
    if used_up:
        raise used_up
    if len(new) < n:
        say(f"The space is now used up: only {len(new)} of the {n} runs were left.")
    if new and not dry_run:
        say(f'Added {counted(len(new), "row")} to {runs}. Fill in {in_prose(plan.outcomes)}, or write "failed".')


def read_runs(
    path: str, plan: "Description", space: "Space", reading: "ReadOptions"
) -> tuple["Sheet", list["Run"]]:
    from ogive.tables.runs import Sheet

    sheet = Sheet(path, [*space.names, *plan.outcomes], reading)
    runs = sheet.runs(space, list(plan.objectives), plan.outcomes[len(plan.objectives) :])
    if account := sheet.account(len(runs)):
        say(account)
    if cells := list(dict.fromkeys(cell for run in runs for cell in sheet.awaited.get(run.row, ()))):
        say(f"Formulas count as empty until these cells are filled in (write 0 for none): {listed(cells, 8)}.")
    return sheet, runs


def turn_at(path: str) -> AbstractContextManager[None]:
    """Held from reading to writing, so that a second command sees these runs as pending and suggests others."""
    return locked(path, lambda: say(f"Waiting for another command to finish with {path}."))
