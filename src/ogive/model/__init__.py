"""Models, learning, posteriors and the model file."""
