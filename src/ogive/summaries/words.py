"""A fitted model in sentences."""

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.gaussian import Gaussian
from ogive.inference.fitted import FittedModel
from ogive.kernels.base import Kernel
from ogive.kernels.durations import DAYS_IN, Duration
from ogive.kernels.dynamic import Wiener
from ogive.kernels.finite import Finite, Ramp, Spline
from ogive.kernels.linear import Linear
from ogive.kernels.parameters import Parameter
from ogive.kernels.warped import Warped
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.transforms import LOG, LOGIT
from ogive.queries.components import Selection, title_of
from ogive.queries.intervals import Interval
from ogive.queries.terms import LEVEL, Part, columns_of, parts_of, period_of
from ogive.solvers.base import shuffled_rows
from ogive.summaries.days import when_words
from ogive.words import in_prose, number, rounded

MOST_ROWS = 2000
_UNITS = {"y": "year", "d": "day", "h": "hour", "min": "minute", "s": "second"}


def pair(first: float, second: float) -> tuple[str, str]:
    """With digits enough to tell them apart."""
    gap = abs(second - first)
    digits = int(np.clip(2 + np.log10(max(abs(first), abs(second)) / gap), 3, 12)) if gap else 3
    return number(first, digits), number(second, digits)


def amount(post: FittedModel, parameter: Parameter, value: float | None = None, digits: int = 3) -> str:
    """A value of a parameter: a number, a length of time, or a date."""
    value = (parameter.value or 0.0) if value is None else value
    if parameter.in_days:
        unit = next((unit for unit in _UNITS if (parameter.value or 0) >= 0.95 * DAYS_IN[unit]), "s")
        count = number(value / DAYS_IN[unit], digits)
        return f"{count} {_UNITS[unit]}{'' if count == '1' else 's'}"
    if parameter.name in ("at", "center"):
        for leaf in post.spec.kernel.leaves():
            columns = columns_of(leaf)
            if parameter in leaf.parameters() and len(columns) == 1:
                return position(post.inputs.fields[columns[0]], value, digits + 2)
    return number(value, digits)


def position(field: Field, value: float, digits: int = 5) -> str:
    if field.kind == "number" and value % 1 == 0 and abs(value) < 10_000:  # a year has no comma
        return f"{value:z.0f}".replace("-", "−")
    if field.kind == "category":
        return field.levels[int(value)]
    if field.kind == "number" or (field.kind == "date" and abs(value) > 100_000):
        return number(value, digits)
    if field.kind == "duration":
        return f"{Duration(value):.3g}"
    return str(field.decode(np.array([value]))[0])[:16].replace("T", " ").removesuffix(" 00:00")


def opening(post: FittedModel) -> str:
    target, inputs = post.data.target, in_prose(post.inputs.names)
    if post.spec.likelihood.ordered:
        order = " < ".join(map(str, post.classes))
        return f"{target} ({order}) is modelled from {inputs}, so these parts multiply the odds of a higher class."
    if post.classes:
        which = post.classes[1] if len(post.classes) == 2 else f"each of {in_prose(list(map(str, post.classes)))}"
        return f"The chance that {target} is {which} is modelled from {inputs}, through its odds."
    if post.spec.scale and not post.spec.are_factors:
        return f"{target} is modelled from {inputs} as the sum of these parts on the {post.spec.scale} scale."
    if post.spec.likelihood.link == LOGIT:
        return f"The share of {target} is modelled from {inputs}, so these parts multiply its odds."
    if post.spec.likelihood.link:
        rate = "expected count" if post.spec.likelihood.discrete else "expected value"
        rate = "rate" if post.data.size is not None else rate
        return f"The {rate} of {target} is modelled from {inputs} on a log scale, so these parts multiply."
    if post.spec.transform:
        effect = "multiply" if post.spec.transform == LOG else "multiply its odds"
        return f"{target} is modelled from {inputs} on a {post.spec.transform} scale, so these parts {effect}."
    return f"{target} is modelled from {inputs} as the sum of these parts."


def acts_on_odds(post: FittedModel) -> bool:
    """Then a part's size says little: where classes separate, the data puts no limit on their odds."""
    return bool(post.classes) or post.spec.likelihood.link == LOGIT


