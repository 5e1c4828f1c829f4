"""A utility learned from choices between two options."""
