"""Cheap diagnostics, which say what is worth the cost of a fit."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.queries.terms import period_of
from ogive.selection.candidates import Candidate, Terms
from ogive.selection.periods import MOST_HARMONICS_OF_MANY_ROWS, Periodogram
from ogive.selection.timeline import Timeline
from ogive.solvers.tiles import kernel_product

JUMP_PLACES = 12  # that get an exact test
FEWEST_ROWS_BESIDE_A_JUMP = 3  # fewer are as likely to be outliers
STANDS_OUT = 2.0  # a jump, against the largest fiftieth of the other steps
PRECEDENT = 0.6  # as a share of its size
LOOSE = "a loose cycle"
SIZES = np.geomspace(0.01, 10, 13)  # that a new term may have, as shares of the target's
MOST_NEW_FEATURES = 48
PROMISING = 8  # columns, by each sign of an effect


@dataclass(frozen=True)
class Cycle:
    name: str
    period: float
    harmonics: int
    is_known: bool = False  # whether the period is fixed


@dataclass(frozen=True)
class Gap:
    after: float
    before: float
    stands_out: bool  # from the other steps; where large ones come often, they are the way that the series moves


def periods_of(terms: Terms) -> list[float]:
    """Of the seasons and cycles that keep their phase."""
    found = (period_of(term) for name, term in terms.items() if name != LOOSE)
    return [float(period.value or 0.0) for period in found if period is not None]


def calendar_seasons(line: Timeline, times: Array, values: Array) -> list[Cycle]:
    found: list[Cycle] = []
    if calendar := line.calendar():
        spectrum = Periodogram(line, times, values)
        for name, period in calendar.items():
            harmonics, sign = spectrum.harmonics(period, [one.period for one in found])
            harmonics = harmonics if line.shows(period) else MOST_HARMONICS_OF_MANY_ROWS
            is_possible = sign > 0 or line.span < 30 * period  # few cycles are too few for a periodogram to judge
            if is_possible and not (sign > 0 and spectrum.is_beside_a_peak(period)):
                found.append(Cycle(f"a {name} season", period, harmonics, is_known=True))
    return found


def suspected_cycles(line: Timeline, times: Array, rest: Array, pulls: Array, known: list[float]) -> list[Cycle]:
    """`rest` is the target less all but its slow terms along this column.

    A flexible model hides slow cycles from its own residuals, and a trend hides weak ones in the raw rows.
    """
    spectra, found = [Periodogram(line, times, values) for values in (rest, pulls)], []
    periods = line.usual_periods(known) + [one for one in line.calendar().values() if one not in known]
    usual = [(*spectrum.harmonics(period, known), period) for period in periods for spectrum in spectra]
    # Every harmonic of a season is one of its multiples too, so a longer one must show clearly more.
    harmonics, sign, period = max(usual, key=lambda one: one[1] - math.log(one[2]), default=(0, -math.inf, 0.0))
    if sign > 1.5:
        found.append(Cycle(line.describe(period, is_known=True), period, harmonics, is_known=True))
    peaks: list[float] = []
    for spectrum in spectra:
        peak, sign = spectrum.line_peak(known)
        if sign > 5 and not spectrum.is_harmonic(peaks, np.array([line.span / peak]), 0.5)[0]:
            period = spectrum.fundamental(peak)
            harmonics = max(spectrum.harmonics(period, known)[0], round(period / peak))
            peaks.append(period)
            found.append(Cycle(line.describe(period), period, harmonics))
    period, sign = spectra[0].broad_peak()
    return [*found, Cycle(LOOSE, period, 2)] if sign > 1.5 else found


def suspected_jump(best: Candidate, column: int, least_gain: float, latest: float = math.inf) -> Gap | None:
    """The gap beyond which the rows pull away from the model most, by a score test."""
    latent, times, edge = best.latent, best.rows.x[:, column], FEWEST_ROWS_BESIDE_A_JUMP - 1
    order = np.argsort(times, kind="stable")
    ordered, beyond = times[order], best.pulls.sum() - np.cumsum(best.pulls[order])[:-1]
    allowed = (np.diff(ordered) > 0) & (ordered[:-1] <= latest)
    earlier = [one.at for one in best.spec.kernel.within(Changepoint)]
    for gap in (-1, *(np.searchsorted(ordered, earlier) - 1), len(allowed)):
        allowed[max(gap - edge, 0) : gap + edge + 1] = False
    places = np.argsort(-np.abs(beyond) * allowed, kind="stable")[: min(JUMP_PLACES, allowed.sum())]
    if not len(places):
        return None
    precisions = latent.precisions((times[:, None] > ordered[places]).astype(float))
    gains = np.divide(beyond[places] ** 2, 2 * precisions, out=np.zeros(len(places)), where=precisions > 0)
    place = places[np.argmax(gains)]
    if gains.max() <= least_gain:
        return None
    errors, variances = latent.left_out()
    beside = order[max(place - edge, 0) : place + edge + 2]
    if np.max(errors[beside] ** 2 / variances[beside]) / 2 > gains.max():  # an outlier
        return None
    elsewhere = np.abs(beyond[np.abs(np.arange(len(beyond)) - place) > len(beyond) / 30])
    return Gap(ordered[place], ordered[place + 1], abs(beyond[place]) > STANDS_OUT * np.quantile(elsewhere, 0.98))


def has_precedent(times: Array, values: Array, at: float, length: int) -> bool:
    """Whether, at another time, so many rows lay nearly as far to the same side of those before them."""
    order = np.argsort(times, kind="stable")
    sums, place = np.append(0, np.cumsum(values[order] - values.mean())), int(np.searchsorted(times[order], at))
    length = min(length, len(times) - place)
    reach, starts = max(3 * length, 20), np.arange(1, len(times) - length + 1)
    firsts = np.maximum(starts - reach, 0)
    shifts = (sums[starts + length] - sums[starts]) / length - (sums[starts] - sums[firsts]) / (starts - firsts)
    own, is_apart = shifts[place - 1], (starts + length <= place) | (firsts >= place)
    return bool(np.any(shifts[is_apart] * np.sign(own) > PRECEDENT * abs(own)))


def promising_columns(model: Candidate, offered: list[int], taken: list[int], term: Kernel | None) -> list[int]:
    """Those along which the model's errors change most: in mean, in size, or within the reach of its `term`.

    Each sign is a score statistic, summed over a line in the column and three polynomials in its ranks.
    """
    from scipy.stats import rankdata

    x, pulls = model.rows.x, model.pulls
    known = np.linalg.qr(np.column_stack([np.ones(len(x)), x[:, taken]]))[0]
    ranks = 2 * rankdata(x[:, offered], axis=0) / (len(x) + 1) - 1
    signs = np.zeros((2 if term is None else 3, len(offered)))
    for shape in (x[:, offered], ranks, ranks**2, ranks * (5 * ranks**2 - 3)):
        new = shape - known @ (known.T @ shape)
        sizes = np.linalg.norm(new, axis=0)
        new /= np.where(sizes > 1e-12 * np.linalg.norm(shape, axis=0), sizes, np.inf)
        signs[:2] += np.square(np.array([pulls, pulls**2]) @ new)
        if term is not None:
            new *= pulls[:, None]
            from_others = kernel_product(term.values, x, x, new) - term.diagonal(x)[:, None] * new
            signs[2] += np.einsum("ij,ij->j", new, from_others)
    return [offered[place] for place in np.unique(np.argsort(-signs, axis=1, kind="stable")[:, :PROMISING])]


def chosen_features(best: Candidate, offered: list[Array], costs: list[float], size: float) -> dict[int, float]:
    """Which of these sets of features to add, one after another, and the sd of their weights.

    With the other parameters held, each gain in log evidence follows from one Gram matrix (Tipping and Faul 2003).
    """
    latent, edges = best.latent, np.cumsum([0, *(one.shape[1] for one in offered)])
    gram = latent.gram(np.hstack([latent.design.columns[:, :1], *offered]))
    spans, chosen, misfit = [slice(1 + a, 1 + b) for a, b in pairwise(edges)], dict[int, float](), gram[0, 0]

    def gain(place: int) -> tuple[float, float, int]:
        sizes, axes = np.linalg.eigh(gram[spans[place], spans[place]])
        variances, pulls = (size * SIZES[:, None]) ** 2, gram[0, spans[place]] @ axes
        ratios = 1 + variances * sizes.clip(0)
        # What is already explained will shrink the noise.
        gains = np.sum(pulls**2 * variances / ratios / max(gram[0, 0] / misfit, 0.2) - np.log(ratios), axis=1) / 2
        return gains.max() - costs[place], size * SIZES[np.argmax(gains)], place

    while left := set(range(len(offered))) - set(chosen):
        worth, sd, place = max(map(gain, left))
        if not worth > 0 or sum(offered[one].shape[1] for one in chosen) >= MOST_NEW_FEATURES:
            break
        chosen[place], span = float(sd), spans[place]
        precision = gram[span, span] + np.eye(span.stop - span.start) / sd**2
        gram = gram - gram[:, span] @ np.linalg.solve(precision, gram[span])
    return chosen
