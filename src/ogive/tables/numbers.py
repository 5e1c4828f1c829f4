"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 12 kg."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.tables.cells import CellError, mask, matches, sample

_GROUPS = {".": ", '", ",": ". '"}
_CURRENCY = "[$€£¥₹]"
_UNIT = rf"(?: ?(?:%|°[CF]?|{_CURRENCY}|[kmcnµμ]?g|[kmcnµμ]m|m?s|min|m[lL])| [a-zµμΩ°][a-zµμΩ/²³]*)"


def _digits(mark: str) -> str:
    group = f"[{_GROUPS[mark]}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:,\d\d)+,\d{{3}})|\d+)"
    return rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"


def _signed(digits: str) -> str:
    amount = f"(?:{_CURRENCY} ?)?{digits}"
    return rf"(?:[-+−]?{amount}|{_CURRENCY} ?-{digits}|\({amount}\)|{amount}-|[-+]?inf(?:inity)?)"


_WRITTEN = {mark: _signed(_digits(mark)) for mark in ".,"}
BARE_NUMBER = f"{_WRITTEN['.']}|{_WRITTEN[',']}"
NUMBER = f"(?:{BARE_NUMBER}){_UNIT}?"


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most of these cells need, or None when they read as well with either."""
    cells = cells.filter(pc.match_substring_regex(cells, "[.,]"))
    if not len(cells):
        return None
    point, comma = (matches(cells, f"{_WRITTEN[mark]}{_UNIT}?") for mark in ".,")
    votes = int(point.sum()) - int(comma.sum())
    return None if not (point ^ comma).any() else "." if votes >= 0 else ","


def customary_mark(cells: pa.Array, delimiter: str | None) -> str:
    """The mark for cells that cannot tell, where the kind of file leaves no real doubt."""
    if delimiter != ",":
        doubtful = mask(pc.match_substring(cells, ","))
        if delimiter == ";" or (delimiter == "\t" and matches(sample(cells), r"\d{3}").any()):
            doubtful = doubtful | mask(pc.match_substring(cells, "."))
        if doubtful.any():
            if mark := decimal_mark(cells.filter(doubtful)):
                return mark
            if (doubtful := doubtful & matches(cells, NUMBER)).any():
                raise CellError(
                    doubtful,
                    "may hold thousands or decimals; pass --decimal . or --decimal , to name the decimal mark",
                )
    return "."


def plain(cells: pa.Array, mark: str) -> Array | None:
    """The values, if every cell is a number without ornament."""
    with suppress(pa.ArrowInvalid):
        if cells.type == pa.float64():
            return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks])
        if mark == ",":
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".")
        sample(cells).cast(pa.float64())  # a cast that fails is slow, so fail on a few
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    return None


def parse(cells: pa.Array, mark: str) -> tuple[Array, str]:
    """The values, NaN where a cell is null, no number or in another unit, and the unit that most cells carry."""
    if (values := plain(cells, mark)) is not None:
        return values, ""
    unit = pc.extract_regex(sample(cells.drop_null()), rf"(?i)^.*[\d)](?P<unit>{_UNIT}?)$").field("unit")
    counts = pc.utf8_trim_whitespace(unit).value_counts().to_pylist()
    usual = max(counts, key=lambda count: count["counts"])["values"] if counts else ""
    # 0.05 among percentages, or euros among dollars, would be read on the wrong scale.
    odd = matches(cells, r"[-+]?[\d.,]*[1-9][\d.,]*") & (usual == "%")
    signs = pc.extract_regex(cells, f"(?P<sign>{_CURRENCY})").flatten()[0]
    if len(currencies := signs.drop_null().unique()) > 1:
        odd |= mask(pc.not_equal(signs, currencies[0]))
    cells = pc.if_else(odd, None, cells)
    if usual:
        cells = pc.replace_substring_regex(cells, rf" ?\Q{usual}\E$", "")
    cells = pc.if_else(matches(cells, _WRITTEN[mark]), cells, None)
    negative = matches(cells, rf"[-−(].*|{_CURRENCY} ?-.*|.*-")
    digits = pc.replace_substring_regex(cells, rf"^[^\d{mark}iI]+|[-)]$|[{_GROUPS[mark]}]", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    values = values.to_numpy(zero_copy_only=False, writable=True)
    values[negative] *= -1
    return values, usual


def mostly_numbers(cells: pa.Array) -> bool:
    """Whether these cells are numbers, perhaps with stray words, rather than labels."""
    numeric = matches(cells, NUMBER)
    numbers, words = (len(cells.filter(part).unique()) for part in (numeric, ~numeric))
    few_levels = numbers <= 10 and (~numeric).sum() >= max(3, len(cells) / 20)  # 2, 3, 4, "5 or more"
    units = pc.extract_regex(cells.filter(numeric), r"(?P<unit>[A-Za-z]*)$").field("unit").unique()
    return numbers >= words and not few_levels and len(units) <= max(2, numbers / 2)
