"""Integrals, expectations, densities and distributions, by numbers alone."""

from numeric.oracle.measure.claims import distributed_pairs, without_normalisers
from numeric.oracle.measure.rules import RULES, log_density
from numeric.oracle.measure.simulation import monte_carlo

__all__ = ["RULES", "distributed_pairs", "log_density", "monte_carlo", "without_normalisers"]
