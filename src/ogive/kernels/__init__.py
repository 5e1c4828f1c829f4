"""Covariance functions, their parameters, their algebra and their text form."""
