"""Rewriting that keeps a formula accurate in floating point."""
