"""Numbers that stand for "not measured", such as -99.99 or -200."""

import re

import numpy as np

from ogive.arrays import Array
from ogive.tables.cells import CellError

_FILL_VALUES = (-32768, -32767, 32767, 65535)  # the ends of 16-bit integers


def find_codes(values: Array, ends: tuple[float, float]) -> list[float]:
    """The codes at either end of the values. What may as well be a real value is asked about."""
    if not ends[0] < ends[1] or not any(_suspect(values, end, ends[1] - ends[0]) for end in ends):
        return []
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Files often have a few codes side by side, such as -999 and -888.
    below, above = (_leading_codes(levels[::way], counts[::way]) for way in (1, -1))
    for low, high in ((low, high) for low in range(below, -1, -1) for high in range(above, -1, -1)):
        rest = levels[low : len(levels) - high]
        if not low + high or (high and not _far(levels[-high], rest[::-1])):
            continue
        if low and not _is_code(values, levels[low - 1], counts[low - 1 :], rest):
            continue
        codes = [*levels[:low].tolist(), *levels[len(levels) - high :].tolist()]
        # Among a few settings, such as prices or storage temperatures, 9.99 or -80 is likely to be one more.
        if len(rest) <= 10:
            for code in codes:
                if not (code < 0 and _is_nines(code)) and np.abs(rest - code).min() < 10 * np.ptp(rest):
                    raise _question(values, code, rest)
        return codes
    if len(levels) > 10:
        for way in (1, -1):
            (stray, nearest), farthest = levels[::way][:2], levels[::way][-1]
            if counts[::way][0] >= 3 and abs(nearest - stray) > 10 * abs(farthest - nearest):
                raise _question(values, stray, levels[::way][1:])
    return []


def codes_beyond(values: Array, fitted: tuple[float, float] | None) -> list[float]:
    """In new rows: -999 and its like, far from the fitted range. Each value is judged by itself."""
    if fitted is None:
        return []
    beyond = np.unique(values[(values < min(-99, 2 * fitted[0] - fitted[1])) | (values >= 1e20)])
    return [
        code
        for code in beyond.tolist()
        if _is_nines(code) and _far(code, np.array(fitted)[:: 1 if code < 0 else -1])
    ]


def _is_code(values: Array, code: float, counts: Array, rest: Array) -> bool:
    """Whether a low value is a code. `counts` holds how often it occurs, and then each of the rest."""
    only_negative = len(rest) >= 10 and code < 0 <= rest[0]
    heaped = only_negative and counts[0] > 5 * counts[1:11].max()
    out_of_step = only_negative and rest[0] - code > 3 * np.median(np.diff(rest[:10]))
    stands_out = bool(_far(code, rest) or heaped)
    if _is_nines(code) and code != -9:
        return stands_out or bool(out_of_step)
    customary = code in (-1, -9) or code <= -100  # -10 is more often a temperature
    if (customary and out_of_step and not stands_out) or (stands_out and not customary):
        raise _question(values, code, rest)
    return stands_out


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
