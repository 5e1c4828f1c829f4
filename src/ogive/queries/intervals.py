"""A model's parameters with their intervals."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Gaussian
from ogive.hyperparameters.landscape import Landscape
from ogive.inference.fitted import FittedModel
from ogive.kernels.parameters import Parameter
from ogive.queries.terms import LEVEL, parts_of

if TYPE_CHECKING:
    import pandas as pd


MOST_PROFILED_ROWS = 400  # a profile costs some 25 gradients for each parameter
MOST_PROFILED_PARAMETERS = 15


@dataclass(frozen=True)
class Interval:
    name: str
    component: str
    parameter: Parameter
    lower: float = np.nan
    upper: float = np.nan
    method: str = "fixed"


def parameter_intervals(post: FittedModel, only: str | None = None, level: float = 0.95) -> list[Interval]:
    """`only` keeps the parameters whose names contain it."""
    z, parameters = float(Gaussian(0, sd=1).interval(level)[1]), post.spec.parameters()
    names, components = unique_names(parameters), components_of(post)
    wanted = [j for j, name in enumerate(names) if only is None or only in name]
    if not wanted:
        raise OgiveError(f"no parameter has {only!r} in its name; {alternatives(only, names)}")
    learned = [j for j, parameter in enumerate(parameters) if parameter.learned]
    landscape = Landscape(post).climbed() if set(wanted) & set(learned) else None
    profile = len(post.data) <= MOST_PROFILED_ROWS and len(learned) <= MOST_PROFILED_PARAMETERS
    found = []
    for j in wanted:
        if landscape is None or j not in learned:
            found.append(Interval(names[j], components[j], parameters[j]))
            continue
        lower, upper = map(parameters[j].role.from_unconstrained, landscape.interval(learned.index(j), z, profile))
        found.append(
            Interval(names[j], components[j], parameters[j], lower, upper, "profile" if profile else "hessian")
        )
    return found


def as_frame(intervals: list[Interval]) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        (
            one.component,
            one.parameter.value,
            one.lower,
            one.upper,
            "days" if one.parameter.in_days else "",
            one.method,
        )
        for one in intervals
    ]
    index = pd.Index([one.name for one in intervals], name="parameter")
    return pd.DataFrame(rows, index, ["component", "value", "lower", "upper", "unit", "method"])


def unique_names(parameters: list[Parameter]) -> list[str]:
    """The labels, with a number on those that have come before."""
    seen: Counter[str] = Counter()
    names = []
    for parameter in parameters:
        seen[parameter.label] += 1
        names.append(f"{parameter.label}#{seen[parameter.label]}" if seen[parameter.label] > 1 else parameter.label)
    return names


def components_of(post: FittedModel) -> list[str]:
    """The component to which each parameter belongs."""
    owners = {term: name for name, part in parts_of(post).items() for term in part.terms}
    own = [owners.get(j, LEVEL) for j, term in enumerate(post.spec.kernel.terms) for _ in term.parameters()]
    return own + ["noise"] * len(post.spec.likelihood.parameters())
