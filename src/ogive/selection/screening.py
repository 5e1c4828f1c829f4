"""Cheap diagnostics, which say what is worth the cost of a fit."""

import math

import numpy as np

from ogive.selection.candidates import Candidate
from ogive.selection.ingredients import BACKGROUND, Extras, Ingredients, Jump, LooseCycle, Ripple, Season
from ogive.selection.periods import Periodogram
from ogive.solvers.target import Target

ROWS_FOR_THREE_SCALES = 200
JUMP_PLACES = 12  # that get an exact test
FEWEST_ROWS_BESIDE_A_JUMP = 3  # fewer are as likely to be outliers


def calendar_seasons(make: Ingredients) -> Extras:
    found: Extras = {}
    if calendar := make.line.calendar():
        spectrum = Periodogram(make.line, make.scales.x[:, 0], make.scales.y)
        for name, period in calendar.items():
            harmonics, sign = spectrum.harmonics(period, periods_of(found))
            if sign > 0 or make.line.span < 30 * period:  # few cycles are too few for a periodogram to judge
                found[f"a {name} season"] = Season(period, harmonics, is_known=True)
    return found


def periods_of(extras: Extras) -> list[float]:
    return [extra.period for extra in extras.values() if isinstance(extra, Season)]


def suspected_cycles(best: Candidate, make: Ingredients, extras: Extras) -> Extras:
    """Seasons, cycles, or a further scale that the model lacks."""
    line, known, rest = make.line, periods_of(extras), make.scales.y
    if places := tuple(place for place, name in enumerate(best.names) if name not in (*BACKGROUND, Ripple.name)):
        rest = rest - best.latent.at(best.data.x, Target(places), with_mean=False).mean
    # A flexible model hides slow cycles from its own residuals, and a trend hides weak ones in the raw rows.
    spectra = [Periodogram(line, best.data.x[:, 0], values) for values in (rest, best.pulls)]
    found: Extras = {}
    usual = [
        (*spectrum.harmonics(period, known), period) for period in line.usual_periods(known) for spectrum in spectra
    ]
    # Every harmonic of a season is one of its multiples too, so a longer one must show clearly more.
    harmonics, sign, period = max(usual, key=lambda one: one[1] - math.log(one[2]), default=(0, -math.inf, 0.0))
    if sign > 1.5:
        season = Season(period, harmonics, is_known=True)
        found[season.describe(line)] = season
    peaks: list[float] = []
    for spectrum in spectra:
        peak, sign = spectrum.line_peak(known)
        if sign > 5 and not spectrum.is_harmonic(peaks, np.array([line.span / peak]), 0.5)[0]:
            peaks.append(period := spectrum.fundamental(peak))
            cycle = Season(period, max(spectrum.harmonics(period, known)[0], round(period / peak)))
            found[cycle.describe(line)] = cycle
    period, sign = spectra[0].broad_peak()
    if sign > 1.5:
        found[LooseCycle.name] = LooseCycle(period)
    if line.count >= ROWS_FOR_THREE_SCALES:
        found[Ripple.name] = Ripple()
    return {name: extra for name, extra in found.items() if name not in extras}


def suspected_jump(best: Candidate, extras: Extras, least_gain: float) -> Jump | None:
    """The gap beyond which the rows pull away from the model most, by a score test."""
    latent, times, edge = best.latent, best.data.x[:, 0], FEWEST_ROWS_BESIDE_A_JUMP - 1
    order = np.argsort(times, kind="stable")
    ordered, beyond = times[order], best.pulls.sum() - np.cumsum(best.pulls[order])[:-1]
    allowed = np.diff(ordered) > 0
    earlier = [one.before for one in extras.values() if isinstance(one, Jump)]
    for gap in (-1, *(np.searchsorted(ordered, earlier) - 1), len(allowed)):
        allowed[max(gap - edge, 0) : gap + edge + 1] = False
    places = np.argsort(-np.abs(beyond) * allowed, kind="stable")[: min(JUMP_PLACES, allowed.sum())]
    if not len(places):
        return None
    steps = (times[:, None] > ordered[places]).astype(float)
    solved = latent.factor.solve(steps)
    taken_by_mean = solved.T @ latent.design.columns[:, 1:] @ latent.weights.root
    precisions = np.einsum("ij,ij->j", steps, solved) - np.square(taken_by_mean).sum(axis=1)
    gains = np.divide(beyond[places] ** 2, 2 * precisions, out=np.zeros(len(places)), where=precisions > 0)
    place = places[np.argmax(gains)]
    if gains.max() <= least_gain:
        return None
    errors, variances = latent.left_out()
    beside = order[max(place - edge, 0) : place + edge + 2]
    is_outlier = np.max(errors[beside] ** 2 / variances[beside]) / 2 > gains.max()
    return None if is_outlier else Jump(ordered[place], ordered[place + 1])
