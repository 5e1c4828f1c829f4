"""Chooses a kernel, a mean and a scale for several input columns, outward from a Matérn-5/2 with a length each."""

import numpy as np

from ogive.data.rows import Data
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.landscape import integrated_evidence
from ogive.inference.mean import Trend
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.durations import Duration
from ogive.kernels.linear import Constant
from ogive.kernels.parameters import Learn
from ogive.kernels.radial import RBF, Matern, Radial
from ogive.selection.columns import choice_cost, try_fewer_columns
from ogive.selection.contest import Contest
from ogive.selection.dated import try_seasons
from ogive.selection.scales import try_other_scales

FEWEST_ROWS = 10
ROWS_FOR_EACH_COLUMN = 4  # with fewer, the rows cannot tell so many lengths apart
FEWEST_ROWS_FOR_TWO_SCALES = 150
MOST_COLUMNS_FOR_TWO_SCALES = 10
# Roughly how a fit's lengths change with the kernel's smoothness, relative to Matérn-5/2.
_STRETCH = {0.5: 4.0, 1.5: 1.5, 2.5: 1.0, np.inf: 0.55}


def choose_table(template: Spec, data: Data, open: set[str], may_add_scale: bool) -> Contest:
    contest = Contest(fit_model(template.replaced(kernel=Matern()), data))
    if len(data) < FEWEST_ROWS or not np.ptp(data.y):
        return contest
    if "transform" in open:
        try_other_scales(contest, template.replaced(kernel=Matern()))
    if try_seasons(contest):
        return contest
    if len(data) < ROWS_FOR_EACH_COLUMN * data.x.shape[1]:
        try_fewer_columns(contest)
    if _is_all_noise(contest):
        return contest
    if "mean" in open:
        _try_plane(contest)
    nu = try_smoothness(contest)
    if is_map(data):
        _try_axes(contest, nu)
    roomy = len(data) >= FEWEST_ROWS_FOR_TWO_SCALES and data.x.shape[1] <= MOST_COLUMNS_FOR_TWO_SCALES
    if nu < 2.5 and roomy and may_add_scale:
        contest.challenge(
            "two scales", contest.best.spec.replaced(kernel=two_scales(contest.best.spec.kernel)), 3.0
        )
    return contest


def is_map(data: Data) -> bool:
    """Two numeric columns of like extent, which may well be in the same units."""
    if [column.kind for column in data.inputs.columns] != ["number", "number"]:
        return False
    narrow, wide = sorted(np.std(data.x, axis=0))
    return bool(wide < 5 * narrow and len(np.unique(data.x[:10_000], axis=0)) > 20)


def restarted(kernel: Kernel, nu: float, size: float = 1.0, stretch: float = 1.0, **options: object) -> Radial:
    """A radial kernel of this smoothness that starts from another's values, times `size` and `stretch`."""
    assert isinstance(kernel, Radial)
    stretch *= _STRETCH[nu] / _STRETCH[kernel.smoothness + 0.5]
    lengths = [
        Learn(Duration(stretch * one.value) if one.in_days else stretch * one.value)
        for one in kernel.parameters()
        if one.name == "length" and one.value
    ]
    settings = {"sd": Learn(size * kernel.sd), "length": lengths, "columns": kernel.columns} | options
    if kernel.rotate:
        settings = {"angle": Learn(kernel.angle)} | settings
    return RBF(**settings) if nu == np.inf else Matern(nu, **settings)  # type: ignore[arg-type]


def two_scales(kernel: Kernel) -> Kernel:
    """A rough kernel often stands in for a broad smooth shape with finer detail on it."""
    return restarted(kernel, 2.5, 0.8, 2.0) + restarted(kernel, 1.5, 0.2, 0.2)


def _is_all_noise(contest: Contest) -> bool:
    """Lengths can always be bent to fit noise a little, so a small gain is judged with them integrated out."""
    best = contest.best
    if best.log_evidence > _evidence_of_noise(best.data) + 10 + 2 * len(best.spec.learned()):
        return False
    rival = contest.fitted(best.spec.replaced(kernel=Constant(sd=0.0)))
    if rival is None:
        return False
    gain = integrated_evidence(rival) - integrated_evidence(best) + choice_cost(best)
    return contest.decide("a constant level with nothing but noise", rival, gain, -1.0)


def _evidence_of_noise(data: Data) -> float:
    return float(-len(data) * (np.log(np.std(data.y) * np.sqrt(2 * np.pi)) + 0.5))


def _try_plane(contest: Contest) -> None:
    """Worth a fit if a plane explains much of the target, or if the evidence likes one even as things stand."""
    best, data = contest.best, contest.best.data
    if len(data) < 4 * (data.x.shape[1] + 1):
        return
    basis, y = Trend.on("linear", data.inputs, data.x).basis(data.x), best.spec.on_its_scale(data).y
    explained = np.sum((basis[:, 1:].T @ (y - y.mean()) / len(y)) ** 2) / np.var(y)
    if explained > 0.3:
        contest.challenge("a linear trend", best.spec.replaced(mean="linear"), 2.0)


def try_smoothness(contest: Contest) -> float:
    def wins(name: str, nu: float, margin: float) -> bool:
        spec = contest.best.spec
        return contest.challenge(name, spec.replaced(kernel=_with_smoothness(spec.kernel, nu)), margin)

    if wins("a rougher kernel, Matérn-3/2", 1.5, 0.5):
        return 0.5 if wins("the roughest kernel, Matérn-1/2", 0.5, 0.5) else 1.5
    return np.inf if wins("the smoothest kernel, RBF", np.inf, 1.0) else 2.5


def _with_smoothness(kernel: Kernel, nu: float) -> Kernel:
    """In the first factor of the first term, which keeps a fixed amplitude."""
    if isinstance(kernel, Sum | Product):
        return type(kernel)([_with_smoothness(kernel.parts[0], nu), *kernel.parts[1:]])
    assert isinstance(kernel, Radial)
    return restarted(kernel, nu) if kernel.is_learned("sd")[0] else restarted(kernel, nu, sd=kernel.sd)


def _try_axes(contest: Contest, nu: float) -> None:
    spec = contest.best.spec
    middle = float(np.sqrt(np.prod(spec.kernel.length)))  # type: ignore[attr-defined]
    # Unequal lengths at a slant, from which the angle can turn either way.
    turned = restarted(spec.kernel, nu, length=[Learn(1.2 * middle), Learn(middle / 1.2)], rotate=True)
    contest.challenge("rotated axes", spec.replaced(kernel=turned), 0.5)
