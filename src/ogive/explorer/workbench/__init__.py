"""The half of the explorer that works on the user's own data."""
