"""The kernels that the text form knows by name."""

from typing import Any

from ogive.kernels.additive import Additive
from ogive.kernels.calendar import Days, Week
from ogive.kernels.categorical import Categorical
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.deep import Deep
from ogive.kernels.dynamic import Oscillator, Wiener
from ogive.kernels.finite import Indicators, Ramp, Spline
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.monotone import Ranked, Unskewed
from ogive.kernels.periodic import Cosine, Periodic
from ogive.kernels.radial import RBF, Matern, RationalQuadratic
from ogive.kernels.related import Related
from ogive.kernels.seasonal import Seasonal
from ogive.kernels.sphere import Sphere
from ogive.kernels.warped import Warped

KERNELS: dict[str, Any] = {
    "rbf": RBF,
    "matern": Matern,
    "rational_quadratic": RationalQuadratic,
    "periodic": Periodic,
    "seasonal": Seasonal,
    "cosine": Cosine,
    "oscillator": Oscillator,
    "wiener": Wiener,
    "linear": Linear,
    "constant": Constant,
    "categorical": Categorical,
    "additive": Additive,
    "related": Related,
    "changepoint": Changepoint,
    "warped": Warped,
    "ranked": Ranked,
    "unskewed": Unskewed,
    "sphere": Sphere,
    "deep": Deep,
    "spline": Spline,
    "ramp": Ramp,
    "indicators": Indicators,
    "days": Days,
    "week": Week,
}
