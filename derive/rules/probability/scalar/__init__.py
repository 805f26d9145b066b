"""Integrals and sums over one scalar variable."""
