"""Everything that `og.fit` does for one output, around the search itself."""

from ogive.data.closures import closures_in, open_rows
from ogive.data.rows import Data
from ogive.hyperparameters.blanks import search_with_blanks
from ogive.hyperparameters.error_shape import is_of_a_table, with_error_shape
from ogive.hyperparameters.uncertainty import with_uncertain_parameters
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.occasions import Occasions
from ogive.model.posterior import Posterior
from ogive.selection.choice import choose, presented
from ogive.selection.scales import for_target


def fit_rows(template: Spec, data: Data, open: set[str], occasions: Occasions | None = None) -> Posterior:
    """`og.fit`, on rows that have been read. `open` names the parts of the template to choose."""
    spec = for_target(template, data)
    occasions = occasions or Occasions()
    if closed := closures(spec, data, open, occasions):
        spec = template.replaced(closed=closed.bind(data.inputs.columns, data.x), bounds=spec.bounds)
        data = open_rows(spec.closed, data)
        spec = for_target(spec, data)
    return completed(*search_with_blanks(lambda rows: choose(spec, rows, open, (), occasions), spec, data))


def closures(spec: Spec, data: Data, open: set[str], occasions: Occasions) -> Kernel | None:
    """The times at which an amount is always zero, if the model is to be chosen."""
    return closures_in(data, occasions) if "kernel" in open and spec.bounds.low == 0 else None


def completed(post: FittedModel, notes: list[str]) -> Posterior:
    """The chosen model, with the shape of its errors and the doubt about its parameters."""
    if is_of_a_table(post):
        post = with_error_shape(post)
    return presented(with_uncertain_parameters(post), notes)
