"""Is there a trend, a season, a difference between groups? Each is a Bayes factor between two models.

Both models hold correlated noise, since runs of high and low values are what simpler tests mistake for an effect.
For the same reason, both give each subject, site or batch an offset and a curve of its own.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import ColumnLike, DurationLike, Seed, TableLike
from ogive.data.assignment import is_nested, may_label, with_roles
from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.errors import OgiveError, alternatives
from ogive.hyperparameters.blanks import fit_with_blanks
from ogive.inference.method import objective
from ogive.inference.spec import LikelihoodLike
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.data_scales import DataScales
from ogive.kernels.durations import DAYS_IN, Duration
from ogive.kernels.linear import Linear
from ogive.kernels.parameters import Learn, LogNormal
from ogive.kernels.radial import Matern
from ogive.kernels.seasonal import Seasonal
from ogive.model.posterior import Posterior
from ogive.queries.terms import period_of, value_text
from ogive.selection.compare import Comparison, factor_of, factor_text, rank, strength, template_for
from ogive.selection.scales import for_target
from ogive.threads import entry_point

EFFECTS = {"trend": "a trend", "season": "a season", "groups": "a difference between the groups"}
EFFECT_SIZE = 0.5  # the prior's median, as a share of the target's spread
EFFECT_DOUBT = 1.2  # the sd of its log: 95% of the prior lies between a twentieth of the spread and five times it
FEWEST_ROWS = 6


@dataclass(frozen=True)
class Finding:
    """The Bayes factor for an effect. `og.evidence_for` makes it.

    Attributes
    ----------
    effect : str
        The effect, in words.
    comparison : Comparison
        Of the two models, which are named "with" and "without".

    Examples
    --------
    >>> t = np.arange(30)
    >>> found = og.evidence_for("trend", t, 0.3 * t + np.random.default_rng(0).normal(0, 1, 30))
    >>> post = found.comparison["with"].posterior
    """

    effect: str
    comparison: Comparison

    @property
    def log_bayes_factor(self) -> float:
        """The natural logarithm of `bayes_factor`."""
        return self.comparison["with"].log_evidence - self.comparison["without"].log_evidence

    @property
    def bayes_factor(self) -> float:
        """How many times as probable the data are with the effect as without it."""
        return factor_of(self.log_bayes_factor)

    @property
    def error(self) -> float:
        """The standard error of `log_bayes_factor` where that is sampled, and otherwise NaN."""
        return math.hypot(*(entry.error for entry in self.comparison))

    @property
    def verdict(self) -> str:
        """The strength of the evidence, in a sentence."""
        factor = factor_of(abs(self.log_bayes_factor))
        if factor < 3:
            return f"The data cannot tell whether there is {self.effect} (Bayes factor {self.bayes_factor:.2g})."
        side = "for" if self.log_bayes_factor > 0 else "against"
        odds = f"Bayes factor {factor_text(factor)} {side}"
        return f"There is {strength(factor)} evidence {side} {self.effect} ({odds})."

    def to_dict(self) -> dict[str, Any]:
        """The finding as data.

        Returns
        -------
        dict
            That of the comparison, with `bayes_factor`, `log_bayes_factor` and `error`.

        Examples
        --------
        >>> found.to_dict()["bayes_factor"] == found.bayes_factor
        True
        """
        own = {"bayes_factor": self.bayes_factor, "log_bayes_factor": self.log_bayes_factor, "error": self.error}
        return self.comparison.to_dict() | own | {"verdict": self.verdict}

    def __repr__(self) -> str:
        return f"{self.comparison.table()}\n\n{self.verdict}"


@entry_point
def evidence_for(
    effect: str,
    x: TableLike,
    y: ColumnLike,
    *,
    column: str | None = None,
    period: DurationLike | Learn | None = None,
    y_sd: ColumnLike | None = None,
    likelihood: LikelihoodLike = None,
    transform: str | None = None,
    roles: Mapping[Any, str] | None = None,
    folds: int | None = None,
    rng: Seed = 0,
    **extras: ColumnLike | None,
) -> Finding:
    """The Bayes factor for a trend, a season or a difference between groups.

    The other inputs are allowed for. Rows of one subject count as one unit, with random effects of its own: a
    subject is a level of a group, or of any label that is nested in `column`.

    Parameters
    ----------
    effect : {"trend", "season", "groups"}
        What to test for. A trend is judged beside any season.
    x : table
        The inputs: an array, a list, a dict of columns or a data frame.
    y : array_like
        The target, with a value for each row.
    column : str, optional
        The time along which it runs, or the column of the groups.
    period : float, duration or Learn, optional
        The season's. By default a year where dates span two; otherwise, or with `og.Learn()`, it is searched for.
    y_sd : array_like, optional
        Known error bars: the sd of each value of y.
    likelihood, transform : optional
        As for `GP`.
    roles : dict, optional
        As for `og.fit`.
    folds, rng
        As for `og.compare`.
    **extras
        Other columns that the likelihood takes: `exposure`, `trials`, `weights` or `censored`.

    Returns
    -------
    Finding
        With `bayes_factor` and `verdict`.

    Examples
    --------
    >>> t = np.arange(30)
    >>> y = 0.3 * t + np.random.default_rng(0).normal(0, 1, 30)
    >>> og.evidence_for("trend", t, y).bayes_factor > 10
    True
    """
    if effect not in EFFECTS:
        raise OgiveError(f"there is no test for {effect!r}; {alternatives(effect, EFFECTS)}")
    if effect == "groups" and period is not None:
        raise OgiveError(f"got period={period!r}, which only a trend or a season takes; leave it out")
    extras["y_sd"] = y_sd
    template = template_for(y, extras, likelihood, transform)
    given = data_without_gaps(x, y, extras, template.likelihood, roles=roles)
    data = with_roles(given)
    if len(data) < FEWEST_ROWS:
        raise OgiveError(f"a test needs at least {FEWEST_ROWS} rows, got {len(data)}; add rows")
    template = for_target(template, data)
    template.require_valid(data)
    position = _position(data, effect, column)
    scales = objective(template.bound_to(data), data).scales()
    units = _units(given, data, position, effect)
    # What only stands for a label, such as each subject's weight, is an amount as well.
    labels = {unit[0] for unit in units if not (data.x[:, unit[0]] % 1).any()}
    others = [j for j in range(data.x.shape[1]) if j != position and j not in labels]
    if effect == "groups":
        usual, extra = _groups(scales, position, others)
        usual += _own_terms(scales, units, others)
    else:
        usual, extra = _in_time(effect, scales, position, data.inputs.fields[position].kernel_kind, period)
        usual += [Matern(columns=others)] if others else []
        usual += _own_terms(scales, units, [position])
        usual += _own_slopes(scales, units, position) if effect == "trend" else []
    kernels = {"without": add_up(usual), "with": add_up([*extra, *usual])}
    specs = {name: template.replaced(kernel=kernel) for name, kernel in kernels.items()}
    fits = {name: Posterior(fit_with_blanks(spec, data)) for name, spec in specs.items()}
    words, found = EFFECTS[effect], period_of(fits["with"].gp.kernel.terms[0])
    if effect == "season" and found is not None and not found.learned:
        words += f" with a period of {value_text(found)}"
    finding = Finding(words, rank(fits, folds, rng, _held_out_by(data, units)))
    if effect == "season" and found is not None and found.learned and finding.bayes_factor >= 3:
        return Finding(f"{words} with a period of about {value_text(found)}", finding.comparison)
    return finding


def _position(data: Data, effect: str, column: str | None) -> int:
    fields, names = data.inputs.fields, data.inputs.names
    if column is None:
        wanted = ("category",) if effect == "groups" else ("date", "duration")
        eligible = [field for field in fields if field.role != "group"] or list(fields)
        likely = [field.name for field in eligible if field.kind in wanted]
        likely = likely or [field.name for field in fields if field.kind in wanted]
        likely = likely or [field.name for field in eligible if field.kernel_kind != "category"] or names
        if len(likely) > 1:
            raise OgiveError(f"say which column the test is about; {alternatives('', likely)}")
        column = likely[0]
    if column not in names:
        raise OgiveError(f"there is no input {column!r}; {alternatives(column, names)}")
    position = names.index(column)
    distinct = len(np.unique(data.x[:, position]))
    if effect == "groups" and not 2 <= distinct <= len(data) / 2:
        raise OgiveError(f"{column!r} has {distinct:,} different values; name a column with a few groups in it")
    if effect != "groups" and (fields[position].kernel_kind == "category" or distinct < FEWEST_ROWS):
        raise OgiveError(
            f"a {effect} needs at least {FEWEST_ROWS} numbers or dates in {column!r}; name another column"
        )
    return position


def _units(given: Data, data: Data, position: int, effect: str) -> list[list[int]]:
    """The units of replication, each as the columns whose values together name one.

    They are the groups, and for a difference any repeated label that is nested in the tested column, unless the
    user gave it another role. A group that spans the column, as in a crossover, has a unit on each side too.
    """
    tested, found = data.x[:, position], []
    for j, field in enumerate(data.inputs.fields):
        codes = np.unique(data.x[:, j], return_inverse=True)[1]
        is_within = effect == "groups" and is_nested(codes, tested)
        is_label = is_within and may_label(codes) and given.inputs.fields[j].role is None
        if j != position and (field.role == "group" or is_label):
            found += [[j], [j, position]] if effect == "groups" and not is_within else [[j]]
    units: dict[bytes, list[int]] = {}
    for unit in sorted(found, key=lambda unit: (len(unit), bool((data.x[:, unit[0]] % 1).any()))):
        _, firsts, codes = np.unique(data.x[:, unit], axis=0, return_index=True, return_inverse=True)
        if 1 < len(firsts) < len(data):  # a unit of one row is the noise
            units.setdefault(firsts[codes].tobytes(), unit)
    return list(units.values())


def _held_out_by(data: Data, units: list[list[int]]) -> str | None:
    """The column with the most units."""
    finest = max((unit[0] for unit in units), key=lambda j: len(np.unique(data.x[:, j])), default=None)
    return None if finest is None else data.inputs.names[finest]


def _same(unit: list[int], sd: Any = 1.0) -> Kernel:
    return Categorical(sd, 0.0, columns=unit)


def _own_terms(scales: DataScales, units: list[list[int]], along: list[int]) -> list[Kernel]:
    """Each unit's offset and curve, which may be as large as the effect."""
    size = EFFECT_SIZE * scales.amplitude
    curves = [Matern(sd=_size(size / 2), columns=along) * _same(unit) for unit in units if along]
    return [*(_same(unit, _size(size)) for unit in units), *curves]


