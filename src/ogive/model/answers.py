"""A prediction that knows where it was made and what it is of, and so can be drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.gaussian import Gaussian
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.prediction import LabelPrediction, Prediction, as_prediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


@dataclass(frozen=True)
class Subject:
    """A `value` is on the target's scale, a `change` lies around 0 and a `factor` around 1. `rows` are readings."""

    label: str
    kind: Literal["value", "change", "factor", "rows"] = "value"


class Answer(Prediction):
    """`x` holds the encoded inputs of the rows that `distribution` covers, and `data` is the model's."""

    def __init__(
        self,
        distribution: Gaussian | Distribution,
        known: Array | None,
        index: Any,
        data: Data,
        x: Array,
        subject: Subject,
    ) -> None:
        super().__init__(distribution, known, index)
        self._data, self._x, self._subject = data, x, subject

    def figures(self, above: float | None = None, level: float = 0.95) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.plots.answers import describe

        return describe(as_prediction(self._distribution), self._data, self._x, self._subject, above, level)

    def plot(self, ax: "Axes | None" = None, *, above: float | None = None, level: float = 0.95) -> Any:
        """A curve if one input varies, and maps if a place does; with `above`, the chance of exceeding it too.

        Returns the axes, or a list of them if there are several panels. Given `ax`, it draws the first alone.
        """
        from ogive.figures import show

        return show(self.figures(above, level), ax)


class LabelAnswer(Answer, LabelPrediction):
    pass


def as_answer(
    distribution: Gaussian | Distribution, known: Array | None, index: Any, data: Data, x: Array
) -> Answer:
    """A prediction of the target itself."""
    kind = LabelAnswer if isinstance(distribution, Labels) else Answer
    return kind(distribution, known, index, data, x, Subject(data.target))
