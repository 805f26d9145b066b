"""Helpers for other people's test suites. `proofs` loads each when it is first used."""
