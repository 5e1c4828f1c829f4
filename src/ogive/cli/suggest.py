"""`ogive suggest`: from a sheet of experiments to the next ones."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ogive.cli.outputs import check_outputs, save_picture
from ogive.cli.reading import reads_a_table
from ogive.cli.terminal import cell_text, say, show, show_json
from ogive.errors import OgiveError
from ogive.files import locked
from ogive.words import aligned, counted

if TYPE_CHECKING:
    from ogive.optimize import Result
    from ogive.optimize.description import Description
    from ogive.optimize.space import Space
    from ogive.tables import ReadOptions
    from ogive.tables.runs import Run


@reads_a_table
def suggest(
    reading: "ReadOptions",
    runs: Annotated[str, Argument(metavar="RUNS", help="The sheet, as CSV. It is started if it does not exist.")],
    space: Annotated[str, Option("--space", metavar="SPACE.toml", help="What may be varied, and the goal.")],
    n: Annotated[int, Option("-n", metavar="COUNT", min=0, help="How many runs to add; 0 only reports.")] = 1,
    pairs: Annotated[bool, Option("--pairs", help="Suggest pairs to compare, when nothing is measured.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the runs, but leave the sheet as it is.")] = False,
    plot: Annotated[
        str | None, Option(metavar="OUT", help="Draw the progress and each parameter's effect.")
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
        if plan.target is None and not pairs:
            raise OgiveError(
                'it names no goal; start it with a line such as maximize = "yield" or minimize = "cost"'
            )
        settings = space_of(plan)
    writes = bool(n) and not dry_run and runs != "-"
    check_outputs(os.path.expanduser(runs) if writes else None, plot=plot, inputs=[space, plan.pool])
    # From reading to writing, so that a second command sees these runs as pending and suggests others.
    lock = locked(runs, lambda: say(f"Waiting for another command to finish with {runs}."))
    with lock if writes else nullcontext():
        if pairs or plan.target is None:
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

    from ogive.optimize import Optimizer, SpaceExhausted
    from ogive.tables.runs import Sheet

    assert plan.target is not None
    measured = list(dict.fromkeys(limit.name for limit in plan.limits))
    sheet = Sheet(runs, [*settings.names, plan.target, *measured], reading)
    rows = sheet.runs(settings, plan.target, measured)
    if account := sheet.account(len(rows)):
        say(account)
    rng = np.random.default_rng([seed, len(rows)])
    search = Optimizer(settings, maximize=plan.maximize, constraints=plan.limits, noisy=plan.noisy, rng=rng)
    done, pending = [run for run in rows if run.value is not None], [run for run in rows if run.value is None]
    for run in done:
        search.tell(run.params, run.value, measured=run.measured)
    for run in pending:
        search.add_pending(run.params)

    # A measurement is taken to be noisy unless the file, or replicates that agree, say otherwise.
    result = None if all(trial.failed for trial in search.trials) else search.result(noisy_if_unknown=True)
    if plot and result is None:
        raise OgiveError(f"there is nothing to draw, since no run in {runs} has a result; leave out --plot for now")
    try:
        new, used_up = search.ask(n), None
    except SpaceExhausted as error:
        new, used_up = [], error
    report = _report(result, done, len(pending), new) | {"target": plan.target, "maximize": plan.maximize}
    if plot and result:
        save_picture(result.figures(plan.target), plot)
    if new and not dry_run:
        sheet.add(new)
    if as_json:
        show_json(report)
    else:
        show(_text(report))
    if used_up:
        raise used_up
    if len(new) < n:
        say(f"The space is now used up: only {len(new)} of the {n} runs were left.")
    if new and not dry_run:
        say(f'Added {counted(len(new), "row")} to {runs}. Fill in {plan.target}, or write "failed".')


def _report(result: "Result | None", done: Sequence["Run"], pending: int, new: Sequence[Any]) -> dict[str, Any]:
    failed = sum(run.value is not None and math.isnan(run.value) for run in done)
    report: dict[str, Any] = {"done": len(done) - failed, "failed": failed, "pending": pending}
    modelled = result if result and result.informed else None
    report["runs"] = [
        {"params": params, "expected": modelled and modelled.predict(params, noise=True)._asdict()}
        for params in new
    ]
    report["best"] = result and {
        "params": result.best_params,
        "row": done[result.best_trial].row,
        "reading": done[result.best_trial].value,
        "within_limits": result.feasible,
        "expected": modelled and modelled.predict(result.best_params)._asdict(),
    }
    return report | {"gain": modelled.gain._asdict() if modelled and modelled.feasible else None}


def _text(report: Mapping[str, Any]) -> str:
    from ogive.optimize import ValueEstimate

    target, best = report["target"], report["best"]
    lines = [
        f"Runs so far: {report['done']} with a result, {report['failed']} failed, {report['pending']} pending."
    ]
    if best:
        setting = ", ".join(f"{name} = {cell_text(value)}" for name, value in best["params"].items())
        title = "Best so far" if best["within_limits"] else "No run has met the limits yet. The closest"
        lines += ["", f"{title} (row {best['row']}): {setting}", f"  {target} read {cell_text(best['reading'])}"]
        if best["expected"]:
            lines[-1] += f"; expected on average, with a 95% interval: {ValueEstimate(**best['expected'])}"
        else:
            lines.append("  It takes more results to say how sure that is.")
    if report["gain"]:
        gain = report["gain"]
        lines.append(f"Still to gain: about {gain['median']:.2g}, and probably under {gain['upper']:.2g}.")
    if runs := report["runs"]:
        table = [list(runs[0]["params"]), *([cell_text(value) for value in run["params"].values()] for run in runs)]
        if runs[0]["expected"]:
            expected = [
                f"expected {target} (95% interval)",
                *(str(ValueEstimate(**run["expected"])) for run in runs),
            ]
            table = [[*row, last] for row, last in zip(table, expected, strict=True)]
        lines += ["", "Next:" if runs[0]["expected"] else "Next, spread over the space:"]
        lines += [f"  {line}" for line in aligned(table)]
    return "\n".join(lines)
