"""Many groups in one table for people to read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.groups.jobs import GroupResult
from ogive.groups.labels import Label, as_json, by_message, named, text_of
from ogive.summaries.summary import Summary
from ogive.words import aligned, counted

Facts = Mapping[str, Any]

_TESTED = {"mae", "naive_mae", "coverage"}
_COLUMNS = {
    "rows": ("rows", ","),
    "steps": ("steps", ","),
    "mae": ("backtest MAE", ".4g"),
    "naive_mae": ("naive MAE", ".4g"),
    "rmse": ("RMSE", ".4g"),
    "accuracy": ("right", ".0%"),
    "coverage": ("coverage", ".0%"),
    "skill": ("skill", ".0%"),
}


def summarise(
    by: Sequence[str], fitted: Mapping[Label, GroupResult], failed: Mapping[Label, str], most: int | None
) -> Summary:
    facts = {label: one.facts for label, one in fitted.items()}
    shown = list(facts)
    if most is not None and len(shown) > most:
        shown = sorted(shown, key=lambda label: _doubt(facts[label]), reverse=True)[:most]
    present = [name for name in _COLUMNS if any(one.get(name) is not None for one in facts.values())]
    rows = [(*by, *(_COLUMNS[name][0] for name in present), "model")]
    for label in shown:
        values = [(facts[label].get(name), _COLUMNS[name][1]) for name in present]
        cells = ["" if value is None else format(value, form) for value, form in values]
        rows.append((*text_of(label), *cells, _model(facts[label])))
    rows += [(*text_of(label), *[""] * len(present), "FAILED") for label in list(failed)[:most]]
    lines = aligned(rows)
    if len(shown) < len(facts):
        which = "most doubtful" if {"mae", "skill"} & {*present} else "first"
        lines.append(f"These are the {which} {len(shown):,} of {len(facts):,}.")
    problems = by_message({label: [facts[label]["problems"]] for label in shown if facts[label].get("problems")})
    lines += ["", *(f"WARNING {line}" for line in problems), *_totals(facts, failed)]
    return Summary("\n".join(lines), _as_data(by, fitted, failed))


def _as_data(by: Sequence[str], fitted: Mapping[Label, GroupResult], failed: Mapping[Label, str]) -> dict[str, Any]:
    def entry(label: Label) -> dict[str, Any]:
        return {"group": dict(zip(by, as_json(label), strict=True))}

    return {
        "by": list(by),
        "groups": [
            entry(label) | (one.summary or one.facts) | {"warnings": one.facts["warnings"]}
            for label, one in fitted.items()
        ],
        "failed": [entry(label) | {"error": error} for label, error in failed.items()],
    }


def _doubt(facts: Facts) -> tuple[bool, float]:
    if facts.keys() >= _TESTED:
        return False, facts["mae"] / (facts["mae"] + facts["naive_mae"] or 1)
    return bool(facts.get("problems")), -(facts.get("skill") or 0)


def _model(facts: Facts) -> str:
    parts = [facts["kernel"]]
    if facts["likelihood"] != "noise":
        parts.append(facts["likelihood"])
    if facts.get("transform"):
        parts.append(f"{facts['transform']} scale")
    if facts.get("approximation"):
        parts.append("approximate")
    return ", ".join(parts)


def _totals(facts: Mapping[Label, Facts], failed: Mapping[Label, str]) -> list[str]:
    rows = sum(one["rows"] for one in facts.values())
    failures = f"; {len(failed):,} failed" if failed else ""
    lines = [f"Fitted {counted(len(facts), 'group')} to {counted(rows, 'row')}{failures}."]
    if scored := [one["coverage"] for one in facts.values() if {"rmse", "coverage"} <= one.keys()]:
        lines.append(
            f"Scores are leave-one-out. On average, the 95% intervals held {np.mean(scored):.0%} of the values."
        )
    if tested := [one for one in facts.values() if one.keys() >= _TESTED]:
        better = sum(one["mae"] < one["naive_mae"] for one in tested)
        held = np.mean([one["coverage"] for one in tested])
        lines.append(
            f"In the backtests, {better:,} of {len(tested):,} beat the naive forecast, "
            f"and on average the intervals held {held:.0%} of the values."
        )
    if troubled := [label for label, one in facts.items() if one.get("problems")]:
        lines.append(f"The checks found a problem in {named(troubled)}.")
    return lines
