"""How the rows of one input column are laid out, and which cycles that suggests."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.data.rows import Data
from ogive.kernels.durations import DAYS_IN, Duration

CALENDAR = {"daily": DAYS_IN["d"], "weekly": DAYS_IN["w"], "yearly": DAYS_IN["y"]}
# Rows in a cycle, where quarters, months, weeks, days, hours or half hours are written as plain numbers.
USUAL_CYCLES = (4, 5, 7, 12, 24, 48, DAYS_IN["y"] / 7, 168, 336, DAYS_IN["y"])
SCHEDULES, SCHEDULES_IN_A_DAY = (14.0, 28.0), (1 / 24,)  # in days, as of pay and of timed jobs
FEWEST_CYCLES = 1.9
FEWEST_YEARS = 1.1  # of days or weeks, for which this time last year is worth a look
MOST_CYCLES_A_ROW = 30
LONG = 200  # times
MOST_DENSE_TIMES = 600  # beyond, a series keeps to terms that the linear-time solver takes quickly


@dataclass(frozen=True)
class Timeline:
    column: int
    field: Field
    start: float
    span: float
    count: int  # of distinct values
    step: float  # the usual gap between them
    finest: float  # a gap that a good share of them do not exceed
    is_even: bool  # whether they keep to a grid, apart from gaps
    resolution: float  # half the shortest period that they can tell from all longer ones

    @classmethod
    def of(cls, data: Data, column: int = 0) -> "Timeline":
        return cls.along(data.inputs.fields[column], data.x[:, column], column)

    @classmethod
    def along(cls, field: Field, values: Array, column: int = 0) -> "Timeline":
        times = np.unique(values)
        gaps = np.diff(times) if len(times) > 1 else np.ones(1)
        span, step = float(gaps.sum()), float(np.quantile(gaps, 0.5, method="lower"))
        steps = np.maximum(np.round(gaps / step), 1)
        is_even = bool(np.mean(np.abs(gaps / step - 1) < 0.11) > 0.7)
        if is_even:
            step = float(gaps[steps == 1].mean())  # months differ in length
            step = span / np.maximum(np.round(gaps / step), 1).sum()
        finest = step if is_even else max(float(np.quantile(gaps, 0.25)), span / len(times) / 8)
        # Uneven rows show cycles far shorter than their gaps, down to any lattice that they lie on.
        multiples = gaps / gaps.min()
        lattice = float(gaps.min()) if np.abs(multiples - multiples.round()).max() < 0.05 else 0.0
        resolution = step if is_even else min(finest, max(lattice, span / len(times) / MOST_CYCLES_A_ROW / 2))
        return cls(column, field, float(times[0]), span, len(times), step, finest, is_even, resolution)

    @property
    def is_series(self) -> bool:
        return self.is_even or self.field.kernel_kind != "number"

    @property
    def is_long(self) -> bool:
        """Whether it holds many days or parts of days, which nearly always vary on several scales."""
        return self.field.kind == "date" and self.is_even and self.step < 8 and self.count >= LONG

    @property
    def is_within_days(self) -> bool:
        return self.field.kind == "date" and self.step < 0.5

    @property
    def zone(self) -> str | None:
        """If its clocks may change."""
        zone = self.field.zone
        return None if zone is None or zone == "UTC" or zone[0] in "+-" else zone

    def length(self, value: float) -> float:
        """As kernels on this column take it."""
        return float(value) if self.field.kernel_kind == "number" else Duration(value)

    def shows(self, period: float) -> bool:
        """Whether a cycle is both sampled often enough and repeated."""
        return 2.5 * self.finest < period < (self.span + self.step) / FEWEST_CYCLES

    def calendar(self) -> dict[str, float]:
        cycles = CALENDAR if self.field.kernel_kind != "number" else {}
        has_a_year = 0.9 < self.step < 8 and self.is_even and self.span > FEWEST_YEARS * CALENDAR["yearly"]
        return {name: one for name, one in cycles.items() if self.shows(one) or (name == "yearly" and has_a_year)}

    def usual_periods(self, known: list[float]) -> list[float]:
        """Those of a calendar that plain numbers may hide. Any known period could be a day, and so have a week."""
        if self.field.kernel_kind != "number":
            schedules = SCHEDULES_IN_A_DAY if self.is_within_days else SCHEDULES
            return [one for one in schedules if self.is_long and self.shows(one) and one not in known]
        counts = [count for count in USUAL_CYCLES if self.is_even and (count <= 12 or 3 * count < self.count)]
        periods = [count * self.step for count in counts] + [7 * one for one in known if 21 * one < self.span]
        return [period for period in periods if self.shows(period) and not np.isclose(known, period, 1e-3, 0).any()]

    def describe(self, period: float, is_known: bool = False) -> str:
        for name, own in self.calendar().items():
            if own == period:
                return f"a {name} season"
        if is_known and self.is_even:
            return f"a season of {period / self.step:.4g} rows"
        return f"a cycle of about {self.length(period):.3g}"

    def place(self, value: float) -> str:
        """A position, in words."""
        if self.field.kernel_kind != "date":
            digits = np.log10(max(abs(value) / self.finest, 1))
            return f"{self.field.name} = {self.length(value):.{int(digits) + 2}g}"
        return self.field.decode(np.array([value]))[0].strftime("%Y-%m-%d" + (" %H:%M" if self.step < 1 else ""))