def predictions(post: FittedModel) -> str:
    """What `predict` gives at the fitted rows, or at a sample of many."""
    # The dense solver has the variances at all its rows from leave-one-out, which the report has done.
    data, is_dense = post.data, post.conditioned.processes[0].settled.solver.holds_matrices
    rows = data.marked[np.sort(shuffled_rows(data.x)[: None if is_dense else MOST_ROWS])]
    where = "At the fitted rows" if len(rows) == len(data) else f"At {len(rows):,} of the fitted rows"
    found = post.predictive(rows)
    if isinstance(found, Labels) and len(post.classes) > 2:
        means = zip(post.classes, found.probabilities.mean(axis=0), strict=True)
        shares = in_prose([f"{mean:.2f} for {label}" for label, mean in means], 8)
        return f"{where}, the predicted probabilities of {data.target} average {shares}."
    if isinstance(found, Labels):
        name, chances = f"probabilities that {data.target} is {post.classes[1]}", found.probabilities[:, 1]
        mean, least, most = (f"{value:.2f}" for value in (chances.mean(), chances.min(), chances.max()))
    else:
        name = f"values of {data.target}" + (f" per {data.size.removesuffix('s')}" if data.size else "")
        values = found.mean
        mean, least, most = (
            rounded(one, np.ptp(values) / 10) for one in (values.mean(), values.min(), values.max())
        )
    return f"{where}, the predicted {name} average {mean}, and run from {least} to {most}."


def parts(post: FittedModel, intervals: list[Interval]) -> list[tuple[str, str]]:
    """A title and a few sentences for each component, and for the noise."""
    found, is_sized = [], not acts_on_odds(post)
    if is_sized:
        level = Selection(post, LEVEL)(post.data.x[:1])
        middle, (lower, upper) = level.quantile(0.5)[0], (end[0] for end in level.interval())
        what = "Over the data it is typically" if post.spec.scale else "Over the data it averages"
        ends = pair(lower, upper)
        found.append(("Level", f"{what} {pair(middle, upper)[0]} (95%: {ends[0]} to {ends[1]})."))
    apart = post if post.has_a_process_per_class else post.taken_apart
    for name, part in parts_of(apart).items():
        size = [_size(post, name)] if is_sized else []
        found.append((title_of(name, post), " ".join([*_character(apart, part, intervals), *size])))
    if closed := post.spec.closed:
        found.append(("Closed", f"It is zero for {in_prose(list(map(when_words, closed.terms)))}."))
    if noise := _noise(post):
        found.append(("Noise", noise))
    return found


def _character(post: FittedModel, part: Part, intervals: list[Interval]) -> list[str]:
    sentences = [_term(post, post.spec.kernel.terms[term], intervals) for term in part.terms]
    if part.with_mean:
        sentences.insert(0, "A straight line." if post.spec.mean == "linear" else "Your own mean function.")
    return list(dict.fromkeys(sentences))


def _term(post: FittedModel, term: Kernel, intervals: list[Interval]) -> str:
    leaves, columns = term.leaves(), post.inputs.columns
    names = [columns[column].label for column in columns_of(term) if column < len(post.inputs.fields)]
    lengths = [one for one in term.parameters() if one.name == "length" and one.role.is_distance]
    if any(isinstance(leaf, Finite) for leaf in leaves):
        return _finite_term(term, names)
    if (period := period_of(term)) is not None:
        changing = f", and changes its shape over about {amount(post, lengths[0], digits=2)}" if lengths else ""
        if lengths and (lengths[0].value or 0) > np.ptp(post.data.x[:, columns_of(term)], axis=0).max():
            changing = ", and changes its shape only slowly"
        return f"A pattern that repeats every {_with_interval(post, period, intervals)}{changing}."
    if places := [one for one in term.parameters() if one.name == "at"]:
        return f"A sudden change at {_with_interval(post, places[0], intervals)}."
    along = f" in {in_prose(names)}" if len(columns) > 1 else ""
    if all(isinstance(leaf, Linear) or not columns_of(leaf) for leaf in leaves):
        return f"A straight line{along}."
    if all(columns[column].kind == "category" for column in columns_of(term)):
        return f"A level for each {in_prose(names)}."
    if any(isinstance(leaf, Wiener) for leaf in leaves):
        return f"A {'slope' if term.smoothness else 'level'} that wanders at random."
    texture = "rough" if term.smoothness < 1 else "fairly smooth" if term.smoothness < 2 else "smooth"
    scales = [amount(post, one, digits=2) + (f" in {one.column}" if one.column else "") for one in lengths]
    if any(isinstance(leaf, Warped) or getattr(leaf, "rotate", False) for leaf in leaves):
        scales = [amount(post, one, digits=2) for one in lengths]
    if not 0 < len(scales) <= 2:
        return f"A {texture} function of {in_prose(names)}."
    return f"A {texture} variation{along if len(scales) == 1 else ''}, over spans of about {in_prose(scales)}."


