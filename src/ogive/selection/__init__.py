"""Choosing and comparing models."""
