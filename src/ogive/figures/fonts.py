"""Installed fonts for the characters that matplotlib's own lacks, such as those of Japanese."""

from functools import lru_cache

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font


def families_for(text: str) -> list[str]:
    """The user's font families, then any others that this text needs. matplotlib tries them in turn."""
    usual = list(rcParams["font.family"])
    lacking = frozenset(one for one in text if one.isprintable() and not one.isascii())
    for family in usual if lacking else ():
        lacking -= _held(font_manager.findfont(FontProperties(family=[family])), lacking)
    return [*usual, *_families_with(lacking)] if lacking else usual


@lru_cache(maxsize=256)
def _families_with(lacking: frozenset[str]) -> tuple[str, ...]:
    """The font that holds the most comes first, so that a word is set in one style."""
    manager = font_manager.fontManager
    listed = {entry.fname for entry in manager.ttflist}
    # matplotlib's list is as old as its cache, so it lacks any font that was installed since.
    paths = sorted(path for path in listed.union(font_manager.findSystemFonts()) if "LastResort" not in path)
    held = {path: own for path in paths if (own := _held(path, lacking))}
    families = []
    while held:
        path = max(held, key=lambda one: (len(held[one]), FT2Font(one).style_name in ("Regular", "Book")))
        if path not in listed:
            manager.addfont(path)
        families.append(FT2Font(path).family_name)
        held = {other: rest for other, own in held.items() if (rest := own - held[path])}
    return tuple(families)


def _held(path: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # removed since, or in a format that matplotlib cannot read
        return frozenset()
    return frozenset(one for one in characters if font.scalable and font.get_char_index(ord(one)))
