"""Names for the terms of a kernel: trend, season, and so on."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ogive.inference.fitted import Fitted
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.durations import Duration
from ogive.kernels.parameters import Learn, Parameter, setting_text
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.warped import Warped

LEVEL, SEASON = "level", "season"
SWINGS_OF_A_TREND = 10  # a term is slow if no more of its lengths than this fit across the data


@dataclass(frozen=True)
class Part:
    """Some positions in `kernel.terms`, and whether the model's mean goes with them."""

    terms: tuple[int, ...]
    with_mean: bool = False


def columns_of(kernel: Kernel) -> list[int]:
    """The inputs that a bound kernel depends on."""
    own = (position for leaf in kernel.leaves() for position in getattr(leaf, "positions", ()))
    sides = (side for leaf in kernel.leaves() if isinstance(leaf, Changepoint) for side in leaf.sides)
    inner = (position for side in sides for position in columns_of(side))
    return sorted({*own, *inner})


def period_of(term: Kernel) -> Parameter | None:
    """The period of a term that repeats. An oscillator that is damped within a cycle does not."""
    for leaf in term.leaves():
        periods = [one for one in leaf.parameters() if one.name == "period"]
        if periods and not isinstance(leaf, Changepoint) and getattr(leaf, "quality", math.inf) > 0.7:
            return periods[0]
    return None


def value_text(parameter: Parameter, value: float | None = None, digits: int = 4) -> str:
    number = (parameter.value or 0.0) if value is None else value
    if parameter.is_date:
        return setting_text(number, digits, is_date=True).strip('"')
    return f"{Duration(number) if parameter.in_days else number:.{digits}g}"


def short_text(model: Parametrised) -> str:
    """Rounded, and without the priors and bounds."""
    return repr(model.with_settings(Learn(one.value) if one.learned else one.setting for one in model.parameters()))


def parts_of(post: Fitted) -> dict[str, Part]:
    """The components other than the level, slow ones first. A constant term belongs to the level alone."""
    terms, fields = post.spec.kernel.terms, post.inputs.fields
    named: dict[str, list[int]] = defaultdict(list)
    plain: dict[str, list[int]] = defaultdict(list)  # by the columns that they act on
    seasons: dict[str, list[int]] = defaultdict(list)
    grouping = {j for leaf in post.spec.kernel.leaves() if isinstance(leaf, Categorical) for j in leaf.positions}
    shared = [j for j in range(len(fields)) if j not in grouping] if len(grouping) == len(fields) - 1 else None
    for index, (term, given) in enumerate(zip_longest(terms, post.spec.components)):
        columns = [column for column in columns_of(term) if column < len(fields)]
        if given in (None, SEASON) and (period := period_of(term)) is not None:
            seasons[value_text(period, digits=3)].append(index)
        elif given not in (None, LEVEL):
            named[given].append(index)
        elif any(isinstance(leaf, Changepoint) for leaf in term.leaves()):
            named["change"].append(index)
        elif columns_of(term):
            labels = all(fields[column].kind == "category" for column in columns)
            # A curve for each group deviates from what they share, so it is no trend unless it stands alone.
            by_group = labels or (len(terms) > 1 and any(isinstance(leaf, Categorical) for leaf in term.leaves()))
            general = not 0 < len(columns) <= 3 or (len(columns) == len(fields) and not by_group)
            plain[
                "" if general or columns == shared else ":".join(fields[column].name for column in columns)
            ].append(index)
    for period_text, indices in seasons.items():
        named[f"season_{period_text}" if len(seasons) > 1 else "season"] = indices

    sloping = post.spec.mean == "linear" or callable(post.spec.mean)
    found: dict[str, list[int]] = {"trend": []} if sloping else {}
    for columns_text, indices in sorted(plain.items(), key=lambda item: bool(item[0])):
        for scale, some in _by_scale(post, indices, sloping and not columns_text).items():
            name = scale if not columns_text else columns_text if scale == "trend" else f"{columns_text}_{scale}"
            if columns_text and name in (LEVEL, *found, *named):
                name += "_effect"
            found.setdefault(name, []).extend(some)
    order = sorted(
        (found | named).items(), key=lambda item: (item[0] != "trend", item[0].endswith(("swings", "_term")))
    )
    return {name: Part(tuple(sorted(indices)), sloping and name == "trend") for name, indices in order}


def _by_scale(post: Fitted, indices: list[int], has_trend: bool) -> dict[str, list[int]]:
    """The slow terms make the trend, or else the slowest does. Of the others, the fastest stands alone."""
    reaches = {index: _reach(post, post.spec.kernel.terms[index]) for index in indices}
    ranked = sorted(indices, key=reaches.__getitem__, reverse=True)
    slow = max(sum(reach >= 1 / SWINGS_OF_A_TREND for reach in reaches.values()), int(not has_trend))
    if len(post.inputs.fields) > 1 and any(map(math.isfinite, reaches.values())):
        # Among several inputs, nearly all lengths are long.
        slow = min(slow, max(len(ranked) - 1, int(not has_trend)))
    smooth = [index for index in ranked[:slow] if post.spec.kernel.terms[index].smoothness >= 1]
    trend = smooth if smooth or has_trend else ranked[:slow]  # a smooth trend has a growth rate
    groups = {"trend": trend, "swings": [index for index in ranked[:slow] if index not in trend]}
    groups |= {"medium_term": ranked[slow:-1], "short_term": ranked[slow:][-1:]}
    return {name: some for name, some in groups.items() if some}


def _reach(post: Fitted, term: Kernel) -> float:
    """The term's shortest length as a share of the data's span along it. A line or a walk has no such length."""
    shares = [math.inf]
    for leaf in term.leaves():
        lengths = np.array([one.value for one in leaf.parameters() if one.role.is_distance], float)
        if len(lengths):
            x = post.data.x
            spans = np.ptp(leaf.features(x) if isinstance(leaf, Warped) else x[:, columns_of(leaf)], axis=0)
            swings = (spans if len(spans) == len(lengths) else spans.max()) / lengths
            shares.append(1 / swings.max() if swings.any() else math.inf)
    return min(shares)
