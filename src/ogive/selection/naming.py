"""The component to which each of the search's terms belongs, by which users ask for it."""

from ogive.data.rows import Data
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.queries.terms import LEVEL, SEASON, columns_of, period_of
from ogive.selection.candidates import Terms
from ogive.selection.terms import (
    DETAIL,
    EFFECTS,
    FIELD,
    FINE_EFFECTS,
    MOVING,
    PART,
    RIPPLE,
    SITE_SWINGS,
    SITES,
    STEPS,
)

_COMPONENTS = {
    "unforeseen": "trend",
    "unsettled": "change",
    "slope": "trend",
    "curve": "trend",
    "wander": "swings",
    RIPPLE: "short_term",
    DETAIL: "short_term",
}
_OF_THE_CALENDAR = ("holidays", "events", "days_off", "yearly_peaks", "days_of_month")
MOST_NAMED_COLUMNS = 3


def component_names(terms: Terms, data: Data) -> list[str]:
    names = data.inputs.names

    def component(name: str, term: Kernel) -> str:
        own = [names[j] for j in columns_of(term) if j < len(names)]
        if name in _COMPONENTS or name in ("trend", LEVEL, MOVING, SITES, SITE_SWINGS):
            return _COMPONENTS.get(name, name)
        if period_of(term):
            return SEASON
        if name.partition(PART)[0] in _OF_THE_CALENDAR:
            return name.partition(PART)[0]
        if name.startswith("known "):
            own = [data.inputs.columns[int(name.split()[1])].label]
        if term.within(Changepoint):
            return "change"
        if name in (EFFECTS, FIELD) and not {"slope", "curve", EFFECTS, FIELD, MOVING} & (terms.keys() - {name}):
            return "trend"
        if name == FIELD or len(own) > MOST_NAMED_COLUMNS:
            return name
        label = ":".join(own)
        return f"{label}_effect" if label in (LEVEL, SEASON, "trend", "swings", "change", FIELD) else label

    named = {name: component(name, term) for name, term in terms.items() if name not in (STEPS, FINE_EFFECTS)}
    return [named.get(name) or named.get(EFFECTS) or component(EFFECTS, term) for name, term in terms.items()]
