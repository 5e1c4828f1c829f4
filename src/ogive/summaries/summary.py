"""A fitted model in words and numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ogive.data.assignment import roles_of
from ogive.inference.fitted import Fitted, FittedModel
from ogive.inference.mean import mean_text
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.transforms import LOG, name_of
from ogive.queries.checks import Checks, check
from ogive.queries.intervals import components_of, unique_names
from ogive.queries.outputs import by_output, correlations
from ogive.queries.terms import short_text, value_text
from ogive.summaries.influence import influence
from ogive.words import aligned, counted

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


def summarise(post: FittedModel, search: Sequence[str] = (), checks: Checks | None = None) -> Summary:
    """`search` holds the sentences on how the model was chosen."""
    checks = checks or check(post)
    return _written(post, *_about(post, search, checks), by_output(post), checks)


def summarise_outputs(
    joint: FittedModel,
    outputs: Mapping[str, Fitted],
    transforms: Mapping[str, str | None],
    search: Sequence[str],
    checks: Checks,
) -> Summary:
    """The joint model's, but for what concerns the rows of the long table, which the user never saw."""
    facts, lines = _about(joint, search, checks)
    inputs = {field.name: field.kind for field in joint.inputs.as_given.fields}
    facts |= {"target": list(outputs), "inputs": inputs, "rows_left_out": 0, "transform": dict(transforms)}
    added = {field.name for field in joint.inputs.fields if field.added}
    facts["roles"] = {name: role for name, role in facts["roles"].items() if name not in added}
    lines[:2] = [
        ("targets", f"{', '.join(outputs)}: {counted(len(joint.data), 'value')}"),
        ("inputs", _inputs_line(inputs, facts["roles"])),
    ]
    return _written(joint, facts, lines, outputs, checks)


def _written(
    post: FittedModel,
    facts: dict[str, Any],
    lines: list[tuple[str, str]],
    outputs: Mapping[str, Fitted],
    checks: Checks,
) -> Summary:
    tables: list[list[Any]] = [lines]
    if outputs:
        facts["outputs"] = {name: _about_output(one, checks.outputs[name]) for name, one in outputs.items()}
        tables.append(_output_table(facts["outputs"]))
    if post.spec.outputs is not None:
        names = list(outputs) or post.spec.outputs.in_order
        facts["correlations"] = correlations(post).loc[names, names].to_dict()
        tables.append(_correlation_table(facts["correlations"]))
    return Summary.of_tables([*tables, _parameter_table(post)], facts)


def _about_output(output: Fitted, checks: Checks) -> dict[str, Any]:
    own: dict[str, Any] = {
        "rows": len(output.data),
        "scale": name_of(output.spec.scale),
        "borrows": output.whole is not output,
    }
    own["held_out"] = checks.held_out and checks.held_out.to_dict()
    return own | {"leave_one_out": checks.scores, "skill": checks.skill, "model": short_text(output.spec)}


def _output_table(outputs: Mapping[str, Any]) -> list[tuple[str, ...]]:
    table: list[tuple[str, ...]] = [("output", "rows", "scale", "leave-one-out RMSE", "in 95%", "predicted")]
    for name, own in outputs.items():
        scores = own["leave_one_out"]
        errors = (f"{scores['rmse']:.4g}", f"{scores['coverage']:.0%}") if scores else ("", "")
        how = "with the others" if own["borrows"] else f"alone, which does as well: {own['model']}"
        if own["borrows"] and own["held_out"]:
            how += f"; RMSE {own['held_out']['rmse']:.4g} where none of them is measured"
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


