"""A fitted model in words and numbers."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ogive.inference.mean import mean_text
from ogive.queries.checks import Checks, check
from ogive.queries.intervals import components_of, unique_names
from ogive.queries.terms import short_text, value_text
from ogive.words import aligned, counted

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior
    from ogive.multioutput.outputs import Outputs

MOST_CORRELATED = 8  # outputs, whose whole matrix is printed


class Summary(str):
    """Text that shows as it is at a prompt and in a notebook."""

    facts: dict[str, Any]

    def __new__(cls, text: str, facts: dict[str, Any] | None = None) -> Self:
        summary = super().__new__(cls, text)
        summary.facts = facts or {}
        return summary

    @classmethod
    def of_tables(cls, tables: Iterable[list[Any]], facts: dict[str, Any]) -> Self:
        """Each table that has rows is a paragraph of aligned columns."""
        return cls("\n\n".join("\n".join(aligned(table)) for table in tables if table), facts)

    def to_dict(self) -> dict[str, Any]:
        """The same facts, fit for JSON."""
        return self.facts

    def __repr__(self) -> str:
        return str(self)


def summarise(post: "Posterior", checks: Checks | None = None) -> Summary:
    checks = checks or check(post)
    return _written(post, *_about(post, checks), post.by_output(), checks)


def summarise_outputs(model: "Outputs", checks: Checks) -> Summary:
    """The joint model's, but for what concerns the rows of the long table, which the user never saw."""
    facts, lines = _about(model.joint, checks)
    inputs = {field.name: field.kind for field in model.inputs.fields}
    facts |= {"target": list(model), "inputs": inputs, "rows_left_out": 0, "transform": dict(model.transforms)}
    lines[:2] = [
        ("targets", f"{', '.join(model)}: {counted(len(model.joint.data), 'value')}"),
        ("inputs", ", ".join(f"{name} ({kind})" for name, kind in inputs.items())),
    ]
    return _written(model.joint, facts, lines, model, checks)


def _written(
    post: "Posterior",
    facts: dict[str, Any],
    lines: list[tuple[str, str]],
    outputs: Mapping[str, "Posterior"],
    checks: Checks,
) -> Summary:
    tables: list[list[Any]] = [lines]
    if outputs:
        facts["outputs"] = {name: _about_output(one, checks.outputs[name]) for name, one in outputs.items()}
        tables.append(_output_table(facts["outputs"]))
    if post.gp.outputs is not None:
        names = list(outputs) or post.gp.outputs.in_order
        facts["correlations"] = post.correlations().loc[names, names].to_dict()
        tables.append(_correlation_table(facts["correlations"]))
    return Summary.of_tables([*tables, _parameter_table(post)], facts)


def _about_output(output: "Posterior", checks: Checks) -> dict[str, Any]:
    own = {"rows": len(output.data), "scale": output.gp.scale, "borrows": output.whole is not output}
    return own | {"leave_one_out": checks.scores, "skill": checks.skill, "model": short_text(output.gp)}


def _output_table(outputs: Mapping[str, Any]) -> list[tuple[str, ...]]:
    table: list[tuple[str, ...]] = [("output", "rows", "scale", "leave-one-out RMSE", "in 95%", "predicted")]
    for name, own in outputs.items():
        scores = own["leave_one_out"]
        errors = (f"{scores['rmse']:.4g}", f"{scores['coverage']:.0%}") if scores else ("", "")
        how = "with the others" if own["borrows"] else f"alone, which does as well: {own['model']}"
        table.append((name, f"{own['rows']:,}", own["scale"] or "plain", *errors, how))
    return table


def _correlation_table(matrix: Mapping[str, Mapping[str, float]]) -> list[tuple[str, ...]]:
    """Of many outputs, each one's three closest."""
    if len(matrix) <= MOST_CORRELATED:
        rows = [(name, *(f"{value:+.2f}" for value in own.values())) for name, own in matrix.items()]
        return [("correlation", *matrix), *rows]
    closest = {
        name: sorted(own.keys() - {name}, key=lambda j: (-abs(own[j]), j))[:3] for name, own in matrix.items()
    }
    rows = [(name, *(f"{matrix[name][j]:+.2f} {j}" for j in others)) for name, others in closest.items()]
    return [("correlation", "strongest", "", ""), *rows]


def _about(post: "Posterior", checks: Checks) -> tuple[dict[str, Any], list[tuple[str, str]]]:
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
            {"name": name, "value": p.value, "learned": p.learned} | ({"unit": "days"} if p.in_days else {})
            for name, p in zip(unique_names(parameters), parameters, strict=True)
        ],
        "solver": post.solver,
        "approximation": post.approximation,
        "jitter": post.jitter,
        "log_evidence": post.log_evidence,
    }
    gaps = [f"{data.left_out:,} left out"] if data.left_out else []
    if data.filled:
        gaps.append(f"{counted(data.filled, 'input')} filled in")
    method = f"approximate: {post.approximation}" if post.approximation else "exact"
    jitter = f", jitter {post.jitter:g} of the diagonal" if post.jitter else ""
    lines = [
        ("target", f"{data.target}, {counted(len(data), 'row')}" + (f" ({', '.join(gaps)})" if gaps else "")),
        ("inputs", ", ".join(f"{name} ({kind})" for name, kind in facts["inputs"].items())),
        *_likelihood_lines(post),
        ("kernel", short_text(post.gp.kernel)),
        ("mean", _mean_line(post)),
        ("solver", f"{post.solver}, {method}{jitter}"),
        ("log evidence", f"{post.log_evidence:,.2f}"),
    ]
    search = list(post.notes.get("search", ()))
    facts |= {"checks": checks.to_dict(), "search": search, "uncertain_parameters": post.spread is not None}
    if post.spread is not None:
        lines.append(("intervals", "allow for uncertain parameters"))
    if checks.scores:
        facts["leave_one_out"] = checks.scores
        lines.append(("leave-one-out", checks.headline))
    for title, sentences in (("search", search), ("checks" if checks.passed else "WARNING", checks.sentences)):
        lines += [("" if place else title, str(sentence)) for place, sentence in enumerate(sentences)]
    return facts, lines


def _parameter_table(post: "Posterior") -> list[tuple[str, ...]]:
    """Under the names of `post.parameters()`, and in a sum with the component that each belongs to."""
    parameters, kernel = post.gp.parameters(), post.gp.kernel
    values = [value_text(p) for p in parameters]
    columns = [unique_names(parameters), values, ["learned" if p.learned else "fixed" for p in parameters]]
    if len(kernel.terms) > 1 and post.gp.outputs is None:
        columns.insert(0, components_of(post))
    rows = zip(parameters, zip(*columns, strict=True), strict=True)
    return [row for parameter, row in rows if parameter.name != "loadings"]  # the correlations say it better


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
    if len(post.classes) > 2 or post.gp.outputs is not None:
        return f"constant, learned for each {'output' if post.gp.outputs else 'class'}"
    weights = post.process.weights
    level = post.process.design.first_weights[0] + weights.mean[0]
    return f"constant, learned: {level:.5g} ± {weights.root[0, 0]:.2g}"
