"""Means, posteriors and laws under a whole model of draws."""
