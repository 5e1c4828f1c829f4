"""The tour: twelve views, from one Gaussian to choosing between two options.

It follows Görtler, Kehlbeck and Deussen, "A Visual Exploration of Gaussian Processes" (Distill, 2019),
and chapter 4 of Changkun Ou, "Bayesian Optimization: From First Principles to Human Preferences".
"""

from ogive.explorer.page import View
from ogive.explorer.tour.bells import OneGaussian, SumAndProduct
from ogive.explorer.tour.decisions import Choosing, Optimising
from ogive.explorer.tour.kernels import Kernels, PriorDraws
from ogive.explorer.tour.plane import Conditioning, Sampling, Shape
from ogive.explorer.tour.posteriors import Combining, Observing
from ogive.explorer.tour.vectors import Vector

TOUR: dict[str, type[View]] = {
    "gaussian": OneGaussian,
    "shape": Shape,
    "sampling": Sampling,
    "conditioning": Conditioning,
    "product": SumAndProduct,
    "vector": Vector,
    "kernels": Kernels,
    "prior": PriorDraws,
    "posterior": Observing,
    "combining": Combining,
    "optimising": Optimising,
    "choosing": Choosing,
}
