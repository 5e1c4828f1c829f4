"""Choosing, comparing and cross-validating models."""
