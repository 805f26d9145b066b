"""Whole hypotheses and claims."""
