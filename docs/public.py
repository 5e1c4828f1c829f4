"""The public interface, as the site's reference shows it and as tests/test_docstrings.py checks it."""

import inspect
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType

import ogive

# Public beside `ogive.__all__`: what its functions return, and the adapters that need an extra.
ELSEWHERE = [
    "ogive.forecasting.totals.Totals",
    "ogive.model.components.Components",
    "ogive.multioutput.predictions.Predictions",
    "ogive.optimize.confidence_bound",
    "ogive.optimize.expected_improvement",
    "ogive.optimize.log_expected_improvement",
    "ogive.optimize.pair_result.PairResult",
    "ogive.optimize.probability_of_improvement",
    "ogive.optimize.result.Result",
    "ogive.optimize.thompson_sample",
    "ogive.optuna.OgiveSampler",
    "ogive.queries.estimate.Estimate",
    "ogive.queries.checks.Checks",
    "ogive.queries.draws.FunctionDraws",
    "ogive.selection.compare.Comparison",
    "ogive.selection.effects.Finding",
    "ogive.selection.validation.CrossValidation",
    "ogive.sklearn.GPClassifier",
    "ogive.sklearn.GPRegressor",
]
PUBLIC = {name: resolve_name(name) for name in [*(f"ogive.{name}" for name in ogive.__all__), *ELSEWHERE]}

OPENING = """<!-- Written from the docstrings by `python docs/public.py`. -->

# Reference

Every public name, after `import ogive as og`. Those without a prefix are results. `help(og.fit)` and the site that
`make docs` builds have each one's parameters, methods and examples. Examples take `np` and `pd` as imported, and
that of a method goes on from that of its class. [Command line](command-line.md) lists the commands, and the
[glossary](glossary.md) leads from a term to its page."""

# The headings of the reference, and the packages under each.
SECTIONS = {
    "Fitting and questions": ("selection", "model", "queries", "reporting", "explorer"),
    "Forecasts": ("forecasting",),
    "Many series and outputs": ("groups", "multioutput", "clustering"),
    "Kernels": ("kernels",),
    "Likelihoods": ("likelihoods",),
    "Experiments and preferences": ("optimize", "preferences"),
    "Files, distributions and errors": ("tables", "loading", "geo", "gaussian", "errors"),
    "scikit-learn and Optuna": ("sklearn", "optuna"),
}

# Users write these and hand them over. Their methods serve the library, but for those that have an example.
PARTS = (
    "ogive.kernels.",
    "ogive.likelihoods.",
    "ogive.optimize.conditions",
    "ogive.optimize.constraints",
    "ogive.optimize.objectives",
    "ogive.optimize.parameters",
    "ogive.optimize.pool",
    "ogive.optuna",
)
PROPERTIES = property | cached_property


def is_part(kind: type) -> bool:
    return kind.__module__.startswith(PARTS)


def members(kind: type) -> dict[str, object]:
    """A class's public methods and properties, in the order of the source, but for those of a public parent."""
    found: dict[str, object] = {}
    for parent in kind.__mro__:
        if parent is not kind and parent in PUBLIC.values():
            break
        if parent.__module__.startswith("ogive."):
            found = {name: one for name, one in vars(parent).items() if name not in found} | found
    return {name: one for name, one in found.items() if _is_public(kind, name, one)}


def _is_public(kind: type, name: str, member: object) -> bool:
    if not isinstance(member, FunctionType | classmethod | staticmethod | PROPERTIES):
        return False
    text = member.__doc__ or ""
    if (name.startswith("_") and name != "__call__") or ":meta private:" in text:
        return False
    return ">>>" in text or not is_part(kind)


def sections() -> dict[str, list[str]]:
    """The names under each heading of the reference: functions first, then classes."""
    found: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name, thing in sorted(PUBLIC.items(), key=lambda item: (inspect.isclass(item[1]), item[1].__name__)):
        package = thing.__module__.split(".")[1]
        found[next(title for title, packages in SECTIONS.items() if package in packages)].append(name)
    return found


def reference(page_of: Callable[[str], str] | None = None) -> str:
    """The list of names, with links if they have pages."""
    lines = [OPENING]
    for title, names in sections().items():
        lines += ["", f"## {title}", "", "| name | what it is |", "|---|---|"]
        for name in names:
            is_result = name in ELSEWHERE and name.count(".") > 2
            shown = PUBLIC[name].__name__ if is_result else re.sub(r"^ogive\.(?=\w+$)", "og.", name)
            summary = " ".join(inspect.cleandoc(PUBLIC[name].__doc__).split("\n\n")[0].split()).replace("|", r"\|")
            lines.append(
                f"| [`{shown}`]({page_of(name)}) | {summary} |" if page_of else f"| `{shown}` | {summary} |"
            )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
