"""The public interface, as the site's reference shows it and as tests/test_docstrings.py checks it."""

from functools import cached_property
from pkgutil import resolve_name
from types import FunctionType

import ogive

# Public beside `ogive.__all__`: what its functions return, and the adapters that need an extra.
ELSEWHERE = [
    "ogive.forecasting.totals.Totals",
    "ogive.model.components.Components",
    "ogive.multioutput.predictions.Predictions",
    "ogive.queries.averages.Estimate",
    "ogive.queries.checks.Checks",
    "ogive.queries.draws.FunctionDraws",
    "ogive.selection.compare.Comparison",
    "ogive.selection.effects.Finding",
    "ogive.selection.validation.CrossValidation",
    "ogive.sklearn.GPClassifier",
    "ogive.sklearn.GPRegressor",
]
PUBLIC = {name: resolve_name(name) for name in [*(f"ogive.{name}" for name in ogive.__all__), *ELSEWHERE]}

# Users write these and hand them over. Their methods serve the library, but for those that have an example.
PARTS = ("ogive.kernels.", "ogive.likelihoods.")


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
    if not isinstance(member, FunctionType | classmethod | property | cached_property):
        return False
    text = member.__doc__ or ""
    if (name.startswith("_") and name != "__call__") or ":meta private:" in text:
        return False
    return ">>>" in text or not is_part(kind)
