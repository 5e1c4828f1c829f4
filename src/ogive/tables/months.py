"""Months as other languages of western Europe write them."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from ogive.arrays import Array
from ogive.tables.cells import matches, rewritten, sample

ENGLISH = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_SPELLINGS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março marco maart mrt marts",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus augusti",
    "september septembre septiembre setiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro desember",
)
LANGUAGES = "English, Danish, Dutch, French, German, Italian, Norwegian, Portuguese, Spanish and Swedish"
_WORD = r"[^\s\d,./:-]{3,}"
_DAY = rf"(?:{_WORD}\S* |\S\S[.,]+ )?(\d\d?)(?:er|\.|º)?[- /]?(?:de )?"  # perhaps after the day of the week
_DATE = rf"(?:{_DAY})?({_WORD})\.?([- /]?)(?:del? )?(\d{{4}}|\d\d)(,? \d\d?[:.].*)?"


@cache
def _months() -> dict[str, int]:
    """Every spelling, and every abbreviation of three letters or more that means one month."""
    found: dict[str, set[int]] = {}
    for month, spellings in enumerate(_SPELLINGS, 1):
        for word in spellings.split():
            for length in range(3, len(word) + 1):
                found.setdefault(word[:length], set()).add(month)
    return {start: min(months) for start, months in found.items() if len(months) == 1}


def month_of(word: str) -> int | None:
    return _months().get(word.lower().rstrip("."))


def month_numbers(cells: pa.Array) -> pa.Array:
    return rewritten(cells, lambda cell: str(month_of(cell) or cell))


def in_english(cells: pa.Array) -> pa.Array:
    """Dates with their months' names in English. Other cells stay as they are."""

    def translated(cell: str) -> str:
        parts = re.fullmatch(_DATE, cell, re.IGNORECASE)
        if not parts or not (month := month_of(parts[2])):
            return cell
        day = f"{parts[1]} " if parts[1] else ""
        return f"{day}{ENGLISH[month - 1]}{' ' if day else parts[3]}{parts[4]}{parts[5] or ''}"

    if not _foreign(sample(cells, 20_000)).any():
        return cells
    foreign = _foreign(cells)
    return pc.replace_with_mask(cells, pa.array(foreign), rewritten(cells.filter(foreign), translated))


def _foreign(cells: pa.Array) -> Array:
    found = matches(cells, _DATE)
    return found & ~matches(cells, rf"(?:\d+\W?)?(?:{'|'.join(ENGLISH)})\W?\d.*") if found.any() else found


def words_for_months(few: pa.Array) -> list[str]:
    """If these cells are written like dates with a word for the month, those words. "Set 10" alone is no date."""
    if not len(few) or matches(few, _DATE).mean() < 0.9:
        return []
    parts = [found for cell in few.to_pylist() if (found := re.fullmatch(_DATE, cell, re.IGNORECASE))]
    words = list(dict.fromkeys(found[2] for found in parts))
    in_full = all(found[1] and len(found[4]) == 4 for found in parts)
    return words if in_full or len(words) >= 3 else []
