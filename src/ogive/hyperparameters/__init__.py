"""Learning the hyperparameters, and their uncertainty."""
