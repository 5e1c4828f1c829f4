"""Ways to condition a process on noisy values."""
