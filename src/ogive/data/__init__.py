"""The schema of a user's columns, their roles, and the rows as arrays."""
