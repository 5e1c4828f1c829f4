"""`fit_preferences`."""

from __future__ import annotations

import warnings

from ogive.arrays import ColumnLike, TableLike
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
    winners: TableLike,
    losers: TableLike,
    *,
    ties: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    wins: ColumnLike | None = None,
    losses: ColumnLike | None = None,
    person: ColumnLike | None = None,
    items: TableLike | None = None,
    names: bool | str | None = None,
    kernel: Kernel | str | None = None,
    assume_alike: bool = False,
) -> Preferences:
    """Learns a utility from choices between two options.

    On named options it is a Thurstone model, the probit counterpart of Bradley–Terry. With features, similar
    options inform each other, and new ones can be judged.

    Parameters
    ----------
    winners, losers : table
        The two sides of each choice: columns of names, or tables of features.
    ties : array_like, optional
        Marks the rows that were ties or, beside `wins`, counts them.
    counts : array_like, optional
        How often each row happened.
    wins, losses : array_like, optional
        For a table with a row for each pair, how often the first side won and lost.
    person : array_like, optional
        Who chose. Everybody gets a utility of their own around a shared one.
    items : table, optional
        The features of named options.
    names : bool or str, optional
        True reads numbers as names, and False as a feature. Text is the column of `items` that has the names.
    kernel : Kernel or str, optional
        On the features. By default Matérn-5/2, plus an individual effect for named items.
    assume_alike : bool, default False
        Named options in groups that never met are refused, unless this takes the groups to be equally good.

    Returns
    -------
    Preferences
        The posterior over the utilities.

    Examples
    --------
    >>> model = og.fit_preferences(["tea", "tea", "coffee"], ["coffee", "cocoa", "cocoa"], counts=[5, 6, 4])
    >>> print(model.prob_prefer("tea", "coffee").round(1))
    0.9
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
