"""`og.explore`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ogive.arrays import ColumnLike, TableLike
from ogive.errors import OgiveError
from ogive.explorer.workbench import opening
from ogive.explorer.workbench.layout import Workbench
from ogive.model.posterior import Posterior

if TYPE_CHECKING:
    from ogive.explorer.widget import Explorer


def explore(
    x: TableLike | Posterior | None = None, y: ColumnLike | None = None, y_sd: ColumnLike | None = None
) -> Explorer:
    """The explorer as a notebook widget. It needs the `notebook` extra.

    Parameters
    ----------
    x : table or Posterior, optional
        The inputs, or a fit. With nothing, it opens on an empty plot.
    y, y_sd : array_like, optional
        The target and its error bars, beside inputs.

    Returns
    -------
    Explorer
        The widget. Its `posterior` is the model as it stands on the workbench.

    Examples
    --------
    >>> widget = og.explore(og.GP().fit([0, 1, 2, 3, 4], [0.1, 0.9, 1.1, 0.2, -0.7]))
    """
    if not find_spec("anywidget"):
        raise OgiveError("og.explore needs anywidget; run `pip install anywidget`, or use `ogive explore`")
    from ogive.explorer.widget import Explorer

    if y is None and y_sd is None and (x is None or isinstance(x, Posterior)):
        return Explorer(Workbench.starting(opening.blank() if x is None else opening.on_posterior(x)))
    if x is None or y is None or isinstance(x, Posterior):
        raise OgiveError(
            "og.explore takes both x and y, or nothing, or one posterior such as groups[label] or outputs.joint"
        )
    return Explorer(Workbench.starting(opening.on_arrays(x, y, y_sd)))
