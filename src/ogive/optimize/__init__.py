"""Choosing the next experiment."""

from ogive.optimize.acquisition import (
    confidence_bound,
    expected_improvement,
    log_expected_improvement,
    probability_of_improvement,
    thompson_sample,
)
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Constraint, Measured, Mixture, Nonzero
from ogive.optimize.designs import design
from ogive.optimize.estimates import ValueEstimate
from ogive.optimize.history import Trial
from ogive.optimize.loop import maximize, minimize
from ogive.optimize.objectives import Target
from ogive.optimize.optimizer import Optimizer
from ogive.optimize.parameters import Choice, Integer, Real
from ogive.optimize.pool import Pool
from ogive.optimize.result import Result
from ogive.optimize.search import SpaceExhausted

__all__ = [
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
    "Result",
    "SpaceExhausted",
    "Target",
    "Trial",
    "ValueEstimate",
    "confidence_bound",
    "design",
    "expected_improvement",
    "log_expected_improvement",
    "maximize",
    "minimize",
    "probability_of_improvement",
    "thompson_sample",
]
