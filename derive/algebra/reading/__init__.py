"""From a tree to its normal form: one rule for each node. An operator that is still there is an opaque atom."""
