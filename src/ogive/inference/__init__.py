"""Conditioning at given hyperparameters: the posterior of the latent process, and the evidence."""
