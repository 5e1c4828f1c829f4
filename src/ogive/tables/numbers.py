"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 12 kg."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.tables.cells import CellError, mask, matches, sample
from ogive.tables.schema import ColumnSchema

_GROUPS = {".": ", '", ",": ". '"}
CURRENCIES = "$€£¥₹"
_CURRENCY = f"[{CURRENCIES}]"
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
            refuse_ambiguous(pc.if_else(doubtful, pc.utf8_trim_whitespace(cells), None))
    return "."


def refuse_ambiguous(cells: pa.Array) -> None:
    """1,234 and 1.234 are numbers under either mark."""
    either = np.all([matches(cells, f"{_WRITTEN[mark]}{_UNIT}?") for mark in ".,"], axis=0)
    if (doubtful := either & matches(cells, ".*[.,].*")).any():
        raise CellError(
            doubtful, "may hold thousands or decimals; pass --decimal . or --decimal , to name the decimal mark"
        )


def plain(cells: pa.Array, mark: str) -> Array | None:
    """The values, if every cell is a number without ornament."""
    with suppress(pa.ArrowInvalid):
        if cells.type != pa.string():
            return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks], dtype=float)
        if mark == ",":
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".")
        sample(cells).cast(pa.float64())  # a cast that fails is slow, so fail on a few
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    return None


@dataclass(frozen=True)
class Amounts:
    """A column taken apart: each cell's number, and what was written around it.

    Another kind of ornament needs its place in `_signed` or `_UNIT`, a field here, and a line in `parse`.
    """

    values: Array  # NaN where a cell is null or no number
    units: pa.Array | None = None  # null where a cell has none
    currencies: pa.Array | None = None

    def usual(self) -> tuple[str, str]:
        """The unit and the currency that most cells carry."""
        return _commonest(self.units), _commonest(self.currencies)

    def require_scale(self, schema: ColumnSchema, is_text: bool) -> None:
        """Units are dropped, so grams among kilograms, or yen among dollars, would be on the wrong scale."""
        if self.units is None and schema.unit != "%":
            return
        known = ~np.isnan(self.values)
        for written, expected in ((self.units, schema.unit), (self.currencies, schema.currency)):
            if written is None:
                continue
            # Where the fitted unit is unknown, any one will do, except that 15% may be 15 or 0.15.
            expected = _commonest(written).replace("%", "") if expected is None else expected
            if (odd := known & mask(pc.not_equal(written, expected))).any():
                if expected:
                    raise CellError(odd, f"is not in {expected!r} as the column is; convert it")
                raise CellError(odd, "has a unit, but the fitted column had none; write a bare number on its scale")
        if schema.unit == "%":
            bare = known & (self.values != 0) & (True if self.units is None else mask(self.units.is_null()))
            if is_text and schema.range:  # 15 is no share beside percentages up to 40; a workbook may hide a %
                bare &= np.abs(self.values) <= max(1, np.abs(schema.range).max() / 50)
            if bare.any():
                raise CellError(
                    bare, "may be a share or a percentage in this column of percentages; write it as text with %"
                )


def _commonest(words: pa.Array | None) -> str:
    counts = [] if words is None else words.drop_null().value_counts().to_pylist()
    return max(counts, key=lambda count: count["counts"])["values"] if counts else ""


def parse(cells: pa.Array, mark: str) -> Amounts:
    if (values := plain(cells, mark)) is not None:
        return Amounts(values)
    cells = pc.if_else(matches(cells, f"{_WRITTEN[mark]}{_UNIT}?"), cells, None)
    negative = matches(cells, rf"[-−(].*|{_CURRENCY} ?-.*|.*\d[.,]?-\D*")
    cells = pc.replace_substring_regex(cells, "(?i)^[-+]?inf(?:inity)?", "1e999")
    digits = pc.replace_substring_regex(cells, rf"^[^\d{mark}]+|\D+$|[{_GROUPS[mark]}]", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    values[negative] *= -1
    units = pc.replace_substring_regex(cells, rf"^.*\d[-.,)]* ?{_CURRENCY}?", "")
    currencies = pc.extract_regex(cells, f"(?P<sign>{_CURRENCY})").flatten()[0]
    return Amounts(values, pc.if_else(pc.equal(units, ""), None, units), currencies)


def mostly_numbers(cells: pa.Array) -> bool:
    """Whether these cells are numbers, perhaps with stray words, rather than labels."""
    numeric = matches(cells, NUMBER) & ~matches(cells, r"\d+\. [a-z]{3,}")  # "1. Retail" is an item of a list
    numbers, words = (len(cells.filter(part).unique()) for part in (numeric, ~numeric))
    few_levels = numbers <= 10 and (~numeric).sum() >= max(3, len(cells) / 20)  # 2, 3, 4, "5 or more"
    units = pc.extract_regex(cells.filter(numeric), r"(?P<unit>[A-Za-z]*)$").field("unit").unique()
    return numbers >= words and not few_levels and len(units) <= max(2, numbers / 2)
