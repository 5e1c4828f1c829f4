"""One palette for every renderer. Its hues are Okabe and Ito's, which colour-blind readers can tell apart."""

from typing import Literal, TypeAlias

from ogive.errors import OgiveError, alternatives

# A whole number is the role of one series among several.
Role: TypeAlias = Literal["data", "mean", "band", "draw", "accent", "muted"] | int
ColorScale: TypeAlias = Literal["sequential", "diverging"]

INK = "#27313a"
FRAME = "#aab2ba"
GRID = "#e9ecef"
ROLES = {
    "data": INK,
    "mean": "#0072b2",
    "band": "#3d97cf",
    "draw": "#b0679b",
    "accent": "#d55e00",
    "muted": "#88929b",
}
# On a dark ground, in place of those that would be lost there.
ON_DARK = {INK: "#e2e7eb", "#0072b2": "#62b8f0", "#d55e00": "#f58a3c", "#b0679b": "#d393c1", "#6b5b95": "#a493d6"}
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b5b95", "#88929b")
# Evenly spaced stops, from the lowest value to the highest.
SCALES = {
    "sequential": ("#f7f9e8", "#c5e5c4", "#76c5c0", "#3597bd", "#23609f", "#1b2a5c"),
    "diverging": ("#124a7d", "#3f8fc4", "#aed0e6", "#f7f7f5", "#f5c69c", "#dc7a33", "#8f3600"),
}
FILL_OPACITY = 0.22


def color(role: Role) -> str:
    if not isinstance(role, str):
        return SERIES[role % len(SERIES)]
    if role not in ROLES:
        raise OgiveError(f"there is no role {role!r}; {alternatives(role, ROLES)}")
    return ROLES[role]
