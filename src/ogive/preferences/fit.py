"""`fit_preferences`."""

import warnings
from typing import Any

from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.text import as_kernel
from ogive.preferences.duels import Duels
from ogive.preferences.evidence import default_parts, may_be_names
from ogive.preferences.learning import learned
from ogive.preferences.model import Preferences
from ogive.preferences.reading import read_duels
from ogive.threads import entry_point
from ogive.words import listed

MOST_POINTS = 4000


@entry_point
def fit_preferences(
    winners: Any,
    losers: Any,
    *,
    ties: Any = None,
    counts: Any = None,
    wins: Any = None,
    losses: Any = None,
    person: Any = None,
    items: Any = None,
    names: bool | str | None = None,
    kernel: Kernel | str | None = None,
    assume_alike: bool = False,
) -> Preferences:
    """Learns a utility from choices between two options. Each side is a table of features, or a column of names.

    `ties` marks the rows that were ties, and `counts` says how often each row happened. For a table with a row
    for each pair, give how often the first side had `wins`, `ties` and `losses`. With `person`, everybody gets a
    utility of their own around a shared one. `items` holds the features of named options. `names=True` reads
    numbers as names, and `names="column"` says where the items have theirs. Named options that fall into groups
    which never met are refused, unless you `assume_alike` that the groups are as good as each other on average.
    """
    tallies = {"wins": wins, "ties": ties, "losses": losses, "counts": counts}
    duels = read_duels(winners, losers, tallies, person, items, names)
    points = len(duels.graph[0])
    if points > MOST_POINTS:
        what = "options, counted once for each person who saw them" if duels.people else "different options"
        remedy = (
            "leave out the rarest, or do without a taste per person" if duels.people else "leave out the rarest"
        )
        raise OgiveError(f"there are {points:,} {what}, and the limit is {MOST_POINTS:,}; {remedy}")
    if not assume_alike:
        _check_pieces(duels, numbers_are_features=names is False)
    parts = default_parts(duels, None if kernel is None else as_kernel(kernel))
    return Preferences(learned(duels, parts, is_own_kernel=kernel is not None))


def _check_pieces(duels: Duels, numbers_are_features: bool) -> None:
    """Features link options that never met. Names cannot."""
    is_doubtful = may_be_names(duels) and not numbers_are_features
    if duels.options.features and not is_doubtful:
        return
    pieces = duels.pieces()
    if len(pieces) == 1:
        return
    named = [listed([repr(duels.options.label(one)) for one in piece], 3) for piece in pieces[:4]]
    shown = "; ".join(named) + ("; …" if len(pieces) > 4 else "")
    fact = f"the comparison graph is in {len(pieces)} pieces that never meet ({shown})"
    if not is_doubtful:
        raise OgiveError(
            f"{fact}, so nothing ranks one against another; add comparisons between them, give the options' "
            "features, rank each piece apart, or assume that they are alike on average with assume_alike=True "
            "(--assume-alike)"
        )
    warnings.warn(
        f"{fact}, and only reading those numbers as a feature links them; settle that with names=True or False",
        stacklevel=4,
    )
