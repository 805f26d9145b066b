"""From trees to terms: one rule for each node, which gives its entry at a row and a column."""
