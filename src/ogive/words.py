"""Counts, lists and small tables in messages."""

import math
from collections.abc import Sequence

_BREAKS = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})  # which would tear a table


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, digits: int = 3) -> str:
    """With thousands separated, and no exponent at everyday sizes."""
    return (f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value:.{digits}g}").replace("-", "−")


def rounded(value: float, doubt: float) -> str:
    """To the place of the second digit of `doubt`, such as an sd: 558,734 ± 25,000 is written 559,000."""
    if not (math.isfinite(value) and 0 < doubt < math.inf):
        return number(value, 6)
    place = math.floor(math.log10(max(doubt, 1e-12 * abs(value)))) - 1
    value = round(value, -place)
    if -9 < place < 12:
        return f"{value:z,.{max(-place, 0)}f}".replace("-", "−")
    return f"{value:z.{max(math.floor(math.log10(abs(value) or doubt)) - place, 0)}e}".replace("-", "−")


def and_more(count: int) -> str:
    """What follows a list that leaves out so many."""
    return f" and {count:,} more" if count > 0 else ""


def listed(names: Sequence[str], most: int = 15) -> str:
    return ", ".join(names[:most]) + and_more(len(names) - most)


def in_prose(names: Sequence[str], most: int = 4) -> str:
    """As "a, b and c", or "a, b, c, d and 3 more". A single name is never left out."""
    shown = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row, with every column but the last padded to one width."""
    rows = [[*(cell.translate(_BREAKS) for cell in row[:-1]), row[-1]] for row in rows]
    widths = [max(len(row[j]) for row in rows) for j in range(len(rows[0]) - 1)] + [0]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
