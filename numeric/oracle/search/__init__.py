"""The search for a counterexample, and the finding that it ends in."""
