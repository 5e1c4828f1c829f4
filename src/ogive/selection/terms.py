"""The terms that the roles call for, each under its name, with priors that are free of units.

Informative priors make one additive model a good forecaster (Corani, Benavoli and Zaffalon 2021). Those of a time
were calibrated on half of the M3 competition's monthly series.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.assignment import columns_with, names_the_sites, sites_of
from ogive.data.places import Sites
from ogive.data.rows import Data
from ogive.hyperparameters.rescaling import resized
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.columns import is_named
from ogive.kernels.finite import Finite, Ramp
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.monotone import Unskewed
from ogive.kernels.parameters import Learn, LogNormal, Parameter, Setting
from ogive.kernels.periodic import Cosine
from ogive.kernels.radial import RBF, Matern
from ogive.kernels.seasonal import Seasonal
from ogive.kernels.sphere import Sphere
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.noise import Noise
from ogive.queries.terms import period_of
from ogive.selection.candidates import Terms
from ogive.selection.timeline import MOST_DENSE_TIMES, Timeline

BACKGROUND = ("slope", "trend", "wander")  # of a time
EFFECTS, STEPS, FIELD, DETAIL, RIPPLE = "effects", "steps", "field", "detail", "ripple"
FINE_EFFECTS = "fine effects"  # of a table, which with EFFECTS and STEPS make one component
MOVING, SITES, SITE_SWINGS = "moving", "sites", "site_swings"  # of a place in time
DAILY, WEEKLY, YEARLY = "a daily season", "a weekly season", "a yearly season"
TABLE_COLUMNS = 3  # fewer may be a map, and have few lengths to overfit
SCATTER = 0.8  # of the logs of their lengths
PART = ": "  # in the name of a term, after that of its component
WORKING_DAYS = f"days_off{PART}drifting"

# The median and the sd of the logarithm. Sizes are shares of the target's spread around a straight line in time.
PRIORS = {
    "slope": (1.0, 1.0),  # of the target's whole spread, over the span
    "trend size": (0.6, 1.2),
    "trend length": (0.7, 1.0),  # in spans
    "bend size": (30.0, 1.0),  # so long a trend shows only a thirtieth of its size as a bend
    "wander size": (0.6, 1.0),
    "wander length": (0.3, 1.3),  # in spans
    "season size": (0.3, 1.2),
    "season decay": (1.2, 0.7),
    "season memory": (60.0, 1.3),  # in cycles
    "ripple size": (0.2, 1.5),
    "ripple length": (4.0, 1.5),  # in steps
    "loose memory": (1.2, 1.0),  # in cycles
    "period": (1.0, 1.0),  # around a peak, and so wide that it pays for having looked at every other period
    "jump size": (1.5, 1.0),
    "curve size": (1.3, 1.2),  # of the whole spread
    "curve length": (0.25, 1.3),  # in spans
    "group size": (0.3, 1.5),
    "known size": (0.5, 1.3),  # of the whole spread
    "drift size": (0.15, 1.2),  # of a known column's slope
    "crossed size": (0.3, 1.3),
    "event size": (1.0, 1.2),
    "own size": (0.4, 1.0),  # by which one holiday or event differs from the others
    "occasion size": (0.3, 1.0),  # by which it differs from one time to the next
    "field size": (0.4, 1.2),
    "field length": (0.3, 1.2),  # in extents of the sites
    "moving size": (0.5, 1.2),
    "moving length": (0.5, 1.3),
    "moving memory": (3.0, 2.0),  # in steps
    "site size": (0.3, 1.0),
    "site swings size": (0.15, 1.2),
    "site memory": (10.0, 2.0),
}
SITE_WIDTH = 0.02  # of the sites' spacing, within which a rounded or converted place is still the same site
UNFORESEEN, FEW_TIMES = 0.7, 25  # in half a span, as a share of the spread; set on half of M3's yearly series
BEND_SPANS = 4  # the length of a trend whose bend outlasts the data


@dataclass(frozen=True)
class Columns:
    """The positions of the inputs, by what the model makes of them. A sole number is modelled as a time is."""

    time: int | None = None
    place: list[int] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    others: list[int] = field(default_factory=list)
    known: list[int] = field(default_factory=list)  # the other columns of one evenly spaced series
    sites: Sites | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, data: Data) -> "Columns":
        kinds = [column.kind for column in data.inputs.columns]
        times = [0] if len(kinds) == 1 and kinds != ["category"] else columns_with(data, "time")
        times = [j for j in times if len(np.unique(data.x[:, j])) >= 4]
        place, groups = columns_with(data, "place"), [j for j in columns_with(data, "group") if j not in times]
        others = [j for j in range(len(kinds)) if j not in times + place + groups]
        if times and others and not place + groups:
            line = Timeline.of(data, times[0])
            if line.is_even and line.count > 0.9 * len(data):
                return cls(times[0], known=others)
        sites = sites_of(data) if place else None
        if sites and times and sites.are_stations:  # the sites' own terms say all that their names could
            labels = groups + [j for j in others if kinds[j] == "category"]
            idle = [j for j in labels if names_the_sites(data, j, sites)]
            groups, others = ([j for j in own if j not in idle] for own in (groups, others))
        return cls(times[0] if times else None, place, groups, others, sites=sites)

    @property
    def is_table(self) -> bool:
        return len(self.others) > TABLE_COLUMNS and not self.in_space_and_time

    @property
    def is_series(self) -> bool:
        return self.time is not None and not self.place + self.groups + self.others

    @property
    def in_space_and_time(self) -> bool:
        return self.time is not None and self.sites is not None and len(self.sites.points) > 1


def around_the_globe(sites: Sites | None, data: Data) -> Kernel | None:
    """One term on all the inputs, where degrees are no plane: near a pole, or across the longitudes' seam."""
    columns = data.inputs.columns
    if sites is None or sites.is_flat:
        return None
    added = [field.name for field in data.inputs.fields if field.added]
    others = [
        j for j, one in enumerate(columns) if j not in sites.columns and not one.reserved and one.label not in added
    ]
    globe = Sphere(Matern(), columns=_labels(data, sites.columns))
    return globe * Matern(sd=1.0, columns=_labels(data, others)) if others else globe


