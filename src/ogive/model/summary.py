"""A fitted model in words and numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.kernels.durations import Duration
from ogive.kernels.parameters import Parameter
from ogive.likelihoods.distribution import log_density
from ogive.likelihoods.labels import Labels
from ogive.model.mean import mean_text

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior


class Summary(str):
    """Text that shows as it is at a prompt and in a notebook."""

    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """The same facts, fit for JSON."""
        return self.facts

    def __repr__(self) -> str:
        return str(self)


def summarise(post: "Posterior") -> Summary:
    data, parameters = post.data, post.gp.parameters()
    facts: dict[str, Any] = {
        "target": data.target,
        "rows": len(data),
        "rows_left_out": data.left_out,
        "inputs_filled": data.filled,
        "inputs": {field.name: field.kind for field in post.inputs.fields},
        "kernel": post.gp.kernel.text(),
        "likelihood": post.gp.likelihood.text(),
        "transform": post.gp.transform,
        "classes": list(post.classes) or None,
        "mean": mean_text(post.gp.mean),
        "parameters": [
            {"name": p.label, "value": p.value, "learned": p.learned} | ({"unit": "days"} if p.in_days else {})
            for p in parameters
        ],
        "solver": post.solver,
        "approximation": post.approximation,
        "jitter": post.jitter,
        "log_evidence": post.log_evidence,
    }
    gaps = [f"{data.left_out:,} left out"] * bool(data.left_out) + [f"{data.filled:,} inputs filled in"] * bool(
        data.filled
    )
    jitter = f", jitter {post.jitter:g} of the diagonal" if post.jitter else ""
    lines = [
        ("target", f"{data.target}, {len(data):,} rows" + (f" ({', '.join(gaps)})" if gaps else "")),
        ("inputs", ", ".join(f"{name} ({kind})" for name, kind in facts["inputs"].items())),
        *_likelihood_lines(post),
        ("kernel", repr(post.gp.kernel)),
        ("mean", _mean_line(post)),
        (
            "solver",
            f"{post.solver}, " + (f"approximate: {post.approximation}" if post.approximation else "exact") + jitter,
        ),
        ("log evidence", f"{post.log_evidence:,.2f}"),
    ]
    if len(data) > post.conditioned.processes[0].design.columns.shape[1]:
        facts["leave_one_out"], words = _left_out_scores(post)
        lines.append(("leave-one-out", words))
    table = [(p.label, _value_text(p), "learned" if p.learned else "fixed") for p in parameters]
    summary = Summary("\n".join([*_aligned(lines), "", *_aligned(table)]))
    summary.facts = facts
    return summary


def _likelihood_lines(post: "Posterior") -> list[tuple[str, str]]:
    gp, data = post.gp, post.data
    lines = []
    if post.classes:
        counts = zip(post.classes, np.bincount(data.y.astype(int), minlength=len(post.classes)), strict=True)
        lines.append(("classifying", ", ".join(f"{label} ({count:,})" for label, count in counts)))
    if gp.scale or gp.likelihood.name != "noise":
        exposure = ", with exposures" * (data.exposure is not None)
        scale = f"; parameters are on the {gp.scale} scale" if gp.scale else ""
        lines.append(("likelihood", f"{gp.likelihood!r}{exposure}{scale}"))
    return lines


def _mean_line(post: "Posterior") -> str:
    if post.gp.mean != "constant":
        return mean_text(post.gp.mean) + (", learned" if post.gp.mean == "linear" else ", fixed")
    if len(post.classes) > 2:
        return "constant, learned for each class"
    weights = post.process.weights
    level = post.process.design.first_weights[0] + weights.mean[0]
    return f"constant, learned: {level:.5g} ± {weights.root[0, 0]:.2g}"


def _left_out_scores(post: "Posterior") -> tuple[dict[str, float], str]:
    """The scores, and the same in words."""
    loo, y = post.left_out(), post.data.y
    if isinstance(loo, Labels):
        accuracy, loss = np.mean(loo.probabilities.argmax(axis=1) == y), -np.mean(log_density(loo, y))
        return {"accuracy": float(accuracy), "log_loss": float(loss)}, f"{accuracy:.1%} right, log loss {loss:.4g}"
    # Judged by tail probabilities, which cost far less than quantiles.
    inside = (loo.cdf(y) >= 0.025) & (loo.prob_above(np.nextafter(y, -np.inf)) >= 0.025)
    center = loo.mean if np.isfinite(loo.mean).all() else loo.quantile(0.5)
    rmse, coverage = float(np.sqrt(np.mean((center - y) ** 2))), float(inside.mean())
    return {"rmse": rmse, "coverage": coverage}, f"RMSE {rmse:.4g}, {coverage:.0%} inside the 95% intervals"


def _value_text(parameter: Parameter) -> str:
    return f"{Duration(parameter.value or 0) if parameter.in_days else parameter.value:.4g}"


def _aligned(rows: list[Any]) -> list[str]:
    widths = [max(len(row[j]) for row in rows) for j in range(len(rows[0]) - 1)] + [0]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
