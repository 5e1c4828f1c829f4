"""Related outputs (coregionalisation): a table with a column for each, and one of them alone."""
