"""Decides claims numerically."""
