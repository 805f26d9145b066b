"""Exact mathematics: the tree, its reader and printer, and the rules that prove and derive."""
