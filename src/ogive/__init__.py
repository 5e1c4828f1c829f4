"""Gaussian processes: from a table to a calibrated prediction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names load on first use, so that `import ogive` and `ogive --help` start at once.
_HOMES = {
    "clustering": ["Clusters", "cluster"],
    "errors": ["OgiveError"],
    "explorer.notebook": ["explore"],
    "forecasting.forecast": ["Forecast", "forecast"],
    "gaussian": ["Gaussian"],
    "groups": ["Forecasts", "Groups", "fit_groups", "forecast_groups"],
    "kernels.additive": ["Additive"],
    "kernels.base": ["Kernel"],
    "kernels.categorical": ["Categorical"],
    "kernels.changepoint": ["Changepoint"],
    "kernels.deep": ["Deep"],
    "kernels.dynamic": ["Oscillator", "Wiener"],
    "kernels.elementary": ["Elementary"],
    "kernels.linear": ["Constant", "Linear"],
    "kernels.monotone": ["Ranked", "Unskewed"],
    "kernels.parameters": ["Learn", "LogNormal", "Role"],
    "kernels.periodic": ["Cosine", "Periodic"],
    "kernels.radial": ["Matern", "RBF", "Radial", "RationalQuadratic"],
    "kernels.related": ["Related"],
    "kernels.seasonal": ["Seasonal"],
    "kernels.sphere": ["Sphere"],
    "kernels.text": ["parse_kernel"],
    "kernels.warped": ["Warped"],
    "likelihoods.base": ["NonGaussian"],
    "likelihoods.binomial": ["BetaBinomial", "Binomial"],
    "likelihoods.ordinal": ["Ordinal"],
    "likelihoods.counts": ["NegativeBinomial", "Poisson"],
    "likelihoods.labels": ["Bernoulli", "Multiclass"],
    "likelihoods.noise": ["Noise"],
    "model.explanations": ["Effect", "Importance"],
    "model.variogram": ["Variogram"],
    "model.prediction": ["Prediction"],
    "likelihoods.student": ["StudentT"],
    "likelihoods.varying": ["VaryingNoise"],
    "loading": ["load"],
    "multioutput.outputs": ["Outputs"],
    "model.posterior": ["GP", "Posterior"],
    "preferences.fit": ["fit_preferences"],
    "preferences.model": ["Preferences"],
    "optimize": [
        "Choice",
        "Condition",
        "Constraint",
        "Integer",
        "Measured",
        "Mixture",
        "Nonzero",
        "Optimizer",
        "Pool",
        "Real",
        "SpaceExhausted",
        "Target",
        "design",
        "maximize",
        "minimize",
    ],
    "optimize.pairs": ["PairOptimizer"],
    "reporting.page": ["report"],
    "selection.compare": ["compare"],
    "selection.effects": ["evidence_for"],
    "selection.fit": ["fit"],
    "selection.validation": ["cross_validate"],
    "tables": ["read_table"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:
    from ogive.clustering import Clusters as Clusters
    from ogive.clustering import cluster as cluster
    from ogive.errors import OgiveError as OgiveError
    from ogive.explorer.notebook import explore as explore
    from ogive.forecasting.forecast import Forecast as Forecast
    from ogive.forecasting.forecast import forecast as forecast
    from ogive.gaussian import Gaussian as Gaussian
    from ogive.groups import Forecasts as Forecasts
    from ogive.groups import Groups as Groups
    from ogive.groups import fit_groups as fit_groups
    from ogive.groups import forecast_groups as forecast_groups
    from ogive.kernels.additive import Additive as Additive
    from ogive.kernels.base import Kernel as Kernel
    from ogive.kernels.categorical import Categorical as Categorical
    from ogive.kernels.changepoint import Changepoint as Changepoint
    from ogive.kernels.deep import Deep as Deep
    from ogive.kernels.dynamic import Oscillator as Oscillator
    from ogive.kernels.dynamic import Wiener as Wiener
    from ogive.kernels.elementary import Elementary as Elementary
    from ogive.kernels.linear import Constant as Constant
    from ogive.kernels.linear import Linear as Linear
    from ogive.kernels.monotone import Ranked as Ranked
    from ogive.kernels.monotone import Unskewed as Unskewed
    from ogive.kernels.parameters import Learn as Learn
    from ogive.kernels.parameters import LogNormal as LogNormal
    from ogive.kernels.parameters import Role as Role
    from ogive.kernels.periodic import Cosine as Cosine
    from ogive.kernels.periodic import Periodic as Periodic
    from ogive.kernels.radial import RBF as RBF
    from ogive.kernels.radial import Matern as Matern
    from ogive.kernels.radial import Radial as Radial
    from ogive.kernels.radial import RationalQuadratic as RationalQuadratic
    from ogive.kernels.related import Related as Related
    from ogive.kernels.seasonal import Seasonal as Seasonal
    from ogive.kernels.sphere import Sphere as Sphere
    from ogive.kernels.text import parse_kernel as parse_kernel
    from ogive.kernels.warped import Warped as Warped
    from ogive.likelihoods.base import NonGaussian as NonGaussian
    from ogive.likelihoods.binomial import BetaBinomial as BetaBinomial
    from ogive.likelihoods.binomial import Binomial as Binomial
    from ogive.likelihoods.counts import NegativeBinomial as NegativeBinomial
    from ogive.likelihoods.counts import Poisson as Poisson
    from ogive.likelihoods.labels import Bernoulli as Bernoulli
    from ogive.likelihoods.labels import Multiclass as Multiclass
    from ogive.likelihoods.noise import Noise as Noise
    from ogive.likelihoods.ordinal import Ordinal as Ordinal
    from ogive.likelihoods.student import StudentT as StudentT
    from ogive.likelihoods.varying import VaryingNoise as VaryingNoise
    from ogive.loading import load as load
    from ogive.model.explanations import Effect as Effect
    from ogive.model.explanations import Importance as Importance
    from ogive.model.posterior import GP as GP
    from ogive.model.posterior import Posterior as Posterior
    from ogive.model.prediction import Prediction as Prediction
    from ogive.model.variogram import Variogram as Variogram
    from ogive.multioutput.outputs import Outputs as Outputs
    from ogive.optimize import Choice as Choice
    from ogive.optimize import Condition as Condition
    from ogive.optimize import Constraint as Constraint
    from ogive.optimize import Integer as Integer
    from ogive.optimize import Measured as Measured
    from ogive.optimize import Mixture as Mixture
    from ogive.optimize import Nonzero as Nonzero
    from ogive.optimize import Optimizer as Optimizer
    from ogive.optimize import Pool as Pool
    from ogive.optimize import Real as Real
    from ogive.optimize import SpaceExhausted as SpaceExhausted
    from ogive.optimize import Target as Target
    from ogive.optimize import design as design
    from ogive.optimize import maximize as maximize
    from ogive.optimize import minimize as minimize
    from ogive.optimize.pairs import PairOptimizer as PairOptimizer
    from ogive.preferences.fit import fit_preferences as fit_preferences
    from ogive.preferences.model import Preferences as Preferences
    from ogive.reporting.page import report as report
    from ogive.selection.compare import compare as compare
    from ogive.selection.effects import evidence_for as evidence_for
    from ogive.selection.fit import fit as fit
    from ogive.selection.validation import cross_validate as cross_validate
    from ogive.tables import read_table as read_table
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'ogive' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"ogive.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
