"""Exact rules for integrals, expectations, densities, entropies and laws."""
