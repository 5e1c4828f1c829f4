"""Covariance functions, their parameters, their algebra and their text form."""

from ogive.kernels import algebra as algebra  # registers numbers as factors of a product