def _finite_term(term: Kernel, names: list[str]) -> str:
    leaves = [leaf for leaf in term.leaves() if isinstance(leaf, Finite)]
    if len(leaves) > 1:
        return f"An effect of {in_prose(names)} together."
    (leaf,) = leaves
    if isinstance(leaf, Ramp):
        return "It may change after the last row."
    what = leaf.input_labels[0] if isinstance(leaf, Spline) or getattr(leaf, "others", False) else when_words(leaf)
    if period_of(term):
        return f"Its shape differs with {what}."
    if term.leaves()[0] is not leaf:
        return f"A variation among the rows with {what}."
    if len(term.leaves()) > 1:
        return "It drifts with time." if isinstance(leaf, Spline) else "It differs from one time to the next."
    return f"{'A curve in' if isinstance(leaf, Spline) and leaf.count > 1 else 'An effect of'} {what}."


def _with_interval(post: FittedModel, parameter: Parameter, intervals: list[Interval]) -> str:
    for one in intervals:
        if one.method != "fixed" and (one.parameter.name, one.parameter.value) == (parameter.name, parameter.value):
            value, lower, upper = interval_texts(post, one)
            return f"{value} (95%: {lower} to {upper})"
    return amount(post, parameter, digits=4).removeprefix("1 ")


def interval_texts(post: FittedModel, one: Interval) -> list[str]:
    """The value and the two ends."""
    if one.method == "fixed":
        return [amount(post, one.parameter, digits=4), "", ""]
    sharpness = abs(one.parameter.value or 0) / (one.upper - one.lower or np.inf)
    digits = int(np.clip(2 + np.log10(max(sharpness, 1)), 3, 10))
    return [amount(post, one.parameter, value, digits) for value in (None, one.lower, one.upper)]


def _size(post: FittedModel, name: str) -> str:
    """How far the component moves over the data."""
    x = post.data.x
    if name == "trend" and x.shape[1] == 1 and post.inputs.fields[0].kind != "category":
        ends = np.array([x.min(axis=0), x.max(axis=0)])
        first, last = pair(*Selection(post, [LEVEL, name])(ends).quantile(0.5))
        start, end = (position(post.inputs.fields[0], value) for value in ends[:, 0])
        return f"With the level, it goes from {first} at {start} to {last} at {end}."
    rows, selection = x[shuffled_rows(x)[:MOST_ROWS]], Selection(post, name)
    means = selection.latent(rows).mean
    least, most = selection.in_units(Gaussian([means.min(), means.max()], sd=0.0)).quantile(0.5)
    if post.spec.are_factors:
        return f"As a factor it ranges from {' to '.join(pair(least, most))}."
    return f"It ranges from {rounded(least, most - least)} to +{rounded(most, most - least)}."


def _noise(post: FittedModel) -> str:
    def latent_at_rows(process: int) -> Array:
        return post.conditioned.processes[process].at(post.data.x[shuffled_rows(post.data.x)[:MOST_ROWS]]).mean

    scale = f" on the {post.spec.transform} scale" if post.spec.transform else ""
    bars = ", on top of each row's own error bar" if post.data.error_bars is not None else ""
    sentence = post.spec.likelihood.describe(scale + bars, latent_at_rows)
    if post.spec.is_exact and post.spec.transform == LOG and 0 < post.spec.noise.sd < 0.3:
        sentence += f" That is about {100 * post.spec.noise.sd:.2g}%."
    return sentence
