"""Steps as ordinary cases: a claim and its hypotheses."""