def _own_slopes(scales: DataScales, units: list[list[int]], position: int) -> list[Kernel]:
    size, center = EFFECT_SIZE * scales.amplitude / scales.spread(position), float(scales.x[:, position].mean())
    return [Linear(_size(size), 0.0, center, columns=position) * _same(unit) for unit in units]


def _size(median: float) -> Learn:
    return Learn(prior=LogNormal(median, EFFECT_DOUBT))


def _groups(scales: DataScales, position: int, others: list[int]) -> tuple[list[Kernel], list[Kernel]]:
    """What all groups share, and each one's own level and curve."""
    size = EFFECT_SIZE * scales.amplitude
    level = Categorical(_size(size), 0.0, columns=position)
    if not others:
        return [], [level]
    curve = Matern(sd=_size(size / 2), columns=others) * Categorical(1.0, 0.0, columns=position)
    return [Matern(columns=others)], [level, curve]


def _in_time(
    effect: str, scales: DataScales, position: int, kind: str, period: Any
) -> tuple[list[Kernel], list[Kernel]]:
    """What both models have, and the effect."""
    times, spacing, size = scales.x[:, position], scales.spacing(position), EFFECT_SIZE * scales.amplitude
    span, unit = float(np.ptp(times)), float if kind == "number" else Duration
    if (
        period is None
        and kind == "date"
        and span >= 2 * DAYS_IN["y"] - 1.5 * spacing
        and spacing < DAYS_IN["y"] / 3
    ):
        period = "1y"
    line = Linear(_size(size / scales.spread(position)), 0.0, float(times.mean()), columns=position)
    if effect == "trend":
        # The roughest kernel: at short lengths an autoregression, and at long ones a random walk.
        length = Learn(prior=LogNormal(unit(math.sqrt(span * spacing) / 2), 1.5))
        seasons: list[Kernel] = [] if period is None else [Seasonal(period=period, columns=position)]
        return [Matern(nu=0.5, length=length, columns=position), *seasons], [line]
    if period is None or period == Learn():
        # A cycle must fit in more than twice to be seen as one.
        period = Learn(bounds=(unit(min(2 * spacing, span / 5)), unit(span / 2.5)))
    season = Seasonal(_size(size), 3.0, period, harmonics=4, columns=position)
    return [line, Matern(nu=1.5, columns=position)], [season]
