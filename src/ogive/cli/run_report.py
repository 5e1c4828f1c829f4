"""What `ogive suggest` says of a sheet and its next runs: as plain data, and as text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ogive.cli.terminal import cell_text
from ogive.optimize import Result, ValueEstimate
from ogive.optimize.description import Description, goal_entry
from ogive.optimize.space import Params
from ogive.tables.runs import Run
from ogive.words import aligned, number

MOST_SHOWN = 15  # rows of a front


def report_of(
    plan: Description, result: Result | None, runs: Sequence[Run], new: Sequence[Params]
) -> dict[str, Any]:
    """With one objective, a reading, an estimate or a gain stands alone; with several, each is a dict by name."""
    done, names = [run for run in runs if not run.pending], list(plan.objectives)
    failed, model = sum(run.failed for run in done), result if result and result.informed else None

    def by_objective(values: Mapping[str, Any]) -> Any:
        return dict(values) if len(names) > 1 else values[names[0]]

    def expected(params: Params, noise: bool) -> Any:
        return model and by_objective({name: model[name].predict(params, noise=noise)._asdict() for name in names})

    def next_run(params: Params) -> dict[str, Any]:
        others = {name: one for name, one in model.quantities.items() if name not in names} if model else {}
        measured = {name: one.predict(params, noise=True)._asdict() for name, one in others.items()}
        chance = model.chance(params) if model and plan.limits else math.nan
        return {
            "params": params,
            "expected": expected(params, noise=True),
            "measured": measured,
            "chance": None if math.isnan(chance) else chance,
        }

    def past_run(trial: int) -> dict[str, Any]:
        run = done[trial]
        entry = {
            "params": run.params,
            "row": run.row,
            "reading": by_objective(run.values),
            "measured": run.measured,
        }
        return entry | {"within_limits": result and result.feasible, "expected": expected(run.params, noise=False)}

    report: dict[str, Any] = {"done": len(done) - failed, "failed": failed, "pending": len(runs) - len(done)}
    report["objectives"] = {name: goal_entry(goal) for name, goal in plan.objectives.items()}
    if len(names) == 1:
        report |= {"target": names[0], "maximize": plan.objectives[names[0]] == "max"}
    report |= {"runs": [next_run(params) for params in new], "best": None, "front": [], "gain": None, "error": None}
    if result is None:
        return report
    if result.is_learning:
        return report | {"error": model and by_objective({name: model[name].error for name in names})}
    if len(names) == 1 or not result.feasible:
        report["best"] = past_run(result[names[0]].best_trial)
    if len(names) > 1:
        report["front"] = [past_run(trial) for trial in result.front_trials]
    if model and model.feasible:
        report["gain"] = by_objective({name: model[name].gain._asdict() for name in names})
    return report


def report_text(report: Mapping[str, Any]) -> str:
    names = list(report["objectives"])
    lines = [
        f"Runs so far: {report['done']} with a result, {report['failed']} failed, {report['pending']} pending."
    ]
    if report["best"]:
        lines += ["", *_best(report["best"], names)]
    if report["front"]:
        lines += ["", *_front(report["front"], names)]
    for name, gain in _by_name(report["gain"], names).items():
        subject = f" in {name} alone" if len(names) > 1 else ""
        median, upper = number(gain["median"], 2), number(gain["upper"], 2)
        lines.append(f"Still to gain{subject}: about {median}, and probably under {upper}.")
    for name, error in _by_name(report["error"], names).items():
        lines.append(f"Predicting each run's {name} from the others is typically off by {number(error, 2)}.")
    if report["runs"]:
        lines += ["", *_next(report["runs"], names)]
    return "\n".join(lines)


def _by_name(entry: Any, names: Sequence[str]) -> dict[str, Any]:
    if entry is None:
        return {}
    return entry if len(names) > 1 else {names[0]: entry}


def _best(best: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    setting = ", ".join(f"{name} = {cell_text(value)}" for name, value in best["params"].items())
    title = "Best so far" if best["within_limits"] else "No run has met the limits yet. The closest"
    lines, expected = [f"{title} (row {best['row']}): {setting}"], _by_name(best["expected"], names)
    for name, reading in (_by_name(best["reading"], names) | best["measured"]).items():
        lines.append(f"  {name} was not measured" if math.isnan(reading) else f"  {name} read {cell_text(reading)}")
        if name in expected:
            lines[-1] += f"; expected on average, with a 95% interval: {ValueEstimate(**expected[name])}"
    return lines if expected else [*lines, "  It takes more results to say how sure that is."]


def _front(front: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[str]:
    """A long front is thinned evenly, with its ends kept."""
    count = min(len(front), MOST_SHOWN)
    shown = [front[round(place * (len(front) - 1) / max(count - 1, 1))] for place in range(count)]
    rows = []
    for run in shown:
        cells = [("row", str(run["row"])), *((name, cell_text(value)) for name, value in run["params"].items())]
        for name in names:
            cells.append((name, f"{run['reading'][name]:.6g}"))
            if run["expected"]:
                cells.append(("on average (95% interval)", str(ValueEstimate(**run["expected"][name]))))
        rows.append(cells)
    part = f" ({count} of {len(front)}; --json lists all)" if count < len(front) else ""
    return [f"Best trade-offs so far{part}:", *_table(rows)]


def _next(runs: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[str]:
    rows = []
    for run in runs:
        cells = [(name, cell_text(value)) for name, value in run["params"].items()]
        estimates = _by_name(run["expected"], names) | run["measured"]
        cells += [(f"expected {name}", str(ValueEstimate(**one))) for name, one in estimates.items()]
        if run["chance"] is not None:
            cells.append(("chance within limits", _percent(run["chance"])))
        rows.append(cells)
    return ["Next, with 95% intervals:" if runs[0]["expected"] else "Next, spread over the space:", *_table(rows)]


def _percent(chance: float) -> str:
    if 0.01 <= chance <= 0.99:
        return f"{chance:.0%}"
    return "over 99%" if chance > 0.99 else "under 1%"


def _table(rows: Sequence[Sequence[tuple[str, str]]]) -> list[str]:
    """Each cell comes with its column's heading."""
    table = [[heading for heading, _ in rows[0]], *([text for _, text in row] for row in rows)]
    return [f"  {line}" for line in aligned(table)]
