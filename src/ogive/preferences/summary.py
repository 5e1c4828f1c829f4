"""Learned preferences in words and numbers."""

from typing import Any

import numpy as np

from ogive.preferences.evidence import may_be_names
from ogive.preferences.fitted import FittedPreferences
from ogive.preferences.ranking import rank
from ogive.queries.terms import value_text
from ogive.summaries.summary import Summary

MOST_LISTED = 10


def left_out_scores(fitted: FittedPreferences) -> dict[str, float] | None:
    """How well each pair's choices follow from the other pairs, ties aside."""
    wins, _, losses = fitted.duels.counts.T
    total = wins.sum() + losses.sum()
    if not total:
        return None
    win, _, loss = fitted.likelihood.log_chances(fitted.process.cavity()).T
    either, lean = np.logaddexp(win, loss), np.sign(np.round(win - loss, 9))
    return {
        "log_loss": float(wins @ (either - win) + losses @ (either - loss)) / total,
        "accuracy": float(0.5 + 0.5 * lean @ (wins - losses) / total),
    }


def summarise(fitted: FittedPreferences) -> Summary:
    head = overview(fitted)
    top = rank(fitted).head(MOST_LISTED).to_string(index=False, float_format="{:.3g}".format)
    return Summary(f"{head}\n\n{top}", head.facts)


def overview(fitted: FittedPreferences) -> Summary:
    """The summary without the ranking."""
    duels, options, parameters = fitted.duels, fitted.duels.options, fitted.spec.parameters()
    total, ties, scores = duels.counts.sum(), duels.counts[:, 1].sum(), left_out_scores(fitted)
    facts: dict[str, Any] = {
        "options": len(options.rows),
        "features": options.features.names if options.features else [],
        "comparisons": float(total),
        "ties": float(ties),
        "people": len(duels.people),
        "shared_share": parameters[-2].value if duels.people else None,
        "pieces": len(duels.pieces()),
        "kernel": fitted.spec.kernel.text(),
        "parameters": [{"name": p.label, "value": p.value, "learned": p.learned} for p in parameters],
        "approximation": fitted.conditioned.approximation,
        "log_evidence": fitted.conditioned.log_evidence,
        "leave_one_out": scores,
    }
    known_by = ", ".join(["name", *facts["features"]] if options.names else facts["features"])
    if may_be_names(duels) and "own" in fitted.parts:
        known_by += ", both as an amount and as a name (names=True reads it as a name alone)"
    lines = [
        ("options", f"{len(options.rows):,}, by {known_by}"),
        ("comparisons", f"{total:,.10g}, of which {ties:,.10g} ties" if ties else f"{total:,.10g}"),
    ]
    if duels.people:
        lines.append(("people", f"{len(duels.people):,}, who share {facts['shared_share']:.0%} of their taste"))
    if facts["pieces"] > 1:
        link = "linked by their features" if options.features else "assumed to be alike on average"
        lines.append(("pieces", f"{facts['pieces']:,} that never meet, {link}"))
    lines += [
        ("inference", f"approximate: {facts['approximation']}"),
        ("log evidence", f"{facts['log_evidence']:,.2f}"),
    ]
    if scores:
        verdict = f"{scores['accuracy']:.0%} right, log loss {scores['log_loss']:.3f} (a coin gets 0.693)"
        lines.append(("pairs left out", verdict))
    learned = [(p.label, value_text(p), "learned") for p in parameters if p.learned]
    return Summary.of_tables([lines, learned], facts)
