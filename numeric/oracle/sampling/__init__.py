"""Points that satisfy hypotheses."""
