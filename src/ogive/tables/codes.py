"""Numbers that stand for "not measured", such as -99.99 or -200."""

import re

import numpy as np

from ogive.arrays import Array
from ogive.tables.cells import CellError

_FILL_VALUES = (-32768, -32767, 32767, 65535)  # the ends of 16-bit integers


def find_codes(values: Array, ask: bool = True) -> list[float]:
    """The codes at either end of the values. A repeated stray value that may be real is asked about."""
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    if not ends[0] < ends[1] or not any(_suspect(values, end, ends[1] - ends[0]) for end in ends):
        return []
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Files often have a few codes side by side, such as -999 and -888.
    below, above = (_leading_codes(levels[::way], counts[::way]) for way in (1, -1))
    for low, high in ((low, high) for low in range(below, -1, -1) for high in range(above, -1, -1)):
        rest = levels[low : len(levels) - high]
        if (
            low + high
            and (not low or (_far(levels[low - 1], rest) or _wrong_sign(levels[low - 1 :], counts[low - 1 :])))
            and (not high or _far(levels[-high], rest[::-1]))
        ):
            codes = [*levels[:low].tolist(), *levels[len(levels) - high :].tolist()]
            # Among a few settings, such as prices or storage temperatures, 9.99 or -80 is likely to be one more.
            for code in codes if len(rest) <= 10 else ():
                if not (code < 0 and _is_nines(code)) and np.abs(rest - code).min() < 10 * np.ptp(rest):
                    if ask:
                        raise _question(values, code, rest)
                    return []
            return codes
    for way in (1, -1) if ask and len(levels) > 10 else ():
        (stray, nearest), farthest = levels[::way][:2], levels[::way][-1]
        if counts[::way][0] >= 3 and abs(nearest - stray) > 10 * abs(farthest - nearest):
            raise _question(values, stray, levels[::way][1:])
    return []


def _question(values: Array, stray: float, rest: Array) -> CellError:
    return CellError(
        values == stray,
        f"is far from the other values ({rest.min():g} to {rest.max():g}); "
        f"pass --missing {stray:.15g} if it stands for a missing value, or --missing none to keep it",
    )


def _suspect(values: Array, end: float, spread: float) -> bool:
    """A quick look that spares most columns the sorting."""
    distance = np.abs(values[:: len(values) // 1000 + 1] - end)
    return _is_nines(end) or _is_round(end) or not ((distance > 0) & (distance < 0.9 * spread)).any()


def _leading_codes(levels: Array, counts: Array) -> int:
    """How many of the first levels are written like codes. One 999 is a typing slip; one -999 is a code."""
    for index, (level, count) in enumerate(zip(levels[:3], counts[:3], strict=False)):
        if not (_is_nines(level) and (count > 1 or level <= -99)) and not (count > 1 and _is_round(level)):
            return index
    return min(3, len(levels))


def _is_nines(value: float) -> bool:
    digits = re.sub(r"^[-0]*|0*$", "", f"{value:.8f}".replace(".", ""))
    return bool(re.fullmatch(r"9{2,}|8{3,}|7{3,}", digits)) or value in (-9, *_FILL_VALUES) or abs(value) >= 1e20


def _is_round(value: float) -> bool:
    return bool(re.fullmatch(r"-[1-9]0*", f"{value:.15g}"))


def _far(code: float, rest: Array) -> bool:
    """Whether a code stands clear of the other levels, which are given nearest first."""
    if len(rest) < 2:
        return False
    gap, spread = abs(rest[0] - code), abs(rest[-1] - rest[0])
    if abs(code) >= 1e20:
        return bool(gap > 1e6 * spread)
    if not _is_nines(code) and (len(rest) < 5 or rest.max() <= 0):
        return False
    return bool(gap > (2 if code > 0 else 1) * spread)


def _wrong_sign(levels: Array, counts: Array) -> bool:
    """Whether the first level is negative among amounts that never are, and out of step with them."""
    if len(levels) <= 10 or not levels[0] < 0 <= levels[1]:
        return False
    steps = np.diff(levels[:11])
    return bool(steps[0] > 3 * np.median(steps[1:]) or counts[0] > 5 * counts[1:11].max())
