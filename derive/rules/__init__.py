"""The rules that remove operators and prove claims. Each package has a table of `RULES` and one of `PROVERS`."""
