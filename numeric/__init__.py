"""Numbers: the oracle that evaluates a tree as written, the code generator and the fit loop."""