def _labels(data: Data, positions: list[int]) -> list[str | int]:
    columns = data.inputs.columns
    return [columns[j].label if is_named(columns) else j for j in positions]


def value_of(kernel: Kernel, name: str) -> float:
    return next(one.value or 0.0 for one in kernel.parameters() if one.name == name)


def is_finite(term: Kernel) -> bool:
    """Whether it is of the calendar or of known columns."""
    return any(isinstance(leaf, Finite) for leaf in term.leaves())


def is_season(term: Kernel) -> bool:
    return period_of(term) is not None and not any(isinstance(leaf, Finite | Changepoint) for leaf in term.leaves())


class Ingredients:
    """Makes terms in the units of the data on a template's scale."""

    def __init__(self, template: Spec, data: Data, columns: Columns) -> None:
        self.template, self.data, self.columns = template, data, columns
        self.scales = objective(template.replaced(kernel=Matern(0.5)).bound_to(data), data).scales()
        self.spread = self.size = self.scales.amplitude
        if columns.time is not None:
            # Counts and labels give only a noisy sketch of the latent function, whose size `spread` knows better.
            position, y = (data.x[:, columns.time] - self.line.start) / self.line.span, self.scales.y
            bends = y - np.polynomial.Legendre.fit(position, y, 1)(position)
            self.size *= max(float(np.std(bends) / (np.std(y) or 1.0)), 1e-4)

    @cached_property
    def line(self) -> Timeline:
        assert self.columns.time is not None
        return Timeline.of(self.data, self.columns.time)

    @property
    def is_named(self) -> bool:
        return is_named(self.data.inputs.columns)

    def named(self, positions: list[int]) -> list[str | int] | None:
        """For `columns=`, which is left out where a term has them all."""
        return None if len(positions) == len(self.data.inputs.columns) else _labels(self.data, positions)

    @property
    def likelihood(self) -> Likelihood:
        """The template's. Along a time, even noise starts from the scatter between neighbouring rows."""
        if self.columns.time is None or self.template.likelihood != Noise():
            return self.template.likelihood
        steps = np.diff(self.scales.y[np.lexsort((self.scales.y, self.data.x[:, self.columns.time]))])
        return Noise(Learn(np.clip(0.6 * np.median(np.abs(steps)), 1e-3 * self.size, self.size)))

    def learn(self, name: str, unit: float = 1.0, start: float | None = None) -> Learn:
        median, width = PRIORS[name]
        return Learn(start or median * unit, prior=LogNormal(median * unit, width))

    def length(self, name: str, unit: float, start: float | None = None, line: Timeline | None = None) -> Learn:
        (median, width), length = PRIORS[name], (line or self.line).length
        return Learn(length(start or median * unit), prior=LogNormal(length(median * unit), width))

    def by_role(self) -> Terms:
        """A time gives a trend, a place a field, a group an offset, and the other columns one term together."""
        columns, terms = self.columns, {} if self.columns.time is None else self.background()
        if columns.in_space_and_time:
            terms |= self.space_and_time()
        elif columns.place:
            terms[FIELD] = self.over_place(Matern)
        if columns.others:
            terms[EFFECTS] = self.effects(columns.others)
        return terms | self.offsets()

    def effects(self, positions: list[int]) -> Kernel:
        """One smooth function of these columns. The far tail of a skewed one would be extrapolated wildly."""
        scatter = SCATTER if len(positions) >= TABLE_COLUMNS else None
        columns, x = self.data.inputs.columns, self.data.x
        if any(Unskewed.map_of(columns[j], x[:, j]) for j in positions):
            return Unskewed(Matern(scatter=scatter), columns=self.named(positions))
        return Matern(scatter=scatter, columns=self.named(positions))

    def over_place(self, kind: Callable[..., Kernel], **settings: Any) -> Kernel:
        sites = self.columns.sites
        if sites is not None and sites.place.on_sphere:
            return Sphere(kind(**settings), columns=self.coordinates)
        return kind(
            **settings, columns=self.coordinates if "length" in settings else self.named(self.columns.place)
        )

    @property
    def coordinates(self) -> list[str | int]:
        """East, then north."""
        assert self.columns.sites is not None
        return _labels(self.data, self.columns.sites.columns)

    def space_and_time(self) -> Terms:
        """What lasts at a place, and what moves across places and times. Stations have their own share of each.

        Without those, a site that was never read would seem as well known as one that is read daily.
        """
        sites, step = self.columns.sites, self.line.step
        assert sites is not None

        def across(name: str, nu: float) -> Kernel:
            lengths = [self.learn(f"{name} length", extent) for extent in sites.extent]
            return self.over_place(Matern, nu=nu, sd=self.learn(f"{name} size", self.size), length=lengths)

        def own(name: str) -> Kernel:
            return self.over_place(RBF, sd=self.learn(name, self.size), length=list(SITE_WIDTH * sites.spacing))

        def fading(name: str) -> Kernel:
            # Rows that are each at a time of their own lie far closer in time than anything changes.
            unit = step if sites.are_stations else max(step, self.line.span / 100)
            return Matern(0.5, 1.0, self.length(name, unit), columns=self._along())

        terms = {FIELD: across("field", 1.5), MOVING: across("moving", 0.5) * fading("moving memory")}
        if sites.are_stations:
            terms |= {SITES: own("site size"), SITE_SWINGS: own("site swings size") * fading("site memory")}
        return terms

    def offsets(self) -> Terms:
        size = self.learn("group size", self.size)
        return {f"offset {j}": Categorical(size, 0.0, columns=self.named([j])) for j in self.columns.groups}

    def own_curve(self, group: int, along: list[int]) -> Kernel:
        curve = Matern(sd=self.learn("group size", self.size), columns=self.named(along))
        return curve * Categorical(1.0, 0.0, columns=self.named([group]))

    def _along(self, line: Timeline | None = None) -> list[str | int] | None:
        return self.named([(line or self.line).column])

    def background(self) -> Terms:
        line, mean, along = self.line, self.template.mean, self._along()
        offset = 0.0 if isinstance(mean, str) else self.spread  # no learned mean takes the level
        slope = Linear(
            self.learn("slope", self.spread / line.span), offset, line.start + line.span / 2, columns=along
        )
        trend = Matern(
            2.5, self.learn("trend size", self.size), self.length("trend length", line.span), columns=along
        )
        wander = self.wander(0.5, None, min(PRIORS["wander length"][0] * line.span, 50 * line.step))
        return ({} if mean == "linear" else {"slope": slope}) | {"trend": trend, "wander": wander}

    def lasting_bend(self) -> Kernel:
        length = self.line.length(BEND_SPANS * self.line.span)
        return Matern(2.5, self.learn("bend size", self.size), length, columns=self._along())

    def wander(self, nu: float, size: float | None, length: float) -> Kernel:
        settings = self.learn("wander size", self.size, size), self.length("wander length", self.line.span, length)
        return Matern(nu, *settings, columns=self._along())

    def fading(self, length: float) -> Kernel:
        """A factor by which a term forgets itself over time."""
        return Matern(0.5, 1.0, self.line.length(length), columns=self._along())

    def ripple(self) -> Kernel:
        settings = self.learn("ripple size", self.size), self.length("ripple length", self.line.step)
        return Matern(1.5, *settings, columns=self._along())

    def curve(self, nu: float, length: float, size: float | None = None) -> Kernel:
        settings = self.learn("curve size", self.spread, size), self.length("curve length", self.line.span, length)
        return (
            RBF(*settings, columns=self._along())
            if math.isinf(nu)
            else Matern(nu, *settings, columns=self._along())
        )

    def season(self, line: Timeline, period: float, harmonics: int, is_known: bool) -> Kernel:
        """Its shape drifts. A period that is not known is learned."""
        along, size = self._along(line), self.learn("season size", self.size, None if is_known else 0.7 * self.size)
        length: Setting = line.length(period)
        if not is_known:
            bounds = line.length(period / 3), line.length(3 * period)
            length = replace(self.length("period", period, line=line), bounds=bounds)
        shape: Kernel = Cosine(size, length, columns=along)
        zone = line.zone if is_known and period <= 7 else None
        if harmonics > 1 or zone:
            decay = self.learn("season decay") if harmonics > 1 else 1.0
            shape = Seasonal(size, decay, length, harmonics=harmonics, zone=zone, columns=along)
        # Rows that are many cycles apart can only show one that keeps its phase between them.
        memory = self.length("season memory", max(period, line.span / line.count), line=line)
        return shape * Matern(0.5, 1.0, memory, columns=along)

    def shaped_like(self, season: Seasonal, size: float | None = None, most: int | None = None) -> Kernel:
        """A change to a season, which learns only its size."""
        sd, harmonics = self.learn("crossed size", self.size, size), min(season.harmonics, most or season.harmonics)
        return Seasonal(
            sd, min(season.decay, 2.0), season.period, harmonics=harmonics, zone=season.zone, columns=self._along()
        )

    def unforeseen(self) -> Kernel:
        """A change of slope after the last row, which a short past has had few chances to show."""
        return self.change_ahead(UNFORESEEN * self.spread * min(FEW_TIMES / self.line.count, 1), self.line.span / 2)

    def change_ahead(self, size: float, length: float) -> Kernel:
        last = self.line.start + self.line.span
        return Ramp(size, knots=[last, last + length], columns=self._along())

    def loose_cycle(self, line: Timeline, period: float) -> Kernel:
        """One that keeps its phase for only a few turns, as a star's spots or a business cycle do.

        An oscillator fits as well, but when it is this damped its period is not the cycle's.
        """
        size, decay, along = (
            self.learn("wander size", self.size),
            self.learn("season decay", start=3.0),
            self._along(line),
        )
        shape = Seasonal(size, decay, self.length("period", period, line=line), harmonics=2, columns=along)
        return shape * Matern(1.5, 1.0, self.length("loose memory", period, line=line), columns=along)

    def jump(self, after: float, before: float, size: float | None = None) -> Kernel:
        """Somewhere between two neighbouring rows."""
        height, width = Constant(size or self.learn("jump size", self.size)), self.line.length(before - after)
        return Changepoint(None, height, (after + before) / 2, width, columns=self._along())

    def afresh(self, terms: Terms) -> Terms:
        """For adding a term: the time's others have bent themselves to do without it, so they start again."""
        if "wander" not in terms:
            return terms
        return {
            name: _at_prior(term) if is_season(term) else term for name, term in terms.items()
        } | self.background()

    def resumed(self, terms: Terms) -> Terms:
        """For a small change. In a long series the terms stay as they are, which saves most of the steps."""
        return terms if "wander" in terms and self.line.count > MOST_DENSE_TIMES else self.afresh(terms)

    def converted(self, terms: Terms, earlier: "Ingredients") -> Terms:
        """Terms that were made in the units of another scale."""
        ratios = {"slope": self.spread / earlier.spread, "curve": self.spread / earlier.spread}
        return {name: resized(term, ratios.get(name, self.size / earlier.size)) for name, term in terms.items()}


def _at_prior(term: Kernel) -> Kernel:
    def setting(one: Parameter) -> Setting:
        prior = one.setting.prior if isinstance(one.setting, Learn) else None
        return one.at(prior.median) if isinstance(prior, LogNormal) and one.name != "period" else one.setting

    return term.with_settings(map(setting, term.parameters()))
