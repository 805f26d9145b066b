"""How each node is evaluated. `table` gathers the rules."""
