"""Runs a derived algorithm: starts, iterations, checks and diagnosis. Nothing here knows any one model."""
