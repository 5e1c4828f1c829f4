"""Vecchia's approximation: each row is conditioned on a few neighbours instead of on all earlier rows."""
