"""The public fronts: `GP`, `Posterior` and their answers, which take the user's columns."""
