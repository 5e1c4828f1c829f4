"""Choosing the next experiment."""

from ogive.optimize.acquisition import (
    confidence_bound,
    expected_improvement,
    log_expected_improvement,
    probability_of_improvement,
    thompson_sample,
)
from ogive.optimize.constraints import Constraint, Measured, Mixture
from ogive.optimize.history import Trial
from ogive.optimize.loop import maximize, minimize
from ogive.optimize.optimizer import Optimizer
from ogive.optimize.parameters import Choice, Integer, Real
from ogive.optimize.result import Result, ValueEstimate
from ogive.optimize.search import SpaceExhausted
from ogive.optimize.space import Pool

__all__ = [
    "Choice",
    "Constraint",
    "Integer",
    "Measured",
    "Mixture",
    "Optimizer",
    "Pool",
    "Real",
    "Result",
    "SpaceExhausted",
    "Trial",
    "ValueEstimate",
    "confidence_bound",
    "expected_improvement",
    "log_expected_improvement",
    "maximize",
    "minimize",
    "probability_of_improvement",
    "thompson_sample",
]
