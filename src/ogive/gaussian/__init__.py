"""The Gaussian distribution and its operations."""

from ogive.gaussian.axes import Ellipse, PrincipalAxes, mass_within, radius_holding
from ogive.gaussian.covariance import Covariance, DenseCovariance, DiagonalCovariance, RootCovariance
from ogive.gaussian.distribution import Gaussian

__all__ = [
    "Covariance",
    "DenseCovariance",
    "DiagonalCovariance",
    "Ellipse",
    "Gaussian",
    "PrincipalAxes",
    "RootCovariance",
    "mass_within",
    "radius_holding",
]