def _about(
    post: FittedModel, search: Sequence[str], checks: Checks
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    data, parameters = post.data, post.spec.parameters()
    facts: dict[str, Any] = {
        "target": data.target,
        "rows": len(data),
        "rows_left_out": data.left_out,
        "inputs_filled": data.filled,
        "inputs": {field.name: "ordered" if field.ordered else field.kind for field in post.inputs.fields},
        "roles": roles_of(data),
        "kernel": post.spec.kernel.text(),
        "likelihood": post.spec.likelihood.text(),
        "transform": name_of(post.spec.transform),
        "bounds": list(post.spec.limits.pair),
        "rows_censored": int(np.count_nonzero(data.censored)),
        "classes": list(post.classes) or None,
        "mean": mean_text(post.spec.mean),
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
        gaps.append(counted(data.filled, "blank input"))
    method = f"approximate: {post.approximation}" if post.approximation else "exact"
    jitter = f", jitter {post.jitter:g} of the diagonal" if post.jitter else ""
    lines = [
        ("target", f"{data.target}, {counted(len(data), 'row')}" + (f" ({', '.join(gaps)})" if gaps else "")),
        ("inputs", _inputs_line(facts["inputs"], facts["roles"])),
        *_support_lines(post),
        *_likelihood_lines(post),
        ("kernel", short_text(post.spec.kernel)),
        ("mean", _mean_line(post)),
        ("solver", f"{post.solver}, {method}{jitter}"),
        ("log evidence", f"{post.log_evidence:,.2f}"),
    ]
    facts |= {"checks": checks.to_dict(), "search": list(search), "uncertain_parameters": post.spread is not None}
    if post.spread is not None:
        lines.append(("intervals", "allow for uncertain parameters"))
    facts["error_shape"] = post.error_shape is not None
    if post.error_shape is not None:
        lines.append(("errors", "shaped like the leave-one-out errors near each predicted value"))
    if checks.scores:
        facts["leave_one_out"] = checks.scores
        lines.append(("leave-one-out", checks.headline))
    if checks.held_out:
        lines.append(("held out", checks.held_out.headline))
    if checks.discounted:
        lines.append(("discounted", checks.discounting))
    found = influence(post, checks)
    facts["importance"], facts["influence"] = found.shares, list(found.sentences)
    verdict = "checks" if checks.passed else "WARNING"
    for title, sentences in (("what matters", found.sentences), ("search", search), (verdict, checks.sentences)):
        lines += [("" if place else title, str(sentence)) for place, sentence in enumerate(sentences)]
    return facts, lines


def _inputs_line(kinds: Mapping[str, str], roles: Mapping[str, str]) -> str:
    """Each with its role. Where that is only a number, its kind says more."""
    return ", ".join(f"{name} ({kinds[name] if role == 'number' else role})" for name, role in roles.items())


def _parameter_table(post: FittedModel) -> list[tuple[str, ...]]:
    """Under the names of `post.parameters()`, and in a sum with the component that each belongs to."""
    parameters, kernel = post.spec.parameters(), post.spec.kernel
    values = [value_text(p) for p in parameters]
    columns = [unique_names(parameters), values, ["learned" if p.learned else "fixed" for p in parameters]]
    if len(kernel.terms) > 1 and post.spec.outputs is None:
        columns.insert(0, components_of(post))
    rows = zip(parameters, zip(*columns, strict=True), strict=True)
    return [row for parameter, row in rows if parameter.name != "loadings"]  # the correlations say it better


def _support_lines(post: FittedModel) -> list[tuple[str, str]]:
    spec, data = post.spec, post.data
    if spec.likelihood.discrete and spec.scale and spec.scale.high == np.inf:
        return [("support", "counts")]
    if not spec.likelihood.takes_transform or (spec.outputs is not None and not spec.limits):
        return []
    ends = [spec.limits.low, spec.limits.high]
    if spec.transform:
        ends = np.clip(ends, spec.transform.low, spec.transform.high).tolist()
    text = "positive" if ends == [0, np.inf] and spec.transform == LOG else str(Bounds(ends[0], ends[1]))
    text += ", guessed from the rows" if spec.bounds.guessed and spec.transform is None else ""
    if at_bounds := np.count_nonzero(spec.limits.sides(data.y) * (data.censored == 0)):
        taken = "at or beyond it" if spec.likelihood.censors else "measured"
        text += f"; {counted(int(at_bounds), 'row')} at a bound, taken as {taken}"
    counts = {"below": np.sum(data.censored < 0), "above": np.sum(data.censored > 0)}
    censored = ", ".join(f"{counted(int(count), 'row')} {side} a limit" for side, count in counts.items() if count)
    return [("support", text), *([("censored", censored)] if censored else [])]


def _likelihood_lines(post: FittedModel) -> list[tuple[str, str]]:
    spec, data = post.spec, post.data
    lines = []
    if post.classes:
        counts = zip(post.classes, np.bincount(data.y.astype(int), minlength=len(post.classes)), strict=True)
        between = " < " if spec.likelihood.ordered else ", "
        lines.append(("classifying", between.join(f"{label} ({count:,})" for label, count in counts)))
    if spec.scale or not spec.is_exact:
        sizes = f", with {spec.likelihood.extra(data.size).plural}" if data.size else ""
        scale = f"; parameters are on the {spec.scale} scale" if spec.scale else ""
        lines.append(("likelihood", f"{spec.likelihood!r}{sizes}{scale}"))
    return lines


def _mean_line(post: FittedModel) -> str:
    if post.spec.mean != "constant":
        return mean_text(post.spec.mean) + (", learned" if post.spec.mean == "linear" else ", fixed")
    if post.has_a_process_per_class or post.spec.outputs is not None:
        return f"constant, learned for each {'output' if post.spec.outputs else 'class'}"
    weights = post.process.weights
    level = post.process.design.first_weights[0] + weights.mean[0]
    return f"constant, learned: {level:.5g} ± {weights.root[0, 0]:.2g}"
