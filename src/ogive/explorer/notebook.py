"""`og.explore`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ogive.errors import OgiveError
from ogive.explorer.workbench import opening
from ogive.explorer.workbench.layout import Workbench
from ogive.model.posterior import Posterior

if TYPE_CHECKING:
    from ogive.explorer.widget import Explorer


def explore(x: Any = None, y: Any = None, y_sd: Any = None) -> "Explorer":
    """The explorer as a notebook widget: on `x` and `y`, on a posterior, or on an empty plot.

    Its `posterior` is the model as it stands on the workbench.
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
